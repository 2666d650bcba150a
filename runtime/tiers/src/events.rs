//! `--print-compilation`, `--perf-map`, and the headings of the other reports.
//!
//! A line of the log has the milliseconds since the start, the compilation's number, `%` for on-stack replacement, the
//! tier, the method with the size of its bytecode, and what happened.

use std::cell::Cell;
use std::fmt::{self, Display};
use std::fs::File;
use std::io::Write;
use std::sync::{LazyLock, Once};
use std::time::Duration;

use tubruk_code::Code;
use tubruk_ir::Reason;
use tubruk_vm::compiled::Cause;
use tubruk_vm::{Method, MethodRef, vm};

use crate::queue::Request;

/// `perf` looks for this name. Profiling goes on without names if it cannot be made.
static PERF_MAP: LazyLock<Option<File>> = LazyLock::new(|| {
    let path = format!("/tmp/perf-{}.map", std::process::id());
    // What is there was left by an earlier process, and may be a link.
    let _ = std::fs::remove_file(&path);
    File::options().append(true).create_new(true).open(path).ok()
});

pub struct Name(pub MethodRef);

impl Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}::{}", self.0.holder(), self.0.name())
    }
}

/// Tells one compilation from the others.
#[derive(Clone, Copy)]
pub struct Title {
    pub id: u32,
    pub request: Request,
}

/// Prints a heading, and the lines of `body` under it.
pub fn report(Title { id, request }: Title, subject: fmt::Arguments, body: &str) {
    let place = request.loop_entry.map_or(String::new(), |bci| format!(" @ {bci}"));
    let text = format!("== {id} {}{place}: {subject}\n{body}", Name(request.method));
    let _ = std::io::stderr().write_all(text.as_bytes());
}

thread_local! {
    static IN_PROGRESS: Cell<Option<Title>> = const { Cell::new(None) };
}

/// Until the next call, a panic on this thread names this compilation.
pub fn set_in_progress(title: Option<Title>) {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            IN_PROGRESS.take().inspect(|&title| report(title, format_args!("the compiler panicked"), ""));
            hook(panic);
        }));
    });
    IN_PROGRESS.set(title);
}

fn log(id: u32, method: MethodRef, loop_entry: Option<u32>, tier: u8, event: fmt::Arguments) {
    if vm().options.print_compilation {
        let time = vm().started.elapsed().as_millis();
        let (mark, place) = loop_entry.map_or((' ', String::new()), |bci| ('%', format!(" @ {bci}")));
        let size = method.body().map_or(0, |body| body.end());
        let line = format!("{time:7} {id:5} {mark} {tier} {}{place} ({size} bytes) {event}\n", Name(method));
        let _ = std::io::stderr().write_all(line.as_bytes());
    }
}

fn log_request(id: u32, Request { method, loop_entry, tier }: Request, event: fmt::Arguments) {
    log(id, method, loop_entry, tier as u8, event);
}

pub fn compiled(request: Request, code: &Code, time: Duration) {
    let milliseconds = time.as_secs_f64() * 1e3;
    log_request(code.id(), request, format_args!("compiled to {} bytes in {milliseconds:.3} ms", code.size()));
    name_code(request.method, code);
}

pub fn cached(method: MethodRef, code: &Code) {
    log(code.id(), method, code.loop_entry(), code.tier(), format_args!("cached, {} bytes", code.size()));
    name_code(method, code);
}

fn name_code(method: MethodRef, code: &Code) {
    name_for_perf(code.entry(), code.size(), &format_args!("{} [{}]", Name(method), code.tier()));
}

pub fn name_for_perf(start: usize, size: usize, name: &dyn Display) {
    if let Some(mut map) = vm().options.perf_map.then(|| PERF_MAP.as_ref()).flatten() {
        let _ = map.write_all(format!("{start:x} {size:x} {name}\n").as_bytes());
    }
}

pub fn failed(id: u32, request: Request, reason: &dyn Display) {
    log_request(id, request, format_args!("failed: {reason}"));
}

pub fn outdated(id: u32, request: Request) {
    log_request(id, request, format_args!("outdated before it was installed"));
}

pub fn discarded(code: &Code, cause: Cause) {
    // SAFETY: code is discarded before the methods that it names are unloaded.
    let method = |word| unsafe { Method::from_word(word) };
    let (root, loop_entry) = (method(code.method()), code.loop_entry());
    let report =
        |why: fmt::Arguments| log(code.id(), root, loop_entry, code.tier(), format_args!("deoptimised: {why}"));
    match cause {
        Cause::Trap(trap) => {
            let reason = Reason::ALL[usize::from(trap.reason)];
            report(format_args!("{reason:?} at {} @ {}", Name(method(trap.method)), trap.bci));
        }
        Cause::NewSubtype => report(format_args!("a new subtype")),
        Cause::CallSiteChanged => report(format_args!("a call site changed")),
        Cause::ArenaClosed => report(format_args!("an arena closed")),
        Cause::Evicted => report(format_args!("evicted from the full code cache")),
        Cause::StackOverflow => report(format_args!("the stack overflowed")),
        Cause::Collected => report(format_args!("what it refers to was collected")),
    }
}
