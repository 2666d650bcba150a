//! Making objects: the path behind the allocation that generated code does inline.

use std::sync::atomic::{Ordering, fence};

use smallvec::SmallVec;
use tubruk_abi::ShapeKind;
use tubruk_abi::object::{self, ARRAY_LENGTH, HEADER_SIZE};
use tubruk_classfile::Kind;

use super::Primitive;
use crate::gc::Place;
use crate::{Class, ClassRef, Handle, Result, Thread, errors, gc, known, values, vm};

const MAX_ARRAY_LENGTH: usize = i32::MAX as usize - 2;
const FIRST_BUFFER_SIZE: usize = 2 << 10;
const MAX_BUFFER_SIZE: usize = 64 << 10;

/// An instance with default field values. The caller has initialised the class, and runs any constructor.
pub fn instance(thread: &mut Thread, class: ClassRef) -> Result<Handle> {
    sized(thread, class, class.head.shape.instance_size as usize)
}

/// What `new` does: checks and initialises the class first.
pub fn checked_instance(thread: &mut Thread, class: ClassRef) -> Result<Handle> {
    if !class.is_instantiable() {
        return errors::INSTANTIATION_EXCEPTION.throw(thread, class);
    }
    if class.head.shape.kind == ShapeKind::Mirror {
        return errors::ILLEGAL_ACCESS_EXCEPTION.throw(thread, class);
    }
    class.initialize(thread)?;
    instance(thread, class)
}

/// `class` is the array's own class.
pub fn array(thread: &mut Thread, class: ClassRef, length: usize) -> Result<Handle> {
    assert!(class.is_array());
    if length > MAX_ARRAY_LENGTH {
        return Err(errors::out_of_memory(thread, "Requested array size exceeds VM limit"));
    }
    let array = sized(thread, class, object::array_size(class.head.shape.element_shift, length))?;
    // SAFETY: the object is an array with room for this many elements.
    unsafe { array.write(ARRAY_LENGTH, length as u32) };
    fence(Ordering::Release);
    Ok(array)
}

/// Instances, and arrays of the given lengths, that compiled code will fill without barriers.
pub(crate) fn group(thread: &mut Thread, wanted: &[(ClassRef, usize)]) -> Result<SmallVec<[Handle; 8]>> {
    let make = |&(class, length): &(ClassRef, usize)| {
        if class.is_array() { array(thread, class, length) } else { instance(thread, class) }
    };
    let objects: SmallVec<[Handle; 8]> = wanted.iter().map(make).collect::<Result<_>>()?;
    // Making a later one may have promoted an earlier one.
    for address in objects.iter().map(|object| object.address()).filter(|&address| !vm().heap.is_young(address)) {
        // SAFETY: the handle holds an object.
        unsafe { tubruk_heap::dirty_cards(address..address + tubruk_heap::object_size(address)) };
    }
    Ok(objects)
}

/// Checks a length that Java code gave.
pub fn array_length(thread: &mut Thread, length: i32) -> Result<usize> {
    usize::try_from(length).or_else(|_| errors::NEGATIVE_ARRAY_SIZE.throw(thread, length))
}

pub fn multi_array(thread: &mut Thread, class: ClassRef, lengths: &[i32]) -> Result<Handle> {
    fn filled(thread: &mut Thread, class: ClassRef, lengths: &[i32]) -> Result<Handle> {
        let outer = array(thread, class, lengths[0] as usize)?;
        if let Some(element) = class.element().filter(|_| lengths.len() > 1) {
            for index in 0..outer.length() {
                thread.scope(|thread| filled(thread, element, &lengths[1..]).map(|it| outer.set_element(index, it)))?;
            }
        }
        Ok(outer)
    }
    lengths.iter().try_for_each(|&length| array_length(thread, length).map(drop))?;
    filled(thread, class, lengths)
}

pub fn primitive_array<T: Primitive>(thread: &mut Thread, kind: Kind, values: &[T]) -> Result<Handle> {
    let array = array_of(thread, Class::primitive(kind), values.len())?;
    array.elements_mut(thread).copy_from_slice(values);
    Ok(array)
}

pub fn array_of(thread: &mut Thread, element: ClassRef, length: usize) -> Result<Handle> {
    let class = element.array_class(thread)?;
    array(thread, class, length)
}

