//! At the same level, no common kind of data is over 5% larger than libhdf5 makes it.

use h5glass::{File, Result};

#[test]
fn chunks_are_as_small_as_libhdf5s_and_it_reads_them() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [theirs, ours] = ["theirs", "ours"].map(|name| folder.path().join(name));
    crate::run_script("sizes.py", "write", &theirs, &[]);
    let (copy, mut larger) = (File::create(&ours)?, Vec::new());
    for original in File::open(&theirs)?.datasets()? {
        let builder = copy.new_dataset_builder().set_dcpl(&original.dcpl()?).empty_as(&original.dtype()?);
        let (name, values) = (original.name(), original.read_values(..)?);
        let dataset = builder.shape(original.shape()).create(&*name)?;
        dataset.write_values(&values, ..)?;
        let (own, other) = (dataset.storage_size(), original.storage_size());
        if own > other + other / 20 && !name.starts_with("/random") {
            larger.push(format!("{name}: {own} against {other}"));
        }
    }
    assert!(copy.len() > 350 && larger.is_empty(), "{larger:#?}");
    copy.close()?;
    crate::run_script("sizes.py", "check", &ours, &[]);
    Ok(())
}
