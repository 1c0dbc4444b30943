//! The options of `egress-lab run` that test a real proxy, or a policy as it is deployed.

use std::path::{Path, PathBuf};

use egress_gateway::ConfigSource;
use egress_gateway::host::Host;
use egress_gateway::os::Os;
use egress_gateway::yaml::Source;

use super::Stop;
use crate::deployed::{self, Deployed};
use crate::play::{Build, Setup};
use crate::report::quoted;
use crate::scenario::{CaseRef, Origin};
use crate::subject::seal::Sealed;
use crate::subject::{self, Dependencies, Outcome, Profile};
use crate::suite::Suite;

#[derive(clap::Args)]
pub(super) struct Subjects {
    /// Test the real proxy that this profile describes, in a sealed namespace; may be repeated
    #[arg(long, value_name = "FILE", conflicts_with_all = ["snapshots", "seed"])]
    subject: Vec<PathBuf>,
    /// Play the cases under the policy of this configuration file
    #[arg(long, value_name = "FILE", conflicts_with = "snapshots")]
    config: Option<PathBuf>,
    /// An origin that the configuration allows, to play the built-in cases' hostile names [default: its first]
    #[arg(long, value_name = "ORIGIN", requires = "config", value_parser = deployed::parse_origin)]
    origin: Option<Origin>,
}

impl Subjects {
    pub(super) fn files(&self) -> Vec<&Path> {
        self.subject.iter().chain(&self.config).map(PathBuf::as_path).collect()
    }

    pub(super) fn profiles(&self) -> Result<Vec<Profile>, Stop> {
        let load = |path: &PathBuf| {
            let profile = Profile::load(path).map_err(Stop::Input)?;
            if self.config.is_some() && !profile.takes_config() {
                let name = profile.name;
                return Err(Stop::Usage(format!(
                    "--config would have no effect: `{name}` never uses $(config)"
                )));
            }
            Ok(profile)
        };
        self.subject.iter().map(load).collect()
    }

    /// One for each subject, in order. It is empty if there is neither a profile nor `--config`.
    pub(super) fn dependencies(&self, profiles: &[Profile]) -> Result<Vec<Dependencies>, Stop> {
        let find = |profile| {
            Dependencies::find(profile, self.config.as_deref(), self.origin.as_ref())
                .map_err(|error| Stop::Usage(error.to_string()))
        };
        match profiles {
            [] if self.config.is_some() => Ok(vec![find(None)?]),
            _ => profiles.iter().map(Some).map(find).collect(),
        }
    }

    /// Our gateway in simulation under `--config`, if that is given.
    pub(super) fn simulate_deployed<'a>(
        &self,
        cases: &[CaseRef<'a>],
        setup: Setup,
    ) -> Result<Option<Suite<'a>>, Stop> {
        let Some(file) = &self.config else { return Ok(None) };
        let deployed = self.read_config(file)?;
        let results = deployed.simulate(cases, setup);
        let suite = self.suite(file.display().to_string(), None, cases, results, setup);
        Ok(Some(Suite { scores_strict_apart: deployed.scores_strict_apart(cases), ..suite }))
    }

    fn read_config(&self, file: &Path) -> Result<Deployed, Stop> {
        let os = Os::default();
        let gateway = ConfigSource { file: Some(file.to_owned()), ..ConfigSource::default() };
        gateway.load(&os).map_err(|error| Stop::Input(error.to_string()))?;
        let source = Source::from_file(file, os.read_file(file))
            .map_err(|error| Stop::Input(format!("error: {error}")))?;
        Deployed::of_file(&source, self.origin.clone(), os.date())
            .map_err(|problem| Stop::Input(problem.to_error(&source)))
    }

    /// The policy that a subject is tested under, if it is not each case's own.
    fn deploy(&self, profile: &mut Profile) -> Result<Option<Deployed>, Stop> {
        let Some(file) = &self.config else {
            return Ok(profile.fixed_policy.clone().map(|origin| Deployed::unknown(Some(origin))));
        };
        if profile.is_ours() {
            return self.read_config(file).map(Some);
        }
        let cannot_read = |error| Stop::Usage(format!("cannot read {}: {error}", file.display()));
        profile.config_file = Some(file.canonicalize().map_err(cannot_read)?);
        Ok(Some(Deployed::unknown(self.origin.clone().or(profile.fixed_policy.clone()))))
    }

    pub(super) fn run<'a>(
        &self,
        sealed: &Sealed,
        profiles: Vec<Profile>,
        cases: &[CaseRef<'a>],
        setup: Setup,
    ) -> Result<Vec<Suite<'a>>, Stop> {
        if setup.build.mutant().is_some()
            && let Some(Profile { name, .. }) = profiles.iter().find(|it| !it.starts_our_program())
        {
            return Err(Stop::Usage(format!(
                "--mutant changes egress-gateway, which `{name}` does not start"
            )));
        }
        let run_one = |(mut profile, path): (Profile, &PathBuf)| {
            let deployed = self.deploy(&mut profile)?;
            if let Build::Woven(Some(mutant)) = setup.build {
                profile.replace_program(&[
                    &std::env::current_exe()?.to_string_lossy(),
                    "serve-mutant",
                    mutant.id,
                ]);
            }
            eprintln!("testing {}", profile.name);
            let Outcome { results, was_abandoned } =
                subject::run(sealed, &profile, deployed.as_ref(), cases);
            // A breakdown must fail the run, even if only `strict` cases were left.
            let is_apart = deployed.map_or(!profile.is_ours(), |it| it.scores_strict_apart(cases));
            let scores_strict_apart = is_apart && !was_abandoned;
            Ok(Suite {
                scores_strict_apart,
                ..self.suite(profile.name, Some(path), cases, results, setup)
            })
        };
        profiles.into_iter().zip(&self.subject).map(run_one).collect()
    }

    fn suite<'a>(
        &self,
        name: String,
        profile: Option<&Path>,
        cases: &[CaseRef<'a>],
        results: Vec<crate::verdict::CaseResult>,
        setup: Setup,
    ) -> Suite<'a> {
        let given = [
            ("--subject", profile.map(|path| path.display().to_string())),
            ("--config", self.config.as_ref().map(|path| path.display().to_string())),
            ("--origin", self.origin.as_ref().map(Origin::to_string)),
        ];
        let options = given
            .iter()
            .filter_map(|(option, value)| Some(format!(" {option} {}", quoted(value.as_ref()?))))
            .collect();
        Suite {
            setup,
            subject: Some(name),
            dependencies: None,
            options,
            scores_strict_apart: false,
            snapshots: "none",
            generated_passed: None,
            results: cases.iter().copied().zip(results).collect(),
        }
    }
}
