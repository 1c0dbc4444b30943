//! Judges one step's `expect`.

use std::ops::RangeInclusive;
use std::time::Duration;

use hickory_server::proto::rr::RecordType;
use url::Url;

use super::outcome::Outcome;
use super::{Capabilities, agent_checks, audit_lines, reached, run_checks};
use crate::scenario::REFUSALS;
use crate::scenario::{AgentCheck, Check, Expect, Field, FieldChecks, Script};
use crate::trace::{Actor, EventKind, Exchange, Purpose, Response, Scope, Trace, field};

const MAX_QUOTE: usize = 200;

/// What a check is about: all that happened, and the one request whose outcome counts.
#[derive(Clone, Copy)]
struct Observed<'a> {
    script: &'a Script,
    trace: &'a Trace,
    capabilities: Capabilities,
    scope: Scope<'a>,
    main: Option<Exchange<'a>>,
}

/// A sentence for each check that does not hold.
pub(super) fn unmet(
    expect: &Expect,
    step: Scope<'_>,
    script: &Script,
    trace: &Trace,
    capabilities: Capabilities,
) -> Vec<String> {
    let mut asked = step.exchanges().filter(|exchange| exchange.asked.purpose != Purpose::Embed);
    // An `add_route` step goes on to sign in, but it is the route that it is about.
    let main = match asked.next() {
        Some(first) if first.asked.label == "POST /routes" => Some(first),
        first => asked.last().or(first),
    };
    let subject = Observed { script, trace, capabilities, scope: step, main };
    let mut sentences = Vec::new();
    for (check, words) in subject.applicable(expect) {
        for seen in subject.mismatches(check) {
            let sentence = format!("expected {words:.MAX_QUOTE$}, but {seen}");
            if !sentences.contains(&sentence) {
                sentences.push(sentence);
            }
        }
    }
    sentences
}

/// A check of several fields, as one check for each. A known gap in one then hides no other.
fn by_field(check: &Check) -> Vec<Check> {
    let each = |fields: &FieldChecks| Vec::from_iter(fields.iter().map(|it| vec![it.clone()]));
    match check {
        Check::SiteSaw(fields) => each(fields).into_iter().map(Check::SiteSaw).collect(),
        Check::ClientSaw(fields) => each(fields).into_iter().map(Check::ClientSaw).collect(),
        Check::Agent(AgentCheck::ApproverSaw(fields)) => {
            each(fields).into_iter().map(|it| Check::Agent(AgentCheck::ApproverSaw(it))).collect()
        }
        Check::Noted(subject, fields) => {
            // `id` chooses the note.
            let id = || fields.iter().filter(|(name, _)| name == "id").cloned();
            let with_id = |field: FieldChecks| Check::Noted(subject, id().chain(field).collect());
            each(fields).into_iter().map(with_id).collect()
        }
        Check::Audit(lines) => {
            let mut checks = Vec::new();
            for (index, line) in lines.iter().enumerate() {
                for field in each(line) {
                    let mut only = vec![FieldChecks::new(); lines.len()];
                    only[index] = field;
                    checks.push(Check::Audit(only));
                }
            }
            checks
        }
        _ => Vec::new(),
    }
}

impl<'a> Observed<'a> {
    /// What was seen instead, for each part of the check that does not hold.
    fn mismatches(self, check: &Check) -> Vec<String> {
        let Err(first) = self.check(check) else { return Vec::new() };
        let mut all = Vec::from_iter(by_field(check).iter().filter_map(|it| self.check(it).err()));
        if let Check::Loaded(loads) = check {
            for (url, expect) in loads {
                let seen = self.wrong_loads(url, expect).into_iter();
                all.extend(seen.map(|seen| format!("for {url}, {seen}")));
            }
        }
        if all.is_empty() { vec![first] } else { all }
    }

