//! A domain is the metadata that is unloaded together: that of a loader, or of one hidden class.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::arena::Arena;
use super::metaspace;
use crate::{Class, ClassRef, Handle, Method, MethodRef, gc};

pub struct Domain {
    pub is_unloadable: bool,
    /// The last full collection reached the domain.
    pub(crate) is_marked: AtomicBool,
    /// The domain has no object yet that could keep it alive.
    pub(crate) is_pinned: AtomicBool,
    /// It was made after the current concurrent cycle began, which therefore does not trace its objects.
    pub(crate) is_new: AtomicBool,
    pub(super) charged_bytes: AtomicUsize,
    arena: Mutex<Arena>,
    pub(crate) contents: Mutex<Contents>,
}

#[derive(Default)]
pub(crate) struct Contents {
    pub classes: Vec<ClassRef>,
    /// Those that belong to no class's list.
    pub methods: Vec<MethodRef>,
    pub roots: Vec<&'static AtomicUsize>,
    /// The domains that this one refers to.
    pub kept: FxHashSet<&'static Domain>,
}

pub(crate) static DOMAINS: Mutex<Vec<&'static Domain>> = Mutex::new(Vec::new());

impl Domain {
    pub(super) fn create(is_unloadable: bool) -> &'static Self {
        let domain = Box::leak(Box::new(Self {
            is_unloadable,
            is_marked: AtomicBool::new(true),
            is_pinned: AtomicBool::new(false),
            is_new: AtomicBool::new(gc::is_marking()),
            charged_bytes: AtomicUsize::new(0),
            arena: Mutex::default(),
            contents: Mutex::default(),
        }));
        DOMAINS.lock().push(domain);
        domain
    }

    /// Meaningful only within a collection, from the end of its marking.
    #[inline]
    pub fn is_dead(&self) -> bool {
        !self.is_marked.load(Relaxed)
    }

    pub(crate) fn allocate(&self, size: usize) -> usize {
        self.arena.lock().allocate(size)
    }

    /// Moves a value to a 32-bit address. It lasts as long as the domain, and is not dropped.
    pub fn store<T>(&self, value: T) -> &'static T {
        &self.store_all([value])[0]
    }

    pub fn store_all<T>(&self, values: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> &'static [T] {
        const { assert!(align_of::<T>() <= align_of::<usize>()) };
        let values = values.into_iter();
        let capacity = values.len();
        let start = self.allocate(capacity * size_of::<T>()) as *mut T;
        let mut length = 0;
        for value in values.take(capacity) {
            // SAFETY: the memory is ours, aligned, and has room for `capacity` values.
            unsafe { start.add(length).write(value) };
            length += 1;
        }
        // SAFETY: that many values were written.
        unsafe { std::slice::from_raw_parts(start, length) }
    }

    pub(crate) fn store_method(&self, method: Method) -> MethodRef {
        let method = self.store(method);
        self.contents.lock().methods.push(method);
        method
    }

    pub(crate) fn own(&self, class: ClassRef) {
        self.contents.lock().classes.push(class);
    }

    /// A handle that lasts as long as the domain. Its slot has a 32-bit address.
    pub fn root(&self, object: Handle) -> Handle {
        let slot = self.store(AtomicUsize::new(0));
        self.set_root(slot, object);
        Handle::of_filled(slot)
    }

    /// Fills a slot of this domain's memory, once, and makes it a root.
    pub(crate) fn set_root(&self, slot: &'static AtomicUsize, object: Handle) {
        slot.store(object.address(), Relaxed);
        self.contents.lock().roots.push(slot);
        gc::note_domain_root(slot);
    }

    /// Keeps `other` loaded for as long as this domain is.
    pub fn keep(&self, other: &'static Domain) {
        if other.is_unloadable && other != self {
            self.contents.lock().kept.insert(other);
        }
    }

    /// The classes that have been defined, array classes included.
    pub fn classes(&self) -> Vec<ClassRef> {
        self.contents.lock().classes.iter().copied().filter(|class| class.head.mirror.load(Relaxed) != 0).collect()
    }

    /// # Safety
    /// Nothing may refer to the domain or its metadata any longer.
    pub(crate) unsafe fn free(&'static self) {
        metaspace::release(self);
        let Contents { classes, methods, .. } = std::mem::take(&mut *self.contents.lock());
        // SAFETY: the domain owns all of these, each is listed once, and `create` boxed the domain.
        unsafe {
            for method in classes.iter().flat_map(|class| class.methods).chain(methods) {
                (method.word() as usize as *mut Method).drop_in_place();
            }
            classes.iter().for_each(|class| (class.word() as usize as *mut Class).drop_in_place());
            drop(Box::from_raw(std::ptr::from_ref(self).cast_mut()));
        }
    }
}

/// Every class that is loaded now. An unloadable one may go at the thread's next safepoint.
pub fn all_classes() -> Vec<ClassRef> {
    DOMAINS.lock().iter().flat_map(|domain| domain.classes()).collect()
}
