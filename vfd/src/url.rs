//! The names of objects in remote storage.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

/// What a path keeps as it is in a request.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

/// The fields of a query by which the clouds name a version of one object.
const VERSION_FIELDS: [&str; 3] = ["versionid=", "generation=", "snapshot="];

const SCHEMES: [(&str, Scheme); 5] = [
    ("s3", Scheme::S3),
    ("gs", Scheme::Google),
    ("az", Scheme::Azure),
    ("http", Scheme::Http),
    ("https", Scheme::Https),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scheme {
    S3,
    Google,
    Azure,
    Http,
    Https,
}

/// A name that starts with `s3://`, `gs://`, `az://`, `http://` or `https://`.
///
/// An HTTP path is percent-encoded, as in a browser. A key in a bucket is taken as it is written, as the clouds' own
/// tools take it. A `Url` is displayed without its user, password and query, which may be secrets.
///
/// ```
/// use h5glass_vfd::Url;
///
/// let url = Url::parse("https://me:secret@example.org/runs/all.h5?token=secret").unwrap();
/// assert_eq!(url.to_string(), "https://example.org/runs/all.h5");
/// assert_eq!(url.join(b"../50% full.h5").to_string(), "https://example.org/50%25%20full.h5");
/// assert_eq!(Url::parse("runs/all.h5"), None);
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Url {
    pub(crate) scheme: Scheme,
    /// With its `@`, or empty.
    user: String,
    /// With its port, or else the bucket.
    pub(crate) host: String,
    /// With its first slash.
    path: String,
    /// With its `?`, or empty.
    pub(crate) query: String,
}

impl Url {
    /// `None` if the name has none of the five schemes, and so is a local one.
    pub fn parse(name: impl AsRef<Path>) -> Option<Self> {
        let name = name.as_ref().as_os_str().as_encoded_bytes();
        let (rest, scheme) = SCHEMES.into_iter().find_map(|(known, scheme)| {
            let (start, rest) = name.split_at_checked(known.len())?;
            Some((
                rest.strip_prefix(b"://").filter(|_| start.eq_ignore_ascii_case(known.as_bytes()))?,
                scheme,
            ))
        })?;
        let (rest, is_http) = (String::from_utf8_lossy(rest), matches!(scheme, Scheme::Http | Scheme::Https));
        let rest = rest.split_once('#').filter(|_| is_http).map_or(&*rest, |(before, _)| before);
        let query_at = rest.find('?').filter(|&at| is_http || rest[at..].contains('='));
        let (rest, query) = rest.split_at(query_at.unwrap_or(rest.len()));
        // HTTP clients take a backslash for a slash, and the host must be the one that they will ask.
        let rest = if is_http { rest.replace('\\', "/") } else { rest.to_owned() };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (user, host) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let (user, host, path, query) = (user.into(), host.into(), path.into(), query.into());
        Some(Self { scheme, user, host, path, query })
    }

    /// A file's name as it may be shown: a URL without its secrets, and any other as it is.
    pub fn shown(name: &Path) -> Cow<'_, Path> {
        Self::parse(name).map_or(name.into(), |url| Cow::Owned(url.to_string().into()))
    }

    /// All of it, secrets included.
    pub fn revealed(&self) -> String {
        format!("{}://{}{}{}{}", self.scheme_name(), self.user, self.host, self.path, self.query)
    }

    /// The object that the relative file name `name` stands for in this one's folder. It has the same query, but
    /// for a field that picks a version of this object.
    #[must_use]
    pub fn join(&self, name: &[u8]) -> Self {
        let name = match self.is_http() {
            true => percent_encode(name, ESCAPED).into(),
            false => String::from_utf8_lossy(name),
        };
        let folder = self.path.rsplit_once('/').map_or("", |(folder, _)| folder);
        let mut parts = Vec::from_iter(folder.split('/').skip(1));
        for part in name.split('/') {
            match part {
                "" | "." => {}
                ".." => _ = parts.pop(),
                _ => parts.push(part),
            }
        }
        let is_shared =
            |field: &&str| !VERSION_FIELDS.iter().any(|it| field.to_ascii_lowercase().starts_with(it));
        let fields =
            Vec::from_iter(self.query.get(1..).into_iter().flat_map(|it| it.split('&')).filter(is_shared));
        let query = if fields.is_empty() { String::new() } else { format!("?{}", fields.join("&")) };
        Self { path: format!("/{}", parts.join("/")), query, ..self.clone() }
    }

    /// The same as a folder, for [`join`](Self::join).
    #[must_use]
    pub fn to_folder(&self) -> Self {
        Self { path: format!("{}/", self.path.trim_end_matches('/')), ..self.clone() }
    }

    /// The same without its query, if it has one.
    pub fn without_query(&self) -> Option<Self> {
        (!self.query.is_empty()).then(|| Self { query: String::new(), ..self.clone() })
    }

    /// Whether its query is the one that [`join`](Self::join) would give it beside `other`.
    pub fn has_query_from(&self, other: &Self) -> bool {
        self.has_origin_of(other) && self.query == other.join(b"").query
    }

    /// Whether both are in one bucket, or on one server.
    pub fn has_origin_of(&self, other: &Self) -> bool {
        self.scheme == other.scheme && self.host == other.host
    }

    /// Whether it lies below `folder`, however a server decodes its path.
    pub fn is_inside(&self, folder: &Self) -> bool {
        let climbs = |rest: &str| {
            let rest = percent_decode_str(rest).decode_utf8_lossy();
            rest.contains(char::is_control) || rest.split(['/', '\\']).any(|part| part.trim_end() == "..")
        };
        self.has_origin_of(folder)
            && self.path.strip_prefix(&folder.to_folder().path).is_some_and(|it| !climbs(it))
    }

    pub(crate) fn is_http(&self) -> bool {
        matches!(self.scheme, Scheme::Http | Scheme::Https)
    }

    /// The bucket and the key, as the path of a request.
    #[cfg(feature = "remote")]
    pub(crate) fn encoded(&self) -> [String; 2] {
        [&self.host, &self.path].map(|part| percent_encode(part.as_bytes(), ESCAPED).to_string())
    }

    fn scheme_name(&self) -> &'static str {
        SCHEMES.iter().find(|(_, scheme)| *scheme == self.scheme).map_or("", |(name, _)| name)
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A port that is no number is the start of a password with a slash in it.
        match self.host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
            Some((_, port)) if port.parse::<u16>().is_err() => write!(f, "{}://...", self.scheme_name()),
            _ => write!(f, "{}://{}{}", self.scheme_name(), self.host, self.path),
        }
    }
}

