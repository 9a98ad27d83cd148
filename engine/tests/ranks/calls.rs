//! What single calls do in a parallel file.

use h5glass::dataset::{
    DatasetTransfer, Layout, MpioActualTransferMode as Mode, MpioNoCollectiveCause as Cause,
};
use h5glass::vfd::{LogFlags, LogStyle};
use h5glass::{File, H5Type, ObjectReference1};
use ndarray::{Array1, Array2, s};

use crate::job::{Rank, assert_fails, collective, jobs};

jobs![
    transfers_report_their_mode,
    ranks_write_members_of_the_same_records,
    filtered_writes_are_refused_or_held,
    a_serial_file_gets_space_when_a_dataset_is_opened,
    an_unlinked_dataset_lives_while_any_rank_has_it,
    reused_space_shows_the_fill_value,
    scales_references_and_images_work,
    a_dropped_file_is_committed,
    logs_are_per_rank,
    wide_interleaved_rows_take_several_rounds,
    ranks_write_different_numbers_of_boxes,
];

fn outcome(list: &DatasetTransfer) -> (Mode, Cause) {
    (list.actual_io_mode().unwrap(), list.no_collective_cause().unwrap().global)
}

fn transfers_report_their_mode(rank: Rank) {
    let (file, list, own) = (rank.create(), collective(), rank.number..rank.number + 1);
    let builder = || file.new_dataset::<u8>().shape(rank.size);
    let kinds = [(builder(), Mode::ContiguousCollective), (builder().chunk(1), Mode::ChunkCollective)];
    for (builder, mode) in kinds.into_iter().chain([(builder().deflate(1), Mode::ChunkCollective)]) {
        let dataset = builder.create(None).unwrap();
        dataset.as_writer().transfer(&list).write_slice(&[rank.number as u8], own.clone()).unwrap();
        assert_eq!(outcome(&list), (mode, Cause::Collective));
        let independent = DatasetTransfer::try_new().unwrap();
        assert!(
            dataset
                .as_reader()
                .transfer(&independent)
                .read_raw::<usize>()
                .unwrap()
                .into_iter()
                .eq(0..rank.size)
        );
        assert_eq!(outcome(&independent), (Mode::NoCollective, Cause::SetIndependent));
    }
    let compact = builder().layout(Layout::Compact).create("compact").unwrap();
    compact.as_writer().transfer(&list).write_slice(&[5], 0..1).unwrap();
    assert_eq!(outcome(&list), (Mode::NoCollective, Cause::NotContiguousOrChunkedDataset));
    assert_eq!(compact.read_raw::<u8>().unwrap()[0], 5);
    file.close().unwrap();
    assert_fails(compact.read_raw::<u8>(), &["closed"]);
}

fn ranks_write_members_of_the_same_records(rank: Rank) {
    macro_rules! record {
        ($name:ident { $($field:ident: $ty:ty),+ }) => {
            #[derive(H5Type, Clone, Debug, PartialEq)]
            #[repr(C)]
            struct $name { $($field: $ty),+ }
        };
    }
    record!(Whole { a: u8, b: i64, c: u16 });
    record!(First { a: u8 });
    record!(Second { b: i64 });
    let file = rank.create();
    let builder = || file.new_dataset_builder().empty::<Whole>().shape(500);
    for dataset in
        [builder(), builder().chunk(64), builder().chunk(64).deflate(1)].map(|it| it.create(None).unwrap())
    {
        let writer = dataset.as_writer().transfer(&collective());
        writer.write(&vec![Whole { a: 1, b: 2, c: 3 }; 500]).unwrap();
        match rank.number {
            0 => writer.write(&vec![First { a: 0 }; 500]),
            1 => writer.write(&vec![Second { b: -1 }; 500]),
            _ => writer.write_slice(&[0u8; 0].map(|a| First { a }), 0..0),
        }
        .unwrap();
        assert_eq!(dataset.read_raw::<Whole>().unwrap(), vec![Whole { a: 0, b: -1, c: 3 }; 500]);
        if dataset.filters().is_empty() {
            rank.barrier();
            match rank.number {
                0 => dataset.write(&vec![First { a: 8 }; 500]).unwrap(),
                1 => dataset.write(&vec![Second { b: 9 }; 500]).unwrap(),
                _ => {}
            }
            let found = dataset.as_reader().transfer(&collective()).read_raw::<Whole>().unwrap();
            assert_eq!(found, vec![Whole { a: 8, b: 9, c: 3 }; 500]);
        }
    }
    file.close().unwrap();
}

