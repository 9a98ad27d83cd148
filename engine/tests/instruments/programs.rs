//! Programs with typical I/O, and how a test runs one as a process of its own.

use std::path::Path;
use std::process::Command;

use h5glass::{File, Result};
use ndarray::{Array2, s};

pub const NAMES: [&str; 6] = ["objects", "appends", "windows", "virtual", "links", "external"];

/// This test program, set up to run the program `name` in `folder`. `wrapper` goes in front of it.
pub fn command(wrapper: &[&str], name: &str, folder: &Path) -> Command {
    let this = std::env::current_exe().unwrap();
    let mut command = Command::new(wrapper.first().map_or(&*this, Path::new));
    command.args(wrapper.iter().skip(1)).args(wrapper.first().map(|_| &this));
    command.args(["--ignored", "--exact", "--nocapture", "programs::run"]);
    command.env("PROGRAM", name).current_dir(folder);
    command
}

/// Returns what it wrote to standard error.
pub fn outcome(command: &mut Command) -> std::result::Result<String, String> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?} cannot start: {error}"));
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    if output.status.success() { Ok(said) } else { Err(said) }
}

#[test]
#[ignore = "other tests run it as a process"]
fn run() -> Result<()> {
    match std::env::var("PROGRAM").unwrap().as_str() {
        "objects" => objects(),
        "appends" => appends(),
        "windows" => windows(),
        "virtual" => virtual_dataset(),
        "links" => links(),
        "external" => external(),
        "edit" => edit_in_memory(),
        #[cfg(unix)]
        "fork" => fork(),
        name => durable(name),
    }
}

/// A commit writes only what has changed, so times would make two runs differ.
fn create(path: &str) -> Result<File> {
    File::with_options().with_fcpl(|list| list.obj_track_times(false)).create(path)
}

fn objects() -> Result<()> {
    let file = create("objects.h5")?;
    for number in 0..300 {
        let group = file.create_group(&format!("group {number}"))?;
        group.new_dataset_builder().with_data(&[number; 16]).create("data")?.set_attr_str("unit", "m")?;
    }
    file.close()?;
    let file = File::open("objects.h5")?;
    for number in 0..300 {
        let data = file.dataset(&format!("group {number}/data"))?;
        assert_eq!(
            (data.read_raw::<i32>()?, data.attr("unit")?.read_string()?),
            (vec![number; 16], "m".into())
        );
    }
    file.close()
}

fn appends() -> Result<()> {
    let file = create("appends.h5")?;
    let plain = file.new_dataset::<u32>().shape(0..).chunk(64).create("plain")?;
    let packed = file.new_dataset::<u32>().shape(0..).chunk(64).deflate(1).create("packed")?;
    for step in 0..200 {
        plain.append(&[step; 10])?;
        packed.append(&[step; 10])?;
        if step % 25 == 0 {
            file.flush()?;
        }
    }
    assert_eq!(plain.read_raw::<u32>()?, packed.read_raw::<u32>()?);
    Ok(())
}

fn windows() -> Result<()> {
    let field = Array2::from_shape_fn((256, 1024), |(row, column)| (row * 1024 + column) as f64);
    let file = create("windows.h5")?;
    file.new_dataset_builder().with_data(&field).chunk([32, 256]).create("chunked")?;
    file.new_dataset_builder().with_data(&field).chunk([8, 8]).deflate(1).create("packed")?;
    file.new_dataset_builder().with_data(&field).create("flat")?;
    // Space that the file has not reached yet reads short.
    file.new_dataset::<u8>().shape(100_000).create("sparse")?.write_slice(&[1; 50], s![..100;2])?;
    file.close()?;
    let file = File::open("windows.h5")?;
    for name in ["chunked", "packed", "flat"] {
        let dataset = file.dataset(name)?;
        for corner in (0..240).step_by(29) {
            let window = s![corner..corner + 16, 4 * corner..4 * corner + 16];
            assert_eq!(dataset.read_slice_2d::<f64, _>(window)?, field.slice(window));
        }
        assert_eq!(dataset.read_slice_1d::<f64, _>(s![.., 7])?, field.column(7));
        assert_eq!(dataset.read_2d::<f64>()?, field);
    }
    Ok(())
}

fn virtual_dataset() -> Result<()> {
    let file = create("virtual.h5")?;
    let mut builder = file.new_dataset::<i32>().shape([3, 100]);
    for row in 0..3 {
        let name = format!("source{row}.h5");
        create(&name)?.new_dataset_builder().with_data(&[row as i32; 100]).create("row")?;
        builder = builder.virtual_map(&name, "row", 100, .., [3, 100], (row, ..));
    }
    // A source that has only just changed is opened anew for each use, so the reads would depend on the speed of the run.
    std::thread::sleep(std::time::Duration::from_millis(50));
    builder.create("all")?.write_slice(&[7; 100], s![1, ..])?;
    file.close()?;
    let all = File::open("virtual.h5")?.dataset("all")?;
    assert_eq!(all.read_slice_1d::<i32, _>(s![.., 5])?.to_vec(), [0, 7, 2]);
    Ok(())
}

fn links() -> Result<()> {
    create("target.h5")?;
    let file = create("links.h5")?;
    file.link_external("target.h5", "/", "here")?;
    file.group("here")?.new_dataset_builder().with_data(&[1, 2, 3]).create("data")?;
    file.close()?;
    assert_eq!(File::open("links.h5")?.dataset("here/data")?.read_raw::<i32>()?, [1, 2, 3]);
    Ok(())
}

fn external() -> Result<()> {
    let values = Vec::from_iter(0..1000);
    let file = create("external.h5")?;
    let builder = file.new_dataset_builder().with_data(&values);
    builder.external("first.raw", 8, 1000).external("second.raw", 0, 3000).create("data")?;
    file.close()?;
    assert_eq!(File::open("external.h5")?.dataset("data")?.read_raw::<i32>()?, values);
    Ok(())
}

fn edit_in_memory() -> Result<()> {
    let file = File::with_options().with_fapl(|list| list.core_filebacked(true)).open_rw("edited.h5")?;
    file.unlink("old")?;
    file.new_dataset_builder().with_data(&[2u8; 100_000]).create("new")?;
    file.close()
}

/// A child drops a file whose logs have lines that are not yet written.
#[cfg(unix)]
fn fork() -> Result<()> {
    use h5glass::vfd::{LogFlags, LogStyle};
    create("forked.h5")?.create_group("group")?;
    let mut options = File::with_options();
    options.fapl().driver_log("io.log", LogFlags::ALL, LogStyle::Strict);
    options.fapl().cache_log("cache.log", h5glass::cache::Style::Strict);
    let file = options.open("forked.h5")?;
    // SAFETY: no other thread is using the library, and the child only drops the file.
    unsafe {
        if libc::fork() == 0 {
            drop(file);
            libc::_exit(0);
        }
        libc::wait(std::ptr::null_mut());
    }
    file.close()
}

/// Writes a file in the folder `new`, with the driver `name`, to outlast a loss of power.
fn durable(name: &str) -> Result<()> {
    std::fs::create_dir("new")?;
    let mut options = File::with_options();
    let list = options.fapl().durability(h5glass::file::Durability::Power);
    match name {
        "sec2" => list.sec2(),
        "core" => list.core_filebacked(true),
        "direct" => list.direct(),
        "family" => list.family_options(4096),
        "split" => list.split(),
        _ => panic!("there is no program {name}"),
    };
    let file = options.create(if name == "family" { "new/part%d.h5" } else { "new/file.h5" })?;
    file.new_dataset_builder().with_data(&[1u8; 10_000]).create("data")?;
    file.close()
}
