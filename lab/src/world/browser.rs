//! A browser that goes wherever a page sends it.

use std::collections::{BTreeSet, VecDeque};

use super::client::Connection;
use super::page::{self, Links};
use crate::net::Stage;
use crate::scenario::{Request, TypedUrl};
use crate::trace::Purpose;

/// As in the Fetch standard.
const MAX_REDIRECTS: usize = 20;

/// One request at a time, so that the oracle knows which request each socket was for.
pub(super) async fn browse<S: Stage>(connection: &mut Connection<S>, first: &Request) {
    let mut embeds = VecDeque::from(follow(connection, first.clone(), Purpose::Navigation).await);
    let mut loaded = BTreeSet::new();
    while let Some(url) = embeds.pop_front() {
        if loaded.insert(url.to_string()) {
            embeds.extend(follow(connection, Request::get(url), Purpose::Embed).await);
        }
    }
}

/// Follows redirects to the end, and returns what the pages on the way embed.
async fn follow<S: Stage>(
    connection: &mut Connection<S>,
    mut request: Request,
    purpose: Purpose,
) -> Vec<TypedUrl> {
    let mut embeds = Vec::new();
    for _ in 0..=MAX_REDIRECTS {
        let Some(response) = connection.fetch(&request, purpose).await else { break };
        let Links { onward, embedded } = page::links(&request.url, &response);
        embeds.extend(embedded);
        let Some(onward) = onward else { break };
        request = Request::get(onward);
    }
    embeds
}
