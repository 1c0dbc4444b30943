//! A gateway inside a command's own process.

use std::io;

use egress_gateway::control::Operator;
use egress_gateway::os::Os;
use egress_gateway::{ConfigSource, Gateway};
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

use super::Stop;

/// A gateway that lives for as long as this does.
pub(super) struct Embedded {
    runtime: Runtime,
    pub(super) operator: Operator<Os>,
    serving: JoinHandle<()>,
}

impl Embedded {
    pub(super) fn start(source: ConfigSource) -> Result<Self, Stop> {
        let (runtime, gateway) = super::serve::start(ConfigSource { is_embedded: true, ..source })?;
        let operator = Gateway::operator(&gateway);
        Ok(Self { serving: runtime.spawn(gateway.serve()), runtime, operator })
    }

    pub(super) fn block_on<F: Future>(&self, work: F) -> F::Output {
        self.runtime.block_on(work)
    }

    /// A line from the user. `None` at the end of the input, or once a signal has stopped the gateway.
    #[expect(clippy::disallowed_methods, reason = "a read of the terminal cannot be given up")]
    pub(super) fn read_line(&self) -> Option<String> {
        let (sender, line) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || sender.send(io::stdin().lines().next().and_then(Result::ok)));
        let stopped = async {
            self.operator.until_stopping().await;
            None
        };
        self.runtime.block_on(futures_lite::future::or(stopped, async { line.await.ok()? }))
    }
}

impl Drop for Embedded {
    fn drop(&mut self) {
        self.operator.stop();
        let _ = self.runtime.block_on(&mut self.serving);
    }
}
