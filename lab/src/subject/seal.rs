//! The namespaces that a subject runs in: only `lo`, every address local, and the lab as resolver.
//!
//! The lab starts itself again inside them, as process 1, so that its end is the end of everything
//! there. The seal keeps a trusted program's traffic in. It is not a sandbox.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::{env, fs, thread};

use crate::addresses::TABLE;

use crate::scenario::{Script, Upstream};
use crate::world::{hosts_file, tls, upstream};

/// In the namespace's own empty `/run`, so nothing is left behind.
pub(super) const FOLDER: &str = "/run/egress-gateway";
pub(super) const CA_FILE: &str = "/run/egress-gateway/lab-ca.pem";
const INSIDE: &str = "EGRESS_LAB_SEALED";
const NAMESPACES: [&str; 8] = [
    "--user",
    "--map-root-user",
    "--net",
    "--mount",
    "--pid",
    "--fork",
    "--kill-child",
    "--mount-proc",
];
const HOW_TO_ENABLE: &str = "A subject runs only in namespaces of its own, which need `unshare` (util-linux 2.35 or later), \
    `mount`, `ip` (iproute2) and unprivileged user namespaces.\n\
    Enable those with `sysctl user.max_user_namespaces=10000`; on Ubuntu also \
    `sysctl kernel.apparmor_restrict_unprivileged_userns=0`.\n\
    In Docker, add `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`.";

/// Proof that this process is sealed.
pub(crate) struct Sealed(());

/// Where this process stands.
pub(crate) enum Entry {
    /// It is sealed, and does the work.
    Inside(Sealed),
    /// It was not, and a sealed copy of it has done the work.
    Done(ExitStatus),
}

/// Verifies and finishes the seal, or else runs the same command line again inside one.
pub(crate) fn enter() -> io::Result<Entry> {
    let entry = if env::var_os(INSIDE).is_some() {
        verify().and_then(|()| set_up()).map(Entry::Inside)
    } else {
        run_inside().map(Entry::Done)
    };
    entry.map_err(|error| {
        io::Error::other(format!("the lab cannot seal itself: {error}\n{HOW_TO_ENABLE}"))
    })
}

fn run_inside() -> io::Result<ExitStatus> {
    tool("unshare", &[&NAMESPACES[..], &["true"]].concat())?;
    let mut inside = Command::new("unshare");
    inside.args(NAMESPACES).arg(env::current_exe()?).args(env::args_os().skip(1)).env(INSIDE, "1");
    let mut child = inside.stdin(Stdio::piped()).spawn()?;
    // Held open for as long as this process lives, however it ends.
    let _lifeline = child.stdin.take();
    child.wait()
}

/// Before anything is changed, since the variable alone proves nothing.
fn verify() -> io::Result<()> {
    // A new network namespace has no interface that is up, not even `lo`.
    let is_new = std::process::id() == 1
        && fs::read_to_string("/proc/self/uid_map")?.split_whitespace().nth(2) == Some("1")
        && tool("ip", &["-o", "link", "show", "up"])?.is_empty();
    if is_new {
        Ok(())
    } else {
        Err(io::Error::other(format!("{INSIDE} is set, but these namespaces are not new")))
    }
}

fn set_up() -> io::Result<Sealed> {
    thread::spawn(|| {
        let _ = io::stdin().read(&mut [0]);
        std::process::exit(130);
    });
    tool("ip", &["link", "set", "lo", "up"])?;
    // With no address of a family but loopback, the C library would not look that family up.
    for (family, address, everything) in
        [("-4", TABLE.proxy().ip().to_string(), "0.0.0.0/0"), ("-6", "2600::10".to_owned(), "::/0")]
    {
        tool("ip", &[family, "address", "add", &address, "dev", "lo"])?;
        tool("ip", &[family, "route", "add", "local", everything, "dev", "lo"])?;
    }
    // A source port, in use or lingering, must not take a port that a site is to listen on.
    for (setting, value) in [("ip_local_port_range", "50000 60999"), ("tcp_max_tw_buckets", "0")] {
        fs::write(format!("/proc/sys/net/ipv4/{setting}"), value)?;
    }
    // A resolver daemon's socket in /run would lead out.
    for folder in ["/run", "/dev/shm"] {
        tool("mount", &["-t", "tmpfs", "tmpfs", folder])?;
    }
    fs::create_dir(FOLDER)?;
    replace_in_etc("resolv.conf", &format!("nameserver {}\n", TABLE.resolver().ip()))?;
    replace_in_etc("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n")?;
    replace_in_etc("hosts", "")?;
    fs::write(upstream::PASSWORD_FILE, Upstream::PASSWORD)?;
    fs::write(CA_FILE, tls::authority_pem())?;
    if has_only_loopback()? {
        Ok(Sealed(()))
    } else {
        Err(io::Error::other("an interface other than `lo` is up"))
    }
}

/// Whether no traffic can leave this network namespace.
pub(crate) fn has_only_loopback() -> io::Result<bool> {
    Ok(tool("ip", &["-o", "link", "show", "up"])?.lines().all(|line| line.contains(": lo:")))
}

fn replace_in_etc(name: &str, text: &str) -> io::Result<()> {
    let own = format!("{FOLDER}/{name}");
    let shared = Path::new("/etc").join(name);
    fs::write(&own, text)?;
    match fs::read_link(&shared).map(|target| Path::new("/etc").join(target)) {
        // It was a link into the old /run.
        Ok(target) if !shared.exists() => fs::create_dir_all(target.with_file_name(""))
            .and_then(|()| std::os::unix::fs::symlink(own, target)),
        _ if name == "nsswitch.conf" && !shared.exists() => Ok(()),
        _ => tool("mount", &["--bind", &own, &shared.to_string_lossy()]).map(drop),
    }
}

/// Our own gateway gets the same file as in simulation. Other programs expect the usual entries.
pub(super) fn write_hosts_file(script: &Script, is_ours: bool) -> io::Result<()> {
    let own_name = fs::read_to_string("/proc/sys/kernel/hostname")?;
    let usual = format!("127.0.0.1 localhost {}\n::1 localhost\n", own_name.trim());
    let first = if is_ours { "" } else { &usual };
    fs::write(format!("{FOLDER}/hosts"), format!("{first}{}", hosts_file(script)))
}

/// A user's PATH often lacks the folders that `ip` and servers are in.
pub(super) fn search_path() -> String {
    format!("{}:/usr/sbin:/sbin", env::var("PATH").unwrap_or_default())
}

fn tool(program: &str, arguments: &[&str]) -> io::Result<String> {
    let failed = |why: &dyn std::fmt::Display| {
        io::Error::other(format!("`{program} {}`: {why}", arguments.join(" ")))
    };
    let output = Command::new(program)
        .args(arguments)
        .env("PATH", search_path())
        .output()
        .map_err(|error| failed(&error))?;
    if !output.status.success() {
        return Err(failed(&String::from_utf8_lossy(&output.stderr).trim()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
