//! Signals for Java code. A handler only writes the number to a pipe, and a service thread takes it from there.

use std::ffi::c_int;
use std::io::{PipeReader, PipeWriter, Read};
use std::os::fd::AsRawFd;
use std::sync::OnceLock;

use tubruk_options::Stream;
use tubruk_vm::object::string;
use tubruk_vm::thread::safepoint::stop_world;
use tubruk_vm::{Handle, Result, Thread, errors, exec, known, values, vm};

use crate::natives::builtin::natives;
use crate::threads;

tubruk_vm::known! {
    SIGNAL = "jdk/internal/misc/Signal" {
        method DISPATCH = "dispatch" "(I)V";
    }
}

natives! {
    "jdk/internal/misc/Signal" {
        "findSignal0" => number,
        "handle0" => handle,
        "raise0" => raise,
    }
}

/// What `handle0` takes and returns for "call `Signal.dispatch`".
const JAVA_HANDLER: i64 = 2;
const SHUTDOWN_SIGNALS: [c_int; 3] = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM];
const RESERVED: [c_int; 4] = [libc::SIGFPE, libc::SIGILL, libc::SIGSEGV, libc::SIGQUIT];

/// In Linux's numbering, from 1.
const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP \
                     TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";

static PIPE: OnceLock<Option<(PipeReader, PipeWriter)>> = OnceLock::new();

fn pipe() -> Option<&'static (PipeReader, PipeWriter)> {
    PIPE.get_or_init(|| std::io::pipe().ok()).as_ref()
}

extern "C" fn forward(signal: c_int) {
    if let Some(Some((_, writer))) = PIPE.get() {
        // SAFETY: `write` is safe in a handler, and the interrupted code gets its `errno` back.
        unsafe {
            let saved = *libc::__errno_location();
            libc::write(writer.as_raw_fd(), [signal as u8].as_ptr().cast(), 1);
            *libc::__errno_location() = saved;
        }
    }
}

/// Unlike `SIG_IGN`, child processes do not inherit this.
extern "C" fn disregard(_: c_int) {}

fn install(signal: c_int, handler: libc::sighandler_t) -> libc::sighandler_t {
    // SAFETY: the handler is a special value, one of ours, or one that an earlier call returned.
    unsafe { libc::signal(signal, handler) }
}

fn address(handler: extern "C" fn(c_int)) -> libc::sighandler_t {
    handler as libc::sighandler_t
}

pub fn start(thread: &mut Thread) -> Result<()> {
    install(libc::SIGPIPE, address(disregard));
    install(libc::SIGXFSZ, address(disregard));
    if pipe().is_none() {
        return errors::INTERNAL.throw(thread, "no file descriptors are left for signal handling");
    }
    if !vm().options.reduce_signals {
        install(libc::SIGQUIT, address(forward));
    }
    threads::start_service(thread, "Signal Dispatcher", dispatch)
}

fn dispatch(thread: &mut Thread) {
    let (Some((reader, _)), mut signal) = (pipe(), [0]) else { return };
    while thread.blocking(|| (&mut &*reader).read_exact(&mut signal)).is_ok() {
        thread.scope(|thread| match c_int::from(signal[0]) {
            libc::SIGQUIT => print_threads(thread),
            signal => _ = DISPATCH.call(thread, values![signal]).map_err(|thrown| thread.catch(thrown)),
        });
    }
}

fn print_threads(thread: &mut Thread) {
    let dump: String = stop_world(thread, |thread, world| {
        let describe = |other: &'static tubruk_vm::ThreadData| {
            let name = string::to_rust(thread, known::THREAD_NAME.get(thread, other.object()?)?);
            let lines = |stack: exec::Stack| -> String {
                stack
                    .frames()
                    .filter(|frame| !frame.method.is_hidden())
                    .map(|frame| format!("\tat {frame}\n"))
                    .collect()
            };
            let mut text = format!("\"{name}\"\n{}", lines(exec::Stack::platform(other)));
            if exec::continuation::is_carrying(other) {
                text += &format!("   Mounted virtual thread\n{}", lines(exec::Stack::current(other)));
            }
            Some(text + "\n")
        };
        world.threads().filter_map(describe).collect()
    });
    Stream::Stdout.print(&format!("Full thread dump:\n\n{dump}"));
}

fn number(thread: &mut Thread, name: Handle) -> Result<i32> {
    let name = string::to_rust(thread, name);
    Ok(NAMES.split(' ').position(|known| known == name).map_or(-1, |index| index as i32 + 1))
}

/// Returns the previous handler, or -1 for a signal that Java code may not have.
fn handle(_: &mut Thread, signal: i32, handler: i64) -> Result<i64> {
    let is_shutdown = SHUTDOWN_SIGNALS.contains(&signal);
    if RESERVED.contains(&signal) || is_shutdown && vm().options.reduce_signals || pipe().is_none() {
        return Ok(-1);
    }
    let previous = install(signal, if handler == JAVA_HANDLER { address(forward) } else { handler as usize });
    if is_shutdown && previous == libc::SIG_IGN {
        // As under `nohup`: whoever started us wants the signal ignored.
        install(signal, previous);
    }
    Ok(if previous == address(forward) { JAVA_HANDLER } else { previous as i64 })
}

fn raise(_: &mut Thread, signal: i32) -> Result<()> {
    // SAFETY: the program asks for the signal.
    unsafe { libc::raise(signal) };
    Ok(())
}
