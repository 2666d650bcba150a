//! What running programs cannot show: the barriers in the executable's own code, and the protection of its pages.

mod common;

use std::io::Read;

use common::{compile, executable, project_file, succeed, target_tool, tubruk};
use tubruk_abi::memory::{CODE, MAX_PAGE_SIZE};

/// How the mnemonics that a snapshot keeps begin.
const ORDERING: [&str; 7] = ["lda", "stl", "cas", "dmb", "lock", "xchg", "mfence"];

/// A symbol, and its ordering instructions on aarch64 and on x86-64.
const SNAPSHOTS: [(&str, &str, &str); 8] = [
    ("tubruk_interpreter_entry", "ldar", ""),
    ("tubruk_op_get_field_int_plain", "ldar", ""),
    ("tubruk_op_get_field_int_volatile", "ldar ldar", ""),
    ("tubruk_op_put_field_int_volatile", "ldar stlr", "xchg"),
    ("tubruk_op_new", "ldar dmb", ""),
    ("tubruk_op_return_constant", "dmb", ""),
    ("tubruk_op_monitor_enter", "ldaxr stlxr ldaxr stlxr", "lock lock"),
    ("tubruk_op_monitor_exit", "ldaxr stlxr ldaxr stlxr", "lock lock"),
];

fn is_aarch64() -> bool {
    let mut header = [0; 20];
    std::fs::File::open(executable()).unwrap().read_exact(&mut header).unwrap();
    header.ends_with(&libc::EM_AARCH64.to_le_bytes())
}

fn ordering_in(symbol: &str) -> String {
    let mut objdump = target_tool("objdump");
    // Handlers are assembled from bytes, which only `-D` takes for instructions on aarch64.
    objdump.args(["-D", "--section=.text", "--no-show-raw-insn"]);
    let listing = succeed(objdump.arg(format!("--disassemble={symbol}")).arg(executable()));
    let (_, body) = listing.stdout.split_once(&format!("<{symbol}>:")).unwrap_or_else(|| panic!("no {symbol}"));
    let mnemonics = body.lines().filter_map(|line| line.split_once(":\t")?.1.split_whitespace().next());
    mnemonics.filter(|name| ORDERING.iter().any(|start| name.starts_with(start))).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_executable_orders_memory_and_maintains_the_instruction_cache() {
    for (symbol, aarch64, x86_64) in SNAPSHOTS {
        assert_eq!(ordering_in(symbol), if is_aarch64() { aarch64 } else { x86_64 }, "{symbol}");
    }
    if is_aarch64() {
        let imports = succeed(target_tool("objdump").arg("--dynamic-syms").arg(executable()));
        assert!(imports.stdout.contains("__clear_cache"), "nothing calls libgcc's cache maintenance");
    }
}

#[test]
fn code_is_installed_in_whole_pages_of_any_size_that_are_never_writable() {
    let classes = compile(&[project_file("tests/machine/Mappings.java")], &[]);
    let outcome = succeed(tubruk().args(["-Xbatch", "--print-compilation", "-cp"]).arg(classes).arg("Mappings"));
    assert!(outcome.stdout.starts_with(if is_aarch64() { "aarch64 " } else { "amd64 " }), "{}", outcome.stdout);
    assert!(outcome.stderr.lines().any(|line| line.contains("Mappings::step") && line.contains("compiled to")));

    let mut code = Vec::new();
    for line in outcome.stdout.lines().skip(1) {
        let fields: Vec<_> = line.split(['-', ' ']).take(2).map(|it| usize::from_str_radix(it, 16).unwrap()).collect();
        let permissions = line.split(' ').nth(1).unwrap();
        assert!(!permissions.contains("wx"), "{line}");
        if CODE.contains(&fields[0]) && permissions.contains('x') {
            code.extend(fields);
        }
    }
    assert!(!code.is_empty() && code.iter().all(|bound| bound.is_multiple_of(MAX_PAGE_SIZE)), "{code:x?}");
}
