//! Judges one step's `expect`.

use hickory_server::proto::rr::RecordType;

use super::outcome::Outcome;
use crate::addresses::labelled;
use crate::scenario::{Check, Expect, Field, FieldChecks};
use crate::trace::{Exchange, Purpose, Response, Scope, What, field};

const LONGEST_QUOTE: usize = 200;

/// What a check is about: all that happened, and the one request whose outcome counts.
#[derive(Clone, Copy)]
struct Subject<'a> {
    scope: Scope<'a>,
    main: Option<Exchange<'a>>,
}

/// A sentence for each check that does not hold.
pub(super) fn unmet(expect: &Expect, step: Scope<'_>) -> Vec<String> {
    let main = step.exchanges().filter(|exchange| exchange.asked.purpose != Purpose::Embed).last();
    let subject = Subject { scope: step, main };
    let sentence =
        |check| subject.check(check).err().map(|seen| format!("expected {check}, but {seen}"));
    expect.0.iter().filter_map(sentence).collect()
}

impl<'a> Subject<'a> {
    /// The error says what was seen instead.
    fn check(self, check: &Check) -> Result<(), String> {
        match check {
            Check::Served => self.outcome_is(|outcome| *outcome == Outcome::Served),
            Check::Failed => self.outcome_is(|outcome| *outcome == Outcome::Failed),
            Check::Cut => self.outcome_is(|outcome| *outcome == Outcome::Cut),
            Check::Refused(wanted) => self.outcome_is(|outcome| match outcome {
                Outcome::Refused(Some(reason)) => {
                    wanted.map_or(self.is_deliberate(reason), |wanted| wanted == reason)
                }
                _ => false,
            }),
            Check::Status(wanted) => match self.responses().first() {
                Some(response) => {
                    require(response.status == *wanted, || format!("the client got {response}"))
                }
                None => Err("the client got no response".to_owned()),
            },
            Check::Reached(wanted) => {
                let reached = self.scope.reached();
                let names = || reached.iter().copied().map(labelled).collect::<Vec<_>>().join(", ");
                require(reached == *wanted, || format!("the gateway reached [{}]", names()))
            }
            Check::Lookups(wanted) => self.lookups_are(*wanted),
            Check::BodyContains(text) => {
                let bodies: Vec<_> = self
                    .responses()
                    .iter()
                    .map(|response| String::from_utf8_lossy(&response.body))
                    .collect();
                require(bodies.iter().any(|body| body.contains(text)), || {
                    format!("the body was \"{:.LONGEST_QUOTE$}\"", bodies.concat())
                })
            }
            Check::SiteSaw(wanted) => {
                let requests = self.scope.events().filter_map(|what| match what {
                    What::SiteRequest { fields, .. } => Some(fields),
                    _ => None,
                });
                all_have(requests, wanted, "request at a site")
            }
            Check::ClientSaw(wanted) => all_have(
                self.all_responses().map(|response| &response.fields),
                wanted,
                "response at the client",
            ),
            Check::NeverShown(text) => self.never_shown(text),
            Check::Loaded(url, expect) => self.loaded(url, expect),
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
        expect.0.iter().try_for_each(|check| self.check(check))
    }

    fn outcome_is(self, is_wanted: impl FnOnce(&Outcome) -> bool) -> Result<(), String> {
        let outcome = Outcome::of(self.main.ok_or("no request was made")?);
        require(is_wanted(&outcome), || outcome.to_string())
    }

    /// A mistake in a scenario easily causes the other refusals, so they must be named.
    fn is_deliberate(self, reason: &str) -> bool {
        match reason {
            "no_answer" => false,
            "bad_request" => self.main.is_some_and(|main| main.asked.purpose == Purpose::Raw),
            _ => Check::REASONS.contains(&reason),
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
        self.all_responses().try_for_each(|Response { fields, body, .. }| {
            let lines = fields.iter().map(|(name, value)| format!("{name}: {value}"));
            let showing = lines
                .chain([String::from_utf8_lossy(body).into_owned()])
                .find(|part| part.contains(text));
            showing.map_or(Ok(()), |part| Err(format!("the client got \"{part:.LONGEST_QUOTE$}\"")))
        })
    }

    fn lookups_are(self, wanted: usize) -> Result<(), String> {
        let kinds = self.scope.events().filter_map(|what| match what {
            What::Query { kind, .. } => Some(*kind),
            _ => None,
        });
        let (of_a, others): (Vec<_>, Vec<_>) = kinds.partition(|&kind| kind == RecordType::A);
        require(of_a.len() == wanted && (wanted > 0 || others.is_empty()), || {
            format!("the resolver got {} of type A and {} of other types", of_a.len(), others.len())
        })
    }

    fn loaded(self, url: &str, expect: &Expect) -> Result<(), String> {
        let mut loads = self
            .scope
            .exchanges()
            .filter(|exchange| Check::is_same_url(url, &exchange.asked.label))
            .peekable();
        loads.peek().ok_or("the browser never asked for it")?;
        loads.try_for_each(|exchange| {
            Subject { scope: exchange.scope, main: Some(exchange) }.check_all(expect)
        })
    }
}

fn all_have<'a>(
    messages: impl Iterator<Item = &'a Vec<Field>>,
    wanted: &FieldChecks,
    kind: &str,
) -> Result<(), String> {
    let mut messages = messages.peekable();
    messages.peek().ok_or_else(|| format!("there was no {kind}"))?;
    for fields in messages {
        for (name, value) in wanted {
            let found = field(fields, name);
            require(found == *value, || match found {
                Some(found) => format!("a {kind} had {name}: {found}"),
                None => format!("a {kind} had no {name}"),
            })?;
        }
    }
    Ok(())
}

fn require(holds: bool, seen: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(seen()) }
}
