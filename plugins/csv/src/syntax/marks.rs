//! Finds the bytes that may end or quote a field, 64 at a time.

const WINDOW: usize = u64::BITS as usize;

/// The places of delimiters, quotes and line ends, in order.
#[derive(Clone, Copy)]
pub(super) struct Marks<'a> {
    bytes: &'a [u8],
    pub(super) delimiter: u8,
    /// The delimiter again, if no field is quoted.
    quote: u8,
    /// Where the window starts.
    start: usize,
    /// A bit for each of the window's marks that has yet to be given.
    bits: u64,
}

impl<'a> Marks<'a> {
    pub(super) fn new(bytes: &'a [u8], delimiter: u8, quote: Option<u8>) -> Self {
        let quote = quote.unwrap_or(delimiter);
        let mut marks = Self { bytes, delimiter, quote, start: 0, bits: 0 };
        marks.open_window(0);
        marks
    }

    /// Drops the marks before `at`, which must lie after each one that has been given.
    #[inline]
    pub(super) fn skip_to(&mut self, at: usize) {
        match at.checked_sub(self.start) {
            Some(within @ ..WINDOW) => self.bits &= u64::MAX << within,
            _ => self.open_window(at),
        }
    }

    #[inline]
    fn open_window(&mut self, start: usize) {
        self.start = start;
        self.bits = first_marks(&self.bytes[start..], self.delimiter, self.quote);
    }
}

/// A bit for each mark in the first window of `bytes`.
#[inline(never)]
fn first_marks(bytes: &[u8], delimiter: u8, quote: u8) -> u64 {
    let Some(window) = bytes.first_chunk::<WINDOW>() else {
        let mut padded = [0; WINDOW];
        padded[..bytes.len()].copy_from_slice(bytes);
        return first_marks(&padded, delimiter, quote) & !(u64::MAX << bytes.len());
    };
    // With no branch in it, the compiler compares 16 bytes in one instruction.
    let mut flags = [0; WINDOW];
    for (flag, &byte) in flags.iter_mut().zip(window) {
        *flag = u8::from((byte == delimiter) | (byte == quote) | (byte == b'\n') | (byte == b'\r'));
    }
    // The product has the lowest bit of each of the eight bytes in its top byte.
    let gather = |eight| u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rfold(0, |bits, eight| bits << 8 | gather(*eight))
}

impl Iterator for Marks<'_> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        while self.bits == 0 {
            if self.start + WINDOW >= self.bytes.len() {
                return None;
            }
            self.open_window(self.start + WINDOW);
        }
        let at = self.start + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(at)
    }
}
