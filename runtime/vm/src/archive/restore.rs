//! Copies an archive's objects into eden, and gives them this run's class words and addresses.

use std::sync::atomic::{Ordering, fence};

use rustc_hash::FxHashMap;
use tubruk_abi::object::mark::{AGE_SHIFT, MAX_AGE};
use tubruk_abi::object::{ALIGNMENT, CLASS, MARK};
use tubruk_classfile::Mutf8;

use super::{Contents, place_after, statics};
use crate::object::string;
use crate::{ClassRef, Handle, Loader, Result, Thread, vm};

pub struct Restored {
    /// Local handles, in the order in which they were captured.
    pub roots: Vec<Handle>,
    classes: Vec<ClassRef>,
}

impl Restored {
    /// Call this before the program sees any of the objects. Until then their classes may only be linked.
    pub fn initialize_classes(&self, thread: &mut Thread) -> Result<()> {
        self.classes.iter().filter(|class| !class.is_array()).try_for_each(|class| class.initialize(thread))
    }
}

/// Gives `None`, and changes nothing that a program can see, if the archive does not fit this run.
///
/// # Safety
/// `bytes` must be what [`capture`](super::capture) gave with this JDK, VM build and reference width, and
/// `borrowed` must be the counterparts of the objects that it was given.
pub unsafe fn restore(
    thread: &mut Thread,
    bytes: &'static [u8],
    borrowed: &[Option<Handle>],
) -> Result<Option<Restored>> {
    let Ok((contents, objects)) = postcard::take_from_bytes::<Contents>(bytes) else { return Ok(None) };
    let mut classes = Vec::with_capacity(contents.classes.len());
    for &(name, size) in &contents.classes {
        let class = Loader::boot().try_load(thread, Mutf8::new(name.as_bytes()))?;
        let Some(class) = class.filter(|class| class.head.shape.instance_size == size) else { return Ok(None) };
        class.link(thread)?;
        classes.push(class);
    }
    // From here on nothing collects.
    let Some(memory) = vm().heap.allocate_buffer(objects.len(), objects.len()) else { return Ok(None) };
    let first = place_after(borrowed.len());
    let address_of = |place: usize| match place.checked_sub(first) {
        Some(offset) => memory.start + offset,
        None => Handle::address_of(borrowed[place / ALIGNMENT - 1]),
    };
    // SAFETY: the memory is ours. The caller vouches that the bytes are objects of these classes, which lie end to end
    // and refer to each other by their places. They are young, so stores into them need no barrier.
    let each_object = |visit: &dyn Fn(usize)| unsafe {
        let mut address = memory.start;
        while address < memory.start + objects.len() {
            visit(address);
            address += tubruk_heap::object_size(address);
        }
    };
    // SAFETY: as above.
    unsafe {
        std::ptr::copy_nonoverlapping(objects.as_ptr(), memory.start as *mut u8, objects.len());
        each_object(&|address| {
            let (mark, class) = ((address + MARK) as *mut u32, (address + CLASS) as *mut u32);
            // They will never die, so the first collection may as well promote them.
            mark.write(mark.read() | MAX_AGE << AGE_SHIFT);
            class.write(classes[class.read() as usize].word());
            tubruk_heap::map_references(address, address_of);
        });
    }
    fence(Ordering::Release);

    // SAFETY: these are the addresses of strings.
    let twins =
        unsafe { string::intern_all(thread, contents.interned.iter().map(|&place| address_of(place as usize))) };
    let twins: FxHashMap<usize, usize> = twins.into_iter().collect();
    let canonical = |address| twins.get(&address).copied().unwrap_or(address);
    if !twins.is_empty() {
        // SAFETY: as above.
        each_object(&|address| unsafe { tubruk_heap::map_references(address, canonical) });
    }
    // SAFETY: the archive's roots are the places of objects.
    let object_at = |place: usize| unsafe { thread.adopt_object(canonical(address_of(place))) };
    for saved in contents.statics {
        statics::offer(saved, object_at);
    }
    Ok(Some(Restored { roots: contents.roots.iter().map(|&place| object_at(place as usize)).collect(), classes }))
}
