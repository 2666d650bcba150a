//! Access control (JVMS 5.4.4).

use tubruk_classfile::access;

use crate::loader::module::{Module, package_of};
use crate::{Class, ClassRef, Result, Thread, errors, monitor};

enum Refusal {
    PackagePrivate,
    Unread,
    Unexported,
}

fn refusal(from: &Class, class: &Class) -> Option<Refusal> {
    let (own, other) = (from.module(), class.module());
    if class.is_primitive() || from.shares_package_with(class) {
        None
    } else if !class.is_public() {
        Some(Refusal::PackagePrivate)
    } else if own == other {
        None
    } else if !own.reads(other) {
        Some(Refusal::Unread)
    } else {
        (!class.package.is_exported_to(own)).then_some(Refusal::Unexported)
    }
}

pub fn can_access_class(from: &Class, class: &Class) -> bool {
    refusal(from, class.innermost_element()).is_none()
}

pub fn check_class(thread: &mut Thread, from: &Class, class: &Class) -> Result<()> {
    let class = class.innermost_element();
    let Some(refusal) = refusal(from, class) else { return Ok(()) };
    let message = explain_modules(thread, from, class, refusal).unwrap_or_else(|| {
        format!("failed to access class {class} from class {from} ({})", errors::locate_both(thread, class, from))
    });
    errors::ILLEGAL_ACCESS.throw(thread, message)
}

pub(crate) fn check_supertype(thread: &mut Thread, class: &Class, supertype: &Class) -> Result<()> {
    let Some(refusal) = refusal(class, supertype) else { return Ok(()) };
    let role = if supertype.is_interface() { "superinterface" } else { "superclass" };
    let message = match explain_modules(thread, class, supertype, refusal) {
        Some(reason) => {
            format!("{role} {}check failed: {reason}", if supertype.is_interface() { "" } else { "access " })
        }
        None => {
            let is_abstract = !supertype.is_interface() && !supertype.is_instantiable();
            let (kind, places) =
                (if is_abstract { "abstract " } else { "" }, errors::locate_both(thread, class, supertype));
            format!("class {class} cannot access its {kind}{role} {supertype} ({places})")
        }
    };
    errors::ILLEGAL_ACCESS.throw(thread, message)
}

fn explain_modules(thread: &mut Thread, from: &Class, class: &Class, refusal: Refusal) -> Option<String> {
    let mut name = |module: &Module| match &module.name {
        Some(name) => format!("module {name}"),
        None => format!("unnamed module @{:#x}", module.object().map_or(0, |it| monitor::identity_hash(thread, it))),
    };
    let (own, other) = (name(from.module()), name(class.module()));
    let reason = match refusal {
        Refusal::PackagePrivate => return None,
        Refusal::Unread => format!("{own} does not read {other}"),
        Refusal::Unexported => format!("{other} does not export {} to {own}", package_of(class.name()).dotted()),
    };
    Some(format!("class {from} (in {own}) cannot access class {class} (in {other}) because {reason}"))
}

/// Whether `from` may use a member of `holder` with these flags, which it names through `named`.
pub fn can_access_member(
    thread: &mut Thread,
    from: ClassRef,
    named: ClassRef,
    holder: ClassRef,
    flags: u16,
) -> Result<bool> {
    if flags & access::PUBLIC != 0 || from == holder {
        return Ok(true);
    } else if flags & access::PRIVATE != 0 {
        return from.is_nestmate_of(thread, holder);
    }
    let is_related = flags & access::STATIC != 0 || named.is_subtype_of(from) || from.is_subtype_of(named);
    let is_heir = flags & access::PROTECTED != 0 && from.is_subtype_of(holder);
    Ok(from.shares_package_with(holder) || is_heir && is_related)
}
