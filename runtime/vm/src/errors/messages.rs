//! Exceptions whose messages describe classes, worded as HotSpot words them.

use tubruk_classfile::access;

use crate::{Class, Result, Thread};

pub fn kind_of(class: &Class) -> &'static str {
    if class.is_interface() {
        "interface"
    } else if class.flags & access::ABSTRACT != 0 {
        "abstract class"
    } else {
        "class"
    }
}

fn place(thread: &Thread, class: &Class) -> String {
    let module = class.module();
    let is_jdk = module.location.get().is_none_or(|location| location.starts_with("jrt:/"));
    let version = module.version.get().filter(|_| !is_jdk).map_or_else(String::new, |version| format!("@{version}"));
    let name = module.name.as_ref().map_or_else(|| "unnamed module".into(), |name| format!("module {name}{version}"));
    format!("{name} of loader {}", class.loader.describe(thread))
}

/// Says which module and loader a class is in.
pub fn locate(thread: &Thread, class: &Class) -> String {
    format!("{class} is in {}", place(thread, class))
}

pub fn locate_both(thread: &Thread, one: &Class, other: &Class) -> String {
    if one.module() == other.module() {
        format!("{one} and {other} are in {}", place(thread, one))
    } else {
        format!("{}; {}", locate(thread, one), locate(thread, other))
    }
}

pub fn class_cast<T>(thread: &mut Thread, class: &Class, target: &Class) -> Result<T> {
    let places = locate_both(thread, class, target);
    super::CLASS_CAST.throw(thread, format_args!("class {class} cannot be cast to class {target} ({places})"))
}

pub fn not_implemented<T>(thread: &mut Thread, class: &Class, interface: &Class) -> Result<T> {
    let message = format!("Class {class} does not implement the requested interface {interface}");
    super::INCOMPATIBLE_CLASS_CHANGE.throw(thread, message)
}
