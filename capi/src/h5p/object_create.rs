//! The lists for creating objects, groups, links and attributes, and for copying objects.

use h5glass::filters::RawFilter;
use h5glass::plist::group_create::{AttrCreationOrder, AttrPhaseChange, LinkCreationOrder, LinkPhaseChange};
use h5glass::plist::link_create::CharEncoding;
use h5glass::plist::{AttributeCreate, GroupCreate, LinkCreate, ObjectCopy};

use super::{H5P_CLS_ATTRIBUTE_CREATE_ID_g, H5P_CLS_GROUP_CREATE_ID_g, List, read};
use crate::c::{Numbered, Opaque, numbered};
use crate::prelude::*;

numbered!(CharEncoding, "character set" { 0 => CharEncoding::Ascii, 1 => CharEncoding::Utf8, });
numbered!(AttrCreationOrder, "set of flags for the order of creation" {
    0 => AttrCreationOrder::Untracked, 1 => AttrCreationOrder::Tracked, 3 => AttrCreationOrder::Indexed,
});
numbered!(LinkCreationOrder, "set of flags for the order of creation" {
    0 => LinkCreationOrder::Untracked, 1 => LinkCreationOrder::Tracked, 3 => LinkCreationOrder::Indexed,
});

const MOST_IN_HEADER: c_uint = u16::MAX as c_uint;

section! {
    ObjectValues of H5P_CLS_OBJECT_CREATE_ID_g => {
        tracks_times: bool = true,
        attribute_order: c_int = 0,
        most_compact: c_uint = 8,
        fewest_dense: c_uint = 6,
        filters: Vec<RawFilter> = Vec::new(),
    }
}

accessors! { ObjectValues:
    H5Pset_obj_track_times H5Pget_obj_track_times(tracks_times: bool);
    H5Pset_attr_creation_order H5Pget_attr_creation_order(attribute_order: c_int) if [0, 1, 3].contains(&attribute_order);
    H5Pset_attr_phase_change H5Pget_attr_phase_change(most_compact: c_uint, fewest_dense: c_uint)
        if (fewest_dense..=MOST_IN_HEADER).contains(&most_compact);
}

impl ObjectValues {
    pub(super) fn new(
        tracks_times: bool,
        order: AttrCreationOrder,
        phase: AttrPhaseChange,
        filters: Vec<RawFilter>,
    ) -> Self {
        let AttrPhaseChange { max_compact: most_compact, min_dense: fewest_dense } = phase;
        Self { tracks_times, attribute_order: order.to_c(), most_compact, fewest_dense, filters }
    }
}

section! {
    GroupValues of H5P_CLS_GROUP_CREATE_ID_g => {
        link_order: c_int = 0,
        most_compact: c_uint = 8,
        fewest_dense: c_uint = 6,
        expected_links: c_uint = 4,
        expected_name_len: c_uint = 8,
        heap_size_hint: usize = 0,
    }
}

accessors! { GroupValues:
    H5Pset_link_creation_order H5Pget_link_creation_order(link_order: c_int) if [0, 1, 3].contains(&link_order);
    H5Pset_link_phase_change H5Pget_link_phase_change(most_compact: c_uint, fewest_dense: c_uint)
        if (fewest_dense..=MOST_IN_HEADER).contains(&most_compact);
    H5Pset_est_link_info H5Pget_est_link_info(expected_links: c_uint, expected_name_len: c_uint)
        if expected_links.max(expected_name_len) <= MOST_IN_HEADER;
    H5Pset_local_heap_size_hint H5Pget_local_heap_size_hint(heap_size_hint: usize);
}

pub(crate) fn group_create(id: Id) -> Result<GroupCreate> {
    let (group, object) = (read::<GroupValues>(id)?, read::<ObjectValues>(id)?);
    let mut builder = GroupCreate::build();
    builder
        .obj_track_times(object.tracks_times)
        .attr_creation_order(Numbered::from_c(object.attribute_order)?)
        .attr_phase_change(object.most_compact, object.fewest_dense)
        .link_creation_order(Numbered::from_c(group.link_order)?)
        .link_phase_change(LinkPhaseChange { max_compact: group.most_compact, min_dense: group.fewest_dense })
        .est_link_info(group.expected_links as u16, group.expected_name_len as u16);
    object.filters.iter().for_each(|filter| _ = builder.raw_filter(filter.clone()));
    Ok(builder.finish()?)
}

impl List {
    pub(super) fn with_group(self, list: &GroupCreate) -> Self {
        let (phase, expected) = (list.link_phase_change(), list.est_link_info());
        let object = ObjectValues::new(
            list.obj_track_times(),
            list.attr_creation_order(),
            list.attr_phase_change(),
            list.raw_filters(),
        );
        self.with(object).with(GroupValues {
            link_order: list.link_creation_order().to_c(),
            most_compact: phase.max_compact,
            fewest_dense: phase.min_dense,
            expected_links: expected.count.into(),
            expected_name_len: expected.name_len.into(),
            heap_size_hint: 0,
        })
    }
}

