//! The thin-lock fast paths. The slow paths are the `MonitorEnter` and `MonitorExit` helpers.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use tubruk_abi::ThreadHead;
use tubruk_abi::object::{MARK, mark};
use tubruk_abi::thread::LOCK_STACK_SIZE;

use crate::{Address, Emitter, TRUSTED};

const COUNT: i32 = offset_of!(ThreadHead, lock_count) as i32;
const TOP: i32 = offset_of!(ThreadHead, locks) as i32;
const ENTRY: i32 = size_of::<usize>() as i32;

impl Emitter<'_> {
    /// Locks an object that is not null.
    pub fn lock(&mut self, object: Value, slow: Block) {
        let (thread, count, entries) = self.lock_stack();
        let full = self.ins().icmp_imm_u(IntCC::Equal, count, LOCK_STACK_SIZE as i64);
        self.branch_if(full, slow);
        let top = self.ins().load(I64, TRUSTED, entries, TOP);
        self.change_lock_state(top, object, mark::UNLOCKED, mark::THIN, slow);
        self.ins().store(TRUSTED, object, entries, TOP + ENTRY);
        let count = self.ins().iadd_imm_s(count, 1);
        self.ins().store(TRUSTED, count, thread, COUNT);
    }

    /// Unlocks an object that is not null.
    pub fn unlock(&mut self, object: Value, slow: Block) {
        let (thread, count, entries) = self.lock_stack();
        let top = self.ins().load(I64, TRUSTED, entries, TOP);
        self.branch_on(IntCC::NotEqual, top, object, slow);
        let below = self.ins().load(I64, TRUSTED, entries, TOP - ENTRY);
        self.change_lock_state(below, object, mark::THIN, mark::UNLOCKED, slow);
        let count = self.ins().iadd_imm_s(count, -1);
        self.ins().store(TRUSTED, count, thread, COUNT);
    }

    /// The thread, its lock count, and the thread moved on by that many entries.
    fn lock_stack(&mut self) -> (Value, Value, Value) {
        let thread = self.thread();
        let count = self.ins().load(I64, TRUSTED, thread, COUNT);
        let bytes = self.ins().ishl_imm_u(count, i64::from(ENTRY.ilog2()));
        (thread, count, self.ins().iadd(thread, bytes))
    }

    /// Changes the mark, unless `neighbour` on the lock stack shows that the entry is recursive.
    fn change_lock_state(&mut self, neighbour: Value, object: Value, from: u32, to: u32, slow: Block) {
        let done = self.next_block();
        self.branch_on(IntCC::Equal, neighbour, object, done);
        let seen = self.ins().load(I32, TRUSTED, object, MARK as i32);
        let rest = self.ins().band_imm_u(seen, i64::from(!mark::LOCK_MASK));
        let [expected, changed] =
            [from, to].map(|state| if state == 0 { rest } else { self.ins().bor_imm_u(rest, i64::from(state)) });
        let pointer = self.pointer(Address { base: object, offset: MARK as i32 });
        let found = self.ins().atomic_cas(TRUSTED, pointer, expected, changed);
        let swapped = self.ins().icmp(IntCC::Equal, found, expected);
        self.ins().brif(swapped, done, &[], slow, &[]);
        self.switch_to_block(done);
    }
}
