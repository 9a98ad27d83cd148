//! `salvage`, on files that h5glass wrote. `.ci/check-salvage` has those of libhdf5.

use std::fs;
use std::ops::Range;

use h5glass::inspect::{self, Kind};
use h5glass::{File, Result};
use ndarray::{Array2, Array3, s};
use serde_json::json;

use crate::{Folder, parse};

const ROWS: usize = 400;

/// No byte is zero, and no value is the fill value.
fn frames() -> Array2<u32> {
    let value = |at: usize| 0x0101_0101 + (at % 200 + at / 200 * 256) as u32;
    Array2::from_shape_fn((ROWS, 16), |(row, column)| value(row * 16 + column))
}

/// A folder with `good.h5`, and that file's bytes.
fn with_file(is_latest: bool) -> Result<(Folder, Vec<u8>)> {
    let (folder, mut options) = (Folder::new(), File::with_options());
    if is_latest {
        options.fapl().libver_latest()
    } else {
        options.fapl().libver_earliest()
    };
    let file = options.create(folder.path("good.h5"))?;
    let builder = file.new_dataset::<u32>().shape((0.., 16)).chunk((1, 16)).fill_value(7_u32);
    let dataset = builder.create("run/frames")?;
    dataset.set_attr_str("units", "counts")?;
    for number in 0..40_u32 {
        file.new_dataset_builder().with_data(&[number + 1]).create(&*format!("many/{number}"))?;
    }
    dataset.append(&frames())?;
    drop(dataset);
    file.close()?;
    let bytes = fs::read(folder.path("good.h5"))?;
    Ok((folder, bytes))
}

fn places(bytes: &[u8], kind: Kind, path: &str) -> Vec<Range<usize>> {
    let map = inspect::map_bytes(bytes).unwrap();
    let path_of = |object: Option<u64>| object.and_then(|it| map.path_of(it)).unwrap_or_default();
    let regions =
        map.regions().iter().filter(|it| it.kind() == kind && path_of(it.object()) == path.as_bytes());
    regions.map(|it| it.range().start as usize..it.range().end as usize).collect()
}

fn erased(bytes: &[u8], range: Range<usize>) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[range].fill(0);
    bytes
}

fn salvaged(folder: &Folder, bytes: &[u8]) -> File {
    fs::write(folder.path("bad.h5"), bytes).unwrap();
    let output = folder.run("salvage bad.h5 out.h5");
    assert!([0, 3].contains(&output.status), "{}", output.err);
    assert_eq!(fs::read(folder.path("bad.h5")).unwrap(), bytes);
    folder.ok("check out.h5");
    File::from_bytes(fs::read(folder.path("out.h5")).unwrap()).unwrap()
}

/// Checks that the marked elements are fill and all others right, and counts the whole rows.
fn rescued_rows(file: &File, path: &str) -> Result<usize> {
    let (dataset, mut expected) = (file.dataset(path)?, frames());
    let boxes: Array3<usize> = dataset.attr("salvage_missing").and_then(|it| it.read()).unwrap_or_default();
    for part in boxes.outer_iter() {
        expected.slice_mut(s![part[[0, 0]]..part[[0, 1]], part[[1, 0]]..part[[1, 1]]]).fill(7);
    }
    assert_eq!(dataset.read_2d::<u32>()?, expected);
    Ok(expected.outer_iter().filter(|row| row.iter().all(|&value| value != 7)).count())
}

#[test]
fn a_healthy_file_is_copied_whole() {
    let folder = Folder::with_demo();
    assert_eq!(folder.ok("salvage demo.h5 out.h5"), "Every object was copied whole.\n");
    assert_eq!(folder.records("demo.h5"), folder.records("out.h5"));
    folder.fails("salvage demo.h5 ./demo.h5", 2, "must stay as it is");
    folder.fails("salvage vfd.log other.h5", 1, "not an HDF5 file");
    assert!(!folder.path("other.h5").exists());
}

#[test]
fn the_errors_for_a_cut_off_file_lead_to_its_rescue() -> Result<()> {
    let folder = Folder::new();
    let file = folder.create("cut.h5");
    let start = file.new_dataset::<u32>().shape((ROWS, 16)).fill_value(7_u32).create("frames").and_then(
        |dataset| {
            dataset.write(&frames())?;
            Ok(dataset.offset().unwrap())
        },
    )?;
    file.close()?;
    fs::File::options().write(true).open(folder.path("cut.h5"))?.set_len(start + 100 * 64 + 10)?;
    for command in ["ls cut.h5", "recover cut.h5", "check cut.h5", "repack cut.h5 out.h5"] {
        folder.fails(command, 1, "h5glass salvage");
    }
    let report = parse(&folder.fails("salvage --json cut.h5 out.h5", 3, "").replace('\n', "")).remove(0);
    assert_eq!(report["objects"][0]["missing"], json!([[[100, 101], [2, 16]], [[101, 400], [0, 16]]]));
    assert!(report["findings"][0].as_str().unwrap().contains("cut off"));
    assert_eq!(rescued_rows(&folder.open("out.h5"), "frames")?, 100);
    Ok(())
}

