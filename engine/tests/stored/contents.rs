//! What the stored files hold: how it was written, how it is edited, and what must be read.

use h5glass::dataset::{AllocTime, DatasetAccess, Layout};
use h5glass::filters::{Filter, SZip, ScaleOffset};
use h5glass::plist::group_create::LinkCreationOrder;
use h5glass::types::{FixedAscii, Reference, TypeDescriptor, VarLenArray, VarLenUnicode};
use h5glass::{
    Dataset, Datatype, File, Group, H5Type, IndexType, IterationOrder, ObjectReference1, ObjectReference2,
    ReferencedObject, RegionReference, Result,
};
use ndarray::{Array2, s};

#[derive(Clone, Copy, Debug, PartialEq, H5Type)]
#[repr(u8)]
enum Phase {
    Solid = 1,
    Liquid = 4,
}

#[derive(Clone, Debug, PartialEq, H5Type)]
#[repr(C)]
struct Sample {
    position: [f32; 2],
    phase: Phase,
    is_valid: bool,
    code: FixedAscii<4>,
    note: VarLenUnicode,
    counts: VarLenArray<u16>,
}

fn samples() -> Vec<Sample> {
    let sample = |n: u16| Sample {
        position: [f32::from(n), -0.25],
        phase: [Phase::Solid, Phase::Liquid][usize::from(n % 2)],
        is_valid: n != 1,
        code: FixedAscii::from_ascii(&format!("c{n}")).unwrap(),
        note: "größe ".repeat(n.into()).parse().unwrap(),
        counts: VarLenArray::from_slice(&Vec::from_iter(0..n)),
    };
    (0..4).map(sample).collect()
}

fn grid() -> Array2<i32> {
    Array2::from_shape_fn((6, 16), |(row, column)| (row * 100 + column * 3) as i32 - 40)
}

fn filters() -> Vec<(&'static str, Vec<Filter>)> {
    vec![
        ("deflate", vec![Filter::shuffle(), Filter::deflate(6), Filter::fletcher32()]),
        ("szip", vec![Filter::szip(SZip::NearestNeighbor, 8)]),
        ("nbit", vec![Filter::nbit()]),
        ("scale_offset", vec![Filter::scale_offset(ScaleOffset::Integer(0))]),
        ("bzip2", vec![Filter::user(307, &[])]),
        ("lzf", vec![Filter::user(32000, &[])]),
        ("blosc", vec![Filter::user(32001, &[])]),
        ("lz4", vec![Filter::user(32004, &[])]),
        ("bitshuffle", vec![Filter::user(32008, &[0, 2])]),
        ("zfp", vec![Filter::user(32013, &[5, 0])]),
        ("zstd", vec![Filter::user(32015, &[])]),
    ]
}

const GRIDS: [&str; 9] =
    ["compact", "contiguous", "external", "single", "implicit", "fixed", "extensible", "btree", "virtual"];

/// The members of each crowded group, in the order of creation.
fn crowd(is_edited: bool) -> Vec<String> {
    let numbers: Vec<_> = if is_edited { (1..60).step_by(2).collect() } else { (0..20).collect() };
    numbers.iter().map(|number| format!("m{}", number * 7 % 61)).collect()
}

/// Looks for external storage beside the file.
fn open(file: &File, path: &str) -> Result<Dataset> {
    file.dataset_with(path, &DatasetAccess::build().efile_prefix("${ORIGIN}").finish()?)
}

fn sorted_members(group: &Group) -> Result<Vec<String>> {
    group.member_names_by(IndexType::Name, IterationOrder::Increasing)
}

