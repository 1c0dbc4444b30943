//! Strict YAML with source positions, for configuration files and scenarios.
//!
//! Every scalar stays the text that was typed, so `127.10` and `0177.0.0.1` survive. The reader
//! of each key then says what the text must be.

mod node;
mod problem;
mod source;

pub use node::{Fields, Node, Span, Value};
pub use problem::{Problem, printable};
pub use source::Source;
