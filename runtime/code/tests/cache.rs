//! Installs hand-made images and reads them back through the executable view.

use tubruk_code::{
    Code, FrameRecord, Image, Metadata, Relocation, RelocationKind, Resume, SiteKind, SiteRecord, SlotRecord,
    SlotValue, Source, Symbols, Target,
};

const METHOD: u32 = 0x2000_1000;
const INLINED: u32 = 0x2000_2000;
const OBJECT: usize = 0x8000_0040;
const RETURN_OFFSET: usize = 24;

fn install(size: usize) -> std::sync::Arc<Code> {
    let frame = |method, caller, first_slot| FrameRecord {
        method,
        resume: Resume::AfterCall,
        bci: 7,
        caller,
        first_slot,
        slot_count: 2,
    };
    let sources = [Source::HomeReference(1), Source::Immediate(-3), Source::Home32(0), Source::Object(0)];
    let site =
        SiteRecord { return_offset: RETURN_OFFSET as u32, frame: 1, references: 0, trap: 0, kind: SiteKind::Call };
    let metadata = Metadata {
        homes: -16,
        sites: [site].into(),
        frames: [frame(0, FrameRecord::NO_CALLER, 0), frame(1, 0, 2)].into(),
        slots: sources.into_iter().zip(0..).map(|(source, slot)| SlotRecord { slot, source }).collect(),
        references: [1, 1].into(),
        ..Metadata::default()
    };
    let relocations = vec![
        Relocation { offset: 2, kind: RelocationKind::Absolute, target: Target::Object(0), addend: 0 },
        Relocation { offset: 12, kind: RelocationKind::Relative, target: Target::Method(1), addend: -4 },
    ];
    let symbols = Symbols { methods: vec![METHOD, INLINED], objects: vec![OBJECT], ..Symbols::default() };
    Code::install(1, Image { bytes: vec![0; size], relocations, metadata }, symbols).unwrap()
}

fn read<T>(code: &Code, offset: usize) -> T {
    // SAFETY: the tests read within the code, which is mapped.
    unsafe { ((code.entry() + offset) as *const T).read_unaligned() }
}

#[test]
fn binds_symbols_and_follows_moved_objects() {
    let code = install(32);
    assert_eq!(read::<usize>(&code, 2), OBJECT);
    assert_eq!(code.entry() as i64 + 16 + i64::from(read::<i32>(&code, 12)), INLINED.into());
    code.visit_objects(|object| *object += 0x100);
    assert_eq!(read::<usize>(&code, 2), OBJECT + 0x100);
}

#[test]
fn reads_a_frame_at_a_site() {
    let code = install(32);
    let homes = [0xdead_0000_0000_0005, 0x8000_0800usize];
    let frame_pointer = homes.as_ptr() as usize + 16;
    let site = code.site(code.entry() + RETURN_OFFSET).unwrap();
    assert_eq!(site.references(frame_pointer).map(|home| home as usize).collect::<Vec<_>>(), [frame_pointer - 8]);
    // SAFETY: `homes` stands for the frame.
    let frames: Vec<_> =
        site.frames().map(|frame| (frame.method(), unsafe { frame.slots(frame_pointer) }.collect())).collect();
    let inner = vec![(2, SlotValue::Bits(5)), (3, SlotValue::Reference(OBJECT))];
    let outer = vec![(0, SlotValue::Reference(0x8000_0800)), (1, SlotValue::Bits(-3i64 as u64))];
    assert_eq!(frames, [(INLINED, inner), (METHOD, outer)]);
}

#[test]
fn a_patched_site_is_found_from_its_new_call() {
    let code = install(RETURN_OFFSET);
    let after_patch = code.entry() + RETURN_OFFSET + 4;
    assert!(code.site(after_patch).is_none());
    code.patch_return_sites();
    assert_ne!(read::<u32>(&code, RETURN_OFFSET), 0);
    assert_eq!(code.deoptimizing_site(after_patch).unwrap().kind(), SiteKind::Call);
    assert!(code.site(code.entry() + RETURN_OFFSET).is_some());
}

#[test]
fn freed_space_is_used_again() {
    for _ in 0..200 {
        let code = install(1 << 20);
        // SAFETY: the code outlives the reference.
        assert!(std::ptr::eq(unsafe { Code::at(code.entry() + code.size() - 1) }.unwrap(), &*code));
    }
    assert!(tubruk_code::usage().committed < 16 << 20);
}
