//! Real clients, through the real program, to sites on loopback.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Barrier};

use tempfile::TempDir;

use crate::harness::{Served, local, reply, site};

const GIB: u64 = 1 << 30;

fn served_for(at: SocketAddr) -> io::Result<Served> {
    Served::start(&local(&[format!("http://{at}"), format!("https://{at}")], "anonymous"))
}

/// A client that takes its proxy from the environment, and has no settings of its own.
fn client(program: &str, served: &Served) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .env("http_proxy", format!("http://{}", served.address));
    command
}

fn curl(served: &Served, arguments: &[&str]) -> Command {
    let mut curl = client("curl", served);
    curl.args(["-q", "--silent", "--show-error", "--max-time", "300"]).args(arguments);
    curl
}

fn output_of(command: &mut Command) -> String {
    let output = command.output().expect("the client is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn content_length(head: &str) -> u64 {
    head.to_lowercase()
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())
        .unwrap_or(0)
}

fn echo() -> io::Result<SocketAddr> {
    site(|head, stream| {
        let body = io::read_to_string(stream.take(content_length(head)))?;
        reply(
            stream,
            "",
            format!("{} {body}", head.split(" HTTP/").next().unwrap_or_default()).as_bytes(),
        )
    })
}

fn allowed_requests(served: &Served) -> usize {
    fs::read_to_string(served.file("audit"))
        .unwrap_or_default()
        .matches("\"verdict\":\"allow\"")
        .count()
}

#[test]
#[ignore = "needs curl"]
fn curl_is_served_or_told_the_reason() {
    let at = echo().unwrap();
    let served = served_for(at).unwrap();
    let url = format!("http://{at}/a?b=c");
    for way in ["--http1.0", "--http1.1", "--proxytunnel"] {
        assert_eq!(
            output_of(&mut curl(&served, &[way, "--data", "d", &url, &url])),
            "POST /a?b=c d".repeat(2)
        );
    }
    let refusal = output_of(&mut curl(&served, &["--include", "http://127.0.0.1:9/"]));
    assert!(
        refusal.contains("error=destination_ip_prohibited; details=\"forbidden_literal\""),
        "{refusal}"
    );
    assert!(refusal.contains("\r\n\r\nrefused: forbidden_literal\n"), "{refusal}");

    let socket = served.file("control").display().to_string();
    let health = output_of(&mut curl(
        &served,
        &["--noproxy", "*", "--fail", "--unix-socket", &socket, "http://localhost/health"],
    ));
    assert!(health.contains("\"healthy\": true"));
}

#[test]
#[ignore = "needs curl"]
fn curl_sends_plain_requests_through_a_tunnel_to_an_http_origin() {
    let at = echo().unwrap();
    let served = Served::start(&local(&[format!("http://{at}")], "anonymous")).unwrap();
    let url = format!("http://{at}/a");
    let posts = output_of(&mut curl(&served, &["--proxytunnel", "--data", "d", &url, &url]));
    assert_eq!(posts, "POST /a d".repeat(2));
    assert_eq!(allowed_requests(&served), 3, "the tunnel, and each request in it");

    let fronted = output_of(&mut curl(&served, &["--proxytunnel", "-H", "Host: localhost", &url]));
    assert!(fronted.starts_with("refused: origin_not_granted"), "{fronted}");
}

#[test]
#[ignore = "needs python3"]
fn urllib_is_served() {
    let at = echo().unwrap();
    let served = served_for(at).unwrap();
    let program = format!(
        "from urllib.request import urlopen; print(urlopen('http://{at}/a', b'b').read().decode())"
    );
    assert_eq!(output_of(client("python3", &served).args(["-c", &program])), "POST /a b\n");
    assert_eq!(allowed_requests(&served), 1);
}

