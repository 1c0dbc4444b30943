//! A store that all simulated gateways share, with a clock of its own and a faulty way to each.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

use egress_gateway::host::{Host, Reading, Store};
use serde_json::Value;
use tokio::sync::oneshot;

use super::{Machine, Process};
use crate::scenario::{RecordKind, StoreFault};
use crate::trace::{Actor, Part, RunEvent, Write};

const LATENCY_MICROS: u64 = 1000;

/// The store itself.
pub struct Database {
    server: Process,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    records: BTreeMap<String, (u64, String)>,
    /// What each damaged record held before.
    backups: BTreeMap<String, String>,
    /// The keys that no gateway has written since an edit changed them.
    edited: BTreeSet<String>,
    /// By key, when the leases that gateways have written there expire.
    expiries: BTreeMap<String, Vec<Duration>>,
    /// By gateway.
    faults: BTreeMap<usize, Impairment>,
}

struct Impairment {
    fault: StoreFault,
    on: Option<RecordKind>,
    /// How many more of the requests that it affects are spared.
    spared: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
}

/// One process's connection to it.
pub struct SimStore {
    database: Arc<Database>,
    client: Process,
}

impl Database {
    /// An empty one.
    pub fn start() -> Arc<Self> {
        Arc::new(Self {
            server: Process::start(Actor::Store, Arc::default()),
            state: Mutex::default(),
        })
    }

    /// A connection for this process.
    pub fn client(self: Arc<Self>, client: &Process) -> SimStore {
        SimStore { database: self, client: client.clone() }
    }

    /// Its machine, whose clock it goes by.
    pub fn machine(&self) -> &Machine {
        &self.server.machine
    }

    /// Changes how one gateway's later requests fare: those about one kind of record if `on` names
    /// that, once `after` of them have been spared.
    pub fn impair(&self, gateway: usize, fault: StoreFault, on: Option<RecordKind>, after: u32) {
        self.state().faults.insert(gateway, Impairment { fault, on, spared: after });
    }

    /// How many holders have a lease that has not expired.
    pub fn live_leases(&self) -> usize {
        let now = self.now();
        self.state().expiries.values().flatten().filter(|&&expires| now < expires).count()
    }

    /// The record under a key, unless it has been damaged.
    pub fn sound_record(&self, key: &str) -> Option<Value> {
        let state = self.state();
        if state.backups.contains_key(key) {
            return None;
        }
        Some(json(Some(&state.records.get(key)?.1)))
    }

    /// The last key whose record is such a one, or was before it was damaged.
    pub fn last_key_where(&self, is_wanted: impl Fn(&Value) -> bool) -> Option<String> {
        let state = self.state();
        let mut records = state.records.iter().rev();
        let (key, _) = records.find(|(key, (_, text))| {
            is_wanted(&json(Some(state.backups.get(*key).unwrap_or(text))))
        })?;
        Some(key.clone())
    }

    /// Replaces a record, as someone with the database could.
    pub fn overwrite(&self, key: &str, record: Value) {
        self.put(key, record.to_string());
        self.server.note(RunEvent::Edited { key: key.to_owned(), record: Some(record) });
    }

    /// Replaces a record with text that no gateway can read.
    pub fn damage(&self, key: &str, text: String) {
        let backup = self.put(key, text);
        self.state().backups.insert(key.to_owned(), backup);
        self.server.note(RunEvent::Edited { key: key.to_owned(), record: None });
    }

    /// Undoes that. `None` if the record is not damaged.
    pub fn restore(&self, key: &str) -> Option<()> {
        let backup = self.state().backups.remove(key)?;
        self.overwrite(key, json(Some(backup)));
        Some(())
    }

    /// Returns the text that was there.
    fn put(&self, key: &str, text: String) -> String {
        let State { records, edited, .. } = &mut *self.state();
        let (version, old) = records.entry(key.to_owned()).or_default();
        if json(Some(&*old)) != json(Some(&text)) {
            edited.insert(key.to_owned());
        }
        *version += 1;
        std::mem::replace(old, text)
    }

    fn swap(&self, writer: &Process, key: &str, version: u64, value: String) -> bool {
        let State { records, backups, edited, expiries, .. } = &mut *self.state();
        let old = records.get(key);
        if old.map_or(0, |&(current, _)| current) != version {
            return false;
        }
        let after = json(Some(&value));
        writer.note(RunEvent::Exposed { place: "a record in the store", text: value.clone() });
        writer.note(match after.get("stage") {
            Some(_) => run_record(&after),
            None => {
                let before = json(old.map(|(_, text)| text));
                expiries.insert(key.to_owned(), holders(&after).into_values().collect());
                RunEvent::Stored(changes(key, &before, &after, self.now(), writer.machine()))
            }
        });
        writer.note(RunEvent::Written { key: key.to_owned(), record: after });
        backups.remove(key);
        edited.remove(key);
        records.insert(key.to_owned(), (version + 1, value));
        true
    }

