//! Passes on where the gateway's package is, because it holds the scenarios and fixtures, and
//! generates the scenario language's keys.

#[path = "build/keys.rs"]
mod keys;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let root = std::env::var("DEP_EGRESS_GATEWAY_ROOT")?;
    // The compiler knows only the files that are built in already, and would miss a new one.
    println!("cargo::rerun-if-changed={root}/scenarios");
    println!("cargo::rustc-env=EGRESS_ROOT={root}");
    keys::generate()
}
