//! `java.lang.String` to and from Rust's text, and the pool of interned strings.

use std::hash::Hasher;
use std::ops::Range;

use hashbrown::HashTable;
use parking_lot::Mutex;
use rustc_hash::FxHasher;
use tubruk_classfile::{Kind, Mutf8};

use super::allocate;
use crate::known::{self, STRING_CODER, STRING_VALUE};
use crate::{Class, Handle, Result, Thread, vm};

const LATIN1: u8 = 0;
const UTF16: u8 = 1;

/// A string's `value` and `coder`. Text that fits Latin-1 always has that coder, so equal strings have equal contents.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Contents<'a> {
    bytes: &'a [u8],
    coder: u8,
}

impl<'a> Contents<'a> {
    fn of(thread: &'a Thread, string: Handle) -> Self {
        let bytes = STRING_VALUE.get(thread, string).map_or(&[][..], |value| value.elements(thread));
        Self { bytes, coder: STRING_CODER.get(string) }
    }

    fn with_units<R>(units: &[u16], action: impl FnOnce(Contents) -> R) -> R {
        if units.iter().all(|&unit| unit <= 0xff) {
            action(Contents { bytes: &units.iter().map(|&unit| unit as u8).collect::<Vec<_>>(), coder: LATIN1 })
        } else {
            let bytes: Vec<u8> = units.iter().flat_map(|unit| unit.to_ne_bytes()).collect();
            action(Contents { bytes: &bytes, coder: UTF16 })
        }
    }

    fn with_mutf8<R>(text: &Mutf8, action: impl FnOnce(Contents) -> R) -> R {
        if text.as_bytes().is_ascii() {
            action(Contents { bytes: text.as_bytes(), coder: LATIN1 })
        } else {
            Self::with_units(&text.utf16().collect::<Vec<_>>(), action)
        }
    }

    fn hash(self) -> u64 {
        let mut hasher = FxHasher::default();
        hasher.write(self.bytes);
        hasher.finish()
    }

    fn allocate(self, thread: &mut Thread) -> Result<Handle> {
        let value = allocate::array_of(thread, Class::primitive(Kind::Byte), self.bytes.len())?;
        value.elements_mut(thread).copy_from_slice(self.bytes);
        let string = allocate::instance(thread, known::STRING.loaded())?;
        STRING_VALUE.set(string, value);
        STRING_CODER.set(string, self.coder);
        Ok(string)
    }
}

pub fn new(thread: &mut Thread, text: &str) -> Result<Handle> {
    if text.is_ascii() {
        return Contents { bytes: text.as_bytes(), coder: LATIN1 }.allocate(thread);
    }
    from_utf16(thread, &text.encode_utf16().collect::<Vec<_>>())
}

pub fn from_utf16(thread: &mut Thread, units: &[u16]) -> Result<Handle> {
    Contents::with_units(units, |contents| contents.allocate(thread))
}

pub fn from_mutf8(thread: &mut Thread, text: &Mutf8) -> Result<Handle> {
    Contents::with_mutf8(text, |contents| contents.allocate(thread))
}

/// The number of UTF-16 units.
pub fn length(thread: &Thread, string: Handle) -> usize {
    let contents = Contents::of(thread, string);
    contents.bytes.len() >> contents.coder
}

pub fn units(thread: &Thread, string: Handle) -> impl ExactSizeIterator<Item = u16> {
    units_in(thread, string, 0..length(thread, string))
}

pub fn units_in(thread: &Thread, string: Handle, range: Range<usize>) -> impl ExactSizeIterator<Item = u16> {
    let Contents { bytes, coder } = Contents::of(thread, string);
    bytes[range.start << coder..range.end << coder].chunks_exact(1 << coder).map(|unit| match *unit {
        [first, second] => u16::from_ne_bytes([first, second]),
        _ => unit[0].into(),
    })
}

/// Lone surrogates become U+FFFD.
pub fn to_rust(thread: &Thread, string: Handle) -> String {
    with_mutf8(thread, string, Mutf8::to_string)
}

pub fn to_mutf8(thread: &Thread, string: Handle) -> Box<Mutf8> {
    with_mutf8(thread, string, Mutf8::to_owned)
}

