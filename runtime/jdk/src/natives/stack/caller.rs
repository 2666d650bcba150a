//! Who called: for caller-sensitive methods, and for deserialisation's choice of loader.

use tubruk_vm::class::Annotation;
use tubruk_vm::{ClassRef, Handle, MethodRef, Result, Thread, errors, exec};

/// `Reflection.getCallerClass`: the class that called the caller-sensitive method below this native.
pub fn class(thread: &mut Thread) -> Result<Option<ClassRef>> {
    let mut methods = exec::frames(thread).skip(1).map(|frame| frame.method);
    if methods.next().is_some_and(|method| !method.has(Annotation::CallerSensitive)) {
        return errors::INTERNAL.throw(thread, "CallerSensitive annotation expected at frame 1");
    }
    Ok(methods.find(|method| !only_forwards(method)).map(|method| method.holder()))
}

/// Whether the method is part of how reflection or a method handle makes a call.
fn only_forwards(method: MethodRef) -> bool {
    let holder = method.holder();
    let is_reflection = || {
        holder.superclass.is_some_and(|parent| parent.name() == "jdk/internal/reflect/MethodAccessorImpl")
            || holder.name() == "java/lang/reflect/Method" && method.name() == "invoke"
    };
    holder.is_privileged && (method.has(Annotation::CompiledLambdaForm) || is_reflection())
}

pub fn latest_user_loader(thread: &mut Thread) -> Result<Option<Handle>> {
    let mut loaders = exec::frames(thread).map(|frame| frame.method.holder().loader);
    Ok(loaders.find(|loader| !loader.is_privileged).and_then(|loader| loader.object()))
}
