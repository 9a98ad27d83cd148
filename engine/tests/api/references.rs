//! Datasets of references, as copies and the validator see them.

use h5glass::file::Sizeof::{self, Bytes4, Bytes8};
use h5glass::file::SizeofInfo;
use h5glass::inspect::{Code, check_bytes};
use h5glass::plist::ObjectCopy;
use h5glass::types::{Reference, TypeDescriptor};
use h5glass::{File, H5Type, ObjectReference1, ReferencedObject, RegionReference, Result};

#[derive(H5Type, Clone)]
#[repr(C)]
struct Row {
    number: u32,
    targets: [ObjectReference1; 2],
}

fn with_address_width(sizeof_addr: Sizeof) -> Result<File> {
    let mut options = File::with_options();
    options.fcpl().sizes(SizeofInfo { sizeof_addr, ..Default::default() });
    options.fapl().core_filebacked(false);
    options.create(tempfile::NamedTempFile::new()?.path())
}

/// Each row of the tables in `top` points at a group inside it and at one outside.
fn tables(file: &File) -> Result<()> {
    ["top/inside", "outside"].into_iter().try_for_each(|name| file.create_group(name).map(drop))?;
    let targets = [file.reference("top/inside")?, file.reference("outside")?];
    let rows = Vec::from_iter((0..50).map(|number| Row { number, targets }));
    file.new_dataset_builder().with_data(&rows).create("top/contiguous")?;
    file.new_dataset_builder().with_data(&rows).chunk(16).shuffle().create("top/chunked").map(drop)
}

#[test]
fn a_copy_of_a_table_keeps_redirects_or_unsets_its_references() -> Result<()> {
    let expanding = ObjectCopy::build().expand_references(true).finish()?;
    for (from, to) in [(Bytes8, Bytes8), (Bytes4, Bytes4), (Bytes4, Bytes8), (Bytes8, Bytes4)] {
        let (source, other) = (with_address_width(from)?, with_address_width(to)?);
        tables(&source)?;
        for (file, name, options, expected) in [
            (&source, "kept", None, ["/top/inside", "/outside"]),
            (&source, "all", Some(&expanding), ["/all/inside", "/~obj_pointed_by_"]),
            (&other, "part", None, ["/part/inside", "unset"]),
            (&other, "all", Some(&expanding), ["/all/inside", "/~obj_pointed_by_"]),
        ] {
            source.group("top")?.copy_to_with_props(file, name, options.map(|it| &**it), None)?;
            let path = |target| match file.dereference(target) {
                Ok(ReferencedObject::Group(group)) => group.name().trim_end_matches(char::is_numeric).into(),
                _ if *target == ObjectReference1::default() => "unset".into(),
                _ => String::from("astray"),
            };
            let tables = [format!("{name}/contiguous"), format!("{name}/chunked")];
            let rows = [file.dataset(&tables[0])?.read_raw::<Row>()?, file.dataset(&tables[1])?.read_raw()?]
                .concat();
            assert!(rows.iter().map(|row| row.number).eq((0..50).chain(0..50)));
            rows.iter()
                .for_each(|row| assert_eq!(row.targets.each_ref().map(path), expected, "{from:?} to {to:?}"));
        }
    }
    Ok(())
}

#[test]
fn a_copy_of_old_region_references_outlives_the_original() -> Result<()> {
    let file = File::in_memory()?;
    let values = file.new_dataset_builder().with_data(&[5, 6, 7]).create("values")?;
    let (regions, old_form) = ([values.region_reference(1..)?], TypeDescriptor::Reference(Reference::Region));
    let original = file.new_dataset_builder().with_data_as(&regions, old_form).chunk(1).create("original")?;
    original.copy_to(&file, "copy")?;
    original.write(&[values.region_reference(..1)?])?;
    drop(original);
    file.unlink("original")?;
    let file = File::from_bytes(file.to_bytes()?)?;
    let (dataset, space) = file.dataset("copy")?.read_raw::<RegionReference>()?[0].dereference(&file)?;
    assert_eq!(dataset.read_slice_1d::<i32, _>(space.get_selection()?)?.to_vec(), [6, 7]);
    Ok(())
}

#[test]
fn the_validator_follows_references_in_members() -> Result<()> {
    let (source, other) = (File::in_memory()?, File::in_memory()?);
    source.new_dataset_builder().with_data(&[1u8; 50_000]).create("padding")?;
    (0..20).try_for_each(|number| source.create_group(&number.to_string()).map(drop))?;
    tables(&source)?;
    assert!(check_bytes(&source.to_bytes()?)?.problems().is_empty());
    let mut rows = source.dataset("top/chunked")?.read_slice_1d::<Row, _>(..1)?;
    rows[0].targets[0] = ObjectReference1::default();
    other.new_dataset_builder().with_data(&rows).create("stray")?;
    let report = check_bytes(&other.to_bytes()?)?;
    assert_eq!(Vec::from_iter(report.problems().iter().map(|it| it.code)), [Code::DanglingReference]);
    Ok(())
}
