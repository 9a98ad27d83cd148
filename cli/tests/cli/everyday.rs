//! `copy`, `export`, `stat`, `repack --chunk`, and what `ls` and `dump` can read.

use std::fs;
use std::process::Stdio;

use h5glass::{File, ObjectReference1, Result};
use ndarray::{Array, s};
use serde_json::{Value as Json, json};

use crate::{Folder, parse};

#[test]
fn copy_adds_to_a_file_and_replaces_nothing() {
    let folder = Folder::with_demo();
    folder.ok("copy demo.h5 /fields/temperature out.h5");
    folder.ok("diff demo.h5 out.h5 /fields/temperature");
    folder.ok("copy demo.h5 /fields out.h5 /runs/7/");
    folder.ok("copy out.h5 /runs out.h5 /runs/7/again");
    assert_eq!(
        folder.records("out.h5 runs/7/again/7/fields/temperature")[0]["data"],
        folder.records("demo.h5 result")[0]["data"]
    );
    let before = fs::read(folder.path("out.h5")).unwrap();
    folder.fails("copy demo.h5 /fields out.h5", 1, "has /fields already");
    folder.fails("copy demo.h5 / out.h5", 1, "has / already");
    folder.fails("copy demo.h5 /missing out.h5", 1, "missing");
    assert_eq!(fs::read(folder.path("out.h5")).unwrap(), before);
    folder.ok("check out.h5");
    folder.ok("copy demo.h5 / whole.h5");
    folder.ok("diff demo.h5 whole.h5");
    folder.fails("copy demo.h5 /fields/temperature new.h5 .", 1, "root");
    assert!(!folder.path("new.h5").exists());
}

#[test]
fn copy_says_which_references_it_cannot_keep() -> Result<()> {
    let folder = Folder::new();
    let file = folder.create("in.h5");
    let source = file.new_dataset_builder().with_data(&[1, 2]).create("outside")?;
    file.new_dataset_builder().with_data(&[3, 4]).create("g/scaled")?.attach_scale(0, &source)?;
    let targets = [file.reference::<ObjectReference1>("g/scaled")?, file.reference("outside")?];
    file.new_dataset_builder().with_data(&targets).create("g/references")?;
    file.new_dataset::<i32>().shape(2).virtual_map(".", "outside", 2, .., 2, ..).create("g/virtual")?;
    drop((source, file));
    folder.fails("copy in.h5 g out.h5 h", 3, "are unset: 1");
    assert_eq!(folder.records("out.h5 h/references")[0]["data"], json!(["/h/scaled", null]));
    assert_eq!(folder.records("out.h5 h/scaled")[0]["attributes"], json!({}));
    assert_eq!(folder.records("out.h5 h/virtual")[0]["data"], json!([1, 2]));
    folder.ok("copy in.h5 g in.h5 h");
    assert_eq!(folder.records("in.h5 h/references")[0]["data"], json!(["/h/scaled", "/outside"]));
    Ok(())
}

#[test]
fn export_keeps_digits_and_text() -> Result<()> {
    let folder = Folder::new();
    let file = folder.create("in.h5");
    file.new_dataset_builder()
        .with_data(&ndarray::arr2(&[[0.1 + 0.2, -5e-324], [f64::MAX, f64::NAN]]))
        .create("floats")?;
    file.new_dataset_builder().with_data(&[(u64::MAX, [-1_i8, 2])]).create("records")?;
    let texts = ["=1+1", " @x", "'-2", "a,\"b\"\nc", "", "ø"]
        .map(|text| text.parse::<h5glass::types::VarLenUnicode>().unwrap());
    file.new_dataset_builder().with_data(&texts).create("text")?;
    file.new_dataset::<f64>().shape(1 << 40).create("unwritten")?;
    file.close()?;
    let csv = |arguments: &str| folder.ok(&format!("export in.h5 {arguments} - --format csv"));
    assert_eq!(csv("floats"), "0.30000000000000004,-5e-324\n1.7976931348623157e308,NaN\n");
    assert_eq!(csv("floats --slice :,0"), "0.30000000000000004\n1.7976931348623157e308\n");
    assert_eq!(csv("records"), "\"0\",\"1[0]\",\"1[1]\"\n18446744073709551615,-1,2\n");
    assert_eq!(csv("text"), "\"'=1+1\"\n\"' @x\"\n\"''-2\"\n\"a,\"\"b\"\"\nc\"\n\"\"\n\"ø\"\n");
    folder.ok("export in.h5 floats out.bin --slice -1,0");
    for (wrong, status, words) in [
        ("text out.bin", 1, "CSV"),
        ("unwritten out.bin", 1, "--slice"),
        ("/ out.bin", 1, "not a dataset"),
        ("floats out.txt", 2, "--format"),
        ("floats in.h5 --format bin", 2, "the file to read"),
    ] {
        folder.fails(&format!("export in.h5 {wrong}"), status, words);
    }
    assert_eq!(fs::read(folder.path("out.bin"))?, f64::MAX.to_le_bytes());
    Ok(())
}

