//! The driver that goes past the operating system's cache.

use std::io;
use std::ops::Range;
use std::path::Path;

use parking_lot::RwLock;

use crate::sec2::{open_options, os};
use crate::{Access, Capabilities, Driver, Label, Lock, Sec2};

/// The alignments that a file system demands of direct I/O.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DirectOptions {
    /// Of buffers in memory.
    pub alignment: usize,
    /// Of addresses and lengths.
    pub block_size: usize,
    /// The most bytes to move in one system call.
    pub buffer_size: usize,
}

impl Default for DirectOptions {
    fn default() -> Self {
        Self { alignment: 4096, block_size: 4096, buffer_size: 16 << 20 }
    }
}

/// An ordinary file that is read and written in whole, aligned blocks: with `O_DIRECT` on Linux.
#[derive(Debug)]
pub struct Direct {
    plain: Sec2,
    /// A write reads and rewrites the blocks at its edges, so writes exclude everything else.
    turn: RwLock<()>,
    options: DirectOptions,
}

impl Direct {
    /// Opens or creates the file at `path`. It is neither locked nor truncated.
    pub fn open(path: impl AsRef<Path>, access: Access, options: DirectOptions) -> io::Result<Self> {
        let DirectOptions { alignment, block_size, buffer_size } = options;
        if alignment == 0 || block_size == 0 || buffer_size == 0 || buffer_size % block_size != 0 {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                format!("{options:?} do not fit together"),
            ));
        }
        #[allow(unused_mut, reason = "only some systems have the flag")]
        let mut open = open_options(access);
        #[cfg(any(target_os = "linux", target_os = "android", target_os = "freebsd"))]
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut open, libc::O_DIRECT);
        Ok(Self { plain: Sec2::open_with(path.as_ref(), access, &open)?, turn: RwLock::default(), options })
    }

    /// Calls `step` with an aligned buffer for each run of whole blocks that covers `len` bytes at `at`:
    /// with the run's address, the buffer, the part of it that is wanted, and where that part is in the `len`.
    fn in_blocks(
        &self,
        at: u64,
        len: usize,
        mut step: impl FnMut(u64, &mut [u8], Range<usize>, Range<usize>) -> io::Result<()>,
    ) -> io::Result<()> {
        let DirectOptions { alignment, block_size, buffer_size } = self.options;
        let mut lead = (at % block_size as u64) as usize;
        let capacity = (lead + len).next_multiple_of(block_size).min(buffer_size);
        let mut memory = vec![0; capacity + alignment];
        let skip = alignment - memory.as_ptr().addr() % alignment;
        let mut done = 0;
        while done < len {
            let count = (len - done).min(capacity - lead);
            let blocks = &mut memory[skip..][..(lead + count).next_multiple_of(block_size)];
            step(at + done as u64 - lead as u64, blocks, lead..lead + count, done..done + count)?;
            (done, lead) = (done + count, 0);
        }
        Ok(())
    }

    fn read_blocks(&self, mut at: u64, mut blocks: &mut [u8]) -> io::Result<()> {
        while !blocks.is_empty() {
            let count = match os::read(self.plain.file(), at, blocks) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                result => result?,
            };
            (at, blocks) = (at + count as u64, &mut blocks[count..]);
            // Only the end of the file cuts a block short, and a read from there would be unaligned.
            if count == 0 || count % self.options.block_size != 0 {
                break;
            }
        }
        blocks.fill(0);
        Ok(())
    }
}

impl Driver for Direct {
    fn read_at(&self, at: u64, buf: &mut [u8], _: Label) -> io::Result<()> {
        if at > i64::MAX as u64 / 2 {
            buf.fill(0);
            return Ok(());
        }
        let _turn = self.turn.read();
        self.in_blocks(at, buf.len(), |at, blocks, wanted, part| {
            self.read_blocks(at, blocks)?;
            buf[part].copy_from_slice(&blocks[wanted]);
            Ok(())
        })
    }

    fn write_at(&self, at: u64, buf: &[u8], _: Label) -> io::Result<()> {
        let end = at.checked_add(buf.len() as u64).ok_or(io::ErrorKind::FileTooLarge)?;
        let (_turn, file, block_size) = (self.turn.write(), self.plain.file(), self.options.block_size);
        let old_len = file.metadata()?.len();
        self.in_blocks(at, buf.len(), |at, blocks, changed, part| {
            let last = blocks.len() - block_size;
            if changed.start > 0 {
                self.read_blocks(at, &mut blocks[..block_size])?;
            }
            if changed.end < blocks.len() {
                self.read_blocks(at + last as u64, &mut blocks[last..])?;
            }
            blocks[changed].copy_from_slice(&buf[part]);
            os::write_all(file, at, blocks)
        })?;
        let padded = end.next_multiple_of(block_size as u64);
        if !buf.is_empty() && padded > end.max(old_len) { file.set_len(end.max(old_len)) } else { Ok(()) }
    }

    fn len(&self) -> io::Result<u64> {
        let _turn = self.turn.read();
        self.plain.len()
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        let _turn = self.turn.write();
        self.plain.set_len(len)
    }

    fn sync(&self) -> io::Result<()> {
        self.plain.sync()
    }

    fn close(&self) -> io::Result<()> {
        self.plain.close()
    }

    fn lock(&self, lock: Lock) -> io::Result<()> {
        self.plain.lock(lock)
    }

    fn capabilities(&self) -> Capabilities<'_> {
        let (plain, DirectOptions { block_size, buffer_size, .. }) =
            (self.plain.capabilities(), self.options);
        let is_one_call = |&page: &u64| block_size.is_power_of_two() && buffer_size as u64 >= page;
        Capabilities { atomic_page: plain.atomic_page.filter(is_one_call), ..plain }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::{Cause, Core, Family, Flavor};

    const LABEL: Label = Label::new(Flavor::Draw, None, Cause::UserData);

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        /// Both cut transfers at boundaries of their own.
        #[test]
        fn direct_and_family_behave_as_memory_does(
            steps in prop::collection::vec((0..30_000u64, 1..20_000usize, 0..5u8), 1..8),
        ) {
            let dir = tempfile::tempdir()?;
            let options = DirectOptions { buffer_size: 8192, ..DirectOptions::default() };
            let direct = Direct::open(dir.path().join("direct"), Access::Create, options)?;
            let family = Family::open(&dir.path().join("%d").to_string_lossy(), Access::Create, 3000)?;
            for driver in [&direct as &dyn Driver, &family] {
                let model = Core::new();
                for &(at, len, kind) in &steps {
                    let bytes: Vec<u8> = (0..len).map(|index| (index % 251) as u8 + kind).collect();
                    for target in [driver, &model] {
                        if kind == 0 { target.set_len(at)? } else { target.write_at(at, &bytes, LABEL)? }
                    }
                    let (mut found, mut expected) = (vec![1; 52_000], vec![2; 52_000]);
                    driver.read_at(len as u64 % 7, &mut found, LABEL)?;
                    model.read_at(len as u64 % 7, &mut expected, LABEL)?;
                    prop_assert!(found == expected && driver.len()? == model.len()?);
                }
            }
        }
    }
}
