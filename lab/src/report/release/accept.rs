//! The `--accept` file: regressions that are meant, each with its reason.

use std::path::Path;

use egress_gateway::host::Host;
use egress_gateway::os::Os;
use egress_gateway::yaml::{Node, Problem, Source};

use super::model::{Change, Kind};

#[derive(Default)]
pub(super) struct Acceptances(Vec<Acceptance>);

struct Acceptance {
    kind: Kind,
    id: String,
    reason: String,
    /// For when it fits nothing.
    warning: String,
}

impl Acceptances {
    pub(super) fn read(path: &Path) -> Result<Self, String> {
        let source = Source::from_file(path, Os::default().read_file(path))
            .map_err(|error| format!("error: {error}"))?;
        let read = || {
            let lists = source
                .documents()?
                .into_iter()
                .map(|list| list.read_items(|entry| Acceptance::read(entry, &source)));
            Ok(lists.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().flatten().collect())
        };
        read().map(Self).map_err(|problem: Problem| problem.to_error(&source))
    }

    /// Returns a warning for each entry that fits nothing.
    pub(super) fn apply(self, changes: &mut [Change]) -> Vec<String> {
        let mut warnings = Vec::new();
        for Acceptance { kind, id, reason, warning } in self.0 {
            // A scenario's id stands for all its cases.
            let fits = |change: &&mut Change| {
                change.kind == kind
                    && change
                        .id
                        .strip_prefix(&id)
                        .is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
            };
            let count = changes
                .iter_mut()
                .filter(fits)
                .map(|change| change.accepted = Some(reason.clone()))
                .count();
            warnings.extend((count == 0).then_some(warning));
        }
        warnings
    }
}

impl Acceptance {
    fn read(entry: &Node, source: &Source) -> Result<Vec<Self>, Problem> {
        let fields = entry.fields(&["change", "id", "reason"])?;
        let kinds = Vec::from_iter(
            Kind::ALL
                .iter()
                .filter(|(kind, ..)| *kind != Kind::Fixed)
                .map(|&(kind, name, _)| (name, kind)),
        );
        let (kind, reason) = (
            fields.require("change")?.choice("a kind of regression", &kinds)?,
            fields.require("reason")?,
        );
        if reason.text()?.trim().is_empty() {
            return Err(reason.problem("say why this regression is meant"));
        }
        fields.require("id")?.read_items(|id| {
            let warning = id
                .problem(format!("there is no such `{}` to accept", kind.name()))
                .to_warning(source);
            Ok(Self {
                kind,
                id: id.text()?.to_owned(),
                reason: reason.text()?.trim().to_owned(),
                warning,
            })
        })
    }
}
