//! Freed space is used again, and a free tail is cut off.

use h5glass::file::FileSpaceStrategy;
use h5glass::inspect::Kind;
use h5glass::types::VarLenUnicode;
use h5glass::{File, Result};
use ndarray::s;

use crate::settings::Settings;
use crate::soundness::assert_valid;

fn each_strategy_that_tracks_space(test: impl Fn(&File, &dyn Fn() -> u64) -> Result<()>) -> Result<()> {
    for (low_bound, strategy) in [(0, 0), (1, 0), (2, 1), (5, 2), (5, 3)] {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("space.h5");
        let file = Settings { low_bound, strategy, ..Settings::default() }.builder().create(&path)?;
        test(&file, &|| path.metadata().expect("it exists").len())?;
    }
    Ok(())
}

#[test]
fn creating_and_deleting_does_not_grow_the_file() -> Result<()> {
    let data = vec![7u8; 1 << 20];
    each_strategy_that_tracks_space(|file, len| {
        for _ in 0..1000 {
            file.new_dataset_builder().with_data(&data).create("passing")?;
            file.flush()?;
            file.unlink("passing")?;
            file.flush()?;
        }
        println!("{} bytes after 1,000 rounds", len());
        assert!(len() < 4 << 20, "{} bytes", len());
        assert!(file.size() < 32 << 10, "{} bytes are allocated", file.size());
        Ok(())
    })
}

#[test]
fn replacing_a_dataset_before_each_flush_soon_stops_cutting_the_file() -> Result<()> {
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    let (file, mut lens) = (File::create(&path)?, Vec::new());
    for round in 0..11 {
        if round > 0 {
            file.unlink("state")?;
        }
        file.new_dataset_builder().with_data(&vec![round; 1 << 17]).create("state")?;
        file.flush()?;
        lens.push(path.metadata()?.len() >> 19);
    }
    assert_eq!(lens, [1, 2, 1, 2, 2, 2, 2, 2, 2, 2, 2]);
    file.close()?;
    assert_eq!(path.metadata()?.len() >> 19, 1);
    Ok(())
}

#[test]
fn flushing_after_each_append_wastes_little() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let sizes = [true, false].map(|flushes| {
        let path = folder.path().join(format!("{flushes}.h5"));
        let file = File::create(&path)?;
        let dataset = file.new_dataset::<f64>().shape((0.., 4)).chunk((256, 4)).deflate(1).create("rows")?;
        for row in 0..10_000 {
            dataset.resize((row + 1, 4))?;
            dataset
                .write_slice(&[0, 1, 2, 3].map(|column| ((row * 4 + column) as f64).sin()), s![row, ..])?;
            if flushes {
                file.flush()?;
            }
        }
        Ok::<_, h5glass::Error>(if flushes {
            path.metadata()?.len()
        } else {
            file.flush().map(|()| file.size())?
        })
    });
    let [flushed, packed] = [sizes[0].clone()?, sizes[1].clone()?];
    println!("{flushed} bytes with flushes, {packed} without");
    assert!(flushed < 2 * packed + (1 << 20), "{flushed} against {packed} bytes");
    Ok(())
}

#[test]
fn overwritten_strings_give_their_heap_space_back() -> Result<()> {
    each_strategy_that_tracks_space(|file, _| {
        let dataset = file.new_dataset::<VarLenUnicode>().shape(200).chunk(50).deflate(1).create("text")?;
        for round in 0..100 {
            dataset.write_strings(&vec!["x".repeat(200 + round); 200])?;
            file.set_attr_str("note", &"y".repeat(3000 + round))?;
            file.flush()?;
        }
        assert!(file.size() < 400_000, "{} bytes", file.size());
        Ok(())
    })
}

#[test]
fn emptied_trees_and_heaps_are_freed() -> Result<()> {
    each_strategy_that_tracks_space(|file, _| {
        let before = file.size();
        let group = file.create_group("wide")?;
        let names = Vec::from_iter((0..3000).map(|number| format!("member {number:040}")));
        for name in &names {
            group.create_group(name)?.set_attr_str("name", name)?;
        }
        file.flush()?;
        names.iter().try_for_each(|name| group.unlink(name))?;
        file.flush()?;
        let emptied = file.size() - file.free_space();
        assert!(emptied <= before + 16_384, "the empty group leaves {emptied} bytes in use");
        drop(group);
        file.unlink("wide")?;
        file.flush()?;
        assert!(
            file.size() - file.free_space() <= before + 16_384,
            "{} bytes, {} free",
            file.size(),
            file.free_space()
        );
        Ok(())
    })
}

#[test]
fn an_implicit_index_forgets_what_a_shrink_cut_off() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = Settings { low_bound: 2, ..Settings::default() }
        .builder()
        .create(folder.path().join("implicit.h5"))?;
    let early = Some(h5glass::dataset::AllocTime::Early);
    let dataset = file.new_dataset_builder().with_data(&[7; 8]).chunk(4).alloc_time(early).create("d")?;
    [6, 4, 8].into_iter().try_for_each(|len| dataset.resize(len))?;
    assert_eq!(dataset.read_raw::<i32>()?, [7, 7, 7, 7, 0, 0, 0, 0]);
    Ok(())
}

