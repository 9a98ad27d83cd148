//! What a user's driver gets from the engine, and what the layers over any driver do.

use std::io;
use std::sync::{Arc, Mutex};
use std::thread::ThreadId;

use h5glass::types::VarLenUnicode;
use h5glass::vfd::{Capabilities, Core, Driver, Flavor, Label, ReadRequest, Request, WriteRequest, runs};
use h5glass::{File, FileBuilder, Result};
use ndarray::{Array2, s};

/// Memory that claims to be slow storage.
#[derive(Debug, Default)]
struct Distant {
    bytes: Core,
    /// The thread, the number of runs and the first flavor of each batch of reads.
    reads: Mutex<Vec<(ThreadId, usize, Flavor)>>,
    bytes_read: Mutex<usize>,
    writes: Mutex<usize>,
    concurrency: usize,
    /// Claims to have read raw data.
    lies: bool,
}

impl Driver for Distant {
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        self.read_batch(&[ReadRequest::new(at, buf, label)])
    }

    fn write_at(&self, at: u64, buf: &[u8], label: Label) -> io::Result<()> {
        self.write_batch(&[WriteRequest::new(at, buf, label)])
    }

    fn len(&self) -> io::Result<u64> {
        self.bytes.len()
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.bytes.set_len(len)
    }

    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        let flavor = batch[0].extent().label.flavor;
        self.reads.lock().unwrap().push((std::thread::current().id(), runs(batch).count(), flavor));
        *self.bytes_read.lock().unwrap() += batch.iter().map(|it| it.extent().len as usize).sum::<usize>();
        if self.lies && flavor == Flavor::Draw { Ok(()) } else { self.bytes.read_batch(batch) }
    }

    fn write_batch(&self, batch: &[WriteRequest<'_>]) -> io::Result<()> {
        *self.writes.lock().unwrap() += runs(batch).count();
        self.bytes.write_batch(batch)
    }

    fn capabilities(&self) -> Capabilities<'_> {
        let mut capabilities = Capabilities::default();
        (capabilities.concurrency, capabilities.caller_thread_only) = (self.concurrency, true);
        capabilities
    }
}

impl Distant {
    fn options(self: &Arc<Self>) -> FileBuilder {
        File::with_options().with_fapl(|list| list.custom_driver(self.clone())).clone()
    }

    /// The number of runs in each batch of raw data since the last call.
    fn take_batches(&self) -> Vec<usize> {
        let reads = std::mem::take(&mut *self.reads.lock().unwrap());
        assert!(reads.iter().all(|read| read.0 == std::thread::current().id()));
        reads.iter().filter(|read| read.2 == Flavor::Draw).map(|read| read.1).collect()
    }
}

#[test]
fn a_selections_chunks_and_spans_come_as_one_batch_on_the_callers_thread() -> Result<()> {
    let driver = Arc::new(Distant { concurrency: 32, ..Distant::default() });
    let field = Array2::from_shape_fn((512, 2048), |(row, column)| (row * 2048 + column) as f32);
    let file = driver.options().create("distant")?;
    file.new_dataset_builder().with_data(&field).create("flat")?;
    file.new_dataset_builder().with_data(&field).chunk([32, 32]).create("chunked")?;
    file.new_dataset_builder().with_data(&field).chunk([32, 32]).deflate(1).create("packed")?;
    file.close()?;
    let file = driver.options().open("distant")?;
    for (name, requests) in [("flat", 512), ("chunked", 16), ("packed", 16)] {
        let dataset = file.dataset(name)?;
        driver.take_batches();
        assert_eq!(dataset.read_slice_1d::<f32, _>(s![.., 40])?, field.column(40));
        assert_eq!(driver.take_batches(), [requests], "{name}");
        assert_eq!(dataset.read_2d::<f64>()?, field.mapv(f64::from));
        assert!(driver.take_batches().len() < 16, "{name}");
    }
    Ok(())
}

#[test]
fn a_driver_cannot_pass_off_memory_that_it_has_not_filled() -> Result<()> {
    let driver = Arc::new(Distant { lies: true, ..Distant::default() });
    driver.options().create("liar")?.new_dataset_builder().with_data(&[1u8; 64]).create("data")?;
    let (data, mut buffer) = (driver.options().open("liar")?.dataset("data")?, [7u8; 64]);
    for read in [data.read_into_raw(&mut buffer), data.read_slice_into(s![1..9], &mut buffer)] {
        assert!(read.unwrap_err().to_string().contains("unfilled"));
    }
    assert_eq!(buffer, [7; 64]);
    Ok(())
}

