//! The gateway's side of a case, which the simulator and a real process each supply.

use egress_gateway::host::Signal;

use super::runs::RunStepRunner;
use crate::net::sim::Process;
use crate::scenario::Fault;

/// The gateway's machine, as its operator has it.
pub(crate) trait Subject: Send + Sync + 'static {
    /// Replaces the configuration file.
    fn write_config(&self, text: String);

    /// Starts the gateway.
    fn launch(&self);

    /// Signals it, if it is running.
    fn signal(&self, signal: Signal);

    /// Completes once it is not running.
    fn stopped(&self) -> impl Future<Output = ()> + Send;

    /// Breaks or mends part of the machine.
    fn impair(&self, fault: Fault);

    /// Makes the machine's calendar jump. Only the simulator can.
    fn shift_clock(&self, _is_ahead: bool, _by: std::time::Duration) {}

    /// The `user:password` that clients without a grant must present, if any.
    fn proxy_login(&self) -> Option<&str> {
        None
    }

    /// A process from which to change the network and to take `meanwhile`, if this is the simulator.
    fn simulator(&self) -> Option<&Process> {
        None
    }

    /// Who takes the steps that are about runs. Only the simulator has one.
    fn run_step_runner(&self) -> Option<&RunStepRunner> {
        None
    }
}