    /// What becomes of a request that sets off now.
    fn fault_for(&self, gateway: usize, key: &str, access: Access) -> StoreFault {
        let faults = &mut self.state().faults;
        let Some(impairment) = faults.get_mut(&gateway) else { return StoreFault::Healthy };
        if !impairment.affects(key, access) {
            return StoreFault::Healthy;
        }
        if impairment.spared > 0 {
            impairment.spared -= 1;
            return StoreFault::Healthy;
        }
        let fault = impairment.fault;
        if let StoreFault::RefusesOnce | StoreFault::LosesOneWrite | StoreFault::LosesOneReply =
            fault
        {
            faults.remove(&gateway);
        }
        fault
    }

    fn note_reading(&self, reader: &Process, is_read: impl Fn(&str) -> bool) {
        for key in self.state().edited.iter().filter(|key| is_read(key)) {
            reader.note(RunEvent::EditedRead { key: key.clone() });
        }
    }

    fn now(&self) -> Duration {
        self.server.date().duration_since(UNIX_EPOCH).unwrap_or_default()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Impairment {
    fn affects(&self, key: &str, access: Access) -> bool {
        let is_meant = self.on.is_none_or(|kind| key.starts_with(kind.prefix()));
        match self.fault {
            StoreFault::Healthy => false,
            StoreFault::Unreachable
            | StoreFault::Refusing
            | StoreFault::RefusesOnce
            | StoreFault::RejectsLogin
            | StoreFault::Slow(_) => is_meant,
            StoreFault::LosesWrites
            | StoreFault::LosesOneWrite
            | StoreFault::LosesReplies
            | StoreFault::LosesOneReply
            | StoreFault::LateWrites(_) => {
                access == Access::Write && is_meant && (self.on.is_some() || can_be_leased(key))
            }
        }
    }
}

impl SimStore {
    /// A request that has set off arrives, whatever becomes of its sender.
    async fn call<T: Send + 'static>(
        &self,
        key: &str,
        access: Access,
        work: impl FnOnce(&Database) -> T + Send + 'static,
    ) -> io::Result<T> {
        self.client.system_call(|_| Ok(()))?;
        let database = Arc::clone(&self.database);
        let gateway = self.client.machine.gateway;
        let fault = database.fault_for(gateway, key, access);
        let latency = || Duration::from_micros(self.client.random() % LATENCY_MICROS + 1);
        let mut there = latency();
        let mut back = latency();
        let mut is_reply_lost = false;
        let request = Arc::new(Request::send(&self.client, fault != StoreFault::Healthy));
        let request_at_server = Arc::clone(&request);
        match fault {
            StoreFault::Unreachable => return std::future::pending().await,
            StoreFault::Refusing | StoreFault::RefusesOnce => {
                return Err(io::ErrorKind::ConnectionRefused.into());
            }
            StoreFault::RejectsLogin => {
                return Err(io::Error::new(
                    io::ErrorKind::InvalidInput,
                    "password authentication failed",
                ));
            }
            StoreFault::Slow(delay) => back += delay,
            StoreFault::LateWrites(delay) => there += delay,
            StoreFault::LosesWrites | StoreFault::LosesOneWrite => {
                return Err(io::ErrorKind::ConnectionReset.into());
            }
            StoreFault::LosesReplies | StoreFault::LosesOneReply => is_reply_lost = true,
            StoreFault::Healthy => {}
        }
        let (reply, answer) = oneshot::channel();
        self.database.server.spawn(async move {
            database.server.sleep(there).await;
            let result = work(&database);
            database.server.sleep(back).await;
            let _ = (!is_reply_lost).then(|| reply.send(result));
            drop(request_at_server);
        });
        let answer = answer.await.map_err(|_| io::ErrorKind::ConnectionReset)?;
        request.is_answered.store(true, Relaxed);
        Ok(answer)
    }
}

/// A request, for as long as its sender or the store is busy with it.
struct Request {
    sender: Process,
    sent_at: Duration,
    met_fault: bool,
    is_answered: AtomicBool,
}

impl Request {
    fn send(sender: &Process, met_fault: bool) -> Self {
        if met_fault {
            sender.note_fault(Part::Store(sender.gateway()));
        }
        Self { sender: sender.clone(), sent_at: sender.now(), met_fault, is_answered: false.into() }
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        let Self { sent_at, met_fault, .. } = *self;
        if !self.is_answered.load(Relaxed) {
            self.sender.note(RunEvent::StoreRequestFailed { sent_at, met_fault });
        } else if met_fault {
            self.sender.note(RunEvent::StoreRequestDelayed { sent_at });
        }
    }
}

impl Store for SimStore {
    async fn read(&self, key: &str) -> io::Result<Reading> {
        let reader = self.client.clone();
        let own = key.to_owned();
        self.call(key, Access::Read, move |database| {
            database.note_reading(&reader, |edited| edited == own);
            let (version, value) = database.state().records.get(&own).cloned().unzip();
            Reading { now: database.now(), version: version.unwrap_or(0), value }
        })
        .await
    }

