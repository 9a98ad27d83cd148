//! Huffman codes as deflate stores them. Specification: RFC 1951, 3.2.2 and 3.2.7.

/// The order in which a block lists the widths of its code for widths.
const WIDTH_ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// Bits, the first of which is the lowest.
#[derive(Clone, Copy, Default)]
pub(super) struct Word {
    pub bits: u32,
    pub width: u32,
}

impl Word {
    pub fn new(bits: usize, width: u32) -> Self {
        Self { bits: bits as u32, width }
    }
}

/// Writes bits into room that has 8 bytes to spare.
pub(super) struct Writer<'a> {
    room: &'a mut [u8],
    at: usize,
    pending: u64,
    width: u32,
}

impl<'a> Writer<'a> {
    pub fn new(room: &'a mut [u8]) -> Self {
        Self { room, at: 0, pending: 0, width: 0 }
    }

    /// They have at most 56 bits together.
    #[inline(always)]
    pub fn put<const N: usize>(&mut self, words: [Word; N]) {
        for word in words {
            self.pending |= u64::from(word.bits) << self.width;
            self.width += word.width;
        }
        self.room[self.at..][..8].copy_from_slice(&self.pending.to_le_bytes());
        self.at += self.width as usize / 8;
        self.pending >>= self.width & 56;
        self.width %= 8;
    }

    /// How many bytes are full, and the bits after them.
    pub fn finish(self) -> (usize, Word) {
        (self.at, Word::new(self.pending as usize, self.width))
    }
}

/// A complete code for the symbols that occur, of which there are two or more. No word is wider than `widest`.
pub(super) fn code<const N: usize>(counts: &[u32; N], widest: u32) -> [Word; N] {
    let mut leaves = Vec::from_iter((0..N).filter(|&symbol| counts[symbol] > 0).map(|it| (counts[it], it)));
    leaves.sort_unstable();
    let mut weights = Vec::from_iter(leaves.iter().map(|&(count, _)| count));
    let mut widths = depths(&weights);
    // Rare symbols gain weight until the tree is flat enough.
    let mut least = 1;
    while widths[0] > widest {
        least *= 2;
        weights.iter_mut().for_each(|weight| *weight = least.max(*weight));
        widths = depths(&weights);
    }
    let (mut words, mut next) = ([Word::default(); N], [0; 17]);
    for (&(_, symbol), width) in leaves.iter().zip(widths) {
        words[symbol].width = width;
        next[width as usize + 1] += 2;
    }
    (1..next.len()).for_each(|width| next[width] += 2 * next[width - 1]);
    for word in words.iter_mut().filter(|word| word.width > 0) {
        word.bits = u32::reverse_bits(next[word.width as usize]) >> (32 - word.width);
        next[word.width as usize] += 1;
    }
    words
}

/// The depths of leaves with these ascending weights in a Huffman tree. The first is the deepest.
fn depths(leaves: &[u32]) -> Vec<u32> {
    let count = leaves.len();
    let (mut weights, mut parents) = (leaves.to_vec(), vec![0; 2 * count - 1]);
    let (mut leaf, mut branch) = (0, count);
    for parent in count..parents.len() {
        let mut lightest = || {
            let is_leaf = leaf < count && weights.get(branch).is_none_or(|&other| weights[leaf] <= other);
            let next = if is_leaf { &mut leaf } else { &mut branch };
            parents[*next] = parent;
            *next += 1;
            weights[*next - 1]
        };
        let weight = lightest() + lightest();
        weights.push(weight);
    }
    let mut depths = vec![0; parents.len()];
    (0..parents.len() - 1).rev().for_each(|node| depths[node] = depths[parents[node]] + 1);
    depths.truncate(count);
    depths
}

/// What follows the type of a block with this code for literals and lengths. Its distances 1 and 2 take one bit.
pub(super) fn describe(words: &[Word], out: &mut Writer) {
    let used = words.iter().rposition(|word| word.width > 0).map_or(0, |last| last + 1);
    let widths = Vec::from_iter(words[..used].iter().map(|word| word.width as usize).chain([1, 1]));
    let mut symbols = Vec::new();
    for run in widths.chunk_by(|a, b| a == b) {
        let (width, mut left) = (run[0], run.len());
        while left > 0 {
            let (symbol, least, extra) = match left {
                11.. if width == 0 => (18, 11, 7),
                3.. if width == 0 => (17, 3, 3),
                3.. if left < run.len() => (16, 3, 2),
                _ => (width, 1, 0),
            };
            let more = (left - least).min((1 << extra) - 1);
            symbols.push((symbol, Word::new(more, extra)));
            left -= least + more;
        }
    }
    let mut counts = [0; WIDTH_ORDER.len()];
    symbols.iter().for_each(|&(symbol, _)| counts[symbol] += 1);
    let code = code(&counts, 7);
    // The width 1 occurs, and only 15 comes after it, which no word has.
    let listed = &WIDTH_ORDER[..18];
    out.put([Word::new(used - 257, 5), Word::new(1, 5), Word::new(listed.len() - 4, 4)]);
    listed.iter().for_each(|&symbol| out.put([Word::new(code[symbol].width as usize, 3)]));
    symbols.into_iter().for_each(|(symbol, extra)| out.put([code[symbol], extra]));
}
