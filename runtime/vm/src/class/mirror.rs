//! A class's `java.lang.Class` object, which also holds its static fields.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use tubruk_abi::ShapeKind;
use tubruk_abi::object::mirror::{CLASS, SIZE, STATIC_REFERENCES};
use tubruk_classfile::{ClassFile, access};

use crate::object::allocate;
use crate::{Class, ClassRef, Handle, Result, Thread, known};

/// The flags that `Class.getModifiers` may show.
const MODIFIERS: u16 = 0x7fff & !access::SUPER;

impl Class {
    #[inline]
    pub fn mirror(&'static self) -> Handle {
        Handle::of_filled(&self.head.mirror)
    }

    /// The class that a `java.lang.Class` object stands for.
    #[inline]
    pub fn of_mirror(mirror: Handle) -> ClassRef {
        assert!(mirror.class().head.shape.kind == ShapeKind::Mirror);
        // SAFETY: `create` makes every mirror, and a mirror keeps its class loaded.
        unsafe { Class::from_word(mirror.read(CLASS)) }
    }

    /// As `Class.getModifiers`: a nested class has those of its source.
    pub fn modifiers(&self) -> u16 {
        if let Some(element) = self.element() {
            let visibility = access::PUBLIC | access::PROTECTED | access::PRIVATE;
            return element.modifiers() & visibility | access::ABSTRACT | access::FINAL;
        }
        let as_nested = |file: &ClassFile| {
            file.inner_classes().find(|inner| file.class_name(inner.inner) == file.name()).map(|inner| inner.flags)
        };
        self.try_file().and_then(as_nested).unwrap_or(self.flags) & MODIFIERS
    }
}

pub(crate) fn create(
    thread: &mut Thread,
    class: ClassRef,
    protection_domain: Option<Handle>,
    class_data: Option<Handle>,
) -> Result<()> {
    let class_class = known::CLASS.loaded();
    let size = class_class.head.shape.instance_size + class.statics.bytes;
    let mirror = allocate::sized(thread, class_class, size as usize)?;
    // SAFETY: `java.lang.Class` is laid out with these hidden fields.
    unsafe {
        mirror.write(SIZE, size);
        mirror.write(STATIC_REFERENCES, class.statics.references);
        mirror.write(CLASS, class.word());
    }
    class.domain.set_root(&class.head.mirror, mirror);
    known::CLASS_MODIFIERS.set(mirror, class.modifiers());
    known::CLASS_PRIMITIVE.set(mirror, class.is_primitive().into());
    known::CLASS_LOADER_OF_CLASS.set(mirror, class.loader.object());
    // Another thread may be defining `java.base`. Either it finds this mirror, or this thread finds the module.
    fence(SeqCst);
    class.module().object().into_iter().for_each(|module| known::CLASS_MODULE.set(mirror, module));
    known::CLASS_COMPONENT_TYPE.set(mirror, class.element().map(Class::mirror));
    known::CLASS_PROTECTION_DOMAIN.set(mirror, protection_domain);
    known::CLASS_DATA.set(mirror, class_data);
    Ok(())
}
