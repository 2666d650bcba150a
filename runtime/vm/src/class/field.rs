//! Fields.

use std::sync::atomic::{Ordering, fence};

use tubruk_abi::Format;
use tubruk_abi::object::reference::REFERENT;
use tubruk_classfile::{self as classfile, Kind, Mutf8, TextPlace, access};

use super::Signature;
use crate::{Class, ClassRef, Handle, Thread, Value};

pub type FieldRef = &'static Field;

#[derive(Debug)]
pub struct Field {
    holder: u32,
    hash: u32,
    /// Of the name and the descriptor.
    texts: [TextPlace; 2],
    /// From the start of an instance, or of the mirror for a static field.
    pub offset: u32,
    /// The position in the class file.
    pub index: u16,
    pub flags: u16,
    pub kind: Kind,
}

impl Field {
    pub(super) fn new(holder: u32, declared: classfile::Field, offset: u32) -> Self {
        let hash = Signature::new(declared.name(), declared.descriptor()).hash;
        let texts = declared.text_places();
        Self { holder, hash, texts, offset, index: declared.index(), flags: declared.flags(), kind: declared.kind() }
    }

    /// # Safety
    /// `word` must come from [`Field::word`], and the field's class must still be loaded.
    #[inline]
    pub unsafe fn from_word(word: u32) -> FieldRef {
        // SAFETY: the word is the field's address.
        unsafe { &*(word as usize as *const Self) }
    }

    pub fn word(&self) -> u32 {
        std::ptr::from_ref(self) as usize as u32
    }

    #[inline]
    pub fn holder(&self) -> ClassRef {
        // SAFETY: a field lives no longer than its class.
        unsafe { Class::from_word(self.holder) }
    }

    /// The field as its class file has it.
    pub fn declaration(&self) -> classfile::Field<'static> {
        self.holder().file().field(self.index)
    }

    pub fn name(&self) -> &'static Mutf8 {
        self.holder().file().text_at(self.texts[0])
    }

    pub fn descriptor(&self) -> &'static Mutf8 {
        self.holder().file().text_at(self.texts[1])
    }

    #[inline]
    pub(super) fn matches(&self, signature: Signature) -> bool {
        self.hash == signature.hash && self.name() == signature.name && self.descriptor() == signature.descriptor
    }

    #[inline]
    pub fn is_static(&self) -> bool {
        self.flags & access::STATIC != 0
    }

    pub fn is_final(&self) -> bool {
        self.flags & access::FINAL != 0
    }

    #[inline]
    pub fn is_volatile(&self) -> bool {
        self.flags & access::VOLATILE != 0
    }

    /// Whether what is read from it must be reported to a collector that is marking.
    pub fn needs_read_barrier(&self) -> bool {
        Format::current().snapshot
            && self.offset as usize == REFERENT
            && self.holder().name() == "java/lang/ref/Reference"
    }

    pub fn is_stable(&self) -> bool {
        self.holder().is_privileged
            && self.declaration().annotations().any(|it| it.descriptor == "Ljdk/internal/vm/annotation/Stable;")
    }

    /// Whether even reflection cannot change the field.
    pub fn is_trusted_final(&self) -> bool {
        self.is_final() && (self.is_static() || self.holder().is_hidden || self.holder().is_record())
    }

    /// Whether `object` has this field. A static field is in its class's mirror.
    #[inline]
    pub fn is_in(&self, object: Handle) -> bool {
        if self.is_static() { object.is(self.holder().mirror()) } else { object.is_instance_of(self.holder()) }
    }

    #[inline]
    pub fn get(&self, thread: &Thread, object: Handle) -> Value {
        assert!(self.is_in(object));
        self.order();
        // SAFETY: the object has this field.
        let value = unsafe { object.read_value(thread, self.offset as usize, self.kind) };
        self.order();
        value
    }

    /// The caller has checked the value's type.
    #[inline]
    pub fn set(&self, object: Handle, value: Value) {
        assert!(self.is_in(object));
        self.order();
        // SAFETY: the object has this field.
        unsafe { object.write_value(self.offset as usize, self.kind, value) };
        self.order();
    }

    #[inline]
    fn order(&self) {
        if self.is_volatile() {
            fence(Ordering::SeqCst);
        }
    }
}
