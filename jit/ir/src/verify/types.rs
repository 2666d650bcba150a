//! The types of each operation's inputs and result.

use super::{Check, require};
use crate::Ty::{Double, Float, Int, Long, Ref, Void};
use crate::{Access, Address, Atomic, Binary, Callee, Graph, Lane, Op, Relation, Storage, Ty, Unary, Value, Vector};

pub fn check(graph: &Graph, value: Value) -> Check {
    let (node, ty) = (&graph[value], graph[value].ty);
    let types: Vec<Ty> = node.inputs.iter().map(|&input| graph[input].ty).collect();
    let types = &types[..];
    let is = |inputs: &[Ty], result: Ty| types == inputs && ty == result;
    let are_scalars = types.iter().all(|&input| is_scalar(input));
    let agree = match node.op {
        Op::Constant(_) | Op::Virtual(_) => return Err("a floating node is in a block"),
        Op::Parameter(_) => types.is_empty() && is_scalar(ty),
        Op::Phi => ty != Void && types.iter().all(|&input| input == ty),
        Op::Unary(op) => matches!(*types, [input] if fits_unary(op, input, ty)),
        Op::Binary(op) => fits_binary(op, types, ty) && (is_integer(ty) || is_float(ty) && is_arithmetic(op)),
        Op::FusedMultiplyAdd => types == [ty; 3] && is_float(ty),
        Op::Compare(relation) => can_compare(relation, types) && ty == Int,
        Op::ThreeWay { .. } => can_compare(Relation::Lt, types) && ty == Int,
        Op::Guard(relation, _) | Op::Branch(relation) => can_compare(relation, types) && ty == Void,
        Op::Select(relation) => types.len() == 4 && can_compare(relation, &types[..2]) && types[2..] == [ty; 2],
        Op::IsSubtype { .. } => is(&[Int, Int], Int),
        Op::Vector(op) => fits_vector(op, types, ty),
        Op::Load(access) => after_address(access, types) == Some(&[]) && holds(access.storage, ty),
        Op::Store { access, barrier, .. } => {
            require(!barrier || access.storage == Storage::Ref, "it has a barrier but stores no reference")?;
            matches!(after_address(access, types), Some(&[stored]) if holds(access.storage, stored)) && ty == Void
        }
        Op::Atomic(op, access) => {
            let operands = if op == Atomic::CompareExchange { 2 } else { 1 };
            after_address(access, types) == Some(&[ty; 2][..operands]) && ty == access.storage.ty()
        }
        Op::Fence(_) => is(&[], Void) || is(&[Ref], Void),
        Op::AddressOf => is(&[Ref, Long], Long),
        Op::TakeException => is(&[], Ref),
        Op::KeepAlive | Op::MonitorEnter | Op::MonitorExit | Op::Throw => is(&[Ref], Void),
        Op::CountClass(_) | Op::Switch(_) => is(&[Int], Void),
        Op::Count(_) | Op::Checkpoint | Op::Poll | Op::CheckStack | Op::Jump | Op::Catch | Op::Unreachable => {
            is(&[], Void)
        }
        Op::Box(boxing) => is(&[Int, boxing.storage.ty()], Ref),
        Op::New { .. } => is(&[Int], Ref),
        Op::Companion { .. } => is(&[Int], Ref) || is(&[Int, Int], Ref),
        Op::NewArray { .. } => is(&[Int, Int], Ref),
        Op::NewMultiArray => types.len() > 1 && types.iter().all(|&input| input == Int) && ty == Ref,
        Op::Call(Callee::Virtual { .. } | Callee::Interface { .. }) => types.first() == Some(&Ref) && are_scalars,
        Op::Call(Callee::Indirect) => types.first() == Some(&Int) && are_scalars,
        Op::Return => types.len() <= 1 && are_scalars,
        Op::Deoptimize(_) => is(&[], Void) || is(&[Ref], Void),
        _ => are_scalars,
    };
    require(agree, "its inputs or its result have the wrong types")
}

