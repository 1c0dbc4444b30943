//! Finding scenario files, naming them, and choosing among their cases.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};

use egress_gateway::host::Host;
use egress_gateway::os::Os;
use egress_gateway::yaml::{Problem, Source, Span, printable};
use include_dir::{Dir, DirEntry};
use rayon::prelude::*;

use super::case::file_id;
use super::document::{self, Loaded};
use super::each::Allowance;
use super::{
    Case, GENERATED_FILE, Scenario, ScenarioFile, Stored, Tree, files, generated, is_yaml, recover,
};

/// Scenario files that loaded without an error.
#[derive(Debug, Default)]
pub struct Corpus {
    /// Where it came from, for people.
    pub name: String,
    /// In a stable order.
    pub files: Vec<ScenarioFile>,
    /// The generated cases that come with them. Only what says so includes these.
    pub generated: Vec<ScenarioFile>,
    /// Ready for a terminal.
    pub warnings: Vec<String>,
}

const GENERATED_ID: &str = "generated";
const MAX_ERRORS_SHOWN: usize = 50;

/// A case, with what it belongs to.
#[derive(Clone, Copy, Debug)]
pub struct CaseRef<'a> {
    /// Its file.
    pub file: &'a ScenarioFile,
    /// Its scenario.
    pub scenario: &'a Scenario,
    /// The case.
    pub case: &'a Case,
}

/// Every mistake that was found, ready for a terminal.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LoadError(String);

impl LoadError {
    fn of_generated(path: &Path, why: &str) -> Self {
        let advice = "`egress-lab explore --renew` writes it anew";
        Self(format!("error: cannot read {}: {why}\n{advice}", path.display()))
    }

    fn plain(message: impl Display) -> Self {
        Self(format!("error: {}", printable(&message.to_string())))
    }
}

impl Corpus {
    /// The folder that holds a project's corpus. Ids start below a folder of this name.
    pub const FOLDER: &str = "scenarios";

    /// What the ids of the built-in corpus begin with, beside a user's own.
    pub const BESIDE: &str = "builtin/";

