//! One device, and the processes that want it.

use std::os::unix::fs::PermissionsExt;
use std::{fs, thread};

use rustix::process::{Signal, kill_process};
use serde_json::Value;

use crate::in_each_world;
use crate::postgres::Postgres;
use crate::sealed;
use crate::user::{EXIT_NODE, User, devices, eventually, processes, run_folders, said};

/// A user whose daemon leaves the file `overlap` if it starts while another is alive.
fn watched_user(more: &[&str]) -> User {
    let user = User::with(&[&["tailscaled: ./watched"], more].concat());
    let path = std::env::var("PATH").expect("there is a path");
    let script = format!(
        "#!/bin/sh\nPATH='{path}'\nexec 9>lock\nflock -n 9 || touch overlap\n[ -e stays ] || exec tailscaled \"$@\"\ntailscaled \"$@\"\n"
    );
    fs::write(user.file("watched"), script)
        .and_then(|()| fs::set_permissions(user.file("watched"), fs::Permissions::from_mode(0o700)))
        .expect("it can be written");
    user.add_route("sign_in");
    user
}

#[test]
#[ignore = "needs tailscaled"]
fn sign_in_route_restores_its_device_and_refuses_a_second_run() {
    in_each_world(&["direct", "script_stays"], |world| {
        let user = watched_user(&[]);
        if world == "script_stays" {
            fs::write(user.file("stays"), "").unwrap();
        }
        let device = devices();
        let first = user.start();
        let second = user.run("touch ran");
        assert!(
            said(&second).starts_with("error: in_use: ") && !user.file("ran").exists(),
            "{}",
            said(&second)
        );
        assert!(first.get(&["https://shop.example/"]).starts_with(EXIT_NODE));
        assert_eq!(first.finish(), Some(0));
        assert!(said(&user.run("curl -sS https://shop.example/")).starts_with(EXIT_NODE));
        assert_eq!((devices(), user.file("overlap").exists()), (device.clone(), false));
        let removal = user.command("route", &["remove", "home"]).output().unwrap();
        assert!(said(&removal).contains(&format!("Remove the device {}", device[0])));
    });
}

#[test]
#[ignore = "needs tailscaled"]
fn gateway_that_is_killed_or_stopped_leaves_no_daemon_past_its_lease() {
    in_each_world(&["kill", "kill_with_guard", "stop"], |how| {
        let user = watched_user(&["lease: 4s"]);
        let first = user.start();
        // Longer than a lease, so it has been renewed.
        thread::sleep(std::time::Duration::from_secs(5));
        assert!(first.get(&["https://shop.example/"]).starts_with(EXIT_NODE));
        first.signal(Signal::STOP);
        if how == "kill_with_guard" {
            kill_process(processes("guard")[0], Signal::KILL).unwrap();
        }
        if how != "stop" {
            first.signal(Signal::KILL);
        }
        eventually(|| user.run("true").status.success());
        assert!(!user.file("overlap").exists());
        first.signal(Signal::CONT);
        assert!(!first.get(&["https://shop.example/"]).contains(EXIT_NODE));
        assert_eq!(first.finish(), (how == "stop").then_some(3));
        assert_eq!((processes("").len(), run_folders()), (0, 0));
    });
}

#[test]
#[ignore = "needs tailscaled"]
fn killed_gateway_frees_its_route_as_soon_as_its_daemon_is_dead() {
    in_each_world(&["daemon_dies", "daemon_survives"], |world| {
        let user = watched_user(&[]);
        let survives = world == "daemon_survives";
        if survives {
            fs::write(user.file("stays"), "").unwrap();
        }
        let first = user.start();
        first.signal(Signal::STOP);
        if survives {
            // The script dies with the guard, and the daemon under it does not.
            kill_process(processes("guard")[0], Signal::KILL).unwrap();
        }
        first.signal(Signal::KILL);
        assert_eq!(first.finish(), None);
        if survives {
            let refused = said(&user.run("true"));
            assert!(refused.starts_with("error: in_use: "), "{refused}");
            kill_process(processes("--tun=")[0], Signal::KILL).unwrap();
        }
        let next = said(&user.run("curl -sS https://shop.example/"));
        assert!(next.starts_with(EXIT_NODE), "{next}");
        assert!(!user.file("overlap").exists());
    });
}

