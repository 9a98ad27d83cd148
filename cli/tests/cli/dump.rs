use std::io::Read;
use std::process::Stdio;

use h5glass::types::VarLenArray;
use h5glass::{Extents, Result};
use ndarray::{Array, s};
use serde_json::json;

use crate::Folder;

#[test]
fn ls_lists_one_level_or_all() {
    let folder = Folder::with_demo();
    let paths = |arguments| -> Vec<String> {
        folder.ok(arguments).lines().map(|line| line.split(' ').next().unwrap().into()).collect()
    };
    assert_eq!(paths("ls demo.h5"), ["/diagnostics", "/fields", "/mesh", "/result"]);
    assert_eq!(paths("ls -r demo.h5 mesh/"), ["/mesh/x", "/mesh/y"]);
    assert_eq!(
        folder.ok("ls demo.h5 /fields/temperature"),
        "/fields/temperature      dataset  float32  [40/inf, 64, 64]  chunks [1, 64, 64]  shuffle, deflate=4\n"
    );
}

#[test]
fn a_slice_prints_with_its_coordinates() -> Result<()> {
    let folder = Folder::new();
    let file = folder.create("a.h5");
    let grid = Array::from_shape_fn((4, 5), |(y, x)| (10 * y + x) as i16);
    file.new_dataset_builder().with_data(&grid).create("grid")?.set_attr_str("note", "a\x1b[2Jb")?;
    file.close()?;
    let expected = r#"/grid  dataset  int16  [4, 5]
  @note  utf8 string = "a\u{1b}[2Jb"
  [2, 1] 21, 23
  [3, 1] 31, 33
"#;
    assert_eq!(folder.ok("dump a.h5 grid --slice -2:,1::2"), expected);
    folder.fails("dump a.h5 grid --slice 4", 1, "/grid: 4 is out of range for axis 0");
    folder.fails("dump a.h5 --slice 0", 2, "needs a dataset");
    folder.fails("dump a.h5 grid --slice x", 2, "not an integer");
    folder.fails("dump a.h5 missing", 1, "missing");
    Ok(())
}

#[test]
fn json_has_every_kind_of_record() -> Result<()> {
    let folder = Folder::new();
    let file = folder.create("a.h5");
    let floats = file.new_dataset_builder().with_data(&[0.1_f32, f32::NAN, f32::NEG_INFINITY]).create("a")?;
    let region = floats.region_reference(s![1..])?;
    let rows = [(true, VarLenArray::from([u64::MAX]), region)];
    file.new_attr_builder().with_data(&rows).create("row")?;
    file.new_dataset::<u8>().shape(Extents::Null).create("b")?;
    file.link_hard("/", "c")?;
    file.link_soft("nowhere", "d")?;
    file.link_external("other.h5", "/x", "e")?;
    drop(floats);
    file.close()?;

    let records = folder.records("a.h5");
    let target = json!({"path": "/a", "count": 2, "bounds": [[1], [2]]});
    assert_eq!(records[0]["attributes"]["row"]["data"], json!([{"0": 1, "1": [u64::MAX], "2": target}]));
    let a = json!({
        "path": "/a", "kind": "dataset", "type": {"class": "float", "size": 4, "order": "little"},
        "shape": [3], "maxshape": [3], "layout": "contiguous", "filters": [],
        "data": [0.1, "NaN", "-Infinity"], "attributes": {},
    });
    assert_eq!(records[1], a);
    assert_eq!((&records[2]["shape"], &records[2]["data"]), (&json!(null), &json!([])));
    assert_eq!(records[3], json!({"path": "/c", "kind": "hardlink", "target": "/"}));
    assert_eq!(records[4], json!({"path": "/d", "kind": "softlink", "target": "nowhere"}));
    assert_eq!(records[5], json!({"path": "/e", "kind": "externallink", "file": "other.h5", "target": "/x"}));
    Ok(())
}

#[test]
fn a_dataset_of_many_pieces_comes_out_in_order() -> Result<()> {
    let folder = Folder::new();
    let file = folder.create("a.h5");
    let cells = Array::from_shape_fn((70, 500), |(y, x)| VarLenArray::from([(500 * y + x) as u32]));
    file.new_dataset_builder().with_data(&cells).chunk((8, 128)).create("cells")?;
    file.close()?;
    let expected: Vec<_> = (0..35_000).map(|index| [index]).collect();
    assert_eq!(folder.records("a.h5 cells")[0]["data"], json!(expected));
    Ok(())
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let folder = Folder::with_demo();
    let mut child =
        folder.command("dump demo.h5").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
