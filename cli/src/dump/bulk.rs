//! Refuses to print for hours what a small file only declares.

use h5glass::{Dataset, Datatype, Result};

/// These take a few seconds to print.
const FEW_VALUES: usize = 1 << 25;
const MOST_VALUES_PER_BYTE: u64 = 100;

/// How many numbers and short strings one element prints as.
fn values_in(datatype: &Datatype) -> usize {
    if let Ok(members) = datatype.member_types() {
        return members.iter().fold(0, |sum, (_, member)| values_in(member).saturating_add(sum));
    }
    match (datatype.array_shape(), datatype.base()) {
        (Ok(shape), Ok(base)) => shape.into_iter().fold(values_in(&base), usize::saturating_mul),
        _ => datatype.size().div_ceil(16),
    }
}

/// Fails if the dataset's `count` elements are very many, and nearly all fill values or repeats.
pub fn check(dataset: &Dataset, datatype: &Datatype, count: usize) -> Result<()> {
    let values = count.saturating_mul(values_in(datatype).max(1));
    if values <= FEW_VALUES {
        return Ok(());
    }
    match dataset.storage_size() {
        stored if values as u64 / MOST_VALUES_PER_BYTE <= stored => Ok(()),
        stored => Err(format!(
            "{values} values from {stored} stored bytes are too many to print; --slice prints a part, and --all everything"
        )
        .into()),
    }
}
