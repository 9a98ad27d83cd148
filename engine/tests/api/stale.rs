//! Attributes and links that have changed since they were last used.

use h5glass::plist::file_access::LibraryVersion;
use h5glass::{Datatype, ErrorKind, File, Result};

#[test]
fn a_handle_sees_what_another_has_written() -> Result<()> {
    let file = File::in_memory()?;
    let writer = file.set_attr("a", &[1])?;
    let reader = file.attr("a")?;
    // On the way, the attributes move out of the header.
    for value in 2..20 {
        writer.write(&[value])?;
        assert_eq!(reader.read_raw::<i32>()?, [value]);
        file.set_attr(&format!("other {value}"), &[0])?;
    }
    file.delete_attr("a")?;
    assert!(reader.read_raw::<i32>().is_err());
    Ok(())
}

#[test]
fn a_handle_refuses_a_namesake_of_another_committed_type() -> Result<()> {
    let file = File::in_memory()?;
    let create = |datatype: Datatype| {
        let committed = file.commit_datatype_anonymous(&datatype)?;
        Ok::<_, h5glass::Error>((
            committed.loc_info()?.token,
            file.new_attr_builder().empty_as(&committed).create("a")?,
        ))
    };
    create(Datatype::from_type::<u8>()?)?;
    file.delete_attr("a")?;
    let (first, old) = create(Datatype::from_type::<i32>()?)?;
    file.delete_attr("a")?;
    let (second, _) = create(Datatype::from_type::<u32>()?)?;
    assert_eq!(first, second, "the second type is where the first was");
    assert!(old.read_scalar::<i32>().is_err() && old.write_scalar(&1).is_err());
    Ok(())
}

/// With no other attributes, and with enough to move them all out of the header.
fn compact_and_dense(test: impl Fn(&File) -> Result<()>) -> Result<()> {
    [0, 12].into_iter().try_for_each(|others| {
        let file = File::in_memory()?;
        (0..others).try_for_each(|other| file.set_attr(&format!("other {other}"), &[0]).map(drop))?;
        test(&file)
    })
}

#[test]
fn a_handle_follows_its_attribute_through_renames() -> Result<()> {
    compact_and_dense(|file| {
        let (created, opened, b) = (file.set_attr("a", &[1])?, file.attr("a")?, file.set_attr("b", &[2])?);
        let elsewhere = file.create_group("group")?.set_attr("a", &[3])?;
        for (old, new) in [("a", "spare"), ("b", "a"), ("spare", "b")] {
            file.rename_attr(old, new)?;
            // So many that the dropped ones are pruned.
            (0..600).try_for_each(|_| file.attr(new).map(drop))?;
        }
        assert_eq!([&created, &opened, &b, &elsewhere].map(|it| it.name()), ["b", "b", "a", "a"]);
        assert_eq!(opened.read_raw::<i32>()?, [1]);
        created.write(&[10])?;
        assert_eq!([file.attr("a")?.read_raw::<i32>()?, file.attr("b")?.read_raw()?], [[2], [10]]);
        assert_eq!([b.read_raw::<i32>()?, opened.read_raw()?, elsewhere.read_raw()?], [[2], [10], [3]]);
        Ok(())
    })
}

#[test]
fn a_handle_to_a_deleted_attribute_never_reaches_a_namesake() -> Result<()> {
    compact_and_dense(|file| {
        let (deleted, renamed) = (file.set_attr_str("a", "first")?, file.set_attr_str("b", "second")?);
        file.delete_attr("a")?;
        file.rename_attr("b", "a")?;
        assert!(deleted.read_string().is_err());
        file.group("/")?.delete_attr("a")?;
        file.set_attr_str("a", "third")?;
        for handle in [deleted, renamed] {
            assert_eq!(handle.read_string().unwrap_err().kind(), ErrorKind::NotFound);
            assert_eq!(handle.write_str("lost").unwrap_err().kind(), ErrorKind::NotFound);
        }
        assert_eq!(file.attr("a")?.read_string()?, "third");
        Ok(())
    })
}

#[test]
fn a_name_in_a_large_group_leads_where_its_link_does_now() -> Result<()> {
    for low in [LibraryVersion::Earliest, LibraryVersion::V110] {
        let file = File::with_options()
            .with_fapl(|it| it.core_filebacked(false).libver_bounds(low, LibraryVersion::V200))
            .create("names")?;
        let large = || {
            let group = file.create_group("large")?;
            (0..20).try_for_each(|number| group.link_soft("/", &number.to_string())).map(|()| group)
        };
        let value = |path| file.dataset(path)?.read_scalar::<i32>();
        let group = large()?;
        let add = |name, value: i32| group.new_dataset::<i32>().create(name)?.write_scalar(&value);
        add("a", 1)?;
        assert_eq!(value("large/a")?, 1);
        group.relink("a", "b")?;
        assert!(value("large/a").is_err());
        add("a", 2)?;
        assert_eq!((value("large/a")?, value("large/b")?), (2, 1));
        group.unlink("a")?;
        group.link_soft("b", "a")?;
        assert_eq!(value("large/a")?, 1);

        let first = group.loc_info()?.token;
        drop(group);
        file.unlink("large")?;
        assert_eq!(large()?.loc_info()?.token, first, "the second group is where the first was");
        assert_eq!(value("large/b").map_err(|error| error.kind()), Err(ErrorKind::NotFound));
    }
    Ok(())
}

#[test]
fn listed_names_lead_where_their_links_do_now_without_a_search() -> Result<()> {
    const COUNT: u64 = 300;
    for low in [LibraryVersion::Earliest, LibraryVersion::V110] {
        let file = File::with_options()
            .with_fapl(|it| it.core_filebacked(false).libver_bounds(low, LibraryVersion::V200))
            .create("listed")?;
        let group = file.create_group("large")?;
        let add = |name: &str, value: u64| group.new_dataset::<u64>().create(name)?.write_scalar(&value);
        let value = |name: &str| group.dataset(name)?.read_scalar::<u64>();
        (0..COUNT).try_for_each(|number| add(&number.to_string(), number))?;
        let look_ups = |names: &mut dyn Iterator<Item = &String>| {
            let before = file.cache_stats().total.read_protects;
            names.for_each(|name| assert_eq!(value(name).ok(), name.parse().ok()));
            file.cache_stats().total.read_protects - before
        };
        let names = group.member_names()?;
        let (backwards, forwards) =
            (look_ups(&mut names.iter().rev().step_by(3)), look_ups(&mut names.iter().step_by(3)));
        assert!(2 * forwards < backwards, "{forwards} and {backwards}");

        let names = group.member_names()?;
        group.unlink(&names[0])?;
        group.relink(&names[2], &names[0])?;
        add(&names[2], COUNT)?;
        assert_eq!((value(&names[0]).ok(), value(&names[2])?), (names[2].parse().ok(), COUNT));

        let (names, first) = (group.member_names()?, group.loc_info()?.token);
        drop(group);
        file.unlink("large")?;
        let mut groups = (0..10 * COUNT).map(|number| file.create_group(&number.to_string()).unwrap());
        let second =
            groups.find(|it| it.loc_info().unwrap().token == first).expect("its space is used again");
        assert_eq!(second.dataset(&names[0]).unwrap_err().kind(), ErrorKind::NotFound);
    }
    Ok(())
}
