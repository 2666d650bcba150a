//! Every flag that has an effect. The parser, `--help` and the check of `docs/launcher.md` all read this table.

use crate::error::Outcome;
use crate::flag::Effect::{self, Action, Launcher, Parse, Set};
use crate::flag::Form::{self, Joined, Optional, Separate, Switch};
use crate::flag::{Flag, Found};
use crate::settings::{Settings, number, optional_size, size};
use crate::{Destination, Mode, Stream, UsageError};

pub(crate) static SECTIONS: [(&str, &[Flag]); 9] = [
    ("What to run", RUN),
    ("Modules", MODULES),
    ("Memory", MEMORY),
    ("Collectors", COLLECTORS),
    ("Logs", LOGS),
    ("Compilation", COMPILATION),
    ("The cache", CACHE),
    ("Classes and the process", PROCESS),
    ("Information", INFORMATION),
];

const fn flag(names: &'static [&'static str], form: Form, help: &'static str, effect: Effect) -> Flag {
    Flag { names, form, help, effect }
}

const fn separate(value: &'static str, missing: &'static str) -> Form {
    Separate { value, missing }
}

const fn modules(value: &'static str) -> Form {
    separate(value, "modules to be specified")
}

const MODULE_PATH: Form = separate("PATH", "module path specification");
const SIZE: Form = Joined("SIZE");
const PERCENT: Form = Joined("PERCENT");
const NUMBER: Form = Joined("N");
/// `Given::collector` weighs these flags together.
const CHOOSE_COLLECTOR: Effect = Set(|_, _| {});

#[rustfmt::skip]
const RUN: &[Flag] = &[
    flag(&["--class-path", "-classpath", "-cp"], separate("PATH", "class path specification"),
        "Folders and jars to load classes from; a last part of * means every jar of the folder",
        Launcher(|c, f| c.set_class_path(f.value))),
    flag(&["-jar"], Switch, "Run the main class of a jar",
        Action(|c, f| c.expect_jar(f))),
    flag(&["--module", "-m"], separate("MODULE[/CLASS]", "module name"), "Run the main class of a module",
        Action(|c, f| c.set_module(f))),
    flag(&["--source"], separate("VERSION", "source version"), "Run a source file of any name, as this version of Java",
        Launcher(|c, f| c.expect_source(f))),
    flag(&["--dry-run"], Switch, "Load the main class and stop",
        Action(|c, _| store(&mut c.dry_run, true))),
    flag(&["--jdk"], separate("DIR", "a JDK folder"), "Use this JDK 25's class library",
        Set(|s, f| s.options.jdk = Some(f.value.into()))),
    flag(&["-D"], Joined("NAME=VALUE"), "Set a system property",
        Parse(Settings::define)),
    flag(&["--enable-preview"], Switch, "Allow classes that use preview features",
        Set(|s, _| s.options.enable_preview = true)),
    flag(&["--disable-@files"], Switch, "Expand no more argument files",
        Launcher(|_, _| {})),
];

