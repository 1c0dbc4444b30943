//! A request that the gateway makes for a run. It is judged, recorded and routed like a client's.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use url::{Position, Url};

use super::admission::Admission;
use super::deadline::Deadline;
use super::reply::Failure;
use super::transfer::{AllowedTransfer, Direction};
use crate::access::binding::Binding;
use crate::host::{Host, Stream, System};
use crate::net::http::{Answer, Client, DefaultRoom, Room, message};
use crate::policy::{Origin, Refusal};
use crate::state::State;
use crate::sync::unless;

/// Longer than any [`Room`] waits. That wait has its own limit.
const RESERVE_TIMEOUT: Duration = Duration::from_secs(48 * 3600);

pub(crate) struct InternalRequest<'a> {
    pub(crate) method: &'a str,
    pub(crate) url: &'a Url,
    /// Whole lines.
    pub(crate) fields: &'a str,
    pub(crate) body: &'a [u8],
    pub(crate) room: &'a dyn Room,
}

/// Why an internal request brought no answer.
pub(crate) enum RequestError {
    Refused(Refusal),
    /// What its [`Room`] said.
    NoRoom(io::Error),
    Failed {
        reason: &'static str,
        /// It may quote the site.
        cause: String,
    },
}

impl RequestError {
    pub(crate) fn cause(&self) -> &str {
        match self {
            Self::Refused(refusal) => refusal.reason(),
            Self::NoRoom(_) => Failure::AnswerTooLarge.reason(),
            Self::Failed { cause, .. } => cause,
        }
    }
}

impl<'a> InternalRequest<'a> {
    pub(crate) fn bare(method: &'a str, url: &'a Url) -> Self {
        Self { method, url, fields: "", body: &[], room: &DefaultRoom }
    }
}

/// What the rules say of an origin before any lookup. It is no decision, and leaves no record.
pub(crate) fn would_admit<H: Host>(
    state: &State<H>,
    binding: &Arc<Binding<H>>,
    origin: &Origin,
) -> Result<(), Refusal> {
    Admission::new(state, None).precheck(binding, origin)
}

pub(crate) async fn send_internal<H: Host>(
    state: &State<H>,
    binding: &Arc<Binding<H>>,
    internal: InternalRequest<'_>,
) -> Result<Answer, RequestError> {
    let InternalRequest { method, url, fields, body, room } = internal;
    let transfer = Admission::new(state, None)
        .admit_internal(binding, method, url)
        .await
        .map_err(RequestError::Refused)?;
    let line = format!("{method} {}", &url[Position::BeforePath..Position::AfterQuery]);
    let outcome =
        exchange(&transfer, &message(&line, transfer.origin.authority(), fields, body), room).await;
    transfer.note_outcome(match &outcome {
        Ok(Ok(_)) => Ok(()),
        Ok(Err(error)) if error.kind() == io::ErrorKind::OutOfMemory => {
            Err(Failure::AnswerTooLarge)
        }
        Ok(Err(_)) => Err(Failure::SiteInvalid),
        Err(failure) => Err(*failure),
    });
    match outcome {
        Ok(Err(error)) if error.kind() == io::ErrorKind::OutOfMemory => {
            Err(RequestError::NoRoom(error))
        }
        Ok(answer) => answer.map_err(|error| RequestError::Failed {
            reason: Failure::SiteInvalid.reason(),
            cause: error.to_string(),
        }),
        Err(Failure::Refused(refusal)) => Err(RequestError::Refused(refusal)),
        Err(Failure::RunEnded) => Err(RequestError::Refused(Refusal::NoRoute)),
        Err(failure) => Err(RequestError::Failed {
            reason: failure.reason(),
            cause: failure.reason().to_owned(),
        }),
    }
}

async fn exchange<H: Host>(
    transfer: &AllowedTransfer<'_, H>,
    request: &[u8],
    room: &dyn Room,
) -> Result<io::Result<Answer>, Failure> {
    let site = transfer.dial().await?;
    transfer.note_address(site.address);
    let deadline = Deadline::new(transfer, transfer.idle_limit());
    let count = |sent, received| {
        deadline.note_progress();
        transfer.count(Direction::ToSite, sent);
        transfer.count(Direction::FromSite, received);
    };
    let room = UntimedRoom { room, deadline: &deadline };
    let mut connection = ResetOnDrop(Some(site.wire.stream));
    let asking = async {
        let stream = connection.0.as_ref().ok_or(io::ErrorKind::NotConnected)?;
        let client = Client::to(&transfer.origin, stream, || transfer.host().system().tls())?;
        client.counting(&count).within(&room).ask(request).await
    };
    let ended = unless(transfer.withdrawn(), deadline.guard(pin!(asking))).await?;
    let answer = ended.ok_or(Failure::Idle)?;
    connection.close();
    Ok(answer)
}

/// The connection of an exchange that may be cut short, or dropped with its run. A plain close would
/// still deliver what is queued (CAP-2).
struct ResetOnDrop<S: Stream>(Option<S>);

impl<S: Stream> ResetOnDrop<S> {
    fn close(&mut self) {
        self.0 = None;
    }
}

impl<S: Stream> Drop for ResetOnDrop<S> {
    fn drop(&mut self) {
        if let Some(stream) = self.0.take() {
            stream.reset();
        }
    }
}

/// Keeps a wait for memory from counting as the site's silence.
struct UntimedRoom<'a, H> {
    room: &'a dyn Room,
    deadline: &'a Deadline<'a, H>,
}

impl<H: Host> Room for UntimedRoom<'_, H> {
    fn reserve(&self, size: usize) -> BoxFuture<'_, io::Result<()>> {
        let waiting = async move {
            self.deadline.set(RESERVE_TIMEOUT);
            let reserved = self.room.reserve(size).await;
            self.deadline.note_progress();
            reserved
        };
        waiting.boxed()
    }
}
