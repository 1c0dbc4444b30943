# Subtle mistakes that a model wrote without sight of the lab. Most are left to the generated corpus.

- id: digest-covers-shown-body-only
  breaks: DAT-2
  why: Hashing a large upload is slow, so only the first MiB is covered, and an approved intent can be sent with another tail.
  edits:
    - file: agent/broker/action.rs
      original: |
        digest.update(&self.body)
      replacement: |
        digest.update(&self.body[..self.body.len().min(1 << 20)])

- id: produce-takes-reader-sources
  breaks: ZON-4
  why: The sources are moved into the reference to save a clone, so the reader's second product carries none and can go to another origin unasked.
  edits:
    - { file: agent/broker/sources/mod.rs, original: 'locked(&self.reader).clone()', replacement: 'std::mem::take(&mut *locked(&self.reader))' }

- id: null-origin-counts-as-own
  breaks: ZON-3
  why: Origins are compared parsed and not as text, so a write to a signed-in site whose Origin is null, as from a sandboxed frame, is not asked about.
  edits:
    - file: agent/broker/tab/requests.rs
      original: '*value != action.origin.to_string()'
      replacement: 'Origin::of_url(value).is_ok_and(|parsed| parsed != action.origin)'

- id: click-forgets-filled-form
  breaks: ZON-3
  why: The flag follows only the latest input, so a GET form that was typed into and is then sent by a click on a link or a div is not asked about.
  edits:
    - file: agent/broker/tab/state.rs
      original: 'self.is_filling_form |= input == Input::ToForm;'
      replacement: 'self.is_filling_form = input == Input::ToForm;'

- id: chunk-overlap-is-capped
  breaks: DAT-3
  why: The overlap is capped to keep rescans cheap, so a long marked value or token that lies across two chunks is not found.
  edits:
    - file: policy/content/scanner.rs
      original: |
        self.finder.longest()
      replacement: |
        self.finder.longest().min(256)

- id: nested-secret-shortens-span
  breaks: DAT-4
  why: Matches come in order, so the later end is assumed to be the larger, and a secret that holds a shorter one comes back with its tail in the clear.
  edits:
    - file: policy/content/spans.rs
      original: |
        last.end.max(range.end)
      replacement: |
        range.end

- id: cookie-import-drops-siblings
  breaks: VLT-4
  why: It removes every cookie that the site could change, so importing one host's cookies deletes a sibling host's copy of their domain's cookie.
  edits:
    - file: agent/profile/change.rs
      original: |
        old.is_for(site)
      replacement: |
        old.is_shared_with(site)

- id: new-login-page-loses-totp
  breaks: VLT-2
  why: The key for one-time codes is carried over only for the same form, so storing the password with a new page silently loses it.
  edits:
    - file: agent/profile/change.rs
      original: |
        earlier.and_then(|login| login.totp)
      replacement: |
        earlier.filter(|login| login.page == *page).and_then(|login| login.totp)

- id: account-checks-stop-at-first-no
  breaks: ZON-1
  why: The first refusal ends the checks, so when one chain of links switches two sites and the first is refused, the second site's switch is neither asked about nor undone.
  edits:
    - file: agent/broker/tab/accounts.rs
      original: 'self.check_account(suspect, now).await'
      replacement: 'if first_refusal.is_none() { self.check_account(suspect, now).await } else { Ok(()) }'

- id: digest-knows-only-kind-of-login
  breaks: DAT-2
  why: The credential's name is kept out of the digest, so an intent approved for one credential can be sent with another for the same origin.
  edits:
  - file: agent/broker/action.rs
    original: |
      serde_json::json!([self.method, self.url, self.fields, self.login])
    replacement: |
      serde_json::json!([self.method, self.url, self.fields, self.login == Login::None, self.login == Login::Cookies])

- id: meta-utf16-taken-at-its-word
  breaks: DAT-8
  why: The label of a meta element is used as it is, so an ASCII page that wrongly says utf-16 comes back as garbage.
  edits:
  - file: agent/broker/charset.rs
    original: |
      by_label(&label).map(Encoding::output_encoding)
    replacement: |
      by_label(&label)

- id: question-room-counts-no-body
  breaks: CAP-7
  why: The body is already paid for by the call's claim, so it is left out of a question's size; many questions with large bodies are open at once and listing them overruns the budget.
  edits:
    - { file: agent/broker/judge/question.rs, original: 'json_size::written_size(question)', replacement: '1024 + json_size::written_size(&question.url)' }

- id: redirect-changes-who-is-leaving
  breaks: BRW-2
  why: The latest earlier origin is preferred, so after a cross-origin redirect the old page that still lives is taken for the redirecting site and its own navigations there pass as that site's.
  edits:
    - { file: agent/broker/tab/state.rs, original: 'self.leaving.take().or(earlier)', replacement: 'earlier' }