/// An array of `element` with one object for each item.
pub fn array_from<T, R: Into<Option<Handle>>>(
    thread: &mut Thread,
    element: ClassRef,
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    mut make: impl FnMut(&mut Thread, T) -> Result<R>,
) -> Result<Handle> {
    let items = items.into_iter();
    let array = array_of(thread, element, items.len())?;
    for (index, item) in items.enumerate() {
        thread.scope(|thread| make(thread, item).map(|object| array.set_element(index, object)))?;
    }
    Ok(array)
}

pub fn object_array(thread: &mut Thread, objects: &[Option<Handle>]) -> Result<Handle> {
    array_from(thread, known::OBJECT.loaded(), objects, |_, &object| Ok(object))
}

/// A shallow copy, as `Object.clone` makes. The object is neither a mirror nor a `Reference`.
pub fn copy(thread: &mut Thread, original: Handle) -> Result<Handle> {
    let class = original.class();
    // SAFETY: the handle holds an object.
    let size = unsafe { tubruk_heap::object_size(original.address()) };
    let copy = sized(thread, class, size)?;
    let (from, to) = (original.address() + HEADER_SIZE, copy.address() + HEADER_SIZE);
    // SAFETY: both objects have this size and class.
    unsafe {
        std::ptr::copy_nonoverlapping(from as *const u64, to as *mut u64, (size - HEADER_SIZE) / size_of::<u64>());
        if class.head.shape.kind != ShapeKind::PrimitiveArray && !vm().heap.is_young(copy.address()) {
            tubruk_heap::dirty_cards(to..copy.address() + size);
        }
    }
    fence(Ordering::Release);
    if class.head.has_finalizer {
        register_finalizer(thread, copy)?;
    }
    Ok(copy)
}

pub fn register_finalizer(thread: &mut Thread, object: Handle) -> Result<()> {
    known::REGISTER_FINALIZER.call(thread, values![object]).map(drop)
}

/// The caller must make the object's size readable before the thread's next safepoint.
pub(crate) fn sized(thread: &mut Thread, class: ClassRef, size: usize) -> Result<Handle> {
    let address = match bump(thread, size) {
        Some(address) => address,
        None => {
            thread.keep(class);
            gc::allocate_or_collect(thread, size, |thread, place| refill(thread, size, place))?
        }
    };
    // SAFETY: the memory is zeroed and ours, so a class word makes it an object.
    unsafe {
        ((address + object::CLASS) as *mut u32).write(class.word());
        fence(Ordering::Release);
        Ok(thread.adopt_object(address))
    }
}

#[inline]
fn bump(thread: &Thread, size: usize) -> Option<usize> {
    let top = thread.head.allocation_top.get();
    (size <= thread.head.allocation_end.get() - top).then(|| {
        thread.head.allocation_top.set(top + size);
        top
    })
}

/// Takes memory from the heap, without collecting.
fn refill(thread: &Thread, size: usize, place: Place) -> Option<usize> {
    let (vm, head) = (vm(), &thread.head);
    // Under stress each refill is a chance to collect, so buffers stay small. At the shortest periods there are none.
    let stressed = vm.options.gc_stress.map(|period| (period as usize * object::ALIGNMENT).min(FIRST_BUFFER_SIZE));
    let wanted = stressed.unwrap_or(thread.buffer_size.get().max(FIRST_BUFFER_SIZE));
    let by_itself = size > wanted / 4;
    let (address, taken) = if place != Place::Usual || vm.heap.is_large(size) {
        let address = match place {
            Place::Usual => vm.heap.allocate_old(size),
            Place::Overflow => vm.heap.allocate_beyond(size),
            Place::Margin => vm.heap.allocate_in_margin(size),
        }?;
        if size <= object::MAX_UNMARKED_SIZE {
            // SAFETY: the range is the new object's. Compiled code stores into it without marking.
            unsafe { tubruk_heap::dirty_cards(address..address + size) };
        }
        (address, size)
    } else if let Some(buffer) = vm.heap.allocate_buffer(size, if by_itself { size } else { wanted }) {
        if !by_itself {
            thread.retire_buffer();
            head.allocation_top.set(buffer.start + size);
            head.allocation_end.set(buffer.end);
        }
        (buffer.start, buffer.len())
    } else {
        return None;
    };
    thread.buffer_size.set((wanted * 2).min(MAX_BUFFER_SIZE));
    thread.taken_bytes.fetch_add(taken as u64, Ordering::Relaxed);
    Some(address)
}
