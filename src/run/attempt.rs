//! One attempt at one route: bring it up, prove it, serve the run, and tear it down (RUN-1).

use std::sync::Arc;
use std::time::Duration;

use futures_lite::future::or;
use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use secrecy::ExposeSecret;

use super::agent::AgentStart;
use super::keyring::slow_master_key;
use super::life::cancelled;
use super::locale::Locale;
use super::resources::RunResources;
use super::routes::{StoredRoute, Via, endpoint};
use super::{Access, Ending, Name, RouteId, Run, Runs};
use crate::access::binding::Binding;
use crate::config::{NameForm, RunSettings};
use crate::failure::{Failure, Kind};
use crate::host::{Child, Host, Invocation, Program, System};
use crate::net::route::{Route, RouteKind, Tailnet, Upstream};
use crate::net::tailscale::{Daemon, Joining, Keys, Node, OauthClient};
use crate::policy::Refusal;
use crate::proxy::{InternalRequest, RequestError, send_internal};
use crate::store::lease::LeaseError;
use crate::sync::{if_any, unless};
use crate::telemetry::audit::Stage;

const LOCATE_TIMEOUT: Duration = Duration::from_secs(3);
const PROXY_VARIABLES: [&str; 6] =
    ["http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];

pub(super) struct Attempt<'a, H: Host> {
    runs: &'a Runs<H>,
    run: &'a Run,
    id: RouteId,
    settings: Arc<RunSettings>,
    /// When the route must have been proved.
    limit: Duration,
}

impl<'a, H: Host> Attempt<'a, H> {
    pub(super) fn new(runs: &'a Runs<H>, run: &'a Run, route: &Name) -> Self {
        let settings = runs.state.run_settings();
        let id = RouteId { owner: run.request.owner.clone(), name: route.clone() };
        Self { runs, run, id, limit: runs.host().now() + settings.start, settings }
    }

    /// Whether the run started, and its daemon if that would not die.
    pub(super) async fn make(self) -> (Result<(), Failure>, Option<Daemon<H>>) {
        let purpose = format!("the run {}", self.run.id);
        let mut resources = RunResources::new(
            self.runs,
            self.run.attempt_id(),
            &purpose,
            Arc::clone(&self.settings),
        );
        let claimed =
            self.unless_cancelled(self.with_timeout(self.claim(&mut resources), slow_store)).await;
        let start_and_serve = async {
            let started = async { self.start(&resources, claimed?).await };
            let outcome = self.unless_cancelled(resources.unless_lapsed(Box::pin(started))).await;
            if let Err(failure) = outcome {
                return Err(resources.explain(failure).await);
            }
            self.run.end(self.serve(&resources).await);
            Ok(())
        };
        let life = async {
            let outcome = resources.while_saving(Box::pin(start_and_serve)).await;
            let report = resources.tear_down().await;
            report.warnings.into_iter().for_each(|warning| self.run.warn(self.host(), warning));
            self.run.note(|record| record.exit_status = report.exit_status);
            (outcome, report.is_daemon_stuck)
        };
        let (outcome, is_stuck) = resources.while_renewing(life).await;
        (outcome, if is_stuck { resources.into_daemon() } else { None })
    }

    /// Takes the leases, and returns the route as it then stood. `None` is the direct route.
    async fn claim(
        &self,
        resources: &mut RunResources<'a, H>,
    ) -> Result<Option<StoredRoute>, Failure> {
        let RouteId { owner, name } = &self.id;
        let route =
            if name.is_direct() { None } else { Some(self.runs.routes.get(&self.id).await?) };
        if let Some(profile) = &self.run.request.profile {
            // Two machines' direct routes are two addresses.
            let shared_with = route.as_ref().map(StoredRoute::identity);
            let key = format!("profile/{owner}/{profile}");
            resources.leases.take::<()>(&key, shared_with.as_deref()).await.map_err(|error| match error {
                LeaseError::Store(error) => error.into(),
                held => Kind::Busy.because(format_args!(
                    "The profile {profile} is live on another route, or in a `direct` run, which shares it with none. {held}"
                )),
            })?;
        }
        match route {
            Some(StoredRoute { via: Via::SignIn { .. }, .. }) => {
                resources.lease_route(&self.id).await.map(Some)
            }
            unleased => Ok(unleased),
        }
    }

