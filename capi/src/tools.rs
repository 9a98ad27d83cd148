//! The private symbols of libhdf5 that its command-line tools link: options, a sorted table and a timer.

use std::ffi::{CStr, c_char};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use crate::c::Opaque;
use crate::prelude::*;

#[unsafe(no_mangle)]
static H5_optarg: AtomicPtr<c_char> = AtomicPtr::new(std::ptr::null_mut());
#[unsafe(no_mangle)]
static H5_optind: AtomicI32 = AtomicI32::new(1);

/// How many letters of the current word have been read, as of `-abc`.
static LETTERS_READ: AtomicUsize = AtomicUsize::new(0);

const END: c_int = -1;
const UNKNOWN: c_int = b'?' as c_int;

#[repr(C)]
struct LongOption<'a> {
    name: Text<'a>,
    /// 0 if it takes no value, 1 if it needs one, and 2 if it may have one after `=`.
    value: c_int,
    letter: c_char,
}

/// An option, its value, and how many words they finish.
type Parsed<'a> = (c_int, Option<&'a [u8]>, i32);

fn refuse<'a>(word: &[u8], why: &str) -> Parsed<'a> {
    eprintln!("the option \"{}\" {why}", word.escape_ascii());
    (UNKNOWN, None, 1)
}

fn long_option<'a>(
    word: &'a [u8],
    next: Option<&'a [u8]>,
    mut known: impl Iterator<Item = &'a LongOption<'a>>,
) -> Parsed<'a> {
    let mut parts = word.splitn(2, |&byte| byte == b'=');
    let (name, value) = (parts.next(), parts.next());
    let Some(option) = known.find(|it| it.name.optional().map(CStr::to_bytes) == name) else {
        return refuse(word, "is unknown");
    };
    match (option.value, value, next.filter(|next| !next.starts_with(b"-"))) {
        (0, Some(_), _) => refuse(word, "takes no value"),
        (1, None, Some(next)) => (option.letter.into(), Some(next), 2),
        _ => (option.letter.into(), value, 1),
    }
}

/// In `known`, a letter that needs a value is followed by `:`, and one that may have one in the next word by `*`.
/// That must not be the last, which names the file.
fn short_option<'a>(
    letters: &'a [u8],
    next: Option<&'a [u8]>,
    more_follow: bool,
    known: &[u8],
) -> Parsed<'a> {
    let (letter, rest) = (letters[0], &letters[1..]);
    let Some(at) = known.iter().position(|&it| it == letter && letter != b':') else {
        return refuse(&[letter], "is unknown");
    };
    match (known.get(at + 1), next) {
        (Some(b':'), _) if !rest.is_empty() => (letter.into(), Some(rest), 1),
        (Some(b':'), None) => refuse(&[letter], "needs a value"),
        (Some(b':'), Some(next)) => (letter.into(), Some(next), 2),
        (Some(b'*'), Some(next)) if more_follow && !next.starts_with(b"-") => (letter.into(), Some(next), 2),
        (mark, _) => (letter.into(), None, (rest.is_empty() || mark == Some(&b'*')).into()),
    }
}

#[api(Args, BadValue)]
fn H5_get_option(count: c_int, words: Array<Text>, short: Text, long: *const LongOption) -> Result<c_int> {
    let words =
        words.get(count as usize, "arguments")?.get(H5_optind.load(Relaxed) as usize..).unwrap_or_default();
    let word = |at: usize| Some(words.get(at)?.optional()?.to_bytes());
    let known = (0..).map_while(|at| {
        // SAFETY: the table ends with an entry that has no name.
        unsafe { long.as_ref().map(|_| &*long.add(at)) }.filter(|it| it.name.optional().is_some())
    });
    let (option, value, finished) = match word(0) {
        Some(b"--") => (END, None, 1),
        Some([b'-', b'-', name @ ..]) => long_option(name, word(1), known),
        Some([b'-', letters @ ..]) if !letters.is_empty() => short_option(
            &letters[LETTERS_READ.fetch_add(1, Relaxed)..],
            word(1),
            words.len() > 2,
            short.bytes("letters")?,
        ),
        _ => (END, None, 0),
    };
    if finished > 0 {
        LETTERS_READ.store(0, Relaxed);
    }
    H5_optind.fetch_add(finished, Relaxed);
    H5_optarg.store(value.map_or(std::ptr::null_mut(), |value| value.as_ptr().cast_mut().cast()), Relaxed);
    Ok(option)
}

