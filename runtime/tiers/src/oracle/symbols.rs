//! The things that one compilation has named, by their symbols.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use tubruk_ir::{ClassId, MethodId, ObjectId};
use tubruk_vm::compiled::Assumption;
use tubruk_vm::{ClassRef, Handle, MethodRef, Thread};

/// Local handles of the compiling thread keep all of these alive.
#[derive(Default)]
pub struct Symbols {
    pub classes: PrimaryMap<ClassId, ClassRef>,
    pub methods: PrimaryMap<MethodId, MethodRef>,
    pub objects: PrimaryMap<ObjectId, Handle>,
    pub assumptions: Vec<Assumption>,
    class_ids: FxHashMap<ClassRef, ClassId>,
    method_ids: FxHashMap<MethodRef, MethodId>,
}

impl Symbols {
    pub fn class(&mut self, thread: &Thread, class: ClassRef) -> ClassId {
        *self.class_ids.entry(class).or_insert_with(|| {
            thread.keep(class);
            self.classes.push(class)
        })
    }

    pub(super) fn method(&mut self, thread: &Thread, method: MethodRef) -> MethodId {
        self.class(thread, method.holder());
        *self.method_ids.entry(method).or_insert_with(|| self.methods.push(method))
    }

    /// Objects move, so they have no key. A compilation names few.
    pub(super) fn object(&mut self, thread: &Thread, object: Handle) -> ObjectId {
        let known = self.objects.iter().find(|known| known.1.is(object)).map(|known| known.0);
        known.unwrap_or_else(|| self.objects.push(thread.local(object)))
    }
}
