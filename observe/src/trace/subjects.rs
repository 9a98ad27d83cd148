//! Works out which files and objects a trace speaks of.
//!
//! Events name an object by an open and an address, often before the event that gives its path. So each
//! such pair gets a slot, and at the end the slots with one path become one object.

use rustc_hash::FxHashMap;

use super::{Chunks, FileFacts, Object};
use crate::schema::NO_OBJECT;

#[derive(Default)]
struct Open {
    rank: i32,
    path: Option<String>,
    in_memory: bool,
    team: u64,
    stripe: u64,
    /// Hits, misses and capacity.
    cache: [u64; 3],
}

struct Slot {
    open: u32,
    address: u64,
    facts: Object,
}

#[derive(Default)]
pub(super) struct Subjects {
    opens: Vec<Open>,
    open_numbers: FxHashMap<(i32, u32), u32>,
    slots: Vec<Slot>,
    slot_numbers: FxHashMap<(u32, u64), u32>,
    /// The paths that listings of groups have shown.
    listed: FxHashMap<(u32, u64), String>,
}

impl Subjects {
    pub fn open(&mut self, rank: i32, number: u32) -> u32 {
        *self.open_numbers.entry((rank, number)).or_insert_with(|| {
            self.opens.push(Open { rank, ..Open::default() });
            self.opens.len() as u32 - 1
        })
    }

    /// A rank that is one process after another uses its numbers again.
    pub fn name_open(&mut self, rank: i32, number: u32, path: String) {
        self.open_numbers.remove(&(rank, number));
        let open = self.open(rank, number);
        self.opens[open as usize].path =
            Some(if path.is_empty() { "(a file without a path)".into() } else { path });
    }

    pub fn keep_in_memory(&mut self, open: u32) {
        self.opens[open as usize].in_memory = true;
    }

    pub fn share(&mut self, open: u32, ranks: u64) {
        self.opens[open as usize].team = ranks;
    }

    pub fn stripe(&mut self, open: u32, bytes: u64) {
        self.opens[open as usize].stripe = bytes;
    }

    pub fn count_cache(&mut self, open: u32, counts: [u64; 3]) {
        self.opens[open as usize].cache = counts;
    }

    pub fn slot(&mut self, open: u32, address: u64) -> u32 {
        *self.slot_numbers.entry((open, address)).or_insert_with(|| {
            self.slots.push(Slot { open, address, facts: Object::default() });
            self.slots.len() as u32 - 1
        })
    }

    pub fn forget(&mut self, open: u32, address: u64) {
        self.slot_numbers.remove(&(open, address));
        self.listed.remove(&(open, address));
    }

    pub fn link(&mut self, open: u32, group: u64, name: &str, address: u64) {
        /// Groups can nest so deeply that their paths would fill the memory.
        const LONGEST_PATH: usize = 4096;
        let group = self.slot(open, group);
        let parent = &self.slots[group as usize].facts.path;
        if (1..LONGEST_PATH).contains(&parent.len()) {
            self.listed
                .entry((open, address))
                .or_insert_with(|| format!("{}/{name}", parent.trim_end_matches('/')));
        }
    }

    /// An object with several paths keeps the first.
    pub fn name_slot(&mut self, open: u32, address: u64, path: String) -> u32 {
        let slot = self.slot(open, address);
        let path = self.listed.get(&(open, address)).filter(|_| path.is_empty()).cloned().unwrap_or(path);
        let facts = self.facts(slot);
        facts.opens += 1;
        if facts.path.is_empty() {
            facts.path = path;
        }
        slot
    }

    pub fn facts(&mut self, slot: u32) -> &mut Object {
        &mut self.slots[slot as usize].facts
    }

    pub fn chunks(&mut self, slot: u32) -> &mut Chunks {
        self.facts(slot).chunks.get_or_insert_default()
    }

    /// The files, the objects, and the object of each slot.
    pub fn finish(mut self) -> (Vec<FileFacts>, Vec<Object>, Vec<u32>) {
        let (files, file_of_open) = self.merge_opens();
        let mut known_paths = FxHashMap::default();
        for slot in &mut self.slots {
            slot.facts.file = file_of_open[slot.open as usize];
            if slot.facts.path.is_empty()
                && let Some(listed) = self.listed.remove(&(slot.open, slot.address))
            {
                slot.facts.path = listed;
            }
            if !slot.facts.path.is_empty() {
                known_paths.entry((slot.facts.file, slot.address)).or_insert_with(|| slot.facts.path.clone());
            }
        }
        let (mut objects, mut numbers) = (Vec::<Object>::new(), FxHashMap::default());
        let merge = |Slot { address, mut facts, .. }| {
            if facts.path.is_empty() && address != NO_OBJECT {
                let known = known_paths.get(&(facts.file, address)).cloned();
                facts.path = known.unwrap_or_else(|| format!("(object at {address:#x})"));
            }
            let number = *numbers.entry((facts.file, facts.path.clone())).or_insert(objects.len());
            match objects.get_mut(number) {
                Some(object) => absorb(object, facts),
                None => objects.push(facts),
            }
            number as u32
        };
        let object_of_slot = self.slots.into_iter().map(merge).collect();
        (files, objects, object_of_slot)
    }

    fn merge_opens(&self) -> (Vec<FileFacts>, Vec<u32>) {
        let (mut files, mut numbers, mut opens) = (Vec::new(), FxHashMap::default(), FxHashMap::default());
        let merge = |open: &Open| {
            let path = open.path.clone().unwrap_or_else(|| "(unknown file)".into());
            let number = *numbers.entry(path.clone()).or_insert_with(|| {
                files.push(FileFacts { path, in_memory: true, ..FileFacts::default() });
                files.len() - 1
            });
            let (file, by_rank) = (&mut files[number], opens.entry((number, open.rank)).or_insert(0));
            file.ranks += u64::from(*by_rank == 0);
            *by_rank += 1;
            (file.team, file.stripe) = (file.team.max(open.team), file.stripe.max(open.stripe));
            file.in_memory &= open.in_memory;
            file.opens = file.opens.max(*by_rank);
            file.cache_hits = file.cache_hits.saturating_add(open.cache[0]);
            file.cache_misses = file.cache_misses.saturating_add(open.cache[1]);
            file.cache_capacity = file.cache_capacity.max(open.cache[2]);
            number as u32
        };
        let file_of_open = self.opens.iter().map(merge).collect();
        (files, file_of_open)
    }
}

fn absorb(object: &mut Object, later: Object) {
    object.opens += later.opens;
    object.conversion = later.conversion.or(object.conversion.take());
    object.fallback = later.fallback.or(object.fallback.take());
    let Some(mut later) = later.chunks else { return };
    if let Some(mut earlier) = object.chunks.take() {
        earlier.touches.append(&mut later.touches);
        for (sides, count) in later.selections.drain() {
            *earlier.selections.entry(sides).or_default() += count;
        }
        for (rank, count) in std::mem::take(&mut later.shared) {
            *earlier.shared.entry(rank).or_default() += count;
        }
        if later.chunk.is_empty() {
            later = earlier;
        } else {
            (later.touches, later.selections, later.shared) =
                (earlier.touches, earlier.selections, earlier.shared);
        }
    }
    object.chunks = Some(later);
}
