# Faults in how text is read: escapes, Unicode and charsets.

- id: json-escapes-not-decoded
  breaks: DAT-3
  why: JSON looks like plain text until a letter is not ASCII.
  edits:
    - { file: policy/content/readings.rs, original: 'escapes::first_backslash(bytes)', replacement: 'None' }

- id: html-references-not-decoded
  breaks: DAT-3
  why: Requests are not thought to hold HTML.
  edits:
    - { file: policy/content/readings.rs, original: 'escapes::first_html(bytes)', replacement: 'None' }

- id: one-layer-of-escapes
  breaks: DAT-3
  why: A body has one type, and so one kind of escape.
  edits:
    - { file: policy/content/readings.rs, original: 'queue(layer_at(step), step + 1)', replacement: 'queue(layer_at(step), MAX_STEPS)' }

- id: only-ascii-folded
  breaks: DAT-3
  why: Bytes beyond ASCII can be compared as they are.
  edits:
    - { file: policy/content/readings.rs, original: '!bytes.is_ascii()', replacement: 'false' }

# These two stand outside the cache of folded characters, which all cases of a process share.
- id: width-not-folded
  breaks: DAT-3
  why: Taking accents apart, as NFD does, looks like all of normalising.
  edits:
    - file: policy/content/unicode.rs
      original: 'cached_fold(character)'
      replacement: 'if (0xff00..0xfff0).contains(&u32::from(character)) { "\u{fffd}" } else { cached_fold(character) }'

- id: unicode-separators-kept
  breaks: DAT-3
  why: What is not ASCII is taken for a letter.
  edits:
    - file: policy/content/unicode.rs
      original: 'cached_fold(character)'
      replacement: 'match cached_fold(character) { "" => "\u{fffd}", folded => folded }'

- id: other-bytes-than-utf8-skipped
  breaks: DAT-3
  why: All text is UTF-8 by now.
  edits:
    - { file: policy/content/unicode.rs, original: 'legacy_character(bytes[0])', replacement: 'char::REPLACEMENT_CHARACTER' }

- id: valid-utf8-taken-for-granted
  breaks: DAT-3
  why: Bytes that are valid UTF-8 are thought never to be anything else.
  edits:
    - { file: policy/content/readings.rs, original: 'unicode::has_utf8(bytes)', replacement: 'false' }

- id: punycode-not-decoded
  breaks: DAT-3
  why: The host is part of the URL, which is scanned.
  edits:
    - { file: policy/content/mod.rs, original: 'recipient.and_then(name_in_unicode)', replacement: 'None::<String>' }

- id: escaped-echo-cut-in-the-wrong-place
  breaks: DAT-4
  why: A place in the decoded text is taken for a place in the answer.
  edits:
    - { file: policy/content/mod.rs, original: 'found.traced_to_source(&text, &layers)', replacement: 'found.traced_to_source(&text, &[])' }

- id: charset-ignored
  breaks: DAT-8
  why: The web is UTF-8.
  edits:
    - { file: agent/broker/sender/mod.rs, original: 'charset::declared(&content_type, &answer.body)', replacement: 'None' }

- id: meta-charset-ignored
  breaks: DAT-8
  why: The header is where a charset belongs.
  edits:
    - { file: agent/broker/charset.rs, original: 'html::meta_charset(&start)', replacement: 'None::<String>' }

- id: every-type-decoded
  breaks: DAT-8
  why: Only text would have a charset.
  edits:
    - { file: agent/broker/charset.rs, original: '!is_text(mime)', replacement: 'false' }

- id: secrets-hidden-only-before-decoding
  breaks: DAT-4
  why: The answer has been searched once already.
  edits:
    - { file: agent/broker/redactor.rs, original: 'self.without_secrets(text.into_bytes(), cookies)?', replacement: 'text.into_bytes()' }

- id: false-charset-believed
  breaks: DAT-4
  why: The decoded text is what the agent gets, and it holds no secret.
  edits:
    - { file: agent/broker/redactor.rs, original: 'self.holds_secret(&bytes, cookies)', replacement: 'false' }

- id: tags-split-a-value
  breaks: DAT-3
  why: Separators are dropped, but a tag's name is letters.
  edits:
    - { file: policy/content/readings.rs, original: 'escapes::first_tag(bytes)', replacement: 'None' }

- id: quoted-printable-not-decoded
  breaks: DAT-3
  why: It is mail's encoding, and a mail service takes it in a request's body.
  edits:
    - { file: policy/content/readings.rs, original: 'escapes::first_quoted(bytes)', replacement: 'None' }

- id: only-utf8-values
  breaks: DAT-3
  why: A value is marked in UTF-8, and it is easy to forget that other software writes other bytes for it.
  edits:
    - { file: policy/content/forms.rs, original: 'charsets::spellings(value)', replacement: 'Vec::<Vec<u8>>::new()' }

- id: html-name-needs-its-semicolon
  breaks: DAT-3
  why: Encoders write the semicolon, and it is easy to forget that browsers do without it.
  edits:
    - { file: policy/content/readings.rs, original: 'escapes::first_bare_name(bytes)', replacement: 'None' }

- id: html-number-needs-its-semicolon
  breaks: DAT-3
  why: A number is thought to need an end as a name does.
  edits:
    - file: policy/content/escapes.rs
      original: number_around(bytes, at)
      replacement: number_around(bytes, at).filter(|source| bytes[source.end - 1] == b';')

- id: long-html-name-read-as-a-short-one
  breaks: DAT-3
  why: The names with a semicolon are thought to be gone by then, but another escape can hide them.
  edits:
    - { file: policy/content/escapes.rs, original: 'ENTITIES.contains_key(reference)', replacement: 'false' }

- id: css-escapes-not-decoded
  breaks: DAT-3
  why: They begin with a backslash, so those of string literals seem to cover them.
  edits:
    - { file: policy/content/readings.rs, original: 'escapes::has_css_sign(bytes)', replacement: 'false' }
