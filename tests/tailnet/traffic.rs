//! Where a run's traffic goes.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::in_each_world;
use crate::sealed::{self, GATEWAY};
use crate::user::{EXIT_NODE, User, approve, devices, eventually, processes, run_folders, said};

/// The gateway's own machine may look up the key API, and nothing else.
#[track_caller]
fn assert_nothing_left_directly() {
    let seen = sealed::read("seen");
    let mut own =
        seen.lines().filter(|line| line.contains(GATEWAY) && !line.contains("api.test.example"));
    assert_eq!(own.next(), None);
}

#[test]
#[ignore = "needs tailscaled"]
fn site_sees_the_exit_node_on_a_direct_and_on_a_relayed_path() {
    in_each_world(&["direct", "relayed"], |path| {
        for kind in ["oauth", "sign_in"] {
            let user = User::with(&[]);
            user.add_route(kind);
            let run = user.start();
            assert_eq!(
                run.get(&["https://shop.example/"]),
                format!("{EXIT_NODE} 93.184.216.34:443")
            );
            assert_eq!(run.get(&["http://geo.example/"]), format!("{EXIT_NODE} 151.101.64.81:80"));
            for scheme in ["http", "https"] {
                let url = format!("{scheme}://shop.example/bytes/8000000");
                assert_eq!(
                    run.get(&["-o", "/dev/null", "-w", "%{size_download}", &url]),
                    "8000000"
                );
            }
            eventually(|| is_path_direct() == (path == "direct"));
            assert_eq!(run.finish(), Some(0));
            assert_eq!((processes("").len(), run_folders()), (0, 0));
            assert_eq!(devices().len(), usize::from(kind == "sign_in"));
            assert_eq!(said(&user.run("echo $TZ $LANGUAGE")), "Europe/Berlin de_DE\n");
        }
        assert_nothing_left_directly();
    });
}

/// As the exit node's own daemon sees it.
fn is_path_direct() -> bool {
    let socket = sealed::file("mac-mini.sock").display().to_string();
    let status = sealed::curl(&[
        "--unix-socket",
        &socket,
        "http://local-tailscaled.sock/localapi/v0/status",
    ]);
    status.contains(&format!("\"CurAddr\": \"{GATEWAY}:"))
}

#[test]
#[ignore = "needs tailscaled"]
fn peer_lan_and_rebinding_name_are_refused() {
    in_each_world(&["direct"], |_| {
        let user = User::with(&[]);
        user.add_route("oauth");
        let run = user.start();
        assert_eq!(run.get(&["http://flip.example/"]), format!("{EXIT_NODE} 93.184.216.34:80"));
        let peer = sealed::read("nas.ip");
        for (host, reason) in [
            (peer.as_str(), "forbidden_literal"),
            ("192.168.1.1", "forbidden_literal"),
            ("peer.example", "private_destination"),
            ("router.example", "private_destination"),
            ("flip.example", "private_destination"),
            ("nas.tail0000.ts.net", "no_answer"),
        ] {
            let answer = run.get(&[&format!("http://{host}/")]);
            assert!(answer.starts_with(&format!("refused: {reason}\n")), "{host}: {answer}");
        }
        let seen = sealed::read("seen");
        assert!(
            seen.lines()
                .filter(|line| line.starts_with("tcp"))
                .all(|line| line.contains(" 93.184.216.34:")),
            "{seen}"
        );
        assert_eq!(run.finish(), Some(0));
    });
}

#[test]
#[ignore = "needs tailscaled"]
fn lost_exit_node_sends_nothing_directly_and_fails_the_next_start() {
    in_each_world(&["offline", "delete", "expire", "unapprove"], |how| {
        let user = User::with(&["start: 3s"]);
        user.add_route("oauth");
        let run = user.start();
        sealed::break_exit_node(how);
        eventually(|| {
            run.get(&["-m", "1", "http://93.184.216.34/"]).starts_with("failed: exit_node_lost")
        });
        assert!(run.get(&["http://shop.example/"]).contains("exit_node_lost"));
        assert!(run.get(&["https://93.184.216.34/"]).contains("502"));
        assert_eq!(run.finish(), Some(0));

        let next = user.run("touch ran");
        let reason = if how == "offline" { "exit_node_offline" } else { "exit_node_unusable" };
        let expected = format!("error: {reason}: The task did not start. The exit node mac-mini ");
        assert!(
            next.status.code() == Some(1) && said(&next).starts_with(&expected),
            "{}",
            said(&next)
        );
        assert!(!user.file("ran").exists());
        assert_eq!(
            user.last_record()["failures"].as_array().map(Vec::len),
            Some(if how == "offline" { 2 } else { 1 })
        );
        assert_eq!((processes("").len(), run_folders(), devices().len()), (0, 0, 0));
        assert_nothing_left_directly();
    });
}

#[test]
#[ignore = "needs tailscaled"]
fn daemon_is_private_and_has_no_secret_of_the_gateway() {
    in_each_world(&["direct"], |_| {
        let user = User::with(&[]);
        user.add_route("oauth");
        let run = user.start();
        let daemon = format!("/proc/{}", processes("--tun")[0].as_raw_nonzero());
        let environment = fs::read_to_string(format!("{daemon}/environ")).unwrap();
        let variables = Vec::from_iter(
            environment.split_terminator('\0').filter_map(|pair| pair.split_once('=')),
        );
        let names = Vec::from_iter(variables.iter().map(|(name, _)| *name));
        assert_eq!(names, ["HOME", "TS_DEBUG_DNS_FORWARD_USE_ROUTES", "TS_LOGS_DIR"]);
        assert_eq!(fs::metadata(variables[0].1).unwrap().permissions().mode() & 0o777, 0o700);
        let grep = |text, folder| {
            std::process::Command::new("grep").args(["-rlFs", text]).arg(folder).output().unwrap()
        };
        for folder in [std::env::temp_dir(), format!("{daemon}/cmdline").into()] {
            assert_eq!(said(&grep("tskey-", folder)), "");
        }
        assert_eq!(run.finish(), Some(0));
        assert_eq!(fs::read_dir("/var/lib").unwrap().count(), 0);
    });
}

#[test]
#[ignore = "needs tailscaled"]
fn device_that_expired_or_was_removed_must_sign_in_again() {
    in_each_world(&["expire", "delete"], |how| {
        let user = User::with(&[]);
        user.add_route("sign_in");
        sealed::curl(&["-XPOST", &format!("http://52.20.0.1:9000/node/{}/{how}", devices()[0])]);
        assert!(said(&user.run("true")).starts_with("error: login_expired: "));
        approve(user.command("route", &["sign-in", "home"]));
        assert!(said(&user.run("curl -sS https://shop.example/")).starts_with(EXIT_NODE));
    });
}

#[test]
#[ignore = "needs tailscaled"]
fn daemon_that_cannot_fail_closed_is_refused() {
    in_each_world(&["direct"], |_| {
        let user = User::with(&["tailscaled: tailscaled-1.96"]);
        user.add_route("oauth");
        let run = user.run("touch ran");
        let expected = "error: daemon_unusable: The task did not start. This machine's tailscaled is version 1.96.5";
        assert!(run.status.code() == Some(3) && said(&run).starts_with(expected), "{}", said(&run));
        assert_eq!((user.file("ran").exists(), devices().len()), (false, 0));
    });
}
