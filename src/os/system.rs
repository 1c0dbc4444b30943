//! [`System`] on a real machine.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use rustix::time::ClockId;
use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, RootCertStore};

use super::Os;
use super::files::{self, Folder};
use super::lock::{self, OsLock};
use super::program::{self, OsChild};
use super::store::OsStore;
use crate::host::{ByteProbe, FileId, Program, StoreAddress, System};

#[cfg(target_os = "linux")]
const COUNTS_SUSPEND: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const COUNTS_SUSPEND: ClockId = ClockId::Monotonic;
/// tokio's timers stand still during a suspend, so a long one is taken in short pieces.
const MAX_SLEEP: Duration = Duration::from_secs(1);
/// inotify would be sooner, but a user has only 128 instances of it, and runs can be more.
const FILE_POLL: Duration = Duration::from_millis(100);

static MACHINE_TLS: LazyLock<Arc<ClientConfig>> =
    LazyLock::new(|| Arc::new(tls_trusting(rustls_native_certs::load_native_certs().certs)));

impl System for Os {
    type Child = OsChild;
    type Folder = Folder;
    type Lock = OsLock;
    type Store = OsStore;

    fn uptime(&self) -> Duration {
        rustix::time::clock_gettime(COUNTS_SUSPEND).try_into().expect("uptime is not negative")
    }

    async fn sleep_until_uptime(&self, moment: Duration) {
        while let Some(left) = moment.checked_sub(self.uptime()) {
            tokio::time::sleep(left.min(MAX_SLEEP)).await;
        }
    }

    fn environment(&self) -> Vec<(String, String)> {
        std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect()
    }

    fn start(&self, program: Program) -> io::Result<OsChild> {
        program::start(program, None, self.is_wrapper)
    }

    fn start_with_lock(&self, program: Program, lock: &OsLock) -> io::Result<OsChild> {
        program::start(program, Some(lock.share()?), self.is_wrapper)
    }

    fn lock_byte(&self, path: &Path, byte: u64) -> io::Result<(OsLock, FileId)> {
        OsLock::take(path, byte)
    }

    fn probe_byte(&self, path: &Path, byte: u64) -> io::Result<ByteProbe> {
        lock::probe(path, byte)
    }

    fn process_name(&self) -> String {
        let machine = rustix::system::uname();
        format!("process {} on {}", std::process::id(), machine.nodename().to_string_lossy())
    }

    async fn unblock<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let (sender, result) = tokio::sync::oneshot::channel();
        // Not tokio's pool, which the program would wait for when it exits.
        std::thread::spawn(move || drop(sender.send(work())));
        result.await.expect("the work does not panic")
    }

    async fn file_changed(&self, path: &Path, known: &[u8]) {
        loop {
            tokio::time::sleep(FILE_POLL).await;
            if std::fs::read(path).is_ok_and(|bytes| bytes != known) {
                return;
            }
        }
    }

    async fn output_of(&self, command: &[String]) -> io::Result<Vec<u8>> {
        program::output_of(command).await
    }

    fn private_folder(&self) -> io::Result<Folder> {
        Folder::new()
    }

    fn remove_abandoned_folders(&self) {
        files::remove_abandoned();
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        std::fs::remove_dir_all(path)
    }

    fn create_file(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        files::create(path, bytes)
    }

    fn open_to_all(&self, socket: &Path) -> io::Result<()> {
        std::fs::set_permissions(socket, std::os::unix::fs::PermissionsExt::from_mode(0o666))
    }

    fn data_folder(&self) -> io::Result<PathBuf> {
        files::data_folder()
    }

    fn store(&self, address: &StoreAddress) -> io::Result<OsStore> {
        OsStore::new(address)
    }

    fn tls(&self) -> Arc<ClientConfig> {
        Arc::clone(&MACHINE_TLS)
    }
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, and needs no other build tools"
)]
pub(super) fn tls_trusting(authorities: Vec<CertificateDer<'_>>) -> ClientConfig {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities);
    ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions")
        .with_root_certificates(roots)
        .with_no_client_auth()
}
