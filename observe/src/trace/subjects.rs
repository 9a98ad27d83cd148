//! Works out which files and objects a trace speaks of.
//!
//! Events name an object by an open and an address, often before the event that gives its path. So each
//! such pair gets a slot, and at the end the slots with one address or one path become one object.

use std::mem::take;

use rustc_hash::FxHashMap;

use super::{Dataset, FileFacts, Object};
use crate::schema::{Language, NO_OBJECT};

#[derive(Default)]
pub(super) struct Open {
    rank: i32,
    path: Option<String>,
    language: Language,
    /// The path without links, and its file system.
    pub place: Option<(String, String)>,
    pub hints: Vec<String>,
    pub creates: bool,
    /// With counters alone, how many opens it stands for.
    pub count: u64,
    pub in_memory: bool,
    pub team: u64,
    pub stripe: u64,
    /// Hits, misses and capacity.
    pub cache: [u64; 3],
    /// Where the last read and the last write ended.
    pub ends: [Option<u64>; 2],
}

struct Slot {
    open: u32,
    address: u64,
    is_deleted: bool,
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
    pub fn name_open(&mut self, rank: i32, number: u32, path: String, language: Language) {
        self.open_numbers.remove(&(rank, number));
        let open = self.open(rank, number);
        self.opens[open as usize].language = language;
        self.opens[open as usize].path =
            Some(if path.is_empty() { "(a file without a path)".into() } else { path });
    }

    pub fn of_open(&mut self, open: u32) -> &mut Open {
        &mut self.opens[open as usize]
    }

    pub fn slot(&mut self, open: u32, address: u64) -> u32 {
        *self.slot_numbers.entry((open, address)).or_insert_with(|| {
            self.slots.push(Slot { open, address, is_deleted: false, facts: Object::default() });
            self.slots.len() as u32 - 1
        })
    }

    pub fn forget(&mut self, open: u32, address: u64) {
        if let Some(slot) = self.slot_numbers.remove(&(open, address)) {
            self.slots[slot as usize].is_deleted = true;
        }
        self.listed.remove(&(open, address));
    }

    pub fn link(&mut self, open: u32, group: u64, name: &str, address: u64) {
        /// Groups can nest so deeply that their paths would fill the memory.
        const LONGEST_PATH: usize = 4096;
        let group = (group != NO_OBJECT).then(|| self.slot(open, group));
        let parent = group.map_or("/", |group| &self.slots[group as usize].facts.path);
        if (1..LONGEST_PATH).contains(&parent.len()) {
            self.listed.entry((open, address)).or_insert_with(|| {
                format!("{}/{}", parent.trim_end_matches('/'), name.trim_start_matches('/'))
            });
        }
    }

    /// An object with several paths keeps the first.
    pub fn name_slot(&mut self, open: u32, address: u64, path: String) -> u32 {
        let slot = self.slot(open, address);
        let path = self.listed.get(&(open, address)).filter(|_| path.is_empty()).cloned().unwrap_or(path);
        let facts = self.facts(slot);
        if facts.path.is_empty() {
            facts.path = path;
        }
        slot
    }

    pub fn facts(&mut self, slot: u32) -> &mut Object {
        &mut self.slots[slot as usize].facts
    }

    pub fn dataset(&mut self, slot: u32) -> &mut Dataset {
        self.facts(slot).dataset.get_or_insert_default()
    }

