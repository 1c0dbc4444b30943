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
use crate::scenario::StoreFault;
use crate::trace::{Actor, Fact, Part, Write};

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
    /// The keys that no gateway has written since they were edited.
    edited: BTreeSet<String>,
    /// By gateway.
    faults: BTreeMap<usize, StoreFault>,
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

    /// Changes how one gateway's later requests fare.
    pub fn impair(&self, gateway: usize, fault: StoreFault) {
        self.state().faults.insert(gateway, fault);
    }

    /// How many holders have a lease that has not expired.
    pub fn live_leases(&self) -> usize {
        let now = self.now();
        let values =
            Vec::from_iter(self.state().records.values().map(|(_, text)| json(Some(text))));
        values.iter().flat_map(holders).filter(|&(_, expires)| now < expires).count()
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
        self.server.note(Fact::Edited { key: key.to_owned(), record: Some(record) });
    }

    /// Replaces a record with text that no gateway can read.
    pub fn damage(&self, key: &str, text: String) {
        let backup = self.put(key, text);
        self.state().backups.insert(key.to_owned(), backup);
        self.server.note(Fact::Edited { key: key.to_owned(), record: None });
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
        edited.insert(key.to_owned());
        let (version, old) = records.entry(key.to_owned()).or_default();
        *version += 1;
        std::mem::replace(old, text)
    }

    fn swap(&self, writer: &Process, key: &str, version: u64, value: String) -> bool {
        let State { records, backups, edited, .. } = &mut *self.state();
        let old = records.get(key);
        if old.map_or(0, |&(current, _)| current) != version {
            return false;
        }
        let (before, after) = (json(old.map(|(_, text)| text)), json(Some(&value)));
        writer.note(Fact::Exposed { place: "a record in the store", text: value.clone() });
        writer.note(match after.get("stage") {
            Some(_) => run_record(&after),
            None => Fact::Stored(changes(key, &before, &after, self.now(), writer.machine())),
        });
        writer.note(Fact::Written { key: key.to_owned(), record: after });
        backups.remove(key);
        edited.remove(key);
        records.insert(key.to_owned(), (version + 1, value));
        true
    }

    fn note_reading(&self, reader: &Process, is_read: impl Fn(&str) -> bool) {
        if self.state().edited.iter().any(|key| is_read(key)) {
            reader.note(Fact::EditedRead);
        }
    }

    fn now(&self) -> Duration {
        self.server.date().duration_since(UNIX_EPOCH).unwrap_or_default()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl SimStore {
    /// A request that has set off arrives, whatever becomes of its sender.
    async fn call<T: Send + 'static>(
        &self,
        is_lease_write: bool,
        work: impl FnOnce(&Database) -> T + Send + 'static,
    ) -> io::Result<T> {
        self.client.system_call(|_| Ok(()))?;
        let (database, gateway) = (Arc::clone(&self.database), self.client.machine.gateway);
        let fault = database.state().faults.get(&gateway).copied().unwrap_or_default();
        let latency = || Duration::from_micros(self.client.random() % LATENCY_MICROS + 1);
        let (mut there, mut back) = (latency(), latency());
        let mut is_reply_lost = false;
        let request = Arc::new(Request::send(&self.client, fault, is_lease_write));
        let request_at_server = Arc::clone(&request);
        match fault {
            StoreFault::Unreachable => return std::future::pending().await,
            StoreFault::Refusing => return Err(io::ErrorKind::ConnectionRefused.into()),
            StoreFault::Slow(delay) => back += delay,
            StoreFault::LateWrites(delay) if is_lease_write => there += delay,
            StoreFault::LosesWrites if is_lease_write => {
                return Err(io::ErrorKind::ConnectionReset.into());
            }
            StoreFault::LosesReplies if is_lease_write => is_reply_lost = true,
            StoreFault::LosesOneReply if is_lease_write => {
                database.impair(gateway, StoreFault::Healthy);
                is_reply_lost = true;
            }
            _ => {}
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
    fn send(sender: &Process, fault: StoreFault, is_lease_write: bool) -> Self {
        let met_fault = match fault {
            StoreFault::Healthy => false,
            StoreFault::Unreachable | StoreFault::Refusing | StoreFault::Slow(_) => true,
            StoreFault::LosesWrites
            | StoreFault::LosesReplies
            | StoreFault::LosesOneReply
            | StoreFault::LateWrites(_) => is_lease_write,
        };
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
            self.sender.note(Fact::StoreRequestFailed { sent_at, met_fault });
        } else if met_fault {
            self.sender.note(Fact::StoreRequestDelayed { sent_at });
        }
    }
}

impl Store for SimStore {
    async fn read(&self, key: &str) -> io::Result<Reading> {
        let (reader, key) = (self.client.clone(), key.to_owned());
        self.call(false, move |database| {
            database.note_reading(&reader, |edited| edited == key);
            let (version, value) = database.state().records.get(&key).cloned().unzip();
            Reading { now: database.now(), version: version.unwrap_or(0), value }
        })
        .await
    }

    async fn swap(&self, key: &str, version: u64, value: &str) -> io::Result<bool> {
        let is_lease_write = json(Some(value)).get("holders").is_some();
        if is_lease_write {
            self.client.note(Fact::WriteSent);
        }
        let (writer, key, value) = (self.client.clone(), key.to_owned(), value.to_owned());
        self.call(is_lease_write, move |database| database.swap(&writer, &key, version, value))
            .await
    }

    async fn list(&self, prefix: &str, most: u32) -> io::Result<Vec<(String, String)>> {
        let (reader, prefix) = (self.client.clone(), prefix.to_owned());
        self.call(false, move |database| {
            database.note_reading(&reader, |edited| edited.starts_with(&prefix));
            let records = &database.state().records;
            let found = records.iter().rev().filter(|(key, _)| key.starts_with(&prefix));
            found
                .take(most as usize)
                .map(|(key, (_, value))| (key.clone(), value.clone()))
                .collect()
        })
        .await
    }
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
    let (old, new) = (holders(before), holders(after));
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

fn run_record(record: &Value) -> Fact {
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
    Fact::Noted { subject: "record", fields: fields.collect() }
}
