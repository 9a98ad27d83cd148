//! The codes of problems.

named! {
    /// How much a [`Problem`](super::Problem) matters.
    Severity {
        /// An oddity that libhdf5 accepts, or something that was not checked.
        Warning = "warning",
        /// Reading fails or gives wrong answers, or an edit would destroy data.
        Error = "error",
    }
}

named! {
    /// What is wrong. Each code has one [`Severity`].
    Code {
        /// The superblock, or the redo record of an interrupted commit, cannot be used.
        CannotOpen = "cannot-open",
        /// The file is shorter than its superblock says.
        Truncated = "truncated",
        /// The superblock says that a writer has the file.
        WriteFlag = "write-flag",
        /// The file is one of several that the family, multi or split driver wrote.
        SeveralFiles = "several-files",
        /// A structure or raw data lies past the end of the file, or has no address.
        OutOfBounds = "out-of-bounds",
        /// A structure's checksum is wrong.
        BadChecksum = "bad-checksum",
        /// A structure has the wrong signature, an unknown version or impossible fields.
        BadStructure = "bad-structure",
        /// A header message, link or attribute cannot be decoded or has impossible flags, or no path can name a link.
        BadMessage = "bad-message",
        /// An object is no group, dataset or datatype, or a dataset's messages are missing or disagree.
        BadObject = "bad-object",
        /// Two pointers lead to a structure that can have only one, as in a cycle.
        TwoParents = "two-parents",
        /// A structure names the wrong sibling, header or place for itself.
        WrongPointer = "wrong-pointer",
        /// Keys or records of a B-tree are out of order.
        KeyOrder = "key-order",
        /// An index holds the wrong hash for a name or message.
        WrongHash = "wrong-hash",
        /// An index holds another number of records than it says, or two indexes disagree.
        WrongCount = "wrong-count",
        /// Two links of a group, or two attributes of an object, have one name.
        DuplicateName = "duplicate-name",
        /// More links lead to an object, or users to a message in the shared heap, than it counts.
        LinkCountLow = "link-count-low",
        /// Two structures, or two objects of a heap, share bytes.
        Overlap = "overlap",
        /// Space that is listed as free, in the file or in a heap, is in use or listed twice.
        FreeSpaceInUse = "free-space-in-use",
        /// A heap lacks an object that something refers to, or it has the wrong length or form.
        BadHeapObject = "bad-heap-object",
        /// A chunk cannot be decoded.
        BadChunk = "bad-chunk",
        /// Fewer links or users lead to an object or shared message than it counts.
        LinkCountHigh = "link-count-high",
        /// A committed datatype counts its links, but not all datasets and attributes that use it.
        UncountedUsers = "uncounted-users",
        /// A list of free space has the right checksum and cannot be decoded. Only an edit needs it.
        BadFreeList = "bad-free-list",
        /// A count that readers do not rely on is wrong.
        StaleStatistic = "stale-statistic",
        /// An index holds a chunk outside the dataset's shape.
        StrayChunk = "stray-chunk",
        /// A reference, an empty value or a fill value leads nowhere, or to a damaged object without links.
        DanglingReference = "dangling-reference",
        /// A header message is of an unknown type that readers may skip.
        UnknownMessage = "unknown-message",
        /// Chunks or heap blocks were not decoded, because a filter is not available.
        UnknownFilter = "unknown-filter",
        /// The file ends in a redo record. It was checked as it will be once that is replayed.
        UnfinishedCommit = "unfinished-commit",
        /// The file is longer than its superblock says.
        TrailingBytes = "trailing-bytes",
        /// Something was left out, because it would take too much memory or time.
        OverLimit = "over-limit",
    }
}

impl Code {
    /// Whether it is an error or a warning.
    pub fn severity(self) -> Severity {
        if self < Self::LinkCountHigh { Severity::Error } else { Severity::Warning }
    }
}
