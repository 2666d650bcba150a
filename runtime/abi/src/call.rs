//! How Java code is called, and the table of runtime functions that it calls.
//!
//! Every method, however it runs, has one signature in Cranelift's `tail` convention:
//! `(method, slot 0, .., slot 4) -> (value, thrown)`, all 64-bit integers, with the thread in the pinned register.
//! Arguments are numbered as the callee's locals: a `long` or `double` is in the first of its two slots. Floats travel
//! as their bits. Only the low 32 bits of an `int` or `float` slot mean anything; smaller types are extended to `int`.
//! Further slots go in [`ThreadHead::arguments`](crate::ThreadHead::arguments). A callee ignores surplus arguments.

pub const REGISTER_ARGUMENTS: usize = 5;
/// The class-file limit, plus an appendix and a member name.
pub const MAX_ARGUMENT_SLOTS: usize = 258;

/// What a kernel gives when it has done nothing, and leaves the call to its method.
pub const DECLINED: i64 = i64::MIN;

/// How to call a kernel: a C function that takes a library method's arguments, and neither collects nor throws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelCall {
    /// Its index in `ThreadHead::kernels`.
    pub number: u16,
    /// It gives [`DECLINED`] or the method's result as an `i64`. Any other has the method's own result type.
    pub may_decline: bool,
    pub writes: Writes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    Nothing,
    /// The elements of the argument with this index. A method that gives an array gives that one.
    Elements(u8),
    Anything,
}

/// How a call ended. If `thrown` is not zero, the exception is in the thread and `value` means nothing.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Completion {
    pub value: u64,
    pub thrown: u64,
}

macro_rules! table {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $entry:ident,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum $name { $($(#[$doc])* $entry,)* }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$entry,)*];
            pub const COUNT: usize = Self::ALL.len();
        }
    };
}

table! {
    /// Runtime functions that may collect, throw or run Java code. Each is a safepoint and yields a [`Completion`].
    Helper {
        /// `()`: stops at a safepoint if one is wanted. Never throws.
        Poll,
        /// `()`: at a method's entry. As `Poll`, or throws `StackOverflowError`.
        CheckStack,
        /// `(class) -> object`. The class is initialised, or being initialised by this thread.
        NewInstance,
        /// `(array class, length) -> array`. Throws for a negative length.
        NewArray,
        /// `(array class, dimensions) -> array`, with the lengths in the thread's `arguments` from index 0.
        NewMultiArray,
        /// `(count)`: makes small objects, whose addresses replace the first of the thread's `arguments`. Those give a
        /// class and a length for each. Until the next safepoint, stores into any of them need no barrier.
        NewGroup,
        /// `(object)`, not null.
        MonitorEnter,
        /// `(object)`, not null.
        MonitorExit,
        /// `(class)`
        InitializeClass,
        /// `(object)`: at the end of `Object.<init>`, for an object whose class has a finaliser.
        RegisterFinalizer,
        /// `()`: empties the thread's full log of overwritten references. It is no safepoint, and never throws.
        FlushOverwritten,
        /// `(fault, a, b)`: makes and throws the exception for a [`Fault`].
        Throw,
    }
}

table! {
    /// Exceptions that bytecodes raise, with the operands that their messages need.
    Fault {
        NullPointer,
        DivisionByZero,
        /// `(index, length)`
        IndexOutOfBounds,
        /// `(the object's class, the target class)`
        ClassCast,
        /// `(the value's class)`
        ArrayStore,
        /// `(the receiver's class, the interface)`
        NotImplemented,
    }
}

table! {
    /// Plain C functions that neither collect nor throw, called through `ThreadHead::leaves`.
    Leaf {
        /// `(class: u32, target: u32) -> u32`
        IsSubtype,
        /// `(f32, f32) -> f32`
        FloatRemainder,
        /// `(f64, f64) -> f64`
        DoubleRemainder,
        /// `(destination, source, bytes: usize)`; the ranges may overlap.
        CopyBytes,
        /// `(destination, source, count: usize)`: copies heap references, with the collector's barriers.
        CopyReferences,
    }
}
