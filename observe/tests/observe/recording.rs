use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use h5glass::File;
use h5glass_observe::{Phase, Probe, Recorder, TRACE_FILE, layer};
use h5glass_vfd::{Cause, Core, Driver, Flavor, Label, ReadRequest, WriteRequest};
use ndarray::{Array2, s};
use tracing::info_span;
use tracing_subscriber::prelude::*;

use crate::{count, summary, traced};

#[derive(Debug, Default)]
struct Counting {
    inner: Core,
    /// Reads, their bytes, writes, their bytes.
    counts: [AtomicU64; 4],
}

impl Driver for Counting {
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        self.counts[0].fetch_add(1, Relaxed);
        self.counts[1].fetch_add(buf.len() as u64, Relaxed);
        self.inner.read_at(at, buf, label)
    }
    fn write_at(&self, at: u64, buf: &[u8], label: Label) -> io::Result<()> {
        self.counts[2].fetch_add(1, Relaxed);
        self.counts[3].fetch_add(buf.len() as u64, Relaxed);
        self.inner.write_at(at, buf, label)
    }
    fn len(&self) -> io::Result<u64> {
        self.inner.len()
    }
    fn set_len(&self, len: u64) -> io::Result<()> {
        self.inner.set_len(len)
    }
}

#[test]
fn traced_bytes_are_those_that_the_driver_saw() {
    let (dir, driver) = (tempfile::tempdir().unwrap(), Arc::new(Counting::default()));
    let mut options = traced(&dir);
    options.fapl().custom_driver(driver.clone()).chunk_cache(1, 100_000, 0.0);
    let file = options.create("counted.h5").unwrap();
    let data = Array2::from_shape_fn((512, 512), |(row, column)| (row * column) as f32);
    std::thread::scope(|scope| {
        for thread in 0..3 {
            let (file, data) = (&file, &data);
            scope.spawn(move || {
                let group = file.create_group(&format!("thread {thread}")).unwrap();
                let packed = group
                    .new_dataset_builder()
                    .with_data(data)
                    .chunk([128, 128])
                    .deflate(1)
                    .create("packed")
                    .unwrap();
                packed.write_slice(data.row(3), s![5, ..]).unwrap();
                file.flush().unwrap();
                let plain =
                    group.new_dataset::<f64>().shape([512, 512]).fill_value(1.0).create("plain").unwrap();
                plain.write_slice(data.slice(s![..9, ..]), s![..9, ..]).unwrap();
                plain.read_slice_1d::<f64, _>(ndarray::array![[1, 2], [3, 4]]).unwrap();
                plain.set_attr_str("unit", "m").unwrap();
            });
        }
    });
    file.close().unwrap();
    let file = options.open("counted.h5").unwrap();
    file.dataset("thread 1/packed").unwrap().read_2d::<f32>().unwrap();
    file.close().unwrap();

    let summary = summary(&dir);
    let (read, written) = (&summary.total.read, &summary.total.written);
    assert_eq!(
        [read.requests, read.bytes, written.requests, written.bytes],
        driver.counts.each_ref().map(|count| count.load(Relaxed))
    );
    assert_eq!(summary.objects.iter().map(|row| row.usage.written.bytes).sum::<u64>(), written.bytes);
    assert_eq!(summary.causes.iter().map(|row| row.read.bytes).sum::<u64>(), read.bytes);
    let mut causes: Vec<_> = summary.causes.iter().map(|row| row.name).collect();
    causes.sort_unstable();
    assert_eq!(
        causes,
        ["cache_miss", "eviction", "fill", "flush", "open", "read_modify_write", "redo", "user_data"]
    );
    for phase in [
        "select",
        "convert",
        "filter: encode",
        "filter: decode",
        "index",
        "allocate",
        "commit",
        "load metadata",
    ] {
        assert!(count(&summary.phases, phase) > 0, "{phase}");
    }
    assert_eq!(count(&summary.phases, "filter: decode"), 3 * 4 + 16);
    let packed = summary.objects.iter().find(|row| row.path == "/thread 1/packed").unwrap();
    assert_eq!((packed.usage.user_bytes_read, packed.usage.user_bytes_written), (1 << 20, (1 << 20) + 2048));
    assert_eq!((&packed.chunk[..], &packed.filters[..]), (&[128, 128][..], &["deflate".to_owned()][..]));
    assert_eq!((summary.files.len(), summary.files[0].opens), (1, 2));
    assert!(summary.files[0].metadata_cache.as_ref().is_some_and(|cache| cache.hits > 0 && cache.misses > 0));
}

