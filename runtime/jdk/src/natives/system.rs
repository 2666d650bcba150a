//! Natives that ask about the process and the VM: time, memory, properties, features and exit.

use tubruk_kernels::clock::since_epoch;
use tubruk_options::Mode;
use tubruk_vm::object::{allocate, string};
use tubruk_vm::{Handle, Result, Thread, gc, known, monitor, vm};

use super::array_copy;
use super::builtin::{natives, nothing};

natives! {
    "java/lang/System" {
        "registerNatives" => nothing,
        "arraycopy" => array_copy::copy,
        "identityHashCode" => identity_hash,
    }
    "java/lang/Runtime" {
        "availableProcessors" => |_: &mut Thread| Ok(vm().processor_count() as i32),
        "freeMemory" => free_memory,
        "totalMemory" => |_: &mut Thread| Ok(vm().heap.usage().committed()),
        "maxMemory" => |_: &mut Thread| Ok(vm().heap.max_capacity()),
        "gc" => collect,
    }
    "java/lang/Shutdown" {
        "beforeHalt" => nothing,
        "halt0" => |thread: &mut Thread, status: i32| -> Result<()> { crate::launch::halt(thread, status) },
    }
    "jdk/internal/misc/VM" {
        "initialize" => nothing,
        "getNanoTimeAdjustment" => nano_time_adjustment,
        "getRuntimeArguments" => |thread: &mut Thread| strings(thread, &vm().options.vm_arguments),
    }
    "jdk/internal/util/SystemProps$Raw" {
        "vmProperties" => properties,
    }
    "jdk/internal/misc/PreviewFeatures" {
        "isPreviewEnabled" => |_: &mut Thread| Ok(vm().options.enable_preview),
    }
    "jdk/internal/vm/ContinuationSupport" {
        "isSupported0" => |_: &mut Thread| Ok(true),
    }
}

pub fn strings(thread: &mut Thread, texts: &[impl AsRef<str>]) -> Result<Handle> {
    allocate::array_from(thread, known::STRING.loaded(), texts, |thread, text| string::new(thread, text.as_ref()))
}

fn identity_hash(thread: &mut Thread, object: Option<Handle>) -> Result<i32> {
    Ok(object.map_or(0, |object| monitor::identity_hash(thread, object)))
}

/// The nanoseconds from a given second until now, or -1 if they might not fit.
fn nano_time_adjustment(_: &mut Thread, base: i64) -> Result<i64> {
    let now = since_epoch();
    let seconds = (now.as_secs() as i64).checked_sub(base).filter(|seconds| seconds.unsigned_abs() < 1 << 32);
    Ok(seconds.map_or(-1, |seconds| seconds * 1_000_000_000 + i64::from(now.subsec_nanos())))
}

fn free_memory(_: &mut Thread) -> Result<usize> {
    let usage = vm().heap.usage();
    Ok(usage.committed().saturating_sub(usage.used()))
}

fn collect(thread: &mut Thread) -> Result<()> {
    gc::collect_explicitly(thread);
    Ok(())
}

/// Names and values in turn. Of two with the same name the later counts.
fn properties(thread: &mut Thread) -> Result<Handle> {
    const SYSTEM_LIBRARIES: &str = "/usr/java/packages/lib:/usr/lib64:/lib64:/lib:/usr/lib";
    let (options, jdk) = (&vm().options, &vm().jdk);
    let home = jdk.home.to_string_lossy();
    let boot_libraries = format!("{home}/lib");
    let libraries =
        std::env::var("LD_LIBRARY_PATH").map_or(SYSTEM_LIBRARIES.into(), |it| format!("{it}:{SYSTEM_LIBRARIES}"));
    let mode = match options.mode {
        Mode::Mixed => "mixed mode",
        Mode::Interpret => "interpreted mode",
        Mode::CompileAll => "compiled mode",
    };
    let own = [
        ["java.home", &home],
        ["java.class.path", ""],
        ["java.library.path", &libraries],
        ["sun.boot.library.path", &boot_libraries],
        ["java.vm.specification.name", "Java Virtual Machine Specification"],
        ["java.vm.specification.vendor", "Oracle Corporation"],
        ["java.vm.specification.version", jdk.feature()],
        ["java.vm.name", "Tubruk 64-Bit Server VM"],
        ["java.vm.vendor", "Tubruk"],
        ["java.vm.version", &jdk.version],
        ["java.vm.info", mode],
        ["jdk.debug", "release"],
    ];
    let compiler = (options.mode != Mode::Interpret).then_some(["sun.management.compiler", "Tubruk Cranelift"]);
    let references = (!vm().heap_config.wide).then_some(["java.vm.compressedOopsMode", "Zero based"]);
    let given = options.properties.iter().map(|(name, value)| [name.as_str(), value.as_str()]);
    strings(thread, &own.into_iter().chain(compiler).chain(references).chain(given).flatten().collect::<Vec<_>>())
}
