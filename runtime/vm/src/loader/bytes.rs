//! A class file on its way to being defined, with what earlier runs have found out about it.

use std::borrow::Cow;

use tubruk_boot::Packed;
use tubruk_classfile::{ClassFile, Mutf8};

use crate::cache::{Digest, Kind, Outcome, Source};
use crate::vm;

pub(super) struct ClassBytes {
    pub bytes: Cow<'static, [u8]>,
    pub facts: Facts,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    /// See [`Class::content`](crate::Class::content).
    pub content: Option<Digest>,
    /// The bytes are known to pass the format checks.
    pub is_well_formed: bool,
    /// The key under which the cache should keep the bytes, if they do.
    unsaved: Option<Digest>,
}

impl From<Vec<u8>> for ClassBytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes: bytes.into(), facts: Facts::default() }
    }
}

impl ClassBytes {
    /// A class of the JDK's image. No cache serves two JDKs, so its name says what it holds.
    pub fn of_image(name: &Mutf8, bytes: Vec<u8>) -> Self {
        let content = vm().cache.as_ref().map(|_| Digest::of(name.as_bytes()));
        Self { bytes: bytes.into(), facts: Facts { content, is_well_formed: true, unsaved: None } }
    }

    /// The cache knows a jar's entry by its compressed bytes, whichever jar it is in.
    pub fn unpack(name: &Mutf8, packed: Packed) -> Option<Self> {
        let (Some(cache), Some(size)) = (&vm().cache, packed.inflated_size) else {
            return packed.unpack().map(Self::from);
        };
        let key = Digest::of(&packed.bytes);
        let saved = cache.program().find(Kind::ClassFile, key).and_then(|record| {
            let (content, bytes) = record.bytes.split_first_chunk().filter(|(_, bytes)| bytes.len() == size)?;
            cache.note(Kind::ClassFile, Outcome::Used, || name.dotted().to_string());
            let unsaved = (record.source == Source::Borrowed).then_some(key);
            Some(Self {
                bytes: bytes.into(),
                facts: Facts { content: Some(Digest(*content)), is_well_formed: true, unsaved },
            })
        });
        saved.or_else(|| {
            Some(Self { bytes: packed.unpack()?.into(), facts: Facts { unsaved: Some(key), ..Facts::default() } })
        })
    }
}

impl Facts {
    /// For a file that has passed the format checks.
    pub fn save(self, file: &ClassFile) {
        if let (Some(cache), Some(key), Some(content)) = (&vm().cache, self.unsaved, self.content)
            && cache.program().is_writable()
        {
            cache.program().put(Kind::ClassFile, key, [&content.0, file.bytes()].concat());
            cache.note(Kind::ClassFile, Outcome::Saved, || file.name().dotted().to_string());
        }
    }
}
