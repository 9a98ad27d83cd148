//! Reading the sources of a distant virtual dataset side by side. Each costs several round trips.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use h5glass_observe::Phase;
use parking_lot::Mutex;

use super::super::plan::Plan;
use super::super::transfer::Direction;
use super::extent::Look;
use super::index::Bounds;
use super::transfer::Pass;
use crate::Result;
use crate::limits::Meter;

/// These threads mostly wait, so their number does not follow the cores.
const MOST_THREADS: usize = 16;
/// The places of so many sources are compared with each other.
const MOST_TOGETHER: usize = 256;
/// A source with more to give fills its own rounds, and would multiply the memory.
const LONGEST_PART: u64 = 8 << 20;

fn meet(one: &Bounds, other: &Bounds) -> bool {
    one.iter().zip(other).all(|(one, other)| one.start < other.end && other.start < one.end)
}

impl Pass<'_> {
    pub(super) fn may_go_side_by_side(&self) -> bool {
        let scope = self.dataset.scope;
        let is_free = || self.depth == 0 && scope.threads() != 1 && !scope.is_locked_here();
        scope.is_distant() && matches!(self.direction, Some(Direction::Read(_))) && is_free()
    }

    /// Sources whose places may overlap keep their order, since the last one wins.
    pub(super) fn through_all(&mut self, sources: &[(usize, u64)], plan: &Plan) -> Result<()> {
        let (mut together, mut places) = (Vec::new(), Vec::<Bounds>::new());
        for &(number, block) in sources {
            let target = self.target(number, block)?;
            let Some(part) = Self::part(plan, self.dims, &target)? else { continue };
            let len = part.count().min(target.count()).saturating_mul(self.dataset.ty.size as u64);
            let (place, is_alone) =
                (target.bounds(), len > LONGEST_PART || self.mappings.stored[number].file == b".");
            if is_alone || together.len() == MOST_TOGETHER || places.iter().any(|other| meet(other, &place)) {
                self.through_disjoint(&std::mem::take(&mut together), plan)?;
                places.clear();
            }
            if is_alone {
                self.through((number, block), plan)?;
            } else {
                together.push((number, block));
                places.push(place);
            }
        }
        self.through_disjoint(&together, plan)
    }

    fn through_disjoint(&mut self, sources: &[(usize, u64)], plan: &Plan) -> Result<()> {
        let (next, passes, used) = (AtomicUsize::new(0), Mutex::new(Vec::new()), Mutex::new(Vec::new()));
        let work = || {
            while let index = next.fetch_add(1, Relaxed)
                && let Some(&source) = sources.get(index)
            {
                let mut own = Pass { mapped: Vec::new(), doubt: Look::Remembered, ..*self };
                let done = own.through(source, plan).map(|()| (own.mapped, own.doubt));
                if done.is_err() {
                    next.store(sources.len(), Relaxed);
                }
                passes.lock().push((index, done));
            }
        };
        let meter = Meter::current();
        let help = || {
            let own = meter.help(work);
            used.lock().push(own);
        };
        drop(std::thread::scope(|threads| {
            // Without a thread, the others do its share.
            for _ in 1..sources.len().min(MOST_THREADS) {
                let _ = std::thread::Builder::new().name("h5glass-source".into()).spawn_scoped(threads, help);
            }
            work();
            self.dataset.scope.phase(Phase::Wait)
        }));
        let mut passes = passes.into_inner();
        passes.sort_unstable_by_key(|(index, _)| *index);
        for (_, done) in passes {
            let (mapped, doubt) = done?;
            self.mapped.extend(mapped);
            self.doubt = self.doubt.max(doubt);
        }
        used.into_inner().into_iter().try_for_each(|used| used.charge())
    }
}
