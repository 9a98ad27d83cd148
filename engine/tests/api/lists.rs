use h5glass::dataset::{AllocTime, AttrCreationOrder, ChunkOpts, FillTime, Layout};
use h5glass::file::{FileSpaceStrategy, LibraryVersion, MetadataCacheConfig, Sizeof, SizeofInfo};
use h5glass::file::{SharedMessageIndex, SharedMessageType};
use h5glass::filters::{Filter, SZip};
use h5glass::plist::group_create::{LinkCreationOrder, LinkPhaseChange};
use h5glass::plist::{DatasetAccess, DatasetCreate, FileAccess, FileCreate, GroupCreate, PropertyListClass};
use h5glass::{File, Result};

use crate::assert_fails;

#[test]
fn values_out_of_range_are_refused() {
    assert_fails!(FileCreate::build().userblock(600).finish(), "600");
    assert_fails!(FileCreate::build().istore_k(0).finish(), "K");
    assert_fails!(FileCreate::build().sym_k(40_000, 4).finish(), "40000");
    assert_fails!(FileCreate::build().file_space_page_size(511).finish(), "511");
    assert_fails!(FileCreate::build().shared_mesg_phase_change(5, 7).finish(), "min_btree");
    assert_fails!(FileAccess::build().alignment(1, 0).finish(), "alignment");
    assert_fails!(
        FileAccess::build().libver_bounds(LibraryVersion::V112, LibraryVersion::V18).finish(),
        "V112"
    );
    assert_fails!(FileAccess::build().page_buffer_size(4096, 60, 60).finish(), "100%");
    assert_fails!(FileAccess::build().mdc_config(&MetadataCacheConfig::fixed(100)).finish(), "max_size");
    assert_fails!(FileAccess::build().direct_options(512, 512, 700).finish(), "multiple");
    assert_fails!(DatasetAccess::build().chunk_cache(1, 1, f64::NAN).finish(), "w0");
    assert_fails!(DatasetCreate::build().chunk((4, 0)).finish(), "[4, 0]");
    assert_fails!(DatasetCreate::build().chunk(4).deflate(10).finish(), "level");
    assert_fails!(DatasetCreate::build().chunk(4).szip(SZip::Entropy, 7).finish(), "even");
    assert_fails!(DatasetCreate::build().chunk(4).add_filter(70_000, &[]).finish(), "65535");
    assert_fails!(DatasetCreate::build().virtual_map("f", "d", 5, .., 6, ..).finish(), "5 elements");
    assert_fails!(GroupCreate::build().attr_phase_change(70_000, 1).finish(), "65535");
}

#[test]
fn a_failed_apply_changes_nothing() -> Result<()> {
    let mut list = FileCreate::build().userblock(512).finish()?;
    assert!(FileCreate::build().userblock(1024).istore_k(0).apply(&mut list).is_err());
    FileCreate::build().istore_k(9).apply(&mut list)?;
    assert_eq!((list.userblock(), list.istore_k()), (512, 9));
    assert!(list.is_class(PropertyListClass::ObjectCreate) && !list.is_class(PropertyListClass::FileAccess));
    Ok(())
}

#[test]
fn creation_lists_come_back_from_a_reopened_file() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("lists.h5");
    let file_list = FileCreate::build()
        .userblock(1024)
        .sizes(SizeofInfo { sizeof_addr: Sizeof::Bytes4, sizeof_size: Sizeof::Bytes8 })
        .sym_k(5, 6)
        .istore_k(7)
        .shared_mesg_indexes(&[SharedMessageIndex {
            message_types: SharedMessageType::ALL,
            min_message_size: 9,
        }])
        .shared_mesg_phase_change(20, 10)
        .link_creation_order(LinkCreationOrder::Indexed)
        .attr_phase_change(3, 2)
        .attr_creation_order(AttrCreationOrder::Indexed)
        .file_space_strategy(FileSpaceStrategy::FreeSpaceManager { paged: true, persist: true, threshold: 8 })
        .file_space_page_size(512)
        .finish()?;
    let group_list = GroupCreate::build()
        .link_phase_change(LinkPhaseChange { max_compact: 3, min_dense: 1 })
        .attr_creation_order(AttrCreationOrder::Tracked)
        .est_link_info(2, 30)
        .obj_track_times(false)
        .deflate(3)
        .finish()?;
    let file = File::with_options().set_fcpl(&file_list)?.create(&path)?;
    file.create_group_builder().set_gcpl(&group_list).create("group")?;
    let builder = file.new_dataset::<i16>().shape(10).chunk(4).shuffle().deflate(2).fill_value(-3.0);
    let builder = builder.alloc_time(Some(AllocTime::Early)).fill_time(FillTime::IfSet);
    builder.chunk_opts(ChunkOpts::DONT_FILTER_PARTIAL_CHUNKS).create("data")?;
    file.close()?;

    let file = File::open(&path)?;
    assert_eq!(file.fcpl()?, file_list);
    assert_eq!(format!("{:?}", file.group("group")?.gcpl()?), format!("{group_list:?}"));
    let list = file.dataset("data")?.dcpl()?;
    assert_eq!((list.layout(), list.chunk()), (Layout::Chunked, Some(vec![4])));
    assert_eq!(list.filters(), [Filter::Shuffle, Filter::Deflate(2)]);
    assert_eq!((list.alloc_time(), list.fill_time()), (AllocTime::Early, FillTime::IfSet));
    assert_eq!(list.chunk_opts(), Some(ChunkOpts::DONT_FILTER_PARTIAL_CHUNKS));
    assert_eq!(list.fill_value_as::<i64>(), Some(-3));
    Ok(())
}
