//! Counters of what a cache has done.

use std::fmt;

use crate::Kind;

macro_rules! counters {
    (sums { $($(#[$sum_doc:meta])* $sum:ident,)* } peaks { $($(#[$peak_doc:meta])* $peak:ident,)* }) => {
        /// What has happened to the entries of one kind, or to all of them.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Counters {
            $($(#[$sum_doc])* pub $sum: u64,)*
            $($(#[$peak_doc])* pub $peak: u64,)*
        }

        impl Counters {
            pub(crate) fn merge(mut self, other: &Self) -> Self {
                $(self.$sum += other.$sum;)*
                $(self.$peak = self.$peak.max(other.$peak);)*
                self
            }
        }
    };
}

counters! {
    sums {
        /// Protects that found their entry.
        hits,
        /// Protects that had to load it.
        misses,
        /// Protects for writing.
        write_protects,
        /// Protects for reading.
        read_protects,
        /// Dirty entries that were marked clean or dropped without being written.
        clears,
        /// Entries written back, for any reason.
        flushes,
        /// Bytes written back.
        bytes_written,
        /// Entries evicted.
        evictions,
        /// Entries expunged, removed or deleted.
        removals,
        /// Entries inserted.
        insertions,
        /// Entries inserted with a pin.
        pinned_insertions,
        /// Changes of address.
        moves,
        /// Entries that grew.
        size_increases,
        /// Entries that shrank.
        size_decreases,
        /// Pins, other than on insertion.
        pins,
        /// Pins of dirty entries.
        dirty_pins,
        /// Pins taken off.
        unpins,
        /// Pinned entries written back.
        pinned_flushes,
    }
    peaks {
        /// The most readers that one entry had at once.
        max_readers,
        /// The most protects of one entry during one stay in the cache.
        max_accesses,
        /// The largest entry, in bytes.
        max_size,
    }
}

impl Counters {
    /// The share of protects that hit, from 0 to 1. It is 0 before the first.
    pub fn hit_rate(&self) -> f64 {
        self.hits as f64 / (self.hits + self.misses).max(1) as f64
    }
}

/// The size of a set of entries, now and at its largest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gauge {
    /// Entries now.
    pub entries: usize,
    /// Their bytes.
    pub bytes: usize,
    /// The most entries so far.
    pub peak_entries: usize,
    /// The most bytes so far.
    pub peak_bytes: usize,
}

impl Gauge {
    #[inline]
    pub(crate) fn add(&mut self, size: usize) {
        self.entries += 1;
        self.bytes += size;
        self.peak_entries = self.peak_entries.max(self.entries);
        self.peak_bytes = self.peak_bytes.max(self.bytes);
    }

    #[inline]
    pub(crate) fn remove(&mut self, size: usize) {
        self.entries -= 1;
        self.bytes -= size;
    }

    pub(crate) fn resize(&mut self, old: usize, new: usize) {
        self.remove(old);
        self.add(new);
    }
}

/// A snapshot of a cache's counters. It displays as a report like that of libhdf5's `H5C_stats`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The bytes that the cache may hold now.
    pub capacity: usize,
    /// The bytes of that which it keeps clean or empty.
    pub min_clean_size: usize,
    /// The hit rate since the epoch began or [`reset_hit_rate`](crate::Cache::reset_hit_rate).
    pub epoch_hit_rate: f64,
    /// All entries.
    pub index: Gauge,
    /// Entries with unwritten changes.
    pub dirty: Gauge,
    /// Entries that a guard holds.
    pub protected: Gauge,
    /// Entries with a pin.
    pub pinned: Gauge,
    /// How often the cache had to make room.
    pub make_space_calls: u64,
    /// How many entries it looked at to do so.
    pub entries_scanned: u64,
    /// How many of those could not be evicted.
    pub entries_skipped: u64,
    /// How often the capacity grew by itself.
    pub capacity_increases: u64,
    /// How often the capacity shrank by itself.
    pub capacity_decreases: u64,
    /// The counters of all kinds together.
    pub total: Counters,
    /// The counters of each kind that has been used, by rising id.
    pub kinds: Vec<(Kind, Counters)>,
}

fn row(f: &mut fmt::Formatter<'_>, label: &str, values: &[impl fmt::Display]) -> fmt::Result {
    let values: Vec<_> = values.iter().map(ToString::to_string).collect();
    writeln!(f, "  {label:<42} = {}", values.join(" / "))
}

impl fmt::Display for Counters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = format!("{:.6}", 100.0 * self.hit_rate());
        row(f, "hits / misses / hit rate (%)", &[self.hits.to_string(), self.misses.to_string(), percent])?;
        row(
            f,
            "write / read protects / most readers",
            &[self.write_protects, self.read_protects, self.max_readers],
        )?;
        row(f, "clears / flushes / bytes written", &[self.clears, self.flushes, self.bytes_written])?;
        row(f, "evictions / removals", &[self.evictions, self.removals])?;
        row(
            f,
            "insertions / pinned insertions / moves",
            &[self.insertions, self.pinned_insertions, self.moves],
        )?;
        row(f, "size increases / decreases", &[self.size_increases, self.size_decreases])?;
        row(f, "pins / dirty pins / unpins", &[self.pins, self.dirty_pins, self.unpins])?;
        row(f, "pinned flushes", &[self.pinned_flushes])?;
        row(f, "most accesses / largest size of an entry", &[self.max_accesses, self.max_size])
    }
}

/// `{:#}` adds the counters of each kind.
impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "H5C: cache statistics")?;
        row(f, "capacity / minimum clean size", &[self.capacity, self.min_clean_size])?;
        row(f, "capacity increases / decreases", &[self.capacity_increases, self.capacity_decreases])?;
        let gauges = [
            ("index", self.index),
            ("dirty", self.dirty),
            ("protected", self.protected),
            ("pinned", self.pinned),
        ];
        for (name, Gauge { entries, bytes, peak_entries, peak_bytes }) in gauges {
            let values = [format!("{bytes} ({peak_bytes})"), format!("{entries} ({peak_entries})")];
            row(f, &format!("current (peak) {name} size / length"), &values)?;
        }
        let making_space = [self.make_space_calls, self.entries_scanned, self.entries_skipped];
        row(f, "make space calls / scanned / skipped", &making_space)?;
        write!(f, "{}", self.total)?;
        if f.alternate() {
            for (kind, counters) in &self.kinds {
                write!(f, "\nStats on {}:\n{counters}", kind.name())?;
            }
        }
        Ok(())
    }
}
