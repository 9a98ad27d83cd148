//! Datasets whose values are in other files.

use std::fs;

use h5glass::Result;
use h5glass::types::VarLenUnicode;
use serde_json::json;

use crate::Folder;

/// `main.h5` joins `a.h5` and `b.h5`, of which the second does not exist, and keeps `raw` in `raw.bin`.
fn with_neighbours() -> Result<Folder> {
    let folder = Folder::new();
    folder.create("a.h5").new_dataset_builder().with_data(&[1, 2]).create("data")?;
    fs::write(folder.path("raw.bin"), [7, 8])?;
    let file = folder.create("main.h5");
    let joined = file.new_dataset::<i32>().shape(4).fill_value(-1);
    joined
        .virtual_map("a.h5", "data", 2, .., 4, ..2)
        .virtual_map("b.h5", "data", 2, .., 4, 2..)
        .create("joined")?;
    file.new_dataset::<u8>().shape(2).external("raw.bin", 0, 2).create("raw")?;
    Ok(folder)
}

#[test]
fn ls_and_dump_show_the_files_that_a_dataset_names() -> Result<()> {
    let folder = with_neighbours()?;
    for shown in [folder.ok("ls main.h5"), folder.ok("dump --header main.h5")] {
        assert!(
            shown.contains(r#"virtual from "a.h5", "b.h5""#) && shown.contains(r#"external in "raw.bin""#)
        );
    }
    let records = folder.records("main.h5");
    assert_eq!([&records[1]["files"], &records[2]["files"]], [&json!(["a.h5", "b.h5"]), &json!(["raw.bin"])]);
    Ok(())
}

#[test]
fn repack_keeps_mappings_and_external_storage() -> Result<()> {
    let folder = with_neighbours()?;
    let before = folder.records("main.h5");
    folder.ok("repack main.h5 main.h5 --libver earliest --filter deflate");
    assert_eq!(folder.records("main.h5"), before);
    folder.create("b.h5").new_dataset_builder().with_data(&[3, 4]).create("data")?;
    assert_eq!(folder.records("main.h5 joined")[0]["data"], json!([1, 2, 3, 4]));
    fs::create_dir(folder.path("elsewhere"))?;
    folder.fails("repack main.h5 elsewhere/out.h5", 0, "is in another folder");
    Ok(())
}

#[test]
fn flatten_copies_the_values_and_warns_of_each_absent_source() -> Result<()> {
    let folder = with_neighbours()?;
    folder.fails("repack --flatten main.h5 main.h5", 1, "is left as it was");
    folder.fails("repack --flatten main.h5 flat.h5", 3, r#""data" in "b.h5" is absent"#);
    ["a.h5", "raw.bin"].into_iter().try_for_each(|name| fs::remove_file(folder.path(name)))?;
    let records = folder.records("flat.h5");
    assert_eq!([&records[1]["data"], &records[2]["data"]], [&json!([1, 2, -1, -1]), &json!([7, 8])]);
    Ok(())
}

#[test]
fn external_strings_are_copied_since_they_point_into_their_file() -> Result<()> {
    let folder = Folder::new();
    let (file, raw) = (folder.create("main.h5"), folder.path("raw.bin"));
    let text: VarLenUnicode = "kept".parse().unwrap();
    file.new_dataset_builder().with_data(&[text]).external(raw.to_str().unwrap(), 0, 16).create("text")?;
    file.close()?;
    folder.ok("repack main.h5 main.h5");
    assert_eq!(folder.records("main.h5 text")[0]["data"], json!(["kept"]));
    Ok(())
}