/// `raw` names the file of the external dataset.
pub fn write(file: &File, raw: &str) -> Result<()> {
    let new = || file.new_dataset::<i32>().obj_track_times(false);
    let whole = [6, 16];
    let datasets = [
        new().shape(whole).layout(Layout::Compact),
        new().shape(whole),
        new().shape(whole).external(raw, 8, 384),
        new().shape(whole).chunk(whole).deflate(1),
        new().shape(whole).chunk([4, 8]).alloc_time(Some(AllocTime::Early)),
        new().shape(whole).chunk([4, 5]),
        new().shape((6.., 16)).chunk([1, 8]).fill_value(-7),
        new().shape((6.., 16..)).chunk([4, 5]).deflate(1),
    ];
    for (name, dataset) in GRIDS.iter().zip(datasets) {
        dataset.create(&*format!("layouts/{name}"))?.write(&grid())?;
    }
    new().shape(whole).virtual_map(".", "/layouts/fixed", whole, .., whole, ..).create("layouts/virtual")?;
    for (name, filters) in filters() {
        let dataset = new().shape(whole).chunk(whole).set_filters(&filters);
        dataset.create(&*format!("filters/{name}"))?.write(&grid())?;
    }

    file.commit_datatype("sample", &Datatype::from_type::<Sample>()?)?;
    file.new_dataset_builder().with_data(&samples()).create("samples")?;
    file.set_attr("samples", &samples())?;
    file.set_attr_str("title", "Messung Nº 1")?;
    file.link_soft("/layouts/compact", "soft")?;
    file.link_hard("/layouts/compact", "hard")?;

    let target = file.dataset("layouts/contiguous")?;
    file.set_attr("object", &[file.reference::<ObjectReference1>("layouts/contiguous")?])?;
    file.set_attr("revised_object", &[file.reference::<ObjectReference2>("layouts/contiguous")?])?;
    let region = target.region_reference(s![2, 1..3])?;
    let original = file.new_attr_builder().empty_as(TypeDescriptor::Reference(Reference::Region));
    original.create("region")?.write_scalar(&region)?;
    file.new_attr::<RegionReference>().create("revised_region")?.write_scalar(&region)?;

    let mut ordered = file.create_group_builder();
    ordered.gcpl().link_creation_order(LinkCreationOrder::Indexed);
    for group in [file.create_group("crowded")?, ordered.create("ordered")?] {
        for name in crowd(false) {
            group.link_soft("/samples", &name)?;
            group.set_attr_str(&name, &name)?;
        }
        // Too large for a block of the attributes' heap.
        group.set_attr("large", &[9_u8; 4100])?;
    }

    // Space that a commit used, for the lists of a file whose free space persists.
    file.new_dataset_builder().with_data(&[1_u8; 2500]).create("doomed")?;
    file.new_dataset_builder().with_data(&[2_u8; 2500]).create("kept")?;
    file.flush()?;
    file.unlink("doomed")
}

/// Grows, shrinks or frees each kind of structure.
pub fn edit(file: &File) -> Result<()> {
    for name in &GRIDS[..8] {
        open(file, &format!("layouts/{name}"))?.write_slice(&[77, 78], s![5, 14..])?;
    }
    for (name, _) in filters() {
        file.dataset(&format!("filters/{name}"))?.write_slice(&[77, 78], s![5, 14..])?;
    }
    file.dataset("layouts/extensible")?.resize([40, 16])?;
    file.dataset("layouts/extensible")?.write_slice(&[5], s![39, 15..])?;
    file.dataset("samples")?.write_slice(&samples()[3..], ..1)?;
    file.set_attr_str("title", "Messung Nº 2")?;
    file.unlink("hard")?;
    file.new_dataset_builder().with_data(&[3_u8; 2000]).create("added")?;
    for group in [file.group("crowded")?, file.group("ordered")?] {
        let (old, new) = (crowd(false), crowd(true));
        for name in old.iter().filter(|name| !new.contains(name)) {
            group.unlink(name)?;
            group.delete_attr(name)?;
        }
        for name in new.iter().filter(|name| !old.contains(name)) {
            group.link_soft("/samples", name)?;
            group.set_attr_str(name, name)?;
        }
    }
    Ok(())
}