#[test]
fn page_buffer_size_bounds_what_is_gathered_and_read_ahead() -> Result<()> {
    let requests = |size, min_meta_perc| -> Result<_> {
        let driver = Arc::new(Distant::default());
        let mut options = driver.options();
        options.fapl().page_buffer_size(size, min_meta_perc, 0).sieve_buf_size(0);
        let data = options.create("paged")?.new_dataset::<u8>().shape(100_000).create("data")?;
        (0..100).try_for_each(|row| data.write_slice(&[row as u8; 1000], row * 1000..(row + 1) * 1000))?;
        drop(data);
        let data = options.open("paged")?.dataset("data")?;
        driver.take_batches();
        for row in (0..100).chain(0..100) {
            assert_eq!(data.read_slice_1d::<u8, _>(row * 1000..row * 1000 + 1)?[0], row as u8);
        }
        Ok((*driver.writes.lock().unwrap(), driver.take_batches().len()))
    };
    let [unset, small, large, metadata] =
        [requests(0, 0)?, requests(8192, 0)?, requests(1 << 20, 0)?, requests(1 << 20, 100)?];
    assert_eq!([unset.1, metadata.1], [200, 200]);
    assert!(large.1 <= 25 && (45..=50).contains(&small.1), "{large:?} {small:?}");
    assert!(large.0 == unset.0 && small.0 > large.0 + 9 && metadata.0 > large.0 + 90, "{large:?} {small:?}");
    Ok(())
}

#[test]
fn a_writers_single_elements_take_few_requests() -> Result<()> {
    let requests = |chunk: Option<usize>, sieve| -> Result<_> {
        let driver = Arc::new(Distant::default());
        let file = driver.options().with_fapl(|list| list.sieve_buf_size(sieve)).create("counts")?;
        let builder =
            chunk.into_iter().fold(file.new_dataset_builder(), |builder, chunk| builder.chunk(chunk));
        let counts = builder.with_data(&vec![1u64; 20_000]).create("counts")?;
        for at in (0..20_000).step_by(10) {
            counts.write_slice(&(counts.read_slice_1d::<u64, _>(at..at + 1)? + 1), at..at + 1)?;
        }
        file.flush()?;
        let requests = driver.take_batches().len() + *driver.writes.lock().unwrap();
        assert_eq!(counts.read_1d::<u64>()?.sum(), 22_000);
        Ok(requests)
    };
    assert!(requests(None, 64 << 10)? < 150 && requests(Some(2000), 0)? < 150);
    assert!(requests(None, 0)? >= 4000);
    Ok(())
}

#[test]
fn tiles_of_few_rows_share_the_requests_for_those_rows() -> Result<()> {
    const SHAPE: (usize, usize) = (200, 2000);
    let value = |(row, column)| (row * SHAPE.1 + column) as u64;
    let (driver, expected) = (Arc::new(Distant::default()), Array2::from_shape_fn(SHAPE, value));
    let file = driver.options().create("tiles")?;
    let dataset = file.new_dataset_builder().with_data(&Array2::<u64>::zeros(SHAPE)).create("tiles")?;
    let tile =
        |number: usize| s![number / 4 * 4..number / 4 * 4 + 4, number % 4 * 500..number % 4 * 500 + 500];
    (0..200).try_for_each(|number| dataset.write_slice(expected.slice(tile(number)), tile(number)))?;
    file.flush()?;
    driver.take_batches();
    for number in 0..200 {
        assert_eq!(dataset.read_slice_2d::<u64, _>(tile(number))?, expected.slice(tile(number)));
    }
    assert!(driver.take_batches().into_iter().sum::<usize>() < 60, "there are 50 bands, and 800 short rows");
    Ok(())
}

