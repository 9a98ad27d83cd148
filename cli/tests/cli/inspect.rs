//! `map`, `check`, `mutate` and `fix-checksums`.

use std::fs;

use serde_json::{Value as Json, json};

use crate::Folder;

const NAME: &str = "a\x1b[2J\u{9b}\u{202e}b";

/// A folder with `good.h5`, and `bad.h5` whose one dataset has a wrong checksum. Also that one's offset.
fn with_files() -> (Folder, u64) {
    let folder = Folder::new();
    let mut options = h5glass::File::with_options();
    let file = options.with_fapl(|list| list.libver_latest()).create(folder.path("good.h5")).unwrap();
    file.new_dataset_builder().with_data(&[1u8, 2, 3]).create(NAME).unwrap();
    file.close().unwrap();
    let map: Json = serde_json::from_str(&folder.ok("map --json good.h5")).unwrap();
    let is_header = |it: &&Json| it["kind"] == "object-header" && it["path"] == format!("/{NAME}");
    let header = map["regions"].as_array().unwrap().iter().find(is_header).unwrap();
    let mut bytes = fs::read(folder.path("good.h5")).unwrap();
    assert_eq!((&map["version"], &map["length"]), (&json!(1), &json!(bytes.len())));
    bytes[header["checksums"][0]["offset"].as_u64().unwrap() as usize] ^= 1;
    fs::write(folder.path("bad.h5"), bytes).unwrap();
    (folder, header["offset"].as_u64().unwrap())
}

#[test]
fn check_gives_codes_offsets_and_a_status() {
    let (folder, offset) = with_files();
    assert_eq!(folder.ok("check good.h5"), "0 errors, 0 warnings\n");
    let lines = folder.fails("check bad.h5", 1, "bad.h5 has 1 error");
    assert!(lines.starts_with(&format!("error bad-checksum at {offset:#x} in /a\\u{{1b}}[2J")), "{lines}");
    let report: Json = serde_json::from_str(&folder.fails("check --json bad.h5", 1, "")).unwrap();
    let problem = &report["problems"][0];
    assert_eq!(
        json!([report["version"], report["errors"], problem["code"], problem["offset"]]),
        json!([1, 1, "bad-checksum", offset])
    );
    fs::write(folder.path("long.h5"), [fs::read(folder.path("good.h5")).unwrap(), vec![0]].concat()).unwrap();
    assert!(folder.ok("check long.h5").starts_with("warning trailing-bytes"));
}

#[test]
fn a_chunk_past_the_limit_is_checked_only_on_request() {
    let folder = Folder::new();
    let file = folder.create("large.h5");
    let len = 300 << 20;
    let dataset = file.new_dataset::<u8>().shape(len).chunk(len).fletcher32().create("large").unwrap();
    dataset.write_chunk(&[0], b"far too short", 0).unwrap();
    drop(dataset);
    file.close().unwrap();
    assert!(folder.fails("check large.h5", 3, "not all of it").starts_with("warning over-limit"));
    assert!(folder.fails("check --trusted large.h5", 1, "1 error").starts_with("error bad-chunk"));
}

#[test]
fn names_stay_text() {
    let (folder, _) = with_files();
    for command in ["map", "map --json", "check", "check --json"] {
        let out = folder.run(&format!("{command} bad.h5")).out;
        assert!(out.contains("[2J") && !out.contains(['\x1b', '\u{9b}', '\u{202e}']), "{command}: {out}");
    }
}

#[test]
fn a_cut_off_file_is_mapped_as_far_as_it_goes() {
    let (folder, offset) = with_files();
    fs::write(folder.path("cut.h5"), &fs::read(folder.path("good.h5")).unwrap()[..offset as usize + 30])
        .unwrap();
    let table = folder.fails("map cut.h5", 3, "not all of it");
    assert!(table.contains("superblock") && table.ends_with("(damaged)\n"), "{table}");
}

#[test]
fn repair_and_mutation_leave_their_input_alone() {
    let (folder, _) = with_files();
    let read = |name| fs::read(folder.path(name)).unwrap();
    let good = read("good.h5");
    assert_eq!(folder.ok("fix-checksums bad.h5 bad.h5"), "Repaired 1 checksum.\n");
    assert_eq!(folder.ok("mutate --seed 3 good.h5 one.h5"), folder.ok("mutate --seed 3 good.h5 two.h5"));
    assert!(read("bad.h5") == good && read("good.h5") == good);
    assert!(read("one.h5") == read("two.h5") && read("one.h5") != good);

    fs::write(folder.path("notes.txt"), "no HDF5 here").unwrap();
    for command in ["mutate", "fix-checksums"] {
        folder.fails(&format!("{command} notes.txt notes.txt"), 1, "notes.txt: not an HDF5 file");
        folder.fails(&format!("{command} missing.h5 good.h5"), 1, "missing.h5");
        folder.fails(&format!("{command} good.h5 ."), 1, "not a regular file");
    }
    assert!(read("notes.txt") == b"no HDF5 here" && read("good.h5") == good);
    assert_eq!(fs::read_dir(folder.path(".")).unwrap().count(), 5);
}
