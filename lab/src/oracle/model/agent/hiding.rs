//! What is left of a text once its secrets are cut out (DAT-4, VLT-2).

use std::ops::Range;

use memchr::memmem;

use super::matching::{
    MIN_LETTERS, Readings, Sought, first_held, letters, spellings_of_short, words_at,
};

pub(super) const HIDDEN: &str = "[hidden]";
/// Digits of base32 or base64 that a secret shares with its neighbours may stay, and one that is
/// escaped takes up to ten bytes.
const SHARED: usize = 24;
/// Of the places at which one cut may end, as when two secrets stand side by side.
const MAX_ENDS: usize = 2 * SHARED;
/// How far a secret that lies across a place may reach from it.
const NEAR: usize = 8 << 10;
const CHANGED: &str = "it is not the site's text with its secrets hidden";

/// What an agent may get of a text.
pub(super) enum Hidden {
    Exactly(Vec<u8>),
    /// A secret is in another spelling, so the model knows what must go, but not to the byte.
    Respelled,
    /// A secret is spread out.
    Withheld,
}

pub(super) fn hide(bytes: &[u8], secrets: &[String]) -> Hidden {
    if secrets.is_empty() {
        return Hidden::Exactly(bytes.to_vec());
    }
    let original = Readings::of(bytes);
    let all = secrets.iter().map(|secret| (Sought::new(secret), places_of(secret, bytes)));
    let (held, places): (Vec<_>, Vec<_>) = all.filter(|(secret, _)| original.hold(secret)).unzip();
    if held.is_empty() {
        return Hidden::Exactly(bytes.to_vec());
    }
    let cut = hidden_at(bytes, places.concat());
    let rest = Readings::of(&cut);
    let is_spread_in = |text: &Readings| {
        held.iter().any(|secret| text.hold_spread(secret) && !text.hold_in_one_piece(secret))
    };
    // One line may hold it in one piece, and another spread out.
    let mut lines = cut.split(|&byte| byte == b'\n').filter(|line| line.len() < cut.len());
    if is_spread_in(&rest) || lines.any(|line| is_spread_in(&Readings::of(line))) {
        return Hidden::Withheld;
    }
    // A secret that is respelled may have lost a shorter one to the cut.
    if places.iter().any(Vec::is_empty) || held.iter().any(|secret| rest.hold(secret)) {
        return Hidden::Respelled;
    }
    // In "tea (Äpfel)", the letter before it and the rest of it spell "apfel" too.
    let spelled = ascii_letters(bytes);
    if secrets.iter().any(|it| {
        !it.is_ascii() && letters(it).len() >= MIN_LETTERS && spelled.contains(&letters(it))
    }) {
        return Hidden::Respelled;
    }
    Hidden::Exactly(cut)
}

/// How much of a body a person is shown: up to `limit`, or up to a secret that lies across it.
/// `None` if one near that place is respelled, so that the model does not know it to the byte.
pub(super) fn length_shown(body: &[u8], limit: usize, secrets: &[String]) -> Option<usize> {
    if body.len() <= limit {
        return Some(body.len());
    }
    let start = limit.saturating_sub(NEAR);
    let around = &body[start..body.len().min(limit + NEAR)];
    let Hidden::Exactly(_) = hide(around, secrets) else { return None };
    let places = secrets.iter().flat_map(|secret| places_of(secret, around));
    let parted = places.filter(|place| start + place.start < limit && limit < start + place.end);
    Some(parted.map(|place| start + place.start).min().unwrap_or(limit))
}

/// The letters and digits of a text in which all that is not ASCII counts as a separator.
fn ascii_letters(bytes: &[u8]) -> String {
    letters(&String::from_iter(bytes.iter().filter(|it| it.is_ascii()).map(|&it| char::from(it))))
}

