//! What a class's constants have resolved to. The first outcome stands, be it a result or a `LinkageError`.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use tubruk_classfile::Constant;

use super::Call;
use crate::errors::{self, SavedError};
use crate::thread::safepoint::World;
use crate::{Class, ClassRef, Result, Thread, Value};

/// One use of a constant. Uses that can resolve differently have different `variant`s.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub index: u16,
    pub variant: u64,
}

impl Key {
    /// No constant has index zero, so it stands for the class's initialisation.
    pub const INITIALIZATION: Self = Self::of(0);

    pub const fn of(index: u16) -> Self {
        Self { index, variant: 0 }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Outcome {
    Call(Call),
    Value(Value),
}

impl Outcome {
    pub fn call(self) -> Option<Call> {
        if let Self::Call(call) = self { Some(call) } else { None }
    }

    pub fn value(self) -> Option<Value> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }
}

/// An entry of a list in the class's domain.
struct Link {
    variant: u64,
    outcome: Outcome,
    next: AtomicU32,
}

#[derive(Default)]
pub(crate) struct ConstantCache {
    /// For each constant zero, or the address of its class, its field or its first [`Link`].
    words: OnceLock<Box<[AtomicU32]>>,
    errors: Mutex<FxHashMap<Key, SavedError>>,
}

impl ConstantCache {
    pub fn save_error(&self, key: Key, error: SavedError) {
        self.errors.lock().entry(key).or_insert(error);
    }

    pub fn saved_error(&self, key: Key) -> Option<SavedError> {
        self.errors.lock().get(&key).cloned()
    }

    #[inline]
    pub(super) fn word(&self, index: u16) -> Option<u32> {
        Some(self.words.get()?[usize::from(index)].load(Acquire)).filter(|&word| word != 0)
    }
}

fn link_at(word: u32) -> Option<&'static Link> {
    // SAFETY: the callers pass zero or a word that `set_outcome` stored.
    unsafe { (word as usize as *const Link).as_ref() }
}

fn search(first: u32, variant: u64) -> Option<Outcome> {
    let mut links = std::iter::successors(link_at(first), |link| link_at(link.next.load(Relaxed)));
    links.find(|link| link.variant == variant).map(|link| link.outcome)
}

impl Class {
    fn constant_word(&self, index: u16) -> &AtomicU32 {
        let create = || (0..self.file().constant_count()).map(|_| AtomicU32::new(0)).collect();
        &self.constants.words.get_or_init(create)[usize::from(index)]
    }

    /// For a class or field constant. Threads that race here have the same word.
    pub(super) fn set_word(&self, index: u16, word: u32) {
        self.constant_word(index).store(word, std::sync::atomic::Ordering::Release);
    }

    /// Makes the constants that name latent classes, or members of them, unresolved again. Returns the members.
    pub(crate) fn forget_latent_constants(&self, _: &World) -> FxHashSet<u16> {
        let (file, mut members) = (self.file(), FxHashSet::default());
        let resolved = (1..file.constant_count()).filter(|&index| self.constants.word(index).is_some());
        let is_latent = |index| super::cached_class(self, index).is_some_and(Class::is_latent);
        let mut classes = Vec::new();
        for index in resolved {
            match file.constant(index) {
                Constant::Class(_) if is_latent(index) => classes.push(index),
                Constant::Field(it) | Constant::Method(it) | Constant::InterfaceMethod(it) if is_latent(it.class) => {
                    members.insert(index);
                }
                _ => {}
            }
        }
        classes.iter().chain(&members).for_each(|&index| self.set_word(index, 0));
        members
    }

    /// For any constant but a class or a field.
    pub(super) fn outcome(&self, key: Key) -> Option<Outcome> {
        search(self.constants.word(key.index)?, key.variant)
    }

    /// Returns the outcome that stands.
    pub(super) fn set_outcome(&self, key: Key, outcome: Outcome) -> Outcome {
        let link = self.domain.store(Link { variant: key.variant, outcome, next: AtomicU32::new(0) });
        let prepend = |first| {
            link.next.store(first, Relaxed);
            search(first, key.variant).is_none().then_some(std::ptr::from_ref(link) as usize as u32)
        };
        let earlier = self.constant_word(key.index).fetch_update(AcqRel, Acquire, prepend).err();
        earlier.and_then(|first| search(first, key.variant)).unwrap_or(outcome)
    }
}

/// Runs `resolve` in a scope of its own, unless it has failed before, and remembers a `LinkageError`.
pub(super) fn failing_consistently<T>(
    thread: &mut Thread,
    class: ClassRef,
    key: Key,
    resolve: impl FnOnce(&mut Thread) -> Result<T>,
) -> Result<T> {
    thread.scope(|thread| {
        if let Some(saved) = class.constants.saved_error(key) {
            let exception = saved.create(thread)?;
            return Err(thread.throw(exception));
        }
        resolve(thread).inspect_err(|_| {
            if let Some(exception) = thread.exception().filter(|&it| errors::LINKAGE.has_instance(it)) {
                class.constants.save_error(key, SavedError::new(thread, exception));
            }
        })
    })
}
