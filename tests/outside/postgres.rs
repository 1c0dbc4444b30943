//! A PostgreSQL server of a test's own, on a Unix socket and on loopback, where it takes only TLS.
//! Its database `template1` also wants a client certificate.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

pub(crate) const PASSWORD: &str = "store-password-4410";
const ACCESS: &str = "local all all scram-sha-256
hostssl template1 all 127.0.0.1/32 scram-sha-256 clientcert=verify-ca
hostssl all all 127.0.0.1/32 scram-sha-256
";

pub(crate) struct Postgres {
    server: Child,
    pub(crate) port: u16,
    /// It holds the socket, and the certificates under `data`.
    pub(crate) folder: TempDir,
}

impl Postgres {
    pub(crate) fn start() -> Self {
        let folder = TempDir::new().expect("there is a temporary folder");
        let path = folder.path();
        let data = folder.path().join("data");
        let identity =
            rcgen::generate_simple_self_signed(["localhost".to_owned()]).expect("it is a name");
        let write = |name: &str, text: &str| {
            fs::write(path.join(name), text)
                .and_then(|()| {
                    fs::set_permissions(path.join(name), fs::Permissions::from_mode(0o600))
                })
                .expect("it can be written");
        };
        write("password", PASSWORD);
        let made = program("initdb")
            .args(["-N", "-U", "egress", "-A", "scram-sha-256", "--pwfile=password", "data"])
            .current_dir(path)
            .output();
        assert!(made.as_ref().is_ok_and(|output| output.status.success()), "{made:?}");
        write("data/server.crt", &identity.cert.pem());
        write("data/server.key", &identity.signing_key.serialize_pem());
        let client =
            rcgen::generate_simple_self_signed(["egress".to_owned()]).expect("it is a name");
        write("data/client.crt", &client.cert.pem());
        write("data/client.key", &client.signing_key.serialize_pem());
        write("data/pg_hba.conf", ACCESS);
        let free =
            std::net::TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr());
        let port = free.expect("loopback has a free port").port();
        let mut postgres = program("postgres");
        postgres
            .args(["-l", "-h", "127.0.0.1", "-p", &port.to_string(), "--ssl_ca_file=client.crt"])
            .arg("-k")
            .arg(path)
            .arg("-D")
            .arg(&data);
        let server = postgres.stderr(Stdio::null()).spawn().expect("initdb was there");
        let is_ready = || {
            fs::read_to_string(data.join("postmaster.pid")).is_ok_and(|text| text.contains("ready"))
        };
        let became_ready = (0..3000).any(|_| {
            thread::sleep(Duration::from_millis(10));
            is_ready()
        });
        let started = Self { server, port, folder };
        assert!(became_ready, "PostgreSQL did not start");
        started
    }

    pub(crate) fn url(&self) -> String {
        let port = self.port;
        let certificate = self.folder.path().join("data/server.crt");
        format!(
            "postgres://egress:{PASSWORD}@localhost:{port}/postgres?sslmode=verify-full&sslrootcert={}",
            certificate.display()
        )
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.server), Signal::QUIT);
        let _ = self.server.wait();
    }
}

/// Debian keeps the server off the path. It will not run as root, so it gets a user namespace.
fn program(name: &str) -> Command {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let path = versions
        .map(|version| version.path().join("bin").join(name))
        .filter(|path| path.exists())
        .max();
    let mut command = Command::new("unshare");
    command
        .args(["--user", "--map-user=1000", "--map-group=1000"])
        .arg(path.unwrap_or(PathBuf::from(name)));
    command
}
