//! Throwing Java exceptions from Rust.

mod messages;
mod preallocated;
mod saved;
mod stand_ins;

use std::fmt::{Display, Write};

pub use messages::{class_cast, kind_of, locate, locate_both, not_implemented};
pub(crate) use preallocated::{HEAP_SPACE, are_prepared, last_resort, prepare_for_replay};
pub use preallocated::{delayed_stack_overflow, out_of_memory, prepare, stack_overflow};
pub(crate) use saved::SavedError;
pub(crate) use stand_ins::provide_stand_in;
pub use stand_ins::{make_stand_in, stand_in};

use crate::known::{self, KnownClass};
use crate::object::string;
use crate::{Handle, Thread, values};

const USUAL_MESSAGE_SIZE: usize = 256;

/// Says that an exception is in the thread.
#[derive(Debug)]
pub struct Thrown;

pub type Result<T, E = Thrown> = std::result::Result<T, E>;

/// Each of these always fails, with the wanted exception or with the one that kept it from being made.
impl KnownClass {
    #[cold]
    pub fn throw<T>(&self, thread: &mut Thread, message: impl Display) -> Result<T> {
        self.throw_with_cause(thread, message, None)
    }

    #[cold]
    pub fn throw_with_cause<T>(&self, thread: &mut Thread, message: impl Display, cause: Option<Handle>) -> Result<T> {
        // Growing a string several times would cost more than the rest of the exception.
        let mut text = String::with_capacity(USUAL_MESSAGE_SIZE);
        let _ = write!(text, "{message}");
        Err(self.raise(thread, Some(&text), cause))
    }

    /// With no message.
    #[cold]
    pub fn throw_plain<T>(&self, thread: &mut Thread) -> Result<T> {
        Err(self.raise(thread, None, None))
    }

    fn raise(&self, thread: &mut Thread, message: Option<&str>, cause: Option<Handle>) -> Thrown {
        thread.scope(|thread| {
            let class = thread.refuse_if_ahead().and_then(|()| self.get(thread));
            let made = class.and_then(|class| create(thread, class, message, cause));
            made.map_or_else(|thrown| thrown, |exception| thread.throw(exception))
        })
    }
}

/// Makes an exception of any class that has the usual constructors.
pub fn create(
    thread: &mut Thread,
    class: crate::ClassRef,
    message: Option<&str>,
    cause: Option<Handle>,
) -> Result<Handle> {
    let exception = match message.map(|message| string::new(thread, message)).transpose()? {
        Some(message) => known::construct(thread, class, "(Ljava/lang/String;)V", values![message])?,
        None => known::construct(thread, class, "()V", &[])?,
    };
    if cause.is_some() {
        known::THROWABLE_CAUSE.set(exception, cause);
    }
    Ok(exception)
}

/// The object, or a `NullPointerException`.
#[inline]
pub fn non_null<T>(thread: &mut Thread, object: Option<T>) -> Result<T> {
    object.map_or_else(|| NULL_POINTER.throw_plain(thread), Ok)
}

macro_rules! exceptions {
    ($($class:ident = $name:literal,)*) => {
        $(pub static $class: KnownClass = KnownClass::new(concat!("java/lang/", $name));)*
    };
}

exceptions! {
    ABSTRACT_METHOD = "AbstractMethodError",
    ARITHMETIC = "ArithmeticException",
    ARRAY_INDEX = "ArrayIndexOutOfBoundsException",
    ARRAY_STORE = "ArrayStoreException",
    CLASS_CAST = "ClassCastException",
    CLASS_CIRCULARITY = "ClassCircularityError",
    CLASS_FORMAT = "ClassFormatError",
    CLASS_NOT_FOUND = "ClassNotFoundException",
    CLONE_NOT_SUPPORTED = "CloneNotSupportedException",
    ILLEGAL_ACCESS = "IllegalAccessError",
    ILLEGAL_ACCESS_EXCEPTION = "IllegalAccessException",
    ILLEGAL_ARGUMENT = "IllegalArgumentException",
    ILLEGAL_MONITOR_STATE = "IllegalMonitorStateException",
    ILLEGAL_STATE = "IllegalStateException",
    ILLEGAL_THREAD_STATE = "IllegalThreadStateException",
    INCOMPATIBLE_CLASS_CHANGE = "IncompatibleClassChangeError",
    INDEX_OUT_OF_BOUNDS = "IndexOutOfBoundsException",
    INSTANTIATION = "InstantiationError",
    INSTANTIATION_EXCEPTION = "InstantiationException",
    INTERNAL = "InternalError",
    INTERRUPTED = "InterruptedException",
    IN_INITIALIZER = "ExceptionInInitializerError",
    LINKAGE = "LinkageError",
    NEGATIVE_ARRAY_SIZE = "NegativeArraySizeException",
    NO_CLASS_DEF = "NoClassDefFoundError",
    NO_SUCH_FIELD = "NoSuchFieldError",
    NO_SUCH_METHOD = "NoSuchMethodError",
    NULL_POINTER = "NullPointerException",
    OUT_OF_MEMORY = "OutOfMemoryError",
    SECURITY = "SecurityException",
    STACK_OVERFLOW = "StackOverflowError",
    STRING_INDEX = "StringIndexOutOfBoundsException",
    UNSATISFIED_LINK = "UnsatisfiedLinkError",
    UNSUPPORTED_CLASS_VERSION = "UnsupportedClassVersionError",
    UNSUPPORTED_OPERATION = "UnsupportedOperationException",
    VERIFY = "VerifyError",
}
