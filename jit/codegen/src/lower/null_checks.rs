//! A guard against null that is followed by a load from the object takes no instruction: the load faults instead.

use cranelift_codegen::ir as clif;
use tubruk_emit::TRUSTED;
use tubruk_ir::{Address, Constant, Op, Order, Relation, Value};

use super::Lowering;

/// No system maps the first page.
const UNMAPPED: u32 = 4096;

impl Lowering<'_> {
    /// Lowers both nodes if they are such a pair, and tells whether they were.
    pub fn load_or_deoptimize(&mut self, guard: Value, load: Value) -> bool {
        let graph = self.graph;
        let (Op::Guard(Relation::Ne, trap), Op::Load(access)) = (graph[guard].op, graph[load].op) else { return false };
        let (&[object, null], Some(state)) = (&graph[guard].inputs[..], graph[guard].state) else { return false };
        let is_pair = graph.as_constant(null) == Some(Constant::Null)
            && matches!(access.address, Address::Field(..UNMAPPED))
            && access.order == Order::Plain
            && graph[load].inputs[0] == object
            && !graph[object].op.is_floating()
            && self.liveness.is_used(load);
        let Some(code) = self.records.next_null_check().filter(|_| is_pair) else { return false };
        if !self.bring_state_home(state) {
            return false;
        }
        self.value(object);
        let block = self.emit.current_block().expect("a block is being filled");
        let before = self.emit.func.layout.last_inst(block);
        let result = self.load(access, &graph[load]);
        let clif::Function { stencil, .. } = &mut *self.emit.func;
        let first = before.map_or(stencil.layout.first_inst(block), |inst| stencil.layout.next_inst(inst));
        let flags = stencil.dfg.mem_flags.insert_unchecked(TRUSTED.with_trap_code(Some(code)));
        let inst = first.expect("the load was emitted");
        *stencil.dfg.insts[inst].memflags_mut().expect("a field is read by one instruction") = flags;
        // Cranelift may merge the load into its user, whose source location it then has. The trap code stays.
        let site = self.trap_site(state, trap);
        self.records.add_null_check(site);
        self.define(load, result);
        true
    }
}
