//! The kinds of file on which HDF5 implementations go wrong, in both directions: libhdf5 writes each,
//! h5glass reads it and writes it again with the same settings, and libhdf5 compares and edits the copy.

mod old_release;
mod shared_objects;

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use h5glass::file::LibraryVersion;
use h5glass::plist::group_create::LinkPhaseChange;
use h5glass::plist::{DatasetCreate, FileCreate, GroupCreate};
use h5glass::types::VarLenUnicode;
use h5glass::{Dataset, File, Hyperslab, IndexType, IterationOrder, Result, Selection, SliceOrIndex};
use ndarray::{Array2, ArrayD, Dimension, IxDyn, Slice};

/// Runs a function of `scripts/pitfalls.py`, and returns what it prints.
fn libhdf5<S: AsRef<OsStr>>(function: &str, arguments: &[S], input: &str) -> String {
    let mut command =
        Command::new(std::env::var_os("H5GLASS_PYTHON").expect("H5GLASS_PYTHON names a Python with h5py"));
    command
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scripts/pitfalls.py"))
        .arg(function)
        .args(arguments);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("Python runs");
    child.stdin.take().expect("a pipe").write_all(input.as_bytes()).expect("Python reads");
    let output = child.wait_with_output().expect("Python ends");
    assert!(
        output.status.success(),
        "{function}: {}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).expect("text")
}

/// Reads a dataset that holds its elements' row-major numbers: whole, in strided slices and by points.
/// With `rewrite`, writes each part back.
fn check_ramp(dataset: &Dataset, rewrite: bool) -> Result<()> {
    let shape = dataset.shape();
    let expected = ArrayD::from_shape_vec(shape.clone(), Vec::from_iter(0..dataset.size() as i64))?;
    assert_eq!(dataset.read_dyn::<i64>()?, expected, "{}", dataset.name());
    for round in 0..12 {
        let cut = |axis: usize| {
            let start = (round * 7 + axis * 3) % shape[axis];
            (start, shape[axis] - round / 3 % (shape[axis] - start), 1 + (round + axis) % 4)
        };
        let slices = (0..shape.len()).map(cut).map(|(start, end, step)| SliceOrIndex::SliceTo {
            start,
            step,
            end,
            block: 1,
        });
        let slab = Hyperslab::from(slices.collect::<Vec<_>>());
        let part = expected.slice_each_axis(|it| {
            Slice::from(cut(it.axis.index()).0..cut(it.axis.index()).1)
                .step_by(cut(it.axis.index()).2 as isize)
        });
        assert_eq!(dataset.read_slice::<i64, _, IxDyn>(slab.clone())?, part, "{} {slab:?}", dataset.name());
        if rewrite {
            dataset.write_slice(&part.to_owned(), slab)?;
        }
    }
    let (points, values): (Vec<_>, Vec<i64>) = expected
        .indexed_iter()
        .step_by(1 + dataset.size() / 40)
        .collect::<Vec<_>>()
        .into_iter()
        .rev()
        .unzip();
    let points =
        Array2::from_shape_fn((points.len(), shape.len()), |(point, axis)| points[point].slice()[axis]);
    assert_eq!(
        dataset.read_slice_1d::<i64, _>(Selection::from(points))?.to_vec(),
        values,
        "{}",
        dataset.name()
    );
    Ok(())
}

fn check_values(file: &File, rewrite: bool) -> Result<()> {
    for dataset in file.datasets()? {
        if dataset.name().starts_with("/ramp") {
            check_ramp(&dataset, rewrite)?;
        }
        if dataset.attr_exists("as doubles")? {
            let doubles = dataset.attr("as doubles")?.read_raw::<f64>()?;
            assert_eq!(dataset.read_raw::<f64>()?, doubles, "{}", dataset.name());
            if rewrite {
                dataset.write_raw(&doubles)?;
            }
        }
    }
    Ok(())
}

fn rewrite(original: &Path, copy: &Path, low: LibraryVersion) -> Result<()> {
    let original = File::open(original)?;
    check_values(&original, false)?;
    let mut builder = File::with_options();
    let copy = builder
        .set_fcpl(&original.fcpl()?)?
        .with_fapl(|access| access.libver_bounds(low, LibraryVersion::V200))
        .create(copy)?;
    original.member_names()?.iter().try_for_each(|name| original.object(name)?.copy_to(&copy, name))?;
    check_values(&copy, true)?;
    copy.close()
}

fn check_case(case: &str) -> Result<()> {
    let (folder, mut pairs) = (tempfile::tempdir()?, Vec::new());
    libhdf5("make", &[folder.path().as_os_str(), case.as_ref()], "");
    for original in std::fs::read_dir(&folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()? {
        let is_latest = original.to_string_lossy().contains("latest");
        for low in if is_latest {
            [LibraryVersion::V110, LibraryVersion::V200]
        } else {
            [LibraryVersion::Earliest, LibraryVersion::V18]
        } {
            let copy = original.with_extension(format!("{low:?}"));
            rewrite(&original, &copy, low).unwrap_or_else(|error| panic!("{}: {error}", copy.display()));
            pairs.extend([original.clone(), copy]);
        }
    }
    assert!(pairs.len() >= 8);
    libhdf5("judge", &pairs, "");
    Ok(())
}

macro_rules! cases {
    ($($case:ident)*) => {$(
        #[test]
        fn $case() -> Result<()> {
            check_case(stringify!($case))
        }
    )*};
}

cases! {
    partial_reads array_thresholds deep_trees filter_masks narrow_files small_nodes shared_messages conversions
    compounds attributes empty_values strictness compressed_groups odd_names moved_superblock
}

#[test]
fn native_order_is_that_of_libhdf5() -> Result<()> {
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    let file = File::create(&path)?;
    for name in (0..100).map(|number| number.to_string()) {
        file.link_soft("/x", &name)?;
        file.set_attr(&name, &[1])?;
    }
    let ours = [file.member_names()?, file.attr_names_by(IndexType::Name, IterationOrder::Native)?].concat();
    file.close()?;
    assert_eq!(ours, Vec::from_iter(libhdf5("native_order", &[&path], "").lines()));
    Ok(())
}

#[test]
fn virtual_datasets_at_their_edges() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("virtual.h5");
    libhdf5("virtual_edges", &[&path], "");
    let file = File::open(&path)?;
    for dataset in [file.dataset("past")?, file.dataset("never")?] {
        assert_eq!(
            dataset.read_raw::<i64>()?,
            dataset.attr("expected")?.read_raw::<i64>()?,
            "{}",
            dataset.name()
        );
    }
    let half_broken = file.dataset("half broken")?;
    assert!(half_broken.read_raw::<i64>().is_err());
    assert_eq!(
        half_broken.read_slice_1d::<i64, _>(Selection::from(ndarray::arr2(&[[3], [0]])))?.to_vec(),
        [4, 1]
    );
    Ok(())
}

#[test]
fn unlinking_a_copy_keeps_the_original_s_fill_value() -> Result<()> {
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    libhdf5("copied_fill_value", &[&path], "");
    let file = File::open_rw(&path)?;
    file.unlink("copy")?;
    assert_eq!(file.dataset("original")?.read_strings()?, ["unset"; 3]);
    Ok(())
}

#[test]
fn files_over_4_gib() -> Result<()> {
    const HOLE: usize = 5 << 30;
    for low in [LibraryVersion::Earliest, LibraryVersion::V200] {
        let path = tempfile::NamedTempFile::new()?.into_temp_path();
        let file = File::with_options()
            .with_fapl(|access| access.libver_bounds(low, LibraryVersion::V200))
            .create(&path)?;
        file.new_dataset::<u8>().shape(HOLE).create("hole")?.write_slice(&[1u8, 2, 3], HOLE - 3..)?;
        file.new_dataset::<VarLenUnicode>().chunk(200).shape(2..).create("ours")?;
        file.dataset("ours")?.write_strings(&["past", "4 GiB"])?;
        file.close()?;
        libhdf5("past_4_gib", &[&path], "");
        assert_eq!(File::open(&path)?.dataset("theirs")?.read_strings()?, ["also", "past"]);
    }
    Ok(())
}

#[test]
fn a_string_type_is_never_of_size_0() {
    assert!(
        h5glass::Datatype::from_descriptor(&h5glass::types::TypeDescriptor::FixedAscii(0))
            .map_or(true, |it| it.size() > 0)
    );
}

#[test]
fn options_are_refused_where_libhdf5_refuses_them() {
    let mut ours = Vec::new();
    let mut note = |setting: String, accepted: bool| ours.push((setting, accepted));
    for size in [0, 256, 511, 512, 768, 1 << 20] {
        note(format!("file userblock {size}"), FileCreate::build().userblock(size).finish().is_ok());
        note(
            format!("file file_space_page_size {size}"),
            FileCreate::build().file_space_page_size(size).finish().is_ok(),
        );
    }
    for rank in [1, 32_767, 32_768] {
        note(format!("file istore_k {rank}"), FileCreate::build().istore_k(rank).finish().is_ok());
        note(format!("file sym_k {rank} 4"), FileCreate::build().sym_k(rank, 4).finish().is_ok());
    }
    for (most, least) in [(8, 8), (8, 9), (0, 0), (65_535, 1), (65_536, 1)] {
        note(
            format!("group attr_phase_change {most} {least}"),
            GroupCreate::build().attr_phase_change(most, least).finish().is_ok(),
        );
        note(
            format!("group link_phase_change {most} {least}"),
            GroupCreate::build()
                .link_phase_change(LinkPhaseChange { max_compact: most, min_dense: least })
                .finish()
                .is_ok(),
        );
    }
    for (most, least) in [(50, 51), (50, 52), (5000, 1), (5001, 1)] {
        let accepted = FileCreate::build().shared_mesg_phase_change(most, least).finish().is_ok();
        note(format!("file shared_mesg_phase_change {most} {least}"), accepted);
    }
    for level in [0, 9, 10] {
        note(
            format!("dataset deflate {level}"),
            DatasetCreate::build().chunk(1).deflate(level).finish().is_ok(),
        );
    }
    let verdicts = libhdf5(
        "verdicts",
        &[""],
        &ours.iter().map(|(setting, _)| format!("{setting}\n")).collect::<String>(),
    );
    let theirs =
        ours.iter().zip(verdicts.lines()).map(|((setting, _), verdict)| (setting.clone(), verdict == "true"));
    assert_eq!(ours, theirs.collect::<Vec<_>>());
}

#[test]
fn a_chunk_that_libhdf5_has_freed_is_neither_read_nor_freed_again() -> Result<()> {
    for unlinks in [false, true] {
        let (path, names) = (tempfile::NamedTempFile::new()?.into_temp_path(), ["plain", "deflated"]);
        libhdf5("emptied_single_chunks", &[&path], "");
        assert_eq!(h5glass::inspect::check(&path)?.error_count(), 0);
        let file = File::open_rw(&path)?;
        for name in names {
            if unlinks { file.unlink(name) } else { file.dataset(name)?.resize(4000) }?;
        }
        file.flush()?;
        file.new_dataset_builder().with_data(&[7i64; 4000]).create("new")?;
        file.close()?;
        assert!(h5glass::inspect::check(&path)?.problems().is_empty());
        let file = File::open(&path)?;
        assert_eq!(file.dataset("heir")?.read_raw::<i64>()?, [5; 4500]);
        for name in names.into_iter().filter(|_| !unlinks) {
            assert_eq!(file.dataset(name)?.read_raw::<i64>()?, [0; 4000]);
        }
    }
    Ok(())
}
