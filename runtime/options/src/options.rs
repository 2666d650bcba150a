//! The settings of one VM, as the command line and the environment give them.

use std::path::PathBuf;

use crate::{Assertions, CacheOptions, ClassicLog, CompilerOptions, LogOutput, Memory};

/// Which of the interpreter and the compiler run methods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Mixed,
    Interpret,
    CompileAll,
}

/// Which classes are verified.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verify {
    None,
    /// All but those of the boot loader.
    #[default]
    Remote,
    All,
}

/// One `--patch-module`: folders and jars whose classes replace or extend a module's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModulePatch {
    pub module: String,
    pub paths: Vec<PathBuf>,
}

/// Sizes are in bytes. `None` leaves the choice to the VM.
#[derive(Clone, Debug)]
pub struct Options {
    /// Every system property that the command line implies, each name once. They override the VM's defaults.
    pub properties: Vec<(String, String)>,
    /// What `RuntimeMXBean.getInputArguments` returns.
    pub vm_arguments: Vec<String>,
    pub jdk: Option<PathBuf>,

    pub memory: Memory,
    pub stack_size: Option<usize>,
    pub active_processor_count: Option<usize>,

    pub mode: Mode,
    /// A thread waits for the compilation that it asks for.
    pub batch: bool,
    pub print_compilation: bool,
    pub perf_map: bool,
    pub compiler: CompilerOptions,
    pub cache: CacheOptions,

    pub verify: Verify,
    pub enable_preview: bool,
    pub assertions: Assertions,
    pub boot_append: Vec<PathBuf>,
    pub patch_modules: Vec<ModulePatch>,

    pub logs: Vec<LogOutput>,
    pub classic_log: ClassicLog,
    /// Collect at every Nth opportunity.
    pub gc_stress: Option<u32>,
    pub finalization: bool,
    pub disable_explicit_gc: bool,
    pub exit_on_out_of_memory: bool,

    pub biased_locking: bool,
    /// `-Xrs`: leave SIGINT, SIGTERM, SIGHUP and SIGQUIT alone.
    pub reduce_signals: bool,
    /// A `NullPointerException` says what was null.
    pub show_code_details: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            properties: Vec::new(),
            vm_arguments: Vec::new(),
            jdk: None,
            memory: Memory::default(),
            stack_size: None,
            active_processor_count: None,
            mode: Mode::default(),
            batch: false,
            print_compilation: false,
            perf_map: false,
            compiler: CompilerOptions::default(),
            cache: CacheOptions::default(),
            verify: Verify::default(),
            enable_preview: false,
            assertions: Assertions::default(),
            boot_append: Vec::new(),
            patch_modules: Vec::new(),
            logs: Vec::new(),
            classic_log: ClassicLog::default(),
            gc_stress: None,
            finalization: true,
            disable_explicit_gc: false,
            exit_on_out_of_memory: false,
            biased_locking: true,
            reduce_signals: false,
            show_code_details: true,
        }
    }
}

impl Options {
    pub fn property(&self, name: &str) -> Option<&str> {
        self.properties.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}
