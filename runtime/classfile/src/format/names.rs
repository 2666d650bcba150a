//! The syntax of strings, names and descriptors (JVMS 4.2, 4.3 and 4.4.7).

use super::{Checked, Checker};
use crate::{Kind, Mutf8, ParseError};

const MAX_DIMENSIONS: usize = 255;

/// Before this version, names had to be Java identifiers.
const FREE_NAMES: u16 = 49;

pub(super) fn is_legal_text(mut bytes: &[u8], major: u16) -> bool {
    if bytes.iter().fold(true, |plain, &byte| plain & (byte as i8 > 0)) {
        return true;
    }
    let overlong_allowed = major <= 47;
    loop {
        bytes = match bytes {
            [] => return true,
            [1..0x80, rest @ ..] | [0xc0, 0x80, rest @ ..] => rest,
            [first @ 0xc0..0xe0, 0x80..0xc0, rest @ ..] if *first >= 0xc2 || overlong_allowed => rest,
            [first @ 0xe0..0xf0, second @ 0x80..0xc0, 0x80..0xc0, rest @ ..]
                if *first > 0xe0 || *second >= 0xa0 || overlong_allowed =>
            {
                rest
            }
            _ => return false,
        };
    }
}

/// Every character beyond ASCII counts as a letter, except spaces.
fn is_identifier(name: &[u8], slashes_allowed: bool) -> bool {
    let is_part = |unit: u16| match u8::try_from(unit) {
        Ok(b'/') => slashes_allowed,
        Ok(byte @ ..0x80) => byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0),
        _ => !char::from_u32(unit.into()).is_some_and(char::is_whitespace),
    };
    name.first().is_some_and(|first| !first.is_ascii_digit())
        && Mutf8::new(name).utf16().all(is_part)
        && !name.windows(2).any(|pair| pair == b"//")
}

fn is_unqualified(name: &[u8]) -> bool {
    !name.is_empty() && !name.iter().any(|byte| matches!(byte, b'.' | b';' | b'[' | b'/'))
}

impl Checker<'_> {
    fn is_simple_name(&self, name: &[u8]) -> bool {
        if self.major < FREE_NAMES { is_identifier(name, false) } else { is_unqualified(name) }
    }

    fn is_binary_name(&self, name: &[u8]) -> bool {
        if self.major < FREE_NAMES {
            is_identifier(name, true)
        } else {
            name.split(|&byte| byte == b'/').all(is_unqualified)
        }
    }

    /// What follows the field descriptor that `bytes` starts with, if it starts with one.
    fn after_type<'b>(&self, bytes: &'b [u8]) -> Checked<Option<&'b [u8]>> {
        let dimensions = bytes.iter().take_while(|&&byte| byte == b'[').count();
        require!(
            self,
            dimensions <= MAX_DIMENSIONS,
            "Array type descriptor has more than 255 dimensions in class file"
        );
        Ok(match &bytes[dimensions..] {
            [b'L', rest @ ..] => {
                let Some(end) = rest.iter().position(|&byte| byte == b';') else { return Ok(None) };
                let legal = self.is_binary_name(&rest[..end]);
                require!(
                    self,
                    legal || self.major < FREE_NAMES,
                    "Class name is empty or contains illegal character in descriptor in class file"
                );
                legal.then(|| &rest[end + 1..])
            }
            [letter, rest @ ..] if Kind::from_letter(*letter).is_some_and(|kind| kind != Kind::Void) => Some(rest),
            _ => None,
        })
    }

    fn is_type(&self, bytes: &[u8]) -> Checked<bool> {
        Ok(self.after_type(bytes)?.is_some_and(<[u8]>::is_empty))
    }

    pub(super) fn class_name(&self, name: &Mutf8) -> Checked {
        let bytes = name.as_bytes();
        let legal = if bytes.starts_with(b"[") { self.is_type(bytes)? } else { self.is_binary_name(bytes) };
        require!(self, legal, "Illegal class name \"{name}\" in class file");
        Ok(())
    }

    pub(super) fn field_name(&self, name: &Mutf8) -> Checked {
        require!(self, self.is_simple_name(name.as_bytes()), "Illegal field name \"{name}\" in class");
        Ok(())
    }

    pub(super) fn method_name(&self, name: &Mutf8) -> Checked {
        let legal = match name.as_bytes() {
            b"<init>" | b"<clinit>" => true,
            bytes => self.is_simple_name(bytes) && !bytes.iter().any(|byte| matches!(byte, b'<' | b'>')),
        };
        require!(self, legal, "Illegal method name \"{name}\" in class");
        Ok(())
    }

    pub(super) fn illegal_descriptor(&self, what: &str, name: &Mutf8, descriptor: &Mutf8) -> ParseError {
        ParseError::format(format!("{what} \"{name}\" in class {} has illegal signature \"{descriptor}\"", self.name))
    }

    pub(super) fn field_descriptor(&self, name: &Mutf8, descriptor: &Mutf8) -> Checked {
        if self.is_type(descriptor.as_bytes())? {
            Ok(())
        } else {
            Err(self.illegal_descriptor("Field", name, descriptor))
        }
    }

    pub(super) fn method_descriptor(&self, name: &Mutf8, descriptor: &Mutf8) -> Checked {
        let illegal = || self.illegal_descriptor("Method", name, descriptor);
        let mut rest = descriptor.as_bytes().strip_prefix(b"(").ok_or_else(illegal)?;
        while let Some(after) = self.after_type(rest)? {
            rest = after;
        }
        let result = rest.strip_prefix(b")").ok_or_else(illegal)?;
        if result == b"V" || self.is_type(result)? { Ok(()) } else { Err(illegal()) }
    }

    /// Initialisers return nothing, and a class initialiser takes nothing.
    pub(super) fn initialiser_descriptor(&self, name: &Mutf8, descriptor: &Mutf8) -> Checked {
        let legal = match name.as_bytes() {
            b"<clinit>" if self.major >= 51 => descriptor == "()V",
            [b'<', ..] => descriptor.as_bytes().ends_with(b"V"),
            _ => true,
        };
        if legal { Ok(()) } else { Err(self.illegal_descriptor("Method", name, descriptor)) }
    }
}
