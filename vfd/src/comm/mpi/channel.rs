//! One MPI communicator, and the messages under way on it. Nothing here waits.
//!
//! A channel is reached only through the [`Library`](super::library::Library), so its methods may call MPI.

use std::ffi::c_int;
use std::io;
use std::mem::zeroed;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use ::mpi::ffi::{self, MPI_Comm, MPI_Request, MPI_Status};

use super::error::check;

/// MPI counts in 32 bits, so a message goes in pieces. The first that is shorter than this is its last.
const PIECE: usize = 1 << 28;

/// So many probes take a few microseconds.
const GLANCES: usize = 48;

pub(super) struct Channel {
    /// MPI writes a duplicate's handle here when it is ready.
    comm: Box<MPI_Comm>,
    origin: Origin,
    sending: Vec<Sending>,
    /// In the order in which they began to arrive.
    arriving: Vec<Arriving>,
    /// The rank that the latest message went to.
    partner: Option<usize>,
    pub is_retired: bool,
}

enum Origin {
    /// The program's, with a flag that says whether it has freed it.
    Borrowed(Arc<AtomicBool>),
    Duplicate(Box<Duplicate>),
}

/// MPI hands a message that nobody received to the next communicator with the same context, which may be the
/// program's. So a duplicate is freed only when its ranks have added up what they sent, and all of it has arrived.
struct Duplicate {
    stage: Stage,
    request: MPI_Request,
    patience: Duration,
    /// Pieces, by the rank that they went to.
    sent: Vec<u64>,
    received: u64,
    expected: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Forming,
    InUse,
    Counting,
}

struct Sending {
    requests: Vec<MPI_Request>,
    bytes: Vec<u8>,
}

struct Arriving {
    from: usize,
    tag: c_int,
    /// The piece that MPI is writing after the bytes, and its length.
    piece: Option<(MPI_Request, usize)>,
    bytes: Vec<u8>,
    is_whole: bool,
}

fn is_done(request: &mut MPI_Request) -> io::Result<bool> {
    let mut is_done = 0;
    // SAFETY: the request is active or null, and MPI makes it null when it completes.
    check(unsafe { ffi::MPI_Test(request, &mut is_done, ffi::RSMPI_STATUS_IGNORE) }).map(|()| is_done != 0)
}

impl Channel {
    pub fn borrowed(comm: MPI_Comm, freed: Arc<AtomicBool>) -> Self {
        Self::new(Box::new(comm), Origin::Borrowed(freed))
    }

    fn new(comm: Box<MPI_Comm>, origin: Origin) -> Self {
        Self { comm, origin, sending: Vec::new(), arriving: Vec::new(), partner: None, is_retired: false }
    }

    pub fn was_freed(&self) -> bool {
        matches!(&self.origin, Origin::Borrowed(freed) if freed.load(SeqCst))
    }

    pub fn duplicate(&self, size: usize, patience: Duration) -> io::Result<Self> {
        // SAFETY: the new handle is boxed, and the library keeps it until the request completes.
        let (comm, request) = unsafe {
            let (mut comm, mut request) = (Box::new(ffi::RSMPI_COMM_NULL), ffi::RSMPI_REQUEST_NULL);
            check(ffi::MPI_Comm_idup(*self.comm, &raw mut *comm, &mut request))?;
            (comm, request)
        };
        let duplicate = Duplicate {
            stage: Stage::Forming,
            request,
            patience,
            sent: vec![0; size],
            received: 0,
            expected: 0,
        };
        Ok(Self::new(comm, Origin::Duplicate(Box::new(duplicate))))
    }

    pub fn is_formed(&mut self) -> io::Result<bool> {
        if let Origin::Duplicate(duplicate) = &mut self.origin
            && duplicate.stage == Stage::Forming
        {
            if !is_done(&mut duplicate.request)? {
                return Ok(false);
            }
            duplicate.stage = Stage::InUse;
            // SAFETY: the communicator is ready.
            check(unsafe { ffi::MPI_Comm_set_errhandler(*self.comm, ffi::RSMPI_ERRORS_RETURN) })?;
        }
        Ok(true)
    }

    pub fn send(&mut self, to: usize, tag: c_int, bytes: Vec<u8>) -> io::Result<()> {
        self.partner = Some(to);
        let starts = (0..=bytes.len()).step_by(PIECE);
        let Sending { requests, bytes } = self.sending.push_mut(Sending { requests: Vec::new(), bytes });
        for start in starts {
            let piece = &bytes[start..bytes.len().min(start + PIECE)];
            // SAFETY: the bytes stay where they are until the request has completed.
            unsafe {
                let (mut request, len, byte) = (zeroed(), piece.len() as c_int, ffi::RSMPI_UINT8_T);
                check(ffi::MPI_Isend(
                    piece.as_ptr().cast(),
                    len,
                    byte,
                    to as c_int,
                    tag,
                    *self.comm,
                    &mut request,
                ))?;
                requests.push(request);
            }
            if let Origin::Duplicate(duplicate) = &mut self.origin {
                duplicate.sent[to] += 1;
            }
        }
        self.has_sent_all().map(drop)
    }

    /// Looks only as far as the latest message that is still under way, so that sending many is not quadratic.
    pub fn has_sent_all(&mut self) -> io::Result<bool> {
        while let Some(Sending { requests, .. }) = self.sending.last_mut() {
            while let Some(request) = requests.last_mut() {
                if !is_done(request)? {
                    return Ok(false);
                }
                requests.pop();
            }
            self.sending.pop();
        }
        Ok(true)
    }

