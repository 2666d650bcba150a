//! The one VM of the process: its settings, its JDK and its heap.

use std::sync::OnceLock;
use std::time::{Instant, SystemTime};

use tubruk_abi::Format;
use tubruk_boot::{BootClasses, BootError, Jdk, machine};
use tubruk_heap::{Heap, HeapConfig, HeapError};
use tubruk_options::Options;

use crate::cache::Cache;
use crate::compiled::Compiler;
use crate::gc::{self, Journal};
use crate::loader::arena;
use crate::log::{Log, LogError};
use crate::native::NativeBinder;

pub struct Vm {
    pub options: Options,
    pub jdk: Jdk,
    pub boot_classes: BootClasses,
    /// None under `--no-cache`.
    pub cache: Option<Cache>,
    pub heap: Heap,
    pub heap_config: HeapConfig,
    pub log: Log,
    pub journal: Journal,
    pub started: Instant,
    pub start_time: SystemTime,
    /// Empty if methods are only interpreted.
    pub compiler: OnceLock<Box<dyn Compiler>>,
    pub(crate) bind_native: NativeBinder,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Boot(#[from] BootError),
    #[error(transparent)]
    Heap(#[from] HeapError),
    #[error(transparent)]
    Log(#[from] LogError),
    #[error("Could not reserve space for class metadata: {0}")]
    Metadata(std::io::Error),
}

static VM: OnceLock<Vm> = OnceLock::new();

#[inline]
pub fn vm() -> &'static Vm {
    VM.get().expect("the VM is created before it is used")
}

impl Vm {
    /// The processors that the program may use.
    pub fn processor_count(&self) -> usize {
        self.heap_config.processors
    }

    pub fn create(options: Options, jdk: Jdk, bind_native: NativeBinder) -> Result<&'static Vm, StartError> {
        let (started, start_time) = (Instant::now(), SystemTime::now());
        crate::thread::fence::prepare();
        crate::thread::access_fault::prepare();
        let cache = Cache::open(&options, &jdk);
        let boot_classes = BootClasses::open(&jdk, &options.boot_append, &options.patch_modules)?;
        arena::reserve().map_err(StartError::Metadata)?;
        let processors = options.active_processor_count.unwrap_or_else(machine::processor_count);
        let heap_config = gc::heap_config(&options, processors);
        Format { wide: heap_config.wide, snapshot: heap_config.collector().needs_snapshot_barrier() }.select();
        tubruk_interpreter::select_handlers();
        let heap = Heap::new(heap_config)?;
        heap.set_host(Box::new(gc::Background));
        if let Some(size) = options.memory.code_cache_size {
            tubruk_code::set_capacity(size);
        }
        let (log, journal) = (Log::open(&options.logs)?, Journal::open(&options.classic_log)?);
        let compiler = OnceLock::new();
        let vm = VM.get_or_init(|| Vm {
            options,
            jdk,
            boot_classes,
            cache,
            heap,
            heap_config,
            log,
            journal,
            started,
            start_time,
            compiler,
            bind_native,
        });
        vm.journal.print_heading();
        Ok(vm)
    }
}
