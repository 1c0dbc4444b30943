//! Starts the real program and sites for it, all on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process, setrlimit};
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};

pub(crate) const TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) fn gateway() -> Command {
    Command::new(env!("CARGO_BIN_EXE_egress-gateway"))
}

pub(crate) fn file_with(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().expect("there is a temporary folder");
    fs::write(&file, text).expect("it can be written");
    file
}

/// A `local` key for these origins.
pub(crate) fn local(origins: &[String], owner: &str) -> String {
    let entry = |origin| {
        format!("- {{ origin: '{origin}', owner: {owner}, expires: 2999-01-01T00:00:00Z }}\n")
    };
    format!("local:\n{}", origins.iter().map(entry).collect::<String>())
}

/// A running `serve`, in a folder of its own. It is killed when this is dropped.
pub(crate) struct Served {
    pub(crate) process: Child,
    pub(crate) address: SocketAddr,
    folder: TempDir,
}

impl Served {
    /// With its audit log in the file `audit`.
    pub(crate) fn start(settings: &str) -> io::Result<Self> {
        Self::start_with(settings, Stdio::null(), &["--audit-log", "audit"])
    }

    pub(crate) fn start_with(
        settings: &str,
        output: Stdio,
        arguments: &[&str],
    ) -> io::Result<Self> {
        Self::spawn(gateway(), settings, output, arguments)
    }

    /// After a shell command that sets a limit.
    pub(crate) fn start_under(limit: &str, settings: &str) -> io::Result<Self> {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{limit} && exec \"$0\" \"$@\"")]).arg(gateway().get_program());
        Self::spawn(shell, settings, Stdio::null(), &["--audit-log", "audit"])
    }

    fn spawn(
        mut serve: Command,
        settings: &str,
        output: Stdio,
        arguments: &[&str],
    ) -> io::Result<Self> {
        let folder = TempDir::new()?;
        fs::write(folder.path().join("config"), format!("control: control\n{settings}"))?;
        serve.args(["serve", "--listen", "127.0.0.1:0", "--config", "config"]).args(arguments);
        let mut process =
            serve.current_dir(&folder).stdout(output).stderr(Stdio::piped()).spawn()?;
        let line = next_message(&mut process)?;
        Ok(Self {
            process,
            address: line.trim().trim_start_matches("listening on ").parse().expect(&line),
            folder,
        })
    }

    /// The next line on its standard error.
    pub(crate) fn next_message(&mut self) -> io::Result<String> {
        next_message(&mut self.process)
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn send(&self, request: &str) -> io::Result<TcpStream> {
        let mut client = TcpStream::connect(self.address)?;
        client.set_read_timeout(Some(TIMEOUT))?;
        client.write_all(request.as_bytes())?;
        Ok(client)
    }

    /// The whole response to one request.
    pub(crate) fn get(&self, site: SocketAddr) -> io::Result<String> {
        io::read_to_string(self.send(&format!("GET http://{site}/ HTTP/1.0\r\n\r\n"))?)
    }

    /// The body of a response on the control socket.
    pub(crate) fn control(&self, request: &str, body: &str) -> io::Result<String> {
        let mut stream = UnixStream::connect(self.file("control"))?;
        stream.write_all(
            format!("{request} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len())
                .as_bytes(),
        )?;
        read_head(&mut stream).and(io::read_to_string(stream))
    }

    pub(crate) fn signal(&self, signal: Signal) -> io::Result<()> {
        Ok(kill_process(Pid::from_child(&self.process), signal)?)
    }

    /// A figure in KiB from the kernel's account of the process, such as `VmRSS`.
    pub(crate) fn memory(&self, name: &str) -> io::Result<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let line = status.lines().find(|line| line.starts_with(name));
        line.and_then(|line| line.split_whitespace().nth(1)?.parse().ok())
            .ok_or_else(|| io::Error::other(name))
    }

    /// The processor time of all its threads.
    pub(crate) fn busy(&self) -> io::Result<Duration> {
        let mut nanos = 0;
        for thread in fs::read_dir(format!("/proc/{}/task", self.process.id()))? {
            let account = fs::read_to_string(thread?.path().join("schedstat"))?;
            nanos += account
                .split(' ')
                .next()
                .unwrap_or_default()
                .parse::<u64>()
                .map_err(io::Error::other)?;
        }
        Ok(Duration::from_nanos(nanos))
    }
}

