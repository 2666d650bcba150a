//! Resolution of the symbolic references in a class's constant pool (JVMS 5.4.3).
//!
//! Each function that resolves has a `resolved_` twin, which only looks and never runs Java code. A handle in a result
//! is a root of a domain, so code may keep its slot's address.

pub mod access;
mod bridge;
pub(crate) mod cache;
mod dynamic;
pub mod kept;
pub mod member;
mod sites;
mod stand_in;

use tubruk_classfile::{Constant, InvokeKind};

pub use dynamic::{call_site, method_of_member_name, method_type, resolved_call_site};
pub(crate) use member::conflicting_defaults;
pub use sites::note_spun_class;
pub use stand_in::lazy_accessor_class;

use crate::class::Signature;
use crate::object::string;
use crate::{Class, ClassRef, Field, FieldRef, Handle, MethodRef, Result, Thread, Value, errors};
use cache::{Key, Outcome, failing_consistently};

/// How a call finds its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dispatch {
    Direct,
    /// Through the word at this byte offset from the receiver's class word.
    Virtual {
        slot: u32,
    },
    /// Through this byte offset of the receiver's table for the method's holder.
    Interface {
        slot: u32,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub method: MethodRef,
    pub dispatch: Dispatch,
    /// One more argument, after those of the instruction. Its method is static and initialised, and takes any receiver
    /// of the instruction, which must not be null, as its first argument.
    pub appendix: Option<Handle>,
    /// An interface that the receiver must implement, beyond what the dispatch checks.
    pub required_interface: Option<ClassRef>,
}

impl Call {
    fn direct(method: MethodRef) -> Self {
        Self { method, dispatch: Dispatch::Direct, appendix: None, required_interface: None }
    }
}

pub fn resolved_class(from: &Class, index: u16) -> Option<ClassRef> {
    cached_class(from, index).filter(|class| !class.is_latent())
}

/// The replay may have resolved a reference to a member of a latent class. That counts once the class is loaded.
fn is_usable(thread: &Thread, holder: ClassRef) -> bool {
    !holder.is_latent() || thread.is_replaying.get()
}

fn cached_class(from: &Class, index: u16) -> Option<ClassRef> {
    assert!(matches!(from.file().constant(index), Constant::Class(_)));
    // SAFETY: a class constant's word is a class that `from`'s domain keeps loaded.
    from.constants.word(index).map(|word| unsafe { Class::from_word(word) })
}

pub fn class(thread: &mut Thread, from: ClassRef, index: u16) -> Result<ClassRef> {
    if let Some(class) =
        cached_class(from, index).filter(|class| is_usable(thread, class) || class.admit_directly(thread))
    {
        return Ok(class);
    }
    let file = from.file();
    let class = failing_consistently(thread, from, Key::of(index), |thread| {
        // No loader knows a hidden class by name.
        if file.class_name(index) == file.name() {
            return Ok(from);
        }
        let class = from.loader.load(thread, file.class_name(index))?;
        access::check_class(thread, from, class).map(|()| class)
    })?;
    from.set_word(index, class.word());
    Ok(class)
}

/// The class of a `new` instruction, which the caller then initialises.
pub fn class_to_instantiate(thread: &mut Thread, from: ClassRef, index: u16) -> Result<ClassRef> {
    match class(thread, from, index)? {
        class if !class.is_instantiable() => errors::INSTANTIATION.throw(thread, class),
        class if class == crate::known::CLASS.loaded() => errors::ILLEGAL_ACCESS.throw(thread, class),
        class => Ok(class),
    }
}

/// What a field instruction does.
#[derive(Clone, Copy, Debug)]
pub struct FieldUse {
    pub is_static: bool,
    pub is_write: bool,
}

fn cached_field(from: &Class, index: u16) -> Option<FieldRef> {
    assert!(matches!(from.file().constant(index), Constant::Field(_)));
    // SAFETY: a field constant's word is a field of a class that `from`'s domain keeps loaded.
    from.constants.word(index).map(|word| unsafe { Field::from_word(word) })
}

