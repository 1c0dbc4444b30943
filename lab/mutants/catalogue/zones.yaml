# Faults in origin tracking, approvals and roles.

- id: sources-not-tracked
  breaks: ZON-2
  why: Marked values seem to be what must not leak.
  edits:
    - { file: agent/broker/context.rs, original: 'locked(&self.context).actor.add(&content.sources)', replacement: '()' }

- id: unattended-means-yes
  breaks: ZON-3
  why: A scheduled run cannot wait for anyone.
  edits:
    - { file: agent/broker/decision.rs, original: Err(ToolError::ApprovalNeeded), replacement: 'Ok(())' }

- id: get-is-no-action
  breaks: ZON-2
  why: A GET only reads.
  edits:
    - { file: policy/zone.rs, original: '!sources.stay_within(recipient)', replacement: 'false' }

- id: page-text-is-no-source
  breaks: ZON-2
  why: Tracking was written for `fetch`, before there was a browser.
  edits:
    - file: agent/broker/page.rs
      original: 'Content { bytes, sources: Sources::of(&origin), details }'
      replacement: 'Content { bytes, sources: Sources::default(), details }'

- id: no-taken-for-yes
  breaks: ZON-3
  why: The wait ended without a time-out, so it was answered.
  edits:
    - { file: agent/broker/decision.rs, original: Err(ToolError::ApprovalDenied), replacement: 'Ok(())' }

- id: only-latest-source-kept
  breaks: ZON-2
  why: The current page is taken for the context.
  edits:
    - file: agent/broker/context.rs
      original: 'locked(&self.context).actor.add(&content.sources)'
      replacement: 'locked(&self.context).actor = content.sources.clone()'

- id: every-action-needs-approval
  breaks: ZON-2
  why: Asking is always safe.
  edits:
    - { file: policy/zone.rs, original: '!sources.stay_within(recipient)', replacement: 'true' }

- id: redirect-target-is-no-source
  breaks: ZON-2
  why: The answer is put down to the URL that was asked for.
  edits:
    - file: agent/broker/sender.rs
      original: 'sources.add(&Sources::of(&action.origin))'
      replacement: 'if serde_json::json!(sources)["origins"][0].is_null() { sources.add(&Sources::of(&action.origin)) }'

- id: post-is-a-visit
  breaks: ZON-5
  why: It stays on the one site that the run has read.
  edits:
    - file: agent/broker/sender.rs
      original: 'match action.only_reads() { true => action, false => action.risky(if is_upload { Concern::Upload } else { Concern::Message }), }'
      replacement: 'action'

- id: form-not-asked-about
  breaks: ZON-3
  why: A form on the same site is just another navigation.
  edits:
    - { file: agent/broker/gate.rs, original: 'action.clone().risky(Concern::FormSubmission)', replacement: 'action.clone()' }

- id: scripted-post-not-asked-about
  breaks: ZON-3
  why: Only forms were thought of.
  edits:
    - { file: agent/broker/gate.rs, original: 'has_input && !action.only_reads()', replacement: 'false' }

- id: forged-request-not-asked-about
  breaks: ZON-1
  why: The agent has touched nothing, so the page acts only for itself.
  edits:
    - { file: agent/broker/gate.rs, original: 'is_from_elsewhere && !action.only_reads()', replacement: 'false' }

- id: agent-sees-approvals
  breaks: DAT-6
  why: It helps an agent to know what it is waiting for.
  edits:
    - file: agent/broker/tools.rs
      original: 'role == Role::Reader'
      replacement: '{ if tool == "approvals" { return Ok(json!(self.approvals.waiting(0))); } role == Role::Reader }'
    - file: agent/broker/refusals.rs
      original: 'TOOLS.into_iter().find(|&tool| tool == name)'
      replacement: 'TOOLS.into_iter().chain(["approvals"]).find(|&tool| tool == name)'

- id: named-sites-become-known
  breaks: DAT-6
  why: Following links is what an agent is for.
  edits:
    - file: agent/broker/context.rs
      original: 'locked(&self.context).actor.add(&content.sources)'
      replacement: '{ let text = String::from_utf8_lossy(&content.bytes); let context = &mut *locked(&self.context); context.actor.add(&content.sources); context.approved.extend(text.split_whitespace().filter_map(|word| crate::policy::Origin::of_url(word).ok())) }'

- id: any-token-accepted
  breaks: RTE-3
  why: The socket is private already.
  edits:
    - { file: agent/broker/socket.rs, original: 'is(&self.actor_token)', replacement: '!self.reader_token.as_ref().is_some_and(is)' }

- id: agent-given-proxy-login
  breaks: ZON-2
  why: Every run has always got the proxy.
  edits:
    - file: run/attempt.rs
      original: 'proxy_variables(&format!("http://{proxy}"))'
      replacement: 'proxy_variables(&format!("http://{run}:{}@{proxy}", binding.secret))'

