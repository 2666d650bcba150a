//! Removes what is already known: repeated computations and loads, and tests whose outcome is certain. The builder
//! does the same as it goes; this catches what the other passes uncover, and knows what each loop writes.

use super::blocks::keep_successor;
use super::replace::Replacements;
use crate::analysis::dominators::Dominators;
use crate::analysis::fold::Test;
use crate::analysis::knowledge::Knowledge;
use crate::analysis::memory::Memory;
use crate::analysis::range::Range;
use crate::analysis::{classes, loops};
use crate::{Alias, Binary, Block, Graph, Op, Oracle, Relation, Ty, Value};
use cranelift_entity::SecondaryMap;
use std::mem::take;

pub fn remove(graph: &mut Graph, oracle: &mut dyn Oracle) {
    let order = graph.reverse_postorder();
    let dominators = Dominators::compute(graph, &order);
    let loops = loops::find(graph, &order, &dominators);
    let mut pass = Pass { knowledge: Knowledge::new(dominators), replacements: Replacements::default() };
    let mut memories: SecondaryMap<Block, Option<Memory>> = SecondaryMap::new();
    for &block in &order {
        pass.knowledge.dominators.move_to(block);
        let mut memory = match loops.iter().find(|found| found.header == block) {
            Some(found) => {
                let mut memory = memories[found.preheader].clone().unwrap_or_default();
                let nodes = found.blocks.iter().flat_map(|&block| &graph[block].nodes);
                nodes.filter_map(|&node| graph[node].op.writes()).for_each(|alias: Alias| memory.forget(alias));
                memory
            }
            None => {
                let incoming = graph[block].predecessors.iter().map(|&from| memories[from].clone().unwrap_or_default());
                let meet = |mut memory: Memory, other: Memory| {
                    memory.meet(&other);
                    memory
                };
                incoming.reduce(meet).unwrap_or_default()
            }
        };
        if let [from] = graph[block].predecessors[..]
            && let Some(test) = edge_test(graph, from, block)
        {
            pass.knowledge.assume(graph, test);
        }
        for &phi in &graph[block].phis {
            if let Some(range) = range_of_counter(graph, block, phi) {
                pass.knowledge.limit(phi, range);
            }
        }
        let mut nodes = take(&mut graph[block].nodes);
        nodes.retain(|&node| pass.is_needed(graph, oracle, node, &mut memory));
        graph[block].nodes = nodes;
        pass.fold_branch(graph, block);
        memories[block] = Some(memory);
    }
    pass.replacements.apply(graph);
}

/// The test that has passed when control goes from a branch to this successor.
pub fn edge_test(graph: &Graph, from: Block, to: Block) -> Option<Test> {
    let end = &graph[graph.terminator(from)];
    let Op::Branch(relation) = end.op else { return None };
    let test = Test::new(end.inputs[0], relation, end.inputs[1]);
    Some(if graph[from].successors[0] == to { test } else { test.negated(graph) })
}

/// An `int` that starts at a constant, and goes up by one only while it is less than something, never wraps.
fn range_of_counter(graph: &Graph, header: Block, phi: Value) -> Option<Range> {
    let (&[start, next], &[_, latch]) = (&graph[phi].inputs[..], &graph[header].predecessors[..]) else { return None };
    let (start, step) = (graph.as_integer(start)?, &graph[next]);
    let steps_up =
        step.op == Op::Binary(Binary::Add) && step.inputs[0] == phi && graph.as_integer(step.inputs[1]) == Some(1);
    // Only a straight run is followed back from the latch.
    let only_predecessor =
        |&block: &Block| graph[block].predecessors.first().copied().filter(|_| graph[block].predecessors.len() == 1);
    let run = std::iter::successors(Some(latch), only_predecessor).take(8);
    let mut tests = run
        .filter_map(|block| edge_test(graph, only_predecessor(&block)?, block))
        .flat_map(|test| [test, test.swapped()]);
    let is_tested =
        steps_up && step.ty == Ty::Int && tests.any(|test| test.left == phi && test.relation == Relation::Lt);
    is_tested.then_some(Range::new(start, i32::MAX.into()))
}

struct Pass {
    knowledge: Knowledge,
    replacements: Replacements,
}

impl Pass {
    fn is_needed(&mut self, graph: &mut Graph, oracle: &mut dyn Oracle, node: Value, memory: &mut Memory) -> bool {
        self.replacements.update_inputs(graph, node);
        let mut op = graph[node].op;
        let known = match op {
            Op::Guard(..) => {
                let test = simplify_test(graph, node);
                let needed = self.knowledge.decide(graph, test) != Some(true);
                if needed {
                    self.knowledge.assume(graph, test);
                }
                return needed;
            }
            _ if op.is_pure() => {
                let (ty, mut inputs) = (graph[node].ty, graph[node].inputs.clone());
                let known = classes::fold(graph, oracle, op, &inputs)
                    .or_else(|| self.knowledge.find(graph, &mut op, ty, &mut inputs));
                if known.is_none() {
                    (graph[node].op, graph[node].inputs) = (op, inputs);
                    self.knowledge.record(graph, node);
                    return true;
                }
                known
            }
            Op::Load(access) => memory.find(access, &graph[node].inputs),
            _ => None,
        };
        match known {
            Some(known) => self.replacements.insert(node, known),
            None => memory.observe(graph, &self.knowledge, node),
        }
        known.is_none()
    }

    fn fold_branch(&mut self, graph: &mut Graph, block: Block) {
        let end = graph.terminator(block);
        let taken = match graph[end].op {
            Op::Branch(_) => {
                let test = simplify_test(graph, end);
                self.knowledge.decide(graph, test).map(|holds| usize::from(!holds))
            }
            Op::Switch(table) => graph.as_integer(graph[end].inputs[0]).map(|key| {
                graph.tables[table].iter().find(|case| i64::from(case.0) == key).map_or(0, |case| case.1 as usize)
            }),
            _ => None,
        };
        if let Some(index) = taken {
            keep_successor(graph, block, index);
        }
    }
}

/// Simplifies the test of a guard or branch in place.
fn simplify_test(graph: &mut Graph, node: Value) -> Test {
    let (Op::Guard(relation, _) | Op::Branch(relation)) = graph[node].op else { unreachable!("not a test") };
    let test = Test::new(graph[node].inputs[0], relation, graph[node].inputs[1]).simplified(graph);
    graph[node].inputs.copy_from_slice(&[test.left, test.right]);
    if let Op::Guard(relation, _) | Op::Branch(relation) = &mut graph[node].op {
        *relation = test.relation;
    }
    test
}
