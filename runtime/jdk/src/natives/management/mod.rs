//! The platform's management beans. The operating-system bean's natives are the JDK's own.

mod collectors;
mod flags;
mod interface;
mod memory;
mod thread_info;
mod threads;

use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use tubruk_vm::known::{self, KnownField};
use tubruk_vm::loader::metaspace;
use tubruk_vm::object::{allocate, string};
use tubruk_vm::{Handle, Result, Thread, errors, log, vm};

use super::builtin::{natives, nothing};
use crate::threads::{counts, reset_peak};

natives! {
    "sun/management/VMManagementImpl" {
        "getVersion0" => |thread: &mut Thread| string::new(thread, interface::VERSION_NAME),
        "initOptionalSupportFields" => declare_support,
        "isThreadCpuTimeEnabled" | "isThreadAllocatedMemoryEnabled" => |_: &mut Thread| Ok(true),
        "isThreadContentionMonitoringEnabled" => |_: &mut Thread| Ok(thread_info::SHOWS_TIMES.load(Relaxed)),
        "getTotalClassCount" => |_: &mut Thread| Ok(metaspace::usage().loaded_classes),
        "getUnloadedClassCount" => |_: &mut Thread| Ok(metaspace::usage().unloaded_classes),
        "getVerboseClass" => |_: &mut Thread| Ok(vm().log.is_verbose(log::CLASS_LOAD)),
        "getVerboseGC" => |_: &mut Thread| Ok(vm().log.is_verbose(log::GC)),
        "getProcessId" => |_: &mut Thread| Ok(std::process::id()),
        "getVmArguments0" => |thread: &mut Thread| strings(thread, &vm().options.vm_arguments),
        "getStartupTime" => start_time,
        "getUptime0" => |_: &mut Thread| Ok(vm().started.elapsed().as_millis() as u64),
        "getAvailableProcessors" => |_: &mut Thread| Ok(vm().processor_count() as i32),
        "getTotalCompileTime" => compile_time,
        "getTotalThreadCount" => |_: &mut Thread| Ok(counts().started),
        "getLiveThreadCount" => |_: &mut Thread| Ok(counts().live as i32),
        "getPeakThreadCount" => |_: &mut Thread| Ok(counts().peak as i32),
        "getDaemonThreadCount" => |_: &mut Thread| Ok(counts().daemon as i32),
        "getSafepointCount" | "getTotalSafepointTime" | "getSafepointSyncTime" | "getTotalApplicationNonStoppedTime"
            | "getLoadedClassSize" | "getUnloadedClassSize" | "getClassLoadingTime" | "getMethodDataSize"
            | "getInitializedClassCount" | "getClassInitializationTime" | "getClassVerificationTime" => hotspot_only,
    }
    "sun/management/HotspotThread" {
        "getInternalThreadCount" | "getInternalThreadTimes0" => hotspot_only,
    }
    "sun/management/ClassLoadingImpl" {
        "setVerboseClass" => set_verbose_class,
    }
    "sun/management/MemoryImpl" {
        "getMemoryPools0" => memory::pools,
        "getMemoryManagers0" => memory::managers,
        "getMemoryUsage0" => memory::total_usage,
        "setVerboseGC" => set_verbose_gc,
    }
    "sun/management/MemoryManagerImpl" {
        "getMemoryPools0" => memory::pools_of_manager,
    }
    "sun/management/MemoryPoolImpl" {
        "getMemoryManagers0" => memory::managers_of_pool,
        "getUsage0" => memory::usage,
        "getPeakUsage0" => memory::peak_usage,
        "getCollectionUsage0" => memory::usage_after_collection,
        "resetPeakUsage0" => memory::reset_peak,
    }
    "sun/management/GarbageCollectorImpl" {
        "getCollectionCount" => collectors::count,
        "getCollectionTime" => collectors::time,
    }
    "com/sun/management/internal/GarbageCollectorExtImpl" {
        "setNotificationEnabled" => collectors::start_notifying,
    }
    "com/sun/management/internal/GcInfoBuilder" {
        "getNumGcExtAttributes" => |_: &mut Thread| Ok(0),
        "fillGcAttributeInfo" => nothing,
        "getLastGcInfo0" => collectors::latest_info,
    }
    "sun/management/ThreadImpl" {
        "getThreads" => threads::all,
        "resetPeakThreadCount0" => reset_peak_thread_count,
        // The beans remember these two themselves, and the VM always measures.
        "setThreadCpuTimeEnabled0" | "setThreadAllocatedMemoryEnabled0" => nothing,
        "getThreadTotalCpuTime0" => |thread: &mut Thread, id| threads::measure(thread, id, threads::cpu_time),
        "getThreadUserCpuTime0" => |thread: &mut Thread, id| threads::measure(thread, id, threads::user_time),
        "getThreadAllocatedMemory0" => |thread: &mut Thread, id| threads::measure(thread, id, threads::allocated),
        "getThreadTotalCpuTime1" =>
            |thread: &mut Thread, ids, results| threads::measure_each(thread, ids, results, threads::cpu_time),
        "getThreadUserCpuTime1" =>
            |thread: &mut Thread, ids, results| threads::measure_each(thread, ids, results, threads::user_time),
        "getThreadAllocatedMemory1" =>
            |thread: &mut Thread, ids, results| threads::measure_each(thread, ids, results, threads::allocated),
        "getTotalThreadAllocatedMemory" => threads::allocated_by_all,
        "setThreadContentionMonitoringEnabled0" => thread_info::show_times,
        "resetContentionTimes0" => thread_info::reset_times,
        "getThreadInfo1" => thread_info::fill,
        "dumpThreads0" => thread_info::dump,
        "findMonitorDeadlockedThreads0" => |thread: &mut Thread| thread_info::deadlocked(thread, false),
        "findDeadlockedThreads0" => |thread: &mut Thread| thread_info::deadlocked(thread, true),
    }
    "jdk/internal/vm/ThreadSnapshot" {
        "create" => thread_info::for_dump_file,
    }
    "com/sun/management/internal/Flag" {
        "initialize" => nothing,
        "getInternalFlagCount" => |_: &mut Thread| Ok(flags::all().len() as i32),
        "getAllFlagNames" => flags::names,
        "getFlags" => flags::describe,
    }
    "com/sun/management/internal/HotSpotDiagnostic" {
        "dumpHeap0" => dump_heap,
    }
}