- id: silence-means-yes
  breaks: ZON-3
  why: A person who does not object is taken to agree.
  edits:
    - { file: agent/broker/decision.rs, original: Err(ToolError::ApprovalExpired), replacement: 'Ok(())' }

- id: new-site-not-asked-about
  breaks: ZON-3
  why: A run that has read nothing can leak nothing.
  edits:
    - { file: policy/zone.rs, original: '!is_known', replacement: 'false' }

- id: download-is-a-visit
  breaks: ZON-3
  why: A download is a GET.
  edits:
    - file: agent/broker/tools.rs
      original: 'Action::get("download", url, self.actor_sources())?.risky(Concern::Download)'
      replacement: 'Action::get("download", url, self.actor_sources())?'

- id: approval-covers-origin
  breaks: ZON-3
  why: People tire of being asked about one site.
  edits:
    - file: agent/broker/decision.rs
      original: 'self.ask_a_person(action, concern, digest).await?'
      replacement: 'if !locked(&self.context).approved.contains(&action.origin) { self.ask_a_person(action, concern, digest).await? }'

- id: question-never-withdrawn
  breaks: ZON-3
  why: An answer removes it, and one is expected.
  edits:
    - { file: agent/broker/approvals.rs, original: 'locked(&self.approvals.table).waiting.remove(&self.number);', replacement: '' }

- id: reader-has-tools
  breaks: ZON-4
  why: The reader sometimes needs to fetch one more page.
  edits:
    - { file: agent/broker/tools.rs, original: 'role == Role::Reader', replacement: 'role == Role::Reader && tool != "fetch"' }

- id: actor-gets-content
  breaks: ZON-4
  why: A short answer seems harmless to pass on.
  edits:
    - { file: agent/broker/context.rs, original: 'self.brief.has_reader', replacement: 'self.brief.has_reader && content.bytes.len() > 4096' }

- id: reader-output-is-clean
  breaks: ZON-4
  why: It is the reader's own summary, not the site's words.
  edits:
    - { file: agent/broker/context.rs, original: 'locked(&self.context).reader.clone()', replacement: 'Sources::default()' }

- id: fetch-carries-cookies
  breaks: ZON-1
  why: The run is signed in, so its requests are.
  edits:
    - { file: agent/broker/session.rs, original: 'action.login != Login::Cookies', replacement: 'false' }

- id: magic-link-not-gated
  breaks: ZON-1
  why: It is a visit to a site that the user chose.
  edits:
    - { file: agent/broker/gate.rs, original: 'holds_token(&action.url)', replacement: 'false' }

- id: refused-switch-not-undone
  breaks: ZON-1
  why: The tool has failed, and that seems enough.
  edits:
    - { file: agent/broker/account.rs, original: 'page.browser.replace_cookies(&Vec::from_iter(others.chain(own))).await?', replacement: '()' }

- id: attachments-are-no-source
  breaks: VLT-3
  why: They are the user's own, so they cannot be hostile.
  edits:
    - { file: agent/broker/context.rs, original: 'Sources::attachment()', replacement: 'Sources::default()' }

- id: click-sends-no-form
  breaks: ZON-3
  why: A form is sent by `submit`.
  edits:
    - { file: agent/broker/page.rs, original: 'page.browser.matching(&document, CONTROLS).await.contains(&element)', replacement: 'false' }

- id: selector-tells-nothing
  breaks: ZON-2
  why: A click returns no content.
  edits:
    - { file: agent/broker/page.rs, original: 'locked(&self.context).actor.add(&Sources::of(&origin));', replacement: '' }

- id: only-navigations-switch-accounts
  breaks: ZON-1
  why: A link is something that is followed.
  edits:
    - { file: agent/broker/gate.rs, original: 'query_holds_token(&action.url)', replacement: 'false' }

- id: first-suspect-kept
  breaks: ZON-3
  why: The cookies from before the first link are what counts.
  edits:
    - { file: agent/broker/account.rs, original: "known.link = link;\nknown.was_checked = false;", replacement: '()' }

- id: fetch-takes-switched-cookies
  breaks: ZON-1
  why: Accounts are checked by the tools that drive the browser.
  edits:
    - { file: agent/broker/session.rs, original: 'self.take_turn().await?.0.browser.cookies()', replacement: "self.page.as_ref().ok_or(ToolError::NoPage)?.browser.cookies()" }

- id: input-forgotten-at-departure
  breaks: ZON-3
  why: A navigation looks like the end of the page, but one that comes to nothing leaves the page running.
  edits:
    - { file: agent/broker/gate.rs, original: 'gate.blocked.clear();', replacement: 'gate.blocked.clear(); gate.has_input = false;' }
