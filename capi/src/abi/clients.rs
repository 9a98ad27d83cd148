//! Finding the loaded objects that link a libhdf5, in the loader's own tables.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::path::{Path, PathBuf};

use libc::dl_phdr_info;

use super::{Release, tag_of};

/// Tags of the dynamic section.
const NEEDED: i64 = 1;
const STRINGS: i64 = 5;
const RUN_PATHS: [i64; 2] = [15, 29];

pub(super) struct Client {
    pub name: PathBuf,
    pub memory: Range<usize>,
    /// The name by which it links libhdf5.
    pub needs: String,
    /// `None` if that is not served.
    pub release: Option<Release>,
}

/// Shows `visit` the loaded objects, for as long as it returns true.
fn for_each_loaded(mut visit: &mut dyn FnMut(&dl_phdr_info) -> bool) {
    unsafe extern "C" fn pass_on(object: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: both pointers are those that the loader was given or makes.
        unsafe { (!(*visit.cast::<&mut dyn FnMut(&dl_phdr_info) -> bool>())(&*object)).into() }
    }
    // SAFETY: the closure outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(pass_on), (&raw mut visit).cast()) };
}

/// A number that changes whenever an object is loaded.
pub(super) fn count_loads() -> u64 {
    let mut count = 0;
    for_each_loaded(&mut |object| {
        count = object.dlpi_adds;
        false
    });
    count
}

pub(super) fn find() -> Vec<Client> {
    let mut clients = Vec::new();
    for_each_loaded(&mut |object| {
        // SAFETY: the loader has described it, and keeps it loaded meanwhile.
        clients.extend(unsafe { as_client(object) });
        true
    });
    clients
}

/// # Safety
/// `object` describes a loaded object.
unsafe fn as_client(object: &dl_phdr_info) -> Option<Client> {
    let base = object.dlpi_addr as usize;
    // SAFETY: an object has so many segments, and its name is text.
    let (segments, name) = unsafe {
        (
            std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()),
            CStr::from_ptr(object.dlpi_name),
        )
    };
    let dynamic = segments.iter().find(|segment| segment.p_type == libc::PT_DYNAMIC)?;
    // SAFETY: the segment is mapped, and holds pairs of a tag and a value.
    let entries = unsafe {
        std::slice::from_raw_parts(
            (base + dynamic.p_vaddr as usize) as *const [i64; 2],
            dynamic.p_memsz as usize / 16,
        )
    };
    let entries = || entries.iter().take_while(|[tag, _]| *tag != 0);
    // The loader relocates this address only where the section is writable.
    let strings = entries().find(|[tag, _]| *tag == STRINGS).map(|&[_, at]| at as usize)?;
    let strings = if strings < base { base + strings } else { strings };
    let texts = |tags: &'static [i64]| {
        let text = move |&[_, offset]: &[i64; 2]| {
            // SAFETY: such entries are offsets of text in the table of strings.
            unsafe { CStr::from_ptr((strings + offset as usize) as _) }.to_str().ok()
        };
        entries().filter(|[tag, _]| tags.contains(tag)).filter_map(text)
    };
    let needs = texts(&[NEEDED]).find(|needed| tag_of(needed).is_some())?;

    let name = name
        .to_str()
        .ok()
        .filter(|name| !name.is_empty())
        .map_or_else(|| std::env::current_exe().ok(), |it| Some(it.into()))?;
    let origin = name.parent().and_then(Path::to_str).unwrap_or_default();
    let folders = texts(&RUN_PATHS).flat_map(|list| list.split(':'));
    let folders = folders.map(|folder| folder.replace("${ORIGIN}", origin).replace("$ORIGIN", origin));
    // The file that the name links to has the whole version in its own.
    let real = folders.filter_map(|folder| Path::new(&folder).join(needs).canonicalize().ok()).next();
    let release =
        real.and_then(|real| Release::of_library(real.file_name()?.to_str()?)).or(Release::of_library(needs));
    let spans = segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD);
    let (start, end) =
        (spans.clone().map(|it| it.p_vaddr).min()?, spans.map(|it| it.p_vaddr + it.p_memsz).max()?);
    Some(Client { memory: base + start as usize..base + end as usize, needs: needs.into(), release, name })
}
