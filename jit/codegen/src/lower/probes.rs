//! The counters of probing code. Threads update them without synchronisation.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{self as clif, InstBuilder};
use tubruk_code::Target;
use tubruk_emit::TRUSTED;
use tubruk_ir::Node;
use tubruk_ir::probe::{CLASS_ROWS, row};

use super::Lowering;

/// Fibonacci hashing.
const MULTIPLIER: i32 = 0x9e37_79b1_u32 as i32;

fn offset(counter: u32) -> i32 {
    (counter * u32::BITS / 8) as i32
}

impl Lowering<'_> {
    pub fn count(&mut self, counter: u32) {
        let (counters, one) = (self.symbol(Target::Counters, 0), self.emit.int(I32, 1));
        self.increase(counters, counter, one);
    }

    pub fn count_class(&mut self, first: u32, node: &Node) {
        let [class] = self.inputs(node);
        let hash = self.emit.ins().imul_imm_s(class, i64::from(MULTIPLIER));
        let index = self.emit.ins().ushr_imm_u(hash, i64::from(u32::BITS - CLASS_ROWS.ilog2()));
        let bytes = self.emit.ins().imul_imm_s(index, i64::from(offset(row::LENGTH)));
        let (counters, bytes) = (self.symbol(Target::Counters, 0), self.emit.widen(bytes));
        let base = self.emit.ins().iadd(counters, bytes);
        let last = self.emit.ins().load(I32, TRUSTED, base, offset(first + row::CLASS));
        self.emit.ins().store(TRUSTED, class, base, offset(first + row::CLASS));
        let differs = self.emit.ins().icmp(IntCC::NotEqual, last, class);
        let (changes, one) = (self.emit.ins().uextend(I32, differs), self.emit.int(I32, 1));
        self.increase(base, first + row::CHANGES, changes);
        self.increase(base, first + row::COUNT, one);
    }

    fn increase(&mut self, base: clif::Value, counter: u32, amount: clif::Value) {
        let count = self.emit.ins().load(I32, TRUSTED, base, offset(counter));
        let count = self.emit.ins().iadd(count, amount);
        self.emit.ins().store(TRUSTED, count, base, offset(counter));
    }
}
