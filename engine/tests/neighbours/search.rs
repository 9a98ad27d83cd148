//! Where the files that a file names are found.

use std::fs;

use h5glass::plist::DatasetAccess;
use h5glass::{File, ObjectReference2, OpenMode, Result};

use crate::{alone, assert_fails, map_whole, write_source};

#[test]
fn a_file_that_will_not_open_is_not_replaced_by_a_namesake() -> Result<()> {
    let test = |mode| {
        write_source("data.h5", &[1])?;
        write_source("run/data.h5", &[2])?;
        let main = File::create("run/main.h5")?;
        main.link_external("data.h5", "data", "link")?;
        map_whole(&main, "virtual", "data.h5", 1)?;
        main.close()?;
        let read = |name| File::open_as("run/main.h5", mode)?.dataset(name)?.read_raw::<i32>();
        for name in ["link", "virtual"] {
            write_source("run/data.h5", &[2])?;
            assert_eq!(read(name)?, [2]);
            let other = fs::File::options().write(true).open("run/data.h5")?;
            other.lock()?;
            assert_fails!(read(name), "unable to lock");
            other.unlock()?;
            other.set_len(100)?;
            assert_fails!(read(name), "truncated");
            other.set_len(0)?;
            assert_fails!(read(name), "run/data.h5");
            fs::remove_file("run/data.h5")?;
            assert_eq!(read(name)?, [1]);
        }
        Ok(())
    };
    alone("mkdir run", || test(OpenMode::Read).and(test(OpenMode::ReadWrite))).map(drop)
}

#[test]
fn neither_is_the_file_of_a_reference() -> Result<()> {
    let test = || {
        write_source("data.h5", &[1])?;
        write_source("run/data.h5", &[2])?;
        let main = File::create("main.h5")?;
        let reference: ObjectReference2 = File::open("run/data.h5")?.reference("data")?;
        main.dereference(&reference)?;
        fs::write("run/data.h5", "cut")?;
        assert_fails!(main.dereference(&reference), "run/data.h5");
        Ok(())
    };
    alone("mkdir run", test).map(drop)
}

#[test]
fn origin_is_the_folder_with_its_slash() -> Result<()> {
    let prepare = || {
        for (folder, value) in [("run/raw", 1), ("other", 2), ("runraw", 3)] {
            fs::create_dir_all(folder)?;
            write_source(format!("{folder}/data.h5"), &[value])?;
            fs::write(format!("{folder}/data.raw"), value.to_ne_bytes())?;
        }
        let main = File::create("run/main.h5")?;
        map_whole(&main, "virtual", "data.h5", 1)?;
        main.new_dataset::<i32>().shape(1).external("data.raw", 0, 4).create("raw")?;
        main.close()
    };
    for (prefix, value) in
        [("${ORIGIN}raw", 1), ("${ORIGIN}/raw", 1), ("${ORIGIN}../other", 2), ("${ORIGIN}/../other", 2)]
    {
        let reads_with = |list: DatasetAccess| {
            prepare()?;
            for name in ["virtual", "raw"] {
                assert_eq!(File::open("run/main.h5")?.dataset_with(name, &list)?.read_raw::<i32>()?, [value]);
            }
            Ok(())
        };
        let listed = DatasetAccess::build().virtual_prefix(prefix).efile_prefix(prefix).finish()?;
        alone(&format!(": '{prefix}'"), || reads_with(listed))?;
        let variables = format!("export HDF5_VDS_PREFIX='{prefix}' HDF5_EXTFILE_PREFIX='{prefix}'");
        alone(&variables, || reads_with(DatasetAccess::try_new()?))?;
    }
    Ok(())
}
