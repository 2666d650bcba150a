//! Compiles real bytecode against a mock oracle.

mod loops;
mod mock;

use mock::Mock;
use std::path::Path;
use std::process::Command;
use tubruk_boot::Jdk;
use tubruk_classfile::{Blocks, Body};
use tubruk_codegen::Backend;
use tubruk_ir::{Graph, Observer, Oracle, compile, verify};

impl Observer for Mock {
    fn allows_pass(&mut self, name: &'static str) -> bool {
        assert!(tubruk_ir::OPTIONAL_PASSES.split(' ').any(|known| known == name), "OPTIONAL_PASSES lacks {name}");
        true
    }

    fn after_stage(&mut self, name: &'static str, graph: &Graph) {
        if let Err(broken) = verify(graph) {
            panic!("{}", self.with_names(&format!("{}, after {name}: {broken}\n{graph}", graph.method)));
        }
    }
}

/// Gives the folder of the classes. `source` is relative to this crate.
fn compile_java(source: &str) -> tempfile::TempDir {
    let (source, classes) = (Path::new(env!("CARGO_MANIFEST_DIR")).join(source), tempfile::tempdir().unwrap());
    let mut javac = Command::new(Jdk::find(None).unwrap().home.join("bin/javac"));
    assert!(javac.arg("-d").arg(classes.path()).arg(source).status().unwrap().success());
    classes
}

#[test]
fn samples_match_their_snapshots() {
    let classes = compile_java("tests/graphs/Samples.java");
    match_snapshots(&mut Mock::new(&[classes.path().into()]), "Samples");
}

/// Each method of the class whose name starts with `test` has its graph in `snapshots`. To accept a change, run with
/// `UPDATE_SNAPSHOTS=1`.
fn match_snapshots(mock: &mut Mock, class: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/graphs");
    let samples = mock.load(class).unwrap();
    for method in mock.methods_of(samples) {
        let Some(name) = mock.method(method).declaration.name().dotted().strip_prefix("test").map(String::from) else {
            continue;
        };
        let graph = compile(mock, method, None).unwrap();
        let (text, path) = (mock.with_names(&graph.to_string()), folder.join(format!("snapshots/{name}.txt")));
        if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        assert_eq!(text, std::fs::read_to_string(&path).unwrap(), "{name}");
    }
}

const LIBRARY: &[&str] = &[
    "java/lang/String",
    "java/lang/AbstractStringBuilder",
    "java/lang/StringBuffer",
    "java/lang/Class",
    "java/lang/Long",
    "java/math/BigInteger",
    "java/io/ObjectInputStream",
    "java/util/Arrays",
    "java/util/DualPivotQuicksort",
    "java/util/TreeMap",
    "java/util/regex/Pattern",
    "java/util/concurrent/ConcurrentHashMap",
    "java/util/concurrent/ForkJoinPool",
    "java/lang/FdLibm$Pow",
];

#[test]
fn the_library_gives_valid_graphs_that_lower_whatever_the_profile() {
    let (mut mock, mut backend) = (Mock::new(&[]), Backend::for_host().unwrap());
    for (seed, name) in (1..).zip(LIBRARY) {
        mock.seed = Some(seed + std::env::var("GRAPH_SEED").map_or(0, |offset| offset.parse::<u64>().unwrap() << 32));
        let class = mock.load(name).unwrap();
        for method in mock.methods_of(class) {
            let declaration = mock.method(method).declaration;
            let Some(body) = Body::new(declaration.class(), declaration.index()) else { continue };
            let blocks = Blocks::new(&body);
            let loops = blocks.iter().filter(|block| block.is_backward_target && block.stack_depth == Some(0));
            for loop_entry in loops.map(|block| Some(block.start)).chain([None]) {
                let place = format!("{name}.{} at {loop_entry:?}", declaration.name().dotted());
                let graph =
                    compile(&mut mock, method, loop_entry).unwrap_or_else(|bailout| panic!("{place}: {bailout}"));
                backend.compile(&graph).unwrap_or_else(|error| panic!("{place}: {error}\n{graph}"));
            }
        }
    }
}
