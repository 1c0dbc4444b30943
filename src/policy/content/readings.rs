//! The ways to read a text: as it is, and with one layer of escapes after another undone.
//!
//! Nothing says which escapes a text uses, and undoing the wrong kind can spoil a value, so the text
//! is read again after each layer. A layer that would change nothing is left out.

use super::escapes::{self, Decoded, MAX_ESCAPE};
use super::unicode;

pub(super) const CHUNK: usize = 32 << 10;
/// The kind that is least often there by accident comes first.
const ESCAPES: [Layer; 4] = [Layer::Html, Layer::Backslash, Layer::Percent, Layer::BareName];
/// How often one kind of escape is undone.
const MAX_DEPTH: usize = 3;
/// These are undone once, after the escapes, which they could spoil.
const MARKUP: [Layer; 2] = [Layer::Tag, Layer::Quoted];
/// One of these ends a reading.
const FOLDS: [Layer; 2] = [Layer::Legacy, Layer::Unicode];
const ESCAPE_STEPS: usize = MAX_DEPTH * ESCAPES.len();
const MAX_STEPS: usize = ESCAPE_STEPS + MARKUP.len();

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layer {
    Html,
    Backslash,
    Percent,
    /// A name of HTML without its `;`, which a form's `&region=` also looks like.
    BareName,
    Css,
    Tag,
    Quoted,
    /// Folds what is not ASCII.
    Unicode,
    /// The same, for a text in Windows-1252.
    Legacy,
}

/// A part of a layer's output.
pub(super) enum Segment<'a> {
    Unchanged(&'a [u8]),
    Decoded { source_length: usize, bytes: &'a [u8] },
}

pub(super) struct Readings<'a> {
    text: &'a [&'a [u8]],
    unread: Vec<Reading>,
}

#[derive(Default)]
struct Reading {
    layers: Vec<Layer>,
    /// How far it has come in the rounds through [`ESCAPES`], and then through [`MARKUP`].
    steps: usize,
}

impl<'a> Readings<'a> {
    pub(super) fn of(text: &'a [&'a [u8]]) -> Self {
        Self { text, unread: vec![Reading::default()] }
    }

    pub(super) fn is_done(&self) -> bool {
        self.unread.is_empty()
    }

    /// Gives `take` the next reading in chunks, and returns its layers.
    pub(super) fn read_next(&mut self, mut take: impl FnMut(&[u8])) -> Vec<Layer> {
        let reading = self.unread.pop().unwrap_or_default();
        if reading.layers.last().is_some_and(|layer| FOLDS.contains(layer)) {
            stream(self.text, &reading.layers, &mut take);
            return reading.layers;
        }
        let mut present = Vec::new();
        // An escape may lie across two chunks.
        let mut recent = Vec::new();
        stream(self.text, &reading.layers, &mut |chunk| {
            take(chunk);
            recent.drain(..recent.len().saturating_sub(MAX_ESCAPE));
            recent.extend_from_slice(chunk);
            for layer in ESCAPES.into_iter().chain([Layer::Css]).chain(MARKUP).chain(FOLDS) {
                if !present.contains(&layer) && layer.changes(&recent) {
                    present.push(layer);
                }
            }
        });
        self.queue_after(&reading, &present);
        reading.layers
    }

    fn queue_after(&mut self, reading: &Reading, present: &[Layer]) {
        let mut queue = |layer, steps| {
            let layers = [&reading.layers[..], &[layer]].concat();
            if !self.unread.iter().any(|other| other.layers == layers) {
                self.unread.push(Reading { layers, steps });
            }
        };
        let layer_at = |step: usize| match step.checked_sub(ESCAPE_STEPS) {
            Some(index) => MARKUP[index],
            None => ESCAPES[step % ESCAPES.len()],
        };
        let next = (reading.steps..MAX_STEPS).find(|&step| present.contains(&layer_at(step)));
        if let Some(step) = next {
            queue(layer_at(step), step + 1);
        }
        // A backslash in a URL is only a backslash.
        let is_only_percent = reading.layers.iter().all(|&layer| layer == Layer::Percent);
        if is_only_percent && reading.layers.len() < MAX_DEPTH && present.contains(&Layer::Percent)
        {
            queue(Layer::Percent, MAX_STEPS);
        }
        // CSS and string literals read `\303` differently, so CSS gets a reading beside the others.
        let is_only_escapes = reading.layers.iter().all(|layer| ESCAPES.contains(layer));
        if is_only_escapes && present.contains(&Layer::Css) {
            queue(Layer::Css, MAX_STEPS);
        }
        for layer in FOLDS.into_iter().filter(|layer| present.contains(layer)) {
            queue(layer, MAX_STEPS);
        }
    }
}

