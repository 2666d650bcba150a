//! Copying runs of references, so that no other thread sees part of one.
//!
//! Vector moves keep their aligned lanes whole. Volatile stores stop the loops from becoming a `memmove`, which may copy
//! by bytes.

/// Moves `bytes`, at least one `G`, between ranges that may overlap. The first and last group may overlap the others.
///
/// # Safety
/// Both ranges are valid, and aligned to a reference.
#[inline(always)]
unsafe fn move_groups<G: Copy>(destination: usize, source: usize, bytes: usize) {
    #[derive(Clone, Copy)]
    #[repr(C, packed(4))]
    struct Group<G>(G);

    let (size, last) = (size_of::<G>(), bytes - size_of::<G>());
    // SAFETY: every offset is at most `last`.
    unsafe {
        let read = |at| ((source + at) as *const Group<G>).read();
        let write = |at, group| ((destination + at) as *mut Group<G>).write_volatile(group);
        let ends = (read(0), read(last));
        if last > size {
            let first = size - destination % size;
            let aligned = (0..(last - first).div_ceil(size)).map(|index| first + index * size);
            if destination.wrapping_sub(source) >= bytes {
                aligned.for_each(|at| write(at, read(at)));
            } else {
                aligned.rev().for_each(|at| write(at, read(at)));
            }
        }
        write(0, ends.0);
        write(last, ends.1);
    }
}

/// Moves slots of the type `Slot`.
///
/// # Safety
/// Both ranges are valid and aligned.
#[inline(always)]
pub unsafe fn move_slots<Slot: Copy>(destination: usize, source: usize, bytes: usize) {
    // SAFETY: the caller's promise, and each group is whole slots and no longer than the range.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::x86_64::{__m128i, __m256i, __m512i};
            #[target_feature(enable = "avx2")]
            unsafe fn move_wide(destination: usize, source: usize, bytes: usize) {
                // SAFETY: as above.
                unsafe { move_groups::<__m256i>(destination, source, bytes) }
            }
            #[target_feature(enable = "avx512f")]
            unsafe fn move_widest(destination: usize, source: usize, bytes: usize) {
                // SAFETY: as above.
                unsafe { move_groups::<__m512i>(destination, source, bytes) }
            }
            match bytes {
                // Processors that are too old for VBMI slow down for such vectors.
                65.. if is_x86_feature_detected!("avx512vbmi") => return move_widest(destination, source, bytes),
                33.. if is_x86_feature_detected!("avx2") => return move_wide(destination, source, bytes),
                16.. => return move_groups::<__m128i>(destination, source, bytes),
                8.. => return move_groups::<u64>(destination, source, bytes),
                _ => {}
            }
        }
        if bytes != 0 {
            move_groups::<Slot>(destination, source, bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_two_ranges_move_as_if_through_a_copy() {
        for (count, from, to) in (0..60).flat_map(|count| (0..400).map(move |pair| (count, pair / 20, pair % 20))) {
            let mut slots: Vec<u32> = (0..80).collect();
            let (mut expected, start) = (slots.clone(), slots.as_mut_ptr() as usize);
            expected.copy_within(from..from + count, to);
            // SAFETY: both ranges are in the vector.
            unsafe { super::move_slots::<u32>(start + 4 * to, start + 4 * from, 4 * count) };
            assert_eq!(slots, expected);
        }
    }
}
