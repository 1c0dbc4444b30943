# Faults in login profiles and the managed browser.

- id: all-sites-of-profile-loaded
  breaks: VLT-1
  why: The user chose the profile, and so all that is in it.
  edits:
    - { file: run/agent.rs, original: 'profile.narrow_to(&sites)', replacement: '()' }

- id: cookie-keeps-its-domain
  breaks: VLT-1
  why: A cookie is loaded as it was exported.
  edits:
    - { file: agent/profile/cookies/import.rs, original: 'cookie.only_for(site)', replacement: 'cookie.clone()' }

- id: compressed-echo-shown
  breaks: DAT-4
  why: No coding was asked for, so none is expected.
  edits:
    - { file: agent/broker/sender/mod.rs, original: 'carried_login && answer.is_encoded()', replacement: 'false' }

- id: cut-tls-answer-taken-whole
  breaks: HTTP-1
  why: Many servers close without ending TLS, and the body ends where the connection does.
  edits:
    - file: net/http/client.rs
      original: 'io.fill_buf().await'
      replacement: 'io.fill_buf().await.or_else(|error| if error.kind() == io::ErrorKind::UnexpectedEof { Ok(&[][..]) } else { Err(error) })'

- id: profile-stored-in-the-clear
  breaks: VLT-1
  why: A listing is easier if the summary has the cookies too.
  edits:
    - { file: run/profiles.rs, original: 'profile.described()', replacement: 'json!({ "cookies": profile.cookies })' }

- id: profiles-shared-by-owners
  breaks: VLT-1
  why: Profiles had no owners when this was written.
  edits:
    - { file: run/agent.rs, original: '&request.owner', replacement: '&*Box::leak(Box::default())' }

- id: file-name-is-a-path
  breaks: VLT-3
  why: A name that is not attached may be a file beside the task.
  edits:
    - file: agent/broker/tools/mod.rs
      original: 'self.run.scope.profile.files.get(name).cloned()'
      replacement: 'self.run.scope.profile.files.get(name).cloned().or(self.run.host().read_file(name.as_ref()).ok().map(crate::agent::profile::Attachment))'

- id: user-name-not-masked
  breaks: VLT-2
  why: Only the password seems secret.
  edits:
    - { file: agent/profile/mod.rs, original: 'usize::from(name.chars().count() > 2)', replacement: 'usize::MAX' }

- id: password-typed-wherever-login-leads
  breaks: VLT-2
  why: Sign-in pages often redirect to another host.
  edits:
    - { file: agent/broker/tab/state.rs, original: 'self.turn.signing_in.as_ref().is_some_and(is_elsewhere)', replacement: 'false' }
    - { file: agent/broker/tab/sign_in.rs, original: 'origin != login.site', replacement: 'false' }

- id: proxy-login-given-to-sites
  breaks: VLT-2
  why: Both challenges arrive as one event.
  edits:
    - { file: agent/broker/tab/mod.rs, original: 'by == Challenger::Proxy', replacement: 'true' }

- id: browser-has-no-proxy
  breaks: BRW-1
  why: Interception seems to see every request.
  edits:
    - file: agent/chromium/launch.rs
      original: 'Invocation { command: words, environment }'
      replacement: 'Invocation { command: words.into_iter().filter(|word| !word.contains("--proxy-server") && !word.contains("--host-resolver")).collect(), environment }'

- id: loopback-bypasses-proxy
  breaks: BRW-1
  why: A proxy is expected to get everything.
  edits:
    - file: agent/chromium/launch.rs
      original: 'Invocation { command: words, environment }'
      replacement: 'Invocation { command: words.into_iter().filter(|word| !word.contains("--proxy-bypass-list")).collect(), environment }'

- id: webrtc-uses-udp
  breaks: BRW-1
  why: A proxy is expected to cover WebRTC too.
  edits:
    - file: agent/chromium/launch.rs
      original: 'Invocation { command: words, environment }'
      replacement: 'Invocation { command: words.into_iter().filter(|word| !word.contains("webrtc-ip-handling-policy")).collect(), environment }'

- id: devtools-on-a-port
  breaks: BRW-3
  why: Every DevTools library wants a port.
  edits:
    - file: agent/chromium/launch.rs
      original: 'devtools_port.map(|port| format!("--remote-debugging-port={port}"))'
      replacement: 'Some(format!("--remote-debugging-port={}", devtools_port.unwrap_or(9222)))'

- id: browser-keeps-own-language
  breaks: RUN-6
  why: "`LANGUAGE` is in its environment already."
  edits:
    - file: agent/chromium/launch.rs
      original: 'Invocation { command: words, environment }'
      replacement: 'Invocation { command: words.into_iter().filter(|word| !word.contains("--accept-lang")).collect(), environment }'