#[rustfmt::skip]
const MODULES: &[Flag] = &[
    flag(&["--module-path", "-p"], MODULE_PATH, "Modules, and folders of modules",
        Set(|s, f| s.set_property("jdk.module.path", f.value))),
    flag(&["--upgrade-module-path"], MODULE_PATH, "Modules that replace upgradeable ones of the JDK",
        Set(|s, f| s.set_property("jdk.module.upgrade.path", f.value))),
    flag(&["--add-modules"], modules("MODULE,..."), "More root modules, or ALL-DEFAULT, ALL-SYSTEM or ALL-MODULE-PATH",
        Set(|s, f| s.add_module_property("addmods", f.value))),
    flag(&["--limit-modules"], modules("MODULE,..."), "Hide every module that these do not need",
        Set(|s, f| s.set_property("jdk.module.limitmods", f.value))),
    flag(&["--add-reads"], modules("MODULE=TARGET,..."), "Let a module read others",
        Set(|s, f| s.add_module_property("addreads", f.value))),
    flag(&["--add-exports"], modules("MODULE/PACKAGE=TARGET,..."), "Export a package",
        Set(|s, f| s.add_module_property("addexports", f.value))),
    flag(&["--add-opens"], modules("MODULE/PACKAGE=TARGET,..."), "Open a package to reflection",
        Set(|s, f| s.add_module_property("addopens", f.value))),
    flag(&["--patch-module"], modules("MODULE=PATH"), "Replace or add classes of a module",
        Parse(Settings::patch_module)),
    flag(&["--enable-native-access"], modules("MODULE,..."), "Let modules, or ALL-UNNAMED, use native code",
        Set(|s, f| s.add_module_property("enable.native.access", f.value))),
    flag(&["--illegal-native-access="], Joined("MODE"), "What other modules get: allow, warn or deny",
        Set(|s, f| s.set_property("jdk.module.illegal.native.access", f.value))),
    flag(&["--sun-misc-unsafe-memory-access="], Joined("MODE"), "For sun.misc.Unsafe: allow, warn, debug or deny",
        Parse(Settings::set_unsafe_access)),
    flag(&["--list-modules"], Switch, "List the observable modules and exit",
        Launcher(|c, _| c.action = Some(crate::Action::ListModules))),
    flag(&["--describe-module", "-d"], separate("MODULE", "module name"), "Describe a module and exit",
        Launcher(|c, f| c.action = Some(crate::Action::DescribeModule(f.value.into())))),
    flag(&["--validate-modules"], Switch, "Check the module path and exit",
        Launcher(|c, _| {
            c.set_property("jdk.module.validation", "true");
            c.action = Some(crate::Action::ValidateModules);
        })),
    flag(&["--show-module-resolution"], Switch, "Show how modules are resolved",
        Launcher(|c, _| c.set_property("jdk.module.showModuleResolution", "true"))),
];

#[rustfmt::skip]
const MEMORY: &[Flag] = &[
    flag(&["-Xmx", "-XX:MaxHeapSize="], SIZE, "The heap's limit",
        Parse(Settings::set_max_heap)),
    flag(&["-Xms", "-XX:InitialHeapSize="], SIZE, "The heap's first size",
        Parse(|s, f| store(&mut s.options.memory.initial_heap, optional_size(f, "initial heap")?))),
    flag(&["-Xmn"], SIZE, "The young generation's size",
        Parse(|s, f| store(&mut s.options.memory.young_size, optional_size(f, "initial young generation")?))),
    flag(&["-XX:MaxNewSize="], SIZE, "The young generation's limit",
        Parse(|s, f| store(&mut s.options.memory.max_new_size, Some(size(f)?)))),
    flag(&["-XX:NewSize="], SIZE, "With an equal MaxNewSize, the same as -Xmn",
        Parse(|s, f| store(&mut s.options.memory.new_size, Some(size(f)?)))),
    flag(&["-Xss"], SIZE, "A thread's stack",
        Parse(|s, f| s.set_stack_size(f, 1))),
    flag(&["-XX:ThreadStackSize="], Joined("KILOBYTES"), "A thread's stack",
        Parse(|s, f| s.set_stack_size(f, 1024))),
    flag(&["-XX:MetaspaceSize=", "-XX:PermSize="], SIZE, "Try to unload classes once they take this much",
        Parse(|s, f| store(&mut s.options.memory.metaspace_size, Some(size(f)?)))),
    flag(&["-XX:MaxMetaspaceSize=", "-XX:MaxPermSize="], SIZE, "The limit on class metadata",
        Parse(|s, f| store(&mut s.options.memory.max_metaspace, Some(size(f)?)))),
    flag(&["-XX:ReservedCodeCacheSize=", "-Xmaxjitcodesize"], SIZE, "The limit on compiled code, up to 128 MB",
        Parse(|s, f| store(&mut s.options.memory.code_cache_size, Some(size(f)?)))),
    flag(&["-XX:MaxDirectMemorySize="], SIZE, "The limit on direct buffers",
        Parse(|s, f| size(f).map(|limit| s.set_property("sun.nio.MaxDirectMemorySize", &limit.to_string())))),
    flag(&["-XX:AutoBoxCacheMax="], NUMBER, "The largest value for which Integer.valueOf always gives the same object",
        Parse(|s, f| number(f, 0, i32::MAX).map(|_| s.set_property("java.lang.Integer.IntegerCache.high", f.value)))),
    flag(&["-XX:MaxRAM="], SIZE, "Size the heap as if the machine had this much memory",
        Parse(|s, f| store(&mut s.options.memory.max_ram, Some(size(f)?)))),
    flag(&["-XX:MaxRAMPercentage="], PERCENT, "The heap's share of memory without -Xmx; 25 by default",
        Parse(|s, f| store(&mut s.options.memory.max_ram_percentage, Some(number(f, 0.0, 100.0)?)))),
    flag(&["-XX:MinRAMPercentage="], PERCENT, "The share instead, if that is under 126 MB; 50 by default",
        Parse(|s, f| store(&mut s.options.memory.min_ram_percentage, Some(number(f, 0.0, 100.0)?)))),
    flag(&["-XX:InitialRAMPercentage="], PERCENT, "The heap's first share of memory without -Xms",
        Parse(|s, f| store(&mut s.options.memory.initial_ram_percentage, Some(number(f, 0.0, 100.0)?)))),
    flag(&["-XX:-UseCompressedOops"], Switch, "Use references of 8 bytes, as a heap of over 28 GB does anyway",
        Set(|s, f| s.options.memory.compressed_references = Some(f.is_on()))),
    flag(&["-XX:+DisableExplicitGC"], Switch, "Make System.gc do nothing",
        Set(|s, f| s.options.disable_explicit_gc = f.is_on())),
    flag(&["-XX:+ExplicitGCInvokesConcurrent"], Switch, "Make System.gc start a concurrent cycle, under CMS or G1",
        Set(|s, f| s.options.memory.explicit_gc_is_concurrent = f.is_on())),
    flag(&["-XX:+ExitOnOutOfMemoryError"], Switch, "Exit in place of throwing OutOfMemoryError",
        Set(|s, f| s.options.exit_on_out_of_memory = f.is_on())),
    flag(&["--finalization="], Joined("MODE"), "Whether finalisers run: enabled or disabled",
        Parse(Settings::set_finalization)),
    flag(&["--gc-stress"], Optional('=', "N"), "Move objects and verify the heap at every Nth opportunity",
        Parse(Settings::set_gc_stress)),
];

