//! From the graph to Cranelift IR, in one pass over the blocks.

mod calls;
mod control;
mod groups;
mod homes;
mod indices;
mod memory;
mod null_checks;
mod probes;
mod safepoints;
mod values;
mod vectors;

use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder, StackSlotData, StackSlotKind, Type};
use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;
use tubruk_abi::call::REGISTER_ARGUMENTS;
use tubruk_code::Target;
use tubruk_emit::{Emitter, java_signature};
use tubruk_ir::{Block, Graph, Op, Ty, Value};

pub use calls::thread_argument;

use crate::flow::Flow;
use crate::liveness::Liveness;
use crate::records::Records;

struct Lowering<'a> {
    graph: &'a Graph,
    flow: &'a Flow,
    liveness: &'a Liveness,
    emit: Emitter<'a>,
    records: Records,
    homes: homes::Homes,
    /// Where each live value is, at the point that is being lowered.
    places: SecondaryMap<Value, homes::Place>,
    block: Block,
    /// Cranelift's block for each of the graph's, once something leads to it.
    blocks: SecondaryMap<Block, PackedOption<clif::Block>>,
    /// The edges that have reached each block that is still to be lowered; for a loop's header, how it was entered.
    arrivals: SecondaryMap<Block, Vec<control::Arrival>>,
    /// The flag for the block's `Catch`.
    thrown: Option<clif::Value>,
    /// The objects of the companions that are still to come, the last first.
    companions: groups::Objects,
    /// The block that leaves the method with an exception pending.
    propagate: Option<clif::Block>,
    indices: indices::Indices,
    symbols: FxHashMap<(Target, i64), clif::GlobalValue>,
    functions: FxHashMap<(Target, clif::SigRef), clif::FuncRef>,
}

pub fn lower<'a>(graph: &'a Graph, flow: &'a Flow, liveness: &'a Liveness, mut emit: Emitter<'a>) -> Records {
    emit.func.signature = signature(graph, flow);
    let entry = emit.create_block();
    emit.append_block_params_for_function_params(entry);
    emit.switch_to_block(entry);
    let slot = emit.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 3));
    let homes = homes::Homes::new(slot, emit.ins().stack_addr(I64, slot, 0));
    let mut lowering = Lowering {
        graph,
        flow,
        liveness,
        emit,
        records: Records::default(),
        homes,
        places: SecondaryMap::with_capacity(graph.nodes.len()),
        block: graph.entry,
        blocks: SecondaryMap::new(),
        arrivals: SecondaryMap::new(),
        thrown: None,
        companions: Default::default(),
        propagate: None,
        indices: indices::Indices::new(graph, flow),
        symbols: FxHashMap::default(),
        functions: FxHashMap::default(),
    };
    lowering.records.methods.index(graph.method);
    for &block in &flow.order {
        lowering.enter(block);
        let mut nodes = graph[block].nodes.iter().copied().peekable();
        while let Some(node) = nodes.next() {
            if nodes.next_if(|&next| lowering.load_or_deoptimize(node, next)).is_none() {
                lowering.node(node);
            }
        }
    }
    lowering.finish_propagation();
    let Lowering { mut emit, mut records, homes, .. } = lowering;
    emit.func.sized_stack_slots[slot].size = (homes.count() * size_of::<u64>()) as u32;
    records.homes = Some((slot, homes.count()));
    emit.finish();
    records
}

fn value_type(ty: Ty) -> Type {
    match ty {
        Ty::Int => I32,
        Ty::Float => F32,
        Ty::Double => F64,
        Ty::Vector(lane) => vectors::vector_type(lane),
        Ty::Long | Ty::Ref | Ty::Void => I64,
    }
}

/// The Java signature, with the 32-bit values typed as such so that they need no conversions.
fn signature(graph: &Graph, flow: &Flow) -> clif::Signature {
    let slot = |value: Value| AbiParam::new(value_type(graph[value].ty).as_int());
    let mut signature = java_signature(REGISTER_ARGUMENTS);
    for &node in graph[graph.entry].nodes.iter().filter(|_| graph.loop_entry.is_none()) {
        if let Op::Parameter(index) = graph[node].op
            && let Some(parameter) = signature.params.get_mut(1 + usize::from(index))
        {
            *parameter = slot(node);
        }
    }
    let mut terminators = flow.order.iter().map(|&block| &graph[graph.terminator(block)]);
    if let Some(&result) = terminators.find(|node| node.op == Op::Return).and_then(|node| node.inputs.first()) {
        signature.returns[0] = slot(result);
    }
    signature
}

impl Lowering<'_> {
    fn node(&mut self, value: Value) {
        let node = &self.graph[value];
        let removable = node.op.is_pure() || matches!(node.op, Op::Parameter(_));
        if removable && !self.liveness.is_used(value) {
            return;
        }
        let result = match node.op {
            Op::Constant(_) | Op::Virtual(_) | Op::Phi | Op::Checkpoint | Op::Box(_) => {
                unreachable!("{:?} is not among a block's nodes", node.op)
            }
            Op::Parameter(slot) => Some(self.parameter(slot.into(), node.ty)),
            Op::Unary(op) => Some(self.unary(op, node)),
            Op::Binary(op) => Some(self.binary(op, node)),
            Op::FusedMultiplyAdd => {
                let [a, b, c] = self.inputs(node);
                Some(self.emit.ins().fma(a, b, c))
            }
            Op::Compare(relation) => Some(self.compare(relation, node)),
            Op::ThreeWay { unordered } => Some(self.three_way(unordered, node)),
            Op::Select(relation) => Some(self.select(relation, node)),
            Op::IsSubtype { interface } => Some(self.is_subtype(interface, node)),
            Op::Vector(op) => Some(self.vector(op, node)),
            Op::Load(access) if self.indices.contains(value) => Some(self.load_index(access, node)),
            Op::Load(access) => Some(self.load(access, node)),
            Op::Atomic(op, access) => Some(self.atomic(op, access, node)),
            Op::AddressOf => {
                let [object, offset] = self.inputs(node);
                Some(self.emit.ins().iadd(object, offset))
            }
            Op::Companion { .. } => self.companions.pop(),
            Op::TakeException => Some(self.take_exception()),
            Op::Leaf { leaf, .. } => self.call_leaf(leaf, node),
            Op::Call(_) | Op::Helper(_) | Op::NewMultiArray | Op::Raise(_) => self.call(value),
            Op::Poll | Op::New { .. } | Op::NewArray { .. } | Op::MonitorEnter | Op::MonitorExit => {
                self.with_slow_path(value)
            }
            Op::Store { access, barrier } => return self.store(access, barrier, node),
            Op::Fence(fence) => return self.fence(fence),
            Op::CheckStack => return self.check_stack(value),
            Op::KeepAlive => return,
            Op::Count(counter) => return self.count(counter),
            Op::CountClass(first) => return self.count_class(first, node),
            Op::Guard(relation, trap) => return self.guard(relation, trap, node),
            Op::Jump => return self.jump(),
            Op::Branch(relation) => return self.branch(relation, node),
            Op::Switch(table) => return self.switch(&self.graph.tables[table], node),
            Op::Catch => return self.catch(),
            Op::Return => return self.leave(node),
            Op::Throw => return self.throw(node),
            Op::Deoptimize(trap) => return self.deoptimize(trap, node),
            Op::Unreachable => return self.unreachable(),
        };
        if let Some(result) = result.filter(|_| node.ty != Ty::Void) {
            self.define(value, result);
        }
    }
}
