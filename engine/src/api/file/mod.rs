//! Files: opening, flushing and closing them.

mod cache;

use std::io::{self, Read, Seek};
use std::mem::MaybeUninit;
use std::path::Path;
use std::sync::Arc;

use h5glass_vfd::{Cause, Core, Driver, Flavor, Label, Stream, Url};

use super::call::call;
use super::site::{Role, Trail};
use super::translate;
use crate::format::Structure;
use crate::object::Header;
use crate::open::{self, Collective, OpenFile, Session};
use crate::plist::file_access::{self, FileCloseDegree};
use crate::plist::{FileAccess, FileCreate, FileCreateBuilder};
use crate::ranks::{Arguments, Peers, digest};
use crate::{FileBuilder, FreeSection, Group, Location, OpenMode, Result};

/// An open HDF5 file. It dereferences to its root [`Group`].
///
/// The file stays open while any handle to it or to something in it lives. Dropping the last one commits
/// it, but only [`close`](Self::close) can report an error in that.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// # let path = dir.path().join("numbers.h5");
/// let file = h5glass::File::create(&path)?;
/// file.new_dataset_builder().with_data(&[1.5, 2.5]).create("numbers")?;
/// file.close()?;
///
/// let numbers = h5glass::File::open(&path)?.dataset("numbers")?.read_raw::<f64>()?;
/// assert_eq!(numbers, [1.5, 2.5]);
/// # Ok::<(), h5glass::Error>(())
/// ```
#[derive(Clone)]
pub struct File(pub(crate) Group);

/// What [`File::recover`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recovery {
    /// Whether it finished a commit that was cut short.
    pub replayed: bool,
    /// Whether it cleared the mark that says that a writer has the file.
    pub cleared_write_flag: bool,
}

fn subject(path: &Path) -> String {
    if path.as_os_str().is_empty() { "the file".to_owned() } else { Url::shown(path).display().to_string() }
}

fn peers_of(file: &OpenFile) -> Result<&Peers> {
    file.store.writers().peers().ok_or_else(|| invalid!("it is not a parallel file"))
}

impl File {
    pub(super) fn of(file: &Arc<OpenFile>, opening: u64) -> Result<Self> {
        Ok(Self(Group(Location::new(file.root()?, Trail::root(&file.session, opening), Role::File))))
    }

    fn newly(file: &Arc<OpenFile>) -> Result<Self> {
        Self::of(file, Trail::new_opening())
    }

    /// Another handle to the file, with an [`opening`](Location::opening) of its own.
    pub fn reopen(&self) -> Result<Self> {
        self.file_call("reopen", Self::newly)
    }

    /// Whether [`start_swmr`](Self::start_swmr) has been called.
    pub fn is_swmr_writer(&self) -> bool {
        self.open_file().store.is_swmr_writer()
    }

    /// The version of the superblock, its length, and that of its extension.
    pub fn superblock(&self) -> Result<(u8, u64, u64)> {
        self.file_call("superblock", |file| {
            let (_hold, found) = (file.store.read()?, file.store.superblock()?);
            let extension = found.extension.get().map(|at| Header::open(file.store.of(at))).transpose()?;
            Ok((
                found.version,
                Structure::image_len(&**found, found.sizes) as u64,
                extension.map_or(0, |it| it.usage().total),
            ))
        })
    }

    /// Closes the files that stay open for its external links and virtual datasets.
    pub fn release_linked_files(&self) {
        self.open_file().release_kept();
    }

    pub(super) fn open_with(
        path: &Path,
        mode: OpenMode,
        access: file_access::Settings,
        create: &FileCreateBuilder,
    ) -> Result<Self> {
        // As in libhdf5, an empty file counts as a new one. Empty bytes are no file at all.
        let may_create = match mode {
            OpenMode::Read | OpenMode::ReadSWMR => false,
            OpenMode::ReadWrite => !path.as_os_str().is_empty(),
            OpenMode::Create | OpenMode::CreateExcl | OpenMode::Append => true,
        };
        let open = |mode, mut access| {
            open::add_from_environment(&mut access)?;
            let spec = may_create
                .then(|| create.settings_over(None))
                .transpose()?
                .as_ref()
                .map(translate::file_spec);
            Session::open(path, mode, access, spec, false)
        };
        call(
            "open",
            || subject(path),
            || {
                Self::newly(&match mode {
                    OpenMode::Append => match open(OpenMode::ReadWrite, access.clone()) {
                        Err(error) if error.io_kind() == Some(io::ErrorKind::NotFound) => {
                            open(OpenMode::CreateExcl, access)
                        }
                        opened => opened,
                    },
                    _ => open(mode, access),
                }?)
            },
        )
    }