#[rustfmt::skip]
const COLLECTORS: &[Flag] = &[
    flag(&["-XX:+UseSerialGC"], Switch, "Copy the young generation and compact the old, on one thread",
        CHOOSE_COLLECTOR),
    flag(&["-XX:+UseParallelGC", "-XX:+UseParallelOldGC"], Switch, "Do both on several threads", CHOOSE_COLLECTOR),
    flag(&["-XX:+UseParNewGC"], Switch, "Copy on several threads, and compact on one", CHOOSE_COLLECTOR),
    flag(&["-XX:+UseConcMarkSweepGC"], Switch, "As ParNew, but mark and sweep the old generation concurrently",
        CHOOSE_COLLECTOR),
    flag(&["-XX:+UseG1GC"], Switch, "Mark concurrently, and evacuate the regions that fit a pause", CHOOSE_COLLECTOR),
    flag(&["-XX:NewRatio="], NUMBER, "The old generation's size over the young one's",
        Parse(|s, f| store(&mut s.options.memory.new_ratio, Some(number(f, 1, i32::MAX as usize)?)))),
    flag(&["-XX:SurvivorRatio="], NUMBER, "Eden's size over a survivor space's",
        Parse(|s, f| store(&mut s.options.memory.survivor_ratio, Some(number(f, 1, i32::MAX as usize)?)))),
    flag(&["-XX:MaxTenuringThreshold="], NUMBER, "Promote an object after at most this many young collections",
        Parse(|s, f| store(&mut s.options.memory.max_tenuring_threshold, Some(number(f, 0, 16)?)))),
    flag(&["-XX:TargetSurvivorRatio="], PERCENT, "Promote sooner while a survivor space is fuller than this",
        Parse(|s, f| store(&mut s.options.memory.target_survivor_percent, Some(number(f, 0, 100)?)))),
    flag(&["-XX:PretenureSizeThreshold="], SIZE, "Allocate objects of this size in the old generation",
        Parse(|s, f| store(&mut s.options.memory.pretenure_size, Some(size(f)?).filter(|&size| size > 0)))),
    flag(&["-XX:-HandlePromotionFailure"], Switch, "Collect the young generation only if all of it could be promoted",
        Set(|s, f| s.options.memory.handle_promotion_failure = Some(f.is_on()))),
    flag(&["-XX:-UseGCOverheadLimit"], Switch, "Let a heap that thrashes go on until it is full",
        Set(|s, f| s.options.memory.overhead_limit = Some(f.is_on()))),
    flag(&["-XX:ParallelGCThreads="], NUMBER, "The threads that share a pause's work",
        Parse(|s, f| store(&mut s.options.memory.parallel_threads, Some(number(f, 0, 1024)?)))),
    flag(&["-XX:ConcGCThreads="], NUMBER, "The threads that mark while the program runs",
        Parse(|s, f| store(&mut s.options.memory.concurrent_threads, Some(number(f, 0, 1024)?).filter(|&it| it > 0)))),
    flag(&["-XX:GCTimeRatio="], NUMBER, "Size the heap so that the program runs N times as long as the collector",
        Parse(|s, f| store(&mut s.options.memory.time_ratio, Some(number(f, 0, u32::MAX)?)))),
    flag(&["-XX:MaxGCPauseMillis="], NUMBER, "The pause that Parallel and G1 try not to exceed",
        Parse(|s, f| store(&mut s.options.memory.max_pause_millis, Some(number(f, 1, u64::MAX)?)))),
    flag(&["-XX:CMSInitiatingOccupancyFraction="], PERCENT, "Start a CMS cycle when the old generation is so full",
        Parse(|s, f| store(&mut s.options.memory.cms_occupancy, number(f, -1, 100)?.try_into().ok()))),
    flag(&["-XX:InitiatingHeapOccupancyPercent="], PERCENT, "Start G1's marking when old regions fill so much",
        Parse(|s, f| store(&mut s.options.memory.g1_occupancy, Some(number(f, 0, 100)?)))),
    flag(&["-XX:G1HeapRegionSize="], SIZE, "The size of G1's regions, rounded up to a power of two",
        Parse(|s, f| store(&mut s.options.memory.region_size, Some(size(f)?).filter(|&size| size > 0)))),
];

