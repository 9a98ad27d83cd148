//! Damaged files give errors, and never a panic, whether they are read or edited.

use h5glass::inspect;
use h5glass::{Container, File, Hyperslab, IndexType, IterationOrder, LinkTarget, Result, SliceOrIndex};

use crate::disk::Disk;
use crate::engine::Session;
use crate::model::Model;
use crate::steps::{Choice, Step};
use crate::{for_sequences, variable};

/// Changes a few bytes, mostly near others that are not zero, where the fields are.
fn damaged(mut bytes: Vec<u8>, fields: &[usize], random: &mut Choice) -> Vec<u8> {
    for _ in 0..1 + random.below(6) {
        let mut place =
            || (fields[random.below(fields.len())] + [0, 0, 1, 3, 7][random.below(5)]).min(bytes.len() - 8);
        let (at, other) = (place(), place());
        match random.below(6) {
            0 => bytes[at] ^= 1 << random.below(8),
            1 => bytes[at] = [0, 1, 0x7f, 0x80, 0xff][random.below(5)],
            2 => bytes[at] = bytes[at].wrapping_add([1, 0xff][random.below(2)]),
            3 => bytes[at..at + 8].fill(0xff),
            4 => bytes.copy_within(other..other + 2, at),
            _ => bytes.copy_within(other..other + 8, at),
        }
    }
    bytes
}

fn read_corner(container: &Container) -> Result<()> {
    let corner: Vec<SliceOrIndex> =
        container.get_shape()?.iter().map(|&dim| (..dim.min(30)).into()).collect();
    if container.dtype()?.size() < 1 << 12 && corner.len() < 4 {
        drop(container.read_values(Hyperslab::from(corner))?);
    }
    Ok(())
}

/// Goes on after errors, and returns how many there were.
fn read_all(file: &File) -> usize {
    let (mut todo, mut errors) = (vec![file.object("/")], 0);
    for _ in 0..200 {
        let Some(object) = todo.pop() else { break };
        let read = object.and_then(|object| {
            errors += object
                .attr_names()?
                .iter()
                .filter(|name| object.attr(name).and_then(|it| it.read_values(..)).is_err())
                .count();
            if let Ok(dataset) = object.as_dataset() {
                errors += usize::from(dataset.dcpl().is_err())
                    + usize::from(dataset.is_chunked() && dataset.stored_chunks().is_err());
                return read_corner(&dataset);
            }
            let group = object.as_group()?;
            let links = group.stored_links(IndexType::Name, IterationOrder::Increasing)?;
            todo.extend(
                links
                    .iter()
                    .filter(|link| matches!(link.target, LinkTarget::Hard(_)))
                    .map(|link| group.object(&link.name)),
            );
            Ok(())
        });
        errors += usize::from(read.is_err());
    }
    errors
}

#[test]
fn damage_never_causes_a_panic() {
    let noticed = std::cell::Cell::new(0);
    for_sequences(12, 30, |settings, choices| {
        let folder = tempfile::tempdir().unwrap();
        let on = |disk| {
            let mut builder = settings.builder();
            // Without this, nearly all damage would stop at a checksum.
            builder
                .fapl()
                .custom_driver(disk)
                .verify_checksums(false)
                .path_policy(h5glass::file::PathPolicy::Within(folder.path().into()));
            builder
        };
        let (disk, mut model) = (Disk::holding(Vec::new()), Model::new(folder.path()));
        let mut session = Session::start(on(disk.clone()).create("disk").unwrap(), &mut model);
        for choice in choices {
            let step = choice.step(&model);
            session.apply(&step).unwrap();
            model.apply(&step);
        }
        session.close().unwrap();
        let bytes = disk.state().bytes.clone();
        // Long runs of one letter are names and filler.
        let fields = Vec::from_iter((1..bytes.len()).filter(|&at| {
            bytes[at] != 0 && bytes[at] != bytes[at - 1] && bytes[at..].iter().take(4).any(|&it| it < 8)
        }));
        let mut random = Choice(choices[0].0);
        for _ in 0..variable("H5GLASS_TEST_MUTANTS", 40) {
            let bytes = damaged(bytes.clone(), &fields, &mut random);
            let (map, report) = (inspect::map_bytes(&bytes), inspect::check_bytes(&bytes));
            assert_eq!(map.is_ok(), report.is_ok());
            let Ok(file) = on(Disk::holding(bytes)).open_rw("disk") else { continue };
            noticed.set(noticed.get() + read_all(&file));
            let mut session = Session::new(file);
            let removal = Step::Unlink { paths: model.members("") };
            for step in (0..10).map(|_| Choice(random.below(usize::MAX) as u64).step(&model)).chain([removal])
            {
                noticed.set(noticed.get() + usize::from(session.apply(&step).is_err()));
            }
            noticed.set(noticed.get() + usize::from(session.close().is_err()));
        }
    });
    assert!(noticed.get() > 0);
}
