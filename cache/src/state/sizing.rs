//! Adapting the capacity to the hit rate and to large entries.

use std::io::Write;

use super::State;
use super::scans::Scans;
use crate::{Adaptation, Config, DecreaseMode, Event, FlashMode, IncreaseMode, Result};

pub(crate) struct Sizing {
    pub config: Config,
    pub capacity: usize,
    pub min_clean: usize,
    /// Whether an arrival has used up the empty space since the cache last grew.
    pub is_full: bool,
    /// The number of the current epoch.
    pub epoch: u64,
    /// The epoch in which the settings took effect.
    first_epoch: u64,
    accesses: u64,
    hits: u64,
}

fn scale(size: usize, factor: f64) -> usize {
    (size as f64 * factor) as usize
}

impl Sizing {
    pub fn new() -> Self {
        let config = Config::default();
        let capacity = config.initial_size;
        Self {
            config,
            capacity,
            min_clean: 0,
            is_full: false,
            epoch: 0,
            first_epoch: 0,
            accesses: 0,
            hits: 0,
        }
    }

    /// Returns true if this access ends the epoch.
    #[inline]
    pub fn count_access(&mut self, is_hit: bool) -> bool {
        self.hits += u64::from(is_hit);
        self.accesses += 1;
        self.accesses >= self.config.epoch_length && self.is_adaptive()
    }

    fn is_adaptive(&self) -> bool {
        self.config.incr_mode != IncreaseMode::Off || self.config.decr_mode != DecreaseMode::Off
    }

    pub fn hit_rate(&self) -> f64 {
        self.hits as f64 / self.accesses.max(1) as f64
    }

    pub fn reset_hit_rate(&mut self) {
        (self.hits, self.accesses) = (0, 0);
    }

    fn set_capacity(&mut self, capacity: usize) {
        self.capacity = capacity;
        self.min_clean = scale(capacity, self.config.min_clean_fraction);
    }

    fn max_increment(&self) -> usize {
        if self.config.apply_max_increment { self.config.max_increment } else { usize::MAX }
    }

    fn max_decrement(&self) -> usize {
        if self.config.apply_max_decrement { self.config.max_decrement } else { usize::MAX }
    }

    fn grow(&mut self, is_scan: bool) -> (Adaptation, usize) {
        let Self { config, capacity, .. } = *self;
        if capacity >= config.max_size {
            return (Adaptation::AtMaxSize, capacity);
        }
        if is_scan {
            return (Adaptation::NoChange, capacity);
        }
        if !std::mem::take(&mut self.is_full) {
            return (Adaptation::NotFull, capacity);
        }
        let limit = config.max_size.min(capacity.saturating_add(self.max_increment()));
        (Adaptation::Increase, scale(capacity, config.increment).min(limit))
    }

    fn shrink_towards(&self, wanted: usize) -> (Adaptation, usize) {
        let limit = self.config.min_size.max(self.capacity.saturating_sub(self.max_decrement()));
        match wanted.max(limit) {
            smaller if smaller < self.capacity => (Adaptation::Decrease, smaller),
            _ => (Adaptation::NoChange, self.capacity),
        }
    }
}

impl State {
    pub fn set_config(&mut self, config: Config) -> Result<()> {
        let result = config.validate();
        if result.is_ok() {
            let sizing = &mut self.sizing;
            let wanted = if config.set_initial_size { config.initial_size } else { sizing.capacity };
            sizing.config = config;
            sizing.set_capacity(wanted.clamp(config.min_size, config.max_size));
            sizing.first_epoch = sizing.epoch;
            sizing.reset_hit_rate();
        }
        self.sinks.report(result.is_ok(), || Event::SetConfig(Box::new(config)));
        result
    }

