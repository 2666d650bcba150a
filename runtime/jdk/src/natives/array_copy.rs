//! `System.arraycopy` in full, with its exceptions.

use tubruk_vm::{ClassRef, Handle, Result, Thread, errors};

pub fn copy(thread: &mut Thread, source: Handle, from: i32, destination: Handle, to: i32, length: i32) -> Result<()> {
    let (source_element, element) = element_classes(thread, source.class(), destination.class())?;
    let fits = |array: Handle, start: i32| start >= 0 && start as usize + length as usize <= array.length();
    if length < 0 || !fits(source, from) || !fits(destination, to) {
        return out_of_bounds(thread, [("source", source, from), ("destination", destination, to)], length);
    }
    let (from, to, length) = (from as usize, to as usize, length as usize);
    let shift = source.class().head.shape.element_shift;
    let (read, write) = (source.elements_address() + (from << shift), destination.elements_address() + (to << shift));
    if element.is_primitive() {
        // SAFETY: both ranges lie within arrays of the same type.
        unsafe { std::ptr::copy(read as *const u8, write as *mut u8, length << shift) };
    } else if source_element.is_subtype_of(element) {
        // SAFETY: both ranges lie within arrays of references, and the destination can hold the values.
        unsafe { tubruk_heap::copy_references(write, read, length) };
    } else if !(0..length)
        .all(|index| thread.scope(|it| store(destination, to + index, source.element(it, from + index))))
    {
        let message = if element.is_subtype_of(source_element) {
            format!(
                "element type mismatch: can not cast one of the elements of {source_element}[] to the type of the \
                 destination array, {element}"
            )
        } else {
            format!("type mismatch: can not copy {source_element}[] into {element}[]")
        };
        return errors::ARRAY_STORE.throw(thread, format_args!("arraycopy: {message}"));
    }
    Ok(())
}

/// Stores the value if the array can hold it.
fn store(array: Handle, index: usize, value: Option<Handle>) -> bool {
    let fits = value.zip(array.class().element()).is_none_or(|(value, element)| value.is_instance_of(element));
    fits.then(|| array.set_element(index, value)).is_some()
}

#[inline]
fn element_classes(thread: &mut Thread, source: ClassRef, destination: ClassRef) -> Result<(ClassRef, ClassRef)> {
    let message = match (source.element(), destination.element()) {
        (Some(from), Some(to)) if from.kind == to.kind => return Ok((from, to)),
        (Some(from), Some(to)) => format!("type mismatch: can not copy {}[] into {}[]", label(from), label(to)),
        (None, _) => format!("source type {source} is not an array"),
        (_, None) => format!("destination type {destination} is not an array"),
    };
    errors::ARRAY_STORE.throw(thread, format_args!("arraycopy: {message}"))
}

fn label(element: ClassRef) -> &'static str {
    if element.is_primitive() { element.kind.name() } else { "object array" }
}

#[cold]
fn out_of_bounds(thread: &mut Thread, ends: [(&str, Handle, i32); 2], length: i32) -> Result<()> {
    let describe = |&(role, array, _): &(&str, Handle, i32), last: &str, index: i64| {
        let element = array.class().element().map_or("", label);
        format!("{last}{role} index {index} out of bounds for {element}[{}]", array.length())
    };
    let negative = ends.iter().find(|end| end.2 < 0).map(|end| describe(end, "", end.2.into()));
    let message = negative.or((length < 0).then(|| format!("length {length} is negative"))).unwrap_or_else(|| {
        let limit = |end: &(&str, Handle, i32)| i64::from(end.2) + i64::from(length);
        let end = if limit(&ends[0]) > ends[0].1.length() as i64 { &ends[0] } else { &ends[1] };
        describe(end, "last ", limit(end))
    });
    errors::ARRAY_INDEX.throw(thread, format_args!("arraycopy: {message}"))
}