#[test]
#[ignore = "needs git"]
fn git_clones_over_http() {
    let folder = TempDir::new().unwrap();
    let origin = folder.path().join("origin");
    let at = site({
        let origin = origin.clone();
        move |head, stream| upload_pack(&origin, head, stream)
    })
    .unwrap();
    let served = served_for(at).unwrap();
    let git = |arguments: &str| {
        output_of(client("git", &served).current_dir(&folder).args(arguments.split(' ')))
    };
    git("init -q origin");
    fs::write(origin.join("file"), "contents").unwrap();
    git("-C origin add file");
    git("-C origin -c user.name=test -c user.email=test@example.com commit -qm first");
    git(&format!("clone -q http://{at}/ copy"));
    assert_eq!(fs::read_to_string(folder.path().join("copy/file")).unwrap(), "contents");
    assert_eq!(allowed_requests(&served), 2);
}

/// Git's smart HTTP protocol, as far as a clone needs it.
fn upload_pack(
    repository: &Path,
    head: &str,
    stream: &mut BufReader<std::net::TcpStream>,
) -> io::Result<()> {
    let (flags, kind, preface) = match head.starts_with("GET") {
        true => (&["--advertise-refs"][..], "advertisement", "001e# service=git-upload-pack\n0000"),
        false => (&[][..], "result", ""),
    };
    let mut git = Command::new("git");
    let mut git = git
        .args(["upload-pack", "--stateless-rpc"])
        .args(flags)
        .arg(repository)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    io::copy(&mut stream.take(content_length(head)), git.stdin.as_mut().expect("it is piped"))?;
    let body = [preface.as_bytes(), &git.wait_with_output()?.stdout].concat();
    reply(stream, &format!("Content-Type: application/x-git-upload-pack-{kind}\r\n"), &body)
}

#[test]
#[ignore = "needs curl"]
fn gibibyte_passes_each_way_in_constant_memory() {
    let at = site(|head, stream| {
        stream.get_mut().write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
        let uploaded = io::copy(&mut stream.take(content_length(head)), &mut io::sink())?;
        write!(stream.get_mut(), "HTTP/1.1 200 OK\r\nContent-Length: {uploaded}\r\n\r\n")?;
        let block = vec![7; 1 << 20];
        (0..uploaded >> 20).try_for_each(|_| stream.get_mut().write_all(&block))
    })
    .unwrap();
    let served = served_for(at).unwrap();
    let file = served.file("sparse");
    fs::File::create(&file).and_then(|sparse| sparse.set_len(GIB)).unwrap();
    let url = format!("http://{at}/");
    let peak_before = served.memory("VmHWM").unwrap();
    for way in ["--http1.1", "--proxytunnel"] {
        let mut curl = curl(
            &served,
            &[way, "-o", "/dev/null", "-w", "%{size_upload} %{size_download}", &url, "-T"],
        );
        assert_eq!(output_of(curl.arg(&file)), format!("{GIB} {GIB}"));
    }
    let growth = served.memory("VmHWM").unwrap() - peak_before;
    assert!(growth < 16 * 1024, "it grew by {growth} KiB");
}

#[test]
#[ignore = "needs curl"]
fn each_event_arrives_before_the_next_is_sent() {
    let seen = Arc::new(Barrier::new(2));
    let at = site({
        let seen = Arc::clone(&seen);
        move |_, stream| {
            stream
                .get_mut()
                .write_all(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")?;
            for number in 0..5 {
                writeln!(stream.get_mut(), "data: {number}")?;
                seen.wait();
            }
            Err(io::Error::other("the stream ends with its connection"))
        }
    })
    .unwrap();
    let served = served_for(at).unwrap();
    let mut curl = curl(&served, &["--no-buffer", &format!("http://{at}/")])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(curl.stdout.take().unwrap()).lines();
    for number in 0..5 {
        assert_eq!(lines.next().unwrap().unwrap(), format!("data: {number}"));
        seen.wait();
    }
    assert!(curl.wait().unwrap().success());
}
