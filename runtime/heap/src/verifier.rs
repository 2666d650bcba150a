//! The checks of stress mode. A fault ends in a panic that names the object or root.

use crate::barrier::load_reference;
use crate::bitmap::Bitmap;
use crate::generations::Generations;
use crate::object::Object;
use crate::runtime::RootVisitor;
use std::ops::Range;
use tubruk_abi::memory::METADATA;
use tubruk_abi::object::{ALIGNMENT, CLASS, HEADER_SIZE, MARK, mark};

/// Names unmapped memory both as a class word and as a reference.
pub const POISON: u32 = 0x00ba_dbac;

/// # Safety
/// The range is in the heap and holds nothing live.
pub unsafe fn poison(range: Range<usize>) {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts_mut(range.start as *mut u32, range.len() / size_of::<u32>()) }.fill(POISON);
}

/// Whether an address in use starts with a class word, and whether it is forwarded.
fn inspect_header(address: usize) -> (bool, bool) {
    // SAFETY: the callers have checked that the address is in the heap.
    let read = |offset| unsafe { ((address + offset) as *const u32).read() };
    (METADATA.contains(&(read(CLASS) as usize)), read(MARK) & mark::LOCK_MASK == mark::FORWARDED)
}

/// Checks each root before passing it on.
pub struct CheckedRoots<'a, V> {
    pub visitor: &'a mut V,
    /// The parts of the heap that were in use as the collection began, or `None` to check nothing.
    pub occupied: Option<[Range<usize>; 3]>,
}

impl<V: RootVisitor> RootVisitor for CheckedRoots<'_, V> {
    #[inline]
    fn visit(&mut self, slot: *mut usize) {
        if let Some(occupied) = &self.occupied {
            // SAFETY: the VM passes valid slots.
            check_root(slot as usize, unsafe { *slot }, occupied);
        }
        self.visitor.visit(slot);
    }
}

#[cold]
fn check_root(slot: usize, target: usize, occupied: &[Range<usize>]) {
    let in_use = target.is_multiple_of(ALIGNMENT) && occupied.iter().any(|range| range.contains(&target));
    assert!(
        target == 0 || in_use && inspect_header(target) != (false, false),
        "the root at {slot:#x} holds {target:#x}, which is no object: it is stale or was listed twice"
    );
}

/// Checks a heap whose eden is empty: headers, the targets of slots, cards and object starts.
///
/// # Safety
/// The threads are stopped, and every class word that lies in the metadata range names a shape.
pub unsafe fn verify(heap: &Generations, scratch: &mut Bitmap) {
    let walk = |visit: &mut dyn FnMut(Object)| {
        for Range { start: mut address, end } in heap.occupied() {
            while address < end {
                assert!(inspect_header(address) == (true, false), "the object at {address:#x} has a bad header");
                // SAFETY: the header has just been checked.
                let object = unsafe { Object::at(address) };
                assert!((HEADER_SIZE..=end - address).contains(&object.size()), "bad size at {address:#x}");
                visit(object);
                address += object.size();
            }
        }
    };
    let (reserved, young) = (heap.reserved(), heap.young());
    walk(&mut |object| _ = scratch.set(object.address));
    walk(&mut |object| {
        let (address, class) = (object.address, object.class_word());
        let is_old = !young.contains(&address);
        if is_old {
            let first = heap.starts.first_in_card(address + object.size() - 1);
            assert!(first <= address && scratch.is_set(first), "the start of the object at {address:#x} is lost");
        }
        object.all_slots(|slot| {
            // SAFETY: the slot is inside the object.
            let target = unsafe { load_reference(slot) };
            let place = || format!("offset {} of the object at {address:#x} (class word {class:#x})", slot - address);
            assert!(
                target == 0 || reserved.contains(&target) && scratch.is_set(target),
                "{} holds {target:#x}, which is no object: a stale reference was stored, or a barrier is missing",
                place()
            );
            assert!(!(is_old && young.contains(&target)) || heap.cards.is_dirty(slot), "{} has a clean card", place());
        });
    });
    scratch.clear();
}
