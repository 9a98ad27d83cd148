//! What the layers above may know of a store, and the parts of it that they may use.

use std::sync::Arc;

use h5glass_cache::Cache;

use super::Store;
use super::gaps::KnownGaps;
use super::released::Released;
use super::roomy::RoomyCollections;
use super::series::Series;
use crate::Limits;
use crate::filter::Registry;
use crate::format::Sizes;
use crate::format::shared_table::TableLocation;
use crate::format::superblock::FanOuts;

macro_rules! getters {
    ($store:ident: $($name:ident -> $ty:ty = $value:expr;)+) => {$(
        #[inline]
        pub fn $name(&$store) -> $ty {
            $value
        }
    )+};
}

impl Store {
    getters! { self:
        sizes -> Sizes = self.sizes;
        fan_outs -> FanOuts = self.fan_outs;
        shared_table -> Option<TableLocation> = self.shared_table;
        is_writable -> bool = self.writable;
        was_recovered -> bool = self.recovered;

        is_new -> bool = self.settings.is_new;
        is_in_memory -> bool = self.settings.in_memory;
        is_swmr_reader -> bool = self.settings.swmr_read;
        syncs -> bool = self.settings.syncs;
        verifies_checksums -> bool = self.settings.verify_checksums;
        threads -> usize = self.settings.threads;
        lends -> bool = self.settings.lends;
        keeps_elements -> bool = self.settings.keeps_elements;
        sieve_len -> u64 = if self.settings.keeps_elements && !self.is_distant() { self.settings.sieve_len } else { 0 };
        limits -> &Limits = &self.settings.limits;
        codecs -> &Registry = &self.settings.codecs;
        home -> &Option<Arc<[u8]>> = &self.settings.home;

        cache -> &Cache = &self.cache;
        series -> &[Series; 2] = &self.series;
        released -> &Released = &self.released;
        roomy_collections -> &RoomyCollections = &self.roomy_collections;
        known_gaps -> &KnownGaps = &self.known_gaps;
    }

    /// Takes what the superblock extension says, before the store is used.
    pub fn extend(&mut self, fan_outs: Option<FanOuts>, shared_table: Option<TableLocation>) {
        (self.fan_outs, self.shared_table) = (fan_outs.unwrap_or(self.fan_outs), shared_table);
    }
}
