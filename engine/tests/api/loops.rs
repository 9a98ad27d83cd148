//! Loops by position or by path take work in proportion to their length, and see each change.

use h5glass::dataset::AllocTime;
use h5glass::plist::LinkCreate;
use h5glass::plist::dataset_create::AttrCreationOrder;
use h5glass::plist::file_access::LibraryVersion;
use h5glass::{Extent, Extents, File, Group, IndexType, IterationCursor, IterationOrder, Result};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const ORDER: (IndexType, IterationOrder) = (IndexType::Name, IterationOrder::Increasing);

fn name(number: usize) -> String {
    format!("a long enough name {number:05}")
}

/// Fails unless `work` fetches about as many structures for each of 100 items as for each of 1,000.
#[track_caller]
fn assert_linear(work: impl Fn(&File, usize) -> Result<()>) -> Result<()> {
    for low in [LibraryVersion::Earliest, LibraryVersion::V110] {
        let fetches = |count: usize| {
            let file = File::with_options()
                .with_fapl(|it| it.core_filebacked(false).libver_bounds(low, LibraryVersion::V200))
                .create("loops")?;
            for number in 0..count {
                file.create_group(&name(number))?;
                file.set_attr(&name(number), &[number])?;
            }
            let before = file.cache_stats().total.hits;
            work(&file, count)?;
            let after = file.cache_stats().total.hits;
            assert!(h5glass::inspect::check_bytes(&file.to_bytes()?)?.problems().is_empty());
            Ok::<_, h5glass::Error>(after - before)
        };
        let (few, many) = (fetches(100)?, fetches(1000)?);
        assert!(many < 25 * few, "{low:?}: {few} and {many}");
    }
    Ok(())
}

#[test]
fn a_cursor_goes_on_while_other_objects_change() -> Result<()> {
    assert_linear(|file, count| {
        let mut cursor = IterationCursor::start(ORDER.0, ORDER.1);
        for number in 0..count {
            let (found, next) = file.iter_visit_from(cursor, |name, _| Ok(Some(name.to_owned())))?.unwrap();
            assert_eq!(found, name(number));
            assert_eq!(file.attr_by_index(ORDER.0, ORDER.1, number as u64)?.name(), found);
            let attribute = file.iter_attrs_from(cursor, |name, _| Ok(Some(name.to_owned())))?;
            assert_eq!(attribute.unwrap().0, found);
            file.group(&found)?.create_group("inner")?.link_at(ORDER.0, ORDER.1, 0)?;
            cursor = next;
        }
        Ok(())
    })
}

#[test]
fn a_loop_that_stops_early_reads_little_of_a_large_group() -> Result<()> {
    for (low, order) in [(LibraryVersion::Earliest, ORDER.1), (LibraryVersion::V110, IterationOrder::Native)]
    {
        let path = tempfile::NamedTempFile::new()?.into_temp_path();
        let file =
            File::with_options().with_fapl(|it| it.libver_bounds(low, LibraryVersion::V200)).create(&path)?;
        (0..10_000).try_for_each(|number| file.link_soft("nowhere", &name(number * 7919 % 10_000)))?;
        let all = file.member_names_by(ORDER.0, order)?;
        file.close()?;
        let file = File::open(&path)?;
        let first = file.find_link(ORDER.0, order, |name, _| Ok(Some(name.to_owned())))?;
        let misses = file.cache_stats().total.misses;
        let mut seen = Vec::new();
        let found = file.find_link(ORDER.0, order, |name, _| {
            seen.push(name.to_owned());
            Ok(None::<()>)
        })?;
        assert!(first.as_ref() == all.first() && found.is_none() && seen == all);
        assert!(5 * misses < file.cache_stats().total.misses, "{low:?}: {misses}");
        drop(file);
        for (position, expected) in (0..).zip(&all).step_by(499) {
            let file = File::open(&path)?;
            let cursor = IterationCursor::start(ORDER.0, order).skip(position);
            let found = file.iter_visit_from(cursor, |name, _| Ok(Some(name.to_owned())))?;
            assert_eq!(found, Some((expected.clone(), cursor.skip(1))));
        }
    }
    Ok(())
}

