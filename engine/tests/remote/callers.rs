//! The threads and processes that read.

use h5glass::Result;

use crate::server::Server;
use crate::{counting, data, open, read, values};

#[test]
fn works_inside_an_async_runtime() -> Result<()> {
    let url = Server::start().put("/a.h5", &counting(0));
    let (single, many) =
        (tokio::runtime::Builder::new_current_thread().build()?, tokio::runtime::Runtime::new()?);
    assert_eq!(single.block_on(async { read(&url, &[]) })?, values(0));
    assert_eq!(many.block_on(many.spawn(async move { read(&url, &[]) })).unwrap()?, values(0));
    Ok(())
}

#[cfg(unix)]
#[test]
fn works_after_a_fork_on_both_sides() -> Result<()> {
    use h5glass::vfd::{Cause, Driver, Extent, Flavor, Label, Prefetch, Remote, Url};

    // Another test's thread might hold a lock at the fork.
    if std::env::var_os("ALONE").is_none() {
        let mut alone = std::process::Command::new(std::env::current_exe()?);
        assert!(
            alone
                .args(["--exact", "callers::works_after_a_fork_on_both_sides"])
                .env("ALONE", "1")
                .status()?
                .success()
        );
        return Ok(());
    }
    let (server, stored) = (Server::start(), counting(1));
    let (first, second) = (server.put("/1.h5", &stored), server.put("/2.h5", &counting(2)));
    let file = open(&first, &[])?;
    // A round that travels at the fork arrives only in the parent.
    let label = Label::new(Flavor::Draw, None, Cause::UserData);
    let ahead = Prefetch::new(std::sync::Arc::new(Remote::open(&Url::parse(&first).unwrap(), &[])?));
    ahead.fetch_ahead([Extent { at: 0, len: stored.len() as u64, label }]);
    let both_read = || {
        let mut bytes = vec![0; stored.len()];
        ahead.read_at(0, &mut bytes, label).is_ok_and(|()| bytes == stored)
            && [data(&file).ok(), read(&second, &[]).ok()] == [values(1), values(2)].map(Some)
    };
    let mut status = -1;
    // SAFETY: the child only reads and exits, and the parent waits for it.
    unsafe {
        match libc::fork() {
            0 => libc::_exit((!both_read()).into()),
            child => libc::waitpid(child, &mut status, 0),
        }
    };
    assert!(status == 0 && both_read());
    Ok(())
}

#[test]
fn threads_that_want_the_same_bytes_fetch_them_once() -> Result<()> {
    let (server, bytes) = (Server::start(), counting(0));
    let file = open(&server.put("/a.h5", &bytes), &[("H5GLASS_REMOTE_CONCURRENCY", "1")])?;
    std::thread::scope(|threads| {
        (0..8).for_each(|_| _ = threads.spawn(|| assert_eq!(data(&file).unwrap(), values(0))))
    });
    assert_eq!(server.take_traffic().1, bytes.len());
    Ok(())
}
