//! Sets up what an agent's run has besides its route: its scope, the broker and the browser.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;

use super::locale::Locale;
use super::profiles::ProfileId;
use super::resources::RunResources;
use super::{AgentTerms, Run, Runs};
use crate::access::binding::Binding;
use crate::access::browser_scope::BrowserScope;
use crate::agent::broker::{AgentScope, Broker, browser_message_limit};
use crate::agent::chromium::{Browser, Launch, OLDEST_VERSION};
use crate::agent::profile::Profile;
use crate::config::RunSettings;
use crate::failure::{Failure, Kind};
use crate::host::{Child, Host, Listener, Program, System};
use crate::policy::Marks;
use crate::sync::unless;

const BROWSER_TIMEOUT: Duration = Duration::from_secs(30);

/// How an agent reaches its broker.
#[derive(Clone, serde::Serialize)]
pub(crate) struct BrokerAccess {
    socket: String,
    token: String,
    reader_token: Option<String>,
}

impl BrokerAccess {
    pub(super) fn variables(&self) -> Vec<(&'static str, String)> {
        let reader = self.reader_token.clone().map(|token| ("EGRESS_READER_TOKEN", token));
        [("EGRESS_BROKER", self.socket.clone()), ("EGRESS_BROKER_TOKEN", self.token.clone())]
            .into_iter()
            .chain(reader)
            .collect()
    }
}

pub(super) struct AgentStart<'a, H: Host> {
    pub(super) runs: &'a Runs<H>,
    pub(super) run: &'a Run,
    pub(super) settings: &'a Arc<RunSettings>,
    pub(super) terms: &'a AgentTerms,
}