#[test]
fn each_request_of_a_batch_is_a_state() {
    let dir = tempfile::tempdir().unwrap();
    let probe = Probe::new(Some(&Recorder::new(&dir)), "batch.h5");
    let (driver, label) =
        (probe.watch(Arc::new(Core::new())), Label::new(Flavor::Draw, None, Cause::UserData));
    driver.write_batch(&[WriteRequest::new(0, b"abc", label), WriteRequest::new(9, b"de", label)]).unwrap();
    driver.write_batch(&[]).unwrap();
    let mut buffers = [[0; 2]; 3];
    driver.read_batch(&buffers.each_mut().map(|buffer| ReadRequest::new(9, buffer, label))).unwrap();
    probe.close();
    let total = summary(&dir).total;
    assert_eq!(
        (total.written.requests, total.written.bytes, total.read.requests, total.read.bytes),
        (2, 5, 3, 6)
    );
    assert_eq!(buffers, [*b"de"; 3]);
}

#[test]
fn the_trace_is_complete_after_each_last_close() {
    let dir = tempfile::tempdir().unwrap();
    let long_name = "ünï".repeat(40);
    for opens in 1..=3 {
        let file = traced(dir.path().join("new/folder")).append(dir.path().join("a.h5")).unwrap();
        file.create_group(&format!("{long_name}{opens}")).unwrap();
        drop(file);
        let summary = summary(dir.path().join("new/folder"));
        assert_eq!(
            (count(&summary.calls, "close_file"), count(&summary.calls, "create_group")),
            (opens, opens)
        );
        assert!(summary.objects.iter().any(|row| row.path == format!("/{long_name}{opens}")));
    }
}

#[test]
fn objects_that_are_opened_by_token_get_the_paths_that_listings_showed() {
    use h5glass::{IndexType, IterationOrder, LinkTarget};
    let dir = tempfile::tempdir().unwrap();
    File::create(dir.path().join("a.h5")).unwrap().create_group("outer/an inner group").unwrap();
    let mut group = traced(&dir).open(dir.path().join("a.h5")).unwrap().as_group().unwrap();
    while let Some(link) = group.stored_links(IndexType::Name, IterationOrder::Increasing).unwrap().pop() {
        let LinkTarget::Hard(token) = link.target else { panic!() };
        group = group.open_by_token(token).unwrap().as_group().unwrap();
    }
    drop(group);
    let mut paths: Vec<_> = summary(&dir).objects.into_iter().map(|row| row.path).collect();
    paths.sort();
    assert_eq!(paths, ["", "/", "/outer", "/outer/an inner group"]);
}

#[test]
fn an_object_at_a_reused_address_is_another_object() {
    let dir = tempfile::tempdir().unwrap();
    let probe = Probe::new(Some(&Recorder::new(&dir)), "a.h5");
    for (path, calls) in [("/old", 1), ("/new", 2)] {
        probe.opened(96, path.as_bytes());
        (0..calls).for_each(|_| drop(probe.call("write", Some(96))));
        probe.deleted(96);
    }
    probe.close();
    let mut calls: Vec<_> =
        summary(&dir).objects.into_iter().map(|row| (row.usage.calls, row.path)).collect();
    calls.sort();
    assert_eq!(calls, [(1, "/old".into()), (2, "/new".into())]);
}

#[test]
fn threads_that_outgrow_the_buffer_spill_and_lose_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let probe = Probe::new(Some(&Recorder::new(&dir)), "a.h5");
    let together = std::sync::Barrier::new(4);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let _call = probe.call("work", None);
                together.wait();
                (0..30_000).for_each(|_| drop(probe.phase(Phase::Index, Some(1))));
            });
        }
    });
    // 128 blocks hold 174,720 of the 240,000 events, so the others are in the file.
    assert!(std::fs::metadata(dir.path().join(TRACE_FILE)).unwrap().len() > 60_000 * 48);
    probe.close();
    let summary = summary(&dir);
    assert_eq!((count(&summary.phases, "index"), count(&summary.calls, "work")), (120_000, 4));
    assert!(summary.threads >= 5);
    assert!(summary.spill_seconds > 0.0);
}

#[test]
fn times_are_those_of_the_monotonic_clock() {
    let dir = tempfile::tempdir().unwrap();
    let probe = Probe::new(Some(&Recorder::new(&dir)), "a.h5");
    let outer = std::time::Instant::now();
    let call = probe.call("sleep", None);
    std::thread::sleep(std::time::Duration::from_millis(50));
    drop(call);
    let outer = outer.elapsed().as_secs_f64();
    std::thread::sleep(std::time::Duration::from_millis(20));
    probe.close();
    assert!((0.049..outer + 0.001).contains(&summary(&dir).calls[0].seconds));
}

#[test]
fn threads_that_follow_each_other_share_a_number() {
    let dir = tempfile::tempdir().unwrap();
    let probe = Probe::new(Some(&Recorder::new(&dir)), "a.h5");
    for _ in 0..50 {
        let probe = probe.clone();
        std::thread::spawn(move || drop(probe.call("work", None))).join().unwrap();
    }
    probe.close();
    let summary = summary(&dir);
    assert_eq!((count(&summary.calls, "work"), summary.threads), (50, 2));
}

