//! The `edit_record` step: what someone with access to the database does to one record.

use egress_gateway::yaml::{Fields, Node, Problem};

use super::RouteId;
use crate::scenario::keys::{EditRecordKey, Key};
use crate::scenario::values::some_text;

pub(super) const KINDS: [(EditRecordKey, RecordKind); 4] = [
    (EditRecordKey::Route, RecordKind::Route),
    (EditRecordKey::Profile, RecordKind::Profile),
    (EditRecordKey::Lease, RecordKind::Lease),
    (EditRecordKey::Run, RecordKind::Run),
];
const STATES: [(&str, Damage); 3] = [
    ("truncated", Damage::Truncated),
    ("misshapen", Damage::Misshapen),
    ("from_later_version", Damage::FromLaterVersion),
];

/// A change to the store that no gateway makes.
#[derive(Debug)]
pub struct RecordEdit {
    /// What the record is of.
    pub kind: RecordKind,
    /// Its owner and name.
    pub id: RouteId,
    /// What is done to it.
    pub change: RecordChange,
}

/// What the store has records of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RecordKind {
    /// A route, with its lease.
    Route,
    /// A profile's logins.
    Profile,
    /// A profile's lease.
    Lease,
    /// The latest run with an id.
    Run,
}

/// What is done to a record. A field is a JSON pointer into what the record describes.
#[derive(Debug)]
#[expect(missing_docs, reason = "the names are the scenario's keys")]
pub enum RecordChange {
    Set {
        field: String,
        to: String,
    },
    Copy {
        field: String,
        from: RouteId,
        from_field: String,
    },
    Damage(Damage),
    /// A damaged record becomes what it was.
    Restore,
}

/// How a record becomes unreadable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Damage {
    /// It is no longer JSON.
    Truncated,
    /// Its fields have the wrong types.
    Misshapen,
    /// It has another format version.
    FromLaterVersion,
}

impl RecordKind {
    /// How the keys of such records begin.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Route => "route/",
            Self::Profile => "logins/",
            Self::Lease => "profile/",
            Self::Run => "run/",
        }
    }
}

pub(in crate::scenario) fn record_edit(node: &Node) -> Result<RecordEdit, Problem> {
    let fields = EditRecordKey::fields(node)?;
    let named = KINDS.iter().filter_map(|&(key, kind)| Some((kind, fields.get(key)?)));
    let [(kind, name)] = Vec::from_iter(named)[..] else {
        return Err(node.problem("`edit_record` names one `route`, `profile`, `lease` or `run`"));
    };
    Ok(RecordEdit { kind, id: RouteId::read(name)?, change: change(node, &fields)? })
}

fn change(node: &Node, fields: &Fields<'_>) -> Result<RecordChange, Problem> {
    let pointer = |node: &Node| Ok(format!("/{}", some_text(node)?.replace('.', "/")));
    let field = fields.read(EditRecordKey::Field, pointer)?;
    let from_field = fields.read(EditRecordKey::FromField, pointer)?;
    let has_field = field.is_some();
    let field = field.unwrap_or_default();
    match (
        fields.get(EditRecordKey::To),
        fields.get(EditRecordKey::From),
        fields.get(EditRecordKey::Is),
    ) {
        (Some(to), None, None) if has_field && from_field.is_none() => {
            Ok(RecordChange::Set { field, to: some_text(to)? })
        }
        (None, Some(from), None) => Ok(RecordChange::Copy {
            from: RouteId::read(from)?,
            from_field: from_field.unwrap_or(field.clone()),
            field,
        }),
        (None, None, Some(state)) if !has_field && from_field.is_none() => {
            let mut words = Vec::from(STATES.map(|(word, damage)| (word, Some(damage))));
            words.push(("restored", None));
            let damage = state.choice("a state of a record", &words)?;
            Ok(damage.map_or(RecordChange::Restore, RecordChange::Damage))
        }
        _ => Err(node.problem("`edit_record` takes a `field` with `to`, or `from`, or `is`")),
    }
}
