//! Runs the gateway's real code in a hostile simulated world, and says where its sockets went.
//!
//! Other projects need only [`assert_passes`]. The public modules serve this package's own program,
//! tests and benchmarks, and may change in any release.
//!
//! - [`scenario`]: YAML files to typed cases.
//! - `world`: the actors: DNS, sites, the browser and the tailnet. [`net`] is where they run.
//! - [`mod@play`]: one case from start to end, around its `gateways`. It leaves a [`trace`].
//! - `oracle`: expectations, invariants and the reference model, judged on the trace alone.
//! - `hazards`: whether the case's attack happened at all, judged on the trace too.
//! - [`verdict`], `known_failures`, `suite`, [`snapshots`]: one case's result, its known gaps, many
//!   cases, and stored observations.
//! - [`matrix`], `catch`, [`diagnosis`]: which scenarios catch which mutants, what counts as a
//!   catch, and why a mutant survives.
//! - `explore`: generated scenarios, the choice of a corpus among them, and shrinking.
//! - `sweep`: one scenario, replayed with a fault at each of its moments.
//! - `subject`, `deployed`: real proxies on real sockets, and policies as they are deployed.
//! - [`report`], `output_file`, [`cli`]: output, the writing of files, and the command line.
//! - [`addresses`], `promises`: the fixtures. `digest`, `lab_files`: how files are recognised.

pub mod addresses;
mod catch;
pub mod cli;
mod deployed;
pub mod diagnosis;
mod digest;
mod explore;
mod gateways;
mod hazards;
mod known_failures;
mod lab_files;
pub mod matrix;
pub mod net;
mod oracle;
mod output_file;
pub mod play;
mod promises;
pub mod report;
pub mod scenario;
pub mod snapshots;
mod subject;
mod suite;
mod sweep;
mod testing;
pub mod trace;
pub mod verdict;
mod world;

pub use testing::assert_passes;
