use h5glass::datatype::{ByteOrder, Datatype};
use h5glass::{File, ObjectReference1, Result};
use ndarray::{Array, s};
use serde_json::json;

use crate::{Folder, parse};

/// Two files that `fill` makes, which is told whether it makes the second.
fn pair(fill: impl Fn(&File, bool) -> Result<()>) -> Folder {
    let folder = Folder::new();
    for (name, is_second) in [("a.h5", false), ("b.h5", true)] {
        fill(&folder.create(name), is_second).unwrap();
    }
    folder
}

#[test]
fn storage_makes_no_difference() {
    let folder = Folder::with_demo();
    for options in ["", "--filter none --libver earliest", "--chunk 40x3x64 --chunk 7 --filter lzf"] {
        folder.ok(&format!("repack demo.h5 b.h5 {options}"));
        assert_eq!(folder.ok("diff demo.h5 b.h5"), "");
    }
    let folder = pair(|file, is_second| {
        let order = if is_second { ByteOrder::BigEndian } else { ByteOrder::LittleEndian };
        let datatype = Datatype::from_type::<f64>()?.with_byte_order(order)?;
        let nan = if is_second { -f64::NAN } else { f64::NAN };
        file.new_dataset_builder().empty_as(&datatype).shape(3).create("x")?.write(&[nan, f64::INFINITY, 1.0])
    });
    assert_eq!(folder.ok("diff a.h5 b.h5"), "");
}

#[test]
fn it_says_where_and_by_how_much() {
    let folder = pair(|file, is_second| {
        let mut field = Array::from_elem((20, 30), 100.0);
        if is_second {
            (field[[3, 4]], field[[19, 0]]) = (100.5, 98.0);
        }
        file.new_dataset_builder().with_data(&field).chunk((4, 4)).deflate(1).create("field")?;
        file.new_dataset_builder().with_data(&[u64::MAX - u64::from(is_second)]).create("large").map(drop)
    });
    let expected = "/field: 2 of 600 values differ, by at most 2.0 at [19, 0]\n  [3, 4] 100.0 and 100.5\n  [19, 0] 100.0 and 98.0\n";
    assert_eq!(folder.fails("diff a.h5 b.h5 field", 1, ""), expected);
    assert!(folder.fails("diff a.h5 b.h5 large", 1, "").contains("differs by 1.0"));
    assert!(folder.fails("diff a.h5 b.h5 --tolerance 1", 1, "").starts_with("/field: 1 of 600"));
    assert!(folder.fails("diff a.h5 b.h5 --relative 0.01", 1, "").starts_with("/field: 1 of 600"));
    folder.ok("diff a.h5 b.h5 --tolerance 2");
    folder.ok("diff a.h5 b.h5 --relative 0.02");
    let record = &parse(&folder.fails("diff a.h5 b.h5 --json --show 1", 1, ""))[0];
    assert_eq!(record["largest"], json!({ "by": 2.0, "at": [19, 0] }));
    assert_eq!(record["first"], json!([{ "at": [3, 4], "a": "100.0", "b": "100.5" }]));
    for trouble in ["a.h5 missing.h5", "a.h5 b.h5 missing", "a.h5 b.h5 --tolerance NaN"] {
        folder.fails(&format!("diff {trouble}"), 2, "error");
    }
}

#[test]
fn structure_counts() {
    let folder = pair(|file, is_second| {
        let pick = |a, b| if is_second { b } else { a };
        file.create_group(pick("first", "second"))?;
        file.create_group("cycle")?.link_hard("/", "up")?;
        file.set_attr_str("note", pick("old", "new"))?;
        file.link_soft(pick("/here", "/there"), "soft")?;
        file.new_dataset::<u8>().shape(if is_second { 3 } else { 2 }).create("shape")?;
        let target = file.reference::<ObjectReference1>(pick("cycle", "shape"))?;
        file.new_dataset_builder().with_data(&[target]).create("reference")?;
        match is_second {
            false => file.new_dataset_builder().with_data(&[0.5_f32]).create("type").map(drop),
            true => file.new_dataset_builder().with_data(&[0.5_f64]).create("type").map(drop),
        }
    });
    let records = parse(&folder.fails("diff a.h5 b.h5 --json", 1, ""));
    let found = Vec::from_iter(
        records.iter().map(|it| format!("{} {}", it["path"], it["difference"]).replace('"', "")),
    );
    let expected = [
        "/ values",
        "/first presence",
        "/second presence",
        "/soft link",
        "/reference values",
        "/shape shape",
        "/type type",
    ];
    assert_eq!(found, expected);
    folder.ok("diff a.h5 b.h5 type --ignore-types");
}

#[test]
fn what_neither_stores_is_compared_once() {
    let folder = pair(|file, is_second| {
        let chunk = if is_second { (3, 5) } else { (4, 4) };
        for (name, fill) in [("same_fill", 0), ("other_fill", i32::from(is_second))] {
            let sparse = file.new_dataset::<i32>().shape((1 << 24, 1 << 20)).chunk(chunk).deflate(1);
            sparse
                .fill_value(fill)
                .create(name)?
                .write_slice(&[5, 6], s![if is_second { 9000 } else { 0 }, 3..5])?;
        }
        file.new_dataset::<f64>().shape(1 << 40).create("unwritten").map(drop)
    });
    let records = parse(&folder.fails("diff a.h5 b.h5 --json", 1, ""));
    assert_eq!(Vec::from_iter(records.iter().map(|it| it["count"].as_u64().unwrap())), [1 << 44, 4]);
}

#[test]
fn an_unreadable_value_is_trouble() {
    let folder = pair(|file, is_second| {
        let data = file.new_dataset_builder().with_data(&[1_u8, 2]).chunk(2).fletcher32().create("data")?;
        if is_second { data.write_chunk(&[0], &[1, 2, 0, 0, 0, 1], 0) } else { Ok(()) }
    });
    folder.fails("diff a.h5 b.h5", 2, "checksum");
}
