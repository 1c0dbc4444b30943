//! One YAML document to one scenario.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use egress_gateway::yaml::{Fields, Node, Problem, Source, Span, Value, printable};

use super::each::{self, Allowance, Binding, Filler};
use super::hazard::{self, Hazards, Index, Mentions, Usage};
use super::keys::{Key, ScenarioKey};
use super::known_gap::known_gap;
use super::misdirected::Misdirected;
use super::values::{host, some_text};
use super::{
    Canary, Case, NameServer, Options, Outages, Policy, RunWorld, Scenario, ScenarioFile, Schemes,
    Script, Sites, Step, Upstream, Zone, canary, covers, dns, network, options, policy, runs,
    sites, step_reader,
};
use crate::addresses::TABLE;
use crate::promises;

/// The keys that declare hazards.
const HOSTILE_KEYS: [ScenarioKey; 9] = [
    ScenarioKey::Dns,
    ScenarioKey::Hosts,
    ScenarioKey::Sites,
    ScenarioKey::Down,
    ScenarioKey::Silent,
    ScenarioKey::Upstream,
    ScenarioKey::Tailnet,
    ScenarioKey::Canaries,
    ScenarioKey::Profiles,
];
const UPSTREAMS: [(&str, Upstream); 8] = [
    ("working", Upstream::Working),
    ("adds_framing", Upstream::AddsFraming),
    ("rejects_login", Upstream::RejectsLogin),
    ("short_name", Upstream::ShortName),
    ("absolute_name", Upstream::AbsoluteName),
    ("chatty", Upstream::Chatty),
    ("redirects", Upstream::Redirects),
    ("hangs_up", Upstream::HangsUp),
];

/// A scenario, with what the corpus needs to know about it.
pub(super) struct Loaded {
    pub(super) scenario: Scenario,
    /// Where to point if the id is taken.
    pub(super) id_span: Span,
    /// Its parts that can never take effect.
    pub(super) useless: Vec<Problem>,
    pub(super) warnings: Vec<Problem>,
}

/// `ordinal` is `#2` for a file's second document, and empty for its first.
pub(super) fn load(
    document: &Node,
    file: &ScenarioFile,
    ordinal: &str,
    allowance: &mut Allowance,
) -> Result<Loaded, Problem> {
    let fields = ScenarioKey::fields(document)?;
    let name = fields.require(ScenarioKey::Name)?;
    fields.require(ScenarioKey::Steps)?;
    let id = match fields.read(ScenarioKey::Id, some_text)? {
        Some(id) => printable(&id).into_owned(),
        None => format!("{}{ordinal}", file.id),
    };
    let mutants: Vec<_> = egress_mutants::CATALOGUE.iter().map(|mutant| mutant.id).collect();
    let covers =
        fields.read_list(ScenarioKey::Covers, |node| node.one_of("a promise", &promises::IDS))?;
    let catches =
        fields.read_list(ScenarioKey::Catches, |node| node.one_of("a mutant", &mutants))?;
    let level =
        fields.read(ScenarioKey::Level, |node| node.one_of("a level", &["must", "strict"]))?;
    let bindings = match fields.get(ScenarioKey::Each) {
        Some(each) => each::bindings(each, allowance)?,
        None => allowance.take_cases(1, name).map(|()| vec![Binding::new()])?,
    };

    let mut reader = CaseReader::new(&fields, &file.source);
    let canaries = canary_names(document, bindings.first())?;
    let mut cases = Vec::new();
    let mut labels = BTreeSet::new();
    for binding in &bindings {
        let label = each::label(binding);
        if !labels.insert(label.clone()) {
            let (_, value) = binding[binding.len() - 1];
            return Err(
                value.problem(format!("duplicate id: `each` gives the case `{label}` twice"))
            );
        }
        let mut filler = Filler::new(binding, &canaries, allowance);
        let case = reader.case(format!("{id}{label}"), format!("{ordinal}{label}"), &mut filler)?;
        cases.push(Case {
            binding: binding.iter().map(|&(name, value)| (name.clone(), value.clone())).collect(),
            ..case
        });
        filler.check_all_used()?;
    }

    let hazards = cases.iter_mut().map(|case| &mut case.hazards).collect();
    let mut useless = reader.usage.finish(document, hazards);
    useless.extend(reader.misdirected.errors.into_values());
    useless.extend(
        fields
            .read(ScenarioKey::Covers, |node| covers::untested(node, &cases))?
            .unwrap_or_default(),
    );
    useless.sort_by_key(Problem::span);

    let scenario = Scenario {
        id,
        covers,
        catches,
        level: level.unwrap_or("must"),
        cases,
        document: document.clone(),
    };
    Ok(Loaded {
        scenario,
        id_span: fields.get(ScenarioKey::Id).unwrap_or(name).span,
        useless,
        warnings: reader.misdirected.warnings.into_values().collect(),
    })
}