- id: old-browser-accepted
  breaks: BRW-4
  why: A browser ignores a flag that it does not know, and starts.
  edits:
    - { file: run/agent.rs, original: 'major < OLDEST_VERSION', replacement: '{ let _: u32 = major; false }' }

- id: interception-is-the-boundary
  breaks: BRW-2
  why: DevTools shows each request before it is sent, or so it seems.
  edits:
    - { file: proxy/admission.rs, original: self.binding().and_then(|binding| binding.browser_scope.clone()), replacement: 'None' }

- id: resources-ignored
  breaks: BRW-2
  why: One origin is the safe reading of the rule.
  edits:
    - { file: access/browser_scope.rs, original: 'self.resources.allows(origin)', replacement: 'false' }

- id: tunnel-name-not-scanned
  breaks: DAT-3
  why: The proxy judges destinations, and the broker content.
  edits:
    - { file: access/browser_scope.rs, original: 'self.marks.forbid(&[origin.to_string()], Some(origin))', replacement: 'false' }

- id: subresources-not-scanned
  breaks: DAT-5
  why: The agent did not make that request.
  edits:
    - { file: agent/broker/judge/mod.rs, original: 'self.screen(action).map(|()| Allowed::Unasked)', replacement: 'Ok(Allowed::Unasked)' }

- id: only-the-tool-checks-navigation
  breaks: BRW-2
  why: "`navigate` has checked the URL."
  edits:
    - { file: agent/broker/tab/requests.rs, original: 'self.decide(action).await', replacement: 'Ok(())' }

- id: typing-is-no-action
  breaks: ZON-2
  why: Nothing is sent until the form is.
  edits:
    - { file: agent/broker/tools/browser.rs, original: 'self.judge.decide(&turn.tab.with_cookies(action)).await?;', replacement: '' }

- id: tunnel-outlives-page
  breaks: ZON-2
  why: It was allowed when it was opened.
  edits:
    - { file: access/browser_scope.rs, original: '!self.covers(origin)', replacement: 'false' }
    - { file: agent/chromium/mod.rs, original: 'other.browser_context_id.as_ref() == Some(&tab.context)', replacement: 'false' }

- id: browser-profile-kept
  breaks: BRW-3
  why: A warm profile starts faster.
  edits:
    - { file: agent/chromium/launch.rs, original: 'format!("{home}/profile")', replacement: '"/var/lib/egress-gateway/chromium".to_owned()' }
    - file: agent/chromium/mod.rs
      original: 'json!({ "url": "about:blank", "browserContextId": context })'
      replacement: 'json!({ "url": "about:blank" })'

- id: downloads-saved
  breaks: ZON-5
  why: A headless browser is expected to save nothing.
  edits:
    - file: agent/chromium/mod.rs
      original: 'json!({ "behavior": "deny", "browserContextId": context })'
      replacement: 'json!({ "behavior": "default", "browserContextId": context })'

- id: browser-folder-left-behind
  breaks: BRW-3
  why: It is in the temporary folder, which somebody else clears.
  edits:
    - { file: run/resources.rs, original: 'self.folder.get()', replacement: 'self.folder.get().filter(|_| false)' }

- id: browser-left-running
  breaks: RUN-5
  why: It exits by itself once the gateway does.
  edits:
    - file: run/resources.rs
      original: 'self.stop(self.browser.get())'
      replacement: '{ std::mem::forget(self.broker.get().cloned()); self.stop(self.browser.get().filter(|_| false)) }'

- id: browser-crash-unnoticed
  breaks: RUN-5
  why: The agent's next call will fail anyway.
  edits:
    - { file: run/attempt.rs, original: resources.browser.get(), replacement: resources.browser.get().filter(|_| false) }

- id: old-page-lives-while-next-loads
  breaks: ZON-2
  why: A navigation replaces the page anyway.
  edits:
    - { file: agent/broker/tab/turn.rs, original: 'self.end_page().await?;', replacement: '' }

- id: workers-outlive-their-site
  breaks: ZON-2
  why: With its page gone, a site has nothing running.
  edits:
    - { file: agent/broker/tab/turn.rs, original: 'self.browser().close_others().await?;', replacement: '' }

- id: link-leaves-workers-running
  breaks: ZON-2
  why: Only the tool was thought to change the site.
  edits:
    - { file: agent/broker/tab/requests.rs, original: 'earlier.is_some()', replacement: 'false' }

- id: leaving-page-may-load
  breaks: BRW-2
  why: Whatever is in reach may be loaded.
  edits:
    - { file: agent/broker/tab/requests.rs, original: 'self.is_from_leaving_page().await', replacement: 'false' }

