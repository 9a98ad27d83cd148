//! Inputs for each target to start from, all made from generated files.

use std::io;
use std::sync::{Arc, Mutex};

use h5glass::cache::Style;
use h5glass::file::FileAccessBuilder;
use h5glass::filters::{Codec, Decoded, Encoded, built_in};
use h5glass::observe::TRACE_FILE;
use h5glass::observe::clog2::{Reader, Writer};
use h5glass::vfd::{Core, Driver, Label, LogFlags, LogStyle};
use h5glass::{Error, File, Result};
use h5glass_fuzz::{Features, Generator};

use crate::filter::{FILTERS, input_for};
use crate::read::read_file;
use crate::redo::{MAGIC, TRAILER_LEN};

type Found = Arc<Mutex<Vec<Vec<u8>>>>;

fn take(found: &Found) -> Vec<Vec<u8>> {
    found.lock().map(|mut found| std::mem::take(&mut *found)).unwrap_or_default()
}

/// The inputs for `target` that the generator's `seed` gives.
pub fn seeds(target: &str, seed: u64) -> Result<Vec<Vec<u8>>> {
    let small = Generator::new().features(Features::all() - Features::CROWDS).max_objects(1);
    match target {
        "filter" => chunks(&small.generate(seed)?),
        "redo" => crashes(small.features(Features::FORMAT_V18 | Features::FORMAT_V110).generate(seed)?),
        "clog2" => trace(&small.generate(seed)?),
        "logs" => logs(&small.generate(seed)?),
        _ => Ok(vec![Generator::new().max_objects(2).generate(seed)?]),
    }
}

/// Opens a copy of `file`, reads it and changes it.
fn use_file(file: &[u8], configure: impl FnOnce(&mut FileAccessBuilder)) -> Result<()> {
    let mut builder = File::with_options();
    configure(builder.fapl().core_image(file));
    let file = builder.open_rw("")?;
    read_file(&file);
    file.link_soft("/", "added")?;
    file.close()
}

/// A built-in filter that notes what it is asked to decode.
struct Watched(&'static dyn Codec, Found);

impl Codec for Watched {
    fn id(&self) -> u16 {
        self.0.id()
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn decode(&self, params: &[u32], input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<Decoded> {
        if let Ok(mut found) = self.1.lock() {
            found.extend(input_for(self.id(), params, input, limit));
        }
        self.0.decode(params, input, limit, out)
    }

    fn encode(&self, params: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<Encoded> {
        self.0.encode(params, input, out)
    }

    fn max_encoded_len(&self, params: &[u32], len: usize) -> usize {
        self.0.max_encoded_len(params, len)
    }
}

/// The chunks of `file` as inputs of the filter target, one for each filter.
pub fn chunks(file: &[u8]) -> Result<Vec<Vec<u8>>> {
    let found = Found::default();
    use_file(file, |access| {
        for codec in FILTERS.into_iter().filter_map(built_in) {
            access.codec(Arc::new(Watched(codec, found.clone())));
        }
    })?;
    let mut inputs = take(&found);
    inputs.sort_by_key(|input| input[..4 + 4 * usize::from(input[3])].to_vec());
    inputs.dedup_by_key(|input| input[..4 + 4 * usize::from(input[3])].to_vec());
    Ok(inputs)
}

/// A file in memory that is copied whenever a crash would leave a redo record.
#[derive(Debug)]
struct Crashing(Core, Found);

impl Driver for Crashing {
    fn read_at(&self, at: u64, buffer: &mut [u8], label: Label) -> io::Result<()> {
        self.0.read_at(at, buffer, label)
    }

    fn write_at(&self, at: u64, bytes: &[u8], label: Label) -> io::Result<()> {
        self.0.write_at(at, bytes, label)?;
        let file = self.0.to_bytes();
        if let (true, Ok(mut found)) = (file[file.len() - TRAILER_LEN..].starts_with(MAGIC), self.1.lock()) {
            found.push(file);
        }
        Ok(())
    }

    fn len(&self) -> io::Result<u64> {
        self.0.len()
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.0.set_len(len)
    }
}

fn crashes(file: Vec<u8>) -> Result<Vec<Vec<u8>>> {
    let found = Found::default();
    let driver = Arc::new(Crashing(Core::from_bytes(file), found.clone()));
    use_file(&[], |access| _ = access.custom_driver(driver).meta_block_size(0))?;
    Ok(take(&found))
}

/// In small blocks, or an input would be mostly padding.
fn trace(file: &[u8]) -> Result<Vec<Vec<u8>>> {
    let dir = tempfile::tempdir()?;
    use_file(file, |access| _ = access.trace(&dir))?;
    let mut writer = Writer::with_block_size(io::Cursor::new(Vec::new()), 2048)?;
    let reader = Reader::new(std::fs::File::open(dir.path().join(TRACE_FILE))?)?;
    reader.take(200).try_for_each(|record| writer.write(&record?))?;
    Ok(vec![writer.finish()?.into_inner()])
}

fn logs(file: &[u8]) -> Result<Vec<Vec<u8>>> {
    let dir = tempfile::tempdir()?;
    let paths = ["driver", "json", "trace"].map(|name| dir.path().join(name));
    use_file(file, |access| {
        access.driver_log(&paths[0], LogFlags::all(), LogStyle::Compatible);
        access.cache_log(&paths[1], Style::Json).cache_log(&paths[2], Style::Trace);
    })?;
    let start = |log: Vec<u8>| log[..log.len().min(2048)].to_vec();
    paths.iter().map(|path| std::fs::read(path).map(start).map_err(Error::from)).collect()
}