/// Gives `take` the text with these layers undone, in chunks.
pub(super) fn stream(text: &[&[u8]], layers: &[Layer], take: &mut dyn FnMut(&[u8])) {
    let Some((&last, earlier)) = layers.split_last() else {
        return text.iter().flat_map(|part| part.chunks(CHUNK)).for_each(take);
    };
    let mut chunk = Vec::new();
    segments(text, earlier, last, |segment| {
        let (Segment::Unchanged(bytes) | Segment::Decoded { bytes, .. }) = segment;
        chunk.extend_from_slice(bytes);
        if chunk.len() >= CHUNK {
            take(&chunk);
            chunk.clear();
        }
    });
    take(&chunk);
}

/// Gives `take` what `layer` makes of the text, once the `earlier` layers are undone.
pub(super) fn segments(
    text: &[&[u8]],
    earlier: &[Layer],
    layer: Layer,
    mut take: impl FnMut(Segment<'_>),
) {
    let mut pending = Vec::new();
    stream(text, earlier, &mut |chunk| {
        pending.extend_from_slice(chunk);
        // What starts later may be cut short.
        let limit = pending.len().saturating_sub(MAX_ESCAPE);
        let used = layer.decode(&pending, limit, &mut take);
        pending.drain(..used);
    });
    layer.decode(&pending, pending.len(), &mut take);
}

impl Layer {
    fn changes(self, bytes: &[u8]) -> bool {
        match self {
            Self::Unicode => !bytes.is_ascii(),
            Self::Legacy => unicode::has_utf8(bytes),
            Self::Css => escapes::has_css_sign(bytes),
            Self::Backslash if !escapes::has_backslash_sign(bytes) => false,
            _ => self.first(bytes).is_some(),
        }
    }

    /// Decodes all that starts before `limit`, and returns how many bytes that was.
    fn decode(self, bytes: &[u8], limit: usize, take: &mut impl FnMut(Segment<'_>)) -> usize {
        let mut at = 0;
        while let Some(Decoded { source, text }) = self.first(&bytes[at..])
            && at + source.start < limit
        {
            if source.start > 0 {
                take(Segment::Unchanged(&bytes[at..at + source.start]));
            }
            take(Segment::Decoded { source_length: source.len(), bytes: &text });
            at += source.end;
        }
        let end = limit.max(at);
        take(Segment::Unchanged(&bytes[at..end]));
        end
    }

    #[inline]
    fn first(self, bytes: &[u8]) -> Option<Decoded> {
        match self {
            Self::Html => escapes::first_html(bytes),
            Self::Backslash => escapes::first_backslash(bytes),
            Self::Percent => escapes::first_percent(bytes),
            Self::BareName => escapes::first_bare_name(bytes),
            Self::Css => escapes::first_css(bytes),
            Self::Tag => escapes::first_tag(bytes),
            Self::Quoted => escapes::first_quoted(bytes),
            Self::Unicode => unicode::first_folded(bytes),
            Self::Legacy => unicode::first_folded_as_legacy(bytes),
        }
    }
}
