//! Finding the field or method that a class, a name and a descriptor mean. Method handles use this too.

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tubruk_classfile::{FieldType, InvokeKind, MemberRef, MethodDescriptor, Mutf8, access as flags};

use super::{Call, Dispatch, FieldUse, access};
use crate::class::{Linker, Origin, Selection, Signature};
use crate::errors::{self, INCOMPATIBLE_CLASS_CHANGE};
use crate::known::KnownClass;
use crate::loader::constraints;
use crate::{ClassRef, FieldRef, MethodRef, Result, Thread};

/// The first class-file version in which only initialisers may write final fields.
const STRICT_FINALS_VERSION: u16 = 53;

/// Field lookup (JVMS 5.4.3.2).
pub fn find_field(class: ClassRef, signature: Signature) -> Option<FieldRef> {
    fn in_interfaces(class: ClassRef, signature: Signature) -> Option<FieldRef> {
        // Looking first keeps the walk off branches that have nothing, which diamonds would repeat.
        let has_it = |it: &&ClassRef| it.all_interfaces().any(|it| it.find_field(signature).is_some());
        class.find_field(signature).or_else(|| in_interfaces(class.interfaces.iter().find(has_it)?, signature))
    }
    class.ancestry().find_map(|class| in_interfaces(class, signature))
}

/// With no `from`, access and loader constraints are not checked.
pub fn link_field(
    thread: &mut Thread,
    from: Option<ClassRef>,
    class: ClassRef,
    signature: Signature,
) -> Result<FieldRef> {
    let Some(field) = find_field(class, signature) else {
        let (field_type, name) = (FieldType::new(signature.descriptor).java_name(), signature.name);
        let message = format!("Class {class} does not have member field '{field_type} {name}'");
        return errors::NO_SUCH_FIELD.throw(thread, message);
    };
    if let Some(from) = from {
        let member = Member { holder: field.holder(), flags: field.flags, descriptor: signature.descriptor };
        member.check(thread, from, class, || format!("field {}.{}", field.holder(), field.name()))?;
    }
    Ok(field)
}

/// The error for an instruction that may not use the field so.
pub(super) fn misuse(user: MethodRef, field: FieldRef, usage: FieldUse) -> Option<(&'static KnownClass, String)> {
    let (from, holder) = (user.holder(), field.holder());
    let kind = if usage.is_static { "static" } else { "non-static" };
    if field.is_static() != usage.is_static {
        return Some((&INCOMPATIBLE_CLASS_CHANGE, format!("Expected {kind} field {holder}.{}", field.name())));
    }
    let initializer = if usage.is_static { "<clinit>" } else { "<init>" };
    let culprit = if !usage.is_write || !field.is_final() {
        return None;
    } else if from != holder {
        format!("class ({from}) than the field's declaring class")
    } else if from.file().version().major >= STRICT_FINALS_VERSION && user.name() != initializer {
        format!("method ({}) than the initializer method {initializer} ", user.name())
    } else {
        return None;
    };
    let message =
        format!("Update to {kind} final field {holder}.{} attempted from a different {culprit}", field.name());
    Some((&errors::ILLEGAL_ACCESS, message))
}

/// Method lookup (JVMS 5.4.3.3 and 5.4.3.4).
pub fn find_method(class: ClassRef, signature: Signature) -> Option<Selection> {
    let is_inherited =
        |it: &MethodRef| !class.is_interface() || it.holder() == class || it.is_public() && !it.is_static();
    let declared =
        class.ancestry().find_map(|class| find_polymorphic(class, signature).or_else(|| class.find_method(signature)));
    declared.filter(is_inherited).map(Selection::Found).or_else(|| class.most_specific(signature))
}

fn find_polymorphic(class: ClassRef, signature: Signature) -> Option<MethodRef> {
    let candidates = if class.has_polymorphic_methods() { class.methods } else { &[] };
    let method =
        candidates.iter().find(|method| method.is_signature_polymorphic() && method.name() == signature.name)?;
    let Some(&(found, _)) = Linker::NAMES.iter().find(|it| signature.name == it.1) else { return Some(method) };
    Some(linker(found, MethodDescriptor::new(signature.descriptor).parameter_slots() + u16::from(!method.is_static())))
}

/// The method that runs a linker for this many argument slots. `MethodHandle` is loaded.
pub fn linker(linker: Linker, slots: u16) -> MethodRef {
    static LINKERS: Mutex<FxHashMap<(Linker, u16), MethodRef>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
    let create = || {
        let class = crate::known::METHOD_HANDLE.loaded();
        let declared = class.methods.iter().find(|method| method.name() == Linker::NAMES[linker as usize].1);
        class
            .domain
            .store_method(declared.expect("`MethodHandle` has each linker").derive(Origin::Linker(linker), slots))
    };
    LINKERS.lock().entry((linker, slots)).or_insert_with(create)
}

/// A `Methodref` must name a class, and an `InterfaceMethodref` an interface.
pub(super) fn check_constant_kind(thread: &mut Thread, class: ClassRef, reference: MemberRef) -> Result<()> {
    if class.is_interface() == reference.is_interface { Ok(()) } else { wrong_kind_of_class(thread, class) }
}

fn wrong_kind_of_class<T>(thread: &mut Thread, class: ClassRef) -> Result<T> {
    let (found, expected) = if class.is_interface() { ("interface", "class") } else { ("class", "interface") };
    INCOMPATIBLE_CLASS_CHANGE.throw(thread, format_args!("Found {found} {class}, but {expected} was expected"))
}

