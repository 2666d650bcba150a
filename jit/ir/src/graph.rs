//! A method in SSA form: blocks of nodes, each node defining at most one value.
//!
//! A block with several predecessors is entered only by `Jump`s, so no edge is critical and only a `Jump` feeds phis.
//! The arenas keep dead nodes and blocks: what is live is what [`Graph::reverse_postorder`] reaches.

use crate::op::Boxing;
use crate::probe::{Probe, Tier};
use crate::{ClassId, Constant, FrameState, MethodId, Op, State, Storage, Trap, Ty};
use cranelift_entity::{EntitySet, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::{Index, IndexMut};
use tubruk_abi::object::{MAX_UNMARKED_SIZE, array_size};

/// A node, and the value that it defines.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Table(u32);
entity_impl!(Table, "table");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Layout(u32);
entity_impl!(Layout, "layout");

/// What happens when a node throws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnThrow {
    /// The method ends with the exception still pending.
    Propagate,
    /// The frame is deoptimised with the node's state and the exception pending. See [`Graph::exception_trap`].
    Deoptimize,
    /// The next node is the block's [`Op::Catch`].
    Catch,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    pub ty: Ty,
    pub on_throw: OnThrow,
    pub inputs: SmallVec<[Value; 4]>,
    pub state: Option<State>,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub phis: Vec<Value>,
    /// The last is a terminator.
    pub nodes: Vec<Value>,
    pub predecessors: SmallVec<[Block; 4]>,
    pub successors: SmallVec<[Block; 4]>,
    /// The estimated runs for each entry to the method.
    pub frequency: f32,
}

/// The shape of an [`Op::Virtual`] object.
#[derive(Clone, Debug)]
pub struct ObjectLayout {
    /// Descriptions in one state with the same identity are of one object. In each slot's tree of descriptions, the
    /// first of them has the fields.
    pub identity: Value,
    /// The object is the result of `valueOf`, so it may be in a cache.
    pub boxing: Option<Boxing>,
    pub class: ClassId,
    /// The length of an array.
    pub length: Option<u32>,
    /// The byte offset and storage of each input. The other fields are zero.
    pub fields: Vec<(u32, Storage)>,
}

impl ObjectLayout {
    /// The offset of an `Int` that is no field. If it is zero, there is a null in place of the object.
    pub const PRESENT: u32 = 0;
}

#[derive(Clone, Debug)]
pub struct Graph {
    pub method: MethodId,
    /// The loop header at which on-stack replacement enters. The lock of a synchronized method is then already held;
    /// the compiled code releases it.
    pub loop_entry: Option<u32>,
    pub tier: Tier,
    /// By their counters.
    pub probes: Vec<Probe>,
    /// A loop has a call with several receivers, which a caller's context might tell apart.
    pub loops_over_dispatch: bool,
    pub entry: Block,
    pub nodes: PrimaryMap<Value, Node>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub states: PrimaryMap<State, FrameState>,
    /// A switch's keys in ascending order, each with the index of its successor.
    pub tables: PrimaryMap<Table, Vec<(i32, u32)>>,
    pub layouts: PrimaryMap<Layout, ObjectLayout>,
    constants: FxHashMap<Constant, Value>,
}

impl Graph {
    pub fn new(method: MethodId, loop_entry: Option<u32>) -> Graph {
        let mut blocks = PrimaryMap::new();
        let entry = blocks.push(BlockData { frequency: 1.0, ..BlockData::default() });
        Graph {
            method,
            loop_entry,
            tier: Tier::First,
            probes: Vec::new(),
            loops_over_dispatch: false,
            entry,
            nodes: PrimaryMap::new(),
            blocks,
            states: PrimaryMap::new(),
            tables: PrimaryMap::new(),
            layouts: PrimaryMap::new(),
            constants: FxHashMap::default(),
        }
    }

    pub fn add_block(&mut self, frequency: f32) -> Block {
        self.blocks.push(BlockData { frequency, ..BlockData::default() })
    }

    /// Makes a node that is in no block yet.
    pub fn add_node(&mut self, op: Op, ty: Ty, inputs: &[Value], state: Option<State>) -> Value {
        self.nodes.push(Node { op, ty, on_throw: OnThrow::Propagate, inputs: inputs.into(), state })
    }

    pub fn append(&mut self, block: Block, op: Op, ty: Ty, inputs: &[Value], state: Option<State>) -> Value {
        let value = self.add_node(op, ty, inputs, state);
        self[block].nodes.push(value);
        value
    }

    pub fn add_phi(&mut self, block: Block, ty: Ty, inputs: &[Value]) -> Value {
        let phi = self.add_node(Op::Phi, ty, inputs, None);
        self[block].phis.push(phi);
        phi
    }

