//! Compiles methods whose loops are hot.

use crate::mock::Mock;
use crate::{compile_java, match_snapshots};
use tubruk_codegen::Backend;
use tubruk_ir::{Op, Oracle, Ty, compile};

#[test]
fn loop_samples_match_their_snapshots() {
    let classes = compile_java("tests/graphs/LoopSamples.java");
    let mut mock = Mock::new(&[classes.path().into()]);
    mock.has_hot_loops = true;
    match_snapshots(&mut mock, "LoopSamples");
}

/// The order of their iterations shows.
const SCALAR: &[&str] = &["intRunning", "doubleSum"];
/// The first x86-64 processors lack an instruction for these, in any form.
const BEYOND_SSE2: &[&str] = &["floatMap", "doubleRound"];

#[test]
fn vectors_are_made_and_lower_on_every_processor() {
    let classes = compile_java("../../tests/programs/VectorLoops.java");
    let mut mock = Mock::new(&[classes.path().into()]);
    mock.has_hot_loops = true;
    // A target that is not the host has no optional features.
    let [mut x64, mut arm] = ["x86_64-unknown-freebsd", "aarch64-unknown-freebsd"]
        .map(|target| Backend::new(target.parse().unwrap()).unwrap());
    let class = mock.load("VectorLoops").unwrap();
    for method in mock.methods_of(class) {
        let name = mock.method(method).declaration.name().dotted().to_string();
        if !["byte", "char", "short", "int", "long", "float", "double"].iter().any(|kind| name.starts_with(kind)) {
            continue;
        }
        let graph = compile(&mut mock, method, None).unwrap();
        let nodes = graph.reverse_postorder().into_iter().flat_map(|block| &graph[block].nodes);
        let has_vectors = nodes
            .map(|&node| &graph[node])
            .any(|node| matches!((node.op, node.ty), (Op::Load(_) | Op::Vector(_), Ty::Vector(_))));
        assert_eq!(has_vectors, !SCALAR.contains(&&*name), "{name}\n{graph}");
        arm.compile(&graph).unwrap_or_else(|error| panic!("{name} on aarch64: {error}"));
        if !BEYOND_SSE2.contains(&&*name) {
            x64.compile(&graph).unwrap_or_else(|error| panic!("{name} on x86-64: {error}"));
        }
    }
}