fn filtered_writes_are_refused_or_held(rank: Rank) {
    let file = rank.create();
    let dataset = file.new_dataset::<u8>().shape(4000).chunk(100).deflate(1).create("data").unwrap();
    assert_fails(dataset.write_slice(&[1], 0..1), &["Collective", "hold_filtered_writes"]);
    file.close().unwrap();

    let file = rank.builder().with_fapl(|list| list.hold_filtered_writes(1000)).open_rw(rank.path()).unwrap();
    let dataset = file.dataset("data").unwrap();
    assert_fails(dataset.write(&[1; 4000]), &["hold_filtered_writes", "flush"]);
    if rank.is_last() {
        dataset.write_slice(&[1, 2], 99..101).unwrap();
        dataset.write_slice(&[3], 100..101).unwrap();
        assert_fails(dataset.read_raw::<u8>(), &["holds writes"]);
        assert_fails(dataset.copy_to(&File::in_memory().unwrap(), "copy"), &["holds writes"]);
    }
    file.close().unwrap();
    let values = File::open(rank.path()).unwrap().dataset("data").unwrap().read_raw::<u8>().unwrap();
    assert_eq!(values[98..102], [0, 1, 3, 0]);
    rank.barrier();

    let file = rank.builder().with_fapl(|list| list.hold_filtered_writes(1000)).open_rw(rank.path()).unwrap();
    let dataset = file.dataset("data").unwrap();
    drop(file);
    if rank.is_last() {
        dataset.write_slice(&[4], 101..102).unwrap();
    }
    drop(dataset);
    let values = File::open(rank.path()).unwrap().dataset("data").unwrap().read_raw::<u8>().unwrap();
    assert_eq!(values[98..102], [0, 1, 3, 4]);
}

fn a_serial_file_gets_space_when_a_dataset_is_opened(rank: Rank) {
    if rank.number == 0 {
        let file = File::create(rank.path()).unwrap();
        let builder = || file.new_dataset::<i8>().shape(rank.size + 2).fill_value(-1i8);
        for name in ["a", "c"] {
            builder().create(name).unwrap();
        }
        for name in ["b", "d"] {
            builder().chunk(1).create(name).unwrap().write_slice(&[-1], 0..1).unwrap();
        }
    }
    let file = rank.builder().append(rank.path()).unwrap();
    let (value, own) = ([rank.number as i8], rank.number + 1..rank.number + 2);
    for name in ["a", "b"] {
        file.dataset(name).unwrap().write_slice(&value, own.clone()).unwrap();
    }
    for unnamed in file.datasets().unwrap().iter().filter(|dataset| *dataset.name() > *"/b") {
        assert_fails(unnamed.write_slice(&value, own.clone()), &["no space", "collectively"]);
        unnamed.as_writer().transfer(&collective()).write_slice(&value, own.clone()).unwrap();
    }
    file.close().unwrap();
    let expected: Vec<_> = (-1..rank.size as i8).chain([-1]).collect();
    for dataset in rank.builder().open(rank.path()).unwrap().datasets().unwrap() {
        assert_eq!(dataset.read_raw::<i8>().unwrap(), expected);
    }
}

fn an_unlinked_dataset_lives_while_any_rank_has_it(rank: Rank) {
    let file = rank.create();
    let fill =
        |name, value: u8| file.new_dataset_builder().with_data(&[value; 100_000]).create(name).unwrap();
    let kept = Some(fill("outer/inner/old", 1)).filter(|_| rank.is_last());
    file.flush().unwrap();
    file.unlink("outer").unwrap();
    file.flush().unwrap();
    fill("new", 2);
    assert!(kept.is_none_or(|kept| kept.read_raw::<u8>().unwrap() == [1; 100_000]));
    file.flush().unwrap();
    file.flush().unwrap();
    assert!(file.free_space() >= 100_000);
    file.close().unwrap();
}

fn reused_space_shows_the_fill_value(rank: Rank) {
    let file = rank.create();
    let dataset = file.new_dataset::<u8>().shape(1 << 20).create(None).unwrap();
    if rank.is_last() {
        dataset.write(&vec![9; 1 << 20]).unwrap();
    }
    drop(dataset);
    file.create_group("frees it").unwrap();
    let fresh = file.new_dataset::<u8>().shape(1 << 20).create("fresh").unwrap();
    assert!(file.size() < 3 << 19 && fresh.read_raw::<u8>().unwrap().iter().all(|&value| value == 0));
    file.close().unwrap();
}

fn scales_references_and_images_work(rank: Rank) {
    let file = rank.builder().with_fcpl(|list| list.userblock(512)).create(rank.path()).unwrap();
    file.write_userblock(b"hello").unwrap();
    let [data, time] = ["data", "time"].map(|name| file.new_dataset::<u8>().shape(0..).create(name).unwrap());
    data.append(&[1, 2]).unwrap();
    data.attach_scale(0, &time).unwrap();
    let references = file.new_dataset::<ObjectReference1>().create("references").unwrap();
    file.flush().unwrap();
    references.write_scalar(&file.reference::<ObjectReference1>("time").unwrap()).unwrap();
    assert_fails(file.start_swmr(), &["parallel"]);
    let image = File::from_bytes(file.to_bytes().unwrap()).unwrap();
    file.close().unwrap();
    let data = image.dataset("data").unwrap();
    assert_eq!(
        (data.read_raw::<u8>().unwrap(), data.scales(0).unwrap()[0].name()),
        (vec![1, 2], "/time".into())
    );
    let stored: ObjectReference1 = image.dataset("references").unwrap().read_scalar().unwrap();
    assert!(
        stored == image.reference("time").unwrap() && image.read_userblock().unwrap().starts_with(b"hello")
    );
}

