use h5glass::IndexType::{CreationOrder, Name};
use h5glass::IterationOrder::{Decreasing, Increasing};
use h5glass::plist::group_create::{AttrCreationOrder, LinkCreationOrder};
use h5glass::plist::{LinkCreate, ObjectCopy};
use h5glass::{
    File, GroupStorageType, IterationCursor, LinkTarget, LocationType, MajorErrorCode, MinorErrorCode,
    ObjectReference1, ReferencedObject, Result,
};

use crate::assert_fails;

#[test]
fn errors_name_the_object_and_carry_codes() -> Result<()> {
    let file = File::in_memory()?;
    let group = file.create_group("a/b")?;
    group.new_dataset::<u8>().create("data")?;
    assert_fails!(group.dataset("missing"), "/a/b/missing");
    assert!(group.dataset("missing").unwrap_err().contains_minor(MinorErrorCode::NotFound));
    assert!(group.dataset("missing").unwrap_err().contains_major(MajorErrorCode::Dataset));
    assert_fails!(group.group("data"), "/a/b/data", "not a group");
    assert_fails!(file.dataset("a"), "/a", "not a dataset");
    assert!(file.create_group("a").unwrap_err().contains_minor(MinorErrorCode::Exists));
    assert_fails!(group.dataset("data")?.attr("units"), "/a/b/data", "units");
    assert_fails!(file.create_group("nul\0"), "null byte");
    assert_fails!(file.create_group_builder().create_intermediate_group(false).create("x/y"), "x");
    assert_eq!(file.member_names()?, ["a"]);
    Ok(())
}

#[test]
fn small_groups_list_in_the_order_of_creation() -> Result<()> {
    let file = File::in_memory()?;
    let tracked =
        file.create_group_builder().with_gcpl(|list| list.link_creation_order(LinkCreationOrder::Tracked));
    tracked.create("z")?;
    file.create_group("z/inherits/b")?;
    file.create_group("a")?;
    assert_eq!(file.member_names()?, ["z", "a"]);
    assert_eq!(file.member_names_by(Name, Increasing)?, ["a", "z"]);
    assert_eq!(file.link_info("z/inherits/b")?.creation_order, Some(0));
    assert!(file.link_exists("z/") && !file.link_exists("z/."));
    Ok(())
}

#[test]
fn links_are_made_moved_and_removed() -> Result<()> {
    let file = File::in_memory()?;
    let token = file.create_group("a/b")?.loc_info()?.token;
    file.link_hard("a/b", "hard")?;
    file.link_soft("/a/b", "links/soft")?;
    file.link_soft("nowhere", "dangling")?;
    assert_eq!(file.loc_info_by_name("links/soft")?.num_links, 2);
    assert_eq!(file.group("links/./soft")?.name(), "/links/soft");
    assert!(file.link_exists("dangling") && !file.link_exists("dangling/deeper") && file.link_exists("/"));
    file.relink("hard", "a/moved")?;
    file.unlink("a/b")?;
    assert_eq!(file.link("a/moved")?.target, LinkTarget::Hard(token));
    assert_eq!(file.open_by_token(token)?.name(), "/a/moved");
    assert!(file.group("links/soft").is_err());
    Ok(())
}

#[test]
fn names_and_targets_need_not_be_utf8() -> Result<()> {
    let file = File::in_memory()?;
    let plain = LinkCreate::try_new()?;
    let group = file.create_group_builder().create(None)?;
    assert_eq!(group.name(), "");
    file.link_object(&group, b"caf\xe9", &plain)?;
    let custom = LinkTarget::UserDefined { class: 200, data: vec![0, 1, 255] };
    file.create_link(b"custom", &custom, &plain)?;
    group.new_attr::<u8>().shape(()).create_bytes(b"\xff")?.write_scalar(&9)?;
    drop(group);

    let file = File::from_bytes(file.to_bytes()?)?;
    assert_eq!(file.member_names()?, ["caf\u{fffd}", "custom"]);
    let links = file.stored_links(Name, Increasing)?;
    assert_eq!((&links[0].name[..], &links[1].target), (&b"caf\xe9"[..], &custom));
    let group = file.object(b"caf\xe9")?;
    assert_eq!(group.loc_type()?, LocationType::Group);
    assert_eq!(group.attr_names_bytes(Name, Increasing)?, [b"\xff"]);
    assert_eq!(group.attr_bytes(b"\xff")?.read_scalar::<u8>()?, 9);
    Ok(())
}

