use h5glass::filters::Filter;
use h5glass::plist::file_create::{Sizeof, SizeofInfo};
use h5glass::plist::group_create::{AttrCreationOrder, LinkCreationOrder};
use h5glass::types::VarLenArray;
use h5glass::{
    CommittedDatatype, Datatype, File, IndexType, IterationOrder, LinkTarget, ObjectReference1, Result,
};
use ndarray::{Array, s};
use serde_json::json;

use crate::Folder;

#[test]
fn every_filter_keeps_the_values() -> Result<()> {
    let folder = Folder::new();
    let file = folder.create("in.h5");
    let counts = Array::from_shape_fn((40, 50), |(y, x)| (y * x) as i32 - 300);
    file.new_dataset_builder().with_data(&counts).create("counts")?;
    file.new_dataset_builder().with_data(&[VarLenArray::from([1.5_f32])]).create("ragged")?;
    file.new_dataset::<f64>().create("scalar")?.write_scalar(&2.5)?;
    file.close()?;
    let pipelines: [(&str, &[i32]); 15] = [
        ("none", &[]),
        ("shuffle --filter gzip=1 --filter fletcher32", &[2, 1, 3]),
        ("szip=8,ec", &[4]),
        ("shuffle --filter szip", &[2, 4]),
        ("nbit", &[5]),
        ("scaleoffset --filter deflate", &[6, 1]),
        ("bzip2", &[307]),
        ("lzf", &[32000]),
        ("blosc", &[32001]),
        ("blosc=zstd,9,bit", &[32001]),
        ("lz4", &[32004]),
        ("bitshuffle", &[32008]),
        ("bitshuffle=zstd,5", &[32008]),
        ("zfp", &[32013]),
        ("zstd=5", &[32015]),
    ];
    let content = folder.content("in.h5");
    for (filters, ids) in pipelines {
        folder.ok(&format!("repack in.h5 out.h5 --filter {filters}"));
        folder.ok("repack out.h5 out.h5 --libver latest");
        assert_eq!(folder.records("out.h5 counts")[0]["filters"], json!(ids), "{filters}");
        assert_eq!(folder.content("out.h5"), content, "{filters}");
    }
    for wrong in
        ["nothing", "deflate=10", "szip=3", "lzf=1", "lzo", "none --filter lzf", "shuffle --filter zfp"]
    {
        folder.fails(&format!("repack in.h5 out.h5 --filter {wrong}"), 2, "error");
    }
    Ok(())
}

#[test]
fn a_filter_that_is_lossy_or_read_only_keeps_its_chunks() -> Result<()> {
    assert!(Filter::get_info(32022).decode_enabled && !Filter::get_info(32022).encode_enabled);
    let folder = Folder::with_demo();
    folder.ok("repack demo.h5 once.h5 --filter zfp=rate,3");
    folder.ok("repack once.h5 twice.h5 --libver earliest");
    let [once, twice] = ["once.h5", "twice.h5"].map(|name| folder.open(name).dataset("result").unwrap());
    assert_eq!(twice.dcpl()?.filters(), once.dcpl()?.filters());
    assert_eq!(twice.read_chunk(&[39, 0, 0])?.unwrap(), once.read_chunk(&[39, 0, 0])?.unwrap());
    Ok(())
}

