//! The list for creating a file.

use h5glass::plist::file_create::{
    FileSpaceStrategy, LinkPhaseChange, SharedMessageIndex, SharedMessageType, SizeofInfo,
};
use h5glass::plist::{FileCreate, FileCreateBuilder, GroupCreate};

use super::{GroupValues, H5P_CLS_FILE_CREATE_ID_g, List, ObjectValues, read, replace};
use crate::c::Numbered;
use crate::prelude::*;

/// `H5F_fspace_strategy_t`.
const FREE_LISTS: c_int = 0;
const PAGES: c_int = 1;
const BLOCKS: c_int = 2;
const END_OF_FILE: c_int = 3;

const MOST_INDEXES: usize = 8;

section! {
    FileValues of H5P_CLS_FILE_CREATE_ID_g, checked by |it: &FileValues| -> Result<_> { Ok(it.builder()?.finish()?) } => {
        user_block: u64 = 0,
        widths: [usize; 2] = [8, 8],
        symbol_ranks: [c_uint; 2] = [16, 4],
        chunk_rank: c_uint = 32,
        index_count: c_uint = 0,
        /// The types and the least size of each index's messages.
        indexes: [[c_uint; 2]; MOST_INDEXES] = [[0, 250]; _],
        most_listed: c_uint = 50,
        fewest_in_tree: c_uint = 40,
        page_size: u64 = 4096,
        strategy: c_int = FREE_LISTS,
        persists: bool = false,
        threshold: u64 = 1,
        /// Only in a list that comes from a file.
        superblock_version: c_uint = 0,
    }
}

accessors! { FileValues:
    H5Pset_userblock H5Pget_userblock(user_block: u64);
    H5Pset_istore_k H5Pget_istore_k(chunk_rank: c_uint);
    H5Pset_shared_mesg_nindexes H5Pget_shared_mesg_nindexes(index_count: c_uint) if index_count as usize <= MOST_INDEXES;
    H5Pset_shared_mesg_phase_change H5Pget_shared_mesg_phase_change(most_listed: c_uint, fewest_in_tree: c_uint);
    H5Pset_file_space_page_size H5Pget_file_space_page_size(page_size: u64);
}

impl FileValues {
    fn builder(&self) -> Result<FileCreateBuilder> {
        let index = |&[types, min_message_size]: &[c_uint; 2]| SharedMessageIndex {
            message_types: SharedMessageType::from_bits_retain(types),
            min_message_size,
        };
        let (persist, threshold, mut builder) = (self.persists, self.threshold, FileCreate::build());
        builder
            .userblock(self.user_block)
            .sizes(SizeofInfo {
                sizeof_addr: self.widths[0].try_into()?,
                sizeof_size: self.widths[1].try_into()?,
            })
            .sym_k(self.symbol_ranks[0], self.symbol_ranks[1])
            .istore_k(self.chunk_rank)
            .shared_mesg_indexes(&Vec::from_iter(
                self.indexes.iter().take(self.index_count as usize).map(index),
            ))
            .shared_mesg_phase_change(self.most_listed, self.fewest_in_tree)
            .file_space_page_size(self.page_size)
            .file_space_strategy(match self.strategy {
                FREE_LISTS | PAGES => {
                    FileSpaceStrategy::FreeSpaceManager { paged: self.strategy == PAGES, persist, threshold }
                }
                BLOCKS => FileSpaceStrategy::PageAggregation,
                END_OF_FILE => FileSpaceStrategy::None,
                other => return Err(bad_value!("{other} is no strategy")),
            });
        Ok(builder)
    }
}

pub(crate) fn file_create(id: Id) -> Result<FileCreate> {
    let (mut builder, object) = (read::<FileValues>(id)?.builder()?, read::<ObjectValues>(id)?);
    let group = read::<GroupValues>(id)?;
    builder
        .obj_track_times(object.tracks_times)
        .attr_creation_order(Numbered::from_c(object.attribute_order)?)
        .attr_phase_change(object.most_compact, object.fewest_dense)
        .link_creation_order(Numbered::from_c(group.link_order)?)
        .link_phase_change(LinkPhaseChange {
            max_compact: group.most_compact,
            min_dense: group.fewest_dense,
        });
    Ok(builder.finish()?)
}

/// `root` is the root group's list.
pub(crate) fn of_file_create(list: &FileCreate, root: &GroupCreate, superblock_version: u8) -> Result<Id> {
    let (sizes, ranks, phase) = (list.sizes(), list.sym_k(), list.shared_mesg_phase_change());
    let (strategy, persists, threshold) = match list.file_space_strategy() {
        FileSpaceStrategy::FreeSpaceManager { paged, persist, threshold } => {
            (paged.into(), persist, threshold)
        }
        FileSpaceStrategy::PageAggregation => (BLOCKS, false, 1),
        FileSpaceStrategy::None => (END_OF_FILE, false, 1),
    };
    let (mut indexes, stored) = (FileValues::default().indexes, list.shared_mesg_indexes());
    indexes
        .iter_mut()
        .zip(&stored)
        .for_each(|(index, it)| *index = [it.message_types.bits(), it.min_message_size]);
    let values = FileValues {
        user_block: list.userblock(),
        widths: [sizes.sizeof_addr.into(), sizes.sizeof_size.into()],
        symbol_ranks: [ranks.tree_rank, ranks.node_size],
        chunk_rank: list.istore_k(),
        index_count: stored.len() as c_uint,
        indexes,
        most_listed: phase.max_list,
        fewest_in_tree: phase.min_btree,
        page_size: list.file_space_page_size(),
        strategy,
        persists,
        threshold,
        superblock_version: superblock_version.into(),
    };
    Ok(ids::register(List::of(H5P_CLS_FILE_CREATE_ID_g)?.with_group(root).with(values)))
}

