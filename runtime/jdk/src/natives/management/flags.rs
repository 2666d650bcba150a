//! The HotSpot options that libraries read to learn about the VM, with this VM's values. None can be changed.

use tubruk_abi::object::ALIGNMENT;
use tubruk_classfile::Kind;
use tubruk_heap::Collector;
use tubruk_options::Mode;
use tubruk_vm::object::{boxes, string};
use tubruk_vm::thread::DEFAULT_STACK_SIZE;
use tubruk_vm::{Handle, Result, Thread, errors, gc, known, values, vm};

known! {
    FLAG = "com/sun/management/internal/Flag" {}
    ORIGIN = "com/sun/management/VMOption$Origin" {
        field DEFAULT: Handle = "DEFAULT";
        field VM_CREATION: Handle = "VM_CREATION";
    }
}

const FLAG_CONSTRUCTOR: &str = "(Ljava/lang/String;Ljava/lang/Object;ZZLcom/sun/management/VMOption$Origin;)V";

/// The header is one word, as with compact headers.
const ON: &str = "CompactStrings UseCompactObjectHeaders UseCompressedClassPointers UseTLAB";
const OFF: &str = "CrashOnOutOfMemoryError EnableJVMCI HeapDumpOnOutOfMemoryError OmitStackTraceInFastThrow \
    TieredCompilation UseJVMCICompiler UseLargePages UseNUMA UseShenandoahGC UseStringDeduplication UseZGC";

#[derive(Clone, Copy)]
enum Setting {
    Switch(bool),
    Number(i64),
    Share(f64),
    Empty,
}

#[derive(Clone, Copy)]
pub struct Flag {
    name: &'static str,
    setting: Setting,
    /// The command line set it.
    is_given: bool,
}

pub fn all() -> Vec<Flag> {
    let options = &vm().options;
    let flag = |name, setting| {
        let prefix = format!("-XX:{name}=");
        Flag { name, setting, is_given: options.vm_arguments.iter().any(|word| word.starts_with(&prefix)) }
    };
    let switch = |name, is_on| flag(name, Setting::Switch(is_on));
    let size = |name, given: Option<usize>, default: usize| Flag {
        name,
        setting: Setting::Number(given.unwrap_or(default) as i64),
        is_given: given.is_some(),
    };
    let direct_memory = options.property("sun.nio.MaxDirectMemorySize").and_then(|size| size.parse().ok());
    let mut flags = vec![
        size("ActiveProcessorCount", options.active_processor_count, usize::MAX),
        size("InitialHeapSize", options.memory.initial_heap, 0),
        size("MaxDirectMemorySize", direct_memory, 0),
        size("MaxHeapSize", options.memory.max_heap, vm().heap.max_capacity()),
        size("MaxMetaspaceSize", options.memory.max_metaspace, usize::MAX),
        size("MaxVectorSize", None, 0),
        size("ObjectAlignmentInBytes", None, ALIGNMENT),
        size("ReservedCodeCacheSize", options.memory.code_cache_size, tubruk_abi::memory::CODE.len()),
        size("ThreadStackSize", options.stack_size.map(|bytes| bytes >> 10), DEFAULT_STACK_SIZE >> 10),
        flag("MaxRAMPercentage", Setting::Share(options.memory.max_ram_percentage())),
        flag("HeapDumpPath", Setting::Empty),
        flag("OnError", Setting::Empty),
        flag("OnOutOfMemoryError", Setting::Empty),
        switch("DisableExplicitGC", options.disable_explicit_gc),
        switch("ExitOnOutOfMemoryError", options.exit_on_out_of_memory),
        switch("ExplicitGCInvokesConcurrent", options.memory.explicit_gc_is_concurrent),
        switch("PrintGCDetails", options.classic_log.is_on),
        switch("UseCompressedOops", !vm().heap_config.wide),
        switch("PrintCompilation", options.print_compilation),
        switch("ShowCodeDetailsInExceptionMessages", options.show_code_details),
        switch("UseBiasedLocking", options.biased_locking),
        switch("UseCompiler", options.mode != Mode::Interpret),
    ];
    flags.extend(Collector::ALL.map(|it| switch(gc::names::of(it).flag, it == vm().heap_config.collector())));
    flags.extend(ON.split(' ').map(|name| switch(name, true)).chain(OFF.split(' ').map(|name| switch(name, false))));
    flags
}

pub fn names(thread: &mut Thread) -> Result<Handle> {
    super::strings(thread, &all().iter().map(|flag| flag.name).collect::<Vec<_>>())
}

fn new_flag(thread: &mut Thread, flag: Flag) -> Result<Handle> {
    let value = match flag.setting {
        Setting::Switch(is_on) => boxes::wrap(thread, Kind::Boolean, is_on.into())?,
        Setting::Number(number) => boxes::wrap(thread, Kind::Long, number.into())?,
        Setting::Share(percentage) => boxes::wrap(thread, Kind::Double, percentage.into())?,
        Setting::Empty => None,
    };
    let origins = ORIGIN.initialized(thread)?.mirror();
    let origin = if flag.is_given { &VM_CREATION } else { &DEFAULT }.get(thread, origins);
    let name = string::new(thread, flag.name)?;
    FLAG.construct(thread, FLAG_CONSTRUCTOR, values![name, value, false, true, origin])
}

/// Fills `results` with those of the named flags that exist, or with all flags, and returns how many there are.
pub fn describe(thread: &mut Thread, names: Option<Handle>, results: Handle) -> Result<i32> {
    let mut flags = all();
    if let Some(names) = names {
        let names: Option<Vec<_>> = names.references(thread).into_iter().collect();
        let names: Vec<_> = errors::non_null(thread, names)?.iter().map(|&it| string::to_rust(thread, it)).collect();
        flags.retain(|flag| names.iter().any(|name| name == flag.name));
    }
    flags.truncate(results.length());
    for (index, &flag) in flags.iter().enumerate() {
        results.set_element(index, new_flag(thread, flag)?);
    }
    Ok(flags.len() as i32)
}