#[test]
fn a_file_may_close_while_its_thread_ends() {
    thread_local!(static KEPT: std::cell::OnceCell<File> = const { std::cell::OnceCell::new() });
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().to_owned();
    let open = move |kept: &std::cell::OnceCell<File>| {
        _ = kept.set(traced(&path).create(path.join("a.h5")).unwrap())
    };
    std::thread::spawn(move || KEPT.with(open)).join().unwrap();
    assert_eq!(count(&summary(&dir).calls, "close_file"), 1);
}

#[test]
fn a_trace_that_cannot_be_written_does_not_fail_the_program() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("file"), "").unwrap();
    let file = traced(dir.path().join("file/trace")).create(dir.path().join("a.h5")).unwrap();
    file.new_dataset_builder().with_data(&[1, 2]).create("numbers").unwrap();
    file.close().unwrap();
    assert_eq!(
        File::open(dir.path().join("a.h5")).unwrap().dataset("numbers").unwrap().read_raw::<i32>().unwrap(),
        [1, 2]
    );
}

#[test]
fn a_trace_that_another_process_is_writing_is_left_alone() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join(TRACE_FILE), "theirs").unwrap();
    let theirs = std::fs::File::open(dir.path().join(TRACE_FILE)).unwrap();
    theirs.lock().unwrap();
    traced(&dir).create(dir.path().join("a.h5")).unwrap().close().unwrap();
    assert_eq!(std::fs::read(dir.path().join(TRACE_FILE)).unwrap(), b"theirs");
    crate::check_rules(
        &std::fs::read(dir.path().join(format!("trace.{}.clog2", std::process::id()))).unwrap(),
    );
}

#[test]
fn the_programs_spans_share_the_timeline_however_they_nest() {
    fn recurse(depth: u32) {
        let _span = info_span!("recurse").entered();
        (depth > 1).then(|| recurse(depth - 1));
    }
    let dir = tempfile::tempdir().unwrap();
    let recorder = Recorder::new(&dir);
    tracing::subscriber::with_default(tracing_subscriber::registry().with(layer(&recorder)), || {
        let _run = info_span!("run").entered();
        recurse(20);
        let (first, second) = (info_span!("first").entered(), info_span!("second").entered());
        drop(first);
        drop(second);
        traced(&dir).create(dir.path().join("a.h5")).unwrap().close().unwrap();
        assert_eq!(count(&summary(&dir).states, "run"), 1);
    });
    recorder.flush();
    let summary = summary(&dir);
    let mut states: Vec<_> = summary.states.iter().map(|row| (row.name.as_str(), row.count)).collect();
    states.sort_unstable();
    assert_eq!(states, [("first", 1), ("recurse", 8), ("run", 1), ("second", 2)]);
    assert_eq!(count(&summary.calls, "create_file"), 1);
}

#[test]
fn any_subscriber_sees_the_engines_spans() {
    struct Names(Arc<Mutex<Vec<String>>>);
    impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Names {
        fn on_new_span(
            &self,
            span: &tracing::span::Attributes,
            _: &tracing::Id,
            _: tracing_subscriber::layer::Context<S>,
        ) {
            self.0.lock().unwrap().push(format!(
                "{} {} {}",
                span.metadata().target(),
                span.metadata().name(),
                span.values()
            ));
        }
    }
    let names = Arc::new(Mutex::new(Vec::new()));
    // With one subscriber alone, `tracing` lets another test's thread decide that a span is of no interest.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());
    tracing::subscriber::with_default(tracing_subscriber::registry().with(Names(names.clone())), || {
        File::in_memory()
            .unwrap()
            .new_dataset_builder()
            .with_data(&[1, 2])
            .chunk(2)
            .deflate(1)
            .create("a")
            .unwrap();
    });
    let names = names.lock().unwrap().join("\n");
    for expected in [
        "h5glass call {name: \"create_file\"",
        "h5glass encode",
        "h5glass commit",
        "h5glass io",
        "cause: \"user_data\"",
    ] {
        assert!(names.contains(expected), "{expected} is not in {names}");
    }
}

#[test]
fn requests_to_external_files_are_the_datasets() {
    let dir = tempfile::tempdir().unwrap();
    let file = traced(&dir).create(dir.path().join("a.h5")).unwrap();
    let raw = ["one", "two"].map(|name| dir.path().join(name).to_str().unwrap().to_owned());
    let builder = file.new_dataset::<u8>().shape(3000).external(&raw[0], 0, 1000).external(&raw[1], 8, 2000);
    let dataset = builder.create("outside").unwrap();
    dataset.write(&[7_u8; 3000]).unwrap();
    assert_eq!(dataset.read_raw::<u8>().unwrap(), [7; 3000]);
    drop((dataset, builder, file));
    let raw_data = summary(&dir).flavors.into_iter().find(|row| row.name == "raw data").unwrap();
    assert_eq!([raw_data.written, raw_data.read].map(|one| (one.requests, one.bytes)), [(2, 3000); 2]);
}
