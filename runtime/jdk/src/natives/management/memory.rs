//! The beans of the memory pools and of their managers.

use std::sync::OnceLock;

use tubruk_heap::Collector;
use tubruk_vm::gc::history::{self, Kind, Pool, Usage};
use tubruk_vm::gc::names::names;
use tubruk_vm::gc::{Global, Strength};
use tubruk_vm::known::KnownClass;
use tubruk_vm::object::{allocate, string};
use tubruk_vm::{Handle, Result, Thread, errors, known, values, vm};

known! {
    POOL_INTERFACE = "java/lang/management/MemoryPoolMXBean" {}
    MANAGER_INTERFACE = "java/lang/management/MemoryManagerMXBean" {}
    POOL = "sun/management/MemoryPoolImpl" {}
    MANAGER = "sun/management/MemoryManagerImpl" {}
    COLLECTOR = "sun/management/GarbageCollectorImpl" {}
    pub(super) EXTENDED_COLLECTOR = "com/sun/management/internal/GarbageCollectorExtImpl" {}
    pub(super) USAGE = "java/lang/management/MemoryUsage" {}
}

const HEAP_POOLS: [Pool; 3] = [Pool::Eden, Pool::Survivor, Pool::Old];
/// For a size that is not defined, or a threshold that is not supported.
const NONE: i64 = -1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manager {
    Collector(Kind),
    Metaspace,
    Code,
}

static POOL_BEANS: [OnceLock<Global>; Pool::ALL.len()] = [const { OnceLock::new() }; _];
static MANAGER_BEANS: [OnceLock<Global>; Manager::ALL.len()] = [const { OnceLock::new() }; _];

/// Each bean is made once and never freed.
fn bean(cell: &OnceLock<Global>, make: impl FnOnce() -> Result<Handle>) -> Result<Option<Handle>> {
    if cell.get().is_none() {
        _ = cell.set(Global::new(make()?, Strength::Strong));
    }
    Ok(cell.get().and_then(Global::handle))
}

fn identify<T: Copy>(thread: &mut Thread, items: &[T], beans: &[OnceLock<Global>], wanted: Handle) -> Result<T> {
    let index = beans.iter().position(|cell| cell.get().and_then(Global::handle).is_some_and(|it| it.is(wanted)));
    index.map_or_else(|| errors::ILLEGAL_ARGUMENT.throw(thread, "not a bean of this VM"), |index| Ok(items[index]))
}

impl Manager {
    const ALL: [Self; 5] = [
        Self::Collector(Kind::Young),
        Self::Collector(Kind::Old),
        Self::Collector(Kind::Concurrent),
        Self::Metaspace,
        Self::Code,
    ];

    /// Those that the collector in use has.
    fn present() -> impl Iterator<Item = Self> {
        Self::ALL
            .into_iter()
            .filter(|it| !matches!(*it, Self::Collector(kind) if kind as usize >= names().collectors.len()))
    }

    pub fn of_bean(thread: &mut Thread, bean: Handle) -> Result<Self> {
        identify(thread, &Self::ALL, &MANAGER_BEANS, bean)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Collector(kind) => names().collectors[kind as usize],
            Self::Metaspace => "Metaspace Manager",
            Self::Code => "CodeCacheManager",
        }
    }

    fn pools(self) -> &'static [Pool] {
        match self {
            Self::Collector(Kind::Young) if vm().heap_config.collector() != Collector::G1 => {
                &[Pool::Eden, Pool::Survivor]
            }
            Self::Collector(Kind::Concurrent) => &[Pool::Old],
            Self::Collector(_) => &HEAP_POOLS,
            Self::Metaspace => &[Pool::Metaspace],
            Self::Code => &[Pool::Code],
        }
    }

    fn class(self, thread: &mut Thread) -> &'static KnownClass {
        match self {
            Self::Metaspace | Self::Code => &MANAGER,
            // The extended bean is in a module that a program may run without.
            Self::Collector(_) => match EXTENDED_COLLECTOR.get(thread).map_err(|thrown| thread.catch(thrown)) {
                Ok(_) => &EXTENDED_COLLECTOR,
                Err(_) => &COLLECTOR,
            },
        }
    }

    pub fn bean(self, thread: &mut Thread) -> Result<Option<Handle>> {
        let index = Self::ALL.iter().position(|&it| it == self).expect("every manager is listed");
        bean(&MANAGER_BEANS[index], || {
            let name = string::new(thread, self.name())?;
            self.class(thread).construct(thread, "(Ljava/lang/String;)V", values![name])
        })
    }
}

