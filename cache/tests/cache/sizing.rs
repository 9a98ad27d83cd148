//! The rules by which the capacity adapts.

use h5glass_cache::{Adaptation, Cache, Config, DecreaseMode, Event, FlashMode, IncreaseMode};

use super::{addresses, block, cache_with, key, listen, loads};

fn base() -> Config {
    Config { initial_size: 10_000, min_size: 2000, max_size: 30_000, epoch_length: 100, ..Config::fixed(0) }
}

/// Runs one epoch of 100 reads, and returns its decision and the capacity after it.
fn epoch(cache: &Cache, size: usize, address: impl Fn(u64) -> u64) -> (Adaptation, usize) {
    let events = listen(cache);
    (0..100).for_each(|step| drop(cache.get(key(address(step)), loads(size)).unwrap()));
    let decisions = events().into_iter().filter_map(|event| match event {
        Event::Adapt { decision, new_capacity, .. } => Some((decision, new_capacity)),
        _ => None,
    });
    let [decision] = decisions.collect::<Vec<_>>()[..] else { panic!("an epoch has one decision") };
    assert_eq!(decision.1, cache.stats().capacity);
    decision
}

#[test]
fn a_full_cache_with_a_low_hit_rate_grows_within_its_limits() {
    let (cache, _) = cache_with(Config { incr_mode: IncreaseMode::Threshold, max_increment: 8000, ..base() });
    assert_eq!(epoch(&cache, 10, |step| step), (Adaptation::NotFull, 10_000));
    assert_eq!(epoch(&cache, 500, |step| 100 + step), (Adaptation::Increase, 18_000));
    // A hit rate of exactly 0.9 is not below the threshold.
    assert_eq!(epoch(&cache, 1, |step| 200 + step % 10), (Adaptation::NoChange, 18_000));
    assert_eq!(epoch(&cache, 500, |step| 300 + step), (Adaptation::Increase, 26_000));
    assert_eq!(epoch(&cache, 500, |step| 400 + step), (Adaptation::Increase, 30_000));
    assert_eq!(epoch(&cache, 500, |step| 500 + step), (Adaptation::AtMaxSize, 30_000));
}

#[test]
fn a_cache_that_resists_scans_grows_only_for_what_it_has_had_before() {
    let (cache, _) = cache_with(Config { incr_mode: IncreaseMode::Threshold, ..base() });
    cache.set_resists_scans(true);
    for first in [0, 100, 200] {
        assert_eq!(epoch(&cache, 500, |step| first + step), (Adaptation::NoChange, 10_000));
    }
    assert_eq!(
        epoch(&cache, 500, |step| if step < 20 { 100 + step } else { 300 + step }),
        (Adaptation::Increase, 20_000)
    );
    assert_eq!(epoch(&cache, 500, |step| 400 + step), (Adaptation::NoChange, 20_000));
    cache.set_resists_scans(false);
    assert_eq!(epoch(&cache, 500, |step| 500 + step), (Adaptation::Increase, 30_000));
}

#[test]
fn a_scan_leaves_a_full_cache_as_it_was() {
    let (cache, _) = cache_with(Config::fixed(2000));
    cache.set_resists_scans(true);
    let get = |address, size| assert_eq!(*cache.get(key(address), loads(size)).unwrap(), block(size));
    (0..20).for_each(|address| get(address, 500));
    assert_eq!(addresses(&cache), [0, 1, 2, 3]);
    // What comes back is kept, and so is what is long.
    get(10, 500);
    get(30, 1500);
    assert_eq!(addresses(&cache), [10, 30]);
}

#[test]
fn a_high_hit_rate_shrinks_by_a_factor_within_its_limits() {
    let (cache, _) = cache_with(Config {
        decr_mode: DecreaseMode::Threshold,
        decrement: 0.5,
        max_decrement: 4000,
        ..base()
    });
    assert_eq!(epoch(&cache, 10, |_| 1), (Adaptation::NoChange, 10_000));
    for capacity in [6000, 3000, 2000] {
        assert_eq!(epoch(&cache, 10, |_| 1), (Adaptation::Decrease, capacity));
    }
    assert_eq!(epoch(&cache, 10, |_| 1), (Adaptation::AtMinSize, 2000));
}

