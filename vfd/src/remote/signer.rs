//! Where each cloud keeps an object, and how a request for it is signed.

use std::io;
use std::sync::Arc;

use object_store::aws::{AmazonS3Builder, AwsAuthorizer, AwsCredential, AwsCredentialProvider};
use object_store::azure::{AzureAuthorizer, AzureCredentialProvider, MicrosoftAzureBuilder};
use object_store::client::HttpRequest;
use object_store::gcp::{GcpCredentialProvider, GoogleCloudStorageBuilder};
use object_store::{ClientOptions, RetryConfig, StaticCredentialProvider};

use super::settings::{Settings, invalid};
use crate::Url;
use crate::url::Scheme;

const AZURE_ACCOUNT: &[&str] = &["AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT"];

/// The HTTP address of an object. `region` counts only for Amazon's own servers.
pub(super) fn address(url: &Url, settings: &Settings, region: &str) -> io::Result<reqwest::Url> {
    let [bucket, key] = url.encoded();
    let at = |endpoint: &str| {
        let scheme = if endpoint.contains("://") { "" } else { "https://" };
        format!("{scheme}{}/{bucket}{key}{}", endpoint.trim_end_matches('/'), url.query)
    };
    let address = match url.scheme {
        Scheme::Http | Scheme::Https => url.revealed(),
        _ if bucket.is_empty() || key.len() <= 1 => {
            return Err(invalid("the URL needs a bucket and a key".into()));
        }
        // A client would resolve them, and so ask for another object.
        _ if key.split('/').chain([&*bucket]).any(|part| matches!(part, "." | "..")) => {
            return Err(invalid("a key cannot have . or .. between its slashes".into()));
        }
        Scheme::S3 => {
            let amazon =
                format!("s3.{region}.amazonaws.com{}", if region.starts_with("cn-") { ".cn" } else { "" });
            at(settings.get(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"]).unwrap_or(&amazon))
        }
        Scheme::Google => at(settings
            .get(&["GOOGLE_BASE_URL", "STORAGE_EMULATOR_HOST"])
            .unwrap_or("storage.googleapis.com")),
        Scheme::Azure => match (settings.get(&["AZURE_STORAGE_ENDPOINT"]), settings.get(AZURE_ACCOUNT)) {
            (Some(endpoint), _) => at(endpoint),
            (None, Some(account)) => at(&format!(
                "{account}.blob.{}",
                settings.get(&["EndpointSuffix"]).unwrap_or("core.windows.net")
            )),
            (None, None) => return Err(invalid("az:// needs AZURE_STORAGE_ACCOUNT_NAME".into())),
        },
    };
    address.parse().map_err(|error| invalid(format!("the URL or its endpoint is not valid: {error}")))
}

pub(super) enum Signer {
    Unsigned,
    Aws(AwsCredentialProvider),
    Google(GcpCredentialProvider),
    Azure(AzureCredentialProvider),
}

impl Signer {
    /// `object_store` asks a metadata service whenever it finds no whole credentials. So it gets to look only if
    /// there are some, or the user wants that.
    pub fn new(settings: &Settings) -> object_store::Result<Self> {
        let has = |names: &[&str]| settings.get(names).is_some();
        let has_all = |names: &[&str]| names.chunks(1).all(has);
        let retry = RetryConfig {
            max_retries: settings.retries as usize,
            retry_timeout: settings.timeout,
            ..Default::default()
        };
        let client = ClientOptions::new().with_timeout(settings.timeout).with_allow_http(true);
        let keys = settings.get(&["AWS_ACCESS_KEY_ID"]).zip(settings.get(&["AWS_SECRET_ACCESS_KEY"]));
        Ok(match settings.cloud {
            Scheme::S3 if let Some((id, key)) = keys => {
                let token = settings.get(&["AWS_SESSION_TOKEN"]).map(str::to_owned);
                let credential = AwsCredential { key_id: id.into(), secret_key: key.into(), token };
                Self::Aws(Arc::new(StaticCredentialProvider::new(credential)))
            }
            // One key without the other is an error.
            Scheme::S3
                if settings.asks_metadata_service
                    || has(&["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
                    || has_all(&["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"]) =>
            {
                let builder = AmazonS3Builder::new()
                    .with_bucket_name("any")
                    .with_retry(retry)
                    .with_client_options(client);
                let builder =
                    settings.as_config().fold(builder, |it, (key, value)| it.with_config(key, value));
                Self::Aws(builder.build()?.credentials().clone())
            }
            Scheme::Google
                if settings.asks_metadata_service
                    || has(&[
                        "GOOGLE_APPLICATION_CREDENTIALS",
                        "GOOGLE_SERVICE_ACCOUNT",
                        "GOOGLE_SERVICE_ACCOUNT_KEY",
                        "GOOGLE_BEARER_TOKEN",
                    ]) =>
            {
                let builder = GoogleCloudStorageBuilder::new()
                    .with_bucket_name("any")
                    .with_retry(retry)
                    .with_client_options(client);
                let builder =
                    settings.as_config().fold(builder, |it, (key, value)| it.with_config(key, value));
                Self::Google(builder.build()?.credentials().clone())
            }
            Scheme::Azure
                if settings.asks_metadata_service
                    || has(&[
                        "AZURE_STORAGE_ACCOUNT_KEY",
                        "AZURE_STORAGE_KEY",
                        "AZURE_STORAGE_SAS_TOKEN",
                        "AZURE_STORAGE_TOKEN",
                    ])
                    || has_all(&["AZURE_CLIENT_ID", "AZURE_TENANT_ID"])
                        && has(&["AZURE_CLIENT_SECRET", "AZURE_FEDERATED_TOKEN_FILE"]) =>
            {
                let builder = MicrosoftAzureBuilder::new()
                    .with_container_name("any")
                    .with_retry(retry)
                    .with_client_options(client);
                // Only a key's signature has the account in it.
                let has_key = has(&["AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_KEY"]);
                let builder = if has_key { builder } else { builder.with_account("any") };
                let builder =
                    settings.as_config().fold(builder, |it, (key, value)| it.with_config(key, value));
                Self::Azure(builder.build()?.credentials().clone())
            }
            _ => Self::Unsigned,
        })
    }

    pub async fn sign(
        &self,
        request: &mut HttpRequest,
        settings: &Settings,
        region: &str,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        match self {
            Self::Unsigned => {}
            Self::Aws(provider) => AwsAuthorizer::new(&*provider.get_credential().await?, "s3", region)
                .with_request_payer(settings.get(&["AWS_REQUEST_PAYER"]) == Some("requester"))
                .try_authorize(request, None)?,
            Self::Google(provider) => {
                let bearer = format!("Bearer {}", provider.get_credential().await?.bearer);
                request.headers_mut().insert(http::header::AUTHORIZATION, bearer.try_into()?);
            }
            Self::Azure(provider) => {
                let account = settings.get(AZURE_ACCOUNT).unwrap_or_default();
                AzureAuthorizer::new(&*provider.get_credential().await?, account).try_authorize(request)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cloud_has_its_own_address() {
        let connection =
            ("AZURE_STORAGE_CONNECTION_STRING", "AccountName=me;EndpointSuffix=core.chinacloudapi.cn");
        let none = ["AWS_ENDPOINT_URL", "GOOGLE_BASE_URL", "AZURE_STORAGE_ENDPOINT"].map(|name| (name, ""));
        for (url, expected) in [
            ("s3://b/a 1.h5", "https://s3.eu-west-1.amazonaws.com/b/a%201.h5"),
            ("gs://b/a.h5?generation=7", "https://storage.googleapis.com/b/a.h5?generation=7"),
            ("az://b/a.h5", "https://me.blob.core.chinacloudapi.cn/b/a.h5"),
        ] {
            let url = Url::parse(url).expect("a URL");
            let settings = Settings::new(&url, &[&none[..], &[connection]].concat()).expect("settings");
            assert_eq!(address(&url, &settings, "eu-west-1").expect("an address").as_str(), expected);
        }
    }

    /// No request is made: only the configuration is looked at.
    #[test]
    fn without_credentials_nothing_looks_for_any() {
        let none = [
            "AWS_ACCESS_KEY_ID",
            "GOOGLE_BEARER_TOKEN",
            "AZURE_STORAGE_TOKEN",
            "H5GLASS_REMOTE_METADATA_SERVICE",
        ];
        let container = ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/role");
        for url in ["s3://bucket/key", "gs://bucket/key", "az://bucket/key"] {
            let options = [&none.map(|name| (name, ""))[..], &[container]].concat();
            let settings = Settings::new(&Url::parse(url).expect("a URL"), &options).expect("settings");
            assert!(matches!(Signer::new(&settings), Ok(Signer::Unsigned)), "{url}");
        }
    }
}
