//! How many round trips and bytes distant storage costs. A driver in memory stands for it, and counts.

use std::io;
use std::sync::{Arc, Mutex};

use h5glass::file::LibraryVersion;
use h5glass::types::VarLenUnicode;
use h5glass::vfd::{Capabilities, Cause, Core, Driver, Extent, Flavor, Label, ReadRequest, runs};
use h5glass::{Dataset, File, Group, Result};
use h5glass_vfd::Prefetch;
use ndarray::{Array2, s};
use proptest::prelude::*;

const CONCURRENCY: usize = 32;
const FORMATS: [LibraryVersion; 2] = [LibraryVersion::Earliest, LibraryVersion::V200];

#[derive(Clone, Copy, Debug, Default)]
struct Cost {
    rounds: usize,
    /// The rounds that the program's own thread made.
    waits: usize,
    bytes: u64,
    longest_batch: u64,
}

#[derive(Debug)]
struct Far(Core, Mutex<Cost>);

impl Driver for Far {
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        self.read_batch(&[ReadRequest::new(at, buf, label)])
    }

    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        let (cost, bytes) =
            (&mut *self.1.lock().unwrap(), runs(batch).map(|run| Extent::of_run(run).len).sum());
        let rounds = runs(batch).count().div_ceil(CONCURRENCY);
        cost.rounds += rounds;
        cost.waits += if std::thread::current().name() == Some("h5glass-ahead") { 0 } else { rounds };
        (cost.bytes, cost.longest_batch) = (cost.bytes + bytes, cost.longest_batch.max(bytes));
        self.0.read_batch(batch)
    }

    fn write_at(&self, _: u64, _: &[u8], _: Label) -> io::Result<()> {
        unreachable!("the file is read-only")
    }

    fn len(&self) -> io::Result<u64> {
        self.0.len()
    }

    fn set_len(&self, _: u64) -> io::Result<()> {
        unreachable!("the file is read-only")
    }

    fn capabilities(&self) -> Capabilities<'_> {
        let mut capabilities = Capabilities::default();
        (capabilities.request_cost, capabilities.concurrency) = (64 << 10, CONCURRENCY);
        capabilities
    }
}

fn written(format: LibraryVersion, fill: impl FnOnce(&File) -> Result<()>) -> Result<Vec<u8>> {
    let mut options = File::with_options();
    options.fapl().custom_driver(Arc::new(Core::new())).libver_bounds(format, LibraryVersion::latest());
    let file = options.create("")?;
    fill(&file).and_then(|()| file.to_bytes())
}

/// With one thread, since the rounds must not depend on more.
fn cost_of(bytes: &[u8], read: impl FnOnce(&File) -> Result<()>) -> Result<Cost> {
    let (driver, mut options) =
        (Arc::new(Far(Core::from_bytes(bytes.into()), Mutex::default())), File::with_options());
    options.fapl().custom_driver(driver.clone()).threads(1);
    options.open("").and_then(|file| read(&file)).map(|()| *driver.1.lock().unwrap())
}

/// Opens each object and lists its attributes, and returns how many there are.
fn walk(group: &Group) -> Result<usize> {
    let visit = |name: &String| {
        let object = group.object(name.as_bytes())?;
        object.attr_names()?;
        Ok(1 + object.as_group().map_or(Ok(0), |group| walk(&group))?)
    };
    group.member_names()?.iter().map(visit).sum()
}

#[test]
fn a_tree_is_listed_level_by_level_and_read_in_growing_rounds() -> Result<()> {
    let names =
        || (0..240).map(|number| (format!("g{:02}/d{:02}", number / 12, number % 12), vec![number; 25_000]));
    for format in FORMATS {
        let bytes = written(format, |file| {
            names().try_for_each(|(name, values)| {
                file.new_dataset_builder().with_data(&values).create(&*name).map(drop)
            })
        })?;
        let size = bytes.len() as u64;
        let names_only = cost_of(&bytes, |file| file.member_names().map(drop))?;
        assert!(names_only.rounds <= 6 && names_only.bytes < 200_000, "{names_only:?}");
        let listing = cost_of(&bytes, |file| walk(file).map(|count| assert_eq!(count, 260)))?;
        assert!(listing.rounds <= 20 && listing.bytes < size / 10, "{listing:?}");
        let one = cost_of(&bytes, |file| file.dataset("g07/d05")?.read_raw::<i32>().map(drop))?;
        assert!(one.rounds <= 12 && one.bytes < 400_000, "{one:?}");
        let all = cost_of(&bytes, |file| {
            names().try_for_each(|(name, values)| {
                file.dataset(&name)?.read_raw::<i32>().map(|it| assert_eq!(it, values))
            })
        })?;
        assert!(all.rounds <= 40 && all.bytes < size + size / 10, "{all:?}");
    }
    Ok(())
}

