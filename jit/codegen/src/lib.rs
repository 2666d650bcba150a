//! The back end: from the optimiser's SSA graph, through Cranelift, to a relocatable [`Image`].
//!
//! Cranelift knows nothing of references or deoptimisation, so the lowering keeps track of where each value is: in a
//! Cranelift value, in its *home* slot of the frame, or both. At a safepoint everything that the runtime may read or
//! move is at home, and a reference is read again afterwards. Cranelift's own optimiser is off: it would gain little on
//! optimised input, and it may move a load across a safepoint.

mod flow;
pub mod foreign;
mod listing;
mod liveness;
mod lower;
mod records;
mod routines;

use std::fmt;
use std::ops::Range;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{Configurable, Flags};
use cranelift_codegen::{Context, isa};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use target_lexicon::Triple;
use tubruk_code::Image;
use tubruk_emit::Emitter;
use tubruk_ir::{ClassId, Graph, MethodId, ObjectId};

/// Why a method has no machine code.
#[derive(Debug)]
pub struct Error(String);

impl Error {
    fn new(cause: impl fmt::Display) -> Error {
        Error(cause.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// Machine code, and the symbols that its indexes stand for.
pub struct Compiled {
    pub image: Image,
    pub classes: Vec<ClassId>,
    /// The first is the compiled method.
    pub methods: Vec<MethodId>,
    pub objects: Vec<ObjectId>,
    /// The instructions as text, if the backend was asked for it.
    pub listing: Option<String>,
}

/// Names the features of this processor that code for the host may use.
pub fn host_features() -> String {
    let isa = Backend::for_host().map(|backend| backend.isa.isa_flags());
    isa.iter().flatten().map(ToString::to_string).collect()
}

/// A compiler for one processor. It keeps its working memory from one method to the next.
pub struct Backend {
    pub wants_listing: bool,
    isa: OwnedTargetIsa,
    context: Context,
    builder: FunctionBuilderContext,
}

impl Backend {
    /// For `target`. Code for the host uses every feature of this processor. Debug builds verify Cranelift's input.
    pub fn new(target: Triple) -> Result<Backend, Error> {
        let mut flags = tubruk_emit::flags();
        // The unwind records tell where the prologue saves registers.
        flags.enable("unwind_info").map_err(Error::new)?;
        if cfg!(debug_assertions) {
            flags.enable("enable_verifier").map_err(Error::new)?;
        }
        let mut builder = isa::lookup(target).map_err(Error::new)?;
        if *builder.triple() == Triple::host() {
            cranelift_native::infer_native_flags(&mut builder).map_err(Error::new)?;
        }
        let isa = builder.finish(Flags::new(flags)).map_err(Error::new)?;
        Ok(Backend { wants_listing: false, isa, context: Context::new(), builder: FunctionBuilderContext::new() })
    }

    pub fn for_host() -> Result<Backend, Error> {
        Backend::new(Triple::host())
    }

    /// Puts the routines that compiled methods share into the code cache, and gives their names and places.
    pub fn install_routines(&mut self, interpreter_entry: usize) -> Result<Vec<(&'static str, Range<usize>)>, Error> {
        routines::install(&self.isa, &mut self.context, &mut self.builder, interpreter_entry)
    }

    pub fn compile(&mut self, graph: &Graph) -> Result<Compiled, Error> {
        self.context.clear();
        self.context.set_disasm(self.wants_listing);
        let flow = flow::Flow::new(graph);
        let liveness = liveness::Liveness::new(graph, &flow);
        let emitter = Emitter::new(FunctionBuilder::new(&mut self.context.func, &mut self.builder), &*self.isa);
        let records = lower::lower(graph, &flow, &liveness, emitter);
        self.context.compile(&*self.isa, &mut ControlPlane::default()).map_err(|error| Error::new(error.inner))?;
        records.into_compiled(graph, &self.context)
    }
}
