//! Copies the gateway's sources and weaves the catalogue's mutants into the copy.

mod catalogue;
mod probes;
mod weave;

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use quote::{ToTokens, quote};

use catalogue::{Edit, Row};
use weave::SourceFile;

/// Not copied. The simulator implements `host` once, and scenarios hand over `yaml` nodes.
const SHARED_MODULES: [&str; 3] = ["host", "os", "yaml"];

type Outcome<T> = Result<T, Box<dyn Error>>;
type Sources = BTreeMap<PathBuf, SourceFile>;

fn main() -> Outcome<()> {
    let source_folder = Path::new(&env::var("DEP_EGRESS_GATEWAY_ROOT")?).join("src");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-changed=catalogue");
    let rows = catalogue::read(Path::new("catalogue"))?;

    let (root, problems) = if cfg!(feature = "weave") {
        println!("cargo::rerun-if-changed={}", source_folder.display());
        let mut sources = read_sources(&source_folder)?;
        let problems: Vec<_> = rows
            .iter()
            .enumerate()
            .map(|(index, row)| add_row(index, row, &mut sources).err())
            .collect();
        write_copy(&sources, &out.join("src"))?;
        (
            crate_root(&fs::read_to_string(source_folder.join("lib.rs"))?, &out.join("src"))?,
            problems,
        )
    } else {
        let problem = Some("this build was made without the `weave` feature".to_owned());
        (
            "pub use egress_gateway::{ConfigSource, Gateway, config, guard};".to_owned(),
            vec![problem; rows.len()],
        )
    };
    fs::write(out.join("gateway.rs"), root)?;
    Ok(fs::write(out.join("catalogue.rs"), table(&rows, &problems))?)
}

fn read_sources(folder: &Path) -> Outcome<Sources> {
    let mut sources = Sources::new();
    for entry in walkdir::WalkDir::new(folder) {
        let path = entry?.into_path();
        let relative = path.strip_prefix(folder)?;
        let is_copied = !SHARED_MODULES
            .iter()
            .chain(&["cli", "lib.rs", "main.rs"])
            .any(|name| relative.starts_with(name));
        if is_copied && path.extension().is_some_and(|extension| extension == "rs") {
            let source = SourceFile::parse(fs::read_to_string(&path)?)
                .map_err(|error| format!("{}: {error}", path.display()))?;
            sources.insert(relative.to_owned(), source);
        }
    }
    Ok(sources)
}

/// Adds all of a row's edits or none. A stale row must not stop anyone from building the lab.
fn add_row(index: usize, row: &Row, sources: &mut Sources) -> Result<(), String> {
    let mut located = Vec::new();
    for Edit { file, original, replacement, append } in &row.edits {
        let source = sources
            .get(file)
            .ok_or_else(|| format!("src/{} is not a file that is woven", file.display()))?;
        let change = match (original, replacement, append) {
            (Some(original), Some(replacement), None) => {
                source.replacement(index, original, replacement)
            }
            (None, None, Some(items)) => SourceFile::appendix(items),
            _ => Err("an edit needs either `original` and `replacement`, or `append`".to_owned()),
        };
        located.push((
            file,
            change.map_err(|problem| format!("in src/{}, {problem}", file.display()))?,
        ));
    }
    for (file, change) in located {
        sources.entry(file.clone()).and_modify(|source| source.apply(change));
    }
    Ok(())
}

fn write_copy(sources: &Sources, folder: &Path) -> Outcome<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    for (number, (relative, source)) in (0..).zip(sources) {
        let path = folder.join(relative);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, probes::add(&source.woven(), number)?)?;
    }
    Ok(())
}

/// The gateway's `lib.rs`, with each module pointed at its copy or at the real crate.
fn crate_root(original: &str, copy: &Path) -> Outcome<String> {
    let item = |item: &syn::Item| match item {
        syn::Item::Mod(syn::ItemMod { ident, .. })
            if SHARED_MODULES.iter().any(|name| ident == name) =>
        {
            quote!(pub use egress_gateway::#ident;)
        }
        syn::Item::Mod(module) => {
            let flat = copy.join(format!("{}.rs", module.ident));
            let path = if flat.exists() {
                flat
            } else {
                copy.join(module.ident.to_string()).join("mod.rs")
            };
            let path = path.display().to_string();
            // The real crate is linted; the copy is full of deliberate mistakes.
            quote!(#[allow(warnings, unused, unreachable_pub, missing_docs, clippy::all, clippy::unwrap_used)] #[path = #path] #module)
        }
        other => other.to_token_stream(),
    };
    Ok(syn::parse_file(original)?.items.iter().map(|each| format!("{}\n", item(each))).collect())
}

fn table(rows: &[Row], problems: &[Option<String>]) -> String {
    let entries = rows.iter().zip(problems).enumerate().map(|(index, (Row { id, breaks, why, edits }, problem))| {
        let why = why.trim();
        let edits = Vec::from_iter(edits.iter().filter_map(|edit| Some((&edit.file, edit.original.as_ref()?, edit.replacement.as_ref()?))));
        format!("Mutant {{ index: {index}, id: {id:?}, breaks: {breaks:?}, why: {why:?}, edits: &{edits:?}, problem: {problem:?} }},\n")
    });
    format!("[\n{}]", entries.collect::<String>())
}
