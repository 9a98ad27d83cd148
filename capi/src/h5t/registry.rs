//! The conversion functions that a program has registered, and the paths that have been found with them.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use h5glass::datatype::definition::Definition;
use h5glass::{Conversion, Datatype};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::path::{Function, Path};
use super::{are_equal, definition, inner_class_of};
use crate::prelude::*;

/// `H5T_pers_t`.
const HARD: c_int = 0;
const SOFT: c_int = 1;

pub(super) struct Registration {
    /// A hard function is for just these two types, and a soft one is offered all of their classes.
    pub is_hard: bool,
    pub function: Function,
    name: Vec<u8>,
    types: [Definition; 2],
}

impl Registration {
    fn stands_for(&self, side: usize, ty: &Definition) -> bool {
        let own = &self.types[side];
        if self.is_hard { are_equal(own, ty) } else { inner_class_of(own) == inner_class_of(ty) }
    }

    fn applies(&self, from: &Datatype, to: &Datatype) -> bool {
        self.stands_for(0, from.definition()) && self.stands_for(1, to.definition())
    }
}

/// A key, which a search only borrows.
struct Pair<'a>([Cow<'a, Datatype>; 2]);

impl PartialEq for Pair<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(own, other)| own.definition() == other.definition())
    }
}

impl Eq for Pair<'_> {}

impl Hash for Pair<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.iter().for_each(|datatype| datatype.definition().hash(hasher));
    }
}

#[derive(Default)]
struct Registry {
    registrations: Vec<Arc<Registration>>,
    paths: FxHashMap<Pair<'static>, Arc<Path>>,
    /// Counts the changes to the registrations.
    version: u64,
}

static REGISTRY: LazyLock<RwLock<Registry>> = LazyLock::new(RwLock::default);

/// The functions to try, best first. A soft one never takes the place of a cast between native numbers.
pub(super) fn candidates(from: &Datatype, to: &Datatype) -> Vec<Arc<Registration>> {
    let mut found =
        Vec::from_iter(REGISTRY.read().registrations.iter().rev().filter(|it| it.applies(from, to)).cloned());
    found.retain(|it| it.is_hard || from.conv_path(to) != Some(Conversion::Hard));
    found.sort_by_key(|it| !it.is_hard);
    found
}

/// A path lives until the functions that concern it change.
pub(super) fn find(from: &Datatype, to: &Datatype) -> Result<Arc<Path>> {
    loop {
        let version = {
            let registry = REGISTRY.read();
            if let Some(path) = registry.paths.get(&Pair([from, to].map(Cow::Borrowed))) {
                return Ok(path.clone());
            }
            registry.version
        };
        // A committed type would keep its file open.
        let (from, to) = (from.transient(), to.transient());
        let path = Arc::new(Path::new(from.clone(), to.clone())?);
        let mut registry = REGISTRY.write();
        if registry.version == version {
            return Ok(registry
                .paths
                .entry(Pair([from, to].map(Cow::Owned)))
                .or_insert_with(|| path.clone())
                .clone());
        }
    }
}

/// Forgets the paths that concern the registrations which `change` says that it has added or removed.
fn change(change: impl FnOnce(&mut Vec<Arc<Registration>>) -> Vec<Arc<Registration>>) {
    let mut registry = REGISTRY.write();
    let changed = change(&mut registry.registrations);
    registry.version += 1;
    let is_stale = |path: &Path| changed.iter().any(|it| it.applies(&path.from, &path.to));
    let stale = Vec::from_iter(registry.paths.extract_if(|_, path| path.any(&is_stale)));
    // Dropping a path calls its function.
    drop(registry);
    drop(stale);
}

#[api(Datatype, CantInit)]
fn H5Tregister(kind: c_int, name: Text, from: Id, to: Id, function: Option<Function>) -> Result<()> {
    if kind != HARD && kind != SOFT {
        return Err(bad_value!("{kind} is neither hard nor soft"));
    }
    let new = Arc::new(Registration {
        is_hard: kind == HARD,
        name: name.name("function's name")?.into(),
        types: [definition(from)?, definition(to)?],
        function: function.ok_or_else(|| bad_value!("the function is null"))?,
    });
    change(|all| {
        all.push(new.clone());
        vec![new]
    });
    Ok(())
}

/// An argument that is left out matches all. The library's own conversions stay.
#[api(Datatype, CantDelete)]
fn H5Tunregister(kind: c_int, name: Text, from: Id, to: Id, function: Option<Function>) -> Result<()> {
    let wanted = |id: Id| (id.0 > 0).then(|| definition(id)).transpose();
    let (types, name) = ([wanted(from)?, wanted(to)?], name.optional().filter(|name| !name.is_empty()));
    let matches = |it: &mut Arc<Registration>| {
        kind != if it.is_hard { SOFT } else { HARD }
            && name.is_none_or(|name| name.to_bytes() == it.name)
            && function.is_none_or(|function| std::ptr::fn_addr_eq(function, it.function))
            && types.iter().enumerate().all(|(side, ty)| ty.as_ref().is_none_or(|ty| it.stands_for(side, ty)))
    };
    change(|all| all.extract_if(.., matches).collect());
    Ok(())
}
