//! Compiles one operation at a time, runs it, and compares with Rust's arithmetic.

use std::sync::Arc;

use tubruk_code::{Code, Symbols};
use tubruk_codegen::Backend;
use tubruk_ir::{Binary, Constant, Graph, MethodId, Op, Ty};

/// A method of two values of type `ty`, or of one and a constant.
fn graph(op: Op, ty: Ty, result: Ty, constant: Option<Constant>) -> Graph {
    let mut graph = Graph::new(MethodId::from_u32(0), None);
    let entry = graph.entry;
    let [a, b] = [0, 1].map(|slot| graph.append(entry, Op::Parameter(slot), ty, &[], None));
    let b = constant.map_or(b, |constant| graph.constant(constant));
    let value = graph.append(entry, op, result, &[a, b], None);
    graph.append(entry, Op::Return, Ty::Void, &[value], None);
    graph
}

fn install(backend: &mut Backend, graph: &Graph) -> Arc<Code> {
    Code::install(0, backend.compile(graph).unwrap().image, Symbols::default()).unwrap()
}

#[cfg(target_arch = "x86_64")]
fn run(code: &Code, a: i64, b: i64) -> i64 {
    // SAFETY: with so few arguments and no use of the thread, the Java convention agrees with C's.
    let function: extern "C" fn(usize, i64, i64) -> i64 = unsafe { std::mem::transmute(code.entry()) };
    function(0, a, b)
}

#[cfg(target_arch = "aarch64")]
fn run(code: &Code, a: i64, b: i64) -> i64 {
    // SAFETY: as on x86-64, except that the Java convention skips two argument registers and returns in the third.
    unsafe {
        let result;
        std::arch::asm!("blr {}", in(reg) code.entry(), out("x2") result, in("x3") a, in("x4") b, clobber_abi("C"));
        result
    }
}

fn edge_values() -> Vec<i64> {
    let near = |centre: i64| (-2..=2).map(move |step| centre.wrapping_add(step));
    let centres = [0, 7, 10, 641, 1000, 1 << 16, 1_000_000_007, 1 << 30, 1 << 31, 1 << 32, 1 << 62, i64::MAX];
    centres.into_iter().flat_map(near).flat_map(|value| [value, value.wrapping_neg()]).collect()
}

#[test]
fn division_wraps_and_truncates_with_any_divisor() {
    let mut backend = Backend::for_host().unwrap();
    for (op, ty) in [Binary::Div, Binary::Rem].into_iter().flat_map(|op| [(op, Ty::Int), (op, Ty::Long)]) {
        let fit = |value: i64| if ty == Ty::Int { (value as i32).into() } else { value };
        let general = install(&mut backend, &graph(Op::Binary(op), ty, ty, None));
        for b in edge_values().into_iter().map(fit).filter(|&b| b != 0) {
            let constant = if ty == Ty::Int { Constant::Int(b as i32) } else { Constant::Long(b) };
            let special = install(&mut backend, &graph(Op::Binary(op), ty, ty, Some(constant)));
            for a in edge_values().into_iter().map(fit) {
                let expected = fit(if op == Binary::Div { a.wrapping_div(b) } else { a.wrapping_rem(b) });
                assert_eq!([fit(run(&general, a, b)), fit(run(&special, a, b))], [expected; 2], "{a} {op:?} {b}");
            }
        }
    }
}

#[test]
fn comparing_with_nan_gives_the_chosen_answer() {
    let mut backend = Backend::for_host().unwrap();
    let values = [f64::NAN, -0.0, 0.0, -1.5, 2.0, f64::INFINITY];
    for unordered in [-1, 1] {
        let code = install(&mut backend, &graph(Op::ThreeWay { unordered }, Ty::Double, Ty::Int, None));
        for (a, b) in values.into_iter().flat_map(|a| values.map(|b| (a, b))) {
            let expected = a.partial_cmp(&b).map_or(unordered.into(), |order| order as i32);
            assert_eq!(run(&code, a.to_bits() as i64, b.to_bits() as i64) as i32, expected, "{a} against {b}");
        }
    }
}

#[test]
fn both_architectures_have_a_back_end() {
    for triple in ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"] {
        let mut backend = Backend::new(triple.parse().unwrap()).unwrap();
        let compiled = backend.compile(&graph(Op::ThreeWay { unordered: 1 }, Ty::Float, Ty::Int, None)).unwrap();
        assert!(!compiled.image.bytes.is_empty());
        assert_eq!(compiled.methods, [MethodId::from_u32(0)]);
    }
}
