//! How stored records name classes and methods, and the classes of this run by those names.

use std::collections::VecDeque;

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use tubruk_cache::Digest;
use tubruk_vm::{ClassRef, Loader, MethodRef, Thread};

static CLASSES: Mutex<FxHashMap<Digest, SmallVec<[ClassRef; 1]>>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
/// The classes that have been defined but are not listed yet. Whoever defines one need not wait for its fingerprint.
static UNLISTED: Mutex<VecDeque<ClassRef>> = Mutex::new(VecDeque::new());

/// Several classes may fit a name, so code that rests on one also checks how it is related to the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ClassName {
    /// For an array, that of its innermost element.
    pub fingerprint: Digest,
    /// How many hidden classes with this fingerprint came before it.
    twin: u16,
    dimensions: u8,
}

impl ClassName {
    pub fn of(class: ClassRef) -> ClassName {
        let (element, dimensions) = (class.innermost_element(), class.dimensions() as u8);
        let fingerprint = element.fingerprint();
        let earlier = || CLASSES.lock().get(&fingerprint)?.iter().position(|&twin| twin == element);
        let twin = element.is_hidden.then(earlier).flatten().unwrap_or(0) as u16;
        ClassName { fingerprint, twin, dimensions }
    }

    pub fn fits(self, class: ClassRef) -> bool {
        class.dimensions() == usize::from(self.dimensions)
            && class.innermost_element().fingerprint() == self.fingerprint
    }

    /// The class, or for an array its innermost element, that code of `loader` most likely means.
    fn find_innermost(self, loader: &Loader) -> Option<ClassRef> {
        let classes = CLASSES.lock();
        let twins = classes.get(&self.fingerprint)?;
        if twins[0].is_hidden {
            return twins.get(usize::from(self.twin)).copied();
        }
        twins.iter().rfind(|twin| twin.loader == loader).or(twins.last()).copied()
    }

    /// The class, if it exists already.
    pub fn find(self, loader: &Loader) -> Option<ClassRef> {
        let innermost = self.find_innermost(loader).filter(|class| !class.is_latent())?;
        (0..self.dimensions).try_fold(innermost, |class, _| class.existing_array_class())
    }

    /// Loads the class ahead of the program if it is latent or an array, and keeps it. May collect.
    pub fn load(self, thread: &mut Thread, loader: &Loader) -> Option<ClassRef> {
        let innermost = self.find_innermost(loader)?;
        thread.keep(innermost);
        if innermost.is_latent() {
            thread.ahead(|thread| innermost.loader.load(thread, innermost.name())).filter(|&it| it == innermost)?;
        }
        (0..self.dimensions).try_fold(innermost, |class, _| thread.ahead(|thread| class.array_class(thread)))
    }

    /// The key of a record about this class. A fingerprint is already as good as random.
    pub fn key(self, detail: u128) -> Digest {
        let name = u128::from_le_bytes(self.fingerprint.0) ^ u128::from(self.twin) << 112;
        Digest((name ^ detail).to_le_bytes())
    }
}

pub fn method_key(method: MethodRef) -> Digest {
    ClassName::of(method.holder()).key(method.index.into())
}

pub fn defined(class: ClassRef) {
    UNLISTED.lock().push_back(class);
}

/// Lists the next class that has been defined. Gives it, and whether it is new to the list.
pub fn list_next() -> Option<(ClassRef, bool)> {
    let class = UNLISTED.lock().pop_front()?;
    let (fingerprint, mut classes) = (class.fingerprint(), CLASSES.lock());
    let twins = classes.entry(fingerprint).or_default();
    let is_new = class.domain.is_unloadable || !twins.contains(&class);
    twins.extend(is_new.then_some(class));
    Some((class, is_new))
}

pub fn has_unlisted() -> bool {
    !UNLISTED.lock().is_empty()
}

pub fn is_loaded(fingerprint: Digest) -> bool {
    CLASSES.lock().get(&fingerprint).is_some_and(|twins| twins.iter().any(|class| !class.is_latent()))
}

pub fn forget_unloaded() {
    UNLISTED.lock().retain(|class| !class.domain.is_dead());
    CLASSES.lock().retain(|_, twins| {
        twins.retain(|class| !class.domain.is_dead());
        !twins.is_empty()
    });
}
