//! The real program with the real Chromium, in an offline tailnet that has no way out.
#![cfg(target_os = "linux")]
#![expect(clippy::disallowed_methods, reason = "these tests are outside the seam")]

mod agent;
mod approvals;
mod cookies;
mod flags;
mod hostile;
mod lifetime;
mod logins;
mod memory;
mod requests;
#[expect(dead_code, reason = "the tailnet's tests use the rest")]
#[path = "../outside/sealed.rs"]
mod sealed;
mod tools;
#[expect(dead_code, reason = "the tailnet's tests use the rest")]
#[path = "../tailnet/user.rs"]
mod user;

/// Chromium's sandbox does not start as root, which the world's own user is.
fn in_each_world(variants: &[&str], body: impl Fn(&str)) {
    let not_root = ["unshare", "--map-user=1000", "--map-group=1000"];
    sealed::for_each_under(env!("CARGO_MANIFEST_DIR"), &not_root, variants, body);
}

fn in_a_world(body: impl Fn()) {
    in_each_world(&["direct"], |_| body());
}
