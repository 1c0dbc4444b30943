//! The real program with the real `tailscaled`, in an offline tailnet that has no way out.
#![cfg(target_os = "linux")]
#![expect(clippy::disallowed_methods, reason = "these tests are outside the seam")]

mod leases;
#[path = "../outside/postgres.rs"]
mod postgres;
#[path = "../outside/sealed.rs"]
mod sealed;
mod starts;
mod traffic;
mod user;

fn in_each_world(variants: &[&str], body: impl Fn(&str)) {
    sealed::for_each(env!("CARGO_MANIFEST_DIR"), variants, body);
}
