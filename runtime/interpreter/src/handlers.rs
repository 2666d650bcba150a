//! Links in the generated handlers, and finds their addresses and their pairs.

use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use tubruk_abi::Format;

use crate::format::handler::Handler;
use crate::format::pairs::{ALL_HANDLERS, FIRSTS, SECONDS};

std::arch::global_asm!(include_str!(concat!(env!("OUT_DIR"), "/handlers.s")), options(raw));

unsafe extern "C" {
    /// Each handler's distance from this table, in increasing order. One without code repeats the distance before it.
    safe static tubruk_handlers: [i32; ALL_HANDLERS + VARIANTS.len()];
}

/// The table goes on with these: the index of a handler, and a format for which it has other code than the default.
const VARIANTS: &[(Format, u16)] = include!(concat!(env!("OUT_DIR"), "/variants.rs"));

/// How much further on in the table each handler's code for the current format is.
static DETOURS: [AtomicU16; ALL_HANDLERS] = [const { AtomicU16::new(0) }; _];

/// Chooses the handlers for the current [`Format`], before any method is translated.
pub fn select_handlers() {
    for (place, &(format, index)) in (ALL_HANDLERS as u16..).zip(VARIANTS) {
        if format == Format::current() {
            DETOURS[usize::from(index)].store(place - index, Relaxed);
        }
    }
}

/// Each single handler's place in a list.
const fn places(list: &[Handler]) -> [Option<u8>; Handler::COUNT] {
    let mut places = [None; Handler::COUNT];
    let mut place = 0;
    while place < list.len() {
        places[list[place].index()] = Some(place as u8);
        place += 1;
    }
    places
}

static FIRST_PLACES: [Option<u8>; Handler::COUNT] = places(FIRSTS);
static SECOND_PLACES: [Option<u8>; Handler::COUNT] = places(SECONDS);

#[inline(always)]
pub fn address_of(index: usize) -> usize {
    let index = index + usize::from(DETOURS[index].load(Relaxed));
    (tubruk_handlers.as_ptr() as usize).wrapping_add_signed(tubruk_handlers[index] as isize)
}

impl Handler {
    #[inline(always)]
    pub fn address(self) -> usize {
        address_of(self.index())
    }
}

/// The index of the single handler for an operation that starts with `address`.
pub fn index_at(address: usize) -> usize {
    let wanted = address.wrapping_sub(tubruk_handlers.as_ptr() as usize) as i32;
    let index = tubruk_handlers.partition_point(|&distance| distance < wanted);
    let index = index.checked_sub(ALL_HANDLERS).map_or(index, |variant| VARIANTS[variant].1.into());
    index.checked_sub(Handler::COUNT).map_or(index, |pair| FIRSTS[pair / SECONDS.len()].index())
}

#[inline]
pub fn can_lead(index: usize) -> bool {
    FIRST_PLACES[index].is_some()
}

#[inline]
pub fn can_follow(index: usize) -> bool {
    SECOND_PLACES[index].is_some()
}

/// The address of the handler that does the work of two, given their indices.
#[inline]
pub fn pair(first: usize, second: usize) -> Option<usize> {
    let (first, second) = (usize::from(FIRST_PLACES[first]?), usize::from(SECOND_PLACES[second]?));
    Some(address_of(Handler::COUNT + first * SECONDS.len() + second))
}