/// No rank waits for another here, and rank 0 commits before the last has written.
fn a_dropped_file_is_committed(rank: Rank) {
    let mut dataset = Some(rank.create().new_dataset::<u8>().shape(rank.size).create("data").unwrap());
    for turn in 0..rank.size {
        if let Some(dataset) = dataset.take_if(|_| turn == rank.number) {
            dataset.write_slice(&[turn as u8], turn..turn + 1).unwrap();
        }
        rank.barrier();
    }
    let values = File::open(rank.path()).unwrap().dataset("data").unwrap().read_raw::<usize>().unwrap();
    assert!(values.into_iter().eq(0..rank.size));
}

fn logs_are_per_rank(rank: Rank) {
    let (mut builder, folder) = (rank.builder(), &rank.folder);
    builder.fapl().driver_log(folder.join("io.log"), LogFlags::LOC_IO, LogStyle::Compatible);
    builder.fapl().driver_log(folder.join("io.json"), LogFlags::LOC_IO, LogStyle::Strict);
    builder.fapl().cache_log(folder.join("cache.json"), h5glass::cache::Style::Json);
    builder.fapl().cache_log(folder.join("cache.trace"), h5glass::cache::Style::Trace);
    let file = builder.create(rank.path()).unwrap();
    let dataset = file.new_dataset::<u8>().shape((rank.size, 777)).create("data").unwrap();
    dataset.write_slice(&Array1::<u8>::ones(777), s![rank.number, ..]).unwrap();
    file.close().unwrap();
    let read = |name: String| std::fs::read_to_string(folder.join(name)).unwrap();
    let log = read(format!("io.log.{}", rank.number));
    let writes: Vec<_> = log.lines().filter(|line| line.contains("Written")).collect();
    assert!(
        writes.iter().any(|line| line.contains(" 777 bytes")) && (writes.len() > 1) == (rank.number == 0),
        "{log}"
    );
    assert!(read(format!("io.json.{}", rank.number)).contains(&format!("\"rank\":{},", rank.number)));
    assert!(read(format!("RANK_{}.cache.json", rank.number)).contains("insert"));
    assert!(read(format!("cache.trace.{}", rank.number)).contains("H5AC_insert_entry"));
}

/// The last column keeps its old values.
fn wide_interleaved_rows_take_several_rounds(rank: Rank) {
    let (file, rows, width) = (rank.create(), 5000, 500);
    let dataset = file
        .new_dataset::<u64>()
        .shape((rows, width * rank.size + 1))
        .fill_value(7u64)
        .create("data")
        .unwrap();
    let own = Array2::from_elem((rows, width), rank.number as u64);
    dataset
        .as_writer()
        .transfer(&collective())
        .write_slice(&own, s![.., rank.number * width..(rank.number + 1) * width])
        .unwrap();
    let expected: Array1<u64> = (0..rank.size * width).map(|at| (at / width) as u64).chain([7]).collect();
    let found: Array2<u64> = dataset.read_slice(s![rank.number..;rank.size, ..]).unwrap();
    assert!(found.rows().into_iter().all(|row| row.as_slice() == expected.as_slice()));
    file.close().unwrap();
}

fn ranks_write_different_numbers_of_boxes(rank: Rank) {
    let (file, list) = (rank.create(), collective());
    // Rank 0 has none, and each later one has more.
    let owner = |row: usize, column: usize| {
        (((row / 4 * 10 + column / 3) * 7 % 50).isqrt() * rank.size).div_ceil(8).min(rank.size - 1).max(1)
    };
    let whole = Array2::from_shape_fn((20, 30), |(row, column)| (row * 30 + column) as i32);
    let corners = (0..50)
        .map(|cell| (cell / 10 * 4, cell % 10 * 3))
        .filter(|&(row, column)| owner(row, column) == rank.number);
    let boxes = Vec::from_iter(corners.map(|(row, column)| (row..row + 4, column..column + 3)));
    let builder = || file.new_dataset::<f64>().shape((20, 30));
    for builder in [builder(), builder().chunk((7, 8)), builder().chunk((7, 8)).deflate(1)] {
        let dataset = builder.create(None).unwrap();
        let own = dataset.space().unwrap().select_union(boxes.clone()).unwrap();
        dataset.as_writer().transfer(&list).write_gathered(whole.as_slice().unwrap(), &own, &own).unwrap();
        assert_eq!(outcome(&list).1, Cause::Collective);
        let mut seen = Array2::<i32>::zeros((30, 20));
        dataset.as_reader().transfer(&list).read_into_view(.., seen.view_mut().reversed_axes()).unwrap();
        assert_eq!(seen.t(), whole);
    }
}
