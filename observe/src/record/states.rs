//! Gives states their numbers.

use rustc_hash::FxHashMap;

use super::lane::Site;
use crate::clog2::{FIRST_USER_EVENT, FIRST_USER_SOLO_EVENT};
use crate::schema::{CALL_FORMAT, Definition, State};

/// The start event of MPE's own state for a spill.
pub(super) const SPILL_EVENT: i32 = 560;
/// Leaves some of CLOG2's 2,200 states for calls and for nested copies.
const MOST_SPAN_SITES: usize = 1500;

/// What each [`Site`] stands for.
#[derive(Debug)]
pub(super) struct Sites {
    pub definitions: Vec<Definition>,
    numbers: FxHashMap<Definition, Site>,
}

impl Default for Sites {
    fn default() -> Self {
        Self {
            definitions: State::ALL.iter().map(|state| state.definition()).collect(),
            numbers: FxHashMap::default(),
        }
    }
}

impl Sites {
    pub fn number(&mut self, name: &'static str, is_call: bool) -> Site {
        let (color, format) = if is_call { ("SteelBlue", CALL_FORMAT) } else { ("LightGray", "") };
        let mut definition = Definition { name, color, format };
        let is_surplus = self.definitions.len() >= MOST_SPAN_SITES && !self.numbers.contains_key(&definition);
        if is_surplus || name.trim_matches(|c: char| c.is_whitespace() || c.is_control()).is_empty() {
            definition.name = "other";
        }
        *self.numbers.entry(definition).or_insert_with(|| {
            self.definitions.push(definition);
            Site(self.definitions.len() as u16 - 1)
        })
    }
}

/// A CLOG2 state.
#[derive(Clone, Copy, Debug)]
pub(super) struct Numbered {
    /// The type of its start event. The next type ends it.
    pub start: i32,
    pub has_cargo: bool,
}

/// The CLOG2 states in a file. A state must not nest in itself, so a site has one for each depth of recursion.
#[derive(Debug, Default)]
pub(super) struct Numbering {
    by_site: Vec<Vec<Numbered>>,
    user_states: i32,
}

impl Numbering {
    /// Deeper recursion is left out of the trace.
    const DEEPEST: usize = 8;

    #[inline]
    pub fn get(&self, site: Site, depth: usize) -> Option<Numbered> {
        self.by_site.get(usize::from(site.0))?.get(depth).copied()
    }

    /// Numbers the site's next depth, unless the numbers have run out.
    pub fn add(&mut self, site: Site, definition: Definition) -> Option<Numbered> {
        let index = usize::from(site.0);
        self.by_site.resize(self.by_site.len().max(index + 1), Vec::new());
        let depths = &mut self.by_site[index];
        let is_spill = site == State::Spill.into() && depths.is_empty();
        let start = if is_spill { SPILL_EVENT } else { FIRST_USER_EVENT + 2 * self.user_states };
        if start >= FIRST_USER_SOLO_EVENT || depths.len() >= Self::DEEPEST {
            return None;
        }
        self.user_states += i32::from(!is_spill);
        depths.push(Numbered { start, has_cargo: !definition.format.is_empty() });
        depths.last().copied()
    }
}
