# HTTP on the wire, and time limits.

- id: proxy-authorization-forwarded
  breaks: HTTP-3
  why: RFC 9110's list of hop-by-hop fields does not name it.
  edits:
    - file: proxy/hop.rs
      original: is_in(&HOP_BY_HOP)
      replacement: is_in(&HOP_BY_HOP) && !is_in(&["proxy-authorization"])

- id: nominations-case-sensitive
  breaks: HTTP-3
  why: In every test, the field was spelled the same way twice.
  edits:
    - { file: proxy/hop.rs, original: name.eq_ignore_ascii_case(nominated), replacement: name == *nominated }

- id: first-connection-line-only
  breaks: HTTP-3
  why: A header map's `get` returns the first line.
  edits:
    - file: proxy/hop.rs
      original: head.members("connection").collect()
      replacement: head.values("connection").take(1).flat_map(|line| line.split(|&byte| byte == b',')).map(<[u8]>::trim_ascii).collect()

- id: response-fields-unfiltered
  breaks: HTTP-3
  why: It is the request that is thought of as dangerous.
  edits:
    - file: proxy/forward.rs
      original: hop.copy_end_to_end(&response.fields, &mut head);
      replacement: |
        let is_framing = |name: &[u8]| name.eq_ignore_ascii_case(b"content-length") || name.eq_ignore_ascii_case(b"transfer-encoding");
        for (name, value) in response.fields.iter().filter(|(name, _)| !is_framing(name)) {
            super::fields::write_field(&mut head, name, value);
        }

- id: one-reason-for-all
  breaks: HTTP-6
  why: Saying less feels safer.
  edits:
    - { file: proxy/reply.rs, original: refusal.reason(), replacement: '"denied"' }

- id: refused-head-has-body
  breaks: HTTP-6
  why: An error page is built without a look at the method.
  edits:
    - { file: proxy/session.rs, original: request.is_some_and(Request::is_head), replacement: "false" }

- id: early-bytes-dropped
  breaks: HTTP-2
  why: The parser's buffer is forgotten when the socket is handed to the relay.
  edits:
    - { file: proxy/tunnel.rs, original: client.unread().to_vec(), replacement: Vec::new() }

- id: refusal-keeps-reading
  breaks: HTTP-2
  why: Keep-alive is the server's default, also after an error.
  edits:
    - file: proxy/session.rs
      original: request.is_some_and(Request::may_be_followed_if_refused)
      replacement: request.is_some_and(Request::keeps_alive)

- id: websocket-forwarded
  breaks: HTTP-4
  why: Stripping the Upgrade field seems to be enough.
  edits:
    - { file: proxy/session.rs, original: request.wants_websocket(), replacement: "false" }

- id: stale-connection-reused
  breaks: HTTP-1
  why: A connection in the pool is assumed to be open.
  edits:
    - { file: proxy/forward.rs, original: self.wire.is_quiet(), replacement: "true" }
    - { file: proxy/forward.rs, original: Failure::SiteClosed, replacement: Failure::SiteInvalid }

- id: head-response-has-body
  breaks: HTTP-1
  why: The response parser does not know which method was used.
  edits:
    - { file: proxy/message.rs, original: request.is_head(), replacement: "false" }

- id: early-close-ends-body
  breaks: HTTP-5
  why: The copy loop takes the end of the stream for the end of the body.
  edits:
    - { file: proxy/body.rs, original: self.state != State::UntilClose, replacement: "false" }

- id: cut-looks-like-end
  breaks: HTTP-5
  why: Dropping the socket is the obvious way to give up, and to an HTTP/1.0 client it means "done".
  edits:
    - { file: proxy/forward.rs, original: Ending::CutUnnoticeably, replacement: Ending::Cut }

- id: both-framings-accepted
  breaks: HTTP-5
  why: RFC 9112 says that Transfer-Encoding wins, and allows either way of handling it.
  edits:
    - file: proxy/message.rs
      original: Err(HeadError::Invalid("Send Content-Length or Transfer-Encoding, not both."))
      replacement: Ok(Some(Framing::Chunked))

- id: first-length-wins
  breaks: HTTP-5
  why: A header map's `get` returns the first line.
  edits:
    - { file: proxy/message.rs, original: lengths.all(|other| other == Some(length)), replacement: "true" }

- id: host-fields-uncounted
  breaks: HTTP-5
  why: The gateway writes its own Host, so the client's seem not to matter.
  edits:
    - { file: proxy/message.rs, original: host_fields > 1, replacement: "false" }

- id: no-head-limit
  breaks: HTTP-5
  why: The idle limit seems to cover a slow client.
  edits:
    - { file: proxy/session.rs, original: HEAD_LIMIT, replacement: IDLE_LIMIT }

- id: no-answer-limit
  breaks: CAP-3
  why: The idle limit seems to cover a slow site.
  edits:
    - { file: proxy/forward.rs, original: self.deadline.set(ANSWER_LIMIT);, replacement: "" }

- id: progress-not-noted
  breaks: CAP-3
  why: A timeout around the whole copy is one line, and looks like an idle limit.
  edits:
    - { file: proxy/tunnel.rs, original: deadline.note_progress();, replacement: "" }

- id: idle-tunnel-kept
  breaks: CAP-3
  why: A library's two-way copy has no time limit.
  edits:
    - file: proxy/tunnel.rs
      original: deadline.guard(pin!(try_join(outward, inward))).await;
      replacement: let _ = try_join(outward, inward).await;
