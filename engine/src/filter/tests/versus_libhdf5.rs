//! Each filter against its C implementation, in both directions. The cases are in `tests/scripts/filters.py`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, from_value, json};

use super::hostile::survives_damage;
use super::{Random, stage};
use crate::filter::{Chain, Registry, prepare};
use crate::format::pipeline::Stage;
use crate::format::{Sizes, Type};

fn script(command: &str, folder: &Path) -> String {
    let output = Command::new(std::env::var_os("H5GLASS_PYTHON").expect("H5GLASS_PYTHON is not set"))
        .args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scripts/filters.py"), command])
        .arg(folder)
        .stderr(Stdio::inherit())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", output.status);
    String::from_utf8(output.stdout).unwrap()
}

fn bytes(hex: &Value) -> Vec<u8> {
    let digit = |digit: u8| (digit & 15) + 9 * (digit >> 6);
    hex.as_str().unwrap().as_bytes().chunks(2).map(|pair| digit(pair[0]) << 4 | digit(pair[1])).collect()
}

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect()
}

/// The C ZFP filter leaves junk after the 148 bits of its long header.
fn comparable(mut stages: Vec<Stage>) -> Vec<Stage> {
    for stage in
        stages.iter_mut().filter(|stage| stage.id == 32013 && stage.params.len() == 6 && stage.params[0] > 5)
    {
        stage.params[5] &= (1 << 20) - 1;
    }
    stages
}

/// Checks the parameters and the decoding, and returns our chunk and its mask.
fn judge(case: &Value) -> Result<(Vec<u8>, u32), String> {
    let registry = Registry::default();
    let ty = Type::decode(&bytes(&case["type"]), Sizes::WIDE).unwrap();
    let shape: Vec<u64> = from_value(case["shape"].clone()).unwrap();
    let fill = case["fill"].is_string().then(|| bytes(&case["fill"]));
    let user: Vec<(u16, Vec<u32>)> = from_value(case["stages"].clone()).unwrap();
    let user: Vec<_> = user.iter().map(|(id, params)| stage(*id, params)).collect();
    let stored: Vec<(u16, Vec<u32>, String)> = from_value(case["stored_stages"].clone()).unwrap();
    let stored: Vec<_> = stored
        .into_iter()
        .map(|(id, params, name)| Stage { name: name.into(), ..stage(id, &params) })
        .collect();

    let (chain, raw) = (Chain::new(&stored, &registry), bytes(&case["raw"]));
    let decoded = chain.decode(bytes(&case["chunk"]), case["mask"].as_u64().unwrap() as u32, raw.len());
    if decoded.map_err(|error| error.to_string())? != bytes(&case["decoded"]) {
        return Err("decodes to other values".into());
    }
    // Only here are there frames of Blosc2 with all that its C filter uses.
    if stored[0].id == 32026 && raw.len() < 2000 {
        survives_damage(&stored[0], &bytes(&case["chunk"]), raw.len(), &mut Random(raw.len() as u64));
    }

    let prepared = |mut stages: Vec<Stage>, shape: &[u64]| {
        prepare(&mut stages, &registry, &ty, shape, fill.as_deref())
            .map(|()| stages)
            .map_err(|error| error.to_string())
    };
    let other_shape: Vec<_> = shape.iter().map(|&extent| if extent > 1 { extent + 3 } else { 1 }).collect();
    for start in [user.clone(), stored.clone(), prepared(user, &other_shape)?] {
        let ours = prepared(start, &shape)?;
        if comparable(ours.clone()) != comparable(stored.clone()) {
            return Err(format!("stores {ours:?} in place of {stored:?}"));
        }
    }
    chain.encode(&raw).map_err(|error| error.to_string())
}

#[test]
fn every_filter_agrees_with_libhdf5() {
    let folder = tempfile::tempdir().unwrap();
    script("write", folder.path());
    let (mut ours, mut titles, mut faults) = (String::new(), Vec::new(), Vec::new());
    // For each first filter: the cases that libhdf5 filtered, their bytes, and ours.
    let mut totals = BTreeMap::<u64, [usize; 3]>::new();
    for line in std::fs::read_to_string(folder.path().join("cases.jsonl")).unwrap().lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let title =
            format!("case {}: {} on {} of {}", case["number"], case["stages"], case["shape"], case["type"]);
        let total = totals.entry(case["stages"][0][0].as_u64().unwrap()).or_default();
        total[0] += usize::from(case["mask"] == 0);
        match judge(&case) {
            Ok((chunk, mask)) => {
                total[1] += case["chunk"].as_str().unwrap().len() / 2;
                total[2] += chunk.len();
                writeln!(
                    ours,
                    "{}",
                    json!({"number": case["number"], "mask": mask, "chunk": hex(&chunk), "raw": case["raw"]})
                )
                .unwrap();
            }
            Err(fault) => faults.push(format!("{title}: {fault}")),
        }
        titles.push(title);
    }
    std::fs::write(folder.path().join("ours.jsonl"), &ours).unwrap();
    let verdicts = script("check", folder.path());
    assert_eq!(verdicts.lines().count(), ours.lines().count());
    for number in verdicts.lines().filter_map(|line| line.strip_suffix(" differs")) {
        faults.push(format!("{}: libhdf5 reads other values", titles[number.parse::<usize>().unwrap()]));
    }
    println!("{} cases; by filter [filtered by libhdf5, its bytes, ours]: {totals:?}", titles.len());
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
    // Skipping an optional filter would agree with anything.
    assert_eq!(totals.len(), 15);
    for (id, [filtered, their_bytes, our_bytes]) in totals {
        assert!(filtered >= 20 && our_bytes <= their_bytes + their_bytes / 10, "filter {id}");
    }
}
