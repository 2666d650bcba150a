//! Just enough of annotations for the VM's own: their types and a string `value`. Reflection parses the rest in Java.

use smallvec::{SmallVec, smallvec};

use crate::error::Truncated;
use crate::reader::{Reader, u16_at};
use crate::{ClassFile, Mutf8};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Annotation<'a> {
    /// For example `Ljdk/internal/vm/annotation/Stable;`.
    pub descriptor: &'a Mutf8,
    /// The first element, if it is a string named `value`.
    pub value: Option<&'a Mutf8>,
}

pub(crate) fn annotations<'a>(class: &'a ClassFile, bytes: &'a [u8]) -> impl Iterator<Item = Annotation<'a>> {
    let mut reader = Reader::new(bytes, 2);
    (0..u16_at(bytes, 0)).map_while(move |_| {
        let descriptor = class.utf8(reader.u16().ok()?);
        let count = reader.u16().ok()?;
        let value = match { reader }.take(5) {
            Ok(first @ [_, _, b's', ..]) if count > 0 && class.utf8(u16_at(first, 0)) == "value" => {
                Some(class.utf8(u16_at(first, 3)))
            }
            _ => None,
        };
        skip_elements(&mut reader, count).ok()?;
        Some(Annotation { descriptor, value })
    })
}

fn skip_elements(reader: &mut Reader, count: u16) -> Result<(), Truncated> {
    // Values left at each level of nesting, and whether they have names. Recursion would let a file overflow the stack.
    let mut levels: SmallVec<[(u16, bool); 8]> = smallvec![(count, true)];
    while let Some((left, named)) = levels.pop() {
        if left == 0 {
            continue;
        }
        levels.push((left - 1, named));
        reader.take(if named { 2 } else { 0 })?;
        match (reader.u8()?, reader.u16()?) {
            (b'[', length) => levels.push((length, false)),
            (b'@', _) => levels.push((reader.u16()?, true)),
            (b'e', _) => drop(reader.u16()?),
            _ => {}
        }
    }
    Ok(())
}
