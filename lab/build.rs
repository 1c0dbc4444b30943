//! Passes on where the gateway's package is, because it holds the scenarios and fixtures.

fn main() -> Result<(), std::env::VarError> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-env=EGRESS_ROOT={}", std::env::var("DEP_EGRESS_GATEWAY_ROOT")?);
    Ok(())
}
