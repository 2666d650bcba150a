//! The places where the runtime sees the frame: guards, deoptimisations, and the slow paths of inline operations.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, SourceLoc, TrapCode};
use cranelift_codegen::isa::CallConv;
use smallvec::{SmallVec, smallvec};
use tubruk_abi::Helper;
use tubruk_code::{SiteKind, Target};
use tubruk_ir::{Node, OnThrow, Op, Relation, State, Trap, Ty, Value};

use super::Lowering;
use super::homes::Place;
use crate::liveness::state_values;

const DEOPTIMIZE: TrapCode = TrapCode::unwrap_user(1);

type Values = SmallVec<[Value; 16]>;

fn state_of(node: &Node) -> State {
    node.state.expect("the node has a state")
}

impl Lowering<'_> {
    fn site(
        &mut self,
        kind: SiteKind,
        state: State,
        live: impl Iterator<Item = Value>,
        trap: Option<Trap>,
    ) -> SourceLoc {
        let (graph, homes) = (self.graph, &self.homes);
        let references = live.filter(|&value| graph[value].ty == Ty::Ref);
        let mut references: SmallVec<[u16; 32]> = references.map(|value| homes.index(value)).collect();
        references.sort_unstable();
        references.dedup();
        let frame = self.records.frame(graph, state, &|value| homes.index(value));
        self.records.site(kind, frame, &references, trap)
    }

    pub fn mark_safepoint(&mut self, call: clif::Inst, kind: SiteKind, node: Value) {
        let site = self.site(kind, state_of(&self.graph[node]), self.liveness.across(node).iter().copied(), None);
        self.emit.func.set_srcloc(call, site);
    }

    fn mark_trap(&mut self, inst: clif::Inst, kind: SiteKind, state: State, trap: Trap) {
        let site = self.site(kind, state, state_values(self.graph, state), Some(trap));
        self.emit.func.set_srcloc(inst, site);
    }

    pub fn trap_site(&mut self, state: State, trap: Trap) -> SourceLoc {
        self.site(SiteKind::Trap, state, state_values(self.graph, state), Some(trap))
    }

    /// The values of a state that are not at home.
    fn away(&self, state: State) -> Values {
        let mut away: Values = state_values(self.graph, state).filter(|&value| !self.places[value].at_home).collect();
        away.sort_unstable();
        away.dedup();
        away
    }

    /// With its state at home, a guard is one instruction. A block for the stores takes far longer to compile, so this
    /// declines only where they are dear.
    pub fn bring_state_home(&mut self, state: State) -> bool {
        let away = self.away(state);
        let agrees = away.is_empty() || !self.stores_are_dear();
        away.into_iter().filter(|_| agrees).for_each(|value| self.send_home(value));
        agrees
    }

    pub fn guard(&mut self, relation: Relation, trap: Trap, node: &Node) {
        let state = state_of(node);
        if self.bring_state_home(state) {
            let (flag, holds) = self.condition(relation, node);
            let ins = self.emit.ins();
            let inst = if holds { ins.trapz(flag, DEOPTIMIZE) } else { ins.trapnz(flag, DEOPTIMIZE) };
            return self.mark_trap(inst, SiteKind::Trap, state, trap);
        }
        let (flag, holds) = self.condition(relation, node);
        let (exit, next) = (self.emit.cold_block(), self.emit.next_block());
        let (set, clear) = if holds { (next, exit) } else { (exit, next) };
        self.emit.ins().brif(flag, set, &[], clear, &[]);
        self.emit.switch_to_block(exit);
        self.exit(SiteKind::Trap, state, trap);
        self.emit.switch_to_block(next);
    }

    fn exit(&mut self, kind: SiteKind, state: State, trap: Trap) {
        self.away(state).into_iter().for_each(|value| self.store_for_side_path(value));
        let inst = self.emit.ins().trap(DEOPTIMIZE);
        self.mark_trap(inst, kind, state, trap);
    }

    pub fn deoptimize(&mut self, trap: Trap, node: &Node) {
        node.inputs.iter().for_each(|&exception| self.set_exception(exception));
        let kind = if node.inputs.is_empty() { SiteKind::Trap } else { SiteKind::TrapWithException };
        self.exit(kind, state_of(node), trap);
    }

    /// Acts on the flag of a call, at which the node's state is still at home.
    pub fn check_thrown(&mut self, thrown: clif::Value, node: &Node) {
        match node.on_throw {
            OnThrow::Propagate => {
                let exit = self.propagation();
                self.emit.branch_if(thrown, exit);
            }
            OnThrow::Deoptimize => {
                let (inst, state) = (self.emit.ins().trapnz(thrown, DEOPTIMIZE), state_of(node));
                self.mark_trap(inst, SiteKind::TrapWithException, state, self.graph.exception_trap(state));
            }
            OnThrow::Catch => self.thrown = Some(thrown),
        }
    }

    /// Until the method has done anything, the interpreter can take the call over, and stop or throw for it. That
    /// leaves no path to merge with.
    pub fn check_stack(&mut self, value: Value) {
        let graph = self.graph;
        let mut before =
            graph[graph.entry].nodes.iter().take_while(|&&node| node != value).map(|&node| &graph[node].op);
        let is_first = self.block == graph.entry && before.all(|op| op.is_pure() || matches!(op, Op::Parameter(_)));
        if !is_first || graph.loop_entry.is_some() {
            self.with_slow_path(value);
            return;
        }
        let (slow, next, wanted) = (self.emit.cold_block(), self.emit.create_block(), self.emit.poll_wanted());
        self.emit.ins().brif(wanted, slow, &[], next, &[]);
        self.emit.switch_to_block(slow);
        self.pass_to_interpreter();
        self.emit.switch_to_block(next);
        if graph[value].on_throw == OnThrow::Catch {
            self.thrown = Some(self.emit.int(I64, 0));
        }
    }

    /// An operation that is done inline, or else by a helper that keeps the registers but may move objects.
    pub fn with_slow_path(&mut self, value: Value) -> Option<clif::Value> {
        let (graph, node) = (self.graph, &self.graph[value]);
        let group = self.group_of(value);
        let operands: SmallVec<[_; 2]> = node.inputs.iter().map(|&input| self.value(input)).collect();
        let (slow, done) = (self.emit.cold_block(), self.emit.next_block());
        let (helper, objects) = if group.is_empty() {
            let (helper, object) = self.fast_path(node, &operands, slow);
            (helper, object.into_iter().collect())
        } else {
            (Helper::NewGroup, self.allocate_group(&group, slow))
        };

        // A reference that is at home is simply read again when it is next needed, unless a loop runs on it.
        let live = self.liveness.across(value);
        let references = live.iter().copied().filter(|&value| graph[value].ty == Ty::Ref);
        let tight = self.flow.in_tight_loop(self.block);
        let carries = |place: Place| place.register.is_some() && (tight || !place.at_home);
        let (carried, dropped): (Values, Values) = references.clone().partition(|&value| carries(self.places[value]));
        let catches = node.op.may_throw() && node.on_throw == OnThrow::Catch;

        let mut arguments: SmallVec<[BlockArg; 8]> = carried.iter().map(|&value| self.value(value).into()).collect();
        arguments.extend(objects.iter().copied().map(BlockArg::from));
        arguments.extend(catches.then(|| self.emit.int(I64, 0).into()));
        self.emit.ins().jump(done, &arguments);

        self.emit.switch_to_block(slow);
        let primitives = self.away(state_of(node)).into_iter().filter(|&value| graph[value].ty != Ty::Ref);
        references.chain(primitives).for_each(|value| self.store_for_side_path(value));
        self.call_slow_path(helper, value, &group);
        if node.op.may_throw() {
            let thrown = self.emit.preserved_thrown();
            self.check_thrown(thrown, node);
        }
        arguments = carried.iter().map(|&value| self.load_home(value).into()).collect();
        arguments.extend((objects.len() == 1).then(|| self.emit.preserved_value().into()));
        arguments.extend(self.take_group(&group).into_iter().map(BlockArg::from));
        arguments.extend(self.thrown.take().map(BlockArg::from));
        self.emit.ins().jump(done, &arguments);

        dropped.into_iter().for_each(|value| self.places[value] = Place::home_only());
        carried
            .into_iter()
            .for_each(|value| self.places[value].register = self.emit.append_block_param(done, I64).into());
        self.companions = objects.iter().map(|_| self.emit.append_block_param(done, I64)).collect();
        self.companions.reverse();
        let result = self.companions.pop();
        self.thrown = catches.then(|| self.emit.append_block_param(done, I64));
        self.emit.switch_to_block(done);
        result
    }

    /// Emits the inline part. Gives the helper that stands in for it, and the object that it makes.
    fn fast_path(&mut self, node: &Node, operands: &[clif::Value], slow: clif::Block) -> (Helper, Option<clif::Value>) {
        let emit = &mut self.emit;
        match node.op {
            Op::New { size } => {
                let size = emit.int(I64, size.into());
                (Helper::NewInstance, Some(emit.allocate_instance(operands[0], size, slow)))
            }
            Op::NewArray { shift } => {
                let shift = emit.int(I64, shift.into());
                (Helper::NewArray, Some(emit.allocate_array(operands[0], shift, operands[1], slow)))
            }
            Op::MonitorEnter => {
                emit.lock(operands[0], slow);
                (Helper::MonitorEnter, None)
            }
            Op::MonitorExit => {
                emit.unlock(operands[0], slow);
                (Helper::MonitorExit, None)
            }
            _ => {
                let wanted = if node.op == Op::Poll { emit.stop_wanted() } else { emit.poll_wanted() };
                emit.branch_if(wanted, slow);
                (if node.op == Op::Poll { Helper::Poll } else { Helper::CheckStack }, None)
            }
        }
    }

    fn call_slow_path(&mut self, helper: Helper, node: Value, group: &[Value]) {
        let mut arguments: SmallVec<[_; 4]> = smallvec![self.emit.int(I64, helper as i64)];
        arguments.extend((!group.is_empty()).then(|| self.describe_group(group)));
        for &input in self.graph[node].inputs.iter().filter(|_| group.is_empty()) {
            let operand = self.metadata(input);
            arguments.push(operand);
        }
        let call = self.call_target(Target::PreservingCall, CallConv::PreserveAll, &arguments);
        self.mark_safepoint(call, SiteKind::PreservingCall, node);
    }
}
