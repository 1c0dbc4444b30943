//! The certificates of a PostgreSQL connection: those that its URL names, and the server's.

use std::error::Error;
use std::io;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, RootCertStore};

use super::misconfigured;
use super::postgres_url::PostgresUrl;
use crate::host::System;
use crate::os::Os;
use crate::os::system::tls_trusting;

pub(super) const UNUSABLE_CERTIFICATE: &str = "the server's certificate cannot be used";

pub(super) fn client_config(url: &PostgresUrl) -> io::Result<ClientConfig> {
    let mut config = match &url.root_certificates {
        Some(path) => tls_trusting(authorities(path).map_err(unusable("sslrootcert", path))?),
        None => (*Os::default().tls()).clone(),
    };
    if let Some(path) = &url.client_certificate {
        let chain = certificates(path).map_err(unusable("sslcert", path))?;
        let key_path = url.client_key.as_ref().unwrap_or(path);
        let key = PrivateKeyDer::from_pem_file(key_path).map_err(unusable("sslkey", key_path))?;
        let identity = CertifiedKey::from_der(chain, key, config.crypto_provider())
            .map_err(unusable("sslcert", path))?;
        config.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity));
    }
    Ok(config)
}

/// Why the handshake failed, if it was TLS itself that refused and not the network.
pub(super) fn refusal(error: &tokio_postgres::Error) -> Option<String> {
    let cause = error.source()?.downcast_ref::<io::Error>()?.get_ref()?;
    let cause = cause.downcast_ref::<rustls::Error>()?;
    Some(match cause {
        rustls::Error::InvalidCertificate(_) => format!(
            "{UNUSABLE_CERTIFICATE}: {cause}. It must be a version 3 certificate that is no authority itself, names the host as a subject alternative name, and comes from one in `sslrootcert` or on this machine"
        ),
        _ => format!("TLS failed: {cause}"),
    })
}

fn authorities(path: &str) -> Result<Vec<CertificateDer<'static>>, Box<dyn Error>> {
    let found = certificates(path)?;
    // A bundle may hold some that cannot be parsed, but one must be of use.
    let (usable, _) = RootCertStore::empty().add_parsable_certificates(found.iter().cloned());
    if usable == 0 {
        RootCertStore::empty().add(found[0].clone())?;
    }
    Ok(found)
}

/// At least one.
fn certificates(path: &str) -> Result<Vec<CertificateDer<'static>>, Box<dyn Error>> {
    let found = CertificateDer::pem_file_iter(path)?.collect::<Result<Vec<_>, _>>()?;
    if found.is_empty() {
        return Err("it holds no certificate in PEM form".into());
    }
    Ok(found)
}

fn unusable<E: std::fmt::Display>(parameter: &str, path: &str) -> impl FnOnce(E) -> io::Error {
    move |error| misconfigured(format!("`{parameter}` {path} cannot be used: {error}"))
}
