//! Where requests go, how they are signed, and that secrets stay secret.

use h5glass::file::{LogFlags, PathPolicy};
use h5glass::{File, Result};

use crate::server::{Response, Server};
use crate::{assert_fails, counting, data, image, open, read, values};

const KEYS: [(&str, &str); 3] = [
    ("AWS_ACCESS_KEY_ID", "HUSHid"),
    ("AWS_SECRET_ACCESS_KEY", "HUSHkey"),
    ("AWS_SESSION_TOKEN", "HUSHtoken"),
];

/// Every cloud's endpoint and metadata service is on loopback, and the environment's credentials do not count.
fn clouds<'a>(storage: &'a Server, metadata: &'a Server) -> Vec<(&'a str, &'a str)> {
    let endpoints =
        ["AWS_ENDPOINT_URL", "GOOGLE_BASE_URL", "AZURE_STORAGE_ENDPOINT"].map(|it| (it, &*storage.origin));
    let services =
        ["AWS_EC2_METADATA_SERVICE_ENDPOINT", "AZURE_MSI_ENDPOINT"].map(|it| (it, &*metadata.origin));
    let none = [
        "AWS_ACCESS_KEY_ID",
        "GOOGLE_BEARER_TOKEN",
        "AZURE_STORAGE_TOKEN",
        "H5GLASS_REMOTE_METADATA_SERVICE",
    ];
    [&endpoints[..], &services, &none.map(|it| (it, "")), &[("AZURE_STORAGE_ACCOUNT", "account")]].concat()
}

#[test]
fn each_cloud_signs_in_its_way() -> Result<()> {
    let (storage, metadata) = (Server::start(), Server::start());
    storage.put("/bucket/50%25%20%2B%20%C3%A9%23%3F.h5", &counting(0));
    let connection = format!("AccountName=other;AccountKey=a2V5;BlobEndpoint={}", storage.origin);
    for (scheme, credentials, authorization) in [
        ("s3", &KEYS[..], "AWS4-HMAC-SHA256 Credential=HUSHid/"),
        ("gs", &[("GOOGLE_BEARER_TOKEN", "token")], "Bearer token"),
        ("az", &[("AZURE_STORAGE_KEY", "a2V5")], "SharedKey account:"),
        ("az", &[("AZURE_STORAGE_CONNECTION_STRING", &connection)], "SharedKey other:"),
        ("az", &[("AZURE_STORAGE_SAS_TOKEN", "sv=1&sig=s")], "sv=1&sig=s"),
    ] {
        let options = [&clouds(&storage, &metadata), credentials].concat();
        assert_eq!(read(&format!("{scheme}://bucket/50% + é#?.h5"), &options)?, values(0));
        for request in storage.take_traffic().0 {
            let found = request.headers.get("authorization").unwrap_or(&request.target);
            assert!(found.contains(authorization), "{request:?}");
        }
    }
    assert!(metadata.take_traffic().0.is_empty());
    Ok(())
}

#[test]
fn a_metadata_service_is_asked_only_on_request() -> Result<()> {
    let (storage, metadata) = (Server::start(), Server::start());
    storage.put("/bucket/a.h5", &counting(0));
    metadata.meddle(|request, response| {
        let keys = r#"{"AccessKeyId": "role", "SecretAccessKey": "s", "Token": "t", "Expiration": "2999-01-01T00:00:00Z"}"#;
        *response = Response::of(200, if request.target.ends_with("/name") { keys } else { "name" });
    });
    let mut options = clouds(&storage, &metadata);
    // Half of a set of credentials must not start a search for others.
    options.extend([("AZURE_CLIENT_SECRET", "half"), ("AZURE_CLIENT_ID", ""), ("AWS_ROLE_ARN", "half")]);
    for scheme in ["s3", "az"] {
        assert_eq!(read(&format!("{scheme}://bucket/a.h5"), &options)?, values(0));
    }
    assert!(storage.take_traffic().0.iter().all(|request| !request.headers.contains_key("authorization")));
    let half = [&options[..], &KEYS[..1]].concat();
    assert_fails!(open("s3://bucket/a.h5", &half), "credentials are unusable", "SecretAccessKey");
    assert!(metadata.take_traffic().0.is_empty());

    options.push(("H5GLASS_REMOTE_METADATA_SERVICE", "1"));
    assert_eq!(read("s3://bucket/a.h5", &options)?, values(0));
    assert!(
        storage.take_traffic().0.iter().all(|request| request.headers["authorization"].contains("=role/"))
    );
    Ok(())
}

