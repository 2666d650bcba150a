//! The runtime functions that generated code calls: helpers, the interpreter's services, and leaves.

use std::cell::Cell;
use std::sync::Once;

use tubruk_abi::{Completion, Fault, Helper, Leaf, ThreadHead};
use tubruk_interpreter::{Frame, Service, stubs};

use super::frames::running;
use super::{continuation, deoptimize, link, monitors, prepare, tiers, unwind};
use crate::object::allocate;
use crate::{Class, ClassRef, Handle, Result, Thread, ThreadData, errors, monitor};

pub(crate) fn new_thread_head() -> ThreadHead {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(install);
    ThreadHead {
        allocation_top: Cell::default(),
        allocation_end: Cell::default(),
        poll: Default::default(),
        overwritten_room: Cell::default(),
        overwritten: std::array::from_fn(|_| Cell::default()),
        stack_limit: Cell::default(),
        anchor: Cell::default(),
        exception: Cell::default(),
        java_thread: Cell::default(),
        result: Default::default(),
        runtime_call: stubs::runtime_call(),
        preserving_call: stubs::preserving_call(),
        deoptimize: stubs::deoptimize(),
        method_handle_form: Cell::default(),
        lambda_form_entry: Cell::default(),
        bias: Cell::default(),
        lock_count: Cell::default(),
        locks: std::array::from_fn(|_| Cell::default()),
        leaves: std::array::from_fn(|index| leaf(Leaf::ALL[index])),
        kernels: tubruk_kernels::install(is_subtype).as_ptr() as usize,
        carrier: Default::default(),
        scoped_value_cache: Default::default(),
        arguments: std::array::from_fn(|_| Cell::default()),
    }
}

/// Runs `action` for generated code. A reference in the result is an address, which nothing may move afterwards.
#[inline(always)]
pub fn enter(data: &'static ThreadData, action: impl FnOnce(&mut Thread) -> Result<u64>) -> Completion {
    // SAFETY: generated code passes the current thread, and was itself called with it borrowed.
    let mut thread = unsafe { Thread::from_data(data) };
    match thread.scope(action) {
        Ok(value) => Completion { value, thrown: 0 },
        Err(_) => Completion { value: 0, thrown: 1 },
    }
}

/// How generated code passes a type.
trait Argument {
    /// # Safety
    /// `bits` must stand for a value of the type.
    unsafe fn from_bits(thread: &Thread, bits: u64) -> Self;
}

macro_rules! arguments {
    ($($type:ty = |$thread:pat_param, $bits:ident| $value:expr,)*) => {$(
        impl Argument for $type {
            #[inline]
            #[allow(unused_unsafe, reason = "integers need no promise")]
            unsafe fn from_bits($thread: &Thread, $bits: u64) -> Self {
                // SAFETY: the caller's promise.
                unsafe { $value }
            }
        }
    )*};
}

arguments! {
    u64 = |_, bits| bits,
    i32 = |_, bits| bits as i32,
    ClassRef = |_, bits| Class::from_word(bits as u32),
    Handle = |thread, bits| thread.adopt_object(bits as usize),
    Frame = |_, bits| Frame::at(bits as usize),
}

macro_rules! install {
    ($($number:expr => |$thread:ident $(, $argument:ident: $type:ty)*| $body:expr,)*) => {$({
        #[allow(unused_mut, unused_variables, reason = "not every function has arguments")]
        unsafe extern "C" fn function(data: &'static ThreadData, a: u64, b: u64, c: u64, d: u64) -> Completion {
            let mut bits = [a, b, c, d].into_iter();
            enter(data, |$thread| {
                // SAFETY: generated code passes what the helper's or the service's description says.
                $(let $argument = unsafe { <$type>::from_bits($thread, bits.next().unwrap_or(0)) };)*
                $body
            })
        }
        // SAFETY: `ThreadData` starts with the head.
        unsafe { stubs::install($number as usize, function) };
    })*};
}

