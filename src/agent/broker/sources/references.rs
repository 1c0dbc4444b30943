//! Content that the actor holds only by name (ZON-4). When they fill their share of memory, the
//! references that have gone unused the longest make room, so a long run never runs out (CAP-7).

use std::collections::BTreeMap;

use serde_json::json;

use super::Content;
use crate::agent::broker::error::{Limit, ToolError};
use crate::agent::json_size;

pub(super) struct References {
    capacity: usize,
    held: usize,
    /// A number is never given out twice, so an old name cannot stand for other content.
    last_number: u64,
    last_use: u64,
    entries: BTreeMap<u64, Entry>,
    /// The entries' numbers, by their last use.
    by_use: BTreeMap<u64, u64>,
}

struct Entry {
    content: Content,
    size: usize,
    used: u64,
}

impl References {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            capacity,
            held: 0,
            last_number: 0,
            last_use: 0,
            entries: BTreeMap::new(),
            by_use: BTreeMap::new(),
        }
    }

    /// Returns its name.
    pub(super) fn keep(&mut self, mut content: Content) -> Result<String, ToolError> {
        content.bytes.shrink_to_fit();
        let size = content.bytes.len()
            + json_size::held_size(&json!(content.details))
            + json_size::held_size(&json!(content.sources));
        if size > self.capacity {
            return Err(ToolError::TooLarge(Limit::References(self.capacity)));
        }
        while self.held + size > self.capacity
            && let Some((_, oldest)) = self.by_use.pop_first()
        {
            self.held -= self.entries.remove(&oldest).map_or(0, |entry| entry.size);
        }
        self.held += size;
        self.last_number += 1;
        self.last_use += 1;
        self.entries.insert(self.last_number, Entry { content, size, used: self.last_use });
        self.by_use.insert(self.last_use, self.last_number);
        Ok(format!("r{}", self.last_number))
    }

    /// Its content, which counts as a use.
    pub(super) fn get(&mut self, name: &str) -> Result<Content, ToolError> {
        let number =
            self.number(name).ok_or(ToolError::bad_call("This run has no such reference."))?;
        let expired = ToolError::ReferenceExpired(Limit::References(self.capacity));
        let entry = self.entries.get_mut(&number).ok_or(expired)?;
        self.by_use.remove(&entry.used);
        self.last_use += 1;
        entry.used = self.last_use;
        self.by_use.insert(entry.used, number);
        Ok(entry.content.clone())
    }

    /// Zero if there is no such reference.
    pub(super) fn size(&self, name: &str) -> usize {
        let entry = self.number(name).and_then(|number| self.entries.get(&number));
        entry.map_or(0, |entry| entry.size)
    }

    fn number(&self, name: &str) -> Option<u64> {
        let number = name.strip_prefix('r')?.parse().ok();
        number.filter(|number| (1..=self.last_number).contains(number))
    }
}
