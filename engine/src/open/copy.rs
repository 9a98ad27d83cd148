//! Copying an object and all that is under it, within a file or to another.
//!
//! An object is filled while its header is still cached. Only references wait until all objects have copies to point at.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Node, OpenFile, Place};
use crate::data::convert::{Buffer, ReadPlan, WritePlan, update_addresses, zeroed};
use crate::data::{Access, DatasetRef, LayoutSpec, Memory, Source, for_each_in};
use crate::format::datatype::Class;
use crate::format::fill::FillValue;
use crate::format::link::{Link, Target};
use crate::format::{Address, Axis, Dims, Region, Type};
use crate::object::{Attribute, ObjectKind, attribute, group};
use crate::plist::object_copy::Settings;
use crate::types::owned;
use crate::{Result, limits};

/// About how many bytes of elements to hold at a time.
const SLAB_LEN: u64 = 8 << 20;

/// An object and its copy. Only the file is kept open, so that a large tree takes little memory.
struct Pair {
    file: Arc<OpenFile>,
    original: Address,
    copy: Address,
    depth: usize,
    /// How many of its attributes the copy has.
    attributes: usize,
}

impl Pair {
    fn open(&self, to: &Arc<OpenFile>) -> Result<[Node; 2]> {
        Ok([open(&self.file, self.original)?, open(to, self.copy)?])
    }
}

struct Copier {
    options: Settings,
    to: Arc<OpenFile>,
    /// The copy of each object, by its file and address.
    copies: FxHashMap<(*const OpenFile, Address), Address>,
    without_links: VecDeque<Pair>,
    without_content: VecDeque<Pair>,
    /// Keeps alive the files that `copies` names, and copies that nothing may refer to yet.
    kept: Vec<Node>,
    copied: limits::Listing,
}

/// The copy gets its name last, so a failure leaves nothing, and a group can be copied into itself.
pub(crate) fn copy<'a>(
    original: &Node,
    start: &Node,
    place: impl FnOnce() -> Result<Place<'a>>,
    options: Settings,
) -> Result<()> {
    // Looking at a dataset hands its cached chunks to its file. Two copies in opposite directions take
    // both files' gates in the same order.
    let mut files = [&original.file, &start.file];
    files.sort_by_key(|file| Arc::as_ptr(file));
    let _first = files[0].store.is_writable().then(|| files[0].store.enter()).transpose()?;
    let _second = files[1].store.is_writable().then(|| files[1].store.enter()).transpose()?;
    let place = place()?;
    let to = place.group.file.clone();
    let (copies, without_links, without_content, kept) = Default::default();
    let mut copier = Copier {
        options,
        to: to.clone(),
        copies,
        without_links,
        without_content,
        kept,
        copied: limits::Listing::of("objects to copy"),
    };
    to.call(|| {
        let copy = copier.copy_of(original, 0)?;
        loop {
            if let Some(pair) = copier.without_links.pop_front() {
                copier.copy_tree(pair)?;
            } else if let Some(pair) = copier.without_content.pop_front() {
                let nodes = pair.open(&to)?;
                copier.copy_content(pair, &nodes, false)?;
            } else {
                return place.link_to(&copy);
            }
        }
    })
}

fn open(file: &Arc<OpenFile>, address: Address) -> Result<Node> {
    file.node(address, &Access::default())
}