#[test]
fn unused_entries_age_out_and_the_capacity_follows() {
    let config =
        Config { decr_mode: DecreaseMode::AgeOut, epochs_before_eviction: 2, empty_reserve: 0.25, ..base() };
    let (cache, disk) = cache_with(config);
    cache.insert(key(1), block(4000)).unwrap();
    cache.insert_pinned(key(2), block(2000)).unwrap();
    for _ in 0..2 {
        assert_eq!(epoch(&cache, 1000, |_| 3), (Adaptation::NoChange, 10_000));
    }
    assert_eq!(epoch(&cache, 1000, |_| 3), (Adaptation::Decrease, 4000));
    assert_eq!((addresses(&cache), disk.written()), (vec![2, 3], vec![1]));
}

#[test]
fn ageing_out_with_a_threshold_waits_for_a_high_hit_rate() {
    let (cache, _) = cache_with(Config {
        decr_mode: DecreaseMode::AgeOutWithThreshold,
        epochs_before_eviction: 1,
        ..base()
    });
    for address in 0..3 {
        assert_eq!(epoch(&cache, 100, |_| address), (Adaptation::NoChange, 10_000));
    }
    assert_eq!(epoch(&cache, 100, |_| 2), (Adaptation::Decrease, 2000));
    assert_eq!(addresses(&cache), [2]);
}

#[test]
fn a_large_arrival_or_growth_makes_room_at_once() {
    let (cache, _) =
        cache_with(Config { flash_incr_mode: FlashMode::AddSpace, flash_multiple: 2.0, ..base() });
    cache.get(key(1), loads(9000)).unwrap();
    assert_eq!(cache.stats().capacity, 10_000);
    cache.get(key(2), loads(3000)).unwrap();
    assert_eq!(cache.stats().capacity, 14_000);
    // Growth counts from exactly a quarter of the capacity, and an arrival only above it.
    cache.protect_mut(key(2), loads(0)).unwrap().0.resize(6500, 0);
    assert_eq!((cache.stats().capacity, addresses(&cache)), (17_000, vec![1, 2]));
    cache.get(key(3), loads(4250)).unwrap();
    assert_eq!((cache.stats().capacity, addresses(&cache)), (17_000, vec![2, 3]));
    cache.get(key(4), loads(29_000)).unwrap();
    assert_eq!(cache.stats().capacity, 30_000);
}

#[test]
fn a_share_of_the_cache_is_kept_clean() {
    let (cache, disk) = cache_with(Config { min_clean_fraction: 0.2, ..base() });
    (0..10).for_each(|address| cache.insert(key(address), block(1000)).unwrap());
    assert_eq!((disk.written(), cache.stats().index.entries), (vec![0, 1, 2], 10));
}

#[test]
fn without_evictions_everything_stays() {
    let (cache, disk) = cache_with(Config { evictions_enabled: false, ..base() });
    (0..50).for_each(|address| cache.insert(key(address), block(1000)).unwrap());
    assert_eq!((disk.written(), cache.stats().index.bytes), (vec![], 50_000));
}

#[test]
fn settings_out_of_range_are_refused_by_name() {
    let usual = Config::default();
    let (cache, _) = cache_with(usual);
    for (name, config) in [
        ("max_size", Config { max_size: (128 << 20) + 1, ..usual }),
        ("min_size", Config { min_size: 1023, ..usual }),
        ("initial_size", Config { initial_size: 4096, ..usual }),
        ("min_clean_fraction", Config { min_clean_fraction: f64::NAN, ..usual }),
        ("epoch_length", Config { epoch_length: 99, ..usual }),
        ("increment", Config { increment: 0.9, ..usual }),
        ("flash_multiple", Config { flash_multiple: 11.0, ..usual }),
        ("epochs_before_eviction", Config { epochs_before_eviction: 0, ..usual }),
        ("lower_hr_threshold", Config { lower_hr_threshold: 0.999, ..usual }),
        ("evictions", Config { evictions_enabled: false, ..usual }),
    ] {
        assert!(cache.set_config(config).unwrap_err().to_string().contains(name), "{name}");
    }
    assert_eq!(cache.config(), usual);
}
