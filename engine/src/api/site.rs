//! What a handle to something in a file holds, and the path by which it was reached.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::format::Type;
use crate::handle::Body;
use crate::object::{ObjectKind, quoted};
use crate::open::{Node, OpenAttribute, OpenFile, Session};
use crate::plist::DatasetAccess;
use crate::ranks::Arguments;
use crate::{IdType, Result};

/// What a handle stands for, beyond its object.
pub(super) enum Role {
    /// The whole file, whose root the object is.
    File,
    /// A group or a committed datatype.
    Object,
    Dataset {
        ty: Arc<Type>,
        access: Option<DatasetAccess>,
    },
    Attribute(Arc<OpenAttribute>),
}

type Path = smallvec::SmallVec<[u8; 48]>;

/// The path by which an object was reached. It is empty if there was none.
pub(super) struct Trail {
    /// The number of the call that opened the file where the path began.
    pub opening: u64,
    path: Path,
    /// The session's count of removed links when the path was known to lead to the object.
    true_at: Option<u64>,
}

pub(super) struct Site {
    pub node: Node,
    pub trail: Trail,
    pub role: Role,
    /// Where moves have taken it, if anywhere, up to a count of removed links. The session soon forgets them.
    moved_to: Mutex<(Option<Vec<u8>>, u64)>,
}

// A `SmallVec` clones one byte at a time.
impl Clone for Trail {
    fn clone(&self) -> Self {
        Self { path: Path::from_slice(&self.path), ..*self }
    }
}

fn joined(start: &[u8], name: &[u8]) -> Path {
    let mut path = Path::from_slice(if name.starts_with(b"/") || start == b"/" { &[] } else { start });
    for part in name.split(|&byte| byte == b'/').filter(|&part| !part.is_empty() && part != b".") {
        path.push(b'/');
        path.extend_from_slice(part);
    }
    if path.is_empty() { Path::from_slice(b"/") } else { path }
}

impl Trail {
    pub fn root(session: &Session, opening: u64) -> Self {
        Self { opening, path: Path::from_slice(b"/"), true_at: Some(session.moves.removed_links()) }
    }

    pub fn new_opening() -> u64 {
        static OPENINGS: AtomicU64 = AtomicU64::new(0);
        OPENINGS.fetch_add(1, Relaxed)
    }

    /// The trail of what an external link has led to, by `path` in its own file. As in libhdf5, each counts as an opening.
    pub fn outside(path: &[u8]) -> Self {
        Self { opening: Self::new_opening(), path: joined(b"/", path), true_at: None }
    }

    pub fn nameless(opening: u64) -> Self {
        Self { opening, path: Path::new(), true_at: None }
    }
}

impl Site {
    pub fn new(node: Node, trail: Trail, role: Role) -> Self {
        node.file.session.handle_opened(matches!(role, Role::File));
        if !matches!(role, Role::Attribute(_)) {
            node.file.store.probe().opened(node.address.0, &trail.path);
        }
        Self { node, trail, role, moved_to: Mutex::default() }
    }

    pub fn file(&self) -> &Arc<OpenFile> {
        &self.node.file
    }

