//! Links and attributes by their position, without listing many for the sake of a few.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use crate::format::message::MessageType;
use crate::object::Header;
use crate::open::OpenFile;
use crate::store::{BeforeChange, Named, Scope};
use crate::{AttrInfo, Group, IndexType, IterationCursor, IterationOrder, Link, Location, Result};

/// What is told of each link or attribute of an object. Cursors give the order.
pub(super) trait Positioned: Named {
    const ITEMS: MessageType;
    /// The name of the call, for errors and traces.
    const CALL: &'static str;

    /// The one at `cursor` and the fetches that it took, unless a listing serves better after `spent` fetches.
    fn one(header: &Header, cursor: IterationCursor, spent: u64) -> Result<Option<(Self, u64)>>;

    /// All of them. `file` hears of it, so that it can fetch ahead.
    fn all(file: Option<&OpenFile>, header: &Header, cursor: IterationCursor) -> Result<Vec<Self>>;
}

pub(super) type List<T> = Arc<VecDeque<T>>;

enum Found<T> {
    /// The item at a position.
    One(u64, T),
    All(List<T>),
}

impl<T> Found<T> {
    fn at(&self, position: u64) -> Option<&T> {
        match self {
            Self::One(_, item) => Some(item),
            Self::All(items) => items.get(crate::selection::index(position)),
        }
    }
}

fn sorting(cursor: IterationCursor) -> [u8; 2] {
    [cursor.index_type() as u8, cursor.iteration_order() as u8]
}

fn listing<T: Positioned>(file: &OpenFile, header: &Header, cursor: IterationCursor) -> Result<List<T>> {
    header.scope.listing(T::ITEMS, sorting(cursor), || T::all(Some(file), header, cursor))
}

fn find<T: Positioned>(file: &OpenFile, header: &Header, cursor: IterationCursor) -> Result<Found<T>> {
    let scope = header.scope;
    // Distant storage fetches a listing in a few rounds, and one item in as many.
    if let Some(spent) = scope.spent_on_positions(T::ITEMS, sorting(cursor)).filter(|_| !scope.is_distant())
        && let Some((item, fetches)) = T::one(header, cursor, spent)?
    {
        scope.spend_on_position(T::ITEMS, fetches);
        return Ok(Found::One(cursor.position(), item));
    }
    listing(file, header, cursor).map(Found::All)
}

impl Location {
    /// A loop over all positions takes about as long as one listing.
    pub(super) fn item_at<T: Positioned>(&self, cursor: IterationCursor) -> Result<Option<T>> {
        let found = self.node().with_header(|header| find::<T>(self.site().file(), header, cursor))?;
        Ok(found.at(cursor.position()).cloned())
    }
}

/// The items of an object as they were when a reader began. They are listed only if they are about to change.
struct Snapshot<T> {
    order: IterationCursor,
    items: OnceLock<Result<List<T>>>,
}

impl<T: Positioned> BeforeChange for Snapshot<T> {
    fn before_change(&self, scope: Scope) {
        self.items.get_or_init(|| Ok(Arc::new(T::all(None, &Header::open(scope)?, self.order)?.into())));
    }
}

struct Reader<T> {
    snapshot: Option<Arc<Snapshot<T>>>,
    object: Location,
    cursor: IterationCursor,
    found: Found<T>,
}

impl<T: Positioned> Reader<T> {
    fn new(object: &Location, cursor: IterationCursor) -> Result<Self> {
        let (file, mut snapshot) = (object.site().file(), None);
        let begin = |header: &Header| {
            let scope = header.scope;
            // Another process changes what a SWMR reader sees, and no rank may read by itself within a change.
            if scope.is_swmr_reader() || (scope.is_writable() && !scope.writers().may_act_alone()) {
                return listing(file, header, cursor).map(Found::All);
            }
            let found = find(file, header, cursor)?;
            if matches!(found, Found::One(..)) && scope.is_writable() {
                let new = snapshot.insert(Arc::new(Snapshot { order: cursor, items: OnceLock::new() }));
                scope.tell_before_change(T::ITEMS, Arc::<Snapshot<T>>::downgrade(new));
            }
            Ok(found)
        };
        let found = object.call(T::CALL, || object.node().with_header(begin))?;
        Ok(Self { snapshot, object: object.clone(), cursor, found })
    }

    #[inline]
    fn next(&mut self) -> Result<Option<&T>> {
        let position = self.cursor.position();
        if matches!(self.found, Found::One(at, _) if at != position) {
            self.find_again()?;
        }
        self.cursor = self.cursor.skip(1);
        Ok(self.found.at(position))
    }

    fn find_again(&mut self) -> Result<()> {
        let go_on = |header: &Header| match self.snapshot.as_ref().and_then(|it| it.items.get()) {
            Some(items) => items.clone().map(Found::All),
            None => find(self.object.site().file(), header, self.cursor),
        };
        self.found = self.object.call(T::CALL, || self.object.node().with_header(go_on))?;
        self.snapshot.take_if(|_| matches!(self.found, Found::All(_)));
        Ok(())
    }
}

impl<T> std::fmt::Debug for Reader<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} of {:?}", self.cursor, self.object)
    }
}

/// The links of a group in order, as they were when [`Group::link_reader`] was called.
#[derive(Debug)]
pub struct LinkReader(Reader<Link>);

impl LinkReader {
    /// The link at the cursor, which then moves on. `None` past the last.
    pub fn next_link(&mut self) -> Result<Option<&Link>> {
        self.0.next()
    }
}

/// The attributes of an object in order, as they were when [`Location::attr_reader`] was called.
#[derive(Debug)]
pub struct AttrReader(Reader<(Vec<u8>, AttrInfo)>);

impl AttrReader {
    /// The name, as stored, and the info of the attribute at the cursor, which then moves on. `None` past the last.
    pub fn next_attr(&mut self) -> Result<Option<(&[u8], AttrInfo)>> {
        Ok(self.0.next()?.map(|(name, info)| (&name[..], *info)))
    }
}

impl Group {
    /// The link at `position`, if there are so many. A loop over all positions takes about as long as one listing.
    pub fn link_at(
        &self,
        index_type: IndexType,
        iteration_order: IterationOrder,
        position: u64,
    ) -> Result<Option<Link>> {
        self.call("links", || {
            self.item_at(IterationCursor::start(index_type, iteration_order).skip(position))
        })
    }

    /// The links from `cursor` on. A loop that stops early need not list a large group.
    ///
    /// ```
    /// use h5glass::{IndexType, IterationCursor, IterationOrder};
    ///
    /// # let file = h5glass::File::in_memory()?;
    /// file.create_group("only")?;
    /// let mut links = file.link_reader(IterationCursor::start(IndexType::Name, IterationOrder::Native))?;
    /// assert_eq!(links.next_link()?.unwrap().name, b"only");
    /// assert!(links.next_link()?.is_none());
    /// # Ok::<(), h5glass::Error>(())
    /// ```
    pub fn link_reader(&self, cursor: IterationCursor) -> Result<LinkReader> {
        Reader::new(self, cursor).map(LinkReader)
    }
}

impl Location {
    /// The attributes from `cursor` on, as [`Group::link_reader`] gives links.
    pub fn attr_reader(&self, cursor: IterationCursor) -> Result<AttrReader> {
        Reader::new(self, cursor).map(AttrReader)
    }
}
