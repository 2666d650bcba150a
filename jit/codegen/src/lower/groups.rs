//! An allocation and its companions, which are made together.

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder};
use smallvec::SmallVec;
use tubruk_ir::{Op, Value};

use super::Lowering;
use super::calls::thread_argument;

pub type Objects = SmallVec<[clif::Value; 4]>;

impl Lowering<'_> {
    /// The node and the companions that follow it, or nothing if it has none.
    pub fn group_of(&self, first: Value) -> SmallVec<[Value; 4]> {
        let nodes = if self.graph[first].op.is_allocation() { &self.graph[self.block].nodes[..] } else { &[] };
        let nodes = nodes.iter().copied().skip_while(|&node| node != first);
        let is_member = |&node: &Value| node == first || matches!(self.graph[node].op, Op::Companion { .. });
        Some(nodes.take_while(is_member).collect::<SmallVec<_>>()).filter(|group| group.len() > 1).unwrap_or_default()
    }

    fn length_of(&self, node: Value) -> Option<u32> {
        self.graph[node].inputs.get(1).and_then(|&length| self.graph.as_integer(length)).map(|length| length as u32)
    }

    pub fn allocate_group(&mut self, group: &[Value], slow: clif::Block) -> Objects {
        let graph = self.graph;
        let size_of = |node: Value| graph.small_size(node).expect("only small allocations are merged") as i64;
        let size = self.emit.int(I64, group.iter().map(|&node| size_of(node)).sum());
        let (start, mut offset, mut objects) = (self.emit.reserve(size, slow), 0, Objects::new());
        for &node in group {
            let object = if offset == 0 { start } else { self.emit.ins().iadd_imm_s(start, offset) };
            let length = self.length_of(node).map(|length| self.emit.int(I32, length.into()));
            let class = self.value(graph[node].inputs[0]);
            self.emit.write_header(object, class, length);
            objects.push(object);
            offset += size_of(node);
        }
        self.emit.release_fence();
        objects
    }

    /// Tells [`Helper::NewGroup`](tubruk_abi::Helper::NewGroup) what to make. Gives its argument.
    pub fn describe_group(&mut self, group: &[Value]) -> clif::Value {
        for (index, &node) in group.iter().enumerate() {
            let (class, length) = (self.metadata(self.graph[node].inputs[0]), self.length_of(node).unwrap_or(0));
            let length = self.emit.int(I64, length.into());
            self.emit.store_thread(thread_argument(2 * index), class);
            self.emit.store_thread(thread_argument(2 * index + 1), length);
        }
        self.emit.int(I64, group.len() as i64)
    }

    pub fn take_group(&mut self, group: &[Value]) -> Objects {
        (0..group.len()).map(|index| self.emit.load_thread(thread_argument(index))).collect()
    }
}
