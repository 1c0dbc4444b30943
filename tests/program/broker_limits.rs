//! The broker under crowds and load: nobody is locked out, and its memory budget holds (CAP-7).
#![cfg(target_os = "linux")]

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::thread;

use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde_json::{Value, json};

use crate::harness::{
    Broker, Served, TIMEOUT, allow_many_descriptors, eventually, local, read_head, site,
};

const MIB: usize = 1 << 20;
const CAP: u64 = 2_000_000_000;

/// A gateway that the kernel holds to [`CAP`], with an agent's run and a site.
struct Loaded {
    served: Served,
    broker: Broker,
    origin: String,
    resting_kib: u64,
}

impl Loaded {
    /// The site answers `/length/N` and `/chunked/N` with N zero bytes.
    fn start(memory: Option<usize>, has_reader: bool) -> io::Result<Self> {
        let address = site(|head, stream| {
            let path = head.split(' ').nth(1).unwrap_or_default();
            let (framing, size) = path.rsplit_once('/').unwrap_or_default();
            let size: u64 = size.parse().unwrap_or(0);
            let is_chunked = framing == "/chunked";
            let stream = stream.get_mut();
            if is_chunked {
                write!(
                    stream,
                    "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n{size:x}\r\n"
                )?;
            } else {
                write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {size}\r\n\r\n")?;
            }
            io::copy(&mut io::repeat(0).take(size), stream)?;
            stream.write_all(if is_chunked { b"\r\n0\r\n\r\n" } else { b"" })
        })?;
        let origin = format!("http://{address}");
        let memory = memory.map(|bytes| format!(", memory: {bytes}")).unwrap_or_default();
        let exception = local(std::slice::from_ref(&origin), "anonymous");
        let served = Served::start(&format!("runs: {{ store: store{memory} }}\n{exception}"))?;
        let cap = Rlimit { current: Some(CAP), maximum: Some(CAP) };
        prlimit(Some(Pid::from_child(&served.process)), Resource::Data, cap)?;
        let broker =
            served.start_agent(None, json!({ "sites": [origin], "reader": has_reader }))?;
        broker.call("fetch", &json!({ "url": origin }).to_string())?;
        let resting_kib = served.memory("VmRSS")?;
        Ok(Self { served, broker, origin, resting_kib })
    }

    fn wish(&self, path: &str) -> String {
        json!({ "url": format!("{}{path}", self.origin) }).to_string()
    }

    /// Sends only the head of a call.
    fn announce(&self, token: &str, length: usize) -> io::Result<UnixStream> {
        let mut stream = UnixStream::connect(&self.broker.socket)?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        let fields = format!("Authorization: Bearer {token}\r\nContent-Length: {length}\r\n");
        stream.write_all(format!("POST /fetch HTTP/1.0\r\n{fields}\r\n").as_bytes())?;
        Ok(stream)
    }

    #[track_caller]
    fn assert_within(&self, budget: usize) {
        let peak_kib = self.served.memory("VmHWM").expect("it is running");
        let grown = (peak_kib - self.resting_kib) as usize * 1024;
        println!("it grew by {} MiB of {}", grown / MIB, budget / MIB);
        assert!(grown < budget, "it grew by {} MiB", grown / MIB);
    }
}

fn at_once(workers: usize, work: impl Fn(usize) + Sync) {
    thread::scope(|scope| {
        for number in 0..workers {
            let work = &work;
            scope.spawn(move || work(number));
        }
    });
}

#[track_caller]
fn assert_refused(answer: &Value, reason: &str, limit: &str) {
    let error = answer["error"].as_str().unwrap_or_default();
    assert_eq!(answer["reason"], reason, "{error}");
    assert!(error.contains(limit) && error.contains("`memory`"), "{error}");
}

#[test]
fn strangers_that_stay_connected_lock_nobody_out() -> io::Result<()> {
    allow_many_descriptors()?;
    let loaded = Loaded::start(None, false)?;
    let mut crowd = Vec::new();
    for _ in 0..300 {
        crowd.push(UnixStream::connect(&loaded.broker.socket)?);
        crowd.push(loaded.announce("wrong", 0)?);
    }
    let mut call = loaded.broker.send("brief", "")?;
    call.set_read_timeout(Some(TIMEOUT))?;
    assert!(read_head(&mut call)?.starts_with("HTTP/1.1 200 "));
    Ok(())
}

#[test]
fn workers_wait_their_turn_even_if_there_are_more_than_calls_may_run() -> io::Result<()> {
    let loaded = Loaded::start(Some(64 * MIB), false)?;
    at_once(80, |_| {
        for _ in 0..5 {
            assert_eq!(
                loaded.broker.call("fetch", &loaded.wish("/length/1")).unwrap()["text"],
                "\0"
            );
        }
    });
    Ok(())
}

