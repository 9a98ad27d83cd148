//! How much room to leave in a new object header. Programs make objects in series, and fill each alike.

use crate::format::Address;

/// A wrong guess wastes at most this many bytes.
const MOST_ROOM: usize = 1024;

/// The latest groups, or the latest datasets.
#[derive(Debug, Default)]
pub(crate) struct Series {
    newest: Address,
    /// The bytes of messages that were added to the newest, and to the one before.
    added: [usize; 2],
}

impl Series {
    /// What both of the last two have needed.
    pub fn expected_room(&self) -> usize {
        self.added[0].min(self.added[1]).min(MOST_ROOM)
    }

    pub fn created(&mut self, header: Address) {
        *self = Self { newest: header, added: [0, self.added[0]] };
    }

    pub fn grew(&mut self, header: Address, len: usize) {
        if header == self.newest {
            self.added[0] = self.added[0].saturating_add(len);
        }
    }
}
