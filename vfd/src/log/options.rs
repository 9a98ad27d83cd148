//! What the log driver writes, and in which style.

bitflags::bitflags! {
    /// What the log driver writes. The names and values are those of libhdf5's `H5FD_LOG_*`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct LogFlags: u64 {
        /// Each change of the file's length.
        const TRUNCATE = 0x1;
        /// Each read.
        const LOC_READ = 0x2;
        /// Each write.
        const LOC_WRITE = 0x4;
        /// Each seek. Drivers are positional, so there are none.
        const LOC_SEEK = 0x8;
        /// At close, how often each byte was read.
        const FILE_READ = 0x10;
        /// At close, how often each byte was written.
        const FILE_WRITE = 0x20;
        /// At close, the flavor of each byte.
        const FLAVOR = 0x40;
        /// At close, the number of reads.
        const NUM_READ = 0x80;
        /// At close, the number of writes.
        const NUM_WRITE = 0x100;
        /// At close, the number of seeks, which is 0.
        const NUM_SEEK = 0x200;
        /// At close, the number of changes of length.
        const NUM_TRUNCATE = 0x400;
        /// How long the open took.
        const TIME_OPEN = 0x800;
        /// How long it took to get the file's length.
        const TIME_STAT = 0x1000;
        /// How long each read took, and the total at close.
        const TIME_READ = 0x2000;
        /// How long each write took, and the total at close.
        const TIME_WRITE = 0x4000;
        /// At close, the time in seeks, which is 0.
        const TIME_SEEK = 0x8000;
        /// How long each change of length took, and the total at close.
        const TIME_TRUNCATE = 0x10000;
        /// How long the close took.
        const TIME_CLOSE = 0x20000;
        /// Each growth of the allocated space.
        const ALLOC = 0x40000;
        /// Each shrinking of the allocated space.
        const FREE = 0x80000;

        /// The same as `TRUNCATE`.
        const META_IO = 0x1;
        /// All the `LOC_` flags.
        const LOC_IO = 0xe;
        /// Both `FILE_` flags.
        const FILE_IO = 0x30;
        /// All the `NUM_` flags.
        const NUM_IO = 0x780;
        /// All the `TIME_` flags.
        const TIME_IO = 0x3f800;
        /// Everything.
        const ALL = 0xfffff;
    }
}

/// Each read and write.
impl Default for LogFlags {
    fn default() -> Self {
        Self::LOC_IO
    }
}

/// Parses names or numbers that are joined by `|` or `,`, as in `LOC_IO|H5FD_LOG_NUM_IO` or `0xe`.
impl std::str::FromStr for LogFlags {
    type Err = std::io::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |word: &str| {
            let name = word.trim().to_ascii_uppercase();
            let number =
                name.strip_prefix("0X").map_or_else(|| name.parse(), |hex| u64::from_str_radix(hex, 16));
            let flags = number
                .map_or_else(|_| Self::from_name(name.trim_start_matches("H5FD_LOG_")), Self::from_bits);
            flags.ok_or_else(|| {
                Self::Err::new(std::io::ErrorKind::InvalidInput, format!("{word:?} is no flag of the log"))
            })
        };
        text.split(['|', ',']).map(parse).collect()
    }
}

/// The form of a driver log's lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LogStyle {
    /// The text that libhdf5's log driver writes.
    #[default]
    Compatible,
    /// One JSON object a line, which adds the file, rank, thread, owning object and cause.
    Strict,
}

/// The settings of a [`Log`](super::Log) driver.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogOptions {
    /// What to write.
    pub flags: LogFlags,
    /// How to write it.
    pub style: LogStyle,
    /// The name of the HDF5 file, which tells it from others that share the log.
    pub file_name: Option<String>,
    /// The MPI rank, for the first line of the strict style.
    pub rank: Option<u32>,
    /// How long it took to open the driver, for [`LogFlags::TIME_OPEN`].
    pub open_time: Option<std::time::Duration>,
}

impl From<LogFlags> for LogOptions {
    fn from(flags: LogFlags) -> Self {
        Self { flags, ..Self::default() }
    }
}
