//! What a file holds.

use super::Cargo;

/// One record of a block.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// Seconds since rank 0 started logging.
    pub time: f64,
    /// An index into the table of communicators, where 0 is the world.
    pub communicator: i32,
    /// The rank within that communicator.
    pub rank: i32,
    /// The thread, numbered from 0.
    pub thread: i32,
    /// What the record says.
    pub body: Body,
}

impl Record {
    /// A record of the first thread of the world's first rank.
    #[inline]
    pub fn new(time: f64, body: Body) -> Self {
        Self { time, communicator: 0, rank: 0, thread: 0, body }
    }

    /// Introduces one of the world's ranks, at time 0.
    pub(crate) fn world_member(rank: i32) -> Self {
        let body = Body::Communicator {
            kind: 0,
            communicator: 0,
            rank,
            world_rank: rank,
            id: Communicator::WORLD.id,
        };
        Self { rank, ..Self::new(0.0, body) }
    }
}

/// The kinds of record, other than those that end a block.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the variants describe their fields")]
pub enum Body {
    /// Defines a state by the types of the events that start and end it.
    StateDef { state: i32, start: i32, end: i32, legend: Legend },
    /// Defines a solo event.
    EventDef { event: i32, legend: Legend },
    /// Defines a constant. Its name is cut to 31 bytes.
    ConstDef { name: String, value: i32 },
    /// An event without values.
    Bare { event: i32 },
    /// An event with values.
    Cargo { event: i32, cargo: Cargo },
    /// A [`SEND`](super::SEND) to, or a [`RECEIVE`](super::RECEIVE) from, `rank` of `communicator`.
    Message { event: i32, communicator: i32, rank: i32, tag: i32, size: i32 },
    /// A collective operation.
    Collective { event: i32, root: i32, size: i32 },
    /// `world_rank` is `rank` of `communicator`. `kind` is 0 for the world, 1 for self, 10 when one is freed,
    /// 100 for an intracommunicator, and 1000 for an intercommunicator with groups 101 and 102.
    Communicator { kind: i32, communicator: i32, rank: i32, world_rank: i32, id: [u8; 32] },
    /// A line of source code. The file's name is cut to 39 bytes.
    SourceLocation { location: i32, line: i32, file: String },
    /// The offset of the rank's clock. The times of a finished file are already corrected.
    TimeShift { shift: f64 },
}

/// How a viewer shows a state or an event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Legend {
    /// Cut to 31 bytes.
    pub name: String,
    /// An X11 colour name.
    pub color: String,
    /// Labels and `%` codes for the cargo, cut to 39 bytes. Empty if there is no cargo.
    pub format: String,
}

impl Legend {
    /// Takes the fields.
    pub fn new(name: &str, color: &str, format: &str) -> Self {
        Self { name: name.into(), color: color.into(), format: format.into() }
    }
}

/// An entry of the table at the end of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Communicator {
    /// Any bytes that no other entry has.
    pub id: [u8; 32],
    /// The entry's own index.
    pub index: i32,
    /// 1 for an intracommunicator, 0 for an intercommunicator, 2 and 3 for its groups, and -1 for unknown.
    pub kind: i32,
}

impl Communicator {
    /// The entry that every table starts with.
    pub const WORLD: Self =
        Self { id: *b"\0\0\0\0\0\0\0\0\0\0\0\0world\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0", index: 0, kind: 1 };
}