    async fn swap(&self, key: &str, version: u64, value: &str) -> io::Result<bool> {
        if can_be_leased(key) {
            self.client.note(RunEvent::WriteSent);
        }
        let writer = self.client.clone();
        let own = key.to_owned();
        let value = value.to_owned();
        self.call(key, Access::Write, move |database| database.swap(&writer, &own, version, value))
            .await
    }

    async fn list(&self, prefix: &str, most: u32) -> io::Result<Vec<(String, String)>> {
        let reader = self.client.clone();
        let own = prefix.to_owned();
        self.call(prefix, Access::Read, move |database| {
            database.note_reading(&reader, |edited| edited.starts_with(&own));
            let records = &database.state().records;
            let found = records.iter().rev().filter(|(key, _)| key.starts_with(&own));
            found
                .take(most as usize)
                .map(|(key, (_, value))| (key.clone(), value.clone()))
                .collect()
        })
        .await
    }
}

fn can_be_leased(key: &str) -> bool {
    [RecordKind::Route, RecordKind::Lease].iter().any(|kind| key.starts_with(kind.prefix()))
}

fn json(text: Option<impl AsRef<str>>) -> Value {
    text.and_then(|text| serde_json::from_str(text.as_ref()).ok()).unwrap_or_default()
}

/// Each one's token and expiry.
fn holders(record: &Value) -> BTreeMap<&str, Duration> {
    let listed = record["holders"].as_array().into_iter().flatten();
    listed
        .filter_map(|holder| {
            Some((holder["token"].as_str()?, Duration::from_millis(holder["expires_ms"].as_u64()?)))
        })
        .collect()
}

/// The byte that a holder says it has locked.
fn lock_of(record: &Value, token: &str) -> Option<u64> {
    let holder = record["holders"].as_array()?.iter().find(|holder| holder["token"] == token)?;
    holder["lock"]["byte"].as_u64()
}

fn changes(key: &str, before: &Value, after: &Value, now: Duration, machine: &Machine) -> Write {
    let old = holders(before);
    let new = holders(after);
    let tokens = |of: &BTreeMap<&str, Duration>, is_wanted: &dyn Fn(&str, Duration) -> bool| {
        of.iter()
            .filter(|&(token, &expires)| is_wanted(token, expires))
            .map(|(&token, _)| token.to_owned())
            .collect()
    };
    let is_removed = |token: &str, expires| !new.contains_key(token) && now < expires;
    let has_let_go = |token: &str| {
        let byte = lock_of(before, token);
        byte.and_then(|byte| machine.is_locked(byte)) == Some(false)
    };
    let secrets = before.pointer("/content/secret").zip(after.pointer("/content/secret"));
    Write {
        key: key.to_owned(),
        holders: new
            .iter()
            .map(|(&token, expires)| (token.to_owned(), expires.saturating_sub(now)))
            .collect(),
        taken: tokens(&new, &|token, _| !old.contains_key(token)),
        renewed: tokens(&new, &|token, expires| {
            old.get(token).is_some_and(|&then| then != expires)
        }),
        released: tokens(&old, &|token, expires| is_removed(token, expires) && !has_let_go(token)),
        cleared: tokens(&old, &|token, expires| is_removed(token, expires) && has_let_go(token)),
        changes_secret: secrets.is_some_and(|(old, new)| old != new),
    }
}

fn run_record(record: &Value) -> RunEvent {
    let list = |name, text_of: fn(&Value) -> Option<&str>| {
        let texts = Vec::from_iter(record[name].as_array()?.iter().filter_map(text_of));
        (!texts.is_empty()).then(|| texts.join(", "))
    };
    let value = |name| match (name, &record[name]) {
        ("failures", _) => list(name, |failure| failure["reason"].as_str()),
        ("warnings", warnings) => warnings.as_array().map(|all| all.len().to_string()),
        (_, Value::Null) => None,
        (_, Value::String(text)) => Some(text.clone()),
        (_, other) => Some(other.to_string()),
    };
    let fields = crate::scenario::RECORD_FIELDS
        .iter()
        .filter_map(|&name| Some((name.to_owned(), value(name)?)));
    RunEvent::Noted { subject: "record", fields: fields.collect() }
}
