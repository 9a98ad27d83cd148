//! A file's creation settings, and the superblock extension that holds those the superblock cannot.

use std::sync::Arc;

use h5glass_cache::Sink;
use h5glass_vfd::{Cause, Driver, Flavor};

use crate::Result;
use crate::format::free_space::SpaceInfo;
use crate::format::message::{DriverInfo, Extent, Message, MessageFlags, MessageType};
use crate::format::shared_table::{SharedIndex, SharedTable, TableLocation};
use crate::format::superblock::{FanOuts, Status, Superblock};
use crate::format::symbol_table::Scratch;
use crate::format::{Address, Block, BlockShape, Bounds, Release, Seal, Sizes, cache_image, parse, to_bytes};
use crate::object::{GroupSpec, Header, HeaderSpec, group, shared};
use crate::store::{Kind, Settings, Store};

#[derive(Clone, Debug)]
pub(crate) struct FileSpec {
    pub sizes: Sizes,
    pub fan_outs: FanOuts,
    pub user_block: u64,
    pub space: SpaceInfo,
    /// Only the types and thresholds count.
    pub shared: Vec<SharedIndex>,
    pub root: GroupSpec,
}

impl Default for FileSpec {
    fn default() -> Self {
        let (fan_outs, space, shared, root) = Default::default();
        Self { sizes: Sizes::WIDE, fan_outs, user_block: 0, space, shared, root }
    }
}

impl FileSpec {
    pub(super) fn of(store: &Store) -> Result<Self> {
        Ok(Self {
            sizes: store.sizes(),
            fan_outs: store.fan_outs(),
            user_block: store.base(),
            space: SpaceInfo {
                managers: [Address::NONE; 12],
                settled_end: Address::NONE,
                ..store.space_info()
            },
            shared: shared::indexes(store.global())?,
            root: group::spec(&Header::open(store.of(store.superblock()?.root))?)?,
        })
    }

    /// The lowest version that holds these settings, or an error if `bounds` rule them out.
    pub(super) fn superblock_version(&self, bounds: Bounds) -> Result<u8> {
        if self.space != SpaceInfo::default() {
            bounds.require(Release::V110, "a file space strategy other than the default")?;
        }
        Ok(match bounds.low {
            Release::Earliest if self.shared.is_empty() && self.space == SpaceInfo::default() => {
                u8::from(self.fan_outs.chunk != FanOuts::default().chunk)
            }
            Release::Earliest | Release::V18 => 2,
            _ => 3,
        })
    }
}

fn extension(store: &Store) -> Result<Option<Header<'_>>> {
    let address = store.superblock()?.extension.get();
    address
        .map(|address| {
            Header::open(store.of(address)).map_err(|error| error.within("the superblock extension"))
        })
        .transpose()
}

fn driver_info(store: &Store) -> Option<DriverInfo> {
    store
        .members()
        .map(|members| members.info())
        .map(|info| DriverInfo { name: info.id, settings: info.data })
}

fn driver_block(len: usize) -> BlockShape {
    BlockShape { len, signature: None, seal: Seal::None }
}

/// Creates an empty file, and commits it.
pub(super) fn create(
    driver: Arc<dyn Driver>,
    settings: Settings,
    sinks: Vec<Box<dyn Sink>>,
    spec: &FileSpec,
) -> Result<Box<Store>> {
    let (sizes, version) = (spec.sizes, spec.superblock_version(settings.bounds)?);
    let superblock = Superblock {
        version,
        sizes,
        status: Status::empty(),
        fan_outs: spec.fan_outs.validate()?,
        base: spec.user_block,
        extension: Address::NONE,
        end: 0,
        driver_info: Address::NONE,
        root: Address::NONE,
        root_scratch: Scratch::Empty,
    };
    let mut store = Store::create(driver, settings, sinks, superblock, spec.space)?;
    let unshared = |kind, body| Message { flags: MessageFlags::NEVER_SHARE, ..Message::new(kind, body) };
    let mut messages = Vec::new();
    match driver_info(&store) {
        Some(info) if version < 2 => {
            let block = info.encode_block();
            let address =
                store.global().create(Kind::DriverInfo, Block::new(driver_block(block.len()), &block))?;
            store.modify_superblock()?.driver_info = address;
        }
        Some(info) => messages.push(unshared(MessageType::DRIVER_INFO, info.encode())),
        None => {}
    }
    if version >= 2 && spec.fan_outs != FanOuts::default() {
        messages.push(unshared(MessageType::FAN_OUTS, to_bytes(&spec.fan_outs, ())));
    }
    if spec.space != SpaceInfo::default() {
        let flags = MessageFlags::NEVER_SHARE | MessageFlags::MARK_IF_UNKNOWN;
        messages.push(Message { flags, ..Message::new(MessageType::SPACE_INFO, spec.space.encode(sizes)) });
    }
    if !spec.shared.is_empty() {
        let (records, heap) = (Address::NONE, Address::NONE);
        let empty = |index: &SharedIndex| SharedIndex {
            form: (index.max_list == 0).into(),
            count: 0,
            records,
            heap,
            ..*index
        };
        let address =
            store.global().create(Kind::SharedTable, SharedTable(spec.shared.iter().map(empty).collect()))?;
        let table = TableLocation { address, count: spec.shared.len() as u8 };
        messages.push(unshared(MessageType::SHARED_TABLE, to_bytes(&table, (sizes,))));
        store.extend(None, Some(table));
    }
    store.edit(|| {
        let extension = (!messages.is_empty())
            .then(|| Header::create(&store, HeaderSpec::default(), false, &messages, 0))
            .transpose()?;
        let root = group::create(&store, &spec.root)?;
        let table = group::symbol_table(&Header::open(store.of(root))?)?.filter(|_| version < 2);
        let mut superblock = store.modify_superblock()?;
        (superblock.extension, superblock.root) = (extension.unwrap_or_default(), root);
        superblock.root_scratch = table.map_or(Scratch::Empty, Scratch::Group);
        drop(superblock);
        store_driver_info(&store)
    })?;
    store.commit().map(|()| store)
}