    /// The files, the objects, and the object of each slot.
    pub fn finish(mut self) -> (Vec<FileFacts>, Vec<Object>, Vec<u32>) {
        let (files, file_of_open) = self.merge_opens();
        // An address stays one object's until that is deleted or its file is created again.
        let (mut deletions, mut first_paths, mut identities) =
            (FxHashMap::default(), FxHashMap::default(), Vec::new());
        for slot in &mut self.slots {
            let ((file, creations), rank) =
                (file_of_open[slot.open as usize], self.opens[slot.open as usize].rank);
            let deleted = deletions.entry((file, creations, slot.address, rank)).or_insert(0);
            let identity = (file, creations, slot.address, *deleted);
            *deleted += u64::from(slot.is_deleted);
            let path = Some(take(&mut slot.facts.path)).filter(|path| !path.is_empty());
            if let Some(path) = path.or_else(|| self.listed.remove(&(slot.open, slot.address))) {
                first_paths.entry(identity).or_insert(path);
            }
            identities.push(identity);
        }
        let (mut objects, mut numbers) = (Vec::<Object>::new(), FxHashMap::default());
        let merge = |(Slot { address, mut facts, .. }, identity): (Slot, &(u32, _, _, _))| {
            facts.file = identity.0;
            if address != NO_OBJECT {
                let known = first_paths.get(identity).cloned();
                facts.path = known.unwrap_or_else(|| format!("(object at {address:#x})"));
            }
            let number = *numbers.entry((facts.file, facts.path.clone())).or_insert(objects.len());
            match objects.get_mut(number) {
                Some(object) => absorb(object, facts),
                None => objects.push(facts),
            }
            number as u32
        };
        let object_of_slot = self.slots.into_iter().zip(&identities).map(merge).collect();
        (files, objects, object_of_slot)
    }

    /// The files, and for each open its file and how often its rank had created that.
    fn merge_opens(&self) -> (Vec<FileFacts>, Vec<(u32, u64)>) {
        let (mut files, mut numbers, mut by_rank) = (Vec::new(), FxHashMap::default(), FxHashMap::default());
        let places =
            self.opens.iter().filter_map(|open| Some((open.path.as_ref()?, &open.place.as_ref()?.0)));
        let places = FxHashMap::from_iter(places);
        let merge = |open: &Open| {
            let path = open.path.clone().unwrap_or_else(|| "(unknown file)".into());
            // An open that failed has no place of its own.
            let real = open.place.as_ref().map(|place| &place.0).or(places.get(&path).copied());
            let number = *numbers.entry(real.unwrap_or(&path).clone()).or_insert_with(|| {
                files.push(FileFacts { path, in_memory: true, ..FileFacts::default() });
                files.len() - 1
            });
            let (file, (opens, creations)) =
                (&mut files[number], by_rank.entry((number, open.rank)).or_insert((0_u64, 0)));
            file.ranks += u64::from(*opens == 0);
            (*opens, *creations) =
                (opens.saturating_add(open.count.max(1)), *creations + u64::from(open.creates));
            (file.team, file.stripe) = (file.team.max(open.team), file.stripe.max(open.stripe));
            (file.opens, file.language) = (file.opens.max(*opens), open.language);
            file.in_memory &= open.in_memory;
            open.place.iter().for_each(|(_, kind)| file.file_system.clone_from(kind));
            if !open.hints.is_empty() {
                file.hints.clone_from(&open.hints);
            }
            file.cache_hits = file.cache_hits.saturating_add(open.cache[0]);
            file.cache_misses = file.cache_misses.saturating_add(open.cache[1]);
            file.cache_capacity = file.cache_capacity.max(open.cache[2]);
            (number as u32, *creations)
        };
        let file_of_open = self.opens.iter().map(merge).collect();
        (files, file_of_open)
    }
}

fn absorb(object: &mut Object, later: Object) {
    object.conversion = later.conversion.or(object.conversion.take());
    object.left_out_bytes = object.left_out_bytes.saturating_add(later.left_out_bytes);
    object.fallback = later.fallback.or(object.fallback.take());
    let Some(mut later) = later.dataset else { return };
    if let Some(mut earlier) = object.dataset.take() {
        earlier.touches.append(&mut later.touches);
        earlier.accesses.append(&mut later.accesses);
        earlier.uses = std::array::from_fn(|how| earlier.uses[how].saturating_add(later.uses[how]));
        for (rank, count) in take(&mut later.shared) {
            *earlier.shared.entry(rank).or_default() += count;
        }
        let Dataset { touches, accesses, uses, shared, .. } = &mut *earlier;
        let (touches, accesses, uses, shared) = (take(touches), take(accesses), *uses, take(shared));
        let described = if later.element_bytes == 0 { earlier } else { later };
        later = Box::new(Dataset { touches, accesses, uses, shared, ..*described });
    }
    object.dataset = Some(later);
}
