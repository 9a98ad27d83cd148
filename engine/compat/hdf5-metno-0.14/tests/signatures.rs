//! The calls whose form is 0.14's own.

use hdf5_metno::dataset::AttrCreationOrder;
use hdf5_metno::{Attribute, Datatype, File, H5Type, Result};

#[derive(H5Type)]
#[repr(C)]
struct Derived(u8);

#[test]
fn they_work_as_in_0_14() -> Result<()> {
    let file = File::in_memory()?;
    let builder = file.new_dataset_builder().empty_as(&Derived::type_descriptor());
    builder.attr_creation_order(AttrCreationOrder::TRACKED | AttrCreationOrder::INDEXED).create("a")?;
    file.commit_datatype("b", &Datatype::from_type::<u8>()?)?;
    file.create_group("c")?.new_attr::<u8>().create("note")?;

    let seen = file.iter_visit_default(Vec::new(), |_, name, info, seen| {
        seen.push((name.to_owned(), info.is_utf8));
        name != "b"
    })?;
    assert_eq!(seen, [("a".to_owned(), false), ("b".to_owned(), false)]);
    assert!(file.named_datatypes()?[0].is::<u8>());
    assert!(file.dataset("a")?.dcpl()?.attr_creation_order().contains(AttrCreationOrder::INDEXED));
    assert_eq!(Attribute::attr_names(&*file.group("c")?)?, ["note"]);
    Ok(())
}
