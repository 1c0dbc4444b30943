//! One contract, for the simulated store, SQLite and PostgreSQL.
#![cfg(target_os = "linux")]
#![expect(clippy::disallowed_methods, reason = "it starts real programs")]

#[path = "../../../tests/outside/postgres.rs"]
mod postgres;

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};
use std::{env, thread};

use egress_gateway::host::{Host, Store, StoreAddress, System};
use egress_gateway::os::Os;
use egress_lab::net::sim::{Database, Process, Simulation};
use egress_lab::trace::Actor;
use futures_util::future::join_all;
use postgres::Postgres;

const VICTIM: &str = "STORE_TO_WRITE_UNTIL_KILLED";
const ODD_TEXT: &str = "'); DROP TABLE egress_records; -- é\n\u{1f512}";

/// `connect` gives another client of one empty store.
async fn contract<S: Store>(host: &impl Host, connect: impl Fn() -> S) -> std::io::Result<()> {
    let (store, other) = (connect(), connect());
    let at = async |key| other.read(key).await.map(|reading| (reading.version, reading.value));
    assert_eq!(at("a").await?, (0, None));
    assert!(!store.swap("a", 1, "early").await?);
    assert!(store.swap("a", 0, "one").await?);
    assert!(!store.swap("a", 0, "again").await? && !store.swap("a", 2, "ahead").await?);
    assert!(other.swap("a", 1, ODD_TEXT).await?);
    assert!(!store.swap("a", 1, "stale").await?);
    assert_eq!(at("a").await?, (2, Some(ODD_TEXT.to_owned())));
    assert_eq!(at("A").await?, (0, None));

    for key in ["r/a", "r/B", "r/a-1", "r/a/1", "r_", "r", "R/z", "s"] {
        assert!(store.swap(key, 0, &format!("at {key}")).await?);
    }
    let listed = |keys: &[&str]| {
        Vec::from_iter(keys.iter().map(|key| (key.to_string(), format!("at {key}"))))
    };
    assert_eq!(other.list("r/", 10).await?, listed(&["r/a/1", "r/a-1", "r/a", "r/B"]));
    assert_eq!(other.list("r/", 1).await?, listed(&["r/a/1"]));
    assert_eq!(other.list("r_", 10).await?, listed(&["r_"]));

    let since_epoch = || host.date().duration_since(UNIX_EPOCH).unwrap_or_default();
    let (before, now) = (since_epoch(), store.read("a").await?.now);
    let rounding = Duration::from_millis(1);
    assert!((before - rounding..=since_epoch() + rounding).contains(&now));

    let racers = [(); 8].map(|()| connect());
    for version in 0..20 {
        let outcomes = join_all(racers.iter().map(|racer| racer.swap("race", version, ""))).await;
        assert_eq!(
            outcomes.into_iter().map(|won| won.map(usize::from)).sum::<Result<usize, _>>()?,
            1
        );
    }
    Ok(())
}

fn address(text: &str) -> StoreAddress {
    if text.starts_with("postgres://") {
        return StoreAddress::Postgres(text.to_owned());
    }
    StoreAddress::File(text.into())
}

fn on_this_machine<T>(work: impl AsyncFnOnce(Os) -> T) -> T {
    let runtime = tokio::runtime::Runtime::new().expect("threads can be made");
    runtime.block_on(async { work(Os::default()).await })
}

/// The contract, and then writers that are killed in the middle of their writes.
fn check_real(store: &str) -> std::io::Result<()> {
    on_this_machine(async |os| {
        contract(&os, || os.store(&address(store)).expect("it is valid")).await
    })?;
    let mut last_version = 0;
    for round in 0..25 {
        let mut writer = Command::new(env::current_exe()?);
        writer.args(["--exact", "sqlite", "--nocapture"]).env(VICTIM, store).stdout(Stdio::piped());
        let mut child = writer.spawn()?;
        let mut said = BufReader::new(child.stdout.take().expect("it is piped")).lines();
        assert!(said.any(|line| line.is_ok_and(|line| line.ends_with("saved"))));
        thread::sleep(Duration::from_micros(370 * round));
        child.kill().and(child.wait())?;
        let reading = on_this_machine(async |os| os.store(&address(store))?.read("state").await)?;
        assert!(reading.version > last_version && reading.value == Some(state(reading.version)));
        last_version = reading.version;
    }
    Ok(())
}

/// Many pages long, and different all through from the one before.
fn state(version: u64) -> String {
    format!("{version:08}").repeat(32 * 1024)
}

async fn write_until_killed(os: Os, store: &str) -> std::io::Result<()> {
    let store = os.store(&address(store))?;
    loop {
        let version = store.read("state").await?.version;
        if store.swap("state", version, &state(version + 1)).await? {
            println!("saved");
        }
    }
}

#[test]
fn simulated() {
    let simulation = Simulation::new(0, Default::default(), Vec::new(), 1_000_000);
    let (database, client) = (Database::start(), Process::start(Actor::Gateway, Arc::default()));
    let own = client.clone();
    let checking =
        async move { contract(&own, || Arc::clone(&database).client(&own)).await.unwrap() };
    simulation.run(&client, checking).unwrap();
}

#[test]
fn sqlite() -> std::io::Result<()> {
    if let Ok(store) = env::var(VICTIM) {
        return on_this_machine(async |os| write_until_killed(os, &store).await);
    }
    let folder = tempfile::TempDir::new()?;
    check_real(&folder.path().join("store").display().to_string())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgresql() -> std::io::Result<()> {
    let server = Postgres::start();
    let url = server.url();
    let (bare, _) = url.split_once('?').unwrap_or_default();
    for (url, cause) in [
        (format!("{bare}?sslmode=require"), "invalid peer certificate"),
        (url.replace("localhost", "127.0.0.1"), "not valid for name"),
        (format!("{bare}?sslmode=disable"), "no encryption"),
        (url.replace("store-password", "wrong-password"), "password authentication failed"),
    ] {
        let error = on_this_machine(async |os| os.store(&address(&url))?.read("a").await)
            .unwrap_err()
            .to_string();
        assert!(error.contains(cause) && !error.contains("-password-"), "{error}");
    }
    check_real(&url)
}