impl Copier {
    /// Creates an empty copy, unless there is one.
    fn copy_of(&mut self, original: &Node, depth: usize) -> Result<Node> {
        let key = (Arc::as_ptr(&original.file), original.address);
        if let Some(&copy) = self.copies.get(&key) {
            return open(&self.to, copy);
        }
        self.copied.add(size_of::<Pair>())?;
        let copy = match original.kind {
            ObjectKind::Group => self.to.create_group(&original.with_header(group::spec)?)?,
            ObjectKind::Datatype => {
                let spec = original.with_header(|header| Ok(header.spec()))?;
                self.to.create_datatype(&original.datatype()?.for_file(self.to.store.sizes())?, spec)?
            }
            ObjectKind::Dataset => {
                let mut spec = original.dataset()?.spec()?;
                let ty = Arc::new(spec.ty.for_file(self.to.store.sizes())?);
                if let FillValue::Set(element) = &mut spec.fill {
                    *element = self.carry(&original.file, &spec.ty, element, &ty, false)?;
                }
                (spec.ty, spec.committed) = (ty, self.committed_copy(&original.file, spec.committed)?);
                self.to.create_dataset(spec, &Access::default())?
            }
        };
        if self.kept.last().is_none_or(|last| !Arc::ptr_eq(&last.file, &original.file)) {
            self.kept.push(original.clone());
        }
        self.copies.insert(key, copy.address);
        self.without_links.push_back(Pair {
            file: original.file.clone(),
            original: original.address,
            copy: copy.address,
            depth,
            attributes: 0,
        });
        Ok(copy)
    }

    fn committed_copy(
        &mut self,
        file: &Arc<OpenFile>,
        committed: Option<Address>,
    ) -> Result<Option<Address>> {
        let Some(address) = committed else { return Ok(None) };
        let original = open(file, address)?;
        if original.kind != ObjectKind::Datatype {
            return Ok(None);
        }
        let copy = self.copy_of(&original, 0)?;
        self.kept.push(copy.clone());
        Ok(Some(copy.address))
    }

    /// Copies all that is under an object, depth first.
    fn copy_tree(&mut self, top: Pair) -> Result<()> {
        let nodes = top.open(&self.to)?;
        let mut levels = vec![(self.links_to_copy(&top, &nodes[0])?, top, nodes)];
        while let Some((mut links, pair, nodes)) = levels.pop() {
            let Some(link) = links.next() else {
                self.copy_content(pair, &nodes, true)?;
                continue;
            };
            let member = self.copy_link(link, &pair, &nodes)?;
            levels.push((links, pair, nodes));
            if let Some(nodes) = member
                && let Some(new) = self.without_links.pop_back_if(|it| it.copy == nodes[1].address)
            {
                levels.push((self.links_to_copy(&new, &nodes[0])?, new, nodes));
            }
        }
        Ok(())
    }

    fn links_to_copy(&self, pair: &Pair, original: &Node) -> Result<std::vec::IntoIter<Link>> {
        let mut links = Vec::new();
        let mut note = |link| {
            links.push(link);
            Ok(())
        };
        if original.kind == ObjectKind::Group && !(self.options.shallow_hierarchy && pair.depth > 0) {
            original.with_header(|header| group::for_each(header, &mut note))?;
        }
        links.sort_by_key(|link: &Link| link.order);
        Ok(links.into_iter())
    }

    /// Returns the object that it leads to and the copy of that, if it has one.
    fn copy_link(
        &mut self,
        link: Link,
        pair: &Pair,
        [original, copy]: &[Node; 2],
    ) -> Result<Option<[Node; 2]>> {
        let Link { name, utf8, target, .. } = link;
        let follow = || {
            original
                .open(&name, &Access::default())
                .map(|found| Some(found.node))
                .or_else(|error| if error.is_not_found() { Ok(None) } else { Err(error) })
        };
        let member = match target {
            Target::Hard(address) => Some(open(&pair.file, address)?),
            Target::Soft(_) if self.options.expand_soft_links => follow()?,
            Target::External { .. } if self.options.expand_ext_links => follow()?,
            _ => None,
        };
        let place = copy.place(&name, None, utf8)?;
        let Some(member) = member else { return place.link(target).map(|()| None) };
        let made = self.copy_of(&member, pair.depth + 1)?;
        place.link_to(&made).map(|()| Some([member, made]))
    }