pub(crate) fn conflicting_defaults<T>(thread: &mut Thread, one: MethodRef, other: MethodRef) -> Result<T> {
    let [one, other] = [one, other].map(|method| format!("{}.{}", method.holder().name(), method.name()));
    INCOMPATIBLE_CLASS_CHANGE.throw(thread, format_args!("Conflicting default methods: {one} {other}"))
}

/// With no `from`, access and loader constraints are not checked.
pub fn link_method(
    thread: &mut Thread,
    from: Option<ClassRef>,
    class: ClassRef,
    signature: Signature,
    kind: InvokeKind,
) -> Result<Call> {
    if kind == if class.is_interface() { InvokeKind::Virtual } else { InvokeKind::Interface } {
        return wrong_kind_of_class(thread, class);
    }
    let found = find_method(class, signature);
    let method = match found {
        Some(Selection::Found(method) | Selection::Conflict(method, _))
            if signature.name != "<init>" || method.holder() == class =>
        {
            method
        }
        _ => return errors::NO_SUCH_METHOD.throw(thread, format_args!("'{}'", signature.describe(Some(class)))),
    };
    if let Some(from) = from {
        let is_array_clone = class.is_array() && signature.name == "clone";
        let flags = if is_array_clone { flags::PUBLIC } else { method.flags };
        let member = Member { holder: method.holder(), flags, descriptor: method.descriptor() };
        member.check(thread, from, class, || format!("method '{method}'"))?;
    }
    if method.is_static() == kind.has_receiver() {
        let expected = if method.is_static() { "Expecting non-static" } else { "Expected static" };
        return INCOMPATIBLE_CLASS_CHANGE.throw(thread, format_args!("{expected} method '{method}'"));
    }
    match kind {
        InvokeKind::Static => Ok(Call::direct(method)),
        InvokeKind::Special => special_call(thread, from, class, method, found),
        _ => Ok(virtual_call(class, method)),
    }
}

fn special_call(
    thread: &mut Thread,
    from: Option<ClassRef>,
    class: ClassRef,
    method: MethodRef,
    found: Option<Selection>,
) -> Result<Call> {
    let is_super_call = |from: &ClassRef| *from != class && !class.is_interface() && from.is_subtype_of(class);
    let start = from.filter(|from| method.is_virtual() && is_super_call(from)).and_then(|from| from.superclass);
    let select = |start: ClassRef| {
        let mut declared = start.ancestry().filter_map(|class| class.find_method(method.signature()));
        declared.find(|it| !it.is_static()).map(Selection::Found).or_else(|| start.most_specific(method.signature()))
    };
    match start.filter(|&start| start != class).map_or(found, select) {
        Some(Selection::Conflict(one, other)) => conflicting_defaults(thread, one, other),
        Some(Selection::Found(selected)) if selected.is_abstract() => {
            errors::ABSTRACT_METHOD.throw(thread, format_args!("'{selected}'"))
        }
        Some(Selection::Found(selected)) if !selected.is_static() => Ok(Call::direct(selected)),
        _ => INCOMPATIBLE_CLASS_CHANGE.throw(thread, format_args!("Expecting non-static method '{method}'")),
    }
}

/// A call of an instance method that is named through `class`.
pub fn virtual_call(class: ClassRef, method: MethodRef) -> Call {
    let dispatch = if !method.is_overridable() || method.is_signature_polymorphic() {
        Dispatch::Direct
    } else if !method.holder().is_interface() {
        Dispatch::Virtual { slot: method.slot() }
    } else if let Some(slot) = class.slot_of_interface_method(method) {
        Dispatch::Virtual { slot }
    } else {
        Dispatch::Interface { slot: method.slot() }
    };
    let is_checked = matches!(dispatch, Dispatch::Interface { .. }) && method.holder() == class;
    Call {
        method,
        dispatch,
        appendix: None,
        required_interface: (class.is_interface() && !is_checked).then_some(class),
    }
}

struct Member<'a> {
    holder: ClassRef,
    flags: u16,
    descriptor: &'a Mutf8,
}

impl Member<'_> {
    fn check(&self, thread: &mut Thread, from: ClassRef, named: ClassRef, describe: impl Fn() -> String) -> Result<()> {
        let holder = self.holder;
        if !access::can_access_member(thread, from, named, holder, self.flags)? {
            let words =
                [(flags::ABSTRACT, "abstract "), (flags::PROTECTED, "protected "), (flags::PRIVATE, "private ")];
            let words: String =
                words.iter().filter(|(flag, _)| self.flags & flag != 0).map(|(_, word)| *word).collect();
            let places = errors::locate_both(thread, from, holder);
            let message = format!("class {from} tried to access {words}{} ({places})", describe());
            return errors::ILLEGAL_ACCESS.throw(thread, message);
        }
        constraints::add_for(self.descriptor, from.loader, holder.loader).or_else(|name| {
            let message = format!(
                "loader constraint violation: when resolving {} the class loader {} of the current class, {from}, and \
                 the class loader {} for the defining class, {holder}, have different Class objects for the type {name} \
                 used in the signature ({})",
                describe(),
                from.loader.describe(thread),
                holder.loader.describe(thread),
                errors::locate_both(thread, from, holder),
            );
            errors::LINKAGE.throw(thread, message)
        })
    }
}
