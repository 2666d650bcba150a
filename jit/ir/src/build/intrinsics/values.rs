//! Objects that are made whole from known contents: boxes and clones.

use super::Expansion;
use crate::build::{Builder, Step};
use crate::op::Boxing;
use crate::oracle::{ClassKind, FieldUse, Reading};
use crate::{Access, Address, Alias, Constant, Fence, MethodId, Op, Order, Reason, Resume, Storage, Ty, Value};
use tubruk_abi::object::ARRAY_LENGTH;
use tubruk_classfile::{Body, Instruction, Kind, Mutf8};

/// A `valueOf` that runs less often for each entry to the root stays a call.
const COLD: f32 = 0.005;
/// The runtime clones an object with more fields.
const MAX_CLONED_FIELDS: usize = 24;

impl Builder<'_, '_> {
    /// The `valueOf` of a class that caches its small boxes.
    pub(super) fn make_box(&mut self, method: MethodId, number: Value) -> Expansion {
        let has_thrown =
            self.oracle.has_thrown(self.frame.method, self.frame.bci) || self.has_failed(Reason::Exception);
        let Some(boxing) = self.boxing(method).filter(|_| !has_thrown && self.frequency() >= COLD) else {
            return Expansion::Declined;
        };
        let class = self.oracle.method(method).holder;
        let word = self.class_word(class);
        let boxed = self.throwing(Op::Box(boxing), Ty::Ref, &[word, number], Resume::Reexecute);
        self.mark_non_null(boxed);
        self.refine(boxed, class, true);
        boxed.into()
    }

    /// The cache is the one array that `valueOf` reads from a static field. `None` until it has done so.
    fn boxing(&mut self, method: MethodId) -> Option<Boxing> {
        let info = self.oracle.method(method);
        let body = Body::new(info.declaration.class(), info.declaration.index())?;
        let index = body.instructions().find_map(|(_, instruction)| match instruction {
            Instruction::GetStatic(index) if body.class().member_ref(index).name == "cache" => Some(index),
            _ => None,
        })?;
        let field = self.oracle.field_at(method, index, FieldUse { is_static: true, writes: false })?;
        let mirror = self.oracle.is_initialized(field.holder).then(|| self.oracle.mirror(field.holder))?;
        let Constant::Object(cache) = self.oracle.read(mirror, field.offset, Kind::Reference, Reading::Final)? else {
            return None;
        };
        let Constant::Int(count) = self.oracle.read(cache, ARRAY_LENGTH as u32, Kind::Int, Reading::Setting)? else {
            return None;
        };
        let ClassKind::Instance { size: Some(size) } = self.oracle.class(info.holder).kind else { return None };
        let [(value, storage)] = self.oracle.instance_fields(info.holder)?[..] else { return None };
        let low = if storage == Storage::U16 { 0 } else { i8::MIN };
        Some(Boxing { cache, count: count as u32, low, storage, offset: value.offset as u16, size: size as u16 })
    }

    /// Bets that the object is of just the class that it is known to be.
    pub(super) fn clone_instance(&mut self, original: Value) -> Step<Expansion> {
        let Some(class) = self.stamp(original).map(|stamp| stamp.class) else { return Ok(Expansion::Declined) };
        let root = std::iter::successors(Some(class), |&class| self.oracle.class(class).superclass).last();
        let cloneable = root.and_then(|root| self.oracle.find_class(root, Mutf8::new(b"java/lang/Cloneable")));
        let fields = self.oracle.instance_fields(class).filter(|fields| fields.len() <= MAX_CLONED_FIELDS);
        let is_ready =
            self.oracle.is_initialized(class) && cloneable.is_some_and(|it| self.oracle.is_subtype(class, it));
        let is_concrete = matches!(self.oracle.class(class).kind, ClassKind::Instance { size: Some(_) });
        let Some(fields) = fields.filter(|_| is_ready && is_concrete) else { return Ok(Expansion::Declined) };
        let test = self.exact_test(original, class);
        self.guard(test, Reason::Intrinsic)?;
        let copy = self.new_instance(class)?;
        for (field, storage) in fields {
            let (address, alias) = (Address::Field(field.offset), Alias::Field(field.holder, field.offset));
            let access = Access { address, storage, alias, order: Order::Plain };
            let value = self.load(access, &[original]);
            self.store(access, &[copy], value);
        }
        self.append(Op::Fence(Fence::StoreStore), Ty::Void, &[copy], None);
        Ok(copy.into())
    }
}
