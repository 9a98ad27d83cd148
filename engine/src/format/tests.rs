//! The main parsers on bytes that are laid out from the specification, with each field named.

use std::sync::Arc;

use super::datatype::{Charset, Class, Member, Padding, Text};
use super::fill::{Allocate, Fill, FillValue, WriteFill};
use super::header::{ChunkPlace, HeaderChunk};
use super::layout::{IndexKind, Layout};
use super::link::{Link, Target};
use super::message::MessageType;
use super::*;

/// The narrowest fields keep the listings short.
const SIZES: Sizes = Sizes { offset: 2, length: 2 };
const OLDEST: Bounds = Bounds { low: Release::Earliest, high: Release::V200 };
const NEWEST: Bounds = Bounds { low: Release::V200, high: Release::V200 };

/// Joins fields of the form `name=value`. A value is hexadecimal bytes in the file's order, or `'text'`.
fn bytes(listing: &str) -> Vec<u8> {
    let field = |field: &str| match field.split_once('=').unwrap().1 {
        text if text.starts_with('\'') => text.trim_matches('\'').into(),
        hex => Vec::from_iter(
            (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()),
        ),
    };
    listing.split_whitespace().flat_map(field).collect()
}

/// Decodes a message, which must encode to the same bytes, and be refused if it is cut short.
#[track_caller]
fn message<T>(
    listing: &str,
    decode: impl Fn(&[u8]) -> crate::Result<T>,
    encode: impl Fn(&T) -> Vec<u8>,
) -> T {
    let (body, value) = (bytes(listing), decode(&bytes(listing)).unwrap());
    assert_eq!(encode(&value), body);
    assert!((0..body.len()).all(|len| decode(&body[..len]).is_err()));
    value
}

/// Decodes a structure, which must encode to the same bytes. Its checksum is left out of the listing.
#[track_caller]
fn structure<T: Structure>(listing: &str, args: T::Args) -> T {
    let (mut image, mut again) = (bytes(listing), Vec::new());
    image.resize(image.len().max(T::first_len(args, SIZES) as usize), 0);
    image.resize(T::full_len(&image, args, SIZES).unwrap() as usize, 0);
    T::seal(&image, args, SIZES).apply(&mut image);
    let value = T::decode(image.clone(), args, SIZES).unwrap();
    value.write_image(SIZES, &mut again);
    assert_eq!(again, image);
    value
}

#[test]
fn superblocks() {
    let old: superblock::Superblock = structure(
        "signature=894844460d0a1a0a version=00 free_space_version=00 root_entry_version=00 reserved=00
         shared_version=00 offsets=02 lengths=02 reserved=00 leaf_k=0500 internal_k=1100 flags=00000000
         base=0002 free_space=ffff end=000a driver_info=ffff
         root_name=0000 root_header=6000 cache_type=01000000 reserved=00000000 tree=8800 heap=a802",
        (),
    );
    assert_eq!((old.base, old.end, old.root, old.sizes), (512, 2048, Address(0x60), SIZES));
    assert_eq!((old.fan_outs.symbol_leaf, old.fan_outs.group), (5, 17));
    let new: superblock::Superblock = structure(
        "signature=894844460d0a1a0a version=03 offsets=02 lengths=02 flags=05
         base=0000 extension=3000 end=0008 root=6000",
        (),
    );
    assert_eq!((new.extension, new.end, new.root), (Address(0x30), 2048, Address(0x60)));
    assert_eq!(new.status, superblock::Status::WRITE | superblock::Status::SWMR_WRITE);
}

#[test]
fn object_headers() {
    let old = "version=01 reserved=00 messages=0200 links=03000000 size=18000000 padding=00000000
               type=0d00 size=0800 flags=00 reserved=000000 comment='seven..' nul=00
               type=0000 size=0000 flags=00 reserved=000000";
    let new = "signature='OHDR' version=02 flags=14 max_compact=0400 min_dense=0200 size=10
               type=0d size=0800 flags=00 order=0700 comment='seven..' nul=00 gap=0000";
    let [old, new] = [old, new].map(|listing| structure::<HeaderChunk>(listing, ChunkPlace::First));
    assert_eq!((old.prefix.unwrap().links, old.stored_nulls), (3, Some(1)));
    assert_eq!((new.prefix.unwrap().attribute_phase.max_compact, new.room()), (4, 2));
    for (chunk, order) in [(old, 0), (new, 7)] {
        let messages = Vec::from_iter(chunk.messages.iter().map(|it| (it.kind, it.order, it.body)));
        assert_eq!(messages, [(MessageType::COMMENT, order, &b"seven..\0"[..])]);
    }
}

