//! Method IDs, and calls of Java methods and constructors in each of JNI's forms.

use std::marker::PhantomData;

use tubruk_classfile::{Kind, Mutf8};
use tubruk_vm::class::{Selection, Signature};
use tubruk_vm::native::Parameter;
use tubruk_vm::object::allocate;
use tubruk_vm::resolve::member::find_method;
use tubruk_vm::{ClassRef, Handle, Method, MethodRef, Result, Thread, errors, exec};

use super::downcall::{is_float, layout};
use super::env::{Env, Ref, Register, Text, slot_of};
use super::variadic::{VaList, Variadic};

pub type MethodId = Option<MethodRef>;

pub extern "C" fn method_id<const STATIC: bool>(env: Env, class: Ref, name: Text, descriptor: Text) -> MethodId {
    env.run(|thread| {
        let class = class.class(thread)?;
        class.initialize(thread)?;
        let (name, descriptor) = (name.get().unwrap_or(Mutf8::new(b"<init>")), descriptor.or_empty());
        match find(class, Signature::new(name, descriptor)).filter(|method| method.is_static() == STATIC) {
            None => {
                let (prefix, holder) = (if STATIC { "static " } else { "" }, class.descriptor());
                let message = format!("{prefix}{}.{name}{descriptor}", Mutf8::new(&holder));
                errors::NO_SUCH_METHOD.throw(thread, message)
            }
            found => Ok(found),
        }
    })
}

fn find(class: ClassRef, signature: Signature) -> Option<MethodRef> {
    if signature.name.as_bytes().starts_with(b"<") {
        return class.find_method(signature);
    }
    let inherited = || match find_method(class, signature)? {
        Selection::Found(method) | Selection::NotPublic(method) | Selection::Conflict(method, _) => Some(method),
    };
    class.ancestry().find_map(|class| class.find_method(signature)).or_else(inherited)
}

/// Where the arguments of a call come from.
pub trait Source: Clone {
    /// # Safety
    /// The next argument must be of this kind.
    unsafe fn next(&mut self, kind: Kind) -> u64;
}

/// An array of `jvalue`.
impl Source for *const u64 {
    unsafe fn next(&mut self, _: Kind) -> u64 {
        // SAFETY: there is another element. Each member of the union starts at its low end.
        unsafe { std::mem::replace(self, self.add(1)).read() }
    }
}

impl Source for VaList {
    unsafe fn next(&mut self, kind: Kind) -> u64 {
        // SAFETY: the caller's promise, and C passes a `float` as a `double`.
        unsafe {
            match kind {
                Kind::Float => (self.next_double() as f32).bits(),
                _ if is_float(kind) => self.next_double().bits(),
                _ => self.next_integer(),
            }
        }
    }
}

/// How the method is chosen, and what the reference before it is.
pub mod mode {
    pub const VIRTUAL: u8 = 0;
    pub const NONVIRTUAL: u8 = 1;
    pub const STATIC: u8 = 2;
    pub const CONSTRUCT: u8 = 3;
}

/// Gives the result's bits, and whether they are a reference.
#[inline(always)]
unsafe fn invoke(
    thread: &mut Thread,
    mode: u8,
    target: Ref,
    method: MethodId,
    mut source: impl Source,
) -> Result<(u64, bool)> {
    let method = errors::non_null(thread, method)?;
    thread.keep(method.holder());
    let receiver = match mode {
        _ if method.is_static() => method.holder().initialize(thread).map(|()| None)?,
        mode::CONSTRUCT => Some(target.class(thread).and_then(|class| allocate::checked_instance(thread, class))?),
        _ if method.holder().is_interface() => Some(target.borrowed(thread)?),
        _ => Some(target.borrowed_instance(thread, method.holder())?),
    };
    let callee = match receiver.map(Handle::class).filter(|_| mode == mode::VIRTUAL) {
        Some(class) => {
            class.dispatch(method).map_or_else(|| errors::not_implemented(thread, class, method.holder()), Ok)?
        }
        None => method,
    };
    let (layout, slots) = (layout(method), &thread.data().head.arguments);
    slots[0].set(Handle::address_of(receiver) as u64);
    for &Parameter { kind, slot, .. } in &layout.parameters {
        // SAFETY: C code passes what the method takes.
        slots[usize::from(slot)].set(unsafe { slot_of(thread, kind, source.next(kind)) });
    }
    // SAFETY: those are the arguments, and nothing has moved since they were read.
    let result = unsafe { exec::call_in_place(thread, callee) }?;
    Ok(match mode {
        mode::CONSTRUCT => (Handle::address_of(receiver) as u64, true),
        _ if layout.result == Kind::Void => (0, false),
        _ => (result, layout.result == Kind::Reference),
    })
}

/// The calls in one [`mode`] whose result comes back in `R`.
pub struct Call<R, const MODE: u8>(PhantomData<R>);

impl<R: Register, const MODE: u8> Call<R, MODE> {
    pub unsafe extern "C" fn with_array(env: Env, target: Ref, method: MethodId, array: *const u64) -> R {
        // SAFETY: the caller's promise.
        unsafe { env.slot(|thread| invoke(thread, MODE, target, method, array)) }
    }

    pub unsafe extern "C" fn with_list(env: Env, target: Ref, method: MethodId, list: &VaList) -> R {
        // SAFETY: the caller's promise.
        unsafe { env.slot(|thread| invoke(thread, MODE, target, method, list.clone())) }
    }

    pub unsafe extern "C" fn with_class_and_array(
        env: Env,
        target: Ref,
        _: Ref,
        method: MethodId,
        array: *const u64,
    ) -> R {
        // SAFETY: the caller's promise.
        unsafe { Self::with_array(env, target, method, array) }
    }

    pub unsafe extern "C" fn with_class_and_list(env: Env, target: Ref, _: Ref, method: MethodId, list: &VaList) -> R {
        // SAFETY: the caller's promise.
        unsafe { Self::with_list(env, target, method, list) }
    }
}

impl<R: Register, const MODE: u8> Variadic for Call<R, MODE> {
    type Output = R;

    unsafe extern "C" fn run(list: &mut VaList) -> R {
        // SAFETY: these are the named parameters, in order.
        unsafe {
            let (env, target) = (Env::from_bits(list.next_integer()), Ref::from_bits(list.next_integer()));
            if MODE == mode::NONVIRTUAL {
                list.next_integer();
            }
            let method = (list.next_integer() as *const Method).as_ref();
            Self::with_list(env, target, method, list)
        }
    }
}
