//! The threads, connections and tokens that the remote files of one process share.
//!
//! A forked child has none of its parent's threads and must leave its sockets alone, so it makes all of this anew.

use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use reqwest::{Certificate, Client};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;

use super::fault::innermost;
use super::settings::{Settings, invalid};
use super::signer::Signer;
use crate::PerProcess;

/// For so many different settings, the connections stay open.
const MOST_SERVICES: usize = 8;

pub(super) fn runtime() -> io::Result<&'static Runtime> {
    static RUNTIME: PerProcess<OnceLock<io::Result<Runtime>>> = PerProcess::new(OnceLock::new);
    let start = || {
        // They only decrypt and copy. How many requests are under way does not depend on them.
        let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(4));
        Builder::new_multi_thread().worker_threads(threads).thread_name("h5glass-remote").enable_all().build()
    };
    RUNTIME
        .get_or_init(start)
        .as_ref()
        .map_err(|error| io::Error::other(format!("no thread for requests: {error}")))
}

pub(super) struct Service {
    pub settings: Settings,
    pub signer: Signer,
    /// One for each request that may be under way.
    pub permits: Semaphore,
    /// About how many connections are open.
    pub connections: AtomicUsize,
    /// For HTTP and for HTTPS, which alone needs the system's certificates.
    clients: [OnceLock<io::Result<Client>>; 2],
}

impl Service {
    pub fn of(settings: &Settings) -> io::Result<Arc<Self>> {
        static SERVICES: PerProcess<Mutex<Vec<Arc<Service>>>> = PerProcess::new(Mutex::default);
        let mut services = SERVICES.lock();
        let service = match services.iter().position(|known| known.settings == *settings) {
            Some(at) => services.remove(at),
            None => Arc::new(Self::new(settings)?),
        };
        services.insert(0, service.clone());
        services.truncate(MOST_SERVICES);
        Ok(service)
    }

    fn new(settings: &Settings) -> io::Result<Self> {
        // It fails if the program has chosen a provider, which then serves.
        #[allow(deprecated, reason = "the other provider takes minutes to compile")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let unusable =
            |error| invalid(settings.without_secrets(format!("the credentials are unusable: {error}")));
        Ok(Self {
            signer: Signer::new(settings).map_err(unusable)?,
            settings: settings.clone(),
            permits: Semaphore::new(settings.concurrency),
            connections: AtomicUsize::new(1),
            clients: Default::default(),
        })
    }

    pub fn client(&self, is_secure: bool) -> io::Result<&Client> {
        let made = self.clients[usize::from(is_secure)].get_or_init(|| {
            let builder = Client::builder()
                .user_agent(concat!("h5glass/", env!("CARGO_PKG_VERSION")))
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(self.settings.timeout)
                .read_timeout(self.settings.timeout)
                // Storage limits the speed of each connection, and HTTP/2 would put all requests on one.
                .http1_only();
            let builder = match self.settings.get(&["AWS_CA_BUNDLE"]) {
                _ if !is_secure => builder.tls_certs_only([]),
                Some(path) => {
                    let bundle =
                        std::fs::read(path).map_err(|error| invalid(format!("AWS_CA_BUNDLE: {error}")))?;
                    builder.tls_certs_merge(Certificate::from_pem_bundle(&bundle).map_err(io::Error::other)?)
                }
                None => builder,
            };
            builder.build().map_err(io::Error::other)
        });
        made.as_ref().map_err(|error| io::Error::other(format!("TLS is unusable: {}", innermost(error))))
    }
}
