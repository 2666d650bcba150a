//! One compilation: from bytecode to installed code.

use std::error::Error;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tubruk_codegen::Backend;
use tubruk_ir::probe::{Plan, Tier};
use tubruk_options::Promotion;
use tubruk_vm::compiled::{self, Bindings, InstallError};
use tubruk_vm::{Thread, vm};

use crate::contexts::{self, Probes};
use crate::events::Title;
use crate::oracle::{self, Findings, Storing, VmOracle, Watch};
use crate::queue::Request;
use crate::{events, policy, promotion, rounds, sampling, stored};

static COMPILATIONS: AtomicU32 = AtomicU32::new(0);
static NANOSECONDS: AtomicU64 = AtomicU64::new(0);
static ROUTINES: OnceLock<Option<Vec<usize>>> = OnceLock::new();

/// After this many milliseconds of running, the best code for this run matters more than code for the next.
const SELFISH_AFTER: f64 = 2500.0;

pub fn next_number() -> u32 {
    COMPILATIONS.fetch_add(1, Relaxed) + 1
}

/// The addresses of the routines that compiled methods share. `None` if the code cache has no room for them.
pub fn routines() -> Option<&'static [usize]> {
    ROUTINES.get_or_init(|| install_routines().ok()).as_deref()
}

fn storing(plan: Plan) -> Storing {
    match stored::shelf().filter(|shelf| shelf.is_writable()) {
        None => Storing::Never,
        Some(_) if plan.tier != Tier::First && sampling::running_time() > SELFISH_AFTER => Storing::IfPossible,
        Some(_) => Storing::Always,
    }
}

pub fn total_time() -> Duration {
    Duration::from_nanos(NANOSECONDS.load(Relaxed))
}

/// What a compiler thread keeps between methods.
pub struct Pipeline {
    backend: Result<Backend, tubruk_codegen::Error>,
}

impl Pipeline {
    pub fn new() -> Pipeline {
        Pipeline { backend: Backend::for_host() }
    }

    /// A method that cannot be compiled stays interpreted. Makes local handles.
    pub fn run(&mut self, thread: &mut Thread, request: Request) {
        // A request may have raced with the end of the last one.
        if is_needless(thread, request) {
            return;
        }
        let plan = crate::timetable::adjust(promotion::plan(request));
        if plan.tier == Tier::Probing
            && plan.rounds == 0
            && stored::supply_peak(thread, request.method, request.loop_entry)
        {
            return;
        }
        let request = Request { tier: plan.tier, ..request };
        let (id, start) = (next_number(), Instant::now());
        events::set_in_progress(Some(Title { id, request }));
        if let Err(error) = self.compile(thread, request, plan, id, start) {
            events::failed(id, request, &error);
            let is_last_resort = plan.tier == Tier::First || vm().options.compiler.promotion == Promotion::Peak;
            if is_last_resort { policy::refuse(request.method) } else { promotion::failed(request.method) }
        }
        events::set_in_progress(None);
        if plan.tier != Tier::First {
            promotion::charge(start.elapsed());
        }
        NANOSECONDS.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
    }

    fn compile(
        &mut self,
        thread: &mut Thread,
        request: Request,
        plan: Plan,
        id: u32,
        start: Instant,
    ) -> Result<(), Box<dyn Error>> {
        let backend = self.backend.as_mut().map_err(|error| error.to_string())?;
        let routines = routines().ok_or("there is no room for the shared routines")?;
        stored::catch_up(thread);
        let mut oracle = VmOracle::new(thread, Watch::new(id, request), plan, storing(plan));
        let method = oracle.method_id(request.method);
        let graph =
            tubruk_ir::compile(&mut oracle, method, request.loop_entry).map_err(|bailout| bailout.to_string())?;
        let Findings { symbols: mut known, steps, facts } = oracle.finish();
        let (request, probes) = (Request { tier: graph.tier, ..request }, graph.probes.clone());
        let counters: Arc<[_]> = (0..probes.last().map_or(0, |last| last.end())).map(|_| AtomicU32::new(0)).collect();
        backend.wants_listing = vm().options.compiler.print_assembly.contains(oracle::name(request.method));
        let compiled = thread.blocking(move || backend.compile(&graph))?;
        if let Some(listing) = &compiled.listing {
            events::report(Title { id, request }, format_args!("machine code"), &known.spell_out(listing));
        }
        let facts = facts.filter(|_| request.tier != Tier::Probing);
        let version = facts.and_then(|facts| stored::store(thread, request, &mut known, facts, &compiled));
        // Stored code may have come meanwhile.
        if is_needless(thread, request) {
            return Ok(());
        }
        let bindings = Bindings {
            classes: compiled.classes.iter().map(|&class| known.classes[class]).collect(),
            methods: compiled.methods.iter().map(|&method| known.methods[method]).collect(),
            objects: compiled.objects.iter().map(|&object| known.objects[object]).collect(),
            routines,
            counters: counters.clone(),
            assumptions: known.assumptions,
        };
        match compiled::install(thread, id, compiled.image, bindings) {
            Ok(code) => {
                promotion::installed(request.method, &code);
                version.inspect(|&version| stored::installed(request.method, &code, version));
                if !probes.is_empty() {
                    let probes = Probes { counters, probes, steps, started: sampling::running_time() };
                    rounds::start(request, &probes);
                    contexts::add_probes(request.method.word(), probes);
                }
                crate::timetable::installed(request.method, &code);
                events::compiled(request, &code, start.elapsed());
            }
            Err(InstallError::Outdated) => events::outdated(id, request),
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}

/// Any code will do for the first tier.
fn is_needless(thread: &Thread, request: Request) -> bool {
    request.tier == Tier::First && compiled::code_for(thread, request.method, request.loop_entry).is_some()
}

fn install_routines() -> Result<Vec<usize>, tubruk_codegen::Error> {
    let routines = Backend::for_host()?.install_routines(tubruk_interpreter::stubs::interpreter_entry())?;
    routines.iter().for_each(|(name, place)| events::name_for_perf(place.start, place.len(), name));
    Ok(routines.into_iter().map(|(_, place)| place.start).collect())
}
