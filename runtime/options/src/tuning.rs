//! HotSpot's flags that set nothing here: those that only tune it are accepted, and the others are refused.

use crate::error::Outcome;
use crate::{UsageError, flag};

/// Each list is separated by spaces.
pub(crate) const IGNORED: &str = "-Xdebug -Xnoclassgc -Xshare:auto -Xshare:off -Xshare:on";

pub(crate) const IGNORED_TOGGLES: &str = "AlwaysActAsServerClassMachine AlwaysPreTouch AutoCreateSharedArchive \
    CMSClassUnloadingEnabled CMSParallelRemarkEnabled CMSScavengeBeforeRemark ClassUnloading DebugNonSafepoints \
    DisableAttachMechanism DoEscapeAnalysis EliminateAllocations EliminateLocks EnableDynamicAgentLoading Inline \
    OmitStackTraceInFastThrow OptimizeStringConcat ParallelRefProcEnabled PerfDisableSharedMem PreserveFramePointer \
    SegmentedCodeCache TieredCompilation UnlockDiagnosticVMOptions UnlockExperimentalVMOptions UseAdaptiveSizePolicy \
    UseCMSInitiatingOccupancyOnly UseCodeCacheFlushing UseCompactObjectHeaders UseCompressedClassPointers \
    UseContainerSupport UseCountedLoopSafepoints UseLargePages UseNUMA UseOnStackReplacement \
    UsePerfData UseShenandoahGC UseStringDeduplication UseSuperWord UseTLAB UseTransparentHugePages UseZGC \
    ZGenerational";

pub(crate) const IGNORED_VALUES: &str = "AOTCache CICompilerCount CompileThreshold \
    CompressedClassSpaceSize ErrorFile FreqInlineSize G1MaxNewSizePercent G1NewSizePercent \
    G1ReservePercent HeapDumpPath InitialCodeCacheSize LoopUnrollLimit MaxHeapFreeRatio MaxInlineLevel MaxInlineSize \
    MaxVectorSize MinHeapFreeRatio MinHeapSize SharedArchiveFile SoftMaxHeapSize SoftRefLRUPolicyMSPerMB \
    StringTableSize TieredStopAtLevel TypeProfileWidth UseAVX";

/// By how they start. A toggle that is turned off asks for nothing, and is accepted.
pub(crate) const UNSUPPORTED: &str = "--full-version -fullversion -splash: -verbose:jni -verbose:module -Xcheck:jni \
    -Xinternalversion -Xshare:dump -XX:+CrashOnOutOfMemoryError -XX:+FlightRecorder -XX:+HeapDumpOnOutOfMemoryError \
    -XX:+PrintFlagsFinal -XX:AOTCacheOutput= -XX:AOTMode= -XX:ArchiveClassesAtExit= -XX:Flags= \
    -XX:NativeMemoryTracking= -XX:OnError= -XX:OnOutOfMemoryError= -XX:StartFlightRecording";

/// Judges a flag that the table does not have.
pub(crate) fn accept(word: &str) -> Outcome {
    if UNSUPPORTED.split(' ').any(|start| word.starts_with(start)) && !lists(IGNORED, word) {
        return Err(UsageError::flag(format_args!(
            "Tubruk does not support {word}: remove it, or add -XX:+IgnoreUnrecognizedVMOptions"
        )));
    }
    if let Some((name @ ("-Xbootclasspath" | "-Xbootclasspath/p"), _)) = word.split_once(':') {
        return Err(UsageError::flag_on_stdout(format_args!("{name} is no longer a supported option.")));
    }
    let Some(setting) = word.strip_prefix("-XX:") else {
        let unknown = || UsageError::flag(format_args!("Unrecognized option: {word}"));
        return lists(IGNORED, word).then_some(()).ok_or_else(unknown);
    };
    let toggled = flag::toggle_name(word);
    let setting = toggled.unwrap_or(setting);
    let (name, value) = setting.split_once('=').map_or((setting, None), |(name, value)| (name, Some(value)));
    let turned_on = format!("-XX:+{name}");
    let is_toggle = lists(IGNORED_TOGGLES, name) || lists(UNSUPPORTED, &turned_on) || flag::find(&turned_on).is_some();
    let takes_value = lists(IGNORED_VALUES, name) || flag::find(&format!("-XX:{name}=")).is_some();
    let fault = match (toggled, value) {
        _ if !is_toggle && !takes_value => "Unrecognized VM option",
        (None, _) if is_toggle => "Missing +/- setting for VM option",
        (Some(_), _) if takes_value => "Unexpected +/- setting in VM option",
        (Some(_), None) => return Ok(()),
        (None, Some(value)) if !value.is_empty() => return Ok(()),
        _ => return Err(improper(word)),
    };
    Err(UsageError::flag(format_args!("{fault} '{setting}'")))
}

pub(crate) fn improper(word: &str) -> UsageError {
    let setting = flag::toggle_name(word).unwrap_or(word.trim_start_matches("-XX:"));
    UsageError::flag(format_args!("Improperly specified VM option '{setting}'"))
}

fn lists(list: &str, name: &str) -> bool {
    list.split(' ').any(|it| it == name)
}
