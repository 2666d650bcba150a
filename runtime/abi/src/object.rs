//! The layout of Java objects: a 32-bit mark, a 32-bit class word, then fields or a length and elements.

pub const MARK: usize = 0;
/// The class word: the address of the object's [`ClassHead`](crate::ClassHead).
pub const CLASS: usize = 4;
pub const HEADER_SIZE: usize = 8;
pub const ARRAY_LENGTH: usize = 8;
pub const ALIGNMENT: usize = 8;

/// Until the next safepoint, a store into a new object of at most this size needs no write barrier.
pub const MAX_UNMARKED_SIZE: usize = 512;

/// Unless they are wide, a reference in the heap is its address shifted right by this much. Anywhere else it is the
/// full address.
pub const REFERENCE_SHIFT: u32 = 3;

/// The bytes of a reference in the heap.
#[inline]
pub fn reference_size() -> usize {
    if crate::Format::current().wide { 8 } else { 4 }
}

/// The offset of element 0 in an array whose elements take `1 << element_shift` bytes.
#[inline]
pub const fn array_base(element_shift: u8) -> usize {
    if element_shift == 3 { 16 } else { 12 }
}

#[inline]
pub const fn array_size(element_shift: u8, length: usize) -> usize {
    (array_base(element_shift) + (length << element_shift)).next_multiple_of(ALIGNMENT)
}

#[inline]
pub const fn compress(address: usize) -> u32 {
    (address >> REFERENCE_SHIFT) as u32
}

#[inline]
pub const fn decompress(reference: u32) -> usize {
    (reference as usize) << REFERENCE_SHIFT
}

/// The bits of the mark. A new object's mark is zero.
pub mod mark {
    pub const LOCK_MASK: u32 = 0b11;
    pub const UNLOCKED: u32 = 0b00;
    /// The owner is the thread that has the object on its lock stack.
    pub const THIN: u32 = 0b01;
    /// The payload bits are the address of a monitor, which keeps the hash. It starts with a `u32` that is
    /// [`UNLOCKED`], or [`THIN`] if it is locked and its release wakes nobody.
    pub const INFLATED: u32 = 0b10;
    /// As [`INFLATED`], but no monitor lies this high. The rest of the payload names a thread, and there is no hash.
    pub const BIASED: u32 = 1 << 31 | INFLATED;
    /// Set only during a collection, in a header that holds the object's new address.
    pub const FORWARDED: u32 = 0b100;
    pub const AGE_SHIFT: u32 = 3;
    pub const MAX_AGE: u32 = 15;
    /// The payload is the identity hash, or zero before one is asked for.
    pub const PAYLOAD_SHIFT: u32 = 7;
    pub const PAYLOAD_MASK: u32 = u32::MAX << PAYLOAD_SHIFT;
    /// What locking and hashing leave as they find it.
    pub const COLLECTOR_BITS: u32 = !(PAYLOAD_MASK | LOCK_MASK);
}

/// Hidden fields of a `java.lang.Class` object. The class's static fields follow its instance fields, references
/// first, starting at [`Shape::instance_size`](crate::Shape::instance_size).
pub mod mirror {
    /// `u32`: the size of this object in bytes, statics included.
    pub const SIZE: usize = 8;
    /// `u32`: how many static references there are.
    pub const STATIC_REFERENCES: usize = 12;
    /// `u32`: the class word of the class that this object stands for. Primitive types have classes too.
    pub const CLASS: usize = 16;
}

/// Fields of `java.lang.ref.Reference`.
pub mod reference {
    pub const REFERENT: usize = 8;

    /// Not null once a final reference has been handed to the finaliser.
    #[inline]
    pub fn next() -> usize {
        REFERENT + 2 * super::reference_size()
    }

    /// Links the pending list.
    #[inline]
    pub fn discovered() -> usize {
        REFERENT + 3 * super::reference_size()
    }
}

/// Hidden fields of a `java.lang.invoke.MemberName`.
pub mod member_name {
    /// `u32`: the address of the resolved [`MethodHead`](crate::MethodHead), or a field's offset.
    pub const TARGET: usize = 8;
    /// `u32`: for a virtual call the offset of the method's slot in a class, for an interface call its offset in the
    /// table of the interface that declares it.
    pub const SLOT: usize = 12;
}

/// A field that `jdk.internal.foreign.abi.NativeEntryPoint` declares.
pub mod native_entry_point {
    /// `u32`, in a `long`: the address of a [`MethodHead`](crate::MethodHead) whose entry makes the downcall.
    pub const STUB: usize = 16;
}
