//! Which rank reads and writes what, and storage on which ranks do not see each other's writes at once.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use h5glass::File;
use h5glass::dataset::{DatasetAccess, FillTime};
use h5glass::vfd::{
    Capabilities, Cause, Coherence, Driver, Extent, Label, Layer, ReadRequest, Request, WriteRequest,
};
use ndarray::{Array2, s};

use crate::job::{Rank, assert_fails, collective, jobs, on_threads_in};
use crate::program::{play_both, seeds};

jobs![
    flush_publishes_what_each_rank_wrote_alone,
    a_failed_sync_poisons_the_file,
    ranks_share_the_filling,
    rank_0_alone_reads_for_collective_opens,
];

/// The least that MPI promises: a rank sees the file as at its last sync, and others see its writes after its next.
#[derive(Debug)]
struct Cached {
    inner: Arc<dyn Driver>,
    coherence: Coherence,
    state: Mutex<Cache>,
}

#[derive(Debug, Default)]
struct Cache {
    bytes: Vec<u8>,
    unsent: Vec<Change>,
}

#[derive(Debug)]
enum Change {
    Write(u64, Vec<u8>, Label),
    Len(u64),
}

fn cache_writes(rank: &mut Rank, coherence: Coherence) {
    rank.comm.wrap = Some(Arc::new(move |inner| {
        let cached = Cached { inner, coherence, state: Mutex::default() };
        cached.sync().unwrap();
        Arc::new(cached)
    }));
}

impl Driver for Cached {
    fn read_at(&self, at: u64, buf: &mut [u8], _: Label) -> io::Result<()> {
        let state = self.state.lock().unwrap();
        let rest = state.bytes.get(at as usize..).unwrap_or_default();
        let (present, past_end) = buf.split_at_mut(rest.len().min(buf.len()));
        present.copy_from_slice(&rest[..present.len()]);
        past_end.fill(0);
        Ok(())
    }

    fn write_at(&self, at: u64, buf: &[u8], label: Label) -> io::Result<()> {
        let (mut state, end) = (self.state.lock().unwrap(), at as usize + buf.len());
        let len = state.bytes.len().max(end);
        state.bytes.resize(len, 0);
        state.bytes[at as usize..end].copy_from_slice(buf);
        state.unsent.push(Change::Write(at, buf.into(), label));
        Ok(())
    }

    fn len(&self) -> io::Result<u64> {
        Ok(self.state.lock().unwrap().bytes.len() as u64)
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        let mut state = self.state.lock().unwrap();
        state.bytes.resize(len as usize, 0);
        state.unsent.push(Change::Len(len));
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        let mut state = self.state.lock().unwrap();
        state.unsent.drain(..).try_for_each(|change| match change {
            Change::Write(at, bytes, label) => self.inner.write_at(at, &bytes, label),
            Change::Len(len) => self.inner.set_len(len),
        })?;
        state.bytes = vec![0; self.inner.len()? as usize];
        self.inner.read_at(0, &mut state.bytes, Label::new(h5glass::vfd::Flavor::Draw, None, Cause::UserData))
    }

    fn close(&self) -> io::Result<()> {
        self.sync().and_then(|()| self.inner.close())
    }

    fn capabilities(&self) -> Capabilities<'_> {
        let mut capabilities = Capabilities::default();
        capabilities.coherence = self.coherence;
        capabilities
    }
}

#[test]
fn storage_that_is_not_coherent_holds_what_one_process_writes() {
    let folder = tempfile::tempdir().unwrap();
    let jobs = Vec::from_iter((2..=4).flat_map(|size| seeds(size, 3).map(move |seed| (size, seed))));
    for &(size, seed) in &jobs {
        on_threads_in(folder.path(), size, |mut rank| {
            cache_writes(&mut rank, Coherence::AfterSync);
            play_both(&rank, seed, rank.builder());
        });
    }
    on_threads_in(folder.path(), 3, |mut rank| {
        cache_writes(&mut rank, Coherence::AfterSync);
        crate::own::writes_what_one_process_does(rank);
    });
    #[cfg(feature = "libhdf5-tests")]
    crate::libhdf5::assert_twins(folder.path(), jobs.len() + 1);
}

fn flush_publishes_what_each_rank_wrote_alone(mut rank: Rank) {
    cache_writes(&mut rank, Coherence::Usual);
    let file = rank.create();
    let dataset = file.new_dataset::<usize>().shape(rank.size).create("data").unwrap();
    // The second flush has no metadata to commit.
    for round in [10, 20] {
        dataset.write_slice(&[round + rank.number], rank.number..rank.number + 1).unwrap();
        file.flush().unwrap();
        let outside = File::open(rank.path()).unwrap().dataset("data").unwrap();
        for dataset in [&dataset, &outside] {
            assert_eq!(dataset.read_raw::<usize>().unwrap(), Vec::from_iter(round..round + rank.size));
        }
        rank.barrier();
    }
    file.close().unwrap();
}