    fn on_driver(driver: impl Driver + 'static, mode: OpenMode) -> Result<Self> {
        let mut builder = FileBuilder::new();
        builder.fapl().custom_driver(Arc::new(driver));
        builder.open_as("", mode)
    }

    /// A new, empty file that is only in memory.
    pub fn in_memory() -> Result<Self> {
        Self::on_driver(Core::new(), OpenMode::Create)
    }

    /// Opens the file that `bytes` hold, for reading and writing in memory.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Self::on_driver(Core::from_bytes(bytes.into()), OpenMode::ReadWrite)
    }

    /// Opens the file that `reader` holds, and reads only the parts that are asked for.
    pub fn from_reader(reader: impl Read + Seek + Send + 'static) -> Result<Self> {
        Self::on_driver(Stream::new(reader), OpenMode::Read)
    }

    /// Repairs what a writer that died has left. A healthy file stays as it is, byte for byte.
    pub fn recover<P: AsRef<Path>>(filename: P) -> Result<Recovery> {
        let path = filename.as_ref();
        call(
            "recover",
            || subject(path),
            || {
                let mut access = Default::default();
                open::add_from_environment(&mut access)?;
                let file = Session::open(path, OpenMode::ReadWrite, access, None, true)?;
                let recovery = Recovery {
                    replayed: file.store.was_recovered(),
                    cleared_write_flag: file.clear_write_flag()?,
                };
                OpenFile::close(file).map(|()| recovery)
            },
        )
    }

    fn open_file(&self) -> &Arc<OpenFile> {
        self.site().file()
    }

    fn file_call<R>(&self, name: &'static str, body: impl FnOnce(&Arc<OpenFile>) -> Result<R>) -> Result<R> {
        let mut timed = self.open_file().store.probe().call(name, None);
        self.enforcing(|| call(name, || subject(&self.open_file().path), || body(self.open_file())))
            .inspect_err(|error| error.trace(&mut timed))
    }

    /// Commits: after a crash, the file is at least as it is now.
    pub fn flush(&self) -> Result<()> {
        self.file_call("flush", |file| file.flush_together())
    }

    /// Commits, and closes the file unless other handles keep it open. See [`FileCloseDegree`].
    ///
    /// A parallel file is closed by all ranks together, and under any handles that are left.
    pub fn close(self) -> Result<()> {
        let (file, is_only_clone) = (Arc::clone(self.open_file()), self.refcount() == 1);
        let path = file.path.clone();
        call(
            "close",
            || subject(&path),
            || {
                let session = &file.session;
                if let Some(peers) = file.store.writers().peers() {
                    let is_last =
                        is_only_clone && session.has_one_file_handle() && session.object_handles() == 0;
                    if peers.is_lenient && !is_last {
                        return Ok(());
                    }
                    session.mark_shut();
                    return file.close_together(peers);
                }
                if is_only_clone && session.has_one_file_handle() {
                    match (session.access.fclose_degree, session.object_handles()) {
                        (FileCloseDegree::Strong, _) => return session.shut(&file),
                        (FileCloseDegree::Semi, open @ 1..) => {
                            return Err(failure!(
                                File,
                                CantCloseFile,
                                "{open} of its objects are still open"
                            ));
                        }
                        _ => {}
                    }
                }
                drop(self);
                OpenFile::close(file)
            },
        )
    }

    /// In the atomic mode of a parallel file, a rank sees all or none of another's independent write. All ranks call it.
    pub fn set_atomicity(&self, is_atomic: bool) -> Result<()> {
        self.file_call("set_atomicity", |file| file.set_atomicity(peers_of(file)?, is_atomic))
    }

    /// Whether a parallel file is in that mode.
    pub fn atomicity(&self) -> Result<bool> {
        self.file_call("atomicity", |file| Ok(peers_of(file)?.turns.lock().is_some()))
    }

    /// Lets SWMR readers open the file while it is written. It needs a low version bound from 1.10.
    pub fn start_swmr(&self) -> Result<()> {
        self.file_call("start_swmr", |file| file.start_swmr())
    }

    /// Commits, and returns the bytes of the whole file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.file_call("to_bytes", |file| {
            file.together(Collective::new("to_bytes", &|_| ()), || file.to_bytes())
        })
    }

    /// Commits, and returns the file's length without its user block. If `buffer` has room, those bytes fill its start.
    pub fn copy_image(&self, buffer: &mut [MaybeUninit<u8>]) -> Result<usize> {
        let room = buffer.len();
        self.file_call("to_bytes", |file| {
            let arguments = |arguments: &mut Arguments| _ = arguments.add("room", &room);
            file.together(Collective::new("to_bytes", &arguments), || file.copy_image(buffer))
        })
    }

    /// The file's size in bytes, counting what is allocated but not yet written.
    pub fn size(&self) -> u64 {
        let store = &self.open_file().store;
        store.driver().len().unwrap_or(0).max(store.base() + store.end())
    }

    /// Where the allocated space ends, user block included.
    pub fn allocated_size(&self) -> u64 {
        let store = &self.open_file().store;
        store.base() + store.end()
    }

    /// The bytes inside the file that are known to be unused.
    pub fn free_space(&self) -> u64 {
        self.file_call("free_sections", |file| file.free_bytes()).unwrap_or(0)
    }

    /// Where they are.
    pub fn free_sections(&self) -> Result<Vec<FreeSection>> {
        let ranges = self.file_call("free_sections", |file| file.free_sections())?;
        Ok(ranges
            .into_iter()
            .map(|range| FreeSection { addr: range.start, size: range.end - range.start })
            .collect())
    }

    /// Whether the file cannot be changed through this process's handles.
    pub fn is_read_only(&self) -> bool {
        !self.open_file().store.is_writable()
    }

    /// The number of bytes in front of the HDF5 data.
    pub fn userblock(&self) -> u64 {
        self.open_file().store.base()
    }

    /// Those bytes.
    pub fn read_userblock(&self) -> Result<Vec<u8>> {
        self.file_call("read_userblock", |file| {
            let mut bytes = super::buffer::with_room(crate::selection::index(self.userblock()))?;
            bytes.resize(self.userblock() as usize, 0);
            file.store.check_usable()?;
            file.store.driver().read_at(0, &mut bytes, USER_BLOCK)?;
            Ok(bytes)
        })
    }

    /// Overwrites the start of the user block, at once and in place.
    pub fn write_userblock(&self, bytes: &[u8]) -> Result<()> {
        self.file_call("write_userblock", |file| {
            if bytes.len() as u64 > self.userblock() {
                let error =
                    invalid!("{} bytes do not fit its user block of {}", bytes.len(), self.userblock());
                return Err(file.withdraw("write_userblock", error));
            }
            let arguments = |arguments: &mut Arguments| _ = arguments.add_digest("bytes", digest(bytes));
            let write = || file.call(|| file.store.write_user_block(bytes));
            file.together(Collective::new("write_userblock", &arguments), write)
        })
    }

    /// The settings that the file was first opened with in this process.
    pub fn access_plist(&self) -> Result<FileAccess> {
        let mut list = self.site().session().access.clone();
        if list.fclose_degree == FileCloseDegree::Default {
            list.fclose_degree = FileCloseDegree::Weak;
        }
        Ok(FileAccess::from_settings(list))
    }

    /// Short for [`access_plist`](Self::access_plist).
    pub fn fapl(&self) -> Result<FileAccess> {
        self.access_plist()
    }

    /// The settings that the file was created with.
    pub fn create_plist(&self) -> Result<FileCreate> {
        let spec = self.file_call("create_plist", |file| file.spec())?;
        Ok(FileCreate::from_settings(translate::file_settings(&spec)))
    }

    /// Short for [`create_plist`](Self::create_plist).
    pub fn fcpl(&self) -> Result<FileCreate> {
        self.create_plist()
    }
}

const USER_BLOCK: Label = Label::new(Flavor::Default, None, Cause::UserData);
