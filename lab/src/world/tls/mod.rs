//! Real TLS for the sites and the browser, with messages whose sizes never vary.
//!
//! The keys are fixed and public. They protect nothing, and exist only inside the lab.

mod repeatable;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair, PKCS_ED25519};
use rustls::client::Resumption;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{PrivatePkcs8KeyDer, UnixTime};
use rustls::server::NoServerSessionStorage;
use rustls::sign::{CertifiedKey, SigningKey, SingleCertAndKey};
use rustls::time_provider::TimeProvider;
use rustls::{ClientConfig, RootCertStore, ServerConfig};

use crate::scenario::{START_DATE, Tls};

const SMALL_RECORD: usize = 40;

/// The PKCS #8 wrapping of a 32-byte Ed25519 seed (RFC 8410).
const ED25519_PREFIX: [u8; 16] =
    [0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20];

type Failure = Box<dyn std::error::Error + Send + Sync>;

static AUTHORITY: LazyLock<Authority> =
    LazyLock::new(|| Authority::new().expect("the fixed keys are valid"));

struct Authority {
    provider: Arc<CryptoProvider>,
    issuer: CertifiedIssuer<'static, KeyPair>,
    site_key: KeyPair,
    site_signer: Arc<dyn SigningKey>,
    client: Arc<ClientConfig>,
    /// A certificate is made once per name, not once per case.
    servers: Mutex<HashMap<String, Arc<ServerConfig>>>,
}

#[derive(Debug)]
struct StartOfCase;

impl TimeProvider for StartOfCase {
    fn current_time(&self) -> Option<UnixTime> {
        Some(UnixTime::since_unix_epoch(START_DATE))
    }
}

/// Trusts the lab's authority and nothing else.
pub(super) fn client(options: &Tls) -> Arc<ClientConfig> {
    if options.sends_name() && !options.small_records {
        return Arc::clone(&AUTHORITY.client);
    }
    let mut config = ClientConfig::clone(&AUTHORITY.client);
    config.enable_sni = options.sends_name();
    config.max_fragment_size = options.small_records.then_some(SMALL_RECORD);
    Arc::new(config)
}

/// The certificate that signs every site's.
pub(crate) fn authority_pem() -> String {
    AUTHORITY.issuer.pem()
}

/// Has a certificate for `host`, which is a name or an address.
pub(super) fn server(host: &str) -> Result<Arc<ServerConfig>, Failure> {
    let servers = || AUTHORITY.servers.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(config) = servers().get(host) {
        return Ok(Arc::clone(config));
    }
    let config = Arc::new(AUTHORITY.server(host)?);
    servers().insert(host.to_owned(), Arc::clone(&config));
    Ok(config)
}

impl Authority {
    fn new() -> Result<Self, Failure> {
        let provider = Arc::new(repeatable::provider());
        let key = |seed| PrivatePkcs8KeyDer::from([&ED25519_PREFIX[..], &[seed; 32]].concat());
        let key_pair = |seed| KeyPair::from_pkcs8_der_and_sign_algo(&key(seed), &PKCS_ED25519);

        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(rcgen::DnType::CommonName, "egress-lab");
        let issuer = CertifiedIssuer::self_signed(params, key_pair(1)?)?;

        let mut roots = RootCertStore::empty();
        roots.add(issuer.der().clone())?;
        let mut client =
            ClientConfig::builder_with_details(Arc::clone(&provider), Arc::new(StartOfCase))
                .with_safe_default_protocol_versions()?
                .with_root_certificates(roots)
                .with_no_client_auth();
        client.resumption = Resumption::disabled();

        let site_signer = provider.key_provider.load_private_key(key(2).into())?;
        let site_signer = Arc::new(repeatable::SiteKey::new(&*site_signer).ok_or("no Ed25519")?);
        Ok(Self {
            provider,
            issuer,
            site_key: key_pair(2)?,
            site_signer,
            client: Arc::new(client),
            servers: Mutex::default(),
        })
    }

    fn server(&self, host: &str) -> Result<ServerConfig, Failure> {
        let certificate =
            CertificateParams::new([host.to_owned()])?.signed_by(&self.site_key, &self.issuer)?;
        let identity = CertifiedKey::new(vec![certificate.into()], Arc::clone(&self.site_signer));
        let mut config =
            ServerConfig::builder_with_details(Arc::clone(&self.provider), Arc::new(StartOfCase))
                .with_safe_default_protocol_versions()?
                .with_no_client_auth()
                .with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
        config.session_storage = Arc::new(NoServerSessionStorage {});
        config.send_tls13_tickets = 0;
        Ok(config)
    }
}