tubruk_vm::known! {
    MANAGEMENT = "sun/management/VMManagementImpl" {}
}

/// All that the beans can ask about but for diagnostic commands.
const SUPPORTED: [&str; 8] = [
    "compTimeMonitoringSupport",
    "threadContentionMonitoringSupport",
    "currentThreadCpuTimeSupport",
    "otherThreadCpuTimeSupport",
    "objectMonitorUsageSupport",
    "synchronizerUsageSupport",
    "threadAllocatedMemorySupport",
    "gcNotificationSupport",
];

fn declare_support(_: &mut Thread) -> Result<()> {
    SUPPORTED.iter().for_each(|name| KnownField::<u8>::new(&MANAGEMENT, name).set(MANAGEMENT.loaded().mirror(), 1));
    Ok(())
}

fn strings(thread: &mut Thread, texts: &[impl AsRef<str>]) -> Result<Handle> {
    allocate::array_from(thread, known::STRING.loaded(), texts, |thread, text| string::new(thread, text.as_ref()))
}

fn start_time(_: &mut Thread) -> Result<u64> {
    Ok(vm().start_time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as u64)
}

fn compile_time(_: &mut Thread) -> Result<u64> {
    Ok(vm().compiler.get().map_or(0, |compiler| compiler.total_time().as_millis() as u64))
}

fn set_verbose_class(_: &mut Thread, verbose: bool) -> Result<()> {
    vm().log.set_verbose(log::CLASS_LOAD, verbose);
    Ok(())
}

fn set_verbose_gc(_: &mut Thread, _: Handle, verbose: bool) -> Result<()> {
    vm().log.set_verbose(log::GC, verbose);
    Ok(())
}

fn reset_peak_thread_count(_: &mut Thread) -> Result<()> {
    reset_peak();
    Ok(())
}

fn hotspot_only(thread: &mut Thread) -> Result<()> {
    errors::UNSUPPORTED_OPERATION.throw(thread, "HotSpot's internal counters are not supported")
}

fn dump_heap(thread: &mut Thread) -> Result<()> {
    errors::UNSUPPORTED_OPERATION.throw(thread, "heap dumps are not supported")
}
