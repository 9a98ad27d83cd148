//! Finding a path to an object that was not reached by one.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::{Node, OpenFile};
use crate::Result;
use crate::format::Address;
use crate::format::link::Target;
use crate::object::{Header, ObjectKind, group};

/// By object, a group that had a link to it and the name of that. Any may be out of date.
type Parents = FxHashMap<Address, (Address, Box<[u8]>)>;

/// What searches for a path have learnt. The first stops at its object. A second surveys the file for all that follow.
#[derive(Default)]
pub(super) enum Survey {
    #[default]
    Unneeded,
    NeededOnce,
    Made(Parents),
}

impl OpenFile {
    /// Notes the link that is now the likeliest way to `object`.
    pub(super) fn note_parent(&self, object: Address, group: Address, name: &[u8]) {
        if let Survey::Made(parents) = &mut *self.survey.lock() {
            parents.insert(object, (group, name.into()));
        }
    }

    /// The same, if no other link leads to it.
    pub(super) fn note_first_parent(&self, object: Address, group: Address, name: &[u8]) {
        let is_made = matches!(*self.survey.lock(), Survey::Made(_));
        if is_made && self.is_orphan(object) {
            self.note_parent(object, group, name);
        }
    }

    /// The first link to each object, depth first and by name, as far as `last`.
    fn find_parents(&self, last: Option<Address>) -> Result<Parents> {
        let (mut pending, mut parents) =
            (vec![(self.root, Address::NONE, Box::default())], Parents::default());
        while let Some((address, parent, name)) = pending.pop() {
            let Entry::Vacant(vacant) = parents.entry(address) else { continue };
            vacant.insert((parent, name));
            if Some(address) == last {
                break;
            }
            // A damaged object elsewhere must not hide another.
            let header = Header::open(self.store.of(address)).ok();
            let Some(header) = header.filter(|header| matches!(header.kind(), Ok(ObjectKind::Group))) else {
                continue;
            };
            let first_child = pending.len();
            let listed = group::for_each(&header, &mut |link| {
                if let Target::Hard(child) = link.target {
                    pending.push((child, address, link.name.into()));
                }
                Ok(())
            });
            if let Some(error) = listed.err().filter(|error| error.kind() != crate::ErrorKind::Corrupt) {
                return Err(error);
            }
            pending[first_child..].sort_unstable_by(|a, b| b.2.cmp(&a.2));
        }
        Ok(parents)
    }

    /// The path that `parents` give, if all its links are still there.
    fn path_by(&self, parents: &Parents, object: Address) -> Option<Vec<u8>> {
        let (mut steps, mut at) = (Vec::new(), object);
        while at != self.root {
            let (parent, name) = parents.get(&at).filter(|_| steps.len() < parents.len())?;
            steps.push((name, std::mem::replace(&mut at, *parent)));
        }
        let mut path = Vec::new();
        // From the root down, since a group that is no longer linked may have been freed.
        for (name, child) in steps.into_iter().rev() {
            let target = group::target(&Header::open(self.store.of(at)).ok()?, name).ok()?;
            at = matches!(target, Some(Target::Hard(found)) if found == child).then_some(child)?;
            path.extend(b"/".iter().chain(name));
        }
        Some(if path.is_empty() { b"/".to_vec() } else { path })
    }
}

impl Node {
    /// A path of hard links to the object: the first, unless links have changed. It is empty if there is none.
    pub fn first_path(&self) -> Result<Vec<u8>> {
        if self.link_count()? == 0 {
            return Ok(Vec::new());
        }
        let (file, _structure) = (&self.file, self.file.store.read()?);
        let survey = &mut *file.survey.lock();
        if let Survey::Made(parents) = survey
            && let Some(path) = file.path_by(parents, self.address)
        {
            return Ok(path);
        }
        let is_first = matches!(survey, Survey::Unneeded);
        let parents = file.find_parents(is_first.then_some(self.address))?;
        let path = file.path_by(&parents, self.address).unwrap_or_default();
        *survey = if is_first { Survey::NeededOnce } else { Survey::Made(parents) };
        Ok(path)
    }
}