fn pool_name(pool: Pool) -> &'static str {
    match pool {
        Pool::Metaspace => "Metaspace",
        Pool::Code => "CodeCache",
        _ => names().pools[pool as usize],
    }
}

fn pool_of_bean(thread: &mut Thread, bean: Handle) -> Result<Pool> {
    identify(thread, &Pool::ALL, &POOL_BEANS, bean)
}

fn pool_array(thread: &mut Thread, pools: &[Pool]) -> Result<Handle> {
    let class = POOL_INTERFACE.get(thread)?;
    allocate::array_from(thread, class, pools, |thread, &pool| {
        bean(&POOL_BEANS[pool as usize], || {
            let name = string::new(thread, pool_name(pool))?;
            POOL.construct(thread, "(Ljava/lang/String;ZJJ)V", values![name, HEAP_POOLS.contains(&pool), NONE, NONE])
        })
    })
}

fn manager_array(thread: &mut Thread, managers: &[Manager]) -> Result<Handle> {
    let class = MANAGER_INTERFACE.get(thread)?;
    allocate::array_from(thread, class, managers, |thread, manager| manager.bean(thread))
}

pub fn pools(thread: &mut Thread) -> Result<Handle> {
    pool_array(thread, &Pool::ALL)
}

pub fn managers(thread: &mut Thread) -> Result<Handle> {
    manager_array(thread, &Manager::present().collect::<Vec<_>>())
}

pub fn pools_of_manager(thread: &mut Thread, bean: Handle) -> Result<Handle> {
    Manager::of_bean(thread, bean).and_then(|manager| pool_array(thread, manager.pools()))
}

pub fn managers_of_pool(thread: &mut Thread, bean: Handle) -> Result<Handle> {
    let pool = pool_of_bean(thread, bean)?;
    manager_array(thread, &Manager::present().filter(|it| it.pools().contains(&pool)).collect::<Vec<_>>())
}

/// `MemoryUsage` insists that the sizes ascend, which figures read at different moments need not.
fn new_usage(thread: &mut Thread, initial: Option<usize>, usage: Usage) -> Result<Handle> {
    let committed = usage.committed.max(usage.used).min(usage.max.unwrap_or(usize::MAX));
    let [initial, max] = [initial, usage.max].map(|size| size.map_or(NONE, |size| size as i64));
    USAGE.construct(thread, "(JJJJ)V", values![initial, usage.used.min(committed), committed, max])
}

pub(super) fn pool_usage(thread: &mut Thread, usage: Usage) -> Result<Handle> {
    new_usage(thread, None, usage)
}

pub fn total_usage(thread: &mut Thread, _: Handle, of_heap: bool) -> Result<Handle> {
    let mut total = Usage { max: of_heap.then(|| vm().heap.max_capacity()), ..Usage::default() };
    for (_, usage) in Pool::ALL.iter().zip(history::snapshot()).filter(|it| HEAP_POOLS.contains(it.0) == of_heap) {
        total.used += usage.used;
        total.committed += usage.committed;
    }
    new_usage(thread, of_heap.then(|| vm().heap_config.initial.unwrap_or(0)), total)
}

pub fn usage(thread: &mut Thread, bean: Handle) -> Result<Handle> {
    pool_of_bean(thread, bean).and_then(|pool| pool_usage(thread, history::snapshot()[pool as usize]))
}

pub fn peak_usage(thread: &mut Thread, bean: Handle) -> Result<Handle> {
    pool_of_bean(thread, bean).and_then(|pool| pool_usage(thread, history::peak(pool)))
}

pub fn reset_peak(thread: &mut Thread, bean: Handle) -> Result<()> {
    pool_of_bean(thread, bean).map(history::reset_peak)
}

/// Null for a pool that is not collected.
pub fn usage_after_collection(thread: &mut Thread, bean: Handle) -> Result<Option<Handle>> {
    let pool = pool_of_bean(thread, bean)?;
    if !HEAP_POOLS.contains(&pool) {
        return Ok(None);
    }
    let collections = Manager::present().filter(|it| it.pools().contains(&pool)).filter_map(|manager| match manager {
        Manager::Collector(kind) => history::latest(kind),
        _ => None,
    });
    let usage = match collections.max_by_key(|collection| collection.ended) {
        Some(collection) => collection.after[pool as usize],
        None => Usage { max: history::snapshot()[pool as usize].max, ..Usage::default() },
    };
    pool_usage(thread, usage).map(Some)
}
