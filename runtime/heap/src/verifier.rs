//! The checks of stress mode. A fault ends in a panic that names the object or root.

use crate::bitmap::Bitmap;
use crate::card::{CLEAN, DIRTY};
use crate::generations::Generations;
use crate::object::{Object, each_slot, gap_at};
use crate::remembered::Ranks;
use crate::tables::Extent;
use crate::width::{Width, with_width};
use std::ops::Range;
use tubruk_abi::memory::METADATA;
use tubruk_abi::object::{ALIGNMENT, CLASS, HEADER_SIZE, MARK, mark};

/// Names unmapped memory both as a class word and as a reference.
pub const POISON: u32 = 0x00ba_dba8;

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
    (METADATA.contains(&(read(CLASS) as usize)), read(MARK) & mark::FORWARDED != 0)
}

/// Under stress, checks each root against the parts of the heap that were in use as the collection began.
pub struct RootCheck(Option<Vec<Extent>>);

impl RootCheck {
    pub fn new(heap: &Generations) -> Self {
        Self(heap.tables.stress.then(|| heap.extents()))
    }

    #[inline]
    pub fn root<'a>(&self, root: &'a mut usize) -> &'a mut usize {
        if let Some(extents) = self.0.as_ref().filter(|_| *root != 0) {
            check_root(root, extents);
        }
        root
    }
}

#[cold]
fn check_root(root: &usize, extents: &[Extent]) {
    let in_use = root.is_multiple_of(ALIGNMENT) && extents.iter().any(|extent| extent.range.contains(root));
    assert!(
        in_use && inspect_header(*root) != (false, false),
        "the root at {root:p} holds {root:#x}, which is no object: it is stale or was listed twice"
    );
}

/// Checks a heap whose eden is empty: headers, the targets of slots, cards and object starts. With `ranks`, it also
/// checks that the remembered sets are complete.
///
/// # Safety
/// The threads are stopped, and every class word that lies in the metadata range names a shape.
pub unsafe fn verify(heap: &Generations, scratch: &Bitmap, ranks: Option<Ranks>) {
    let (tables, extents, objects) = (&heap.tables, heap.extents(), scratch.bits());
    let walk = |visit: &mut dyn FnMut(Object)| {
        for Extent { range, unswept } in &extents {
            let check = |object: Object| {
                let address = object.address;
                assert!(inspect_header(address) == (true, false), "the object at {address:#x} has a bad header");
                assert!((HEADER_SIZE..=range.end - address).contains(&object.size()), "bad size at {address:#x}");
                visit(object);
            };
            // SAFETY: each header is checked before the walk relies on it.
            unsafe { tables.walk(range.clone(), unswept, check) };
        }
    };
    let (reserved, young) = (heap.reserved(), heap.young());
    walk(&mut |object| _ = objects.claim::<false>(object.address, ALIGNMENT));
    let check_slot = |object: Object, slot: usize, target: usize| {
        let (address, class) = (object.address, object.class_word());
        let place = || format!("offset {} of the object at {address:#x} (class word {class:#x})", slot - address);
        assert!(
            target == 0 || reserved.contains(&target) && objects.is_set(target),
            "{} holds {target:#x}, which is no object: a stale reference was stored, or a barrier is missing",
            place()
        );
        // SAFETY: both addresses are in the heap, or zero.
        let group = ranks.map(|ranks| unsafe { Some(ranks.of(target)).filter(|&rank| ranks.outlasts(slot, rank)) });
        let rank = if young.contains(&target) { DIRTY } else { group.flatten().unwrap_or(CLEAN) };
        let is_on_record = || (DIRTY..=rank).contains(&tables.cards.value(slot));
        assert!(rank == CLEAN || young.contains(&address) || is_on_record(), "{} has a clean card", place());
    };
    walk(&mut |object| {
        let address = object.address;
        if !young.contains(&address) {
            let first = tables.starts.first_in_card(address + object.size() - 1);
            let is_unswept = || extents.iter().any(|extent| extent.unswept.contains(&first));
            // SAFETY: it is in the heap.
            let is_start = objects.is_set(first) || unsafe { gap_at(first) }.is_some() || is_unswept();
            assert!(first <= address && is_start, "the start of the object at {address:#x} is lost");
        }
        with_width!(W => object.all_slots::<W>(|run| {
            // SAFETY: the slot is inside the object.
            each_slot::<W>(run, |slot| check_slot(object, slot, unsafe { W::load(slot) }));
        }));
    });
    scratch.clear();
}