    async fn start(
        &self,
        resources: &RunResources<'a, H>,
        route: Option<StoredRoute>,
    ) -> Result<(), Failure> {
        let agent = self.run.request.agent.as_ref().map(|terms| AgentStart {
            runs: self.runs,
            run: self.run,
            settings: &self.settings,
            terms,
        });
        let scope = OptionFuture::from(agent.as_ref().map(AgentStart::scope)).await.transpose()?;
        let kind = match &route {
            Some(route) => self.bring_up(resources, route).await?,
            None => RouteKind::Direct,
        };
        let host = self.host();
        let state = &self.runs.state;
        let way_out = Route::new(host, kind, state.revision().limits.connect).map_err(|error| {
            Kind::Unavailable
                .because(format_args!("This machine's resolver settings cannot be read ({error})."))
        })?;
        let run = self.run.id.as_str();
        let owner = self.id.owner.as_str();
        let term = Arc::clone(&resources.leases.term);
        let browser_scope = scope.as_ref().map(|scope| Arc::clone(&scope.browser_scope));
        let binding = resources
            .binding
            .get_or_init(|| Arc::new(Binding::new(host, run, owner, way_out, browser_scope, term)));
        let mut locale = Locale::default();
        if let Some(route) = route {
            self.prove(binding).await?;
            locale = self.locate(binding).await.unwrap_or_default().or(route.locale);
        }
        state.current_binding.set(Some(Arc::clone(binding)));
        let proxy = state.proxy_address();
        let (access, mut variables) = match agent.zip(scope) {
            // The proxy's login would let it act as its browser.
            Some((agent, scope)) => {
                let broker = Box::pin(agent.start(resources, binding, scope, &locale)).await?;
                let variables =
                    [broker.variables(), proxy_variables(&format!("http://{proxy}"))].concat();
                (Access::Broker(broker), variables)
            }
            None => {
                let url = format!("http://{run}:{}@{proxy}", binding.secret);
                (Access::ProxyUrl(url.clone()), proxy_variables(&url))
            }
        };
        // A signal may have come since the last wait.
        if self.run.is_ending(self.runs) {
            return Err(cancelled());
        }
        if !self.run.request.command.is_empty() {
            variables.extend(locale.variables().chain([("EGRESS_RUN", run.to_owned())]));
            let command = self.start_command(variables)?;
            resources.command.get_or_init(|| command);
        }
        self.run.note(|record| record.locale = locale);
        self.run.access.get_or_init(|| access);
        self.run.enter_stage(self.runs, Stage::Running);
        self.run.settled.set();
        Ok(())
    }

    /// Starts what the route needs, such as its daemon.
    async fn bring_up(
        &self,
        resources: &RunResources<'a, H>,
        route: &StoredRoute,
    ) -> Result<RouteKind<H>, Failure> {
        let opened = self.with_timeout(self.runs.keyring.open_secret(route), slow_master_key);
        match (&route.via, opened.await?) {
            (Via::Proxy { url, user }, opened) => {
                let password = opened
                    .as_ref()
                    .map(|(_, secret)| String::from_utf8_lossy(secret.expose_secret()));
                let login = user.as_deref().zip(password.as_deref());
                Ok(RouteKind::Upstream(Upstream::new(endpoint(url)?, NameForm::in_url(url), login)))
            }
            (Via::Oauth { exit_node, client_id, tags, api, login_server }, Some((_, secret))) => {
                let client = OauthClient { api: endpoint(api)?, id: client_id, secret, tags };
                let services = self.runs.state.revision();
                let minting = client.mint_key(self.host(), || {
                    services.route.reach_service(&client.api, NameForm::Absolute)
                });
                let key =
                    self.with_timeout(minting, || client.unavailable("no answer in time")).await?;
                let key = resources.auth_key.get_or_init(|| key);
                let name = format!("egress-run-{}", self.run.token);
                let joining = self
                    .launch(resources, Keys::InMemory, Node { name: &name, login_server })
                    .await?;
                self.joined(resources, &joining, joining.with_key(key)).await?;
                self.select(resources, &joining, exit_node).await
            }
            (Via::SignIn { exit_node, login_server }, Some((vault, state))) => {
                let keys = route.device_keys(Some(&state));
                let name = route.device_name();
                let joining =
                    self.launch(resources, keys, Node { name: &name, login_server }).await?;
                resources.keep_device(route, vault, Some(state));
                if !self.joined(resources, &joining, joining.as_known_device()).await? {
                    return Err(self.login_expired(route));
                }
                self.select(resources, &joining, exit_node).await
            }
            (_, None) => Err(self.login_expired(route)),
        }
    }

