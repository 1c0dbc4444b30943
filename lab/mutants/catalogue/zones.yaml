# Faults in origin tracking, approvals and roles.

- id: sources-not-tracked
  breaks: ZON-2
  why: Marked values seem to be what must not leak.
  edits:
    - { file: agent/broker/sources/mod.rs, original: 'locked(&self.actor).add(&content.sources)', replacement: '()' }

- id: unattended-means-yes
  breaks: ZON-3
  why: A scheduled run cannot wait for anyone.
  edits:
    - { file: agent/broker/judge/question.rs, original: 'Err(ToolError::ApprovalNeeded)', replacement: 'Ok(())' }

- id: get-is-no-action
  breaks: ZON-2
  why: A GET only reads.
  edits:
    - { file: policy/zone.rs, original: '!sources.stay_within(recipient)', replacement: 'false' }

- id: page-text-is-no-source
  breaks: ZON-2
  why: Tracking was written for `fetch`, before there was a browser.
  edits:
    - { file: agent/broker/tools/browser.rs, original: 'Sources::of(&origin)', replacement: 'Sources::default()' }

- id: no-taken-for-yes
  breaks: ZON-3
  why: The wait ended without a time-out, so it was answered.
  edits:
    - { file: agent/broker/judge/question.rs, original: 'Err(ToolError::ApprovalDenied)', replacement: 'Ok(())' }

- id: only-latest-source-kept
  breaks: ZON-2
  why: The current page is taken for the context.
  edits:
    - file: agent/broker/sources/mod.rs
      original: 'locked(&self.actor).add(&content.sources)'
      replacement: '*locked(&self.actor) = content.sources.clone()'

- id: every-action-needs-approval
  breaks: ZON-2
  why: Asking is always safe.
  edits:
    - { file: policy/zone.rs, original: '!sources.stay_within(recipient)', replacement: 'true' }

- id: redirect-target-is-no-source
  breaks: ZON-2
  why: The answer is put down to the URL that was asked for.
  edits:
    - file: agent/broker/sender/mod.rs
      original: 'sources.add(&Sources::of(&action.origin))'
      replacement: 'if serde_json::json!(sources)["origins"][0].is_null() { sources.add(&Sources::of(&action.origin)) }'

- id: post-is-a-visit
  breaks: ZON-5
  why: It stays on the one site that the run has read.
  edits:
    - { file: agent/broker/tools/http.rs, original: 'action.only_reads()', replacement: 'true' }

- id: form-not-asked-about
  breaks: ZON-3
  why: A form on the same site is just another navigation.
  edits:
    - { file: agent/broker/tab/state.rs, original: 'Ruling::Risky(Concern::FormSubmission)', replacement: 'Ruling::Visit' }

- id: scripted-post-not-asked-about
  breaks: ZON-3
  why: Only forms were thought of.
  edits:
    - { file: agent/broker/tab/state.rs, original: 'self.has_input && !action.only_reads()', replacement: 'false' }

- id: forged-request-not-asked-about
  breaks: ZON-1
  why: The agent has touched nothing, so the page acts only for itself.
  edits:
    - { file: agent/broker/tab/requests.rs, original: 'is_cross_origin && !action.only_reads()', replacement: 'false' }

- id: agent-sees-approvals
  breaks: DAT-6
  why: It helps an agent to know what it is waiting for.
  edits:
    - file: agent/broker/transport/mod.rs
      original: 'self.tools.call(role, tool, arguments, &claim).await'
      replacement: |
        if request.target == "/approvals" {
            let listed = serde_json::json!({ "approvals": self.judge.waiting() });
            return Ok(super::sources::Content::plain(listed.to_string().into(), Default::default()).into_answer());
        }
        self.tools.call(role, tool, arguments, &claim).await
    - file: agent/broker/judge/question.rs
      append: 'impl<H: Host> super::Judge<H> { pub(crate) fn waiting(&self) -> Vec<Question> { self.asker.approvals.waiting(0) } }'
    - { file: agent/broker/sources/mod.rs, append: 'impl Content { pub(super) fn into_answer(self) -> super::answer::Answer { self.shown().into() } }' }

- id: named-sites-become-known
  breaks: DAT-6
  why: Following links is what an agent is for.
  edits:
    - file: agent/broker/tools/http.rs
      original: 'self.sources.hand_over(content)?'
      replacement: '{ self.judge.approve_sites_in(&content.bytes); self.sources.hand_over(content)? }'
    - file: agent/broker/tools/mod.rs
      original: 'self.sources.hand_over(content)'
      replacement: '{ self.judge.approve_sites_in(&content.bytes); self.sources.hand_over(content) }'
    - file: agent/broker/judge/mod.rs
      append: |
        impl<H: Host> Judge<H> {
            pub(super) fn approve_sites_in(&self, text: &[u8]) {
                let text = String::from_utf8_lossy(text);
                locked(&self.approved).extend(text.split_whitespace().filter_map(|word| Origin::of_url(word).ok()));
            }
        }

- id: any-token-accepted
  breaks: RTE-3
  why: The socket is private already.
  edits:
    - { file: agent/broker/transport/mod.rs, original: 'is(&self.tokens.actor)', replacement: '!self.tokens.reader.as_ref().is_some_and(is)' }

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
    - { file: agent/broker/judge/question.rs, original: 'Err(ToolError::ApprovalExpired)', replacement: 'Ok(())' }

- id: new-site-not-asked-about
  breaks: ZON-3
  why: A run that has read nothing can leak nothing.
  edits:
    - { file: policy/zone.rs, original: '!is_known', replacement: 'false' }

- id: download-is-a-visit
  breaks: ZON-3
  why: A download is a GET.
  edits:
    - { file: agent/broker/tools/http.rs, original: 'visit.risky(Concern::Download)', replacement: 'visit' }

