//! Faults in how a file is cached, flushed and opened.

use std::collections::BTreeMap;

use super::costs::Costs;
use super::{Blame, Fault, Ledger, Suspicion};
use crate::analysis::calls::Job;
use crate::analysis::like_name;
use crate::analysis::units::{bytes, count, percent};
use crate::schema::Language;
use crate::trace::FileFacts;

const LEAST_REREADS: u64 = 500;
/// The most that a metadata cache may be given.
const LARGEST_CACHE: f64 = (128 << 20) as f64;
/// From this many times on, a flush or an open is in a loop.
pub(super) const LOOP: u64 = 50;
/// A flush that serves more bytes than this is worth its cost.
const WORTHWHILE_BYTES: f64 = 262_144.0;

pub(super) fn metadata_cache(file: &FileFacts, costs: &Costs) -> Option<Suspicion> {
    let (again, all) = (costs.metadata_rereads, costs.metadata_reads);
    let (needed, capacity) = (costs.metadata_bytes, file.cache_capacity as f64);
    // Reading everything twice is cheaper than keeping it.
    if again.count < LEAST_REREADS
        || again.bytes < 2.0 * needed
        || capacity >= LARGEST_CACHE.min(2.0 * needed)
    {
        return None;
    }
    let share = again.count as f64 / all.count as f64;
    let mut evidence = format!(
        "{} of {} reads of metadata ({}) fetched a structure again. The structures take {}",
        count(again.count),
        count(all.count),
        percent(share),
        bytes(needed)
    );
    evidence +=
        &if capacity > 0.0 { format!(", and the cache holds {}.", bytes(capacity)) } else { ".".into() };
    Some(Suspicion {
        fault: Fault::MetadataCache,
        evidence,
        seconds: share * (all + costs.load + costs.evictions).seconds,
        advice: "Give the cache room for all of them.".into(),
        call: file.language.metadata_cache((1.5 * needed).min(LARGEST_CACHE)),
    })
}

pub(super) fn flush_loop(file: &FileFacts, costs: &Costs) -> Option<Suspicion> {
    let flushes = costs.job(Job::Flush);
    let (times, between) = (flushes.count / file.ranks.max(1), costs.writes.bytes / flushes.count as f64);
    if times < 2 * LOOP || between > WORTHWHILE_BYTES {
        return None;
    }
    let every = (WORTHWHILE_BYTES * 4.0 / between.max(1.0)).clamp(10.0, 1000.0).log10().round();
    let (advice, call) = match costs.syncs.seconds > flushes.seconds / 2.0 && file.language == Language::Rust
    {
        true => (
            "Flush less often, or do not wait for the disk: the file then survives a killed process but not a loss of power.",
            "File::with_options().with_fapl(|p| p.durability(Durability::Process))".into(),
        ),
        false => (
            "Flush less often. A killed writer leaves a good file either way, as of the last flush.",
            file.language.flush_every(10_f64.powf(every)),
        ),
    };
    let evidence =
        format!("It was flushed {} times, after {} of elements on average.", count(times), bytes(between));
    Some(Suspicion {
        fault: Fault::FlushLoop,
        evidence,
        seconds: flushes.seconds,
        advice: advice.into(),
        call,
    })
}

/// The time of opening and closing the file, and of finding its objects again.
fn upkeep(costs: &Costs) -> f64 {
    let calls = [Job::File, Job::Open, Job::Describe, Job::Function, Job::Links, Job::Attributes]
        .map(|job| costs.job(job).seconds);
    // Closing also stores the elements that are still in memory.
    calls.iter().sum::<f64>().min(costs.seconds - costs.needed())
}

/// `reloads` is the time of decoding chunks that the last open had cached.
pub(super) fn reopened(file: &FileFacts, costs: &Costs, reloads: f64) -> Option<Suspicion> {
    let each = costs.transfers().bytes / (file.opens as f64 * file.ranks.max(1) as f64);
    let is_worthwhile = each > 4.0 * WORTHWHILE_BYTES && reloads == 0.0;
    if file.opens < LOOP || is_worthwhile || costs.job(Job::File).count == 0 {
        return None;
    }
    Some(Suspicion {
        fault: Fault::ReopenLoop,
        evidence: format!(
            "The file was opened {} times, to move {} of elements on average. Each open starts with empty caches.",
            count(file.opens),
            bytes(each)
        ),
        seconds: (upkeep(costs) + reloads).min(costs.seconds),
        advice: "Open the file and its datasets once, before the loop, and keep their handles.".into(),
        call: file.language.open_file(&file.path, costs.writes.count > 0),
    })
}

/// Files whose names differ only in their numbers.
pub(super) fn many(ledger: &Ledger) -> Vec<Blame> {
    let mut series = BTreeMap::<_, Vec<_>>::new();
    for (number, file) in ledger.trace.files.iter().enumerate().filter(|(_, file)| !file.in_memory) {
        series.entry(like_name(&file.path)).or_default().push(number);
    }
    let ranks = ledger.trace.ranks().0.len() as u64;
    let blame = |numbers: Vec<usize>| {
        Some(Blame {
            file: Some(numbers[0]),
            object: None,
            rank: None,
            suspicion: small_files(ledger, &numbers, ranks)?,
        })
    };
    series.into_values().filter_map(blame).collect()
}

fn small_files(ledger: &Ledger, numbers: &[usize], ranks: u64) -> Option<Suspicion> {
    /// A rank with this many files has one for each step.
    const STEPS: u64 = 8;
    let (first, files) = (&ledger.trace.files[numbers[0]], numbers.len() as u64);
    let sum = |measure: fn(&Costs) -> f64| {
        numbers.iter().map(|&number| measure(&ledger.files[number])).sum::<f64>()
    };
    let each = sum(|costs| costs.transfers().bytes) / files as f64;
    let is_by_rank = ranks > 1 && first.ranks == 1 && files >= STEPS * ranks;
    // What files cost is mostly paid by a parallel file system's servers, so ranks get less leeway.
    let is_small = if is_by_rank {
        each <= 16.0 * WORTHWHILE_BYTES
    } else {
        files >= 2 * LOOP && each <= WORTHWHILE_BYTES
    };
    if !is_small || each == 0.0 {
        return None;
    }
    let (who, advice, call) = match is_by_rank {
        true => (
            format!(", {} for each of {} ranks,", count(files / ranks), count(ranks)),
            "Have the ranks share one file, with the steps and the ranks along axes of its datasets.",
            first.language.shared_file(),
        ),
        false => (
            String::new(),
            "Keep them in one file, along an axis of its datasets.",
            first.language.one_dataset(&["files", "count"]),
        ),
    };
    Some(Suspicion {
        fault: Fault::ManyFiles,
        evidence: format!(
            "{} files with names like this one{who} have {} of elements each. Each costs an open, a close and structures of its own.",
            count(files),
            bytes(each)
        ),
        seconds: sum(|costs| costs.seconds - costs.needed()),
        advice: advice.into(),
        call,
    })
}
