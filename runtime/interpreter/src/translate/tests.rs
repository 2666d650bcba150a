//! Which operations short methods become, and where deoptimisation puts their values.

use tubruk_abi::Completion;
use tubruk_classfile::{ClassFile, ParseOptions};

use crate::format::frame::RebuiltFrame;
use crate::format::handler::Handler::{self, *};
use crate::format::handler::{Comparison, Direction, Number, Operator, Relation, Storage};
use crate::{Activation, BranchProfile, Code, rebuild};

const ICONST_1: u8 = 4;
const LCONST_0: u8 = 9;
const ILOAD_0: u8 = 26;
const ILOAD_1: u8 = 27;
const LLOAD_2: u8 = 32;
const ALOAD: u8 = 25;
const ISTORE_0: u8 = 59;
const ISTORE_1: u8 = 60;
const DUP: u8 = 89;
const SWAP: u8 = 95;
const IADD: u8 = 96;
const ISUB: u8 = 100;
const INEG: u8 = 116;
const IINC: u8 = 132;
const LCMP: u8 = 148;
const IFLT: u8 = 155;
const IF_ICMPGE: u8 = 162;
const GOTO: u8 = 167;
const IRETURN: u8 = 172;
const ARRAYLENGTH: u8 = 190;
const MONITORENTER: u8 = 194;
const MONITOREXIT: u8 = 195;

/// The first slot of the operand stack, after five locals and the lock.
const STACK: u16 = 6;

/// A class whose one method is `static int m(int, int, long, int[])`.
fn class(code: &[u8]) -> ClassFile {
    let mut bytes = vec![0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, 49, 0, 8];
    for text in ["T", "java/lang/Object", "m", "(IIJ[I)I", "Code"] {
        bytes.extend([1, 0, text.len() as u8].iter().chain(text.as_bytes()));
    }
    bytes.extend([7, 0, 1, 7, 0, 2]);
    let length = code.len() as u16;
    let class = [0, 6, 7, 0, 0, 1];
    let method = [8, 3, 4, 1, 5, 0, 12 + length, 4, 5, 0, length];
    bytes.extend(class.iter().chain(&method).flat_map(|word: &u16| word.to_be_bytes()));
    bytes.extend(code.iter().chain(&[0; 6]));
    ClassFile::parse(bytes.into(), ParseOptions { trusted: true, enable_preview: false }).unwrap()
}

fn words(code: &Code) -> impl Iterator<Item = usize> {
    // SAFETY: nothing runs the code.
    code.words.iter().map(|word| unsafe { *word.get() } as usize)
}

fn is_handler(word: usize) -> bool {
    word.abs_diff(Move.address()) < 1 << 20
}

fn handler_at(address: usize) -> Handler {
    Handler::all()[crate::handlers::index_at(address)]
}

fn handlers(bytecode: &[u8]) -> Vec<Handler> {
    words(&Code::new(class(bytecode).method(0), 0)).filter(|&word| is_handler(word)).map(handler_at).collect()
}

/// Resumes at `position`. Yields the code, the frame's slots and the first handler to run.
fn resume(bytecode: &[u8], position: u32, slots: &[(u16, u64)]) -> (Code, Vec<u64>, Handler) {
    let class = class(bytecode);
    let (method, slots) = (class.method(0), slots.to_vec());
    let code = Code::new(method, 0);
    let activation = Activation { address: 0, method, code: &code, position, in_call: false, is_lost: false, slots };
    // SAFETY: the description lasts until this thread's next one.
    let (slots, next) = unsafe {
        let frame = &*(rebuild(&[activation], Completion { value: 0, thrown: 0 }) as *const RebuiltFrame);
        (std::slice::from_raw_parts(frame.slots, frame.slot_count).to_vec(), *(frame.next as *const usize))
    };
    (code, slots, handler_at(next))
}

const RETURN: Handler = Return(Storage::Long);
const ADD: Handler = Binary(Number::Int, Operator::Add);
const ADD_IMMEDIATE: Handler = BinaryImmediate(Number::Int, Operator::Add);
const LONG_BRANCH: &[u8] = &[LLOAD_2, LCONST_0, LCMP, IFLT, 0, 5, ILOAD_0, IRETURN, ICONST_1, IRETURN];

