//! Constant folding and algebraic identities: what can be said of a pure node from its inputs alone.

use super::linear::Linear;
use crate::{Access, Binary, Constant, Graph, Op, Relation, Ty, Unary, Value};

/// Gives an existing value that equals the node. Failing that, it may rewrite the node to a simpler one.
pub fn fold(graph: &mut Graph, op: &mut Op, ty: Ty, inputs: &mut [Value]) -> Option<Value> {
    match op {
        Op::Unary(unary) => fold_unary(graph, *unary, ty, inputs[0]),
        Op::Binary(binary) => fold_binary(graph, binary, ty, inputs),
        Op::ThreeWay { .. } => {
            let order = graph.as_integer(inputs[0])?.cmp(&graph.as_integer(inputs[1])?);
            Some(graph.integer(Ty::Int, order as i64))
        }
        Op::Select(_) => (inputs[2] == inputs[3]).then_some(inputs[2]),
        Op::IsSubtype { .. } => (inputs[0] == inputs[1]).then(|| graph.integer(Ty::Int, 1)),
        Op::Load(Access::CLASS) => graph[inputs[0]].op.is_allocation().then(|| graph[inputs[0]].inputs[0]),
        Op::Load(Access::LENGTH) => {
            graph[inputs[0]].inputs.get(1).copied().filter(|_| graph[inputs[0]].op.is_allocation())
        }
        _ => None,
    }
}

/// The value of a `Float` or `Double` constant.
pub fn as_real(graph: &Graph, value: Value) -> Option<f64> {
    match graph.as_constant(value)? {
        Constant::Float(bits) => Some(f32::from_bits(bits).into()),
        Constant::Double(bits) => Some(f64::from_bits(bits)),
        _ => None,
    }
}

/// A NaN is left to the machine, which chooses its bits.
fn real(graph: &mut Graph, ty: Ty, number: f64) -> Option<Value> {
    let constant = match ty {
        Ty::Float => Constant::Float((number as f32).to_bits()),
        _ => Constant::Double(number.to_bits()),
    };
    (!number.is_nan()).then(|| graph.constant(constant))
}

fn fold_unary(graph: &mut Graph, op: Unary, ty: Ty, input: Value) -> Option<Value> {
    if let Some(number) = graph.as_integer(input) {
        let unused = if ty == Ty::Long { 0 } else { 32 };
        let bits = number as u64 & u64::MAX >> unused;
        let result = match (op, ty) {
            (Unary::Convert, Ty::Float) => return real(graph, ty, (number as f32).into()),
            (Unary::Convert, Ty::Double) => return real(graph, ty, number as f64),
            (Unary::Reinterpret, Ty::Float) => return Some(graph.constant(Constant::Float(number as u32))),
            (Unary::Reinterpret, _) => return Some(graph.constant(Constant::Double(number as u64))),
            (Unary::Convert, _) => number,
            (Unary::Neg, _) => number.wrapping_neg(),
            (Unary::Abs, _) => number.wrapping_abs(),
            (Unary::ZeroExtend, _) => (number as u32).into(),
            (Unary::ToByte, _) => (number as i8).into(),
            (Unary::ToShort, _) => (number as i16).into(),
            (Unary::ToChar, _) => (number as u16).into(),
            (Unary::LeadingZeros, _) => (bits.leading_zeros() - unused).into(),
            (Unary::TrailingZeros, _) => bits.trailing_zeros().min(64 - unused).into(),
            (Unary::BitCount, _) => bits.count_ones().into(),
            _ => return None,
        };
        return Some(graph.integer(ty, result));
    }
    if let Some(number) = as_real(graph, input) {
        return match (op, ty) {
            (Unary::Convert, Ty::Int) => Some(graph.integer(ty, (number as i32).into())),
            (Unary::Convert, Ty::Long) => Some(graph.integer(ty, number as i64)),
            (Unary::Convert, _) => real(graph, ty, number),
            (Unary::Neg, _) => real(graph, ty, -number),
            (Unary::Sqrt, _) => real(graph, ty, number.sqrt()),
            (Unary::Reinterpret, Ty::Long) => Some(graph.integer(ty, number.to_bits() as i64)),
            _ => None,
        };
    }
    let inner = &graph[input];
    let undone = match (op, inner.op) {
        (Unary::Convert, Op::Unary(Unary::Convert | Unary::ZeroExtend)) => ty == Ty::Int && inner.ty == Ty::Long,
        (Unary::Reinterpret | Unary::ReverseBytes, Op::Unary(first)) => first == op,
        _ => false,
    };
    (undone && graph[inner.inputs[0]].ty == ty).then(|| inner.inputs[0])
}

