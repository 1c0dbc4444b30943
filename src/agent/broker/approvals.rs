//! Questions that wait for a person. Only the control socket can answer one (ZON-3).

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde_json::Value;
use tokio::sync::{Notify, oneshot};

use crate::host::Host;
use crate::sync::locked;

#[derive(Default)]
pub(crate) struct Approvals {
    table: Mutex<Table>,
    asked: Notify,
}

#[derive(Default)]
struct Table {
    last_number: u64,
    waiting: BTreeMap<u64, (Value, oneshot::Sender<bool>)>,
}

/// It is withdrawn when this is dropped, so a late yes approves nothing.
pub(super) struct Question<'a> {
    approvals: &'a Approvals,
    number: u64,
    pub(super) answer: oneshot::Receiver<bool>,
}

impl Approvals {
    pub(super) fn ask(&self, host: &impl Host, mut question: Value) -> Question<'_> {
        let table = &mut *locked(&self.table);
        let (sender, answer) = oneshot::channel();
        table.last_number += 1;
        let number = table.last_number;
        // Random, so that an answer meant for an earlier gateway fits nothing here.
        question["id"] = format!("a-{:016x}", host.random()).into();
        question["number"] = number.into();
        table.waiting.insert(number, (question, sender));
        self.asked.notify_waiters();
        Question { approvals: self, number, answer }
    }

    /// Those whose number is above `after`, oldest first.
    pub(crate) fn waiting(&self, after: u64) -> Vec<Value> {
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
        let found = locked(&self.table)
            .waiting
            .extract_if(.., |_, (question, _)| question["id"] == id)
            .next();
        found.is_some_and(|(_, (_, sender))| sender.send(is_approved).is_ok())
    }
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        locked(&self.approvals.table).waiting.remove(&self.number);
    }
}
