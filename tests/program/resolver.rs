//! The machine's resolver settings, with real servers in namespaces that have no way out.
#![cfg(target_os = "linux")]

use std::io::{self, Read, Write};
use std::net::{TcpListener, UdpSocket};
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs, thread};

use hickory_proto::op::{Message, OpCode, ResponseCode};
use hickory_proto::rr::rdata::{A, NS};
use hickory_proto::rr::{Name, RData, Record, RecordType};

use crate::harness::{Served, allow_many_descriptors, eventually, reply, site};

const SEALED: &str = "RESOLVER_TEST_IS_SEALED";
/// The loopback interface takes a name that `resolv_conf` would not accept.
const SET_UP: &str = r#"ip link set lo name br-lan up && ip address add fe80::53/64 dev br-lan nodad &&
    mount --bind "$0" /etc/resolv.conf && exec "$@""#;
const REQUEST: &str = "GET http://site.test/ HTTP/1.0\r\n\r\n";

/// What the servers were asked, such as `site.test. A`.
static ASKED: Mutex<Vec<String>> = Mutex::new(Vec::new());

type Behaviour = fn(&Message) -> Option<Message>;

/// Runs the calling test again, in namespaces of its own.
fn sealed(body: impl Fn() -> io::Result<()>) -> io::Result<()> {
    if env::var_os(SEALED).is_some() {
        return body();
    }
    let resolv_conf = tempfile::NamedTempFile::new()?;
    let name = thread::current().name().expect("a test's thread has its name").to_owned();
    let mut unshare = Command::new("unshare");
    unshare.args(["--map-root-user", "--net", "--mount", "sh", "-c", SET_UP]);
    unshare.arg(resolv_conf.path()).arg(env::current_exe()?).args(["--exact", &name, "--ignored"]);
    let output = unshare.env(SEALED, "1").output()?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains(" 1 passed"), "{said}");
    Ok(())
}

fn asked() -> Vec<String> {
    ASKED.lock().expect("no server has panicked").clone()
}

fn respond(behaviour: Behaviour, bytes: &[u8]) -> Option<Vec<u8>> {
    let question = Message::from_vec(bytes).ok()?;
    let query = question.queries.first()?;
    ASKED.lock().ok()?.push(format!("{} {}", query.name, query.query_type));
    behaviour(&question)?.to_vec().ok()
}

fn serve_udp(address: &str, behaviour: Behaviour) -> io::Result<()> {
    let socket = UdpSocket::bind(address)?;
    thread::spawn(move || {
        let mut buffer = [0; 1500];
        while let Ok((length, peer)) = socket.recv_from(&mut buffer) {
            if let Some(reply) = respond(behaviour, &buffer[..length]) {
                let _ = socket.send_to(&reply, peer);
            }
        }
    });
    Ok(())
}

fn serve_tcp(address: &str, behaviour: Behaviour) -> io::Result<()> {
    let listener = TcpListener::bind(address)?;
    let converse = move |mut stream: std::net::TcpStream| -> io::Result<()> {
        loop {
            let mut length = [0; 2];
            stream.read_exact(&mut length)?;
            let mut question = vec![0; u16::from_be_bytes(length).into()];
            stream.read_exact(&mut question)?;
            let reply = respond(behaviour, &question).unwrap_or_default();
            stream.write_all(&[&(reply.len() as u16).to_be_bytes(), &reply[..]].concat())?;
        }
    };
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(move || converse(stream));
        }
    });
    Ok(())
}

fn empty(question: &Message) -> Message {
    let mut reply = Message::response(question.metadata.id, OpCode::Query);
    reply.queries = question.queries.clone();
    reply
}

/// `site.test` is private, so its refusal shows that it was resolved and nothing is dialled.
fn recursing(question: &Message) -> Option<Message> {
    let query = &question.queries[0];
    let mut reply = empty(question);
    reply.metadata.recursion_available = true;
    let address = match query.name.to_ascii().as_str() {
        "site.test." | "short.corp.test." => A::new(10, 0, 0, 5),
        "proxy.corp.test." => A::new(127, 0, 0, 1),
        _ => {
            reply.metadata.response_code = ResponseCode::NXDomain;
            return Some(reply);
        }
    };
    if query.query_type == RecordType::A {
        reply.add_answer(Record::from_rdata(query.name.clone(), 600, RData::A(address)));
    }
    Some(reply)
}

