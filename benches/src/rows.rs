//! The rows of the table.

/// Which of a row's two steps is timed. Either way libhdf5 does the other, so it is the judge.
#[derive(Clone, Copy, PartialEq)]
pub enum Timed {
    Write,
    Read,
}

#[derive(Clone, Copy)]
pub struct Row {
    pub name: &'static str,
    /// The steps that write and read its file.
    pub write: &'static str,
    pub read: &'static str,
    pub timed: Timed,
    /// For libhdf5's time over ours.
    pub target: f64,
    /// The engine that stands for h5glass.
    pub ours: &'static str,
}

const fn row(name: &'static str, write: &'static str, read: &'static str, timed: Timed, target: f64) -> Row {
    Row { name, write, read, timed, target, ours: "h5glass" }
}

pub const ROWS: [Row; 20] = [
    row("contiguous write", "write_contiguous", "read_f64", Timed::Write, 0.95),
    row("contiguous read", "write_contiguous", "read_f64", Timed::Read, 2.5),
    row("chunked write", "write_chunked", "read_f64", Timed::Write, 1.5),
    row("chunked read", "write_chunked", "read_f64", Timed::Read, 3.0),
    row("deflate write", "write_noisy", "read_f32", Timed::Write, 6.0),
    row("deflate write, rounded", "write_rounded", "read_f32", Timed::Write, 2.2),
    row("deflate read", "write_noisy", "read_f32", Timed::Read, 3.5),
    row("create objects", "create_objects", "walk_objects", Timed::Write, 15.0),
    row("walk objects", "create_objects", "walk_objects", Timed::Read, 15.0),
    row("append", "append", "read_f64", Timed::Write, 25.0),
    row("append and flush", "append_flushing", "read_f64", Timed::Write, 1.0),
    row("windows", "write_small_chunks", "read_windows", Timed::Read, 6.0),
    row("columns", "write_contiguous", "read_columns", Timed::Read, 12.0),
    Row {
        ours: "mmap",
        ..row("columns, mmap driver", "write_contiguous", "read_columns", Timed::Read, 50.0)
    },
    row("strided read", "write_contiguous", "read_strided", Timed::Read, 2.0),
    row("write strings", "write_strings", "read_strings", Timed::Write, 2.5),
    row("read strings", "write_strings", "read_strings", Timed::Read, 2.5),
    row("compound members", "write_records", "read_members", Timed::Read, 2.5),
    row("two threads", "write_halves", "read_on_two_threads", Timed::Read, 3.5),
    row("open and close", "write_tiny", "reopen", Timed::Read, 6.0),
];

/// From users' pipelines and bug reports.
pub const PIPELINE_ROWS: [Row; 25] = [
    row("Zstandard, whole", "write_zstd", "read_frames", Timed::Read, 1.5),
    row("Zstandard, by frame", "write_zstd", "read_by_frame", Timed::Read, 1.0),
    row("Zstandard, write", "write_zstd", "read_frames", Timed::Write, 1.5),
    row("Blosc with Zstandard, whole", "write_blosc_zstd", "read_frames", Timed::Read, 1.5),
    row("Blosc with Zstandard, by frame", "write_blosc_zstd", "read_by_frame", Timed::Read, 1.0),
    row("Blosc with Zstandard, write", "write_blosc_zstd", "read_frames", Timed::Write, 1.5),
    row("bitshuffle with LZ4, whole", "write_bitshuffle_lz4", "read_frames", Timed::Read, 1.5),
    row("bitshuffle with LZ4, by frame", "write_bitshuffle_lz4", "read_by_frame", Timed::Read, 1.0),
    row("bitshuffle with LZ4, write", "write_bitshuffle_lz4", "read_frames", Timed::Write, 1.5),
    row("LZ4, whole", "write_lz4", "read_frames", Timed::Read, 1.5),
    row("LZ4, by frame", "write_lz4", "read_by_frame", Timed::Read, 1.0),
    row("LZ4, write", "write_lz4", "read_frames", Timed::Write, 1.5),
    row("Blosc with LZ4, whole", "write_blosc_lz4", "read_frames", Timed::Read, 1.5),
    row("Blosc with LZ4, by frame", "write_blosc_lz4", "read_by_frame", Timed::Read, 1.0),
    row("Blosc with LZ4, write", "write_blosc_lz4", "read_frames", Timed::Write, 1.5),
    row("deflate, written by frame", "write_frame_by_frame", "read_frames", Timed::Write, 1.5),
    row("virtual, deep chunks by frame", "write_deep_sources", "read_by_frame", Timed::Read, 1.5),
    row("virtual, rows of a series", "write_series", "read_by_frame", Timed::Read, 1.5),
    row("virtual, single values", "write_many_mappings", "read_single_values", Timed::Read, 3.0),
    row("loop over chunks", "write_many_chunks", "read_chunk_infos", Timed::Read, 3.0),
    row("loop over links", "write_links", "read_link_by_link", Timed::Read, 1.5),
    row("loop over attributes", "write_attributes", "read_by_index", Timed::Read, 1.5),
    row("loop of moves and names", "move_and_name", "read_names", Timed::Write, 1.5),
    row("loop of unlinks", "unlink_a_third", "read_names", Timed::Write, 1.5),
    row("append, deflated", "append_deflated", "read_f64", Timed::Write, 20.0),
];
