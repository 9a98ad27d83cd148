//! Getting a range of one version of an object, through redirects and faults.
//!
//! `object_store` finds credentials and signs. Its own `get` would not do: it re-encodes a presigned URL, and its
//! errors quote the URL and the response.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::sync::OnceLock;
use std::time::Duration;

use object_store::client::HttpRequestBody;
use reqwest::{Response, StatusCode, header};

use super::fault::{self, Fault, text_of};
use super::service::Service;
use super::settings::invalid;
use super::signer::{self, Signer};
use crate::Url;

const MOST_REDIRECTS: usize = 10;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// Each silence has taken the whole timeout.
const MOST_SILENCES: u32 = 2;

/// What tells one content of an object from another.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Version {
    pub len: u64,
    /// The `ETag`, or else the time of the last change.
    pub mark: Option<String>,
}

/// What earlier responses have taught about the way to the object.
#[derive(Clone, PartialEq)]
pub(super) struct Route {
    pub region: String,
    /// Where a redirect led. Going there at once saves each request a round trip.
    pub moved: Option<reqwest::Url>,
}

pub(super) struct Object {
    pub url: Url,
    /// That of the first response.
    pub version: OnceLock<Version>,
}

/// One range on its way.
pub(super) struct Transfer<'a> {
    pub object: &'a Object,
    pub service: &'a Service,
    pub route: Route,
    pub range: Range<u64>,
    pub bytes: Vec<u8>,
    /// Whether the server leaves the connection open for the next.
    pub keeps_connection: bool,
}

/// A `Content-Range` as its range, if it has one, and the length of the whole.
fn content_range(response: &Response) -> Option<(Option<Range<u64>>, u64)> {
    let (range, len) = text_of(response, header::CONTENT_RANGE)?.strip_prefix("bytes ")?.split_once('/')?;
    let range = range
        .split_once('-')
        .and_then(|(first, last)| Some(first.parse().ok()?..last.parse::<u64>().ok()?.checked_add(1)?));
    Some((range, len.parse().ok()?))
}

/// The clouds refuse a request with two signatures.
fn is_presigned(address: &reqwest::Url) -> bool {
    address.query_pairs().any(|(name, _)| name == "sig" || name.ends_with("Signature"))
}