#[rustfmt::skip]
const LOGS: &[Flag] = &[
    flag(&["-verbose:gc", "-XX:+PrintGC"], Switch, "Print a line for each collection",
        Set(|s, f| s.verbose_gc = f.is_on())),
    flag(&["-verbose:class", "-verbose"], Switch, "Print a line for each class that is loaded",
        Set(|s, _| s.set_verbose(Destination::Stdout, "class,load", true))),
    flag(&["-Xlog"], Optional(':', "TAGS:OUTPUT:DECORATORS:OPTIONS"),
        "Log collections or class loading, as in -Xlog:gc*:file=gc.log:time,tags",
        Parse(Settings::add_log)),
    flag(&["-XX:+PrintGCDetails"], Switch, "Log collections in the form of JDK 8, and sum up the heap at exit",
        Set(|s, f| s.options.classic_log.is_on = f.is_on())),
    flag(&["-XX:+PrintGCTimeStamps"], Switch, "Start those lines with the seconds since the start",
        Set(|s, f| s.options.classic_log.has_time_stamps = f.is_on())),
    flag(&["-XX:+PrintGCDateStamps"], Switch, "Start those lines with the date",
        Set(|s, f| s.options.classic_log.has_date_stamps = f.is_on())),
    flag(&["-Xloggc:"], Joined("FILE"), "Log collections to a file, in either form",
        Set(|s, f| s.options.classic_log.file = Some(f.value.into()))),
];

