//! Makes another version of a class: it does the same and has the same size, but its members have other offsets and
//! numbers. So code that was compiled against one version is wrong for the other.

struct Cursor<'a>(&'a [u8], usize);

impl Cursor<'_> {
    fn number(&mut self, width: usize) -> usize {
        self.1 += width;
        self.0[self.1 - width..self.1].iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
    }

    fn skip_constants(&mut self) {
        let mut left = self.number(2) - 1;
        while left > 0 {
            let (size, slots) = match self.number(1) {
                1 => (self.number(2), 1),
                5 | 6 => (8, 2),
                7 | 8 | 16 | 19 | 20 => (2, 1),
                15 => (3, 1),
                _ => (4, 1),
            };
            (self.1, left) = (self.1 + size, left - slots);
        }
    }

    fn member(&mut self) -> std::ops::Range<usize> {
        let start = self.1;
        self.1 += 6;
        for _ in 0..self.number(2) {
            self.1 += 2;
            self.1 += self.number(4);
        }
        start..self.1
    }
}

pub fn reverse_members(class: &[u8]) -> Vec<u8> {
    let (mut cursor, mut reversed) = (Cursor(class, 8), class.to_vec());
    cursor.skip_constants();
    cursor.1 += 6;
    cursor.1 += 2 * cursor.number(2);
    for _table in ["fields", "methods"] {
        let (count, start) = (cursor.number(2), cursor.1);
        let members: Vec<_> = (0..count).map(|_| cursor.member()).collect();
        reversed.splice(start..cursor.1, members.into_iter().rev().flat_map(|member| class[member].to_vec()));
    }
    reversed
}
