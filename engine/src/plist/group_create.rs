//! How a group is made.

pub use super::common::{AttrCreationOrder, AttrPhaseChange, LinkCreationOrder, LinkPhaseChange};
use super::filters::{Filter, H5Z_filter_t, Step};
use crate::Result;

/// What a group is expected to hold, so that its header is made large enough at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinkEstimate {
    /// The number of links. The default is 4.
    pub count: u16,
    /// Their names' average length. The default is 8.
    pub name_len: u16,
}

property_list! {
    /// How a group is made. Filters apply to the heap in which a large group keeps its links.
    GroupCreate, GroupCreateBuilder, class GroupCreate;
    plain {
        /// Whether the group records when it was made and changed. On by default.
        obj_track_times / get_obj_track_times: bool = true, |track_times: bool| track_times;
        /// Whether the order in which links are made is kept.
        link_creation_order / get_link_creation_order: LinkCreationOrder = LinkCreationOrder::Untracked,
            |link_creation_order: LinkCreationOrder| link_creation_order;
        /// When links leave and return to the header.
        link_phase_change / get_link_phase_change: LinkPhaseChange = LinkPhaseChange::default(),
            |link_phase_change: LinkPhaseChange| link_phase_change;
        /// When attributes leave and return to the header.
        attr_phase_change / get_attr_phase_change: AttrPhaseChange = AttrPhaseChange::default(),
            |max_compact: u32, min_dense: u32| AttrPhaseChange { max_compact, min_dense };
        /// Whether the order in which attributes are made is kept.
        attr_creation_order / get_attr_creation_order: AttrCreationOrder = AttrCreationOrder::Untracked,
            |attr_creation_order: AttrCreationOrder| attr_creation_order;
        /// How many links to make room for.
        est_link_info: LinkEstimate = LinkEstimate { count: 4, name_len: 8 },
            |count: u16, name_len: u16| LinkEstimate { count, name_len };
    }
    appended {
        filters: Step;
    }
}

impl Settings {
    fn check(&mut self) -> Result<()> {
        let needs_elements = |step: &&Step| {
            step.is_new()
                && matches!(
                    step.filter,
                    Filter::Shuffle | Filter::SZip(..) | Filter::NBit | Filter::ScaleOffset(_)
                )
        };
        if let Some(step) = self.filters.iter().find(needs_elements) {
            return Err(invalid!("the filter {:?} works on a dataset's elements, not on links", step.filter));
        }
        Step::check_all(&self.filters)?;
        self.link_phase_change.check()?;
        self.attr_phase_change.check()
    }
}

pipeline_methods!(GroupCreate, GroupCreateBuilder);
