//! A mistake in a file, shown with its line, a caret and a way to mend it.

use std::borrow::Cow;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::{Source, Span};

const MAX_NAMES_LISTED: usize = 16;
const MAX_MESSAGE_LEN: usize = 400;

/// A mistake, and where it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    span: Span,
    message: String,
    hint: Option<String>,
    /// What was typed, and what was most likely meant.
    correction: Option<Box<(String, String)>>,
}

impl Problem {
    /// A problem with the text at `span`.
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), hint: None, correction: None }
    }

    /// A problem with the file as a whole.
    pub fn at_start(message: impl Into<String>) -> Self {
        Self::new(Span::default(), message)
    }

    /// Adds advice.
    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Adds [`Problem::suggestion`] as advice.
    #[must_use]
    pub fn suggest(self, typed: &str, names: &[&str]) -> Self {
        let near = nearest(typed, names).filter(|&(_, is_near)| is_near);
        let correction = near.map(|(name, _)| Box::new((typed.to_owned(), name.to_owned())));
        Self { hint: Self::suggestion(typed, names), correction, ..self }
    }

    /// Where it is.
    pub fn span(&self) -> Span {
        self.span
    }

    /// What was typed and what was meant, if it looks like a slip.
    pub fn correction(&self) -> Option<(&str, &str)> {
        self.correction.as_deref().map(|(typed, meant)| (typed.as_str(), meant.as_str()))
    }

    /// The name nearest to what was `typed`, or a short list of all if none is near.
    pub fn suggestion(typed: &str, names: &[&str]) -> Option<String> {
        let (nearest, is_near) = nearest(typed, names)?;
        Some(if is_near || names.len() > MAX_NAMES_LISTED {
            format!("did you mean `{nearest}`?")
        } else {
            format!("use one of: {}", names.join(", "))
        })
    }

    /// As an error, for a terminal.
    pub fn to_error(&self, source: &Source) -> String {
        self.render(Level::ERROR, source)
    }

    /// As a warning, for a terminal.
    pub fn to_warning(&self, source: &Source) -> String {
        self.render(Level::WARNING, source)
    }

    fn render(&self, level: Level<'_>, source: &Source) -> String {
        let text = source.text();
        let start = text.floor_char_boundary(self.span.start);
        let line_end = text[start..].find(['\r', '\n']).map_or(text.len(), |end| start + end);
        let end = text.floor_char_boundary(self.span.end.clamp(start, line_end));
        let snippet = Snippet::source(text)
            .path(printable(source.name()))
            .annotation(AnnotationKind::Primary.span(start..end));
        let message = &self.message[..self.message.floor_char_boundary(MAX_MESSAGE_LEN)];
        let hint =
            self.hint.iter().map(|hint| Level::HELP.with_name("hint").message(printable(hint)));
        let report = level.primary_title(printable(message)).element(snippet).elements(hint);
        Renderer::plain().render(&[report])
    }
}

fn nearest<'n>(typed: &str, names: &[&'n str]) -> Option<(&'n str, bool)> {
    let typed: String = typed.chars().take(MAX_MESSAGE_LEN).flat_map(char::to_lowercase).collect();
    let distances =
        names.iter().map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), *name));
    let (distance, name) = distances.min_by_key(|&(distance, _)| distance)?;
    Some((name, distance <= name.len().div_ceil(2)))
}

/// Text from a user or a peer, made unable to start a new line or steer a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(steers) {
        return text.into();
    }
    text.chars()
        .map(|c| if steers(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}
