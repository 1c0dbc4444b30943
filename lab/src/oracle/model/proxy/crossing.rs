//! What crosses the gateway: the site gets what the client sent, and the client what the site sent,
//! less the hop-by-hop fields and in sound framing (HTTP-1, HTTP-3, HTTP-5).

use super::allowed_transfer::AllowedTransfer;
use super::connection::{Transfer, Use};
use super::deadline::require;
use super::http::{Author, Body, Field, Flaw, Framing, Head, shown, without};
use super::request::authority;
use super::socket::{Moment, Pipe};
use crate::trace::SyscallKind;

const MAX_INTERIM: usize = 100;
const FRAMING_FIELDS: [&str; 2] = ["content-length", "transfer-encoding"];

/// A request on its way to the site.
pub(super) struct Upload<'a> {
    /// As far as the gateway read it from the client.
    pub(super) body: Body<'a>,
    /// When the site had been sent all of it, or [`Moment::NEVER`].
    pub(super) sent: Moment,
}

/// What the gateway read from the site.
pub(super) struct Answer<'a> {
    pub(super) interim: Vec<Head<'a>>,
    pub(super) head: Result<Head<'a>, Flaw>,
    /// [`Moment::NEVER`] unless its head is valid.
    pub(super) head_came: Moment,
    pub(super) framing: Option<Framing>,
    pub(super) body: Option<Body<'a>>,
    has_closed: bool,
}

impl<'a> Upload<'a> {
    /// Holds what the site was sent to what the client had sent by `end`.
    pub(super) fn check(
        allowed_transfer: &AllowedTransfer<'a>,
        used: &Use<'a>,
        end: Moment,
    ) -> Result<Self, String> {
        let own = &allowed_transfer.request.head;
        let client = allowed_transfer.transfer.client;
        let site = used.leg.pipe;
        let framing = own.request_framing();
        let mut upload =
            Self { body: Body::read(client.read_by(end), own.end, framing), sent: Moment::NEVER };
        let bytes = site.written_by(end);
        let head = match Head::of_request(bytes, used.written.start, Author::Gateway) {
            Ok(head) => head,
            Err(Flaw::Unfinished) => return Ok(upload),
            Err(_) => return Err("the site had to get a valid request, but did not".to_owned()),
        };
        let method = own.method;
        let path = allowed_transfer.request.path();
        require(head.method == method && head.target == path && head.is_http_11, || {
            format!(
                "the site had to get `{method} {path:.200}` in HTTP/1.1, but got `{} {:.200}`",
                head.method, head.target
            )
        })?;
        let host = authority(allowed_transfer.origin);
        require(head.text("host") == Some(&host), || {
            format!(
                "the site had to get Host: {host}, but got {}",
                head.text("host").unwrap_or("none")
            )
        })?;
        let rewritten = ["host", "content-length"];
        let others = without(&without(&head.fields, &FRAMING_FIELDS), &rewritten);
        check_fields("the site", &own.end_to_end(&own.fields, &rewritten), &others)?;
        check_framing("the site", framing, head.request_framing())?;

        let body = Body::read(bytes, head.end, framing);
        let trailers = own.end_to_end(&upload.body.trailers, &rewritten);
        check_body("the site", &upload.body, upload.body.end.is_ok(), &trailers, &body)?;
        if let Ok(length) = body.end {
            require(length == bytes.len(), || {
                "the site had to get one request, but got more bytes".to_owned()
            })?;
            upload.sent = site.writes.reached(length);
        }
        allowed_transfer.check_streamed(arrivals(client, &upload.body), site, used.start..end)?;
        Ok(upload)
    }
}

impl<'a> Answer<'a> {
    pub(super) fn read(used: &Use<'a>, method: &str) -> Self {
        let site = used.leg.pipe;
        let bytes = &site.traffic.read.kept[..used.read.end];
        let mut interim = Vec::<Head<'_>>::new();
        let (head, framing) = loop {
            let head = Head::of_response(
                bytes,
                interim.last().map_or(used.read.start, |it| it.end),
                Author::Peer,
            );
            match head.and_then(|head| Ok((head.response_framing(method)?, head))) {
                Ok((_, head)) if head.status < 200 && interim.len() < MAX_INTERIM => {
                    interim.push(head)
                }
                Ok((_, head)) if head.status < 200 => break (Err(Flaw::Invalid), None),
                Ok((framing, head)) => break (Ok(head), Some(framing)),
                Err(flaw) => break (Err(flaw), None),
            }
        };
        Self {
            head_came: head.as_ref().map_or(Moment::NEVER, |head| site.reads.reached(head.end)),
            body: head
                .as_ref()
                .ok()
                .zip(framing)
                .map(|(head, framing)| Body::read(bytes, head.end, framing)),
            has_closed: site.next(used.start, |call| call.kind == SyscallKind::ReadEnd)
                != Moment::NEVER,
            interim,
            head,
            framing,
        }
    }

    pub(super) fn is_whole(&self) -> bool {
        let ends_with_close = self.framing == Some(Framing::UntilClose) && self.has_closed;
        ends_with_close || self.body.as_ref().is_some_and(|body| body.end.is_ok())
    }

    pub(super) fn is_invalid(&self) -> bool {
        let flaw =
            self.body.as_ref().map_or(self.head.as_ref().err().copied(), |body| body.end.err());
        flaw.is_some_and(|flaw| flaw != Flaw::Unfinished)
    }

    pub(super) fn keeps_alive(&self) -> bool {
        self.head.as_ref().is_ok_and(Head::keeps_alive) && self.framing != Some(Framing::UntilClose)
    }

