//! Where the cache keeps what was spun for a class: with the JDK's things if the class is the JDK's.

use crate::cache::{Cache, Digest, Kind, Outcome, Shelf, Source};
use crate::{Class, vm};

fn shelf(cache: &'static Cache, host: &Class) -> &'static Shelf {
    if host.loader.is_privileged { cache.jdk() } else { cache.program() }
}

pub(super) fn fetch(kind: Kind, host: &Class, key: Digest) -> Option<&'static [u8]> {
    let cache = vm().cache.as_ref()?;
    let record = shelf(cache, host).find(kind, key)?;
    if matches!(record.source, Source::Borrowed) {
        shelf(cache, host).put(kind, key, record.bytes.to_vec());
    }
    cache.note(kind, Outcome::Used, || host.to_string());
    Some(record.bytes)
}

pub(super) fn keep(kind: Kind, host: &Class, key: Digest, bytes: Vec<u8>) {
    if let Some(cache) = &vm().cache {
        shelf(cache, host).put(kind, key, bytes);
        cache.note(kind, Outcome::Saved, || host.to_string());
    }
}