/// A driver whose syncs fail once it has been given elements.
#[derive(Debug)]
struct LosesElements(Arc<dyn Driver>, Mutex<bool>);

impl Layer for LosesElements {
    fn below(&self) -> &dyn Driver {
        &*self.0
    }

    fn write_batch(&self, batch: &[WriteRequest<'_>]) -> io::Result<()> {
        *self.1.lock().unwrap() |= batch.iter().any(|it| it.extent().label.cause == Cause::UserData);
        self.0.write_batch(batch)
    }

    fn sync(&self) -> io::Result<()> {
        if std::mem::take(&mut *self.1.lock().unwrap()) {
            Err(io::ErrorKind::StorageFull.into())
        } else {
            self.0.sync()
        }
    }
}

fn a_failed_sync_poisons_the_file(mut rank: Rank) {
    cache_writes(&mut rank, Coherence::AfterSync);
    if rank.is_last() {
        let cached = rank.comm.wrap.take().unwrap();
        rank.comm.wrap = Some(Arc::new(move |inner| Arc::new(LosesElements(cached(inner), false.into()))));
    }
    let file = rank.create();
    file.new_dataset::<u8>()
        .shape(rank.size)
        .create("lost")
        .unwrap()
        .write_slice(&[1], rank.number..=rank.number)
        .unwrap();
    assert_eq!(assert_fails(file.flush(), &["writing"]).io_kind(), Some(io::ErrorKind::StorageFull));
    assert_fails(file.close(), &[]);
    rank.barrier();
    assert!(File::open(rank.path()).unwrap().is_empty());
}

type Seen = Arc<Mutex<[Vec<Extent>; 2]>>;

#[derive(Debug)]
struct Spy(Arc<dyn Driver>, Seen);

impl Layer for Spy {
    fn below(&self) -> &dyn Driver {
        &*self.0
    }

    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        self.1.lock().unwrap()[0].extend(batch.iter().map(Request::extent));
        self.0.read_batch(batch)
    }