fn install() {
    continuation::install();
    install! {
        Helper::Poll => |thread| {
            tiers::poll(thread);
            Ok(0)
        },
        Helper::FlushOverwritten => |thread| {
            crate::gc::snapshot::flush(thread);
            Ok(0)
        },
        Helper::CheckStack => |thread| tiers::check_entry(thread).map(|()| 0),
        Helper::NewInstance => |thread, class: ClassRef| allocate::instance(thread, class).map(address),
        Helper::NewArray => |thread, class: ClassRef, length: i32| {
            let length = allocate::array_length(thread, length)?;
            allocate::array(thread, class, length).map(address)
        },
        Helper::NewMultiArray => |thread, class: ClassRef, dimensions: i32| {
            let lengths = thread.head.arguments.as_ptr().cast();
            new_multi_array(thread, class, lengths, dimensions)
        },
        Helper::NewGroup => |thread, count: u64| new_group(thread, count as usize).map(|()| 0),
        Helper::MonitorExit => |thread, object: Handle| monitor::exit(thread, object).map(|()| 0),
        Helper::InitializeClass => |thread, class: ClassRef| class.initialize(thread).map(|()| 0),
        Helper::RegisterFinalizer => |thread, object: Handle| allocate::register_finalizer(thread, object).map(|()| 0),
        Helper::Throw => |thread, fault: i32, a: u64, b: u64| throw(thread, Fault::ALL[fault as usize], a, b),

        Service::Enter => |thread, frame: Frame| tiers::enter(thread, frame).map(|code| code as u64),
        Service::Loop => |thread, frame: Frame| Ok(tiers::back_edge(thread, frame) as u64),
        Service::Resolve => |thread, frame: Frame| link::resolve(thread, frame).map(|()| 0),
        Service::Unwind => |thread, frame: Frame| unwind::dispatch(thread, frame).map(|operation| operation as u64),
        Service::NewMultiArray => |thread, _frame: Frame, class: ClassRef, lengths: u64, dimensions: i32| {
            new_multi_array(thread, class, lengths as *const u64, dimensions)
        },
        Service::TrackMonitors => |thread, frame: Frame, object: u64| monitors::track(thread, frame, object).map(|()| 0),
        Service::StackOverflow => |thread| Err(errors::stack_overflow(thread)),
        Service::Prepare => |thread, method: u64| {
            prepare::prepare(running(method as u32));
            Ok(0)
        },
        Service::Deoptimize => |thread, value: u64, thrown: u64, registers: u64| {
            Ok(deoptimize::deoptimize(thread, Completion { value, thrown }, registers as *mut _) as u64)
        },
    }
}

fn address(object: Handle) -> u64 {
    object.address() as u64
}

fn new_group(thread: &mut Thread, count: usize) -> Result<()> {
    let wanted = thread.head.arguments[..2 * count].chunks(2).map(|pair| {
        // SAFETY: the calling code keeps its classes loaded.
        (unsafe { Class::from_word(pair[0].get() as u32) }, pair[1].get() as usize)
    });
    let wanted: smallvec::SmallVec<[_; 8]> = wanted.collect();
    for (index, object) in allocate::group(thread, &wanted)?.into_iter().enumerate() {
        thread.head.arguments[index].set(address(object));
    }
    Ok(())
}

fn new_multi_array(thread: &mut Thread, class: ClassRef, slots: *const u64, dimensions: i32) -> Result<u64> {
    // SAFETY: there is a slot for each dimension.
    let slots = unsafe { std::slice::from_raw_parts(slots, dimensions as usize) };
    let lengths: smallvec::SmallVec<[i32; 4]> = slots.iter().map(|&slot| slot as i32).collect();
    allocate::multi_array(thread, class, &lengths).map(address)
}

fn throw(thread: &mut Thread, fault: Fault, a: u64, b: u64) -> Result<u64> {
    // SAFETY: it is used only for the operands that the fault describes as classes.
    let class = |bits: u64| unsafe { Class::from_word(bits as u32) };
    let (known, thrown) = match fault {
        Fault::NullPointer => (&errors::NULL_POINTER, errors::NULL_POINTER.throw_plain(thread)),
        Fault::DivisionByZero => (&errors::ARITHMETIC, errors::ARITHMETIC.throw(thread, "/ by zero")),
        Fault::IndexOutOfBounds => {
            let message = format_args!("Index {} out of bounds for length {}", a as i32, b as i32);
            (&errors::ARRAY_INDEX, errors::ARRAY_INDEX.throw(thread, message))
        }
        Fault::ClassCast => (&errors::CLASS_CAST, errors::class_cast(thread, class(a), class(b))),
        Fault::ArrayStore => (&errors::ARRAY_STORE, errors::ARRAY_STORE.throw(thread, class(a))),
        Fault::NotImplemented => return errors::not_implemented(thread, class(a), class(b)),
    };
    errors::provide_stand_in(thread, fault, known);
    thrown
}

extern "C" fn is_subtype(class: u32, target: u32) -> u32 {
    // SAFETY: generated code and kernels pass the classes of live objects, or those that their code names.
    unsafe { Class::from_word(class).is_subtype_of(Class::from_word(target)) }.into()
}

fn leaf(leaf: Leaf) -> usize {
    extern "C" fn float_remainder(dividend: f32, divisor: f32) -> f32 {
        dividend % divisor
    }
    extern "C" fn double_remainder(dividend: f64, divisor: f64) -> f64 {
        let (a, b) = (dividend.abs(), divisor.abs());
        if !(a / b < (1u64 << (f64::MANTISSA_DIGITS - 1)) as f64 && b.is_finite()) {
            return dividend % divisor;
        }
        // The quotient is right or one too large, and the fused product leaves the difference exact.
        let rest = (-((a / b) as i64 as f64)).mul_add(b, a);
        (if rest < 0.0 { rest + b } else { rest }).copysign(dividend)
    }
    unsafe extern "C" fn copy_references(destination: usize, source: usize, count: usize) {
        // SAFETY: generated code has checked both ranges.
        unsafe { tubruk_heap::copy_references(destination, source, count) }
    }
    let function = match leaf {
        Leaf::IsSubtype => is_subtype as *const (),
        Leaf::FloatRemainder => float_remainder as *const (),
        Leaf::DoubleRemainder => double_remainder as *const (),
        Leaf::CopyBytes => libc::memmove as *const (),
        Leaf::CopyReferences => copy_references as *const (),
    };
    function as usize
}
