use h5glass::datatype::StringPadding;
use h5glass::plist::{DatasetCreateBuilder, LinkCreate};
use h5glass::types::{FixedAscii, VarLenUnicode};
use h5glass::values::{Value, Values};
use h5glass::{Dataspace, Datatype, File, RegionReference, Result, Selection};
use ndarray::{arr2, s};

use crate::assert_fails;

#[test]
fn any_string_type_is_a_string() -> Result<()> {
    let file = File::in_memory()?;
    let spaced = Datatype::fixed_ascii(5)?.with_string_padding(StringPadding::SpacePadded)?;
    let names = file.new_dataset_builder().empty_as(spaced).shape(2).create("names")?;
    names.write_strings(&["ab", "cdefg"])?;
    assert_fails!(names.write_strings(&["ab", "too long"]), "/names", "too long");
    assert_eq!(names.read_strings()?, ["ab", "cdefg"]);
    assert_eq!(names.read_values(..)?.as_bytes(), Some(&b"ab   cdefg"[..]));
    assert_fails!(names.read_string(), "2 elements");

    names.write_values(&Values::from_bytes(&names.dtype()?, b"ab   \xff    ".to_vec())?, ..)?;
    assert_fails!(names.read_strings(), "not UTF-8");
    assert_eq!(names.read_raw::<FixedAscii<5>>()?[1].as_bytes(), b"\xff");
    assert_fails!(file.set_attr("number", &[1])?.read_string(), "not strings");
    Ok(())
}

#[test]
fn appends_from_several_threads_all_arrive() -> Result<()> {
    let file = File::in_memory()?;
    let log = file.new_dataset::<u32>().shape((0.., 2)).chunk((8, 2)).create("log")?;
    log.append(&arr2(&[[1, 1], [2, 2]]))?;
    assert_fails!(log.append(&[1, 2, 3]), "/log", "[3]");
    assert!(log.append(&[VarLenUnicode::new(), VarLenUnicode::new()]).is_err());
    assert_eq!(log.shape(), [2, 2]);
    std::thread::scope(|scope| {
        for first in [3, 53] {
            let log = file.dataset("log").unwrap();
            scope.spawn(move || (first..first + 50u32).for_each(|n| log.append(&[n, n]).unwrap()));
        }
    });
    let mut seen = log.read_slice_1d::<u32, _>((.., 1))?.to_vec();
    seen.sort_unstable();
    assert_eq!(seen, Vec::from_iter(1..103));
    Ok(())
}

#[test]
fn chunks_move_without_being_decoded() -> Result<()> {
    let file = File::in_memory()?;
    let source = file.new_dataset_builder().with_data(&[7u8; 100]).chunk(64).deflate(6).create("source")?;
    let target = file.new_dataset::<u8>().shape(128).chunk(64).deflate(1).create("target")?;
    assert_eq!(target.read_chunk(&[0])?, None);
    let (bytes, mask) = source.read_chunk(&[0])?.unwrap();
    assert_eq!((bytes.len() as u64, mask), (source.chunk_info(0).unwrap().size, 0));
    target.write_chunk(&[64], &bytes, 0)?;
    target.write_chunk(&[0], &[9; 64], 1)?;
    assert_eq!(target.read_slice_1d::<u8, _>(63..65)?.to_vec(), [9, 7]);
    assert_eq!((target.num_chunks(), target.chunk_info(0).unwrap().disabled_filters()), (Some(2), vec![0]));
    assert!(target.write_chunk(&[3], &bytes, 0).is_err() && target.read_chunk(&[0, 0]).is_err());
    Ok(())
}

#[test]
fn a_region_reference_leads_to_its_elements() -> Result<()> {
    let file = File::in_memory()?;
    let grid = file.new_dataset_builder().with_data(&arr2(&[[1, 2, 3], [4, 5, 6]])).create("grid")?;
    let corner = grid.region_reference(s![1.., ..;2])?;
    let old_form = h5glass::types::TypeDescriptor::Reference(h5glass::types::Reference::Region);
    file.new_dataset_builder().with_data_as(std::slice::from_ref(&corner), old_form).create("old")?;
    file.new_dataset_builder().with_data(&[corner, RegionReference::default()]).create("new")?;

    let file = File::from_bytes(file.to_bytes()?)?;
    for name in ["old", "new"] {
        let (dataset, space) = file.dataset(name)?.read_raw::<RegionReference>()?[0].dereference(&file)?;
        assert_eq!(dataset.read_slice_2d::<i32, _>(space.get_selection()?)?, arr2(&[[4, 6]]));
    }
    assert_fails!(file.dataset("new")?.read_raw::<RegionReference>()?[1].dereference(&file), "unset");
    Ok(())
}