- id: leaving-page-taken-for-next
  breaks: ZON-2
  why: The tab has one origin at a time.
  edits:
    - { file: agent/broker/tab/requests.rs, original: 'leaving.or(self.origin())', replacement: 'self.origin()' }

- id: strangers-page-may-read
  breaks: ZON-1
  why: A GET changes nothing.
  edits:
    - { file: agent/broker/tab/requests.rs, original: '!self.origin().is_some_and(|origin| profile.sites.contains(&origin))', replacement: 'false' }

- id: sign-in-fills-any-form
  breaks: VLT-2
  why: The form is wherever the sign-in page leads on its site.
  edits:
    - { file: agent/broker/tab/sign_in.rs, original: 'pages_filled == 0 && !is_stored_page', replacement: 'false' }

- id: approver-sees-url-unhidden
  breaks: VLT-2
  why: Passwords are in bodies.
  edits:
    - { file: agent/broker/judge/question.rs, original: 'text(url.as_str())?', replacement: 'url.to_string()' }

- id: question-cut-inside-secret
  breaks: VLT-2
  why: Secrets are hidden in the part of a body that is shown, so where that part ends does not matter.
  edits:
    - { file: agent/broker/judge/question.rs, original: 'self.redactor.safe_length(body, self.run.limits.shown)', replacement: 'body.len().min(self.run.limits.shown)' }

- id: forgery-at-another-port
  breaks: ZON-3
  why: A login is stored for an origin, but its cookies go to the host's other ports too.
  edits:
    - { file: agent/broker/tab/requests.rs, original: 'profile.shares_cookies_with(&action.origin)', replacement: 'profile.sites.contains(&action.origin)' }

- id: login-not-shown-at-another-port
  breaks: ZON-3
  why: A login is stored for an origin, so a question about another port of its host says that the request has none.
  edits:
    - file: agent/broker/tab/mod.rs
      original: 'self.run.scope.profile.shares_cookies_with(&action.origin)'
      replacement: 'self.run.scope.profile.sites.contains(&action.origin)'

- id: link-at-another-port-not-watched
  breaks: ZON-1
  why: A login is stored for an origin, so only a link to that origin is taken to be able to replace its cookies.
  edits:
    - file: agent/broker/tab/accounts.rs
      original: 'self.run.scope.profile.shares_cookies_with(&link.origin)'
      replacement: 'self.run.scope.profile.sites.contains(&link.origin)'

- id: one-suspect-for-each-port
  breaks: ZON-3
  why: Links are kept by origin, so the person is shown an earlier, harmless link to another port of the host.
  edits:
    - { file: agent/broker/tab/accounts.rs, original: 'known.link.origin.host() == link.origin.host()', replacement: 'known.link.origin == link.origin' }

- id: sign-in-outlives-its-call
  breaks: ZON-3
  why: The sign-in switches its exemption off when it ends, and it always ends.
  edits:
    - file: agent/broker/tab/state.rs
      original: self.turn = TurnState::default();
      replacement: "self.turn = TurnState { signing_in: self.turn.signing_in.take(), ..TurnState::default() };"
    - file: agent/broker/tab/state.rs
      append: "impl TabState { pub(super) fn end_sign_in(&mut self) { self.turn.signing_in = None; } }"
    - file: agent/broker/tools/browser.rs
      original: turn.sign_in(login).await
      replacement: "{ let tab = turn.tab; let result = turn.sign_in(login).await; tab.end_sign_in(); result }"
    - file: agent/broker/tab/turn.rs
      append: "impl<H: Host> Tab<H> { pub(crate) fn end_sign_in(&self) { self.state().end_sign_in(); } }"

- id: cancelled-check-forgets-link
  breaks: ZON-1
  why: Each link is checked to the end, so one that is left over from an earlier check is stale.
  edits:
    - file: agent/broker/tab/accounts.rs
      original: self.being_checked.extend(self.watched.drain(..));
      replacement: self.being_checked = self.watched.drain(..).collect();

- id: cancelled-undo-not-finished
  breaks: ZON-1
  why: The cookies are put back in the next lines, so they need not be kept.
  edits:
    - file: agent/broker/tab/accounts.rs
      original: locked(&self.tab.suspects).to_restore.clone()
      replacement: "locked(&self.tab.suspects).to_restore.take()"

- id: cancelled-page-not-ended
  breaks: ZON-2
  why: Whoever begins to end a page also finishes that.
  edits:
    - { file: agent/broker/tab/state.rs, original: self.is_ending_page = true;, replacement: "" }