pub fn resolved_field(user: MethodRef, index: u16, usage: FieldUse) -> Option<FieldRef> {
    cached_field(user.holder(), index).filter(|field| member::misuse(user, field, usage).is_none())
}

/// The caller initialises a static field's class.
pub fn field(thread: &mut Thread, user: MethodRef, index: u16, usage: FieldUse) -> Result<FieldRef> {
    let from = user.holder();
    let cached = |thread: &Thread| cached_field(from, index).filter(|field| is_usable(thread, field.holder()));
    let field = match cached(thread) {
        Some(field) => field,
        None => thread.scope(|thread| {
            let class = class(thread, from, from.file().member_class(index))?;
            if let Some(field) = cached(thread) {
                return Ok(field);
            }
            let reference = from.file().member_ref(index);
            let field =
                member::link_field(thread, Some(from), class, Signature::new(reference.name, reference.descriptor))?;
            from.set_word(index, field.word());
            Ok(field)
        })?,
    };
    member::misuse(user, field, usage).map_or(Ok(field), |(exception, message)| exception.throw(thread, message))
}

fn call_key(index: u16, kind: InvokeKind) -> Key {
    Key { index, variant: kind as u64 }
}

pub fn resolved_call(from: &Class, index: u16, kind: InvokeKind) -> Option<Call> {
    from.outcome(call_key(index, kind)).and_then(Outcome::call)
}

/// For `invokestatic` the caller initialises the method's class.
pub fn call(thread: &mut Thread, from: ClassRef, index: u16, kind: InvokeKind) -> Result<Call> {
    let cached = |thread: &Thread| resolved_call(from, index, kind).filter(|it| is_usable(thread, it.method.holder()));
    if let Some(call) = cached(thread) {
        return Ok(call);
    }
    let class = class(thread, from, from.file().member_class(index))?;
    if let Some(call) = cached(thread) {
        return Ok(call);
    }
    let call = thread.scope(|thread| {
        let reference = from.file().member_ref(index);
        member::check_constant_kind(thread, class, reference)?;
        let signature = Signature::new(reference.name, reference.descriptor);
        match member::link_method(thread, Some(from), class, signature, kind)? {
            call if call.method.is_signature_polymorphic() && call.method.linker().is_none() && kind.has_receiver() => {
                dynamic::link_polymorphic(thread, from, call.method, signature)
            }
            call => stand_in::replace(thread, from, call),
        }
    })?;
    Ok(from.set_outcome(call_key(index, kind), Outcome::Call(call)).call().unwrap_or(call))
}

/// The value of a loadable constant, if finding it needs no work.
pub fn resolved_constant(from: &Class, index: u16) -> Option<Value> {
    match from.file().constant(index) {
        Constant::Integer(value) => Some(value.into()),
        Constant::Long(value) => Some(value.into()),
        Constant::Float(value) => Some(value.into()),
        Constant::Double(value) => Some(value.into()),
        Constant::Class(_) => resolved_class(from, index).map(Value::from),
        _ => from.outcome(Key::of(index)).and_then(Outcome::value),
    }
}

/// What `ldc` pushes.
pub fn constant(thread: &mut Thread, from: ClassRef, index: u16) -> Result<Value> {
    if let Some(value) = resolved_constant(from, index) {
        return Ok(value);
    }
    let constant = from.file().constant(index);
    if let Constant::Class(_) = constant {
        return class(thread, from, index).map(Value::from);
    }
    let value = failing_consistently(thread, from, Key::of(index), |thread| {
        let value = match constant {
            Constant::String(_) => literal(thread, from, index)?,
            _ => dynamic::constant(thread, from, constant)?,
        };
        Ok(value.reference().map_or(value, |object| from.domain.root(object).into()))
    })?;
    Ok(from.set_outcome(Key::of(index), Outcome::Value(value)).value().unwrap_or(value))
}

/// A number or string constant. A string is in a local handle, and the class does not keep it.
pub fn literal(thread: &mut Thread, from: &Class, index: u16) -> Result<Value> {
    match from.file().constant(index) {
        Constant::String(text) => string::intern_mutf8(thread, text).map(Value::from),
        _ => Ok(resolved_constant(from, index).unwrap_or(Value::Void)),
    }
}
