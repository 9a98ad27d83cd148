//! Servers that fail, or bend the protocol.

use std::io::ErrorKind;

use h5glass::{File, OpenMode, Result};

use crate::server::{Request, Response, Server};
use crate::{assert_fails, counting, data, open, read, values};

const ONE_RETRY: &[(&str, &str)] = &[("H5GLASS_REMOTE_RETRIES", "1")];

fn serving(meddle: impl FnMut(&Request, &mut Response) + Send + 'static) -> (Server, String) {
    let server = Server::start();
    server.meddle(meddle);
    let url = server.put("/a.h5", &counting(0));
    (server, url)
}

#[test]
fn refusals_are_named_and_not_retried() {
    let (server, url) = serving(|_, _| {});
    let missing = assert_fails!(open(&format!("{url}x"), &[]), "a.h5x", "no such object", "404", "NoSuchKey");
    server.meddle(|_, response| *response = Response::of(403, "<Code>AccessDenied</Code>"));
    let denied = assert_fails!(open(&url, &[]), "access is denied", "403", "AccessDenied", "unsigned");
    assert_eq!(
        [missing.io_kind(), denied.io_kind()],
        [ErrorKind::NotFound, ErrorKind::PermissionDenied].map(Some)
    );
    assert_eq!(server.take_traffic().0.len(), 2);
}

#[test]
fn passing_faults_are_retried() -> Result<()> {
    let mut count = 0;
    let (_, url) = serving(move |_, response| {
        count += 1;
        match count {
            1 | 3 => *response = Response::of([503, 429][count / 2], ""),
            4 | 5 => response.cut_at = Some(1001),
            _ => {}
        }
    });
    assert_eq!(read(&url, &[])?, values(0));
    Ok(())
}

#[test]
fn lasting_faults_are_named_and_leave_the_file_usable() -> Result<()> {
    let (server, url) = serving(|_, response| *response = Response::of(500, ""));
    assert_fails!(open(&url, ONE_RETRY), "500 Internal Server Error", "2 attempts");
    server.meddle(|_, _| {});
    let file = open(&url, ONE_RETRY)?;
    server.meddle(|_, response| response.cut_at = Some(10));
    assert_fails!(data(&file), "cut off after 10 of", "2 attempts");
    server.meddle(|_, _| {});
    assert_eq!(data(&file)?, values(0));
    Ok(())
}

#[test]
fn silence_times_out() {
    let (_, url) = serving(|_, response| response.is_silent = true);
    let error = assert_fails!(open(&url, &[("H5GLASS_REMOTE_TIMEOUT", "0.05")]), "timed out", "2 attempts");
    assert_eq!(error.io_kind(), Some(ErrorKind::TimedOut));
}

#[test]
fn other_bytes_than_the_range_are_never_taken_for_it() {
    let (server, url) = serving(|_, response| {
        *response = Response { status: 200, body: counting(0), ..Response::default() };
    });
    assert_fails!(read(&url, &[]), "ignores range requests");
    server.meddle(|_, response| _ = response.headers.insert("Content-Encoding", "gzip".into()));
    assert_fails!(read(&url, &[]), "Content-Encoding");
    server.meddle(|_, response| _ = response.headers.remove("Content-Range"));
    assert_fails!(read(&url, &[]), "does not say which range");
    server.meddle(|_, response| response.body.push(0));
    assert_fails!(read(&url, &[]), "more than the range");
    server.meddle(|_, response| _ = response.body.pop());
    assert_fails!(read(&url, ONE_RETRY), "cut off");
    let whole = counting(0).len();
    server.meddle(move |_, response| {
        response.headers.insert("Content-Range", format!("bytes 0-{}/{whole}", response.body.len() - 1));
    });
    assert_fails!(read(&url, &[]), "the server sent bytes 0..");
}

#[test]
fn a_server_may_send_less_than_was_asked() -> Result<()> {
    let whole = counting(0).len();
    let (_, url) = serving(move |request, response| {
        response.body.truncate(20_000);
        let (first, len) = (request.range().unwrap().start, response.body.len());
        response.headers.insert("Content-Range", format!("bytes {first}-{}/{whole}", first + len - 1));
    });
    assert_eq!(read(&url, &[("H5GLASS_REMOTE_RETRIES", "0")])?, values(0));
    Ok(())
}

