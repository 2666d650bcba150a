//! Finding, defining and asking about classes, and converting IDs to and from reflection's objects.

use tubruk_classfile::Mutf8;
use tubruk_vm::known::CLASS_LOADER;
use tubruk_vm::loader::{self, Source};
use tubruk_vm::{Class, Loader, Result, Thread, errors, exec, known};

use super::env::{Env, Ref, Text};
use super::fields::FieldId;
use super::methods::MethodId;
use crate::natives::reflect;

known! {
    CLASS_LOADER {
        field SYSTEM_LOADER: tubruk_vm::Handle = "scl";
    }
    NATIVE_LIBRARIES = "jdk/internal/loader/NativeLibraries" {
        method LIBRARY_OWNER = "getFromClass" "()Ljava/lang/Class;";
    }
}

pub unsafe extern "C" fn define_class(env: Env, name: Text, loader: Ref, bytes: *const u8, length: i32) -> Ref {
    env.object(|thread| {
        // SAFETY: the caller passes this many bytes.
        let bytes = if length > 0 { unsafe { std::slice::from_raw_parts(bytes, length as usize) } } else { &[] };
        let loader = Loader::of(thread, loader.get(thread));
        let source = Source { name: name.get(), ..Source::default() };
        loader::define(thread, loader, bytes.to_vec(), source).map(Class::mirror)
    })
}

/// The loader of the native method that is running, or of the library that is being loaded, or else the system's.
fn caller_loader(thread: &mut Thread) -> Result<&'static Loader> {
    let mut caller = exec::frames(thread).next().map(|frame| frame.method.holder());
    if caller.is_some() && caller == NATIVE_LIBRARIES.if_loaded() {
        caller = LIBRARY_OWNER.call(thread, &[])?.reference().map(Class::of_mirror);
    }
    let system = || Loader::of(thread, SYSTEM_LOADER.get(thread, CLASS_LOADER.loaded().mirror()));
    Ok(caller.map_or_else(system, |class| class.loader))
}

pub extern "C" fn find_class(env: Env, name: Text) -> Ref {
    env.object(|thread| {
        let name = match name.get().map(Mutf8::as_bytes) {
            Some([b'L', name @ .., b';'] | name) => Mutf8::new(name),
            None => return errors::NO_CLASS_DEF.throw(thread, "No class name given"),
        };
        let class = caller_loader(thread)?.load(thread, name)?;
        let mirror = thread.local(class.mirror());
        class.initialize(thread).map(|()| mirror)
    })
}

pub extern "C" fn superclass(env: Env, class: Ref) -> Ref {
    env.object(|thread| class.class(thread).map(|it| it.superclass.filter(|_| !it.is_interface()).map(Class::mirror)))
}

pub extern "C" fn is_assignable_from(env: Env, class: Ref, target: Ref) -> bool {
    env.run(|thread| Ok(class.class(thread)?.is_subtype_of(target.class(thread)?)))
}

pub extern "C" fn module(env: Env, class: Ref) -> Ref {
    env.object(|thread| match class.get(thread) {
        None => errors::NULL_POINTER.throw(thread, "class is null"),
        Some(mirror) if !known::CLASS.has_instance(mirror) => errors::ILLEGAL_ARGUMENT.throw(thread, "Invalid class"),
        Some(mirror) => Ok(known::CLASS_MODULE.get(thread, mirror)),
    })
}

pub extern "C" fn from_reflected_method(env: Env, method: Ref) -> MethodId {
    env.run(|thread| {
        let object = method.object(thread)?;
        let method = reflect::method_of(thread, object);
        method.holder().initialize(thread).map(|()| Some(method))
    })
}

pub extern "C" fn from_reflected_field(env: Env, field: Ref) -> FieldId {
    env.run(|thread| {
        let object = field.object(thread)?;
        let field = reflect::field_of(thread, object);
        field.holder().initialize(thread).map(|()| Some(field))
    })
}

pub extern "C" fn to_reflected_method(env: Env, _: Ref, method: MethodId) -> Ref {
    env.object(|thread| errors::non_null(thread, method).and_then(|method| reflect::method_object(thread, method)))
}

pub extern "C" fn to_reflected_field(env: Env, _: Ref, field: FieldId) -> Ref {
    env.object(|thread| errors::non_null(thread, field).and_then(|field| reflect::field_object(thread, field)))
}
