//! Enough of the Flight Recorder for programs to describe their events. It is never available, so each event stays off.

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tubruk_vm::gc::{Global, Strength};
use tubruk_vm::object::string;
use tubruk_vm::{ClassRef, Handle, Result, Thread, errors, values};

use super::builtin::{natives, no, nothing};

tubruk_vm::known! {
    REPOSITORY = "jdk/jfr/internal/MetadataRepository" {
        method INSTANCE = "getInstance" "()Ljdk/jfr/internal/MetadataRepository;";
        method REGISTER = "register" "(Ljava/lang/Class;)Ljdk/jfr/EventType;";
    }
}

natives! {
    "jdk/jfr/internal/JVM" {
        "registerNatives" | "subscribeLogLevel" | "log" | "logEvent" => nothing,
        // The settings of a recording.
        "setFileNotification" | "setMemorySize" | "setGlobalBufferSize" | "setGlobalBufferCount" | "setDumpPath"
        | "setStackDepth" | "setThreadBufferSize" | "setEnabled" | "setThreshold" | "setStackTraceEnabled"
        | "setMiscellaneous" | "setThrottle" | "setMethodSamplingPeriod" | "setCPURate" | "setCPUPeriod" => nothing,
        "isAvailable" | "isRecording" | "isExcluded" | "isInstrumented" => no,
        "isProduct" => |_: &mut Thread| Ok(true),
        // A tick is a nanosecond.
        "counterTime" => |_: &mut Thread| Ok(tubruk_kernels::clock::since_epoch().as_nanos() as i64),
        "getTimeConversionFactor" => |_: &mut Thread| Ok(1.0f64),
        "getTypeId" "(Ljava/lang/Class;)J" => |_: &mut Thread, class: ClassRef| Ok(i64::from(class.word())),
        "getTypeId" => built_in_type,
        "getConfiguration" => configuration,
        "setConfiguration" => set_configuration,
        // These start a recorder.
        "getPid" | "setRepositoryLocation" | "createJFR" => refuse,
    }
}

/// Above the types in the library's own metadata, and below 500, where it expects those of classes.
const FIRST_BUILT_IN_TYPE: usize = 450;

/// By class word: the class's mirror, held weakly, and its `EventConfiguration` once it has one.
static EVENTS: Mutex<FxHashMap<u32, (Global, Option<Handle>)>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

fn refuse(thread: &mut Thread) -> Result<()> {
    errors::ILLEGAL_STATE.throw(thread, "Flight Recorder is not supported on this VM")
}

/// The library asks once for each primitive type, and for a few others.
fn built_in_type(thread: &mut Thread, name: Handle) -> Result<i64> {
    static NAMES: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let (name, mut names) = (string::to_rust(thread, name), NAMES.lock());
    if !names.contains(&name) {
        names.push(name.clone());
    }
    Ok((FIRST_BUILT_IN_TYPE + names.iter().take_while(|&known| *known != name).count()) as i64)
}

/// HotSpot makes each event class register itself. Here that happens when the library first asks about the class.
fn configuration(thread: &mut Thread, class: ClassRef) -> Result<Option<Handle>> {
    let known = || EVENTS.lock().get(&class.word()).filter(|entry| entry.0.handle().is_some()).map(|entry| entry.1);
    if known().is_none() {
        set_configuration(thread, class, None)?;
        let repository = INSTANCE.call(thread, &[])?;
        REGISTER.call(thread, values![repository, class.mirror()])?;
    }
    Ok(known().flatten())
}

fn set_configuration(_: &mut Thread, class: ClassRef, configuration: Option<Handle>) -> Result<bool> {
    let entry = (Global::new(class.mirror(), Strength::Weak), configuration.map(|it| class.domain.root(it)));
    EVENTS.lock().insert(class.word(), entry);
    Ok(true)
}
