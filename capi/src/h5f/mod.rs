//! `H5F`: opening, closing and mounting files, and the ids in them.

mod facts;

use std::os::unix::fs::FileExt;
use std::sync::Arc;

use h5glass::plist::FileCreate;
use h5glass::plist::file_create::FileSpaceStrategy;
use h5glass::vfd::Url;
use h5glass::{ErrorKind, File, FileBuilder, OpenMode};

use crate::error::{Major, Minor};
use crate::h5p::{self, DriverChoice, FileAccessValues};
use crate::location::{self, OpenFile, Opening};
use crate::prelude::*;

/// `H5F_ACC_RDWR`.
pub(crate) const WRITE: c_uint = 0x1;
/// `H5F_ACC_TRUNC`.
const TRUNCATE: c_uint = 0x2;
/// `H5F_ACC_EXCL`.
const EXCLUSIVE: c_uint = 0x4;
/// `H5F_ACC_CREAT`.
pub(crate) const CREATE: c_uint = 0x10;
/// `H5F_ACC_SWMR_WRITE`.
pub(crate) const SWMR_WRITE: c_uint = 0x20;
/// `H5F_ACC_SWMR_READ`.
const SWMR_READ: c_uint = 0x40;

fn open_as(name: Text, mode: OpenMode, flags: c_uint, access: Id, builder: &mut FileBuilder) -> Result<File> {
    let path = name.path()?;
    let file = builder.set_fapl(&h5p::file_access(access, path, flags)?)?.open_as(path, mode)?;
    if flags & SWMR_WRITE != 0 && !file.is_swmr_writer() {
        file.start_swmr()?;
    }
    Ok(file)
}

pub(crate) fn open_file(name: Text, flags: c_uint, access: Id) -> Result<File> {
    let mode = match flags {
        0 => OpenMode::Read,
        SWMR_READ => OpenMode::ReadSWMR,
        _ if flags & !SWMR_WRITE == WRITE => OpenMode::ReadWrite,
        _ => return Err(bad_value!("a file cannot be opened with the flags {flags:#x}")),
    };
    open_as(name, mode, flags, access, &mut FileBuilder::new())
}

fn register(file: File, flags: c_uint, access: Id) -> Result<Id> {
    let access = h5p::kept_for_file(access)?;
    Opening::check_locking(&file, &access)?;
    #[cfg(feature = "mpio")]
    if access.driver.is_parallel() {
        crate::mpi::close_files_at_finalize();
    }
    Ok(Opening::new(&file, access, flags).register(file))
}

#[api(File, CantOpenFile, asynchronous)]
fn H5Fopen(name: Text, flags: c_uint, access: Id) -> Result<Id> {
    register(open_file(name, flags, access)?, flags, access)
}

#[api(File, CantCreate, asynchronous)]
fn H5Fcreate(name: Text, flags: c_uint, creation: Id, access: Id) -> Result<Id> {
    let (mode, flags) = match flags & !SWMR_WRITE {
        TRUNCATE => (OpenMode::Create, flags | WRITE | CREATE),
        EXCLUSIVE | 0 => (OpenMode::CreateExcl, flags | WRITE | CREATE | EXCLUSIVE),
        _ => return Err(bad_value!("a file cannot be created with the flags {flags:#x}")),
    };
    let creation = h5p::file_create(creation)?;
    if h5p::read::<FileAccessValues>(access)?.page_buffer > 0 && page_size(&creation).is_none() {
        return Err(failure!(File, CantOpenFile, "a page buffer needs the strategy of pages"));
    }
    let file = open_as(name, mode, flags, access, FileBuilder::new().set_fcpl(&creation)?);
    register(
        file.map_err(|failure| {
            if failure.0.on_top.is_some() { failure } else { failure.under(Major::File, Minor::CantOpenFile) }
        })?,
        flags,
        access,
    )
}

fn page_size(creation: &FileCreate) -> Option<usize> {
    matches!(creation.file_space_strategy(), FileSpaceStrategy::FreeSpaceManager { paged: true, .. })
        .then(|| creation.file_space_page_size() as usize)
}

fn get(file: Id) -> Result<Arc<OpenFile>> {
    ids::get(file)
}

#[api(File, CantOpenFile, asynchronous)]
fn H5Freopen(file: Id) -> Result<Id> {
    let OpenFile { file, opening } = &*get(file)?;
    let again = file.reopen()?;
    Ok(Opening::new(&again, opening.access.clone(), opening.flags).register(again))
}

