//! One YAML document to one scenario.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use egress_gateway::yaml::{Fields, Node, Problem, Span, Value, printable};

use super::each::{self, Allowance, Binding, Filler};
use super::warnings::Warnings;
use super::{
    Case, KnownGap, Outages, Policy, RunWorld, Scenario, Script, Sites, Step, Upstream, Zone,
    canary, dns, host, policy, runs, sites, some_text, step,
};
use crate::addresses::TABLE;
use crate::promises;

pub(super) const KEYS: [&str; 25] = [
    "name",
    "about",
    "source",
    "id",
    "covers",
    "catches",
    "level",
    "known_gap",
    "policy",
    "dns",
    "hosts",
    "upstream",
    "sites",
    "down",
    "silent",
    "gateways",
    "tailnet",
    "routes",
    "runs",
    "profiles",
    "canaries",
    "each",
    "control",
    "seed",
    "steps",
];
const UPSTREAMS: [(&str, Upstream); 2] =
    [("working", Upstream::Working), ("rejects_login", Upstream::RejectsLogin)];

/// A scenario, with what the corpus needs to know about it.
pub(super) struct Loaded {
    pub(super) scenario: Scenario,
    /// Where to point if the id is taken.
    pub(super) id_span: Span,
    pub(super) warnings: Vec<Problem>,
}

/// `ordinal` is `#2` for a file's second document, and empty for its first.
pub(super) fn load(
    document: &Node,
    file_id: &str,
    ordinal: &str,
    allowance: &mut Allowance,
) -> Result<Loaded, Problem> {
    let fields = document.fields(&KEYS)?;
    let name = fields.require("name")?;
    fields.require("steps")?;
    let id = match fields.read("id", some_text)? {
        Some(id) => printable(&id).into_owned(),
        None => format!("{file_id}{ordinal}"),
    };
    let mutants: Vec<_> = egress_mutants::CATALOGUE.iter().map(|mutant| mutant.id).collect();
    let covers = fields.read_list("covers", |node| node.one_of("a promise", &promises::IDS))?;
    let catches = fields.read_list("catches", |node| node.one_of("a mutant", &mutants))?;
    let level = fields.read("level", |node| node.one_of("a level", &["must", "strict"]))?;
    let bindings = match fields.get("each") {
        Some(each) => each::bindings(each, allowance)?,
        None => allowance.take_cases(1, name).map(|()| vec![Binding::new()])?,
    };

    let mut reader = CaseReader {
        fields: &fields,
        warnings: Warnings::default(),
        constant: Constant::default(),
    };
    let canaries = canary_names(document, bindings.first())?;
    let (mut cases, mut labels) = (Vec::new(), BTreeSet::new());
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
        id_span: fields.get("id").unwrap_or(name).span,
        warnings: reader.warnings.into_problems(),
    })
}

/// Reads a case again, with every text passed through `rewrite` once its variables are filled in.
pub(super) fn rewritten(
    scenario: &Scenario,
    case: &Case,
    rewrite: &mut dyn FnMut(&str) -> String,
) -> Result<Case, Problem> {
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
    let document = scenario.document.with_value(Value::Map(entries));
    let mut reader = CaseReader {
        fields: &document.fields(&KEYS)?,
        warnings: Warnings::default(),
        constant: Constant::default(),
    };
    reader.case(
        case.id.clone(),
        case.key.clone(),
        &mut Filler::new(&[], &[], &mut Allowance::default()),
    )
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
    document
        .fields(&KEYS)?
        .read("canaries", Node::entries)?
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
    warnings: Warnings,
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
    control: Option<Arc<Script>>,
}

