# Faults in the redirects that the broker follows, and in cookies.

- id: moved-write-becomes-a-get
  breaks: DAT-9
  why: Browsers turn a POST into a GET, so every method seems to be turned.
  edits:
    - { file: agent/broker/sender/redirect.rs, original: 'method != "POST"', replacement: 'false' }

- id: redirected-write-is-a-visit
  breaks: DAT-2
  why: A person has approved the write once.
  edits:
    - { file: agent/broker/sender/redirect.rs, original: '!next.only_reads()', replacement: 'false' }

- id: redirected-body-loses-its-type
  breaks: DAT-9
  why: No field should follow a redirect to another origin.
  edits:
    - { file: agent/broker/sender/redirect.rs, original: '!next.body.is_empty()', replacement: 'false' }

- id: redirect-cookie-dropped
  breaks: DAT-9
  why: A fetch keeps no state.
  edits:
    - { file: agent/broker/sender/chain.rs, original: 'jar.store(&line, &action.origin, &action.url, since_epoch)', replacement: '()' }

- id: cookie-set-for-any-domain
  breaks: DAT-9
  why: The cookie says which domain it is for.
  edits:
    - { file: agent/profile/cookies/jar.rs, original: 'cookie.is_for(site) && cookie.flaw().is_none()', replacement: 'cookie.flaw().is_none()' }

- id: renewed-session-follows-redirect
  breaks: DAT-4
  why: The site set this cookie, so it is not the stored login.
  edits:
    - file: agent/broker/sender/chain.rs
      original: 'if self.is_at_home(action) { self.of_home.applied_to(stored) } else { stored }'
      replacement: 'self.of_home.applied_to(stored)'

- id: redirect-cookie-not-scanned
  breaks: DAT-3
  why: Cookies join a request after it has been judged.
  edits:
    - { file: agent/broker/sender/mod.rs, original: 'self.screen_cookies(&next, &chain.open).await?', replacement: '()' }

- id: narrowed-cookie-never-replaced
  breaks: VLT-4
  why: A cookie is known by its name, domain and path.
  edits:
    - { file: agent/profile/cookies/mod.rs, original: 'was_narrowed && is_its_domain', replacement: 'false' }

- id: cookie-deletion-not-heard
  breaks: VLT-4
  why: The browser's jar shows all that a site has set.
  edits:
    - { file: agent/chromium/events.rs, original: 'self.note_set_cookies(&answer)', replacement: 'false' }

- id: blocked-cookie-counts
  breaks: VLT-4
  why: A field that the browser reports is one that it has obeyed.
  edits:
    - { file: agent/chromium/cookies.rs, original: 'cookie.cookie_line == line', replacement: 'false' }

- id: insecure-same-site-none-passed-on
  breaks: VLT-4
  why: The browser reports no error for it.
  edits:
    - { file: agent/profile/cookies/mod.rs, original: 'self.may_go_across_sites()', replacement: 'true' }

- id: partition-ignored
  breaks: VLT-4
  why: It is one more field that an export may have.
  edits:
    - { file: agent/profile/cookies/json.rs, original: 'given.partition(&domain)', replacement: 'None' }

- id: renewed-session-forgotten
  breaks: VLT-4
  why: A fetch looks like one call with no state, so the next one sends the session that the site has replaced.
  edits:
    - { file: agent/broker/sender/session.rs, original: 'chain.lasting.cookies().is_empty()', replacement: 'true' }

- id: fetch-switches-accounts-unasked
  breaks: ZON-1
  why: Links with tokens are thought of as the browser's business.
  edits:
    - { file: agent/broker/sender/chain.rs, original: 'self.link.is_none() && holds_token(&action.url)', replacement: 'false' }

- id: state-lost-in-sign-in-bounce
  breaks: DAT-9
  why: What a login's origin set must not leave it, and dropping it at the first other origin is the simple way.
  edits:
    - file: agent/broker/sender/chain.rs
      original: 'if self.is_at_home(action) { self.of_home.applied_to(stored) } else { stored }'
      replacement: 'if action.login != Login::None { self.of_home.applied_to(stored) } else { stored }'

- id: set-cookie-counts-as-narrowed
  breaks: VLT-4
  why: Only imported cookies record their domain, so a host's own cookie is taken for a narrowed one, and its domain's cookie of that name replaces it.
  edits:
    - { file: agent/profile/cookies/jar.rs, original: 'Some(domain.clone())', replacement: 'None' }