#[test]
fn one_lost_node_costs_no_more_than_its_own_chunks() -> Result<()> {
    use Kind::*;
    for (is_latest, kind, least) in [
        (false, BTree1Chunks, ROWS - 64),
        (true, ExtensibleHeader, ROWS),
        (true, ExtensibleSuper, ROWS),
        (true, ExtensibleData, ROWS - 64),
    ] {
        let (folder, good) = with_file(is_latest)?;
        let nodes = places(&good, kind, "/run/frames");
        assert!(!nodes.is_empty(), "{kind}");
        for node in nodes {
            let file = salvaged(&folder, &erased(&good, node.clone()));
            assert!(rescued_rows(&file, "run/frames")? >= least, "{kind} at {node:?}");
        }
    }
    Ok(())
}

#[test]
fn a_leaf_that_is_cut_in_two_keeps_its_first_chunks() -> Result<()> {
    let (folder, mut good) = with_file(false)?;
    // libhdf5 often puts a node after its chunks. So does this move.
    let nodes = places(&good, Kind::BTree1Chunks, "/run/frames");
    let leaf =
        nodes.into_iter().rfind(|node| good[node.start + 5] == 0 && good[node.start + 6] > 12).unwrap();
    let (count, end) = (usize::from(good[leaf.start + 6]), good.len());
    for at in 0..end - 8 {
        if good[at..at + 8] == (leaf.start as u64).to_le_bytes() {
            good[at..at + 8].copy_from_slice(&(end as u64).to_le_bytes());
        }
    }
    good.extend_from_within(leaf.start..leaf.start + 24 + 10 * 40 + 36);
    assert_eq!(rescued_rows(&salvaged(&folder, &erased(&good, leaf)), "run/frames")?, ROWS - count + 10);
    Ok(())
}

#[test]
fn a_lost_superblock_or_root_loses_no_values() -> Result<()> {
    for is_latest in [false, true] {
        let (folder, good) = with_file(is_latest)?;
        salvaged(&folder, &erased(&good, 0..if is_latest { 48 } else { 96 }));
        assert_eq!(folder.records("out.h5"), folder.records("good.h5"));

        let file = salvaged(&folder, &erased(&good, places(&good, Kind::ObjectHeader, "/").remove(0)));
        let homes = file.group("lost+found").map_or_else(|_| file.groups(), |found| found.groups())?;
        let run = homes.iter().find(|group| group.link_exists("frames")).unwrap();
        assert_eq!(rescued_rows(&file, &format!("{}/frames", run.name()))?, ROWS);
        assert_eq!(run.dataset("frames")?.attr("units")?.read_string()?, "counts");
        assert!(homes.iter().any(|group| group.len() == 40));
    }
    Ok(())
}

#[test]
fn the_members_of_a_lost_node_of_a_group_are_found() -> Result<()> {
    for (is_latest, kind) in [(false, Kind::SymbolNode), (false, Kind::BTree1Group), (true, Kind::BTree2Leaf)]
    {
        let (folder, good) = with_file(is_latest)?;
        let file = salvaged(&folder, &erased(&good, places(&good, kind, "/many").remove(0)));
        let (named, mut values) = (file.group("many")?.datasets()?, Vec::new());
        for dataset in &named {
            assert_eq!(dataset.name(), format!("/many/{}", dataset.read_raw::<u32>()?[0] - 1));
        }
        assert_eq!(named.len() < 40, kind == Kind::SymbolNode, "{kind}");
        for dataset in
            [named, file.group("lost+found").and_then(|it| it.datasets()).unwrap_or_default()].concat()
        {
            values.extend(dataset.read_raw::<u32>()?);
        }
        values.sort_unstable();
        assert_eq!(values, Vec::from_iter(1..=40), "{kind}");
    }
    Ok(())
}

#[test]
fn values_that_were_erased_with_a_heap_are_marked() -> Result<()> {
    let folder = Folder::new();
    let file = folder.create("good.h5");
    let values = frames();
    file.new_dataset_builder().fill_value(7_u32).with_data(&values).create("frames")?;
    file.set_attr_str("title", "in the global heap")?;
    file.close()?;
    let good = fs::read(folder.path("good.h5"))?;
    let (data, heap) =
        (places(&good, Kind::Contiguous, "/frames").remove(0), places(&good, Kind::GlobalHeap, "").remove(0));
    assert!((data.end..data.end + 8).contains(&heap.start), "{data:?} {heap:?}");
    let file = salvaged(&folder, &erased(&good, data.end - 640..heap.end));
    assert_eq!(rescued_rows(&file, "frames")?, ROWS - 10);
    assert!(file.attr("salvage_note")?.read_string()?.contains("title") && !file.attr_exists("title")?);
    Ok(())
}

