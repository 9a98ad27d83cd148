//! What stays, what goes, and in which order it is written.

use std::sync::atomic::{AtomicU8, Ordering};
use std::{io, thread};

use h5glass_cache::{Config, Entry, Error, Flags, Key, Kind, WriteGuard};

use super::{Block, addresses, block, cache_with, key, loads};

#[test]
fn the_least_recently_used_goes_unless_it_has_to_stay() {
    let (cache, disk) = cache_with(Config::fixed(1050));
    cache.insert_pinned(key(1), block(250)).unwrap();
    let held = cache.protect(key(2), loads(250)).unwrap();
    cache.insert(key(3), block(250)).unwrap();
    cache.insert(key(4), block(250)).unwrap();
    cache.get(key(3), loads(0)).unwrap();
    cache.get(key(5), loads(250)).unwrap();
    assert_eq!((addresses(&cache), disk.written()), (vec![1, 2, 3, 5], vec![4]));

    drop(held);
    cache.unpin(1).unwrap();
    cache.get(key(6), loads(1000)).unwrap();
    assert_eq!((addresses(&cache), disk.written()), (vec![6], vec![3, 1]));
}

#[test]
fn a_flush_writes_children_first_and_otherwise_by_address() {
    let (cache, disk) = cache_with(Config::default());
    cache.insert_with(key(0), block(8), Flags::FLUSH_LAST).unwrap();
    [9, 1, 2, 7, 5].into_iter().for_each(|address| cache.insert(key(address), block(8)).unwrap());
    cache.get(key(4), loads(8)).unwrap();
    for (parent, child) in [(1, 4), (4, 9), (1, 7), (7, 9)] {
        cache.create_flush_dependency(parent, child).unwrap();
    }
    for (parent, child) in [(9, 1), (1, 1), (1, 4)] {
        assert!(matches!(cache.create_flush_dependency(parent, child), Err(Error::Dependency { .. })));
    }
    cache.flush().unwrap();
    assert_eq!(disk.written(), [9, 7, 1, 2, 5, 0]);
    assert!(!cache.has_dirty());
}

#[test]
fn eviction_writes_children_first_even_if_they_are_newer() {
    let (cache, disk) = cache_with(Config::fixed(1024));
    (1..=3).for_each(|address| cache.insert(key(address), block(300)).unwrap());
    cache.create_flush_dependency(1, 2).unwrap();
    cache.create_flush_dependency(2, 3).unwrap();
    cache.get(key(9), loads(1000)).unwrap();
    assert_eq!((addresses(&cache), disk.written()), (vec![9], vec![3, 2, 1]));
}

#[test]
fn a_very_long_chain_of_dependencies_needs_no_stack() {
    let (cache, disk) = cache_with(Config::default());
    (0..50_000).for_each(|address| cache.insert(key(address), block(1)).unwrap());
    (1..50_000).rev().for_each(|child| cache.create_flush_dependency(child - 1, child).unwrap());
    cache.flush().unwrap();
    assert!(disk.written().into_iter().eq((0..50_000).rev()));
    cache.evict().unwrap();
    assert!(addresses(&cache).is_empty());
}

#[test]
fn a_write_guard_excludes_others_and_spares_snapshots() {
    let (cache, _) = cache_with(Config::default());
    let snapshot = cache.get(key(1), loads(2)).unwrap();
    let untouched = cache.protect_mut(key(1), loads(0)).unwrap();
    assert!(matches!(cache.get(key(1), loads(0)), Err(Error::Protected(1))));
    assert!(matches!(cache.expunge(1), Err(Error::Protected(1))));
    drop(untouched);
    assert!(!cache.has_dirty());

    cache.protect_mut(key(1), loads(0)).unwrap().0.push(7);
    assert_eq!((&snapshot.0[..], &cache.get(key(1), loads(0)).unwrap().0[..]), (&[0, 0][..], &[0, 0, 7][..]));
    assert_eq!(cache.stats().dirty.bytes, 3);

    let reader = cache.protect(key(1), loads(0)).unwrap();
    assert!(matches!(cache.protect_mut(key(1), loads(0)), Err(Error::Protected(1))));
    drop(reader);
    WriteGuard::delete(cache.protect_mut(key(1), loads(0)).unwrap());
    assert!(!cache.contains(1) && !cache.has_dirty());
}

