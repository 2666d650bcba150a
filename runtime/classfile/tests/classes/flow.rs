//! Inlined subroutines and the flow analyses, on small methods.

use tubruk_classfile::{Blocks, Body, ClassFile, Instruction, Liveness, ReferenceMap};

use crate::builder::*;
use crate::loader::verified;

/// The bcis that run, up to a return, when no conditional branch is taken and a throw finds its handler.
fn trace(class: &ClassFile) -> Vec<u32> {
    assert_eq!(verified(class), Ok(()));
    let body = Body::new(class, 0).unwrap();
    let (mut position, mut bcis) = (0, Vec::new());
    loop {
        bcis.push(body.original_bci(position));
        position = match body.at(position) {
            (Instruction::Return(_), _) => break,
            (Instruction::Goto(target), _) => target,
            (Instruction::Throw, _) => body.handlers().find(|handler| handler.covers(position)).unwrap().target,
            (_, next) => next,
        };
    }
    bcis.dedup();
    bcis
}

#[test]
fn each_call_of_a_subroutine_returns_to_its_own_caller() {
    let code = [JSR, 0, 7, JSR, 0, 4, RETURN, ASTORE_0, JSR, 0, 5, RET, 0, ASTORE_1, RET, 1];
    assert_eq!(trace(&Builder::new(49).run("()V", &code)), [0, 7, 8, 13, 14, 11, 3, 7, 8, 13, 14, 11, 6]);
}

#[test]
fn a_ret_may_leave_several_subroutines() {
    let code = [JSR, 0, 4, RETURN, ICONST_0, SWAP, ASTORE_0, POP, JSR, 0, 4, RETURN, ASTORE_1, RET, 0];
    assert_eq!(trace(&Builder::new(49).run("()V", &code)), [0, 4, 5, 6, 7, 8, 12, 13, 3]);
}

#[test]
fn handlers_are_copied_with_their_subroutine() {
    let mut builder = Builder::new(49);
    builder.handlers.push([8, 10, 10, 0]);
    let code = [JSR, 0, 7, JSR, 0, 4, RETURN, ASTORE_0, ACONST_NULL, ATHROW, POP, RET, 0];
    assert_eq!(trace(&builder.run("()V", &code)), [0, 7, 8, 9, 10, 11, 3, 7, 8, 9, 10, 11, 6]);
}

#[test]
fn jumping_out_of_a_subroutine_rejoins_the_caller() {
    let code = [JSR, 0, 4, RETURN, ASTORE_0, ICONST_0, IFEQ, 0xff, 0xfa, RET, 0];
    let class = Builder::new(49).run("()V", &code);
    assert_eq!(trace(&class), [0, 4, 5, 6, 9, 3]);
    let body = Body::new(&class, 0).unwrap();
    assert_eq!(body.instructions().filter(|(_, instruction)| *instruction == Instruction::ConstNull).count(), 1);
}

#[test]
fn a_slot_is_a_reference_only_if_it_is_on_every_path() {
    let code = [ALOAD_0, ASTORE_1, ALOAD_0, ICONST_0, IFEQ, 0, 5, ICONST_0, ISTORE_1, ARETURN, NOP];
    let class = Builder::new(49).run("([I)[I", &code);
    let body = Body::new(&class, 0).unwrap();
    let map = ReferenceMap::new(&body);
    let at = |position| {
        map.at(&body, position)
            .map(|state| (state.locals.iter().collect(), state.stack.iter().collect(), state.stack_depth))
    };
    assert_eq!([8, 9, 10].map(at), [Some((vec![0, 1], vec![0], 2)), Some((vec![0], vec![0], 1)), None]);
}

#[test]
fn a_handler_keeps_its_locals_alive() {
    let mut builder = Builder::new(49);
    builder.handlers.push([0, 3, 5, 0]);
    let class = builder.run("(II)I", &[ILOAD_0, ISTORE_1, NOP, ILOAD_0, IRETURN, ASTORE_2, ILOAD_1, IRETURN]);
    let body = Body::new(&class, 0).unwrap();
    let blocks = Blocks::new(&body);
    let liveness = Liveness::new(&body, &blocks);
    let live = |position| liveness.at(&body, &blocks, position).iter().collect::<Vec<_>>();
    assert_eq!([0, 3, 4, 5].map(live), [vec![0, 1], vec![0], vec![], vec![1]]);
}
