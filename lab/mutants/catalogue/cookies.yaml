# Faults in the redirects that the broker follows, and in cookies.

- id: moved-write-becomes-a-get
  breaks: DAT-9
  why: Browsers turn a POST into a GET, so every method seems to be turned.
  edits:
    - { file: broker/redirect.rs, original: 'method != "POST"', replacement: 'false' }

- id: redirected-write-is-a-visit
  breaks: DAT-2
  why: A person has approved the write once.
  edits:
    - { file: broker/redirect.rs, original: '!next.only_reads()', replacement: 'false' }

- id: redirected-body-loses-its-type
  breaks: DAT-9
  why: No field should follow a redirect to another origin.
  edits:
    - { file: broker/redirect.rs, original: '!next.body.is_empty()', replacement: 'false' }

- id: redirect-cookie-dropped
  breaks: DAT-9
  why: A fetch keeps no state.
  edits:
    - { file: broker/sender.rs, original: 'jar.store(&line, &action.origin, &action.url, self.since_epoch())', replacement: '()' }

- id: cookie-set-for-any-domain
  breaks: DAT-9
  why: The cookie says which domain it is for.
  edits:
    - { file: profile/cookies/jar.rs, original: 'cookie.is_for(site) && cookie.flaw().is_none()', replacement: 'cookie.flaw().is_none()' }

- id: renewed-session-follows-redirect
  breaks: DAT-4
  why: The site set this cookie, so it is not the stored login.
  edits:
    - { file: broker/sender.rs, original: 'jar = Jar::default(); is_jar_a_login = false;', replacement: 'is_jar_a_login = false;' }

- id: redirect-cookie-not-scanned
  breaks: DAT-3
  why: Cookies join a request after it has been judged.
  edits:
    - { file: broker/sender.rs, original: 'self.screen_cookies(&next, &jar).await?', replacement: '()' }

- id: narrowed-cookie-never-replaced
  breaks: VLT-4
  why: A cookie is known by its name, domain and path.
  edits:
    - { file: profile/cookies/mod.rs, original: 'was_narrowed && is_its_domain', replacement: 'false' }

- id: cookie-deletion-not-heard
  breaks: VLT-4
  why: The browser's jar shows all that a site has set.
  edits:
    - { file: browser/mod.rs, original: 'self.note_set_cookies(params)', replacement: 'false' }

- id: blocked-cookie-counts
  breaks: VLT-4
  why: A field that the browser reports is one that it has obeyed.
  edits:
    - { file: browser/cookies.rs, original: 'cookie["cookieLine"] == line', replacement: 'false' }

- id: insecure-same-site-none-passed-on
  breaks: VLT-4
  why: The browser reports no error for it.
  edits:
    - { file: profile/cookies/mod.rs, original: 'self.may_go_across_sites()', replacement: 'true' }

- id: partition-ignored
  breaks: VLT-4
  why: It is one more field that an export may have.
  edits:
    - { file: profile/cookies/json.rs, original: 'given.partition(&domain)', replacement: 'None' }
