//! The events alone are enough to rebuild the cache's contents, and no value is ever lost.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use h5glass_cache::{Cache, Config, Error, Event, Flags, Key, WriteGuard};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Block, Disk, cache_with, key, listen};

#[derive(Debug)]
struct Known {
    key: Key,
    size: usize,
    guards: u32,
    pins: u32,
    dirty: bool,
    serialized: bool,
}

/// What a reader of the events knows.
#[derive(Default)]
struct Replica {
    entries: BTreeMap<u64, Known>,
    dependencies: BTreeSet<(u64, u64)>,
}

impl Replica {
    fn at(&mut self, address: u64) -> &mut Known {
        self.entries.get_mut(&address).unwrap()
    }

    fn set_dirty(&mut self, address: u64, dirty: bool) {
        let known = self.at(address);
        (known.dirty, known.serialized) = (dirty, false);
    }

    fn add(&mut self, key: Key, size: usize, pins: u32, dirty: bool) {
        assert!(
            self.entries
                .insert(key.address, Known { key, size, guards: 0, pins, dirty, serialized: false })
                .is_none()
        );
    }

    fn children(&self, parent: u64) -> Vec<u64> {
        self.dependencies.range((parent, 0)..(parent + 1, 0)).map(|&(_, child)| child).collect()
    }

    fn is_clean_below(&self, parent: u64) -> bool {
        self.children(parent)
            .into_iter()
            .all(|child| !self.entries[&child].dirty && self.is_clean_below(child))
    }

    fn apply(&mut self, event: Event) {
        match event {
            Event::Insert { key, flags, size } => {
                self.add(key, size, flags.contains(Flags::PIN).into(), true)
            }
            Event::Load { key, size } => self.add(key, size, 0, false),
            Event::Hit { key } => assert!(self.entries.contains_key(&key.address)),
            Event::Miss { key } => assert!(!self.entries.contains_key(&key.address)),
            Event::Protect { key, .. } => self.at(key.address).guards += 1,
            Event::Unprotect { key, flags } => {
                self.at(key.address).guards -= 1;
                if flags.contains(Flags::DELETED) {
                    self.entries.remove(&key.address);
                } else if flags.contains(Flags::DIRTIED) {
                    self.set_dirty(key.address, true);
                }
            }
            Event::Dirty { address } => self.set_dirty(address, true),
            Event::Clean { address } => self.set_dirty(address, false),
            Event::Serialized { address } => self.at(address).serialized = true,
            Event::Unserialized { address } => self.at(address).serialized = false,
            Event::Pin { address } => self.at(address).pins += 1,
            Event::Unpin { address } => self.at(address).pins -= 1,
            Event::Resize { address, new_size } => {
                self.at(address).size = new_size;
                self.set_dirty(address, true);
            }
            Event::Move { from, to } => {
                let mut known = self.entries.remove(&from.address).unwrap();
                known.key.address = to;
                assert!(self.entries.insert(to, known).is_none());
                self.set_dirty(to, true);
                let moved = |address| if address == from.address { to } else { address };
                self.dependencies =
                    self.dependencies.iter().map(|&(parent, child)| (moved(parent), moved(child))).collect();
            }
            Event::CreateFlushDependency { parent, child } => {
                assert!(self.dependencies.insert((parent, child)))
            }
            Event::DestroyFlushDependency { parent, child } => {
                assert!(self.dependencies.remove(&(parent, child)))
            }
            Event::Expunge { key: Key { address, .. } } | Event::Remove { address } => {
                assert_eq!(self.entries.remove(&address).unwrap().guards, 0);
            }
            Event::WriteBack { key, .. } => {
                assert!(self.at(key.address).dirty && self.is_clean_below(key.address));
                self.set_dirty(key.address, false);
            }
            Event::EvictEntry { key, size } => {
                let known = self.entries.remove(&key.address).unwrap();
                assert_eq!((known.size, known.guards, known.pins, known.dirty), (size, 0, 0, false));
            }
            Event::Flush => assert!(self.entries.values().all(|known| !known.dirty)),
            _ => {}
        }
    }

