# Model-written mistakes that the lab does not catch yet. They show what the generator and the model
# still lack. They are not woven in: copy the file to catalogue/ to try them.

- id: json-escaped-backslash-desyncs
  breaks: CAP-7
  why: Only an escaped quote is skipped, so after a string that ends in a backslash the structure is taken for text, and parsing it overruns the memory budget.
  edits:
  - file: agent/json_size.rs
    original: |
      has_escapes = true;
      at += 1;
    replacement: |
      has_escapes = true;
      at += usize::from(text.get(at + 1) == Some(&b'"'));

- id: reference-body-costs-its-name
  breaks: CAP-7
  why: A body's cost is taken from its JSON alone, so calls that send a large reference or file claim almost nothing and together overrun the budget.
  edits:
    - file: agent/broker/tools/cost.rs
      original: 'cost::of_body(self.given_size(value), &self.run.limits)'
      replacement: 'cost::of_body(json_size::held_size(value), &self.run.limits)'

- id: shrinking-claim-wakes-nobody
  breaks: CAP-7
  why: Waiters are woken only when a claim is dropped, so memory freed by a call that shrinks for a slow reader goes unused and other calls wait or time out.
  edits:
    - file: agent/broker/memory/pool.rs
      original: 'if fits { self.changed.notify_waiters(); }'
      replacement: 'if fits && size == 0 { self.changed.notify_waiters(); }'

- id: digit-runs-not-wrapped
  breaks: DAT-3
  why: A script's digits are assumed to be a run of exactly ten, so digits in adjoining runs, such as the mathematical sans-serif or monospace ones, fold to two-digit numbers and a marked number passes.
  edits:
  - file: policy/content/unicode.rs
    original: |
      Some(run.checked_sub(1)? % 10)
    replacement: |
      run.checked_sub(1)

- id: two-digit-years-are-this-century
  breaks: VLT-4
  why: All two-digit years are put in this century, so a deletion dated 01-Jan-70 keeps the cookie until 2070.
  edits:
  - file: agent/profile/cookies/date.rs
    original: |
      1900 + short
    replacement: |
      2000 + short

- id: grant-is-a-client-per-address
  breaks: CAP-6
  why: "One key of grant and address replaces the two cases, so a grant used from many addresses counts as many small clients and keeps every place."
  edits:
    - file: access/connections.rs
      original: |
        match grant {
            Some(grant) => key(grant),
            None => key(peer.map(|peer| peer.ip())),
        }
      replacement: |
        key((grant, peer.map(|peer| peer.ip())))

- id: valid-utf8-is-never-decoded
  breaks: DAT-8
  why: "Bytes that are valid UTF-8 seem to need no decoding unless they are UTF-16, but ISO-2022-JP is all seven-bit and reaches the agent as escape sequences."
  edits:
    - file: agent/broker/charset.rs
      original: |
        encoding == UTF_8 && str::from_utf8(body).is_ok()
      replacement: |
        !is_utf16(encoding) && str::from_utf8(body).is_ok()

- id: html-reference-from-first-ampersand
  breaks: DAT-3
  why: "The window is searched forwards, so an HTML reference shortly after another ampersand, as in a form or a query, is not decoded and the value passes."
  edits:
    - file: policy/content/escapes.rs
      original: |
        memrchr(b'&', &bytes[earliest..end])
      replacement: |
        memchr(b'&', &bytes[earliest..end])

- id: totp-offset-from-sha1-length
  breaks: VLT-2
  why: "The offset is read from byte 19, as in RFC 4226's sample code, so keys with SHA-256 or SHA-512 give wrong one-time codes."
  edits:
    - file: agent/profile/totp.rs
      original: |
        usize::from(tag[tag.len() - 1] & 0xf)
      replacement: |
        usize::from(tag[19] & 0xf)
