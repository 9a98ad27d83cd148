//! Calls to which each rank brings its own number of boxes, rows, chunks or strings.

use std::path::Path;

use h5glass::dataset::Layout;
use h5glass::types::{VarLenArray, VarLenUnicode};
use h5glass::{File, H5Type, ObjectReference1};
use ndarray::{Array1, Array2, Array3, s};

use crate::job::{Rank, assert_fails, collective, jobs, on_threads_in};

jobs![
    writes_what_one_process_does,
    a_mistake_on_one_rank_changes_nothing,
    ranks_write_members_beside_strings,
    ranks_write_their_own_references,
    rows_follow_an_edge_that_is_erased,
];

/// Where [`writes_what_one_process_does`] leaves a file.
fn twin(folder: &Path, kind: &str, size: usize) -> std::path::PathBuf {
    folder.join(format!("{kind} {size}.h5"))
}

fn text(string: &str) -> VarLenUnicode {
    string.parse().unwrap()
}

/// How many things a rank has in a round. It is often none.
fn count_of(rank: usize, round: usize) -> usize {
    (rank * 5 + round * 3 + 2) % 7 * usize::from((rank + round) % 3 != 1)
}

/// Writes for `ranks`, which is all of `size` in a serial file and one of them in a parallel file.
fn write_all(file: &File, ranks: std::ops::Range<usize>, size: usize) {
    // Boxes with ghost cells, which leave gaps, overlap a rank's earlier ones, and span several strips.
    let new = || file.new_dataset::<f32>().shape((40, 96, 200)).fill_value(-1f32);
    let kinds =
        [new(), new().chunk((7, 16, 33)), new().chunk((10, 8, 25)), new().chunk((20, 32, 50)).deflate(1)];
    for (number, dataset) in
        kinds.into_iter().enumerate().map(|(at, it)| (at, it.create(&*format!("boxes {at}"))))
    {
        let dataset = dataset.unwrap();
        // With several ranks, the last has none.
        let owner = |cell: usize| (cell * cell / 3 + number) % (size.max(2) - 1);
        let cells = (0..384).filter(|cell| cell % 11 != 5 && ranks.contains(&owner(*cell)));
        let cells = Vec::from_iter(cells);
        let arrays = Vec::from_iter(cells.iter().map(|&cell| {
            Array3::from_shape_fn((12, 10, 27), |(z, y, x)| (cell * 10_000 + z * 300 + y * 30 + x) as f32)
        }));
        let place = |cell: usize, depth: usize| {
            let (z, y, x) = (cell / 96 * 10, cell / 8 % 12 * 8, cell % 8 * 25);
            (z..z + depth, y..y + 8, x..x + 25)
        };
        let inner =
            cells.iter().zip(&arrays).map(|(&cell, it)| (it.slice(s![1..11, 1..9, 1..26]), place(cell, 10)));
        let again = cells.iter().zip(&arrays).filter(|(cell, _)| *cell % 13 == 0);
        let again = again.map(|(&cell, it)| (it.slice(s![..2, ..8, ..25]), place(cell, 2)));
        dataset.as_writer().transfer(&collective()).write_boxes(inner.chain(again)).unwrap();
    }

    let new = || file.new_dataset::<i32>().shape((0.., 3)).chunk((4, 2));
    let tables =
        [("rows", new()), ("deflated rows", new().deflate(1))].map(|(name, it)| it.create(name).unwrap());
    let log = file.new_dataset::<VarLenUnicode>().shape(0..).chunk(3).create("log").unwrap();
    for round in 0..5 {
        for rank in ranks.clone() {
            let (count, before) = (count_of(rank, round), log.size());
            let rows = Array2::from_shape_fn((count, 3), |(row, at)| {
                (round * 1000 + rank * 100 + row * 3 + at) as i64
            });
            let lines = Array1::from_shape_fn(count, |row| text(&"é".repeat(row * (rank + round))));
            let first = before + (0..ranks.start).map(|it| count_of(it, round)).sum::<usize>();
            tables
                .iter()
                .for_each(|table| assert_eq!(table.append_own(&rows).unwrap(), first..first + count));
            assert_eq!(log.append_own(&lines).unwrap(), first..first + count);
        }
        if round == 2 {
            file.flush().unwrap();
        }
    }

    let new = || file.new_dataset::<VarLenUnicode>().shape(3 * size);
    let kinds = [new(), new().chunk(2), new().chunk(3).deflate(1), new().layout(Layout::Compact)];
    for (number, builder) in kinds.into_iter().enumerate() {
        let dataset = builder.create(&*format!("words {number}")).unwrap();
        for (round, rank) in (0..2).flat_map(|round| ranks.clone().map(move |rank| (round, rank))) {
            let words =
                Vec::from_iter((round..3).map(|at| text(&format!("{rank} {round} ").repeat(at * 40))));
            let own = s![round * size + rank..;size];
            dataset.as_writer().transfer(&collective()).write_slice(&words, own).unwrap();
        }
    }
    let tracks = file.new_dataset::<VarLenArray<f64>>().shape(size).create("tracks").unwrap();
    for rank in ranks.clone() {
        let track = VarLenArray::from_slice(&Vec::from_iter(0..rank as u16 * 3));
        tracks.as_writer().transfer(&collective()).write_slice(&[track], rank..rank + 1).unwrap();
    }

    for (name, is_deflated) in [("frames", false), ("deflated frames", true)] {
        let new = |file: &File| {
            let builder = file.new_dataset::<u16>().shape((9, 50)).chunk((1, 50));
            if is_deflated { builder.deflate(4) } else { builder }.create(name).unwrap()
        };
        let (dataset, encoder) = (new(file), new(&File::in_memory().unwrap()));
        for round in 0..2 {
            encoder
                .write(&Array2::from_shape_fn((9, 50), |(y, x)| (y * (x / (9 - y)) + round) as u16))
                .unwrap();
            // Rank 1 has none, and the second round replaces some.
            let owner = |row: usize| Some((row + round) % size).filter(|&rank| rank != 1).unwrap_or(0);
            let rows = (round * 4..8).filter(|&row| ranks.contains(&owner(row))).map(|row| [row as u64, 0]);
            let own = Vec::from_iter(rows.map(|at| (at, encoder.read_chunk(&at).unwrap().unwrap())));
            let own = Vec::from_iter(own.iter().map(|(at, (bytes, mask))| (&at[..], &bytes[..], *mask)));
            dataset.write_own_chunks(&own).unwrap();
            assert_eq!(
                dataset.read_slice_2d::<u16, _>(s![4..8, ..]).unwrap(),
                encoder.read_slice_2d::<u16, _>(s![4..8, ..]).unwrap()
            );
            file.flush().unwrap();
        }
    }
}

