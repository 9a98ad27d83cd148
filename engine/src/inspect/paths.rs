//! A path for each object, kept as a tree so that deep groups cost no more than shallow ones.

use rustc_hash::FxHashMap;

/// What stands for the part of a path that is left out.
const ELLIPSIS: &[u8] = b"...";

/// Paths are for people, and a file can make them as long as itself.
const MAX_PATH_LEN: usize = 4096;

#[derive(Clone, Debug, Default)]
pub(super) struct Paths {
    pub root: Option<u64>,
    /// The group in which each object was first found, and its name there.
    links: FxHashMap<u64, (u64, Box<[u8]>)>,
    /// How many more bytes of names to keep.
    pub room: u64,
}

impl Paths {
    pub fn add(&mut self, object: u64, group: u64, name: &[u8]) {
        if self.root == Some(object) {
            return;
        }
        self.links.entry(object).or_insert_with(|| {
            let room = self.room.checked_sub(name.len() as u64).filter(|_| name.len() < MAX_PATH_LEN);
            self.room = room.unwrap_or(self.room);
            (group, if room.is_some() { name } else { ELLIPSIS }.into())
        });
    }

    pub fn of(&self, mut object: u64) -> Option<Vec<u8>> {
        let (mut names, mut len) = (Vec::new(), 0);
        while self.root != Some(object) {
            let (group, name) = self.links.get(&object)?;
            len += 1 + name.len();
            if len > MAX_PATH_LEN {
                break;
            }
            names.push(&name[..]);
            object = *group;
        }
        if len == 0 {
            return Some(b"/".to_vec());
        }
        names.push(if len > MAX_PATH_LEN { ELLIPSIS } else { b"" });
        names.reverse();
        Some(names.join(&b'/'))
    }
}
