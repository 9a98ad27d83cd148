//! The parts of the API whose bytes only libhdf5 can judge: sets of files, scales and encoded dataspaces.

mod sizes;

use std::path::Path;
use std::process::Command;

use h5glass::plist::FileAccessBuilder;
use h5glass::{Dataspace, Extents, File, Hyperslab, Result, Selection};
use ndarray::{arr2, s};

/// Runs a function of `scripts/api.py`, and returns what it prints.
fn libhdf5(function: &str, path: &Path, rest: &[&str]) -> String {
    run_script("api.py", function, path, rest)
}

fn run_script(name: &str, function: &str, path: &Path, rest: &[&str]) -> String {
    let python = std::env::var_os("H5GLASS_PYTHON").expect("H5GLASS_PYTHON names a Python with h5py");
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scripts").join(name);
    let output =
        Command::new(python).arg(script).arg(function).arg(path).args(rest).output().expect("Python runs");
    assert!(output.status.success(), "{function} {rest:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

/// What `take_turn` in the script does: checks every earlier turn, and adds one.
fn take_turn(file: File) -> Result<()> {
    let numbers = |turn: u64| Vec::from_iter(turn..turn + 3000);
    let turns = file.len();
    for turn in 0..turns {
        let group = file.group(&turn.to_string())?;
        assert_eq!(group.attr("note")?.read_string()?, format!("turn {turn}"));
        assert_eq!(group.dataset("flat")?.read_raw::<u64>()?, numbers(turn));
        assert_eq!(group.dataset("chunked")?.read_raw::<u64>()?, numbers(turn));
    }
    let group = file.create_group(&turns.to_string())?;
    group.set_attr_str("note", &format!("turn {turns}"))?;
    group.new_dataset_builder().with_data(&numbers(turns)).create("flat")?;
    group.new_dataset_builder().with_data(&numbers(turns)).chunk(20).deflate(1).create("chunked")?;
    drop(group);
    file.close()
}

#[test]
fn both_take_turns_at_a_set_of_files() -> Result<()> {
    type Choice = fn(&mut FileAccessBuilder) -> &mut FileAccessBuilder;
    let drivers: [(&str, &str, Choice); 3] = [
        ("family", "set-%02d.h5", |access| access.family_options(10_000)),
        ("split", "set", |access| access.split()),
        ("multi", "set", |access| access.multi()),
    ];
    let formats: [(&str, Choice); 2] =
        [("earliest", |access| access.libver_earliest()), ("latest", |access| access.libver_latest())];
    for (driver, name, choose_driver) in drivers {
        for ((format, choose_format), we_start) in
            formats.into_iter().flat_map(|it| [(it, true), (it, false)])
        {
            let dir = tempfile::tempdir()?;
            let path = dir.path().join(name);
            let mut builder = File::with_options();
            builder.with_fapl(choose_driver).with_fapl(choose_format);
            let their_turn = |mode| libhdf5("take_turn", &path, &[driver, format, mode]);
            if we_start {
                take_turn(builder.create(&path)?)?;
            } else {
                their_turn("w");
            }
            take_turn(builder.open_rw(&path)?)?;
            assert_eq!(their_turn("r+"), "3");
            take_turn(builder.open_rw(&path)?)?;
            assert_eq!(their_turn("r+"), "5");
        }
    }
    Ok(())
}

#[test]
fn scales_are_libhdf5s() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("scales.h5");
    {
        let file = File::create(&path)?;
        let grid = file.new_dataset::<f32>().shape((2, 2)).create("grid")?;
        let x = file.new_dataset::<f32>().shape(2).create("x")?;
        x.make_scale("east")?;
        grid.attach_scale(1, &x)?;
        grid.set_axis_label(1, "across")?;
    }
    libhdf5("swap_scales", &path, &[]);
    let file = File::open_rw(&path)?;
    let (grid, y) = (file.dataset("grid")?, file.dataset("y")?);
    assert_eq!((grid.scales(0)?[0].name(), grid.scales(1)?.len()), ("/y".into(), 0));
    assert_eq!((y.scale_name()?, grid.axis_label(0)?), (Some("north".into()), "up".into()));
    grid.detach_scale(0, &y)?;
    assert!(!y.attr_exists("REFERENCE_LIST")?);
    Ok(())
}

#[test]
fn encoded_dataspaces_are_libhdf5s() -> Result<()> {
    let grid = Dataspace::try_new((10, 20..))?;
    let spaces = [
        Dataspace::try_new(())?,
        Dataspace::try_new(Extents::Null)?,
        grid.clone(),
        grid.select(Selection::new(Vec::new()))?,
        grid.select(arr2(&[[9, 1], [0, 0]]))?,
        grid.select(Hyperslab::try_new(s![1..9;4, 3..12;3])?.set_block(0, 2)?)?,
        Dataspace::try_new(1 << 40)?.select(5..1 << 39)?,
    ];
    let hex = |bytes: Vec<u8>| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let ours: Vec<_> = spaces.iter().map(|space| space.encode().map(hex)).collect::<Result<_>>()?;
    assert_eq!(Vec::from_iter(libhdf5("encode_spaces", Path::new(""), &[]).lines()), ours);
    Ok(())
}
