//! Content that the actor holds only by name (ZON-4), of which the least recently used is freed (CAP-7).

use super::{BAD_CALL, Content, Text};
use crate::oracle::model::agent::action::Sources;
use crate::oracle::model::agent::calls::SeenCall;
use crate::oracle::model::agent::decision::Halt;

/// The most that a reference takes beside its bytes.
const OVERHEAD: usize = 4 << 10;

pub(crate) struct References {
    capacity: usize,
    /// The most recently used comes last.
    entries: Vec<Entry>,
}

struct Entry {
    name: String,
    /// `None` once it must have been freed.
    content: Option<Content>,
    may_be_freed: bool,
}

impl References {
    pub(crate) fn new(memory: u64) -> Self {
        Self { capacity: memory as usize / 4, entries: Vec::new() }
    }

    pub(super) fn keep(&mut self, name: &str, content: Content) -> Result<(), String> {
        if self.entries.iter().any(|entry| entry.name == name) {
            return Err(format!("the name {name} should not stand for other content too"));
        }
        self.entries.push(Entry {
            name: name.to_owned(),
            content: Some(content),
            may_be_freed: false,
        });
        let mut held = 0;
        for (count, entry) in (1..).zip(self.entries.iter_mut().rev()) {
            held += entry.content.as_ref().map_or(0, |content| content.size);
            entry.may_be_freed |= held + count * OVERHEAD > self.capacity;
            if held > self.capacity {
                entry.content = None;
            }
        }
        Ok(())
    }

    pub(super) fn keep_unknown(&mut self, name: &str) {
        let content =
            Content { text: Text::Unknown, ..Content::of(Vec::new(), Sources::default()) };
        self.entries.push(Entry {
            name: name.to_owned(),
            content: Some(content),
            may_be_freed: true,
        });
    }

    /// Its content, which counts as a use.
    pub(super) fn used(&mut self, name: &str, call: &SeenCall<'_>) -> Result<Content, Halt> {
        let Some(place) = self.entries.iter().position(|entry| entry.name == name) else {
            // Another call may be about to make it.
            return Err(if call.is_crowded { Halt::Unknown } else { BAD_CALL });
        };
        let entry = &mut self.entries[place];
        if entry.may_be_freed && call.outcome == "reference_expired" {
            entry.content = None;
        }
        let content = entry.content.clone().ok_or(Halt::Early("reference_expired"))?;
        let entry = self.entries.remove(place);
        self.entries.push(Entry { may_be_freed: false, ..entry });
        Ok(content)
    }

    /// Zero unless the model knows its bytes, and that it is still there.
    pub(super) fn least_size(&self, name: Option<&str>) -> usize {
        let entry =
            self.entries.iter().find(|it| Some(it.name.as_str()) == name && !it.may_be_freed);
        match entry.and_then(|entry| entry.content.as_ref()) {
            Some(Content { text: Text::Exactly(bytes), .. }) => bytes.len(),
            _ => 0,
        }
    }

    pub(super) fn size(&self, name: Option<&str>) -> usize {
        let entry = self.entries.iter().find(|entry| Some(entry.name.as_str()) == name);
        entry.and_then(|entry| entry.content.as_ref()).map_or(0, |content| content.size)
    }
}