#[test]
#[ignore = "needs tailscaled"]
fn keys_that_are_renewed_in_a_run_outlive_its_kill() {
    in_each_world(&["direct"], |_| {
        let user = watched_user(&["store: store.sqlite"]);
        let first = user.start();
        let old_key = daemon_says("GET", "status")["Self"]["PublicKey"].take();
        daemon_says("POST", "login-interactive");
        let approval_url = || daemon_says("GET", "status")["AuthURL"].as_str().map(str::to_owned);
        eventually(|| approval_url().is_some_and(|url| !url.is_empty()));
        let old_state = stored_state(&user);
        let url = approval_url().unwrap();
        sealed::curl(&["-XPOST", &format!("http://52.20.0.1:9000/approve?url={url}")]);
        eventually(|| daemon_says("GET", "status")["Self"]["PublicKey"] != old_key);
        // The daemon writes its state several times in a renewal, and each is saved.
        eventually(|| {
            let state = stored_state(&user);
            std::thread::sleep(std::time::Duration::from_millis(500));
            state != old_state && state == stored_state(&user)
        });
        first.signal(Signal::KILL);
        assert_eq!(first.finish(), None);
        let next = said(&user.run("curl -sS https://shop.example/"));
        assert!(next.starts_with(EXIT_NODE), "{next}");
    });
}

/// The answer of the one daemon's local API.
fn daemon_says(method: &str, name: &str) -> Value {
    let line = fs::read_to_string(format!("/proc/{}/cmdline", processes("--tun=")[0]));
    let line = line.expect("it is running");
    let socket = line.split('\0').find_map(|word| word.strip_prefix("--socket="));
    let url = format!("http://local-tailscaled.sock/localapi/v0/{name}");
    let answer = sealed::curl(&["-X", method, "--unix-socket", socket.expect("it has one"), &url]);
    serde_json::from_str(&answer).unwrap_or_default()
}

/// The device's state as it is sealed in the store.
fn stored_state(user: &User) -> String {
    let query = "SELECT value ->> '$.content.secret' FROM egress_records WHERE key LIKE 'route/%'";
    let store = rusqlite::Connection::open(user.file("store.sqlite")).expect("it is there");
    store.query_one(query, [], |row| row.get(0)).expect("it has one route")
}

#[test]
#[ignore = "needs tailscaled and PostgreSQL"]
fn eight_processes_that_race_for_a_route_never_both_hold_it() {
    in_each_world(&["sqlite", "postgres"], |store| {
        let server = (store == "postgres").then(Postgres::start);
        let address = server.as_ref().map_or("store.sqlite".to_owned(), Postgres::url);
        let key = "master_key: { command: [echo, 0123456789abcdef0123456789abcdef] }";
        let user = watched_user(&[&format!("store: '{address}'"), key]);
        let refusals: usize = thread::scope(|scope| {
            let racers = [(); 8].map(|()| {
                scope.spawn(|| {
                    let mut wins = 0;
                    let mut refusals = 0;
                    while wins < 2 {
                        let run =
                            user.run("mkdir held && curl -sS https://shop.example/ && rmdir held");
                        match said(&run) {
                            text if text.starts_with("error: in_use: ") => refusals += 1,
                            text => {
                                assert!(run.status.success(), "{text}");
                                wins += 1;
                            }
                        }
                        assert!(refusals < 100, "it never got its turn");
                    }
                    refusals
                })
            });
            racers.into_iter().map(|racer| racer.join().unwrap()).sum()
        });
        assert!(refusals > 0, "they did not race");
        assert!(!user.file("overlap").exists());
    });
}