impl<H: Host> AgentStart<'_, H> {
    pub(super) async fn scope(&self) -> Result<AgentScope, Failure> {
        let request = &self.run.request;
        let terms = self.terms;
        let mut profile = match &request.profile {
            Some(name) => {
                self.runs.keyring.open_profile(ProfileId { owner: &request.owner, name }).await?
            }
            None => Profile::default(),
        };
        let sites =
            if terms.sites.is_empty() { profile.sites.clone() } else { terms.sites.clone() };
        profile.narrow_to(&sites);
        profile.files.extend(terms.files.clone());
        profile.secrets.marks.extend(terms.marks.iter().cloned());
        // With many values this takes long, and a signal must still end the start.
        let compile = move || (marks_of(&profile), profile);
        let (marks, profile) = self.runs.host().system().unblock(compile).await;
        let browser_scope =
            Arc::new(BrowserScope::new(terms.resources.iter().cloned().collect(), marks));
        Ok(AgentScope {
            sites,
            profile,
            browser_scope,
            has_reader: terms.reader,
            has_approver: !request.unattended,
        })
    }

    pub(super) async fn start(
        &self,
        resources: &RunResources<'_, H>,
        binding: &Arc<Binding<H>>,
        scope: AgentScope,
        locale: &Locale,
    ) -> Result<BrokerAccess, Failure> {
        let host = self.runs.host();
        let runs = self.runs;
        let no_socket = |error| {
            Kind::Unavailable.because(format_args!(
                "The broker's socket cannot be made on this machine ({error})."
            ))
        };
        let made = host.system().private_folder().map_err(no_socket)?;
        let folder = resources.folder.get_or_init(|| made).as_ref();
        let browser = match self.terms.browser.unwrap_or(true) {
            true => {
                Some(self.with_timeout(resources, self.launch(resources, folder, locale)).await?)
            }
            false => None,
        };
        let state = Arc::clone(&runs.state);
        let approvals = Arc::clone(&runs.approvals);
        let broker = Arc::new(Broker::start(
            state,
            Arc::clone(binding),
            approvals,
            Arc::clone(self.settings),
            scope,
            browser,
        ));
        resources.broker.get_or_init(|| Arc::clone(&broker));
        if let Some(browser) = broker.browser() {
            self.with_timeout(resources, self.prepare(&broker, browser)).await?;
        }
        let (listener, socket) = self.listen(folder).map_err(no_socket)?;
        let tokens = broker.serve(listener);
        Ok(BrokerAccess {
            socket: socket.display().to_string(),
            token: tokens.actor,
            reader_token: tokens.reader,
        })
    }

    /// In the operator's folder any user can connect, and the token decides.
    fn listen(&self, private: &std::path::Path) -> io::Result<(H::LocalListener, PathBuf)> {
        let host = self.runs.host();
        let shared = self.settings.broker_folder.as_deref();
        let socket = shared.unwrap_or(private).join(format!("{}.sock", self.run.token));
        let listener = host.listen_locally(&socket)?;
        if shared.is_some() {
            host.system().open_to_all(&socket)?;
        }
        Ok((listener, socket))
    }

    async fn launch(
        &self,
        resources: &RunResources<'_, H>,
        folder: &std::path::Path,
        locale: &Locale,
    ) -> io::Result<Browser<H>> {
        let host = self.runs.host();
        let pipe = folder.join("devtools.sock");
        let listener = host.listen_locally(&pipe)?;
        let path = host.system().environment().into_iter().filter(|(name, _)| name == "PATH");
        let launch = Launch {
            command: &self.settings.chromium,
            folder,
            proxy: self.runs.state.proxy_address(),
            environment: locale
                .variables()
                .map(|(name, value)| (name.to_owned(), value))
                .chain(path)
                .collect(),
            language: locale.language(),
            devtools_port: self.terms.devtools_port,
        };
        let started = host.system().start(Program::Browser(launch.invocation(), pipe))?;
        let exit = resources.browser.get_or_init(|| started).exited();
        let (stream, _) = unless(exit, listener.accept())
            .await
            .map_err(|_| io::Error::other("it has exited"))??;
        Ok(Browser::new(host.clone(), stream, browser_message_limit(self.settings.memory)))
    }

    /// No cookie goes into a browser that may not heed its flags (BRW-4).
    async fn prepare(&self, broker: &Broker<H>, browser: &Browser<H>) -> io::Result<()> {
        let version = browser.version().await?;
        self.run.note(|record| record.browser_version = Some(version.clone()));
        let major = version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0);
        if major < OLDEST_VERSION {
            return Err(io::Error::other(format!("it is version {version}")));
        }
        if let refused @ 1.. = broker.open_tab().await? {
            self.run.warn(
                self.runs.host(),
                format!("The browser would not take {refused} of the profile's cookies."),
            );
        }
        Ok(())
    }

    async fn with_timeout<T: Send>(
        &self,
        resources: &RunResources<'_, H>,
        work: impl Future<Output = io::Result<T>> + Send,
    ) -> Result<T, Failure> {
        let outcome = self
            .runs
            .host()
            .within(BROWSER_TIMEOUT, work)
            .await
            .unwrap_or(Err(io::ErrorKind::TimedOut.into()));
        let error = match outcome {
            Ok(done) => return Ok(done),
            Err(error) => error,
        };
        let said = OptionFuture::from(resources.browser.get().map(Child::stderr_tail))
            .await
            .filter(|words| !words.is_empty());
        let said = said.map(|words| format!(" ({words})")).unwrap_or_default();
        Err(Kind::BrowserUnusable.because(format_args!(
                "`{}` cannot be used on this machine: {error}{said}. It must be Chromium {OLDEST_VERSION} or later, with a working sandbox and so not as root. Set `chromium` under `runs`, or run without a browser.",
                self.settings.chromium[0])))
    }
}

/// The marked values and the profile's own secrets, each with the origins that may receive it.
fn marks_of(profile: &Profile) -> Marks {
    let marked =
        profile.secrets.marks.iter().map(|mark| (mark.value.as_str(), mark.recipients.clone()));
    let secrets = profile.own_secrets().map(|(secret, site)| (secret, vec![site.clone()]));
    Marks::with_secrets(marked, secrets)
}
