//! The driver for object storage and HTTP.

mod fault;
mod object;
mod service;
mod settings;
mod signer;

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock, OnceLock, mpsc};
use std::time::{Duration, Instant};
use std::{fmt, io};

use parking_lot::RwLock;
use tokio::task::JoinSet;

use self::object::{Object, Route, Transfer, Version};
use self::service::Service;
use self::settings::Settings;
use crate::{Capabilities, Driver, Extent, FileId, Label, ReadRequest, Request, Url, runs};

/// With all connections busy, the time of one more request moves about so many bytes.
const REQUEST_COST: u64 = 64 << 10;
/// The request that opens an object gets this much of its start.
const HEAD_LEN: u64 = REQUEST_COST / 2;
/// An object whose changes would not show is read in one response, up to this length.
const LONGEST_UNMARKED: u64 = 64 << 20;
/// New connections start this far apart. A burst would overflow a small server's queue, which costs a second.
const CONNECTION_PACE: Duration = Duration::from_millis(1);

/// A read-only object in S3, Google Cloud Storage or Azure, or on an HTTP server that serves ranges.
///
/// Each [run](runs) of a batch is one request, and they are made side by side on threads of the driver's own. So it
/// may be called from any thread, that of an async runtime too, and in a forked child. Once the object has changed,
/// reads fail. It is meant to lie under a [`Prefetch`](crate::Prefetch).
///
/// ```no_run
/// use h5glass_vfd::{Driver, Remote, Url};
///
/// let url = Url::parse("s3://bucket/run.h5").unwrap();
/// println!("{} bytes", Remote::open(&url, &[("AWS_REGION", "eu-west-1")])?.len()?);
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Remote {
    object: Arc<Object>,
    settings: Settings,
    /// This and `outage` are written only when they change, since a `fork` may come while a round is under way.
    route: RwLock<Route>,
    /// The first bytes, which came with the length.
    head: Vec<u8>,
    /// The same for one version of one object, if it is reached in the same way.
    identity: Option<FileId>,
    /// How and when the last batch failed, unless one has succeeded since.
    outage: RwLock<Option<(io::ErrorKind, Instant)>>,
}

impl Remote {
    /// Opens an object with one request. `options` take the place of the environment's variables of the same names,
    /// which `docs/remote.md` lists.
    ///
    /// # Errors
    ///
    /// [`NotFound`](io::ErrorKind::NotFound) only if the server says so, [`PermissionDenied`](io::ErrorKind::PermissionDenied)
    /// if it refuses, and [`InvalidInput`](io::ErrorKind::InvalidInput) for an unknown option. No error holds a secret.
    pub fn open(url: &Url, options: &[(&str, &str)]) -> io::Result<Self> {
        let settings = Settings::new(url, options)?;
        let region = settings.get(&["AWS_REGION", "AWS_DEFAULT_REGION"]).unwrap_or("us-east-1").to_owned();
        let mut remote = Self {
            object: Arc::new(Object { url: url.clone(), version: OnceLock::new() }),
            settings,
            route: RwLock::new(Route { region, moved: None }),
            head: Vec::new(),
            identity: None,
            outage: RwLock::default(),
        };
        remote.head = remote.get_start(HEAD_LEN)?;
        let Version { len, mark } = remote.object.version.get().cloned().unwrap_or_default();
        if mark.is_none() && len > HEAD_LEN && !remote.settings.is_immutable {
            if len > LONGEST_UNMARKED {
                return Err(fault::unmarked());
            }
            remote.head = remote.get_start(len)?;
        }
        static HASHERS: LazyLock<[RandomState; 2]> = LazyLock::new(Default::default);
        let unmarked = mark.is_none().then_some(&remote.head);
        let [high, low] =
            HASHERS.each_ref().map(|it| it.hash_one((url, &remote.settings, len, &mark, unmarked)));
        Ok(Self { identity: Some(FileId::new(high, low)), ..remote })
    }

    fn get_start(&self, len: u64) -> io::Result<Vec<u8>> {
        let mut start = Vec::new();
        self.get(Vec::from_iter(std::iter::once(0..len)), |_, bytes| start = bytes).map(|()| start)
    }

