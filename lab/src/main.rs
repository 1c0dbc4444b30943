//! The `egress-lab` program.

use include_dir::{Dir, include_dir};

/// Here and not in the library, so that editing a scenario recompiles only this file.
static BUILT_IN: Dir<'static> = include_dir!("$EGRESS_ROOT/scenarios");

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    egress_lab::cli::run(&BUILT_IN)
}