fn referring(question: &Message) -> Option<Message> {
    let mut reply = empty(question);
    reply.add_authority(Record::from_rdata(Name::root(), 600, RData::NS(NS(Name::root()))));
    Some(reply)
}

fn refusing(question: &Message) -> Option<Message> {
    Some(Message::error_msg(question.metadata.id, OpCode::Query, ResponseCode::Refused))
}

fn deaf_to_aaaa(question: &Message) -> Option<Message> {
    if question.queries[0].query_type == RecordType::A { recursing(question) } else { None }
}

/// A time-out would outlast the client's patience, so none may be waited for.
fn configure(lines: &str) -> io::Result<()> {
    fs::write("/etc/resolv.conf", format!("{lines}\noptions timeout:30\n"))
}

#[test]
#[ignore = "needs user namespaces and iproute2"]
fn names_resolve_under_each_setting_that_glibc_takes() -> io::Result<()> {
    sealed(|| {
        serve_udp("127.0.0.1:53", recursing)?;
        serve_udp("127.0.0.2:53", referring)?;
        serve_udp("127.0.0.3:53", refusing)?;
        serve_udp("127.0.0.4:53", deaf_to_aaaa)?;
        serve_tcp("127.0.0.5:53", recursing)?;
        serve_udp("[fe80::53%1]:53", recursing)?;
        for lines in [
            "nameserver 127.0.0.2\nnameserver 127.0.0.1",
            "nameserver 127.0.0.3\nnameserver 127.0.0.3\nnameserver 127.0.0.1",
            "nameserver 127.0.0.4\noptions no-aaaa",
            "nameserver 127.0.0.5\noptions use-vc",
            "nameserver fe80::53%br-lan\nnameserver 127.0.0.6",
        ] {
            configure(lines)?;
            let response = io::read_to_string(Served::start("")?.send(REQUEST)?)?;
            assert!(response.contains("refused: private_destination"), "{lines}: {response}");
        }
        Ok(())
    })
}

#[test]
#[ignore = "needs user namespaces and iproute2"]
fn search_list_completes_the_upstream_proxys_name_and_no_other() -> io::Result<()> {
    sealed(|| {
        serve_udp("127.0.0.1:53", recursing)?;
        configure("search other.test corp.test\noptions no-aaaa")?;
        let port = site(|_, stream| reply(stream, "", b""))?.port();
        let tunnel = |served: &Served| {
            crate::harness::read_head(
                &mut served.send("CONNECT 93.184.216.34:443 HTTP/1.0\r\n\r\n")?,
            )
        };
        let served = Served::start(&format!("upstream: {{ proxy: 'http://proxy:{port}' }}"))?;
        for _ in 0..2 {
            assert!(tunnel(&served)?.starts_with("HTTP/1.1 200 "));
        }
        let response = io::read_to_string(served.send("GET http://short/ HTTP/1.0\r\n\r\n")?)?;
        assert!(response.contains("refused: no_answer"), "{response}");
        let served = Served::start(&format!("upstream: {{ proxy: 'http://proxy.:{port}' }}"))?;
        assert!(tunnel(&served)?.contains("upstream_unreachable"));
        assert_eq!(asked(), ["proxy.other.test. A", "proxy.corp.test. A", "short. A", "proxy. A"]);
        Ok(())
    })
}

#[test]
#[ignore = "needs user namespaces and iproute2"]
fn five_hundred_clients_on_one_cold_name_make_one_lookup() -> io::Result<()> {
    static HELD_BACK: Mutex<()> = Mutex::new(());
    sealed(|| {
        allow_many_descriptors()?;
        serve_udp("127.0.0.1:53", |question| {
            drop(HELD_BACK.lock());
            recursing(question)
        })?;
        configure("")?;
        let served = Served::start("")?;
        let held_back = HELD_BACK.lock();
        let clients: Vec<_> = (0..500).map(|_| served.send(REQUEST)).collect::<Result<_, _>>()?;
        let descriptors = format!("/proc/{}/fd", served.process.id());
        eventually(|| fs::read_dir(&descriptors).is_ok_and(|open| open.count() > 500));
        drop(held_back);
        for client in clients {
            assert!(io::read_to_string(client)?.contains("refused: private_destination"));
        }
        assert_eq!(asked().len(), 2);
        Ok(())
    })
}