#[test]
fn datatypes() {
    let ty = |listing, bounds| {
        message(
            listing,
            |body| Type::decode(body, SIZES),
            |ty| Arc::new(ty.clone()).encode_shared(bounds).unwrap().to_vec(),
        )
    };
    let float = "version_and_class=11 order_and_normalization=20 sign_at=1f reserved=00 size=04000000 offset=0000
                 precision=2000 exponent_at=17 exponent_bits=08 mantissa_at=00 mantissa_bits=17 bias=7f000000";
    assert_eq!(ty(float, OLDEST), Type::ieee(4, 8));
    let compound = "version_and_class=36 members=0200 reserved=00 size=09000000
        name='n' nul=00 offset=00 version_and_class=10 signed=080000 size=02000000 offset=0000 precision=1000
        name='s' nul=00 offset=04 version_and_class=13 charset_and_padding=120000 size=05000000";
    let text =
        Type { size: 5, class: Class::String(Text { padding: Padding::Space, charset: Charset::Utf8 }) };
    let member = |name: &str, offset, ty| Member { name: name.into(), offset, ty };
    let members = vec![member("n", 0, Type::integer(2, true)), member("s", 4, text)];
    let v18 = Bounds { low: Release::V18, ..NEWEST };
    assert_eq!(ty(compound, v18), Type { size: 9, class: Class::Compound(members) });
}

#[test]
fn dataspaces() {
    for (listing, bounds) in [
        ("version=01 rank=02 flags=01 reserved=0000000000 dim=0300 dim=0500 max=0300 max=0001", OLDEST),
        ("version=02 rank=02 flags=01 class=01 dim=0300 dim=0500 max=0300 max=0001", NEWEST),
    ] {
        let space =
            message(listing, |body| Space::decode(body, SIZES), |it| it.encode(SIZES, bounds).unwrap());
        assert_eq!((&space.dims[..], &space.max[..], space.null), (&[3, 5][..], &[3, 256][..], false));
    }
    assert!(Space::decode(&bytes("version=02 rank=00 flags=00 class=02"), SIZES).unwrap().null);
    assert!(Space::decode(&bytes("version=02 rank=01 flags=01 class=01 dim=0300 max=0200"), SIZES).is_err());
}

#[test]
fn layouts() {
    let layout = |listing| message(listing, |body| Layout::decode(body, SIZES), |it| it.encode(SIZES));
    assert_eq!(layout("version=03 class=00 size=0200 data=0709"), Layout::Compact(vec![7, 9]));
    let contiguous = Layout::Contiguous { address: Address::NONE, len: Some(24) };
    assert_eq!(layout("version=03 class=01 address=ffff size=1800"), contiguous);
    let mappings = HeapId { collection: Address(0x800), index: 1 };
    assert_eq!(layout("version=04 class=03 collection=0008 index=01000000"), Layout::Virtual(mappings));
    let head = "version=04 class=02 flags=02 rank=02 width=02 dim=2c01 element=0800";
    let single = format!("{head} index=01 size=4000 filter_mask=02000000 address=0008");
    for (listing, index) in [
        ("version=03 class=02 rank=02 address=0008 dim=2c010000 element=08000000", IndexKind::BTree1),
        (&single, IndexKind::Single(Some((64, 2)))),
    ] {
        let Layout::Chunked(it) = layout(listing) else { panic!("{listing} is not chunked") };
        assert_eq!(
            (&it.dims[..], it.element_len, it.index, it.address),
            (&[300][..], 8, index, Address(0x800))
        );
    }
}

#[test]
fn links() {
    let link = |listing| message(listing, |body| Link::decode(body, SIZES), |it| it.borrowed().encode(SIZES));
    let hard = link("version=01 flags=14 order=0900000000000000 charset=01 length=02 name='ø' address=6000");
    assert_eq!(
        hard,
        Link { name: "ø".into(), utf8: true, order: Some(9), target: Target::Hard(Address(0x60)) }
    );
    let external = "version=01 flags=08 class=40 length=01 name='e' size=0500
                    version=00 file='f' nul=00 path='/' nul=00";
    assert_eq!(link(external).target, Target::External { file: "f".into(), path: "/".into() });
    assert_eq!(
        link("version=01 flags=08 class=01 length=01 name='s' size=0200 path='/a'").target,
        Target::Soft("/a".into())
    );
}

#[test]
fn attributes() {
    let old = "version=01 reserved=00 name_size=0200 type_size=0100 space_size=0200 name='a' nul=00 padding=000000000000
               type=11 padding=00000000000000 space=2222 padding=000000000000 data=07";
    let new = "version=03 flags=01 name_size=0200 type_size=0100 space_size=0200 charset=01
               name='a' nul=00 type=11 space=2222 data=07";
    for (body, is_new) in [(bytes(old), false), (bytes(new), true)] {
        let it = attribute::AttributeMessage::decode(&body).unwrap();
        assert_eq!(
            [it.name, it.datatype.body, it.dataspace.body, it.data],
            [&b"a"[..], &[0x11], &[0x22; 2], &[7]]
        );
        assert_eq!((it.utf8, it.datatype.shared, it.dataspace.shared), (is_new, is_new, false));
        assert_eq!(it.encode(OLDEST, 1).unwrap(), body);
    }
}