- id: secrets-cut-only-after-decoding
  breaks: DAT-4
  why: One pass after decoding seems enough, so a secret beyond ASCII echoed in UTF-8 by a page that declares a legacy charset comes back as reversible mojibake.
  edits:
    - file: agent/broker/redactor.rs
      original: '!charset::is_utf16(encoding)'
      replacement: '!charset::is_utf16(encoding) && encoding == encoding_rs::UTF_8'

- id: hidden-inputs-not-counted-for-nth
  breaks: ZON-3
  why: Hidden fields are not listed, so they are not counted either; a control whose selector also matches an earlier hidden input gets the wrong nth and the agent acts on another element.
  edits:
  - file: agent/broker/html.rs
    original: |
      selectors.into_iter().for_each(|selector| *self.matches.entry(selector).or_default() += 1);
    replacement: |
      if kind.as_deref() != Some("hidden") {
          selectors.into_iter().for_each(|selector| *self.matches.entry(selector).or_default() += 1);
      }

- id: lobby-wakes-one-stored-permit
  breaks: CAP-7
  why: notify_one looks gentler than clearing all, but then each new connection waits 250 ms behind idle strangers, so a backlog of them keeps the agent out for long.
  edits:
    - { file: agent/broker/transport/lobby.rs, original: 'self.eviction.notify_waiters();', replacement: 'self.eviction.notify_one();' }

- id: stored-page-matched-by-prefix
  breaks: VLT-2
  why: To allow a trailing slash the stored path is matched as a prefix, so a signed-in user sent from /account to /account/password gets the password typed into another form.
  edits:
    - { file: agent/broker/tab/sign_in.rs, original: 'url.path() == login.page.path()', replacement: 'url.path().starts_with(login.page.path())' }

- id: compressed-check-uses-last-hop
  breaks: DAT-4
  why: Whether a login was carried is read from the final request, so after a redirect out of the credential's scope a compressed answer that echoes it is handed over.
  edits:
    - file: agent/broker/sender/mod.rs
      original: 'carried_login && answer.is_encoded()'
      replacement: 'carried_login && action.login != Login::None && answer.is_encoded()'

- id: bounce-cookies-outlast-the-call
  breaks: ZON-1
  why: Once a chain has lasting cookies they follow the home jar, so what the site sets at the end of a bounce through a stranger, without the run's cookies, replaces the run's session unasked.
  edits:
    - file: agent/broker/sender/chain.rs
      original: 'if action.login == Login::Cookies { self.lasting.clone_from(&self.of_home); if self.link.is_none() && holds_token(&action.url) { self.link = Some(action.clone()); } }'
      replacement: |
        if !self.lasting.cookies().is_empty() || action.login == Login::Cookies {
            self.lasting.clone_from(&self.of_home);
        }
        if action.login == Login::Cookies && self.link.is_none() && holds_token(&action.url) {
            self.link = Some(action.clone());
        }

- id: preview-summary-not-hidden-again
  breaks: DAT-4
  why: The page was already cleared of secrets, so the summary is not; a secret split between the title and the description is joined and returned.
  edits:
    - { file: agent/broker/tools/http.rs, original: 'self.redactor.without_secrets(summary.into_bytes(), &[])?', replacement: 'summary.into_bytes()' }

- id: replacements-cleared-wholesale
  breaks: VLT-4
  why: clear() looks the same as draining the copied prefix, but a deletion noted while the store was being read is lost and the imported cookie outlives a sign-out.
  edits:
  - file: agent/chromium/cookies.rs
    original: |
      locked(&self.imported.replacements).drain(..replacements.len());
    replacement: |
      locked(&self.imported.replacements).clear();

- id: escaped-backslash-not-skipped
  breaks: DAT-8
  why: The scan looks only for unicode escapes and no longer steps over an escaped backslash, so page text that spells out a surrogate escape is silently rewritten.
  edits:
  - file: agent/chromium/devtools.rs
    original: |
      (json[at] == b'\\').then(|| (unit(json, at), unit(json, at + 6)))
    replacement: |
      unit(json, at).map(|first| (Some(first), unit(json, at + 6)))

- id: frames-arrival-counts-as-tabs
  breaks: ZON-3
  why: Any frame of the tab is taken for the main one when it has navigated, so an iframe that loads after the agent's input resets has_input and later script posts go unasked.
  edits:
    - { file: agent/chromium/events.rs, original: 'is_tab(&frame.id)', replacement: 'true' }

