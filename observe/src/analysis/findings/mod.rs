//! Why a run took longer than its elements had to.
//!
//! Each object's time and bytes are compared with what was delivered to the program, and the rules explain the
//! excess. Whether a fault is present follows from counts, which are the same in every run. Times say how much
//! it matters. What no rule explains is reported as such.

mod chunks;
mod copies;
mod costs;
mod fault;
mod files;
mod habits;
mod layout;
mod objects;
mod ranks;
mod remote;
mod repeats;
mod reuse;
mod shapes;
mod spelling;
mod transfers;
mod trouble;

use std::collections::BTreeMap;

use serde::Serialize;

use self::costs::Costs;
pub use self::fault::Fault;
use super::units::{count, seconds};
use super::{Summary, like_name};
use crate::Trace;
use crate::trace::{Dataset, FileFacts, Object};

/// A fault must put this share of the library's time at stake,
const LEAST_SHARE: f64 = 0.15;
/// this share of the whole run,
const LEAST_SHARE_OF_RUN: f64 = 0.02;
/// and this many seconds.
const LEAST_SECONDS: f64 = 0.003;
/// Even a program that has nothing wrong moves no more bytes than this in a second.
const BYTES_PER_SECOND: f64 = 2e9;

/// A fault that cost a run time, and how to mend it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind.
    pub fault: Fault,
    /// One line that says what is wrong.
    pub title: &'static str,
    /// The path of the file.
    pub file: String,
    /// The path of the object, unless the fault is the whole file's.
    pub object: Option<String>,
    /// The rank that it concerns most, for a fault among ranks.
    pub rank: Option<u64>,
    /// How many more objects or files have the same fault. Their time is included.
    pub others: u64,
    /// The counts that show it.
    pub evidence: String,
    /// The time at stake, summed over threads.
    pub seconds: f64,
    /// That time's share of all the library's work, from 0 to 1. With parallel files, waiting counts too.
    pub share: f64,
    /// What to do.
    pub advice: String,
    /// The code that does it, in the program's language. It is empty if there is none to give.
    pub call: String,
}

/// The library's work in three parts, in seconds summed over threads.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Account {
    /// What the elements that the program read and wrote had to cost.
    pub needed: f64,
    /// What the findings explain.
    pub explained: f64,
    /// The rest.
    pub unexplained: f64,
    /// If that is much, the file and the path of the object that has most of it.
    pub mostly_in: Option<(String, String)>,
}

/// A finding that has yet to be weighed.
struct Suspicion {
    fault: Fault,
    evidence: String,
    seconds: f64,
    advice: String,
    call: String,
}

/// A suspicion, and whom it falls on.
struct Blame {
    file: Option<usize>,
    object: Option<usize>,
    rank: Option<i32>,
    suspicion: Suspicion,
}

/// A trace with the costs of each of its objects and files.
struct Ledger<'a> {
    trace: &'a Trace,
    objects: Vec<Costs>,
    files: Vec<Costs>,
}

/// What the rules on one dataset look at.
#[derive(Clone, Copy)]
struct Case<'a> {
    object: &'a Object,
    dataset: &'a Dataset,
    costs: &'a Costs,
    file: &'a FileFacts,
    file_costs: &'a Costs,
}