fn fold_binary(graph: &mut Graph, op: &mut Binary, ty: Ty, inputs: &mut [Value]) -> Option<Value> {
    use Binary::*;
    if ty.is_float() {
        // Rounding twice is exact for these, as a double has more than twice a float's digits.
        let (a, b) = (as_real(graph, inputs[0])?, as_real(graph, inputs[1])?);
        let result = match op {
            Add => a + b,
            Sub => a - b,
            Mul => a * b,
            Div => a / b,
            _ => return None,
        };
        return real(graph, ty, result);
    }
    let rank = |value: Value| (graph.as_integer(value).is_some(), value);
    if matches!(op, Add | Mul | And | Or | Xor | Min | Max) && rank(inputs[0]) > rank(inputs[1]) {
        inputs.swap(0, 1);
    }
    let left = inputs[0];
    let Some(right) = graph.as_integer(inputs[1]) else {
        return match (*op, graph[left].op) {
            (Sub | Xor, _) if left == inputs[1] => Some(graph.integer(ty, 0)),
            (And | Or | Min | Max, _) if left == inputs[1] => Some(left),
            (Or | Xor | Add, Op::Binary(Shl | UShr)) => {
                let rotation =
                    as_rotation(graph, *op, left, inputs[1]).or_else(|| as_rotation(graph, *op, inputs[1], left))?;
                *op = RotateLeft;
                inputs.copy_from_slice(&rotation);
                None
            }
            (Sub, Op::Binary(Add)) => {
                let position = graph[left].inputs.iter().position(|&term| term == inputs[1])?;
                Some(graph[left].inputs[1 - position])
            }
            _ => None,
        };
    };
    if let Some(left) = graph.as_integer(left) {
        return evaluate(*op, ty, left, right).map(|result| graph.integer(ty, result));
    }
    let (rewritten, operand, constant) = match (*op, right) {
        (Add | Sub | Or | Xor | Shl | Shr | UShr | RotateLeft, 0) | (Mul | Div, 1) | (And, -1) => return Some(left),
        (Mul | And, 0) | (Or, -1) => return Some(inputs[1]),
        (Sub, _) => (Add, left, graph.integer(ty, right.wrapping_neg())),
        (Mul, 2..) if right.count_ones() == 1 => (Shl, left, graph.integer(Ty::Int, right.trailing_zeros().into())),
        (Add | And | Or | Xor, _) if graph[left].op == Op::Binary(*op) => {
            let combined = evaluate(*op, ty, graph.as_integer(graph[left].inputs[1])?, right)?;
            (*op, graph[left].inputs[0], graph.integer(ty, combined))
        }
        _ => return None,
    };
    *op = rewritten;
    inputs.copy_from_slice(&[operand, constant]);
    fold_binary(graph, op, ty, inputs)
}

/// The value and the count, if two shifts are the halves of a rotation.
fn as_rotation(graph: &Graph, join: Binary, high: Value, low: Value) -> Option<[Value; 2]> {
    let (high, low, width) = (&graph[high], &graph[low], 32 * graph[high].ty.slots() as i64);
    if (high.op, low.op) != (Op::Binary(Binary::Shl), Op::Binary(Binary::UShr)) || high.inputs[0] != low.inputs[0] {
        return None;
    }
    let [up, down] = [high, low].map(|shift| Linear::wrapping(graph, shift.inputs[1], &|_| true));
    // By a count of zero, both halves are the whole value.
    let may_overlap = up.as_number().is_none_or(|count| count % width == 0);
    let is_whole = up.plus(&down, 1).as_number()? % width == 0 && (join == Binary::Or || !may_overlap);
    is_whole.then(|| [high.inputs[0], high.inputs[1]])
}

/// The caller wraps the result to `ty`.
fn evaluate(op: Binary, ty: Ty, a: i64, b: i64) -> Option<i64> {
    let width = if ty == Ty::Long { 64 } else { 32 };
    let count = b as u32 % width;
    Some(match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::Div if b != 0 => a.wrapping_div(b),
        Binary::Rem if b != 0 => a.wrapping_rem(b),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << count,
        Binary::Shr => a >> count,
        Binary::UShr => ((a as u64 & u64::MAX >> (64 - width)) >> count) as i64,
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
        _ => return None,
    })
}

/// A comparison of two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Test {
    pub relation: Relation,
    pub left: Value,
    pub right: Value,
}

impl Test {
    pub fn new(left: Value, relation: Relation, right: Value) -> Test {
        Test { relation, left, right }
    }

    pub fn negated(self, graph: &Graph) -> Test {
        Test { relation: self.relation.negated(graph[self.left].ty), ..self }
    }

    pub fn swapped(self) -> Test {
        Test::new(self.right, self.relation.swapped(), self.left)
    }

    /// Puts a constant on the right, and tests the operands of a comparison in place of its result.
    pub fn simplified(self, graph: &Graph) -> Test {
        let rank = |value: Value| (graph.as_constant(value).is_some(), value);
        let test = if rank(self.left) > rank(self.right) { self.swapped() } else { self };
        let Some(constant) = graph.as_integer(test.right) else { return test };
        let node = &graph[test.left];
        let inner = |relation| Test::new(node.inputs[0], relation, node.inputs[1]);
        let simpler = match (node.op, test.relation, constant) {
            // A later use of the operands would keep a weakly reachable object alive.
            (Op::Compare(_), ..) if graph[node.inputs[0]].ty == Ty::Ref => return test,
            (Op::Compare(relation), Relation::Ne, 0) | (Op::Compare(relation), Relation::Eq, 1) => inner(relation),
            (Op::Compare(relation), Relation::Eq, 0) | (Op::Compare(relation), Relation::Ne, 1) => {
                inner(relation).negated(graph)
            }
            (Op::ThreeWay { unordered }, relation, 0) => {
                let float = graph[node.inputs[0]].ty.is_float();
                inner(match relation {
                    Relation::Lt if float && unordered < 0 => Relation::ULt,
                    Relation::Le if float && unordered < 0 => Relation::ULe,
                    Relation::Gt if float && unordered > 0 => Relation::UGt,
                    Relation::Ge if float && unordered > 0 => Relation::UGe,
                    Relation::ULt | Relation::ULe | Relation::UGt | Relation::UGe => return test,
                    _ => relation,
                })
            }
            _ => return test,
        };
        simpler.simplified(graph)
    }
}
