//! What reaches a driver through the layers, and in which order.

use std::io;
use std::sync::{Arc, Mutex};

use h5glass_vfd::{Cause, Core, Driver, Flavor, Gather, Label, ReadRequest, WriteRequest, runs};
use proptest::prelude::*;

use super::DATA;

const EVICTED: Label = Label::new(Flavor::Draw, None, Cause::Eviction);

/// Has only the four required methods. While it is `full`, it fails.
#[derive(Debug, Default)]
struct Plain {
    bytes: Core,
    writes: Mutex<Vec<(u64, usize)>>,
    full: Mutex<bool>,
}

impl Plain {
    fn check(&self) -> io::Result<()> {
        if *self.full.lock().unwrap() { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }
}

impl Driver for Plain {
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        self.check().and_then(|()| self.bytes.read_at(at, buf, label))
    }

    fn write_at(&self, at: u64, buf: &[u8], label: Label) -> io::Result<()> {
        self.check()?;
        self.writes.lock().unwrap().push((at, buf.len()));
        self.bytes.write_at(at, buf, label)
    }

    fn len(&self) -> io::Result<u64> {
        self.bytes.len()
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.bytes.set_len(len)
    }
}

#[test]
fn a_write_that_may_not_wait_follows_all_others_and_joins_none() -> io::Result<()> {
    let plain = Arc::new(Plain::default());
    let gather = Gather::new(plain.clone());
    for at in [104, 100, 200] {
        gather.write_batch(&[WriteRequest::unhurried(at, &[1; 4], DATA)])?;
    }
    gather.write_batch(&[8, 0, 4].map(|at| WriteRequest::new(at, &[2; 4], DATA)))?;
    gather.write_batch(&[WriteRequest::unhurried(12, &[3; 4], DATA)])?;
    drop(gather);
    assert_eq!(*plain.writes.lock().unwrap(), [(100, 8), (200, 4), (8, 4), (0, 4), (4, 4)]);
    Ok(())
}

#[test]
fn longer_writes_wait_only_if_they_go_on_from_an_earlier_one() -> io::Result<()> {
    let plain = Arc::new(Plain::default());
    let gather = Gather::new(plain.clone());
    for at in [10, 110, 20, 120, 30, 130, 70] {
        gather.write_batch(&[WriteRequest::unhurried(at * 1000, &[1; 10_000], DATA)])?;
    }
    gather.flush()?;
    let at_once = [(10_000, 10_000), (110_000, 10_000), (70_000, 10_000)];
    assert_eq!(
        *plain.writes.lock().unwrap(),
        [&at_once[..], &[(20_000, 20_000), (120_000, 20_000)]].concat()
    );
    Ok(())
}

#[test]
fn once_gathered_writes_are_lost_nothing_succeeds() -> io::Result<()> {
    let plain = Arc::new(Plain { full: true.into(), ..Plain::default() });
    let gather = Gather::new(plain.clone());
    gather.write_batch(&[WriteRequest::unhurried(0, b"lost", DATA)])?;
    gather.len().unwrap_err();
    *plain.full.lock().unwrap() = false;
    let again = [WriteRequest::unhurried(9, b"x", DATA)];
    for result in
        [gather.read_at(0, &mut [0], DATA), gather.write_batch(&again), gather.flush(), gather.close()]
    {
        assert_eq!(result.unwrap_err().kind(), io::ErrorKind::StorageFull);
    }
    Ok(())
}

#[test]
fn a_write_that_fails_behind_the_caller_is_reported_and_nothing_follows_it() {
    let plain = Arc::new(Plain { full: true.into(), ..Plain::default() });
    let gather = Gather::new(plain.clone()).with_capacity(10).writing_behind();
    let evicted = gather.write_batch(&[WriteRequest::unhurried(0, &[1; 70_000], EVICTED)]);
    assert_eq!(evicted.and(gather.flush()).unwrap_err().kind(), io::ErrorKind::StorageFull);
    *plain.full.lock().unwrap() = false;
    assert!(gather.write_at(0, b"commit", DATA).is_err() && gather.close().is_err());
    assert_eq!(*plain.writes.lock().unwrap(), []);
}

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn writing_behind_changes_nothing_that_a_read_or_a_commit_sees(
        steps in prop::collection::vec((0..12u8, 0..300_000usize, 1..100_000usize), 0..100),
    ) {
        let (plain, mut model) = (Arc::new(Plain::default()), vec![0; 400_000]);
        let gather = Gather::new(plain.clone()).with_capacity(75_000).writing_behind();
        for (number, (action, at, len)) in steps.into_iter().enumerate() {
            let (mut bytes, mut stored) = (vec![number as u8; len], vec![0; model.len()]);
            match action {
                0 => gather.read_at(at as u64, &mut bytes, DATA)?,
                1 => gather.write_at(at as u64, &bytes, DATA)?,
                2 => gather.write_batch(&[WriteRequest::unhurried(at as u64, &bytes, DATA)])?,
                _ => gather.write_batch(&[WriteRequest::unhurried(at as u64, &bytes, EVICTED)])?,
            }
            prop_assert!(action > 0 || bytes == model[at..at + len]);
            model[at..at + len].copy_from_slice(&bytes);
            if action == 1 {
                plain.read_at(0, &mut stored, DATA)?;
                prop_assert!(stored == model);
            }
        }
    }
}

#[test]
fn a_failed_read_can_be_tried_again() -> io::Result<()> {
    let plain = Plain { bytes: Core::from_bytes(b"abcdef".into()), full: true.into(), ..Plain::default() };
    let mut bytes = [9; 3];
    let batch = [ReadRequest::new(2, &mut bytes, DATA)];
    batch[0].put(b"c");
    plain.read_batch(&batch).unwrap_err();
    assert!(!batch[0].is_filled());
    *plain.full.lock().unwrap() = false;
    plain.read_batch(&batch)?;
    assert_eq!(&bytes, b"cde");
    Ok(())
}

#[test]
fn a_run_has_at_most_1024_requests_and_a_mebibyte() {
    let bytes = vec![0; 2 << 20];
    let lengths = |len: usize, count: u64| {
        let batch = Vec::from_iter(
            (0..count).map(|at| WriteRequest::unhurried(at * len as u64, &bytes[..len], DATA)),
        );
        Vec::from_iter(runs(&batch).map(<[_]>::len))
    };
    assert_eq!(lengths(1, 2050), [1024, 1024, 2]);
    assert_eq!(lengths(256 << 10, 9), [4, 4, 1]);
    assert_eq!(lengths(2 << 20, 2), [1, 1]);
}
