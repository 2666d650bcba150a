//! Cranelift's settings, and what the operations need to know about the processor.

use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::settings::{self, Configurable, OptLevel};

/// The settings that all generated code shares. The optimiser and the verifier are off; a caller may turn them on.
pub fn flags() -> settings::Builder {
    let mut flags = settings::builder();
    for (name, value) in [
        ("enable_pinned_reg", "true"),
        ("preserve_frame_pointers", "true"),
        ("enable_verifier", "false"),
        ("unwind_info", "false"),
        ("opt_level", "none"),
        ("enable_heap_access_spectre_mitigation", "false"),
        ("enable_table_access_spectre_mitigation", "false"),
    ] {
        flags.set(name, value).expect("Cranelift knows the setting");
    }
    flags
}

#[derive(Clone, Copy)]
pub(crate) struct Target {
    /// Only a store and a later load can appear reordered to another thread.
    pub orders_stores: bool,
    /// Cranelift may merge or drop plain loads and stores.
    pub optimizes_memory: bool,
}

impl Target {
    pub fn of(isa: &dyn TargetIsa) -> Self {
        Self { orders_stores: isa.name() == "x64", optimizes_memory: isa.flags().opt_level() != OptLevel::None }
    }
}
