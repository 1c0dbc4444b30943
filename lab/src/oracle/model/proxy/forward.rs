//! A plain request and its response: how and when the exchange may end.

use std::time::Duration;

use super::allowed_transfer::{AllowedTransfer, Ending, is_blocked, last_write};
use super::connection::Use;
use super::crossing::{Answer, Upload};
use super::deadline::{Cause, require};
use super::dial::Kept;
use super::http::{Flaw, Framing};
use super::refusal::{check_keep_alive, is_deliberate};
use super::socket::{Call, Moment, within};
use crate::trace::SyscallKind;

struct Exchange<'a, 'p> {
    allowed_transfer: &'p AllowedTransfer<'a>,
    used: &'p Use<'a>,
    end: Moment,
    upload: Upload<'a>,
    answer: Answer<'a>,
}

impl<'a> AllowedTransfer<'a> {
    pub(super) fn forward(&self, used: &Use<'a>) -> Result<Ending<'a>, String> {
        let transfer = self.transfer;
        let site = used.leg.pipe;
        let end = site.closed().min(transfer.end);
        let upload = Upload::check(self, used, end)?;
        let answer = Answer::read(used, self.request.head.method);
        let exchange = Exchange { allowed_transfer: self, used, end, upload, answer };
        let is_forwarded = exchange.answer.check(self, used, end)?;
        exchange.check_nothing_after_grant(is_forwarded)?;

        let mut reasons = self.life.explain(&exchange.causes(), end)?;
        let mut kept = None;
        if reasons.is_empty() {
            return Ok(Ending { reasons, moment: end, kept });
        }
        if is_forwarded {
            check_keep_alive(transfer.is_followed(), exchange.keeps_client())?;
        }
        if reasons.contains(&"done") && is_forwarded && exchange.answer.is_passed_on_whole(transfer)
        {
            let is_keepable = exchange.upload.sent <= end && exchange.answer.keeps_alive();
            if is_keepable {
                let read = exchange
                    .answer
                    .body
                    .as_ref()
                    .and_then(|body| body.end.ok())
                    .unwrap_or_default();
                kept = Some(Kept {
                    leg: used.leg,
                    purpose: self.purpose(self.origin.clone()),
                    is_new: false,
                    read,
                });
            }
            require(is_keepable || site.closed().at == end.at, || {
                "the site's connection was spent, but stayed open".to_owned()
            })?;
            return Ok(Ending { reasons, moment: end, kept });
        }

        reasons.retain(|&reason| reason != "done");
        require(!reasons.is_empty(), || {
            "the site's response was whole, but the client did not get all of it".to_owned()
        })?;
        require(site.is_reset(), || {
            format!("the site's connection had to be reset at {end}, but was not")
        })?;
        if reasons.iter().all(|reason| ["idle", "http_response_timeout"].contains(reason)) {
            let has_read_all = site.traffic.is_drained || exchange.answer.is_whole();
            require(has_read_all || is_blocked(transfer.client, end), || {
                "it timed out, but the gateway had stopped reading from the site".to_owned()
            })?;
        }
        if is_forwarded {
            let needs_reset = reasons.iter().all(|reason| is_deliberate(reason));
            require(!needs_reset || transfer.client.is_reset(), || {
                format!(
                    "it was cut as `{}`, so the client had to get a reset, but got none",
                    reasons[0]
                )
            })?;
        } else if !exchange.is_cut_at_head() {
            reasons = self.check_failure(reasons)?;
        }
        Ok(Ending { reasons, moment: end, kept })
    }
}

impl Exchange<'_, '_> {
    fn causes(&self) -> Vec<Cause> {
        let Self { allowed_transfer, used, end, upload, answer } = self;
        let life = allowed_transfer.life;
        let client = allowed_transfer.transfer.client;
        let site = used.leg.pipe;
        let mut causes = Vec::from_iter(
            allowed_transfer.withdrawals.iter().map(|it| it.not_before(used.start.at)),
        );
        causes.push(
            allowed_transfer.silence(site, used.start, *end, |moment| self.limit_after(moment)),
        );

        let client_calls = within(&client.calls, used.start, *end);
        if let Some(broken) = client_calls.iter().find(|call| call.is_failure()) {
            causes.push(life.due("client_gone", broken.moment.at));
        }
        // What came before a flaw is passed on first, which can take time.
        let after_flaw = |reason, reads: &[Call], receiver| {
            let read =
                reads.iter().rfind(|call| call.is_read()).map_or(used.start, |call| call.moment);
            let write = last_write(receiver, *end);
            let is_stuck = write.is_some_and(|call| !matches!(call.kind, SyscallKind::Wrote(_)));
            life.due(reason, write.map_or(read, |call| call.moment.max(read)).at).due_if(!is_stuck)
        };
        let has_client_ended = client_calls.iter().any(|call| call.kind == SyscallKind::ReadEnd);
        if upload.body.end == Err(Flaw::Invalid) || (upload.body.end.is_err() && has_client_ended) {
            causes.push(after_flaw("bad_request", client_calls, site));
        }

        let site_calls = within(&site.calls, used.start, *end);
        let site_end = site_calls.iter().find(|call| call.is_end_of_input());
        if answer.is_whole() {
            let passed_on = after_flaw("done", site_calls, client);
            let upload_end =
                if self.awaits_body() { self.upload_over().at } else { Duration::ZERO };
            causes.push(life.due("done", passed_on.from.max(upload_end)).due_if(passed_on.is_due));
        } else if let (Some(call), true) = (site_end, used.read.is_empty()) {
            causes.push(life.due("connection_terminated", call.moment.at));
        } else if site_end.is_some() || answer.is_invalid() {
            // A line is looked at once it has ended.
            let is_plain = site_end.is_some() || site.read_by(*end).ends_with(b"\n");
            let cause = after_flaw("http_protocol_error", site_calls, client);
            causes.push(cause.due_if(cause.is_due && is_plain));
        }
        causes
    }

