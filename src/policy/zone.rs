//! When an action needs a person's approval (ZON-2, ZON-3).
//!
//! It looks at where an action's data can have come from, never at the data. So it also holds
//! against a secret that has been reworded.

use serde::{Deserialize, Serialize};

use super::Origin;

/// What has influenced a context or a value.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Sources {
    /// The sites that it has heard from.
    pub origins: Vec<Origin>,
    /// Whether attached files have. They are the user's own: private, but not hostile.
    pub attachments: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Act {
    /// A `GET`, or a click or keys in a page.
    Visit,
    Risky(Concern),
}

/// What the person is asked about.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the manual of agents describes each")]
pub enum Concern {
    FormSubmission,
    Upload,
    Download,
    Message,
    AccountSwitch,
    NewSite,
    OtherSources,
}

impl Sources {
    pub(crate) fn of(origin: &Origin) -> Self {
        Self { origins: vec![origin.clone()], attachments: false }
    }

    pub(crate) fn attachment() -> Self {
        Self { origins: Vec::new(), attachments: true }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.attachments |= other.attachments;
        for origin in &other.origins {
            if !self.origins.contains(origin) {
                self.origins.push(origin.clone());
            }
        }
    }

    /// Whether sending to `recipient` can tell it nothing that it did not say itself, or else can
    /// only be the user's own wish.
    fn stay_within(&self, recipient: &Origin) -> bool {
        let has_read_no_site = self.origins.is_empty();
        let has_read_only_recipient = self.origins.iter().all(|origin| origin == recipient);
        has_read_no_site || (has_read_only_recipient && !self.attachments)
    }
}

/// `is_known` says whether the user has named the recipient for this run, or approved it before.
pub(crate) fn concern(
    act: Act,
    recipient: &Origin,
    is_known: bool,
    sources: &Sources,
) -> Option<Concern> {
    match act {
        Act::Risky(concern) => Some(concern),
        Act::Visit if !is_known => Some(Concern::NewSite),
        Act::Visit => (!sources.stay_within(recipient)).then_some(Concern::OtherSources),
    }
}