/// The one case of a document that a program made.
pub(super) fn generated_case(document: &Node) -> Result<Case, Problem> {
    let source = Arc::new(Source::new("generated.yaml", ""));
    let fields = ScenarioKey::fields(document)?;
    fields.require(ScenarioKey::Steps)?;
    let mut reader = CaseReader { is_generated: true, ..CaseReader::new(&fields, &source) };
    let canaries = canary_names(document, None)?;
    let mut allowance = Allowance::default();
    reader.case(String::new(), String::new(), &mut Filler::new(&[], &canaries, &mut allowance))
}

/// The first case of a document, and the places of its parts that can never take effect.
pub(super) fn strict_case(document: &Node) -> Result<(Case, Vec<Span>), Problem> {
    let file = ScenarioFile::of_text("generated.yaml", "");
    let mut loaded = load(document, &file, "", &mut Allowance::default())?;
    Ok((loaded.scenario.cases.remove(0), loaded.useless.iter().map(Problem::span).collect()))
}

/// Reads a case again, with every text passed through `rewrite` once its variables are filled in.
pub(super) fn rewritten(
    scenario: &Scenario,
    case: &Case,
    rewrite: &mut dyn FnMut(&str) -> String,
) -> Result<Case, Problem> {
    let document = filled(scenario, case, rewrite)?;
    let mut rewritten = CaseReader::new(&ScenarioKey::fields(&document)?, &case.hazards.source)
        .case(
            case.id.clone(),
            case.key.clone(),
            &mut Filler::new(&[], &[], &mut Allowance::default()),
        )?;
    rewritten.hazards = Hazards { named: rewritten.hazards.named, ..case.hazards.clone() };
    Ok(rewritten)
}

/// A case's own document, with its variables and canaries filled in and no `each`.
pub(super) fn filled(
    scenario: &Scenario,
    case: &Case,
    rewrite: &mut dyn FnMut(&str) -> String,
) -> Result<Node, Problem> {
    let binding: Binding<'_> = case.binding.iter().map(|(name, value)| (name, value)).collect();
    let mut allowance = Allowance::default();
    let canaries = canary_names(&scenario.document, None)?;
    let mut filler = Filler::new(&binding, &canaries, &mut allowance);
    let mut entries = Vec::new();
    for (key, value) in
        scenario.document.entries()?.iter().filter(|(key, _)| key.text() != Ok("each"))
    {
        entries.push((key.clone(), with_texts(&filler.fill(value)?.0, rewrite)));
    }
    Ok(scenario.document.with_value(Value::Map(entries)))
}

fn canary_names(document: &Node, variables: Option<&Binding<'_>>) -> Result<Vec<String>, Problem> {
    let name = |(key, _): &(Node, Node)| {
        let name = key.text()?;
        let is_variable =
            variables.into_iter().flatten().any(|(variable, _)| variable.text() == Ok(name));
        if is_variable || TABLE.role(name).is_some() {
            return Err(key.problem(format!(
                "`{name}` is a variable or a role already; choose another name"
            )));
        }
        Ok(name.to_owned())
    };
    ScenarioKey::fields(document)?
        .read(ScenarioKey::Canaries, Node::entries)?
        .unwrap_or_default()
        .iter()
        .map(name)
        .collect()
}

fn with_texts(node: &Node, rewrite: &mut dyn FnMut(&str) -> String) -> Node {
    node.with_value(match &node.value {
        Value::Nothing => Value::Nothing,
        // It will be filled in once more, and must come through that unchanged.
        Value::Text(text) => Value::Text(rewrite(text).replace("$(", "$$(").into()),
        Value::List(items) => {
            Value::List(items.iter().map(|item| with_texts(item, rewrite)).collect())
        }
        Value::Map(entries) => Value::Map(
            entries
                .iter()
                .map(|(key, value)| (with_texts(key, rewrite), with_texts(value, rewrite)))
                .collect(),
        ),
    })
}

struct CaseReader<'a> {
    fields: &'a Fields<'a>,
    source: &'a Arc<Source>,
    is_generated: bool,
    usage: Usage,
    misdirected: Misdirected,
    constant: Constant,
}

/// The parts that hold no variable. They are read once, and all cases share them.
#[derive(Default)]
struct Constant {
    policy: Option<Arc<Policy>>,
    dns: Option<Arc<Zone>>,
    hosts: Option<Arc<BTreeMap<String, Vec<IpAddr>>>>,
    sites: Option<Arc<Sites>>,
    steps: Option<Arc<Vec<Step>>>,
    controls: BTreeMap<Schemes, Arc<Script>>,
    hazards: BTreeMap<ScenarioKey, Arc<Index>>,
}