pub fn writes_what_one_process_does(rank: Rank) {
    let file = rank.builder().create(twin(&rank.folder, "parallel", rank.size)).unwrap();
    write_all(&file, rank.number..rank.number + 1, rank.size);
    file.close().unwrap();
    if rank.number > 0 {
        return;
    }
    let serial = File::create(twin(&rank.folder, "serial", rank.size)).unwrap();
    write_all(&serial, 0..rank.size, rank.size);
    let parallel = File::open(twin(&rank.folder, "parallel", rank.size)).unwrap();
    for expected in serial.datasets().unwrap() {
        let (name, found) = (expected.name(), parallel.dataset(&expected.name()).unwrap());
        match &name[..4] {
            "/log" | "/wor" => {
                assert_eq!(found.read_strings().unwrap(), expected.read_strings().unwrap(), "{name}")
            }
            "/tra" => assert_eq!(
                found.read_raw::<VarLenArray<f64>>().unwrap(),
                expected.read_raw::<VarLenArray<f64>>().unwrap()
            ),
            _ => assert!(found.read_dyn::<f64>().unwrap() == expected.read_dyn::<f64>().unwrap(), "{name}"),
        }
    }
    let boxes = serial.dataset("boxes 0").unwrap().read_dyn::<f64>().unwrap();
    assert_eq!(
        [boxes[[0, 0, 25]], boxes[[0, 0, 125]], boxes[[0, 0, 0]], boxes[[2, 0, 0]]],
        [10_331.0, -1.0, 0.0, 931.0]
    );
    serial.close().unwrap();
}

#[test]
fn any_number_of_ranks_writes_its_own() {
    let folder = tempfile::tempdir().unwrap();
    (1..=4).for_each(|size| _ = on_threads_in(folder.path(), size, writes_what_one_process_does));
    #[cfg(feature = "libhdf5-tests")]
    crate::libhdf5::assert_twins(folder.path(), 4);
}

