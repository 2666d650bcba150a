//! Reads `lib/modules` in place, through the perfect hash that indexes it.
//!
//! The file is a header, a redirect table, a table of location offsets, the locations, a string pool and the
//! resources. A location is a list of attributes that give a resource's name, offset and size.

use std::borrow::Cow;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;

use crate::libjimage::Decompressor;
use crate::{BootError, Jdk, bytes_at, map_file, string_at};

const MAGIC: usize = 0xCAFE_DADA;
const VERSION: usize = 0x0001_0000;
const HEADER_SIZE: usize = 28;
const HASH_PRIME: u32 = 0x0100_0193;

/// Attribute values by kind.
type Location = [usize; 8];
const MODULE: usize = 1;
const PARENT: usize = 2;
const BASE: usize = 3;
const EXTENSION: usize = 4;
const OFFSET: usize = 5;
const COMPRESSED_SIZE: usize = 6;
const SIZE: usize = 7;

pub(crate) struct Image {
    jdk: Jdk,
    file: File,
    pub(crate) bytes: &'static [u8],
    redirects: &'static [[u8; 4]],
    offsets: &'static [[u8; 4]],
    locations: &'static [u8],
    strings: &'static [u8],
    resources: &'static [u8],
    decompressor: OnceLock<Option<Decompressor>>,
}

impl Image {
    /// The mapping lasts as long as the process, since the class library reads it too.
    pub(crate) fn open(jdk: &Jdk) -> Result<Self, BootError> {
        let path = jdk.image();
        let data = Box::leak(Box::new(map_file(&path)?));
        let file = File::open(&path).map_err(|cause| BootError::Unreadable { path: path.clone(), cause })?;
        Self::parse(jdk, file, data).ok_or(BootError::Malformed { path, format: "module image" })
    }

    fn parse(jdk: &Jdk, file: File, data: &'static [u8]) -> Option<Self> {
        let header = |field: usize| word_at(data, field * 4);
        if (header(0)?, header(1)?) != (MAGIC, VERSION) || header(4)? == 0 {
            return None;
        }
        let mut rest = data.get(HEADER_SIZE..)?;
        Some(Self {
            jdk: jdk.clone(),
            file,
            bytes: data,
            redirects: rest.split_off(..header(4)? * 4)?.as_chunks().0,
            offsets: rest.split_off(..header(4)? * 4)?.as_chunks().0,
            locations: rest.split_off(..header(5)?)?,
            strings: rest.split_off(..header(6)?)?,
            resources: rest,
            decompressor: OnceLock::new(),
        })
    }

    /// The resource `/module/name` followed by `suffix`.
    pub(crate) fn find(&self, module: &str, name: &[u8], suffix: &[u8]) -> Option<Cow<'static, [u8]>> {
        let location = self.locate(&[b"/", module.as_bytes(), b"/", name, suffix])?;
        if location[COMPRESSED_SIZE] == 0 {
            return self.resources.get(location[OFFSET]..)?.get(..location[SIZE]).map(Cow::Borrowed);
        }
        let open = || Decompressor::open(&self.jdk).inspect_err(|error| eprintln!("Error: {error}")).ok();
        self.decompressor.get_or_init(open).as_ref()?.read(module, &[name, suffix].concat()).map(Cow::Owned)
    }

    /// As [`Image::find`], but reads a copy. A page fault would map many neighbours, which then count as memory.
    pub(crate) fn read(&self, module: &str, name: &[u8], suffix: &[u8]) -> Option<Vec<u8>> {
        let mapped = match self.find(module, name, suffix)? {
            Cow::Borrowed(mapped) => mapped,
            Cow::Owned(inflated) => return Some(inflated),
        };
        let (mut bytes, offset) = (vec![0; mapped.len()], mapped.as_ptr().addr() - self.bytes.as_ptr().addr());
        Some(self.file.read_exact_at(&mut bytes, offset as u64).map_or_else(|_| mapped.to_vec(), |()| bytes))
    }

    pub(crate) fn module_of_package(&self, package: &[u8]) -> Option<&'static str> {
        let dotted: Vec<u8> = package.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
        // Each module with this folder has a pair of words: whether the folder is empty, and the module's name.
        let modules = self.find("packages", &dotted, b"")?;
        let owner = modules.chunks_exact(8).find(|pair| word_at(pair, 0) == Some(0))?;
        str::from_utf8(string_at(self.strings, word_at(owner, 4)?)?).ok()
    }

    fn locate(&self, path: &[&[u8]]) -> Option<Location> {
        let bytes = || path.iter().copied().flatten();
        let slot = |seed: u32| {
            let hash = bytes().fold(seed, |hash, &byte| hash.wrapping_mul(HASH_PRIME) ^ u32::from(byte));
            (hash & 0x7FFF_FFFF) as usize % self.redirects.len()
        };
        let index = match i32::from_ne_bytes(self.redirects[slot(HASH_PRIME)]) {
            0 => return None,
            direct @ ..0 => !direct as usize,
            seed => slot(seed as u32),
        };
        let location = self.location_at(u32::from_ne_bytes(*self.offsets.get(index)?) as usize)?;
        // The hash is perfect only over the names present: any other name lands on some unrelated location.
        self.path_of(&location)?.into_iter().flatten().eq(bytes()).then_some(location)
    }

    fn location_at(&self, offset: usize) -> Option<Location> {
        let mut location = Location::default();
        let mut rest = self.locations.get(offset..)?;
        loop {
            let tag = usize::from(*rest.split_off_first()?);
            let (kind, length) = (tag >> 3, (tag & 7) + 1);
            if kind == 0 {
                return Some(location);
            }
            let big_endian = rest.split_off(..length)?;
            *location.get_mut(kind)? = big_endian.iter().fold(0, |value, &byte| value << 8 | usize::from(byte));
        }
    }

    fn path_of(&self, location: &Location) -> Option<[&'static [u8]; 8]> {
        let part = |kind: usize| string_at(self.strings, location[kind]);
        let (module, parent, base, extension) = (part(MODULE)?, part(PARENT)?, part(BASE)?, part(EXTENSION)?);
        let mark = |text: &'static [u8], of: &[u8]| if of.is_empty() { b"" } else { text };
        let slash = |of| mark(b"/", of);
        Some([slash(module), module, slash(module), parent, slash(parent), base, mark(b".", extension), extension])
    }
}

fn word_at(data: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_ne_bytes(bytes_at(data, offset)?) as usize)
}
