//! The operator's hold on a real subject. Only our own gateway is started and stopped by a script;
//! any other is running already, and is left alone.

use std::fs::{self, File};
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use egress_gateway::host::Signal;

use super::process::{Running, end_of_output, ending, output_files};
use super::template::Values;
use super::{Profile, SubjectError, seal};
use crate::net::real::Witness;
use crate::scenario::Fault;
use crate::world::Subject;

const POLL: Duration = Duration::from_millis(1);
const RELOAD_LIMIT: Duration = Duration::from_secs(5);
/// What our gateway exits with when its settings are bad, which a scenario may intend.
const REJECTED_SETTINGS: [i32; 2] = [2, 3];

#[derive(Clone)]
pub(super) struct RealSubject(Arc<Inner>);

struct Inner {
    profile: Profile,
    witness: Arc<Witness>,
    is_managed: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    running: Option<Running>,
    has_ever_started: bool,
    failure: Option<SubjectError>,
    crash: Option<String>,
}

impl RealSubject {
    pub(super) fn new(profile: &Profile, witness: Arc<Witness>, is_managed: bool) -> Self {
        let mut profile = profile.clone();
        profile.config_file = Some(config_file().into());
        Self(Arc::new(Inner { profile, witness, is_managed, state: Mutex::default() }))
    }

    /// How the gateway crashed during the case, if it did.
    pub(super) fn trouble(&self) -> Result<Option<String>, SubjectError> {
        let mut state = self.state();
        state.failure.take().map_or(Ok(state.crash.take()), Err)
    }

    fn try_launch(&self, state: &mut State) -> Result<(), SubjectError> {
        let Inner { profile, witness, .. } = &*self.0;
        witness.catch_up();
        let mut running = Running::spawn(profile, &Values::new(profile, std::iter::empty())?)?;
        let [log, errors] = output_files().map(File::open);
        witness.follow(log?, errors?);
        match running.await_ready(Some("listening on"), profile.start_limit)? {
            Ok(()) => {
                state.running = Some(running);
                state.has_ever_started = true;
            }
            Err(Some(status))
                if state.has_ever_started
                    && status.code().is_some_and(|code| REJECTED_SETTINGS.contains(&code)) => {}
            Err(status) => {
                let what = status.map_or("did not start in time".to_owned(), |status| {
                    format!("{} before it was ready", ending(status))
                });
                return Err(SubjectError::Broken {
                    name: profile.name.clone(),
                    what,
                    output: end_of_output(),
                });
            }
        }
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn has_stopped(&self) -> bool {
        let state = &mut *self.state();
        if let Some(status) = state.running.as_mut().and_then(Running::exit_status) {
            state.crash = (!status.success())
                .then(|| format!("the subject {}\n{}", ending(status), end_of_output()));
            state.running = None;
            self.0.witness.note_exit();
        }
        state.running.is_none()
    }
}

impl Subject for RealSubject {
    fn write_config(&self, text: String) {
        if let Err(error) = fs::write(config_file(), text) {
            self.state().failure = Some(error.into());
        }
    }

    fn launch(&self) {
        let state = &mut *self.state();
        if self.0.is_managed {
            state.failure = self.try_launch(state).err().or(state.failure.take());
        }
    }

    fn signal(&self, signal: Signal) {
        let Some(running) = &self.state().running else { return };
        let said = || -> io::Result<u64> { Ok(fs::metadata(&output_files()[1])?.len()) };
        let before = said().ok();
        let began = Instant::now();
        running.signal(if signal == Signal::Reload {
            rustix::process::Signal::HUP
        } else {
            rustix::process::Signal::TERM
        });
        // The gateway reports on each reload, good or bad.
        while signal == Signal::Reload && said().ok() == before && began.elapsed() < RELOAD_LIMIT {
            std::thread::sleep(POLL);
        }
    }

    async fn stopped(&self) {
        while !self.has_stopped() {
            tokio::time::sleep(POLL).await;
        }
    }

    /// A case that needs a fault is unsupported on real sockets, so there is never one to mend.
    fn impair(&self, _: Fault) {}

    fn proxy_login(&self) -> Option<&str> {
        self.0.profile.login.as_deref()
    }
}

fn config_file() -> String {
    format!("{}/config.yaml", seal::FOLDER)
}
