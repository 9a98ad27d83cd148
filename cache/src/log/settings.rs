//! A configuration as a list of named numbers, for the styles that print one.

use crate::Config;

#[derive(Clone, Copy)]
pub(super) enum Setting {
    Switch(bool),
    Whole(u64),
    Fraction(f64),
}

/// The settings in the order of the trace style's line.
pub(super) fn settings(config: &Config) -> [(&'static str, Setting); 26] {
    macro_rules! list {
        ($($field:ident: $variant:ident $(as $number:ty)?,)*) => {
            [$((stringify!($field), Setting::$variant(config.$field $(as $number)?)),)*]
        };
    }
    list![
        rpt_fcn_enabled: Switch,
        evictions_enabled: Switch,
        set_initial_size: Switch,
        initial_size: Whole as u64,
        min_clean_fraction: Fraction,
        max_size: Whole as u64,
        min_size: Whole as u64,
        epoch_length: Whole,
        incr_mode: Whole as u64,
        lower_hr_threshold: Fraction,
        increment: Fraction,
        flash_incr_mode: Whole as u64,
        flash_multiple: Fraction,
        flash_threshold: Fraction,
        apply_max_increment: Switch,
        max_increment: Whole as u64,
        decr_mode: Whole as u64,
        upper_hr_threshold: Fraction,
        decrement: Fraction,
        apply_max_decrement: Switch,
        max_decrement: Whole as u64,
        epochs_before_eviction: Whole as u64,
        apply_empty_reserve: Switch,
        empty_reserve: Fraction,
        dirty_bytes_threshold: Whole as u64,
        metadata_write_strategy: Whole as u64,
    ]
}