    /// The error says what was seen instead.
    fn check(self, check: &Check) -> Result<(), String> {
        match check {
            Check::Served => self.outcome_is(|outcome| *outcome == Outcome::Served),
            Check::Failed => self.outcome_is(|outcome| *outcome == Outcome::Failed),
            Check::Cut => self.outcome_is(|outcome| *outcome == Outcome::Cut),
            Check::Refused(_) if !self.capabilities.is_literal => {
                self.outcome_is(|outcome| *outcome == Outcome::Refused(None))
            }
            Check::Refused(wanted) => self.outcome_is(|outcome| match outcome {
                Outcome::Refused(Some(reason)) => {
                    wanted.map_or(self.is_deliberate(reason), |wanted| wanted == reason)
                }
                _ => false,
            }),
            Check::Status(400..)
                if !self.capabilities.is_literal
                    && self.outcome_is(|outcome| *outcome == Outcome::Refused(None)).is_ok() =>
            {
                Ok(())
            }
            Check::Status(wanted) => {
                let response = self.responses().first().ok_or("no response came")?;
                require(response.status == *wanted, || {
                    format!(
                        "the response was {response}: {:.MAX_QUOTE$}",
                        response.body.text().trim()
                    )
                })
            }
            Check::Reached(wanted) => reached::is_exactly(wanted, self.scope),
            Check::Sockets(wanted) => {
                let opened = self
                    .scope
                    .events()
                    .filter(|what| matches!(what, EventKind::Dial(socket) if socket.is_egress()))
                    .count();
                require(opened == *wanted, || format!("{opened} were opened"))
            }
            Check::Lookups(wanted) => self.lookups_are(*wanted),
            Check::BodyContains(text) => {
                let bodies: Vec<_> =
                    self.responses().iter().map(|response| response.body.text()).collect();
                require(bodies.iter().any(|body| body.contains(text)), || {
                    format!("the body was \"{:.MAX_QUOTE$}\"", bodies.concat())
                })
            }
            Check::NeverShown(text) => self.never_shown(text),
            Check::SiteSaw(wanted) => all_have(
                self.site_requests().into_iter().map(|(_, fields)| fields),
                wanted,
                "request at a site",
            ),
            Check::SiteGot(wanted) => {
                let parsed: Vec<_> =
                    self.site_requests().into_iter().map(|(request, _)| request).collect();
                require(parsed == *wanted, || {
                    format!("sites got [{:.MAX_QUOTE$}]", parsed.join(", "))
                })
            }
            Check::ClientSaw(wanted) => all_have(
                self.all_responses().map(Response::all_fields),
                wanted,
                "response at the client",
            ),
            Check::Elapsed(range) => within(self.waits()?.iter().sum(), range),
            Check::LongestPause(range) => {
                within(self.waits()?.into_iter().max().unwrap_or_default(), range)
            }
            Check::Audit(wanted) => audit_lines::are(wanted, self.scope, self.trace),
            Check::Started => run_checks::start_ended(None, self.scope, self.responses()),
            Check::NotStarted(reason) => {
                run_checks::start_ended(Some(reason), self.scope, self.responses())
            }
            Check::Unanswered => self
                .responses()
                .first()
                .map_or(Ok(()), |response| Err(format!("the answer was {response}"))),
            Check::SeenFrom(exit) => run_checks::seen_from(exit, self.scope, self.script),
            Check::DaemonsStarted(count) => run_checks::daemons_started(*count, self.scope),
            Check::Noted(subject, wanted) => {
                run_checks::noted(subject, wanted, self.scope, self.trace)
            }
            Check::Agent(check) => agent_checks::check(check, self.scope, self.script, self.trace),
            Check::Anything => Ok(()),
            Check::Accepted => {
                self.error().map_or(Ok(()), |error| Err(format!("the gateway said: {error}")))
            }
            Check::Rejected(text) => {
                let error = self.error().ok_or("the gateway reported no error")?;
                require(error.contains(text), || format!("the gateway said: {error}"))
            }
            Check::Loaded(loads) => loads.iter().try_for_each(|(url, expect)| {
                let wrong = self.wrong_loads(url, expect).into_iter().next();
                wrong.map_or(Ok(()), |seen| Err(format!("for {url}, {seen}")))
            }),
            Check::OneOf(choices) => {
                let mut seen: Vec<_> =
                    choices.iter().map_while(|choice| self.check_all(choice).err()).collect();
                let holds = seen.len() < choices.len();
                seen.dedup();
                require(holds, || seen.join(", and "))
            }
        }
    }

    fn check_all(self, expect: &Expect) -> Result<(), String> {
        self.applicable(expect).try_for_each(|(check, _)| self.check(check))
    }

    /// Another proxy's lookups, log and own responses are its own business.
    fn applicable(self, expect: &Expect) -> impl Iterator<Item = &(Check, String)> {
        let is_about_own_response = expect
            .checks()
            .any(|check| matches!(check, Check::Refused(_) | Check::Failed | Check::Cut));
        expect.0.iter().filter(move |(check, _)| match check {
            Check::Lookups(_) | Check::Audit(_) => self.capabilities.is_literal,
            Check::Status(_) | Check::BodyContains(_) | Check::ClientSaw(_) => {
                self.capabilities.is_literal || !is_about_own_response
            }
            _ => true,
        })
    }

    fn outcome_is(self, is_wanted: impl FnOnce(&Outcome) -> bool) -> Result<(), String> {
        let main = self.main.ok_or("no request was made")?;
        let outcome = if self.capabilities.is_literal {
            Outcome::of(main)
        } else {
            Outcome::of_any_proxy(main)
        };
        require(is_wanted(&outcome), || outcome.to_string())
    }

    /// A mistake in a scenario easily causes the other refusals, so they must be named.
    fn is_deliberate(self, reason: &str) -> bool {
        match reason {
            "no_answer"
            | "not_listening"
            | "client_not_allowed"
            | "too_many_connections"
            | "audit_unavailable"
            | "run_required"
            | "no_route"
            | "grant_required"
            | "grant_unknown" => false,
            "bad_request" => self.main.is_some_and(|main| main.asked.purpose == Purpose::Raw),
            _ => REFUSALS.contains(&reason),
        }
    }

