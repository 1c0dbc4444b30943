//! Changes the store behind the gateways' backs, as someone with the database could.

use serde_json::Value;

use super::World;
use crate::scenario::{Damage, RecordChange, RecordEdit, RecordKind, RouteId};

const NO_RECORD: &str = "the store has no such record";

impl World {
    pub(super) fn edit_record(&self, edit: &RecordEdit) -> Result<(), String> {
        let key = self.key_of(edit.kind, &edit.id).ok_or(NO_RECORD)?;
        let described = described_part(edit.kind);
        match &edit.change {
            RecordChange::Set { field, to } => {
                self.replace(&key, &format!("{described}{field}"), |old| {
                    if old.is_string() {
                        Ok(to.as_str().into())
                    } else {
                        Err("that field holds no text")
                    }
                })
            }
            RecordChange::Copy { field, from, from_field } => {
                let from = self.key_of(edit.kind, from).ok_or(NO_RECORD)?;
                let copy = self.field(&from, &format!("{described}{from_field}"))?;
                self.replace(&key, &format!("{described}{field}"), |_| Ok(copy))
            }
            RecordChange::Damage(damage) => {
                let record = self.database.sound_record(&key).ok_or(NO_RECORD)?;
                self.database.damage(&key, damaged(record, *damage));
                Ok(())
            }
            RecordChange::Restore => {
                Ok(self.database.restore(&key).ok_or("that record is not damaged")?)
            }
        }
    }

    /// Puts one route's sealed secret, or the whole route, into another's record.
    pub(super) fn copy_secret(
        &self,
        from: &RouteId,
        to: &RouteId,
        with_route: bool,
    ) -> Result<(), &'static str> {
        let part = if with_route { "/content" } else { "/content/secret" };
        let key = |id| self.key_of(RecordKind::Route, id).unwrap_or_default();
        let copied = self
            .field(&key(from), part)
            .and_then(|copy| self.replace(&key(to), part, |_| Ok(copy)));
        copied.map_err(|_| "the store does not have both routes")
    }

    fn key_of(&self, kind: RecordKind, RouteId { owner, name }: &RouteId) -> Option<String> {
        match kind {
            RecordKind::Route | RecordKind::Profile | RecordKind::Lease => {
                Some(format!("{}{owner}/{name}", kind.prefix()))
            }
            RecordKind::Run => self.database.last_key_where(|record| {
                record["id"] == name.as_str() && record["owner"] == owner.as_str()
            }),
        }
    }

    fn field(&self, key: &str, pointer: &str) -> Result<Value, String> {
        let record = self.database.sound_record(key).ok_or(NO_RECORD)?;
        record.pointer(pointer).cloned().ok_or_else(|| no_such_field(&record, pointer))
    }

    fn replace(
        &self,
        key: &str,
        pointer: &str,
        new: impl FnOnce(&Value) -> Result<Value, &'static str>,
    ) -> Result<(), String> {
        let mut record = self.database.sound_record(key).ok_or(NO_RECORD)?;
        let Some(field) = record.pointer_mut(pointer) else {
            return Err(no_such_field(&record, pointer));
        };
        *field = new(field)?;
        self.database.overwrite(key, record);
        Ok(())
    }
}

/// Names the fields that there are where the pointer goes astray.
fn no_such_field(record: &Value, pointer: &str) -> String {
    let mut parents = pointer.rmatch_indices('/').map(|(end, _)| &pointer[..end]);
    let nearest = parents.find_map(|parent| record.pointer(parent)?.as_object());
    let names = Vec::from_iter(nearest.into_iter().flatten().map(|(name, _)| format!("`{name}`")));
    format!("the record has no such field; in its place it has {}", names.join(", "))
}

/// Where in its record the route, the profile or the run is.
fn described_part(kind: RecordKind) -> &'static str {
    match kind {
        RecordKind::Route => "/content",
        RecordKind::Profile => "/profile",
        RecordKind::Lease | RecordKind::Run => "",
    }
}

fn damaged(mut record: Value, damage: Damage) -> String {
    match damage {
        Damage::Truncated => {
            let mut text = record.to_string();
            text.pop();
            return text;
        }
        Damage::Misshapen => {
            let fields = record.as_object_mut().into_iter().flatten();
            for (_, value) in fields.filter(|(name, _)| *name != "format") {
                *value = 7.into();
            }
        }
        Damage::FromLaterVersion => record["format"] = 2.into(),
    }
    record.to_string()
}