impl Ledger<'_> {
    fn case(&self, number: usize) -> Option<Case<'_>> {
        let object = &self.trace.objects[number];
        let (file, file_costs) = (&self.trace.files[object.file as usize], &self.files[object.file as usize]);
        Some(Case {
            object,
            dataset: object.dataset.as_deref()?,
            costs: &self.objects[number],
            file,
            file_costs,
        })
    }

    fn blame_object(&self, object: usize, suspicion: Suspicion) -> Blame {
        Blame {
            file: Some(self.trace.objects[object].file as usize),
            object: Some(object),
            rank: None,
            suspicion,
        }
    }

    /// Every rule is called from here.
    fn blames(&self) -> Vec<Blame> {
        let mut blames = ranks::examine(self.trace);
        // The seconds that each file's chunks cost because it was opened again.
        let mut reloads = vec![0.0; self.files.len()];
        for (number, (object, costs)) in self.trace.objects.iter().zip(&self.objects).enumerate() {
            let suspicions = match self.case(number) {
                Some(case) => examine_dataset(case, &mut reloads[object.file as usize]),
                None => Vec::from_iter(transfers::tiny_requests_of_log(self.trace, costs)),
            };
            blames.extend(suspicions.into_iter().map(|suspicion| self.blame_object(number, suspicion)));
        }
        for (number, (file, costs)) in self.trace.files.iter().zip(&self.files).enumerate() {
            let suspicions = [
                files::metadata_cache(file, costs),
                files::flush_loop(file, costs),
                files::reopened(file, costs, reloads[number]),
            ];
            let blame = |suspicion| Blame { file: Some(number), object: None, rank: None, suspicion };
            blames.extend(suspicions.into_iter().flatten().map(blame));
        }
        let structure = objects::examine(self, &blames);
        blames.extend(structure.into_iter().chain(files::many(self)).chain(remote::examine(self)));
        blames.extend(copies::examine(self));
        blames
    }
}

fn examine_dataset(case: Case, file_reloads: &mut f64) -> Vec<Suspicion> {
    if case.costs.transfers().count == 0 {
        return Vec::new();
    }
    let reloads = chunks::reloads(case);
    let reopened = repeats::reopened(case, reloads.seconds);
    if reopened.is_none() {
        *file_reloads += reloads.seconds;
    }
    let mut suspicions = Vec::from_iter(reopened);
    for is_write in [false, true].into_iter().filter(|&is_write| case.costs.calls(is_write).count > 0) {
        // Each of these would explain the symptoms of the next.
        let access = transfers::listed(case, is_write)
            .or_else(|| if reloads.is_the_cause { None } else { layout::examine(case, is_write) })
            .or_else(|| chunks::slivers(case, is_write))
            .or_else(|| transfers::small_calls(case, is_write));
        suspicions.extend(access.into_iter().chain(repeats::examine(case, is_write)));
    }
    let others = [
        chunks::tiny(case).or_else(|| chunks::oversized(case)),
        transfers::useless_filter(case).or_else(|| transfers::costly_filter(case)),
        transfers::variable_length(case)
            .or_else(|| transfers::unused_members(case))
            .or_else(|| transfers::conversion(case)),
        transfers::wasted_fill(case),
    ];
    suspicions.extend(others.into_iter().flatten());
    suspicions
}

/// The findings, with failures first and then the most costly, and what they leave unexplained.
pub(crate) fn find(trace: &Trace, summary: &Summary) -> (Vec<Finding>, Account) {
    let (objects, files) = Costs::of(trace);
    let (ledger, work) = (Ledger { trace, objects, files }, summary.total.seconds);
    let has_teams = trace.files.iter().any(|file| file.team > 1);
    let total = if has_teams { work + summary.wait_seconds } else { work };
    let least = match summary.elapsed_seconds {
        Some(elapsed) => LEAST_SECONDS.max(LEAST_SHARE * work).max(LEAST_SHARE_OF_RUN * elapsed),
        None => 0.0,
    };
    let (trouble, mut blames) = (trouble::examine(trace, summary), ledger.blames());
    if !trouble.is_empty() {
        // Ranks that have failed or stopped only seem to be slow or idle.
        blames.retain(|blame| {
            !matches!(blame.suspicion.fault, Fault::Straggler | Fault::UnequalBytes | Fault::Turns)
        });
    }
    let mut weighed = Vec::from_iter(
        join_like(trace, blames, least).into_iter().filter(|it| it.0.suspicion.seconds >= least),
    );
    weighed.sort_by(|a, b| b.0.suspicion.seconds.total_cmp(&a.0.suspicion.seconds));
    let account = account(&ledger, work, weighed.iter().map(|(blame, _)| blame));
    let finding = |(Blame { file, object, rank, suspicion }, others): (Blame, u64)| {
        let Suspicion { fault, evidence, seconds, advice, call } = suspicion;
        Finding {
            fault,
            title: fault.title(),
            file: file.map(|file| trace.files[file].path.clone()).unwrap_or_default(),
            object: object.map(|object| trace.objects[object].path.clone()).filter(|path| !path.is_empty()),
            rank: rank.map(|rank| rank.max(0) as u64),
            others,
            evidence,
            seconds,
            share: if total > 0.0 { (seconds / total).min(1.0) } else { 0.0 },
            advice,
            call,
        }
    };
    (trouble.into_iter().map(|blame| (blame, 0)).chain(weighed).map(finding).collect(), account)
}

