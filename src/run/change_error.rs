//! Why a stored route or profile was not changed.

use crate::failure::Failure;
use crate::store::lease::OtherHolder;
use crate::store::records::StoreError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ChangeError {
    #[error("{0}")]
    Invalid(String),
    #[error("there is a route of this name already; remove it first")]
    Exists,
    #[error(
        "a run or a sign-in is using the route; remove it when that has ended. It is held by {0}."
    )]
    InUse(OtherHolder),
    #[error("{}", .0.message)]
    Failed(Failure),
}

impl From<Failure> for ChangeError {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<StoreError> for ChangeError {
    fn from(error: StoreError) -> Self {
        Self::Failed(error.into())
    }
}
