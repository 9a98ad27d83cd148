use h5glass::dataset::AllocTime;
use h5glass::file::FileAccess;
use h5glass::types::VarLenUnicode;
use h5glass::{Datatype, File, Limits, MajorErrorCode, Result};

use crate::assert_fails;

fn limits(change: impl FnOnce(&mut Limits)) -> Limits {
    let mut limits = Limits::default();
    change(&mut limits);
    limits
}

fn reopen(file: &File, change: impl FnOnce(&mut Limits)) -> Result<File> {
    let mut builder = File::with_options();
    builder.fapl().core_image(file.to_bytes()?).limits(limits(change));
    builder.open_rw("")
}

#[test]
fn memory_bounds_reads_and_growth() -> Result<()> {
    let file = File::in_memory()?;
    file.new_dataset::<u32>().shape(1 << 50).chunk(16).create("huge")?;
    file.new_dataset::<u8>().shape(1 << 30).create("unwritten")?;
    file.commit_datatype("wide", &Datatype::opaque(100_001)?)?;
    let text: VarLenUnicode = "x".repeat(3000).parse().unwrap();
    file.new_dataset_builder().with_data(&vec![text; 100]).create("texts")?;
    let error = file.dataset("huge")?.read_raw::<u32>().unwrap_err();
    assert!(error.contains_major(MajorErrorCode::Resource) && error.to_string().contains("Limits::memory"));

    let file = reopen(&file, |limits| limits.memory = 100_000)?;
    let (huge, texts) = (file.dataset("huge")?, file.dataset("texts")?);
    assert_eq!(huge.read_slice_1d::<u32, _>(..25_000)?.len(), 25_000);
    assert_fails!(huge.read_slice_1d::<u32, _>(..25_001), "100004 bytes", "Limits::memory");
    assert_fails!(huge.read_values(..25_001), "Limits::memory");
    assert_fails!(file.committed_datatype("wide"), "Limits::memory");
    for _ in 0..3 {
        assert_eq!(texts.read_slice_1d::<VarLenUnicode, _>(..33)?.len(), 33);
        assert_fails!(texts.read_slice_1d::<VarLenUnicode, _>(..34), "Limits::memory");
    }
    assert_fails!(file.dataset("unwritten")?.write_slice(&[1_u8], ..1), "Limits::memory");
    file.close()
}

#[test]
fn decoded_size_bounds_a_chunk() -> Result<()> {
    let file = File::in_memory()?;
    file.new_dataset_builder().with_data(&[0_u8; 5000]).chunk(5000).deflate(1).create("zeros")?;
    file.new_dataset::<u8>().shape(5000).chunk(5000).deflate(1).create("unwritten")?;
    reopen(&file, |limits| limits.decoded_size = 5000)?.dataset("zeros")?.read_raw::<u8>()?;
    let file = reopen(&file, |limits| limits.decoded_size = 4999)?;
    assert_fails!(file.dataset("zeros")?.read_values(..1), "5000 bytes", "Limits::decoded_size");
    assert_fails!(file.dataset("unwritten")?.write_slice(&[1_u8], ..1), "Limits::decoded_size");
    file.close()
}

#[test]
fn depth_bounds_types_links_and_sources() -> Result<()> {
    let file = File::in_memory()?;
    let nested = (0..3).try_fold(Datatype::from_type::<u8>()?, |base, _| Datatype::vlen(&base))?;
    file.commit_datatype("type", &nested)?;
    file.new_dataset_builder().with_data(&[7]).create("v0")?;
    file.link_hard("v0", "s0")?;
    for level in 1..=3 {
        file.link_soft(&format!("s{}", level - 1), &format!("s{level}"))?;
        let builder = file.new_dataset::<i32>().shape(1);
        builder.virtual_map(".", format!("v{}", level - 1), 1, .., 1, ..).create(&*format!("v{level}"))?;
    }
    let (deep, shallow) = (reopen(&file, |it| it.depth = 3)?, reopen(&file, |it| it.depth = 2)?);
    assert_eq!(deep.committed_datatype("type")?.as_datatype(), &nested);
    assert_eq!(
        (deep.dataset("s3")?.read_raw::<i32>()?, deep.dataset("v3")?.read_raw::<i32>()?),
        (vec![7], vec![7])
    );
    assert_fails!(shallow.committed_datatype("type"), "types nest", "Limits::depth");
    assert_fails!(shallow.dataset("s3"), "links nest", "Limits::depth");
    assert_fails!(shallow.dataset("v3")?.read_raw::<i32>(), "virtual datasets nest", "Limits::depth");
    assert_fails!(FileAccess::build().limits(limits(|it| it.depth = 65)).finish(), "at most 64");
    Ok(())
}