    /// If it `is_early`, it stops before the first references, and leaves the rest for later.
    fn copy_content(&mut self, mut pair: Pair, [original, copy]: &[Node; 2], is_early: bool) -> Result<()> {
        let must_wait = |ty: &Type| is_early && ty.any(&|ty| matches!(ty.class, Class::Reference(_)));
        let mut listed = if self.options.copy_without_attr {
            Vec::new()
        } else {
            original.with_header(attribute::list)?
        };
        listed.sort_by_key(|listed| listed.order);
        for listed in listed.iter().skip(pair.attributes) {
            let old = original.with_header(|header| attribute::get(header, &listed.name))?;
            if must_wait(&old.ty) {
                self.without_content.push_back(pair);
                return Ok(());
            }
            pair.attributes += 1;
            let ty = Arc::new(old.ty.for_file(self.to.store.sizes())?);
            let (data, committed) = (
                self.carry(&pair.file, &old.ty, &old.data, &ty, true)?,
                self.committed_copy(&pair.file, old.committed)?,
            );
            copy.create_attribute(
                Attribute { ty, data: data.into(), committed, order: None, ..old },
                None,
                false,
            )?;
        }
        if original.kind == ObjectKind::Dataset {
            if must_wait(&original.dataset()?.ty) {
                self.without_content.push_back(pair);
                return Ok(());
            }
            self.copy_elements(&pair.file, original.dataset()?, copy.dataset()?)?;
        }
        original.comment()?.map_or(Ok(()), |comment| copy.set_comment(Some(&comment)))
    }

    /// Whether references stay as they are.
    fn keeps_targets(&self, file: &Arc<OpenFile>) -> bool {
        Arc::ptr_eq(file, &self.to) && !self.options.expand_references
    }

    /// Whether elements need no decoding: all that may change in them is the address of an object.
    fn is_flat(&self, file: &Arc<OpenFile>, from: &Type, to: &Type) -> bool {
        // As in libhdf5, a copy shares the selections of old region references.
        let is_shareable = self.keeps_targets(file) && !owned::owns_memory(from);
        let has_same_width = file.store.sizes().offset() == self.to.store.sizes().offset();
        !from.has_addresses() || (is_shareable || !from.uses_heap()) && has_same_width && from.same_as(to)
    }

    fn copy_elements(&mut self, file: &Arc<OpenFile>, original: DatasetRef, copy: DatasetRef) -> Result<()> {
        let (dims, ty) = (copy.space()?.dims, &original.ty);
        let is_unchanged =
            !ty.has_addresses() || self.keeps_targets(file) && !ty.uses_heap() && ty.same_as(&copy.ty);
        match original.layout() {
            LayoutSpec::Chunked { dims: shape, .. } if !is_unchanged => {
                let copy_chunk =
                    |(origin, _): (Dims, _)| self.copy_box(file, (original, copy), &origin, &shape, &dims);
                original.chunks()?.into_iter().try_for_each(copy_chunk)
            }
            LayoutSpec::Chunked { .. } => original.copy_chunks(&original.chunks()?, copy),
            LayoutSpec::Compact | LayoutSpec::Contiguous if original.storage_size()? > 0 => {
                let (mut shape, mut room) = (dims.clone(), SLAB_LEN / original.ty.size as u64);
                for dim in shape.iter_mut().rev() {
                    *dim = room.clamp(1, *dim);
                    room /= *dim;
                }
                let grid: Vec<_> =
                    dims.iter().zip(&shape).map(|(dim, slab)| 0..dim.div_ceil(*slab)).collect();
                for_each_in(&grid, &mut |slab| {
                    let origin: Dims = slab.iter().zip(&shape).map(|(at, dim)| at * dim).collect();
                    self.copy_box(file, (original, copy), &origin, &shape, &dims)
                })
            }
            // External and virtual elements stay where they are, and the copy shares them.
            _ => Ok(()),
        }
    }