#[test]
fn a_dataset_is_copied_without_a_rust_type() -> Result<()> {
    let (from, to) = (File::in_memory()?, File::in_memory()?);
    let fill: VarLenUnicode = "none".parse().unwrap();
    let source = from.new_dataset::<VarLenUnicode>().shape(3..=9).chunk(4).fill_value(fill).create("text")?;
    source.write_values(&Values::from_strings(&source.dtype()?, &["one"])?, 1..2)?;

    let copy = to.create_dataset_exact(&source.dtype()?, source.space()?.extents()?, &source.dcpl()?)?;
    to.link_object(&copy, "copy", &LinkCreate::try_new()?)?;
    copy.write_values(&source.read_values(1..2)?, 1..2)?;
    assert_eq!(to.dataset("copy")?.read_strings()?, ["none", "one", "none"]);
    assert_eq!(copy.dcpl()?, source.dcpl()?);

    let flat = DatasetCreateBuilder::from_plist(&source.dcpl()?)?.clear_storage().finish()?;
    assert!(!to.create_dataset_exact(&source.dtype()?, 3, &flat)?.is_chunked());
    Ok(())
}

#[test]
fn references_of_any_form_resolve_and_can_be_retargeted() -> Result<()> {
    let (from, to) = (File::in_memory()?, File::in_memory()?);
    let attribute = from.create_group("g")?.set_attr_str("note", "old")?;
    let datatype = Datatype::from_type::<RegionReference>()?;
    let mut values = Values::zeroed(&datatype, 1)?;
    values.update_references(|slot| *slot = attribute.to_reference().ok());
    let stored = from.set_attr_values("pointer", (), &values)?.read_values(..)?;
    let Some(Value::Reference(Some(reference))) = stored.get(0) else { panic!("{stored:?}") };
    assert_eq!(from.resolve(reference)?.as_attr()?.read_string()?, "old");
    assert_eq!(reference.token(), from.loc_info_by_name("g")?.token);

    let group = to.create_group("padding/h")?;
    group.set_attr_str("note", "new")?;
    assert_eq!(to.resolve(&reference.retargeted(&group)?)?.as_attr()?.read_string()?, "new");
    Ok(())
}

#[test]
fn a_virtual_dataset_grows_with_its_source() -> Result<()> {
    let file = File::in_memory()?;
    let source = file.new_dataset::<u8>().shape(0..).chunk(4).create("source")?;
    let endless = Dataspace::try_new(0..)?.select_unlimited(.., 0)?;
    let builder = file.new_dataset::<u8>().shape(0..);
    builder.with_dcpl(|list| list.virtual_map_spaces(".", "source", &endless, &endless)).create("view")?;
    source.append(&[1u8, 2, 3])?;
    assert_eq!(file.dataset("view")?.read_raw::<u8>()?, [1, 2, 3]);
    assert_eq!(file.dataset("view")?.dcpl()?.virtual_map()[0].vds_selection, Selection::new(0..));
    Ok(())
}

#[test]
fn scales_attach_and_detach() -> Result<()> {
    let file = File::in_memory()?;
    let new = |name: &str| file.new_dataset::<f32>().shape(2).create(name);
    let (grid, x, y) = (file.new_dataset::<f32>().shape((2, 2)).create("grid")?, new("x")?, new("y")?);
    x.make_scale("east")?;
    for (axis, scale) in [(1, &x), (1, &y), (1, &x), (0, &y)] {
        grid.attach_scale(axis, scale)?;
    }
    grid.set_axis_label(1, "across")?;
    let names =
        |axis| Ok::<Vec<_>, h5glass::Error>(grid.scales(axis)?.iter().map(|scale| scale.name()).collect());
    assert_eq!((names(0)?, names(1)?), (vec!["/y".into()], vec!["/x".into(), "/y".into()]));
    assert_eq!((x.scale_name()?, y.scale_name()?), (Some("east".into()), None));
    assert_eq!((grid.axis_label(0)?, grid.axis_label(1)?), ("".into(), "across".into()));
    assert_fails!(grid.attach_scale(2, &x), "axis 2");
    assert_fails!(grid.detach_scale(0, &x), "not a scale");
    for (axis, scale) in [(1, &x), (1, &y), (0, &y)] {
        grid.detach_scale(axis, scale)?;
    }
    assert!(!grid.attr_exists("DIMENSION_LIST")? && !y.attr_exists("REFERENCE_LIST")?);
    Ok(())
}