- id: body-without-entries-is-empty
  breaks: DAT-3
  why: A body is judged by whether entries are listed, so a streamed or oversized body that DevTools does not show counts as empty and leaves unscanned.
  edits:
    - { file: agent/chromium/paused.rs, original: 'request.has_post_data', replacement: 'request.post_data_entries.is_some()' }

- id: partly-encodable-charsets-skipped
  breaks: DAT-3
  why: A charset that lacks any of a value's characters is skipped, so a form in that charset, which writes the rest as HTML references, carries the value past the scan.
  edits:
  - file: policy/content/charsets.rs
    original: |
      !(lacks_some && spelling.is_ascii())
    replacement: |
      !lacks_some

- id: surrogate-pair-consumes-one-escape
  breaks: DAT-3
  why: A unicode escape is taken to be six bytes, so after a surrogate pair the low half stays as letters in the text and a value with a character beyond the BMP is missed in JSON.
  edits:
  - file: policy/content/escapes.rs
    original: |
      6 * decoded.len_utf16()
    replacement: |
      6

- id: punycode-only-in-first-label
  breaks: DAT-3
  why: The Punycode prefix is looked for at the start of the name, so a marked value in a later label of the host is looked up and sent.
  edits:
  - file: policy/content/mod.rs
    original: |
      name.contains("xn--")
    replacement: |
      name.starts_with("xn--")

- id: escape-presence-checked-per-chunk
  breaks: DAT-3
  why: Each chunk is checked for escapes by itself, so a text whose only escape lies across a 32 KiB boundary is never decoded.
  edits:
  - file: policy/content/readings.rs
    original: |
      layer.changes(&recent)
    replacement: |
      layer.changes(chunk)

- id: secret-overlap-lacks-its-edge
  breaks: DAT-4
  why: The overlap is the longest secret's length without the byte before it, so a short password that ends exactly at the end of a chunk or of a long text is not hidden.
  edits:
  - file: policy/content/secrets.rs
    original: |
      self.secrets.longest + 1
    replacement: |
      self.secrets.longest

- id: remarking-keeps-old-recipients
  breaks: DAT-3
  why: Only exact duplicates are dropped, so marking a value again with other recipients leaves the earlier entry in force.
  edits:
  - file: agent/profile/change.rs
    original: |
      !values.contains(&old.value)
    replacement: |
      !values.contains(&old.value) || !marks.iter().any(|new| new.value == old.value && new.recipients == old.recipients)

- id: credential-ignores-port
  breaks: DAT-4
  why: Host and scheme are compared one by one and the port is forgotten, so the credential is put into a request to another service on its host.
  edits:
  - file: agent/profile/credential.rs
    original: |
      self.site == *origin
    replacement: |
      self.site.host() == origin.host() && self.site.scheme() == origin.scheme()

- id: totp-padded-to-six
  breaks: VLT-2
  why: The width is written as the usual six, so one in ten codes of seven or eight digits loses its leading zero.
  edits:
  - file: agent/profile/totp.rs
    original: |
      format!("{:01$}", number % 10_u32.pow(self.digits), self.digits as usize)
    replacement: |
      format!("{:06}", number % 10_u32.pow(self.digits))

- id: suspect-baseline-refreshed
  breaks: ZON-1
  why: "A checked suspect is replaced whole, with its cookies from before, so a switch that the page's script made after the check becomes the baseline when the page next loads a link with a token."
  edits:
    - file: agent/broker/tab/accounts.rs
      original: |
        known.link = link;
        known.was_checked = false;
      replacement: '*known = Suspect { link, before, was_checked: false }'

- id: redirect-changes-leaving-page
  breaks: ZON-2
  why: "The newest origin is preferred as the one being left, so after a redirect the old page that still lives is taken for the redirecting site and can navigate there with its data unasked."
  edits:
    - { file: agent/broker/tab/state.rs, original: 'self.leaving.take().or(earlier)', replacement: 'earlier.or(self.leaving.take())' }

- id: use-order-keyed-by-number
  breaks: CAP-7
  why: "The entry's number is mistaken for its key in the order of use, which agree only at first, so a reference that is used again and again is freed while an unused one is held for ever."
  edits:
    - { file: agent/broker/sources/references.rs, original: 'self.by_use.remove(&entry.used);', replacement: 'self.by_use.remove(&number);' }

- id: closest-cookie-by-length
  breaks: VLT-4
  why: "The closest domain is taken to be the longest text, so the dot makes a domain cookie beat the host's own cookie of the same name, and the site gets the wrong session."
  edits:
    - file: agent/profile/cookies/import.rs
      original: |
        own.sort_by_key(|(it, _)| (it.domain.starts_with('.'), Reverse(it.domain.len())));
      replacement: |
        own.sort_by_key(|(it, _)| Reverse(it.domain.len()));
