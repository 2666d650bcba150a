//! The barrier of a collector that marks a snapshot while the program runs. For any other, nothing is emitted.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use tubruk_abi::{Helper, ThreadHead};

use crate::{Address, Emitter, Kind, TRUSTED};

const ROOM: usize = offset_of!(ThreadHead, overwritten_room);

impl Emitter<'_> {
    /// Keeps what the place holds in the snapshot.
    pub(crate) fn barrier_before_store(&mut self, kind: Kind, at: Address) {
        if kind == Kind::Reference {
            self.log_while_marking(|emit| emit.load(kind, at));
        }
    }

    /// Adds to the snapshot a reference that was read from a place which marking does not follow.
    pub fn keep_alive(&mut self, reference: Value) {
        self.log_while_marking(|_| reference);
    }

    fn log_while_marking(&mut self, reference: impl FnOnce(&mut Self) -> Value) {
        if !self.format.snapshot {
            return;
        }
        let (marking, full, done) = (self.cold_block(), self.cold_block(), self.create_block());
        let room = self.load_thread(ROOM);
        self.ins().brif(room, marking, &[], done, &[]);

        self.switch_to_block(marking);
        let (reference, thread) = (reference(self), self.thread());
        let distance = self.ins().ishl_imm_u(room, i64::from(size_of::<usize>().ilog2()));
        let entry = self.ins().iadd(distance, thread);
        self.ins().store(TRUSTED, reference, entry, (offset_of!(ThreadHead, overwritten) - size_of::<usize>()) as i32);
        // The next reference takes the place of a null.
        let is_object = self.ins().icmp_imm_u(IntCC::NotEqual, reference, 0);
        let taken = self.ins().uextend(I64, is_object);
        let room = self.ins().isub(room, taken);
        self.ins().store(TRUSTED, room, thread, ROOM as i32);
        self.ins().brif(room, done, &[], full, &[]);

        self.switch_to_block(full);
        self.call_preserving(Helper::FlushOverwritten, &[]);
        self.ins().jump(done, &[]);
        self.switch_to_block(done);
    }
}
