//! Builds a [`ClassFile`]'s tables of offsets in one pass over its bytes.

use std::borrow::Cow;

use crate::attribute::Attribute;
use crate::error::Truncated;
use crate::pool::tag;
use crate::reader::Reader;
use crate::{ClassFile, Mutf8, ParseError, ParseErrorKind, Version, format};

const MAGIC: u32 = 0xcafe_babe;

#[derive(Clone, Copy, Debug, Default)]
pub struct ParseOptions {
    /// Skips the format checks, as for the JDK's own classes.
    pub trusted: bool,
    pub enable_preview: bool,
}

impl ClassFile {
    pub fn parse(bytes: Cow<'static, [u8]>, options: ParseOptions) -> Result<Self, ParseError> {
        Self::parse_named(bytes, None, options)
    }

    /// Parses a class that was asked for by name. Messages use `expected` until the file has given its own name, and
    /// a file that gives another is refused.
    pub fn parse_named(
        bytes: Cow<'static, [u8]>,
        expected: Option<&Mutf8>,
        options: ParseOptions,
    ) -> Result<Self, ParseError> {
        let name = expected.unwrap_or(Mutf8::new(b"<Unknown>"));
        let mut reader = Reader::new(&bytes, 0);
        let (magic, minor, major) = (reader.u32()?, reader.u16()?, reader.u16()?);
        if magic != MAGIC {
            return Err(ParseError::format(format!("Incompatible magic value {magic} in class file {name}")));
        }
        let version = Version { major, minor };
        check_version(version, name, options.enable_preview)?;
        if u32::try_from(bytes.len()).is_err() {
            return Err(ParseError::format(format!("Class file {name} is too large")));
        }
        let constants = index_constants(&mut reader, name)?;
        let header = reader.position as u32;
        let mut class = Self {
            bytes,
            version,
            constants,
            header,
            members: Box::default(),
            field_count: 0,
            attributes: 0,
            bootstrap_methods: Box::default(),
        };
        if options.trusted {
            class.check_name(expected)?;
        } else {
            format::check(&class, name, expected)?;
        }
        class.index_members()?;
        class.index_bootstrap_methods()?;
        Ok(class)
    }

    pub(crate) fn check_name(&self, expected: Option<&Mutf8>) -> Result<(), ParseError> {
        match expected {
            Some(expected) if expected != self.name() => Err(ParseError {
                kind: ParseErrorKind::NoClassDefFound,
                message: format!("{expected} (wrong name: {})", self.name()),
            }),
            _ => Ok(()),
        }
    }

    fn index_members(&mut self) -> Result<(), Truncated> {
        let mut reader = Reader::new(&self.bytes, self.header as usize + 6);
        let interface_count = reader.u16()?;
        reader.take(2 * usize::from(interface_count))?;
        let mut members = Vec::new();
        let mut index_table = || {
            let count = reader.u16()?;
            members.reserve_exact(count.into());
            for _ in 0..count {
                members.push(reader.position as u32);
                reader.take(6)?;
                reader.skip_attributes()?;
            }
            Ok(count)
        };
        self.field_count = index_table()?;
        index_table()?;
        self.attributes = reader.position as u32;
        self.members = members.into();
        reader.skip_attributes()
    }

    fn index_bootstrap_methods(&mut self) -> Result<(), Truncated> {
        let Some(table) = self.attributes().find(Attribute::BootstrapMethods) else { return Ok(()) };
        let start = self.offset_of(table);
        let mut reader = Reader::new(table, 0);
        let offsets = (0..reader.u16()?).map(|_| {
            let offset = (start + reader.position) as u32;
            let (_handle, argument_count) = (reader.u16()?, reader.u16()?);
            reader.take(2 * usize::from(argument_count))?;
            Ok(offset)
        });
        self.bootstrap_methods = offsets.collect::<Result<_, _>>()?;
        Ok(())
    }
}

fn index_constants(reader: &mut Reader, name: &Mutf8) -> Result<Box<[u32]>, ParseError> {
    let count = usize::from(reader.u16()?);
    if count == 0 {
        return Err(ParseError::format(format!("Illegal constant pool size 0 in class file {name}")));
    }
    let mut offsets = vec![0; count];
    let mut index = 1;
    while index < count {
        offsets[index] = reader.position as u32;
        let length = match reader.u8()? {
            tag::UTF8 => reader.u16()?.into(),
            tag::CLASS | tag::STRING | tag::METHOD_TYPE | tag::MODULE | tag::PACKAGE => 2,
            tag::METHOD_HANDLE => 3,
            tag::INTEGER | tag::FLOAT | tag::FIELD..=tag::NAME_AND_TYPE | tag::DYNAMIC | tag::INVOKE_DYNAMIC => 4,
            tag::LONG | tag::DOUBLE if index + 1 == count => {
                return Err(ParseError::format(format!("Invalid constant pool entry {index} in class file {name}")));
            }
            tag::LONG | tag::DOUBLE => {
                index += 1;
                8
            }
            tag => return Err(ParseError::format(format!("Unknown constant tag {tag} in class file {name}"))),
        };
        reader.take(length)?;
        index += 1;
    }
    Ok(offsets.into())
}

fn check_version(version: Version, name: &Mutf8, enable_preview: bool) -> Result<(), ParseError> {
    const FIRST_WITH_PREVIEWS: u16 = 56;
    const PREVIEW: u16 = Version::PREVIEW_MINOR;
    const NEWEST: u16 = Version::NEWEST_MAJOR;
    let Version { major, minor } = version;
    let message = match (major, minor) {
        (Version::OLDEST_MAJOR..FIRST_WITH_PREVIEWS, _) | (FIRST_WITH_PREVIEWS..=NEWEST, 0) => return Ok(()),
        (NEWEST, PREVIEW) if enable_preview => return Ok(()),
        (NEWEST, PREVIEW) => format!(
            "Preview features are not enabled for {name} (class file version {major}.{minor}). \
             Try running with '--enable-preview'"
        ),
        (FIRST_WITH_PREVIEWS..NEWEST, PREVIEW) => format!(
            "{name} (class file version {major}.{minor}) was compiled with preview features that are unsupported. \
             This version of the Java Runtime only recognizes preview features for class file version {NEWEST}.{PREVIEW}"
        ),
        (FIRST_WITH_PREVIEWS..=NEWEST, _) => {
            format!("{name} (class file version {major}.{minor}) was compiled with an invalid non-zero minor version")
        }
        (..Version::OLDEST_MAJOR, _) => {
            format!("{name} (class file version {major}.{minor}) was compiled with an invalid major version")
        }
        _ => format!(
            "{name} has been compiled by a more recent version of the Java Runtime (class file version \
             {major}.{minor}), this version of the Java Runtime only recognizes class file versions up to {NEWEST}.0"
        ),
    };
    Err(ParseError { kind: ParseErrorKind::UnsupportedClassVersion, message })
}
