//! Joins the accesses to neighbouring elements of a byte array that put a number together or take it apart. Both
//! processors are little-endian, and allow any alignment.

use super::indices::split;
use super::replace::Replacements;
use crate::{Access, Address, Binary, Block, Graph, Op, Storage, Ty, Unary, Value};
use cranelift_entity::SecondaryMap;
use tubruk_abi::object::array_base;

const BYTE: Access = Access::element(Storage::I8);

/// The load or store of a byte, and the place of its lowest bit in the number.
type Piece = (Value, i64);

pub fn merge(graph: &mut Graph) -> bool {
    let order = graph.reverse_postorder();
    let is_access = |&node: &Value| matches!(graph[node].op, Op::Load(BYTE) | Op::Store { access: BYTE, .. });
    let blocks: Vec<Block> = order.iter().copied().filter(|&block| graph[block].nodes.iter().any(is_access)).collect();
    if blocks.is_empty() {
        return false;
    }
    let mut pass =
        Pass { uses: count_uses(graph, &order), graph, replacements: Replacements::default(), changed: false };
    for block in blocks {
        for node in pass.graph[block].nodes.clone().into_iter().rev() {
            pass.changed |= pass.merge_loads(block, node).or_else(|| pass.merge_stores(block, node)).is_some();
        }
    }
    let Pass { replacements, changed, .. } = pass;
    replacements.apply(graph);
    changed
}

/// A value that a state names has at least one use for that.
fn count_uses(graph: &Graph, order: &[Block]) -> SecondaryMap<Value, u32> {
    let mut uses = SecondaryMap::with_capacity(graph.nodes.len());
    let mut seen = SecondaryMap::<_, bool>::new();
    let mut pending = Vec::new();
    for &node in order.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes)) {
        pending.extend(&graph[node].inputs);
        let mut next = graph[node].state;
        while let Some(state) = next.filter(|&state| !std::mem::replace(&mut seen[state], true)) {
            pending.extend(graph[state].slots.iter().map(|slot| slot.1));
            next = graph[state].parent;
        }
        while let Some(value) = pending.pop() {
            uses[value] += 1;
            if uses[value] == 1 && matches!(graph[value].op, Op::Virtual(_)) {
                pending.extend(&graph[value].inputs);
            }
        }
    }
    uses
}

struct Pass<'a> {
    graph: &'a mut Graph,
    /// A node that has been merged has none.
    uses: SecondaryMap<Value, u32>,
    replacements: Replacements,
    changed: bool,
}

