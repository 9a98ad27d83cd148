//! Types, shapes and storage in a few words each.

use h5glass::datatype::{ByteOrder, TypeClass};
use h5glass::filters::Filter;
use h5glass::plist::dataset_create::Layout;
use h5glass::types::TypeDescriptor;
use h5glass::{Dataset, Datatype, Extents, LinkTarget, Result};

use crate::text::{Escaped, Quoted, listed};

pub const FLETCHER32: u16 = 3;
pub const SCALE_OFFSET: i32 = 6;
pub const BZIP2: i32 = 307;
pub const LZ4: i32 = 32004;
pub const BITSHUFFLE: i32 = 32008;
pub const BLOSC2: i32 = 32026;
pub const ZFP: i32 = 32013;
pub const ZSTD: i32 = 32015;

pub fn datatype(ty: &Datatype) -> Result<String> {
    let number = |kind: &str, significant: Option<(u16, u16)>| {
        let order = match ty.byte_order() {
            ByteOrder::BigEndian if ty.size() > 1 => " big-endian",
            ByteOrder::Vax => " VAX",
            _ => "",
        };
        let width = ty.size() as u64 * 8;
        match significant.filter(|&(_, precision)| u64::from(precision) != width) {
            Some((offset, precision)) => format!("{kind}{width}{order} ({precision} bits from bit {offset})"),
            None => format!("{kind}{width}{order}"),
        }
    };
    let charset = if ty.is_unicode() { "utf8" } else { "ascii" };
    Ok(match ty.class() {
        TypeClass::Integer => {
            let layout = ty.integer_layout()?;
            number(
                if layout.signed() { "int" } else { "uint" },
                Some((layout.bit_offset(), layout.bit_precision())),
            )
        }
        TypeClass::Float => {
            let layout = ty.float_layout()?;
            let is_brain = (ty.size(), layout.exponent_size()) == (2, 8);
            number(
                if is_brain { "bfloat" } else { "float" },
                Some((layout.bit_offset(), layout.bit_precision())),
            )
        }
        TypeClass::Bitfield => number("bitfield", None),
        TypeClass::Time => number("time", None),
        TypeClass::String if ty.is_variable_length() => format!("{charset} string"),
        TypeClass::String => format!("{charset} string({})", ty.size()),
        TypeClass::Opaque => format!("opaque({}, {})", ty.size(), Quoted(ty.opaque_tag()?)),
        TypeClass::Compound => {
            let member = |(name, ty): (&[u8], Datatype)| Ok(format!("{}: {}", Escaped(name), datatype(&ty)?));
            format!("{{{}}}", listed(ty.member_types()?.into_iter().map(member).collect::<Result<Vec<_>>>()?))
        }
        TypeClass::Enum if ty.to_descriptor().is_ok_and(|ty| ty == TypeDescriptor::Boolean) => "bool".into(),
        TypeClass::Enum => {
            let members =
                ty.enum_values()?.into_iter().map(|(name, value)| format!("{} = {value}", Escaped(name)));
            format!("enum {} {{{}}}", datatype(&ty.base()?)?, listed(members))
        }
        TypeClass::Array => format!("array({}; {})", datatype(&ty.base()?)?, listed(ty.array_shape()?)),
        TypeClass::VarLen => format!("vlen({})", datatype(&ty.base()?)?),
        TypeClass::Complex => format!("complex({})", datatype(&ty.base()?)?),
        _ => ty.to_string(),
    })
}

/// The shape, with each maximum that differs after a slash.
pub fn shape(extents: &Extents) -> String {
    let axis = |extent: &h5glass::Extent| match extent.max {
        Some(max) if max == extent.dim => max.to_string(),
        Some(max) => format!("{}/{max}", extent.dim),
        None => format!("{}/inf", extent.dim),
    };
    match extents {
        Extents::Null => "null".into(),
        Extents::Scalar => "scalar".into(),
        Extents::Simple(_) => format!("[{}]", listed(extents.iter().map(axis))),
    }
}

pub fn link(target: &LinkTarget) -> String {
    match target {
        LinkTarget::Soft(target) => format!("soft link to {}", Escaped(target)),
        LinkTarget::External { file, path } => {
            format!("external link to {} in {}", Escaped(path), Escaped(file))
        }
        LinkTarget::UserDefined { class, .. } => format!("user-defined link of class {class}"),
        _ => "hard link".into(),
    }
}

pub fn layout(layout: Layout) -> &'static str {
    match layout {
        Layout::Compact => "compact",
        Layout::Contiguous => "contiguous",
        Layout::Chunked => "chunked",
        Layout::Virtual => "virtual",
    }
}

pub fn filter(filter: &Filter) -> String {
    let name = match (filter.id(), filter) {
        (_, Filter::Deflate(level)) => return format!("deflate={level}"),
        (2, _) => "shuffle",
        (3, _) => "fletcher32",
        (4, _) => "szip",
        (5, _) => "nbit",
        (SCALE_OFFSET, _) => "scaleoffset",
        (305, _) => "lzo",
        (BZIP2, _) => "bzip2",
        (32000, _) => "lzf",
        (32001, _) => "blosc",
        (LZ4, _) => "lz4",
        (BITSHUFFLE, _) => "bitshuffle",
        (ZFP, _) => "zfp",
        (ZSTD, _) => "zstd",
        (32020, _) => "vbz",
        (32022, _) => "bitgroom",
        (32023, _) => "bitround",
        (BLOSC2, _) => "blosc2",
        (id, _) => return format!("filter {id}"),
    };
    name.into()
}

/// A dataset's type and shape, and how it is stored if that is not simply contiguous.
pub fn dataset(dataset: &Dataset) -> Result<String> {
    let creation = dataset.dcpl()?;
    let mut words = vec![datatype(&dataset.dtype()?)?, shape(&dataset.space()?.extents()?)];
    let files = listed(creation.named_files().into_iter().map(Quoted));
    match (creation.chunk(), creation.layout()) {
        (Some(chunk), _) => words.push(format!("chunks {chunk:?}")),
        (_, Layout::Contiguous) if files.is_empty() => {}
        (_, Layout::Contiguous) => words.push(format!("external in {files}")),
        (_, other) if files.is_empty() => words.push(layout(other).into()),
        (_, other) => words.push(format!("{} from {files}", layout(other))),
    }
    words.extend(creation.has_filters().then(|| listed(creation.filters().iter().map(filter))));
    Ok(words.join("  "))
}
