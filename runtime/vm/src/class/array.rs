//! Array classes and primitive types.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use tubruk_classfile::Kind;

use super::{build, mirror};
use crate::{Class, ClassRef, Result, Thread, errors, known};

const MAX_DIMENSIONS: usize = 255;

static PRIMITIVES: [OnceLock<ClassRef>; Kind::Void as usize + 1] = [const { OnceLock::new() }; _];

impl Class {
    /// The class of a primitive type or of `void`.
    #[inline]
    pub fn primitive(kind: Kind) -> ClassRef {
        PRIMITIVES[kind as usize].get().expect("the kind is primitive, and booting has begun")
    }

    pub(crate) fn create_primitives() {
        for kind in Kind::PRIMITIVES.into_iter().chain([Kind::Void]) {
            PRIMITIVES[kind as usize].get_or_init(|| build::primitive(kind));
        }
    }

    #[inline]
    pub fn element(&self) -> Option<ClassRef> {
        self.related(self.head.element)
    }

    /// The class itself if it is not an array.
    pub fn innermost_element(&self) -> &Class {
        self.element().map_or(self, Class::innermost_element)
    }

    pub fn dimensions(&self) -> usize {
        self.name.as_bytes().iter().take_while(|&&byte| byte == b'[').count()
    }

    #[inline]
    pub fn existing_array_class(&self) -> Option<ClassRef> {
        self.related(self.head.array_class.load(Acquire))
    }

    /// The class of arrays of this class, which is not `void`.
    #[inline]
    pub fn array_class(&'static self, thread: &mut Thread) -> Result<ClassRef> {
        self.existing_array_class().map_or_else(|| self.create_array_class(thread), Ok)
    }

    #[cold]
    fn create_array_class(&'static self, thread: &mut Thread) -> Result<ClassRef> {
        if self.dimensions() == MAX_DIMENSIONS {
            return errors::ILLEGAL_ARGUMENT.throw_plain(thread);
        }
        thread.keep(self);
        let parent = match self.display_parent() {
            Some(parent) => parent.array_class(thread)?,
            None => known::OBJECT.loaded(),
        };
        let array = build::array(self, parent);
        mirror::create(thread, array, None, None)?;
        let published = self.head.array_class.compare_exchange(0, array.word(), AcqRel, Acquire);
        Ok(published.err().and_then(|earlier| self.related(earlier)).unwrap_or(array))
    }

    /// The last entry of the display but for the class itself.
    fn display_parent(&self) -> Option<ClassRef> {
        self.head.display.iter().filter(|&&word| word != self.word()).filter_map(|&word| self.related(word)).next_back()
    }
}