/// Shows `action` the text, which is not copied if it is ASCII.
#[inline]
pub fn with_mutf8<R>(thread: &Thread, string: Handle, action: impl FnOnce(&Mutf8) -> R) -> R {
    let Contents { bytes, coder } = Contents::of(thread, string);
    // Without an early exit the test takes whole vectors.
    if coder == LATIN1 && bytes.iter().fold(true, |is_plain, byte| is_plain & (1..0x80).contains(byte)) {
        action(Mutf8::new(bytes))
    } else {
        action(&Mutf8::from_utf16(units(thread, string)))
    }
}

/// A class or package name, with slashes for its dots.
pub fn to_internal_name(thread: &Thread, string: Handle) -> Box<Mutf8> {
    replace_byte(&to_mutf8(thread, string), b'.', b'/')
}

pub fn replace_byte(text: &Mutf8, from: u8, to: u8) -> Box<Mutf8> {
    let bytes: Vec<u8> = text.as_bytes().iter().map(|&byte| if byte == from { to } else { byte }).collect();
    Mutf8::new(&bytes).to_owned()
}

/// The addresses of the interned strings, with their hashes. They are weak roots.
static POOL: Mutex<HashTable<(u64, usize)>> = Mutex::new(HashTable::new());
/// The entries whose strings are young. A young collection need not look at the others.
static YOUNG_INTERNED: Mutex<Vec<(u64, usize)>> = Mutex::new(Vec::new());

fn find(thread: &Thread, pool: &HashTable<(u64, usize)>, hash: u64, contents: Contents) -> Option<Handle> {
    // SAFETY: the pool holds only live strings, and collections keep it up to date.
    let adopt = |address| unsafe { thread.adopt_object(address) };
    let found = pool.find(hash, |entry| entry.0 == hash && Contents::of(thread, adopt(entry.1)) == contents);
    found.inspect(|entry| tubruk_heap::keep_alive(entry.1)).map(|entry| adopt(entry.1))
}

pub fn intern(thread: &Thread, string: Handle) -> Handle {
    let contents = Contents::of(thread, string);
    let hash = contents.hash();
    let mut pool = POOL.lock();
    find(thread, &pool, hash, contents).unwrap_or_else(|| {
        pool.insert_unique(hash, (hash, string.address()), |entry| entry.0);
        YOUNG_INTERNED.lock().push((hash, string.address()));
        string
    })
}

/// Interns young strings. Gives the address of each whose text was there already, with that of the pool's string.
///
/// # Safety
/// The addresses must be those of strings.
pub(crate) unsafe fn intern_all(
    thread: &mut Thread,
    strings: impl ExactSizeIterator<Item = usize>,
) -> Vec<(usize, usize)> {
    POOL.lock().reserve(strings.len(), |entry| entry.0);
    YOUNG_INTERNED.lock().reserve(strings.len());
    let twin = |address| {
        // SAFETY: the caller vouches for the address.
        let interned = thread.scope(|thread| intern(thread, unsafe { thread.adopt_object(address) }).address());
        (interned != address).then_some((address, interned))
    };
    strings.filter_map(twin).collect()
}

pub(crate) fn is_interned(thread: &Thread, string: Handle) -> bool {
    let entry = (Contents::of(thread, string).hash(), string.address());
    POOL.lock().find(entry.0, |&other| other == entry).is_some()
}

pub fn intern_mutf8(thread: &mut Thread, text: &Mutf8) -> Result<Handle> {
    Contents::with_mutf8(text, |contents| {
        let found = find(thread, &POOL.lock(), contents.hash(), contents);
        found.map_or_else(|| contents.allocate(thread).map(|string| intern(thread, string)), Ok)
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Among {
    Young,
    All,
}

/// Keeps the interned strings for which `keep` holds. It may update their addresses.
pub(crate) fn retain_interned(among: Among, mut keep: impl FnMut(&mut usize) -> bool) {
    let (pool, young) = (&mut *POOL.lock(), &mut *YOUNG_INTERNED.lock());
    if among == Among::All {
        young.clear();
        return pool.retain(|entry| {
            let is_kept = keep(&mut entry.1);
            young.extend((is_kept && vm().heap.is_young(entry.1)).then_some(*entry));
            is_kept
        });
    }
    young.retain_mut(|listed| {
        let Ok(mut entry) = pool.find_entry(listed.0, |entry| entry == listed) else { return false };
        if !keep(&mut listed.1) {
            entry.remove();
            return false;
        }
        *entry.get_mut() = *listed;
        vm().heap.is_young(listed.1)
    });
}
