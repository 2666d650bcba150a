//! Loading constraints (JVMS 5.3.4): loaders that must mean the same class by a name.

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use tubruk_classfile::{FieldType, MethodDescriptor, Mutf8};

use super::Loader;
use crate::{ClassRef, Result, Thread, errors};

struct Group {
    loaders: FxHashSet<&'static Loader>,
    class: Option<ClassRef>,
}

/// The lock also orders additions to the loaders' dictionaries.
static GROUPS: Mutex<FxHashMap<Box<Mutf8>, Vec<Group>>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// Enters a class in a loader's dictionary, unless that has one by its name, which is then returned. Fails with the
/// class that a constraint demands instead.
pub(super) fn publish(loader: &'static Loader, class: ClassRef) -> Result<Option<ClassRef>, ClassRef> {
    let mut groups = GROUPS.lock();
    if let Some(earlier) = loader.find_loaded(class.name()) {
        return Ok(Some(earlier));
    }
    let group = groups.get_mut(class.name()).into_iter().flatten().find(|group| group.loaders.contains(loader));
    match group.map(|group| *group.class.get_or_insert(class)) {
        Some(demanded) if demanded != class => Err(demanded),
        _ => {
            loader.insert(class);
            Ok(None)
        }
    }
}

pub(super) fn violated<T>(thread: &mut Thread, loader: &Loader, class: ClassRef, other: ClassRef) -> Result<T> {
    let message = format!(
        "loader constraint violation: loader {} wants to load {} {class}. A different {} with the same name was \
         previously loaded by {}. ({})",
        loader.describe(thread),
        errors::kind_of(class),
        errors::kind_of(other),
        other.loader.describe(thread),
        errors::locate(thread, other),
    );
    errors::LINKAGE.throw(thread, message)
}

/// Constrains each class in a field or method descriptor. Fails with a name that the loaders disagree on.
pub(crate) fn add_for<'a>(
    descriptor: &'a Mutf8,
    one: &'static Loader,
    other: &'static Loader,
) -> Result<(), &'a Mutf8> {
    let constrain = |mut field_type: FieldType<'a>| {
        while let Some(component) = field_type.component() {
            field_type = component;
        }
        // Only the JDK can define a class in `java`, so all loaders agree on those.
        let name = field_type.class_name().filter(|name| !name.as_bytes().starts_with(b"java/"));
        name.filter(|name| !add(name, one, other)).map_or(Ok(()), Err)
    };
    if one == other {
        Ok(())
    } else if descriptor.as_bytes().starts_with(b"(") {
        let descriptor = MethodDescriptor::new(descriptor);
        descriptor.parameters().chain([descriptor.return_type()]).try_for_each(constrain)
    } else {
        constrain(FieldType::new(descriptor))
    }
}

fn add(name: &Mutf8, one: &'static Loader, other: &'static Loader) -> bool {
    let mut all = GROUPS.lock();
    let loaded = [one.find_loaded(name), other.find_loaded(name)];
    if let [Some(first), Some(second)] = loaded {
        return first == second;
    }
    let groups = all.entry(name.to_owned()).or_default();
    let is_involved = |group: &Group| group.loaders.contains(one) || group.loaders.contains(other);
    let demanded = groups.iter().filter(|group| is_involved(group)).map(|group| group.class);
    let mut classes = loaded.into_iter().chain(demanded).flatten();
    let class = classes.next();
    if classes.any(|another| Some(another) != class) {
        return false;
    }
    let mut involved: Vec<_> = groups.extract_if(.., |group| is_involved(group)).map(|group| group.loaders).collect();
    involved.sort_by_key(FxHashSet::len);
    let mut loaders = involved.pop().unwrap_or_default();
    loaders.extend(involved.into_iter().flatten().chain([one, other]));
    groups.push(Group { loaders, class });
    true
}

pub(crate) fn forget_dead() {
    GROUPS.lock().retain(|_, groups| {
        groups.retain_mut(|group| {
            group.loaders.retain(|loader| !loader.domain.is_dead());
            group.class = group.class.filter(|class| !class.domain.is_dead());
            group.loaders.len() > 1
        });
        !groups.is_empty()
    });
}