#[test]
fn a_virtual_dataset_says_that_its_source_lacks_values() -> Result<()> {
    let (folder, _) = with_file(true)?;
    let (file, shape) = (File::open_rw(folder.path("good.h5"))?, (ROWS, 16));
    let builder = file.new_dataset::<u32>().shape(shape);
    builder.virtual_map(".", "/run/frames", shape, .., shape, ..).create("view")?;
    file.close()?;
    let good = fs::read(folder.path("good.h5"))?;
    assert!(!salvaged(&folder, &good).dataset("view")?.attr_exists("salvage_note")?);
    for (kind, trouble) in [(Kind::ExtensibleData, "lacks values"), (Kind::ObjectHeader, "is not there")] {
        let file = salvaged(&folder, &erased(&good, places(&good, kind, "/run/frames").remove(0)));
        assert!(file.dataset("view")?.attr("salvage_note")?.read_string()?.contains(trouble));
    }
    Ok(())
}

#[test]
fn a_cut_at_any_place_leaves_right_values_or_marks() -> Result<()> {
    let (folder, mut options) = (Folder::new(), File::with_options());
    let file = options.with_fapl(|list| list.libver_earliest()).create(folder.path("good.h5"))?;
    let scalar = file.new_dataset::<u64>().create("scalar")?;
    let group = file.create_group("empty")?;
    for number in 0..6 {
        group.set_attr(&number.to_string(), &[u64::MAX; 40])?;
        file.flush()?;
    }
    scalar.write_scalar(&u64::MAX)?;
    drop((scalar, group));
    file.close()?;
    let good = fs::read(folder.path("good.h5"))?;
    for len in (1000..good.len()).step_by(199).chain([good.len() - 3]) {
        let file = salvaged(&folder, &good[..len]);
        if let Ok(group) = file.group("empty") {
            let found = Vec::from_iter((0..6).filter_map(|it| group.attr(&it.to_string()).ok()));
            assert!(found.iter().all(|it| it.read_raw::<u64>().unwrap() == [u64::MAX; 40]), "{len}");
            assert!(found.len() == 6 || group.attr_exists("salvage_note")?, "{len}");
        }
        if let Ok(scalar) = file.dataset("scalar") {
            assert_ne!(scalar.read_scalar::<u64>()? == u64::MAX, scalar.attr_exists("salvage_missing")?);
        }
    }
    Ok(())
}

#[test]
fn padding_and_sources_in_other_files_are_no_damage() -> Result<()> {
    let (folder, shape) = (with_file(true)?.0, (ROWS, 16));
    let file = folder.create("main.h5");
    let rows = h5glass::Dataspace::try_new((0.., 16))?.select_unlimited((0.., ..), 0)?;
    let builder = file.new_dataset::<u32>().shape((0.., 16));
    builder
        .with_dcpl(|list| list.virtual_map_spaces("good.h5", "/run/frames", &rows, &rows))
        .create("view")?;
    file.new_dataset::<u8>().shape(shape).chunk((9, 9)).create("unwritten")?;
    file.close()?;
    fs::write(folder.path("main.h5"), [fs::read(folder.path("main.h5"))?, vec![0; 6]].concat())?;
    assert_eq!(folder.open("main.h5").dataset("view")?.shape(), [ROWS, 16]);
    folder.ok("salvage main.h5 out.h5");
    assert_eq!(rescued_rows(&folder.open("out.h5"), "view")?, ROWS);
    Ok(())
}

#[test]
fn an_empty_group_at_the_start_is_not_taken_for_a_lost_root() -> Result<()> {
    let (folder, good) = with_file(true)?;
    let empty =
        File::with_options().with_fapl(|list| list.libver_latest()).create(folder.path("empty.h5"))?;
    empty.close()?;
    let (empty, root) =
        (fs::read(folder.path("empty.h5"))?, places(&good, Kind::ObjectHeader, "/").remove(0));
    let header = &empty[places(&empty, Kind::ObjectHeader, "/").remove(0)];
    let mut bad = erased(&good, root.clone());
    bad[root][..header.len()].copy_from_slice(header);
    // The superblock's pointer to the root now leads into the middle of that header.
    bad[36] += 9;
    h5glass_fuzz::fix_checksums(&mut bad)?;
    assert!(salvaged(&folder, &bad).group("lost+found")?.groups()?.iter().any(|group| group.len() == 40));
    Ok(())
}

#[test]
fn mutants_end_in_a_valid_file_or_in_an_error() {
    let (folder, mut rescued) = (Folder::new(), 0);
    for seed in 0..60 {
        let mut bytes = h5glass_fuzz::generate(seed).unwrap();
        h5glass_fuzz::mutate(&mut bytes, seed).unwrap();
        fs::write(folder.path("bad.h5"), &bytes[..bytes.len() - seed as usize % 3 * bytes.len() / 5])
            .unwrap();
        let output = folder.run("salvage bad.h5 out.h5");
        assert!([0, 1, 3].contains(&output.status), "{seed}: {}", output.err);
        if output.status != 1 {
            folder.ok("ls -r out.h5");
            rescued += 1;
        }
    }
    assert!(rescued > 50, "{rescued}");
}
