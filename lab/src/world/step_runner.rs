//! Takes a script's steps, handing each to a client or to the operator, and then ends the case.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use tokio::sync::oneshot;

use super::Subject;
use super::browser;
use super::client::{Connection, Credentials};
use super::operator::Operator;
use crate::net::Stage;
use crate::net::sim::Process;
use crate::scenario::{Action, Script, Step, StepKind};
use crate::trace::{EventKind, Purpose};

struct StepRunner<S, R> {
    stage: S,
    steps: Arc<Vec<Step>>,
    operator: Operator<S, R>,
    simulator: Option<Process>,
    /// A step takes its connection out while it uses it.
    named: Mutex<BTreeMap<String, Connection<S>>>,
}

/// Starts the gateway, takes each step, and stops the gateway.
pub(crate) fn perform<S: Stage, R: Subject>(
    stage: S,
    subject: R,
    script: &Script,
) -> impl Future<Output = ()> + Send + use<S, R> {
    let simulator = subject.simulator().cloned();
    let operator = Operator::new(stage.clone(), subject, script);
    let aftermath = if script.runs.is_some() { S::PACE.aftermath } else { S::PACE.long_aftermath };
    let step_runner = Arc::new(StepRunner {
        stage,
        steps: Arc::clone(&script.steps),
        operator,
        simulator,
        named: Mutex::default(),
    });
    async move {
        step_runner.operator.start().await;
        let count = step_runner.steps.partition_point(|step| !step.is_meanwhile);
        let mut meanwhile = Vec::new();
        let mut first = count;
        for lane in step_runner.steps[count..].chunk_by(|one, next| one.lane == next.lane) {
            meanwhile.push(step_runner.start_meanwhile(first..first + lane.len()));
            first += lane.len();
        }
        Arc::clone(&step_runner).take(0..count).await;
        step_runner.named.lock().unwrap_or_else(PoisonError::into_inner).clear();
        join_all(meanwhile).await;
        step_runner.stage.sleep(aftermath).await;
        step_runner.operator.finish().await;
    }
}

impl<S: Stage, R: Subject> StepRunner<S, R> {
    fn take(self: Arc<Self>, mut indices: Range<usize>) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            while let Some(index) = indices.next() {
                let Step { kind, expect, is_meanwhile, .. } = &self.steps[index];
                self.stage.record(EventKind::Step(index, kind.to_string()));
                match kind {
                    StepKind::Client { action, connection, login, from, run } => {
                        let of_run = || self.operator.run_step_runner()?.credentials(run.as_ref()?);
                        let credentials =
                            of_run().or_else(|| self.operator.credentials(login.as_ref()));
                        self.act(action, connection.as_ref(), *from, credentials).await
                    }
                    StepKind::Run(kind, _) => {
                        self.operator
                            .run_step_runner()
                            .expect("checked when loaded")
                            .take(kind)
                            .await
                    }
                    StepKind::Operation(operation) => self.operator.operate(operation, index).await,
                    StepKind::Network(changes, _) => self.simulator().change_network(changes),
                    StepKind::Wait(span) => self.stage.sleep(*span).await,
                    StepKind::Together(lanes) => {
                        join_all(lanes.iter().map(|lane| self.start_lane(lane.clone()))).await;
                        indices.start = lanes.last().map_or(indices.start, |last| last.end);
                        continue;
                    }
                }
                // A census would wake an `await` of the other steps, and so shift their schedule.
                if !is_meanwhile || expect.is_some() {
                    self.operator
                        .run_step_runner()
                        .inspect(|run_step_runner| run_step_runner.take_census());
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
        let step_runner = Arc::clone(self);
        self.simulator().spawn_urgent(async move {
            for index in indices {
                step_runner.simulator().enter_lasting_lane();
                Arc::clone(&step_runner).take(index..index + 1).await;
            }
            // This ends the last step's lane.
            step_runner.simulator().enter_lasting_lane();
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
