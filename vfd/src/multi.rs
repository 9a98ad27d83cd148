//! The driver that keeps each flavor in a file of its own.

use std::io;
use std::ops::Range;
use std::path::Path;

use parking_lot::Mutex;

use crate::{Access, Capabilities, Driver, DriverInfo, Flavor, Label, Lock, Members, Notice, Sec2};

/// Which files a [`Multi`] has, and what goes in each.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MultiOptions {
    /// Each file's name, in which `%s` is the set's name, and the address of its first byte.
    pub files: Vec<(String, u64)>,
    /// The index in `files` for each flavor from [`Flavor::Super`] to [`Flavor::OHdr`].
    pub layout: [u8; 6],
    /// Whether a set may be opened for reading with files missing.
    pub relax: bool,
}

impl MultiOptions {
    /// Takes the fields.
    pub fn new(files: Vec<(String, u64)>, layout: [u8; 6], relax: bool) -> Self {
        Self { files, layout, relax }
    }
}

/// One address space spread over several files, as libhdf5's multi and split drivers have it.
///
/// The file that holds the superblock starts at address 0, and is the one that [`len`](Driver::len) and
/// [`set_len`](Driver::set_len) speak of. The others are [side files](Members::allocate_aside).
#[derive(Debug)]
pub struct Multi {
    /// In the order of the first flavor that each holds, so the superblock's is first.
    members: Vec<Member>,
    /// The index in `members` for each flavor but the default.
    layout: [usize; 6],
}

#[derive(Debug)]
struct Member {
    pattern: String,
    file: Option<Sec2>,
    addresses: Range<u64>,
    /// How many of its bytes are allocated.
    used: Mutex<u64>,
}

fn invalid(problem: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, problem.into())
}

impl Multi {
    /// Opens or creates the set called `name`. Its files are neither locked nor truncated.
    pub fn open(name: &Path, access: Access, options: &MultiOptions) -> io::Result<Self> {
        let name = name.to_str().ok_or_else(|| invalid("the name of a set of files must be UTF-8"))?;
        let mut order: Vec<u8> = Vec::new();
        let layout = options.layout.map(|file| {
            order.iter().position(|&seen| seen == file).unwrap_or_else(|| {
                order.push(file);
                order.len() - 1
            })
        });
        let files: Option<Vec<_>> = order.iter().map(|&file| options.files.get(usize::from(file))).collect();
        let files = files.ok_or_else(|| invalid("the layout names a file that is not in the set"))?;
        let repeats =
            |at: usize| files[..at].iter().any(|file| file.0 == files[at].0 || file.1 == files[at].1);
        if files[0].1 != 0 || (0..files.len()).any(repeats) {
            return Err(invalid("the files need distinct names and addresses, with the superblock's at 0"));
        }
        let mut members = Vec::new();
        for (pattern, start) in &files {
            let path = pattern.replace("%s", name);
            let may_be_missing = options.relax && access == Access::ReadOnly && *start > 0;
            let file = match Sec2::open(&path, access) {
                Ok(file) => Some(file),
                Err(error) if may_be_missing && error.kind() == io::ErrorKind::NotFound => None,
                Err(error) => return Err(io::Error::new(error.kind(), format!("{path}: {error}"))),
            };
            let next = files.iter().map(|file| file.1).filter(|other| other > start).min();
            let used = Mutex::new(file.as_ref().map_or(Ok(0), Driver::len)?);
            members.push(Member {
                pattern: pattern.clone(),
                file,
                addresses: *start..next.unwrap_or(u64::MAX),
                used,
            });
        }
        Ok(Self { members, layout })
    }

    fn member_at(&self, at: u64) -> &Member {
        self.members.iter().find(|member| member.addresses.contains(&at)).unwrap_or(&self.members[0])
    }

    fn files(&self) -> impl Iterator<Item = &Sec2> {
        self.members.iter().filter_map(|member| member.file.as_ref())
    }
}

impl Member {
    fn file(&self) -> io::Result<&Sec2> {
        let missing =
            || io::Error::new(io::ErrorKind::NotFound, format!("the file {} is missing", self.pattern));
        self.file.as_ref().ok_or_else(missing)
    }
}

