//! Breaks a valid graph in one way at a time.

use crate::{Binary, Block, Constant, FrameState, Graph, MethodId, OnThrow, Op, Relation, Resume, State, Ty, Value};

struct Sample {
    graph: Graph,
    sides: [Block; 2],
    state: State,
    object: Value,
    poll: Value,
    sum: Value,
    phi: Value,
}

/// `return x < 0 ? x + x : x`, with a poll on the first side.
fn sample() -> Sample {
    let mut graph = Graph::new(MethodId::from_u32(0), None);
    let (entry, zero) = (graph.entry, graph.constant(Constant::Int(0)));
    let [left, right, end] = [(); 3].map(|()| graph.add_block(1.0));
    let x = graph.append(entry, Op::Parameter(0), Ty::Int, &[], None);
    let object = graph.append(entry, Op::Parameter(1), Ty::Ref, &[], None);
    graph.append(entry, Op::Branch(Relation::Lt), Ty::Void, &[x, zero], None);
    let slots = vec![(0, x), (1, object)];
    let frame = FrameState { method: graph.method, bci: 0, resume: Resume::Reexecute, parent: None, slots };
    let state = graph.states.push(frame);
    let poll = graph.append(left, Op::Poll, Ty::Void, &[], Some(state));
    let sum = graph.append(left, Op::Binary(Binary::Add), Ty::Int, &[x, x], None);
    for side in [left, right] {
        graph.append(side, Op::Jump, Ty::Void, &[], None);
        graph.add_edge(entry, side);
        graph.add_edge(side, end);
    }
    let phi = graph.add_phi(end, Ty::Int, &[sum, x]);
    graph.append(end, Op::Return, Ty::Void, &[phi], None);
    Sample { graph, sides: [left, right], state, object, poll, sum, phi }
}

fn use_address_after_poll(it: &mut Sample) {
    let offset = it.graph.constant(Constant::Long(8));
    let address = it.graph.add_node(Op::AddressOf, Ty::Long, &[it.object, offset], None);
    let user = it.graph.add_node(Op::Binary(Binary::Add), Ty::Long, &[address, offset], None);
    let entry = it.graph.entry;
    it.graph[entry].nodes.insert(2, address);
    it.graph[it.sides[0]].nodes.insert(1, user);
}

#[test]
fn each_broken_rule_is_named() {
    assert_eq!(super::verify(&sample().graph), Ok(()));
    let check = |rule: &str, damage: fn(&mut Sample)| {
        let mut sample = sample();
        damage(&mut sample);
        let broken = super::verify(&sample.graph).expect_err(rule);
        assert!(broken.contains(rule), "{rule}: {broken}");
    };
    check("no terminator", |it| it.graph[it.sides[0]].nodes.truncate(2));
    check("in two places", |it| it.graph[it.sides[1]].nodes.insert(0, it.sum));
    check("frequency", |it| it.graph[it.sides[0]].frequency = f32::NAN);
    check("do not match the predecessors", |it| it.graph[it.phi].inputs.truncate(1));
    check("an input is not available", |it| it.graph[it.phi].inputs.reverse());
    check("wrong types", |it| it.graph[it.sum].inputs[0] = it.object);
    check("wrong types", |it| it.graph[it.sum].inputs.truncate(1));
    check("cannot throw", |it| it.graph[it.poll].on_throw = OnThrow::Deoptimize);
    check("state is missing", |it| it.graph[it.poll].state = None);
    check("its state is not available", |it| it.graph[it.state].slots[0].1 = it.sum);
    check("out of order", |it| it.graph[it.state].slots.reverse());
    check("another method's", |it| it.graph[it.state].method = MethodId::from_u32(1));
    check("locks what is no object", |it| it.graph[it.state].slots[0].0 = FrameState::ELIDED_LOCK);
    check("across a safepoint", use_address_after_poll);
}
