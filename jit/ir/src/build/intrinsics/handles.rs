//! Method handles. A call through a constant handle is a call of its target, and may be inlined like any other.

use super::Expansion;
use crate::build::calls::{Call, Family};
use crate::build::{Builder, Step};
use crate::oracle::{Dispatch, Reading};
use crate::{Access, Address, Alias, Callee, Constant, Order, Reason, Relation, Storage, Value};
use tubruk_abi::object::{array_base, member_name, native_entry_point};
use tubruk_classfile::{Kind, MethodDescriptor};

#[derive(Clone, Copy)]
pub enum Handle {
    InvokeBasic,
    LinkDirectly,
    LinkByDispatch,
    LinkToNative,
    IsConstant,
    ProfileBoolean,
}

pub fn find(class: &[u8], name: &[u8]) -> Option<Handle> {
    Some(match (class.strip_prefix(b"java/lang/invoke/")?, name) {
        (b"MethodHandle", b"invokeBasic") => Handle::InvokeBasic,
        (b"MethodHandle", b"linkToStatic" | b"linkToSpecial") => Handle::LinkDirectly,
        (b"MethodHandle", b"linkToVirtual" | b"linkToInterface") => Handle::LinkByDispatch,
        (b"MethodHandle", b"linkToNative") => Handle::LinkToNative,
        (b"MethodHandleImpl", b"isCompileConstant") => Handle::IsConstant,
        (b"MethodHandleImpl", b"profileBoolean") => Handle::ProfileBoolean,
        _ => return None,
    })
}

impl<'a> Builder<'a, '_> {
    pub(super) fn expand_handle(&mut self, handle: Handle, call: &mut Call<'a>) -> Step<Expansion> {
        let first = call.arguments[0];
        match handle {
            Handle::IsConstant => Ok(self.int(self.graph.as_constant(first).is_some().into()).into()),
            Handle::ProfileBoolean => self.profile_boolean(first, call.arguments[1]),
            Handle::InvokeBasic => match self.as_object(first).and_then(|handle| self.oracle.handle_entry(handle)) {
                Some(entry) => self.call_method(call, entry).map(|()| Expansion::Complete),
                None => self.invoke_unknown(call),
            },
            Handle::LinkToNative => {
                let entry_point = call.arguments.pop().expect("the last argument is the entry point");
                Ok(self.call_through(call, entry_point, native_entry_point::STUB))
            }
            Handle::LinkDirectly | Handle::LinkByDispatch => {
                self.link_to(call, matches!(handle, Handle::LinkByDispatch))
            }
        }
    }

    /// Does the linker's work here, so that the jump is predicted for this site alone.
    fn invoke_unknown(&mut self, call: &mut Call<'a>) -> Step<Expansion> {
        self.check_non_null(call.arguments[0])?;
        let fields = self.oracle.handle_entry_fields();
        let member = fields.into_iter().fold(call.arguments[0], |object, field| {
            let (address, alias) = (Address::Field(field.offset), Alias::Field(field.holder, field.offset));
            self.load(Access { address, storage: Storage::Ref, alias, order: Order::Plain }, &[object])
        });
        Ok(self.call_through(call, member, member_name::TARGET))
    }

    /// Calls the method whose address an object has at `offset`. The address is loaded, for it differs in each run.
    fn call_through(&mut self, call: &mut Call<'a>, object: Value, offset: usize) -> Expansion {
        let target = self.load(Access::immutable(Address::Field(offset as u32), Storage::I32), &[object]);
        call.arguments.insert(0, target);
        self.emit_call(call, Callee::Indirect);
        Expansion::Complete
    }

    fn link_to(&mut self, call: &mut Call<'a>, dispatches: bool) -> Step<Expansion> {
        let member = call.arguments.last().and_then(|&member| self.as_object(member));
        let Some((method, dispatch)) = member.and_then(|member| self.oracle.member_target(member)) else {
            return Ok(Expansion::Declined);
        };
        let info = self.oracle.method(method);
        if !self.accepts(&info, &call.arguments[..call.arguments.len() - 1]) {
            return Ok(Expansion::Declined);
        }
        call.arguments.pop();
        // The handle has cast each argument, but the site's types are erased.
        let parameters = MethodDescriptor::new(info.declaration.descriptor()).parameters();
        let skipped = usize::from(!info.declaration.is_static());
        for (&argument, parameter) in call.arguments[skipped..].iter().zip(parameters) {
            if let Some(class) = parameter.class_name().and_then(|name| self.oracle.find_class(info.holder, name)) {
                self.refine_as_declared(argument, class);
            }
        }
        if !info.declaration.is_static() {
            self.check_non_null(call.arguments[0])?;
            self.refine_as_declared(call.arguments[0], info.holder);
        }
        let dispatch = if dispatches { dispatch } else { Dispatch::Direct };
        self.call_family(call, Family { method, dispatch, required: None }).map(|()| Expansion::Complete)
    }

    /// Handles share their code, so each keeps the counts of its own test. The interpreter updates them after a failed
    /// guard, which therefore needs no history.
    fn profile_boolean(&mut self, result: Value, counters: Value) -> Step<Expansion> {
        let length =
            self.as_object(counters).map(|_| self.length_of(counters)).and_then(|length| self.graph.as_integer(length));
        let Some(counters) = self.as_object(counters).filter(|_| length == Some(2)) else {
            return Ok(Expansion::Declined);
        };
        let [never_false, never_true] = [0, 4].map(|offset| {
            self.oracle.read(counters, array_base(2) as u32 + offset, Kind::Int, Reading::Hint)
                == Some(Constant::Int(0))
        });
        if never_false == never_true || self.cautious {
            return Ok(result.into());
        }
        let test = self.zero_test(result, if never_true { Relation::Eq } else { Relation::Ne });
        self.guard(test, Reason::Intrinsic)?;
        Ok(self.int(never_false.into()).into())
    }
}
