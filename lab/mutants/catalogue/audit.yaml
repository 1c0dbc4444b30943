# The audit log.

- id: allowed-requests-not-logged
  breaks: AUD-1
  why: One line at the end, as in an access log, seems to say it all.
  edits:
    - file: proxy/admission.rs
      original: self.state.audit.write(&self.line(Some(&origin), None)).await
      replacement: Recorded::Written

- id: log-failure-ignored
  breaks: AUD-1
  why: Logging is not supposed to make requests fail.
  edits:
    - { file: proxy/admission.rs, original: recorded == Recorded::Written, replacement: "true" }

- id: lookups-while-log-broken
  breaks: AUD-1
  why: The line is written before the dial, and a lookup is not thought of as traffic.
  edits:
    - { file: proxy/admission.rs, original: self.state.audit.is_broken(), replacement: "false" }

- id: log-never-retried
  breaks: AUD-1
  why: Once a write has failed, the log is marked as broken for good.
  edits:
    - { file: telemetry/audit/writer.rs, original: self.broken_from = None;, replacement: "" }

- id: slow-log-refuses
  breaks: AUD-1
  why: Every error from a write is treated alike.
  edits:
    - { file: telemetry/audit/writer.rs, original: error.kind() == ErrorKind::WouldBlock, replacement: "false" }

- id: no-end-line
  breaks: AUD-1
  why: The decision is the part that matters for security.
  edits:
    - { file: proxy/transfer.rs, original: "state.audit.note(&Line::End { id, outcome, address, sent, received });", replacement: "" }

- id: end-line-dropped-when-full
  breaks: AUD-1
  why: While the log is broken, every line is dropped alike.
  edits:
    - { file: telemetry/audit/mod.rs, original: "matches!(line, Line::Decision { .. })", replacement: "true" }

- id: tunnel-bytes-only
  breaks: AUD-1
  why: Bytes are counted in the relay, which plain requests do not go through.
  edits:
    - { file: proxy/forward.rs, original: "self.transfer.count(direction, sent);", replacement: "" }

- id: cut-logged-as-done
  breaks: AUD-1
  why: The end line is written in one place, which does not know how things ended.
  edits:
    - { file: proxy/transfer.rs, original: 'outcome.map_or_else(Failure::reason, |()| "done")', replacement: '"done"' }

- id: unparsed-requests-not-logged
  breaks: AUD-1
  why: Logging sits in the handler, which such a request never reaches.
  edits:
    - { file: proxy/session.rs, original: "self.admission().refuse(None, refusal).await;", replacement: "" }

- id: whole-url-logged
  breaks: AUD-2
  why: The whole URL is so much more useful when debugging.
  edits:
    - file: proxy/admission.rs
      original: Origin::of_url(&request.target)
      replacement: |
        self.state.host.report(&format!("{} {}", request.method, request.target));
        Origin::of_url(&request.target)

- id: grant-list-shows-secret
  breaks: AUD-2
  why: The struct derives its JSON form, with every field.
  edits:
    - file: control/proxy_paths.rs
      original: 'state.grants.live(state.host.now()).iter().map(|grant| described(grant)).collect()'
      replacement: 'state.grants.live(state.host.now()).iter().map(|grant| json!([described(grant), grant.secret()])).collect()'
    - { file: access/grant.rs, append: 'impl Grant { pub(crate) fn secret(&self) -> &str { &self.secret } }' }

- id: log-line-by-format
  breaks: AUD-2
  why: A format string is faster than a JSON library.
  edits:
    - file: telemetry/audit/line.rs
      original: json.push(b'\n');
      replacement: json = (String::from_utf8_lossy(&json).replace("\\n", "\n").replace("\\\"", "\"") + "\n").into_bytes();

- id: operator-lines-dropped-when-full
  breaks: AUD-1
  why: A grant's line allows no request by itself, so it looks safe to leave out.
  edits:
    - file: telemetry/audit/mod.rs
      original: "matches!(line, Line::Decision { .. })"
      replacement: "!matches!(line, Line::End { .. })"

- id: line-glued-to-torn-one
  breaks: AUD-1
  why: A log is opened for appending, and what it holds already is never looked at.
  edits:
    - { file: telemetry/audit/writer.rs, original: "tail.last().is_some_and(|&byte| byte != b'\\n')", replacement: "false" }

- id: client-reset-blamed-on-site
  breaks: AUD-1
  why: The copy loop returns one error, whichever socket it came from.
  edits:
    - { file: proxy/tunnel.rs, original: Failure::ClientGone, replacement: Failure::TunnelBroken }

- id: teardown-logged-as-no-route
  breaks: AUD-1
  why: A new request would be refused for that reason, so it is used for the cut too.
  edits:
    - { file: proxy/reply.rs, original: '"run_ended"', replacement: '"no_route"' }

- id: dropped-decision-never-ends
  breaks: AUD-1
  why: Whether the decision needs an end line is known only once the write has returned.
  edits:
    - { file: proxy/admission.rs, original: "UnusedDecision { audit: &self.state.audit, id: self.id, needs_end: true }", replacement: "UnusedDecision { audit: &self.state.audit, id: self.id, needs_end: false }" }