    fn copy_box(
        &mut self,
        file: &Arc<OpenFile>,
        (original, copy): (DatasetRef, DatasetRef),
        origin: &[u64],
        shape: &[u64],
        dims: &[u64],
    ) -> Result<()> {
        let axes = (0..dims.len())
            .map(|axis| Axis::run(origin[axis], shape[axis].min(dims[axis].saturating_sub(origin[axis]))));
        let region = if dims.is_empty() { Region::All } else { Region::Regular(axes.collect()) };
        let count = region.count(dims).unwrap_or(0) as usize;
        limits::spend(limits::steps_for(count.saturating_mul(original.ty.size) as u64))?;
        if self.is_flat(file, &original.ty, &copy.ty) {
            return self.copy_flat(file, (original, copy), &region, count);
        }
        let mut values = Buffer::zeroed(&original.ty, count)?;
        // SAFETY: `values` has `count` elements of the plan's memory type, which own nothing yet.
        unsafe {
            original.read(
                &region,
                &values.read_plan(&original.ty)?,
                Memory::dense(values.as_mut_ptr(), count),
            )
        }?;
        self.redirect(file, &mut values, true)?;
        let plan = values.write_plan(&copy.ty)?;
        // SAFETY: the plan is for these elements.
        copy.write(&region, unsafe { Source::new(&plan, values.bytes().as_ptr(), count) }?, values.layout())
    }

    fn copy_flat(
        &mut self,
        file: &Arc<OpenFile>,
        (original, copy): (DatasetRef, DatasetRef),
        region: &Region,
        count: usize,
    ) -> Result<()> {
        let (ty, mut bytes) = (&*original.ty, zeroed(count, original.ty.size)?);
        // SAFETY: `bytes` has room for the elements, which own nothing.
        unsafe {
            original.read(region, &ReadPlan::verbatim(ty, ty)?, Memory::dense(bytes.as_mut_ptr(), count))
        }?;
        if ty.has_addresses() && !self.keeps_targets(file) {
            update_addresses(ty, &mut bytes, file.store.sizes(), |target| {
                self.target_copy(file, target, true)
            })?;
        }
        let plan = WritePlan::verbatim(ty, &copy.ty)?;
        // SAFETY: the plan is for these elements.
        copy.write(region, unsafe { Source::new(&plan, bytes.as_ptr(), count) }?, ty)
    }

    /// Turns elements as `file` stores them into elements as the destination does.
    fn carry(
        &mut self,
        file: &Arc<OpenFile>,
        from: &Arc<Type>,
        stored: &[u8],
        to: &Type,
        may_expand: bool,
    ) -> Result<Vec<u8>> {
        if !from.has_addresses() {
            return Ok(stored.to_vec());
        }
        let mut values = file.decode(from, stored)?;
        self.redirect(file, &mut values, may_expand)?;
        self.to.encode(&values, to)
    }

    /// Points references at copies. In the same file, and unless asked, they keep their targets.
    fn redirect(&mut self, file: &Arc<OpenFile>, values: &mut Buffer, may_expand: bool) -> Result<()> {
        if self.keeps_targets(file) {
            return Ok(());
        }
        let mut result = Ok(());
        values.update_references(&mut |slot| {
            let Some(reference) = slot.as_mut().filter(|it| it.file.is_none()) else {
                return;
            };
            match self.target_copy(file, reference.address, may_expand) {
                Ok(Some(address)) => (reference.address, reference.home) = (address, None),
                Ok(None) => *slot = None,
                Err(error) => result = Err(error),
            }
        });
        result
    }

    fn target_copy(
        &mut self,
        file: &Arc<OpenFile>,
        target: Address,
        may_expand: bool,
    ) -> Result<Option<Address>> {
        let known = self.copies.get(&(Arc::as_ptr(file), target)).copied();
        let wanted = known.is_none() && may_expand && self.options.expand_references;
        let Some(Ok(original)) = wanted.then(|| file.referenced(target, &Access::default())) else {
            return Ok(known);
        };
        // libhdf5 gives such an object this name.
        let copy = self.copy_of(&original, 0)?;
        self.to
            .root()?
            .place(format!("~obj_pointed_by_{}", copy.address.0).as_bytes(), None, false)?
            .link_to(&copy)?;
        Ok(Some(copy.address))
    }
}
