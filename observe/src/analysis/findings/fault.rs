//! The kinds of fault.

use serde::Serialize;

macro_rules! faults {
    ($($fault:ident $title:literal,)+) => {
        /// A kind of fault.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum Fault {
            $(#[doc = concat!($title, ".")] $fault,)+
        }

        impl Fault {
            pub(super) fn title(self) -> &'static str {
                match self {
                    $(Self::$fault => $title,)+
                }
            }
        }
    };
}

faults! {
    ChunkShape "The chunk shape is at odds with the access",
    ChunkCache "The chunk cache is too small",
    ReadModifyWrite "Filtered chunks are rewritten again and again",
    TinyChunks "The chunks are tiny",
    TinyRequests "Data moves in tiny requests",
    UselessFilter "A filter costs much and saves little",
    Conversion "Type conversion dominates",
    WastedFill "Fill values are written and then overwritten",
    MetadataCache "The metadata cache thrashes",
    FlushLoop "The file is flushed in a loop",
    ReopenLoop "It is opened in a loop",
    Straggler "The other ranks wait for this one",
    UnequalBytes "One rank moves far more than its share",
    SharedChunks "Ranks write to the same chunks",
    SmallIndependentWrites "Ranks make many small independent writes",
    CollectiveFallback "A collective transfer fell back to independent ones",
    OffStripe "Writes are off the stripe boundaries",
    CollectiveMetadata "The time goes into collective metadata",
    FailedCall "A call failed",
    Stuck "A call has not returned",
    AcrossLayout "The access runs across the order in which the elements are stored",
    SmallCalls "Each call moves very few elements",
    ListedElements "Elements are selected one by one, where a box would do",
    RepeatedReads "The same elements are read again and again",
    RepeatedWrites "The same elements are written again and again",
    ReadByEveryRank "Every rank reads the same elements",
    CostlyFilter "Compression is far slower than it need be",
    VariableLength "Each element is stored by itself in a heap",
    UnusedMembers "Wide records are read for a few of their members",
    OversizedChunks "The chunks are far larger than the dataset",
    ManyObjects "The data is spread over many tiny objects",
    ManyFiles "The data is spread over many small files",
    MetadataLoop "The time goes into metadata calls in a loop",
    Turns "The ranks take turns",
    RoundTrips "The time goes into round trips to remote storage",
    RemoteExcess "Far more is fetched from remote storage than is used",
    UnusedFill "Fill values are written for elements that stay unused",
    RecodedCopy "A dataset is copied by decoding and encoding it again",
}

impl Fault {
    /// Whether its time is that of idle ranks, and not the library's work.
    pub(super) fn is_waiting(self) -> bool {
        matches!(self, Self::Straggler | Self::UnequalBytes | Self::Turns)
    }
}