#[test]
fn stat_accounts_for_every_byte() -> Result<()> {
    let folder = Folder::new();
    let file = folder.create("in.h5");
    let packed = file.new_dataset::<u32>().shape(10_000).chunk(1000).deflate(1).create("packed")?;
    packed.write_slice(&[7; 3000], ..3000)?;
    let stored = packed.storage_size();
    for name in ["gone", "plain"] {
        file.new_dataset_builder().with_data(&[1_u8; 50_000]).create(name)?;
    }
    file.flush()?;
    file.unlink("gone")?;
    drop((packed, file));
    let found: Json = serde_json::from_str(&folder.ok("stat in.h5 --json")).unwrap();
    let expected = json!({
        "path": "/packed", "layout": "chunked", "size": 40_000, "stored": stored, "chunks": 3, "possible_chunks": 10,
    });
    assert!(
        expected.as_object().unwrap().iter().all(|(key, value)| found["datasets"][0][key] == *value),
        "{found}"
    );
    assert!((found["datasets"][0]["ratio"].as_f64().unwrap() - 40_000.0 / stored as f64).abs() < 1e-9);
    let [raw, metadata, unused] = ["raw_data", "metadata", "unused"].map(|key| found[key].as_u64().unwrap());
    assert_eq!((raw, raw + metadata + unused), (50_000 + stored, fs::metadata(folder.path("in.h5"))?.len()));
    assert!(unused >= 50_000 && folder.ok("stat in.h5").contains("3 of 10"));
    Ok(())
}

#[test]
fn the_narrowest_chunk_and_filter_win() -> Result<()> {
    let folder = Folder::new();
    let file = folder.create("in.h5");
    for name in ["a", "g/b", "g/c:d"] {
        file.new_dataset_builder().with_data(&Array::from_shape_fn((9, 8), |(y, x)| y * x)).create(name)?;
    }
    file.new_dataset_builder().with_data(&[1, 2]).create("g/line")?;
    file.close()?;
    let options = "--chunk g/c:d:1x100 --chunk g:3x3 --chunk 2x2 --filter g:shuffle --filter lzf --filter /g/:deflate=4";
    folder.ok(&format!("repack in.h5 out.h5 {options} --filter g/c:d:none"));
    folder.ok("diff in.h5 out.h5");
    let records = parse(&folder.ok("ls -r --json out.h5"));
    let found = Vec::from_iter(
        records.iter().filter(|it| it["kind"] == "dataset").map(|it| json!([it["chunks"], it["filters"]])),
    );
    assert_eq!(json!(found), json!([[[2, 2], [32000]], [[3, 3], [2, 1]], [[1, 8], []], [[2], [2, 1]]]));
    for (wrong, status) in
        [("--chunk 0x2", 2), ("--chunk a:2", 1), ("--chunk 1x1x1", 1), ("--filter z:lzf", 1)]
    {
        folder.fails(&format!("repack in.h5 out.h5 {wrong}"), status, "error");
    }
    Ok(())
}

#[test]
fn a_lossy_filter_is_not_applied_twice() {
    let folder = Folder::with_demo();
    folder.ok("repack demo.h5 once.h5 --filter result:scaleoffset=1 --filter result:deflate");
    folder.fails("repack once.h5 twice.h5 --chunk result:3x7x9", 0, "loses scaleoffset");
    folder.ok("diff once.h5 twice.h5");
}

