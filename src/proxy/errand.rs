//! A request that the gateway makes for a run. It is judged, recorded and routed like a client's.

use std::pin::pin;
use std::sync::Arc;

use url::{Position, Url};

use super::admission::Inquiry;
use super::passage::{Direction, Passage};
use super::reply::Failure;
use crate::binding::Binding;
use crate::host::{Host, System};
use crate::http::{Answer, Client, message};
use crate::policy::Refusal;
use crate::state::State;
use crate::sync::unless;

/// Why an errand brought no answer.
pub(crate) enum Setback {
    /// The operator's own rules forbid it.
    Policy(Refusal),
    Other(String),
}

pub(crate) async fn run_errand<H: Host>(
    state: &State<H>,
    binding: &Arc<Binding<H>>,
    method: &'static str,
    url: &Url,
) -> Result<Answer, Setback> {
    let passage = Inquiry::new(state, None)
        .admit_errand(binding, method, url)
        .await
        .map_err(Failure::from)?;
    let line = format!("{method} {}", &url[Position::BeforePath..Position::AfterQuery]);
    let outcome = exchange(&passage, &message(&line, passage.origin.authority(), "", &[])).await;
    passage.note_outcome(match &outcome {
        Ok(Ok(_)) => Ok(()),
        Ok(Err(_)) => Err(Failure::SiteInvalid),
        Err(failure) => Err(*failure),
    });
    outcome?.map_err(|error| Setback::Other(error.to_string()))
}

async fn exchange<H: Host>(
    passage: &Passage<'_, H>,
    request: &[u8],
) -> Result<std::io::Result<Answer>, Failure> {
    let site = passage.dial().await?;
    passage.note_address(site.address);
    let count = |sent, received| {
        passage.count(Direction::ToSite, sent);
        passage.count(Direction::FromSite, received);
    };
    let asking = pin!(async {
        let client = Client::to(&passage.origin, &site.wire.stream, passage.host().system().tls())?;
        client.noting(&count).ask(request).await
    });
    unless(passage.withdrawn(), asking).await
}

impl From<Failure> for Setback {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused(
                refusal @ (Refusal::Denied | Refusal::OriginNotAllowed | Refusal::ForbiddenLiteral),
            ) => Self::Policy(refusal),
            other => Self::Other(other.reason().to_owned()),
        }
    }
}
