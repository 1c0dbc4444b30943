//! The `--accept` file: regressions that are meant, each with its digest and its reason.

use std::fmt::Write;
use std::path::Path;

use egress_gateway::host::Host;
use egress_gateway::os::Os;
use egress_gateway::yaml::{Node, Problem, Source};

use super::model::{Change, Kind};

pub(super) struct Acceptances {
    source: Source,
    list: Vec<Acceptance>,
}

struct Acceptance {
    kind: Kind,
    id: String,
    /// Of the changes that it was written for. It excuses no other.
    digests: Vec<String>,
    reason: String,
    /// The id in the file, for a warning to point at.
    place: Node,
}

impl Acceptances {
    pub(super) fn read(path: &Path) -> Result<Self, String> {
        let source = Source::from_file(path, Os::default().read_file(path))
            .map_err(|error| format!("error: {error}"))?;
        let read = || {
            let mut list = Vec::new();
            for document in source.documents()? {
                list.extend(document.read_items(Acceptance::read)?.into_iter().flatten());
            }
            Ok(list)
        };
        let list = read().map_err(|problem: Problem| problem.to_error(&source))?;
        Ok(Self { source, list })
    }

    /// Returns a warning for each entry that excuses nothing.
    pub(super) fn apply(&self, changes: &mut [Change]) -> Vec<String> {
        let problems = self.list.iter().filter_map(|acceptance| acceptance.apply(changes).err());
        problems.map(|problem| problem.to_warning(&self.source)).collect()
    }
}

impl Acceptance {
    fn read(entry: &Node) -> Result<Vec<Self>, Problem> {
        let fields = entry.fields(&["change", "id", "digest", "reason"])?;
        let kinds = Vec::from_iter(
            Kind::ALL
                .iter()
                .filter(|(kind, ..)| *kind != Kind::Fixed)
                .map(|&(kind, name, _)| (name, kind)),
        );
        let change = fields.require("change")?;
        let kind = change.choice("a kind of regression", &kinds)?;
        if kind == Kind::NothingPassed {
            let problem = change.problem("a run in which nothing passed cannot be accepted");
            return Err(problem.hint("remove this entry, and add a case that the subject can run"));
        }
        let reason = fields.require("reason")?;
        if reason.text()?.trim().is_empty() {
            return Err(reason.problem("say why this regression is meant"));
        }
        let digests = fields.read_list("digest", |node| node.text().map(str::to_owned))?;
        fields.require("id")?.read_items(|id| {
            Ok(Self {
                kind,
                id: id.text()?.to_owned(),
                digests: digests.clone(),
                reason: reason.text()?.trim().to_owned(),
                place: id.clone(),
            })
        })
    }

    fn apply(&self, changes: &mut [Change]) -> Result<(), Problem> {
        let mut is_used = false;
        let mut others = Vec::new();
        for change in changes.iter_mut().filter(|change| self.names(change)) {
            if self.digests.contains(&change.digest) {
                change.accepted = Some(self.reason.clone());
                is_used = true;
            } else {
                others.push(change.digest.as_str());
            }
        }
        if is_used {
            return Ok(());
        }
        if others.is_empty() {
            let kind = self.kind.name();
            return Err(self.place.problem(format!("there is no such `{kind}` to accept")));
        }
        let message = if self.digests.is_empty() {
            "this entry has no `digest`, so it excuses nothing"
        } else {
            "this entry was written for another change, so it excuses nothing"
        };
        let hint = format!("if the present change is meant, write `digest: {}`", list(&others));
        Err(self.place.problem(message).hint(hint))
    }

    /// A scenario's id stands for all its cases.
    fn names(&self, change: &Change) -> bool {
        let rest = change.id.strip_prefix(&self.id);
        change.kind == self.kind
            && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
    }
}

/// What would accept each open regression, but for the reason. A scenario's cases share an entry.
pub(super) fn entries(changes: &[Change]) -> String {
    fn scenario(change: &Change) -> &str {
        change.id.split('[').next().unwrap_or_default()
    }
    let is_open = |change: &&Change| change.blocks() && change.kind != Kind::NothingPassed;
    let open = Vec::from_iter(changes.iter().filter(is_open));
    let mut text = String::new();
    for group in open.chunk_by(|one, next| one.kind == next.kind && scenario(one) == scenario(next))
    {
        let id = if let [only] = group { &only.id } else { scenario(group[0]) };
        let digests = Vec::from_iter(group.iter().map(|change| change.digest.as_str()));
        let _ = writeln!(
            text,
            "- {{ change: {}, id: {}, digest: {}, reason: \"\" }}",
            group[0].kind.name(),
            yaml_string(id),
            list(&digests)
        );
    }
    text
}

fn list(digests: &[&str]) -> String {
    match digests {
        [only] => (*only).to_owned(),
        several => format!("[{}]", several.join(", ")),
    }
}

/// It reads back as the same text, and steers no terminal.
fn yaml_string(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        ' '..='~' => c.to_string(),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(escape)))
}
