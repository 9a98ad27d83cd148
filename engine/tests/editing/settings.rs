//! The file settings that sequences run under.

use h5glass::file::{
    FileSpaceStrategy, LibraryVersion, MetadataCacheConfig, PathPolicy, SharedMessageIndex, SharedMessageType,
};
use h5glass::{File, FileBuilder};
use proptest::prelude::*;

const VERSIONS: [LibraryVersion; 6] = [
    LibraryVersion::Earliest,
    LibraryVersion::V18,
    LibraryVersion::V110,
    LibraryVersion::V112,
    LibraryVersion::V114,
    LibraryVersion::V200,
];

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// An index into the version bounds.
    pub low_bound: usize,
    pub strategy: u8,
    pub small_nodes: bool,
    pub shared_messages: bool,
    pub user_block: bool,
    pub aligned: bool,
    pub tiny_cache: bool,
}

pub fn any_settings() -> impl Strategy<Value = Settings> {
    let sometimes = || prop::bool::weighted(0.3);
    (
        prop_oneof![0..3usize, 0..VERSIONS.len()],
        0..8u8,
        any::<bool>(),
        sometimes(),
        sometimes(),
        sometimes(),
        prop::bool::weighted(0.7),
    )
        .prop_map(
            |(low_bound, strategy, small_nodes, shared_messages, user_block, aligned, tiny_cache)| Settings {
                low_bound,
                strategy,
                small_nodes,
                shared_messages,
                user_block,
                aligned,
                tiny_cache,
            },
        )
}

impl Settings {
    pub fn builder(self) -> FileBuilder {
        let mut builder = File::with_options();
        let access = builder
            .fapl()
            .libver_bounds(VERSIONS[self.low_bound], LibraryVersion::V200)
            .path_policy(PathPolicy::Any);
        if self.aligned {
            access.alignment(100, 64).meta_block_size(512).small_data_block_size(0);
        }
        if self.tiny_cache {
            let config = MetadataCacheConfig {
                initial_size: 1024,
                min_size: 1024,
                max_size: 1024,
                ..Default::default()
            };
            access.mdc_config(&config).chunk_cache(7, 600, 0.75);
        }
        let create = builder.fcpl().userblock(if self.user_block { 4096 } else { 0 });
        let managed =
            |paged, persist, threshold| FileSpaceStrategy::FreeSpaceManager { paged, persist, threshold };
        create.file_space_strategy(match self.strategy {
            1 => managed(false, true, 1),
            2 => managed(true, true, 1),
            3 => managed(true, false, 1),
            4 => FileSpaceStrategy::PageAggregation,
            5 => FileSpaceStrategy::None,
            6 => managed(false, true, 64),
            _ => managed(false, false, 1),
        });
        if self.small_nodes {
            create.sym_k(2, 1).istore_k(2);
        }
        if self.shared_messages {
            let index = SharedMessageIndex { message_types: SharedMessageType::ALL, min_message_size: 8 };
            create.shared_mesg_indexes(&[index]).shared_mesg_phase_change(6, 4);
        }
        builder
    }
}
