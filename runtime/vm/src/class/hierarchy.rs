//! Which linked classes extend which. Only a linked class can have instances, so the compiler need know no others.

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::{Class, ClassRef};

struct Hierarchy {
    /// The direct subclasses of a class, or the direct implementors and subinterfaces of an interface.
    subtypes: FxHashMap<ClassRef, Vec<ClassRef>>,
    listed: FxHashSet<ClassRef>,
}

static HIERARCHY: Mutex<Hierarchy> = Mutex::new(Hierarchy {
    subtypes: FxHashMap::with_hasher(FxBuildHasher),
    listed: FxHashSet::with_hasher(FxBuildHasher),
});

pub(super) fn add(class: ClassRef) {
    let mut hierarchy = HIERARCHY.lock();
    if hierarchy.listed.insert(class) {
        for supertype in class.superclass.iter().filter(|_| !class.is_interface()).chain(class.interfaces) {
            hierarchy.subtypes.entry(supertype).or_default().push(class);
        }
    }
}

/// `root` and its linked subtypes, or `None` if they are more than `limit`. Array classes are not listed.
pub fn subtypes(root: ClassRef, limit: usize) -> Option<Vec<ClassRef>> {
    let hierarchy = HIERARCHY.lock();
    let (mut found, mut next) = (vec![root], 0);
    while let Some(&class) = found.get(next) {
        next += 1;
        for subtype in hierarchy.subtypes.get(&class).into_iter().flatten() {
            if !(root.is_interface() && found.contains(subtype)) {
                found.push(subtype);
            }
            if found.len() > limit {
                return None;
            }
        }
    }
    Some(found)
}

pub(crate) fn forget(is_dead: impl Fn(&Class) -> bool) {
    let mut hierarchy = HIERARCHY.lock();
    hierarchy.listed.retain(|class| !is_dead(class));
    hierarchy.subtypes.retain(|class, subtypes| {
        subtypes.retain(|subtype| !is_dead(subtype));
        !is_dead(class)
    });
}
