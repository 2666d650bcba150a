//! Reading a suspended compiled frame: its references, its inlined methods and their slots.

use crate::{Code, FieldRecord, FrameRecord, Resume, SiteKind, SiteRecord, Source, Trap};

/// A call in compiled code.
#[derive(Clone, Copy)]
pub struct Site<'c> {
    pub code: &'c Code,
    pub(crate) record: &'c SiteRecord,
}

/// One of the methods that are running at a site.
#[derive(Clone, Copy)]
pub struct Frame<'c> {
    code: &'c Code,
    record: &'c FrameRecord,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotValue {
    /// A primitive or null.
    Bits(u64),
    Reference(usize),
    /// The number of an object that is yet to be allocated: see [`Site::virtual_object`].
    Virtual(u16),
}

/// See [`VirtualRecord`](crate::VirtualRecord).
#[derive(Clone, Copy)]
pub struct VirtualObject {
    pub identity: u32,
    /// The class word.
    pub class: u32,
    pub length: Option<u32>,
    pub is_null: bool,
    /// The address of a box's cache, or zero. The box is there if the index is within its bounds.
    pub cache: usize,
    pub cache_index: usize,
}

impl<'c> Site<'c> {
    pub fn kind(self) -> SiteKind {
        self.record.kind
    }

    /// The return address by which [`Code::site`] finds this site, patched or not.
    pub fn return_address(self) -> usize {
        self.code.entry() + self.record.return_offset as usize
    }

    /// The speculation that failed, if this is a trap instruction.
    pub fn trap(self) -> Option<Trap> {
        matches!(self.kind(), SiteKind::Trap | SiteKind::TrapWithException).then(|| {
            let trap = self.code.metadata.traps[usize::from(self.record.trap)];
            Trap { method: self.code.methods()[trap.method as usize], ..trap }
        })
    }

    /// The words that hold references, which may be null, in the frame at `frame_pointer`. Each comes once.
    #[inline]
    pub fn references(self, frame_pointer: usize) -> impl Iterator<Item = *mut usize> + 'c {
        let run = &self.code.metadata.references[self.record.references as usize..];
        run[1..=usize::from(run[0])].iter().map(move |&home| home_address(self.code, frame_pointer, home).cast())
    }

    /// An object that this site's state names.
    ///
    /// # Safety
    /// As [`Frame::slots`].
    pub unsafe fn virtual_object(self, number: u16, frame_pointer: usize) -> VirtualObject {
        let record = &self.code.metadata.virtuals[usize::from(number)];
        // SAFETY: the caller's promise.
        let read = |source| unsafe { read(self.code, frame_pointer, source) };
        let boxed = record.fields.first().map_or(0, |field| match read(field.source) {
            SlotValue::Bits(bits) if field.size == 8 => bits as i64,
            SlotValue::Bits(bits) => (bits as i32).into(),
            _ => 0,
        });
        VirtualObject {
            identity: record.identity,
            class: self.code.classes()[usize::from(record.class)],
            length: record.length,
            is_null: read(record.presence) == SlotValue::Bits(0),
            cache: record.cache.map_or(0, |(cache, _)| self.code.object(cache)),
            cache_index: record.cache.map_or(0, |(_, low)| boxed.wrapping_sub(low.into()) as usize),
        }
    }

    /// The fields of such an object, with their values.
    ///
    /// # Safety
    /// As [`Frame::slots`].
    pub unsafe fn virtual_fields(
        self,
        number: u16,
        frame_pointer: usize,
    ) -> impl Iterator<Item = (FieldRecord, SlotValue)> + 'c {
        let fields = self.code.metadata.virtuals[usize::from(number)].fields.iter();
        // SAFETY: the caller's promise.
        fields.map(move |&field| (field, unsafe { read(self.code, frame_pointer, field.source) }))
    }

    /// The innermost method. [`Frame::caller`] leads outwards.
    #[inline]
    pub fn innermost(self) -> Frame<'c> {
        Frame { code: self.code, record: &self.code.metadata.frames[self.record.frame as usize] }
    }

    /// Innermost first.
    pub fn frames(self) -> impl Iterator<Item = Frame<'c>> {
        std::iter::successors(Some(self.innermost()), |frame| frame.caller())
    }
}

impl<'c> Frame<'c> {
    /// The address of the method.
    #[inline]
    pub fn method(self) -> u32 {
        self.code.methods()[usize::from(self.record.method)]
    }

    #[inline]
    pub fn bci(self) -> u32 {
        self.record.bci
    }

    pub fn resume(self) -> Resume {
        self.record.resume
    }

    /// The frame into which this one is inlined.
    #[inline]
    pub fn caller(self) -> Option<Frame<'c>> {
        let record = self.code.metadata.frames.get(self.record.caller as usize)?;
        Some(Frame { record, ..self })
    }

    /// The live slots in ascending order, numbered as in an interpreter frame, with their values.
    ///
    /// # Safety
    /// While the iterator is used, `frame_pointer` must be that of a frame that is suspended at this frame's site.
    pub unsafe fn slots(self, frame_pointer: usize) -> impl Iterator<Item = (u16, SlotValue)> + 'c {
        let records = &self.code.metadata.slots[self.record.first_slot as usize..][..self.record.slot_count as usize];
        // SAFETY: the caller's promise.
        records.iter().map(move |record| (record.slot, unsafe { read(self.code, frame_pointer, record.source) }))
    }
}

/// # Safety
/// The frame is suspended at a site whose state names `source`.
unsafe fn read(code: &Code, frame_pointer: usize, source: Source) -> SlotValue {
    let home = |home| home_address(code, frame_pointer, home);
    // SAFETY: the caller vouches for the frame, and the code stored each home that its state names.
    unsafe {
        match source {
            Source::Home32(index) => SlotValue::Bits(home(index).cast::<u32>().read().into()),
            Source::Home64(index) => SlotValue::Bits(home(index).read()),
            Source::HomeReference(index) => SlotValue::Reference(home(index).read() as usize),
            Source::Immediate(value) => SlotValue::Bits(i64::from(value) as u64),
            Source::Constant(index) => SlotValue::Bits(code.metadata.constants[usize::from(index)]),
            Source::Object(index) => SlotValue::Reference(code.object(index)),
            Source::Virtual(number) => SlotValue::Virtual(number),
        }
    }
}

#[inline]
fn home_address(code: &Code, frame_pointer: usize, home: u16) -> *mut u64 {
    (frame_pointer.wrapping_add_signed(code.metadata.homes as isize) as *mut u64).wrapping_add(home.into())
}