#[test]
fn structure_survives_a_change_of_widths() -> Result<()> {
    let folder = Folder::new();
    let narrow = SizeofInfo { sizeof_addr: Sizeof::Bytes4, sizeof_size: Sizeof::Bytes4 };
    let file = File::with_options()
        .with_fcpl(|new| new.sizes(narrow).userblock(512))
        .create(folder.path("in.h5"))?;
    {
        file.write_userblock(b"MATLAB")?;
        let ordered = file.create_group_builder().with_gcpl(|new| {
            new.link_creation_order(LinkCreationOrder::Tracked)
                .attr_creation_order(AttrCreationOrder::Tracked)
        });
        let ordered = ordered.create("z")?;
        for name in ["c", "a", "b"] {
            ordered.link_soft("/", name)?;
            ordered.set_attr_str(name, name)?;
        }
        ordered.set_comment_bytes(b"kept")?;
        let target = file.reference::<ObjectReference1>("z")?;
        file.new_dataset_builder().with_data(&[(7_u8, VarLenArray::from([target; 2]))]).create("nested")?;
        let named = Datatype::from_type::<(u8, f32)>()?;
        file.commit_datatype("type", &named)?;
        file.new_dataset_builder().empty_as(&named).create("before_type")?;
        let nameless = file.commit_datatype_anonymous(&Datatype::from_type::<i16>()?)?;
        nameless.set_attr_str("unit", "mV")?;
        for name in ["first", "second"] {
            file.new_dataset_builder().empty_as(&nameless).create(name)?;
        }
        file.link_hard("/", "z/up")?;
        file.link_hard("nested", "z/nested")?;
    }
    file.close()?;
    folder.ok("repack in.h5 out.h5 --libver earliest");
    assert_eq!(folder.records("out.h5"), folder.records("in.h5"));

    let copy = folder.open("out.h5");
    assert!(copy.read_userblock()?.starts_with(b"MATLAB"));
    let (ordered, created) = (copy.group("z")?, IndexType::CreationOrder);
    let links = ordered.stored_links(created, IterationOrder::Increasing)?;
    assert!(links.iter().map(|link| &link.name[..]).eq([&b"c"[..], b"a", b"b", b"up", b"nested"]));
    assert_eq!(ordered.attr_names_bytes(created, IterationOrder::Increasing)?, [b"c", b"a", b"b"]);
    let type_of = |name| CommittedDatatype::try_from(copy.dataset(name)?.dtype()?);
    assert_eq!(LinkTarget::Hard(type_of("before_type")?.loc_info()?.token), copy.link("type")?.target);
    assert_eq!(type_of("first")?.loc_info()?.token, type_of("second")?.loc_info()?.token);
    assert_eq!(type_of("first")?.attr("unit")?.read_string()?, "mV");
    Ok(())
}

#[test]
fn what_was_never_written_stays_unallocated() -> Result<()> {
    let folder = Folder::new();
    let file = folder.create("in.h5");
    let sparse =
        file.new_dataset::<i32>().shape((1 << 24, 1 << 20)).chunk((4, 4)).fill_value(-1).create("sparse")?;
    sparse.write_slice(&[5, 6], s![1000, 3..5])?;
    file.new_dataset::<f64>().shape(1 << 40).create("unwritten")?;
    drop(sparse);
    file.close()?;
    folder.ok("repack in.h5 out.h5 --filter deflate");
    assert!(std::fs::metadata(folder.path("out.h5"))?.len() < 64 << 10);
    assert!(
        folder.ok("dump out.h5 sparse --slice 1000,2:9").ends_with("[1000, 2] -1, 5, 6, -1, -1, -1, -1\n")
    );
    Ok(())
}

#[test]
fn very_deep_nesting_needs_no_stack() -> Result<()> {
    let folder = Folder::new();
    let file = folder.create("in.h5");
    (0..5000).try_fold(file.as_group()?, |group, _| group.create_group("g"))?;
    file.close()?;
    folder.ok("repack in.h5 out.h5");
    assert_eq!(folder.ok("ls -r out.h5").lines().count(), 5000);
    Ok(())
}

#[test]
fn a_reference_in_a_fill_value_is_remapped() -> Result<()> {
    let folder = Folder::new();
    let file = folder.create("in.h5");
    file.create_group("z")?;
    let target = file.reference::<ObjectReference1>("z")?;
    file.new_dataset::<ObjectReference1>().fill_value(target).shape(2).create("filled")?;
    file.close()?;
    folder.ok("repack in.h5 out.h5 --libver earliest");
    assert_eq!(folder.records("out.h5 filled")[0]["data"], json!(["/z", "/z"]));
    Ok(())
}
