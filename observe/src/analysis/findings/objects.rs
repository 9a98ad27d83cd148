//! Time that goes into a file's structure, and not into its elements.

use super::{Blame, Fault, Ledger, Suspicion};
use crate::analysis::calls::Job;
use crate::analysis::units::{bytes, count, plural, seconds};

const MANY_OBJECTS: u64 = 1000;
/// An object with fewer bytes of elements costs more than they do.
const TINY_BYTES: f64 = 16_384.0;
/// Calls of one kind are a loop from this many on, if they are also this many for each object of the file.
const MANY_CALLS: u64 = 2000;
const CALLS_PER_OBJECT: u64 = 10;
/// Fewer will do if each takes this many seconds, as listing a large group does.
const LONG_CALL: f64 = 5e-4;
const LONG_CALLS: u64 = 100;

/// `known` are the other rules' suspicions, some of which explain the same time.
pub(super) fn examine(ledger: &Ledger, known: &[Blame]) -> Vec<Blame> {
    let mut members = vec![Vec::new(); ledger.files.len()];
    for (number, object) in ledger.trace.objects.iter().enumerate() {
        members[object.file as usize].push(number);
    }
    let explains = |blame: &&Blame| match blame.suspicion.fault {
        Fault::CollectiveMetadata => true,
        fault => fault == Fault::ReopenLoop && blame.object.is_none(),
    };
    known.iter().filter(explains).filter_map(|blame| blame.file).for_each(|file| members[file].clear());
    let examine = |(file, members): (usize, &Vec<usize>)| {
        let loops =
            [Job::Attributes, Job::Links, Job::Create].map(|job| in_a_loop(ledger, file, members, job));
        let tiny = tiny_objects(ledger, file, members);
        // With very many objects, only what is done to one of them over and over is another fault.
        let is_apart = |blame: &Blame| {
            blame.object.is_some_and(|at| ledger.objects[at].seconds >= blame.suspicion.seconds / 2.0)
        };
        let loops =
            Vec::from_iter(loops.into_iter().flatten().filter(|blame| tiny.is_none() || is_apart(blame)));
        let rest = loops.iter().map(|blame| blame.suspicion.seconds).sum::<f64>();
        let tiny = tiny.map(|mut blame| {
            blame.suspicion.seconds -= rest;
            blame
        });
        loops.into_iter().chain(tiny)
    };
    members.iter().enumerate().filter(|(_, members)| !members.is_empty()).flat_map(examine).collect()
}

fn tiny_objects(ledger: &Ledger, file: usize, members: &[usize]) -> Option<Blame> {
    let facts = &ledger.trace.files[file];
    let moved = |number: usize| ledger.objects[number].transfers().bytes;
    let each_time = |number: usize| {
        ledger.objects[number].reads.mean_bytes().max(ledger.objects[number].writes.mean_bytes())
    };
    let small = Vec::from_iter(
        members.iter().copied().filter(|&it| each_time(it) < TINY_BYTES && moved(it) < 4.0 * TINY_BYTES),
    );
    // A program that only lists a file can do nothing about it.
    let is_used = |&number: &usize| moved(number) > 0.0 || ledger.objects[number].job(Job::Create).count > 0;
    let used = Vec::from_iter(small.iter().copied().filter(is_used));
    if (used.len() as u64) < MANY_OBJECTS {
        return None;
    }
    let time: f64 = small.iter().map(|&number| ledger.objects[number].seconds).sum();
    let total: f64 = used.iter().map(|&number| moved(number)).sum();
    let example =
        &ledger.trace.objects[used.iter().copied().find(|&it| moved(it) > 0.0).unwrap_or(used[0])].path;
    let suspicion = Suspicion {
        fault: Fault::ManyObjects,
        evidence: format!(
            "{} objects, such as {example}, have {} of elements on average, and took {} each.",
            count(used.len() as u64),
            bytes(total / used.len() as f64),
            seconds(time / used.len() as f64),
        ),
        seconds: super::overhead(time, total),
        advice:
            "Keep them as the rows of one dataset, and move many rows in each call. If their lengths differ, \
                 join them end to end, with their offsets in a second dataset."
                .into(),
        call: facts.language.one_dataset(&["items", "count"]),
    };
    Some(Blame { file: Some(file), object: None, rank: None, suspicion })
}

fn in_a_loop(ledger: &Ledger, file: usize, members: &[usize], job: Job) -> Option<Blame> {
    let (facts, all) = (&ledger.trace.files[file], ledger.files[file].job(job));
    let calls = all.count / facts.ranks.max(1);
    let is_many = calls >= MANY_CALLS.max(CALLS_PER_OBJECT * members.len() as u64);
    let is_long = job != Job::Create && calls >= LONG_CALLS && all.seconds >= LONG_CALL * all.count as f64;
    if !is_many && !is_long {
        return None;
    }
    let own = |number: &usize| ledger.objects[*number].job(job);
    let object = *members.iter().max_by(|a, b| own(a).seconds.total_cmp(&own(b).seconds))?;
    let (advice, call) = match job {
        Job::Attributes => (
            "Keep values that are many, or that change at each step, in a dataset. Read an attribute once, before the loop.",
            facts.language.one_dataset(&["steps", "count"]),
        ),
        Job::Links => (
            "List or search the group once, before the loop, and keep the result.",
            facts.language.list_once(),
        ),
        _ => {
            ("Create the object once, and write to it or resize it in the loop.", facts.language.grow_ahead())
        }
    };
    let costs = &ledger.files[file];
    let evidence = format!(
        "{} on {} went into \"{}\", {} of them on this object.",
        plural(all.count, "call"),
        plural(members.len() as u64 - 1, "object"),
        job.name(),
        count(own(&object).count),
    );
    // The C library's part of each call is not told apart by what it is for.
    let seconds = all.seconds * costs.seconds
        / (costs.seconds - costs.job(Job::Function).seconds).max(f64::MIN_POSITIVE);
    let seconds = seconds.min(costs.seconds - costs.needed());
    Some(ledger.blame_object(
        object,
        Suspicion { fault: Fault::MetadataLoop, evidence, seconds, advice: advice.into(), call },
    ))
}