impl Pass<'_> {
    /// Collects the bytes of which `value << shift` is made, and all the nodes on the way. Each byte is still read once,
    /// so nothing else may use them.
    fn gather(
        &self,
        value: Value,
        shift: i64,
        clean: bool,
        pieces: &mut Vec<Piece>,
        nodes: &mut Vec<Value>,
    ) -> Option<()> {
        let node = &self.graph[value];
        if nodes.len() > 48 || self.uses[value] != 1 && !nodes.is_empty() {
            return None;
        }
        nodes.push(value);
        let (first, bits) = (*node.inputs.first()?, 32 * node.ty.slots() as i64);
        match (node.op, node.inputs.get(1).and_then(|&right| self.graph.as_integer(right))) {
            (Op::Load(BYTE), _) if clean => pieces.push((value, shift)),
            (Op::Unary(Unary::Convert), _) if self.graph[first].ty == Ty::Int && node.ty == Ty::Long => {
                let is_byte = matches!(self.graph[first].op, Op::Load(_) | Op::Binary(Binary::And));
                is_byte.then(|| self.gather(first, shift, clean, pieces, nodes))??;
            }
            (Op::Binary(Binary::And), Some(255)) => self.gather(first, shift, true, pieces, nodes)?,
            _ if clean => return None,
            // The sign of the highest byte is shifted out.
            (Op::Binary(Binary::Shl), Some(count @ 0..64)) if shift + count < bits => {
                self.gather(first, shift + count, shift + count == bits - 8, pieces, nodes)?;
            }
            (Op::Binary(Binary::Or | Binary::Add | Binary::Xor), None) => {
                self.gather(first, shift, false, pieces, nodes)?;
                self.gather(node.inputs[1], shift, false, pieces, nodes)?;
            }
            _ => return None,
        }
        Some(())
    }

    /// If the pieces are a number's bytes from the lowest up, side by side in one array: the access to them all, its
    /// inputs, and whether the highest byte comes first.
    fn whole(&self, pieces: &mut [Piece]) -> Option<(Access, [Value; 2], bool)> {
        let graph = &*self.graph;
        let storage = match pieces.len() {
            1 => Storage::U8,
            2 => Storage::U16,
            4 => Storage::I32,
            8 => Storage::I64,
            _ => return None,
        };
        pieces.sort_by_key(|piece| piece.1);
        let inputs = |piece: Piece| [graph[piece.0].inputs[0], graph[piece.0].inputs[1]];
        let [array, index] = inputs(pieces[0]);
        let lowest = split(graph, index);
        let runs = |direction: i64| {
            (0..).zip(&*pieces).all(|(byte, &piece)| {
                let [other, index] = inputs(piece);
                piece.1 == 8 * byte && other == array && split(graph, index) == lowest.offset(byte * direction)
            })
        };
        let is_reversed = [1, -1].into_iter().find(|&direction| runs(direction))? < 0;
        let address = Address::Indexed { shift: 0, offset: array_base(0) as i32 };
        Some((
            Access { address, storage, ..BYTE },
            inputs(pieces[if is_reversed { pieces.len() - 1 } else { 0 }]),
            is_reversed,
        ))
    }

    /// The place of the last of the pieces, if they are all in the block and `allows` all that is between them.
    fn last_place(&self, block: Block, pieces: &[Piece], allows: impl Fn(Op) -> bool) -> Option<usize> {
        let nodes = &self.graph[block].nodes;
        let is_piece = |node: &Value| pieces.iter().any(|piece| piece.0 == *node);
        let run = nodes.iter().position(is_piece)?..=nodes.iter().rposition(is_piece)?;
        let mut others = nodes[run.clone()].iter().filter(|node| !is_piece(node));
        let is_whole = others.clone().count() + pieces.len() == run.clone().count();
        (is_whole && others.all(|&node| allows(self.graph[node].op))).then_some(*run.end())
    }

    fn append(&mut self, made: &mut Vec<Value>, op: Op, ty: Ty, inputs: &[Value]) -> Value {
        let node = self.graph.add_node(op, ty, inputs, None);
        made.push(node);
        node
    }

    /// Reverses the lowest `count` bytes.
    fn reverse(&mut self, made: &mut Vec<Value>, number: Value, count: usize) -> Value {
        let ty = self.graph[number].ty;
        let reversed = self.append(made, Op::Unary(Unary::ReverseBytes), ty, &[number]);
        match 32 * ty.slots() - 8 * count {
            0 => reversed,
            excess => {
                let excess = self.graph.integer(Ty::Int, excess as i64);
                self.append(made, Op::Binary(Binary::UShr), ty, &[reversed, excess])
            }
        }
    }

    fn merge_loads(&mut self, block: Block, root: Value) -> Option<()> {
        let (mut pieces, mut nodes, mut made) = (Vec::new(), Vec::new(), Vec::new());
        if self.uses[root] == 0 || !matches!(self.graph[root].op, Op::Binary(_)) {
            return None;
        }
        self.gather(root, 0, false, &mut pieces, &mut nodes)?;
        let (access, address, is_reversed) = self.whole(&mut pieces)?;
        let last = self.last_place(block, &pieces, |op| op.writes().is_none())?;
        let mut number = self.append(&mut made, Op::Load(access), access.storage.ty(), &address);
        if is_reversed {
            number = self.reverse(&mut made, number, pieces.len());
        }
        if self.graph[number].ty != self.graph[root].ty {
            number = self.append(&mut made, Op::Unary(Unary::ZeroExtend), Ty::Long, &[number]);
        }
        self.graph[block].nodes.splice(last..last, made);
        nodes.into_iter().for_each(|node| self.uses[node] = 0);
        self.replacements.insert(root, number);
        Some(())
    }

    /// The number of which a store stores a byte, and that byte's shift.
    fn source(&self, store: Value) -> Option<(Value, i64)> {
        let graph = &*self.graph;
        let Op::Store { access: BYTE, .. } = graph[store].op else { return None };
        let mut value = graph[store].inputs[2];
        loop {
            let node = &graph[value];
            match (node.op, node.inputs.get(1).and_then(|&right| graph.as_integer(right))) {
                (Op::Unary(Unary::ToByte), _) | (Op::Binary(Binary::And), Some(255)) => {}
                (Op::Unary(Unary::Convert), _) if !graph[node.inputs[0]].ty.is_float() => {}
                (Op::Binary(Binary::Shr | Binary::UShr), Some(shift @ 1..))
                    if shift <= 32 * node.ty.slots() as i64 - 8 =>
                {
                    return Some((node.inputs[0], shift));
                }
                _ => return Some((value, 0)),
            }
            value = node.inputs[0];
        }
    }

    fn merge_stores(&mut self, block: Block, last: Value) -> Option<()> {
        let (number, _) = self.source(last)?;
        let nodes = &self.graph[block].nodes;
        let before = nodes[..=nodes.iter().position(|&node| node == last)?].iter().rev();
        let effects = before.filter(|&&node| !self.graph[node].op.is_pure()).take(8);
        let of_number =
            |&store: &Value| self.source(store).filter(|source| source.0 == number).map(|source| (store, source.1));
        let run: Vec<Piece> = effects.map_while(of_number).collect();
        let (pieces, (access, address, is_reversed)) = [8, 4, 2].into_iter().find_map(|count| {
            let mut pieces = run.get(..count)?.to_vec();
            self.whole(&mut pieces).map(|whole| (pieces, whole))
        })?;
        let (place, mut made, mut number) = (self.last_place(block, &pieces, |op| op.is_pure())?, Vec::new(), number);
        if self.graph[number].ty != access.storage.ty() {
            number = self.append(&mut made, Op::Unary(Unary::Convert), Ty::Int, &[number]);
        }
        if is_reversed {
            number = self.reverse(&mut made, number, pieces.len());
        }
        self.append(&mut made, Op::Store { access, barrier: false }, Ty::Void, &[address[0], address[1], number]);
        let nodes = &mut self.graph[block].nodes;
        nodes.splice(place..place, made);
        nodes.retain(|&node| !pieces.iter().any(|piece| piece.0 == node));
        Some(())
    }
}