    pub fn add_edge(&mut self, from: Block, to: Block) {
        self[from].successors.push(to);
        self[to].predecessors.push(from);
    }

    /// The one node for this constant.
    pub fn constant(&mut self, constant: Constant) -> Value {
        if let Some(&value) = self.constants.get(&constant) {
            return value;
        }
        let value = self.add_node(Op::Constant(constant), constant.ty(), &[], None);
        self.constants.insert(constant, value);
        value
    }

    pub fn as_constant(&self, value: Value) -> Option<Constant> {
        match self[value].op {
            Op::Constant(constant) => Some(constant),
            _ => None,
        }
    }

    /// The value of an `Int` or `Long` constant.
    pub fn as_integer(&self, value: Value) -> Option<i64> {
        match self[value].op {
            Op::Constant(Constant::Int(number)) => Some(number.into()),
            Op::Constant(Constant::Long(number)) => Some(number),
            _ => None,
        }
    }

    /// An `Int` or `Long` constant, wrapped to fit.
    pub fn integer(&mut self, ty: Ty, number: i64) -> Value {
        self.constant(if ty == Ty::Long { Constant::Long(number) } else { Constant::Int(number as i32) })
    }

    /// The bytes that an allocation takes, if that is known and so few that it needs no write barriers at first.
    pub fn small_size(&self, node: Value) -> Option<usize> {
        let size = match self[node].op {
            Op::New { size } | Op::Companion { size } => size as usize,
            Op::NewArray { shift } => array_size(shift, usize::try_from(self.as_integer(self[node].inputs[1])?).ok()?),
            _ => return None,
        };
        (size <= MAX_UNMARKED_SIZE).then_some(size)
    }

    /// Takes `from` out of the predecessors of `to`, with its inputs to the phis there.
    pub fn remove_predecessor(&mut self, from: Block, to: Block) {
        let index = self.predecessor_index(from, to);
        self[to].predecessors.remove(index);
        for &phi in &self.blocks[to].phis {
            self.nodes[phi].inputs.remove(index);
        }
    }

    pub fn terminator(&self, block: Block) -> Value {
        *self[block].nodes.last().expect("a finished block has a terminator")
    }

    /// The place of `from` among the predecessors of `to`, and so among the inputs of its phis.
    pub fn predecessor_index(&self, from: Block, to: Block) -> usize {
        self[to].predecessors.iter().position(|&block| block == from).expect("the edge exists")
    }

    /// The values that the jump from `from` gives to the phis of `to`.
    pub fn phi_arguments(&self, from: Block, to: Block) -> impl Iterator<Item = Value> {
        let index = self.predecessor_index(from, to);
        self[to].phis.iter().map(move |&phi| self[phi].inputs[index])
    }

    /// A state and its parents, innermost first.
    pub fn frames(&self, state: State) -> impl Iterator<Item = &FrameState> {
        std::iter::successors(Some(&self[state]), |frame| frame.parent.map(|parent| &self[parent]))
    }

    /// The speculation that fails when a node with this state and [`OnThrow::Deoptimize`] throws.
    pub fn exception_trap(&self, state: State) -> Trap {
        Trap { reason: crate::Reason::Exception, method: self[state].method, bci: self[state].bci }
    }

    /// The reachable blocks, each before its successors but for back edges. A likelier successor comes sooner.
    pub fn reverse_postorder(&self) -> Vec<Block> {
        let mut order = Vec::with_capacity(self.blocks.len());
        let mut seen = EntitySet::with_capacity(self.blocks.len());
        let mut stack = vec![(self.entry, false)];
        while let Some((block, expanded)) = stack.pop() {
            if expanded {
                order.push(block);
            } else if seen.insert(block) {
                stack.push((block, true));
                let first = stack.len();
                stack.extend(self[block].successors.iter().map(|&next| (next, false)));
                stack[first..].sort_by(|a, b| self[b.0].frequency.total_cmp(&self[a.0].frequency));
            }
        }
        order.reverse();
        order
    }
}

macro_rules! arena {
    ($($key:ty => $item:ty, $field:ident;)*) => {$(
        impl Index<$key> for Graph {
            type Output = $item;

            fn index(&self, key: $key) -> &$item {
                &self.$field[key]
            }
        }

        impl IndexMut<$key> for Graph {
            fn index_mut(&mut self, key: $key) -> &mut $item {
                &mut self.$field[key]
            }
        }
    )*};
}

arena! {
    Value => Node, nodes;
    Block => BlockData, blocks;
    State => FrameState, states;
}
