//! Where fields go.

use std::cmp::Reverse;

use tubruk_abi::ShapeKind;
use tubruk_abi::class::ReferenceRun;
use tubruk_abi::object::{ALIGNMENT, HEADER_SIZE, mirror, reference, reference_size};
use tubruk_classfile::{ClassFile, Kind};

use crate::{Class, known};

const WORD: u32 = ALIGNMENT as u32;
/// Keeps a contended object's fields off its neighbours' cache lines.
const CONTENDED_PADDING: u32 = 128;

/// Its hidden fields are this many references.
const STACK_CHUNK: &[u8] = b"jdk/internal/vm/StackChunk";
const CHUNK_REFERENCES: u32 = 2;

/// The bytes of a field or an element.
pub(crate) fn stored_size(kind: Kind) -> u32 {
    if kind == Kind::Reference { reference_size() as u32 } else { kind.byte_size() }
}

/// Hands out aligned places. It takes whole words and splits them, and a subclass inherits what is left over.
#[derive(Clone, Copy)]
pub(super) struct Allocator {
    pub end: u32,
    /// Free places of 1, 2 and 4 bytes, or zero.
    holes: [u32; 3],
}

impl Allocator {
    pub fn starting_at(end: u32) -> Self {
        Self { end, holes: [0; 3] }
    }

    fn take(&mut self, size: u32) -> u32 {
        let class = size.ilog2() as usize;
        if size == WORD {
            self.end += WORD;
            return self.end - WORD;
        }
        match std::mem::take(&mut self.holes[class]) {
            0 => {
                let pair = self.take(size * 2);
                self.holes[class] = pair + size;
                pair
            }
            hole => hole,
        }
    }

    /// Places the static or the instance fields: references together, then the rest by size.
    fn place(&mut self, file: &ClassFile, is_static: bool, offsets: &mut [u32]) {
        let fields = file.fields().filter(|field| field.is_static() == is_static);
        let mut fields: Vec<_> = fields.map(|field| (field.kind(), field.index())).collect();
        fields.sort_by_key(|&(kind, _)| (kind != Kind::Reference, Reverse(kind.byte_size())));
        for (kind, index) in fields {
            offsets[usize::from(index)] = self.take(stored_size(kind));
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Statics {
    pub bytes: u32,
    pub references: u32,
}

pub(super) struct Layout {
    pub allocator: Allocator,
    pub statics: Statics,
    pub kind: ShapeKind,
    /// For each field of the class file.
    pub offsets: Vec<u32>,
    pub references: Vec<ReferenceRun>,
}

/// The boot classes that the VM treats specially: their kind, and the bytes of hidden fields before their own.
fn special(name: &[u8]) -> (Option<ShapeKind>, u32) {
    match name.strip_prefix(b"java/lang/").unwrap_or_default() {
        _ if name == STACK_CHUNK => (None, CHUNK_REFERENCES * reference_size() as u32),
        b"Class" => (Some(ShapeKind::Mirror), (mirror::CLASS + 4 - HEADER_SIZE).next_multiple_of(ALIGNMENT) as u32),
        b"ClassLoader" => (Some(ShapeKind::Loader), WORD),
        b"Module" | b"invoke/MemberName" | b"invoke/ResolvedMethodName" => (None, WORD),
        b"ref/SoftReference" => (Some(ShapeKind::SoftReference), 0),
        b"ref/WeakReference" => (Some(ShapeKind::WeakReference), 0),
        b"ref/FinalReference" => (Some(ShapeKind::FinalReference), 0),
        b"ref/PhantomReference" => (Some(ShapeKind::PhantomReference), 0),
        _ => (None, 0),
    }
}

impl Class {
    /// The bytes after the header that this class keeps for the VM.
    pub(crate) fn hidden_bytes(&self) -> usize {
        if self.loader.is_boot() { special(self.name().as_bytes()).1 as usize } else { 0 }
    }
}

pub(super) fn lay_out(file: &ClassFile, superclass: Option<&Class>, is_boot: bool) -> Layout {
    let (own_kind, hidden_bytes) = if is_boot { special(file.name().as_bytes()) } else { (None, 0) };
    let kind = own_kind.or(superclass.map(|class| class.head.shape.kind)).unwrap_or(ShapeKind::Instance);
    let mut allocator = superclass.map_or(Allocator::starting_at(HEADER_SIZE as u32), |class| class.layout);
    let mut offsets = vec![0; file.field_count().into()];
    allocator.end += hidden_bytes;
    allocator.place(file, false, &mut offsets);
    if is_boot && file.annotations().any(|it| it.descriptor == "Ljdk/internal/vm/annotation/Contended;") {
        allocator = Allocator::starting_at(allocator.end + CONTENDED_PADDING);
    }

    let mut references = superclass.map_or_else(Vec::new, |class| class.head.shape.references.to_vec());
    if is_boot && file.name().as_bytes() == STACK_CHUNK {
        references.push(ReferenceRun { offset: HEADER_SIZE as u32, count: CHUNK_REFERENCES });
    }
    let mut statics = Statics::default();
    let is_reference_class = is_boot && file.name() == "java/lang/ref/Reference";
    for field in file.fields().filter(|field| field.kind() == Kind::Reference) {
        let offset = offsets[usize::from(field.index())];
        match references.last_mut() {
            _ if field.is_static() => statics.references += 1,
            _ if is_reference_class && field.name() == "referent" => assert_eq!(offset as usize, reference::REFERENT),
            Some(run) if run.offset + run.count * reference_size() as u32 == offset => run.count += 1,
            _ => references.push(ReferenceRun { offset, count: 1 }),
        }
    }

    // The few classes that load before `Class` have no static fields.
    if file.fields().any(|field| field.is_static()) {
        let start = if kind == ShapeKind::Mirror { allocator.end } else { known::CLASS.loaded().layout.end };
        let mut static_allocator = Allocator::starting_at(start);
        static_allocator.place(file, true, &mut offsets);
        statics.bytes = static_allocator.end - start;
    }
    Layout { allocator, statics, kind, offsets, references }
}