pub(super) fn open(
    driver: Arc<dyn Driver>,
    settings: Settings,
    sinks: Vec<Box<dyn Sink>>,
    writable: bool,
) -> Result<Box<Store>> {
    let mut store = Store::open(driver, settings, sinks, writable)?;
    let (sizes, mut fan_outs, mut table, mut space, mut info) = (store.sizes(), None, None, None, None);
    if let Some(address) = store.superblock()?.driver_info.get() {
        let scope = store.global();
        let (name, len) = DriverInfo::decode_block_header(
            &scope.get::<Block>(Kind::DriverInfo, address, driver_block(DriverInfo::BLOCK_HEADER_LEN))?.bytes,
        )?;
        store.cache().expunge(address.0)?;
        let block = scope.get::<Block>(
            Kind::DriverInfo,
            address,
            driver_block(DriverInfo::BLOCK_HEADER_LEN + len as usize),
        )?;
        info = Some(DriverInfo { name, settings: block.bytes[DriverInfo::BLOCK_HEADER_LEN..].to_vec() });
    }
    if let Some(header) = extension(&store).map_err(|error| store.check_length().err().unwrap_or(error))? {
        info = info.or(header.decode(MessageType::DRIVER_INFO, "driver info", DriverInfo::decode)?);
        fan_outs = header.decode(MessageType::FAN_OUTS, "B-tree fan-outs", |body| {
            parse::<FanOuts>(body, ())?.validate()
        })?;
        table =
            header.decode(MessageType::SHARED_TABLE, "shared message table", |body| parse(body, (sizes,)))?;
        // A writer that did not know the message has left it out of date, and libhdf5 does not even decode it.
        let found = header.find(MessageType::SPACE_INFO);
        if found.is_some_and(|(_, message)| !message.flags.contains(MessageFlags::WAS_UNKNOWN)) {
            space = header
                .decode(MessageType::SPACE_INFO, "file space info", |body| SpaceInfo::decode(body, sizes))?;
        }
        load_cache_image(&header).map_err(|error| error.within("the metadata cache image"))?;
    }
    if let Some(info) = info {
        let info = h5glass_vfd::DriverInfo::new(info.name, info.settings);
        store.members().map_or_else(|| info.refuse_other_drivers(), |members| members.load_info(&info))?;
    }
    store.check_length()?;
    store.extend(fan_outs, table);
    store.set_space_info(space.unwrap_or_default());
    Ok(store)
}

fn cache_image_extent(header: &Header) -> Result<Option<Extent>> {
    let decode = |body: &[u8]| parse::<Extent>(body.get(1..).unwrap_or_default(), (header.scope.sizes(),));
    Ok(header
        .decode(MessageType::CACHE_IMAGE, "cache image", decode)?
        .filter(|extent| !extent.address.is_none()))
}

fn load_cache_image(header: &Header) -> Result<()> {
    let (scope, Some(Extent { address, len })) = (header.scope, cache_image_extent(header)?) else {
        return Ok(());
    };
    let mut image = scope.read_raw_vec(address, len.0, Cause::Open)?;
    cache_image::decode(&mut image, scope.sizes())?
        .into_iter()
        .try_for_each(|(address, bytes)| scope.supersede(address, bytes))
}

/// Before the first change, takes over what would otherwise go stale: the cache image, whose entries the
/// next commit writes to their own addresses, and the stored free lists.
pub(super) fn take_over(store: &Store) -> Result<()> {
    if !store.space_info().persist {
        store.adopt_note()?;
    }
    let Some(mut header) = extension(store)? else { return Ok(()) };
    if let Some(Extent { address, len }) = cache_image_extent(&header)? {
        store.free(address, len.0, Flavor::Super)?;
    }
    header.remove_first(MessageType::CACHE_IMAGE)?;
    if store.space_info().persist {
        header.set(MessageType::SPACE_INFO, &store.adopt_managers()?.encode(store.sizes()))?;
    }
    Ok(())
}

/// Stores the free lists, right after a commit.
pub(super) fn store_free_space(store: &Store) -> Result<()> {
    if !store.space_info().persist {
        return store.leave_note();
    }
    extension(store)?.map_or(Ok(()), |mut header| {
        header.set(MessageType::SPACE_INFO, &store.store_managers()?.encode(store.sizes()))
    })
}

/// Records what a driver that spreads the file over several needs to find them again.
pub(super) fn store_driver_info(store: &Store) -> Result<()> {
    if store.members().is_none() {
        return Ok(());
    }
    store.settle_space()?;
    let (Some(info), block) = (driver_info(store), store.superblock()?.driver_info) else { return Ok(()) };
    if !block.is_none() {
        let image = info.encode_block();
        return store
            .global()
            .modify::<Block>(Kind::DriverInfo, block, driver_block(image.len()))
            .map(|mut block| block.put(0, &image));
    }
    let header = extension(store)?.filter(|header| header.find(MessageType::DRIVER_INFO).is_some());
    header.map_or(Ok(()), |mut header| header.set(MessageType::DRIVER_INFO, &info.encode()))
}
