//! The records at the start of a merged trace: its ranks and all its definitions.

use std::io;

use h5glass_vfd::{Reduction, Team};
use rustc_hash::FxHashMap;

use super::is_event;
use crate::clog2::{Body, FIRST_USER_EVENT, FIRST_USER_SOLO_EVENT, Legend, Record, blocks};
use crate::record::merger::{common_definitions, legend, state_definition};
use crate::record::states::SPILL_EVENT;
use crate::schema::{MERGED_NAME, State, take_epoch_half};

const MOST_STATES: usize = ((FIRST_USER_SOLO_EVENT - FIRST_USER_EVENT) / 2) as usize;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Header {
    /// Time 0, in nanoseconds since 1970.
    pub epoch: i64,
    pub ranks: u32,
    /// In the order of their numbers. A legend is there once for each depth to which its state nests in itself.
    pub states: Vec<Legend>,
}

fn start_event(index: usize) -> i32 {
    FIRST_USER_EVENT + 2 * index as i32
}

pub(super) fn encode_states<'a>(states: impl IntoIterator<Item = &'a Legend>, out: &mut Vec<u8>) {
    states.into_iter().for_each(|legend| Record::new(0.0, state_definition(0, legend.clone())).encode(out));
}

pub(super) fn decode_states(bytes: &[u8]) -> impl Iterator<Item = Legend> {
    blocks::records(bytes).filter_map(|record| match record.body {
        Body::StateDef { legend, .. } => Some(legend),
        _ => None,
    })
}

impl Header {
    /// None if the records do not start a merged trace.
    pub fn read(records: impl Iterator<Item = Record>) -> Option<Self> {
        let (mut header, mut is_merged) = (Self::default(), false);
        for record in records.take_while(|record| !is_event(record)) {
            match record.body {
                Body::Communicator { .. } => header.ranks += 1,
                Body::StateDef { start: FIRST_USER_EVENT.., legend, .. } => header.states.push(legend),
                Body::ConstDef { name, value } => {
                    is_merged |= name == MERGED_NAME;
                    take_epoch_half(&mut header.epoch, &name, value);
                }
                _ => {}
            }
        }
        is_merged.then_some(header)
    }

    pub fn records(&self) -> impl Iterator<Item = Record> {
        let mark = Body::ConstDef { name: MERGED_NAME.into(), value: 1 };
        let spill = state_definition(SPILL_EVENT, legend(State::Spill.definition()));
        let states =
            self.states.iter().enumerate().map(|(at, it)| state_definition(start_event(at), it.clone()));
        let bodies = common_definitions(self.epoch).chain([mark, spill]).chain(states);
        (0..self.ranks as i32).map(Record::world_member).chain(bodies.map(|body| Record::new(0.0, body)))
    }

    /// Adds the states that any rank lacks, and returns the new start event for each of this rank's `own`.
    ///
    /// Ranks mostly have the same states, so one rank at a time tells of those that are still missing.
    pub fn unite_states(&mut self, team: &Team, own: &[(i32, Legend)]) -> io::Result<FxHashMap<i32, i32>> {
        let own: Vec<_> = own.iter().filter(|(start, _)| *start != SPILL_EVENT).collect();
        // Long names are compared as the file will have them.
        let mut bytes = Vec::new();
        encode_states(own.iter().map(|(_, legend)| legend), &mut bytes);
        let own: Vec<_> = own.iter().map(|(start, _)| *start).zip(decode_states(&bytes)).collect();
        loop {
            let mut unused = FxHashMap::<_, Vec<_>>::default();
            for (index, legend) in self.states.iter().enumerate().rev() {
                unused.entry((&legend.name, &legend.format)).or_default().push(start_event(index));
            }
            let (mut numbers, mut missing) = (FxHashMap::from_iter([(SPILL_EVENT, SPILL_EVENT)]), Vec::new());
            for (start, legend) in &own {
                match unused.get_mut(&(&legend.name, &legend.format)).and_then(Vec::pop) {
                    Some(number) => _ = numbers.insert(*start, number),
                    None => encode_states([legend], &mut missing),
                }
            }
            let mut most = [(missing.len() as u64) << 32 | team.rank() as u64];
            team.reduce(&mut most, Reduction::Max)?;
            if most[0] >> 32 == 0 || self.states.len() >= MOST_STATES {
                return Ok(numbers);
            }
            self.states.extend(decode_states(&team.broadcast(most[0] as u32 as usize, missing)?));
            self.states.truncate(MOST_STATES);
        }
    }
}