#[test]
fn long_strings_written_one_by_one_lie_close_together() -> Result<()> {
    for len in [700, 1400, 2100, 3000, 5000] {
        let folder = tempfile::tempdir()?;
        let file = File::create(folder.path().join("strings.h5"))?;
        let dataset = file.new_dataset::<VarLenUnicode>().shape(200).create("d")?;
        let text: [VarLenUnicode; 1] = ["x".repeat(len).parse().expect("it has no null")];
        (0..200).try_for_each(|at| dataset.write_slice(&text, at..at + 1))?;
        file.flush()?;
        assert!(file.size() < 200 * len as u64 * 5 / 4, "{} bytes for strings of {len}", file.size());
        assert!(dataset.read_raw::<VarLenUnicode>()?.iter().all(|read| *read == text[0]));
    }
    Ok(())
}

fn count_of(file: &File, kind: Kind) -> Result<usize> {
    Ok(h5glass::inspect::map_bytes(&file.to_bytes()?)?
        .regions()
        .iter()
        .filter(|it| it.kind() == kind)
        .count())
}

#[test]
fn many_strings_written_one_by_one_share_long_collections() -> Result<()> {
    let file = File::in_memory()?;
    let dataset = file.new_dataset::<VarLenUnicode>().shape(2000).create("d")?;
    let text: [VarLenUnicode; 1] = ["x".repeat(2000).parse().expect("it has no null")];
    (0..2000).try_for_each(|at| dataset.write_slice(&text, at..at + 1))?;
    assert!(count_of(&file, Kind::GlobalHeap)? < 150);
    Ok(())
}

#[test]
fn groups_of_the_earliest_format_get_room_for_what_the_last_needed() -> Result<()> {
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    let file = Settings { low_bound: 0, ..Settings::default() }.builder().create(&path)?;
    (0..20).try_for_each(|at| file.create_group(&at.to_string())?.set_attr("number", &[at]).map(drop))?;
    assert_eq!(count_of(&file, Kind::HeaderContinuation)?, 2);
    Ok(())
}

#[test]
fn a_new_paged_file_has_no_page_for_the_ends_of_its_others() -> Result<()> {
    let (path, mut options) = (tempfile::NamedTempFile::new()?.into_temp_path(), File::with_options());
    let paged = FileSpaceStrategy::FreeSpaceManager { paged: true, persist: false, threshold: 1 };
    options.fcpl().file_space_strategy(paged).file_space_page_size(1 << 20);
    options.create(&path)?.new_dataset_builder().with_data(&[1, 2]).create("d")?;
    assert_eq!(path.metadata()?.len(), 2 << 20);
    Ok(())
}

#[test]
fn records_that_come_in_order_fill_their_nodes() -> Result<()> {
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    let file = Settings { low_bound: 2, ..Settings::default() }.builder().create(&path)?;
    let grid = file.new_dataset::<u8>().shape((100.., 84..)).chunk((1, 1)).create("grid")?;
    grid.write_raw(&[1u8; 8400])?;
    // A leaf has room for 84 records.
    assert_eq!(count_of(&file, Kind::BTree2Leaf)?, 100);
    Ok(())
}

#[test]
fn chunks_that_come_in_either_order_fill_their_nodes() -> Result<()> {
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    for order in [Vec::from_iter(0..1000), Vec::from_iter((0..1000).rev())] {
        let file = Settings { low_bound: 0, ..Settings::default() }.builder().create(&path)?;
        let data = file.new_dataset::<u16>().shape(1000).chunk(1).create("data")?;
        for at in order {
            data.write_slice(&[at as u16], at..at + 1)?;
            file.flush()?;
        }
        assert_eq!(data.read_raw::<u16>()?, Vec::from_iter(0..1000));
        // A node has room for 64 chunks, so half-empty ones would be over 30.
        assert!(count_of(&file, Kind::BTree1Chunks)? <= 20);
    }
    Ok(())
}

#[test]
fn values_that_get_longer_and_longer_lie_close_together() -> Result<()> {
    for (first, step) in [(2500, 0), (2500, 1), (4000, 3), (6000, 0), (12_000, 9), (20_000, 9), (40_000, 9)] {
        let texts = Vec::from_iter((0..(3 << 20) / first).map(|at| "x".repeat(first + at * step)));
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("strings.h5");
        File::create(&path)?
            .new_dataset::<VarLenUnicode>()
            .shape(texts.len())
            .create("d")?
            .write_strings(&texts)?;
        let (file, content) = (File::open(&path)?, texts.iter().map(String::len).sum::<usize>());
        assert!(
            file.size() < content as u64 * 11 / 10,
            "{} bytes for {content}, from {first} on",
            file.size()
        );
        assert!(file.dataset("d")?.read_raw::<VarLenUnicode>()?.iter().map(|read| read.as_str()).eq(&texts));
    }
    Ok(())
}

