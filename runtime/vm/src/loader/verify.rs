//! Runs the verifier over a loaded class.

use tubruk_classfile::{ClassFile, Hierarchy, Mutf8, VerifyFailure};
use tubruk_options::Verify;

use super::Loader;
use crate::{ClassRef, Result, Thread, Thrown, errors, vm};

pub(super) fn is_wanted(loader: &Loader) -> bool {
    match vm().options.verify {
        Verify::None => false,
        Verify::Remote => !loader.is_boot(),
        Verify::All => true,
    }
}

pub(crate) fn verify(thread: &mut Thread, class: ClassRef) -> Result<()> {
    // Only the VM and the class library can define such a hidden class.
    if !is_wanted(class.loader) || class.is_hidden && class.is_privileged {
        return Ok(());
    }
    tubruk_classfile::verify(class.file(), &mut Loaded { thread, class }).or_else(|failure| match failure {
        VerifyFailure::Verify(message) => errors::VERIFY.throw(thread, message),
        VerifyFailure::ClassFormat(message) => errors::CLASS_FORMAT.throw(thread, message),
        VerifyFailure::Load(thrown) => Err(thrown),
    })
}

struct Loaded<'a> {
    thread: &'a mut Thread,
    class: ClassRef,
}

impl Hierarchy for Loaded<'_> {
    type Class = ClassRef;
    type Error = Thrown;

    fn current(&self) -> ClassRef {
        self.class
    }

    fn is_hidden(&self) -> bool {
        self.class.is_hidden
    }

    fn load(&mut self, name: &Mutf8) -> Result<ClassRef> {
        self.class.loader.load(self.thread, name)
    }

    fn class_file(&self, class: ClassRef) -> &ClassFile {
        class.file()
    }

    fn superclass(&self, class: ClassRef) -> Option<ClassRef> {
        class.superclass
    }

    fn shares_loader(&self, class: ClassRef) -> bool {
        class.loader == self.class.loader
    }
}
