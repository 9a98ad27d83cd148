//! The driver for a numbered series of files.

use std::io;
use std::ops::Range;
use std::path::PathBuf;

use parking_lot::RwLock;

use crate::{Access, Capabilities, Driver, DriverInfo, Label, Lock, Members, Sec2};

/// The member size of a new family for which none was given.
const DEFAULT_MEMBER_SIZE: u64 = 100 << 20;

/// One address space cut into files of equal size, as libhdf5's family driver has it.
#[derive(Debug)]
pub struct Family {
    names: Names,
    access: Access,
    given_size: Option<u64>,
    state: RwLock<State>,
}

#[derive(Debug)]
struct State {
    member_size: u64,
    /// Never empty.
    members: Vec<Sec2>,
}

/// A `printf` pattern with one integer field.
#[derive(Debug)]
struct Names {
    before: String,
    after: String,
    width: usize,
    zero_padded: bool,
}

impl Names {
    fn parse(pattern: &str) -> Option<Self> {
        // No name holds a NUL, so it can stand for an escaped percent sign meanwhile.
        let pattern = pattern.replace("%%", "\0");
        let (before, field) = pattern.split_once('%')?;
        let (width, after) = field.split_once(['d', 'i', 'u']).filter(|(_, after)| !after.contains('%'))?;
        Some(Self {
            before: before.replace('\0', "%"),
            after: after.replace('\0', "%"),
            width: if width.is_empty() { 0 } else { width.parse::<u8>().ok()?.into() },
            zero_padded: width.starts_with('0'),
        })
    }

    fn of(&self, number: usize) -> PathBuf {
        let Self { before, after, width, .. } = self;
        match self.zero_padded {
            true => format!("{before}{number:0width$}{after}").into(),
            false => format!("{before}{number:width$}{after}").into(),
        }
    }
}

impl Family {
    /// Opens or creates the family whose names `pattern` gives, as in `run-%05d.h5`.
    ///
    /// A `member_size` of 0 takes it from an existing family, and is 100 MiB for a new one.
    pub fn open(pattern: &str, access: Access, member_size: u64) -> io::Result<Self> {
        let names = Names::parse(pattern).ok_or_else(|| {
            io::Error::new(
                io::ErrorKind::InvalidInput,
                "a family's name needs one number field, such as %05d",
            )
        })?;
        let mut members = vec![Sec2::open(names.of(0), access)?];
        let existing = if access == Access::ReadOnly { access } else { Access::ReadWrite };
        loop {
            match Sec2::open(names.of(members.len()), existing) {
                Ok(member) => members.push(member),
                Err(error) if error.kind() == io::ErrorKind::NotFound => break,
                Err(error) => return Err(error),
            }
        }
        let given_size = Some(member_size).filter(|&size| size > 0);
        let second_len = members.get(1).map_or(Ok(0), Driver::len)?;
        let member_size = match given_size {
            _ if access != existing => given_size.unwrap_or(DEFAULT_MEMBER_SIZE),
            // Until the superblock says, a first member that has a successor is full.
            _ if second_len > 0 => members[0].len()?.max(1),
            _ => given_size.unwrap_or(u64::MAX),
        };
        Ok(Self { names, access, given_size, state: RwLock::new(State { member_size, members }) })
    }

    /// Makes sure that member `last` exists, and that all before it are full.
    fn grow(&self, state: &mut State, last: usize) -> io::Result<()> {
        if self.access == Access::ReadOnly {
            return Err(io::ErrorKind::ReadOnlyFilesystem.into());
        }
        while state.members.len() <= last {
            state.members[state.members.len() - 1].set_len(state.member_size)?;
            let member = Sec2::open(self.names.of(state.members.len()), Access::Create)?;
            member.set_len(0)?;
            state.members.push(member);
        }
        Ok(())
    }
}

impl State {
    /// Cuts `len` bytes at `at` into (member, offset in the member, part of the bytes).
    fn pieces(&self, at: u64, len: usize) -> impl Iterator<Item = (usize, u64, Range<usize>)> + use<> {
        let (size, mut done) = (self.member_size, 0);
        std::iter::from_fn(move || {
            let at = at.saturating_add(done as u64);
            let part = done..done + ((len - done) as u64).min(size - at % size) as usize;
            done = part.end;
            (!part.is_empty()).then(|| (usize::try_from(at / size).unwrap_or(usize::MAX), at % size, part))
        })
    }

    fn last_member_of(&self, len: u64) -> usize {
        usize::try_from(len.saturating_sub(1) / self.member_size).unwrap_or(usize::MAX)
    }
}

impl Driver for Family {
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        let state = self.state.read();
        for (number, offset, part) in state.pieces(at, buf.len()) {
            match state.members.get(number) {
                Some(member) => member.read_at(offset, &mut buf[part], label)?,
                None => buf[part].fill(0),
            }
        }
        Ok(())
    }

    fn write_at(&self, at: u64, buf: &[u8], label: Label) -> io::Result<()> {
        let end = at.checked_add(buf.len() as u64).ok_or(io::ErrorKind::FileTooLarge)?;
        let mut state = self.state.read();
        let last = state.last_member_of(end);
        if !buf.is_empty() && last >= state.members.len() {
            drop(state);
            let mut growing = self.state.write();
            self.grow(&mut growing, last)?;
            state = parking_lot::RwLockWriteGuard::downgrade(growing);
        }
        let mut pieces = state.pieces(at, buf.len());
        pieces
            .try_for_each(|(number, offset, part)| state.members[number].write_at(offset, &buf[part], label))
    }

    fn len(&self) -> io::Result<u64> {
        let state = self.state.read();
        for (number, member) in state.members.iter().enumerate().rev() {
            if let len @ 1.. = member.len()? {
                return Ok(state.member_size.saturating_mul(number as u64).saturating_add(len));
            }
        }
        Ok(0)
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        let mut state = self.state.write();
        let last = state.last_member_of(len);
        self.grow(&mut state, last)?;
        while state.members.len() > last + 1 {
            state.members.pop();
            std::fs::remove_file(self.names.of(state.members.len()))?;
        }
        state.members[last].set_len(len - last as u64 * state.member_size)
    }

    fn sync(&self) -> io::Result<()> {
        self.state.read().members.iter().try_for_each(Driver::sync)
    }

    fn close(&self) -> io::Result<()> {
        self.state.read().members.iter().try_for_each(Driver::close)
    }

    fn lock(&self, lock: Lock) -> io::Result<()> {
        self.state.read().members[0].lock(lock)
    }

    fn capabilities(&self) -> Capabilities<'_> {
        let state = self.state.read();
        let Capabilities { identity, atomic_page, .. } = state.members[0].capabilities();
        let atomic_page = atomic_page.filter(|&page| state.member_size.is_multiple_of(page));
        Capabilities { identity, atomic_page, members: Some(self), ..Capabilities::default() }
    }
}

impl Members for Family {
    fn info(&self) -> DriverInfo {
        DriverInfo::new(DriverInfo::FAMILY, self.state.read().member_size.to_le_bytes().to_vec())
    }

    fn load_info(&self, info: &DriverInfo) -> io::Result<()> {
        if info.id != DriverInfo::FAMILY {
            return info.refuse_other_drivers();
        }
        let stored = info.data.first_chunk().map_or(0, |&size| u64::from_le_bytes(size));
        if stored == 0 || self.given_size.is_some_and(|given| given != stored) {
            let problem =
                format!("the family's members have {stored} bytes, not {}", self.given_size.unwrap_or(0));
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        self.state.write().member_size = stored;
        Ok(())
    }
}
