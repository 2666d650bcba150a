//! Turns a Rust function into a native method.
//!
//! The function takes the thread, any receiver, then the parameters, of which it may leave out the last. It returns
//! `Result<impl Into<Value>>`. A `Handle` or `ClassRef` parameter throws `NullPointerException` for null, and an
//! `Option` of either does not. The thread is running throughout, so anything that waits uses `Thread::blocking`.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tubruk_vm::native::Arguments;
use tubruk_vm::{Class, ClassRef, Handle, Result, Thread, Value, errors};

pub trait Argument: Sized {
    const SLOTS: usize = 1;

    /// `None` for a null that the type cannot hold.
    fn from_slot(slot: &'static AtomicUsize) -> Option<Self>;
}

macro_rules! arguments {
    ($($type:ty, $slots:literal, |$slot:ident| $convert:expr;)*) => {$(
        impl Argument for $type {
            const SLOTS: usize = $slots;

            #[inline]
            fn from_slot($slot: &'static AtomicUsize) -> Option<Self> {
                $convert
            }
        }
    )*};
}

arguments! {
    bool, 1, |slot| Some(slot.load(Relaxed) as u8 != 0);
    u8, 1, |slot| Some(slot.load(Relaxed) as u8);
    i8, 1, |slot| Some(slot.load(Relaxed) as i8);
    u16, 1, |slot| Some(slot.load(Relaxed) as u16);
    i16, 1, |slot| Some(slot.load(Relaxed) as i16);
    i32, 1, |slot| Some(slot.load(Relaxed) as i32);
    i64, 2, |slot| Some(slot.load(Relaxed) as i64);
    f32, 1, |slot| Some(f32::from_bits(slot.load(Relaxed) as u32));
    f64, 2, |slot| Some(f64::from_bits(slot.load(Relaxed) as u64));
    Handle, 1, |slot| Handle::of_root(slot);
    Option<Handle>, 1, |slot| Some(Handle::of_root(slot));
    ClassRef, 1, |slot| Handle::of_root(slot).map(Class::of_mirror);
    Option<ClassRef>, 1, |slot| Some(Handle::of_root(slot).map(Class::of_mirror));
}

pub trait Builtin<Parameters> {
    fn run(self, thread: &mut Thread, arguments: Arguments) -> Result<u64>;
}

#[inline(always)]
fn take<A: Argument>(arguments: &mut Arguments) -> Option<A> {
    let (own, rest) = arguments.split_at(A::SLOTS);
    *arguments = rest;
    A::from_slot(&own[0])
}

macro_rules! arities {
    () => {
        impl<Function: FnOnce(&mut Thread) -> Result<R>, R: Into<Value>> Builtin<()> for Function {
            #[inline(always)]
            fn run(self, thread: &mut Thread, _: Arguments) -> Result<u64> {
                self(thread).map(|result| result.into().to_slot())
            }
        }
    };
    ($first_type:ident $first:ident $($type:ident $name:ident)*) => {
        impl<Function, R: Into<Value>, $first_type: Argument, $($type: Argument),*>
            Builtin<($first_type, $($type),*)> for Function
        where
            Function: FnOnce(&mut Thread, $first_type, $($type),*) -> Result<R>,
        {
            #[inline(always)]
            fn run(self, thread: &mut Thread, mut arguments: Arguments) -> Result<u64> {
                let $first = errors::non_null(thread, take(&mut arguments))?;
                $(let $name = errors::non_null(thread, take(&mut arguments))?;)*
                self(thread, $first, $($name),*).map(|result| result.into().to_slot())
            }
        }

        arities!($($type $name)*);
    };
}

arities!(A a B b C c D d E e F f G g H h I i J j);

/// Defines `find`, which maps the natives of boot classes to functions: `"class" { "name" | "other" => function, }`.
/// A descriptor after a name chooses one overload.
macro_rules! natives {
    (@descriptor) => { _ };
    (@descriptor $descriptor:literal) => { $descriptor };
    ($($class:literal { $($($name:literal $($descriptor:literal)?)|+ => $function:expr,)* })*) => {
        pub(crate) fn find(class: &str, name: &str, descriptor: &str) -> Option<tubruk_vm::native::NativeFunction> {
            match class {
                $($class => match (name, descriptor) {
                    $($(($name, $crate::natives::builtin::natives!(@descriptor $($descriptor)?)))|+ => Some(|thread, _, arguments| {
                        $crate::natives::builtin::Builtin::run($function, thread, arguments)
                    }),)*
                    _ => None,
                },)*
                _ => None,
            }
        }
    };
}

pub(crate) use natives;

/// For a native that has nothing to do in this VM.
pub fn nothing(_: &mut Thread) -> Result<()> {
    Ok(())
}

/// For a native that asks about something that this VM does not have.
pub fn no(_: &mut Thread) -> Result<bool> {
    Ok(false)
}
