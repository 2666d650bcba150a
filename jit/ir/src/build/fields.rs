//! Loads and stores of fields. A load of what cannot change, from an object that is known, is a constant.

use super::{Builder, Step};
use crate::oracle::{Constancy, FieldInfo, FieldUse, Reading};
use crate::{Access, Address, Alias, Assumption, Constant, Op, Storage, Value};
use tubruk_classfile::{FieldType, Kind};

pub(super) fn access_to(field: FieldInfo, declared: FieldType) -> Access {
    Access {
        address: Address::Field(field.offset),
        storage: Storage::of(declared.kind),
        alias: Alias::Field(field.holder, field.offset),
        order: field.order,
    }
}

impl<'a> Builder<'a, '_> {
    fn field_at(&mut self, index: u16, usage: FieldUse) -> Step<(FieldInfo, FieldType<'a>, Access)> {
        let field = self.oracle.field_at(self.frame.method, index, usage);
        let field = self.resolved(field)?;
        let declared = FieldType::new(self.frame.flow.body.class().member_ref(index).descriptor);
        Ok((field, declared, access_to(field, declared)))
    }

    /// The field that `Unsafe` reaches with this object and offset, if both say enough.
    pub(super) fn field_reached(&mut self, owner: Value, offset: Value) -> Option<(FieldInfo, FieldType<'a>)> {
        let offset = u32::try_from(self.graph.as_integer(offset)?).ok()?;
        if let Some(class) = self.as_object(owner).and_then(|object| self.oracle.mirrored(object)) {
            let is_initialized = self.oracle.is_initialized(class);
            return self.oracle.field_at_offset(class, true, offset).filter(|_| is_initialized);
        }
        let class = self.stamp(owner).filter(|_| self.is_null(owner) == Some(false))?.class;
        self.oracle.field_at_offset(class, false, offset)
    }

    fn field_owner(&mut self, field: FieldInfo, usage: FieldUse) -> Step<Value> {
        if !usage.is_static {
            return self.pop_non_null();
        }
        self.ensure_initialized(field.holder)?;
        Ok(self.mirror(field.holder))
    }

    pub(super) fn parse_get(&mut self, index: u16, usage: FieldUse) -> Step<Value> {
        let (field, declared, access) = self.field_at(index, usage)?;
        let owner = self.field_owner(field, usage)?;
        if (!usage.is_static || field.constancy != Constancy::Variable && self.oracle.is_initialized(field.holder))
            && let Some(constant) = self.fold_field(owner, field, declared)
        {
            return Ok(self.graph.constant(constant));
        }
        if matches!(self.graph[owner].op, Op::Box(boxing) if boxing.storage == access.storage) {
            return Ok(self.graph[owner].inputs[1]);
        }
        if let Some(known) = self.memory.find(access, &[owner]) {
            // The value has a life of its own, so the type holds for it only from here on.
            if declared.kind == Kind::Reference
                && self.stamp(known).is_none()
                && let Some(class) = declared.class_name().and_then(|name| self.oracle.find_class(field.holder, name))
            {
                self.refine_as_declared(known, class);
            }
            return Ok(known);
        }
        let value = self.load(access, &[owner]);
        self.declare(value, field.holder, declared);
        self.limit_to_kind(value, declared.kind);
        Ok(value)
    }

    pub(super) fn fold_field(&mut self, owner: Value, field: FieldInfo, declared: FieldType) -> Option<Constant> {
        let owner = self.as_object(owner).filter(|_| field.constancy != Constancy::Variable)?;
        let class = self.oracle.class_of(owner);
        // On a path that can never run, the owner may be of any class.
        if !self.oracle.is_subtype(class, field.holder) && self.oracle.mirrored(owner) != Some(field.holder) {
            return None;
        }
        let is_lazy = matches!(field.constancy, Constancy::Stable | Constancy::CallSiteTarget);
        let reading = if is_lazy { Reading::Stable } else { Reading::Final };
        let value = self.oracle.read(owner, field.offset, declared.kind, reading)?;
        match (field.constancy, value) {
            (Constancy::CallSiteTarget, Constant::Object(target)) => {
                self.oracle.assume(Assumption::CallSiteTarget { site: owner, target });
            }
            (Constancy::Stable | Constancy::ConstantAndStable, Constant::Object(array)) => {
                let levels = std::iter::successors(declared.component(), |element| element.component()).count();
                self.stable_levels.insert(array, levels as u8);
            }
            _ => {}
        }
        Some(value)
    }

    pub(super) fn parse_put(&mut self, index: u16, usage: FieldUse) -> Step {
        let (field, declared, access) = self.field_at(index, usage)?;
        let value = self.pop(declared.kind)?;
        let owner = self.field_owner(field, usage)?;
        let value = if declared.kind == Kind::Boolean { self.narrow(value, Kind::Boolean) } else { value };
        self.store(access, &[owner], value);
        if !usage.is_static {
            self.frame.wrote_final |= field.is_final || field.constancy == Constancy::Stable;
            if matches!(field.constancy, Constancy::Constant | Constancy::ConstantAndStable) {
                let value = self.narrow(value, declared.kind);
                self.memory.fix(access, owner, value);
            }
        }
        Ok(())
    }
}