#[rustfmt::skip]
const COMPILATION: &[Flag] = &[
    flag(&["-Xmixed"], Switch, "Interpret, and compile hot methods; the default",
        Set(|s, _| s.options.mode = Mode::Mixed)),
    flag(&["-Xint"], Switch, "Only interpret",
        Set(|s, _| s.options.mode = Mode::Interpret)),
    flag(&["-Xcomp"], Switch, "Compile methods at their first call",
        Set(|s, _| (s.options.mode, s.options.batch) = (Mode::CompileAll, true))),
    flag(&["-Xbatch"], Switch, "Wait for each compilation",
        Set(|s, _| s.options.batch = true)),
    flag(&["-XX:-BackgroundCompilation"], Switch, "The same as -Xbatch",
        Set(|s, f| s.options.batch = !f.is_on())),
    flag(&["-XX:CompileThresholdScaling="], Joined("FACTOR"), "Multiply the runs that make a method hot; 0 is -Xint",
        Parse(|s, f| {
            let scaling = number(f, 0.0, f64::MAX)?;
            s.options.mode = if scaling == 0.0 { Mode::Interpret } else { s.options.mode };
            store(&mut s.options.compiler.threshold_scaling, Some(scaling))
        })),
    flag(&["-XX:CompileCommand="], Joined("COMMAND,PATTERN"),
        "Steer the compiler with compileonly, exclude, inline or dontinline, as in exclude,java.util.*::get*",
        Parse(|s, f| s.options.compiler.add_command(f))),
    flag(&["-XX:CompileOnly="], Joined("PATTERN,..."), "Compile only these methods",
        Parse(|s, f| s.options.compiler.compile_only.add_list(f))),
    flag(&["--restrict-compilation="], Joined("PATTERN,..."), "Of the methods that other flags allow, compile only these",
        Parse(|s, f| s.options.compiler.restriction.add_list(f))),
    flag(&["--print-compilation", "-XX:+PrintCompilation"], Switch,
        "Print a line on standard error for each compilation, deoptimisation and failure",
        Set(|s, f| s.options.print_compilation = f.is_on())),
    flag(&["--print-inlining"], Optional('=', "PATTERN,..."), "Print which calls are inlined, and why",
        Parse(|s, f| s.options.compiler.print_inlining.add_list_or_all(f))),
    flag(&["--print-ir"], Optional('=', "PATTERN,..."), "Print the optimiser's graph after each pass",
        Parse(|s, f| s.options.compiler.print_ir.add_list_or_all(f))),
    flag(&["--print-assembly"], Optional('=', "PATTERN,..."), "Print the machine code",
        Parse(|s, f| s.options.compiler.print_assembly.add_list_or_all(f))),
    flag(&["--promotion="], Joined("MODE"), "When methods go up a tier: off, sampled, eager, counted, or peak at once",
        Parse(|s, f| s.options.compiler.set_promotion(f))),
    flag(&["--verify-ir"], Switch, "Check the optimiser's graph after each pass, and abort if it is invalid",
        Set(|s, _| s.options.compiler.verify_ir = true)),
    flag(&["--skip-passes="], Joined("PASS,..."), "Leave out optional passes, by name or by number as N, N-M or N-",
        Parse(|s, f| s.options.compiler.skip_passes(f))),
    flag(&["--perf-map"], Switch, "Write /tmp/perf-PID.map, from which perf names compiled code",
        Set(|s, _| s.options.perf_map = true)),
];

#[rustfmt::skip]
const CACHE: &[Flag] = &[
    flag(&["--no-cache"], Switch, "Neither read nor write the cache",
        Set(|s, _| s.options.cache.is_enabled = false)),
    flag(&["--cache-size="], SIZE, "The most that the cache folder may hold; 1g by default",
        Parse(|s, f| store(&mut s.options.cache.limit, Some(size(f)?)))),
    flag(&["--explain-cache"], Switch, "At exit, print on standard error what was used, saved and rejected",
        Set(|s, _| s.options.cache.explains = true)),
    flag(&["--train-image"], Switch, "Save to the home's image in place of the cache, as tubrukctl home does",
        Set(|s, _| s.options.cache.trains_image = true)),
];