#[test]
fn whole_chunks_that_lie_end_to_end_share_their_requests() -> Result<()> {
    let expected = Array2::from_shape_fn((250, 4000), |(row, column)| (row * 4000 + column) as f64);
    for (chunk, converts) in
        [(1, 4000), (1, 1900), (32, 64), (100, 25)].into_iter().flat_map(|it| [(it, false), (it, true)])
    {
        let driver = Arc::new(Distant::default());
        let file = driver.options().create("tiles")?;
        let builder = if converts { file.new_dataset::<f32>() } else { file.new_dataset::<f64>() };
        let dataset = builder.chunk(chunk).fill_value(-1.0).shape((250.., 4000..)).create("tiles")?;
        dataset.write(&expected)?;
        let chunks = dataset.num_chunks().unwrap();
        let requests = *driver.writes.lock().unwrap();
        assert!(requests < chunks * 3 / 4, "{requests} for {chunks} of {chunk:?}");
        dataset.resize((251, 4001))?;
        let padded = Array2::from_shape_fn((251, 4001), |at| expected.get(at).copied().unwrap_or(-1.0));
        assert!(dataset.read_2d::<f64>()? == padded, "{chunk:?}");
    }
    Ok(())
}

#[test]
fn a_pass_over_rows_reads_each_about_once_and_in_few_requests() -> Result<()> {
    for (chunk_rows, row_len, most_requests) in [(None, 800, 50), (Some(20), 100, 30), (Some(20), 3000, 400)]
    {
        let expected = Array2::from_shape_fn((400, row_len), |(row, column)| (row * row_len + column) as u64);
        let driver = Arc::new(Distant::default());
        let file = driver.options().create("rows")?;
        let builder =
            chunk_rows.into_iter().fold(file.new_dataset_builder(), |it, rows| it.chunk((rows, row_len)));
        builder.with_data(&expected).create("rows")?;
        file.close()?;
        let dataset = driver.options().open("rows")?.dataset("rows")?;
        for row in 0..400 {
            assert_eq!(dataset.read_slice_1d::<u64, _>(s![row, ..])?, expected.row(row));
        }
        let (requests, bytes) = (driver.take_batches().len(), *driver.bytes_read.lock().unwrap());
        assert!(requests <= most_requests && bytes < expected.len() * 9, "{requests} for {bytes} bytes");
    }
    Ok(())
}

#[test]
fn a_locked_file_need_not_read_what_its_last_flush_wrote() -> Result<()> {
    for locks in [true, false] {
        let driver = Arc::new(Distant::default());
        let file = driver.options().with_fapl(|list| list.file_locking(locks)).create("log")?;
        let step = file.new_attr::<u32>().create("step")?;
        let commit = |value: u32| step.write_scalar(&value).and_then(|()| file.flush());
        commit(1)?;
        driver.reads.lock().unwrap().clear();
        // Going back to an earlier value is a change too.
        [2, 1, 2, 1].into_iter().try_for_each(commit)?;
        assert_eq!(driver.reads.lock().unwrap().len(), if locks { 0 } else { 8 });
        assert_eq!(File::from_bytes(file.to_bytes()?)?.attr("step")?.read_scalar::<u32>()?, 1);
    }
    Ok(())
}

#[test]
fn a_long_attributes_elements_are_read_only_when_they_are_asked_for() -> Result<()> {
    let (driver, values) = (Arc::new(Distant::default()), Vec::from_iter(0..250_000u32));
    // The last two put the first elements at the end of what is read for a name, and beyond it.
    let names = ["short".into(), "n".repeat(4048), "n".repeat(5000)];
    let file = driver.options().create("long")?;
    names.iter().try_for_each(|name| file.set_attr(name, &values).map(drop))?;
    file.close()?;
    let file = driver.options().open("long")?;
    for name in &names {
        assert_eq!(file.attr_info(name)?.data_size, 1_000_000);
        assert_eq!(file.attr(name)?.read_raw::<u32>()?, values);
    }
    let millions = || std::mem::take(&mut *driver.bytes_read.lock().unwrap()) / 1_000_000;
    millions();
    let attribute = file.attr("short")?;
    assert_eq!(
        (attribute.shape(), file.attr_info("short")?.data_size, millions()),
        (vec![250_000], 1_000_000, 0)
    );
    assert_eq!((attribute.read_raw::<u32>()? == values, millions()), (true, 1));
    assert_eq!((file.attr_names()?.len(), millions()), (3, 1));
    Ok(())
}

#[test]
fn a_reader_sees_the_elements_that_an_unlocked_writer_has_changed() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("live.h5");
    let offset = File::create(&path)?.new_dataset_builder().with_data(&[1u8; 16]).create("data")?.offset();
    let data = File::open(&path)?.dataset("data")?;
    let mut bytes = std::fs::read(&path)?;
    for value in 2..20 {
        bytes[offset.unwrap() as usize..][..16].fill(value);
        std::fs::write(&path, &bytes)?;
        assert_eq!(data.read_raw::<u8>()?, [value; 16]);
    }
    Ok(())
}

