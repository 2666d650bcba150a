//! Keeping the classes that the JDK spins. What is spun for a class of the JDK is kept with the JDK's things.

use std::sync::LazyLock;

use crate::cache::{Cache, Digest, Kind, Outcome, Shelf, Source};
use crate::{Class, vm};

/// The properties that tune or trace the JDK's generators start with one of these.
const TUNING: [&str; 5] = ["java.lang.invoke.", "jdk.invoke.", "jdk.internal.lambda.", "jdk.reflect.", "jdk.proxy."];

/// Whether the generators are the JDK's own, with their default settings. If not, the VM leaves all to them.
pub(super) fn is_jdk_standard() -> bool {
    static IS_STANDARD: LazyLock<bool> = LazyLock::new(|| {
        let options = &vm().options;
        let is_tuned = options.properties.iter().any(|(key, _)| TUNING.iter().any(|start| key.starts_with(start)));
        !is_tuned && options.patch_modules.iter().all(|patch| patch.module != crate::loader::module::BASE)
    });
    *IS_STANDARD
}

/// All that decides what a generator writes.
pub struct Recipe(Vec<u8>);

impl Recipe {
    pub fn new(generator: &str) -> Self {
        let mut recipe = Self(Vec::with_capacity(1024));
        recipe.add(generator.as_bytes());
        recipe
    }

    pub fn add(&mut self, part: &[u8]) {
        self.add_number(part.len() as u32);
        self.0.extend(part);
    }

    pub fn add_number(&mut self, number: u32) {
        self.0.extend(number.to_le_bytes());
    }

    pub fn key(&self) -> Digest {
        Digest::of(&self.0)
    }
}

fn shelf(cache: &'static Cache, host: &Class) -> &'static Shelf {
    if host.loader.is_privileged { cache.jdk() } else { cache.program() }
}

pub fn fetch(kind: Kind, host: &Class, key: Digest) -> Option<&'static [u8]> {
    let cache = vm().cache.as_ref()?;
    let record = shelf(cache, host).find(kind, key)?;
    if matches!(record.source, Source::Borrowed) {
        shelf(cache, host).put(kind, key, record.bytes.to_vec());
    }
    cache.note(kind, Outcome::Used, || host.to_string());
    Some(record.bytes)
}

pub fn keep(kind: Kind, host: &Class, key: Digest, bytes: Vec<u8>) {
    if let Some(cache) = &vm().cache {
        shelf(cache, host).put(kind, key, bytes);
        cache.note(kind, Outcome::Saved, || host.to_string());
    }
}
