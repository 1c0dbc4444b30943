//! Questions that wait for a person. Only the control socket can answer one (ZON-3).

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, oneshot};

use crate::agent::broker::action::Login;
use crate::host::Host;
use crate::policy::{Concern, Origin, Sources};
use crate::sync::locked;

/// A request as a person is shown it: exactly, but for the run's secrets.
#[derive(Clone, Deserialize, Serialize)]
#[expect(missing_docs, reason = "the others are the request's own parts")]
pub struct Question {
    /// What an answer names.
    pub id: String,
    /// It counts the gateway's questions.
    pub number: u64,
    pub expires: String,
    pub run: String,
    pub tool: String,
    pub concern: Concern,
    pub sources: Sources,
    pub login: Login,
    pub origin: Origin,
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    /// In place of `body`, if that is not text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body_base64: Option<String>,
    pub bytes_not_shown: usize,
    /// The same as in the audit log.
    pub digest: String,
}

#[derive(Default)]
pub(crate) struct Approvals {
    table: Mutex<Table>,
    asked: Notify,
}

#[derive(Default)]
struct Table {
    last_number: u64,
    waiting: BTreeMap<u64, (Question, oneshot::Sender<bool>)>,
}

/// It is withdrawn when this is dropped, so a late yes approves nothing.
pub(super) struct OpenQuestion<'a> {
    approvals: &'a Approvals,
    number: u64,
    pub(super) answer: oneshot::Receiver<bool>,
}

impl Approvals {
    /// Gives the question its id and number.
    pub(super) fn ask(&self, host: &impl Host, mut question: Question) -> OpenQuestion<'_> {
        let table = &mut *locked(&self.table);
        let (sender, answer) = oneshot::channel();
        table.last_number += 1;
        let number = table.last_number;
        // Random, so that an answer meant for an earlier gateway fits nothing here.
        question.id = format!("a-{:016x}", host.random());
        question.number = number;
        table.waiting.insert(number, (question, sender));
        self.asked.notify_waiters();
        OpenQuestion { approvals: self, number, answer }
    }

    /// Those whose number is above `after`, oldest first.
    pub(crate) fn waiting(&self, after: u64) -> Vec<Question> {
        let table = locked(&self.table);
        table
            .waiting
            .range(after.saturating_add(1)..)
            .map(|(_, (question, _))| question.clone())
            .collect()
    }

    /// Completes once there is one.
    pub(crate) async fn one_waiting(&self, after: u64) {
        loop {
            let asked = self.asked.notified();
            if locked(&self.table).waiting.keys().any(|&number| number > after) {
                return;
            }
            asked.await;
        }
    }

    /// False if no question with this id is waiting.
    pub(crate) fn answer(&self, id: &str, is_approved: bool) -> bool {
        let found =
            locked(&self.table).waiting.extract_if(.., |_, (question, _)| question.id == id).next();
        found.is_some_and(|(_, (_, sender))| sender.send(is_approved).is_ok())
    }
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        locked(&self.approvals.table).waiting.remove(&self.number);
    }
}