impl CaseReader<'_> {
    fn case(&mut self, id: String, key: String, filler: &mut Filler<'_>) -> Result<Case, Problem> {
        let mut parts = Parts { fields: self.fields, warnings: &mut self.warnings, filler };
        let hosts = |node: &Node| Ok(node.read_items(host)?.into_iter().collect());
        parts.read("about", some_text)?;
        parts.read("source", some_text)?;
        let mut about_runs = [const { None }; 5];
        for (key, part) in runs::KEYS.into_iter().zip(&mut about_runs) {
            *part = parts.read(key, |node| Ok(node.clone()))?;
        }
        if let Some(settings) = &about_runs[3] {
            parts.warnings.note_mentions(settings);
        }
        let runs = RunWorld::read(about_runs)?.map(Arc::new);
        let mut canaries = parts.read("canaries", canary::canaries)?.unwrap_or_default();
        canaries.extend(
            runs.iter()
                .flat_map(|world| &world.profiles)
                .flat_map(|profile| profile.logins.clone()),
        );
        let script = Script {
            runs,
            canaries,
            seed: parts.read("seed", |node| node.parse("a number"))?.unwrap_or(0),
            policy: parts.shared("policy", &mut self.constant.policy, policy::policy)?,
            dns: parts.shared("dns", &mut self.constant.dns, dns::zone)?,
            hosts: parts.shared("hosts", &mut self.constant.hosts, dns::hosts)?,
            upstream: parts
                .read("upstream", |node| node.choice("a kind of upstream proxy", &UPSTREAMS))?,
            sites: parts.shared("sites", &mut self.constant.sites, sites::sites)?,
            outages: Outages {
                down: parts.read("down", hosts)?.unwrap_or_default(),
                silent: parts.read("silent", hosts)?.unwrap_or_default(),
            },
            steps: parts.shared("steps", &mut self.constant.steps, step::steps)?,
        };
        runs::check(&script)?;
        if let (Some(_), true, Some(policy)) =
            (&script.runs, script.policy.takes_grants, self.fields.get("policy"))
        {
            return Err(policy.problem("grants cannot be used with runs"));
        }
        let name = parts.read("name", some_text)?.unwrap_or_default();
        let known_gap = parts.read("known_gap", known_gap)?;
        // A step that is excused shows nothing.
        let shows_service = known_gap.as_ref().is_none_or(|gap| !gap.breaks.is_empty())
            && script.steps.iter().any(Step::needs_service);
        let wants_control = parts.read("control", Node::flag)?.unwrap_or(true) && !shows_service;
        self.warnings.note_steps(&script);
        let control = wants_control.then(|| self.control(&script.policy)).transpose()?;
        Ok(Case { id, key, name, known_gap, script, control, binding: Vec::new() })
    }

    fn control(&mut self, policy: &Policy) -> Result<Arc<Script>, Problem> {
        if let Some(control) = &self.constant.control {
            return Ok(Arc::clone(control));
        }
        let control = Arc::new(Script::control(policy)?);
        self.constant.control = self.constant.policy.as_ref().map(|_| Arc::clone(&control));
        Ok(control)
    }
}

/// Reads the top-level keys of one case.
struct Parts<'a, 'f> {
    fields: &'a Fields<'a>,
    warnings: &'a mut Warnings,
    filler: &'a mut Filler<'f>,
}

impl Parts<'_, '_> {
    fn read<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(&Node) -> Result<T, Problem>,
    ) -> Result<Option<T>, Problem> {
        self.fields.read(key, |node| read(&self.filler.fill(node)?.0))
    }

    fn shared<T: Default>(
        &mut self,
        key: &'static str,
        constant: &mut Option<Arc<T>>,
        read: impl FnOnce(&Node) -> Result<T, Problem>,
    ) -> Result<Arc<T>, Problem> {
        let (None, Some(node)) = (&constant, self.fields.get(key)) else {
            return Ok(Arc::clone(constant.get_or_insert_default()));
        };
        let (filled, varies) = self.filler.fill(node)?;
        self.warnings.note(key, &filled);
        let part = Arc::new(read(&filled)?);
        *constant = (!varies).then(|| Arc::clone(&part));
        Ok(part)
    }
}

pub(crate) fn known_gap(node: &Node) -> Result<KnownGap, Problem> {
    let Value::Map(_) = node.value else {
        if node.flag().is_ok() {
            return Err(node
                .is_not("a reason")
                .hint("say why the case is expected to fail, or remove the key"));
        }
        return Ok(KnownGap { why: some_text(node)?, breaks: Vec::new() });
    };
    let fields = node.fields(&["why", "breaks"])?;

    Ok(KnownGap {
        why: some_text(fields.require("why")?)?,
        breaks: fields
            .read_list("breaks", |node| node.one_of("an invariant", &super::INVARIANTS))?,
    })
}