#[test]
fn one_link_of_a_large_group_is_found_without_listing_it() -> Result<()> {
    use IterationOrder::{Decreasing, Increasing, Native};
    let file = File::in_memory()?;
    let order = h5glass::plist::group_create::LinkCreationOrder::Indexed;
    let group = file.create_group_builder().with_gcpl(|it| it.link_creation_order(order)).create("log")?;
    let fetches = || file.cache_stats().total.hits + file.cache_stats().total.misses;
    for number in 0..3000 {
        group.link_soft("nowhere", &name(number))?;
        let before = fetches();
        assert_eq!(
            group.link_at(IndexType::CreationOrder, Decreasing, 0)?.unwrap().name,
            name(number).as_bytes()
        );
        assert!(number < 200 || fetches() - before < 16, "{} for {number}", fetches() - before);
    }
    for (index, order) in [
        (IndexType::CreationOrder, Increasing),
        (IndexType::CreationOrder, Decreasing),
        (IndexType::Name, Native),
    ] {
        let all = group.stored_links(index, order)?;
        for position in 0..=3000 {
            // An addition makes it forget what it has listed.
            group.link_soft("nowhere", "passing").and_then(|()| group.unlink("passing"))?;
            assert_eq!(group.link_at(index, order, position as u64)?.as_ref(), all.get(position));
        }
    }
    Ok(())
}

#[test]
fn deleting_by_position_sees_what_is_left() -> Result<()> {
    assert_linear(|file, count| {
        for number in 0..count {
            let first = file.link_at(ORDER.0, ORDER.1, 0)?.unwrap().name;
            assert_eq!(first, name(number).as_bytes());
            assert_eq!(file.attr_name_by_index(ORDER.0, ORDER.1, 0)?, first);
            file.unlink_bytes(&first).and_then(|()| file.delete_attr_bytes(&first))?;
        }
        file.create_group("new").and_then(|_| file.set_attr("new", &[1]))?;
        assert_eq!(file.stored_links(ORDER.0, ORDER.1)?.len(), 1);
        file.rename_attr("new", "newer")?;
        assert_eq!(file.attr_name_by_index(ORDER.0, ORDER.1, 0)?, b"newer");
        Ok(())
    })
}

#[test]
fn names_follow_moves_and_tokens() -> Result<()> {
    assert_linear(|file, count| {
        file.create_group("moved")?;
        for number in 0..count {
            let (group, path) = (file.group(&name(number))?, format!("/moved/{number}"));
            let inner = group.create_group("inner")?.token();
            assert_eq!(file.open_by_token(inner)?.name(), format!("/{}/inner", name(number)));
            file.relink(&name(number), &path)?;
            assert_eq!([group.name(), file.open_by_token(inner)?.name()], [path.clone(), path + "/inner"]);
        }
        let group = file.group("moved/0")?;
        file.link_hard("moved/0", "other").and_then(|()| file.unlink("moved"))?;
        assert_eq!(group.name(), "/other");
        Ok(())
    })
}

#[test]
fn a_large_group_moves_without_being_searched_but_not_into_itself() -> Result<()> {
    assert_linear(|file, count| {
        let tree = file.create_group("0/tree")?;
        (0..count).try_for_each(|number| file.relink(&name(number), &format!("0/tree/{number}")))?;
        for number in 0..count {
            file.create_group(&(number + 1).to_string())?;
            file.relink(&format!("{number}/tree"), &format!("{}/tree", number + 1))?;
        }
        let path = format!("/{count}/tree");
        assert_eq!((tree.name(), tree.len()), (path.clone(), count as u64));
        file.link_soft(&path, "alias")?;
        for (group, inside) in
            [(&**file, &*format!("{path}/7/tree")), (file, "alias/tree"), (&tree, "7/tree")]
        {
            assert!(group.relink(&path, inside).unwrap_err().to_string().contains("into itself"));
        }
        // Another link keeps it in the file.
        file.link_hard(&path, "second")?;
        file.relink(&path, &format!("{path}/7/tree"))?;
        file.unlink("second/7/tree")
    })
}

#[test]
fn a_large_group_moves_as_quickly_between_groups_that_were_renamed() -> Result<()> {
    assert_linear(|file, count| {
        let ends = [file.create_group("old/one")?, file.create_group("old/other")?];
        let tree = ends[0].create_group("tree")?;
        (0..count).try_for_each(|number| file.relink(&name(number), &format!("old/one/tree/{number}")))?;
        file.relink("old", "new")?;
        for turn in 0..count {
            ends[turn % 2].move_link(b"tree", &ends[1 - turn % 2], b"tree", &LinkCreate::try_new()?)?;
            assert_eq!(tree.name(), format!("/new/{}/tree", ["other", "one"][turn % 2]));
        }
        Ok(())
    })
}

