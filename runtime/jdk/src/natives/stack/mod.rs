//! The natives that look at stacks: stack traces, `StackWalker` and the questions about a caller.

mod caller;
mod trace;
mod walker;

use tubruk_vm::Thread;

pub use trace::{elements, snapshot};

use super::builtin::natives;

natives! {
    "java/lang/Throwable" {
        "fillInStackTrace" => trace::fill_in,
    }
    "java/lang/NullPointerException" {
        "getExtendedNPEMessage" => trace::null_pointer_message,
    }
    "java/lang/StackTraceElement" {
        "initStackTraceElements" => trace::describe_backtrace,
        "initStackTraceElement" => walker::describe_frame,
    }
    "java/lang/Thread" {
        "getStackTrace0" => trace::of_thread,
        "dumpThreads" => trace::of_threads,
    }
    "java/lang/StackStreamFactory" {
        "checkStackWalkModes" => |_: &mut Thread| Ok(true),
    }
    "java/lang/StackStreamFactory$AbstractStackWalker" {
        "callStackWalk" => walker::walk,
        "fetchStackFrames" => walker::fetch,
        "setContinuation" => walker::set_continuation,
    }
    "java/lang/StackFrameInfo" {
        "expandStackFrameInfo" => walker::expand,
    }
    "jdk/internal/reflect/Reflection" {
        "getCallerClass" => caller::class,
    }
    "jdk/internal/misc/VM" {
        "latestUserDefinedLoader0" => caller::latest_user_loader,
    }
}
