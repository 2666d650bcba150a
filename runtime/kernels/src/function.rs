//! Turns a Rust function into a kernel.
//!
//! The function takes any receiver, then all the parameters. Its types choose among overloads and say what it writes.
//! It returns an `Option` if it may decline.

use tubruk_abi::call::{DECLINED, KernelCall, Writes};

use crate::cpu::Level;

/// A parameter or a result.
pub trait Type: Copy {
    /// How it travels in the C convention.
    type Raw: Raw;
    /// `L` stands for any class.
    const DESCRIPTOR: &str;
    const CHANGES: Changes = Changes::Nothing;

    /// # Safety
    /// `raw` is a Java value of the descriptor's type, and no object moves while the result is in use.
    unsafe fn from_raw(raw: Self::Raw) -> Self;
    fn raw(self) -> Self::Raw;
}

/// What a kernel may change through one parameter.
#[derive(Clone, Copy, PartialEq)]
pub enum Changes {
    Nothing,
    Elements,
    Anything,
}

pub trait Raw: Copy {
    const SLOTS: usize;

    fn from_slot(slot: u64) -> Self;
    fn slot(self) -> u64;
}

macro_rules! raw_types {
    ($($type:ty, $slots:literal, |$value:pat_param| $to:expr, |$slot:pat_param| $from:expr;)*) => {$(
        impl Raw for $type {
            const SLOTS: usize = $slots;

            #[inline(always)]
            fn from_slot($slot: u64) -> Self {
                $from
            }

            #[inline(always)]
            fn slot(self) -> u64 {
                let $value = self;
                $to
            }
        }
    )*};
}

raw_types! {
    (), 0, |()| 0, |_| {};
    i32, 1, |it| it as u64, |slot| slot as i32;
    i64, 2, |it| it as u64, |slot| slot as i64;
    usize, 1, |it| it as u64, |slot| slot as usize;
    f32, 1, |it| it.to_bits().into(), |slot| f32::from_bits(slot as u32);
    f64, 2, |it| it.to_bits(), |slot| f64::from_bits(slot);
}

macro_rules! primitives {
    ($($type:ty, $descriptor:literal, $raw:ty, |$value:ident| $from:expr;)*) => {$(
        impl Type for $type {
            type Raw = $raw;
            const DESCRIPTOR: &str = $descriptor;

            #[inline(always)]
            unsafe fn from_raw($value: $raw) -> Self {
                $from
            }

            #[inline(always)]
            fn raw(self) -> $raw {
                self as $raw
            }
        }
    )*};
}

primitives! {
    (), "V", (), |raw| raw;
    bool, "Z", i32, |raw| raw & 1 != 0;
    u8, "B", i32, |raw| raw as u8;
    u16, "C", i32, |raw| raw as u16;
    i16, "S", i32, |raw| raw as i16;
    i32, "I", i32, |raw| raw;
    u32, "I", i32, |raw| raw as u32;
    i64, "J", i64, |raw| raw;
    u64, "J", i64, |raw| raw as u64;
    f32, "F", f32, |raw| raw;
    f64, "D", f64, |raw| raw;
}

pub trait Outcome {
    type Value: Type;
    type Raw: Raw;
    const MAY_DECLINE: bool;

    fn encode(self) -> Self::Raw;
}

impl<T: Type> Outcome for T {
    type Value = T;
    type Raw = T::Raw;
    const MAY_DECLINE: bool = false;

    #[inline(always)]
    fn encode(self) -> T::Raw {
        self.raw()
    }
}

impl<T: Type> Outcome for Option<T> {
    type Value = T;
    type Raw = i64;
    const MAY_DECLINE: bool = true;

    #[inline(always)]
    fn encode(self) -> i64 {
        const { assert!(!matches!(T::DESCRIPTOR.as_bytes(), b"J" | b"D" | b"F"), "no value is left to decline with") };
        self.map_or(DECLINED, |value| value.raw().slot() as i64)
    }
}

pub trait Function<Parameters>: Copy {
    type Outcome: Outcome;
    const PARAMETERS: &[(&str, Changes)];

