//! The summary of the heap's spaces that both logs end with.

use tubruk_abi::memory::METADATA;
use tubruk_heap::{Collector, PoolUsage};

use crate::gc::names::names;
use crate::vm;

fn addresses(pool: PoolUsage) -> String {
    let PoolUsage { start, used, committed, .. } = pool;
    format!("[{start:#018x}, {:#018x}, {:#018x})", start + used, start + committed.max(used))
}

fn space(name: &str, pool: PoolUsage) -> String {
    let percent = 100 * pool.used / pool.committed.max(pool.used).max(1);
    format!("  {name} space {}K, {percent}% used {}", pool.committed.max(pool.used) >> 10, addresses(pool))
}

fn generation(name: &str, pool: PoolUsage) -> String {
    format!(" {name} total {}K, used {}K {}", pool.committed.max(pool.used) >> 10, pool.used >> 10, addresses(pool))
}

pub(super) fn lines() -> Vec<String> {
    let (usage, collector) = (vm().heap.usage(), vm().heap_config.collector());
    let (eden, from, [young_name, old_name]) = (usage.eden, usage.survivor, names().summaries);
    let young = PoolUsage { used: eden.used + from.used, committed: eden.committed + from.committed, ..eden };
    let mut lines = vec!["Heap".to_owned()];
    if collector == Collector::G1 {
        let region = usage.region_size;
        let [young, survivors] = [young.used, from.used].map(|bytes| bytes.div_ceil(region));
        lines.push(generation(old_name, PoolUsage { used: usage.used(), committed: usage.committed(), ..usage.old }));
        let kilobytes = region >> 10;
        let (young_size, survivors_size) = (young * kilobytes, survivors * kilobytes);
        lines.push(format!(
            "  region size {kilobytes}K, {young} young ({young_size}K), {survivors} survivors ({survivors_size}K)"
        ));
    } else {
        let to = PoolUsage { start: usage.spare_start, used: 0, ..from };
        lines.extend([generation(young_name, young), space("eden", eden), space("from", from), space("to  ", to)]);
        lines.push(generation(old_name, usage.old));
        lines.push(space(if collector == Collector::Parallel { "object" } else { " the" }, usage.old));
    }
    let (used, reserved) = (super::metaspace() >> 10, METADATA.len() >> 10);
    lines.push(format!(" Metaspace       used {used}K, capacity {used}K, committed {used}K, reserved {reserved}K"));
    lines
}
