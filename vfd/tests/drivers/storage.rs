//! Sec2 and Core hold the bytes that a vector would.

use std::io::ErrorKind;
use std::sync::Arc;

use h5glass_vfd::{
    Access, Core, CoreOptions, Driver, Gather, Lock, ReadAhead, ReadRequest, Sec2, WriteRequest,
};
use proptest::collection::vec;
use proptest::prelude::*;

use super::{DATA, HEADER, seeded};

#[derive(Clone, Debug)]
enum Step {
    Write(Vec<(u64, usize)>),
    Read(Vec<(u64, usize)>),
    SetLen(usize),
    Flush,
}

/// Extents that touch, overlap, or have gaps.
fn extents() -> impl Strategy<Value = Vec<(u64, usize)>> {
    let gap = prop_oneof![4 => Just(0i64), 2 => -300..300i64];
    (0..6000u64, vec((gap, 0..200usize), 1..8)).prop_map(|(mut end, parts)| {
        let place = |(gap, len): (i64, usize)| {
            let at = end.saturating_add_signed(gap);
            end = at + len as u64;
            (at, len)
        };
        parts.into_iter().map(place).collect()
    })
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        3 => extents().prop_map(Step::Write),
        3 => extents().prop_map(Step::Read),
        1 => (0..9000usize).prop_map(Step::SetLen),
        1 => Just(Step::Flush),
    ]
}

fn check_reads(driver: &dyn Driver, extents: &[(u64, usize)], model: &[u8]) {
    let mut buffers: Vec<_> = extents.iter().map(|&(_, len)| vec![0xee; len]).collect();
    let requests =
        extents.iter().zip(&mut buffers).map(|(&(at, _), buffer)| ReadRequest::new(at, buffer, DATA));
    let requests = Vec::from_iter(requests);
    driver.read_batch(&requests).unwrap();
    assert!(requests.iter().all(ReadRequest::is_filled));
    drop(requests);
    for (&(at, len), buffer) in extents.iter().zip(buffers) {
        let expected: Vec<_> =
            (at as usize..).take(len).map(|at| model.get(at).copied().unwrap_or(0)).collect();
        assert_eq!(buffer, expected);
        let mut alone = vec![0xee; len];
        driver.read_at(at, &mut alone, HEADER).unwrap();
        assert_eq!(alone, expected);
    }
}

fn follows_the_model(driver: &dyn Driver, path: &std::path::Path, steps: &[Step]) {
    let mut model = std::fs::read(path).unwrap();
    let mut stamp = 0u8;
    for step in steps.iter().chain([&Step::Flush]) {
        match step {
            Step::Write(extents) => {
                let mut fresh = || {
                    stamp = stamp.wrapping_add(7);
                    stamp
                };
                let writes: Vec<(u64, Vec<u8>)> =
                    extents.iter().map(|&(at, len)| (at, (0..len).map(|_| fresh()).collect())).collect();
                let requests: Vec<_> = writes
                    .iter()
                    .map(|(at, bytes)| match bytes.len() % 8 {
                        0 => WriteRequest::new(*at, bytes, DATA),
                        _ => WriteRequest::unhurried(*at, bytes, DATA),
                    })
                    .collect();
                driver.write_batch(&requests).unwrap();
                for (at, bytes) in writes.iter().filter(|(_, bytes)| !bytes.is_empty()) {
                    model.resize(model.len().max(*at as usize + bytes.len()), 0);
                    model[*at as usize..][..bytes.len()].copy_from_slice(bytes);
                }
            }
            Step::Read(extents) => check_reads(driver, extents, &model),
            Step::SetLen(len) => {
                driver.set_len(*len as u64).unwrap();
                model.resize(*len, 0);
            }
            Step::Flush => {
                driver.flush().unwrap();
                assert!(std::fs::read(path).unwrap() == model);
            }
        }
        // Asking for the length sends what has been gathered, which later steps must be able to meet.
        if !matches!(step, Step::Write(_)) {
            assert_eq!(driver.len().unwrap(), model.len() as u64);
        }
    }
}

fn backed(write_tracking: usize) -> CoreOptions {
    let mut options = CoreOptions::default();
    (options.backing_store, options.write_tracking) = (true, write_tracking);
    options
}

fn file_with(bytes: &[u8]) -> tempfile::TempPath {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    std::fs::write(&path, bytes).unwrap();
    path
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn drivers_behave_like_a_vector(steps in vec(step(), 1..20)) {
        let path = file_with(&[9; 3000]);
        follows_the_model(&Sec2::open(&path, Access::ReadWrite).unwrap(), &path, &steps);
        type Wrap = fn(Arc<dyn Driver>) -> Box<dyn Driver>;
        let layers: [Wrap; 3] = [
            |below| Box::new(Gather::new(below)),
            |below| Box::new(Gather::new(below).with_capacity(300)),
            |below| Box::new(ReadAhead::new(below).with_capacity(1).with_raw_data()),
        ];
        for layer in layers {
            let path = file_with(&[9; 3000]);
            follows_the_model(&*layer(Arc::new(Sec2::open(&path, Access::ReadWrite).unwrap())), &path, &steps);
        }
        for page in [0, 1, 512] {
            let path = file_with(&[9; 3000]);
            follows_the_model(&Core::open(&path, Access::ReadWrite, backed(page)).unwrap(), &path, &steps);
        }
    }
}