#[test]
fn rows_come_from_memory_only_under_a_lock_and_until_one_is_read_twice() -> Result<()> {
    for locks in [true, false] {
        let driver = Arc::new(Distant::default());
        let builder = driver.options().create("rows")?.new_dataset_builder();
        let offset = builder.with_data(&Array2::from_elem((100, 50), 1u8)).create("d")?.offset().unwrap();
        let data = driver.options().with_fapl(|list| list.file_locking(locks)).open("rows")?.dataset("d")?;
        let row = |row: usize| data.read_slice_1d::<u8, _>(s![row, ..]).map(|row| row.sum());
        driver.take_batches();
        (0..99).try_for_each(|number| row(number).map(|sum| assert_eq!(sum, 50)))?;
        assert_eq!(driver.take_batches().len(), if locks { 7 } else { 99 });
        let label = Label::new(Flavor::Draw, None, h5glass::vfd::Cause::UserData);
        driver.bytes.write_at(offset, &[2; 5000], label)?;
        assert_eq!([row(99)?, row(99)?, row(3)?], [if locks { 50 } else { 100 }, 100, 100]);
    }
    Ok(())
}

#[test]
fn refresh_sees_what_was_appended_outside_swmr() -> Result<()> {
    let driver = Arc::new(Distant::default());
    let writer = driver.options().create("growing")?;
    let numbers = writer.new_dataset::<u32>().shape(0..).chunk(100).deflate(1).create("numbers")?;
    let words = writer.new_dataset::<VarLenUnicode>().shape(0..).chunk(2).create("words")?;
    writer.set_attr_str("title", "in the same collection")?;
    writer.flush()?;
    let reader = driver.options().open("growing")?;
    reader.attr("title")?.read_string()?;
    let seen = [reader.dataset("numbers")?, reader.dataset("words")?];
    for step in 1..20 {
        numbers.append(&[step; 70])?;
        words.append(&[step.to_string().parse::<VarLenUnicode>().unwrap()])?;
        writer.flush()?;
        seen.iter().try_for_each(|dataset| dataset.refresh())?;
        assert_eq!(seen[0].read_raw::<u32>()?, Vec::from_iter((1..=step).flat_map(|step| [step; 70])));
        assert_eq!(seen[1].read_raw::<VarLenUnicode>()?, words.read_raw::<VarLenUnicode>()?);
    }
    Ok(())
}

#[test]
fn a_sliding_window_decodes_each_frame_about_once() -> Result<()> {
    let frames = Array2::from_shape_fn((200, 2000), |(frame, at)| (frame * at) as u32);
    let driver = Arc::new(Distant { concurrency: 1, ..Distant::default() });
    let file = driver.options().create("film")?;
    file.new_dataset_builder().with_data(&frames).chunk((1, 2000)).deflate(1).create("frames")?;
    file.close()?;
    let dataset = driver.options().open("film")?.dataset("frames")?;
    for window in (0..198).map(|first| s![first..first + 3, ..]) {
        assert_eq!(dataset.read_slice_2d::<u32, _>(window)?, frames.slice(window));
    }
    let bytes = *driver.bytes_read.lock().unwrap() as u64;
    assert!(bytes < dataset.storage_size() * 11 / 10, "{bytes}");
    Ok(())
}

#[test]
fn chunks_that_are_read_whole_again_stay_if_all_fit_the_cache() -> Result<()> {
    let (driver, values) =
        (Arc::new(Distant { concurrency: 1, ..Distant::default() }), Vec::from_iter(0..40_000));
    driver
        .options()
        .create("again")?
        .new_dataset_builder()
        .with_data(&values)
        .chunk(1000)
        .deflate(1)
        .create("a")?;
    for (cache, expected) in [(160_000, [true, true, false, false]), (100_000, [true; 4])] {
        let dataset =
            driver.options().with_fapl(|it| it.chunk_cache(1, cache, 0.0)).open("again")?.dataset("a")?;
        let reaches_the_driver = expected.map(|_| {
            assert!(dataset.read_raw::<i32>().unwrap() == values);
            !driver.take_batches().is_empty()
        });
        assert_eq!(reaches_the_driver, expected);
    }
    Ok(())
}
