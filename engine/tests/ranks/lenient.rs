//! What lenient ranks may do, and what a crash leaves beyond a dataset's edge.

use h5glass::dataset::AllocTime;
use h5glass::types::VarLenUnicode;
use h5glass::{File, H5Type};
use ndarray::s;

use crate::job::{Rank, assert_fails, collective, jobs};

jobs![
    ranks_write_attributes_alone,
    one_collective_call_may_have_a_dataset_for_each_rank,
    the_file_closes_with_its_last_handle,
    atomic_writes_do_not_mix,
    unflushed_rows_stay_out_of_committed_chunks,
];

fn create(rank: &Rank) -> File {
    rank.builder().with_fapl(|it| it.lenient_ranks(true)).create(rank.path()).unwrap()
}

#[derive(Clone, Debug, PartialEq, H5Type)]
#[repr(C)]
struct Note {
    number: u64,
    text: VarLenUnicode,
}

#[derive(Clone, H5Type)]
#[repr(C)]
struct Number {
    number: u64,
}

fn ranks_write_attributes_alone(rank: Rank) {
    let note = |number: usize, of: usize| Note {
        number: number as u64,
        text: format!("rank {of}").parse().unwrap(),
    };
    let (file, last) = (create(&rank), rank.size - 1);
    let [all, one] = ["all", "one"].map(|name| file.new_attr::<Note>().create(name).unwrap());
    all.write_scalar(&note(rank.number, rank.number)).unwrap();
    assert_eq!(file.attr("all").unwrap().read_scalar::<Note>().unwrap(), note(rank.number, rank.number));
    if rank.is_last() {
        one.write_scalar(&note(0, last)).unwrap();
        one.write_scalar(&Number { number: 7 }).unwrap();
        assert_fails(one.write_scalar(&1.5), &["no conversion"]);
    }
    file.rename_attr("one", "renamed").unwrap();
    assert_eq!([all, one].map(|it| it.read_scalar::<Note>().unwrap()), [note(0, 0), note(7, last)]);
    if rank.is_last() {
        file.attr("renamed").unwrap().write_scalar(&Number { number: 8 }).unwrap();
    }
    file.close().unwrap();
    let stored = File::open(rank.path()).unwrap().attr("renamed").unwrap();
    assert_eq!(stored.read_scalar::<Note>().unwrap(), note(8, last));
}

fn one_collective_call_may_have_a_dataset_for_each_rank(rank: Rank) {
    let file = create(&rank);
    let new =
        |number: usize| file.new_dataset::<usize>().shape(4).chunk(2).create(&*number.to_string()).unwrap();
    let (datasets, next) = (Vec::from_iter((0..rank.size).map(new)), (rank.number + 1) % rank.size);
    datasets[rank.number].as_writer().transfer(&collective()).write(&[rank.number; 4]).unwrap();
    assert_eq!(datasets[next].as_reader().transfer(&collective()).read_raw::<usize>().unwrap(), [next; 4]);
    drop(datasets);
    file.close().unwrap();
}

fn the_file_closes_with_its_last_handle(rank: Rank) {
    let file = create(&rank);
    let dataset = file.new_dataset::<usize>().shape(rank.size).create("ranks").unwrap();
    let write = move || dataset.write_slice(&[rank.number + 1], rank.number..rank.number + 1).unwrap();
    if rank.is_last() {
        file.close().unwrap();
        write();
        drop(write);
    } else {
        write();
        drop(write);
        file.close().unwrap();
    }
    let stored = File::open(rank.path()).unwrap().dataset("ranks").unwrap().read_raw::<usize>().unwrap();
    assert_eq!(stored, Vec::from_iter(1..=rank.size));
}

fn atomic_writes_do_not_mix(rank: Rank) {
    let file = rank.create();
    let dataset = file.new_dataset::<u8>().shape(2000).chunk(10).create("shared").unwrap();
    file.set_atomicity(true).unwrap();
    assert!(file.atomicity().unwrap());
    for _ in 0..20 {
        dataset.write(&[rank.number as u8; 2000]).unwrap();
        let found = dataset.read_raw::<u8>().unwrap();
        assert!(found.iter().all(|&value| value == found[0]));
    }
    file.close().unwrap();
    assert_fails(File::in_memory().unwrap().set_atomicity(true), &["not a parallel file"]);
}

/// A copy of the file is what a crash would leave, and its chunks are what libhdf5 would uncover by growing the dataset.
fn unflushed_rows_stay_out_of_committed_chunks(rank: Rank) {
    let (file, width) = (rank.create(), rank.size);
    let new = || file.new_dataset::<u8>().chunk((4, 1));
    let datasets = [
        new().shape((1.., width)).create("unlimited").unwrap(),
        new().alloc_time(Some(AllocTime::Early)).shape((1..=8, width)).create("limited").unwrap(),
    ];
    let write_row = |row: usize| {
        for dataset in &datasets {
            dataset.resize((row + 1, width)).unwrap();
            dataset.write_slice(&[row as u8 + 1], s![row, rank.number..=rank.number]).unwrap();
        }
    };
    for flushed in 0..3 {
        write_row(2 * flushed);
        file.flush().unwrap();
        write_row(2 * flushed + 1);
        rank.barrier();
        let crashed = File::from_bytes(std::fs::read(rank.path()).unwrap()).unwrap();
        for dataset in crashed.datasets().unwrap() {
            let (first, rows) = (flushed as u8 / 2 * 4, dataset.shape()[0] as u8);
            let wanted = Vec::from_iter((first + 1..=first + 4).map(|row| if row <= rows { row } else { 0 }));
            assert_eq!(dataset.read_chunk(&[first.into(), rank.number as u64]).unwrap().unwrap().0, wanted);
            assert_eq!(usize::from(rows), 2 * flushed + 1);
        }
        rank.barrier();
    }
    for dataset in &datasets {
        assert_eq!(dataset.read_slice_1d::<u8, _>(s![.., 0]).unwrap().to_vec(), [1, 2, 3, 4, 5, 6]);
    }
    file.close().unwrap();
    assert_eq!(h5glass::inspect::check(rank.path()).unwrap().problems().len(), 0);
}
