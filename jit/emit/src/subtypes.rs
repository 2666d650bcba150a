//! Subtype tests and method lookup. The tests end the current block.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use tubruk_abi::class::{InterfaceEntry, SubtypeTest};
use tubruk_abi::{ClassHead, Leaf};

use crate::{Emitter, TRUSTED};

impl Emitter<'_> {
    /// A class word in 32 bits.
    pub fn word_of(&mut self, class: Value) -> Value {
        match self.constant_of(class) {
            Some(word) => self.int(I32, word),
            None if self.type_of(class) == I32 => class,
            None => self.ins().ireduce(I32, class),
        }
    }

    /// Whether `class` has `target` at the target's display offset. That always proves a subtype, and decides a
    /// [`SubtypeTest::Display`].
    pub fn display_matches(&mut self, class: Value, target: Value, display_offset: Value) -> Value {
        let at = self.field(class, display_offset);
        let entry = self.ins().load(I32, TRUSTED, at.base, at.offset);
        let target = self.word_of(target);
        self.ins().icmp(IntCC::Equal, entry, target)
    }

    /// Finds `interface`, whose `interface_hash` is `hash`, in the table of `class`. Goes on with its entry.
    pub fn find_interface(&mut self, class: Value, interface: Value, hash: Value, missing: Block) -> Value {
        let (probe, collision, found) = (self.next_block(), self.next_block(), self.next_block());
        let table = self.load_word(class, offset_of!(ClassHead, interfaces));
        let mask = self.load_word(class, offset_of!(ClassHead, interface_mask));
        let (hash, interface) = (self.widen(hash), self.word_of(interface));
        let position = self.append_block_param(probe, I64);
        self.ins().jump(probe, &[hash.into()]);

        self.switch_to_block(probe);
        let offset = self.ins().band(position, mask);
        let entry = self.ins().iadd(table, offset);
        let word = self.ins().load(I32, TRUSTED, entry, offset_of!(InterfaceEntry, interface) as i32);
        let matches = self.ins().icmp(IntCC::Equal, word, interface);
        self.ins().brif(matches, found, &[], collision, &[]);

        self.switch_to_block(collision);
        let next = self.ins().iadd_imm_s(offset, size_of::<InterfaceEntry>() as i64);
        self.ins().brif(word, probe, &[next.into()], missing, &[]);
        self.switch_to_block(found);
        entry
    }

    /// 1 if `class` implements `interface`, or 0.
    pub fn implements(&mut self, class: Value, interface: Value) -> Value {
        let (hash, missing, done) = (self.interface_hash(interface), self.next_block(), self.next_block());
        let result = self.append_block_param(done, I32);
        self.find_interface(class, interface, hash, missing);
        for (answer, next) in [(1, missing), (0, done)] {
            let answer = self.int(I32, answer);
            self.ins().jump(done, &[answer.into()]);
            self.switch_to_block(next);
        }
        result
    }

    pub fn interface_hash(&mut self, interface: Value) -> Value {
        self.load_word(interface, offset_of!(ClassHead, interface_hash))
    }

    /// Asks the runtime, for a [`SubtypeTest::Search`]. Yields zero for no.
    pub fn search_supertypes(&mut self, class: Value, target: Value) -> Value {
        let words = [self.word_of(class), self.word_of(target)];
        self.call_leaf(Leaf::IsSubtype, &words, Some(I32)).expect("the leaf has a result")
    }

    /// Tests against any target without a call. Goes to `search` where only [`Self::search_supertypes`] can tell.
    pub fn test_subtype(&mut self, class: Value, target: Value, yes: Block, no: Block, search: Block) {
        let display_offset = self.load_word(target, offset_of!(ClassHead, display_offset));
        let matches = self.display_matches(class, target, display_offset);
        self.branch_if(matches, yes);
        let test = self.load_metadata(I8, target, offset_of!(ClassHead, subtype_test));
        for (kind, block) in [(SubtypeTest::Display, no), (SubtypeTest::Search, search)] {
            let applies = self.ins().icmp_imm_u(IntCC::Equal, test, kind as i64);
            self.branch_if(applies, block);
        }
        let hash = self.interface_hash(target);
        self.find_interface(class, target, hash, no);
        self.ins().jump(yes, &[]);
    }

    /// The element class of an array class.
    pub fn element_class(&mut self, array_class: Value) -> Value {
        self.load_word(array_class, offset_of!(ClassHead, element))
    }

    /// The method at the byte offset `slot` from a class word.
    pub fn virtual_method(&mut self, class: Value, slot: Value) -> Value {
        let at = self.field(class, slot);
        self.ins().uload32(TRUSTED, at.base, at.offset)
    }

    /// The method at the byte offset `slot` of the table that [`Self::find_interface`] found.
    pub fn interface_method(&mut self, entry: Value, slot: Value) -> Value {
        let methods = self.load_word(entry, offset_of!(InterfaceEntry, methods));
        self.virtual_method(methods, slot)
    }
}