#[test]
fn the_size_of_an_index_is_known_without_reading_its_leaves() -> Result<()> {
    for (extents, most) in
        [(Extents::from([300, 200]), 5), ((300.., 200).into(), 5), ((300.., 200..).into(), 60)]
    {
        let file = File::with_options()
            .with_fapl(|it| {
                it.core_filebacked(false).libver_bounds(LibraryVersion::V110, LibraryVersion::V200)
            })
            .create("sizes")?;
        let dataset = file.new_dataset::<u8>().chunk([1, 1]).shape(extents).create("dots")?;
        dataset.write_raw(&[1; 60_000])?;
        let map = h5glass::inspect::map_bytes(&file.to_bytes()?)?;
        let own = map
            .regions()
            .iter()
            .filter(|it| it.object().and_then(|at| map.path_of(at)) == Some(b"/dots".into()));
        let all: u64 = own.map(|it| it.range().end - it.range().start).sum();
        let (header, before) = (dataset.header_usage()?.total, file.cache_stats().total);
        assert_eq!(dataset.index_usage()?.0.index, all - header - 60_000);
        let after = file.cache_stats().total;
        assert!(after.hits + after.misses < before.hits + before.misses + most);
    }
    Ok(())
}

#[test]
fn names_come_and_go_in_a_large_group() -> Result<()> {
    assert_linear(|file, count| {
        (0..count).step_by(2).try_for_each(|number| file.unlink(&name(number)))?;
        file.flush()?;
        (0..count)
            .try_for_each(|number| file.link_soft("/", &format!("{number}{}", "x".repeat(number % 40))))?;
        (1..count).step_by(4).try_for_each(|number| file.unlink(&name(number)))?;
        assert_eq!(file.len() as usize, count + count / 4);
        Ok(())
    })
}

#[test]
fn the_chunk_being_appended_to_stays_though_it_is_larger_than_the_cache() -> Result<()> {
    let file = File::with_options()
        .with_fapl(|it| it.core_filebacked(false).chunk_cache(7, 100, 0.75))
        .create("rows")?;
    let rows = file.new_dataset::<u32>().deflate(1).chunk(1000).shape(0..).create("rows")?;
    let before = file.allocated_size();
    (0..1000).try_for_each(|row| rows.append(&[row]).map(drop))?;
    assert_eq!(file.allocated_size(), before);
    drop(rows);
    assert_eq!(file.dataset("rows")?.read_raw::<u32>()?, Vec::from_iter(0..1000));
    Ok(())
}

#[test]
fn members_are_counted_once() -> Result<()> {
    assert_linear(|file, count| {
        for _ in 0..2 {
            // The second group takes the address of the first.
            let group = file.create_group("counted")?;
            for number in 0..count {
                assert_eq!(group.len() as usize, number - number / 3);
                group.link_soft("/", &name(number))?;
                if number % 3 == 2 {
                    group.unlink(&name(number - 1))?;
                }
                assert!(group.link_soft("/", &name(number)).is_err() && group.unlink("absent").is_err());
            }
            drop(group);
            file.unlink("counted")?;
        }
        Ok(())
    })
}

#[test]
fn a_visitor_of_chunks_pays_for_those_it_sees_and_sees_each_once() -> Result<()> {
    let file =
        File::with_options().with_fapl(|it| it.core_filebacked(false).libver_earliest()).create("chunks")?;
    let dataset = file.new_dataset::<u8>().chunk(1).shape(20_000).create("data")?;
    dataset.write_slice(&[1; 10_000], ndarray::s![..;2])?;
    file.flush()?;
    let fetches = |work: &dyn Fn() -> Result<()>| {
        let before = file.cache_stats().total.hits;
        work().map(|()| file.cache_stats().total.hits - before)
    };
    let first = fetches(&|| dataset.chunks_visit(|_| 1))?;
    assert_eq!(dataset.nth_stored_chunk(3)?.unwrap().offset, [6]);
    assert!(10 * first < fetches(&|| dataset.chunks_visit(|_| 0))?);

    dataset.write_slice(&[1], 19_999..)?;
    let mut seen = Vec::new();
    dataset.chunks_visit(|chunk| {
        if seen.is_empty() {
            dataset.write_slice(&[2], 1..2).unwrap();
        }
        seen.push(chunk.offset[0]);
        0
    })?;
    seen.retain(|&offset| offset != 1);
    assert_eq!(seen, Vec::from_iter((0..20_000).step_by(2).chain([19_999])));
    assert_eq!(dataset.stored_chunk_count()?, 10_002);
    Ok(())
}

#[test]
fn counting_and_measuring_after_each_new_chunk_walks_no_index() -> Result<()> {
    assert_linear(|file, count| {
        let dataset = file.new_dataset::<u64>().chunk(1).shape(0..).create("growing")?;
        for number in 0..20 * count {
            dataset.resize(number + 1)?;
            dataset.write_slice(&[7], number..)?;
            assert_eq!(
                (dataset.stored_chunk_count()?, dataset.storage_size()),
                (number + 1, 8 * number as u64 + 8)
            );
        }
        Ok(())
    })
}

