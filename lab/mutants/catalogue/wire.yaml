# HTTP on the wire, and time limits.

- id: proxy-authorization-forwarded
  breaks: HTTP-3
  why: RFC 9110's list of hop-by-hop fields does not name it.
  edits:
    - file: net/http/hop.rs
      original: is_in(&HOP_BY_HOP)
      replacement: is_in(&HOP_BY_HOP) && !is_in(&["proxy-authorization"])

- id: nominations-case-sensitive
  breaks: HTTP-3
  why: In every test, the field was spelled the same way twice.
  edits:
    - { file: net/http/hop.rs, original: name.eq_ignore_ascii_case(nominated), replacement: name == *nominated }

- id: first-connection-line-only
  breaks: HTTP-3
  why: A header map's `get` returns the first line.
  edits:
    - file: net/http/hop.rs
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
            head.extend([name, b": ", value, b"\r\n"].concat());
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
    - { file: proxy/tunnel.rs, original: client.take_unread(), replacement: Vec::new() }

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
    - { file: proxy/admission.rs, original: request.wants_websocket(), replacement: "false" }

- id: stale-connection-reused
  breaks: HTTP-1
  why: A connection in the pool is assumed to be open.
  edits:
    - { file: proxy/forward.rs, original: self.connected.wire.is_quiet(), replacement: "true" }
    - { file: proxy/forward.rs, original: Failure::SiteClosed, replacement: Failure::SiteInvalid }

- id: head-response-has-body
  breaks: HTTP-1
  why: The response parser does not know which method was used.
  edits:
    - { file: proxy/forward.rs, original: request.is_head(), replacement: "false" }

- id: early-close-ends-body
  breaks: HTTP-5
  why: The copy loop takes the end of the stream for the end of the body.
  edits:
    - { file: net/http/body.rs, original: self.state != State::UntilClose, replacement: "false" }

- id: cut-looks-like-end
  breaks: HTTP-5
  why: Dropping the socket is the obvious way to give up, and to an HTTP/1.0 client it means "done".
  edits:
    - { file: proxy/forward.rs, original: Ending::CutAbruptly, replacement: Ending::Cut }

- id: both-framings-accepted
  breaks: HTTP-5
  why: RFC 9112 says that Transfer-Encoding wins, and allows either way of handling it.
  edits:
    - file: net/http/message.rs
      original: Err(HeadError::Invalid("Send Content-Length or Transfer-Encoding, not both."))
      replacement: Ok(Some(Framing::Chunked))

- id: first-length-wins
  breaks: HTTP-5
  why: A header map's `get` returns the first line.
  edits:
    - { file: net/http/message.rs, original: lengths.all(|other| other == Some(length)), replacement: "true" }

- id: host-fields-uncounted
  breaks: HTTP-5
  why: The gateway writes its own Host, so the client's seem not to matter.
  edits:
    - { file: net/http/message.rs, original: host_fields > 1, replacement: "false" }

- id: no-head-limit
  breaks: HTTP-5
  why: The idle limit seems to cover a slow client.
  edits:
    - { file: proxy/session.rs, original: limits.head, replacement: limits.idle }

- id: no-answer-limit
  breaks: CAP-3
  why: The idle limit seems to cover a slow site.
  edits:
    - { file: proxy/forward.rs, original: self.deadline.set(self.transfer.answer_limit());, replacement: "" }

- id: progress-not-noted
  breaks: CAP-3
  why: A timeout around the whole copy is one line, and looks like an idle limit.
  edits:
    - { file: proxy/tunnel.rs, original: self.deadline.note_progress();, replacement: "" }

- id: idle-tunnel-kept
  breaks: CAP-3
  why: Tunnels carry WebSockets, so they are given a far longer limit.
  edits:
    - { file: proxy/tunnel.rs, original: transfer.idle_limit(), replacement: std::time::Duration::from_secs(3600) }

- id: trailers-unfiltered
  breaks: HTTP-3
  why: Trailers are rare, and are copied with the body.
  edits:
    - file: net/http/body.rs
      original: self.hop.copy_end_to_end(trailers, out);
      replacement: trailers.iter().for_each(|(name, value)| super::fields::write_field(out, name, value));

- id: interim-responses-swallowed
  breaks: HTTP-1
  why: HTTP client libraries skip 1xx responses for their caller.
  edits:
    - file: proxy/forward.rs
      original: client.write_all(&head).await.map_err(|_| Failure::ClientGone)?;
      replacement: ""

- id: response-buffered
  breaks: HTTP-1
  why: Reading the whole body first is the simplest way to use an HTTP library.
  edits:
    - file: proxy/forward.rs
      original: self.send(&out, to, direction).await?; out.clear();
      replacement: if body.is_done() { self.send(&out, to, direction).await?; }

- id: half-close-ends-tunnel
  breaks: HTTP-2
  why: The two directions are raced, and the first to finish ends both.
  edits:
    - file: proxy/tunnel.rs
      original: try_join(sending, receiving).await.map(drop)
      replacement: unless(sending, receiving).await.unwrap_or_else(|ended| ended)

- id: half-close-not-passed-on
  breaks: HTTP-2
  why: The copy loop just returns at the end of its input.
  edits:
    - { file: proxy/tunnel.rs, original: to.close_write(), replacement: "Ok::<_, std::io::Error>(())" }

- id: broken-tunnel-closed-cleanly
  breaks: HTTP-2
  why: Dropping both sockets is the obvious way to end, whatever the cause.
  edits:
    - { file: proxy/tunnel.rs, original: stream.reset();, replacement: "" }

