//! The one VM of the process: its settings, its JDK and its heap.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::time::{Instant, SystemTime};

use tubruk_boot::{BootClasses, BootError, Jdk, machine};
use tubruk_heap::{Heap, HeapConfig, HeapError};
use tubruk_options::Options;

use crate::compiled::Compiler;
use crate::loader::arena;
use crate::native::NativeBinder;

pub struct Vm {
    pub options: Options,
    pub jdk: Jdk,
    pub boot_classes: BootClasses,
    pub heap: Heap,
    /// These start as the options have them, and the program may switch them.
    pub verbose_gc: AtomicBool,
    pub verbose_class: AtomicBool,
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
        self.options.active_processor_count.unwrap_or_else(machine::processor_count)
    }

    pub fn create(options: Options, jdk: Jdk, bind_native: NativeBinder) -> Result<&'static Vm, StartError> {
        let (started, start_time) = (Instant::now(), SystemTime::now());
        crate::thread::fence::prepare();
        let boot_classes = BootClasses::open(&jdk, &options.boot_append, &options.patch_modules)?;
        arena::reserve().map_err(StartError::Metadata)?;
        let heap = Heap::new(HeapConfig {
            initial: options.initial_heap,
            young: options.young_size,
            stress: options.gc_stress.is_some(),
            ..HeapConfig::new(
                options
                    .max_heap
                    .unwrap_or(options.max_heap_for(machine::physical_memory()).min(tubruk_heap::MAX_HEAP_SIZE)),
            )
        })?;
        let compiler = OnceLock::new();
        let (verbose_gc, verbose_class) = (options.verbose_gc.into(), options.verbose_class.into());
        Ok(VM.get_or_init(|| Vm {
            options,
            jdk,
            boot_classes,
            heap,
            verbose_gc,
            verbose_class,
            started,
            start_time,
            compiler,
            bind_native,
        }))
    }
}