impl fmt::Debug for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::Url;

    fn url(text: &str) -> Url {
        Url::parse(text).expect("a URL")
    }

    #[test]
    fn shows_no_secret() {
        for (given, shown) in [
            ("HTTPS://u:p@w@host:8443/a%20b.h5?sig=s#mode=bytes", "https://host:8443/a%20b.h5"),
            ("http://[::1]/a.h5?s", "http://[::1]/a.h5"),
            ("https://user:pass/word@host/a.h5", "https://..."),
            ("az://container/a.h5?sv=1&sig=s", "az://container/a.h5"),
            ("s3://bucket/why? #1 100%.h5", "s3://bucket/why? #1 100%.h5"),
        ] {
            assert_eq!(url(given).to_string(), shown);
        }
    }

    #[test]
    fn a_name_stays_in_its_origin() {
        let (key, page) =
            (url("s3://bucket/runs/all.h5"), url("http://u:p@host/runs/all.h5?versionId=7&t=1"));
        assert_eq!(key.join(b"./raw/a%20b.h5").revealed(), "s3://bucket/runs/raw/a%20b.h5");
        assert_eq!(key.join(b"../../../other/a.h5").revealed(), "s3://bucket/other/a.h5");
        assert_eq!(page.join(b"%2e%2e\\a?b#c").revealed(), "http://u:p@host/runs/%252e%252e%5Ca%3Fb%23c?t=1");
        assert!(!url("http://other\\@host/a.h5").has_origin_of(&page));
    }

    #[test]
    fn is_inside_only_its_folders() {
        let folder = url("http://host/runs");
        assert!(url("http://host/runs/raw/a.h5").is_inside(&folder));
        for outside in ["runs2/a.h5", "runs/../a.h5", "runs/%2E%2e/a.h5", "runs/..%2fa.h5", "runs/.\t./a.h5"]
        {
            assert!(!url(&format!("http://host/{outside}")).is_inside(&folder), "{outside}");
        }
        assert!(!url("https://host/runs/a.h5").is_inside(&folder));
    }
}
