//! Edits of files whose structures have impossible parameters.

use h5glass::plist::group_create::LinkPhaseChange;
use h5glass::{File, Limits, Result};

use crate::assert_fails;

/// Opens a copy on disk, with fields changed in the last structure that has `signature`.
fn patched(file: &File, signature: &[u8; 4], fields: &[(usize, &[u8])]) -> Result<(File, tempfile::TempDir)> {
    let (mut bytes, dir) = (file.to_bytes()?, tempfile::tempdir()?);
    let start = bytes.windows(4).rposition(|window| window == signature).ok_or("no such structure")?;
    fields.iter().for_each(|(at, field)| bytes[start + at..][..field.len()].copy_from_slice(field));
    std::fs::write(dir.path().join("a.h5"), bytes)?;
    let mut options = File::with_options();
    options.fapl().verify_checksums(false).limits(Limits::fuzzing());
    Ok((options.open_rw(dir.path().join("a.h5"))?, dir))
}

fn earliest() -> Result<File> {
    File::with_options().with_fapl(|access| access.core().libver_earliest()).create("earliest")
}

#[test]
fn a_local_heap_with_a_false_length_is_not_copied() -> Result<()> {
    let no_free_block = 1_u64.to_le_bytes();
    let (file, _dir) =
        patched(&earliest()?, b"HEAP", &[(8, &(1_u64 << 40).to_le_bytes()), (16, &no_free_block)])?;
    assert_fails!(file.link_soft("/", "new"), "a local heap");
    Ok(())
}

#[test]
fn an_empty_free_block_that_follows_itself_ends_the_search() -> Result<()> {
    let file = earliest()?;
    file.create_group("g")?.link_hard("/", "name")?;
    // The name takes bytes 8 to 16 of the heap, and the free block comes next.
    let (file, _dir) = patched(&file, b"name", &[(8, &16_u64.to_le_bytes()), (16, &[0; 8])])?;
    assert_fails!(file.unlink("g/name"), "free list");
    Ok(())
}

fn dense() -> Result<File> {
    let file = File::in_memory()?;
    let always = LinkPhaseChange { max_compact: 0, min_dense: 0 };
    file.create_group_builder()
        .with_gcpl(|list| list.link_phase_change(always))
        .create("g")?
        .link_soft("/", "a")?;
    Ok(file)
}

#[test]
fn a_tree_whose_nodes_cannot_branch_does_not_split() -> Result<()> {
    let (file, _dir) = patched(&dense()?, b"BTHD", &[(6, &32_u32.to_le_bytes())])?;
    file.link_soft("/", "g/b")?;
    assert_fails!(file.link_soft("/", "g/c"), "too small to edit");
    Ok(())
}

#[test]
fn new_structures_are_within_the_limit_on_memory() -> Result<()> {
    let no_root = [0xff; 8];
    let (file, _dir) = patched(&dense()?, b"BTHD", &[(6, &[0xff; 4]), (16, &no_root)])?;
    assert_fails!(file.link_soft("/", "g/b"), "Limits::memory");

    let (huge, empty) = ((1_u64 << 31).to_le_bytes(), [0; 16]);
    let fields =
        [(38, &no_root[..]), (54, &empty), (110, &[1, 0]), (112, &huge), (120, &huge), (132, &no_root)];
    let (file, _dir) = patched(&dense()?, b"FRHP", &fields)?;
    assert_fails!(file.link_soft("/", "g/b"), "Limits::memory");
    Ok(())
}
