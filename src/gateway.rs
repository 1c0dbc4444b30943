//! The gateway's life: listen, serve, reload, drain and stop.

use std::net::SocketAddr;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::join3;

use crate::access::connections::{Connection, Connections};
use crate::config::ConfigSource;
use crate::control::{ControlAccess, Operator};
use crate::host::{Host, Listener, Signal, Signals, System};
use crate::policy::Refusal;
use crate::proxy;
use crate::run::Runs;
use crate::state::{SetupError, State};
use crate::sync::{Tasks, if_any, unless};

/// Connections that are not the proxy's clients: those being turned away, and the operator's.
const MAX_SIDE_CONNECTIONS: usize = 256;

/// A gateway that is listening.
pub struct Gateway<H: Host> {
    operator: Operator<H>,
    signals: H::Signals,
    proxy: H::Listener,
    control: Option<H::LocalListener>,
    monitor: Option<H::Listener>,
}

impl<H: Host> Gateway<H> {
    /// Reads the settings, opens the audit log and starts listening.
    pub fn start(host: H, source: ConfigSource) -> Result<Self, SetupError> {
        let config = source.load(&host)?;
        config.check_not_open_proxy()?;
        let signals = host.signals().map_err(SetupError::cannot("handle signals"))?;
        let mut addresses = Vec::new();
        let mut listen = |on: SocketAddr| {
            let (listener, address) =
                host.listen(on).map_err(SetupError::cannot(format_args!("listen on {on}")))?;
            addresses.push(address);
            Ok::<_, SetupError>(listener)
        };
        let proxy = listen(config.listeners.proxy)?;
        let monitor = config.listeners.monitor.map(listen).transpose()?;
        let control = config.listeners.control.as_deref().map(|path| {
            host.listen_locally(path)
                .map_err(SetupError::cannot(format_args!("listen on {}", path.display())))
        });
        let control = control.transpose()?;
        let is_announced = !source.is_embedded;
        let state = Arc::new(State::new(host, source, config, addresses)?);
        let runs = state
            .revision()
            .runs
            .as_ref()
            .map(|settings| Runs::new(Arc::clone(&state), settings).map(Arc::new));
        let runs = runs.transpose()?;
        if runs.is_some() {
            state.host.system().remove_abandoned_folders();
        }
        for (address, purpose) in
            state.addresses.iter().zip(["listening", "monitor"]).filter(|_| is_announced)
        {
            state.host.report(&format!("{purpose} on {address}"));
        }
        state.report_warnings();
        Ok(Self { operator: Operator { state, runs }, signals, proxy, control, monitor })
    }

    /// Its control interface, for use in this process.
    pub fn operator(&self) -> Operator<H> {
        self.operator.clone()
    }

    /// Serves until it is told to stop, and returns once nothing of it is left running.
    pub async fn serve(self) {
        let Self { operator, mut signals, proxy, control, monitor } = self;
        let state = Arc::clone(&operator.state);

        let [turned_away, operators, watchers] = <[Tasks; 3]>::default();
        let beside = join3(
            state.audit.keep_writing(),
            if_any(control.map(|listener| {
                answer_all(&operator, listener, ControlAccess::Operator, &operators)
            })),
            if_any(monitor.map(|listener| {
                answer_all(&operator, listener, ControlAccess::Watcher, &watchers)
            })),
        );
        let life = async {
            let _ = unless(
                unless(state.draining.wait(), stop_signal(&state, &mut signals)),
                serve_clients(&state, proxy, &turned_away),
            )
            .await;
            state.draining.set();
            let drained =
                state.host.within(state.revision().limits.drain, state.clients.all_done());
            let _ = unless(stop_signal(&state, &mut signals), drained).await;
        };
        let _ = unless(life, beside).await;
        state.stopping.set();

        for tasks in [&state.clients, &turned_away, &operators, &watchers] {
            tasks.all_done().await;
        }
        // A teardown has its own time limits, and is never cut short (RUN-5).
        if let Some(runs) = &operator.runs {
            runs.tasks.all_done().await;
        }
        state.audit.finish().await;
    }
}

/// Reloads on each request to do so, until there is one to stop.
async fn stop_signal<H: Host>(state: &State<H>, signals: &mut H::Signals) {
    while signals.next().await == Signal::Reload {
        // It reports for itself.
        let _ = state.reload();
    }
}

async fn serve_clients<H: Host>(state: &Arc<State<H>>, listener: H::Listener, turned_away: &Tasks) {
    loop {
        let (client, peer) = state.accept(&listener).await;
        let shared = Arc::clone(state);
        match admit_client(state, peer) {
            Ok(connection) => {
                let running = state.clients.enter();
                state.host.spawn(async move {
                    proxy::serve(&shared, client, &connection).await;
                    shared.connections.leave(&connection);
                    drop(running);
                });
            }
            Err(refusal) if turned_away.count() < MAX_SIDE_CONNECTIONS => {
                spawn_aside(state, turned_away, async move {
                    proxy::turn_away(&shared, client, peer, refusal).await
                });
            }
            Err(refusal) => {
                // It is recorded all the same, but nothing waits for it.
                proxy::turn_away(state, client, peer, refusal).now_or_never();
            }
        }
    }
}

fn admit_client<H: Host>(
    state: &State<H>,
    peer: Option<SocketAddr>,
) -> Result<Arc<Connection>, Refusal> {
    let revision = state.revision();
    state.check_client(&revision, peer)?;
    let now = state.host.now();
    let placed = state.connections.enter(peer, revision.limits.connections, now);
    placed
        .or_else(|| state.connections.enter_provisionally(peer, now))
        .ok_or(Refusal::TooManyConnections)
}

async fn answer_all<H: Host>(
    operator: &Operator<H>,
    listener: impl Listener,
    authority: ControlAccess,
    tasks: &Tasks,
) {
    let host = &operator.state.host;
    let connections = Arc::new(Connections::default());
    loop {
        let (stream, peer) = operator.state.accept(&listener).await;
        let Some(connection) = connections.enter(peer, MAX_SIDE_CONNECTIONS, host.now()) else {
            continue;
        };
        let own = operator.clone();
        let connections = Arc::clone(&connections);
        let running = tasks.enter();
        host.spawn(async move {
            own.answer(stream, &connection, authority).await;
            connections.leave(&connection);
            drop(running);
        });
    }
}

fn spawn_aside<H: Host>(
    state: &Arc<State<H>>,
    tasks: &Tasks,
    work: impl Future<Output = ()> + Send + 'static,
) {
    let shared = Arc::clone(state);
    let running = tasks.enter();
    state.host.spawn(async move {
        let _ = unless(shared.stopping.wait(), work).await;
        drop(running);
    });
}