    /// Loads files, and the `.yaml` and `.yml` files anywhere below folders.
    pub fn load(paths: &[PathBuf]) -> Result<Self, LoadError> {
        let mut found = BTreeMap::new();
        let mut folders = Vec::new();
        for path in paths {
            let real = path.canonicalize().map_err(|error| {
                LoadError::plain(format!("cannot read {}: {error}", path.display()))
            })?;
            let files = if real.is_dir() {
                files::below(path).map_err(LoadError::plain)?
            } else {
                vec![path.clone()]
            };
            for file in files {
                let below = file.strip_prefix(path).unwrap_or(&file);
                found.entry(real.join(below).components().collect::<PathBuf>()).or_insert(file);
            }
            folders.push(if real.is_dir() { real } else { real.with_file_name("") });
        }
        let root = id_root(&folders);
        let unread = found.into_iter().map(|(real, path)| {
            Ok(ScenarioFile {
                id: file_id(real.strip_prefix(root).unwrap_or(&real)),
                source: Source::from_file(&path, Os::default().read_file(&path))
                    .map_err(LoadError::plain)?
                    .into(),
                snapshot: Stored::File(snapshot_path(&path)),
                is_built_in: false,
                scenarios: Vec::new(),
            })
        });
        let name = match paths {
            [first, _, _, _, ..] => {
                format!("{} and {} more paths", first.display(), paths.len() - 1)
            }
            few => few.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", "),
        };
        let mut corpus = Self::read(name, unread.collect::<Result<_, _>>()?)?;
        for path in paths.iter().map(|folder| folder.join(GENERATED_FILE)).filter(|it| it.is_file())
        {
            let bytes = Os::default().read_file(&path).map_err(|error| error.to_string());
            let file = bytes.and_then(|bytes| generated::unpack(GENERATED_ID, &bytes));
            corpus.generated.push(file.map_err(|why| LoadError::of_generated(&path, &why))?);
        }
        Ok(corpus)
    }

    /// Loads the corpus that is built into the program.
    pub fn built_in(root: &'static Dir<'static>) -> Result<Self, LoadError> {
        Self::embedded(root, "")
    }

    /// Adds that corpus to this one.
    pub fn with_built_in(mut self, root: &'static Dir<'static>) -> Result<Self, LoadError> {
        if let Some(taken) = self.scenarios().find(|it| it.id.starts_with(Self::BESIDE)) {
            return Err(LoadError::plain(format!(
                "the id `{}` is kept for the built-in corpus; rename it",
                taken.id
            )));
        }
        let added = Self::embedded(root, Self::BESIDE)?;
        self.name = if self.files.is_empty() {
            added.name
        } else {
            format!("{} and {}", self.name, added.name)
        };
        self.files.extend(added.files);
        self.generated.extend(added.generated);
        Ok(self)
    }

    /// Marks the files that are the same as those of the built-in corpus.
    pub fn recognise_copies(&mut self, root: &Dir<'_>) {
        for file in &mut self.files {
            let original = root.get_file(format!("{}.yaml", file.id));
            file.is_built_in |=
                original.is_some_and(|it| it.contents() == file.source.text().as_bytes());
        }
    }

    /// Loads the written scenarios of the built-in corpus.
    pub(crate) fn built_in_written(root: &'static Dir<'static>) -> Result<Self, LoadError> {
        Self::embedded_written(root, "")
    }

    fn embedded(root: &'static Dir<'static>, prefix: &str) -> Result<Self, LoadError> {
        let mut corpus = Self::embedded_written(root, prefix)?;
        if let Some(packed) = root.get_file(GENERATED_FILE) {
            let file = generated::unpack(&format!("{prefix}{GENERATED_ID}"), packed.contents());
            let file = file.map_err(|why| LoadError::of_generated(packed.path(), &why))?;
            corpus.generated.push(ScenarioFile { is_built_in: true, ..file });
        }
        Ok(corpus)
    }

    fn embedded_written(root: &'static Dir<'static>, prefix: &str) -> Result<Self, LoadError> {
        let mut entries = Vec::from_iter(root.entries());
        let mut files = Vec::new();
        while let Some(entry) = entries.pop() {
            match entry {
                DirEntry::Dir(folder) => entries.extend(folder.entries()),
                DirEntry::File(file) if is_yaml(file.path()) => files.push(file),
                DirEntry::File(_) => {}
            }
        }
        files.sort_by_key(|file| file.path());
        let unread = files.into_iter().map(|file| ScenarioFile {
            id: format!("{prefix}{}", file_id(file.path())),
            source: Source::new(
                format!("{}/{}", Self::FOLDER, file.path().display()),
                &String::from_utf8_lossy(file.contents()),
            )
            .into(),
            snapshot: Stored::BuiltIn(
                root.get_file(snapshot_path(file.path())).and_then(|file| file.contents_utf8()),
            ),
            is_built_in: true,
            scenarios: Vec::new(),
        });
        Self::read("the built-in corpus".to_owned(), unread.collect())
    }

    /// Loads one file's text. It has no snapshot.
    pub fn from_text(name: &str, text: &str) -> Result<Self, LoadError> {
        Self::read(name.to_owned(), vec![ScenarioFile::of_text(name, text)])
    }

    /// Loads text that a program wrote. Parts that can never take effect are no error in it, and
    /// their places are returned.
    pub fn generated(name: &str, text: &str) -> Result<(Self, Vec<Span>), LoadError> {
        let mut file = ScenarioFile::of_text(name, text);
        let loaded =
            documents(&file).map_err(|problems| LoadError(problems[0].to_error(&file.source)))?;
        let useless = loaded.iter().flat_map(|it| &it.useless).map(Problem::span).collect();
        file.scenarios = loaded.into_iter().map(|it| it.scenario).collect();
        Ok((Self { name: name.to_owned(), files: vec![file], ..Self::default() }, useless))
    }

    /// Every scenario, in a stable order.
    pub fn scenarios(&self) -> impl Iterator<Item = &Scenario> {
        self.files.iter().flat_map(|file| &file.scenarios)
    }

    /// The generated cases, the most telling first.
    pub fn generated_cases(&self) -> impl Iterator<Item = CaseRef<'_>> {
        self.generated.iter().flat_map(ScenarioFile::cases)
    }

    /// The written cases, and then the generated ones.
    pub fn all_cases(&self) -> impl Iterator<Item = CaseRef<'_>> {
        self.cases().chain(self.generated_cases())
    }

    /// Every written case, in a stable order.
    pub fn cases(&self) -> impl Iterator<Item = CaseRef<'_>> {
        self.files.iter().flat_map(ScenarioFile::cases)
    }

    /// The case whose id is `filter`, in full or from its last `/`; or else all whose id holds it.
    pub fn select(&self, filter: Option<&str>) -> Result<Vec<CaseRef<'_>>, LoadError> {
        let Some(filter) = filter else { return Ok(self.cases().collect()) };
        if let Some(generated) = self.generated_cases().find(|it| it.case.id == filter) {
            return Ok(vec![generated]);
        }
        let matching = |test: &dyn Fn(CaseRef<'_>) -> bool| {
            Some(self.cases().filter(|&case| test(case)).collect::<Vec<_>>())
                .filter(|cases| !cases.is_empty())
        };
        matching(&|it| it.case.id == filter || it.short_id() == filter)
            .or_else(|| matching(&|it| it.case.id.contains(filter)))
            .ok_or_else(|| LoadError::plain(format!("no case of {} matches `{filter}`", self.name)))
    }

    fn read(name: String, mut files: Vec<ScenarioFile>) -> Result<Self, LoadError> {
        let loaded: Vec<_> = files.par_iter().map(documents).collect();
        let mut errors = Vec::new();
        let mut warnings = Vec::new();
        let mut ids = BTreeSet::new();
        for (file, loaded) in files.iter_mut().zip(loaded) {
            let documents = loaded.unwrap_or_else(|problems| {
                errors.extend(problems.iter().map(|problem| problem.to_error(&file.source)));
                Vec::new()
            });
            let mut useless = Vec::new();
            let mut file_warnings = Vec::new();
            for Loaded { scenario, id_span, useless: parts, warnings: found } in documents {
                useless.extend(parts);
                let case_ids =
                    scenario.cases.iter().map(|case| &case.id).filter(|&id| *id != scenario.id);
                if let Some(id) = std::iter::once(&scenario.id)
                    .chain(case_ids)
                    .find(|&id| !ids.insert(id.clone()))
                {
                    let problem = Problem::new(
                        id_span,
                        format!("duplicate id: another scenario is `{id}` too"),
                    );
                    errors.push(
                        problem.hint("give one of them an `id` of its own").to_error(&file.source),
                    );
                }
                file_warnings.extend(found);
                file.scenarios.push(scenario);
            }
            errors.extend(shown(&useless, "error", |it| it.to_error(&file.source)));
            warnings.extend(shown(&file_warnings, "warning", |it| it.to_warning(&file.source)));
        }
        if errors.is_empty() {
            Ok(Self { name, files, generated: Vec::new(), warnings })
        } else {
            Err(LoadError(errors.join("\n\n")))
        }
    }
}

