//! Bytecode to SSA in one pass. Calls are inlined as they are met, and each node is folded as it is made, so what a
//! constant, a known type or the profile rules out is never parsed.

mod arrays;
mod branches;
mod calls;
mod checkpoints;
mod checks;
mod emit;
mod exceptions;
mod fields;
mod flow;
mod frame;
mod inlining;
mod instructions;
mod intrinsics;
mod merge;
mod method;
mod nest;
mod profile;
mod stamps;
mod type_tests;

use crate::analysis::dominators::Dominators;
use crate::analysis::knowledge::{Facts, Knowledge};
use crate::analysis::memory::Memory;
use crate::oracle::Oracle;
use crate::probe::{Plan, Site, Tier};
use crate::{Bailout, Block, ClassId, Graph, MethodId, ObjectId, Value};
use flow::Flow;
use frame::Frame;
use rustc_hash::FxHashMap;
use stamps::Stamp;
use std::rc::Rc;
use tubruk_classfile::Mutf8;

/// A method whose code has been discarded this often is compiled without betting on paths being dead.
const CAUTION_AFTER: u32 = 6;
/// The same in the upper tiers, whose methods are worth more compilations.
const UPPER_CAUTION_AFTER: u32 = 24;

/// Control does not go on from here: the path has deoptimised, thrown or jumped.
struct Ended;

type Step<T = ()> = Result<T, Ended>;

struct Builder<'a, 'o> {
    oracle: &'o mut dyn Oracle<'a>,
    graph: Graph,
    /// Its cursor is the block that is being filled.
    knowledge: Knowledge,
    memory: Memory,
    stamps: Facts<Value, Stamp>,
    /// The declared types of values, by name. Few are ever needed.
    declared: FxHashMap<Value, (ClassId, &'a Mutf8)>,
    /// How many levels of a constant array are stable.
    stable_levels: FxHashMap<ObjectId, u8>,
    checkpoints: checkpoints::Checkpoints,
    frame: Frame<'a>,
    /// The frames into which `frame` is inlined, outermost first.
    callers: Vec<Frame<'a>>,
    flows: FxHashMap<MethodId, Option<Rc<Flow<'a>>>>,
    cautious: bool,
    has_loops: bool,
    plan: Plan,
    /// The first counter of each site that has a probe.
    probed: FxHashMap<Site, u32>,
    /// A hot call has had several receivers, and has never been probed in this context.
    wants_probes: bool,
    /// How many nodes that will become code have been made.
    size: usize,
    /// How many of those are in callees that only an upper tier inlines.
    earned_size: usize,
    never_inline: &'o [MethodId],
    /// The method that cannot be compiled. Once this is set, the graph is of no use.
    failure: Option<(MethodId, Bailout)>,
}

pub fn build<'a>(oracle: &mut dyn Oracle<'a>, method: MethodId, loop_entry: Option<u32>) -> Result<Graph, Bailout> {
    let info = oracle.method(method);
    let (mut never_inline, mut plan) = (Vec::new(), oracle.plan());
    loop {
        // Each site has one probe, so code with probes has no copies.
        let nested =
            loop_entry.filter(|_| plan.tier != Tier::Probing).and_then(|bci| nest::around(oracle, method, &info, bci));
        let flow = Rc::new(nested.or_else(|| Flow::new(&info, loop_entry)).ok_or(Bailout::NotCompilable)?);
        oracle.start_building();
        let mut graph = Graph::new(method, loop_entry);
        graph.tier = plan.tier;
        let mut frame = Frame::new(method, info, flow, graph.entry);
        frame.context = (plan.tier != Tier::First).then(|| oracle.root_context(method));
        let mut builder = Builder {
            knowledge: Knowledge::new(Dominators::new(graph.entry)),
            graph,
            memory: Memory::default(),
            stamps: Facts::default(),
            declared: FxHashMap::default(),
            stable_levels: FxHashMap::default(),
            checkpoints: Default::default(),
            frame,
            callers: Vec::new(),
            flows: FxHashMap::default(),
            cautious: oracle.deoptimizations(method)
                >= if plan.tier == Tier::First { CAUTION_AFTER } else { UPPER_CAUTION_AFTER },
            has_loops: false,
            plan,
            probed: FxHashMap::default(),
            wants_probes: false,
            size: 0,
            earned_size: 0,
            never_inline: &never_inline,
            failure: None,
            oracle,
        };
        builder.build_root();
        match builder.failure {
            None if builder.wants_probes && plan.tier == Tier::Peak && plan.may_probe => plan.tier = Tier::Probing,
            None => return Ok(builder.graph),
            Some((culprit, bailout)) if culprit == method => return Err(bailout),
            Some((culprit, _)) => never_inline.push(culprit),
        }
    }
}

impl<'a> Builder<'a, '_> {
    /// Outermost first.
    fn frames(&self) -> impl Iterator<Item = &Frame<'a>> {
        self.callers.iter().chain([&self.frame])
    }

    fn block(&self) -> Block {
        self.knowledge.dominators.cursor()
    }

    fn frequency(&self) -> f32 {
        self.graph[self.block()].frequency
    }

    fn set_frequency(&mut self, frequency: f32) {
        let block = self.block();
        self.graph[block].frequency = frequency;
    }

    /// Gives up on the method of the present frame.
    fn abandon(&mut self, bailout: Bailout) -> Ended {
        self.failure.get_or_insert((self.frame.method, bailout));
        Ended
    }
}
