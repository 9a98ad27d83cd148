//! The figures by file, dataset and rank, and the comparison of two runs.

use h5glass::File;
use h5glass::dataset::{DatasetTransfer, MpioTransferMode};
use h5glass_observe::{Fault, Report};
use h5glass_vfd::{Comm, Threads};
use ndarray::s;

use crate::fake_clock::retimed;
use crate::programs::EXAMPLES;
use crate::{summary, traced};

#[test]
fn ranks_get_bandwidths_counts_and_shares() {
    const MIB: usize = 1 << 20;
    let dir = tempfile::tempdir().unwrap();
    let as_rank = |comm: Threads| {
        let (rank, mut options) = (comm.rank(), traced(&dir));
        options.fapl().communicator(comm).mpi_hint("striping_unit", "1048576").alignment(4096, MIB as u64);
        let file = options.create(dir.path().join("a.h5"))?;
        let field = file.new_dataset::<u8>().shape([2, 4, MIB / 2]).create("field")?;
        (0..4).try_for_each(|step| field.write_slice(&vec![1_u8; MIB / 2], s![rank, step, ..]))?;
        let together = DatasetTransfer::build().mpio(MpioTransferMode::Collective).finish()?;
        let packed =
            file.new_dataset::<u8>().shape([2, 4096]).chunk([1, 4096]).deflate(3).create("packed")?;
        packed.as_writer().transfer(&together).write_slice(&[0_u8; 4096], s![rank, ..])?;
        file.close()
    };
    std::thread::scope(|scope| {
        Threads::group(2).into_iter().for_each(|comm| _ = scope.spawn(|| as_rank(comm).unwrap()))
    });
    let summary = Report::new(&retimed(dir.path(), &|_, _| 0.0)).summary;
    let [field, packed] =
        ["/field", "/packed"].map(|path| summary.objects.iter().find(|row| row.path == path).unwrap());
    let usage = &field.usage;
    assert_eq!((usage.independent_calls, usage.collective_calls, packed.usage.collective_calls), (8, 0, 2));
    // The ninth request is for its header.
    assert_eq!((usage.written.requests, usage.sequential_requests, usage.aligned_requests), (9, 6, 4));
    // On the fake clock, each of two ranks writes and copies at 1.67 GB/s.
    assert!((3.1e9..3.4e9).contains(&usage.write_rate.unwrap()) && usage.read_rate.is_none(), "{usage:?}");
    assert!(summary.by_rank.iter().all(|row| (0.7e9..1.7e9).contains(&row.usage.write_rate.unwrap())));
    assert!(packed.compression_ratio.unwrap() > 50.0 && packed.level == Some(3));
    assert_eq!(summary.files[0].hints, ["striping_unit=1048576"]);
    assert!(summary.command.unwrap().contains("observe") && summary.started.unwrap().ends_with('Z'));
    assert_eq!(
        (summary.hosts.len() == 1, summary.files[0].file_system.is_some()),
        (cfg!(target_os = "linux"), cfg!(target_os = "linux"))
    );
    assert!(summary.phases.iter().all(|row| row.name != "other"));
}

#[test]
fn small_collective_writes_are_small_calls() {
    let dir = tempfile::tempdir().unwrap();
    let as_rank = |comm: Threads| {
        let (rank, mut options) = (comm.rank(), traced(&dir));
        options.fapl().communicator(comm);
        let file = options.create(dir.path().join("a.h5"))?;
        let cells = file.new_dataset::<f64>().shape([2, 4000, 8]).create("cells")?;
        let together = DatasetTransfer::build().mpio(MpioTransferMode::Collective).finish()?;
        let writer = cells.as_writer().transfer(&together);
        (0..4000).try_for_each(|cell| writer.write_slice(&[1.5; 8], s![rank, cell, ..]))?;
        file.close()
    };
    std::thread::scope(|scope| {
        Threads::group(2).into_iter().for_each(|comm| _ = scope.spawn(|| as_rank(comm).unwrap()))
    });
    let findings = Report::new(&retimed(dir.path(), &|_, _| 0.0)).findings;
    assert_eq!(findings.first().map(|finding| finding.fault), Some(Fault::SmallCalls));
}

