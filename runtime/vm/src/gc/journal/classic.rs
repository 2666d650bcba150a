//! The lines of `-XX:+PrintGCDetails`, as JDK 8 printed them.

use std::fmt;
use std::time::{Duration, Instant};

use tubruk_heap::{Cause, Collector, ConcurrentEvent, ConcurrentPhase, PauseKind};
use tubruk_options::Decorator;

use super::{Change, Entry, is_g1};
use crate::gc::names::names;
use crate::{log, vm};

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}K->{}K({}K)", self.before >> 10, self.after >> 10, self.capacity >> 10)
    }
}

fn level(change: Change) -> String {
    format!("{}K({}K)", change.after >> 10, change.capacity >> 10)
}

fn seconds(duration: Duration) -> String {
    format!("{:.7} secs", duration.as_secs_f64())
}

fn stamps(moment: Instant) -> String {
    let settings = &vm().options.classic_log;
    let date = settings.has_date_stamps.then_some(Decorator::Time);
    let uptime = (settings.has_time_stamps || settings.file.is_some()).then_some(Decorator::Uptime);
    date.into_iter()
        .chain(uptime)
        .map(|it| log::decoration(it, moment, "").trim_end_matches('s').to_owned() + ": ")
        .collect()
}

pub(super) fn pause(entry: &Entry) -> String {
    let ([user, system], real) = (entry.processor_time, entry.duration.as_secs_f64());
    let stamps = stamps(entry.pause.started);
    let text = if is_g1() { of_regions(entry) } else { of_generations(entry, &stamps) };
    format!("{stamps}{text} [Times: user={user:.2} sys={system:.2}, real={real:.2} secs] \n")
}

fn of_generations(entry: &Entry, stamps: &str) -> String {
    let ([young_name, old_name], cause, time) = (names().generations, entry.cause, seconds(entry.duration));
    let (young, old, heap, classes) = (entry.young(), entry.old(), entry.heap(), entry.metaspace());
    let is_parallel = vm().heap_config.collector() == Collector::Parallel;
    let failure = match entry.pause.cause {
        Some(Cause::ConcurrentModeFailure) if entry.pause.kind == PauseKind::Full => " (concurrent mode failure)",
        _ if entry.pause.failed && entry.pause.kind == PauseKind::Young => " (promotion failed)",
        _ => "",
    };
    match entry.pause.kind {
        PauseKind::Full if is_parallel => format!(
            "[Full GC ({cause}) [{young_name}: {young}] [{old_name}: {old}] {heap}, [Metaspace: {classes}], {time}]"
        ),
        PauseKind::Full => {
            format!(
                "[Full GC ({cause}) {stamps}[{old_name}{failure}: {old}, {time}] {heap}, [Metaspace: {classes}], {time}]"
            )
        }
        PauseKind::InitialMark => {
            format!("[GC ({cause}) [1 CMS-initial-mark: {}] {}, {time}]", level(old), level(heap))
        }
        PauseKind::Remark | PauseKind::Cleanup => format!(
            "[GC ({cause}) [YG occupancy: {} K ({} K)]{stamps}[Rescan (parallel) , {time}][1 CMS-remark: {}] {}, {time}]",
            young.after >> 10,
            young.capacity >> 10,
            level(old),
            level(heap)
        ),
        _ if is_parallel => {
            let failure = if entry.pause.failed { "--" } else { "" };
            format!("[GC ({cause}) {failure}[{young_name}: {young}] {heap}, {time}]")
        }
        _ => format!("[GC ({cause}) {stamps}[{young_name}{failure}: {young}, {time}] {heap}, {time}]"),
    }
}

fn of_regions(entry: &Entry) -> String {
    let (cause, time, heap) = (entry.cause, seconds(entry.duration), entry.heap());
    let size = |bytes: usize| format!("{:.1}K", bytes as f64 / 1024.0);
    let both = |it: Change| {
        format!("{}({})->{}({})", size(it.before), size(it.capacity_before), size(it.after), size(it.capacity))
    };
    let survivors = [entry.survivor().before, entry.survivor().after].map(size).join("->");
    let spaces = format!("   [Eden: {} Survivors: {survivors} Heap: {}]", both(entry.eden()), both(heap));
    match entry.pause.kind {
        PauseKind::Full => {
            format!("[Full GC ({cause})  {heap}, {time}]\n{spaces}, [Metaspace: {}]\n", entry.metaspace())
        }
        PauseKind::Remark => format!("[GC remark, {time}]\n"),
        PauseKind::Cleanup => format!("[GC cleanup {heap}, {time}]\n"),
        kind => {
            let kind = if kind == PauseKind::Mixed { "mixed" } else { "young" };
            let mark = if entry.starts_cycle { " (initial-mark)" } else { "" };
            let failure = if entry.pause.failed { " (to-space exhausted)" } else { "" };
            format!("[GC pause ({cause}) ({kind}){mark}{failure}, {time}]\n{spaces}\n")
        }
    }
}

pub(super) fn event(event: ConcurrentEvent) -> Option<String> {
    let name = |phase| match phase {
        ConcurrentPhase::Mark => Some("mark"),
        ConcurrentPhase::Sweep if is_g1() => Some("cleanup"),
        ConcurrentPhase::Preclean if !is_g1() => Some("preclean"),
        ConcurrentPhase::Sweep => Some("sweep"),
        ConcurrentPhase::Reset if !is_g1() => Some("reset"),
        _ => None,
    };
    let text = match (is_g1(), event) {
        (true, ConcurrentEvent::Started(phase)) => format!("GC concurrent-{}-start", name(phase)?),
        (true, ConcurrentEvent::Ended(phase, time)) => format!("GC concurrent-{}-end, {}", name(phase)?, seconds(time)),
        (true, ConcurrentEvent::Aborted) => "GC concurrent-mark-abort".into(),
        (false, ConcurrentEvent::Started(phase)) => format!("CMS-concurrent-{}-start", name(phase)?),
        (false, ConcurrentEvent::Ended(phase, time)) => {
            format!("CMS-concurrent-{}: {time:.3}/{time:.3} secs", name(phase)?, time = time.as_secs_f64())
        }
        (false, ConcurrentEvent::Aborted) => return None,
    };
    Some(format!("{}[{text}]\n", stamps(Instant::now())))
}