fn a_mistake_on_one_rank_changes_nothing(rank: Rank) {
    let (file, odd, own) = (rank.create(), rank.is_last(), rank.number);
    let table = file.new_dataset::<u8>().shape((rank.size.., 2)).chunk((1, 2)).create("table").unwrap();
    assert_fails(table.append_own(&Array2::<u8>::ones((1, 2 + usize::from(odd)))), &["cannot be appended"]);
    let (ones, writer) = (Array2::<u8>::ones((1, 2)), table.as_writer().transfer(&collective()));
    let boxes = [(ones.view(), (own..own + 1, 0..2)), (ones.view(), (own..own + 1, 0..2 - usize::from(odd)))];
    assert_fails(writer.write_boxes(boxes), &["box 1", "shape mismatch"]);
    assert_fails(table.write_own_chunks(&[(&[own as u64, u64::from(odd)], &[1, 1], 0)]), &["no chunk"]);
    assert_fails(table.write_own_chunks(&[(&[own as u64 / 2, 0], &[1, 1], 0)]), &["ranks 0 and 1", "[0, 0]"]);
    assert_eq!(table.read_2d::<u8>().unwrap(), Array2::<u8>::zeros((rank.size, 2)));

    let limited = file.new_dataset::<u8>().shape(0..=2).chunk(1).create("limited").unwrap();
    assert_fails(limited.append_own(&[1]), &[]);
    assert_eq!(limited.shape(), [0]);

    let words = file.new_dataset::<VarLenUnicode>().shape(rank.size).create("words").unwrap();
    let at = own + usize::from(odd);
    assert_fails(
        words.as_writer().transfer(&collective()).write_slice(&[text("a")], at..at + 1),
        &["bounds"],
    );
    assert_fails(words.as_writer().write_boxes([(&[text("a")], own..own + 1)]), &["alone"]);
    assert!(words.read_strings().unwrap().iter().all(|word| word.is_empty()));
    file.close().unwrap();
}

fn ranks_write_members_beside_strings(rank: Rank) {
    #[derive(H5Type, Clone, Debug, PartialEq)]
    #[repr(C)]
    struct Whole {
        name: VarLenUnicode,
        mass: f64,
    }
    #[derive(H5Type)]
    #[repr(C)]
    struct Name {
        name: VarLenUnicode,
    }
    #[derive(H5Type)]
    #[repr(C)]
    struct Mass {
        mass: f32,
    }
    let file = rank.create();
    let dataset = file.new_dataset::<Whole>().shape(2).create("bodies").unwrap();
    let writer = dataset.as_writer().transfer(&collective());
    writer.write(&vec![Whole { name: text("old"), mass: 1.0 }; 2]).unwrap();
    match rank.number {
        0 => writer.write_slice(&[Name { name: text("new") }], 0..1),
        1 => writer.write_slice(&[Mass { mass: 2.0 }], 1..2),
        _ => writer.write_boxes([(&[Mass { mass: 0.0 }; 0], 0..0)]),
    }
    .unwrap();
    let expected = [Whole { name: text("new"), mass: 1.0 }, Whole { name: text("old"), mass: 2.0 }];
    assert_eq!(dataset.read_raw::<Whole>().unwrap(), expected);
    file.close().unwrap();
}

fn ranks_write_their_own_references(rank: Rank) {
    let file = rank.create();
    let names = Vec::from_iter((0..rank.size).map(|number| format!("group {number}")));
    names.iter().for_each(|name| drop(file.create_group(name).unwrap()));
    let all = Vec::from_iter(names.iter().map(|name| file.reference::<ObjectReference1>(name).unwrap()));
    let dataset = file.new_dataset::<ObjectReference1>().shape(0..).create("references").unwrap();
    dataset.append_own(&all[rank.number..=rank.number]).unwrap();
    assert!(dataset.read_raw::<ObjectReference1>().unwrap() == all);
    file.close().unwrap();
}

/// A caller's chunk has bytes beyond the edge, which the append erases by way of the overlay.
fn rows_follow_an_edge_that_is_erased(rank: Rank) {
    let file = rank.create();
    let dataset = file.new_dataset::<u8>().shape(1..).chunk(8).create("data").unwrap();
    dataset.write_chunk(&[0], &[9; 8], 0).unwrap();
    file.flush().unwrap();
    dataset.append_own(&[rank.number as u8 + 1]).unwrap();
    dataset.resize(8).unwrap();
    file.close().unwrap();
    let found = File::open(rank.path()).unwrap().dataset("data").unwrap().read_raw::<u8>().unwrap();
    assert_eq!(found, [9, 1, 2, 3, 0, 0, 0, 0]);
}
