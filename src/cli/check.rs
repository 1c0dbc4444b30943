//! `egress-gateway check`

use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::net::{IpAddr, SocketAddr};
use std::process::ExitCode;
use std::time::SystemTime;

use egress_gateway::host::Host;
use egress_gateway::os::Os;
use egress_gateway::policy::{Admitted, Caller, Origin, Refusal, Surroundings};
use egress_gateway::{Config, ConfigSource};

use super::{Settings, Stop};

#[derive(clap::Args)]
pub(super) struct Check {
    /// The URLs; `-` reads one from each line of standard input
    #[arg(value_name = "URL", required = true)]
    urls: Vec<String>,
    /// Stand in for DNS: every name resolves to these addresses
    #[arg(long, value_name = "ADDR,...", value_parser = address_list)]
    answers: Vec<Vec<IpAddr>>,
    #[command(flatten)]
    settings: Settings,
}

struct Judge {
    config: Config,
    answers: Option<Vec<IpAddr>>,
    refused_any: bool,
}

impl Check {
    pub(super) fn run(self) -> Result<ExitCode, Stop> {
        let answers = (!self.answers.is_empty()).then(|| self.answers.concat());
        let config = ConfigSource::from(self.settings)
            .load(&Os::default())
            .map_err(|error| Stop::BadInput(error.to_string()))?;
        let mut judge = Judge { config, answers, refused_any: false };
        judge.report_all(&self.urls).map_err(Stop::cannot_work)?;
        Ok(ExitCode::from(u8::from(judge.refused_any)))
    }
}

fn address_list(text: &str) -> Result<Vec<IpAddr>, String> {
    let addresses = text.split(',').map(str::trim).filter(|address| !address.is_empty());
    addresses
        .map(|address| {
            address
                .trim_matches(['[', ']'])
                .parse()
                .map_err(|_| format!("`{address}` is not an IP address"))
        })
        .collect()
}

impl Judge {
    fn report_all(&mut self, urls: &[String]) -> io::Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        for url in urls {
            if url == "-" {
                self.report_standard_input(&mut out)?;
            } else {
                self.report(url, &mut out)?;
            }
        }
        out.flush()
    }

    fn report_standard_input(&mut self, out: &mut impl Write) -> io::Result<()> {
        let mut input = BufReader::with_capacity(1 << 16, io::stdin());
        let mut line = Vec::new();
        while input.read_until(b'\n', &mut line)? > 0 {
            let text = String::from_utf8_lossy(&line);
            let url = text.trim_start_matches('\u{feff}').trim_ascii();
            if !url.is_empty() {
                self.report(url, out)?;
            }
            line.clear();
            // Whoever waits for this answer before sending the next URL must get it.
            if input.buffer().is_empty() {
                out.flush()?;
            }
        }
        Ok(())
    }

    /// Prints the origin and never the URL, whose query or password may be a secret.
    fn report(&mut self, url: &str, out: &mut impl Write) -> io::Result<()> {
        let origin = Origin::of_url(url);
        let verdict =
            origin.as_ref().map_err(|&refusal| refusal).and_then(|origin| self.judge(origin));
        self.refused_any |= verdict.is_err();
        match verdict {
            Ok(()) => write!(out, "allow")?,
            Err(refusal) => write!(out, "refuse {}", refusal.reason())?,
        }
        if let Ok(origin) = origin {
            write!(out, " {origin}")?;
        }
        match verdict {
            Ok(()) => writeln!(out),
            Err(refusal) => writeln!(out, " # {refusal}"),
        }
    }

    fn judge(&self, origin: &Origin) -> Result<(), Refusal> {
        let policy = &self.config.policy;
        match (policy.admit(origin, Caller::ANONYMOUS, self)?, &self.answers) {
            (Admitted::Name(name), Some(answers)) => {
                policy.check_answers(&name, answers, self).map(drop)
            }
            _ => Ok(()),
        }
    }
}

impl Surroundings for Judge {
    fn date(&self) -> SystemTime {
        Os::default().date()
    }

    fn is_own_listener(&self, address: SocketAddr) -> bool {
        let listeners = &self.config.listeners;
        let takes = |own: &SocketAddr| {
            address == *own
                || address.port() == own.port()
                    && own.ip().is_unspecified()
                    && address.ip().is_loopback()
        };
        takes(&listeners.proxy) || listeners.monitor.as_ref().is_some_and(takes)
    }
}
