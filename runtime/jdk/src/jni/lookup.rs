//! Finds the C function of a native method, by its mangled name or by registration.

use std::fmt::Write;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use tubruk_boot::Library;
use tubruk_classfile::Mutf8;
use tubruk_vm::class::Signature;
use tubruk_vm::known::CLASS_LOADER;
use tubruk_vm::object::string;
use tubruk_vm::{MethodRef, Result, Thread, errors, known, values, vm};

use super::env::{Env, Ref, Text};

known! {
    CLASS_LOADER {
        method FIND_NATIVE = "findNative"
            "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J";
    }
}

static LIBJAVA: OnceLock<Library> = OnceLock::new();

/// Loads libjava.so, where the boot classes' other natives are.
pub fn start(thread: &mut Thread) -> Result<()> {
    let library = Library::open(&vm().jdk.library("java")).or_else(|it| errors::UNSATISFIED_LINK.throw(thread, it))?;
    LIBJAVA.get_or_init(|| library);
    Ok(())
}

#[cold]
pub(super) fn link(thread: &mut Thread, method: MethodRef) -> Result<()> {
    let Some(function) = find(thread, method)? else {
        return errors::UNSATISFIED_LINK.throw(thread, format_args!("'{method}'"));
    };
    // A function that was registered meanwhile stays.
    let _ = method.state().native.foreign.compare_exchange(0, function, AcqRel, Acquire);
    Ok(())
}

fn find(thread: &mut Thread, method: MethodRef) -> Result<Option<usize>> {
    let class = method.holder();
    let names = symbol_names(class.name(), method.name(), method.descriptor());
    let libjava = LIBJAVA.get().filter(|_| class.loader.is_boot());
    if let Some(function) = names.iter().find_map(|name| libjava?.symbol(name)) {
        return Ok(Some(function.as_ptr() as usize));
    }
    for name in names {
        let (name, java_name) = (string::new(thread, &name)?, string::from_mutf8(thread, method.name())?);
        let function = FIND_NATIVE.call(thread, values![class.loader.object(), class, name, java_name])?.long();
        if function != 0 {
            return Ok(Some(function as usize));
        }
    }
    Ok(None)
}

/// The short name, then the long one.
fn symbol_names(class: &Mutf8, name: &Mutf8, descriptor: &Mutf8) -> Vec<String> {
    let Some((class, name)) = mangle(class).zip(mangle(name)) else { return Vec::new() };
    let short = format!("Java_{class}_{name}");
    let parameters = descriptor.as_bytes()[1..].split(|&byte| byte == b')').next().unwrap_or_default();
    let long = mangle(Mutf8::new(parameters)).map(|parameters| format!("{short}__{parameters}"));
    [short].into_iter().chain(long).collect()
}

/// `None` if a part starts with a digit that would read as an escape.
fn mangle(text: &Mutf8) -> Option<String> {
    if text.as_bytes().split(|&byte| byte == b'/').any(|part| matches!(part, [b'0'..=b'3', ..])) {
        return None;
    }
    let mut mangled = String::new();
    for unit in text.utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii_alphanumeric() => mangled.push(byte.into()),
            Ok(b'/') => mangled.push('_'),
            Ok(b'_') => mangled.push_str("_1"),
            Ok(b';') => mangled.push_str("_2"),
            Ok(b'[') => mangled.push_str("_3"),
            _ => write!(mangled, "_0{unit:04x}").ok()?,
        }
    }
    Some(mangled)
}

/// A `JNINativeMethod`.
#[repr(C)]
pub struct Registration {
    name: Text,
    descriptor: Text,
    function: usize,
}

pub unsafe extern "C" fn register_natives(env: Env, class: Ref, list: *const Registration, count: i32) -> i32 {
    env.status(|thread| {
        let class = class.class(thread)?;
        for index in 0..count.max(0) as usize {
            // SAFETY: the caller passes this many.
            let entry = unsafe { &*list.add(index) };
            let signature = Signature::new(entry.name.or_empty(), entry.descriptor.or_empty());
            let problem = match class.ancestry().find_map(|class| class.find_method(signature)) {
                Some(method) if method.is_native() => {
                    method.state().native.foreign.store(entry.function, Release);
                    continue;
                }
                Some(_) => "is not declared as native",
                None => "name or signature does not match",
            };
            let method = signature.describe(Some(class));
            return errors::NO_SUCH_METHOD.throw(thread, format_args!("Method '{method}' {problem}"));
        }
        Ok(())
    })
}

pub extern "C" fn unregister_natives(env: Env, class: Ref) -> i32 {
    env.status(|thread| {
        let states = class.class(thread)?.methods.iter().filter_map(|method| method.existing_state());
        states.for_each(|state| state.native.foreign.store(0, Release));
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(class: &str, name: &str, descriptor: &str) -> Vec<String> {
        symbol_names(&Mutf8::encode(class), &Mutf8::encode(name), &Mutf8::encode(descriptor))
    }

    #[test]
    fn names_are_escaped() {
        let expected = ["Java_p_A_00024B_f_1_000e9", "Java_p_A_00024B_f_1_000e9___3ILp_C_2"];
        assert_eq!(names("p/A$B", "f_é", "([ILp/C;)V"), expected);
    }

    #[test]
    fn a_name_that_would_read_as_an_escape_has_no_symbol() {
        assert!(names("p/1A", "f", "()V").is_empty());
        assert_eq!(names("A", "f", "(Lp/2;)V"), ["Java_A_f"]);
    }
}