    fn address() -> usize;
    /// # Safety
    /// As [`Kernel::run`](crate::Kernel::run).
    unsafe fn run(slots: *const u64) -> Option<u64>;
}

macro_rules! functions {
    ($($type:ident $name:ident)*) => {
        impl<Body: Fn($($type),*) -> R + Copy, R: Outcome, $($type: Type),*> Function<($($type,)*)> for Body {
            type Outcome = R;
            const PARAMETERS: &[(&str, Changes)] = &[$(($type::DESCRIPTOR, $type::CHANGES)),*];

            fn address() -> usize {
                #[allow(improper_ctypes_definitions, reason = "a result of `()` is `void`")]
                unsafe extern "C" fn entry<Body: Fn($($type),*) -> R, R: Outcome, $($type: Type),*>(
                    $($name: $type::Raw),*
                ) -> R::Raw {
                    const { assert!(size_of::<Body>() == 0) };
                    // SAFETY: the function has no data, and callers pass the arguments of its method.
                    unsafe { std::mem::zeroed::<Body>()($($type::from_raw($name)),*).encode() }
                }
                entry::<Body, R, $($type),*> as *const () as usize
            }

            #[allow(unused_mut, unused_variables, unused_assignments, reason = "nothing follows the last argument")]
            unsafe fn run(mut slots: *const u64) -> Option<u64> {
                // SAFETY: that is the entry's type, and the caller vouches for the slots.
                let result = unsafe {
                    let entry: unsafe extern "C" fn($($type::Raw),*) -> R::Raw = std::mem::transmute(Self::address());
                    $(let $name = Raw::from_slot(*slots);
                    slots = slots.add(<$type::Raw>::SLOTS);)*
                    entry($($name),*).slot()
                };
                (!R::MAY_DECLINE || result != DECLINED as u64).then_some(result)
            }
        }
    };
}

macro_rules! arities {
    () => { functions!(); };
    ($first_type:ident $first:ident $($rest:tt)*) => {
        functions!($first_type $first $($rest)*);
        arities!($($rest)*);
    };
}

arities!(A a B b C c D d E e F f G g H h);

/// One line of the table.
pub struct Row {
    pub name: &'static str,
    pub needs: Level,
    pub address: fn() -> usize,
    pub run: unsafe fn(*const u64) -> Option<u64>,
    parameters: &'static [(&'static str, Changes)],
    result: &'static str,
    may_decline: bool,
}

impl Row {
    pub const fn new<F: Function<Parameters>, Parameters>(name: &'static str, _: F, needs: Level) -> Row {
        let (result, may_decline) = (<F::Outcome as Outcome>::Value::DESCRIPTOR, F::Outcome::MAY_DECLINE);
        Row { name, needs, address: F::address, run: F::run, parameters: F::PARAMETERS, result, may_decline }
    }

    /// Whether the function has the types of a method.
    pub fn fits(&self, descriptor: &[u8], is_static: bool) -> bool {
        let mut types = self.parameters.iter().map(|parameter| parameter.0);
        if !is_static && types.next() != Some("L") {
            return false;
        }
        let rest = ["("].into_iter().chain(types).chain([")", self.result]).try_fold(descriptor, |rest, part| {
            let rest = rest.strip_prefix(part.as_bytes())?;
            Some(if part == "L" { &rest[memchr::memchr(b';', rest)? + 1..] } else { rest })
        });
        rest.is_some()
    }

    pub fn call(&self, number: u16) -> KernelCall {
        let mut changed = (0..).zip(self.parameters).filter(|(_, parameter)| parameter.1 != Changes::Nothing);
        let writes = match (changed.next(), changed.next()) {
            // One that gives nothing either is there to wait for other threads, whose writes must then be seen.
            (None, _) if self.result != "V" => Writes::Nothing,
            (Some((index, (_, Changes::Elements))), None) => Writes::Elements(index),
            _ => Writes::Anything,
        };
        KernelCall { number, may_decline: self.may_decline, writes }
    }
}
