//! What C code holds (its `JNIEnv*`, references and strings), and the way from C back into the VM.

use std::ffi::{CStr, c_char};
use std::mem::offset_of;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use jni_sys::{JNI_ERR, JNI_OK};
use tubruk_classfile::{Kind, Mutf8};
use tubruk_vm::{Class, ClassRef, Handle, Result, Thread, ThreadData, Thrown, Value, errors};

/// A `jobject`: null, or a root slot. The slot of a weak or deleted reference may hold null.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Ref(pub Option<&'static AtomicUsize>);

impl Ref {
    /// # Safety
    /// `bits` must be a `jobject`.
    #[inline]
    pub unsafe fn from_bits(bits: u64) -> Self {
        // SAFETY: slots are never freed.
        Self(unsafe { (bits as *const AtomicUsize).as_ref() })
    }

    #[inline]
    pub fn bits(self) -> u64 {
        self.0.map_or(0, |slot| slot.as_ptr() as u64)
    }

    /// Where the object is until the next collection, or zero.
    #[inline]
    pub fn address(self, thread: &Thread) -> usize {
        let address = self.peek(thread);
        // The reference may be weak.
        tubruk_heap::keep_alive(address);
        address
    }

    /// As [`Ref::address`], only for comparing.
    #[inline]
    pub fn peek(self, _: &Thread) -> usize {
        self.0.map_or(0, |slot| slot.load(Relaxed))
    }

    /// A new local handle, so that a collection cannot clear a weak reference that is in use.
    #[inline]
    pub fn get(self, thread: &Thread) -> Option<Handle> {
        // SAFETY: the slot is a root.
        unsafe { thread.adopt(self.address(thread)) }
    }

    #[inline]
    pub fn object(self, thread: &mut Thread) -> Result<Handle> {
        let object = self.get(thread);
        errors::non_null(thread, object)
    }

    /// As [`Ref::object`] with no new handle, for use before anything is collected.
    #[inline(always)]
    pub fn borrowed(self, thread: &mut Thread) -> Result<Handle> {
        let object = self.0.filter(|_| self.address(thread) != 0).and_then(Handle::of_root);
        errors::non_null(thread, object)
    }

    #[inline(always)]
    pub fn borrowed_instance(self, thread: &mut Thread, class: ClassRef) -> Result<Handle> {
        let object = self.borrowed(thread)?;
        if object.is_instance_of(class) { Ok(object) } else { errors::class_cast(thread, object.class(), class) }
    }

    #[inline]
    pub fn instance_of(self, thread: &mut Thread, class: ClassRef) -> Result<Handle> {
        self.borrowed_instance(thread, class).map(|object| thread.local(object))
    }

    #[inline]
    pub fn class(self, thread: &mut Thread) -> Result<ClassRef> {
        self.instance_of(thread, tubruk_vm::known::CLASS.loaded()).map(Class::of_mirror)
    }
}

impl From<Option<Handle>> for Ref {
    #[inline]
    fn from(object: Option<Handle>) -> Self {
        Self(object.map(Handle::slot))
    }
}

/// The value that C passed in a register or a `jvalue`.
///
/// # Safety
/// If `kind` is `Reference`, `bits` must be a `jobject`.
#[inline]
pub unsafe fn value_of(thread: &Thread, kind: Kind, bits: u64) -> Value {
    // SAFETY: the caller vouches for a reference, and any bits make a primitive.
    unsafe {
        if kind == Kind::Reference {
            Ref::from_bits(bits).get(thread).into()
        } else {
            Value::from_slot(thread, kind, bits)
        }
    }
}

/// As [`value_of`], as the bits of an argument or a result.
///
/// # Safety
/// As for [`value_of`].
#[inline(always)]
pub unsafe fn slot_of(thread: &Thread, kind: Kind, bits: u64) -> u64 {
    // SAFETY: as in `value_of`.
    unsafe {
        match kind {
            Kind::Reference => Ref::from_bits(bits).address(thread) as u64,
            Kind::Boolean | Kind::Byte | Kind::Char | Kind::Short => Value::from_slot(thread, kind, bits).to_slot(),
            _ => bits,
        }
    }
}

/// A class of C's values that share a register. One function can serve all the JNI types of a class.
pub trait Register: Default + 'static {
    fn from_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! registers {
    ($($type:ty: $from:expr, $to:expr;)*) => {$(
        impl Register for $type {
            #[inline]
            fn from_bits(bits: u64) -> Self {
                $from(bits as _)
            }

            #[inline]
            fn bits(self) -> u64 {
                $to(self) as u64
            }
        }
    )*};
}

registers! {
    u64: std::convert::identity::<u64>, std::convert::identity;
    f32: f32::from_bits, f32::to_bits;
    f64: f64::from_bits, f64::to_bits;
}