#[test]
fn a_dataset_is_one_row_however_it_was_reached() {
    let dir = tempfile::tempdir().unwrap();
    let (path, other) = (dir.path().join("a.h5"), dir.path().join("b.h5"));
    let file = File::create(&path).unwrap();
    file.new_dataset_builder().with_data(&[1_u8; 100]).create("data").unwrap();
    file.link_hard("data", "hard").and(file.link_soft("data", "soft")).and(file.close()).unwrap();
    let file = File::create(&other).unwrap();
    file.link_external("a.h5", "/data", "far").unwrap();
    file.new_dataset::<u8>().shape(100).virtual_map("a.h5", "data", 100, .., 100, ..).create("view").unwrap();
    file.close().unwrap();
    let read = |path, name| traced(&dir).open(path).unwrap().dataset(name).unwrap().read_raw::<u8>().unwrap();
    read(other.clone(), "view");
    for (path, name) in
        [(path.clone(), "hard"), (dir.path().join("./a.h5"), "soft"), (other, "far"), (path, "data")]
    {
        read(path, name);
    }
    let summary = summary(&dir);
    let rows = summary.objects.iter().filter(|row| row.file.ends_with("a.h5") && row.path.len() > 1);
    assert_eq!(Vec::from_iter(rows.map(|row| (&*row.path, row.usage.user_bytes_read))), [("/data", 400)]);
    assert_eq!(summary.files.len(), 2);
}

#[test]
fn an_object_without_a_name_gets_that_of_its_first_link() {
    let dir = tempfile::tempdir().unwrap();
    let file = traced(&dir).create(dir.path().join("a.h5")).unwrap();
    let (group, list) = (file.create_group("event").unwrap(), h5glass::plist::LinkCreate::try_new().unwrap());
    for name in ["hits", "/tracks"] {
        let dataset = group.new_dataset_builder().with_data(&[1_u8; 100]).create(None).unwrap();
        group.link_object(&dataset, name, &list).unwrap();
    }
    drop((group, file));
    let written = summary(&dir).objects.into_iter().filter(|row| row.usage.user_bytes_written > 0);
    let paths = std::collections::BTreeSet::from_iter(written.map(|row| row.path));
    assert_eq!(Vec::from_iter(paths), ["/event/hits", "/tracks"]);
}

#[test]
fn a_file_that_is_created_again_has_other_objects_at_its_addresses() {
    let dir = tempfile::tempdir().unwrap();
    for name in ["old", "new"] {
        traced(&dir).create(dir.path().join("a.h5")).unwrap().create_group(name).unwrap();
    }
    assert_eq!(summary(&dir).objects.iter().filter(|row| row.path.len() > 1).count(), 2);
}

#[test]
fn like_objects_are_grouped() {
    let dir = tempfile::tempdir().unwrap();
    let file = traced(&dir).create(dir.path().join("a.h5")).unwrap();
    (8..12).for_each(|step| {
        _ = file.new_dataset_builder().with_data(&[1_u8; 10]).create(&*format!("t2m_{step}")).unwrap()
    });
    drop(file);
    let groups = summary(&dir).groups;
    assert_eq!(
        Vec::from_iter(groups.iter().map(|row| (&*row.path, row.members, row.usage.user_bytes_written))),
        [("/t2m_#", 4, 40)]
    );
}

#[test]
fn a_comparison_says_what_changed() {
    let [slow, quick] = [false, true].map(|mended| {
        let dir = tempfile::tempdir().unwrap();
        EXAMPLES
            .iter()
            .find(|example| example.name == "costly-filter")
            .unwrap()
            .trace(dir.path(), mended)
            .unwrap();
        retimed(dir.path(), &|_, _| 0.0)
    });
    let mut report = Report::new(&slow);
    report.compare(&Report::new(&quick));
    let comparison = report.comparison.as_ref().unwrap();
    assert_eq!(
        (comparison.mended[0].fault, comparison.remaining.len(), comparison.new.len()),
        (Fault::CostlyFilter, 0, 0)
    );
    let settings =
        comparison.settings.iter().map(|it| (&*it.name, it.first.as_deref(), it.second.as_deref()));
    assert_eq!(
        Vec::from_iter(settings),
        [("Filters of /counts", Some("deflate (level 9)"), Some("shuffle, deflate (level 1)"))]
    );
    assert_eq!((&*comparison.objects[0].name, &*comparison.phases[0].name), ("/counts", "filter: encode"));
    assert!(report.to_string().contains("times less"));
}