#[derive(Debug, Default)]
struct Counter(AtomicU8);

impl Entry for Counter {
    fn image_len(&self) -> usize {
        1
    }

    fn serialize(&self, image: &mut Vec<u8>) -> io::Result<()> {
        image.push(self.0.fetch_add(1, Ordering::Relaxed));
        Ok(())
    }
}

#[test]
fn one_address_with_two_meanings_is_an_error() {
    let (cache, _) = cache_with(Config::default());
    cache.insert(key(1), block(8)).unwrap();
    let other_kind = Key::new(1, Kind::new(6, "other"), None);
    assert!(matches!(cache.get(other_kind, loads(8)), Err(Error::WrongKind { found: "block", .. })));
    assert!(matches!(cache.get(key(1), || Ok(Counter::default())), Err(Error::WrongKind { .. })));
    assert!(matches!(cache.insert(key(1), block(8)), Err(Error::Occupied(1))));
    // The load itself brings in something else at its address.
    let load = || cache.get(key(2), loads(8)).map(|_| Counter::default());
    assert!(matches!(cache.get(key(2), load), Err(Error::WrongKind { .. })));
}

#[test]
fn a_prepared_image_is_written_unless_it_is_discarded() {
    let (cache, disk) = cache_with(Config::default());
    cache.insert(key(1), Counter::default()).unwrap();
    cache.insert(key(2), Counter::default()).unwrap();
    cache.mark_serialized(1).unwrap();
    cache.mark_serialized(2).unwrap();
    cache.mark_unserialized(2).unwrap();
    cache.flush().unwrap();
    assert_eq!(*disk.blocks.lock().unwrap(), [(1, vec![0]), (2, vec![1])].into());
}

#[test]
fn a_failed_write_loses_nothing() {
    let (cache, disk) = cache_with(Config::fixed(1024));
    cache.insert(key(1), block(900)).unwrap();
    disk.is_broken.store(true, Ordering::Relaxed);
    assert!(matches!(cache.insert(key(2), block(900)), Err(Error::WriteBack { address: 1, .. })));
    assert!(cache.flush().is_err());
    disk.is_broken.store(false, Ordering::Relaxed);
    cache.flush().unwrap();
    assert_eq!((addresses(&cache), disk.written()), (vec![1], vec![1]));
}

#[test]
fn evicting_a_tag_leaves_the_others() {
    let (cache, disk) = cache_with(Config::default());
    [10, 11, 20].into_iter().for_each(|address| cache.insert(key(address), block(8)).unwrap());
    cache.evict_tagged(1).unwrap();
    assert_eq!((addresses(&cache), disk.written()), (vec![20], vec![10, 11]));
}

#[test]
fn threads_share_a_cache_that_is_too_small() {
    let (cache, _) = cache_with(Config::fixed(1024));
    thread::scope(|scope| {
        for stride in [1, 3, 7, 11] {
            let cache = &cache;
            scope.spawn(move || {
                for address in (0..5000).map(|step| step * stride % 40) {
                    let value = cache.get(key(address), || Ok::<_, Error>(Block(vec![address as u8; 64])));
                    assert_eq!(value.unwrap().0[0], address as u8);
                }
            });
        }
    });
    let stats = cache.stats();
    assert_eq!((stats.total.hits + stats.total.misses, stats.index.peak_bytes), (20_000, 1024));
}

#[test]
fn an_update_reaches_the_disk_and_only_its_own_snapshot() {
    let (cache, disk) = cache_with(Config::fixed(2000));
    let [mut updated, other] = [(); 2].map(|()| cache.get(key(1), loads(2)).unwrap());
    cache.update(key(1), &mut updated, loads(9), |block| block.0.push(7)).unwrap();
    assert_eq!((&updated.0[..], &other.0[..]), (&[0, 0, 7][..], &[0, 0][..]));
    assert_eq!(cache.get(key(1), loads(9)).unwrap(), updated);
    // An entry that is not in the cache is loaded, whatever the snapshot holds.
    cache.update(key(2), &mut updated, loads(1), |block| block.0.push(8)).unwrap();
    cache.flush().unwrap();
    assert_eq!(*disk.blocks.lock().unwrap(), [(1, vec![0, 0, 7]), (2, vec![0, 8])].into());
}
