//! Which static fields get a value that follows from class files alone, and so says nothing about one run.

use std::collections::BTreeMap;

use crate::{Body, Constant, Instruction, Kind, MemberRef, MethodDescriptor, Mutf8};

/// The final fields that this class initialiser sets to arithmetic on literals and field offsets, or to an array of such
/// a length. A choice between such values tells no more than a boolean does.
pub fn self_evident_statics<'a>(initializer: &Body<'a>) -> Vec<&'a Mutf8> {
    let class = initializer.class();
    let is_own_final = |field: MemberRef| {
        class.class_name(field.class) == class.name()
            && class.fields().any(|it| it.flags() & crate::access::FINAL != 0 && it.name() == field.name)
    };
    let (mut evident, mut others) = (Vec::new(), Vec::new());
    let mut stores = vec![0; usize::from(initializer.max_locals())];
    for (_, instruction) in initializer.instructions() {
        if let Instruction::Store { index, .. } | Instruction::Increment { index, .. } = instruction {
            stores.get_mut(usize::from(index)).into_iter().for_each(|count| *count += 1);
        }
    }
    // Whether each slot is evident. A local is only if one instruction stores to it.
    let (mut stack, mut locals) = (Vec::new(), vec![false; stores.len()]);
    // The stacks that jumps have brought to each position.
    let mut arrivals = BTreeMap::<u32, Vec<bool>>::new();
    for (position, instruction) in initializer.instructions() {
        if let Some(other) = arrivals.remove(&position) {
            merge(&mut stack, other);
        }
        if let Instruction::Shuffle(shuffle) = instruction {
            shuffle.apply(&mut stack);
            continue;
        }
        let effect = instruction.stack_effect(class);
        let rest = stack.len().checked_sub(effect.pops.into());
        let has_evident_operands = stack.drain(rest.unwrap_or(0)..).all(|slot| slot) && rest.is_some();
        let is_evident = match instruction {
            Instruction::ConstInt(_) | Instruction::ConstLong(_) => true,
            Instruction::ConstFloat(_) | Instruction::ConstDouble(_) => true,
            Instruction::LoadConstant { index, .. } => !matches!(class.constant(index), Constant::Dynamic { .. }),
            Instruction::Binary { .. } | Instruction::Negate(_) | Instruction::Convert { .. } => has_evident_operands,
            Instruction::NewPrimitiveArray(_) | Instruction::NewReferenceArray(_) => has_evident_operands,
            Instruction::NewMultiArray { .. } | Instruction::ArrayLength => has_evident_operands,
            Instruction::Load { index, .. } => locals.get(usize::from(index)) == Some(&true),
            Instruction::Store { index, .. } | Instruction::Increment { index, .. } => {
                if let Some(local) = locals.get_mut(usize::from(index)) {
                    *local = stores[usize::from(index)] == 1 && has_evident_operands;
                }
                false
            }
            Instruction::GetStatic(index) => {
                let field = class.member_ref(index);
                is_unsafe(class.class_name(field.class)) || evident.contains(&field.name) && is_own_final(field)
            }
            Instruction::PutStatic(index) => {
                let field = class.member_ref(index);
                if class.class_name(field.class) == class.name() {
                    if has_evident_operands { &mut evident } else { &mut others }.push(field.name);
                }
                false
            }
            Instruction::Invoke { kind, index } if kind != crate::InvokeKind::Dynamic => {
                let method = class.member_ref(index);
                let holder = class.class_name(method.class);
                gives_layout(holder, method) || has_evident_operands && is_arithmetic(holder, method)
            }
            _ => false,
        };
        stack.extend(std::iter::repeat_n(is_evident, effect.pushes.into()));
        for target in instruction.targets().filter(|_| !stack.is_empty()) {
            // A value that goes round a loop may become anything.
            if target <= position {
                return Vec::new();
            }
            merge(arrivals.entry(target).or_default(), stack.clone());
        }
        if !instruction.falls_through() {
            stack.clear();
        }
    }
    evident.retain(|name| !others.contains(name));
    evident
}

/// An empty stack stands for no way in, as all the ways to one position have stacks of one depth.
fn merge(stack: &mut Vec<bool>, mut other: Vec<bool>) {
    other.iter_mut().zip(&*stack).for_each(|(slot, own)| *slot &= own);
    *stack = other;
}

fn is_unsafe(class: &Mutf8) -> bool {
    matches!(class.as_bytes(), b"jdk/internal/misc/Unsafe" | b"sun/misc/Unsafe")
}

fn gives_layout(holder: &Mutf8, method: MemberRef) -> bool {
    is_unsafe(holder) && [&b"Offset"[..], b"Scale"].iter().any(|ending| method.name.as_bytes().ends_with(ending))
}

/// `Math.random` has no parameter, and `Integer.getInteger` takes a string.
fn is_arithmetic(holder: &Mutf8, method: MemberRef) -> bool {
    let mut parameters = MethodDescriptor::new(method.descriptor).parameters().peekable();
    matches!(holder.as_bytes(), b"java/lang/Math" | b"java/lang/Integer" | b"java/lang/Long")
        && parameters.peek().is_some()
        && parameters.all(|parameter| parameter.kind != Kind::Reference)
}