    /// Gets the ranges side by side, and shows `take` each one's number and bytes as they come.
    fn get(&self, ranges: Vec<Range<u64>>, mut take: impl FnMut(usize, Vec<u8>)) -> io::Result<()> {
        // A program that goes on to the next object after an error must not sit through every retry again.
        let retries = match *self.outage.read() {
            _ if ranges.is_empty() => return Ok(()),
            Some((io::ErrorKind::TimedOut, when)) if when.elapsed() < self.settings.timeout => {
                return Err(io::Error::new(io::ErrorKind::TimedOut, "a request has just timed out"));
            }
            Some(_) => 0,
            None => self.settings.retries,
        };
        let (runtime, service) = (service::runtime()?, Service::of(&self.settings)?);
        let (route, connections) = (self.route.read().clone(), service.connections.load(Relaxed));
        // Dropping it ends the requests that are left.
        let mut tasks = JoinSet::new();
        let (sender, receiver) = mpsc::channel();
        for (number, range) in ranges.into_iter().enumerate() {
            let (object, service, route, sender) =
                (self.object.clone(), service.clone(), route.clone(), sender.clone());
            let task = async move {
                let _permit = service.permits.acquire().await;
                if (connections..service.settings.concurrency).contains(&number) {
                    tokio::time::sleep(CONNECTION_PACE * (number - connections) as u32).await;
                }
                let mut transfer = Transfer {
                    object: &object,
                    service: &service,
                    route,
                    range,
                    bytes: Vec::new(),
                    keeps_connection: false,
                };
                let done = transfer.run(retries).await;
                if transfer.keeps_connection {
                    service.connections.fetch_max(number + 1, Relaxed);
                }
                let _ = sender.send(done.map(|()| (number, transfer.bytes, transfer.route)));
            };
            tasks.spawn_on(task, runtime.handle());
        }
        drop(sender);
        for _ in 0..tasks.len() {
            let done = receiver.recv().unwrap_or_else(|_| Err(io::Error::other("a request has panicked")));
            if done.is_err() || self.outage.read().is_some() {
                *self.outage.write() = done.as_ref().err().map(|error| (error.kind(), Instant::now()));
            }
            let (number, bytes, route) = done?;
            if *self.route.read() != route {
                *self.route.write() = route;
            }
            take(number, bytes);
        }
        Ok(())
    }
}

/// Fills a run from `bytes`, which start at `at` and end with the run or the object.
fn put(run: &[ReadRequest<'_>], at: u64, bytes: &[u8]) {
    for request in run {
        let rest = usize::try_from(request.next_address() - at).ok().and_then(|skipped| bytes.get(skipped..));
        let rest = rest.unwrap_or_default();
        request.put(&rest[..rest.len().min(request.unfilled().len())]);
        request.put_zeros();
    }
}

impl Driver for Remote {
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        self.read_batch(&[ReadRequest::new(at, buf, label)])
    }

    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        let len = self.len()?;
        let range = |run: &[ReadRequest<'_>]| run[0].extent().at..Extent::of_run(run).end().min(len);
        let (near, far): (Vec<_>, Vec<_>) =
            runs(batch).partition(|run| range(run).is_empty() || range(run).end <= self.head.len() as u64);
        near.into_iter().for_each(|run| put(run, 0, &self.head));
        self.get(far.iter().map(|run| range(run)).collect(), |number, bytes| {
            put(far[number], range(far[number]).start, &bytes)
        })
    }

    fn write_at(&self, _: u64, _: &[u8], _: Label) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn len(&self) -> io::Result<u64> {
        Ok(self.object.version.get().map_or(0, |version| version.len))
    }

    fn set_len(&self, _: u64) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn capabilities(&self) -> Capabilities<'_> {
        Capabilities {
            request_cost: REQUEST_COST,
            // With one, `Prefetch` would not be put over it. The permits keep to the setting.
            concurrency: self.settings.concurrency.max(2),
            identity: self.identity,
            ..Capabilities::default()
        }
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Remote").field(&self.object.url).finish()
    }
}