#[rustfmt::skip]
const PROCESS: &[Flag] = &[
    flag(&["-enableassertions", "-ea"], Optional(':', "NAME"), "Enable assertions: all, in a class, or in a package...",
        Set(|s, f| s.set_assertions(f, true))),
    flag(&["-disableassertions", "-da"], Optional(':', "NAME"), "Disable assertions likewise",
        Set(|s, f| s.set_assertions(f, false))),
    flag(&["-enablesystemassertions", "-esa"], Switch, "Enable assertions in the boot loader's classes",
        Set(|s, _| s.options.assertions.system_default = true)),
    flag(&["-disablesystemassertions", "-dsa"], Switch, "Disable assertions in the boot loader's classes",
        Set(|s, _| s.options.assertions.system_default = false)),
    flag(&["-Xbootclasspath/a:"], Joined("PATH"), "More folders and jars for the boot loader",
        Set(Settings::append_boot_path)),
    flag(&["-Xverify"], Optional(':', "WHICH"), "Classes to verify: all, none, or by default remote (not boot)",
        Parse(Settings::set_verify)),
    flag(&["-noverify"], Switch, "The same as -Xverify:none",
        Set(|s, _| s.options.verify = s.no_verification())),
    flag(&["-XX:-ShowCodeDetailsInExceptionMessages"], Switch, "Give a NullPointerException no message",
        Set(|s, f| s.options.show_code_details = f.is_on())),
    flag(&["-XX:-UseBiasedLocking"], Switch, "Do not bias a lock to the first thread that takes it",
        Set(|s, f| s.options.biased_locking = f.is_on())),
    flag(&["-XX:ActiveProcessorCount="], Joined("N"), "Act as if the machine had this many processors",
        Parse(|s, f| {
            let count = usize::try_from(number(f, -1, i32::MAX)?).ok();
            store(&mut s.options.active_processor_count, count.filter(|&count| count > 0))
        })),
    flag(&["-Xrs", "-XX:+ReduceSignalUsage"], Switch, "Leave SIGINT, SIGTERM, SIGHUP and SIGQUIT alone",
        Set(|s, f| s.options.reduce_signals = f.is_on())),
    flag(&["-XX:VMOptionsFile="], Joined("FILE"), "Read more VM flags from a file",
        Parse(|_, _| Err(UsageError::flag("A VM options file may not refer to a VM options file.")))),
    flag(&["-XX:+IgnoreUnrecognizedVMOptions"], Switch, "Skip unknown and unsupported flags, except agents",
        Set(|_, _| {})),
    flag(&["-server", "-client"], Switch, "No effect: there is one VM",
        Launcher(|_, _| {})),
    flag(&["-javaagent:", "-agentlib:", "-agentpath:", "-Xrun"], Joined("AGENT"), "An error: agents are not supported",
        Parse(refuse_agent)),
];

#[rustfmt::skip]
const INFORMATION: &[Flag] = &[
    flag(&["--version", "-version"], Switch, "Print the version and exit",
        Action(|c, f| c.print_version(stream(f)))),
    flag(&["--show-version", "-showversion"], Switch, "Print the version and go on",
        Launcher(|c, f| c.show_version = Some(stream(f)))),
    flag(&["-XshowSettings"], Optional(':', "SECTION"), "Print settings, such as all, vm, properties or locale",
        Launcher(|c, f| c.show_settings = Some(f.word.into()))),
    flag(&["-Xdiag"], Switch, "Print a stack trace when the main class does not load",
        Launcher(|c, _| c.set_property("sun.java.launcher.diag", "true"))),
    flag(&["--help", "--help-extra", "-help", "-h", "-?", "-X"], Switch, "Print the flags and exit",
        Action(|c, f| c.print_help(stream(f)))),
];

fn store<T>(place: &mut T, value: T) -> Outcome {
    *place = value;
    Ok(())
}

fn stream(flag: Found) -> Stream {
    if flag.word.starts_with("--") { Stream::Stdout } else { Stream::Stderr }
}

fn refuse_agent(_: &mut Settings, flag: Found) -> Outcome {
    Err(UsageError::flag(format_args!("Tubruk does not support agents: {}", flag.word)))
}