/// Where a secret stands as it is written.
fn places_of(secret: &str, bytes: &[u8]) -> Vec<Range<usize>> {
    if letters(secret).len() >= MIN_LETTERS {
        return memmem::find_iter(bytes, secret).map(|at| at..at + secret.len()).collect();
    }
    let mut places = Vec::new();
    for spelling in spellings_of_short(secret) {
        places.extend(words_at(bytes, &spelling).into_iter().map(|at| at..at + spelling.len()));
    }
    places
}

/// Places that overlap or touch become one.
fn hidden_at(bytes: &[u8], mut places: Vec<Range<usize>>) -> Vec<u8> {
    places.sort_by_key(|place| place.start);
    let mut result = Vec::new();
    let mut at = 0;
    for place in places {
        if result.is_empty() || at < place.start {
            result.extend(&bytes[at..place.start]);
            result.extend(HIDDEN.bytes());
        }
        at = at.max(place.end);
    }
    result.extend(&bytes[at..]);
    result
}

/// Whether `shown` is the original with nothing but its secrets cut out, and all of each.
pub(super) fn check_cuts(original: &str, shown: &str, secrets: &[String]) -> Result<(), String> {
    let pieces = Vec::from_iter(shown.split(HIDDEN));
    let verdict = if original.starts_with(pieces[0]) {
        check_cuts_from(original, pieces[0].len(), &pieces[1..], secrets)
    } else {
        Err(CHANGED.to_owned())
    };
    verdict.map_err(|problem| format!("{problem}: {:.200}", shown.trim_start()))
}

/// A cut begins at `at`, and each of the `pieces` follows one.
fn check_cuts_from(
    original: &str,
    at: usize,
    pieces: &[&str],
    secrets: &[String],
) -> Result<(), String> {
    let Some((piece, later)) = pieces.split_first() else {
        return if at == original.len() { Ok(()) } else { Err(CHANGED.to_owned()) };
    };
    let lengths = if later.is_empty() {
        Vec::from_iter(original[at..].strip_suffix(piece).map(str::len))
    } else {
        Vec::from_iter(original[at..].match_indices(piece).map(|(length, _)| length))
    };
    let ends_secret = |&end: &usize| {
        let start = original.floor_char_boundary(at.saturating_sub(SHARED));
        let around = &original[start..original.ceil_char_boundary(end + SHARED)];
        end > at && first_held(around.as_bytes(), secrets).is_some()
    };
    let mut first_problem = None;
    for end in lengths.into_iter().map(|length| at + length).filter(ends_secret).take(MAX_ENDS) {
        let verdict = check_gap(&original[at..end], secrets)
            .and_then(|()| check_cuts_from(original, end + piece.len(), later, secrets));
        let Err(problem) = verdict else { return Ok(()) };
        first_problem.get_or_insert(problem);
    }
    Err(first_problem.unwrap_or(CHANGED.to_owned()))
}

/// What is cut out must be no more than secrets, and no less if they are only respelled.
fn check_gap(gap: &str, secrets: &[String]) -> Result<(), String> {
    let texts = Readings::of(gap.as_bytes()).whole;
    let secrets = Vec::from_iter(secrets.iter().map(|it| letters(it)).filter(|it| !it.is_empty()));
    let places = |text: &String| -> Vec<Range<usize>> {
        let of = |secret: &String| {
            Vec::from_iter(text.match_indices(secret).map(|(at, it)| at..at + it.len()))
        };
        secrets.iter().flat_map(of).collect()
    };
    let in_ascii = ascii_letters(gap.as_bytes());
    if texts
        .iter()
        .chain([&in_ascii])
        .any(|text| hidden_at(text.as_bytes(), places(text)) == HIDDEN.as_bytes())
    {
        return Ok(());
    }
    let is_part =
        |text: &String| text.len() >= MIN_LETTERS && secrets.iter().any(|it| it.contains(text));
    if texts.iter().any(is_part) {
        return Err(format!("only a part of a secret was hidden, {gap:.200}"));
    }
    if texts.iter().any(|text| !places(text).is_empty()) {
        return Err(format!("more than a secret was hidden in {gap:.200}"));
    }
    Ok(())
}