pub(crate) fn of_group_create(list: &GroupCreate) -> Result<Id> {
    Ok(ids::register(List::of(H5P_CLS_GROUP_CREATE_ID_g)?.with_group(list)))
}

/// The engine takes the settings of a committed datatype's header from a group's list.
pub(crate) fn datatype_create(id: Id) -> Result<GroupCreate> {
    let list = super::check(id, super::H5P_CLS_DATATYPE_CREATE_ID_g)?;
    let object = list.map_or_else(Default::default, |list| list.section::<ObjectValues>());
    Ok(GroupCreate::build()
        .obj_track_times(object.tracks_times)
        .attr_creation_order(Numbered::from_c(object.attribute_order)?)
        .attr_phase_change(object.most_compact, object.fewest_dense)
        .finish()?)
}

pub(crate) fn of_datatype_create(list: Option<&GroupCreate>) -> Result<Id> {
    let values = |it: &GroupCreate| {
        ObjectValues::new(it.obj_track_times(), it.attr_creation_order(), it.attr_phase_change(), Vec::new())
    };
    Ok(ids::register(
        List::of(super::H5P_CLS_DATATYPE_CREATE_ID_g)?.with(list.map(values).unwrap_or_default()),
    ))
}

section! { NameValues of H5P_CLS_STRING_CREATE_ID_g => { encoding: c_int = 0, } }
section! { LinkValues of H5P_CLS_LINK_CREATE_ID_g => { creates_parents: c_uint = 0, } }

accessors! { NameValues: H5Pset_char_encoding H5Pget_char_encoding(encoding: c_int) if (0..=1).contains(&encoding); }
accessors! { LinkValues: H5Pset_create_intermediate_group H5Pget_create_intermediate_group(creates_parents: c_uint); }

pub(crate) fn link_create(id: Id) -> Result<LinkCreate> {
    let (creates_parents, encoding) =
        (read::<LinkValues>(id)?.creates_parents > 0, read::<NameValues>(id)?.encoding);
    Ok(LinkCreate::build()
        .create_intermediate_group(creates_parents)
        .char_encoding(Numbered::from_c(encoding)?)
        .finish()?)
}

/// How the name of an attribute that is created with this list is marked.
pub(crate) fn attribute_encoding(id: Id) -> Result<CharEncoding> {
    let list = super::check(id, H5P_CLS_ATTRIBUTE_CREATE_ID_g)?;
    Numbered::from_c(list.map_or(0, |list| list.section::<NameValues>().encoding))
}

pub(crate) fn of_attribute_create(list: &AttributeCreate) -> Result<Id> {
    let values = NameValues { encoding: list.char_encoding().to_c() };
    Ok(ids::register(List::of(H5P_CLS_ATTRIBUTE_CREATE_ID_g)?.with(values)))
}

type SearchOn = Option<unsafe extern "C" fn(Opaque) -> c_int>;

section! {
    CopyValues of H5P_CLS_OBJECT_COPY_ID_g => {
        /// The `H5O_COPY_` flags.
        flags: c_uint = 0,
        /// Where to look first for committed datatypes to merge with, and whether to look further.
        merge_paths: Vec<Vec<u8>> = Vec::new(),
        search_on: SearchOn = None,
        search_context: Opaque = Opaque::NULL,
    }
}

accessors! { CopyValues:
    H5Pset_copy_object H5Pget_copy_object(flags: c_uint) if flags < 0x80;
    H5Pset_mcdt_search_cb H5Pget_mcdt_search_cb(search_on: SearchOn, search_context: Opaque)
        if search_on.is_some() || search_context.0.is_null();
}

#[api(PropertyList, CantSet)]
fn H5Padd_merge_committed_dtype_path(list: Id, path: Text) -> Result<()> {
    let path = path.name("path")?.to_vec();
    super::change(list, |values: &mut CopyValues| {
        values.merge_paths.push(path);
        Ok(())
    })
}

#[api(PropertyList, CantSet)]
fn H5Pfree_merge_committed_dtype_paths(list: Id) -> Result<()> {
    super::change(list, |values: &mut CopyValues| {
        values.merge_paths.clear();
        Ok(())
    })
}

pub(crate) fn object_copy(id: Id) -> Result<ObjectCopy> {
    let flags = read::<CopyValues>(id)?.flags;
    let has = |bit: u32| flags >> bit & 1 == 1;
    let mut builder = ObjectCopy::build();
    builder.shallow_hierarchy(has(0)).expand_soft_links(has(1)).expand_ext_links(has(2));
    Ok(builder.expand_references(has(3)).copy_without_attr(has(4)).finish()?)
}
