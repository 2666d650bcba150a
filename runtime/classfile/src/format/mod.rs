//! Format checks (JVMS 4.8) for untrusted classes. They run in file order, so that the first fault is the one reported.

/// Returns a `ClassFormatError` unless the condition holds. The message ends with the class's name.
macro_rules! require {
    ($checker:expr, $condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($checker.fault(format_args!($($message)+)));
        }
    };
}

mod attributes;
mod class_attributes;
mod code;
mod constants;
mod flags;
mod members;
mod names;

use std::fmt;

use rustc_hash::FxHashSet;

use crate::pool::tag;
use crate::reader::Reader;
use crate::{ClassFile, Mutf8, ParseError, ParseErrorKind, access};

type Checked<T = ()> = Result<T, ParseError>;

/// Only the constants of `class` are indexed yet.
struct Checker<'a> {
    class: &'a ClassFile,
    /// What messages call the class.
    name: &'a Mutf8,
    major: u16,
}

pub(crate) fn check(class: &ClassFile, name: &Mutf8, expected: Option<&Mutf8>) -> Checked {
    let mut checker = Checker { class, name, major: class.version.major };
    let mut reader = Reader::new(class.bytes(), class.header as usize);
    checker.constants()?;
    let (flags, this, superclass, interface_count) = (reader.u16()?, reader.u16()?, reader.u16()?, reader.u16()?);
    checker.class_flags(flags, access::OF_CLASS)?;
    checker.no_module_constants()?;
    require!(checker, checker.is_class(this), "Invalid this class index {this} in constant pool in class file");
    require!(checker, !checker.is_array(this), "Bad class name in class file");
    class.check_name(expected)?;
    checker.name = class.name();
    checker.superclass(superclass)?;
    checker.interfaces(&mut reader, interface_count)?;
    checker.fields(&mut reader)?;
    checker.methods(&mut reader)?;
    checker.class_attributes(&mut reader)?;
    require!(checker, reader.position == class.bytes().len(), "Extra bytes at the end of class file");
    Ok(())
}

impl Checker<'_> {
    #[cold]
    fn fault(&self, message: fmt::Arguments) -> ParseError {
        ParseError::format(format!("{message} {}", self.name))
    }

    fn not_a_class(&self) -> ParseError {
        let message = format!("{} is not a class because access_flag ACC_MODULE is set", self.name);
        ParseError { kind: ParseErrorKind::NoClassDefFound, message }
    }

    fn is_utf8(&self, index: u16) -> bool {
        self.class.tag(index) == tag::UTF8
    }

    fn is_class(&self, index: u16) -> bool {
        self.class.tag(index) == tag::CLASS
    }

    fn is_array(&self, class: u16) -> bool {
        self.class.class_name(class).as_bytes().starts_with(b"[")
    }

    fn superclass(&self, index: u16) -> Checked {
        let valid = if index == 0 { self.name == "java/lang/Object" } else { self.is_class(index) };
        require!(self, valid, "Invalid superclass index {index} in class file");
        require!(self, !self.is_array(index), "Bad superclass name in class file");
        let allowed = !self.class.is_interface() || self.class.class_name(index) == "java/lang/Object";
        require!(self, allowed, "Interfaces must have java.lang.Object as superclass in class file");
        Ok(())
    }

    fn interfaces(&self, reader: &mut Reader, count: u16) -> Checked {
        let mut seen = FxHashSet::default();
        for _ in 0..count {
            let index = reader.u16()?;
            require!(self, self.is_class(index), "Interface name has bad constant pool index {index} in class file");
            require!(self, !self.is_array(index), "Bad interface name in class file");
            let name = self.class.class_name(index);
            require!(self, seen.insert(name), "Duplicate interface name \"{name}\" in class file");
        }
        Ok(())
    }
}
