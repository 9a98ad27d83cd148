//! An edit frees only what its object owns, and leaves the file usable.

use h5glass::dataset::AllocTime;
use h5glass::plist::group_create::AttrCreationOrder;
use h5glass::types::VarLenUnicode;
use h5glass::{File, IndexType, IterationOrder, ObjectReference1, Result};

use crate::settings::Settings;

#[test]
fn a_reference_to_a_deleted_object_dangles() -> Result<()> {
    let file = File::in_memory()?;
    file.new_dataset_builder().with_data(&[1, 2, 3]).create("gone")?;
    file.create_group("after")?;
    let reference: ObjectReference1 = file.reference("gone")?;
    file.flush()?;
    file.unlink("gone")?;
    assert!(file.dereference(&reference).is_err());
    file.flush()?;
    assert!(file.dereference(&reference).is_err());
    file.create_group("in its place")?;
    file.close()
}

#[test]
fn a_replaced_attribute_keeps_its_place_in_the_order_of_creation() -> Result<()> {
    let mut builder = File::in_memory()?.create_group_builder();
    builder.gcpl().attr_creation_order(AttrCreationOrder::Indexed);
    let group = builder.create("g")?;
    for (name, value) in [("z", 0), ("a", 0), ("z", 1), ("z", 2), ("m", 0)] {
        group.set_attr(name, &[value])?;
    }
    assert_eq!(group.attr_names_by(IndexType::CreationOrder, IterationOrder::Increasing)?, ["z", "a", "m"]);
    assert_eq!(group.attr_info("m")?.creation_order, Some(2));
    Ok(())
}

#[test]
fn space_that_an_implicit_index_never_filled_owns_nothing() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = Settings { low_bound: 2, ..Settings::default() }
        .builder()
        .create(folder.path().join("implicit.h5"))?;
    file.new_dataset_builder().with_data(&[0x11u8; 20_000]).create("junk")?;
    file.new_dataset_builder().with_data(&[1u8; 4000]).create("after")?;
    file.unlink("junk")?;
    file.flush()?;
    let extent = h5glass::Extent::new(4, Some(1000));
    file.new_dataset::<VarLenUnicode>()
        .chunk(4)
        .alloc_time(Some(AllocTime::Early))
        .shape(extent)
        .create("text")?;
    file.unlink("text")?;
    file.close()
}

#[test]
fn heap_ids_left_in_an_external_file_own_nothing() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let raw = folder.path().join("raw").display().to_string();
    for has_note in [false, true] {
        let file = File::create(folder.path().join("main.h5"))?;
        let dataset = file.new_dataset::<VarLenUnicode>().external(&raw, 0, 32).shape(2).create("text")?;
        let note = has_note.then(|| file.set_attr_str("note", "kept")).transpose()?;
        dataset.write_strings(&["a", "b"])?;
        assert!(note.map(|note| note.read_string()).transpose()?.is_none_or(|text| text == "kept"));
    }
    Ok(())
}

#[test]
fn a_committed_type_of_a_julia_file_outlives_its_count() -> Result<()> {
    for (mark, is_kept) in [("Julia data file (HDF5), version 0.2.0", true), ("another program", false)] {
        let path = tempfile::NamedTempFile::new()?.into_temp_path();
        let file = File::with_options().with_fcpl(|list| list.userblock(512)).create(&path)?;
        file.write_userblock(mark.as_bytes())?;
        file.commit_datatype("type", &h5glass::Datatype::from_type::<i32>()?)?;
        let token = file.loc_info_by_name("type")?.token;
        file.unlink("type")?;
        assert_eq!(file.open_by_token(token).is_ok(), is_kept, "{mark}");
    }
    Ok(())
}

#[test]
fn small_datasets_start_as_zeros_where_others_have_been() -> Result<()> {
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    let file = File::create(&path)?;
    for round in 0..200 {
        let (name, len) = (round.to_string(), 1 + round * 7 % 300);
        let dataset =
            file.new_dataset::<u8>().alloc_time(Some(AllocTime::Early)).shape(len).create(&*name)?;
        assert_eq!(dataset.read_raw::<u8>()?, vec![0; len], "{round}");
        dataset.write(&vec![0xff_u8; len])?;
        (round % 3 > 0).then(|| file.unlink(&name)).transpose()?;
        (round % 17 == 0).then(|| file.flush()).transpose()?;
    }
    file.close()
}
