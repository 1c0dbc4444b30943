//! Turns each original in one source file into `if active(n) { replacement } else { original }`.
//!
//! Originals are matched by tokens, so layout, comments and trailing commas do not matter.

use std::collections::BTreeSet;
use std::ops::Range;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

pub(crate) struct SourceFile {
    text: String,
    syntax: syn::File,
    switches: Vec<Switch>,
    /// A set, so that rows can share an item.
    appended: BTreeSet<String>,
}

pub(crate) enum Change {
    Switch(Switch),
    Append(String),
}

pub(crate) struct Switch {
    mutant: usize,
    place: Place,
    replacement: String,
}

#[derive(Clone)]
struct Place {
    bytes: Range<usize>,
    is_expression: bool,
    /// Later code uses a `let` among the statements, which a block around them would hide.
    leaks_binding: bool,
}

impl SourceFile {
    pub(crate) fn parse(text: String) -> syn::Result<Self> {
        Ok(Self {
            syntax: syn::parse_str(&text)?,
            text,
            switches: Vec::new(),
            appended: BTreeSet::new(),
        })
    }

    /// Finds the one place of `original`: an expression, or a run of statements.
    pub(crate) fn replacement(
        &self,
        mutant: usize,
        original: &str,
        replacement: &str,
    ) -> Result<Change, String> {
        let statements = |code| syn::Block::parse_within.parse_str(code);
        statements(replacement)
            .map_err(|error| format!("the replacement is not valid Rust: {error}"))?;
        let parsed = statements(original)
            .map_err(|error| format!("the original is not valid Rust: {error}"))?;
        let mut search = Search {
            wanted: tokens(&parsed),
            statement_count: parsed.len().max(1),
            found: Vec::new(),
        };
        search.visit_file(&self.syntax);
        let [place] = &search.found[..] else {
            return Err(format!("the original matches {} times, not once", search.found.len()));
        };
        if place.leaks_binding {
            return Err(
                "the original holds a `let`, so it must run to the end of its block".to_owned()
            );
        }
        let straddles = |a: &Range<usize>, b: &Range<usize>| {
            a.start < b.start && b.start < a.end && a.end < b.end
        };
        if self.switches.iter().any(|other| {
            straddles(&other.place.bytes, &place.bytes)
                || straddles(&place.bytes, &other.place.bytes)
        }) {
            return Err("the original partly overlaps another row's".to_owned());
        }
        Ok(Change::Switch(Switch {
            mutant,
            place: place.clone(),
            replacement: replacement.to_owned(),
        }))
    }

    pub(crate) fn appendix(items: &str) -> Result<Change, String> {
        syn::parse_file(items)
            .map_err(|error| format!("the appended item is not valid Rust: {error}"))?;
        Ok(Change::Append(items.trim().to_owned()))
    }

    pub(crate) fn apply(&mut self, change: Change) {
        match change {
            Change::Switch(switch) => self.switches.push(switch),
            Change::Append(items) => drop(self.appended.insert(items)),
        }
    }

    pub(crate) fn woven(&self) -> String {
        // Outermost first, so that shared and nested originals end up in each other's `else`.
        let mut switches: Vec<_> = self.switches.iter().collect();
        switches.sort_by_key(|Switch { place, .. }| {
            (place.bytes.start, std::cmp::Reverse(place.bytes.end), place.is_expression)
        });
        let mut text = String::new();
        self.write(0..self.text.len(), &mut switches.into_iter().peekable(), &mut text);
        text.extend(self.appended.iter().map(|items| format!("\n{items}\n")));
        text
    }

    fn write<'a>(
        &self,
        mut bytes: Range<usize>,
        switches: &mut std::iter::Peekable<impl Iterator<Item = &'a Switch>>,
        out: &mut String,
    ) {
        while let Some(Switch { mutant, place, replacement }) =
            switches.next_if(|next| next.place.bytes.start < bytes.end)
        {
            let (open, close) = if place.is_expression { ("(", ")") } else { ("", "") };
            out.push_str(&self.text[bytes.start..place.bytes.start]);
            out.push_str(&format!(
                "{open}if crate::switch::active({mutant}) {{ {replacement}\n}} else {{ "
            ));
            self.write(place.bytes.clone(), switches, out);
            out.push_str(&format!(" }}{close}"));
            bytes.start = place.bytes.end;
        }
        out.push_str(&self.text[bytes]);
    }
}

struct Search {
    wanted: Vec<String>,
    statement_count: usize,
    found: Vec<Place>,
}

impl<'a> Visit<'a> for Search {
    /// Constants are evaluated before any mutant can be active, and tests are not woven.
    fn visit_item(&mut self, item: &'a syn::Item) {
        match item {
            syn::Item::Const(_) | syn::Item::Static(_) => {}
            syn::Item::Fn(function) if function.sig.constness.is_some() => {}
            syn::Item::Mod(module) if module.ident == "tests" => {}
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_impl_item(&mut self, item: &'a syn::ImplItem) {
        if let syn::ImplItem::Fn(function) = item
            && function.sig.constness.is_none()
        {
            visit::visit_impl_item(self, item);
        }
    }

    fn visit_pat(&mut self, pattern: &'a syn::Pat) {
        if let syn::Pat::Guard(guarded) = pattern {
            self.visit_expr(&guarded.guard);
        }
    }

    fn visit_expr(&mut self, expression: &'a syn::Expr) {
        if tokens([expression]) == self.wanted {
            let bytes = expression.span().byte_range();
            // An `if` or `match` that stands alone was found as a statement already.
            if self.found.iter().all(|place| place.bytes != bytes) {
                self.found.push(Place { bytes, is_expression: true, leaks_binding: false });
            }
        }
        visit::visit_expr(self, expression);
    }

    fn visit_block(&mut self, block: &'a syn::Block) {
        let count = self.statement_count;
        for (start, run) in block.stmts.windows(count).enumerate() {
            if tokens(run) == self.wanted {
                let bytes =
                    run[0].span().byte_range().start..run[count - 1].span().byte_range().end;
                let binds = run.iter().any(|statement| matches!(statement, syn::Stmt::Local(_)));
                self.found.push(Place {
                    bytes,
                    is_expression: false,
                    leaks_binding: binds && start + count < block.stmts.len(),
                });
            }
        }
        visit::visit_block(self, block);
    }
}

fn tokens(nodes: impl IntoIterator<Item = impl ToTokens>) -> Vec<String> {
    let mut flat = Vec::new();
    nodes.into_iter().for_each(|node| flatten(node.to_token_stream(), &mut flat));
    flat
}

fn flatten(stream: TokenStream, flat: &mut Vec<String>) {
    for tree in stream {
        let TokenTree::Group(group) = tree else {
            flat.push(tree.to_string());
            continue;
        };
        flat.push(format!("({:?}", group.delimiter()));
        flatten(group.stream(), flat);
        flat.pop_if(|last| last == ",");
        flat.push(")".to_owned());
    }
}
