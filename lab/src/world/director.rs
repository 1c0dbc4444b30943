//! Takes a script's steps, handing each to a client or to the operator, and then ends the case.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use tokio::sync::oneshot;

use super::Rig;
use super::browser;
use super::client::{Connection, Credentials};
use super::operator::Operator;
use crate::net::Stage;
use crate::net::sim::Process;
use crate::scenario::{Action, Deed, Script, Step};
use crate::trace::{Purpose, What};

struct Director<S, R> {
    stage: S,
    steps: Arc<Vec<Step>>,
    operator: Operator<S, R>,
    simulator: Option<Process>,
    /// A step takes its connection out while it uses it.
    named: Mutex<BTreeMap<String, Connection<S>>>,
}

/// Starts the gateway, takes each step, and stops the gateway.
pub(crate) fn perform<S: Stage, R: Rig>(
    stage: S,
    rig: R,
    script: &Script,
) -> impl Future<Output = ()> + Send + use<S, R> {
    let simulator = rig.simulator().cloned();
    let operator = Operator::new(stage.clone(), rig, script);
    let aftermath = if script.runs.is_some() { S::PACE.aftermath } else { S::PACE.long_aftermath };
    let director = Arc::new(Director {
        stage,
        steps: Arc::clone(&script.steps),
        operator,
        simulator,
        named: Mutex::default(),
    });
    async move {
        director.operator.start().await;
        let count = director.steps.partition_point(|step| !step.is_meanwhile);
        let mut meanwhile = Vec::new();
        let mut first = count;
        for lane in director.steps[count..].chunk_by(|one, next| one.lane == next.lane) {
            meanwhile.push(director.start_meanwhile(first..first + lane.len()));
            first += lane.len();
        }
        Arc::clone(&director).take(0..count).await;
        director.named.lock().unwrap_or_else(PoisonError::into_inner).clear();
        join_all(meanwhile).await;
        director.stage.sleep(aftermath).await;
        director.operator.finish().await;
    }
}

impl<S: Stage, R: Rig> Director<S, R> {
    fn take(self: Arc<Self>, mut indices: Range<usize>) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            while let Some(index) = indices.next() {
                let Step { deed, expect, is_meanwhile, .. } = &self.steps[index];
                self.stage.record(What::Step(index, deed.to_string()));
                match deed {
                    Deed::Client { action, connection, login, from, run } => {
                        let of_run = || self.operator.conductor()?.credentials(run.as_ref()?);
                        let credentials =
                            of_run().or_else(|| self.operator.credentials(login.as_ref()));
                        self.act(action, connection.as_ref(), *from, credentials).await
                    }
                    Deed::Run(deed, _) => {
                        self.operator.conductor().expect("checked when loaded").take(deed).await
                    }
                    Deed::Operation(operation) => self.operator.operate(operation, index).await,
                    Deed::Network(changes, _) => self.simulator().change_network(changes),
                    Deed::Wait(span) => self.stage.sleep(*span).await,
                    Deed::Together(lanes) => {
                        join_all(lanes.iter().map(|lane| self.start_lane(lane.clone()))).await;
                        indices.start = lanes.last().map_or(indices.start, |last| last.end);
                        continue;
                    }
                }
                // A census would wake an `await` of the other steps, and so shift their schedule.
                if !is_meanwhile || expect.is_some() {
                    self.operator.conductor().inspect(|conductor| conductor.take_census());
                }
            }
        })
    }

    fn start_lane(self: &Arc<Self>, indices: Range<usize>) -> oneshot::Receiver<()> {
        let (done, is_done) = oneshot::channel();
        self.stage.spawn_in_own_lane(Arc::clone(self).take(indices).map(|()| drop(done)));
        is_done
    }

    /// Until one of these steps does more than wait, the case goes exactly as it would without them.
    fn start_meanwhile(self: &Arc<Self>, indices: Range<usize>) -> oneshot::Receiver<()> {
        let (done, is_done) = oneshot::channel();
        let director = Arc::clone(self);
        self.simulator().spawn_urgent(async move {
            for index in indices {
                director.simulator().enter_lasting_lane();
                Arc::clone(&director).take(index..index + 1).await;
            }
            // This ends the last step's lane.
            director.simulator().enter_lasting_lane();
            drop(done);
        });
        is_done
    }

    fn simulator(&self) -> &Process {
        self.simulator.as_ref().expect("such a case is unsupported on real sockets")
    }

    async fn act(
        &self,
        action: &Action,
        name: Option<&String>,
        from: Option<IpAddr>,
        credentials: Option<Credentials>,
    ) {
        let named = || self.named.lock().unwrap_or_else(PoisonError::into_inner);
        let mut connection = name
            .and_then(|name| named().remove(name))
            .unwrap_or_else(|| Connection::at(&self.stage, from));
        connection.present(credentials);
        match action {
            Action::Request(request) => drop(connection.fetch(request, Purpose::Navigation).await),
            Action::Browse(request) => browser::browse(&mut connection, request).await,
            Action::Open(target) => connection.open(target).await,
            Action::WebSocket(url) => connection.websocket(url, None).await,
            Action::Raw(raw) => connection.raw(raw).await,
        }
        match name {
            Some(name) => drop(named().insert(name.clone(), connection)),
            None => drop(connection),
        }
        self.stage.settle().await;
    }
}
