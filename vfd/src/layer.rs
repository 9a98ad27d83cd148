//! Drivers that lie over another.

use std::fmt::Debug;
use std::io;

use crate::{Capabilities, Driver, Label, Lock, Notice, ReadRequest, WriteRequest};

/// A [`Driver`] that lies over another, and passes on whatever it does not handle itself.
///
/// Every read and write comes to it as a batch. The lock and the [capabilities](Capabilities) are always those of
/// the driver below, and may lend its bytes directly. So something that changes the bytes is a `Driver` of its own.
///
/// ```
/// use h5glass_vfd::{Core, Driver, Layer, WriteRequest};
/// use std::io;
/// use std::sync::atomic::{AtomicUsize, Ordering};
///
/// #[derive(Debug, Default)]
/// struct CountsWrites(Core, AtomicUsize);
///
/// impl Layer for CountsWrites {
///     fn below(&self) -> &dyn Driver {
///         &self.0
///     }
///     fn write_batch(&self, batch: &[WriteRequest<'_>]) -> io::Result<()> {
///         self.1.fetch_add(batch.len(), Ordering::Relaxed);
///         self.0.write_batch(batch)
///     }
/// }
///
/// assert!(CountsWrites::default().capabilities().in_memory);
/// ```
#[expect(clippy::len_without_is_empty, reason = "as in `Driver`")]
pub trait Layer: Send + Sync + Debug {
    /// The driver that it lies over.
    fn below(&self) -> &dyn Driver;

    /// See [`Driver::read_batch`].
    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        self.below().read_batch(batch)
    }

    /// See [`Driver::write_batch`].
    fn write_batch(&self, batch: &[WriteRequest<'_>]) -> io::Result<()> {
        self.below().write_batch(batch)
    }

    /// See [`Driver::len`].
    fn len(&self) -> io::Result<u64> {
        self.below().len()
    }

    /// See [`Driver::set_len`].
    fn set_len(&self, len: u64) -> io::Result<()> {
        self.below().set_len(len)
    }

    /// See [`Driver::flush`].
    fn flush(&self) -> io::Result<()> {
        self.below().flush()
    }

    /// See [`Driver::sync`].
    fn sync(&self) -> io::Result<()> {
        self.below().sync()
    }

    /// See [`Driver::close`].
    fn close(&self) -> io::Result<()> {
        self.below().close()
    }

    /// See [`Driver::notice`].
    fn notice(&self, notice: Notice) {
        self.below().notice(notice);
    }
}

#[deny(clippy::missing_trait_methods)]
impl<L: Layer> Driver for L {
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        Layer::read_batch(self, &[ReadRequest::new(at, buf, label)])
    }

    fn write_at(&self, at: u64, buf: &[u8], label: Label) -> io::Result<()> {
        Layer::write_batch(self, &[WriteRequest::new(at, buf, label)])
    }

    fn len(&self) -> io::Result<u64> {
        Layer::len(self)
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        Layer::set_len(self, len)
    }

    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        Layer::read_batch(self, batch)
    }

    fn write_batch(&self, batch: &[WriteRequest<'_>]) -> io::Result<()> {
        Layer::write_batch(self, batch)
    }

    fn flush(&self) -> io::Result<()> {
        Layer::flush(self)
    }

    fn sync(&self) -> io::Result<()> {
        Layer::sync(self)
    }

    fn close(&self) -> io::Result<()> {
        Layer::close(self)
    }

    fn lock(&self, lock: Lock) -> io::Result<()> {
        self.below().lock(lock)
    }

    fn capabilities(&self) -> Capabilities<'_> {
        self.below().capabilities()
    }

    fn notice(&self, notice: Notice) {
        Layer::notice(self, notice);
    }
}
