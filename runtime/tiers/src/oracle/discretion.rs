//! Which numbers in the heap may go into code that is stored. A program's data may not: it must stay off the disk, and
//! the next run may have other data. Booleans, and the identities and classes of objects, always may.

use rustc_hash::{FxHashMap, FxHashSet};
use tubruk_abi::ShapeKind;
use tubruk_abi::object::ARRAY_LENGTH;
use tubruk_classfile::{Kind, Mutf8, self_evident_statics};
use tubruk_ir::ObjectId;
use tubruk_vm::{Class, ClassRef, FieldRef, Handle};

use super::{lookup, traits};

/// The fields of these packages describe members and types.
const DESCRIBING_PACKAGES: [&[u8]; 4] =
    [b"java/lang/invoke", b"sun/invoke/util", b"jdk/internal/reflect", b"java/util/concurrent/atomic"];

/// These describe primitive types. The size of any other layout may be the program's data.
const VALUE_LAYOUTS: &[u8] = b"jdk/internal/foreign/layout/ValueLayouts$";

#[derive(Default)]
pub struct Discretion {
    /// String literals, and their bytes.
    literals: FxHashSet<ObjectId>,
    evident_lengths: FxHashSet<ObjectId>,
    evident_statics: FxHashMap<ClassRef, Vec<&'static Mutf8>>,
}

impl Discretion {
    pub fn add_literal(&mut self, string: ObjectId) {
        self.literals.insert(string);
    }

    pub fn is_literal(&self, object: ObjectId) -> bool {
        self.literals.contains(&object)
    }

    pub fn allows(&mut self, id: ObjectId, object: Handle, offset: u32, kind: Kind) -> bool {
        matches!(kind, Kind::Boolean | Kind::Reference) || self.is_evident(id, object, offset)
    }

    /// `found` was read from this place.
    pub fn follow(&mut self, id: ObjectId, object: Handle, offset: u32, found: ObjectId) {
        if self.is_literal(id) {
            self.literals.insert(found);
        } else if self.is_evident(id, object, offset) {
            self.evident_lengths.insert(found);
        }
    }

    fn is_evident(&mut self, id: ObjectId, object: Handle, offset: u32) -> bool {
        let class = object.class();
        let is_value_layout = class.loader.is_boot() && class.name().as_bytes().starts_with(VALUE_LAYOUTS);
        if self.is_literal(id) || is_value_layout {
            return true;
        } else if class.is_array() {
            return offset as usize == ARRAY_LENGTH && self.evident_lengths.contains(&id);
        }
        let mirrored = (class.head.shape.kind == ShapeKind::Mirror).then(|| Class::of_mirror(object));
        match mirrored.and_then(|class| lookup::field_at_offset(class, true, offset)) {
            Some(field) => self.is_evident_static(field),
            None => lookup::field_at_offset(class, false, offset).is_some_and(describes_code),
        }
    }

    fn is_evident_static(&mut self, field: FieldRef) -> bool {
        let holder = field.holder();
        let analyse = || {
            let initializer = holder.initializer().and_then(|method| method.body());
            initializer.map_or_else(Vec::new, |body| self_evident_statics(&body))
        };
        let is_layout = holder.loader.is_boot() && holder.name().as_bytes().starts_with(b"jdk/internal/misc/Unsafe");
        is_layout
            || field.declaration().constant_value().is_some()
            || self.evident_statics.entry(holder).or_insert_with(analyse).contains(&field.name())
    }
}

fn describes_code(field: FieldRef) -> bool {
    let (holder, name) = (field.holder().name().as_bytes(), field.name().as_bytes());
    field.holder().loader.is_boot()
        && match holder {
            b"java/lang/Class" => true,
            b"java/lang/Enum" => name == b"ordinal",
            // These hold the program's arguments.
            _ if holder.starts_with(b"java/lang/invoke/BoundMethodHandle") => false,
            _ if holder.starts_with(b"java/lang/invoke/SegmentVarHandle") => false,
            _ => DESCRIBING_PACKAGES.contains(&traits::package(field.holder())),
        }
}