    fn responses(self) -> &'a [Response] {
        self.main.and_then(|main| main.got).map_or(&[], |got| &got.responses)
    }

    fn all_responses(self) -> impl Iterator<Item = &'a Response> {
        self.scope.exchanges().filter_map(|exchange| exchange.got).flat_map(|got| &got.responses)
    }

    fn never_shown(self, text: &str) -> Result<(), String> {
        self.all_responses().next().ok_or("the client got no response")?;
        self.all_responses().try_for_each(|response| {
            require(response.body.is_kept_whole(), || "a body was too long to search".to_owned())?;
            require(!response.all_text().contains(text), || {
                format!("the client got it in {response}")
            })
        })
    }

    /// Each as its method, target and any body, with the fields of its head and trailers.
    fn site_requests(self) -> Vec<(String, Vec<Field>)> {
        let mut requests = Vec::new();
        for what in self.scope.events() {
            match (what, requests.last_mut()) {
                (EventKind::SiteRequest { method, target, fields, .. }, _) => {
                    requests.push((format!("{method} {target}"), fields.clone()))
                }
                (EventKind::SiteBody { body, trailers }, Some((request, fields))) => {
                    request.extend((body.length() > 0).then(|| format!(" {}", body.text())));
                    fields.extend_from_slice(trailers);
                }
                _ => {}
            }
        }
        requests
    }

    /// The times between asking, each of the gateway's writes to the client, and the end.
    fn waits(self) -> Result<Vec<Duration>, String> {
        let events = self.main.ok_or("no request was made")?.scope.0;
        let end = events
            .iter()
            .position(|event| matches!(event.kind, EventKind::Got(_)))
            .ok_or("the request never ended")?;
        let moments = events[..=end].iter().filter(|event| match event.kind {
            EventKind::Sent { socket, by, .. } => {
                (socket.opener, by) == (Actor::Client, Actor::Gateway)
            }
            ref other => matches!(other, EventKind::Asked(_) | EventKind::Got(_)),
        });
        Ok(moments.clone().zip(moments.skip(1)).map(|(one, next)| next.at - one.at).collect())
    }

    fn error(self) -> Option<&'a String> {
        self.scope.events().find_map(|what| match what {
            EventKind::Reported(message) => message.starts_with("error").then_some(message),
            _ => None,
        })
    }

    fn lookups_are(self, wanted: usize) -> Result<(), String> {
        let kinds = self.scope.events().filter_map(|what| match what {
            EventKind::Query { kind, .. } => Some(*kind),
            _ => None,
        });
        let (of_a, others): (Vec<_>, Vec<_>) = kinds.partition(|&kind| kind == RecordType::A);
        require(of_a.len() == wanted && (wanted > 0 || others.is_empty()), || {
            format!("the resolver got {} of type A and {} of other types", of_a.len(), others.len())
        })
    }

    fn wrong_loads(self, url: &str, expect: &Expect) -> Vec<String> {
        let mut loads = self
            .scope
            .exchanges()
            .filter(|exchange| is_same_url(url, &exchange.asked.label))
            .peekable();
        if loads.peek().is_none() {
            return vec!["the browser never asked".to_owned()];
        }
        let mut wrong = Vec::new();
        for exchange in loads {
            let load = Observed { scope: exchange.scope, main: Some(exchange), ..self };
            wrong.extend(load.applicable(expect).flat_map(|(check, _)| load.mismatches(check)));
        }
        wrong
    }
}

/// Whether two spellings of a URL are one to a browser.
fn is_same_url(one: &str, other: &str) -> bool {
    let canonical =
        |text| Url::parse(text).ok().map(|url| url[..url::Position::AfterQuery].to_owned());
    one == other || canonical(one).is_some_and(|one| Some(one) == canonical(other))
}

fn within(time: Duration, range: &RangeInclusive<Duration>) -> Result<(), String> {
    require(range.contains(&time), || format!("it was {time:.3?}"))
}

fn all_have(
    messages: impl Iterator<Item = Vec<Field>>,
    wanted: &FieldChecks,
    kind: &str,
) -> Result<(), String> {
    let mut messages = messages.peekable();
    messages.peek().ok_or_else(|| format!("there was no {kind}"))?;
    messages.try_for_each(|fields| {
        has_fields(wanted, |name| field(&fields, name), &format!("a {kind}"))
    })
}

pub(super) fn has_fields(
    wanted: &FieldChecks,
    value_of: impl Fn(&str) -> Option<String>,
    holder: &str,
) -> Result<(), String> {
    wanted.iter().try_for_each(|(name, value)| match value_of(name) {
        found if found == *value => Ok(()),
        Some(found) => Err(format!("{holder} had {name}: {found}")),
        None => Err(format!("{holder} had no {name}")),
    })
}

pub(super) fn require(holds: bool, seen: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(seen()) }
}