/// Reads the datasets that `is_wanted` picks by name, in the order of the listings, and returns their bytes.
fn read_listed(group: &Group, is_wanted: fn(&str) -> bool) -> Result<u64> {
    let visit = |name: &String| match group.group(name) {
        Ok(group) => read_listed(&group, is_wanted),
        Err(_) if !is_wanted(name) => Ok(0),
        Err(_) => group.dataset(name)?.read_raw::<i32>().map(|values| {
            assert!(values == vec![name[1..].parse::<i32>().unwrap(); values.len()]);
            4 * values.len() as u64
        }),
    };
    group.member_names()?.iter().map(visit).sum()
}

#[test]
fn datasets_travel_ahead_in_the_order_of_the_listings() -> Result<()> {
    for (format, is_chunked) in [(FORMATS[0], false), (FORMATS[1], true)] {
        let bytes = written(format, |file| {
            (0..240).map(|number| number * 97 % 240).try_for_each(|number| {
                let values = vec![number % 12; 25_000];
                let builder = file.new_dataset_builder().with_data(&values);
                let builder = if is_chunked { builder.chunk(5000).fletcher32() } else { builder };
                builder.create(&*format!("g{}/d{}", number / 12, number % 12)).map(drop)
            })
        })?;
        let all = cost_of(&bytes, |file| read_listed(file, |_| true).map(|it| assert_eq!(it, 24_000_000)))?;
        assert!(all.waits <= 30 && all.rounds <= 50 && all.bytes < 27_000_000, "{all:?}");
        let is_wanted = |name: &str| ["d4", "d5"].contains(&name);
        let some = cost_of(&bytes, |file| read_listed(file, is_wanted).map(|it| assert_eq!(it, 4_000_000)))?;
        assert!(some.bytes < 8_000_000, "{some:?}");
    }
    Ok(())
}

#[test]
fn frames_travel_ahead_of_a_program_that_reads_them_in_turn() -> Result<()> {
    let values = Array2::from_shape_fn((200, 25_000), |(frame, _)| frame as i32);
    let bytes =
        written(FORMATS[0], |file| file.new_dataset_builder().with_data(&values).create("data").map(drop))?;
    let cost = cost_of(&bytes, |file| {
        let dataset = file.dataset("data")?;
        (0..100).try_for_each(|frame| {
            dataset.read_slice_1d::<i32, _>(s![frame, ..]).map(|it| assert_eq!(it, values.row(frame)))
        })
    })?;
    assert!(cost.waits <= 6 && cost.bytes < 15_200_000, "{cost:?}");
    Ok(())
}

#[test]
fn a_round_that_fails_in_the_background_is_made_again() -> Result<()> {
    #[derive(Debug)]
    struct Failing(Far);
    impl h5glass::vfd::Layer for Failing {
        fn below(&self) -> &dyn Driver {
            &self.0
        }

        fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
            match std::thread::current().name() {
                Some("h5glass-ahead") => Err(io::ErrorKind::ConnectionReset.into()),
                _ => self.0.read_batch(batch),
            }
        }
    }
    let file = Prefetch::new(Arc::new(Failing(Far(Core::from_bytes(vec![7; 1 << 20]), Mutex::default()))));
    let (label, mut bytes) = (Label::new(Flavor::Draw, None, Cause::UserData), [0; 100]);
    file.fetch_ahead([Extent { at: 0, len: 1 << 20, label }]);
    file.read_at(500_000, &mut bytes, label)?;
    assert_eq!(bytes, [7; 100]);
    Ok(())
}

#[test]
fn a_large_group_is_listed_in_few_rounds() -> Result<()> {
    for format in FORMATS {
        let bytes = written(format, |file| {
            (0..5000).try_for_each(|it| file.create_group(&format!("member {it}")).map(drop))
        })?;
        let cost = cost_of(&bytes, |file| walk(file).map(|count| assert_eq!(count, 5000)))?;
        assert!(cost.rounds <= 20, "{cost:?}");
    }
    Ok(())
}

#[test]
fn the_strings_and_indexes_of_listed_objects_come_together() -> Result<()> {
    let note = |number: usize| format!("{number:3000}").parse::<VarLenUnicode>().unwrap();
    let bytes = written(FORMATS[0], |file| {
        (0..200).try_for_each(|number| {
            let builder = file.new_dataset_builder().with_data(&[7_i64; 10_000]).chunk(100);
            let dataset = builder.create(&*format!("{number:03}"))?;
            dataset.new_attr::<VarLenUnicode>().create("note")?.write_scalar(&note(number))
        })
    })?;
    let with_each = |visit: &dyn Fn(usize, Dataset) -> Result<()>| {
        let each = |file: &File| {
            file.member_names()?
                .iter()
                .enumerate()
                .try_for_each(|(number, name)| visit(number, file.dataset(name)?))
        };
        cost_of(&bytes, each)
    };
    let notes = with_each(&|number, dataset| {
        dataset.attr("note")?.read_scalar::<VarLenUnicode>().map(|it| assert_eq!(it, note(number)))
    })?;
    let sizes = with_each(&|_, dataset| {
        assert_eq!(dataset.storage_size(), 80_000);
        Ok(())
    })?;
    assert!(notes.rounds <= 30 && sizes.rounds <= 40, "{notes:?} {sizes:?}");
    Ok(())
}