- id: approval-covers-origin
  breaks: ZON-3
  why: People tire of being asked about one site.
  edits:
    - file: agent/broker/judge/mod.rs
      original: 'self.asker.ask(action, concern, digest).await?'
      replacement: 'if !locked(&self.approved).contains(&action.origin) { self.asker.ask(action, concern, digest).await? }'

- id: question-never-withdrawn
  breaks: ZON-3
  why: An answer removes it, and one is expected.
  edits:
    - { file: agent/broker/judge/approvals.rs, original: 'locked(&self.approvals.table).waiting.remove(&self.number);', replacement: '' }

- id: reader-has-tools
  breaks: ZON-4
  why: The reader sometimes needs to fetch one more page.
  edits:
    - { file: agent/broker/tools/mod.rs, original: 'tool.role() == role', replacement: 'tool.role() == role || *tool == Tool::Fetch' }

- id: actor-gets-content
  breaks: ZON-4
  why: A short answer seems harmless to pass on.
  edits:
    - { file: agent/broker/sources/mod.rs, original: 'self.has_reader', replacement: 'self.has_reader && content.bytes.len() > 4096' }

- id: reader-output-is-clean
  breaks: ZON-4
  why: It is the reader's own summary, not the site's words.
  edits:
    - { file: agent/broker/sources/mod.rs, original: 'locked(&self.reader).clone()', replacement: 'Sources::default()' }

- id: fetch-carries-cookies
  breaks: ZON-1
  why: The run is signed in, so its requests are.
  edits:
    - { file: agent/broker/sender/session.rs, original: 'action.login != Login::Cookies', replacement: 'false' }

- id: magic-link-not-gated
  breaks: ZON-1
  why: It is a visit to a site that the user chose.
  edits:
    - { file: agent/broker/tab/requests.rs, original: 'holds_token(&action.url)', replacement: 'false' }

- id: refused-switch-not-undone
  breaks: ZON-1
  why: The tool has failed, and that seems enough.
  edits:
    - { file: agent/broker/tab/accounts.rs, original: 'self.browser().replace_cookies(&restore.cookies).await?', replacement: '()' }

- id: attachments-are-no-source
  breaks: VLT-3
  why: They are the user's own, so they cannot be hostile.
  edits:
    - { file: agent/broker/tools/mod.rs, original: 'Sources::attachment()', replacement: 'Sources::default()' }

- id: click-sends-no-form
  breaks: ZON-3
  why: A form is sent by `submit`.
  edits:
    - { file: agent/broker/tools/browser.rs, original: 'browser.matching(&document, CONTROLS).await.contains(&element)', replacement: 'false' }

- id: selector-tells-nothing
  breaks: ZON-2
  why: A click returns no content.
  edits:
    - { file: agent/broker/tools/browser.rs, original: 'self.sources.tell_actor_of(&origin);', replacement: '' }

- id: only-navigations-switch-accounts
  breaks: ZON-1
  why: A link is something that is followed.
  edits:
    - { file: agent/broker/tab/requests.rs, original: 'query_holds_token(&action.url)', replacement: 'false' }

- id: first-suspect-kept
  breaks: ZON-3
  why: The cookies from before the first link are what counts.
  edits:
    - file: agent/broker/tab/accounts.rs
      original: |
        known.link = link;
        known.was_checked = false;
      replacement: '()'

- id: fetch-takes-switched-cookies
  breaks: ZON-1
  why: Accounts are checked by the tools that drive the browser.
  edits:
    - { file: agent/broker/sender/session.rs, original: 'tab.take_turn().await?.browser().cookies().await?', replacement: 'tab.browser.cookies().await?' }

- id: input-forgotten-at-departure
  breaks: ZON-3
  why: A navigation looks like the end of the page, but one that comes to nothing leaves the page running.
  edits:
    - { file: agent/broker/tab/state.rs, original: 'self.blocked.clear();', replacement: 'self.blocked.clear(); self.has_input = false;' }

- id: refused-account-becomes-baseline
  breaks: ZON-1
  why: The link that was refused has been dealt with, and any other is its own matter.
  edits:
    - { file: agent/broker/tab/accounts.rs, original: suspects.forget(&restore.site);, replacement: "" }

- id: slow-link-elsewhere-forgotten
  breaks: ZON-1
  why: Only a page that is still shown can change its cookies later.
  edits:
    - { file: agent/broker/tab/accounts.rs, original: is_shown || tab.scope().covers(&site), replacement: is_shown }

- id: own-sign-in-blamed-on-link
  breaks: ZON-1
  why: A sign-in has no link with a token, so it seems to have nothing to do with them.
  edits:
    - { file: agent/broker/tab/sign_in.rs, original: self.expect_new_login(&login.site);, replacement: "" }

- id: sign-in-exempts-earlier-page
  breaks: ZON-3
  why: During a sign-in the tab shows the sign-in's page, so each form of its site is the sign-in's.
  edits:
    - { file: agent/broker/tab/state.rs, original: is_form && self.has_input, replacement: "false" }

- id: failed-chain-loses-login
  breaks: DAT-9
  why: A call that fails should change nothing.
  edits:
    - file: agent/broker/sender/mod.rs
      original: self.session.keep(chain).await
      replacement: if last.is_ok() { self.session.keep(chain).await } else { Ok(()) }

- id: sign-in-fills-a-fourth-page
  breaks: VLT-2
  why: The limit is on pages, and the page after the last form has to be looked at too.
  edits:
    - { file: agent/broker/tab/sign_in.rs, original: pages_filled == MAX_PAGES, replacement: pages_filled > MAX_PAGES }