/// It reads byte by byte, so that later lines stay in the pipe.
fn next_message(process: &mut Child) -> io::Result<String> {
    let mut line = String::new();
    BufReader::with_capacity(1, process.stderr.as_mut().expect("it is piped"))
        .read_line(&mut line)?;
    Ok(line.trim_end().to_owned())
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// A site that gives each request's head, and its connection, to `respond`.
pub(crate) fn site(
    respond: impl Fn(&str, &mut BufReader<TcpStream>) -> io::Result<()> + Clone + Send + 'static,
) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let respond = respond.clone();
            let mut stream = BufReader::new(stream);
            thread::spawn(move || {
                while read_head(&mut stream).and_then(|head| respond(&head, &mut stream)).is_ok() {}
            });
        }
    });
    Ok(address)
}

pub(crate) fn reply(
    stream: &mut BufReader<TcpStream>,
    fields: &str,
    body: &[u8],
) -> io::Result<()> {
    let head = format!("HTTP/1.1 200 OK\r\n{fields}Content-Length: {}\r\n\r\n", body.len());
    stream.get_mut().write_all(&[head.as_bytes(), body].concat())
}

pub(crate) fn read_head(stream: &mut impl Read) -> io::Result<String> {
    let mut head = String::new();
    let mut byte = [0];
    while !head.ends_with("\r\n\r\n") {
        stream.read_exact(&mut byte)?;
        head.push(byte[0].into());
    }
    Ok(head)
}

/// Waits for something that another process does in its own time.
#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let gives_up = Instant::now() + TIMEOUT;
    while !holds() {
        assert!(Instant::now() < gives_up, "it never happened");
        thread::sleep(Duration::from_millis(10));
    }
}

pub(crate) fn allow_many_descriptors() -> io::Result<()> {
    let most = getrlimit(Resource::Nofile).maximum;
    Ok(setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most })?)
}

/// An agent's way to its broker.
pub(crate) struct Broker {
    pub(crate) socket: PathBuf,
    pub(crate) token: String,
    reader_token: String,
}

impl Served {
    /// Starts a run with no browser. `terms` are those of its `agent`.
    pub(crate) fn start_agent(
        &self,
        profile: Option<&str>,
        mut terms: Value,
    ) -> io::Result<Broker> {
        terms["browser"] = false.into();
        let request = json!({ "route": "direct", "profile": profile, "agent": terms });
        let answer: Value =
            serde_json::from_str(&self.control("POST /runs", &request.to_string())?)?;
        let given = |key| {
            answer["broker"][key].as_str().ok_or_else(|| io::Error::other(answer.to_string()))
        };
        Ok(Broker {
            socket: self.folder.path().join(given("socket")?),
            token: given("token")?.to_owned(),
            reader_token: given("reader_token").unwrap_or_default().to_owned(),
        })
    }
}

impl Broker {
    pub(crate) fn call(&self, tool: &str, arguments: &str) -> io::Result<Value> {
        let mut stream = self.send(tool, arguments)?;
        read_head(&mut stream)?;
        Ok(serde_json::from_str(&io::read_to_string(stream)?)?)
    }

    /// Makes a call, with the token of the role that has the tool, and leaves its reply unread.
    pub(crate) fn send(&self, tool: &str, arguments: &str) -> io::Result<UnixStream> {
        let is_readers = ["open", "produce"].contains(&tool);
        let token = if is_readers { &self.reader_token } else { &self.token };
        let length = arguments.len();
        let mut stream = UnixStream::connect(&self.socket)?;
        let head = format!(
            "POST /{tool} HTTP/1.0\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n\r\n"
        );
        stream.write_all(head.as_bytes())?;
        stream.write_all(arguments.as_bytes())?;
        Ok(stream)
    }
}