pub fn check(file: &File, is_edited: bool) -> Result<()> {
    let (mut grid, mut rows) = (grid(), samples());
    if is_edited {
        (grid[[5, 14]], grid[[5, 15]], rows[0]) = (77, 78, rows[3].clone());
        assert_eq!(file.dataset("added")?.read_raw::<u8>()?, [3; 2000]);
        let last = file.dataset("layouts/extensible")?.read_slice_1d::<i32, _>(s![39, 14..])?;
        assert_eq!(last.to_vec(), [-7, 5]);
    }
    let filtered = filters().into_iter().map(|(name, _)| format!("filters/{name}"));
    for path in GRIDS.iter().map(|name| format!("layouts/{name}")).chain(filtered).chain(["soft".into()]) {
        assert_eq!(open(file, &path)?.read_slice_2d::<i32, _>(s![..6, ..])?, grid, "{path}");
    }
    assert_eq!(file.link_exists("hard"), !is_edited);
    assert_eq!(file.dataset("kept")?.read_raw::<u8>()?, [2; 2500]);
    assert!(file.committed_datatype("sample")?.as_datatype().is::<Sample>());
    assert_eq!(file.dataset("samples")?.read_raw::<Sample>()?, rows);
    assert_eq!(file.attr("samples")?.read_raw::<Sample>()?, samples());
    assert_eq!(file.attr("title")?.read_string()?, format!("Messung Nº {}", 1 + u8::from(is_edited)));

    let target = file.dataset("layouts/contiguous")?.loc_info()?.token;
    for object in [
        file.dereference(&file.attr("object")?.read_raw::<ObjectReference1>()?[0])?,
        file.dereference(&file.attr("revised_object")?.read_raw::<ObjectReference2>()?[0])?,
    ] {
        let ReferencedObject::Dataset(dataset) = object else { panic!("{object:?} is not a dataset") };
        assert_eq!(dataset.loc_info()?.token, target);
    }
    for name in ["region", "revised_region"] {
        let (dataset, space) = file.attr(name)?.read_scalar::<RegionReference>()?.dereference(file)?;
        let region = dataset.read_slice::<i32, _, ndarray::IxDyn>(space.get_selection()?)?;
        assert_eq!(Vec::from_iter(region), [163, 166]);
    }

    let mut names = crowd(is_edited);
    let ordered = file.group("ordered")?;
    assert_eq!(ordered.member_names_by(IndexType::CreationOrder, IterationOrder::Increasing)?, names);
    names.sort();
    for group in [file.group("crowded")?, ordered] {
        assert_eq!(sorted_members(&group)?, names);
        assert_eq!(group.attr_names()?[1..], names);
        assert_eq!(group.attr("large")?.read_raw::<u8>()?, [9; 4100]);
        for name in &names {
            assert_eq!(group.dataset(name)?.size(), 4);
            assert_eq!(group.attr(name)?.read_string()?, *name);
        }
    }
    Ok(())
}

/// Takes a small file from `done` steps to one more. Each changes many structures that are in use.
pub fn extend_journal(file: &File, done: i32) -> Result<()> {
    if done == 0 {
        file.new_dataset::<i32>().shape(0..).chunk(4).deflate(1).create("values")?;
        file.new_dataset::<VarLenUnicode>().shape(1).create("state")?;
    }
    file.dataset("values")?.append(&[3 * done, 3 * done + 1, 3 * done + 2])?;
    file.dataset("state")?.write_str(&format!("step {done}"))?;
    file.set_attr("steps", &[done + 1])?;
    (0..5).try_for_each(|link| file.link_soft("values", &format!("link {done}.{link}")))
}

pub fn check_journal(file: &File, steps: i32) -> Result<()> {
    assert_eq!(file.dataset("values")?.read_raw::<i32>()?, Vec::from_iter(0..3 * steps));
    assert_eq!(file.dataset("state")?.read_string()?, format!("step {}", steps - 1));
    assert_eq!(file.attr("steps")?.read_raw::<i32>()?, [steps]);
    let links = (0..5 * steps).map(|link| format!("link {}.{}", link / 5, link % 5));
    assert_eq!(sorted_members(file)?, Vec::from_iter(links.chain(["state".into(), "values".into()])));
    Ok(())
}