#[test]
fn a_batch_may_exceed_what_one_system_call_takes() {
    let bytes: Vec<u8> = (0..9000).map(|index| (index % 251) as u8).collect();
    let path = file_with(b"");
    let file = Sec2::open(&path, Access::ReadWrite).unwrap();
    let writes =
        (0..).step_by(3).zip(bytes.chunks(3)).map(|(at, piece)| WriteRequest::unhurried(at, piece, DATA));
    file.write_batch(&writes.collect::<Vec<_>>()).unwrap();
    check_reads(&file, &(0..3000).map(|index| (3 * index, 3)).collect::<Vec<_>>(), &bytes);
}

#[test]
fn impossible_addresses_read_as_zeros_and_refuse_writes() {
    let path = file_with(b"abc");
    let drivers: [&dyn Driver; 2] = [&Sec2::open(&path, Access::ReadWrite).unwrap(), &Core::new()];
    for driver in drivers {
        for at in [i64::MAX as u64 - 1, u64::MAX - 2] {
            let mut bytes = [1; 8];
            driver.read_at(at, &mut bytes, DATA).unwrap();
            assert_eq!(bytes, [0; 8]);
            assert!(driver.write_at(at, &bytes, DATA).is_err());
        }
    }
}

#[test]
fn creating_leaves_an_existing_file_alone_until_its_length_is_set() {
    let path = file_with(b"abc");
    assert_eq!(Sec2::open(&path, Access::CreateNew).unwrap_err().kind(), ErrorKind::AlreadyExists);
    Sec2::open(&path, Access::Create).unwrap().close().unwrap();
    let core = Core::open(&path, Access::Create, backed(0)).unwrap();
    core.flush().unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), b"abc");
    core.set_len(0).unwrap();
    core.close().unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), b"");
}

#[test]
fn core_without_a_backing_store_changes_nothing_on_disk() {
    let path = file_with(b"abc");
    let core = Core::open(&path, Access::ReadWrite, CoreOptions::default()).unwrap();
    core.write_at(2, b"XY", DATA).unwrap();
    core.close().unwrap();
    assert_eq!((core.to_bytes(), std::fs::read(&path).unwrap()), (b"abXY".to_vec(), b"abc".to_vec()));
    assert!(
        Core::open(&path, Access::ReadOnly, CoreOptions::default()).unwrap().write_at(0, b"X", DATA).is_err()
    );
}

#[test]
fn core_has_what_the_last_holder_of_the_lock_left() {
    let path = file_with(b"old");
    let core = Core::open(&path, Access::ReadWrite, backed(0)).unwrap();
    std::fs::write(&path, b"newer").unwrap();
    core.lock(Lock::Exclusive).unwrap();
    assert_eq!(core.to_bytes(), b"newer");
}

#[test]
fn write_tracking_saves_only_the_pages_that_changed() {
    let path = file_with(b"aaaabbbbcccc");
    let core = Core::open(&path, Access::ReadWrite, backed(4)).unwrap();
    assert_eq!(core.len().unwrap(), 12);
    std::fs::write(&path, b"............").unwrap();
    core.write_batch(&[WriteRequest::unhurried(5, b"X", DATA)]).unwrap();
    core.flush().unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), b"....bXbb....");
}

#[test]
fn a_writer_excludes_everyone_and_readers_exclude_a_writer() {
    let path = file_with(b"");
    let [first, second] = [(); 2].map(|()| Sec2::open(&path, Access::ReadWrite).unwrap());
    assert!(
        first.capabilities().identity.is_some()
            && first.capabilities().identity == second.capabilities().identity
    );
    assert_ne!(
        first.capabilities().identity,
        Sec2::open(file_with(b""), Access::ReadOnly).unwrap().capabilities().identity
    );
    first.lock(Lock::Exclusive).unwrap();
    assert_eq!(second.lock(Lock::Shared).unwrap_err().kind(), ErrorKind::WouldBlock);
    first.lock(Lock::Released).unwrap();
    first.lock(Lock::Shared).unwrap();
    second.lock(Lock::Shared).unwrap();
    assert_eq!(second.lock(Lock::Exclusive).unwrap_err().kind(), ErrorKind::WouldBlock);
    drop(first);
    second.lock(Lock::Exclusive).unwrap();
}