impl ScenarioFile {
    /// Its cases, in the order written.
    pub fn cases(&self) -> impl Iterator<Item = CaseRef<'_>> {
        self.scenarios.iter().flat_map(move |scenario| {
            scenario.cases.iter().map(move |case| CaseRef { file: self, scenario, case })
        })
    }
}

impl CaseRef<'_> {
    /// The case, with each of its texts passed through `rewrite`.
    pub fn rewritten(&self, rewrite: &mut dyn FnMut(&str) -> String) -> Result<Case, Problem> {
        document::rewritten(self.scenario, self.case, rewrite)
    }

    /// The case as a scenario of its own, which a program can change.
    pub(crate) fn tree(&self) -> Result<Tree, Problem> {
        document::filled(self.scenario, self.case, &mut str::to_owned).map(Tree::of_node)
    }

    /// The id without its folders, which is the same however the file was named on the command line.
    pub fn short_id(&self) -> &str {
        &self.case.id[self.scenario.id.rfind('/').map_or(0, |slash| slash + 1)..]
    }
}

/// The first few, and how many more there are. Each takes time in proportion to its file's size.
fn shown(problems: &[Problem], level: &str, render: impl Fn(&Problem) -> String) -> Vec<String> {
    let mut texts = Vec::from_iter(problems.iter().take(MAX_ERRORS_SHOWN).map(render));
    if problems.len() > MAX_ERRORS_SHOWN {
        texts.push(format!("{level}: and {} more in this file", problems.len() - MAX_ERRORS_SHOWN));
    }
    texts
}

fn documents(file: &ScenarioFile) -> Result<Vec<Loaded>, Vec<Problem>> {
    let documents = file.source.documents().map_err(|problem| vec![problem])?;
    if documents.is_empty() {
        return Err(vec![
            Problem::at_start("this file holds no scenario")
                .hint("a scenario needs a `name` and `steps`"),
        ]);
    }
    let mut allowance = Allowance::default();
    let mut loaded = Vec::new();
    let mut problems = Vec::new();
    for (document, number) in documents.iter().zip(1..) {
        let ordinal = if number == 1 { String::new() } else { format!("#{number}") };
        let load =
            |document: &_, allowance: &mut _| document::load(document, file, &ordinal, allowance);
        match load(document, &mut allowance) {
            Ok(one) => loaded.push(one),
            // All tries share one allowance, so a hostile file is still refused quickly.
            Err(first) => problems.extend(recover::problems(document, first, |mended| {
                load(mended, &mut allowance).err().filter(|_| !allowance.is_spent())
            })),
        }
        if allowance.is_spent() || problems.len() >= MAX_ERRORS_SHOWN {
            break;
        }
    }
    if problems.is_empty() { Ok(loaded) } else { Err(problems) }
}

/// The deepest folder that holds all of `folders`, or the corpus folder above that.
fn id_root(folders: &[PathBuf]) -> &Path {
    let first = folders.first().map_or(Path::new(""), PathBuf::as_path);
    let common = first
        .ancestors()
        .find(|above| folders.iter().all(|folder| folder.starts_with(above)))
        .unwrap_or(first);
    common.ancestors().find(|above| above.ends_with(Corpus::FOLDER)).unwrap_or(common)
}

fn snapshot_path(scenario: &Path) -> PathBuf {
    scenario
        .with_file_name("snapshots")
        .join(scenario.file_name().unwrap_or_default())
        .with_added_extension("snap")
}
