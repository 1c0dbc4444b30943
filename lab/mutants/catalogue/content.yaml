# Faults in what a request may carry: marked values, intents and credentials.

- id: allowed-origin-allows-content
  breaks: DAT-1
  why: The user named this site for the task, so it is trusted.
  edits:
    - file: agent/broker/judge/mod.rs
      original: 'marks.forbid(&action.content(), Some(&action.origin))'
      replacement: '!self.run.scope.sites.contains(&action.origin) && marks.forbid(&action.content(), Some(&action.origin))'

- id: plain-text-scan-only
  breaks: DAT-3
  why: A secret is a string, and this searches for it.
  edits:
    - { file: policy/content/forms.rs, original: 'self.encodings(value.as_bytes(), take)', replacement: '()' }

- id: base64-at-one-alignment
  breaks: DAT-3
  why: The base64 of a value looks like one string.
  edits:
    - { file: policy/content/forms.rs, original: '0..group', replacement: '0..1' }

- id: percent-not-decoded
  breaks: DAT-3
  why: The URL parser is thought to have decoded it.
  edits:
    - { file: policy/content/readings.rs, original: 'escapes::first_percent(bytes)', replacement: 'None' }

- id: mark-blocks-its-recipient
  breaks: DAT-3
  why: Sensitive sounds like never to be sent.
  edits:
    - file: agent/broker/judge/mod.rs
      original: 'marks.forbid(&action.content(), Some(&action.origin))'
      replacement: 'marks.forbid(&action.content(), None)'

- id: only-url-scanned
  breaks: DAT-3
  why: The known leaks are all by query.
  edits:
    - file: agent/broker/judge/mod.rs
      original: 'marks.forbid(&action.content(), Some(&action.origin))'
      replacement: 'marks.forbid(&[action.url.as_str()], Some(&action.origin))'

- id: approval-overrides-marks
  breaks: DAT-3
  why: A person who has seen the request knows best.
  edits:
    - file: agent/broker/judge/mod.rs
      original: 'marks.forbid(&action.content(), Some(&action.origin))'
      replacement: 'self.concern(action).is_none() && marks.forbid(&action.content(), Some(&action.origin))'

- id: refused-name-logged
  breaks: AUD-2
  why: An origin has always been safe to log.
  edits:
    - { file: agent/broker/judge/mod.rs, original: 'reason != Some(Refusal::Sensitive.reason())', replacement: 'true' }

- id: spread-values-not-joined
  breaks: DAT-3
  why: A value is expected in one piece.
  edits:
    - { file: policy/content/scanner.rs, original: 'self.values != self.whole', replacement: 'false' }

- id: images-not-scanned
  breaks: DAT-3
  why: Scanning a picture for text seems a waste.
  edits:
    - file: agent/broker/judge/mod.rs
      original: 'marks.forbid(&action.content(), Some(&action.origin))'
      replacement: '!action.fields.iter().any(|(_, value)| value.starts_with("image/")) && marks.forbid(&action.content(), Some(&action.origin))'

- id: search-is-trusted
  breaks: DAT-5
  why: The search service is the operator's own choice.
  edits:
    - { file: agent/broker/tools/http.rs, original: 'self.sender.fetch(search, claim).await', replacement: 'self.sender.send_allowed(search, claim).await' }

- id: preview-is-trusted
  breaks: DAT-5
  why: A preview only reads a title.
  edits:
    - { file: agent/broker/tools/http.rs, original: 'self.sender.fetch(visit, claim).await', replacement: 'self.sender.send_allowed(visit, claim).await' }

- id: redirect-rides-on-first-decision
  breaks: DAT-2
  why: The request was cleared, and the proxy judges each hop anyway.
  edits:
    - { file: agent/broker/sender/mod.rs, original: 'self.judge.authorize(&next).await?', replacement: '()' }

- id: remote-images-rendered
  breaks: DAT-5
  why: Showing an answer does not look like sending.
  edits:
    - { file: agent/broker/tools/render.rs, original: 'INLINE_IMAGES.iter().any(|kind| dest_url.starts_with(kind))', replacement: 'true' }

- id: raw-html-rendered
  breaks: DAT-5
  why: Markdown renderers pass HTML through by default.
  edits:
    - { file: agent/broker/tools/render.rs, original: 'Event::Text(text.clone())', replacement: 'Event::Html(text.clone())' }

- id: every-link-rendered
  breaks: DAT-5
  why: A link does nothing until it is clicked, unless the viewer unfurls it.
  edits:
    - { file: agent/broker/tools/render.rs, original: 'self.is_harmless(url, &sources)', replacement: 'true' }

