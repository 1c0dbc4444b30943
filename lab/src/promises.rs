//! The promises in `fixtures/requirements.yaml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

const CATALOGUE: &str = include_str!(concat!(env!("EGRESS_ROOT"), "/fixtures/requirements.yaml"));

/// Each promise's text.
pub(crate) static TEXTS: LazyLock<BTreeMap<&str, String>> =
    LazyLock::new(|| serde_saphyr::from_str(CATALOGUE).expect("the built-in catalogue is valid"));

/// By group, then by number.
pub(crate) static IDS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let mut ids: Vec<_> = TEXTS.keys().copied().collect();
    ids.sort_by_key(|id| id.split_once('-').map(|(group, number)| (group, number.len(), number)));
    ids
});
