use std::fs;
use std::sync::Arc;

use h5glass::filters::{Codec, Decoded, Encoded};
use h5glass::{File, Result};

use crate::{Folder, parse};

#[test]
fn a_file_that_is_not_hdf5_is_named_for_what_it_is() {
    let folder = Folder::with_demo();
    let demo = fs::read(folder.path("demo.h5")).unwrap();
    let cases: [(&[u8], &str); 6] = [
        (b"", "empty"),
        (b"just some text", "not an HDF5 file"),
        (b"\x0e\x03\x13\x01\0\x10\0\0\0\0", "HDF4"),
        (b"CDF\x01\0\0\0\0\0\0\0\0", "netCDF"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS"),
        (&demo[..demo.len() / 2], "truncated"),
    ];
    fs::write(folder.path("out.h5"), "precious").unwrap();
    for (bytes, words) in cases {
        fs::write(folder.path("bad.h5"), bytes).unwrap();
        for command in ["ls bad.h5", "dump bad.h5", "repack bad.h5 out.h5"] {
            folder.fails(command, 1, words);
            folder.fails(command, 1, "bad.h5");
        }
    }
    folder.fails("ls missing.h5", 1, "missing.h5");
    folder.fails("repack demo.h5 missing/out.h5", 1, "missing/out.h5");
    folder.fails("frobnicate", 2, "frobnicate");
    assert_eq!(fs::read(folder.path("out.h5")).unwrap(), b"precious");
    assert!(
        fs::read_dir(folder.path(".")).unwrap().all(|entry| !entry
            .unwrap()
            .file_name()
            .to_string_lossy()
            .starts_with('.'))
    );
}

#[test]
fn a_damaged_chunk_costs_only_itself() -> Result<()> {
    let folder = Folder::new();
    let file = folder.create("in.h5");
    let data =
        file.new_dataset_builder().with_data(&[1_u8, 2, 3, 4, 5, 6]).chunk(2).fletcher32().create("data")?;
    data.write_chunk(&[2], &[3, 4, 0, 0, 0, 1], 0)?;
    file.new_dataset_builder().with_data(&[7]).create("fine")?;
    drop(data);
    file.close()?;
    let records = parse(&folder.fails("dump --json in.h5", 3, "/data"));
    assert!(records[1]["data"]["error"].as_str().unwrap().contains("checksum"));
    assert_eq!(records[2]["data"][0], 7);
    folder.fails("repack in.h5 out.h5", 3, "checksum");
    assert_eq!(folder.open("out.h5").dataset("data")?.read_raw::<u8>()?, [1, 2, 0, 0, 5, 6]);
    let before = fs::read(folder.path("in.h5"))?;
    folder.fails("repack in.h5 in.h5", 1, "left as it was");
    assert_eq!(fs::read(folder.path("in.h5"))?, before);
    Ok(())
}

/// A filter that the program does not have.
struct Reverse;

impl Codec for Reverse {
    fn id(&self) -> u16 {
        40_000
    }

    fn name(&self) -> &str {
        "reverse"
    }

    fn encode(&self, _: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<Encoded> {
        out.extend(input.iter().rev());
        Ok(Encoded::Output)
    }

    fn decode(&self, params: &[u32], input: &[u8], _: usize, out: &mut Vec<u8>) -> Result<Decoded> {
        self.encode(params, input, out).map(|_| Decoded::Output)
    }
}

#[test]
fn chunks_with_an_unknown_filter_are_copied() -> Result<()> {
    let folder = Folder::new();
    let file = File::with_options()
        .with_fapl(|access| access.codec(Arc::new(Reverse)))
        .create(folder.path("in.h5"))?;
    let data = file.new_dataset::<u8>().shape(8).chunk(4).add_filter(40_000, &[9]).create("data")?;
    data.write_slice(b"live", 4..)?;
    drop(data);
    file.close()?;
    folder.fails("dump in.h5", 3, "40000");
    folder.fails("repack in.h5 out.h5 --filter deflate", 3, "filter 40000 is unknown");
    let copy = folder.open("out.h5").dataset("data")?;
    assert_eq!((copy.read_chunk(&[0])?, copy.read_chunk(&[4])?), (None, Some((b"evil".to_vec(), 0))));
    assert_eq!(copy.filters(), folder.open("in.h5").dataset("data")?.filters());
    Ok(())
}