impl<'a> CaseReader<'a> {
    fn new(fields: &'a Fields<'a>, source: &'a Arc<Source>) -> Self {
        Self {
            fields,
            source,
            is_generated: false,
            usage: Usage::default(),
            misdirected: Misdirected::default(),
            constant: Constant::default(),
        }
    }

    fn case(&mut self, id: String, key: String, filler: &mut Filler<'_>) -> Result<Case, Problem> {
        let mut parts = Parts { fields: self.fields, filler, filled: BTreeMap::new() };
        let hosts = |node: &Node| Ok(node.read_items(host)?.into_iter().collect());
        parts.read(ScenarioKey::About, some_text)?;
        parts.read(ScenarioKey::Source, some_text)?;
        let mut about_runs = [const { None }; 5];
        for (key, part) in runs::KEYS.into_iter().zip(&mut about_runs) {
            *part = parts.read(key, |node| Ok(node.clone()))?;
        }
        let runs = RunWorld::read(about_runs)?.map(Arc::new);
        let mut canaries = parts.read(ScenarioKey::Canaries, canary::canaries)?.unwrap_or_default();
        canaries.extend(
            runs.iter()
                .flat_map(|world| &world.profiles)
                .flat_map(|profile| profile.logins.clone()),
        );
        let options = parts.read(ScenarioKey::Options, options::options)?.unwrap_or_default();
        let name_servers = parts.read(ScenarioKey::NameServers, dns::name_servers)?;
        if let (Some(_), Some((key, _))) = (&runs, self.fields.entry(ScenarioKey::NameServers)) {
            return Err(key.problem("`name_servers` cannot be used with runs"));
        }
        if let (None, Some((key, _)), true) =
            (&runs, self.fields.entry(ScenarioKey::Options), options.embedded)
        {
            return Err(key.problem("an embedded gateway manages runs").hint("add `runs: {}`"));
        }
        let script = Script {
            runs,
            canaries,
            seed: parts.read(ScenarioKey::Seed, |node| node.parse("a number"))?.unwrap_or(0),
            policy: options.over(&parts.shared(
                ScenarioKey::Policy,
                &mut self.constant.policy,
                policy::policy,
            )?)?,
            name_servers: name_servers.unwrap_or(vec![NameServer::Working]),
            dns: parts.shared(ScenarioKey::Dns, &mut self.constant.dns, dns::zone)?,
            hosts: parts.shared(ScenarioKey::Hosts, &mut self.constant.hosts, dns::hosts)?,
            resolver_options: parts
                .read(ScenarioKey::ResolverOptions, dns::options)?
                .unwrap_or_default(),
            upstream: parts.read(ScenarioKey::Upstream, |node| {
                node.choice("a kind of upstream proxy", &UPSTREAMS)
            })?,
            sites: parts.shared(ScenarioKey::Sites, &mut self.constant.sites, sites::sites)?,
            outages: Outages {
                down: parts.read(ScenarioKey::Down, hosts)?.unwrap_or_default(),
                silent: parts.read(ScenarioKey::Silent, hosts)?.unwrap_or_default(),
            },
            network: parts.read(ScenarioKey::Network, network::changes)?.unwrap_or_default(),
            steps: self.steps(&mut parts, &options)?,
            options,
        };
        super::run_names::check(&script)?;
        if let (Some(_), true, Some(policy)) =
            (&script.runs, script.policy.takes_grants, self.fields.get(ScenarioKey::Policy))
        {
            return Err(policy.problem("grants cannot be used with runs"));
        }
        let name = parts.read(ScenarioKey::Name, some_text)?.unwrap_or_default();
        let known_gap = parts.read(ScenarioKey::KnownGap, known_gap)?;
        let wants_control = parts.read(ScenarioKey::Control, Node::flag)?.unwrap_or(true);
        // A step that is excused shows nothing.
        let steps_count = known_gap.as_ref().is_none_or(|gap| !gap.excuses_an_expectation());
        let is_generated = self.is_generated;
        let hazards = if is_generated {
            Hazards::none(self.source)
        } else {
            self.hazards(&script, &parts.filled)?
        };
        let served = script.steps.iter().filter(|step| steps_count && step.needs_service());
        let unproven = Schemes::used(&script, &hazards.named).without(Schemes::of_steps(served));
        let mut control = None;
        if wants_control && !unproven.is_empty() {
            control = Some(self.control(&script.policy, unproven)?);
        }
        self.misdirected.note(&script);
        self.usage.note_overridden(&hazards.named, &script.outages);
        Ok(Case {
            id,
            key,
            name,
            known_gap,
            script,
            control,
            is_generated,
            hazards,
            binding: Vec::new(),
        })
    }