#[test]
fn pipelines() {
    let old = "version=01 filters=01 reserved=000000000000 id=007d name_size=0800 flags=0100 values=0100
               name='lzf' padding=0000000000 value=04000000 padding=00000000";
    let new =
        "version=02 filters=02 id=007d name_size=0400 flags=0100 values=0100 name='lzf' nul=00 value=04000000
               id=0300 flags=0000 values=0000";
    let lzf = pipeline::Stage { id: 32000, optional: true, name: "lzf".into(), params: vec![4] };
    let both = [lzf, pipeline::Stage { id: 3, optional: false, name: vec![], params: vec![] }];
    assert_eq!(message(old, pipeline::decode, |it| pipeline::encode(it, OLDEST).unwrap()), both[..1]);
    assert_eq!(message(new, pipeline::decode, |it| pipeline::encode(it, NEWEST).unwrap()), both);
}

#[test]
fn fill_values() {
    let set =
        Fill { allocate: Allocate::ByChunk, write: WriteFill::IfSet, value: FillValue::Set(vec![7, 0]) };
    let old = "version=02 allocate=03 write=02 defined=01 size=02000000 value=0700";
    assert_eq!(message(old, Fill::decode, |it| it.encode(OLDEST)), set);
    assert_eq!(
        message("version=03 flags=2b size=02000000 value=0700", Fill::decode, |it| it.encode(NEWEST)),
        set
    );
    assert_eq!(
        message("version=03 flags=15", Fill::decode, |it| it.encode(NEWEST)).value,
        FillValue::Undefined
    );
}

#[test]
fn b_trees() {
    let node: btree1::Node = structure(
        "signature='TREE' type=00 level=01 entries=0200 left=ffff right=0009
         key=0000 child=0004 key=0800 child=0005 key=1000",
        btree1::NodeShape { indexes: btree1::Indexes::Names, key_len: 2, capacity: 4 },
    );
    assert_eq!((node.level, node.left, node.right), (1, Address::NONE, Address(0x900)));
    assert_eq!((&node.children[..], node.last_key()), (&[Address(0x400), Address(0x500)][..], &[16, 0][..]));

    let header: btree2::Header = structure(
        "signature='BTHD' version=00 type=05 node_size=00020000 record_size=0b00 depth=0100
         split_percent=64 merge_percent=28 root=0004 root_records=0100 total_records=3200",
        (),
    );
    assert_eq!((header.root, header.total.0, header.level(0, SIZES).capacity), (Address(0x400), 50, 45));
    let root: btree2::Node = structure(
        "signature='BTIN' version=00 type=05 hash=01020304 heap_id=00160000000c00
         child=0006 records=18 child=0008 records=19",
        (header.level(1, SIZES), 1),
    );
    assert_eq!(
        Vec::from_iter(root.children.iter().map(|it| (it.address.0, it.count))),
        [(0x600, 24), (0x800, 25)]
    );
    assert_eq!((&root.record(0)[..4], root.pointer(header.root).total), (&[1, 2, 3, 4][..], 50));
}

#[test]
fn heaps() {
    let listing = "signature='HEAP' version=00 reserved=000000 size=5800 first_free=1000 data=c802";
    let local: local_heap::LocalHeapHeader = structure(listing, ());
    assert_eq!((local.len.0, local.first_free.0, local.data), (88, 16, Address(0x2c8)));

    let global: global_heap::Collection = structure(
        "signature='GCOL' version=01 reserved=000000 size=0010 padding=000000000000
         index=0200 references=0000 reserved=00000000 size=0500 padding=000000000000 data='alpha' padding=000000
         index=0000 references=0000 reserved=00000000 free_size=d80f",
        0,
    );
    assert_eq!((global.object(1), global.object(2), global.room()), (None, Some(&b"alpha"[..]), Some(4040)));

    let fractal: fractal_heap::FractalHeapHeader = structure(
        "signature='FRHP' version=00 id_size=0700 filters_size=0000 flags=02 max_managed_size=00100000
         next_huge_id=0000 huge_tree=ffff free_bytes=6401 free_space=0003 managed_space=0002 allocated=0002
         iterator=0000 managed_count=0900 huge_bytes=0000 huge_count=0000 tiny_bytes=0000 tiny_count=0000
         width=0400 first_block=0002 max_direct=0080 offset_bits=2000 first_root_rows=0100 root=0008 root_rows=0000",
        (),
    );
    assert_eq!(
        (fractal.managed_count.0, fractal.free_space, fractal.root),
        (9, Address(0x300), Address(0x800))
    );
    assert_eq!((fractal.offset_width(), fractal.length_width(), fractal.direct_rows()), (4, 2, 8));
    assert_eq!([0, 2047, 2048, 4096].map(|offset| fractal.row_of(offset)), [0, 0, 1, 2]);
}
