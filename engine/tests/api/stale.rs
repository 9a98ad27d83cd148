//! Handles to attributes that have changed since.

use h5glass::{Datatype, File, Result};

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
