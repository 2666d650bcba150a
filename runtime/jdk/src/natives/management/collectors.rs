//! What the collectors' beans tell of collections: totals, the latest one, and notifications.

use std::time::SystemTime;

use tubruk_heap::Total;
use tubruk_vm::gc::history::{self, Collection, Kind};
use tubruk_vm::object::{allocate, string};
use tubruk_vm::{Handle, Result, Thread, errors, known, values, vm};

use super::memory::{EXTENDED_COLLECTOR, Manager, USAGE, pool_usage};
use crate::threads::start_service;

known! {
    INFO = "com/sun/management/GcInfo" {}
    EXTENDED_COLLECTOR {
        method BUILDER = "getGcInfoBuilder" "()Lcom/sun/management/internal/GcInfoBuilder;";
        method NOTIFY = "createGCNotification"
            "(JLjava/lang/String;Ljava/lang/String;Ljava/lang/String;Lcom/sun/management/GcInfo;)V";
    }
}

const INFO_CONSTRUCTOR: &str = "(Lcom/sun/management/internal/GcInfoBuilder;JJJ[Ljava/lang/management/MemoryUsage;\
    [Ljava/lang/management/MemoryUsage;[Ljava/lang/Object;)V";

fn kind(thread: &mut Thread, bean: Handle) -> Result<Kind> {
    match Manager::of_bean(thread, bean)? {
        Manager::Collector(kind) => Ok(kind),
        _ => errors::ILLEGAL_ARGUMENT.throw(thread, "not the bean of a collector"),
    }
}

fn total(thread: &mut Thread, bean: Handle) -> Result<Total> {
    kind(thread, bean).map(history::total)
}

pub fn count(thread: &mut Thread, bean: Handle) -> Result<u64> {
    total(thread, bean).map(|total| total.count)
}

pub fn time(thread: &mut Thread, bean: Handle) -> Result<u64> {
    total(thread, bean).map(|total| total.time.as_millis() as u64)
}

fn info(thread: &mut Thread, builder: Option<Handle>, collection: &Collection) -> Result<Handle> {
    let class = USAGE.get(thread)?;
    let before = allocate::array_from(thread, class, collection.before, pool_usage)?;
    let after = allocate::array_from(thread, class, collection.after, pool_usage)?;
    let extras = allocate::object_array(thread, &[])?;
    let times = [collection.ended.saturating_sub(collection.duration), collection.ended];
    let [start, end] = times.map(|time| time.as_millis() as u64);
    INFO.construct(thread, INFO_CONSTRUCTOR, values![builder, collection.number, start, end, before, after, extras])
}

pub fn latest_info(thread: &mut Thread, builder: Handle, bean: Handle) -> Result<Option<Handle>> {
    history::latest(kind(thread, bean)?).map(|collection| info(thread, Some(builder), &collection)).transpose()
}

/// The thread stays once it has started. A bean without listeners drops what it is told.
pub fn start_notifying(thread: &mut Thread) -> Result<()> {
    if history::watch() { start_service(thread, "Notification Thread", notify_forever) } else { Ok(()) }
}

fn notify_forever(thread: &mut Thread) {
    loop {
        let collection = history::next_unread(thread);
        // A listener's failure must not end the notifications of the others.
        thread.scope(|thread| _ = notify(thread, &collection).map_err(|thrown| thread.catch(thrown)));
    }
}

fn notify(thread: &mut Thread, collection: &Collection) -> Result<()> {
    let manager = Manager::Collector(collection.kind);
    let action = match collection.kind {
        Kind::Young => "end of minor GC",
        Kind::Old => "end of major GC",
        Kind::Concurrent => "end of concurrent GC pause",
    };
    let bean = manager.bean(thread)?;
    let builder = BUILDER.call(thread, values![bean])?.reference();
    let info = info(thread, builder, collection)?;
    let ended = (vm().start_time + collection.ended).duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let (name, action) = (string::new(thread, manager.name())?, string::new(thread, action)?);
    let cause = string::new(thread, collection.cause)?;
    NOTIFY.call(thread, values![bean, ended.as_millis() as u64, name, action, cause, info]).map(drop)
}
