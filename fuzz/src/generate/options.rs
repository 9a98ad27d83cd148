//! The settings of a file as a whole.

use std::sync::Arc;

use h5glass::file::{
    AttrCreationOrder, FileCreateBuilder, FileSpaceStrategy, LibraryVersion, LinkCreationOrder,
    SharedMessageIndex, SharedMessageType, Sizeof, SizeofInfo,
};
use h5glass::vfd::Core;
use h5glass::{File, Result};

use super::{Dice, Features};

/// A new file in memory, its bytes, and those of `allowed` that suit its format.
pub(super) fn create_file(dice: &mut Dice, allowed: Features) -> Result<(File, Arc<Core>, Features)> {
    use LibraryVersion::{Earliest, V18, V110, V112, V114, V200};
    let formats = [
        (Earliest, Features::empty(), Features::FORMAT_V18),
        (V18, Features::FORMAT_V18, Features::FORMAT_V110),
        (V110, Features::FORMAT_V110, Features::FORMAT_V200),
        (dice.pick(&[V112, V114]), Features::FORMAT_V200, Features::empty()),
        (V200, Features::FORMAT_V200, Features::empty()),
    ];
    let formats: Vec<_> = formats.into_iter().filter(|(_, needs, _)| allowed.contains(*needs)).collect();
    let (low, _, too_new) = dice.pick(&formats);
    // The low bound is a floor: some files mix old structures with what needs new ones.
    let mut features = if dice.one_in(4) { allowed } else { (allowed - too_new).consistent() };

    let (mut builder, bytes) = (File::with_options(), Arc::new(Core::new()));
    let block = dice.pick(&[0, 0, 0, 512]);
    let access = builder.fapl().custom_driver(bytes.clone()).libver_bounds(low, V200).threads(1);
    access.meta_block_size(block).small_data_block_size(block);
    let create = builder.fcpl().obj_track_times(false);
    if features.contains(Features::FILE_OPTIONS) {
        choose_geometry(dice, create, &mut features);
    }
    if features.contains(Features::SHARED_MESSAGES) && dice.one_in(5) {
        share_messages(dice, create);
    }
    if features.contains(Features::FORMAT_V18) && dice.one_in(4) {
        create.link_creation_order(dice.pick(&[LinkCreationOrder::Tracked, LinkCreationOrder::Indexed]));
        create.attr_creation_order(dice.pick(&[AttrCreationOrder::Tracked, AttrCreationOrder::Indexed]));
    }
    Ok((builder.create("")?, bytes, features))
}

fn choose_geometry(dice: &mut Dice, create: &mut FileCreateBuilder, features: &mut Features) {
    if dice.one_in(10) {
        create.userblock(512);
    }
    if dice.one_in(5) {
        let mut width = || dice.pick(&[Sizeof::Bytes4, Sizeof::Bytes8, Sizeof::Bytes4, Sizeof::Bytes2]);
        let sizes = SizeofInfo { sizeof_addr: width().max(Sizeof::Bytes4), sizeof_size: width() };
        if sizes.sizeof_size == Sizeof::Bytes2 {
            features.remove(Features::CROWDS);
        }
        // libhdf5 disagrees with itself about the width of a reference there.
        if sizes.sizeof_addr != Sizeof::Bytes8 {
            features.remove(Features::REFERENCES);
        }
        create.sizes(sizes);
    }
    // Small nodes give small files deep trees.
    if dice.one_in(2) {
        create.sym_k(dice.within(2..=4) as u32, dice.within(1..=3) as u32);
    }
    if dice.one_in(2) {
        create.istore_k(dice.within(2..=4) as u32);
    }
    if features.contains(Features::FORMAT_V110) && dice.one_in(4) {
        let (paged, persist) = (dice.one_in(3), !dice.one_in(3));
        let managed = FileSpaceStrategy::FreeSpaceManager { paged, persist, threshold: 1 };
        let strategies =
            [managed, managed, managed, FileSpaceStrategy::PageAggregation, FileSpaceStrategy::None];
        create.file_space_strategy(dice.pick(&strategies)).file_space_page_size(512);
    }
}

fn share_messages(dice: &mut Dice, create: &mut FileCreateBuilder) {
    let first = dice.pick(&[
        SharedMessageType::ALL,
        SharedMessageType::DATATYPE | SharedMessageType::ATTRIBUTE,
        SharedMessageType::SIMPLE_DATASPACE,
    ]);
    let kinds = [first, SharedMessageType::ALL - first].into_iter().filter(|kinds| !kinds.is_empty());
    let index = |message_types| SharedMessageIndex { message_types, min_message_size: 0 };
    create.shared_mesg_indexes(&kinds.map(index).collect::<Vec<_>>());
    let longest_list = dice.pick(&[6, 2, 0]);
    create.shared_mesg_phase_change(longest_list, longest_list / 2);
}