#[test]
fn rewriting_all_filtered_chunks_does_not_double_a_large_file() -> Result<()> {
    const CHUNKS: usize = 80;
    const MIB: usize = 1 << 20;
    let folder = tempfile::tempdir()?;
    let [path, crashed] = ["large.h5", "crashed.h5"].map(|name| folder.path().join(name));
    let file = File::create(&path)?;
    let dataset = file.new_dataset::<u8>().deflate(1).chunk(MIB).shape(CHUNKS * MIB).create("d")?;
    let fill = |value: u8| {
        (0..CHUNKS).try_for_each(|at| dataset.write_chunk(&[(at * MIB) as u64], &vec![value; MIB], 1))
    };
    let values = |file: &File| -> Result<Vec<u8>> {
        let bytes = file.dataset("d")?.read_raw::<u8>()?;
        Ok(bytes.chunks(MIB).inspect(|it| assert!(it[1..] == it[..MIB - 1])).map(|it| it[0]).collect())
    };
    fill(1).and_then(|()| file.flush()).and_then(|()| fill(2))?;
    assert!(std::fs::copy(&path, &crashed)? < ((CHUNKS + 35) * MIB) as u64);
    assert_eq!(values(&File::open(&crashed)?)?, [&[2; 66][..], &[1; CHUNKS - 66]].concat());
    assert_eq!(values(&file)?, [2; CHUNKS]);
    Ok(())
}

#[test]
fn a_new_header_grows_in_place_until_it_is_committed() -> Result<()> {
    for (low_bound, commits) in [1, 5].into_iter().flat_map(|low| [(low, false), (low, true)]) {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("headers.h5");
        let file = Settings { low_bound, ..Settings::default() }.builder().create(&path)?;
        let dataset = file.new_dataset::<u8>().create("d")?;
        if commits {
            file.flush()?;
        }
        // On the way, the header's length comes to need a second byte, and it outgrows its block.
        (0..8).try_for_each(|number| dataset.set_attr(&number.to_string(), &[number; 100]).map(drop))?;
        drop((dataset, file));
        assert_valid(&std::fs::read(&path)?, &low_bound);
        let file = File::open(&path)?;
        assert_eq!(count_of(&file, Kind::HeaderContinuation)? > 0, commits, "{low_bound}");
        for number in 0..8 {
            assert_eq!(file.dataset("d")?.attr(&number.to_string())?.read_raw::<i32>()?, [number; 100]);
        }
    }
    Ok(())
}

#[test]
fn headers_take_little_more_than_their_attributes_in_whatever_order_those_come() -> Result<()> {
    const GROUPS: usize = 40;
    for (low_bound, len, by_group) in
        [(1, 30, true), (1, 600, true), (1, 30, false), (5, 30, true), (5, 300, false)]
    {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("attributes.h5");
        let file = Settings { low_bound, ..Settings::default() }.builder().create(&path)?;
        let mut all = Vec::from_iter((0..GROUPS).flat_map(|group| (0..8).map(move |name| (group, name))));
        all.sort_by_key(|&(group, name)| if by_group { group } else { name });
        let values = |group, name| vec![(8 * group + name) as u64; len];
        for &(group, name) in &all {
            let path = group.to_string();
            let object = if name == 0 { file.create_group(&path) } else { file.group(&path) }?;
            object.set_attr(&name.to_string(), &values(group, name))?;
        }
        file.close()?;
        let (bytes, file) = (std::fs::read(&path)?, File::open(&path)?);
        assert_valid(&bytes, &low_bound);
        for (group, name) in all {
            let attribute = file.group(&group.to_string())?.attr(&name.to_string())?;
            assert_eq!(attribute.read_raw::<u64>()?, values(group, name));
        }
        let needed = GROUPS * (8 * (8 * len + 100) + if low_bound == 1 { 750 } else { 100 }) + 4096;
        assert!(bytes.len() < needed + needed / 10, "{} for {needed}: {low_bound}, {len}", bytes.len());
    }
    Ok(())
}

#[test]
fn long_elements_follow_short_ones_without_a_gap() -> Result<()> {
    let file = File::in_memory()?;
    let offset_of = |name, len| {
        Ok::<_, h5glass::Error>(file.new_dataset_builder().with_data(&vec![1u8; len]).create(name)?.offset())
    };
    // It is too long for what the first commit has left free.
    let short = offset_of("short", 1500)?.unwrap();
    assert_eq!(offset_of("long", 5000)?, Some(short + 1500));
    Ok(())
}

#[test]
fn deleting_the_only_dataset_of_a_closed_file_cuts_that_short() -> Result<()> {
    for low_bound in [0, 1, 5] {
        let path = tempfile::NamedTempFile::new()?.into_temp_path();
        let builder = Settings { low_bound, ..Settings::default() }.builder();
        builder.create(&path)?.new_dataset_builder().with_data(&vec![1u8; 1 << 20]).create("d")?;
        builder.open_rw(&path)?.unlink("d")?;
        assert!(path.metadata()?.len() < 8 << 10, "{low_bound}");
    }
    Ok(())
}
