//! Which combinations of access flags are legal (JVMS 4.1, 4.5 and 4.6).

use super::{Checked, Checker};
use crate::access::*;
use crate::{Mutf8, ParseError};

fn has_one_visibility(flags: u16) -> bool {
    (flags & VISIBILITY).count_ones() <= 1
}

fn refuse_unless(legal: bool, message: impl FnOnce() -> String) -> Checked {
    if legal { Ok(()) } else { Err(ParseError::format(message())) }
}

impl Checker<'_> {
    /// Flags that Java 5 introduced mean nothing in older files.
    fn since_java_5(&self, flags: u16) -> u16 {
        if self.major >= 49 { flags } else { 0 }
    }

    pub(super) fn class_flags(&self, flags: u16, meaningful: u16) -> Checked {
        if flags & MODULE != 0 && self.major >= 53 {
            return Err(self.not_a_class());
        }
        let flags = self.class.complete_flags(flags & meaningful);
        let legal = if flags & INTERFACE != 0 {
            flags & (ABSTRACT | FINAL | self.since_java_5(SUPER | ENUM)) == ABSTRACT
        } else {
            flags & (ABSTRACT | FINAL) != ABSTRACT | FINAL && flags & self.since_java_5(ANNOTATION) == 0
        };
        refuse_unless(legal, || format!("Illegal class modifiers in class {}: 0x{flags:X}", self.name))
    }

    pub(super) fn field_flags(&self, flags: u16) -> Checked {
        let legal = if self.class.is_interface() {
            flags & (VISIBILITY | STATIC | FINAL | VOLATILE | TRANSIENT | self.since_java_5(ENUM))
                == PUBLIC | STATIC | FINAL
        } else {
            has_one_visibility(flags) && flags & (FINAL | VOLATILE) != FINAL | VOLATILE
        };
        refuse_unless(legal, || format!("Illegal field modifiers in class {}: 0x{flags:X}", self.name))
    }

    pub(super) fn method_flags(&self, flags: u16, name: &Mutf8) -> Checked {
        let lacks = |forbidden: u16| flags & forbidden == 0;
        let strict = if self.major < 61 { STRICT } else { 0 };
        let legal = match (self.class.is_interface(), self.major) {
            (true, 52..) => {
                matches!(flags & VISIBILITY, PUBLIC | PRIVATE)
                    && lacks(NATIVE | FINAL | SYNCHRONIZED)
                    && (lacks(ABSTRACT) || lacks(PRIVATE | STATIC | strict))
            }
            (true, _) => {
                flags & (PUBLIC | ABSTRACT) == PUBLIC | ABSTRACT
                    && lacks(STATIC | FINAL | NATIVE | self.since_java_5(PRIVATE | PROTECTED | SYNCHRONIZED | STRICT))
            }
            _ if !has_one_visibility(flags) => false,
            _ if name == "<init>" => {
                lacks(STATIC | FINAL | SYNCHRONIZED | NATIVE | ABSTRACT | self.since_java_5(BRIDGE))
            }
            _ => lacks(ABSTRACT) || lacks(FINAL | NATIVE | PRIVATE | STATIC | self.since_java_5(SYNCHRONIZED | strict)),
        };
        refuse_unless(legal, || format!("Method {name} in class {} has illegal modifiers: 0x{flags:X}", self.name))
    }
}
