//! Folds characters beyond ASCII, so that case, width, normal form, accents and separators do not
//! matter. Each is folded by itself, so a value folds alike wherever it stands.

use std::sync::OnceLock;

use encoding_rs::WINDOWS_1252;
use icu_normalizer::DecomposingNormalizerBorrowed;
use icu_properties::props::{
    BinaryProperty, CanonicalCombiningClass, DefaultIgnorableCodePoint, EnumeratedProperty,
    GeneralCategory,
};

use super::escapes::Decoded;

const BLOCK: usize = 128;
const BLOCKS: usize = (char::MAX as usize + 1) / BLOCK;

/// The first character that is not ASCII, folded.
pub(super) fn first_folded(bytes: &[u8]) -> Option<Decoded> {
    let start = bytes.iter().position(|byte| !byte.is_ascii())?;
    let (character, length) = first_character(&bytes[start..]);
    Some(Decoded { source: start..start + length, text: cached_fold(character).as_bytes().into() })
}

/// The same, in case a text in Windows-1252 is UTF-8 by accident, as `ß` and a dash together are.
/// A character that is followed by another keeps its meaning, because that is no accident.
pub(super) fn first_folded_as_legacy(bytes: &[u8]) -> Option<Decoded> {
    let mut decoded = first_folded(bytes)?;
    if utf8_character(&bytes[decoded.source.end..]).is_none() {
        let source = &bytes[decoded.source.clone()];
        let folded = source.iter().flat_map(|&byte| cached_fold(legacy_character(byte)).bytes());
        decoded.text = Vec::from_iter(folded).into();
    }
    Some(decoded)
}

/// Whether any bytes beyond ASCII are valid UTF-8.
pub(super) fn has_utf8(bytes: &[u8]) -> bool {
    bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii())
}

/// With its length. What is not UTF-8 is read as Windows-1252, which older software writes.
fn first_character(bytes: &[u8]) -> (char, usize) {
    match utf8_character(bytes) {
        Some(character) => (character, character.len_utf8()),
        None => (legacy_character(bytes[0]), 1),
    }
}

/// The character beyond ASCII that these bytes begin with.
fn utf8_character(bytes: &[u8]) -> Option<char> {
    let length = bytes.first()?.leading_ones() as usize;
    str::from_utf8(bytes.get(..length)?).ok()?.chars().next()
}

fn legacy_character(byte: u8) -> char {
    static LEGACY: OnceLock<Vec<char>> = OnceLock::new();
    let legacy = LEGACY.get_or_init(|| {
        WINDOWS_1252.decode_without_bom_handling(&Vec::from_iter(0..=u8::MAX)).0.chars().collect()
    });
    legacy[usize::from(byte)]
}

/// Folding is slow, so each block of characters is folded once, when a text first has one of them.
fn cached_fold(character: char) -> &'static str {
    static FOLDED: [OnceLock<Box<[Box<str>]>>; BLOCKS] = [const { OnceLock::new() }; BLOCKS];
    let block = character as usize / BLOCK;
    let folded = FOLDED[block].get_or_init(|| {
        let characters = (block * BLOCK..).take(BLOCK).map(|code| char::from_u32(code as u32));
        characters.map(|character| character.map(fold).unwrap_or_default().into()).collect()
    });
    &folded[character as usize % BLOCK]
}

fn fold(character: char) -> String {
    if let Some(digit) = decimal_digit(character) {
        return digit.to_string();
    }
    let nfkd = DecomposingNormalizerBorrowed::new_nfkd();
    // By way of upper case, `ß` meets `ss`, `ς` meets `σ`, and `ı` meets `i`.
    let caseless = nfkd
        .normalize_iter([character].into_iter())
        .flat_map(char::to_lowercase)
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase);
    nfkd.normalize_iter(caseless).filter(|&part| is_letter_or_digit(part)).collect()
}

/// Unicode gives each script's digits as a run from 0 to 9.
fn decimal_digit(character: char) -> Option<usize> {
    let is_digit =
        |&other: &char| GeneralCategory::for_char(other) == GeneralCategory::DecimalNumber;
    let run = ('\0'..=character).rev().take_while(is_digit).count();
    Some(run.checked_sub(1)? % 10)
}

/// Not an accent, whose order a normal form may change, and nothing invisible.
fn is_letter_or_digit(character: char) -> bool {
    character.is_alphanumeric()
        && CanonicalCombiningClass::for_char(character) == CanonicalCombiningClass::NotReordered
        && !DefaultIgnorableCodePoint::for_char(character)
}
