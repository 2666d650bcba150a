//! Big-endian reads: a cursor that reports the end of its input, and total reads for bytes already checked.

use crate::error::Truncated;

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    pub position: usize,
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8], position: usize) -> Self {
        Self { bytes, position }
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], Truncated> {
        let taken = self.bytes.get(self.position..self.position + length).ok_or(Truncated)?;
        self.position += length;
        Ok(taken)
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8, Truncated> {
        Ok(self.take(1)?[0])
    }

    #[inline]
    pub fn u16(&mut self) -> Result<u16, Truncated> {
        Ok(u16_at(self.take(2)?, 0))
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32, Truncated> {
        Ok(u32_at(self.take(4)?, 0))
    }

    /// One attribute: the index of its name, and its contents.
    #[inline]
    pub fn attribute(&mut self) -> Result<(u16, &'a [u8]), Truncated> {
        let header = self.take(6)?;
        Ok((u16_at(header, 0), self.take(u32_at(header, 2) as usize)?))
    }

    #[inline]
    pub fn skip_attributes(&mut self) -> Result<(), Truncated> {
        (0..self.u16()?).try_for_each(|_| self.attribute().map(drop))
    }
}

#[inline]
pub(crate) fn u16_at(bytes: &[u8], at: usize) -> u16 {
    bytes.get(at..at + 2).map_or(0, |b| u16::from_be_bytes([b[0], b[1]]))
}

#[inline]
pub(crate) fn u32_at(bytes: &[u8], at: usize) -> u32 {
    bytes.get(at..at + 4).map_or(0, |b| u32::from_be_bytes([b[0], b[1], b[2], b[3]]))
}

#[inline]
pub(crate) fn tail(bytes: &[u8], at: usize) -> &[u8] {
    bytes.get(at..).unwrap_or_default()
}

/// The rows of a table that starts with a two-byte count; each row is `N` two-byte values.
pub(crate) fn rows<const N: usize>(table: &[u8]) -> impl ExactSizeIterator<Item = [u16; N]> + Clone + '_ {
    let rows = tail(table, 2).chunks_exact(2 * N).take(u16_at(table, 0).into());
    rows.map(|row| std::array::from_fn(|column| u16_at(row, 2 * column)))
}

/// A counted table of constant indices.
pub(crate) fn indices(table: &[u8]) -> impl ExactSizeIterator<Item = u16> + Clone + '_ {
    rows(table).map(|[index]| index)
}

/// An index in which zero means "none".
pub(crate) fn optional(index: u16) -> Option<u16> {
    (index != 0).then_some(index)
}
