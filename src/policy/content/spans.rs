//! The places at which values were found, and the way back from a reading to the text itself.

use std::ops::Range;

use super::readings::{Layer, Segment, segments, stream};
use super::scanner::is_kept;

/// Ranges of bytes, none of them empty.
#[derive(Default)]
pub(super) struct Spans(Vec<Range<usize>>);

impl Spans {
    /// Joins it to the latest if the two overlap.
    pub(super) fn add(&mut self, range: Range<usize>) {
        match self.0.last_mut() {
            Some(last) if last.start <= range.start && range.start < last.end => {
                last.end = last.end.max(range.end);
            }
            _ => self.0.push(range),
        }
    }

    pub(super) fn add_all(&mut self, other: Self) {
        self.0.extend(other.0);
        self.sort();
    }

    /// From counts of the kept bytes of a reading to places in that reading.
    pub(super) fn trace_to_reading(&mut self, text: &[&[u8]], layers: &[Layer]) {
        if self.0.is_empty() {
            return;
        }
        self.sort();
        let mut tracer = Tracer::new(&mut self.0);
        stream(text, layers, &mut |chunk| {
            for &byte in chunk {
                tracer.pass(1, usize::from(is_kept(byte)));
            }
        });
    }

    /// From places in a reading to places in the text.
    pub(super) fn traced_to_source(mut self, text: &[&[u8]], layers: &[Layer]) -> Self {
        if self.0.is_empty() {
            return self;
        }
        for (depth, &layer) in layers.iter().enumerate().rev() {
            self.sort();
            let mut tracer = Tracer::new(&mut self.0);
            segments(text, &layers[..depth], layer, |segment| match segment {
                Segment::Unchanged(bytes) => bytes.iter().for_each(|_| tracer.pass(1, 1)),
                Segment::Decoded { source_length, bytes } => {
                    tracer.pass(source_length, bytes.len())
                }
            });
        }
        self
    }

    /// The start of the span that a cut at this place would part.
    pub(super) fn start_of_parted(&self, cut: usize) -> Option<usize> {
        self.0.iter().find(|span| span.start < cut && cut < span.end).map(|span| span.start)
    }

    /// The bytes with `replacement` in place of each run of spans. They must be in order.
    pub(super) fn replace(&self, bytes: &[u8], replacement: &[u8]) -> Vec<u8> {
        let mut replaced = Vec::with_capacity(bytes.len());
        let mut at = 0;
        for span in &self.0 {
            if at == 0 || at < span.start {
                replaced.extend_from_slice(&bytes[at..span.start]);
                replaced.extend_from_slice(replacement);
            }
            at = span.end;
        }
        replaced.extend_from_slice(&bytes[at..]);
        replaced
    }

    /// Puts them in order, and joins those that overlap.
    fn sort(&mut self) {
        self.0.sort_by_key(|span| span.start);
        self.0.dedup_by(|span, earlier| {
            let overlaps = span.start < earlier.end;
            if overlaps {
                earlier.end = earlier.end.max(span.end);
            }
            overlaps
        });
    }
}

/// Moves sorted spans of a layer's output to its input, as the layer runs.
struct Tracer<'a> {
    spans: &'a mut [Range<usize>],
    /// How many starts and ends have been moved.
    starts: usize,
    ends: usize,
    read: usize,
    written: usize,
}

impl<'a> Tracer<'a> {
    fn new(spans: &'a mut [Range<usize>]) -> Self {
        Self { spans, starts: 0, ends: 0, read: 0, written: 0 }
    }

    /// The layer has made `written` bytes of `read`. A span with any of those gets all of these.
    fn pass(&mut self, read: usize, written: usize) {
        self.written += written;
        while let Some(span) = self.spans.get_mut(self.starts)
            && span.start < self.written
        {
            span.start = self.read;
            self.starts += 1;
        }
        self.read += read;
        while let Some(span) = self.spans.get_mut(self.ends)
            && span.end <= self.written
        {
            span.end = self.read;
            self.ends += 1;
        }
    }
}
