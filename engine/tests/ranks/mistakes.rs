//! Ranks that do not make the same calls.

use std::io::ErrorKind;
use std::time::Duration;

use h5glass::File;

use crate::job::{Rank, assert_fails, collective, jobs};

jobs![
    different_arguments_are_named_and_change_nothing,
    different_calls_are_named,
    a_bad_selection_on_one_rank_fails_on_all,
    opening_fails_on_all,
    an_absent_rank_is_a_timeout,
    a_rank_that_has_left_is_noticed,
];

fn different_arguments_are_named_and_change_nothing(rank: Rank) {
    let (file, odd) = (rank.create(), rank.is_last());
    let (last, name) = (format!("rank {} called", rank.size - 1), if odd { "odd" } else { "even" });
    let builder = || file.new_dataset::<u8>().shape(4);
    assert_fails(builder().create(name), &["create_dataset", "\"odd\"", "\"even\"", &last]);
    assert_fails(
        file.new_dataset::<u8>().shape(4 + usize::from(odd)).create("x"),
        &["shape", "4", "5", &last],
    );
    assert_fails(builder().deflate(1 + u8::from(odd)).create("x"), &["creation list", &last]);
    let typed = if odd { file.new_dataset::<i8>() } else { file.new_dataset::<u8>() };
    assert_fails(typed.create("x"), &["type", &last]);
    assert_fails(file.new_dataset_builder().with_data(&[odd]).create("x"), &["values", &last]);
    assert_fails(file.set_attr_str("x", if odd { "a" } else { "b" }), &["values", &last]);
    assert_fails(file.link_soft(name, "x"), &["target", &last]);
    assert!(file.is_empty() && file.attr_names().unwrap().is_empty());

    let [a, b] = ["a", "b"].map(|name| file.new_dataset::<u8>().shape(2..).create(name).unwrap());
    assert_fails(if odd { &a } else { &b }.as_writer().transfer(&collective()).write(&[1, 1]), &["/a", "/b"]);
    assert_fails(a.resize(3 + usize::from(odd)), &["[3]", "[4]"]);
    assert_fails(a.append(&[u8::from(odd)]), &["values"]);
    assert_fails(a.new_attr::<bool>().create("flag").unwrap().write_scalar(&odd), &["flag", "values"]);
    let words = file.new_dataset::<h5glass::types::VarLenUnicode>().create("words").unwrap();
    assert_fails(words.write_str(name), &["values"]);
    assert_fails(builder().create("a"), &["exists"]);
    file.close().unwrap();
    assert_eq!(File::open(rank.path()).unwrap().dataset("a").unwrap().read_raw::<u8>().unwrap(), [0, 0]);
}

fn different_calls_are_named(rank: Rank) {
    let file = rank.create();
    let result = if rank.number == 0 { file.flush() } else { file.create_group("g").map(drop) };
    assert_fails(result, &["rank 0 called flush()", "ranks 1-2 called create_group("]);
    file.create_group("g").unwrap();
    file.close().unwrap();
}

fn a_bad_selection_on_one_rank_fails_on_all(rank: Rank) {
    let file = rank.create();
    let dataset = file.new_dataset::<u8>().shape(rank.size).deflate(1).create("data").unwrap();
    let at = if rank.is_last() { 99 } else { rank.number };
    let parts: &[_] = if rank.is_last() { &["100"] } else { &["rank 2 failed", "100"] };
    assert_fails(dataset.as_writer().transfer(&collective()).write_slice(&[1], at..at + 1), parts);
    assert_fails(dataset.as_reader().transfer(&collective()).read_slice_1d::<u8, _>(at..at + 1), parts);
    assert_eq!(dataset.read_raw::<u8>().unwrap(), [0; 3]);

    let plain = file.new_dataset::<u8>().shape(rank.size).create("plain").unwrap();
    let (writer, own) =
        (plain.as_writer().transfer(&collective()).no_convert(), rank.number..rank.number + 1);
    let written =
        if rank.is_last() { writer.write_slice(&[1.0], own) } else { writer.write_slice(&[1_u8], own) };
    assert_fails(written, &["convert"]);
    assert_eq!(plain.read_raw::<u8>().unwrap(), [0; 3]);

    // These are found before the call has begun.
    let start = if rank.is_last() { -1 } else { 0 };
    assert_fails(
        dataset.as_reader().transfer(&collective()).read_slice_1d::<u8, _>(ndarray::s![start..]),
        &["negative"],
    );
    let level = if rank.is_last() { 99 } else { 1 };
    assert_fails(file.new_dataset::<u8>().shape(1).deflate(level).create("x"), &["99"]);
    assert_fails(file.link_hard(if rank.is_last() { "absent" } else { "data" }, "x"), &["absent"]);
    assert_fails(File::in_memory().unwrap().copy_to(&file, "x"), &["read-only"]);
    file.close().unwrap();
}

fn opening_fails_on_all(rank: Rank) {
    assert_eq!(assert_fails(rank.builder().open(rank.path()), &[]).io_kind(), Some(ErrorKind::NotFound));
    assert_fails(rank.builder().create(rank.folder.join(format!("{}.h5", rank.number))), &["0.h5", "1.h5"]);
    let aligned =
        rank.builder().with_fapl(|list| list.alignment(1, 1 + rank.number as u64)).create(rank.path());
    assert_fails(aligned, &["alignment"]);
    assert_eq!(rank.folder.read_dir().unwrap().count(), 0);
    rank.builder().append(rank.path()).unwrap().close().unwrap();
    assert_eq!(
        assert_fails(rank.builder().create_excl(rank.path()), &[]).io_kind(),
        Some(ErrorKind::AlreadyExists)
    );
    if rank.number == 0 {
        std::fs::write(rank.path(), "text").unwrap();
    }
    assert_fails(rank.builder().open_rw(rank.path()), &["not an HDF5 file"]);
}

fn an_absent_rank_is_a_timeout(rank: Rank) {
    let mut builder = rank.builder();
    builder.fapl().rank_timeout(Duration::from_secs(5));
    rank.barrier();
    let file = builder.create(rank.path()).unwrap();
    file.create_group("kept").unwrap();
    file.flush().unwrap();
    if !rank.is_last() {
        assert_eq!(assert_fails(file.create_group("lost"), &["rank 2"]).io_kind(), Some(ErrorKind::TimedOut));
    }
    rank.barrier();
    assert_fails(file.create_group("lost"), &[]);
    assert_fails(file.close(), &[]);
    rank.barrier();
    assert_eq!(File::open(rank.path()).unwrap().member_names().unwrap(), ["kept"]);
}

fn a_rank_that_has_left_is_noticed(rank: Rank) {
    let file = rank.create();
    if !rank.is_last() {
        assert_fails(file.create_group("g"), &["rank 2"]);
    }
}