    fn steps(
        &mut self,
        parts: &mut Parts<'_, '_>,
        options: &Options,
    ) -> Result<Arc<Vec<Step>>, Problem> {
        let meanwhile = parts.read(ScenarioKey::Meanwhile, |node| Ok(node.clone()))?;
        let expect = parts.read(ScenarioKey::Expect, |node| Ok(node.clone()))?;
        if meanwhile.is_none() && expect.is_none() && !options.are_given() {
            return parts.shared(ScenarioKey::Steps, &mut self.constant.steps, step_reader::steps);
        }
        let read = |node: &Node| step_reader::with_meanwhile(node, meanwhile.as_ref());
        let mut steps = parts.read(ScenarioKey::Steps, read)?.unwrap_or_default();
        if let Some(expect) = expect {
            step_reader::expect_anything(&mut steps, &expect)?;
        }
        options.apply_to_steps(&mut steps)?;
        Ok(Arc::new(steps))
    }

    /// Those that the case's steps lead to.
    fn hazards(
        &mut self,
        script: &Script,
        filled: &BTreeMap<ScenarioKey, Filled>,
    ) -> Result<Hazards, Problem> {
        let mut indexes = Vec::new();
        for key in HOSTILE_KEYS {
            indexes.extend(self.index(key, filled.get(&key), &script.canaries)?);
        }
        let mut hazards = Hazards::none(self.source);
        if indexes.iter().any(|index| !index.is_empty()) {
            let mut mentions = Mentions::new(&script.canaries);
            mentions.script(script);
            let indexes = Vec::from_iter(indexes.iter().map(|index| &**index));
            let by_steps = mentions.take();
            hazards.named = Index::follow(&indexes, &mut by_steps.clone());
            hazards.of_other_cases = self.usage.note_named(&hazards.named, &by_steps);
        }
        Ok(hazards)
    }

    fn index(
        &mut self,
        key: ScenarioKey,
        filled: Option<&Filled>,
        canaries: &[Canary],
    ) -> Result<Option<Arc<Index>>, Problem> {
        let constant = self.constant.hazards.get(&key);
        let (None, Some(filled)) = (constant, filled) else { return Ok(constant.cloned()) };
        let index = Arc::new(hazard::declared(key.name(), &filled.node, canaries)?);
        self.usage.note_declared(&index);
        if !filled.varies {
            self.constant.hazards.insert(key, Arc::clone(&index));
        }
        Ok(Some(index))
    }

    fn control(&mut self, policy: &Policy, schemes: Schemes) -> Result<Arc<Script>, Problem> {
        if let Some(control) = self.constant.controls.get(&schemes) {
            return Ok(Arc::clone(control));
        }
        let control = Arc::new(Script::control(policy, schemes)?);
        if self.constant.policy.is_some() && self.fields.get(ScenarioKey::Options).is_none() {
            self.constant.controls.insert(schemes, Arc::clone(&control));
        }
        Ok(control)
    }
}

/// Reads the top-level keys of one case.
struct Parts<'a, 'f> {
    fields: &'a Fields<'a>,
    filler: &'a mut Filler<'f>,
    /// The values that were read for this case, and not taken over from an earlier one.
    filled: BTreeMap<ScenarioKey, Filled>,
}

/// A key's value, with its variables filled in.
struct Filled {
    node: Node,
    /// Whether it would differ in another case.
    varies: bool,
}

impl Parts<'_, '_> {
    fn read<T>(
        &mut self,
        key: ScenarioKey,
        read: impl FnOnce(&Node) -> Result<T, Problem>,
    ) -> Result<Option<T>, Problem> {
        let Some(node) = self.fields.get(key) else { return Ok(None) };
        let (node, varies) = self.filler.fill(node)?;
        let part = read(&node)?;
        self.filled.insert(key, Filled { node, varies });
        Ok(Some(part))
    }

    fn shared<T: Default>(
        &mut self,
        key: ScenarioKey,
        constant: &mut Option<Arc<T>>,
        read: impl FnOnce(&Node) -> Result<T, Problem>,
    ) -> Result<Arc<T>, Problem> {
        if let Some(part) = constant {
            return Ok(Arc::clone(part));
        }
        let part = Arc::new(self.read(key, read)?.unwrap_or_default());
        if self.filled.get(&key).is_none_or(|filled| !filled.varies) {
            *constant = Some(Arc::clone(&part));
        }
        Ok(part)
    }
}
