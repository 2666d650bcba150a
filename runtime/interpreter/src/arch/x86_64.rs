//! The stubs for x86-64.
//!
//! The thread is in r15. Java code takes rdi, rsi, rdx, rcx, r8 and r9, returns rax and rcx, and keeps rbx and r12 to
//! r14, as C does.

use std::mem::offset_of;

use tubruk_abi::call::REGISTER_ARGUMENTS;
use tubruk_abi::{MethodHead, ThreadHead};

use crate::format::frame::{Header, RebuiltFrame, Service};

pub const INTEGER_ARGUMENTS: usize = 6;
pub const FLOAT_ARGUMENTS: usize = 8;
pub const REGISTERS: usize = 16;
pub const SAVED_ANCHOR: isize = -16;

std::arch::global_asm!(
    include_str!("x86_64.s"),
    functions = sym crate::stubs::FUNCTIONS,
    stack_overflow = const Service::StackOverflow as usize,
    prepare = const Service::Prepare as usize,
    deoptimize = const Service::Deoptimize as usize,
    register_arguments = const REGISTER_ARGUMENTS,
    reserved_stack = const crate::stubs::RESERVED_STACK,
    poll = const offset_of!(ThreadHead, poll),
    stack_limit = const offset_of!(ThreadHead, stack_limit),
    anchor = const offset_of!(ThreadHead, anchor),
    result = const offset_of!(ThreadHead, result),
    arguments = const offset_of!(ThreadHead, arguments),
    entry = const offset_of!(MethodHead, entry),
    operations = const offset_of!(MethodHead, operations),
    frame_size = const offset_of!(MethodHead, frame_size),
    budget = const offset_of!(MethodHead, budget),
    argument_slots = const offset_of!(MethodHead, argument_slots),
    method = const offset_of!(Header, method),
    slots = const size_of::<Header>(),
    rebuilt_method = const offset_of!(RebuiltFrame, header.method),
);