/// Many objects may share a fault of which none has much. Each joins the largest with a like name or the same cure, or
/// if it is too small to stand alone the largest of all. Returns how many joined each.
fn join_like(trace: &Trace, mut blames: Vec<Blame>, least: f64) -> Vec<(Blame, u64)> {
    const MOST_NAMED: usize = 5;
    blames.sort_by(|a, b| b.suspicion.seconds.total_cmp(&a.suspicion.seconds));
    let mut joined = Vec::<(Blame, Vec<Blame>)>::new();
    let (mut by_name, mut by_cure, mut by_fault) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    let path = |blame: &Blame| blame.object.map(|object| trace.objects[object].path.as_str());
    for blame in blames {
        let Suspicion { fault, seconds, advice, call, .. } = &blame.suspicion;
        let largest = *by_fault.entry(*fault).or_insert(joined.len());
        let cure = (*fault, blame.rank, advice.clone(), call.clone());
        let alike =
            by_cure.get(&cure).copied().unwrap_or(if *seconds < least { largest } else { joined.len() });
        let at = *by_name.entry((*fault, path(&blame).map(like_name))).or_insert(alike);
        by_cure.entry(cure).or_insert(at);
        // Reading and writing one object are not two objects.
        match joined.get_mut(at).filter(|(first, _)| (first.file, first.object) != (blame.file, blame.object))
        {
            Some((_, others)) => others.push(blame),
            None => joined.push((blame, Vec::new())),
        }
    }
    let finish = |(mut blame, others): (Blame, Vec<Blame>)| {
        if !others.is_empty() {
            let kind = if blame.object.is_some() { "objects" } else { "files" };
            let more = others.iter().map(|other| other.suspicion.seconds).sum();
            let own = path(&blame).map(like_name);
            let unlike = others.iter().filter_map(path).filter(|other| Some(like_name(other)) != own);
            let names = Vec::from_iter(unlike.take(MOST_NAMED)).join(", ");
            let names = if names.is_empty() { names } else { format!(" Among them: {names}.") };
            blame.suspicion.evidence += &format!(
                " Other {kind} with this fault: {}, with {}.{names}",
                count(others.len() as u64),
                seconds(more)
            );
            blame.suspicion.seconds += more;
        }
        (blame, others.len() as u64)
    };
    joined.into_iter().map(finish).collect()
}

fn account<'a>(ledger: &Ledger, work: f64, blames: impl Iterator<Item = &'a Blame>) -> Account {
    /// Less time than this is not worth a search,
    const NOTABLE_SECONDS: f64 = 0.05;
    /// and neither is a smaller share of the work.
    const NOTABLE_SHARE: f64 = 0.4;
    let mut excess = Vec::from_iter(ledger.objects.iter().map(|costs| costs.seconds - costs.needed()));
    let mut explained = 0.0;
    for Blame { object, suspicion, .. } in blames.filter(|blame| !blame.suspicion.fault.is_waiting()) {
        explained += suspicion.seconds;
        object.iter().for_each(|&object| excess[object] -= suspicion.seconds);
    }
    let explained = explained.min(work);
    let needed = ledger.objects.iter().map(Costs::needed).sum::<f64>().min(work - explained);
    let unexplained = (work - explained - needed).max(0.0);
    let most = excess.iter().zip(&ledger.trace.objects).max_by(|a, b| a.0.total_cmp(b.0));
    let most = most.filter(|_| unexplained >= NOTABLE_SECONDS.max(NOTABLE_SHARE * work));
    let mostly_in =
        most.map(|(_, object)| (ledger.trace.files[object.file as usize].path.clone(), object.path.clone()));
    Account { needed, explained, unexplained, mostly_in }
}

/// The part of `seconds` that moving `bytes` does not account for.
fn overhead(seconds: f64, bytes: f64) -> f64 {
    (seconds - bytes / BYTES_PER_SECOND).max(seconds / 2.0)
}
