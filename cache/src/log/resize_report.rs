//! The text that `rpt_fcn_enabled` prints, in libhdf5's line shapes.

use crate::{Adaptation, Config, DecreaseMode};

/// `capacities` are those before and after the decision.
pub(crate) fn resize_report(
    config: &Config,
    decision: Adaptation,
    rate: f64,
    capacities: [usize; 2],
) -> String {
    let [old, new] =
        capacities.map(|size| format!("({size}/{})", (size as f64 * config.min_clean_fraction) as usize));
    let changed = |verb| format!("cache size {verb} from {old} to {new}.");
    let low = format!("hit rate ({rate:.6}) out of bounds low ({:.5}).", config.lower_hr_threshold);
    let upper = config.upper_hr_threshold;
    let (cause, effect) = match decision {
        Adaptation::NoChange => return format!("Auto cache resize -- no change. (hit rate = {rate:.6})\n"),
        Adaptation::FlashIncrease => {
            let threshold = (capacities[0] as f64 * config.flash_threshold) as usize;
            return format!(
                "flash cache resize(1) -- size threshold = {threshold}.\n    {}\n",
                changed("increased")
            );
        }
        Adaptation::Increase => (low, changed("increased")),
        Adaptation::AtMaxSize => (low, "cache already at maximum size so no change.".into()),
        Adaptation::NotFull => (low, "cache not full so no increase in size.".into()),
        Adaptation::AtMinSize => {
            (format!("hit rate ({rate:.6}) -- can't decrease."), "cache already at minimum size.".into())
        }
        Adaptation::Decrease => {
            let cause = match config.decr_mode {
                DecreaseMode::Threshold => format!("decrease by threshold.  HR = {rate:.6} > {upper:.5}"),
                DecreaseMode::AgeOut => format!("decrease by ageout.  HR = {rate:.6}"),
                _ => format!("decrease by ageout with threshold. HR = {rate:.6} > {upper:.5}"),
            };
            (cause, changed("decreased"))
        }
    };
    format!("Auto cache resize -- {cause}\n    {effect}\n")
}
