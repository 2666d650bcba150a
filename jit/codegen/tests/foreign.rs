//! The stubs for foreign functions can be made for either processor. `tests/programs/ForeignShapes.java` runs them.

use tubruk_codegen::Backend;
use tubruk_codegen::foreign::{Carrier, Downcall, Place, Shape, Transition};

const CONTEXT: usize = 0x1122_3344_5566_7788;

#[test]
fn the_widest_shapes_compile() {
    for (target, integer_registers, floats) in [("x86_64-unknown-linux-gnu", 6, 2), ("aarch64-unknown-linux-gnu", 8, 4)]
    {
        let mut backend = Backend::new(target.parse().unwrap()).unwrap();
        let passed = [Place::Integer(0), Place::Float(7), Place::Stack(0), Place::Stack(2)];
        let outcomes = [
            (Place::Extra, Vec::new()),
            (Place::ResultBuffer, (0..floats).map(Place::Float).collect()),
            (Place::ResultBuffer, vec![Place::Integer(0), Place::Integer(1)]),
        ];
        for (destination, results) in outcomes {
            let arguments = [destination].into_iter().chain(passed).map(|place| (Carrier::Wide, place)).collect();
            let mut shape = Shape { integer_registers, arguments, results };
            let upcall = backend.compile_upcall(&shape, 0).unwrap().with_context(CONTEXT);
            assert!(upcall.windows(8).any(|bytes| bytes == CONTEXT.to_le_bytes()), "{target}: {shape:?}");

            shape.arguments.extend([(Carrier::Wide, Place::Function), (Carrier::Based, Place::Errno)]);
            let transition = Some(Transition { running: 4000, needs_fence: false, finish_slowly: 0 });
            let downcall = Downcall { shape: &shape, transition, errno_location: 0, call_with_extra: 0 };
            backend.compile_downcall(&downcall).unwrap();
        }
    }
}
