//! Why a request failed, in words that hold no secret.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::time::Duration;

use reqwest::{Response, StatusCode, header};

pub(super) struct Fault {
    pub error: io::Error,
    /// If another attempt may succeed, the least time to wait before it.
    pub pause: Option<Duration>,
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self { error, pause: None }
    }
}

/// The outer errors of a client name the URL, query and all.
pub(super) fn innermost<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error)
}

pub(super) fn text_of(response: &Response, name: impl header::AsHeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

pub(super) fn unmarked() -> io::Error {
    io::Error::other(
        "the server sends neither ETag nor Last-Modified, so a change of the object would not show; \
         if it never changes, set H5GLASS_REMOTE_IMMUTABLE=1",
    )
}

impl Fault {
    pub fn lasting(kind: ErrorKind, message: impl Into<String>) -> Self {
        io::Error::new(kind, message.into()).into()
    }

    fn passing(kind: ErrorKind, message: String) -> Self {
        Self { error: io::Error::new(kind, message), pause: Some(Duration::ZERO) }
    }

    pub fn changed(how: &str) -> Self {
        Self::lasting(ErrorKind::StaleNetworkFileHandle, format!("the object has {how} since it was opened"))
    }

    pub fn cut_off(received: u64, expected: u64) -> Self {
        Self::passing(
            ErrorKind::UnexpectedEof,
            format!("the response was cut off after {received} of {expected} bytes"),
        )
    }

    pub fn of_transport(error: reqwest::Error, timeout: Duration) -> Self {
        let error = error.without_url();
        let cause = innermost(&error);
        match cause.to_string() {
            _ if error.is_timeout() => Self::passing(
                ErrorKind::TimedOut,
                format!("the request timed out: the server was silent for {timeout:?}"),
            ),
            cause if error.is_builder() || cause.contains("certificate") => {
                Self::lasting(ErrorKind::InvalidData, format!("unable to connect to the server: {cause}"))
            }
            cause if error.is_connect() => {
                Self::passing(ErrorKind::NotConnected, format!("unable to connect to the server: {cause}"))
            }
            cause => Self::passing(ErrorKind::ConnectionAborted, format!("the connection broke: {cause}")),
        }
    }

    /// Of the body it repeats only the storage's code for the error. The rest may quote the request.
    pub async fn of_status(mut response: Response, is_signed: bool) -> Self {
        let (status, wait) =
            (response.status(), text_of(&response, header::RETRY_AFTER).and_then(|it| it.parse().ok()));
        let body = response.chunk().await.ok().flatten().unwrap_or_default();
        let body = String::from_utf8_lossy(&body);
        let code = body.split_once("<Code>").and_then(|(_, rest)| Some(rest.split_once("</Code>")?.0));
        let code =
            code.filter(|code| code.len() <= 40 && code.bytes().all(|byte| byte.is_ascii_alphabetic()));
        let answer =
            format!("the server answered {status}{}", code.map_or(String::new(), |code| format!(", {code}")));
        match status {
            StatusCode::NOT_FOUND | StatusCode::GONE => {
                Self::lasting(ErrorKind::NotFound, format!("no such object: {answer}"))
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                let request = if is_signed { "a signed request" } else { "an unsigned request" };
                Self::lasting(ErrorKind::PermissionDenied, format!("access is denied: {answer} to {request}"))
            }
            _ if matches!(status.as_u16(), 408 | 429 | 500 | 502..=504) => {
                Self { error: io::Error::other(answer), pause: Some(Duration::from_secs(wait.unwrap_or(0))) }
            }
            _ => Self::lasting(ErrorKind::Other, answer),
        }
    }
}
