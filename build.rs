//! Tells the lab's build scripts where this package's sources, scenarios and fixtures are.

fn main() -> Result<(), std::env::VarError> {
    // Read when the script runs: Cargo reuses the compiled script for any copy of the package that
    // shares or inherits the target folder, such as the one that `cargo package` verifies.
    let root = std::env::var("CARGO_MANIFEST_DIR")?;
    // An absolute path, so that Cargo runs the script again when the package is somewhere else.
    // That also rebuilds all the code that has a folder compiled into it.
    println!("cargo::rerun-if-changed={root}/build.rs");
    println!("cargo::metadata=root={root}");
    Ok(())
}
