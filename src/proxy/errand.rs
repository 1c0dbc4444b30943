//! A request that the gateway makes for a run. It is judged, recorded and routed like a client's.

use std::pin::pin;
use std::sync::Arc;

use url::{Position, Url};

use super::admission::Inquiry;
use super::deadline::Deadline;
use super::passage::{Direction, Passage};
use super::reply::Failure;
use crate::binding::Binding;
use crate::host::{Host, System};
use crate::http::{Answer, Client, message};
use crate::policy::{Origin, Refusal};
use crate::state::State;
use crate::sync::unless;

pub(crate) struct Errand<'a> {
    pub(crate) method: &'a str,
    pub(crate) url: &'a Url,
    /// Whole lines.
    pub(crate) fields: &'a str,
    pub(crate) body: &'a [u8],
}

/// Why an errand brought no answer.
pub(crate) enum Setback {
    Refused(Refusal),
    Failed {
        reason: &'static str,
        /// It may quote the site.
        cause: String,
    },
}

impl Setback {
    pub(crate) fn cause(&self) -> &str {
        match self {
            Self::Refused(refusal) => refusal.reason(),
            Self::Failed { cause, .. } => cause,
        }
    }
}

impl<'a> Errand<'a> {
    pub(crate) fn bare(method: &'a str, url: &'a Url) -> Self {
        Self { method, url, fields: "", body: &[] }
    }
}

/// What the rules say of an origin before any lookup. It is no decision, and leaves no record.
pub(crate) fn would_admit<H: Host>(
    state: &State<H>,
    binding: &Arc<Binding<H>>,
    origin: &Origin,
) -> Result<(), Refusal> {
    Inquiry::new(state, None).foresee(binding, origin)
}

pub(crate) async fn run_errand<H: Host>(
    state: &State<H>,
    binding: &Arc<Binding<H>>,
    errand: Errand<'_>,
) -> Result<Answer, Setback> {
    let Errand { method, url, fields, body } = errand;
    let passage = Inquiry::new(state, None)
        .admit_errand(binding, method, url)
        .await
        .map_err(Setback::Refused)?;
    let line = format!("{method} {}", &url[Position::BeforePath..Position::AfterQuery]);
    let outcome =
        exchange(&passage, &message(&line, passage.origin.authority(), fields, body)).await;
    passage.note_outcome(match &outcome {
        Ok(Ok(_)) => Ok(()),
        Ok(Err(_)) => Err(Failure::SiteInvalid),
        Err(failure) => Err(*failure),
    });
    match outcome {
        Ok(answer) => answer.map_err(|error| Setback::Failed {
            reason: Failure::SiteInvalid.reason(),
            cause: error.to_string(),
        }),
        Err(Failure::Refused(refusal)) => Err(Setback::Refused(refusal)),
        Err(failure) => {
            Err(Setback::Failed { reason: failure.reason(), cause: failure.reason().to_owned() })
        }
    }
}

async fn exchange<H: Host>(
    passage: &Passage<'_, H>,
    request: &[u8],
) -> Result<std::io::Result<Answer>, Failure> {
    let site = passage.dial().await?;
    passage.note_address(site.address);
    let deadline = Deadline::new(passage.host(), passage.limits().idle);
    let count = |sent, received| {
        deadline.note_progress();
        passage.count(Direction::ToSite, sent);
        passage.count(Direction::FromSite, received);
    };
    let asking = pin!(async {
        let client =
            Client::to(&passage.origin, &site.wire.stream, || passage.host().system().tls())?;
        client.noting(&count).ask(request).await
    });
    unless(passage.withdrawn(), deadline.guard(asking)).await?.ok_or(Failure::Idle)
}