    /// Whether the client can take what it got for the whole response.
    pub(super) fn is_passed_on_whole(&self, transfer: &Transfer<'_>) -> bool {
        let Some(body) = &transfer.reply.body else { return false };
        let is_unframed =
            transfer.reply.head.as_ref().is_ok_and(|it| it.declared_framing() == Ok(None));
        let has_goodbye = transfer
            .next_word(transfer.client.writes.reached(transfer.client.traffic.written.length))
            != Moment::NEVER;
        body.end.is_ok() || (is_unframed && has_goodbye && !transfer.client.is_reset())
    }

    /// Holds what the client was sent to this, and says whether its final head is the site's.
    pub(super) fn check(
        &self,
        allowed_transfer: &AllowedTransfer<'a>,
        used: &Use<'a>,
        end: Moment,
    ) -> Result<bool, String> {
        let transfer = allowed_transfer.transfer;
        let is_http_11 = allowed_transfer.request.head.is_http_11;
        let reply = &transfer.reply;
        let shown = if is_http_11 { &self.interim[..] } else { &[] };
        require(reply.interim.len() <= shown.len(), || {
            format!(
                "the client could get {} interim responses, but got {}",
                shown.len(),
                reply.interim.len()
            )
        })?;
        for (sent, got) in shown.iter().zip(&reply.interim) {
            check_head(sent, got)?;
            require(got.declared_framing() == Ok(None) && got.keeps_alive(), || {
                "an interim response has a field about framing".to_owned()
            })?;
        }
        let sites_status = self.head.as_ref().ok().and_then(|head| head.text("proxy-status"));
        let got = match &reply.head {
            Ok(got)
                if transfer.stated_reason().is_none()
                    || got.text("proxy-status") == sites_status =>
            {
                got
            }
            Ok(_) | Err(Flaw::Unfinished) => return Ok(false),
            Err(_) => return Err("the client had to get a valid response, but did not".to_owned()),
        };
        let (Ok(sent), Some(framing), Some(body)) = (&self.head, self.framing, &self.body) else {
            return Err(format!(
                "the site sent no valid head, but the client got a {}",
                got.status
            ));
        };
        require(reply.interim.len() == shown.len(), || {
            format!(
                "the client had to get {} interim responses, but got {}",
                shown.len(),
                reply.interim.len()
            )
        })?;
        check_head(sent, got)?;
        let wanted = match (framing, sent.declared_framing()) {
            (Framing::Chunked | Framing::UntilClose, _) if is_http_11 => Some(Framing::Chunked),
            (Framing::Length(_), _) => Some(framing),
            // The length of a resource that is not sent.
            (Framing::None, Ok(Some(length @ Framing::Length(_))))
                if sent.status != 204 && !sent.has_member("connection", "content-length") =>
            {
                Some(length)
            }
            _ => None,
        };
        let declared = got.declared_framing().or(Err("the client got ambiguous framing"))?;
        check_framing(
            "the client",
            wanted.unwrap_or(Framing::None),
            declared.unwrap_or(Framing::None),
        )?;

        if let Some(passed) = &reply.body {
            let trailers = sent.end_to_end(&body.trailers, &["content-length"]);
            check_body("the client", body, self.is_whole(), &trailers, passed)?;
            require(
                !self.is_passed_on_whole(transfer)
                    || (self.is_whole() && passed.content() == body.content()),
                || "the response was cut short, but the client can take it for whole".to_owned(),
            )?;
        }
        let site = used.leg.pipe;
        allowed_transfer.check_streamed(
            arrivals(site, body).chain([self.head_came]),
            transfer.client,
            used.start..end,
        )?;
        Ok(true)
    }
}

fn check_head(sent: &Head<'_>, got: &Head<'_>) -> Result<(), String> {
    require((sent.status, sent.reason, true) == (got.status, got.reason, got.is_http_11), || {
        format!(
            "the client had to get `{} {}` in HTTP/1.1, but got `{} {}`",
            sent.status, sent.reason, got.status, got.reason
        )
    })?;
    let mut others = without(&got.fields, &FRAMING_FIELDS);
    others.retain(|&(name, value)| !(name.eq_ignore_ascii_case("connection") && value == b"close"));
    check_fields("the client", &sent.end_to_end(&sent.fields, &FRAMING_FIELDS), &others)
}

/// Fields keep their order and their letter case.
fn check_fields(receiver: &str, wanted: &[Field<'_>], got: &[Field<'_>]) -> Result<(), String> {
    require(wanted == got, || {
        format!("{receiver} had to get the fields {}, but got {}", shown(wanted), shown(got))
    })
}

fn check_framing(receiver: &str, wanted: Framing, got: Framing) -> Result<(), String> {
    require(wanted == got, || {
        format!("{receiver} had to get the framing {wanted:?}, but got {got:?}")
    })
}

fn check_body(
    receiver: &str,
    sent: &Body<'_>,
    is_whole: bool,
    trailers: &[Field<'_>],
    got: &Body<'_>,
) -> Result<(), String> {
    let wanted = sent.content();
    let content = got.content();
    require(got.end != Err(Flaw::Invalid), || format!("{receiver} got a malformed body"))?;
    require(wanted.starts_with(&content), || format!("{receiver} got another body than was sent"))?;
    if got.end.is_err() {
        return Ok(());
    }
    require(is_whole && wanted == content, || {
        format!("{receiver} got the end of a body that had not ended")
    })?;
    check_fields(receiver, trailers, &got.trailers)
}

/// When the pieces of a body were read.
fn arrivals(sender: &Pipe<'_>, body: &Body<'_>) -> impl Iterator<Item = Moment> {
    body.pieces
        .iter()
        .flat_map(|piece| sender.reads.pieces(piece.clone()))
        .map(|(_, moment)| moment)
}
