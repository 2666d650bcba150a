//! `java.lang.reflect.Array`.

use tubruk_classfile::Kind;
use tubruk_vm::object::{allocate, boxes};
use tubruk_vm::{ClassRef, Handle, Result, Thread, Value, errors};

use super::conversion::{unbox, widen};

const MAX_DIMENSIONS: usize = 255;

/// An element that exists.
struct Place {
    array: Handle,
    offset: usize,
    kind: Kind,
}

impl Place {
    fn new(thread: &mut Thread, array: Handle, element: ClassRef, index: i32) -> Result<Self> {
        let Some(index) = usize::try_from(index).ok().filter(|&index| index < array.length()) else {
            return errors::ARRAY_INDEX.throw_plain(thread);
        };
        let shape = &array.class().head.shape;
        Ok(Self { array, offset: shape.instance_size as usize + (index << shape.element_shift), kind: element.kind })
    }

    fn of_primitive(thread: &mut Thread, array: Handle, index: i32) -> Result<Self> {
        match element_class(thread, array)? {
            element if element.is_primitive() => Self::new(thread, array, element, index),
            _ => errors::ILLEGAL_ARGUMENT.throw(thread, "Argument is not an array of primitive type"),
        }
    }

    fn read(&self, thread: &Thread) -> Value {
        // SAFETY: `new` checked the index, and the kind is the array's own.
        unsafe { self.array.read_value(thread, self.offset, self.kind) }
    }

    /// The caller has checked a reference's class.
    fn write(&self, thread: &mut Thread, value: (Kind, Value)) -> Result<()> {
        let value = widen(thread, value, self.kind)?;
        // SAFETY: as in `read`.
        unsafe { self.array.write_value(self.offset, self.kind, value) };
        Ok(())
    }
}

fn element_class(thread: &mut Thread, array: Handle) -> Result<ClassRef> {
    array.class().element().map_or_else(|| errors::ILLEGAL_ARGUMENT.throw(thread, "Argument is not an array"), Ok)
}

pub fn length(thread: &mut Thread, array: Handle) -> Result<i32> {
    element_class(thread, array).map(|_| array.length() as i32)
}

pub fn get(thread: &mut Thread, array: Handle, index: i32) -> Result<Option<Handle>> {
    let element = element_class(thread, array)?;
    let value = Place::new(thread, array, element, index)?.read(thread);
    boxes::wrap(thread, element.kind, value)
}

pub fn get_as(kind: Kind) -> impl FnOnce(&mut Thread, Handle, i32) -> Result<Value> {
    move |thread, array, index| {
        let place = Place::of_primitive(thread, array, index)?;
        widen(thread, (place.kind, place.read(thread)), kind)
    }
}

pub fn set(thread: &mut Thread, array: Handle, index: i32, object: Option<Handle>) -> Result<()> {
    let element = element_class(thread, array)?;
    let value = if element.is_primitive() { unbox(thread, object)? } else { (Kind::Reference, object.into()) };
    let place = Place::new(thread, array, element, index)?;
    if !element.is_primitive() && object.is_some_and(|object| !object.is_instance_of(element)) {
        return errors::ILLEGAL_ARGUMENT.throw(thread, "array element type mismatch");
    }
    place.write(thread, value)
}

pub fn set_from<T: Into<Value>>(kind: Kind) -> impl FnOnce(&mut Thread, Handle, i32, T) -> Result<()> {
    move |thread, array, index, value| Place::of_primitive(thread, array, index)?.write(thread, (kind, value.into()))
}

fn array_class(thread: &mut Thread, element: ClassRef, dimensions: usize) -> Result<ClassRef> {
    if element.kind == Kind::Void || element.dimensions() + dimensions > MAX_DIMENSIONS {
        return errors::ILLEGAL_ARGUMENT.throw_plain(thread);
    }
    (0..dimensions).try_fold(element, |class, _| class.array_class(thread))
}

pub fn create(thread: &mut Thread, element: ClassRef, length: i32) -> Result<Handle> {
    let length = allocate::array_length(thread, length)?;
    let class = array_class(thread, element, 1)?;
    allocate::array(thread, class, length)
}

pub fn create_nested(thread: &mut Thread, element: ClassRef, lengths: Handle) -> Result<Handle> {
    if !(1..=MAX_DIMENSIONS).contains(&lengths.length()) {
        return errors::ILLEGAL_ARGUMENT.throw_plain(thread);
    }
    let lengths: Vec<i32> = lengths.elements(thread).to_vec();
    lengths.iter().try_for_each(|&length| allocate::array_length(thread, length).map(drop))?;
    let class = array_class(thread, element, lengths.len())?;
    allocate::multi_array(thread, class, &lengths)
}
