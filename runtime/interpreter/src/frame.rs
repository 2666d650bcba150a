//! A suspended interpreter frame.

use crate::format::frame::{HIDDEN, Header};

/// Valid while the frame is on its stack and its thread is not running it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    slots: *mut u64,
}

impl Frame {
    /// # Safety
    /// `slots` must be the address of an interpreter frame's slots, and the result must not outlive its suspension.
    #[inline]
    pub unsafe fn at(slots: usize) -> Frame {
        Frame { slots: slots as *mut u64 }
    }

    /// The address of the slots. It tells one activation from another: a caller's is higher.
    #[inline]
    pub fn slots(self) -> *mut u64 {
        self.slots
    }

    /// The address of the method.
    #[inline]
    pub fn method(self) -> u32 {
        self.header().method as u32
    }

    /// Whether compiled code has taken the frame's work over. It then holds nothing and belongs in no stack trace.
    #[inline]
    pub fn is_hidden(self) -> bool {
        self.header().operation == HIDDEN
    }

    #[inline]
    pub(crate) fn header(&self) -> &Header {
        // SAFETY: the header is just below the slots.
        unsafe { &*self.slots.cast::<Header>().sub(1) }
    }

    /// `index` is within the frame.
    #[inline]
    pub(crate) fn slot(self, index: u16) -> *mut u64 {
        self.slots.wrapping_add(index.into())
    }
}
