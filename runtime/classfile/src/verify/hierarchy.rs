//! What the verifier asks of the VM.

use crate::{ClassFile, Mutf8};

/// The loaded classes, as the loader of the class being verified sees them.
pub trait Hierarchy {
    /// A loaded class or interface, never an array class.
    type Class: Copy + Eq;
    /// Why a class could not be loaded.
    type Error;

    /// The class being verified.
    fn current(&self) -> Self::Class;

    /// Whether the current class is hidden. Its name in a descriptor then means some other class.
    fn is_hidden(&self) -> bool {
        false
    }

    /// Loads a class by its internal name, without linking it. Each name is asked for once at most, and the current
    /// class's own name only if that class is hidden.
    fn load(&mut self, name: &Mutf8) -> Result<Self::Class, Self::Error>;

    fn class_file(&self, class: Self::Class) -> &ClassFile;

    fn superclass(&self, class: Self::Class) -> Option<Self::Class>;

    /// Whether `class` has the same defining loader as the current class.
    fn shares_loader(&self, class: Self::Class) -> bool;
}

#[derive(Debug, PartialEq, Eq)]
pub enum VerifyFailure<E> {
    /// The message of a `VerifyError`.
    Verify(String),
    /// The message of a `ClassFormatError`: stack maps and some tables are only checked with the code.
    ClassFormat(String),
    /// A class that the verifier needed failed to load.
    Load(E),
}
