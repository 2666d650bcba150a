//! The inline paths of biased, thin and inflated locks. The slow paths are the `MonitorEnter` and `MonitorExit` helpers.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use tubruk_abi::object::{MARK, mark};
use tubruk_abi::thread::LOCK_STACK_SIZE;
use tubruk_abi::{ClassHead, ThreadHead};

use crate::{Address, Emitter, TRUSTED};

const COUNT: i32 = offset_of!(ThreadHead, lock_count) as i32;
const TOP: i32 = offset_of!(ThreadHead, locks) as i32;
const ENTRY: i32 = size_of::<usize>() as i32;

#[derive(Clone, Copy, PartialEq)]
enum Change {
    Lock,
    Unlock,
}

impl Emitter<'_> {
    /// Locks an object that is not null.
    pub fn lock(&mut self, object: Value, slow: Block) {
        let (thread, count, entries) = self.lock_stack();
        let full = self.ins().icmp_imm_u(IntCC::Equal, count, LOCK_STACK_SIZE as i64);
        self.branch_if(full, slow);
        self.change_lock_state(object, (entries, TOP), Change::Lock, slow);
        self.ins().store(TRUSTED, object, entries, TOP + ENTRY);
        let count = self.ins().iadd_imm_s(count, 1);
        self.ins().store(TRUSTED, count, thread, COUNT);
    }

    /// Unlocks an object that is not null.
    pub fn unlock(&mut self, object: Value, slow: Block) {
        let (thread, count, entries) = self.lock_stack();
        let top = self.ins().load(I64, TRUSTED, entries, TOP);
        self.branch_on(IntCC::NotEqual, top, object, slow);
        self.change_lock_state(object, (entries, TOP - ENTRY), Change::Unlock, slow);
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

    /// Changes the mark or the monitor's word. There is no need if the object is biased to the thread, or if the
    /// neighbouring entry of the lock stack shows that this one is recursive.
    fn change_lock_state(&mut self, object: Value, neighbour: (Value, i32), change: Change, slow: Block) {
        let (inflated, done) = (self.cold_block(), self.next_block());
        let (seen, thread) = (self.ins().load(I32, TRUSTED, object, MARK as i32), self.thread());
        let state = self.ins().band_imm_u(seen, i64::from(!mark::COLLECTOR_BITS));
        let bias = self.ins().load(I32, TRUSTED, thread, offset_of!(ThreadHead, bias) as i32);
        self.branch_on(IntCC::Equal, state, bias, done);
        let neighbour = self.ins().load(I64, TRUSTED, neighbour.0, neighbour.1);
        self.branch_on(IntCC::Equal, neighbour, object, done);
        let is_inflated = self.ins().band_imm_u(seen, i64::from(mark::INFLATED));
        self.branch_if(is_inflated, inflated);

        let unlocked = self.ins().band_imm_u(seen, i64::from(!mark::LOCK_MASK));
        let locked = if change == Change::Lock { self.locked_mark(object, unlocked, state, bias) } else { seen };
        let pointer = self.pointer(Address { base: object, offset: MARK as i32 });
        self.swap_lock_word(pointer, [unlocked, locked], change, [done, slow]);

        self.switch_to_block(inflated);
        if change == Change::Lock {
            let is_biased = self.ins().icmp_imm_s(IntCC::SignedLessThan, seen, 0);
            self.branch_if(is_biased, slow);
        }
        let monitor = self.ins().band_imm_u(seen, i64::from(mark::PAYLOAD_MASK));
        let monitor = self.widen(monitor);
        let words = [mark::UNLOCKED, mark::THIN].map(|word| self.int(I32, word.into()));
        self.swap_lock_word(monitor, words, change, [done, slow]);
        self.switch_to_block(done);
    }

    /// An object with no hash is biased, if its class allows that.
    fn locked_mark(&mut self, object: Value, unlocked: Value, state: Value, bias: Value) -> Value {
        let (class, thin) = (self.class_of(object), self.int(I32, mark::THIN.into()));
        let is_allowed = self.load_metadata(I8, class, offset_of!(ClassHead, revocations_left));
        let unhashed = self.ins().select(is_allowed, bias, thin);
        let lock = self.ins().select(state, thin, unhashed);
        self.ins().bor(unlocked, lock)
    }

    fn swap_lock_word(&mut self, at: Value, [unlocked, locked]: [Value; 2], change: Change, [done, slow]: [Block; 2]) {
        let (expected, changed) = if change == Change::Lock { (unlocked, locked) } else { (locked, unlocked) };
        let found = self.ins().atomic_cas(TRUSTED, at, expected, changed);
        let swapped = self.ins().icmp(IntCC::Equal, found, expected);
        self.ins().brif(swapped, done, &[], slow, &[]);
    }
}
