//! The ids in `fixtures/requirements.yaml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

const CATALOGUE: &str = include_str!(concat!(env!("EGRESS_ROOT"), "/fixtures/requirements.yaml"));

/// By group, then by number.
pub(crate) static IDS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let promises: BTreeMap<&str, String> =
        serde_saphyr::from_str(CATALOGUE).expect("the built-in catalogue is valid");
    let mut ids: Vec<_> = promises.into_keys().collect();
    ids.sort_by_key(|id| id.split_once('-').map(|(group, number)| (group, number.len(), number)));
    ids
});
