//! Datasets that are opened anew for each call, which the file remembers without that showing.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use h5glass::plist::DatasetAccess;
use h5glass::vfd::{Access, Driver, Flavor, Layer, ReadRequest, Request, Sec2};
use h5glass::{File, Result};

#[derive(Debug)]
struct CountsChunkReads(Sec2, AtomicUsize);

impl Layer for CountsChunkReads {
    fn below(&self) -> &dyn Driver {
        &self.0
    }

    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> std::io::Result<()> {
        self.1.fetch_add(batch.iter().filter(|it| it.extent().label.flavor == Flavor::Draw).count(), Relaxed);
        self.0.read_batch(batch)
    }
}

fn counted(path: &Path, access: Access) -> Result<(File, impl Fn() -> usize + use<>)> {
    let (driver, mut options) =
        (Arc::new(CountsChunkReads(Sec2::open(path, access)?, 0.into())), File::with_options());
    options.fapl().custom_driver(driver.clone());
    let file = if access == Access::ReadOnly { options.open(path) } else { options.open_rw(path) }?;
    Ok((file, move || driver.1.swap(0, Relaxed)))
}

/// Level 0 gives the same length whatever the values are.
fn with_deflated(path: &Path, value: u8) -> Result<()> {
    let file = File::create(path)?;
    file.new_dataset_builder().chunk(1000).deflate(0).with_data(&[value; 1000]).create("d")?;
    file.close()
}

/// A file that has only just changed is not trusted to show its next change.
fn let_times_settle() {
    std::thread::sleep(Duration::from_millis(60));
}

fn element(file: &File, at: usize) -> Result<u8> {
    Ok(file.dataset("d")?.read_slice_1d(at..=at)?[0])
}

#[test]
fn a_chunk_is_decoded_again_only_after_the_file_has_changed() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [path, other] = ["read", "other"].map(|name| folder.path().join(name));
    with_deflated(&path, 1)?;
    let_times_settle();
    let (file, reads) = counted(&path, Access::ReadOnly)?;
    assert_eq!((0..50).map(|at| element(&file, at)).collect::<Result<Vec<_>>>()?, [1; 50]);
    assert_eq!(reads(), 2);
    // A writer that takes no lock: at once, again before the times have settled, and after they have.
    for (value, waits) in [(2, false), (3, true), (4, true)] {
        with_deflated(&other, value)?;
        std::fs::write(&path, std::fs::read(&other)?)?;
        waits.then(let_times_settle);
        assert_eq!([element(&file, 0)?, element(&file, 1)?], [value; 2]);
    }
    Ok(())
}

#[test]
fn appending_through_new_handles_reads_no_chunk_back() -> Result<()> {
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    for is_deflated in [false, true] {
        let builder = File::create(&path)?.new_dataset::<u8>().shape(0..).chunk(100_000);
        if is_deflated { builder.deflate(1) } else { builder }.create("d")?;
        let (file, reads) = counted(&path, Access::ReadWrite)?;
        (0..200).try_for_each(|value: u8| file.dataset("d")?.append(&[value]))?;
        assert!(reads() <= 2);
        file.close()?;
        assert_eq!(File::open(&path)?.dataset("d")?.read_raw::<u8>()?, Vec::from_iter(0..200));
    }
    Ok(())
}

#[test]
fn other_settings_and_a_successor_at_its_address_get_nothing_of_it() -> Result<()> {
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    with_deflated(&path, 0)?;
    let (file, reads) = counted(&path, Access::ReadWrite)?;
    for value in 0..5 {
        assert_eq!([element(&file, 0)?, element(&file, 1)?, element(&file, 2)?], [value; 3]);
        file.unlink("d")?;
        file.new_dataset_builder().chunk(10).deflate(1).with_data(&[value + 1; 10]).create("d")?;
        file.flush()?;
    }
    (0..3).try_for_each(|at| element(&file, at).map(drop))?;
    let uncached = file.dataset_with("d", &DatasetAccess::build().chunk_cache(0, 0, 0.0).finish()?)?;
    reads();
    (0..3).try_for_each(|at| uncached.read_slice_1d::<u8, _>(at..=at).map(drop))?;
    assert_eq!(reads(), 3);
    Ok(())
}
