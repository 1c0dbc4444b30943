//! Typed records in a store. Each carries its format version, and changes only by compare-and-swap.

use std::io;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::host::{Host, Store, System};

const FORMAT: u32 = 1;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(4);
const MAX_UNKNOWN_OUTCOMES: usize = 3;

pub(crate) struct Records<H: Host> {
    host: H,
    store: <H::System as System>::Store,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    /// A write may have happened all the same (LEA-6).
    #[error("The store is out of reach ({0}). Check it, then try again.")]
    Unreachable(io::Error),
    #[error("The store cannot be used ({0}). Check `store` under `runs`.")]
    Misconfigured(io::Error),
    #[error(
        "The store holds a record of format {0}, which a later version wrote. Upgrade this gateway."
    )]
    Newer(u32),
    #[error(
        "The store holds a damaged record, {0} ({1}). Restore it from a backup, or delete that row."
    )]
    Damaged(String, serde_json::Error),
}

#[derive(Deserialize, Serialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    record: T,
}

impl<H: Host> Records<H> {
    pub(crate) fn new(host: H, store: <H::System as System>::Store) -> Self {
        Self { host, store }
    }

    /// The default if nothing was ever written.
    pub(crate) async fn read<T: DeserializeOwned + Default>(
        &self,
        key: &str,
    ) -> Result<T, StoreError> {
        decode(key, self.with_timeout(self.store.read(key)).await?.value.as_deref())
    }

    /// From the last key.
    pub(crate) async fn list<T: DeserializeOwned + Default>(
        &self,
        prefix: &str,
        most: u32,
    ) -> Result<Vec<T>, StoreError> {
        let values = self.with_timeout(self.store.list(prefix, most)).await?;
        values.iter().map(|(key, value)| decode(key, Some(value))).collect()
    }

    /// Applies `change`, which is told the store's time, and returns the record as it was written.
    ///
    /// A write of unknown outcome is settled by reading and writing again, so `change` must be
    /// harmless on a record that it has changed already.
    pub(crate) async fn update<T, E>(
        &self,
        key: &str,
        change: impl Fn(&mut T, Duration) -> Result<(), E>,
    ) -> Result<T, E>
    where
        T: DeserializeOwned + Serialize + Default,
        E: From<StoreError>,
    {
        let mut unknown_outcomes = 0;
        loop {
            let reading = self.with_timeout(self.store.read(key)).await?;
            let mut record = decode(key, reading.value.as_deref())?;
            change(&mut record, reading.now)?;
            let value = serde_json::to_string(&Versioned { format: FORMAT, record: &record })
                .expect("every record can be JSON");
            match self.with_timeout(self.store.swap(key, reading.version, &value)).await {
                Ok(true) => return Ok(record),
                Ok(false) => {}
                Err(_) if unknown_outcomes < MAX_UNKNOWN_OUTCOMES => unknown_outcomes += 1,
                Err(error) => return Err(error.into()),
            }
        }
    }

    async fn with_timeout<T: Send>(
        &self,
        call: impl Future<Output = io::Result<T>> + Send,
    ) -> Result<T, StoreError> {
        let answer = self.host.within(REQUEST_TIMEOUT, call).await;
        answer.unwrap_or(Err(io::ErrorKind::TimedOut.into())).map_err(StoreError::from)
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::InvalidInput => Self::Misconfigured(error),
            _ => Self::Unreachable(error),
        }
    }
}

fn decode<T: DeserializeOwned + Default>(key: &str, value: Option<&str>) -> Result<T, StoreError> {
    let Some(value) = value else { return Ok(T::default()) };
    let damaged = |error| StoreError::Damaged(key.to_owned(), error);
    match serde_json::from_str::<Versioned<()>>(value).map_err(damaged)?.format {
        FORMAT => serde_json::from_str(value).map_err(damaged),
        other => Err(StoreError::Newer(other)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default, serde::Deserialize)]
    struct Sample {
        content: Option<u8>,
    }

    #[test]
    fn record_of_a_later_format_is_refused_and_not_misread() {
        let read = |value| decode::<Sample>("k", Some(value));
        assert_eq!(read(r#"{"format":1,"holders":[],"content":7}"#).unwrap().content, Some(7));
        assert!(matches!(read(r#"{"format":2,"holders":[]}"#), Err(StoreError::Newer(2))));
        assert!(
            matches!(read(r#"{"format":1,"holders":[{"#), Err(StoreError::Damaged(key, _)) if key == "k")
        );
    }
}
