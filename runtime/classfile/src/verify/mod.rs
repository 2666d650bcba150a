//! Bytecode verification (JVMS 4.10).
//!
//! Two drivers share one statement of what each instruction does to a [`Frame`]: `checking` follows the
//! `StackMapTable`, and `inference` finds the frames of older classes by data flow.

/// Refuses the method with a `VerifyError` unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::verify::refusal(format_args!($($message)+)));
        }
    };
}

mod checking;
mod effects;
mod frame;
mod hierarchy;
mod inference;
mod members;
mod operands;
mod stack_map;
mod subtyping;
mod types;

use std::fmt;

use frame::Frame;
pub use hierarchy::{Hierarchy, VerifyFailure};
use types::{Type, Types};

use crate::{BitSet, ClassFile, Code, Method, MethodDescriptor};

/// The first version with stack maps. It alone may fall back on inference.
const STACK_MAPS: u16 = 50;

/// Boxed, so that success is one word.
type Verified<T, H> = Result<T, Box<VerifyFailure<<H as Hierarchy>::Error>>>;

#[cold]
fn refusal<E>(message: fmt::Arguments) -> Box<VerifyFailure<E>> {
    Box::new(VerifyFailure::Verify(message.to_string()))
}

/// Verifies every method of a class that has passed the format checks.
pub fn verify<H: Hierarchy>(class: &ClassFile, hierarchy: &mut H) -> Result<(), VerifyFailure<H::Error>> {
    let mut types = Types::new(class, hierarchy);
    let major = class.version().major;
    match verify_methods(&mut types, major < STACK_MAPS) {
        Err(first @ VerifyFailure::Verify(_)) if major == STACK_MAPS => verify_methods(&mut types, true)
            .map_err(|second| if let VerifyFailure::Load(_) = second { second } else { first }),
        outcome => outcome,
    }
}

fn verify_methods<H: Hierarchy>(types: &mut Types<H>, infer: bool) -> Result<(), VerifyFailure<H::Error>> {
    let class = types.class;
    let mut frame = Frame::default();
    for method in class.methods() {
        let Some(code) = method.code() else { continue };
        let starts = BitSet::new(code.bytes.len());
        let mut verifier =
            Verifier { types, class, method, code, frame, starts, result: None, bci: 0, locals_version: 0 };
        verifier.enter();
        let outcome = if infer { verifier.infer() } else { verifier.check() };
        outcome.map_err(|failure| verifier.locate(*failure, infer))?;
        frame = verifier.frame;
    }
    Ok(())
}

/// The verification of one method.
struct Verifier<'v, 'a, H: Hierarchy> {
    types: &'v mut Types<'a, H>,
    class: &'a ClassFile,
    method: Method<'a>,
    code: Code<'a>,
    frame: Frame,
    /// The bcis at which instructions start.
    starts: BitSet,
    /// The return type, unless it is void.
    result: Option<Type>,
    bci: u32,
    /// Changes whenever the locals do, so that handlers need not be checked again until then.
    locals_version: u32,
}

impl<H: Hierarchy> Verifier<'_, '_, H> {
    /// Makes the frame at the method's entry.
    fn enter(&mut self) {
        let frame = &mut self.frame;
        frame.locals.clear();
        frame.stack.clear();
        frame.this_uninitialized = self.method.name() == "<init>" && self.types.this != Type::OBJECT;
        if !self.method.is_static() {
            frame.locals.push(if frame.this_uninitialized { Type::UninitializedThis } else { self.types.this });
        }
        let mut parameters = MethodDescriptor::new(self.method.descriptor()).parameters();
        for parameter in parameters.by_ref() {
            frame.locals.extend(self.types.of(parameter).into_iter().flat_map(Type::slots));
        }
        self.result = self.types.of(parameters.return_type());
    }

    /// Adds the place to a `VerifyError`'s message, whose second line is the reason.
    fn locate(&self, failure: VerifyFailure<H::Error>, inferred: bool) -> VerifyFailure<H::Error> {
        let VerifyFailure::Verify(message) = failure else { return failure };
        let (class, name, descriptor) = (self.class.name(), self.method.name(), self.method.descriptor());
        let (headline, reason) = message.split_once('\n').unwrap_or((&message, ""));
        VerifyFailure::Verify(if inferred {
            format!("(class: {class}, method: {name} signature: {descriptor}) {}", inference::reword(headline, reason))
        } else {
            let place = format!("{class}.{name}{descriptor} @{}", self.bci);
            let reason = if reason.is_empty() { String::new() } else { format!("  Reason:\n    {reason}\n") };
            format!("{headline}\nException Details:\n  Location:\n    {place}\n{reason}")
        })
    }

    /// The `ClassFormatError` for a row of one of the method's tables that does not fit its code.
    #[cold]
    fn bad_table(&self, fault: fmt::Arguments) -> Box<VerifyFailure<H::Error>> {
        let descriptor = MethodDescriptor::new(self.method.descriptor());
        let parameters: Vec<_> = descriptor.parameters().map(|parameter| parameter.java_name()).collect();
        let (result, class, name) =
            (descriptor.return_type().java_name(), self.class.name().dotted(), self.method.name());
        let message = format!("{fault} in method '{result} {class}.{name}({})'", parameters.join(", "));
        Box::new(VerifyFailure::ClassFormat(message))
    }
}
