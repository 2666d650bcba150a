//! The little of 64-bit ELF that the filler needs: a library's imports, and a library of nothing but symbols.

use std::mem::offset_of;

use libc::{Elf64_Ehdr, Elf64_Phdr, Elf64_Shdr, Elf64_Sym};

use crate::{bytes_at, string_at};

const IDENTITY: &[u8] = b"\x7fELF\x02\x01\x01";
const MACHINE: u16 = if cfg!(target_arch = "aarch64") { libc::EM_AARCH64 } else { libc::EM_X86_64 };
const SECTION_DYNAMIC_SYMBOLS: u32 = 11;
const SECTION_UNDEFINED: u16 = 0;
const SECTION_ABSOLUTE: u16 = 0xFFF1;
const GLOBAL_FUNCTION: u8 = 0x12;
const DT_NULL: u64 = 0;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_STRSZ: u64 = 10;
const DT_SYMENT: u64 = 11;
const HASH_BUCKETS: usize = 251;

macro_rules! read {
    ($data:expr, $record:ident . $field:ident : $type:ty) => {
        <$type>::from_le_bytes(bytes_at($data, offset_of!($record, $field))?)
    };
}

/// Appends each value in little-endian order.
macro_rules! put {
    ($out:expr; $($value:expr),+) => {{ $($out.extend($value.to_le_bytes());)+ }};
}

/// The names of the undefined dynamic symbols.
pub(crate) fn imports(file: &[u8]) -> Option<Vec<&[u8]>> {
    if !file.starts_with(IDENTITY) {
        return None;
    }
    let table = file.get(read!(file, Elf64_Ehdr.e_shoff: u64) as usize..)?;
    let count = read!(file, Elf64_Ehdr.e_shnum: u16);
    let sections: Vec<_> = table.chunks_exact(size_of::<Elf64_Shdr>()).take(count.into()).collect();
    let contents = |section: &[u8]| {
        let start = read!(section, Elf64_Shdr.sh_offset: u64) as usize;
        file.get(start..)?.get(..read!(section, Elf64_Shdr.sh_size: u64) as usize)
    };
    let kind = |section: &[u8]| Some(read!(section, Elf64_Shdr.sh_type: u32));
    let symbols = sections.iter().find(|section| kind(section) == Some(SECTION_DYNAMIC_SYMBOLS))?;
    let strings = contents(sections.get(read!(symbols, Elf64_Shdr.sh_link: u32) as usize)?)?;
    let import = |symbol: &[u8]| match read!(symbol, Elf64_Sym.st_shndx: u16) {
        SECTION_UNDEFINED => string_at(strings, read!(symbol, Elf64_Sym.st_name: u32) as usize),
        _ => None,
    };
    Some(contents(symbols)?.chunks_exact(size_of::<Elf64_Sym>()).filter_map(import).collect())
}

/// A shared library that defines each name as an absolute address. It holds no code and no versions, and the linker
/// accepts an unversioned definition for a versioned import.
pub(crate) fn library_defining(symbols: &[(&[u8], usize)]) -> Vec<u8> {
    const SEGMENTS: usize = 3;
    const DYNAMIC_START: usize = size_of::<Elf64_Ehdr>() + SEGMENTS * size_of::<Elf64_Phdr>();
    const DYNAMIC_SIZE: usize = 6 * 16;
    const SYMBOLS_START: usize = DYNAMIC_START + DYNAMIC_SIZE;

    let mut table = vec![0; size_of::<Elf64_Sym>()];
    let mut strings = vec![0];
    for &(name, address) in symbols {
        put!(table; strings.len() as u32, GLOBAL_FUNCTION, 0u8, SECTION_ABSOLUTE, address as u64, 0u64);
        strings.extend(name);
        strings.push(0);
    }
    let hash = hash_table(symbols);
    let hash_start = SYMBOLS_START + table.len();
    let strings_start = hash_start + hash.len();

    let mut file = IDENTITY.to_vec();
    file.resize(libc::EI_NIDENT, 0);
    put!(file; libc::ET_DYN, MACHINE, libc::EV_CURRENT, 0u64, size_of::<Elf64_Ehdr>() as u64, 0u64, 0u32);
    put!(file; size_of::<Elf64_Ehdr>() as u16, size_of::<Elf64_Phdr>() as u16, SEGMENTS as u16, 0u16, 0u16, 0u16);
    // Without the last segment the linker would make every stack executable.
    let segments: [_; SEGMENTS] = [
        (libc::PT_LOAD, 0, strings_start + strings.len()),
        (libc::PT_DYNAMIC, DYNAMIC_START, DYNAMIC_SIZE),
        (libc::PT_GNU_STACK, 0, 0),
    ];
    for (kind, start, size) in segments {
        put!(file; kind, libc::PF_R | libc::PF_W, start, start, start, size, size, 0x1_0000u64);
    }
    put!(file; DT_HASH, hash_start, DT_SYMTAB, SYMBOLS_START, DT_SYMENT, size_of::<Elf64_Sym>());
    put!(file; DT_STRTAB, strings_start, DT_STRSZ, strings.len(), DT_NULL, 0u64);
    [file, table, hash, strings].concat()
}

/// The System V hash table; symbol 0 is the null symbol, which also ends a chain.
fn hash_table(symbols: &[(&[u8], usize)]) -> Vec<u8> {
    let mut buckets = [0; HASH_BUCKETS];
    let mut chains = vec![0];
    for (name, _) in symbols {
        let hash = name.iter().fold(0u32, |hash, &byte| {
            let hash = (hash << 4).wrapping_add(byte.into());
            (hash ^ (hash >> 24 & 0xF0)) & 0x0FFF_FFFF
        });
        let index = chains.len() as u32;
        chains.push(std::mem::replace(&mut buckets[hash as usize % HASH_BUCKETS], index));
    }
    let counts = [HASH_BUCKETS as u32, chains.len() as u32];
    counts.into_iter().chain(buckets).chain(chains).flat_map(u32::to_le_bytes).collect()
}
