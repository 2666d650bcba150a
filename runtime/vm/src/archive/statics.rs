//! Restored static fields, which wait until their class is initialised.

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Saved, Statics};
use crate::{ClassRef, Handle, Loader, Thread, Value, vm};

/// The compiler's flag for `assert`. It follows the command line, so it is never saved.
pub(super) const ASSERTION_FLAG: &str = "$assertionsDisabled";

struct Waiting {
    replace_initializer: bool,
    fields: Vec<(u16, Saved<Handle>)>,
}

static WAITING: Mutex<FxHashMap<&'static [u8], Waiting>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

pub(super) fn offer(statics: Statics<'static>, object_at: impl Fn(usize) -> Handle) {
    let Statics { class, replace_initializer, fields } = statics;
    let root = |saved| match saved {
        Saved::Bits(bits) => Saved::Bits(bits),
        Saved::Object(place) => Saved::Object(Loader::boot().domain.root(object_at(place as usize))),
    };
    let fields = fields.into_iter().map(|(index, saved)| (index, root(saved))).collect();
    WAITING.lock().insert(class.as_bytes(), Waiting { replace_initializer, fields });
}

/// Sets the fields that the class's initialiser asks for, if any were restored.
pub fn supply(thread: &Thread, class: ClassRef) {
    fill(thread, class, false);
}

/// Tells whether the class's statics were set without its initialiser.
pub(super) fn replace_initializer(thread: &Thread, class: ClassRef) -> bool {
    let is_filled = fill(thread, class, true);
    if is_filled && let Some(flag) = class.fields.iter().find(|field| field.name() == ASSERTION_FLAG) {
        // A nested class asks about its top-level class.
        let top_level = class.name().as_bytes().split(|&byte| byte == b'$').next().unwrap_or_default();
        flag.set(class.mirror(), (!vm().options.assertions.enabled_for(top_level, true)).into());
    }
    is_filled
}

fn fill(thread: &Thread, class: ClassRef, replace_initializer: bool) -> bool {
    if !class.loader.is_boot() {
        return false;
    }
    let waiting = WAITING.lock();
    let found = waiting.get(class.name().as_bytes()).filter(|it| it.replace_initializer == replace_initializer);
    for &(index, saved) in found.iter().flat_map(|found| &found.fields) {
        let field = &class.fields[usize::from(index)];
        let value = match saved {
            Saved::Object(object) => object.into(),
            // SAFETY: the only reference that is saved as bits is null.
            Saved::Bits(bits) => unsafe { Value::from_slot(thread, field.kind, bits) },
        };
        field.set(class.mirror(), value);
    }
    found.is_some()
}
