//! What can be asked about objects, links, attributes and chunks.

use crate::format::Address;
use crate::plist::CharEncoding;

/// Identifies an object within its file, however many names it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocationToken(pub(crate) Address);

impl LocationToken {
    /// The address of the object's header, which is how logs name the object.
    pub fn address(self) -> u64 {
        self.0.0
    }
}

/// The kind of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocationType {
    /// A group.
    Group,
    /// A dataset.
    Dataset,
    /// A committed datatype.
    NamedDatatype,
    /// A map, which no HDF5 file holds.
    TypeMap,
}

/// An object's identity, counts and times. Times are seconds since 1970, or 0 where they are not recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocationInfo {
    /// The same for all objects of one open file.
    pub fileno: u64,
    /// Identifies the object in that file.
    pub token: LocationToken,
    /// Its kind.
    pub loc_type: LocationType,
    /// The number of hard links to it.
    pub num_links: usize,
    /// When it was last accessed.
    pub atime: i64,
    /// When its data last changed.
    pub mtime: i64,
    /// When its header last changed.
    pub ctime: i64,
    /// When it was made.
    pub btime: i64,
    /// The number of its attributes.
    pub num_attrs: usize,
}

/// Where a group keeps its links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupStorageType {
    /// In the earliest format's B-tree and heap.
    SymbolTable,
    /// In its header.
    Compact,
    /// In an indexed heap.
    Dense,
}

/// A summary of a group's links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupInfo {
    /// Where they are kept.
    pub storage_type: GroupStorageType,
    /// How many there are.
    pub nlinks: u64,
    /// The creation order that the next one gets, or 0 if that is not tracked.
    pub max_corder: i64,
    /// Always false: h5glass mounts no files.
    pub mounted: bool,
}

/// The kind of a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkType {
    /// To an object.
    Hard,
    /// To a path.
    Soft,
    /// To a path in another file. User-defined links count as this too.
    External,
}

/// A link's kind and marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LinkInfo {
    /// Its kind.
    pub link_type: LinkType,
    /// Its place in the order of creation, if the group tracks that.
    pub creation_order: Option<i64>,
    /// The character set that its name is marked with.
    pub char_encoding: CharEncoding,
    /// Whether that is UTF-8.
    #[cfg(all(feature = "metno-0-14", not(feature = "metno-0-15")))]
    pub is_utf8: bool,
}

/// What a link leads to, exactly as stored.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LinkTarget {
    /// An object of the same file.
    Hard(LocationToken),
    /// A path, which need not exist.
    Soft(Vec<u8>),
    /// A path in another file.
    External {
        /// The file's name.
        file: Vec<u8>,
        /// The path in it.
        path: Vec<u8>,
    },
    /// Something that only the program that made the link can follow.
    UserDefined {
        /// The link's class, from 65 to 255.
        class: u8,
        /// Its content.
        data: Vec<u8>,
    },
}

/// All that is stored of a link.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Link {
    /// Its name, which need not be UTF-8.
    pub name: Vec<u8>,
    /// Its kind and marks.
    pub info: LinkInfo,
    /// What it leads to.
    pub target: LinkTarget,
}

/// An attribute's marks and size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AttrInfo {
    /// Its place in the order of creation, if that is known.
    pub creation_order: Option<u32>,
    /// The character set that its name is marked with.
    pub char_encoding: CharEncoding,
    /// The bytes that its elements take in the file.
    pub data_size: u64,
}

/// A run of unused bytes in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FreeSection {
    /// Its address.
    pub addr: u64,
    /// Its length.
    pub size: u64,
}

macro_rules! chunk_info {
    ($(#[$doc:meta])* $name:ident $(<$lifetime:lifetime>)?, $offset:ty) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $name$(<$lifetime>)? {
            /// The coordinates of its first element.
            pub offset: $offset,
            /// A set bit for each filter of the pipeline that it skipped.
            pub filter_mask: u32,
            /// Its position in the file.
            pub addr: u64,
            /// The bytes that it takes there.
            pub size: u64,
        }

        impl$(<$lifetime>)? $name$(<$lifetime>)? {
            /// The positions in the pipeline of the filters that it skipped.
            pub fn disabled_filters(&self) -> Vec<usize> {
                (0..u32::BITS as usize).filter(|bit| self.filter_mask >> bit & 1 == 1).collect()
            }
        }
    };
}

chunk_info! {
    /// One stored chunk.
    ChunkInfo, Vec<u64>
}

chunk_info! {
    /// One stored chunk, during a visit.
    ChunkInfoRef<'a>, &'a [u64]
}

impl From<ChunkInfoRef<'_>> for ChunkInfo {
    fn from(chunk: ChunkInfoRef<'_>) -> Self {
        let ChunkInfoRef { offset, filter_mask, addr, size } = chunk;
        Self { offset: offset.to_vec(), filter_mask, addr, size }
    }
}

pub(super) fn encoding(utf8: bool) -> CharEncoding {
    if utf8 { CharEncoding::Utf8 } else { CharEncoding::Ascii }
}