impl Driver for Multi {
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        let member = self.member_at(at);
        member.file()?.read_at(at - member.addresses.start, buf, label)
    }

    fn write_at(&self, at: u64, buf: &[u8], label: Label) -> io::Result<()> {
        let member = self.member_at(at);
        if at.saturating_add(buf.len() as u64) > member.addresses.end {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        member.file()?.write_at(at - member.addresses.start, buf, label)
    }

    fn len(&self) -> io::Result<u64> {
        self.members[0].file()?.len()
    }

    /// A length of 0 empties the side files too.
    fn set_len(&self, len: u64) -> io::Result<()> {
        for member in &self.members[..if len == 0 { self.members.len() } else { 1 }] {
            member.file()?.set_len(len)?;
            let mut used = member.used.lock();
            *used = len.min(*used);
        }
        Ok(())
    }

    /// Gives each side file the length of its allocated space, as libhdf5 does.
    fn flush(&self) -> io::Result<()> {
        for Member { file, used, .. } in &self.members[1..] {
            let used = used.lock();
            match file {
                Some(file) if file.len()? < *used => file.set_len(*used)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn close(&self) -> io::Result<()> {
        self.files().try_for_each(Driver::close)
    }

    fn sync(&self) -> io::Result<()> {
        self.flush()?;
        self.files().try_for_each(Driver::sync)
    }

    fn lock(&self, lock: Lock) -> io::Result<()> {
        self.files().try_for_each(|file| file.lock(lock))
    }

    fn capabilities(&self) -> Capabilities<'_> {
        let identity = self.members[0].file.as_ref().and_then(|file| file.capabilities().identity);
        Capabilities { identity, members: Some(self), ..Capabilities::default() }
    }

    fn notice(&self, notice: Notice) {
        let (at, end) = match notice {
            Notice::Allocated { at, len, .. } => (at, at.saturating_add(len)),
            Notice::Freed { at, .. } => (at, at),
            _ => return,
        };
        if self.members[0].addresses.contains(&at) {
            *self.members[0].used.lock() = end;
        }
    }
}

impl Members for Multi {
    /// Each flavor names the first flavor of its file. Then come each file's address and allocated length,
    /// and then the names, each ended by a NUL and padded to 8 bytes.
    fn info(&self) -> DriverInfo {
        let leader =
            |member| self.layout.iter().position(|&other| other == member).map_or(0, |at| at as u8 + 1);
        let mut data = self.layout.map(leader).to_vec();
        data.resize(8, 0);
        for member in &self.members {
            data.extend([member.addresses.start, *member.used.lock()].into_iter().flat_map(u64::to_le_bytes));
        }
        for member in &self.members {
            data.extend(member.pattern.as_bytes());
            data.resize((data.len() + 1).next_multiple_of(8), 0);
        }
        DriverInfo::new(DriverInfo::MULTI, data)
    }

    /// The names that the file records are not followed, since it may not be trusted.
    fn load_info(&self, info: &DriverInfo) -> io::Result<()> {
        if info.id != DriverInfo::MULTI {
            return info.refuse_other_drivers();
        }
        let mismatch = || invalid("the set of files was written with another layout");
        let mut numbers =
            info.data.get(8..).ok_or_else(mismatch)?.as_chunks().0.iter().copied().map(u64::from_le_bytes);
        for member in &self.members {
            let stored =
                numbers.next().filter(|&start| start == member.addresses.start).and_then(|_| numbers.next());
            let stored = stored.filter(|&used| used <= member.addresses.end - member.addresses.start);
            let mut used = member.used.lock();
            if member.addresses.start > 0 {
                *used = stored.ok_or_else(mismatch)?.max(*used);
            }
        }
        Ok(())
    }

    fn allocate_aside(&self, len: u64, flavor: Flavor) -> io::Result<Option<u64>> {
        // libhdf5 treats global heaps as raw data, whatever the layout says of them.
        let flavor = if flavor == Flavor::GHeap { Flavor::Draw } else { flavor };
        let index = self.layout[(flavor as usize).saturating_sub(1)];
        if index == 0 {
            return Ok(None);
        }
        let Member { addresses, used, .. } = &self.members[index];
        let mut used = used.lock();
        let at = addresses.start + *used;
        at.checked_add(len).filter(|&end| end <= addresses.end).ok_or(io::ErrorKind::FileTooLarge)?;
        *used += len;
        Ok(Some(at))
    }

    fn end_aside(&self, at: u64) -> Option<u64> {
        let member = Some(self.member_at(at)).filter(|member| member.addresses.start > 0)?;
        Some(member.addresses.start.saturating_add(*member.used.lock()))
    }
}
