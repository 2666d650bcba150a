//! All code that is current or may still have frames: installing, discarding and freeing it.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tubruk_abi::memory::CODE;
use tubruk_code::{CacheError, Code, Image, Symbols};

use super::assumptions::{Assumption, Dependents};
use super::{Cause, eviction};
use crate::{ClassRef, Handle, Method, MethodRef, Thread, vm};

pub(super) static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    entries: FxHashMap::with_hasher(FxBuildHasher),
    loops: FxHashMap::with_hasher(FxBuildHasher),
    discarded: Vec::new(),
    young: Vec::new(),
    kept: Vec::new(),
    dependents: Dependents::new(),
    on_probation: FxHashMap::with_hasher(FxBuildHasher),
});

/// Code is named by the number of its compilation.
pub(super) struct Registry {
    pub entries: FxHashMap<u32, Entry>,
    /// The entries of the current code for on-stack replacement, by method and loop header.
    loops: FxHashMap<(u32, u32), usize>,
    pub discarded: Vec<u32>,
    /// The code that may name young objects.
    pub young: Vec<u32>,
    /// The code that has a [keeper](super::keepers).
    pub kept: Vec<Arc<Code>>,
    pub dependents: Dependents,
    /// By method, the current code that calls bypass until one of them shows it to be in use.
    pub on_probation: FxHashMap<u32, u32>,
}

pub(super) struct Entry {
    pub code: Arc<Code>,
    pub is_current: bool,
}

/// What an image's symbols stand for, and what it rests on.
pub struct Bindings<'a> {
    pub classes: Vec<ClassRef>,
    /// The first is the compiled method.
    pub methods: Vec<MethodRef>,
    pub objects: Vec<Handle>,
    pub routines: &'a [usize],
    pub counters: Arc<[AtomicU32]>,
    pub assumptions: Vec<Assumption>,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum InstallError {
    #[error("an assumption broke meanwhile")]
    Outdated,
    #[error(transparent)]
    Cache(#[from] CacheError),
}

/// Makes `image` the method's code, or its loop's. What it had before is discarded. May collect.
pub fn install(thread: &mut Thread, id: u32, image: Image, mut bindings: Bindings) -> Result<Arc<Code>, InstallError> {
    let mut registry = eviction::make_room(thread, image.bytes.len())?;
    if !bindings.assumptions.iter().all(Assumption::holds) {
        return Err(InstallError::Outdated);
    }
    let dependencies = Dependents::bind(&mut bindings);
    let symbols = Symbols {
        classes: bindings.classes.iter().map(|class| class.word()).collect(),
        methods: bindings.methods.iter().map(|method| method.word()).collect(),
        objects: bindings.objects.iter().map(|object| object.address()).collect(),
        routines: bindings.routines,
        counters: bindings.counters,
    };
    let code = Code::install(id, image, symbols)?;
    if code.loop_entry().is_none()
        && let Some(replaced) = registry.on_probation.remove(&code.method())
    {
        registry.retire(replaced);
    }
    registry.dependents.add(id, dependencies);
    registry.young.push(id);
    registry.entries.insert(id, Entry { code: code.clone(), is_current: true });
    let replaced = match code.loop_entry() {
        Some(bci) => registry.loops.insert((code.method(), bci), code.entry()).unwrap_or(0),
        None => bindings.methods[0].head.entry.swap(code.entry(), Release),
    };
    if let Some(replaced) = code_at(thread, replaced) {
        registry.retire(replaced.id());
        vm().compiler.get().inspect(|compiler| compiler.replaced(bindings.methods[0], replaced, &code));
    }
    Ok(code)
}

fn code_at(_: &Thread, entry: usize) -> Option<&Code> {
    // SAFETY: code is freed only while all threads are stopped, and this one is running.
    CODE.contains(&entry).then(|| unsafe { Code::at(entry) }).flatten()
}

/// The code to which calls of the method lead.
pub fn current_code(thread: &Thread, method: MethodRef) -> Option<&Code> {
    code_at(thread, method.head.entry.load(Acquire))
}

/// The current code of the method, or that of its loop.
pub fn code_for(thread: &Thread, method: MethodRef, loop_entry: Option<u32>) -> Option<&Code> {
    loop_entry.map_or_else(|| current_code(thread, method), |bci| code_at(thread, loop_code(thread, method, bci)?))
}

/// Whether calls or loops still lead to this code.
pub fn is_current(code: &Code) -> bool {
    REGISTRY.lock().entries[&code.id()].is_current
}

/// The entry of the code that takes over from the loop header at `bci`. It lasts until the thread's next safepoint.
pub fn loop_code(_: &Thread, method: MethodRef, bci: u32) -> Option<usize> {
    REGISTRY.lock().loops.get(&(method.word(), bci)).copied()
}

impl Registry {
    /// Notes that the code gets no more frames, and gives it unless that was so already.
    fn retire(&mut self, id: u32) -> Option<Arc<Code>> {
        let entry = self.entries.get_mut(&id).filter(|entry| entry.is_current)?;
        entry.is_current = false;
        self.discarded.push(id);
        Some(entry.code.clone())
    }

    /// Leads calls back to the interpreter.
    pub fn discard(&mut self, id: u32, cause: Cause) {
        let Some(code) = self.retire(id) else { return };
        // SAFETY: code is freed before the methods that it names.
        let method = unsafe { Method::from_word(code.method()) };
        if eviction::counts_against(method, cause) {
            method.state().compiled.discards.fetch_add(1, Relaxed);
        }
        match code.loop_entry() {
            Some(bci) => drop(self.loops.remove(&(code.method(), bci))),
            None => {
                self.on_probation.remove(&code.method());
                method.head.entry.store(tubruk_interpreter::stubs::interpreter_entry(), Release);
            }
        }
        if let Some(compiler) = vm().compiler.get() {
            compiler.discarded(&code, cause);
        }
    }

    /// Discards code and dooms its frames. All threads are stopped.
    pub fn invalidate(&mut self, id: u32, cause: Cause) {
        self.discard(id, cause);
        self.entries[&id].code.patch_return_sites();
    }

    /// Frees the discarded code that has no frames. All threads are stopped.
    pub fn free_unless(&mut self, has_frames: impl Fn(u32) -> bool) {
        let count = self.entries.len();
        for id in self.discarded.extract_if(.., |&mut id| !has_frames(id)) {
            self.entries.remove(&id);
        }
        if self.entries.len() < count {
            self.young.retain(|id| self.entries.contains_key(id));
            self.dependents.retain(|id| self.entries.contains_key(&id));
        }
    }
}