impl Transfer<'_> {
    /// Gets as much of the range as the object has. An attempt goes on where the last was cut off.
    pub async fn run(&mut self, retries: u32) -> io::Result<()> {
        let (mut failures, mut silences, timeout) = (0, 0, self.service.settings.timeout);
        while self.next() < self.range.end {
            let Err(Fault { error, pause }) = self.attempt().await else { continue };
            if self.object.version.get().is_some_and(|it| self.hides_changes(it)) {
                self.bytes.clear();
            }
            (failures, silences) = (failures + 1, silences + u32::from(error.kind() == ErrorKind::TimedOut));
            match pause.filter(|_| failures <= retries && silences < MOST_SILENCES) {
                Some(least) => {
                    let backoff = FIRST_PAUSE
                        .mul_f64(f64::from(1 << (failures - 1).min(10)) * (0.5 + fastrand::f64() / 2.0));
                    tokio::time::sleep(backoff.max(least).min(timeout)).await;
                }
                None if failures == 1 => return Err(error),
                None => return Err(io::Error::new(error.kind(), format!("{error} ({failures} attempts)"))),
            }
        }
        Ok(())
    }

    /// Whether two responses could be of two versions without showing it.
    fn hides_changes(&self, version: &Version) -> bool {
        version.mark.is_none() && !self.service.settings.is_immutable
    }

    fn next(&self) -> u64 {
        self.range.start + self.bytes.len() as u64
    }

    async fn attempt(&mut self) -> Result<(), Fault> {
        let mut response = self.follow().await?;
        let sent = self.check(&response)?;
        self.keeps_connection = response.version() == http::Version::HTTP_11
            && !text_of(&response, header::CONNECTION).is_some_and(|it| it.eq_ignore_ascii_case("close"));
        let (start, expected) = (self.next(), sent.end - sent.start);
        self.bytes.reserve_exact((self.range.end - start) as usize);
        if expected == 0 {
            return Ok(());
        }
        loop {
            match response.chunk().await {
                Ok(Some(chunk)) if chunk.len() as u64 <= sent.end - self.next() => {
                    self.bytes.extend_from_slice(&chunk)
                }
                Ok(Some(_)) => {
                    return Err(Fault::lasting(
                        ErrorKind::InvalidData,
                        "the server sent more than the range that it named",
                    ));
                }
                Err(error) if error.is_timeout() => {
                    return Err(Fault::of_transport(error, self.service.settings.timeout));
                }
                _ if self.next() == sent.end => return Ok(()),
                _ => return Err(Fault::cut_off(self.next() - start, expected)),
            }
        }
    }

    /// Makes sure that the body is the next bytes of the version that was opened, and returns their range.
    fn check(&mut self, response: &Response) -> Result<Range<u64>, Fault> {
        let wrong = |what: String| Err(Fault::lasting(ErrorKind::InvalidData, what));
        if text_of(response, header::CONTENT_ENCODING)
            .is_some_and(|it| !matches!(it, "" | "identity" | "aws-chunked"))
        {
            return wrong(
                "the server compresses the object (Content-Encoding), so parts of it cannot be read".into(),
            );
        }
        let (sent, len) = match (response.status(), content_range(response), response.content_length()) {
            (StatusCode::PARTIAL_CONTENT, Some((Some(sent), len)), _) if !sent.is_empty() => (sent, len),
            (StatusCode::PARTIAL_CONTENT, ..) => {
                return wrong("the server does not say which range of how many bytes it sends".into());
            }
            (StatusCode::RANGE_NOT_SATISFIABLE, ..) => (0..0, 0),
            // A range that covers the object may be answered with the object.
            (_, _, Some(len)) if self.next() == 0 && len <= self.range.end => (0..len, len),
            _ => {
                return wrong(
                    "the server ignores range requests, so the file can only be downloaded whole".into(),
                );
            }
        };
        let mark = text_of(response, header::ETAG).or(text_of(response, header::LAST_MODIFIED));
        let version = Version { len, mark: mark.map(str::to_owned) };
        if *self.object.version.get_or_init(|| version.clone()) != version {
            return Err(Fault::changed("changed"));
        }
        self.range.end = self.range.end.min(len);
        if sent.start != self.next() || sent.end > self.range.end {
            return wrong(format!(
                "the server sent bytes {sent:?} for a request of {:?}",
                self.next()..self.range.end
            ));
        }
        if self.hides_changes(&version) && sent.end < self.range.end {
            return Err(fault::unmarked().into());
        }
        Ok(sent)
    }

    /// Asks for the rest of the range, and returns the first response that is no redirect and no refusal.
    async fn follow(&mut self) -> Result<Response, Fault> {
        let (mut is_shortcut, is_open) = (self.route.moved.is_some(), self.object.version.get().is_some());
        for _ in 0..=MOST_REDIRECTS {
            let home = signer::address(&self.object.url, &self.service.settings, &self.route.region)?;
            let address = self.route.moved.take().unwrap_or_else(|| home.clone());
            // Credentials go to no other server than the one that the user named.
            let is_signed = address.origin() == home.origin()
                && !is_presigned(&address)
                && !matches!(self.service.signer, Signer::Unsigned);
            let response = self.send(&address, is_signed).await?;
            let location = text_of(&response, header::LOCATION).and_then(|to| address.join(to).ok());
            let region = text_of(&response, "x-amz-bucket-region").filter(|it| {
                *it != self.route.region
                    && it.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
            });
            match (response.status().as_u16(), location, region) {
                (200 | 206 | 416, ..) => {
                    self.route.moved = (address != home).then_some(address);
                    return Ok(response);
                }
                (301 | 307 | 400, _, Some(region))
                    if !self.object.url.is_http() || response.status() == 400 =>
                {
                    self.route.region = region.to_owned();
                }
                (301..=303 | 307 | 308, Some(to), _) => {
                    if to.scheme() != "https" && (to.scheme(), address.scheme()) != ("http", "http") {
                        return Err(Fault::lasting(
                            ErrorKind::InvalidData,
                            format!("the server redirects from {} to {}", address.scheme(), to.scheme()),
                        ));
                    }
                    self.route.moved = Some(to);
                }
                // What a redirect leads to is often signed for a short time.
                (400..=499, ..) if std::mem::take(&mut is_shortcut) => {}
                (404 | 410, ..) if is_open => return Err(Fault::changed("been deleted")),
                _ => {
                    return Err(Fault::of_status(
                        response,
                        is_signed || is_presigned(&address) || address.password().is_some(),
                    )
                    .await);
                }
            }
        }
        Err(Fault::lasting(
            ErrorKind::InvalidData,
            format!("the server redirects more than {MOST_REDIRECTS} times"),
        ))
    }

    async fn send(&self, address: &reqwest::Url, is_signed: bool) -> Result<Response, Fault> {
        let Service { settings, signer, .. } = self.service;
        let mut request = http::Request::get(address.as_str())
            .header(header::RANGE, format!("bytes={}-{}", self.next(), self.range.end - 1))
            .header(header::ACCEPT_ENCODING, "identity")
            .body(HttpRequestBody::empty())
            .map_err(|error| invalid(format!("the URL is not valid: {error}")))?;
        if is_signed && let Err(error) = signer.sign(&mut request, settings, &self.route.region).await {
            return Err(Fault::lasting(
                ErrorKind::PermissionDenied,
                settings.without_secrets(format!("no credentials could be had: {error}")),
            ));
        }
        let (request, client) = (request.into_parts().0, self.service.client(address.scheme() == "https")?);
        let sent = client.get(request.uri.to_string()).headers(request.headers).send().await;
        sent.map_err(|error| Fault::of_transport(error, settings.timeout))
    }
}
