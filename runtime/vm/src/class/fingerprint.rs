//! What names a class from one run to the next.

use std::sync::OnceLock;

use tubruk_cache::Digest;

use super::Class;

#[derive(Default)]
pub(super) struct Digests {
    content: OnceLock<Digest>,
    fingerprint: OnceLock<Digest>,
}

impl Class {
    pub(crate) fn set_content(&self, content: Digest) {
        self.digests.content.get_or_init(|| content);
    }

    /// The digest of the class file, or of the name where there is none or it is one of the JDK's image.
    pub fn content(&self) -> Digest {
        let bytes = || self.try_file().map_or(self.name.as_bytes(), |file| file.bytes());
        *self.digests.content.get_or_init(|| Digest::of(bytes()))
    }

    /// Covers the class file, the trust that it has, and the same for all supertypes. Two classes with one fingerprint
    /// have the same layout and members, but their names may resolve differently.
    pub fn fingerprint(&self) -> Digest {
        *self.digests.fingerprint.get_or_init(|| {
            if let Some(element) = self.element() {
                return Digest::of(&element.fingerprint().0);
            }
            let (content, trust) = (self.content(), [self.loader.is_boot(), self.is_privileged, self.is_hidden]);
            let supertypes: Vec<_> =
                self.superclass.iter().chain(self.interfaces).map(|it| it.fingerprint().0).collect();
            Digest::of_parts([&content.0, &trust.map(u8::from)[..], supertypes.as_flattened()])
        })
    }
}