pub fn is_scalar(ty: Ty) -> bool {
    !matches!(ty, Void | Ty::Vector(_))
}

fn is_integer(ty: Ty) -> bool {
    matches!(ty, Int | Long)
}

fn is_float(ty: Ty) -> bool {
    matches!(ty, Float | Double)
}

fn is_number(ty: Ty) -> bool {
    is_integer(ty) || is_float(ty)
}

fn is_arithmetic(op: Binary) -> bool {
    use Binary::*;
    matches!(op, Add | Sub | Mul | Div | Rem | Min | Max)
}

fn can_compare(relation: Relation, types: &[Ty]) -> bool {
    let is_equality = matches!(relation, Relation::Eq | Relation::Ne);
    matches!(*types, [left, right] if left == right && (is_number(left) || left == Ref && is_equality))
}

fn fits_unary(op: Unary, input: Ty, ty: Ty) -> bool {
    use Unary::*;
    match op {
        Neg | Abs => input == ty && is_number(ty),
        Sqrt | Floor | Ceil | Nearest => input == ty && is_float(ty),
        Convert => input != ty && is_number(input) && is_number(ty),
        ZeroExtend => (input, ty) == (Int, Long),
        Reinterpret => matches!((input, ty), (Int, Float) | (Float, Int) | (Long, Double) | (Double, Long)),
        ToByte | ToShort | ToChar => (input, ty) == (Int, Int),
        LeadingZeros | TrailingZeros | BitCount | ReverseBytes | ReverseBits => input == ty && is_integer(ty),
    }
}

fn fits_binary(op: Binary, types: &[Ty], ty: Ty) -> bool {
    let is_shift = matches!(op, Binary::Shl | Binary::Shr | Binary::UShr | Binary::RotateLeft);
    types == [ty, if is_shift { Int } else { ty }]
}

fn fits_vector(op: Vector, types: &[Ty], ty: Ty) -> bool {
    let Ty::Vector(lane) = ty else {
        return matches!((op, types), (Vector::Extract(at), &[Ty::Vector(lane)])
            if i64::from(at) < lane.count() && is_number_of(lane, ty));
    };
    match (op, types) {
        (Vector::Splat, &[number]) => is_number(number) && is_float(number) == lane.is_float(),
        (Vector::Ramp { .. }, []) => !lane.is_float(),
        (Vector::Unary(_), &[Ty::Vector(input)]) => input.bits() == lane.bits(),
        (Vector::Binary(op), _) => fits_binary(op, types, ty),
        (Vector::FusedMultiplyAdd, _) => types == [ty; 3] && lane.is_float(),
        (Vector::Compare(_), &[Ty::Vector(left), Ty::Vector(right)]) => left == right && left.bits() == lane.bits(),
        (Vector::Blend, &[Ty::Vector(mask), yes, no]) => mask.bits() == lane.bits() && [yes, no] == [ty; 2],
        (Vector::Widen { .. }, &[Ty::Vector(input)]) => input.bits() * 2 == lane.bits(),
        (Vector::Narrow, &[Ty::Vector(low), Ty::Vector(high)]) => low == high && low.bits() == lane.bits() * 2,
        _ => false,
    }
}

fn is_number_of(lane: Lane, ty: Ty) -> bool {
    Lane::of(ty) == Some(if lane.bits() < Lane::I32.bits() { Lane::I32 } else { lane })
}

fn holds(storage: Storage, ty: Ty) -> bool {
    ty == storage.ty() || is_number(storage.ty()) && ty == Ty::Vector(Lane::of_storage(storage))
}

/// The other inputs, if the first are right for the address.
fn after_address(access: Access, types: &[Ty]) -> Option<&[Ty]> {
    types.strip_prefix::<[Ty]>(match access.address {
        Address::Field(_) => &[Ref],
        Address::Element | Address::Indexed { .. } => &[Ref, Int],
        Address::Offset => &[Ref, Long],
        Address::Metadata(_) => &[Int],
        Address::Thread(_) => &[],
    })
}
