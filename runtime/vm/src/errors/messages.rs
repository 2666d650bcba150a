//! Exceptions whose messages describe classes, worded as HotSpot words them.

use std::fmt::{self, Display, Write};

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

fn place(thread: &Thread, class: &Class) -> impl Display {
    fmt::from_fn(|text| {
        let module = class.module();
        match &module.name {
            Some(name) => write!(text, "module {name}")?,
            None => return write!(text, "unnamed module of loader {}", class.loader.describe(thread)),
        }
        let is_jdk = module.location.get().is_none_or(|location| location.starts_with("jrt:/"));
        if let Some(version) = module.version.get().filter(|_| !is_jdk) {
            write!(text, "@{version}")?;
        }
        write!(text, " of loader {}", class.loader.describe(thread))
    })
}

/// Says which module and loader a class is in.
pub fn locate(thread: &Thread, class: &Class) -> String {
    format!("{class} is in {}", place(thread, class))
}

pub fn locate_both(thread: &Thread, one: &Class, other: &Class) -> String {
    let mut text = String::with_capacity(super::USUAL_MESSAGE_SIZE);
    let _ = if one.module() == other.module() {
        write!(text, "{one} and {other} are in {}", place(thread, one))
    } else {
        write!(text, "{one} is in {}; {other} is in {}", place(thread, one), place(thread, other))
    };
    text
}

#[cold]
pub fn class_cast<T>(thread: &mut Thread, class: &Class, target: &Class) -> Result<T> {
    let places = locate_both(thread, class, target);
    super::CLASS_CAST.throw(thread, format_args!("class {class} cannot be cast to class {target} ({places})"))
}

pub fn not_implemented<T>(thread: &mut Thread, class: &Class, interface: &Class) -> Result<T> {
    let message = format!("Class {class} does not implement the requested interface {interface}");
    super::INCOMPATIBLE_CLASS_CHANGE.throw(thread, message)
}
