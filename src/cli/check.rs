//! `egress-gateway check`

use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::net::{IpAddr, SocketAddr};
use std::process::ExitCode;
use std::time::SystemTime;

use egress_gateway::host::Host;
use egress_gateway::os::Os;
use egress_gateway::policy::{Admitted, Caller, LocalContext, Origin, Refusal};
use egress_gateway::{Config, ConfigSource};

use super::{Settings, Stop};

const MAX_LINE_LEN: usize = 64 * 1024;
const NOT_ONE_URL: Refusal = Refusal::BadRequest("Put one URL on each line, with no space or tab.");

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
        judge.report_all(&self.urls).map_err(|error| match error.kind() {
            io::ErrorKind::InvalidInput => Stop::BadInput(format!("error: {error}")),
            _ => Stop::cannot_work(error),
        })?;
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

/// Up to a line feed or a carriage return. False at the end of the input.
fn read_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    line.clear();
    loop {
        let bytes = input.fill_buf()?;
        let end = bytes.iter().position(|byte| b"\r\n".contains(byte));
        let count = bytes.len();
        line.extend_from_slice(&bytes[..end.unwrap_or(count)]);
        input.consume(end.map_or(count, |end| end + 1));
        if line.len() > MAX_LINE_LEN {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "a line is longer than 64 KiB",
            ));
        }
        if end.is_some() || count == 0 {
            return Ok(count > 0 || !line.is_empty());
        }
    }
}

impl Judge {
    fn report_all(&mut self, urls: &[String]) -> io::Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        for url in urls {
            if url == "-" {
                self.report_standard_input(&mut out)?;
            } else {
                self.report(Origin::of_url(url), &mut out)?;
            }
        }
        out.flush()
    }

    fn report_standard_input(&mut self, out: &mut impl Write) -> io::Result<()> {
        let mut input = BufReader::with_capacity(1 << 16, io::stdin());
        let mut line = Vec::new();
        while read_line(&mut input, &mut line)? {
            let text = String::from_utf8_lossy(&line);
            match text.trim_start_matches('\u{feff}').trim() {
                "" => {}
                // A browser would take a second URL or column for part of the first.
                url if url.contains(char::is_whitespace) => self.report(Err(NOT_ONE_URL), out)?,
                url => self.report(Origin::of_url(url), out)?,
            }
            // Whoever waits for this answer before sending the next URL must get it.
            if input.buffer().is_empty() {
                out.flush()?;
            }
        }
        Ok(())
    }

    /// Prints the origin and never the URL, whose query or password may be a secret.
    fn report(&mut self, origin: Result<Origin, Refusal>, out: &mut impl Write) -> io::Result<()> {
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

impl LocalContext for Judge {
    fn date(&self) -> SystemTime {
        Os::default().date()
    }

    fn is_own_listener(&self, address: SocketAddr) -> bool {
        let listeners = &self.config.listeners;
        let takes = |own: &SocketAddr| {
            address == *own
                || (address.port() == own.port()
                    && own.ip().is_unspecified()
                    && address.ip().is_loopback())
        };
        takes(&listeners.proxy) || listeners.monitor.as_ref().is_some_and(takes)
    }
}
