//! What the agent has been told, and by whom (ZON-2), and what it holds only by reference (ZON-4).

mod references;

use std::sync::Mutex;

use super::answer::{Delivery, Details};
use super::error::ToolError;
use crate::policy::{Origin, Sources};
use crate::sync::locked;
use references::References;

/// The one way by which content reaches the agent. Sources only grow: nothing makes a model forget.
pub(super) struct SourceTracker {
    has_reader: bool,
    actor: Mutex<Sources>,
    reader: Mutex<Sources>,
    references: Mutex<References>,
}

/// Bytes, and where they can have come from.
#[derive(Clone)]
pub(super) struct Content {
    pub(super) bytes: Vec<u8>,
    pub(super) sources: Sources,
    pub(super) details: Details,
}

impl SourceTracker {
    /// `capacity` is the memory for references.
    pub(super) fn new(has_reader: bool, capacity: usize) -> Self {
        Self {
            has_reader,
            actor: Mutex::default(),
            reader: Mutex::default(),
            references: Mutex::new(References::new(capacity)),
        }
    }

    /// All that can have influenced the actor.
    pub(super) fn of_actor(&self) -> Sources {
        locked(&self.actor).clone()
    }

    /// The actor has learnt something of this origin, though it got no content.
    pub(super) fn tell_actor_of(&self, origin: &Origin) {
        locked(&self.actor).add(&Sources::of(origin));
    }

    /// Gives content to the actor. With a reader, it gets only a reference.
    pub(super) fn hand_over(&self, content: Content) -> Result<Delivery, ToolError> {
        if self.has_reader {
            return self.keep(content);
        }
        locked(&self.actor).add(&content.sources);
        Ok(content.shown())
    }

    pub(super) fn show_reader(&self, reference: &str) -> Result<Delivery, ToolError> {
        let content = self.referenced(reference)?;
        locked(&self.reader).add(&content.sources);
        Ok(content.shown())
    }

    /// What a reader makes may come from anything that it has read, whatever it says.
    pub(super) fn keep_from_reader(&self, text: String) -> Result<Delivery, ToolError> {
        let sources = locked(&self.reader).clone();
        self.keep(Content::plain(text.into_bytes(), sources))
    }

    pub(super) fn referenced(&self, name: &str) -> Result<Content, ToolError> {
        locked(&self.references).get(name)
    }

    /// Zero if there is no such reference.
    pub(super) fn reference_size(&self, name: &str) -> usize {
        locked(&self.references).size(name)
    }

    fn keep(&self, content: Content) -> Result<Delivery, ToolError> {
        let name = locked(&self.references).keep(content)?;
        Ok(Delivery::Reference { r#ref: name })
    }
}

impl Content {
    pub(super) fn plain(bytes: Vec<u8>, sources: Sources) -> Self {
        Self { bytes, sources, details: Details::None {} }
    }

    fn shown(self) -> Delivery {
        Delivery::Shown { details: self.details, body: self.bytes.into() }
    }
}