    async fn launch<'j>(
        &self,
        resources: &'j RunResources<'a, H>,
        keys: Keys<'_>,
        node: Node<'j>,
    ) -> Result<Joining<'j, H>, Failure> {
        self.with_timeout(resources.launch(keys, node), || {
            Kind::JoinTimeout
                .because("tailscaled did not start in time on this machine. Try again.")
        })
        .await
    }

    async fn joined<T: Send>(
        &self,
        resources: &RunResources<'a, H>,
        joining: &Joining<'_, H>,
        work: impl Future<Output = Result<T, Failure>> + Send,
    ) -> Result<T, Failure> {
        self.with_timeout(resources.unless_daemon_ends(work), || joining.timed_out()).await
    }

    async fn select(
        &self,
        resources: &RunResources<'a, H>,
        joining: &Joining<'_, H>,
        exit_node: &str,
    ) -> Result<RouteKind<H>, Failure> {
        let selecting = resources.unless_daemon_ends(joining.select_exit_node(exit_node));
        let exit_node_id = self.with_timeout(selecting, || {
            Kind::ExitNodeOffline.because(format_args!(
                "The exit node {exit_node} is offline. Check that it is on, awake and running Tailscale, then try again."
            ))
        });
        Ok(RouteKind::Tailnet(Tailnet {
            exit_node_id: exit_node_id.await?,
            api: joining.api.clone(),
        }))
    }

    /// Any answer over valid TLS shows that the route works.
    async fn prove(&self, binding: &Arc<Binding<H>>) -> Result<(), Failure> {
        let url = self.settings.probe(&self.runs.state.revision().policy);
        let route = &self.id.name;
        let origin = url.origin().ascii_serialization();
        let failed = |cause: &str| {
            Kind::EgressFailed.because(format_args!(
                "A request to {origin} by the route {route} failed ({cause}). Check that its far end is awake and can reach the internet."
            ))
        };
        let refused = |refusal: Refusal| {
            Kind::Misconfigured.because(format_args!(
                "The policy refuses {origin} ({}), where routes are proved. Set `probe` under `runs` to an https URL that it allows.",
                refusal.reason()
            ))
        };
        let probe = InternalRequest::bare("HEAD", &url);
        let probing = send_internal(&self.runs.state, binding, probe).map(|answer| match answer {
            Ok(_) => Ok(()),
            Err(RequestError::Refused(
                refusal @ (Refusal::Denied | Refusal::OriginNotAllowed | Refusal::ForbiddenLiteral),
            )) => Err(refused(refusal)),
            Err(error) => Err(failed(error.cause())),
        });
        self.with_timeout(probing, || failed("no answer in time")).await
    }

    async fn locate(&self, binding: &Arc<Binding<H>>) -> Option<Locale> {
        let url = self.settings.locate.as_ref()?;
        let lookup = send_internal(&self.runs.state, binding, InternalRequest::bare("GET", url));
        let cause = match self.host().within(LOCATE_TIMEOUT, lookup).await {
            Some(Ok(answer)) => match Locale::of_answer(&answer.body) {
                Some(locale) => return Some(locale),
                None => format!("status {}, with no time zone", answer.status),
            },
            Some(Err(error)) => error.cause().to_owned(),
            None => "no answer in time".to_owned(),
        };
        let origin = url.origin().ascii_serialization();
        let warning = format!(
            "The exit could not be located at {origin} ({cause}), so the route's own time zone and language apply."
        );
        self.run.warn(self.host(), warning);
        None
    }

    fn start_command(
        &self,
        own: Vec<(&str, String)>,
    ) -> Result<<H::System as System>::Child, Failure> {
        let system = self.host().system();
        let mut environment = system.environment();
        // `no_proxy` would lead around the gateway, and the control socket is not the run's.
        environment.retain(|(name, _)| {
            !name.eq_ignore_ascii_case("no_proxy")
                && !name.starts_with("EGRESS_GATEWAY_")
                && own.iter().all(|(replaced, _)| replaced != name)
        });
        environment.extend(own.into_iter().map(|(name, value)| (name.to_owned(), value)));
        let command = self.run.request.command.clone();
        system.start(Program::Foreground(Invocation { command, environment })).map_err(|error| {
            let program = &self.run.request.command[0];
            Kind::CommandFailed
                .because(format_args!("`{program}` cannot be started on this machine: {error}."))
        })
    }

    /// A run whose exit node drops goes on, with failing requests: it may come back (RTE-4).
    async fn serve(&self, resources: &RunResources<'a, H>) -> Ending {
        let lost = resources.leases.term.lapse(self.host()).map(|()| Ending::LeaseLost);
        let finished = if_any(resources.command.get().map(Child::exited)).map(|_| Ending::Finished);
        let closed =
            if_any(resources.browser.get().map(Child::exited)).map(|_| Ending::BrowserExited);
        let crashed = if_any(resources.daemon().map(Daemon::ended)).map(|_| Ending::DaemonExited);
        let told = self.run.until_told_to_end(self.runs).map(|()| Ending::Stopped);
        or(or(told, lost), or(finished, or(crashed, closed))).await
    }

    async fn with_timeout<T: Send>(
        &self,
        work: impl Future<Output = Result<T, Failure>> + Send,
        late: impl FnOnce() -> Failure,
    ) -> Result<T, Failure> {
        self.host().until(self.limit, work).await.unwrap_or_else(|| Err(late()))
    }

    async fn unless_cancelled<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        unless(self.run.until_told_to_end(self.runs), work)
            .await
            .unwrap_or_else(|()| Err(cancelled()))
    }

    fn login_expired(&self, route: &StoredRoute) -> Failure {
        Kind::LoginExpired.because(format_args!(
            "The device {} is not signed in to the tailnet, or has expired or been removed. Run `egress-gateway route sign-in {}`.",
            route.device_name(),
            self.id.name
        ))
    }

    fn host(&self) -> &'a H {
        self.runs.host()
    }
}

fn proxy_variables(url: &str) -> Vec<(&'static str, String)> {
    PROXY_VARIABLES.map(|name| (name, url.to_owned())).into()
}

fn slow_store() -> Failure {
    Kind::Unavailable.because("The store did not answer in time. Check it, then try again.")
}