    /// The state of a public call on this object, in the trace and for `tracing`.
    #[inline]
    pub fn timed(&self, name: &'static str) -> h5glass_observe::Guard<'_> {
        let name = match (name, &self.role) {
            ("read", Role::Attribute(_)) => "read_attr",
            ("write", Role::Attribute(_)) => "write_attr",
            _ => name,
        };
        self.file().store.probe().call(name, Some(self.node.address.0))
    }

    /// Makes it the first argument of a collective call.
    pub fn add_to(&self, arguments: &mut Arguments) {
        arguments.add_as(
            "on",
            &self.node.address,
            std::fmt::from_fn(|f| f.write_str(&self.describe_within_file(None))),
        );
        if let Role::Attribute(attribute) = &self.role {
            arguments.add_name("attribute", &attribute.current_name());
        }
    }

    pub fn session(&self) -> &Session {
        &self.node.file.session
    }

    /// This object's path with `name` appended, and without empty or `.` components.
    pub fn join(&self, name: &[u8]) -> Path {
        joined(&self.trail.path, name)
    }

    /// The same from where moves have probably taken this object.
    pub fn likely_path_to(&self, name: &[u8]) -> Path {
        joined(self.moved_path().as_deref().unwrap_or(&self.trail.path), name)
    }

    /// What moves have probably made of its path, if any has touched that.
    fn moved_path(&self) -> Option<Vec<u8>> {
        let (moves, opened_at) = (&self.session().moves, self.trail.true_at?);
        let now = Some(moves.removed_links()).filter(|&now| now != opened_at)?;
        let (moved, followed) = &mut *self.moved_to.lock();
        let since = std::mem::replace(followed, now).max(opened_at);
        *moved = moves.follow(moved.as_deref().unwrap_or(&self.trail.path), since).or(moved.take());
        moved.clone()
    }

    /// The trail of `found`, which `name` has just led to from here.
    pub fn trail_to(&self, name: &[u8], found: &Node) -> Trail {
        // No move touches the root.
        let is_absolute = name.starts_with(b"/") || *self.trail.path == *b"/" && self.trail.true_at.is_some();
        if self.trail.path.is_empty() && !is_absolute {
            return Trail::nameless(self.trail.opening);
        }
        let true_at =
            if is_absolute { Some(self.session().moves.removed_links()) } else { self.trail.true_at };
        Trail {
            opening: self.trail.opening,
            path: self.join(name),
            true_at: true_at.filter(|_| Arc::ptr_eq(self.file(), &found.file)),
        }
    }

    /// The link `name` from here has moved to the absolute `path`.
    pub fn note_move(&self, name: &[u8], path: &[u8]) {
        self.session().moves.link_moved(&self.likely_path_to(name), path);
    }

    /// A path that leads to the object now, or nothing if none does.
    pub fn current_path(&self) -> Result<Vec<u8>> {
        let (Trail { path, true_at, .. }, moves) = (&self.trail, &self.session().moves);
        if *true_at == Some(moves.removed_links()) {
            return Ok(path.to_vec());
        }
        let mut guesses = self.moved_path().into_iter().chain((!path.is_empty()).then(|| path.to_vec()));
        guesses.find(|path| self.node.is_at(path)).map_or_else(|| self.node.first_path(), Ok)
    }

    /// Names the object, or what `name` would lead to from it, for a message. It reads nothing.
    #[cold]
    pub fn describe(&self, name: Option<&[u8]>) -> String {
        let mut text = self.describe_within_file(name);
        if let Role::Attribute(attribute) = &self.role {
            text = format!("attribute {} of {text}", quoted(&attribute.current_name()));
        }
        let file = &self.file().path;
        if file.as_os_str().is_empty() { text } else { format!("{text} in {}", file.display()) }
    }

    fn describe_within_file(&self, name: Option<&[u8]>) -> String {
        match (name, self.trail.path.is_empty()) {
            (None, true) => format!("the object at {}", self.node.address),
            (Some(name), true) => format!("{} from the object at {}", quoted(name), self.node.address),
            (None, false) => quoted(&self.trail.path),
            (Some(name), false) => quoted(&self.join(name)),
        }
    }
}

impl Body for Site {
    fn id_type(&self) -> IdType {
        match (&self.role, self.node.kind) {
            (Role::File, _) => IdType::H5I_FILE,
            (Role::Attribute(_), _) => IdType::H5I_ATTR,
            (_, ObjectKind::Group) => IdType::H5I_GROUP,
            (_, ObjectKind::Dataset) => IdType::H5I_DATASET,
            (_, ObjectKind::Datatype) => IdType::H5I_DATATYPE,
        }
    }

    fn is_valid(&self) -> bool {
        !self.session().is_shut()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if let Err(error) = self.session().handle_closed(matches!(self.role, Role::File), self.file()) {
            self.file().tell_unheard(&error);
        }
    }
}
