//! Recognises the phis that total a value of each iteration, with an operation whose order does not matter.

use super::{Plan, Site};
use crate::{Binary, Graph, Node, Op, Relation, Ty, Value};
use rustc_hash::FxHashMap;

/// How a value depends on the phi.
#[derive(Clone, Copy, PartialEq)]
enum Link {
    Free,
    /// It is the phi, combined with free values by this operation.
    Chain(Option<Binary>),
}

/// The node that computes a value, with a selection of the lesser or greater integer given as such.
pub fn definition(graph: &Graph, plan: &Plan, value: Value) -> Node {
    let mut node = graph[value].clone();
    for input in &mut node.inputs {
        while let Some(&choice) = plan.choices.get(input) {
            *input = choice;
        }
    }
    if let (Op::Select(relation), Ty::Int | Ty::Long) = (node.op, node.ty) {
        let [a, b, yes, no] = [0, 1, 2, 3].map(|index| node.inputs[index]);
        let relation = if (yes, no) == (b, a) { relation.swapped() } else { relation };
        let op = match relation {
            Relation::Lt | Relation::Le => Some(Binary::Min),
            Relation::Gt | Relation::Ge => Some(Binary::Max),
            _ => None,
        };
        if let Some(op) = op.filter(|_| (yes, no) == (a, b) || (yes, no) == (b, a)) {
            node.op = Op::Binary(op);
            node.inputs.truncate(2);
        }
    }
    node
}

impl Site<'_> {
    /// The operation by which `next` follows from `phi`.
    pub(super) fn reduction(&self, plan: &Plan, phi: Value, next: Value) -> Option<Binary> {
        let mut links = FxHashMap::from_iter([(phi, Link::Chain(None))]);
        match self.link(plan, next, &mut links)? {
            Link::Chain(op) => op,
            Link::Free => None,
        }
    }

    fn link(&self, plan: &Plan, value: Value, links: &mut FxHashMap<Value, Link>) -> Option<Link> {
        use Binary::*;
        if let Some(&choice) = plan.choices.get(&value) {
            return self.link(plan, choice, links);
        }
        if let Some(&link) = links.get(&value) {
            return Some(link);
        }
        if self.is_invariant(value) {
            return Some(Link::Free);
        }
        let node = definition(self.graph, plan, value);
        if node.op == Op::Phi {
            return self.step_of(value)?.as_number().map(|_| Link::Free);
        }
        let inputs: Vec<Link> =
            node.inputs.iter().map(|&input| self.link(plan, input, links)).collect::<Option<_>>()?;
        let agree =
            |a: Option<Binary>, b: Option<Binary>| (a.is_none() || b.is_none() || a == b).then(|| Link::Chain(a.or(b)));
        let link = match (node.op, &inputs[..]) {
            _ if inputs.iter().all(|&input| input == Link::Free) => Link::Free,
            // A sum or product of floats is rounded at each step.
            (Op::Binary(Add | Sub | Mul), _) if node.ty.is_float() => return None,
            (Op::Binary(Sub), &[Link::Chain(so_far), Link::Free]) => agree(so_far, Some(Add))?,
            (
                Op::Binary(op @ (Add | Mul | And | Or | Xor | Min | Max)),
                &[Link::Chain(so_far), Link::Free] | &[Link::Free, Link::Chain(so_far)],
            ) => agree(so_far, Some(op))?,
            (Op::Select(_), &[Link::Free, Link::Free, Link::Chain(yes), Link::Chain(no)]) => agree(yes, no)?,
            _ => return None,
        };
        links.insert(value, link);
        Some(link)
    }
}