#[test]
fn a_changed_object_is_an_error_by_either_mark() -> Result<()> {
    for header in ["ETag", "Last-Modified"] {
        let (server, url) = serving(move |_, response| {
            let tag = response.headers.remove("ETag");
            response.headers.extend(tag.map(|tag| (header, tag)));
        });
        let file = open(&url, &[])?;
        server.put("/a.h5", &counting(7));
        assert_fails!(data(&file), "has changed since it was opened");
        assert_eq!(read(&url, &[])?, values(7), "opening it again gives the new version");
        server.delete("/a.h5");
        assert_fails!(data(&file), "has been deleted");
    }
    Ok(())
}

#[test]
fn an_object_without_a_mark_is_read_in_one_response_or_on_trust() -> Result<()> {
    let (server, url) = serving(|_, response| _ = response.headers.remove("ETag"));
    let file = open(&url, &[])?;
    server.put("/a.h5", &counting(7));
    assert_eq!([data(&file)?, read(&url, &[])?], [values(0), values(7)]);

    server.put("/a.h5", &[counting(0), vec![0; 64 << 20]].concat());
    assert_fails!(open(&url, &[]), "neither ETag nor Last-Modified", "H5GLASS_REMOTE_IMMUTABLE");
    assert_eq!(read(&url, &[("H5GLASS_REMOTE_IMMUTABLE", "1")])?, values(0));
    Ok(())
}

#[test]
fn an_object_without_a_mark_is_never_joined_from_two_responses() -> Result<()> {
    let (mut count, other) = (0, counting(7));
    let (server, url) = serving(move |request, response| {
        response.headers.remove("ETag");
        count += 1;
        match count {
            1 => {}
            2 => response.cut_at = Some(200_000),
            _ => response.body = other[request.range().unwrap()].to_vec(),
        }
    });
    assert!(read(&url, &[])? == values(7));

    let whole = counting(0).len();
    server.meddle(move |_, response| {
        response.body.truncate(20_000);
        response.headers = [("Content-Range", format!("bytes 0-19999/{whole}"))].into();
    });
    assert_fails!(open(&url, &[]), "neither ETag nor Last-Modified");
    Ok(())
}

#[test]
fn a_redirect_is_remembered_until_it_expires() -> Result<()> {
    let ((storage, stored), mut tickets) = (serving(|_, _| {}), 1..);
    let (front, url) = serving(move |_, response| {
        *response = Response::redirect(format!("{stored}?ticket={}", tickets.next().unwrap()));
    });
    assert_eq!(read(&url, &[])?, values(0));
    assert_eq!(front.take_traffic().0.len(), 1);

    let file = open(&url, &[])?;
    storage
        .meddle(|request, response| response.status = if request.target.ends_with("=2") { 403 } else { 206 });
    assert_eq!(data(&file)?, values(0));

    front.meddle(|_, response| *response = Response::redirect("/a.h5".into()));
    assert_fails!(open(&url, &[]), "redirects more than");
    front.meddle(|_, response| *response = Response::redirect("file:///a.h5".into()));
    assert_fails!(open(&url, &[]), "redirects from http to file");
    Ok(())
}

#[test]
fn what_is_no_whole_hdf5_file_says_so() {
    let server = Server::start();
    assert_fails!(open(&server.put("/empty", b""), &[]), "it is empty");
    assert_fails!(open(&server.put("/page", &[b'<'; 100_000]), &[]), "not an HDF5 file");
    assert_fails!(read(&server.put("/cut", &counting(0)[..100_000]), &[]), "truncated");
}

#[test]
fn what_cannot_be_done_is_refused_without_a_request() {
    let (server, url) = serving(|_, _| {});
    for mode in [OpenMode::ReadWrite, OpenMode::Create, OpenMode::CreateExcl, OpenMode::Append] {
        assert_fails!(File::open_as(&url, mode), "can only be read");
    }
    assert_fails!(File::open_as(&url, OpenMode::ReadSWMR), "SWMR");
    assert_fails!(File::with_options().with_fapl(|list| list.core()).open(&url), "cannot open a URL");
    assert_fails!(open(&url, &[("AWS_REGOIN", "x")]), "\"AWS_REGOIN\" is not an option");
    assert_fails!(open(&url, &[("H5GLASS_REMOTE_CONCURRENCY", "0")]), "cannot be \"0\"");
    assert!(server.take_traffic().0.is_empty());
}
