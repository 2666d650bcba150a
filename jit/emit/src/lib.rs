//! The meaning of Java's operations in Cranelift IR, written once for the interpreter's handlers and the compiler.
//!
//! Every operand is a [`Value`]: a handler loads it from its operation, and the compiler passes a constant, which is
//! folded here. An `int` is `I32`. References, class words, methods and offsets are `I64`.
//!
//! An operation with a slow path takes the block to branch to, and leaves the builder in the block where it succeeded.

mod allocation;
mod arithmetic;
mod calls;
mod locks;
mod memory;
mod snapshot;
mod subtypes;
mod target;

use std::ops::{Deref, DerefMut};

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, InstructionData, MemFlagsData, Opcode, Type, Value};
use cranelift_codegen::isa::{TargetFrontendConfig, TargetIsa};
use cranelift_frontend::FunctionBuilder;
use tubruk_abi::Format;

pub use calls::java_signature;
pub use memory::{Address, Kind};
pub use target::flags;

/// The flags of an access that cannot fault.
pub const TRUSTED: MemFlagsData = MemFlagsData::new().with_notrap();

/// A [`FunctionBuilder`] that also knows Java's operations.
pub struct Emitter<'f> {
    builder: FunctionBuilder<'f>,
    config: TargetFrontendConfig,
    target: target::Target,
    format: Format,
    signatures: calls::Signatures,
}

impl<'f> Emitter<'f> {
    pub fn new(builder: FunctionBuilder<'f>, isa: &dyn TargetIsa) -> Self {
        Self {
            builder,
            config: isa.frontend_config(),
            target: target::Target::of(isa),
            format: Format::current(),
            signatures: Default::default(),
        }
    }

    /// Seals every block and completes the function.
    pub fn finish(mut self) {
        self.builder.seal_all_blocks();
        self.builder.finalize(self.config);
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.func.dfg.value_type(value)
    }

    /// An integer constant, truncated to `ty`.
    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.ins().iconst(ty, value & (u64::MAX >> (64 - ty.bits())) as i64)
    }

    /// The sign-extended value of an integer constant.
    pub fn constant_of(&self, value: Value) -> Option<i64> {
        let unused_bits = 64u32.checked_sub(self.type_of(value).bits())?;
        match self.func.dfg.insts[self.func.dfg.value_def(value).inst()?] {
            InstructionData::UnaryImm { opcode: Opcode::Iconst, imm } => Some(imm.bits() << unused_bits >> unused_bits),
            _ => None,
        }
    }

    /// The operand of the instruction that defines `value`, if that is a unary one with this opcode.
    pub fn operand_of(&self, wanted: Opcode, value: Value) -> Option<Value> {
        match self.func.dfg.insts[self.func.dfg.value_def(value).inst()?] {
            InstructionData::Unary { opcode, arg } if opcode == wanted => Some(arg),
            _ => None,
        }
    }

    /// Zero-extends an integer to 64 bits.
    pub fn widen(&mut self, value: Value) -> Value {
        match (self.type_of(value), self.constant_of(value)) {
            (I64, _) => value,
            (_, Some(constant)) if constant >= 0 => self.int(I64, constant),
            _ => {
                let narrow = self.operand_of(Opcode::Uextend, value).unwrap_or(value);
                self.ins().uextend(I64, narrow)
            }
        }
    }

    pub fn cold_block(&mut self) -> Block {
        let block = self.create_block();
        self.set_cold_block(block);
        block
    }

    /// Goes to `target` if `condition` is not zero, and else on in a new block.
    pub fn branch_if(&mut self, condition: Value, target: Block) {
        let next = self.next_block();
        self.ins().brif(condition, target, &[], next, &[]);
        self.switch_to_block(next);
    }

    /// Goes to `target` if `condition` is zero, and else on in a new block.
    pub fn branch_unless(&mut self, condition: Value, target: Block) {
        let next = self.next_block();
        self.ins().brif(condition, next, &[], target, &[]);
        self.switch_to_block(next);
    }

    /// Goes to `target` if the comparison holds, and else on in a new block.
    pub fn branch_on(&mut self, condition: IntCC, left: Value, right: Value, target: Block) {
        let holds = self.ins().icmp(condition, left, right);
        self.branch_if(holds, target);
    }

    /// A block that is as cold as the current one.
    pub fn next_block(&mut self) -> Block {
        let cold = self.current_block().is_some_and(|block| self.func.layout.is_cold(block));
        if cold { self.cold_block() } else { self.create_block() }
    }
}

impl<'f> Deref for Emitter<'f> {
    type Target = FunctionBuilder<'f>;

    fn deref(&self) -> &Self::Target {
        &self.builder
    }
}

impl DerefMut for Emitter<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.builder
    }
}
