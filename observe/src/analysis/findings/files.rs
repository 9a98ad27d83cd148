//! Faults in how a file is cached, flushed and opened.

use super::costs::Costs;
use super::{Fault, Suspicion, size_in_code};
use crate::analysis::units::{bytes, count, percent};
use crate::trace::{FileFacts, Object};

const LEAST_REREADS: u64 = 500;
/// The most that a metadata cache may be given.
const LARGEST_CACHE: f64 = (128 << 20) as f64;
/// From this many times on, a flush or an open is in a loop.
const LOOP: u64 = 100;
/// A flush or an open that serves more bytes than this is worth its cost.
const WORTHWHILE_BYTES: f64 = 262_144.0;

pub(super) fn metadata_cache(file: &FileFacts, costs: &Costs, is_ours: bool) -> Option<Suspicion> {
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
    let size = size_in_code((1.5 * needed).min(LARGEST_CACHE));
    Some(Suspicion {
        fault: Fault::MetadataCache,
        evidence,
        seconds: share * (all + costs.load + costs.evictions).seconds,
        advice: "Give the cache room for all of them.".into(),
        call: match is_ours {
            true => format!(
                "File::with_options().with_fapl(|p| p.mdc_config(&MetadataCacheConfig::fixed({size})))"
            ),
            false => format!(
                "config.set_initial_size = 1; config.initial_size = config.min_size = config.max_size = {size}; H5Pset_mdc_config(fapl, &config)"
            ),
        },
    })
}

pub(super) fn flush_loop(file: &FileFacts, costs: &Costs) -> Option<Suspicion> {
    let flushes = costs.flushes;
    let (times, between) = (flushes.count / file.ranks.max(1), costs.writes.bytes / flushes.count as f64);
    if times < LOOP || between > WORTHWHILE_BYTES {
        return None;
    }
    let every = (WORTHWHILE_BYTES * 4.0 / between.max(1.0)).clamp(10.0, 1000.0).log10().round();
    let (advice, call) = match costs.syncs.seconds > flushes.seconds / 2.0 {
        true => (
            "Flush less often, or do not wait for the disk: the file then survives a killed process but not a loss of power.",
            "File::with_options().with_fapl(|p| p.durability(Durability::Process))".into(),
        ),
        false => (
            "Flush less often. A killed writer leaves a good file either way, as of the last flush.",
            format!("if step % {} == 0 {{ file.flush()? }}", 10_f64.powf(every)),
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

pub(super) fn file_reopened(file: &FileFacts, costs: &Costs) -> Option<Suspicion> {
    let each = costs.transfers().bytes / (file.opens * file.ranks.max(1)) as f64;
    if file.opens < LOOP || each > WORTHWHILE_BYTES || costs.file_opens.count == 0 {
        return None;
    }
    Some(Suspicion {
        fault: Fault::ReopenLoop,
        evidence: format!(
            "The file was opened {} times, to move {} of elements on average. Each open starts with empty caches.",
            count(file.opens),
            bytes(each)
        ),
        seconds: (costs.file_opens + costs.opens).seconds + repeated_filtering(costs),
        advice: "Open the file and its datasets once, before the loop, and keep their handles.".into(),
        call: format!(
            "let file = File::{}({:?})?;",
            if costs.writes.count > 0 { "open_rw" } else { "open" },
            file.path
        ),
    })
}

pub(super) fn object_reopened(object: &Object, costs: &Costs, file: &FileFacts) -> Option<Suspicion> {
    let transfers = costs.transfers();
    let each = transfers.bytes / object.opens as f64;
    let opens = object.opens / file.ranks.max(1);
    if opens < LOOP || opens < 4 * file.opens || transfers.count == 0 || each > WORTHWHILE_BYTES {
        return None;
    }
    let lost_cache = if object.chunks.is_some() { " Its chunk cache goes with its last handle." } else { "" };
    Some(Suspicion {
        fault: Fault::ReopenLoop,
        evidence: format!(
            "It was opened {} times, to move {} on average.{lost_cache}",
            count(opens),
            bytes(each)
        ),
        seconds: costs.opens.seconds + repeated_filtering(costs),
        advice: "Open it once, before the loop, and keep the handle.".into(),
        call: format!("let dataset = file.dataset({:?})?;", object.path),
    })
}

/// The time for chunks, as far as they hold more bytes than the program moved.
fn repeated_filtering(costs: &Costs) -> f64 {
    let filtered = (costs.decode + costs.encode).bytes;
    if filtered > 0.0 {
        costs.chunk_seconds() * (1.0 - costs.transfers().bytes / filtered).max(0.0)
    } else {
        0.0
    }
}
