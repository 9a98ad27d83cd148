//! Changing a file's bytes through the engine, so that a valid file stays valid.

mod holder;
mod times;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use h5glass::datatype::TypeClass;
use h5glass::file::PathPolicy;
use h5glass::plist::LinkCreate;
use h5glass::values::ReferenceKind;
use h5glass::vfd::Core;
use h5glass::{
    File, FileBuilder, Group, IndexType, IterationOrder, Limits, LinkTarget, Location, LocationToken,
    LocationType, OpenMode, Result,
};

pub(crate) use self::holder::{Holder, Table};

/// An object that hard links lead to.
pub(crate) struct Object {
    pub location: Location,
    /// The first one.
    pub path: Vec<u8>,
    pub links: Vec<(Group, Vec<u8>)>,
    pub attributes: Vec<Vec<u8>>,
}

/// An open copy of a file.
pub(crate) struct Editor {
    pub file: File,
    bytes: Arc<Core>,
    /// The root first, and each group before its members.
    pub objects: Vec<Object>,
}

/// Settings under which a file in `bytes` reaches no other, and costs no more than one of `len` bytes should.
pub(crate) fn confined(bytes: &Arc<Core>, len: usize) -> FileBuilder {
    let (mut options, mut limits, len) = (File::with_options(), Limits::fuzzing(), len as u64);
    limits.memory += 8 * len;
    limits.decoded_size += 8 * len;
    limits.objects += len / 8;
    limits.work += len;
    let access = options.fapl().custom_driver(bytes.clone()).limits(limits).path_policy(PathPolicy::Deny);
    // Blocks that are reserved in advance would make each generation of mutants longer.
    access.threads(1).meta_block_size(0).small_data_block_size(0);
    options
}

impl Editor {
    pub fn open(file: &[u8]) -> Result<Self> {
        let bytes = Arc::new(Core::from_bytes(file.into()));
        let file = confined(&bytes, file.len()).open_as("", OpenMode::ReadWrite)?;
        let mut editor = Self { file, bytes, objects: Vec::new() };
        editor.survey()?;
        Ok(editor)
    }

    fn survey(&mut self) -> Result<()> {
        let object = |location: Location, path| -> Result<Object> {
            let attributes = location.attr_names_bytes(IndexType::Name, IterationOrder::Increasing)?;
            Ok(Object { location, path, links: Vec::new(), attributes })
        };
        self.objects = vec![object(self.file.as_location()?, b"/".into())?];
        let (mut known, mut next) = (HashMap::from([(self.file.token(), 0)]), 0);
        while let Some(parent) = self.objects.get(next) {
            next += 1;
            if parent.location.loc_type()? != LocationType::Group {
                continue;
            }
            let (group, stem) = (parent.location.as_group()?, parent.path.strip_suffix(b"/"));
            let stem = stem.unwrap_or(&parent.path).to_vec();
            for link in group.stored_links(IndexType::Name, IterationOrder::Increasing)? {
                let LinkTarget::Hard(token) = link.target else { continue };
                let index = *known.entry(token).or_insert(self.objects.len());
                if index == self.objects.len() {
                    let path = [&stem[..], b"/", &link.name].concat();
                    self.objects.push(object(group.open_by_token(token)?, path)?);
                }
                self.objects[index].links.push((group.clone(), link.name.to_vec()));
            }
        }
        Ok(())
    }

    /// Every attribute, and every dataset that has its elements in this file.
    pub fn holders(&self) -> Vec<Holder> {
        let mut holders = Vec::new();
        for (object, Object { location, attributes, .. }) in self.objects.iter().enumerate() {
            let settings = location.as_dataset().and_then(|dataset| dataset.dcpl());
            if settings.is_ok_and(|it| {
                it.named_files().is_empty() && it.layout() != h5glass::dataset::Layout::Virtual
            }) {
                holders.push(Holder { object, attribute: None });
            }
            holders.extend(attributes.iter().map(|name| Holder { object, attribute: Some(name.clone()) }));
        }
        holders
    }

    /// Fails if a virtual dataset of this file may take elements from `object` or from below it.
    fn check_is_no_source(&self, object: usize) -> Result<()> {
        let datasets =
            self.objects.iter().filter_map(|it| it.location.as_dataset().and_then(|it| it.dcpl()).ok());
        let location = &self.objects[object].location;
        for source in datasets.flat_map(|it| it.virtual_sources()).filter(|it| it.file == b".") {
            let is_it = self.file.object(&source.dataset).map_or(true, |it| it.token() == location.token());
            if is_it || location.loc_type()? == LocationType::Group {
                return Err("it may be the source of a virtual dataset".into());
            }
        }
        Ok(())
    }

    /// Gives `new` all links and references of `object`.
    fn substitute(&mut self, object: usize, new: Location) -> Result<()> {
        self.check_is_no_source(object)?;
        for (group, name) in &self.objects[object].links {
            let encoding = group.link(name)?.info.char_encoding;
            group.unlink_bytes(name)?;
            group.link_object(&new, name, &LinkCreate::build().char_encoding(encoding).finish()?)?;
        }
        let old = std::mem::replace(&mut self.objects[object].location, new.clone());
        self.retarget(&|token| Some(if token == old.token() { new.token() } else { token }))
    }

    /// Removes attributes, and all links to objects. The numbers of the objects change.
    pub fn remove(&mut self, doomed: &[Holder]) -> Result<()> {
        for Holder { object, attribute } in doomed {
            let Object { location, links, .. } = &self.objects[*object];
            match attribute {
                Some(name) => location.delete_attr_bytes(name)?,
                None => {
                    self.check_is_no_source(*object)?;
                    links.iter().try_for_each(|(group, name)| group.unlink_bytes(name))?;
                }
            }
        }
        // They stay open, and so keep their addresses, until nothing refers to them.
        let before = std::mem::take(&mut self.objects);
        self.survey()?;
        let mut gone = HashSet::<_>::from_iter(before.iter().map(|it| it.location.token()));
        self.objects.iter().for_each(|it| _ = gone.remove(&it.location.token()));
        if gone.is_empty() {
            Ok(())
        } else {
            self.retarget(&|token| Some(token).filter(|it| !gone.contains(it)))
        }
    }

    /// A region of an object that has moved may no longer fit it, and is unset.
    fn retarget(&self, moved: &dyn Fn(LocationToken) -> Option<LocationToken>) -> Result<()> {
        for holder in self.holders() {
            let container = self.container(&holder)?;
            if !container.dtype()?.contains(TypeClass::Reference) {
                continue;
            }
            let (mut values, mut has_changed) = (container.read_values(..)?, false);
            values.update_references(|slot| {
                let Some(old) =
                    slot.take_if(|it| it.file().is_none() && moved(it.token()) != Some(it.token()))
                else {
                    return;
                };
                let token = moved(old.token()).filter(|_| old.kind() != ReferenceKind::Region);
                (*slot, has_changed) = (token.map(|token| old.with_token(token)), true);
            });
            if has_changed {
                container.write_values(&values, ..)?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        let has_times =
            |it: &Object| it.location.loc_info().is_ok_and(|info| info.ctime != 0 || info.mtime != 0);
        let has_times = self.objects.iter().any(has_times);
        drop(self.objects);
        self.file.close()?;
        let mut bytes = self.bytes.to_bytes();
        if has_times {
            times::erase(&mut bytes)?;
        }
        Ok(bytes)
    }
}