#[test]
fn azure_needs_no_account_name_for_a_signature_or_a_token() -> Result<()> {
    let (storage, authority) = (Server::start(), Server::start());
    storage.put("/bucket/a.h5", &counting(0));
    let unnamed = [&clouds(&storage, &authority)[..], &[("AZURE_STORAGE_ACCOUNT", "")]].concat();
    let connection = format!("BlobEndpoint={}/;SharedAccessSignature=sv=1&sig=a%2Bb%3D", storage.origin);
    let options = [&unnamed[..], &[("AZURE_STORAGE_CONNECTION_STRING", &connection)]].concat();
    assert_eq!(read("az://bucket/a.h5", &options)?, values(0));
    assert!(storage.take_traffic().0.iter().all(|it| it.target.ends_with("?sv=1&sig=a%2Bb%3D")));

    authority
        .meddle(|_, response| *response = Response::of(200, r#"{"access_token": "t", "expires_in": 3600}"#));
    let client = [
        ("AZURE_AUTHORITY_HOST", &*authority.origin),
        ("AZURE_TENANT_ID", "tenant"),
        ("AZURE_CLIENT_ID", "id"),
        ("AZURE_CLIENT_SECRET", "HUSH"),
    ];
    assert_eq!(read("az://bucket/a.h5", &[&unnamed[..], &client].concat())?, values(0));
    assert!(storage.take_traffic().0.iter().all(|it| it.headers["authorization"] == "Bearer t"));
    assert_eq!(authority.take_traffic().0.len(), 1, "a token is kept");
    Ok(())
}

#[test]
fn a_bucket_tells_its_region() -> Result<()> {
    let server = Server::start();
    server.put("/bucket/a.h5", &counting(0));
    server.meddle(|request, response| {
        if !request.headers["authorization"].contains("/eu-north-1/") {
            (response.status, response.headers) =
                (301, [("x-amz-bucket-region", "eu-north-1".into())].into());
        }
    });
    let options = [&clouds(&server, &server), &KEYS[..], &[("AWS_REGION", "")]].concat();
    assert_eq!(read("s3://bucket/a.h5", &options)?, values(0));
    assert_eq!(
        server.take_traffic().0.iter().filter(|it| it.headers["authorization"].contains("us-east-1")).count(),
        1
    );
    Ok(())
}

#[test]
fn keys_go_only_to_the_server_that_was_named() -> Result<()> {
    let (own, other) = (Server::start(), Server::start());
    let elsewhere = other.put("/a.h5", &counting(0));
    let linking = own.put("/link.h5", &image(|file| file.link_external(&elsewhere, "data", "data")));
    let mut options = File::with_options();
    KEYS.iter().for_each(|(name, value)| _ = options.fapl().remote_option(name, value));
    assert_eq!(data(&options.open(&elsewhere)?)?, values(0));

    options.fapl().remote_option("H5GLASS_REMOTE_SIGN_HTTP", "1").path_policy(PathPolicy::Any);
    assert_eq!(data(&options.open(&linking)?)?, values(0));
    assert_eq!(data(&options.open(format!("{elsewhere}?X-Amz-Signature=presigned"))?)?, values(0));
    own.meddle(move |_, response| *response = Response::redirect(elsewhere.clone()));
    assert_eq!(data(&options.open(&linking)?)?, values(0));
    assert!(
        own.take_traffic().0.iter().all(|request| request.headers["x-amz-security-token"] == "HUSHtoken")
    );
    assert!(!format!("{:?}", other.take_traffic()).contains("HUSH"));
    Ok(())
}

#[test]
fn no_error_log_or_trace_holds_a_secret() -> Result<()> {
    let (server, folder) = (Server::start(), tempfile::tempdir()?);
    let shown = server.put("/a.h5", &counting(0));
    let url = shown.replace("://", "://user:HUSH@") + "?token=HUSH%2F";
    let mut options = File::with_options();
    KEYS.iter().for_each(|(name, value)| _ = options.fapl().remote_option(name, value));
    let log = folder.path().join("log");
    options.fapl().remote_option("H5GLASS_REMOTE_RETRIES", "0").trace(folder.path());
    options.fapl().log_options(log.to_str(), LogFlags::ALL, 0);

    let file = options.open(&url)?;
    assert_eq!(file.filename(), shown);
    let mut said = format!("{options:?} {file:?} {:?} {:?}", file.access_plist()?, file.dataset("absent"));
    let request = server.take_traffic().0.remove(0);
    assert_eq!(
        [&request.target, &request.headers["authorization"]],
        ["/a.h5?token=HUSH%2F", "Basic dXNlcjpIVVNI"]
    );
    for status in [403, 400, 500, 404] {
        server.meddle(move |request, response| {
            *response = Response::of(status, &format!("<Code>{request:?}</Code>"))
        });
        said += &format!("{:?} {:?}", data(&file).unwrap_err(), options.open(&url).unwrap_err());
    }
    let misplaced =
        [("GOOGLE_BASE_URL", &*server.origin), ("GOOGLE_APPLICATION_CREDENTIALS", "{\"key\": \"HUSH\"}")];
    said += &format!(
        "{:?}",
        assert_fails!(open("gs://bucket/a.h5", &misplaced), "$GOOGLE_APPLICATION_CREDENTIALS")
    );
    said += &format!("{:?}", File::create(&url).unwrap_err());
    drop(file);

    let mut folders = vec![folder.path().to_owned()];
    while let Some(path) = folders.pop() {
        match std::fs::read_dir(&path) {
            Ok(entries) => folders.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => said += &String::from_utf8_lossy(&std::fs::read(path)?),
        }
    }
    assert!(said.contains("CLOG") && said.contains("H5FD_MEM_SUPER"), "the trace and the log are there");
    assert!(!said.contains("HUSH"), "{said}");
    Ok(())
}
