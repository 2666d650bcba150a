//! Allocation from the thread's buffer, which is already zeroed.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use tubruk_abi::ThreadHead;
use tubruk_abi::object::{ALIGNMENT, ARRAY_LENGTH, CLASS, array_size};

use crate::{Emitter, TRUSTED};

impl Emitter<'_> {
    /// An instance of `size` bytes, a multiple of the alignment.
    pub fn allocate_instance(&mut self, class: Value, size: Value, slow: Block) -> Value {
        let object = self.reserve(size, slow);
        self.write_header(object, class, None);
        self.release_fence();
        object
    }

    /// An array whose elements take `1 << shift` bytes. A negative length takes the slow path.
    pub fn allocate_array(&mut self, class: Value, shift: Value, length: Value, slow: Block) -> Value {
        let size = self.array_size(shift, length);
        let array = self.reserve(size, slow);
        self.write_header(array, class, Some(length));
        self.release_fence();
        array
    }

    fn array_size(&mut self, shift: Value, length: Value) -> Value {
        if let (Some(shift), Some(length @ 0..)) = (self.constant_of(shift), self.constant_of(length)) {
            return self.int(I64, array_size(shift as u8, length as usize) as i64);
        }
        // Read as unsigned, a negative length is too large for any buffer. Rounding up also covers the padding before
        // 8-byte elements.
        let length = self.widen(length);
        let bytes = self.ins().ishl(length, shift);
        let padded = self.ins().iadd_imm_s(bytes, (ARRAY_LENGTH + size_of::<u32>() + ALIGNMENT - 1) as i64);
        self.ins().band_imm_s(padded, -(ALIGNMENT as i64))
    }

    /// Takes `size` bytes from the buffer. They must be made into objects before the next safepoint.
    pub fn reserve(&mut self, size: Value, slow: Block) -> Value {
        const TOP: i32 = offset_of!(ThreadHead, allocation_top) as i32;
        let (thread, size) = (self.thread(), self.widen(size));
        let object = self.ins().load(I64, TRUSTED, thread, TOP);
        let top = self.ins().iadd(object, size);
        let end = self.ins().load(I64, TRUSTED, thread, offset_of!(ThreadHead, allocation_end) as i32);
        self.branch_on(IntCC::UnsignedGreaterThan, top, end, slow);
        self.ins().store(TRUSTED, top, thread, TOP);
        object
    }

    /// The mark is zero already.
    pub fn write_header(&mut self, object: Value, class: Value, length: Option<Value>) {
        let class = self.word_of(class);
        self.ins().store(TRUSTED, class, object, CLASS as i32);
        if let Some(length) = length {
            self.ins().store(TRUSTED, length, object, ARRAY_LENGTH as i32);
        }
    }
}
