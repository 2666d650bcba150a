//! The messages of `-Xlog:gc*`.

use std::fmt;
use std::time::Duration;

use tubruk_boot::machine;
use tubruk_heap::{Collector, ConcurrentEvent, ConcurrentPhase, PauseKind};

use super::{Change, Entry, is_g1};
use crate::gc::names::names;
use crate::log::GC;
use crate::vm;

fn millis(duration: Duration) -> impl fmt::Display {
    fmt::from_fn(move |out| write!(out, "{:.3}ms", duration.as_secs_f64() * 1e3))
}

fn times([user, system]: [f64; 2], real: Duration) -> impl fmt::Display {
    fmt::from_fn(move |out| write!(out, "User={user:.2}s Sys={system:.2}s Real={:.2}s", real.as_secs_f64()))
}

impl Change {
    fn with_capacities(self) -> impl fmt::Display {
        let [a, b, c, d] = [self.before, self.capacity_before, self.after, self.capacity].map(|bytes| bytes >> 10);
        fmt::from_fn(move |out| write!(out, "{a}K({b}K)->{c}K({d}K)"))
    }
}

pub(super) fn heading() {
    let (vm, init) = (vm(), "gc,init");
    vm.log.print(GC, format_args!("Using {}", names().title));
    if !vm.log.is_on(init) {
        return;
    }
    let (config, usage) = (&vm.heap_config, vm.heap.usage());
    let line = |text: fmt::Arguments| vm.log.print(init, text);
    line(format_args!("Version: {} (Tubruk {})", vm.jdk.version, env!("CARGO_PKG_VERSION")));
    line(format_args!("CPUs: {} total, {} available", machine::processor_count(), config.processors));
    line(format_args!("Memory: {}M", machine::physical_memory() >> 20));
    line(format_args!("Compressed Oops: {}", if config.wide { "Disabled" } else { "Enabled (Zero based)" }));
    match usage.region_size >> 10 {
        0 => {}
        kilobytes @ ..1024 => line(format_args!("Heap Region Size: {kilobytes}K")),
        kilobytes => line(format_args!("Heap Region Size: {}M", kilobytes >> 10)),
    }
    line(format_args!("Heap Initial Capacity: {}M", usage.committed() >> 20));
    line(format_args!("Heap Max Capacity: {}M", vm.heap.max_capacity() >> 20));
    if config.collector() != Collector::Serial {
        line(format_args!("Parallel Workers: {}", config.workers()));
    }
    if config.collector().is_concurrent() {
        line(format_args!("Concurrent Workers: {}", config.concurrent_workers()));
    }
}

fn title(entry: &Entry) -> String {
    let cause = entry.cause;
    match entry.pause.kind {
        PauseKind::Full => format!("Full ({cause})"),
        PauseKind::Remark => "Remark".into(),
        PauseKind::Cleanup => "Cleanup".into(),
        PauseKind::Mixed => format!("Young (Mixed) ({cause})"),
        _ if is_g1() && entry.starts_cycle => format!("Young (Concurrent Start) ({cause})"),
        _ if is_g1() => format!("Young (Normal) ({cause})"),
        PauseKind::InitialMark => "Initial Mark".into(),
        PauseKind::Young => format!("Young ({cause})"),
    }
}