#[api(File, CantCloseFile, asynchronous)]
fn H5Fclose(file: Id) -> Result<()> {
    ids::close::<OpenFile>(file)
}

#[api(File, CantFlush, asynchronous)]
fn H5Fflush(object: Id, scope: c_int) -> Result<()> {
    fn with_mounted(opening: &Opening) -> Result<()> {
        opening
            .mounted_files()
            .iter()
            .try_for_each(|child| with_mounted(&child.opening).and(Ok(child.file.flush()?)))
    }
    let object = location::handle(object)?;
    let (mut file, mut opening) = (object.file()?, Opening::of(&object));
    while let Some((host, point)) = opening.as_ref().filter(|_| scope == 1).and_then(|it| it.host()) {
        (file, opening) = (point.file()?, Some(host));
    }
    file.flush()?;
    opening.filter(|_| scope == 1).map_or(Ok(()), |top| with_mounted(&top))
}

#[api(File, System)]
fn H5Fstart_swmr_write(file: Id) -> Result<()> {
    Ok(get(file)?.file.start_swmr()?)
}

#[api(File, NotHdf5)]
fn H5Fis_accessible(name: Text, access: Id) -> Result<bool> {
    let path = name.path()?;
    let values = h5p::read::<FileAccessValues>(access)?;
    if values.driver.is_one_file() && Url::parse(path).is_none() && has_signature(path).unwrap_or(false) {
        return Ok(true);
    }
    // Each rank can look for itself.
    let access = if values.driver.is_parallel() { Id::DEFAULT } else { access };
    match FileBuilder::new().set_fapl(&h5p::file_access(access, path, 0)?)?.open(path) {
        Err(error) if error.kind() == ErrorKind::Io => Err(error.into()),
        Err(error) if error.kind() == ErrorKind::Unsupported && Url::parse(path).is_some() => {
            Err(error.into())
        }
        // One that is in use or damaged is an HDF5 file all the same, if it has the signature.
        Err(error) if error.kind() == ErrorKind::InUse => {
            Ok(Url::parse(path).is_some() || has_signature(path)?)
        }
        opened => Ok(!opened.is_err_and(|error| error.kind() == ErrorKind::NotHdf5)),
    }
}

/// It stands at the start, or after a user block of 512 bytes times a power of two.
fn has_signature(path: &std::path::Path) -> std::io::Result<bool> {
    let (file, mut found) = (std::fs::File::open(path)?, [0; 8]);
    let places = std::iter::once(0).chain((9..63).map(|power| 1 << power));
    for place in places {
        match file.read_exact_at(&mut found, place) {
            Ok(()) if found == *b"\x89HDF\r\n\x1a\n" => return Ok(true),
            Ok(()) => {}
            Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => break,
            Err(error) => return Err(error),
        }
    }
    Ok(false)
}

#[api(File, NotHdf5)]
fn H5Fis_hdf5(name: Text) -> Result<bool> {
    H5Fis_accessible(name, Id::DEFAULT)
}

#[api(File, CantDeleteFile)]
fn H5Fdelete(name: Text, access: Id) -> Result<()> {
    let driver = &h5p::read::<FileAccessValues>(access)?.driver;
    #[cfg(feature = "mpio")]
    if let DriverChoice::Named(h5glass::plist::file_access::FileDriver::Mpio(ranks)) = driver {
        return crate::mpi::on_first_rank(ranks, || H5Fdelete(name, Id::DEFAULT));
    }
    if !driver.is_one_file() || Url::parse(name.path()?).is_some() {
        return Err(failure!(File, Unsupported, "only a single file on disk can be deleted"));
    }
    if H5Fis_accessible(name, access)? {
        Ok(std::fs::remove_file(name.path()?)?)
    } else {
        Err(failure!(File, NotHdf5, "it is not an HDF5 file"))
    }
}

pub(crate) fn intent(file: &File, opening: Option<&Opening>) -> c_uint {
    match file.is_read_only() {
        true => opening.map_or(0, |opening| opening.flags & SWMR_READ),
        false => WRITE | if file.is_swmr_writer() { SWMR_WRITE } else { 0 },
    }
}

#[api(File, CantGet)]
fn H5Fget_intent(file: Id, flags: Out<c_uint>) -> Result<()> {
    get(file).map(|open| flags.set(intent(&open.file, Some(&open.opening))))
}

#[api(File, CantGet)]
fn H5Fget_create_plist(file: Id) -> Result<Id> {
    let file = &get(file)?.file;
    h5p::of_file_create(&file.create_plist()?, &h5glass::Group::create_plist(file)?, file.superblock()?.0)
}