#[test]
fn objects_bounds_listings_and_copies() -> Result<()> {
    let file = File::in_memory()?;
    for number in 0..5 {
        file.create_group(&format!("wide/{number}"))?;
        file.set_attr(&number.to_string(), &[number])?;
    }
    file.create_group("deep/1/2/3/4")?;
    file.new_dataset_builder().with_data(&[1; 5]).chunk(1).create("chunks")?;
    let list = |file: &File| -> Result<[Result<usize>; 4]> {
        Ok([
            file.group("wide")?.member_names().map(|names| names.len()),
            file.attr_names().map(|names| names.len()),
            file.dataset("chunks")?.stored_chunks().map(|chunks| chunks.len()),
            file.group("deep")?.copy_to(file, "copy").map(|()| 5),
        ])
    };
    assert_eq!(list(&reopen(&file, |limits| limits.objects = 5)?)?.map(Result::unwrap), [5; 4]);
    for listed in list(&reopen(&file, |limits| limits.objects = 4)?)? {
        assert_fails!(listed, "Limits::objects");
    }
    Ok(())
}

#[test]
fn work_bounds_each_call_and_leaves_the_file_usable() -> Result<()> {
    let file = File::in_memory()?;
    file.new_dataset::<u8>().shape(10_000).chunk(1).create("sparse")?;
    file.new_dataset::<u8>().shape(1..).chunk(1).alloc_time(Some(AllocTime::Early)).create("early")?;
    file.new_dataset::<u8>().shape(1 << 30).fill_value(1_u8).create("filled")?;
    assert_fails!(file.dataset("early")?.resize(1 << 50), "Limits::work");

    let file = reopen(&file, |limits| limits.work = 1000)?;
    let sparse = file.dataset("sparse")?;
    for _ in 0..3 {
        assert_eq!(sparse.read_values(..1000)?.len(), 1000);
        assert_fails!(sparse.read_values(..1001), "Limits::work");
    }
    assert_fails!(file.dataset("early")?.resize(2000), "Limits::work");
    assert_fails!(file.dataset("filled")?.write_slice(&[2_u8], ..1), "Limits::work");
    file.dataset("early")?.resize(500)?;
    drop(sparse);
    file.close()
}

#[test]
fn the_work_of_other_threads_counts() -> Result<()> {
    let file = File::in_memory()?;
    file.new_dataset_builder().with_data(&vec![0_u8; 16 << 18]).chunk(1 << 18).deflate(1).create("zeros")?;
    let read = |work| reopen(&file, |limits| limits.work = work)?.dataset("zeros")?.read_raw::<u8>();
    assert_fails!(read(16 << 8), "Limits::work");
    read(17 << 8).map(drop)
}

#[test]
fn an_open_file_is_not_shared_with_a_more_careful_opener() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("a.h5");
    let _first = File::with_options().with_fapl(|access| access.verify_checksums(false)).create(&path)?;
    let open =
        |limits| File::with_options().with_fapl(|it| it.limits(limits).verify_checksums(false)).open(&path);
    open(limits(|limits| limits.work = u64::MAX))?;
    assert_fails!(open(Limits::untrusted()), "already open with higher limits");
    assert_fails!(File::open(&path), "already open with its checksums ignored");
    Ok(())
}

#[test]
fn checksums_can_be_ignored() -> Result<()> {
    let file = File::in_memory()?;
    file.create_group("first")?;
    let mut bytes = file.to_bytes()?;
    let at = bytes.windows(5).position(|window| window == b"first").unwrap();
    bytes[at] = b'w';
    assert_fails!(File::from_bytes(bytes.clone()), "bad checksum");
    let file =
        File::with_options().with_fapl(|it| it.core_image(&bytes[..]).verify_checksums(false)).open("")?;
    assert_eq!(file.member_names()?, ["wirst"]);
    Ok(())
}

#[test]
fn memory_bounds_the_padding_of_a_new_page() -> Result<()> {
    let paged =
        h5glass::file::FileSpaceStrategy::FreeSpaceManager { paged: true, persist: false, threshold: 1 };
    let mut builder = File::with_options();
    builder.fcpl().file_space_strategy(paged).file_space_page_size(1 << 16);
    let file = builder.with_fapl(|list| list.core_filebacked(false)).create("paged")?;
    let file = reopen(&file, |limits| limits.memory = 100_000)?;
    assert_fails!(file.create_group("new"), "131072 bytes", "Limits::memory");
    file.close()
}

#[test]
fn memory_bounds_the_block_around_a_small_structure() -> Result<()> {
    let file = reopen(&File::in_memory()?, |limits| limits.memory = 2000)?;
    assert_fails!(file.create_group("new"), "Limits::memory");
    file.close()
}