#[test]
fn unchanged_chunks_are_copied_as_stored() -> Result<()> {
    let folder = Folder::new();
    let file = folder.create("in.h5");
    // A stored deflate block, which no encoder would choose for these bytes at level 9.
    let stream = [&[0x78, 1, 1, 64, 0, !64, 255][..], &[0; 64], &[0, 64, 0, 1]].concat();
    file.new_dataset::<u8>().shape(64).chunk(64).deflate(9).create("data")?.write_chunk(&[0], &stream, 0)?;
    file.close()?;
    for (options, is_copied) in
        [("", true), ("--chunk 64 --filter deflate=9", true), ("--filter deflate=8", false)]
    {
        folder.ok(&format!("repack in.h5 out.h5 {options}"));
        let data = folder.open("out.h5").dataset("data")?;
        assert_eq!(
            (data.read_chunk(&[0])?.unwrap().0 == stream, data.read_raw::<u8>()?),
            (is_copied, vec![0; 64])
        );
    }
    Ok(())
}

/// The strings make it too large to turn in memory.
#[test]
fn rows_become_columns_with_one_read_of_each() -> Result<()> {
    let folder = Folder::new();
    let file = folder.create("in.h5");
    let text = |(y, x)| format!("{y},{x}").parse::<h5glass::types::VarLenUnicode>().unwrap();
    let rows = Array::from_shape_fn((400, 400), text);
    file.new_dataset_builder().with_data(&rows).chunk((1, 400)).deflate(1).create("data")?;
    file.close()?;
    assert!(
        folder.command("repack in.h5 out.h5 --chunk 400x1").env("H5GLASS_TRACE", "trace").status()?.success()
    );
    let traced: Json = serde_json::from_str(&folder.ok("report trace --json")).unwrap();
    let decoding =
        traced["phases"].as_array().unwrap().iter().find(|it| it["name"] == "filter: decode").unwrap();
    assert_eq!(decoding["count"], 400);
    folder.ok("diff in.h5 out.h5");
    let exported = folder.ok("export out.h5 data - --format csv --slice 1:");
    assert_eq!(exported, folder.ok("export in.h5 data - --format csv --slice 1:"));
    assert!(exported.starts_with("\"1,0\",\"1,1\",") && exported.ends_with(",\"399,399\"\n"));
    Ok(())
}

#[test]
fn a_slice_goes_with_json() {
    let folder = Folder::with_demo();
    let record = &folder.records("demo.h5 result --slice -1,2,::32")[0];
    let expected =
        folder.open("demo.h5").dataset("result").unwrap().read_slice_1d::<f32, _>(s![39, 2, ..;32]).unwrap();
    assert!(record["data"].as_array().unwrap().iter().map(|it| it.as_f64().unwrap() as f32).eq(expected));
    assert_eq!(record["slice"][2], json!({ "start": 0, "step": 32, "count": 2 }));
}

#[test]
fn standard_input_is_read_through_a_pipe() -> Result<()> {
    let folder = Folder::with_demo();
    for command in ["ls -r", "dump --json", "stat"] {
        let mut child =
            folder.command(&format!("{command} -")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        std::io::copy(&mut fs::File::open(folder.path("demo.h5"))?, &mut child.stdin.take().unwrap())?;
        assert_eq!(child.wait_with_output()?.stdout, folder.ok(&format!("{command} demo.h5")).as_bytes());
    }
    Ok(())
}

#[test]
fn a_live_swmr_file_is_read_but_not_repacked() -> Result<()> {
    let folder = Folder::new();
    let file = File::with_options().with_fapl(|it| it.libver_latest()).create(folder.path("live.h5"))?;
    let frames = file.new_dataset::<u8>().shape(0..).chunk(4).create("frames")?;
    file.start_swmr()?;
    frames.append(&[1_u8, 2, 3])?;
    file.flush()?;
    assert!(folder.ok("ls live.h5").contains("[3/inf]") && folder.ok("dump live.h5").ends_with("1, 2, 3\n"));
    folder.fails("repack live.h5 live.h5", 1, "SWMR");
    Ok(())
}
