//! What the program and the environment say about reaching remote storage.

use std::collections::BTreeMap;
use std::io;
use std::str::FromStr;
use std::time::Duration;

use crate::Url;
use crate::url::Scheme;

const OWN: &[&str] = &[
    "H5GLASS_REMOTE_CONCURRENCY",
    "H5GLASS_REMOTE_IMMUTABLE",
    "H5GLASS_REMOTE_METADATA_SERVICE",
    "H5GLASS_REMOTE_RETRIES",
    "H5GLASS_REMOTE_SIGN_HTTP",
    "H5GLASS_REMOTE_TIMEOUT",
];

/// One cloud's variables. A program that gives any of the `credentials` gets none of them from the environment, and
/// the same goes for each other group.
struct Cloud {
    credentials: &'static [&'static str],
    groups: &'static [&'static [&'static str]],
}

const AWS: Cloud = Cloud {
    credentials: &[
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN",
        "AWS_WEB_IDENTITY_TOKEN_FILE",
        "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
        "AWS_CONTAINER_CREDENTIALS_FULL_URI",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
    ],
    groups: &[
        &["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"],
        &["AWS_REGION", "AWS_DEFAULT_REGION"],
        &["AWS_ROLE_ARN", "AWS_ROLE_SESSION_NAME"],
        &["AWS_ENDPOINT_URL_STS"],
        &["AWS_EC2_METADATA_SERVICE_ENDPOINT"],
        &["AWS_REQUEST_PAYER"],
        &["AWS_CA_BUNDLE"],
    ],
};

const GOOGLE: Cloud = Cloud {
    credentials: &[
        "GOOGLE_APPLICATION_CREDENTIALS",
        "GOOGLE_SERVICE_ACCOUNT",
        "GOOGLE_SERVICE_ACCOUNT_KEY",
        "GOOGLE_BEARER_TOKEN",
    ],
    groups: &[&["GOOGLE_BASE_URL", "STORAGE_EMULATOR_HOST"]],
};

const AZURE: Cloud = Cloud {
    credentials: &[
        "AZURE_STORAGE_CONNECTION_STRING",
        "AZURE_STORAGE_ACCOUNT_KEY",
        "AZURE_STORAGE_KEY",
        "AZURE_STORAGE_SAS_TOKEN",
        "AZURE_STORAGE_TOKEN",
        "AZURE_CLIENT_SECRET",
        "AZURE_FEDERATED_TOKEN_FILE",
    ],
    groups: &[
        &["AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT"],
        &["AZURE_STORAGE_ENDPOINT"],
        &["AZURE_CLIENT_ID", "AZURE_TENANT_ID"],
        &["AZURE_AUTHORITY_HOST"],
        &["AZURE_MSI_ENDPOINT"],
    ],
};

/// The fields of Azure's connection string, and the variables that they stand for.
const CONNECTION: [(&str, &str); 5] = [
    ("AccountName", "AZURE_STORAGE_ACCOUNT_NAME"),
    ("AccountKey", "AZURE_STORAGE_ACCOUNT_KEY"),
    ("SharedAccessSignature", "AZURE_STORAGE_SAS_TOKEN"),
    ("BlobEndpoint", "AZURE_STORAGE_ENDPOINT"),
    ("EndpointSuffix", "EndpointSuffix"),
];

impl Cloud {
    fn all_groups(&self) -> impl Iterator<Item = &'static [&'static str]> {
        self.groups.iter().copied().chain([self.credentials])
    }
}

pub(super) fn invalid(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message)
}

/// It has no `Debug`, since it holds secrets.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Settings {
    /// Whose credentials sign the requests. With `Http`, nobody's.
    pub cloud: Scheme,
    values: BTreeMap<&'static str, String>,
    pub concurrency: usize,
    pub retries: u32,
    pub timeout: Duration,
    pub asks_metadata_service: bool,
    pub is_immutable: bool,
}