#[test]
fn an_iteration_that_stops_early_after_each_addition_lists_nothing() -> Result<()> {
    assert_linear(|file, count| {
        let tracked = file
            .create_group_builder()
            .with_gcpl(|it| it.attr_creation_order(AttrCreationOrder::Indexed))
            .create("t")?;
        for number in 0..5 * count {
            file.create_group(&format!("new {number}"))?;
            tracked.set_attr(&name(number), &[number])?;
            assert!(file.find_link(IndexType::Name, IterationOrder::Native, |_, _| Ok(Some(())))?.is_some());
            assert!(
                tracked.find_attr(IndexType::Name, IterationOrder::Native, |_, _| Ok(Some(())))?.is_some()
            );
            let latest =
                tracked.attr_name_by_index(IndexType::CreationOrder, IterationOrder::Decreasing, 0)?;
            assert_eq!(latest, name(number).as_bytes());
        }
        Ok(())
    })
}

#[test]
fn readers_give_what_there_was_at_their_start() -> Result<()> {
    type Change = fn(&Group) -> Result<()>;
    let changes: [Change; 7] = [
        |_| Ok(()),
        |group| (0..300).try_for_each(|number| group.unlink(&name(number))),
        |group| (0..300).try_for_each(|number| group.delete_attr(&name(number))),
        |group| {
            (0..99)
                .try_for_each(|number| group.create_group(&number.to_string())?.set_attr("a", &[1]).map(drop))
        },
        |group| (0..99).try_for_each(|number| group.set_attr(&number.to_string(), &[1]).map(drop)),
        |group| group.relink(&name(200), "moved").and(group.set_attr(&name(200), &[1u8; 70_000]).map(drop)),
        |group| group.link_external("other", "/", "no symbol table holds this"),
    ];
    let native = IterationCursor::start(IndexType::Name, IterationOrder::Native);
    for low in [LibraryVersion::Earliest, LibraryVersion::V110] {
        for (change, before) in changes.iter().flat_map(|change| [0, 3, 50].map(|before| (change, before))) {
            let file = File::with_options()
                .with_fapl(|it| it.core_filebacked(false).libver_bounds(low, LibraryVersion::V200))
                .create("readers")?;
            let group = file.create_group("group")?;
            for number in 0..300 {
                group.link_soft("/", &name(number))?;
                group.set_attr(&name(number), &[number])?;
            }
            let links = group.stored_links(IndexType::Name, IterationOrder::Native)?;
            let attributes = group.attrs(IndexType::Name, IterationOrder::Native)?;
            let (mut link_reader, mut attr_reader) = (group.link_reader(native)?, group.attr_reader(native)?);
            for position in 0..=300 {
                if position == before {
                    change(&group)?;
                }
                assert_eq!(link_reader.next_link()?, links.get(position));
                assert_eq!(
                    attr_reader.next_attr()?,
                    attributes.get(position).map(|it| (it.0.as_bytes(), it.1))
                );
            }
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(20), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_count_and_size_of_chunks_follow_every_change(
        (is_earliest, is_filtered, is_early) in any::<(bool, bool, bool)>(),
        limits in prop::sample::select(vec![[Some(12); 2], [None, Some(12)], [None; 2]]),
        chunk in prop::sample::select(vec![[3, 4], [12, 12]]),
        steps in prop::collection::vec((prop::bool::weighted(0.25), 0..=12usize, 0..=12usize, any::<u32>()), 30),
    ) {
        let low = if is_earliest { LibraryVersion::Earliest } else { LibraryVersion::V110 };
        let file = File::with_options()
            .with_fapl(|it| it.core_filebacked(false).libver_bounds(low, LibraryVersion::V200))
            .create("tally")?;
        let builder = file.new_dataset::<u32>().chunk(chunk).alloc_time(is_early.then_some(AllocTime::Early));
        let builder = if is_filtered { builder.deflate(1) } else { builder };
        let dataset = builder.shape(limits.map(|limit| Extent::new(12, limit))).create("data")?;
        for (resizes, row, column, value) in steps {
            if resizes {
                dataset.resize([row, column])?;
            } else if row < dataset.shape()[0] && column < dataset.shape()[1] {
                dataset.write_slice(&[value], (row, column..column + 1))?;
            }
            let (told, listed) = ((dataset.stored_chunk_count()?, dataset.storage_size()), dataset.stored_chunks()?);
            prop_assert_eq!(told, (listed.len(), listed.iter().map(|chunk| chunk.size).sum()));
        }
    }
}