    fn check(&self, cache: &Cache) {
        let ours = self.entries.iter().map(|(&address, known)| {
            (
                known.key,
                known.size,
                [known.guards > 0, known.pins > 0, known.dirty, known.serialized],
                self.children(address),
            )
        });
        let theirs = cache.dump().entries.into_iter().map(|entry| {
            (
                entry.key,
                entry.size,
                [entry.protected, entry.pinned, entry.dirty, entry.serialized],
                entry.children,
            )
        });
        assert_eq!(ours.collect::<Vec<_>>(), theirs.collect::<Vec<_>>());
        let bytes = |counts: fn(&Known) -> bool| {
            self.entries.values().filter(|known| counts(known)).map(|known| known.size).sum::<usize>()
        };
        let stats = cache.stats();
        assert_eq!(
            [stats.index.bytes, stats.dirty.bytes, stats.pinned.bytes, stats.protected.bytes],
            [
                bytes(|_| true),
                bytes(|known| known.dirty),
                bytes(|known| known.pins > 0),
                bytes(|known| known.guards > 0)
            ]
        );
    }
}

/// What the disk holds. It starts with a block at every address.
fn stored(disk: &Disk, address: u64) -> Block {
    Block(disk.blocks.lock().unwrap().get(&address).cloned().unwrap_or(vec![0; 150]))
}

/// Operations that fail are part of the test: they must change nothing.
fn run(steps: Vec<(u8, u64, u64, usize)>) {
    let small =
        Config { initial_size: 1024, min_size: 1024, max_size: 2000, epoch_length: 100, ..Config::default() };
    let (cache, disk) = cache_with(Config { min_clean_fraction: 0.2, epochs_before_eviction: 1, ..small });
    let events = listen(&cache);
    let (mut replica, mut readers, mut writers) = (Replica::default(), Vec::new(), Vec::new());
    // The value of each address that has been given one and has not been dropped on purpose.
    let mut values = HashMap::<u64, Block>::new();
    for (number, (operation, address, other, size)) in steps.into_iter().enumerate() {
        let load = || Ok::<_, Error>(stored(&disk, address));
        let fresh = Block(vec![number as u8; size]);
        let _ = match operation {
            0..4 => cache
                .get(key(address), load)
                .map(|value| assert!(values.get(&address).is_none_or(|known| *known == *value))),
            4 => cache.protect(key(address), load).map(|guard| readers.push(guard)),
            5..8 => cache.protect_mut(key(address), load).map(|mut guard| {
                *guard = fresh.clone();
                values.insert(address, fresh);
                writers.extend((operation == 5).then_some(guard));
            }),
            8 | 9 => {
                readers.clear();
                writers.clear();
                Ok(())
            }
            10 | 11 => {
                let flags = if other < 3 { Flags::PIN } else { Flags::empty() };
                cache
                    .insert_with(key(address), fresh.clone(), flags)
                    .map(|()| drop(values.insert(address, fresh)))
            }
            12 => cache.pin(address),
            13 | 14 => cache.unpin(address),
            15 => cache.mark_dirty(address),
            16 => cache.mark_clean(address).map(|()| drop(values.remove(&address))),
            17 => cache.mark_serialized(address),
            18 => cache.mark_unserialized(address),
            19 => cache.resize(address),
            20 => cache.move_entry(key(address), other).map(|()| {
                values.remove(&other);
                let moved = values.remove(&address);
                values.extend(moved.map(|value| (other, value)));
            }),
            21 => cache.expunge(address).map(|_| drop(values.remove(&address))),
            22 => cache.remove(address),
            23 => cache
                .protect_mut(key(address), load)
                .map(WriteGuard::delete)
                .map(|()| drop(values.remove(&address))),
            24..31 => cache.create_flush_dependency(address, other),
            31 => cache.destroy_flush_dependency(address, other),
            32 => cache.flush(),
            _ => cache.evict(),
        };
        events().into_iter().for_each(|event| replica.apply(event));
        replica.check(&cache);
    }
    drop((readers, writers));
    cache.flush().unwrap();
    assert!(values.iter().all(|(&address, value)| stored(&disk, address) == *value));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn replaying_the_events_reproduces_the_cache(steps in vec((0..34u8, 0..14u64, 0..14u64, 1..400usize), 1..900)) {
        run(steps);
    }
}