#[test]
fn every_index_is_searched_a_level_at_a_time() -> Result<()> {
    let values = Array2::from_shape_fn((640, 1280), |(row, column)| (row * 1280 + column) as i32);
    for (format, unlimited) in [(FORMATS[0], 0), (FORMATS[1], 0), (FORMATS[1], 1), (FORMATS[1], 2)] {
        for is_filtered in [false, true] {
            let bytes = written(format, |file| {
                let max = |axis: usize| (axis >= unlimited).then_some(values.shape()[axis]);
                let builder = file.new_dataset::<i32>().shape([(640, max(0)), (1280, max(1))]).chunk((8, 16));
                if is_filtered { builder.fletcher32() } else { builder }.create("data")?.write(&values)
            })?;
            let all = cost_of(&bytes, |file| {
                file.dataset("data")?.read_2d::<i32>().map(|it| assert_eq!(it, values))
            })?;
            assert!(all.rounds <= 10 && all.bytes < bytes.len() as u64 * 3 / 2, "{all:?}");
            let column = cost_of(&bytes, |file| {
                file.dataset("data")?
                    .read_slice_1d::<i32, _>(s![.., 700])
                    .map(|it| assert_eq!(it, values.column(700)))
            })?;
            assert!(column.rounds <= 12, "{column:?}");
        }
    }
    Ok(())
}

#[test]
fn strings_are_read_ahead() -> Result<()> {
    let strings = Vec::from_iter(
        (0..100_000).map(|it| format!("string number {it}").parse::<VarLenUnicode>().unwrap()),
    );
    let bytes =
        written(FORMATS[0], |file| file.new_dataset_builder().with_data(&strings).create("data").map(drop))?;
    let cost = cost_of(&bytes, |file| {
        file.dataset("data")?.read_raw::<VarLenUnicode>().map(|it| assert_eq!(it, strings))
    })?;
    assert!(cost.rounds <= 12, "{cost:?}");
    Ok(())
}

#[test]
fn a_long_read_comes_in_bounded_rounds_and_wastes_nothing() -> Result<()> {
    let values = Vec::from_iter(0..9_000_000_i64);
    let bytes = written(FORMATS[0], |file| {
        ["data", "next"]
            .into_iter()
            .try_for_each(|name| file.new_dataset_builder().with_data(&values).create(name).map(drop))
    })?;
    let cost =
        cost_of(&bytes, |file| file.dataset("data")?.read_raw::<i64>().map(|it| assert!(it == values)))?;
    assert!(cost.rounds <= 6 && cost.longest_batch <= 33 << 20 && cost.bytes < 73_000_000, "{cost:?}");
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// The least capacity makes blocks merge, split and leave all the time.
    #[test]
    fn prefetching_changes_no_byte(
        steps in prop::collection::vec((0..4, prop::collection::vec((0..5_100_000_u64, 0..22_u32, any::<u64>()), 1..8)), 1..30),
    ) {
        static STORED: std::sync::LazyLock<Vec<u8>> =
            std::sync::LazyLock::new(|| (0..1_250_000_u32).flat_map(|it| it.wrapping_mul(0x9e37_79b9).to_le_bytes()).collect());
        let file = Prefetch::new(Arc::new(Far(Core::from_bytes(STORED.clone()), Mutex::default()))).with_capacity(0);
        for (action, places) in steps {
            let label = |len: u64| Label::new([Flavor::Draw, Flavor::OHdr][len as usize % 2], None, Cause::UserData);
            let extents = places.iter().map(|&(at, bits, len)| Extent { at, len: len % (1 << bits), label: label(len) });
            if action < 2 {
                if action == 0 { file.announce(extents) } else { file.fetch_ahead(extents) }
                continue;
            }
            let mut read = Vec::from_iter(extents.map(|extent| (extent, vec![1; extent.len as usize])));
            file.read_batch(&Vec::from_iter(read.iter_mut().map(|(it, bytes)| ReadRequest::new(it.at, bytes, it.label))))?;
            for (extent, bytes) in read {
                let stored = &STORED[STORED.len().min(extent.at as usize)..STORED.len().min(extent.end() as usize)];
                prop_assert!(bytes == [stored, &vec![0; bytes.len() - stored.len()]].concat());
            }
            prop_assert!(file.held_len() <= 2 << 20);
        }
    }
}