pub(super) fn pause(number: u64, entry: &Entry) {
    let (log, pause) = (&vm().log, entry.pause);
    if !log.has_any(GC) {
        return;
    }
    let (title, started) = (title(entry), pause.started);
    let ended = started + entry.duration;
    let line = |tags, text: fmt::Arguments| log.print_dated(ended, tags, format_args!("GC({number}) {text}"));
    log.print_dated(started, "gc,start", format_args!("GC({number}) Pause {title}"));
    let moves = matches!(pause.kind, PauseKind::Young | PauseKind::Mixed | PauseKind::Full);
    if moves && is_g1() {
        let job = if pause.kind == PauseKind::Full { "full compaction" } else { "evacuation" };
        line("gc,task", format_args!("Using {} workers of {} for {job}", pause.workers, vm().heap_config.workers()));
    }
    for &(phase, time) in &pause.phases {
        line("gc,phases", format_args!("{phase} {}", millis(time)));
    }
    if moves {
        spaces(entry, |text| line("gc,heap", text));
        let classes = entry.metaspace().with_capacities();
        line("gc,metaspace", format_args!("Metaspace: {classes} NonClass: {classes} Class: 0K(0K)->0K(0K)"));
    }
    if pause.failed && is_g1() {
        // JDK 17's wording. Analysers skip a pause that has the later one.
        line(GC, format_args!("To-space exhausted"));
    } else if pause.failed {
        line("gc,promotion", format_args!("Promotion failed"));
    }
    let heap = entry.heap();
    let [before, after, capacity] = [heap.before, heap.after, heap.capacity].map(|bytes| bytes >> 20);
    line(GC, format_args!("Pause {title} {before}M->{after}M({capacity}M) {}", millis(entry.duration)));
    line("gc,cpu", format_args!("{}", times(entry.processor_time, entry.duration)));
}

fn spaces(entry: &Entry, line: impl Fn(fmt::Arguments)) {
    let (before, after) = (&entry.pause.before, &entry.pause.after);
    if is_g1() {
        for (name, change) in [("Eden", entry.eden()), ("Survivor", entry.survivor())] {
            let [from, to, limit] =
                [change.before, change.after, change.capacity].map(|it| it.div_ceil(after.region_size));
            line(format_args!("{name} regions: {from}->{to}({limit})"));
        }
        line(format_args!("Old regions: {}->{}", before.old_regions, after.old_regions));
        line(format_args!("Humongous regions: {}->{}", before.humongous_regions, after.humongous_regions));
    } else {
        let [young_name, old_name] = names().generations;
        let changes = [entry.young(), entry.eden(), entry.survivor(), entry.old()];
        let [young, eden, from, old] = changes.map(Change::with_capacities);
        line(format_args!("{young_name}: {young} Eden: {eden} From: {from}"));
        line(format_args!("{old_name}: {old}"));
    }
}

/// `processor_time` is what the process has used since the phase started.
pub(super) fn event(number: u64, event: ConcurrentEvent, processor_time: [f64; 2]) {
    let line = |tags, text: fmt::Arguments| vm().log.print(tags, format_args!("GC({number}) Concurrent {text}"));
    let (phase, time) = match event {
        ConcurrentEvent::Started(phase) => (phase, None),
        ConcurrentEvent::Ended(phase, time) => (phase, Some(time)),
        ConcurrentEvent::Aborted if is_g1() => return line("gc,marking", format_args!("Mark Abort")),
        ConcurrentEvent::Aborted => return,
    };
    let (tags, name) = match (is_g1(), phase) {
        (true, ConcurrentPhase::Cycle) => (GC, "Mark Cycle"),
        (true, ConcurrentPhase::Mark) => ("gc,marking", "Mark From Roots"),
        (true, ConcurrentPhase::Preclean) => ("gc,marking", "Preclean"),
        (true, ConcurrentPhase::Sweep) => ("gc,marking", "Rebuild Remembered Sets and Scrub Regions"),
        (true, ConcurrentPhase::Reset) => ("gc,marking", "Cleanup for Next Mark"),
        (false, ConcurrentPhase::Cycle) => return,
        (false, ConcurrentPhase::Mark) => (GC, "Mark"),
        (false, ConcurrentPhase::Preclean) => (GC, "Preclean"),
        (false, ConcurrentPhase::Sweep) => (GC, "Sweep"),
        (false, ConcurrentPhase::Reset) => (GC, "Reset"),
    };
    match time {
        Some(time) => line(tags, format_args!("{name} {}", millis(time))),
        None => line(tags, format_args!("{name}")),
    }
    if let Some(time) = time.filter(|_| !is_g1()) {
        vm().log.print("gc,cpu", format_args!("GC({number}) {}", times(processor_time, time)));
    }
}