/// A zero leaves its value as it is.
fn unless_zero<T: Copy + Default + PartialEq>(values: &mut [T; 2], given: [T; 2]) -> Result<()> {
    values
        .iter_mut()
        .zip(given)
        .filter(|(_, given)| *given != T::default())
        .for_each(|(value, given)| *value = given);
    Ok(())
}

fn give_both<T>(places: [Out<T>; 2], values: [T; 2]) {
    places.iter().zip(values).for_each(|(place, value)| place.set(value));
}

#[api(PropertyList, CantSet)]
fn H5Pset_sizes(list: Id, address: usize, length: usize) -> Result<()> {
    replace(list, |values: &mut FileValues| unless_zero(&mut values.widths, [address, length]))
}

#[api(PropertyList, CantGet)]
fn H5Pget_sizes(list: Id, address: Out<usize>, length: Out<usize>) -> Result<()> {
    read::<FileValues>(list).map(|values| give_both([address, length], values.widths))
}

#[api(PropertyList, CantSet)]
fn H5Pset_sym_k(list: Id, tree: c_uint, leaf: c_uint) -> Result<()> {
    replace(list, |values: &mut FileValues| unless_zero(&mut values.symbol_ranks, [tree, leaf]))
}

#[api(PropertyList, CantGet)]
fn H5Pget_sym_k(list: Id, tree: Out<c_uint>, leaf: Out<c_uint>) -> Result<()> {
    read::<FileValues>(list).map(|values| give_both([tree, leaf], values.symbol_ranks))
}

fn index_in(values: &FileValues, index: c_uint) -> Result<usize> {
    if index < values.index_count {
        Ok(index as usize)
    } else {
        Err(bad_value!("the list has no index {index}"))
    }
}

#[api(PropertyList, CantSet)]
fn H5Pset_shared_mesg_index(list: Id, index: c_uint, types: c_uint, least_size: c_uint) -> Result<()> {
    replace(list, |values: &mut FileValues| {
        index_in(values, index).map(|at| values.indexes[at] = [types, least_size])
    })
}

#[api(PropertyList, CantGet)]
fn H5Pget_shared_mesg_index(
    list: Id,
    index: c_uint,
    types: Out<c_uint>,
    least_size: Out<c_uint>,
) -> Result<()> {
    let values = read::<FileValues>(list)?;
    index_in(&values, index).map(|at| give_both([types, least_size], values.indexes[at]))
}

#[api(PropertyList, CantSet)]
fn H5Pset_file_space_strategy(list: Id, strategy: c_int, persists: bool, threshold: u64) -> Result<()> {
    replace(list, |values: &mut FileValues| {
        values.strategy = strategy;
        if let FREE_LISTS | PAGES = strategy {
            (values.persists, values.threshold) = (persists, threshold);
        }
        Ok(())
    })
}

#[api(PropertyList, CantGet)]
fn H5Pget_file_space_strategy(
    list: Id,
    strategy: Out<c_int>,
    persists: Out<bool>,
    threshold: Out<u64>,
) -> Result<()> {
    let values = read::<FileValues>(list)?;
    strategy.set(values.strategy);
    persists.set(values.persists);
    threshold.set(values.threshold);
    Ok(())
}

/// The strategies of `H5F_file_space_type_t`, from 1 on, and whether each persists.
const OLD_STRATEGIES: [(c_int, bool); 4] =
    [(FREE_LISTS, true), (FREE_LISTS, false), (BLOCKS, false), (END_OF_FILE, false)];

#[api(PropertyList, CantSet)]
fn H5Pset_file_space(list: Id, strategy: c_uint, threshold: u64) -> Result<()> {
    let old = read::<FileValues>(list)?;
    let chosen = strategy
        .checked_sub(1)
        .map_or(Some(&(old.strategy, old.persists)).copied(), |at| OLD_STRATEGIES.get(at as usize).copied());
    let (strategy, persists) = chosen.ok_or_else(|| bad_value!("{strategy} is no strategy"))?;
    H5Pset_file_space_strategy(
        list,
        strategy,
        persists,
        if threshold == 0 { old.threshold } else { threshold },
    )
}

#[api(PropertyList, CantGet)]
fn H5Pget_file_space(list: Id, strategy: Out<c_uint>, threshold: Out<u64>) -> Result<()> {
    let values = read::<FileValues>(list)?;
    let found = OLD_STRATEGIES
        .iter()
        .position(|&it| it == (values.strategy, values.persists && values.strategy == FREE_LISTS));
    strategy.set(found.ok_or_else(|| bad_value!("this function has no number for pages"))? as c_uint + 1);
    threshold.set(values.threshold);
    Ok(())
}

/// All but the superblock have only one version.
#[api(PropertyList, CantGet)]
fn H5Pget_version(
    list: Id,
    superblock: Out<c_uint>,
    free_list: Out<c_uint>,
    table: Out<c_uint>,
    shared: Out<c_uint>,
) -> Result<()> {
    superblock.set(read::<FileValues>(list)?.superblock_version);
    [free_list, table, shared].iter().for_each(|version| version.set(0));
    Ok(())
}
