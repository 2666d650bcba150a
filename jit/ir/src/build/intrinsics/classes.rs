//! What a class's head tells of a class that is not a constant.

use super::Expansion;
use crate::analysis::fold::Test;
use crate::build::calls::Call;
use crate::build::{Builder, Step};
use crate::{Access, Address, Binary, Relation, Storage, Value};
use std::mem::offset_of;
use tubruk_abi::class::SubtypeTest;
use tubruk_abi::{ClassHead, Shape, ShapeKind};

impl<'a> Builder<'a, '_> {
    /// The `java.lang.Class` of a class word, as the result of a call.
    pub(super) fn mirror_of(&mut self, class: Value, call: &Call<'a>) -> Value {
        let mirror = self.load_metadata(class, offset_of!(ClassHead, mirror), Storage::Root);
        self.mark_non_null(mirror);
        self.declare(mirror, self.frame.info.holder, call.result);
        mirror
    }

    pub(super) fn array_test(&mut self, class: Value) -> Test {
        const _: () = assert!(ShapeKind::PrimitiveArray as u8 + 1 == ShapeKind::ReferenceArray as u8);
        let kind = self.load_metadata(class, offset_of!(ClassHead, shape) + offset_of!(Shape, kind), Storage::U8);
        let rank = self.immediate(Binary::Sub, kind, ShapeKind::PrimitiveArray as i32);
        Test::new(rank, Relation::ULe, self.int(1))
    }

    /// Leaves arrays, and classes that are too deep for a display, to the call.
    pub(super) fn superclass_in_display(&mut self, call: &mut Call<'a>, mirror: Value) -> Step<Expansion> {
        let (class, mut others) = (self.class_in(mirror), Vec::new());
        let how = self.load_metadata(class, offset_of!(ClassHead, subtype_test), Storage::U8);
        let test = Test::new(how, Relation::Eq, self.int(SubtypeTest::Interface as i32));
        self.return_if(call, test, 0.1, Self::null)?;
        let own = self.load_metadata(class, offset_of!(ClassHead, display_offset), Storage::I32);
        let test = Test::new(own, Relation::Eq, self.int(offset_of!(ClassHead, display) as i32));
        self.return_if(call, test, 0.2, Self::null)?;

        let in_display = Test::new(how, Relation::Eq, self.int(SubtypeTest::Display as i32));
        let is_instance = self.array_test(class).negated(&self.graph);
        if [in_display, is_instance].into_iter().all(|test| self.continue_if(test, 0.95, &mut others).is_ok()) {
            let entry = self.binary(Binary::Add, class, own);
            let before = self.immediate(Binary::Sub, entry, size_of::<u32>() as i32);
            let superclass = self.load(Access::unaliased(Address::Metadata(0), Storage::I32), &[before]);
            let mirror = self.mirror_of(superclass, call);
            call.returns.push(self.leave_with(Some(mirror)));
        }
        self.merge(others).map(|_| Expansion::Declined)
    }
}
