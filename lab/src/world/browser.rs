//! The browser: it takes the scenario's steps, and goes wherever a page sends it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use super::client::{Connection, SETTLE};
use super::page::{self, Links};
use crate::net::Stage;
use crate::scenario::{Action, Request, Step, TypedUrl};
use crate::trace::{Purpose, What};

/// As in the Fetch standard.
const MOST_REDIRECTS: usize = 20;
/// After the last step, so that a late lookup or socket is still seen.
const AFTERMATH: Duration = Duration::from_secs(120);

/// Takes each step in turn.
pub(crate) async fn perform<S: Stage>(stage: S, steps: Arc<Vec<Step>>) {
    let mut named = BTreeMap::new();
    for (index, step) in steps.iter().enumerate() {
        stage.record(What::Step(index, step.action.to_string()));
        let mut unnamed = Connection::new(&stage);
        let connection = match &step.connection {
            Some(name) => named.entry(name).or_insert_with(|| Connection::new(&stage)),
            None => &mut unnamed,
        };
        match &step.action {
            Action::Request(request) => drop(connection.fetch(request, Purpose::Navigation).await),
            Action::Browse(request) => browse(connection, request).await,
            Action::Open(target) => connection.open(target).await,
            Action::Raw { bytes, awaited } => connection.raw(bytes, *awaited).await,
            Action::Wait(span) => {
                stage.sleep(*span).await;
                continue;
            }
        }
        drop(unnamed);
        stage.sleep(SETTLE).await;
    }
    drop(named);
    stage.sleep(AFTERMATH).await;
}

/// One request at a time, so that the oracle knows which request each socket was for.
async fn browse<S: Stage>(connection: &mut Connection<S>, first: &Request) {
    let mut embeds = VecDeque::from(follow(connection, first.clone(), Purpose::Navigation).await);
    let mut loaded = BTreeSet::new();
    while let Some(url) = embeds.pop_front() {
        if loaded.insert(url.to_string()) {
            embeds.extend(follow(connection, Request::get(url), Purpose::Embed).await);
        }
    }
}

/// Follows redirects to the end, and returns what the pages on the way embed.
async fn follow<S: Stage>(
    connection: &mut Connection<S>,
    mut request: Request,
    purpose: Purpose,
) -> Vec<TypedUrl> {
    let mut embeds = Vec::new();
    for _ in 0..=MOST_REDIRECTS {
        let Some(response) = connection.fetch(&request, purpose).await else { break };
        let Links { onward, embedded } = page::links(&request.url, &response);
        embeds.extend(embedded);
        let Some(onward) = onward else { break };
        request = Request::get(onward);
    }
    embeds
}
