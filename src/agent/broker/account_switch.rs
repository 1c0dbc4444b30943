//! The two signs that a link has signed the run in to another account: it holds a token, and the
//! site's login cookies changed (ZON-1).

use std::collections::BTreeSet;

use url::Url;

use crate::agent::profile::{Cookie, Profile};
use crate::policy::Origin;

/// No site signs anyone in on less. A path has long words of its own.
const MIN_QUERY_TOKEN_LEN: usize = 8;
const MIN_PATH_TOKEN_LEN: usize = 12;

pub(super) fn holds_token(url: &Url) -> bool {
    let mut parts = url[url::Position::BeforePath..].split(['/', '?', '&', '=', '#']);
    query_holds_token(url) || parts.any(|part| part.len() >= MIN_PATH_TOKEN_LEN)
}

pub(super) fn query_holds_token(url: &Url) -> bool {
    url.query_pairs().any(|(_, value)| value.len() >= MIN_QUERY_TOKEN_LEN)
}

pub(super) fn is_same_account(
    profile: &Profile,
    site: &Origin,
    before: &[Cookie],
    after: &[Cookie],
) -> bool {
    logins(profile, site, before) == logins(profile, site, after)
}

/// The names and values of the cookies that say whose account it is.
fn logins<'a>(
    profile: &Profile,
    site: &Origin,
    cookies: &'a [Cookie],
) -> BTreeSet<(&'a str, &'a str)> {
    let is_given = |cookie: &Cookie| {
        profile.cookies.iter().any(|own| own.name == cookie.name && own.could_be_a_login())
    };
    let is_login =
        |cookie: &&Cookie| cookie.is_of_host(site) && (cookie.http_only || is_given(cookie));
    cookies.iter().filter(is_login).map(|cookie| (&*cookie.name, &*cookie.value)).collect()
}