#[test]
fn loads_constants_and_stores_vanish() {
    assert_eq!(handlers(&[ILOAD_0, ILOAD_1, IADD, ISTORE_0, ILOAD_0, IRETURN]), [ADD, RETURN]);
    assert_eq!(handlers(&[ICONST_1, ILOAD_1, IADD, DUP, ISTORE_0, IRETURN]), [ADD_IMMEDIATE, RETURN]);
}

#[test]
fn an_old_value_is_moved_before_its_local_is_overwritten() {
    assert_eq!(handlers(&[ILOAD_0, IINC, 0, 1, IRETURN]), [Move, ADD_IMMEDIATE, RETURN]);
    assert_eq!(handlers(&[ILOAD_0, ILOAD_1, INEG, ISTORE_0, IRETURN]), [Negate(Number::Int), Move, Move, RETURN]);
}

#[test]
fn only_computed_values_are_moved_by_a_swap() {
    let (negate, subtract) = (Negate(Number::Int), Binary(Number::Int, Operator::Subtract));
    assert_eq!(handlers(&[ILOAD_0, ILOAD_1, SWAP, ISUB, IRETURN]), [subtract, RETURN]);
    let computed = [ILOAD_0, INEG, ILOAD_1, INEG, SWAP, ISUB, IRETURN];
    assert_eq!(handlers(&computed), [negate, negate, Move, Move, Move, subtract, RETURN]);
}

#[test]
fn a_comparison_fuses_with_its_branch() {
    let branch = Branch(Comparison::LongImmediate, Relation::Less, Direction::Forward);
    assert_eq!(handlers(LONG_BRANCH), [branch, RETURN, ReturnConstant]);
}

#[test]
fn an_empty_counted_loop_is_two_operations() {
    let code = [ILOAD_0, ILOAD_1, IF_ICMPGE, 0, 9, IINC, 0, 1, GOTO, 0xff, 0xf8, ILOAD_0, IRETURN];
    let test = Branch(Comparison::Int, Relation::GreaterOrEqual, Direction::Forward);
    assert_eq!(handlers(&code), [test, IncrementAndLoop, RETURN]);
}

#[test]
fn neighbours_share_a_handler() {
    let code = Code::new(class(&[ILOAD_0, ILOAD_1, IADD, IRETURN]).method(0), 0);
    let handlers: Vec<usize> = words(&code).filter(|&word| is_handler(word)).collect();
    assert_eq!(handlers, [crate::handlers::pair(ADD.index(), RETURN.index()).unwrap(), RETURN.address()]);
}

#[test]
fn only_unbalanced_monitors_are_tracked() {
    let tracks = |between: &[u8]| {
        let code = [&[ALOAD, 4, MONITORENTER], between, &[IRETURN]].concat();
        Code::new(class(&code).method(0), 0).tracks_monitors()
    };
    assert!(!tracks(&[ILOAD_0, ALOAD, 4, MONITOREXIT]));
    assert!(tracks(&[ILOAD_0]));
    assert!(tracks(&[ALOAD, 4, ARRAYLENGTH, ALOAD, 4, MONITOREXIT]), "an exception would leave the monitor held");
}

#[test]
fn resuming_puts_an_operand_back_in_its_dead_local() {
    let (_, slots, next) = resume(&[ILOAD_0, ILOAD_1, IADD, IRETURN], 2, &[(STACK, 7), (STACK + 1, 8)]);
    assert_eq!((&slots[..2], next), (&[7, 8][..], ADD));
}

#[test]
fn resuming_runs_a_store_that_has_no_operation() {
    let (_, slots, next) = resume(&[ILOAD_0, INEG, DUP, ISTORE_1, IRETURN], 2, &[(STACK, 9)]);
    assert_eq!((slots[1], next), (9, RETURN));
}

#[test]
fn resuming_takes_and_counts_a_fused_branch() {
    let (code, _, next) = resume(LONG_BRANCH, 3, &[(STACK, u64::from(u32::MAX))]);
    assert_eq!(next, ReturnConstant);
    assert_eq!(code.profile().branch(3), Some(BranchProfile { taken: 1, not_taken: 0 }));
    assert_eq!(resume(LONG_BRANCH, 3, &[(STACK, 1)]).2, RETURN);
}