type Compare = unsafe extern "C" fn(Opaque, Opaque) -> c_int;

/// Keys and their items, in the order of the program's comparison.
struct Table(Compare, Vec<(Opaque, Opaque)>);

impl Table {
    fn place_of(&self, key: Opaque) -> std::result::Result<usize, usize> {
        // SAFETY: the program has given the function for its keys.
        self.1.binary_search_by(|&(known, _)| unsafe { self.0(known, key) }.cmp(&0))
    }
}

#[api(SkipList, CantCreate, keeps_errors)]
fn H5SL_create(_kind_of_key: c_int, compare: Option<Compare>) -> Result<*mut Table> {
    Ok(Box::into_raw(Box::new(Table(
        compare.ok_or_else(|| bad_value!("the keys need a comparison"))?,
        Vec::new(),
    ))))
}

#[api(SkipList, CantInsert, keeps_errors)]
fn H5SL_insert(table: &mut Table, item: Opaque, key: Opaque) -> Result<c_int> {
    Ok(table.place_of(key).err().map(|at| table.1.insert(at, (key, item))).map_or(-1, |()| 0))
}

#[api(SkipList, NotFound, keeps_errors)]
fn H5SL_search(table: &Table, key: Opaque) -> Result<*mut c_void> {
    Ok(table.place_of(key).map_or(Opaque::NULL, |at| table.1[at].1).0)
}

#[api(SkipList, CantRelease, keeps_errors)]
#[allow(clippy::boxed_local, reason = "the caller has a pointer")]
fn H5SL_destroy(
    table: Box<Table>,
    free: unsafe extern "C" fn(Opaque, Opaque, Opaque) -> c_int,
    context: Opaque,
) -> Result<()> {
    // SAFETY: the program has passed the function for its items.
    table.1.iter().for_each(|&(key, item)| _ = unsafe { free(item, key, context) });
    Ok(())
}

/// The seconds of user time, system time and the clock.
type Times = [f64; 3];

#[derive(Default)]
#[repr(C)]
struct Timer {
    started: Times,
    last_interval: Times,
    total: Times,
    is_running: bool,
}

fn since(then: Times) -> Times {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    // SAFETY: the struct is plain numbers, which the call fills in.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    let [user, system] =
        [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6);
    [user - then[0], system - then[1], ORIGIN.elapsed().as_secs_f64() - then[2]]
}

#[api(Func, CantInit, keeps_errors)]
fn H5_timer_init(timer: Out<Timer>) -> Result<()> {
    timer.give(Timer::default())
}

#[api(Func, CantInit, keeps_errors)]
fn H5_timer_start(timer: &mut Timer) -> Result<()> {
    (timer.started, timer.is_running) = (since([0.0; 3]), true);
    Ok(())
}

#[api(Func, CantGet, keeps_errors)]
fn H5_timer_stop(timer: &mut Timer) -> Result<()> {
    (timer.last_interval, timer.is_running) = (since(timer.started), false);
    timer.total = std::array::from_fn(|at| timer.total[at] + timer.last_interval[at]);
    Ok(())
}

#[api(Func, CantGet, keeps_errors)]
fn H5_timer_get_times(timer: Timer, times: Out<Times>) -> Result<()> {
    times.give(if timer.is_running { since(timer.started) } else { timer.last_interval })
}
