//! How each proxy is started and accounted for. Only the gateway keeps a log.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{fs, io};

use tempfile::TempDir;

pub(crate) struct Proxy {
    pub(crate) name: &'static str,
    /// For `sh`, in a folder that holds `config`. It must become the proxy's only process.
    command: &'static str,
    config: &'static str,
    manner: Manner,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Manner {
    KeepsAlive,
    ClosesEachTime,
    /// It knows no HTTP, and has one destination.
    Relay,
}

pub(crate) const PROXIES: [Proxy; 6] = [
    Proxy {
        name: "egress-gateway",
        command: r#"exec "$GATEWAY" serve --listen 127.0.0.1:$PORT --audit-log audit"#,
        config: "",
        manner: Manner::KeepsAlive,
    },
    Proxy {
        name: "Squid",
        command: "exec squid -N -f $PWD/config",
        config: include_str!("configs/squid.conf"),
        manner: Manner::KeepsAlive,
    },
    Proxy {
        name: "Traffic Server",
        command: "cp -r /etc/trafficserver/. . && mv config records.config && : >storage.config &&
            export PROXY_CONFIG_CONFIG_DIR=$PWD PROXY_CONFIG_LOCAL_STATE_DIR=$PWD &&
            PROXY_CONFIG_LOG_LOGFILE_DIR=$PWD exec traffic_server",
        config: include_str!("configs/trafficserver.config"),
        manner: Manner::KeepsAlive,
    },
    Proxy {
        name: "tinyproxy",
        command: "exec tinyproxy -d -c config",
        config: "Listen 127.0.0.1\nPort $PORT\nMaxClients 4000\nLogLevel Critical\n",
        manner: Manner::ClosesEachTime,
    },
    Proxy {
        name: "Smokescreen",
        // Its log cannot be switched off.
        command: "smokescreen --version && exec smokescreen --config-file config 2>/dev/null",
        config: "ip: 127.0.0.1\nport: $PORT\nallow_missing_role: true\n\
            transport_max_idle_conns_per_host: 64\n",
        manner: Manner::KeepsAlive,
    },
    Proxy {
        name: "HAProxy, a relay",
        command: "exec haproxy -db -f config",
        config: include_str!("configs/haproxy.cfg"),
        manner: Manner::Relay,
    },
];

/// It is killed when this is dropped.
pub(crate) struct Running {
    pub(crate) address: SocketAddr,
    pub(crate) manner: Manner,
    name: &'static str,
    process: Child,
    folder: TempDir,
}

impl Proxy {
    pub(crate) async fn start(&self, core: usize) -> io::Result<Running> {
        let folder = TempDir::new()?;
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let port = address.port().to_string();
        fs::write(folder.path().join("config"), self.config.replace("$PORT", &port))?;
        // As root, some would try to become a user that the namespace does not have.
        let process = Command::new("unshare")
            .args(["--map-user=1000", "--map-group=1000", "taskset", "-c", &core.to_string()])
            .args(["sh", "-c", self.command])
            .envs([("PORT", port.as_str()), ("GATEWAY", env!("CARGO_BIN_EXE_egress-gateway"))])
            .current_dir(&folder)
            .stdout(Stdio::null())
            .stderr(fs::File::create(folder.path().join("errors"))?)
            .spawn()?;
        let running = Running { address, manner: self.manner, name: self.name, process, folder };
        for _ in 0..100 {
            tokio::time::sleep(Duration::from_millis(100)).await;
            if TcpStream::connect(address).is_ok() {
                return Ok(running);
            }
        }
        Err(running.blame(io::Error::other("it did not start")))
    }
}

impl Running {
    pub(crate) fn blame(&self, error: io::Error) -> io::Error {
        let said = fs::read_to_string(self.folder.path().join("errors")).unwrap_or_default();
        io::Error::other(format!("{}: {error}\n{said}", self.name))
    }

    /// In the program and in the kernel, for all its threads, those that have ended too.
    pub(crate) fn busy(&self) -> io::Result<Duration> {
        let stat = self.account("stat")?;
        let fields = stat.rsplit_once(") ").unwrap_or_default().1.split(' ');
        let ticks: Result<u32, _> = fields.skip(11).take(2).map(str::parse::<u32>).sum();
        Ok(Duration::from_millis(10) * ticks.map_err(io::Error::other)?)
    }

    pub(crate) fn resident_kib(&self) -> io::Result<f64> {
        let rollup = self.account("smaps_rollup")?;
        let kib = rollup.split_whitespace().skip_while(|&word| word != "Rss:").nth(1);
        kib.unwrap_or_default().parse().map_err(io::Error::other)
    }

    pub(crate) fn descriptors(&self) -> io::Result<usize> {
        Ok(fs::read_dir(format!("/proc/{}/fd", self.process.id()))?.count())
    }

    fn account(&self, file: &str) -> io::Result<String> {
        fs::read_to_string(format!("/proc/{}/{file}", self.process.id()))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