    fn write_batch(&self, batch: &[WriteRequest<'_>]) -> io::Result<()> {
        self.1.lock().unwrap()[1].extend(batch.iter().map(Request::extent));
        self.0.write_batch(batch)
    }
}

/// The function returns this rank's reads and writes since its last call.
fn spy_on(rank: &mut Rank) -> impl Fn() -> [Vec<Extent>; 2] + use<> {
    let seen = Seen::default();
    let taken = seen.clone();
    rank.comm.wrap = Some(Arc::new(move |inner| Arc::new(Spy(inner, seen.clone()))));
    move || std::mem::take(&mut taken.lock().unwrap())
}

fn ranks_share_the_filling(mut rank: Rank) {
    const LEN: usize = 3_000_000;
    let (seen, size) = (spy_on(&mut rank), rank.size);
    let filled = || {
        seen()[1].iter().filter(|it| it.label.cause == Cause::Fill).map(|it| it.len as usize).sum::<usize>()
    };
    let file = rank.create();
    let new = || file.new_dataset::<[u8; 3]>().chunk(1000);
    let contiguous = || file.new_dataset::<[u8; 3]>().shape(LEN / 3);
    let first = contiguous().fill_value([1u8, 2, 3]).create("first").unwrap();
    assert!(filled().abs_diff(LEN / size) < 10);
    let grown = new().shape(0..).fill_value([1u8, 2, 3]).create("grown").unwrap();
    grown.resize(LEN / 3).unwrap();
    assert!(filled().abs_diff(LEN / size) < 10);
    assert!([first, grown].iter().all(|it| it.read_raw::<[u8; 3]>().unwrap() == vec![[1, 2, 3]; LEN / 3]));

    contiguous().create("at the end").unwrap();
    assert_eq!(filled(), 0);
    file.unlink("first").unwrap();
    let reused = contiguous().fill_time(FillTime::Never).create("reused").unwrap();
    assert!(filled().abs_diff(LEN / size) < 10);
    assert!(reused.read_raw::<[u8; 3]>().unwrap() == vec![[0; 3]; LEN / 3]);
    file.close().unwrap();
}

fn rank_0_alone_reads_for_collective_opens(mut rank: Rank) {
    let names = Vec::from_iter((0..200).map(|number| format!("group {}/data {number}", number % 3)));
    let file = rank.create();
    for (number, name) in names.iter().enumerate() {
        let dataset = file.new_dataset::<u8>().shape(number).create(name.as_str()).unwrap();
        (0..1 + number % 2 * 10).for_each(|at| _ = dataset.set_attr_str(&format!("{at}"), "text").unwrap());
    }
    file.close().unwrap();
    let seen = spy_on(&mut rank);
    let together = DatasetAccess::build().all_coll_metadata_ops(true).finish().unwrap();
    for is_for_file in [true, false] {
        let file = rank
            .builder()
            .with_fapl(|list| list.all_coll_metadata_ops(is_for_file))
            .open(rank.path())
            .unwrap();
        seen();
        for (number, name) in names.iter().enumerate() {
            let dataset =
                if is_for_file { file.dataset(name) } else { file.dataset_with(name, &together) }.unwrap();
            assert!(dataset.shape() == [number] && (!is_for_file || dataset.attr("0").is_ok()));
        }
        let reads = seen()[0].len();
        assert!(
            if rank.number == 0 { reads >= 200 } else { reads == 0 },
            "rank {} read {reads} times",
            rank.number
        );
        assert_fails(file.dataset_with("absent", &together), &["absent"]);
        assert_fails(file.dataset_with(&names[rank.number], &together), &["same call"]);
        file.close().unwrap();
    }

    // Rank 0 has in its cache what the others need.
    let file = rank.builder().open(rank.path()).unwrap();
    let _kept = (rank.number == 0).then(|| file.dataset(&names[7]).unwrap());
    assert_eq!(file.dataset_with(&names[7], &together).unwrap().shape(), [7]);
    file.close().unwrap();
}

#[test]
fn each_stripe_is_written_once_and_by_one_rank() {
    // Elements of 12 bytes lie across the edges.
    let (rows, width) = (2100, 100);
    for (size, stripe) in [(1, 1 << 20), (2, 1 << 16), (3, 1 << 20), (4, 3 << 20), (2, 100_003)] {
        let writes = on_threads_in(tempfile::tempdir().unwrap().path(), size, |mut rank| {
            let seen = spy_on(&mut rank);
            let mut builder = rank.builder();
            builder
                .with_fcpl(|list| list.userblock(512))
                .fapl()
                .mpi_hint("striping_unit", &stripe.to_string());
            let file = builder.create(rank.path()).unwrap();
            let dataset =
                file.new_dataset::<[u32; 3]>().shape((rows, width * size + 1)).create("data").unwrap();
            let value = |row: usize, column: usize| [row as u32, column as u32, 0x0102_0304];
            let (first, writer) = (width * rank.number, dataset.as_writer().transfer(&collective()));
            seen();
            let own = Array2::from_shape_fn((rows, width), |(row, at)| value(row, first + at));
            writer.write_slice(&own, s![.., first..first + width]).unwrap();
            let [_, writes] = seen();
            let found = dataset.read_2d::<[u32; 3]>().unwrap();
            assert!(
                found
                    .indexed_iter()
                    .all(|((y, x), it)| *it == if x < width * size { value(y, x) } else { [0; 3] })
            );
            file.close().unwrap();
            writes
        });
        let mut writers = BTreeMap::new();
        for (rank, write) in
            writes.iter().enumerate().flat_map(|(rank, it)| it.iter().map(move |it| (rank, it)))
        {
            for number in write.at / stripe..write.end().div_ceil(stripe) {
                assert_eq!(writers.insert(number, rank), None, "stripe {number} of {stripe} bytes");
            }
        }
        assert!(writes.iter().filter(|writes| !writes.is_empty()).count() == size);
    }
}

#[test]
fn ranks_whose_blocks_follow_one_another_send_no_elements() {
    for chunk in [None, Some((64, 1024))] {
        on_threads_in(tempfile::tempdir().unwrap().path(), 3, |mut rank| {
            let seen = spy_on(&mut rank);
            let file = rank.builder().create(rank.path()).unwrap();
            let builder = file.new_dataset::<u32>().shape((3 * 512, 1024)).fill_value(7_u32);
            let dataset = chunk.map_or(builder.clone(), |chunk| builder.chunk(chunk)).create("data").unwrap();
            let top = 512 * rank.number + 10;
            let tile = Array2::from_elem((100, 50), rank.number as u32);
            seen();
            let sent = rank.comm.sent[1].load(Relaxed);
            dataset
                .as_writer()
                .transfer(&collective())
                .write_slice(&tile, s![top..top + 100, 30..80])
                .unwrap();
            assert!(seen()[1].len() <= 2 && rank.comm.sent[1].load(Relaxed) - sent < 1000);
            let is_in_tile = |y: usize, x| (10..110).contains(&(y % 512)) && (30..80).contains(&x);
            let value = |(y, x)| if is_in_tile(y, x) { y as u32 / 512 } else { 7 };
            assert!(dataset.read_2d::<u32>().unwrap() == Array2::from_shape_fn((3 * 512, 1024), value));
            file.close().unwrap();
        });
    }
}
