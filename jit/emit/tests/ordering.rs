//! Snapshots of the instructions that order memory or make calls. An emulator on x86-64 cannot show a missing barrier.

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{AtomicRmwOp, Block, InstBuilder, Value};
use cranelift_codegen::settings::{Configurable, Flags};
use cranelift_codegen::{Context, isa};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use tubruk_abi::{Helper, Leaf};
use tubruk_emit::{Address, Emitter, Kind, java_signature};

/// How the mnemonics that a snapshot keeps begin. Cranelift lists a loop of `ldaxr` and `stlxr` as one `atomic_..`.
const KEPT: [&str; 10] = ["ldar", "stlr", "str", "stur", "cas", "swp", "ldadd", "atomic", "dmb", "bl"];

struct Operands {
    at: Address,
    word: Value,
    int: Value,
    slow: Block,
}

/// The kept mnemonics of an operation on aarch64, with or without the atomic instructions of ARMv8.1.
fn snapshot(has_lse: bool, operation: impl FnOnce(&mut Emitter, Operands)) -> String {
    let mut isa = isa::lookup_by_name("aarch64-unknown-linux-gnu").unwrap();
    isa.set("has_lse", &has_lse.to_string()).unwrap();
    let isa = isa.finish(Flags::new(tubruk_emit::flags())).unwrap();
    let (mut context, mut scratch) = (Context::new(), FunctionBuilderContext::new());
    context.func.signature = java_signature(1);
    let mut emit = Emitter::new(FunctionBuilder::new(&mut context.func, &mut scratch), &*isa);
    let (entry, slow) = (emit.create_block(), emit.cold_block());
    emit.append_block_params_for_function_params(entry);
    emit.switch_to_block(entry);
    let [base, word] = emit.block_params(entry).try_into().unwrap();
    let int = emit.ins().ireduce(I32, word);
    operation(&mut emit, Operands { at: Address { base, offset: 16 }, word, int, slow });
    emit.ins().jump(slow, &[]);
    emit.switch_to_block(slow);
    emit.ins().return_(&[base, word]);
    emit.finish();

    context.set_disasm(true);
    let code = context.compile(&*isa, &mut ControlPlane::default()).unwrap();
    assert!(code.buffer.relocs().is_empty(), "nothing here may depend on the range of a branch");
    let lines = code.vcode.as_deref().unwrap().lines().filter(|line| line.starts_with(' ') && !line.contains("[sp"));
    let mnemonics = lines.filter_map(|line| line.split_whitespace().next());
    mnemonics.filter(|name| KEPT.iter().any(|start| name.starts_with(start))).collect::<Vec<_>>().join(" ")
}

#[test]
fn volatile_loads_acquire_and_volatile_stores_release() {
    for (kind, size) in [(Kind::Byte, "b"), (Kind::Char, "h"), (Kind::Int, ""), (Kind::Long, "")] {
        assert_eq!(snapshot(true, |emit, it| _ = emit.load_volatile(kind, it.at)), format!("ldar{size}"));
        let value = |it: &Operands| if kind == Kind::Long { it.word } else { it.int };
        assert_eq!(snapshot(true, |emit, it| emit.store_volatile(kind, it.at, value(&it))), format!("stlr{size}"));
    }
}

#[test]
fn the_card_is_marked_after_the_store() {
    assert_eq!(snapshot(true, |emit, it| emit.store(Kind::Reference, it.at, it.word)), "str strb");
    assert_eq!(snapshot(true, |emit, it| emit.store_volatile(Kind::Reference, it.at, it.word)), "stlr strb");
    let exchange = |emit: &mut Emitter, it: Operands| {
        emit.compare_and_exchange(Kind::Reference, it.at, it.at.base, it.word);
    };
    assert_eq!(snapshot(true, exchange), "casal strb");
}

#[test]
fn atomic_updates_acquire_and_release() {
    let update = |operation| snapshot(true, |emit, it| _ = emit.fetch_and(operation, Kind::Long, it.at, it.word));
    assert_eq!(update(AtomicRmwOp::Add), "ldaddal");
    assert_eq!(update(AtomicRmwOp::Xchg), "atomic_rmw_loop_xchg_64");
}

#[test]
fn locking_acquires_and_unlocking_releases() {
    assert_eq!(snapshot(true, |emit, it| emit.lock(it.word, it.slow)), "casal str str casal");
    assert_eq!(snapshot(true, |emit, it| emit.unlock(it.word, it.slow)), "casal str casal");
    assert_eq!(snapshot(false, |emit, it| emit.unlock(it.word, it.slow)), "atomic_cas_loop_32 str atomic_cas_loop_32");
}

#[test]
fn a_barrier_follows_the_header_of_a_new_object() {
    let instance = snapshot(true, |emit, it| {
        let size = emit.int(I64, 24);
        emit.allocate_instance(it.word, size, it.slow);
    });
    assert_eq!(instance, "str str dmb");
    let array = snapshot(true, |emit, it| {
        let shift = emit.int(I64, 2);
        emit.allocate_array(it.word, shift, it.int, it.slow);
    });
    assert_eq!(array, "str str str dmb");
}

#[test]
fn a_barrier_separates_final_fields_from_the_store_that_publishes_them() {
    let published = snapshot(true, |emit, it| {
        emit.store(Kind::Int, it.at, it.int);
        emit.release_fence();
        emit.store(Kind::Reference, Address { base: it.word, offset: 8 }, it.at.base);
    });
    assert_eq!(published, "str dmb str strb");
}

#[test]
fn calls_that_may_leave_the_code_cache_go_through_a_register() {
    assert_eq!(snapshot(true, |emit, it| _ = emit.call_method(&[it.word])), "blr");
    assert_eq!(snapshot(true, |emit, _| _ = emit.call_helper(Helper::Poll, &[])), "blr");
    assert_eq!(snapshot(true, |emit, it| _ = emit.call_leaf(Leaf::IsSubtype, &[it.int, it.int], Some(I32))), "blr");
}
