//! Cryptography with nothing random in it. Each handshake with one host is then the same as the last,
//! so its costly results are remembered. They are real, and any other TLS library accepts them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use rustls::crypto::{
    ActiveKeyExchange, CryptoProvider, GetRandomFailed, SecureRandom, SharedSecret,
    SupportedKxGroup, WebPkiSupportedAlgorithms, ring,
};
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id,
};
use rustls::sign::{Signer, SigningKey};
use rustls::{CipherSuite, Error, NamedGroup, PeerMisbehaved, SignatureAlgorithm, SignatureScheme};
use x25519_dalek::{X25519_BASEPOINT_BYTES, x25519};

const PRIVATE_KEY: [u8; 32] = [3; 32];
/// A real peer's handshakes all differ.
const MAX_REMEMBERED: usize = 4096;

static PUBLIC_KEY: LazyLock<[u8; 32]> =
    LazyLock::new(|| x25519(PRIVATE_KEY, X25519_BASEPOINT_BYTES));

/// The source of random bytes, the key exchange and the check of signatures.
#[derive(Debug)]
struct Repeatable;

/// An Ed25519 key that remembers what it has signed.
#[derive(Clone, Debug)]
pub(super) struct SiteKey(Arc<dyn Signer>);

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, which the lab does not use")]
pub(super) fn provider() -> CryptoProvider {
    let mut cipher_suites = ring::DEFAULT_CIPHER_SUITES.to_vec();
    // Processors have instructions for SHA-256, and none for the SHA-384 of the usual first choice.
    cipher_suites.sort_by_key(|it| it.suite() != CipherSuite::TLS13_AES_128_GCM_SHA256);
    CryptoProvider {
        cipher_suites,
        kx_groups: vec![&Repeatable],
        secure_random: &Repeatable,
        signature_verification_algorithms: WebPkiSupportedAlgorithms {
            all: &[&Repeatable],
            mapping: &[(SignatureScheme::ED25519, &[&Repeatable])],
        },
        ..ring::default_provider()
    }
}

/// What `work` gave when it was last asked this, on this thread.
fn remembered(question: &[&[u8]], work: impl FnOnce() -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    thread_local! {
        static ANSWERS: RefCell<HashMap<Vec<u8>, Option<Vec<u8>>>> = RefCell::default();
    }
    ANSWERS.with_borrow_mut(|answers| {
        if answers.len() >= MAX_REMEMBERED {
            answers.clear();
        }
        answers.entry(question.concat()).or_insert_with(work).clone()
    })
}

impl SecureRandom for Repeatable {
    fn fill(&self, bytes: &mut [u8]) -> Result<(), GetRandomFailed> {
        bytes.fill(7);
        Ok(())
    }
}

impl SupportedKxGroup for Repeatable {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        Ok(Box::new(Self))
    }

    fn name(&self) -> NamedGroup {
        NamedGroup::X25519
    }
}

impl ActiveKeyExchange for Repeatable {
    fn complete(self: Box<Self>, peer: &[u8]) -> Result<SharedSecret, Error> {
        let agree = || Some(x25519(PRIVATE_KEY, peer.try_into().ok()?).to_vec());
        let secret = remembered(&[b"agree", peer], agree);
        Ok(secret.ok_or(PeerMisbehaved::InvalidKeyShare)?.into())
    }

    fn pub_key(&self) -> &[u8] {
        &*PUBLIC_KEY
    }

    fn group(&self) -> NamedGroup {
        NamedGroup::X25519
    }
}

impl SignatureVerificationAlgorithm for Repeatable {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let verify = || {
            let key = ::ring::signature::UnparsedPublicKey::new(&::ring::signature::ED25519, key);
            key.verify(message, signature).ok().map(|()| Vec::new())
        };
        let verdict = remembered(&[b"verify", key, signature, message], verify);
        verdict.map(drop).ok_or(InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ED25519
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ED25519
    }
}

impl SiteKey {
    /// `None` unless it is an Ed25519 key.
    pub(super) fn new(key: &dyn SigningKey) -> Option<Self> {
        key.choose_scheme(&[SignatureScheme::ED25519]).map(|signer| Self(signer.into()))
    }
}

impl SigningKey for SiteKey {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        if offered.contains(&self.scheme()) { Some(Box::new(self.clone())) } else { None }
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        SignatureAlgorithm::ED25519
    }
}

impl Signer for SiteKey {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        let signature = remembered(&[b"sign", message], || self.0.sign(message).ok());
        signature.ok_or(Error::General("the site's key cannot sign".to_owned()))
    }

    fn scheme(&self) -> SignatureScheme {
        SignatureScheme::ED25519
    }
}
