//! Edits real files, for `.ci/check-edits` to judge. It names the files in `H5GLASS_TEST_FILES`.

use std::collections::BTreeSet;
use std::path::Path;

use h5glass::types::TypeDescriptor;
use h5glass::{File, IndexType, IterationOrder, LinkType, LocationType, Result};

/// How many objects of a file to edit, and how many links and attributes to add to each.
const OBJECTS: usize = 40;
const NAMES: i64 = 20;

/// Returns the paths of the objects that were edited, and of the datasets that got one more row.
fn edit(path: &Path) -> Result<(Vec<String>, Vec<String>)> {
    let file = File::open_rw(path)?;
    let (mut edited, mut grown, mut seen, mut next) = (vec!["/".to_owned()], Vec::new(), BTreeSet::new(), 0);
    seen.insert(format!("{:?}", file.loc_info()?.token));
    while let Some(path) = edited.get(next).cloned() {
        next += 1;
        let object = file.object(&path)?;
        if object.loc_type()? == LocationType::Group {
            let group = file.group(&path)?;
            for (name, link) in group.links(IndexType::Name, IterationOrder::Increasing)? {
                let Ok(member) = group.loc_info_by_name(&name) else { continue };
                if link.link_type == LinkType::Hard
                    && edited.len() < OBJECTS
                    && seen.insert(format!("{:?}", member.token))
                {
                    edited.push(format!("{}/{name}", path.trim_end_matches('/')));
                }
            }
            (0..2 * NAMES).try_for_each(|number| group.link_soft("/edited", &format!("ours {number:02}")))?;
            (NAMES..2 * NAMES).try_for_each(|number| group.unlink(&format!("ours {number:02}")))?;
        } else if let Ok(dataset) = file.dataset(&path) {
            let is_integer = matches!(
                dataset.dtype()?.to_descriptor(),
                Ok(TypeDescriptor::Integer(_) | TypeDescriptor::Unsigned(_))
            );
            let (mut shape, grows) = (dataset.shape(), dataset.space()?.maxdims().first() == Some(&None));
            if is_integer && grows && dataset.is_chunked() && dataset.read_raw::<i64>().is_ok() {
                shape[0] = 1;
                // A filter that is only read refuses, and must leave the dataset as it was.
                match dataset.append(&ndarray::ArrayD::from_elem(shape, 1i8)) {
                    Ok(()) => grown.push(path.clone()),
                    Err(error) => assert!(error.to_string().contains("cannot be written"), "{error}"),
                }
            }
        }
        (0..2 * NAMES)
            .try_for_each(|number| object.set_attr(&format!("ours {number:02}"), &[number]).map(drop))?;
        (NAMES..2 * NAMES).try_for_each(|number| object.delete_attr(&format!("ours {number:02}")))?;
    }
    file.close().map(|()| (edited, grown))
}

#[test]
#[ignore = "needs a list of files, which it changes"]
fn edit_the_listed_files() -> Result<()> {
    let list = std::fs::read_to_string(
        std::env::var_os("H5GLASS_TEST_FILES").expect("H5GLASS_TEST_FILES names a list"),
    )?;
    assert!(!list.is_empty());
    for path in list.lines() {
        let outcome = edit(Path::new(path)).map_err(|error| error.to_string());
        std::fs::write(format!("{path}.edit"), serde_json::to_vec(&outcome).expect("JSON"))?;
    }
    Ok(())
}
