//! Calls from C to a method handle.
//!
//! A stub that is freed waits for the next handle of its shape. So a call that frees its own stub can still return.

use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tubruk_codegen::Error;
use tubruk_codegen::foreign::{Shape, UpcallTemplate};
use tubruk_vm::class::Linker;
use tubruk_vm::gc::{Global, Strength};
use tubruk_vm::known::METHOD_HANDLE;
use tubruk_vm::{Handle, MethodRef, Result, Thread, errors, exec, resolve};

use super::shape;
use crate::jni::env::Env;
use crate::jni::{exceptions, invocation};

tubruk_vm::known! {
    METHOD_HANDLE {
        field TYPE: Handle = "type";
    }
    STORAGES = "jdk/internal/foreign/abi/UpcallLinker$CallRegs" {
        field ARGUMENTS: Handle = "argRegs";
        field RESULTS: Handle = "retRegs";
    }
}

/// What a stub passes to [`enter`].
struct Context {
    /// A root with the method handle, or null while the stub is free.
    target: &'static AtomicUsize,
    /// Without the handle.
    slots: usize,
    invoke_basic: MethodRef,
    /// Its index in [`Stubs::families`].
    family: usize,
}

/// The stubs of one shape.
struct Family {
    template: UpcallTemplate,
    free: Vec<usize>,
}

#[derive(Default)]
struct Stubs {
    families: Vec<Family>,
    by_shape: FxHashMap<Shape, usize>,
    by_address: FxHashMap<usize, &'static Context>,
}

static STUBS: LazyLock<Mutex<Stubs>> = LazyLock::new(Mutex::default);

pub fn make(thread: &mut Thread, target: Handle, convention: Handle, storages: Handle) -> Result<i64> {
    let parts = [TYPE.get(thread, target), ARGUMENTS.get(thread, storages), RESULTS.get(thread, storages)];
    let [Some(types), Some(arguments), Some(results)] = parts else { return errors::NULL_POINTER.throw_plain(thread) };
    let shape = shape::read(thread, convention, types, arguments, results)?;
    let stub = STUBS.lock().take(shape, target);
    super::report(thread, stub)
}

/// Yields whether a stub was in use at this address.
pub fn free(_: &mut Thread, address: i64) -> Result<bool> {
    let mut stubs = STUBS.lock();
    let context = stubs.by_address.get(&(address as usize)).filter(|context| context.target.swap(0, Relaxed) != 0);
    Ok(context.copied().map(|context| stubs.families[context.family].free.push(address as usize)).is_some())
}

impl Stubs {
    fn take(&mut self, shape: Shape, target: Handle) -> std::result::Result<Option<usize>, Error> {
        let slots = shape.arguments.iter().map(|argument| argument.0.slots()).sum();
        let family = self.family(shape)?;
        if let Some(address) = self.families[family].free.pop() {
            self.by_address[&address].target.store(target.address(), Relaxed);
            return Ok(Some(address));
        }
        let mut memory = Box::<Context>::new_uninit();
        let code = self.families[family].template.with_context(memory.as_mut_ptr() as usize);
        let Some(address) = super::install(&code) else { return Ok(None) };
        let target = Global::new(target, Strength::Strong).into_slot();
        let context = Context { target, slots, invoke_basic: resolve::member::linker(Linker::InvokeBasic, 1), family };
        self.by_address.insert(address, Box::leak(Box::write(memory, context)));
        Ok(Some(address))
    }

    fn family(&mut self, shape: Shape) -> std::result::Result<usize, Error> {
        if let Some(&family) = self.by_shape.get(&shape) {
            return Ok(family);
        }
        let template = super::compile(|backend| backend.compile_upcall(&shape, enter as *const () as usize))?;
        self.by_shape.insert(shape, self.families.len());
        self.families.push(Family { template, free: Vec::new() });
        Ok(self.families.len() - 1)
    }
}

unsafe extern "C" fn enter(context: &Context, slots: *const u64) -> u64 {
    let env = Env::current().unwrap_or_else(attach);
    if env.data().is_running() {
        exceptions::abort("a critical native function has made an upcall");
    }
    env.run(|thread| {
        let Some(target) = Handle::of_root(context.target) else {
            exceptions::abort("an upcall stub was called after its arena was closed")
        };
        thread.head.arguments[0].set(target.address() as u64);
        for (index, argument) in thread.head.arguments[1..=context.slots].iter().enumerate() {
            // SAFETY: the stub has that many slots. The volatile read keeps a short copy from becoming a call.
            argument.set(unsafe { slots.add(index).read_volatile() });
        }
        // SAFETY: the stub was made for the handle's type, which has only primitives.
        unsafe { exec::call_in_place(thread, context.invoke_basic) }.or_else(|_| escape(thread))
    })
}

/// The class library exits for whatever the target throws. This is for what it could not catch or report.
#[cold]
fn escape(thread: &mut Thread) -> Result<u64> {
    exceptions::print_pending(thread);
    exceptions::abort("an exception has escaped from an upcall")
}

/// Makes the calling thread a daemon until it ends.
#[cold]
fn attach() -> Env {
    static KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();
    extern "C" fn detach(_: *mut c_void) {
        invocation::detach_current();
    }
    let key = KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: both pointers are valid.
        if unsafe { libc::pthread_key_create(&mut key, Some(detach)) } != 0 {
            exceptions::abort("there is no thread-local key left for the threads of upcalls");
        }
        key
    });
    // SAFETY: the key exists. Any value but null has its destructor run.
    unsafe { libc::pthread_setspecific(*key, std::ptr::dangling()) };
    invocation::attach_current(None, true).unwrap_or_else(|| exceptions::abort("cannot attach the thread of an upcall"))
}