- id: head-size-unlimited
  breaks: HTTP-5
  why: The number of fields is limited, and that seems to bound the head.
  edits:
    - { file: net/http/wire.rs, original: self.buffer.len().min(MAX_HEAD_SIZE), replacement: self.buffer.len() }
    - { file: net/http/wire.rs, original: parsed_up_to == MAX_HEAD_SIZE, replacement: "false" }

- id: no-connection-limit
  breaks: HTTP-5
  why: The descriptor limit seems to be limit enough.
  edits:
    - { file: proxy/listener.rs, original: 'revision.limits.connections', replacement: 'usize::MAX' }

- id: clients-served-in-turn
  breaks: HTTP-5
  why: An `await` is written where a `spawn` was meant.
  edits:
    - file: proxy/listener.rs
      original: 'state.host.spawn(async move { serve(&shared, client, &connection).await; shared.connections.leave(&connection); drop(running); });'
      replacement: 'futures_util::FutureExt::boxed(serve(&shared, client, &connection)).await; shared.connections.leave(&connection);'

- id: accept-error-ends-listener
  breaks: HTTP-5
  why: "`while let Ok(..) = accept()` is in every example."
  edits:
    - { file: state.rs, original: self.host.sleep(ACCEPT_BACKOFF).await;, replacement: "std::future::pending::<()>().await;" }

- id: no-connect-limit
  breaks: CAP-3
  why: The kernel gives up by itself, after two minutes.
  edits:
    - { file: net/route/mod.rs, original: self.connect_limit, replacement: Duration::from_secs(127) }

- id: answer-limit-from-first-byte
  breaks: CAP-3
  why: One timeout is put around sending the request and getting the answer.
  edits:
    - file: proxy/forward.rs
      original: site.has_more().await
      replacement: self.transfer.host().within(self.transfer.answer_limit(), site.has_more()).await.ok_or(Failure::SiteSilent)?

- id: idle-client-kept
  breaks: CAP-3
  why: The limits are on requests, and this client has not made one.
  edits:
    - { file: proxy/session.rs, original: "host.within(limits.idle, unwanted)", replacement: "host.within(100 * limits.idle, unwanted)" }

- id: thinking-model-cut
  breaks: CAP-3
  why: Thirty seconds of silence is a long time for a web page.
  edits:
    - { file: proxy/transfer.rs, original: self.limits().idle_without_grant, replacement: self.limits().idle }

- id: thinking-model-gets-504
  breaks: CAP-3
  why: Models are reached by https, so only the tunnel's limit is raised.
  edits:
    - { file: proxy/transfer.rs, original: self.limits().answer_without_grant, replacement: self.limits().answer }

- id: grant-gets-long-limits
  breaks: CAP-3
  why: One default for everyone is simpler.
  edits:
    - { file: proxy/transfer.rs, original: self.limits().idle, replacement: self.limits().idle_without_grant }

- id: broker-cuts-thinking-model
  breaks: CAP-3
  why: The broker's requests take another path than a client's.
  edits:
    - { file: proxy/internal.rs, original: transfer.idle_limit(), replacement: transfer.limits().idle }

- id: errand-closed-gently
  breaks: RUN-5
  why: Dropping the connection closes it.
  edits:
    - { file: proxy/internal.rs, original: stream.reset(), replacement: drop(stream) }

- id: set-idle-leaves-answer-limit
  breaks: CAP-3
  why: Each key has a default of its own.
  edits:
    - { file: config/limits.rs, original: 'time("answer", idle_without_grant)', replacement: 'time("answer", usual.answer_without_grant)' }

- id: tunnel-is-always-https
  breaks: HTTP-7
  why: Browsers and curl use CONNECT only for TLS.
  edits:
    - { file: proxy/admission.rs, original: self.admitted_without_tls(&origin), replacement: "None::<Origin>" }

- id: plain-tunnel-relayed
  breaks: HTTP-7
  why: The origin is allowed, so its tunnel is handed to the relay like any other.
  edits:
    - { file: proxy/session.rs, original: transfer.plain_origin(), replacement: "None::<Origin>" }

- id: plain-tunnel-serves-any-origin
  breaks: HTTP-7
  why: Each request in it is judged anyway.
  edits:
    - { file: proxy/admission.rs, original: tunnel != origin, replacement: "false" }

- id: plain-tunnel-forgets-login
  breaks: HTTP-7
  why: A login comes with each request, except inside a tunnel.
  edits:
    - { file: proxy/plain_tunnel.rs, original: self.login.as_deref(), replacement: None }

- id: bodiless-framing-checked
  breaks: HTTP-1
  why: The framing fields are read first, and the status only afterwards.
  edits:
    - file: net/http/message.rs
      original: head.code.unwrap_or_default()
      replacement: |
        declared_framing(&fields, is_http_11)?;
        head.code.unwrap_or_default()

- id: bodiless-length-passed-unchecked
  breaks: HTTP-5
  why: With no body, the field seems harmless whatever it says.
  edits:
    - { file: proxy/forward.rs, original: response.has_length_of_resource(), replacement: "framing == Framing::None" }

- id: tunnel-answer-framing-checked
  breaks: RTE-1
  why: The upstream proxy's 200 is parsed like any other response.
  edits:
    - file: net/route/upstream.rs
      original: wire.incoming().head(Response::status_only).await
      replacement: wire.incoming().head(|bytes| Response::parse(bytes, false)).await.map(|head| head.map(|head| head.status))
