//! Library methods that the compiler expands itself.
//!
//! An expansion covers the usual case. It guards against the rest, with nothing done yet, so that the interpreter can
//! make the call again; a site where such a guard has failed gets the method's kernel, or else an ordinary call.

mod arithmetic;
mod arrays;
mod classes;
mod comparisons;
mod handles;
mod kernels;
mod numbers;
mod objects;
mod raw_memory;
mod threads;
mod type_switch;
mod values;

use super::calls::Call;
use super::{Builder, Step};
use crate::analysis::fold::Test;
use crate::oracle::MethodInfo;
use crate::{MethodId, Reason, Value};

/// A call that runs less often for each entry to the root is not worth more code than a call of its kernel.
const HOT: f32 = 0.3;

#[derive(Clone, Copy)]
pub enum Intrinsic {
    Number(numbers::Number),
    Object(objects::Object),
    RawMemory(raw_memory::RawMemory),
    Arithmetic(arithmetic::Arithmetic),
    Array(arrays::Array),
    Comparison(comparisons::Comparison),
    /// Nothing but the method's kernel.
    Kernel,
    Handle(handles::Handle),
    Thread(threads::Thread),
}

/// How far an expansion went.
enum Expansion {
    /// The present path has this result.
    Result(Option<Value>),
    /// All paths have ended, or are among the call's returns.
    Complete,
    /// The present path must still make the call.
    Declined,
}

impl From<Value> for Expansion {
    fn from(value: Value) -> Expansion {
        Expansion::Result(Some(value))
    }
}

pub fn find(info: &MethodInfo) -> Option<Intrinsic> {
    if !info.is_system {
        return None;
    }
    let method = info.declaration;
    let (class, name) = (method.class().name().as_bytes(), method.name().as_bytes());
    let descriptor = method.descriptor().as_bytes();
    (objects::find(class, name).map(Intrinsic::Object))
        .or_else(|| numbers::find(class, name, descriptor).map(Intrinsic::Number))
        .or_else(|| raw_memory::find(class, name, descriptor).map(Intrinsic::RawMemory))
        .or_else(|| arithmetic::find(class, name).map(Intrinsic::Arithmetic))
        .or_else(|| arrays::find(class, name).map(Intrinsic::Array))
        .or_else(|| comparisons::find(class, name, descriptor).map(Intrinsic::Comparison))
        .or_else(|| handles::find(class, name).map(Intrinsic::Handle))
        .or_else(|| threads::find(class, name).map(Intrinsic::Thread))
        .or(info.kernel.map(|_| Intrinsic::Kernel))
}

pub fn is_identity_hash(info: &MethodInfo) -> bool {
    matches!(find(info), Some(Intrinsic::Object(objects::Object::IdentityHash)))
}

impl<'a> Builder<'a, '_> {
    /// Whether the call has been dealt with. If not, the present path must make it.
    pub(super) fn try_intrinsic(&mut self, call: &mut Call<'a>, method: MethodId) -> Step<bool> {
        let info = self.oracle.method(method);
        if type_switch::is_long_type_switch(&info) && self.accepts(&info, &call.arguments) {
            self.recall_case(call, method)?;
        }
        let Some(intrinsic) = find(&info) else { return Ok(false) };
        let arguments = call.arguments.clone();
        let mut expansion = match intrinsic {
            Intrinsic::Handle(handle) => self.expand_handle(handle, call)?,
            _ if !self.accepts(&info, &arguments) || self.has_failed(Reason::Intrinsic) => Expansion::Declined,
            Intrinsic::Number(number) => self.expand_number(number, call, method)?,
            Intrinsic::Object(object) => self.expand_object(object, call)?,
            Intrinsic::RawMemory(access) => self.expand_raw_memory(access, &arguments),
            Intrinsic::Arithmetic(arithmetic) => self.expand_arithmetic(arithmetic, call)?,
            Intrinsic::Array(array) => self.expand_array(array, call)?,
            Intrinsic::Comparison(comparison) => self.expand_comparison(comparison, call)?,
            Intrinsic::Thread(thread) => self.expand_thread(thread, call),
            Intrinsic::Kernel => Expansion::Declined,
        };
        if let (Expansion::Declined, Some(kernel)) = (&expansion, info.kernel)
            && self.accepts(&info, &arguments)
        {
            expansion = self.expand_kernel(kernel, call)?;
        }
        if let Expansion::Result(result) = expansion {
            call.returns.push(self.leave_with(result));
        }
        Ok(!matches!(expansion, Expansion::Declined))
    }

    /// Ends the call with a result where the test holds, and goes on where it does not.
    fn return_if(&mut self, call: &mut Call, test: Test, share: f32, result: impl FnOnce(&mut Self) -> Value) -> Step {
        let mut others = Vec::new();
        if self.continue_if(test, share, &mut others).is_ok() {
            let result = result(self);
            call.returns.push(self.leave_with(Some(result)));
        }
        self.merge(others).map(drop)
    }
}
