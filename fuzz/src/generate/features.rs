//! What generated files may hold.

bitflags::bitflags! {
    /// The parts of the format that a [`Generator`](super::Generator) may use.
    ///
    /// With none, a file has the earliest format, and groups and contiguous datasets of plain integers.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Features: u64 {
        /// The structures of HDF5 1.8: checksums, fractal heaps, version 2 B-trees and creation order.
        const FORMAT_V18 = 1;
        /// Those of 1.10, such as the newer chunk indexes. It needs `FORMAT_V18`.
        const FORMAT_V110 = 1 << 1;
        /// Those of 1.12 to 2.0, such as revised references and complex numbers. It needs `FORMAT_V110`.
        const FORMAT_V200 = 1 << 2;
        /// User blocks, other widths of addresses and lengths, other B-tree fan-outs and free-space strategies.
        const FILE_OPTIONS = 1 << 3;
        /// Messages that objects share through a table.
        const SHARED_MESSAGES = 1 << 4;
        /// Attributes and comments.
        const ATTRIBUTES = 1 << 5;
        /// Soft links, and further hard links, which may form cycles.
        const LINKS = 1 << 6;
        /// External links and external storage. The files that they name are never needed to read the values.
        const OTHER_FILES = 1 << 7;
        /// The compact layout.
        const COMPACT = 1 << 8;
        /// The chunked layout.
        const CHUNKS = 1 << 9;
        /// Virtual datasets, whose sources are in the same file.
        const VIRTUAL = 1 << 10;
        /// The filters that libhdf5 has itself.
        const FILTERS = 1 << 11;
        /// The filters for which libhdf5 needs a plugin.
        const PLUGIN_FILTERS = 1 << 12;
        /// Fill values, and other times of filling and allocation.
        const FILL_VALUES = 1 << 13;
        /// IEEE floats.
        const FLOATS = 1 << 14;
        /// Bitfields, opaque types, complex numbers, and integers and floats of unusual layouts.
        const ODD_TYPES = 1 << 15;
        /// Strings of fixed length and, with `VARIABLE_LENGTH`, of any.
        const STRINGS = 1 << 16;
        /// Compounds, arrays and enums.
        const COMPOSITES = 1 << 17;
        /// Sequences and strings in the global heap.
        const VARIABLE_LENGTH = 1 << 18;
        /// References to objects and regions.
        const REFERENCES = 1 << 19;
        /// Committed datatypes.
        const COMMITTED_TYPES = 1 << 20;
        /// Enough links, attributes or chunks to give an index more levels. Such a file may have 100 KiB.
        const CROWDS = 1 << 21;
        /// Resizing and deleting, which leave free space.
        const EDITS = 1 << 22;
    }
}

impl Features {
    /// Drops the features whose format is not allowed.
    pub(super) fn consistent(mut self) -> Self {
        if !self.contains(Self::FORMAT_V18) {
            self -= Self::FORMAT_V110 | Self::SHARED_MESSAGES | Self::OTHER_FILES;
        }
        if !self.contains(Self::FORMAT_V110) {
            self -= Self::FORMAT_V200 | Self::VIRTUAL;
        }
        self
    }
}