    /// Looks a few times for an answer to the latest message. That is quicker than looking for any sender's, which
    /// asks the network too.
    pub fn try_answer(&mut self, tag: c_int) -> io::Result<Option<(usize, Vec<u8>)>> {
        let Some(partner) = self.partner.take() else { return Ok(None) };
        (0..GLANCES).find_map(|_| self.try_receive(Some(partner), Some(tag)).transpose()).transpose()
    }

    /// Returns a whole message, if there is one. `None` stands for any sender or tag.
    pub fn try_receive(
        &mut self,
        from: Option<usize>,
        tag: Option<c_int>,
    ) -> io::Result<Option<(usize, Vec<u8>)>> {
        let is_wanted = |message: &Arriving| {
            from.is_none_or(|from| from == message.from) && tag.is_none_or(|tag| tag == message.tag)
        };
        // One at a time keeps a sender's messages in order.
        let at = match self.arriving.iter().position(is_wanted) {
            Some(at) => at,
            None => {
                let Some(status) = self.probe(from, tag)? else { return Ok(None) };
                let (from, tag) = (status.MPI_SOURCE as usize, status.MPI_TAG);
                self.arriving.push(Arriving { from, tag, piece: None, bytes: Vec::new(), is_whole: false });
                self.start_piece(self.arriving.len() - 1, &status)?;
                self.arriving.len() - 1
            }
        };
        loop {
            let message = &mut self.arriving[at];
            if let Some((request, len)) = &mut message.piece {
                if !is_done(request)? {
                    return Ok(None);
                }
                // SAFETY: MPI has written that many bytes into the spare capacity.
                unsafe { message.bytes.set_len(message.bytes.len() + *len) };
                (message.is_whole, message.piece) = (*len < PIECE, None);
            }
            let (from, tag) = (message.from, message.tag);
            if message.is_whole {
                return Ok(Some((from, std::mem::take(&mut self.arriving.remove(at).bytes))));
            }
            let Some(status) = self.probe(Some(from), Some(tag))? else { return Ok(None) };
            self.start_piece(at, &status)?;
        }
    }

    fn probe(&self, from: Option<usize>, tag: Option<c_int>) -> io::Result<Option<MPI_Status>> {
        // SAFETY: the pointers are to locals, and a status is plain numbers.
        unsafe {
            let (mut is_there, mut status) = (0, zeroed());
            let from = from.map_or(ffi::RSMPI_ANY_SOURCE, |from| from as c_int);
            let tag = tag.unwrap_or(ffi::RSMPI_ANY_TAG);
            check(ffi::MPI_Iprobe(from, tag, *self.comm, &mut is_there, &mut status))?;
            Ok((is_there != 0).then_some(status))
        }
    }

    fn start_piece(&mut self, at: usize, status: &MPI_Status) -> io::Result<()> {
        let (message, mut len) = (&mut self.arriving[at], 0);
        // SAFETY: the buffer has room for the piece, and stays where it is until the request has completed.
        unsafe {
            let (mut request, byte) = (zeroed(), ffi::RSMPI_UINT8_T);
            check(ffi::MPI_Get_count(status, byte, &mut len))?;
            message.bytes.try_reserve_exact(len as usize)?;
            let buf = message.bytes.spare_capacity_mut().as_mut_ptr().cast();
            check(ffi::MPI_Irecv(
                buf,
                len,
                byte,
                status.MPI_SOURCE,
                status.MPI_TAG,
                *self.comm,
                &mut request,
            ))?;
            message.piece = Some((request, len as usize));
        }
        if let Origin::Duplicate(duplicate) = &mut self.origin {
            duplicate.received += 1;
        }
        Ok(())
    }

    /// How long `MPI_Finalize` should wait for the other ranks to let go of the channel.
    pub fn patience_at_exit(&self) -> Duration {
        const SHORT: Duration = Duration::from_secs(1);
        match &self.origin {
            Origin::Duplicate(duplicate) if duplicate.stage != Stage::Forming => {
                duplicate.patience.max(SHORT)
            }
            _ => SHORT,
        }
    }

    /// Goes as far towards its end as it can without waiting, and tells whether it may be dropped.
    pub fn wind_up(&mut self) -> io::Result<bool> {
        if matches!(self.origin, Origin::Borrowed(_)) {
            return Ok(self.has_sent_all()? && self.arriving.is_empty());
        } else if !self.is_formed()? {
            return Ok(false);
        }
        while self.try_receive(None, None)?.is_some() {}
        let is_quiet = self.has_sent_all()? && self.arriving.is_empty();
        let Origin::Duplicate(duplicate) = &mut self.origin else { return Ok(is_quiet) };
        if duplicate.stage == Stage::InUse {
            let (sent, expected) = (duplicate.sent.as_ptr().cast(), (&raw mut duplicate.expected).cast());
            // SAFETY: both buffers are on the heap, and stay there until the request has completed.
            check(unsafe {
                let (number, sum) = (ffi::RSMPI_UINT64_T, ffi::RSMPI_SUM);
                ffi::MPI_Ireduce_scatter_block(
                    sent,
                    expected,
                    1,
                    number,
                    sum,
                    *self.comm,
                    &mut duplicate.request,
                )
            })?;
            duplicate.stage = Stage::Counting;
        }
        if !(is_done(&mut duplicate.request)? && is_quiet && duplicate.received == duplicate.expected) {
            return Ok(false);
        }
        // SAFETY: the communicator is ours, and nothing is under way on it.
        unsafe { ffi::MPI_Comm_free(&raw mut *self.comm) };
        Ok(true)
    }
}