#[test]
fn token_and_length_are_checked_before_a_body_is_read() -> io::Result<()> {
    let loaded = Loaded::start(None, false)?;
    let mut stranger = loaded.announce("wrong", 128 * MIB)?;
    assert!(read_head(&mut stranger)?.starts_with("HTTP/1.1 401 "));
    let mut agent = loaded.announce(&loaded.broker.token, 128 * MIB + 1)?;
    assert!(read_head(&mut agent)?.starts_with("HTTP/1.1 413 "));
    assert_refused(&serde_json::from_reader(agent)?, "too_large", "128 MiB");
    Ok(())
}

#[test]
fn answer_past_the_limit_names_it() -> io::Result<()> {
    let loaded = Loaded::start(None, false)?;
    for framing in ["length", "chunked"] {
        let wish = loaded.wish(&format!("/{framing}/{}", 32 * MIB + 1));
        assert_refused(&loaded.broker.call("fetch", &wish)?, "too_large", "32 MiB");
    }
    Ok(())
}

/// Each zero byte is six bytes of JSON.
fn sixteen_largest_answers_of_zeros(memory: Option<usize>) -> io::Result<()> {
    let loaded = Loaded::start(memory, false)?;
    let budget = memory.unwrap_or(512 * MIB);
    let size = budget / 16;
    at_once(16, |number| {
        let wish = loaded.wish(&format!("/{}/{size}", ["length", "chunked"][number % 2]));
        let mut reply = loaded.broker.send("fetch", &wish).expect("it takes the call");
        let head = read_head(&mut reply).expect("it answers");
        let length = io::copy(&mut reply, &mut io::sink()).expect("it sends it all");
        assert!(head.starts_with("HTTP/1.1 200 ") && length > 6 * size as u64, "{head}");
        assert!(head.contains(&format!("Content-Length: {length}\r\n")), "{head}");
    });
    loaded.assert_within(budget);
    Ok(())
}

#[test]
fn largest_answers_all_arrive_within_a_small_budget() -> io::Result<()> {
    sixteen_largest_answers_of_zeros(Some(32 * MIB))
}

#[test]
#[ignore = "moves 3 GiB"]
fn largest_answers_all_arrive_within_the_default_budget() -> io::Result<()> {
    sixteen_largest_answers_of_zeros(None)
}

#[test]
fn largest_calls_and_calls_that_swell_stay_within_the_budget() -> io::Result<()> {
    let loaded = Loaded::start(Some(32 * MIB), false)?;
    let upload =
        json!({ "url": "ftp://127.0.0.1/", "body": "x".repeat(8 * MIB - 100) }).to_string();
    at_once(8, |_| assert_eq!(loaded.broker.call("fetch", &upload).unwrap()["reason"], "scheme"));
    let objects = format!(r#"{{"url":[{}0]}}"#, r#"{"":0},"#.repeat(MIB / 7));
    let quotes = json!({ "markdown": ">".repeat(MIB) }).to_string();
    for (tool, arguments) in [("fetch", objects), ("render", quotes)] {
        assert_refused(&loaded.broker.call(tool, &arguments)?, "too_large", "MiB of memory");
    }
    loaded.assert_within(32 * MIB);
    Ok(())
}

#[test]
fn references_that_are_not_used_make_room_for_new_ones() -> io::Result<()> {
    let loaded = Loaded::start(Some(32 * MIB), true)?;
    let open = |name: &str| loaded.broker.call("open", &json!({ "ref": name }).to_string());
    for number in 2..50 {
        let answer = loaded.broker.call("fetch", &loaded.wish(&format!("/length/{MIB}")))?;
        assert_eq!(answer["ref"], format!("r{number}"), "{answer}");
        assert_eq!(open("r1")?["text"], "");
    }
    assert_refused(&open("r2")?, "reference_expired", "8 MiB");
    assert_eq!(open("r49")?["text"].as_str().map(str::len), Some(MIB));
    loaded.assert_within(32 * MIB);
    Ok(())
}

#[test]
fn large_questions_are_asked_in_turn_within_the_budget() -> io::Result<()> {
    let loaded = Loaded::start(Some(32 * MIB), false)?;
    let wish = json!({ "url": loaded.origin, "method": "PUT", "body": "\0".repeat(64 << 10) });
    let mut refused = 0;
    let mut refuse_all = || {
        let listing = loaded.served.control("GET /approvals", "").unwrap();
        assert!(listing.len() < 600 << 10, "{} bytes", listing.len());
        for question in serde_json::from_str::<Value>(&listing).unwrap()["approvals"].as_array()? {
            let request = format!("POST /approvals/{}", question["id"].as_str()?);
            loaded.served.control(&request, r#"{"approve": false}"#).unwrap();
            refused += 1;
        }
        Some(refused)
    };
    thread::scope(|scope| {
        scope.spawn(|| eventually(|| refuse_all() == Some(8)));
        at_once(8, |_| {
            let answer = loaded.broker.call("fetch", &wish.to_string()).unwrap();
            assert_eq!(answer["reason"], "approval_denied");
        });
    });
    loaded.assert_within(32 * MIB);
    Ok(())
}
