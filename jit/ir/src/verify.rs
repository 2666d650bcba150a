//! Checks the rules that every graph obeys, between passes.

use crate::analysis::dominators::Dominators;
use crate::{Binary, Block, Graph, OnThrow, Op, Ty, Value};
use cranelift_entity::SecondaryMap;

/// Describes the first broken rule.
pub fn verify(graph: &Graph) -> Result<(), String> {
    let order = graph.reverse_postorder();
    let mut verifier = Verifier { graph, dominators: Dominators::compute(graph, &order), places: SecondaryMap::new() };
    for &block in &order {
        for (position, &node) in graph[block].phis.iter().chain(&graph[block].nodes).enumerate() {
            if verifier.places[node].replace((block, position)).is_some() {
                return Err(format!("{node} is in two places"));
            }
        }
    }
    for &block in &order {
        verifier.check_edges(block).map_err(|rule| format!("{block}: {rule}"))?;
        for (position, &node) in graph[block].phis.iter().chain(&graph[block].nodes).enumerate() {
            let checked = verifier.check_inputs(block, position, node).and_then(|()| verifier.check_types(node));
            checked.map_err(|rule| format!("{node} ({:?}) in {block}: {rule}", graph[node].op))?;
        }
    }
    Ok(())
}

type Check = Result<(), &'static str>;

fn require(holds: bool, broken: &'static str) -> Check {
    if holds { Ok(()) } else { Err(broken) }
}

struct Verifier<'a> {
    graph: &'a Graph,
    dominators: Dominators,
    places: SecondaryMap<Value, Option<(Block, usize)>>,
}

impl Verifier<'_> {
    fn check_edges(&self, block: Block) -> Check {
        let (graph, data) = (self.graph, &self.graph[block]);
        let (&end, body) = data.nodes.split_last().ok_or("it is empty")?;
        require(graph[end].op.is_terminator(), "it has no terminator")?;
        require(!body.iter().any(|&node| graph[node].op.is_terminator()), "a terminator is not last")?;
        let expected = match graph[end].op {
            Op::Jump => 1,
            Op::Branch(_) | Op::Catch => 2,
            Op::Switch(table) => 1 + graph.tables[table].iter().map(|case| case.1 as usize).max().unwrap_or(0),
            _ => 0,
        };
        require(data.successors.len() == expected, "its successors do not match its terminator")?;
        let catching = body.iter().position(|&node| graph[node].on_throw == OnThrow::Catch);
        require(catching.map(|at| at + 1) == (graph[end].op == Op::Catch).then_some(body.len()), "a catch is astray")?;
        for &next in &data.successors {
            require(graph[next].predecessors.contains(&block), "a successor does not know it")?;
            require(expected == 1 || graph[next].predecessors.len() == 1, "an edge is critical")?;
        }
        require(data.predecessors.iter().all(|&from| graph[from].successors.contains(&block)), "a predecessor is stale")
    }

    fn check_inputs(&self, block: Block, position: usize, value: Value) -> Check {
        let (graph, node) = (self.graph, &self.graph[value]);
        if node.op == Op::Phi {
            require(node.inputs.len() == graph[block].predecessors.len(), "its inputs do not match the predecessors")?;
            let mut inputs = node.inputs.iter().zip(&graph[block].predecessors);
            return require(
                inputs.all(|(&input, &from)| self.is_available(input, from, usize::MAX)),
                "an input is not available",
            );
        }
        require(
            node.inputs.iter().all(|&input| self.is_available(input, block, position)),
            "an input is not available",
        )?;
        require(
            !node.inputs.iter().any(|&input| matches!(graph[input].op, Op::Virtual(_))),
            "it uses a virtual object",
        )?;
        let needs_state =
            node.op.is_safepoint() || matches!(node.op, Op::Guard(..) | Op::Deoptimize(_) | Op::Checkpoint);
        require(needs_state == node.state.is_some() || node.op == Op::Jump, "its state is missing or needless")?;
        let mut slots = node.state.into_iter().flat_map(|state| graph.frames(state)).flat_map(|frame| &frame.slots);
        require(slots.all(|slot| self.is_available(slot.1, block, position)), "a value of its state is not available")
    }

    fn is_available(&self, value: Value, block: Block, position: usize) -> bool {
        match self.places[value] {
            Some((home, place)) if home == block => place < position,
            Some((home, _)) => self.dominators.dominates(home, block),
            None => {
                let node = &self.graph[value];
                node.op.is_floating() && node.inputs.iter().all(|&field| self.is_available(field, block, position))
            }
        }
    }

    fn check_types(&self, value: Value) -> Check {
        let node = &self.graph[value];
        let types: Vec<Ty> = node.inputs.iter().map(|&input| self.graph[input].ty).collect();
        let agree = match node.op {
            Op::Binary(Binary::Shl | Binary::Shr | Binary::UShr | Binary::RotateLeft) => types == [node.ty, Ty::Int],
            Op::Phi | Op::Binary(_) | Op::FusedMultiplyAdd => types.iter().all(|&ty| ty == node.ty),
            Op::Compare(_) | Op::ThreeWay { .. } | Op::Guard(..) | Op::Branch(_) => {
                types.len() == 2 && types[0] == types[1]
            }
            Op::Select(_) => types == [types[0], types[0], node.ty, node.ty],
            Op::Load(_) | Op::Store { .. } if types.iter().chain([&node.ty]).any(|ty| matches!(ty, Ty::Vector(_))) => {
                true
            }
            Op::Load(access) => types.len() == access.address.inputs() && node.ty == access.storage.ty(),
            Op::Store { access, .. } => types[access.address.inputs()..] == [access.storage.ty()],
            _ => !types.contains(&Ty::Void),
        };
        require(agree, "its inputs have the wrong types")
    }
}
