//! Throwing, inspecting and clearing the pending exception.

use std::io::Write;

use jni_sys::JNI_OK;
use tubruk_vm::known::{THREAD_NAME, THROWABLE};
use tubruk_vm::object::string;
use tubruk_vm::{Result, Thread, Thrown, errors, exec, known, values};

use super::env::{Env, Ref, Text};

known! {
    THROWABLE {
        method PRINT_STACK_TRACE = "printStackTrace" "()V";
    }
}

pub extern "C" fn throw(env: Env, exception: Ref) -> i32 {
    env.run(|thread| -> Result<()> {
        let throwable = THROWABLE.get(thread)?;
        let exception = exception.instance_of(thread, throwable)?;
        Err(thread.throw(exception))
    });
    JNI_OK
}

pub extern "C" fn throw_new(env: Env, class: Ref, message: Text) -> i32 {
    env.run(|thread| -> Result<()> {
        let (class, throwable) = (class.class(thread)?, THROWABLE.get(thread)?);
        if !class.is_subtype_of(throwable) {
            return errors::class_cast(thread, class, throwable);
        }
        let exception = match message.get().map(|message| string::from_mutf8(thread, message)).transpose()? {
            Some(message) => known::construct(thread, class, "(Ljava/lang/String;)V", values![message])?,
            None => known::construct(thread, class, "()V", &[])?,
        };
        Err(thread.throw(exception))
    });
    JNI_OK
}

pub extern "C" fn check(env: Env) -> bool {
    let exception = env.data().head.exception.as_ptr();
    // SAFETY: the thread's data is never freed. A collection may be updating the word, but never to or from zero.
    unsafe { exception.read_volatile() != 0 }
}

pub extern "C" fn occurred(env: Env) -> Ref {
    if check(env) { env.running(|thread| thread.exception().into()) } else { Ref::default() }
}

pub extern "C" fn clear(env: Env) {
    env.running(|thread| thread.head.exception.set(0));
}

pub extern "C" fn describe(env: Env) {
    if check(env) {
        env.running(|thread| thread.scope(print_pending));
    }
}

pub fn print_pending(thread: &mut Thread) {
    let exception = thread.catch(Thrown);
    let name = thread.current_object().and_then(|object| THREAD_NAME.get(thread, object));
    let name = name.map_or_else(String::new, |name| format!("in thread \"{}\" ", string::to_rust(thread, name)));
    let _ = thread.blocking(|| write!(std::io::stderr(), "Exception {name}"));
    if let Err(thrown) = PRINT_STACK_TRACE.call(thread, values![exception]) {
        thread.catch(thrown);
    }
}

/// Ends the process for a mistake that cannot be reported to the C code that made it.
#[cold]
pub fn abort(message: &str) -> ! {
    let _ = writeln!(std::io::stderr(), "Fatal error: {message}");
    std::process::abort()
}

pub extern "C" fn fatal_error(env: Env, message: Text) -> ! {
    let mut out = std::io::stdout().lock();
    let _ = writeln!(out, "FATAL ERROR in native method: {}", message.or_empty());
    env.running(|thread| {
        for frame in exec::frames(thread).filter(|frame| !frame.method.is_hidden()) {
            let _ = writeln!(out, "\tat {}.{}", frame.method.holder(), frame.method.name());
        }
    });
    std::process::abort()
}