#[api(File, CantGet)]
fn H5Fget_access_plist(file: Id) -> Result<Id> {
    let OpenFile { file, opening } = &*get(file)?;
    let mut values =
        FileAccessValues { metadata_cache: opening.metadata_cache.lock().clone(), ..opening.access.clone() };
    values.close_degree = values.close_degree.max(1);
    if values.driver == DriverChoice::Default {
        values.driver = DriverChoice::Named(file.access_plist()?.driver());
    }
    if values.page_buffer > 0 {
        let page = page_size(&file.create_plist()?);
        values.page_buffer = page.map_or(0, |page| (values.page_buffer / page).max(1) * page);
    }
    if h5p::low_bound_follows_file(opening.flags) {
        values.low = values.low.max(c_int::from(file.superblock()?.0) - 1).min(values.high);
    }
    values.register()
}

/// `H5F_OBJ_ALL`, which also stands for every file in place of an id.
const ALL_KINDS: c_uint = 0x1f;
/// `H5F_OBJ_LOCAL`.
const LOCAL: c_uint = 0x20;

fn open_ids(file: Id, kinds: c_uint) -> Result<Vec<Id>> {
    if kinds & ALL_KINDS == 0 {
        return Err(bad_value!("the flags {kinds:#x} name no kind of object"));
    }
    let all = [Kind::FILE, Kind::DATASET, Kind::GROUP, Kind::DATATYPE, Kind::ATTRIBUTE];
    let wanted = all.into_iter().zip(0..).filter(|(_, bit)| kinds >> bit & 1 == 1).map(|(kind, _)| kind);
    match file {
        Id(number) if number == i64::from(ALL_KINDS) => {
            Ok(wanted.flat_map(ids::all).filter(|id| !id.is_predefined()).collect())
        }
        _ => Ok(get(file)?.ids_inside(wanted, kinds & LOCAL != 0)),
    }
}

#[api(File, CantGet)]
fn H5Fget_obj_count(file: Id, kinds: c_uint) -> Result<isize> {
    open_ids(file, kinds).map(|found| found.len() as isize)
}

#[api(File, CantGet)]
fn H5Fget_obj_ids(file: Id, kinds: c_uint, room: usize, out: ArrayOut<Id>) -> Result<isize> {
    let found = open_ids(file, kinds)?;
    if !out.is_wanted() {
        return Err(bad_value!("the array for the ids is null"));
    }
    out.set(room, found.iter().copied());
    Ok(found.len().min(room) as isize)
}

#[api(Id, CantGet)]
fn H5Iget_file_id(object: Id) -> Result<Id> {
    location::file_id_of(&location::handle(object)?)
}

#[api(Id, CantGet)]
fn H5Iget_name(object: Id, name: TextOut, room: usize) -> Result<isize> {
    fn mounted_name(object: &h5glass::Location) -> Vec<u8> {
        let (own, host) =
            (object.name_bytes(), Opening::any_has_mounts().then(|| Opening::of(object)?.host()).flatten());
        match host.filter(|_| !own.is_empty()).map(|(_, point)| mounted_name(&point)) {
            Some(point) if own == b"/" => point,
            Some(point) if point != b"/" => [point, own].concat(),
            _ => own,
        }
    }
    Ok(name.set_text(room, &mounted_name(&location::handle(object)?)))
}

#[api(File, Mount)]
fn H5Fmount(place: Id, name: Text, child: Id, list: Id) -> Result<()> {
    h5p::check(list, h5p::H5P_CLS_FILE_MOUNT_ID_g)?;
    let point = location::open(place, name.name("name")?, Id::DEFAULT)?.as_group()?;
    let host = Opening::of(&point)
        .ok_or_else(|| failure!(File, Mount, "the path leads through an external link"))?;
    host.mount(point, get(child)?)
}

#[api(File, Unmount)]
fn H5Funmount(place: Id, name: Text) -> Result<()> {
    Opening::unmount(&location::open(place, name.name("name")?, Id::DEFAULT)?)
}

#[api(File, CantRelease)]
fn H5Fclear_elink_file_cache(file: Id) -> Result<()> {
    get(file).map(|open| open.file.release_linked_files())
}

unsupported! { "a file keeps the version bounds that it was opened with": H5Fset_libver_bounds, H5Fset_latest_format }
unsupported! { "`h5glass repack` does this": H5Fformat_convert }
unsupported! { "`h5glass recover` mends a file's end": H5Fincrement_filesize }