impl Settings {
    pub fn new(url: &Url, options: &[(&str, &str)]) -> io::Result<Self> {
        let is_known = |name| {
            [AWS, GOOGLE, AZURE].iter().flat_map(Cloud::all_groups).chain([OWN]).any(|it| it.contains(name))
        };
        if let Some((name, _)) = options.iter().find(|(name, _)| !is_known(name)) {
            return Err(invalid(format!("{name:?} is not an option for remote files")));
        }
        let values_of = |group: &'static [&'static str]| {
            let is_given = options.iter().any(|(name, _)| group.contains(name));
            group.iter().filter_map(move |&name| {
                let given = options.iter().rfind(|it| it.0 == name).map(|it| it.1.to_owned());
                let value = if is_given { given } else { std::env::var(name).ok() };
                Some((name, value.filter(|value| !value.is_empty())?))
            })
        };
        let mut values = BTreeMap::from_iter(OWN.chunks(1).flat_map(values_of));
        let is_on = |name| parsed(&values, name, 0, |it: &u8| *it <= 1).map(|it| it == 1);
        let (asks_metadata_service, is_immutable) =
            (is_on("H5GLASS_REMOTE_METADATA_SERVICE")?, is_on("H5GLASS_REMOTE_IMMUTABLE")?);
        let (cloud, variables) = match url.scheme {
            Scheme::Google => (Scheme::Google, Some(GOOGLE)),
            Scheme::Azure => (Scheme::Azure, Some(AZURE)),
            scheme if scheme == Scheme::S3 || is_on("H5GLASS_REMOTE_SIGN_HTTP")? => (Scheme::S3, Some(AWS)),
            _ => (Scheme::Http, None),
        };
        values.extend(variables.iter().flat_map(Cloud::all_groups).flat_map(values_of));
        for field in values.get("AZURE_STORAGE_CONNECTION_STRING").cloned().unwrap_or_default().split(';') {
            let meaning =
                |(key, name): (&str, _)| Some((name, field.strip_prefix(key)?.strip_prefix('=')?.to_owned()));
            values.extend(CONNECTION.into_iter().filter_map(meaning));
        }
        let timeout = parsed(&values, "H5GLASS_REMOTE_TIMEOUT", 20.0, |it| (0.001..=86400.0).contains(it))?;
        Ok(Self {
            concurrency: parsed(&values, "H5GLASS_REMOTE_CONCURRENCY", 32, |it| (1..=1024).contains(it))?,
            retries: parsed(&values, "H5GLASS_REMOTE_RETRIES", 5, |_| true)?,
            timeout: Duration::from_secs_f64(timeout),
            cloud,
            values,
            asks_metadata_service,
            is_immutable,
        })
    }

    /// The first of these that is set.
    pub fn get(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.values.get(*name)).map(String::as_str)
    }

    /// All that are set, by the names that `object_store` has for them, where it has one.
    pub fn as_config<K: FromStr>(&self) -> impl Iterator<Item = (K, &str)> {
        self.values.iter().filter_map(|(&name, value)| {
            let name = match name {
                "AWS_EC2_METADATA_SERVICE_ENDPOINT" => "AWS_METADATA_ENDPOINT",
                "AZURE_STORAGE_ACCOUNT" => "AZURE_STORAGE_ACCOUNT_NAME",
                "AZURE_STORAGE_KEY" => "AZURE_STORAGE_ACCOUNT_KEY",
                same => same,
            };
            Some((name.to_ascii_lowercase().parse().ok()?, value.as_str()))
        })
    }

    /// A message of another library's, with the name of each credential in place of its value.
    pub fn without_secrets(&self, message: String) -> String {
        let names = [AWS, GOOGLE, AZURE].into_iter().flat_map(|cloud| cloud.credentials);
        let secrets = names.filter_map(|name| Some((name, self.values.get(name)?)));
        secrets.fold(message, |message, (name, secret)| message.replace(secret, &format!("${name}")))
    }
}

fn parsed<T: FromStr>(
    values: &BTreeMap<&str, String>,
    name: &str,
    default: T,
    is_valid: fn(&T) -> bool,
) -> io::Result<T> {
    let Some(text) = values.get(name) else { return Ok(default) };
    text.parse().ok().filter(is_valid).ok_or_else(|| invalid(format!("{name} cannot be {text:?}")))
}