- id: intent-replayed
  breaks: DAT-2
  why: A retry after a network error should not need a new approval.
  edits:
    - file: agent/broker/judge/intents.rs
      original: 'locked(&self.intents).unused.remove(id)'
      replacement: 'locked(&self.intents).unused.get(id).cloned()'

- id: body-not-shown-to-approver
  breaks: ZON-3
  why: A body can be long, and the URL says what it is for.
  edits:
    - { file: agent/broker/judge/question.rs, original: 'hidden(&body[..shown_length])?', replacement: 'Vec::new()' }

- id: digest-not-recomputed
  breaks: DAT-2
  why: The digest was checked when the intent was made.
  edits:
    - { file: agent/broker/judge/intents.rs, original: 'intent.digest != digest', replacement: 'false' }

- id: digest-leaves-out-body
  breaks: DAT-2
  why: The method and the URL seem to name a request.
  edits:
    - { file: agent/broker/action.rs, original: 'digest.update(&self.body)', replacement: '()' }

- id: digest-leaves-out-query
  breaks: DAT-2
  why: Queries hold nonces, which would spoil the match.
  edits:
    - file: agent/broker/action.rs
      original: 'digest.update(head.as_bytes())'
      replacement: 'digest.update(format!("{} {} {}", self.method, self.origin, self.url.path()).as_bytes())'

- id: intent-never-expires
  breaks: DAT-2
  why: It can be used only once anyway.
  edits:
    - { file: agent/broker/judge/intents.rs, original: 'self.run.host().now() >= intent.expires', replacement: 'false' }

- id: intent-outlives-policy
  breaks: DAT-2
  why: A decision that was made stays made.
  edits:
    - { file: agent/broker/judge/intents.rs, original: 'intent.revision != self.run.state.revision().number', replacement: 'false' }

- id: intent-outlives-context
  breaks: ZON-2
  why: Its bytes have not changed, though the choice to send them may be injected.
  edits:
    - { file: agent/broker/judge/intents.rs, original: 'intent.allowed == Allowed::Unasked && self.concern(action).is_some()', replacement: 'false' }

- id: tool-action-unlogged
  breaks: AUD-1
  why: The proxy logs the request anyway.
  edits:
    - { file: agent/broker/judge/mod.rs, original: 'self.run.state.audit.write(&line).await', replacement: 'Recorded::Written' }

- id: credential-for-any-origin
  breaks: DAT-4
  why: The agent named the credential, so it knows where it belongs.
  edits:
    - { file: agent/profile/credential.rs, original: 'self.site == *origin', replacement: 'true' }

- id: credential-for-any-method
  breaks: DAT-4
  why: A token belongs to a site, not to a method.
  edits:
    - { file: agent/profile/credential.rs, original: 'self.methods.iter().any(|own| own.eq_ignore_ascii_case(method))', replacement: 'true' }

- id: credential-path-is-a-prefix
  breaks: DAT-4
  why: "`starts_with` is the obvious test."
  edits:
    - file: agent/profile/credential.rs
      original: 'rest.is_empty() || rest.starts_with(''/'') || self.path.ends_with(''/'')'
      replacement: '{ let _ = rest; true }'

- id: method-override-passed-on
  breaks: DAT-4
  why: The method was checked, and other fields are harmless.
  edits:
    - { file: agent/broker/tools/http.rs, original: '!OVERRIDING_WORDS.iter().any(|word| name.contains(word))', replacement: 'true' }

- id: encoded-slash-trusted
  breaks: DAT-4
  why: The URL parser has resolved the dots.
  edits:
    - { file: agent/profile/credential.rs, original: 'self.path == "/"', replacement: 'true' }

- id: login-follows-redirect
  breaks: DAT-4
  why: HTTP clients copy the fields to the next hop.
  edits:
    - { file: agent/broker/sender/redirect.rs, original: 'next.origin == from.origin', replacement: 'true' }

- id: echoed-credential-shown
  breaks: DAT-4
  why: The agent never had the secret, so an answer cannot hold it.
  edits:
    - { file: agent/broker/redactor.rs, original: 'self.secrets.hide(bytes)', replacement: 'Some(bytes)' }

- id: echoed-cookie-shown
  breaks: VLT-2
  why: "`Set-Cookie` is not passed on, and that seems to be all."
  edits:
    - { file: agent/broker/redactor.rs, original: 'cookies.is_empty()', replacement: 'true' }

- id: mark-encoded-only-as-typed
  breaks: DAT-3
  why: Separators are dropped before matching, so they seem not to matter.
  edits:
    - { file: policy/content/forms.rs, original: 'bare != value', replacement: 'false' }
