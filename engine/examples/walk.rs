//! Lists any file, with the first elements of each dataset, without knowing its types.

use std::collections::HashSet;

use h5glass::{File, Group, IndexType, IterationOrder, LinkTarget, LocationToken, Result, SliceOrIndex};

fn walk(group: &Group, seen: &mut HashSet<LocationToken>) -> Result<()> {
    for link in group.stored_links(IndexType::Name, IterationOrder::Increasing)? {
        // Hard links can form cycles, and other links can lead nowhere.
        if !matches!(link.target, LinkTarget::Hard(token) if seen.insert(token)) {
            println!("{} -> {:?}", link.name.escape_ascii(), link.target);
            continue;
        }
        let object = group.object(&link.name)?;
        println!("{}, with attributes {:?}", object.name(), object.attr_names()?);
        if let Ok(dataset) = object.as_dataset() {
            let corner: Vec<SliceOrIndex> =
                dataset.shape().iter().map(|&size| (..size.min(2)).into()).collect();
            let values = dataset.read_values(h5glass::Hyperslab::from(corner))?;
            println!("  {:?} of {}: {values:?}", dataset.shape(), dataset.dtype()?);
        } else if let Ok(group) = object.as_group() {
            walk(&group, seen)?;
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let file = File::open(std::env::args_os().nth(1).ok_or("usage: walk FILE")?)?;
    walk(&file, &mut HashSet::from([file.loc_info()?.token]))
}