#[test]
fn iteration_follows_each_order_and_may_change_the_file() -> Result<()> {
    let file = File::in_memory()?;
    let builder = file.create_group_builder().with_gcpl(|group| {
        group.link_creation_order(LinkCreationOrder::Indexed).attr_creation_order(AttrCreationOrder::Tracked)
    });
    let group = builder.create("tracked")?;
    let names: Vec<String> = (0..20).map(|n| format!("{:02}", n * 7 % 20)).collect();
    for name in &names {
        group.create_group(name)?;
        group.new_attr::<u8>().create(name.as_str())?;
    }
    assert_eq!(group.info()?.storage_type, GroupStorageType::Dense);
    assert_eq!(group.member_names_by(CreationOrder, Increasing)?, names);
    assert_eq!(group.attr_names_by(CreationOrder, Increasing)?, names);
    assert_eq!(group.attr_by_index(Name, Decreasing, 1)?.name(), "18");

    let cursor = IterationCursor::start(Name, Decreasing).skip(2);
    let (found, next) =
        group.iter_visit_from(cursor, |name, _| Ok((name < "16").then(|| name.to_owned())))?.unwrap();
    assert_eq!((found.as_str(), next.position()), ("15", 5));
    group.iter_visit_default(|name, _| group.unlink(name))?;
    assert!(group.is_empty());
    assert!(file.member_names_by(CreationOrder, Increasing).is_err());
    Ok(())
}

#[test]
fn attributes_are_replaced_renamed_and_deleted() -> Result<()> {
    let file = File::in_memory()?;
    file.set_attr("level", &[1, 2])?;
    assert!(file.new_attr::<u8>().create("level").is_err());
    file.set_attr("level", &[0.5])?;
    assert!(file.set_attr_values("level", 2, &file.attr("level")?.read_values(..)?).is_err());
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| (0..50).for_each(|_| drop(file.set_attr("level", &[0.5]).unwrap())));
        }
    });
    file.rename_attr("level", "height")?;
    assert_eq!((file.attr_exists("level")?, file.attr("height")?.read_raw::<f64>()?), (false, vec![0.5]));
    file.delete_attr("height")?;
    assert_eq!(file.loc_info()?.num_attrs, 0);
    Ok(())
}

#[test]
fn a_copy_takes_what_the_list_says() -> Result<()> {
    let (source, target) = (File::in_memory()?, File::in_memory()?);
    let group = source.create_group("top")?;
    group.new_dataset_builder().with_data(&[4, 5]).create("inner/data")?.set_attr_str("units", "K")?;
    group.copy_to(&target, "whole")?;
    let shallow = ObjectCopy::build().shallow_hierarchy(true).finish()?;
    group.copy_to_with_props(&target, "shallow", Some(&shallow), None)?;
    assert_eq!(target.dataset("whole/inner/data")?.attr("units")?.read_string()?, "K");
    assert!(target.group("shallow/inner")?.is_empty());
    assert_fails!(group.copy_to_with_props(&target, "x", None, Some(&shallow)), "link create");
    Ok(())
}

