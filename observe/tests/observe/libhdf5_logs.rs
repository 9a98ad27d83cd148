use h5glass_observe::{Fault, Report, Trace};

fn range(at: u64, len: u64) -> String {
    format!("{at:10}-{:10} ({len:10} bytes)", at + len - 1)
}

#[test]
fn a_shared_io_log_keeps_its_files_apart() {
    let read = |len| format!("{} (H5FD_MEM_DRAW) Read\n", range(0, len));
    let log = format!("{}File: \"source.h5\"\n{}{}", read(10), read(200), read(300));
    let trace = Trace::read(log.as_bytes()).unwrap();
    let files = Report::new(&trace).summary.files;
    let bytes = Vec::from_iter(files.iter().map(|file| (&*file.path, file.usage.read.bytes)));
    assert_eq!(bytes, [("(the logged file)", 10), ("source.h5", 500)]);
}

#[test]
fn an_io_log_gives_requests_by_flavor_and_size() {
    let log = format!(
        "Open took: (0.000100 s)\n{} (H5FD_MEM_DEFAULT) Allocated\n{} (H5FD_MEM_DEFAULT) Written (fresh) (0.250000s @ 10.000000)\n\
         {} (H5FD_MEM_DRAW) Read (0.500000s @ 11.000000)\nTruncate: To       9000 (0.125000s @ 12.000000)\n\
         Dumping read I/O information:\n\tAddr {} read from   1 times\n      4096-",
        range(0, 2048),
        range(0, 96),
        range(2048, 4000),
        range(2048, 4000),
    );
    let trace = Trace::read(log.as_bytes()).unwrap();
    let summary = Report::new(&trace).summary;
    assert_eq!(
        (summary.source, summary.elapsed_seconds, summary.total.seconds),
        ("libhdf5_io_log", Some(2.125), 0.875)
    );
    assert_eq!(
        (summary.flavors[0].name, summary.flavors[0].read.bytes, summary.flavors[1].written.bytes),
        ("raw data", 4000, 96)
    );
    let sizes: Vec<_> =
        summary.request_sizes.iter().map(|row| (row.up_to_bytes, row.reads, row.writes)).collect();
    assert_eq!((sizes[0], sizes[5]), ((128, 0, 1), (4096, 1, 0)));
    assert!(trace.problems()[0].ends_with("skipped: 1"));
}

#[test]
fn an_io_log_without_times_still_shows_two_faults() {
    let pair = |step: u64| {
        format!(
            "{} (H5FD_MEM_DRAW) Read\n{} (H5FD_MEM_OHDR) Read\n",
            range(step << 20, 8),
            range(step % 10 * 512 + 96, 512)
        )
    };
    let trace = Trace::read((0..2000).map(pair).collect::<String>().as_bytes()).unwrap();
    let report = Report::new(&trace);
    assert_eq!(report.summary.elapsed_seconds, None);
    let findings: Vec<_> =
        report.findings.iter().map(|finding| (finding.fault, finding.call.contains("H5Pset_"))).collect();
    assert_eq!(findings, [(Fault::TinyRequests, true), (Fault::MetadataCache, true)]);
}

#[test]
fn both_styles_of_cache_log_give_the_same() {
    let json = r#"{
"HDF5 metadata cache log messages" : [
{"timestamp":1,"action":"insert","address":0x60,"type_id":5,"flags":0x4,"size":100,"returned":0},
{"timestamp":1,"action":"protect","address":0x60,"type_id":5,"readwrite":"READ","size":140,"returned":0},
{"timestamp":1,"action":"unprotect","address":0x60,"id":5,"flags":103,"returned":0},
{"timestamp":2,"action":"protect","address":0xa00,"type_id":5,"readwrite":"WRITE","size":60,"returned":0},
{"timestamp":2,"action":"flush","returned":0}
]}"#;
    let trace = "### HDF5 metadata cache trace file version 1 ###\nH5AC_insert_entry 0x60 5 0x4 100 0\nH5AC_protect 0x60 5 0x80 140 0\n\
                 H5AC_unprotect 0x60 5 0x103 0\nH5AC_protect 0xa00 5 0x0 60 0\nH5AC_flush 0\n";
    let [json, trace] = [json, trace].map(|log| Report::new(&Trace::read(log.as_bytes()).unwrap()).summary);
    assert_eq!(json, trace);
    let row = &json.cache_structures[0];
    assert_eq!((row.name, row.entries, row.bytes, row.protects), ("object header", 2, 200, 2));
    assert_eq!(
        json.cache_actions.into_iter().collect::<Vec<_>>(),
        [("flush", 1), ("insert", 1), ("protect", 2), ("unprotect", 1)]
    );
}
