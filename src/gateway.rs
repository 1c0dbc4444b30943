//! The gateway's life: listen, serve, reload, drain and stop.

use std::net::SocketAddr;
use std::sync::Arc;

use futures_util::future::join3;

use crate::access::connections::Connections;
use crate::config::ConfigSource;
use crate::control::{ControlAccess, Operator};
use crate::host::{Host, Listener, Signal, Signals, System};
use crate::proxy;
use crate::run::Runs;
use crate::state::{SetupError, State};
use crate::sync::{Tasks, if_any, unless};

/// On the control socket, and again at the monitor's address.
const MAX_CONTROL_CONNECTIONS: usize = 256;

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
        if is_announced {
            for (address, purpose) in state.addresses.iter().zip(["listening", "monitor"]) {
                state.host.report(&format!("{purpose} on {address}"));
            }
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

        let operators = Tasks::default();
        let watchers = Tasks::default();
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
                proxy::serve_clients(&state, proxy),
            )
            .await;
            state.draining.set();
            let drained =
                state.host.within(state.revision().limits.drain, state.clients.all_done());
            let _ = unless(stop_signal(&state, &mut signals), drained).await;
        };
        let _ = unless(life, beside).await;
        state.stopping.set();

        for tasks in [&state.clients, &state.turned_away, &operators, &watchers] {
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

async fn answer_all<H: Host>(
    operator: &Operator<H>,
    listener: impl Listener,
    access: ControlAccess,
    tasks: &Tasks,
) {
    let host = &operator.state.host;
    let connections = Arc::new(Connections::default());
    loop {
        let (stream, peer) = operator.state.accept(&listener).await;
        let Some(connection) = connections.enter(peer, MAX_CONTROL_CONNECTIONS, host.now()) else {
            continue;
        };
        let own = operator.clone();
        let connections = Arc::clone(&connections);
        let running = tasks.enter();
        host.spawn(async move {
            own.answer(stream, &connection, access).await;
            connections.leave(&connection);
            drop(running);
        });
    }
}