/// A C string that a caller lends for one call, or null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn get(&self) -> Option<&Mutf8> {
        // SAFETY: only C code makes a `Text`, and JNI requires a terminator.
        (!self.0.is_null()).then(|| Mutf8::new(unsafe { CStr::from_ptr(self.0) }.to_bytes()))
    }

    pub fn or_empty(&self) -> &Mutf8 {
        self.get().unwrap_or(Mutf8::new(b""))
    }
}

/// A `jboolean*` that asks whether a result is a copy.
pub type IsCopy<'a> = Option<&'a mut u8>;

pub fn answer(question: IsCopy, is_copy: bool) {
    if let Some(question) = question {
        *question = is_copy.into();
    }
}

/// A `JNIEnv*`. It belongs to the current thread, which is in C code.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Env(*const usize);

impl Env {
    #[inline]
    pub fn of(thread: &ThreadData) -> Self {
        Self(&thread.jni_functions)
    }

    /// For a function that C code calls with no `JNIEnv*`.
    pub fn current() -> Option<Self> {
        ThreadData::current().map(Self::of)
    }

    /// # Safety
    /// `bits` must be the current thread's `JNIEnv*`.
    pub unsafe fn from_bits(bits: u64) -> Self {
        Self(bits as _)
    }

    #[inline]
    pub fn bits(self) -> u64 {
        self.0 as u64
    }

    #[inline]
    pub fn data(self) -> &'static ThreadData {
        // SAFETY: the pointer is to that field of a thread's data.
        unsafe { ThreadData::from_address(self.0 as usize - offset_of!(ThreadData, jni_functions)) }
    }

    /// Runs `action` in the VM. Its local handles become local references.
    #[inline(always)]
    pub fn running<R>(self, action: impl FnOnce(&mut Thread) -> R) -> R {
        // SAFETY: any other `Thread` is borrowed by the call that left for C.
        let mut thread = unsafe { Thread::from_data(self.data()) };
        thread.resume();
        let result = action(&mut thread);
        thread.suspend();
        result
    }

    /// Tries `action`, which neither throws, collects nor makes handles. It needs no frame, where [`Env::run`] does.
    #[inline(always)]
    pub fn quickly<R>(self, action: impl FnOnce(&Thread) -> Option<R>) -> Option<R> {
        // SAFETY: as in `running`.
        let mut thread = unsafe { Thread::from_data(self.data()) };
        let result = thread.try_resume().then(|| action(&thread)).flatten();
        thread.suspend();
        result
    }

    /// Runs `action`, and gives zero or null if it throws.
    #[inline(always)]
    pub fn run<R: Default>(self, action: impl FnOnce(&mut Thread) -> Result<R>) -> R {
        self.running(|thread| isolated(thread, action).unwrap_or_default())
    }

    pub fn status(self, action: impl FnOnce(&mut Thread) -> Result<()>) -> i32 {
        self.running(|thread| isolated(thread, action).map_or(JNI_ERR, |()| JNI_OK))
    }

    /// As [`Env::run`]. An object is returned as a new local reference.
    #[inline(always)]
    pub fn value<R: Register>(self, action: impl FnOnce(&mut Thread) -> Result<Value>) -> R {
        let flatten = |value: Value| (value.to_slot(), matches!(value, Value::Reference(_)));
        // SAFETY: the address comes from a handle.
        unsafe { self.slot(|thread| action(thread).map(flatten)) }
    }

    /// As [`Env::value`], for the bits of a result and whether they are a reference.
    ///
    /// # Safety
    /// A reference must be zero or an object's present address.
    #[inline(always)]
    pub unsafe fn slot<R: Register>(self, action: impl FnOnce(&mut Thread) -> Result<(u64, bool)>) -> R {
        self.running(|thread| {
            let (bits, is_object) = isolated(thread, action).unwrap_or_default();
            // SAFETY: nothing has been collected since the address was read.
            R::from_bits(if is_object { Ref::from(unsafe { thread.adopt(bits as usize) }).bits() } else { bits })
        })
    }

    #[inline]
    pub fn object<R: Into<Option<Handle>>>(self, action: impl FnOnce(&mut Thread) -> Result<R>) -> Ref {
        let bits = self.value(|thread| action(thread).map(|object| Value::Reference(object.into())));
        // SAFETY: the value was a reference.
        unsafe { Ref::from_bits(bits) }
    }
}

/// Runs `action` in a scope of its own. An exception that is pending waits outside, and stays unless `action` throws.
#[inline(always)]
fn isolated<R>(thread: &mut Thread, action: impl FnOnce(&mut Thread) -> Result<R>) -> Result<R> {
    #[cold]
    fn set_aside(thread: &Thread) -> Handle {
        thread.catch(Thrown)
    }
    let mark = thread.handle_mark();
    let pending = thread.has_exception().then(|| set_aside(thread));
    let result = action(thread);
    if let (Some(pending), Ok(_)) = (pending, &result) {
        thread.throw(pending);
    }
    thread.release_handles(mark);
    result
}