    #[cold]
    pub(super) fn end_epoch(&mut self) {
        let Sizing { config, capacity, .. } = self.sizing;
        let hit_rate = self.sizing.hit_rate();
        let is_scan = self.scans.as_mut().is_some_and(Scans::take_is_scan);
        let shrinks = match config.decr_mode {
            DecreaseMode::Off => false,
            DecreaseMode::Threshold => hit_rate > config.upper_hr_threshold,
            DecreaseMode::AgeOut => true,
            DecreaseMode::AgeOutWithThreshold => hit_rate >= config.upper_hr_threshold,
        };
        let (decision, new_capacity) =
            if config.incr_mode == IncreaseMode::Threshold && hit_rate < config.lower_hr_threshold {
                self.sizing.grow(is_scan)
            } else if !shrinks {
                (Adaptation::NoChange, capacity)
            } else if capacity <= config.min_size {
                (Adaptation::AtMinSize, capacity)
            } else if config.decr_mode == DecreaseMode::Threshold {
                self.sizing.shrink_towards(scale(capacity, config.decrement))
            } else {
                self.age_out()
            };
        self.adapt(decision, new_capacity);
        self.sizing.epoch += 1;
        if decision == Adaptation::Decrease {
            // An entry that fails to be written stays dirty, so the next flush reports it.
            let _ = self.make_space(0);
        }
    }

    fn age_out(&mut self) -> (Adaptation, usize) {
        let Sizing { config, capacity, epoch, first_epoch, .. } = self.sizing;
        let lifetime = u64::from(config.epochs_before_eviction);
        if epoch - first_epoch < lifetime {
            return (Adaptation::NoChange, capacity);
        }
        let floor = self.stats.index.bytes.saturating_sub(self.sizing.max_decrement());
        while self.stats.index.bytes > floor
            && let Some(address) = self.oldest_evictable()
            && self.table.peek(address).is_some_and(|slot| epoch - slot.last_epoch >= lifetime)
            && self.evict_entry(address).is_ok()
        {}
        let reserve = if config.apply_empty_reserve { config.empty_reserve } else { 0.0 };
        self.sizing.shrink_towards((self.stats.index.bytes as f64 / (1.0 - reserve)) as usize)
    }

    #[inline]
    pub(super) fn flash_for_arrival(&mut self, size: usize) {
        if self.stats.index.bytes.saturating_add(size) > self.sizing.capacity && size > self.flash_size() {
            self.flash(size);
        }
    }

    pub(super) fn flash_for_growth(&mut self, growth: usize) {
        if self.stats.index.bytes.saturating_add(growth) > self.sizing.capacity && growth >= self.flash_size()
        {
            self.flash(growth);
        }
    }

    fn flash_size(&self) -> usize {
        scale(self.sizing.capacity, self.sizing.config.flash_threshold)
    }

    #[cold]
    fn flash(&mut self, needed: usize) {
        let Sizing { config, capacity, .. } = self.sizing;
        if config.flash_incr_mode == FlashMode::AddSpace && capacity < config.max_size {
            let missing = needed - capacity.saturating_sub(self.stats.index.bytes);
            let wanted = capacity.saturating_add(scale(missing, config.flash_multiple));
            self.adapt(Adaptation::FlashIncrease, wanted.min(config.max_size));
        }
    }

    fn adapt(&mut self, decision: Adaptation, new_capacity: usize) {
        let (old_capacity, hit_rate) = (self.sizing.capacity, self.sizing.hit_rate());
        self.sizing.set_capacity(new_capacity);
        self.sizing.reset_hit_rate();
        self.stats.capacity_increases += u64::from(new_capacity > old_capacity);
        self.stats.capacity_decreases += u64::from(new_capacity < old_capacity);
        if self.sizing.config.rpt_fcn_enabled {
            let text = crate::log::resize_report(
                &self.sizing.config,
                decision,
                hit_rate,
                [old_capacity, new_capacity],
            );
            // A closed pipe is no reason to fail an access to the file.
            let _ = std::io::stdout().write_all(text.as_bytes());
        }
        self.sinks.emit(|| Event::Adapt { decision, hit_rate, old_capacity, new_capacity });
    }
}
