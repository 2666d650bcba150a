//! What compiled code takes for granted, and the events that prove it wrong.
//!
//! An event changes the VM and then takes the registry's lock, under which an installation checks its assumptions. So
//! either the check fails or the event finds the code.

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Cause;
use super::registry::{Bindings, REGISTRY, Registry};
use crate::class::hierarchy;
use crate::thread::safepoint::stop_world;
use crate::{ClassRef, Handle, MethodRef, Thread, known};

/// Larger hierarchies are not searched: they seldom have one answer.
const MAX_SUBCLASSES: usize = 512;
const MAX_IMPLEMENTORS: usize = 32;

#[derive(Clone, Copy, Debug)]
pub enum Assumption {
    /// A call of `method` on any instance of `class` runs `target`.
    UniqueTarget {
        class: ClassRef,
        method: MethodRef,
        target: MethodRef,
    },
    CallSiteTarget {
        site: Handle,
        target: Handle,
    },
}

impl Assumption {
    pub(super) fn holds(&self) -> bool {
        match *self {
            Self::UniqueTarget { class, method, target } => {
                instantiable_subtypes(class).is_some_and(|mut all| all.all(|it| it.dispatch(method) == Some(target)))
            }
            Self::CallSiteTarget { site, target } => {
                let field = site.address() + known::CALL_SITE_TARGET.field().offset as usize;
                // SAFETY: a call site has this field, and the thread that holds the handle is running.
                unsafe { tubruk_heap::load_reference(field) == target.address() }
            }
        }
    }
}

fn instantiable_subtypes(class: ClassRef) -> Option<impl Iterator<Item = ClassRef>> {
    let limit = if class.is_interface() { MAX_IMPLEMENTORS } else { MAX_SUBCLASSES };
    // Arrays are instances too, and are not listed.
    let listed = class.superclass.is_some() && !class.is_array();
    Some(hierarchy::subtypes(class, limit).filter(|_| listed)?.into_iter().filter(|it| it.is_instantiable()))
}

/// The methods that a call can run at present.
pub enum Targets {
    One(MethodRef),
    Several,
    /// There are no receivers yet, or too many to search.
    Unknown,
}

/// For a call of `method` on an instance of `class`.
pub fn targets(class: ClassRef, method: MethodRef) -> Targets {
    let mut targets = instantiable_subtypes(class).into_iter().flatten().map(|it| it.dispatch(method));
    match targets.next().flatten() {
        Some(first) if targets.all(|target| target == Some(first)) => Targets::One(first),
        Some(_) => Targets::Several,
        None => Targets::Unknown,
    }
}

/// An assumption as it is kept.
pub(super) enum Dependency {
    Dispatch(ClassRef, MethodRef, MethodRef),
    /// The index of the site among the code's objects.
    CallSite(usize),
}

/// The code that each kind of event may concern.
pub(super) struct Dependents {
    dispatch: FxHashMap<ClassRef, Vec<(u32, MethodRef, MethodRef)>>,
    call_sites: Vec<(u32, usize)>,
}

impl Dependents {
    pub const fn new() -> Self {
        Self { dispatch: FxHashMap::with_hasher(FxBuildHasher), call_sites: Vec::new() }
    }

    /// Adds what the assumptions name to the code's symbols, so that the code goes when one of those does.
    pub fn bind(bindings: &mut Bindings) -> Vec<Dependency> {
        let bind = |assumption: &Assumption| match *assumption {
            Assumption::UniqueTarget { class, method, target } => {
                let named = [class, method.holder(), target.holder()];
                bindings.classes.extend(named.into_iter().filter(|class| class.domain.is_unloadable));
                Dependency::Dispatch(class, method, target)
            }
            Assumption::CallSiteTarget { site, .. } => {
                bindings.objects.push(site);
                Dependency::CallSite(bindings.objects.len() - 1)
            }
        };
        bindings.assumptions.iter().map(bind).collect()
    }

    pub fn add(&mut self, id: u32, dependencies: Vec<Dependency>) {
        for dependency in dependencies {
            match dependency {
                Dependency::Dispatch(class, method, target) => {
                    self.dispatch.entry(class).or_default().push((id, method, target))
                }
                Dependency::CallSite(index) => self.call_sites.push((id, index)),
            }
        }
    }

    pub fn retain(&mut self, keep: impl Fn(u32) -> bool) {
        self.call_sites.retain(|&(id, _)| keep(id));
        self.dispatch.retain(|_, dependents| {
            dependents.retain(|&(id, ..)| keep(id));
            !dependents.is_empty()
        });
    }
}

impl Registry {
    fn contradicted_by(&self, class: ClassRef) -> Vec<u32> {
        let supertypes = class.ancestry().chain(class.all_interfaces());
        let dependents = supertypes.filter_map(|supertype| self.dependents.dispatch.get(supertype)).flatten();
        let broken = dependents.filter(|&&(_, method, target)| class.dispatch(method) != Some(target));
        broken.map(|&(id, ..)| id).filter(|id| !self.entries[id].code.is_patched()).collect()
    }

    fn bound_to(&self, site: Handle) -> Vec<u32> {
        let names_site = |&&(id, index): &&(u32, usize)| {
            let code = &self.entries[&id].code;
            !code.is_patched() && code.objects().nth(index) == Some(site.address())
        };
        self.dependents.call_sites.iter().filter(names_site).map(|&(id, _)| id).collect()
    }
}

/// Discards the code that a new subtype contradicts. The class is in `class::hierarchy` and has no instance yet. Two
/// threads may report the same class, and neither may return while such code can still run.
pub(crate) fn class_linked(thread: &mut Thread, class: ClassRef) {
    if class.is_instantiable() && !REGISTRY.lock().contradicted_by(class).is_empty() {
        stop_world(thread, |_, _| {
            let mut registry = REGISTRY.lock();
            registry.contradicted_by(class).into_iter().for_each(|id| registry.invalidate(id, Cause::NewSubtype));
        });
    }
}

/// Sets a call site's target, and discards the code that has folded the old one.
pub fn set_call_site_target(thread: &mut Thread, site: Handle, target: Option<Handle>) {
    let set = || known::CALL_SITE_TARGET.field().set(site, target.into());
    let registry = REGISTRY.lock();
    if registry.bound_to(site).is_empty() {
        return set();
    }
    drop(registry);
    stop_world(thread, |_, _| {
        let mut registry = REGISTRY.lock();
        registry.bound_to(site).into_iter().for_each(|id| registry.invalidate(id, Cause::CallSiteChanged));
        set();
    });
}