#[test]
fn a_copy_redirects_references_to_later_objects_and_keeps_the_order_of_attributes() -> Result<()> {
    let (source, target) = (File::in_memory()?, File::in_memory()?);
    let top = source.create_group("top")?;
    let first =
        top.new_dataset::<ObjectReference1>().attr_creation_order(AttrCreationOrder::Tracked).create("a")?;
    top.new_dataset_builder().with_data(&[7]).create("z/z/last")?;
    let reference = top.reference::<ObjectReference1>("z/z/last")?;
    first.write_scalar(&reference)?;
    first.set_attr("c", &[1])?;
    first.new_attr::<ObjectReference1>().create("b")?.write_scalar(&reference)?;
    first.set_attr("a", &[2])?;
    top.copy_to(&target, "copy")?;
    let copy = target.dataset("copy/a")?;
    assert_eq!(copy.attr_names_by(CreationOrder, Increasing)?, ["c", "b", "a"]);
    for found in [copy.read_scalar::<ObjectReference1>()?, copy.attr("b")?.read_scalar()?] {
        let ReferencedObject::Dataset(last) = target.dereference(&found)? else { panic!("it is no dataset") };
        assert_eq!((&*last.name(), last.read_raw::<i32>()?), ("/copy/z/z/last", vec![7]));
    }
    Ok(())
}

/// `a.h5` and `b.h5`, with their folder.
fn neighbours() -> Result<(tempfile::TempDir, File, File)> {
    let folder = tempfile::tempdir()?;
    let [first, second] = ["a.h5", "b.h5"].map(|name| File::create(folder.path().join(name)));
    Ok((folder, first?, second?))
}

#[test]
fn an_object_has_the_same_info_whether_or_not_it_is_opened() -> Result<()> {
    let (_folder, file, other) = neighbours()?;
    other.create_group("far")?;
    file.new_dataset::<u8>().create("group/data")?.set_attr("one", &[1])?;
    file.link_hard("group/data", "twin")?;
    file.link_soft("/group", "soft")?;
    file.link_external("b.h5", "far", "group/outside")?;
    let group = file.group("group")?;
    for path in [".", "/", "data", "/twin", "/soft/data", "outside"] {
        assert_eq!(group.object_info(path)?, group.object(path)?.loc_info()?);
    }
    assert_fails!(group.object_info("none"), "doesn't exist");
    Ok(())
}

#[test]
fn a_name_beyond_an_external_link_is_the_path_that_was_followed_there() -> Result<()> {
    let (_folder, file, other) = neighbours()?;
    other.create_group("first/inner")?;
    other.link_hard("first", "second")?;
    other.link_soft("/first", "soft")?;
    other.link_external("a.h5", "twin", "back")?;
    file.link_hard("/", "twin")?;
    file.link_external("b.h5", "/", "far")?;
    file.link_external("b.h5", "./soft", "far soft")?;
    for (path, name) in [("far soft", "/soft"), ("far/second/inner", "/second/inner"), ("far/back", "/twin")]
    {
        assert_eq!(file.group(path)?.name(), name);
    }
    let inner = file.group("far soft")?.group("inner")?;
    assert_eq!(inner.name(), "/soft/inner");
    other.unlink("soft")?;
    assert_eq!(inner.name(), "/first/inner");
    Ok(())
}

#[test]
fn a_name_follows_the_moves_of_its_own_links() -> Result<()> {
    let file = File::in_memory()?;
    let (inner, namesake) = (file.create_group("run/inner")?, file.create_group("running")?);
    file.link_hard("run/inner", "alias")?;
    file.relink("run", "x")?;
    file.group("x")?.relink("inner", "./y")?;
    assert_eq!([inner.name(), namesake.name()], ["/x/y", "/running"]);
    for number in 0..100 {
        file.create_group("spare")?;
        file.relink("spare", &format!("spare {number}"))?;
    }
    assert_eq!(file.group(&inner.name())?.loc_info()?.token, inner.loc_info()?.token);
    file.unlink("x")?;
    assert_eq!(inner.name(), "/alias");
    Ok(())
}

#[test]
fn a_missing_link_is_none() -> Result<()> {
    let file = File::in_memory()?;
    file.link_soft("/nowhere", "group/dangling")?;
    assert_eq!(file.optional_link("group/dangling")?, Some(file.link("group/dangling")?));
    for path in ["group/other", "other/dangling", "group/dangling/below"] {
        assert_eq!(file.optional_link(path)?, None);
    }
    assert!(file.optional_link("").is_err());
    Ok(())
}