    /// From the end of the request to the start of its answer, the limit is another.
    fn limit_after(&self, moment: Moment) -> (Duration, &'static str) {
        let allowed_transfer = self.allowed_transfer;
        if moment < self.upload.sent || self.answer.head_came <= moment {
            return (allowed_transfer.idle_limit(), "idle");
        }
        let reads = &self.used.leg.pipe.reads;
        let limits = allowed_transfer.request.policy().limits;
        let limit = match allowed_transfer.request.grant {
            _ if reads.total_by(moment) > reads.total_by(self.upload.sent) => {
                allowed_transfer.idle_limit()
            }
            Some(_) => limits.answer,
            None => limits.answer_without_grant,
        };
        (limit, "http_response_timeout")
    }

    /// A site that says yes early, and stays, still wants the body.
    fn awaits_body(&self) -> bool {
        let is_asked_to_wait =
            self.allowed_transfer.request.head.has_member("expect", "100-continue");
        let holds_back =
            is_asked_to_wait && self.answer.interim.iter().all(|head| head.status != 100);
        let says_yes = self.answer.head.as_ref().is_ok_and(|head| head.status < 300);
        says_yes && self.answer.keeps_alive() && !holds_back
    }

    fn upload_over(&self) -> Moment {
        let failed =
            self.used.leg.pipe.next(self.used.start, |it| it.kind == SyscallKind::WriteFailed);
        self.upload.sent.min(failed)
    }

    fn keeps_client(&self) -> bool {
        let is_sent = self.upload.sent < self.answer.head_came;
        self.allowed_transfer.request.head.keeps_alive() && (self.awaits_body() || is_sent)
    }

    /// Whether the site's head was on its way to the client, so that no other could take its place.
    fn is_cut_at_head(&self) -> bool {
        let is_valid = self
            .answer
            .framing
            .is_some_and(|framing: Framing| framing != Framing::None || self.answer.is_whole());
        is_valid
            && self.allowed_transfer.transfer.reply.head.is_err()
            && self.allowed_transfer.transfer.is_client_deaf()
    }

    /// Not even in the instant in which its grant ends (CAP-2, CAP-4).
    fn check_nothing_after_grant(&self, is_forwarded: bool) -> Result<(), String> {
        let allowed_transfer = self.allowed_transfer;
        let Some(grant) = allowed_transfer.request.grant else { return Ok(()) };
        let (ended, reason) = allowed_transfer.gateway.spending.end(grant);
        let receivers =
            [Some(self.used.leg.pipe), is_forwarded.then_some(allowed_transfer.transfer.client)];
        let is_late =
            |call: &Call| call.moment > ended && matches!(call.kind, SyscallKind::Wrote(_));
        let is_written = receivers
            .iter()
            .flatten()
            .any(|pipe| within(&pipe.calls, self.used.start, self.end).iter().any(is_late));
        require(!is_written, || {
            format!("nothing could pass after `{reason}` at {ended}, but something did")
        })
    }
}
