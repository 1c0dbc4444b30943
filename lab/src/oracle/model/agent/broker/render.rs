//! An agent's Markdown as HTML that fetches nothing (DAT-5).

use pulldown_cmark::{Event, Options, Parser, Tag};
use url::Url;

use super::{Content, Text};
use crate::oracle::model::agent::action::{Action, Sources};
use crate::oracle::model::agent::calls::SeenCall;
use crate::oracle::model::agent::decision::{Halt, Window};
use crate::oracle::model::agent::history::Certainty;
use crate::oracle::model::agent::matching::letters;
use crate::oracle::model::agent::run::Run;
use crate::world::page::Document;

/// All that Markdown itself can make.
const TAGS: &str = "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr img li ol p pre strong table \
                    tbody td th thead tr ul";
/// Not SVG, which can name other files.
const INLINE_IMAGES: [&str; 4] =
    ["data:image/png;", "data:image/jpeg;", "data:image/gif;", "data:image/webp;"];

#[derive(Clone, Default)]
pub(crate) struct Rendering {
    /// Each link and image, and whether it stays one.
    targets: Vec<(String, Certainty)>,
    /// What a reader must find in it, in order.
    texts: Vec<String>,
}

impl Run<'_> {
    pub(super) fn render(&mut self, call: &SeenCall<'_>) -> Result<Content, Halt> {
        let (markdown, sources) = self.value(&call.arguments["markdown"], call)?;
        let mut rendering = Rendering::default();
        let text = String::from_utf8_lossy(&markdown);
        let mut images = 0;
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
        {
            match event {
                Event::Start(Tag::Link { dest_url, .. }) => {
                    let stays = self.could_fetch_unasked(&dest_url, &sources, call);
                    rendering.targets.push((dest_url.to_string(), stays));
                }
                Event::Start(Tag::Image { dest_url, .. }) => {
                    let is_inline = INLINE_IMAGES.iter().any(|kind| dest_url.starts_with(kind));
                    images += usize::from(is_inline);
                    let stays = if is_inline { Certainty::Yes } else { Certainty::No };
                    rendering.targets.push((dest_url.to_string(), stays));
                }
                // An image's own text becomes an attribute.
                Event::End(pulldown_cmark::TagEnd::Image) => images = 0,
                Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) if images == 0 => {
                    rendering.texts.push(letters(&text));
                }
                _ => {}
            }
        }
        let mut content =
            Content { text: Text::Rendered(rendering), ..Content::of(markdown, sources) };
        content.add_detail("content_type", "text/html")?;
        Ok(content)
    }

    fn could_fetch_unasked(&self, url: &str, sources: &Sources, call: &SeenCall<'_>) -> Certainty {
        let window = Window::of(call);
        let Ok(visit) = Action::visit("render", url, sources.clone()) else { return Certainty::No };
        let may_be_refused =
            self.refusals_by_rules(&visit.origin, &window).iter().any(Option::is_some)
                || self.is_over_at(call.ended);
        match self.needs_approval(&visit, &window) {
            _ if self.screen(&visit, &window).is_err() => Certainty::No,
            Certainty::Yes => Certainty::No,
            Certainty::No if !may_be_refused => Certainty::Yes,
            _ => Certainty::Maybe,
        }
    }
}

impl Rendering {
    pub(super) fn check(&self, html: &str) -> Result<(), String> {
        let document = Document::new(None, html.to_owned());
        let is_foreign = |tag: &str| !TAGS.split(' ').any(|own| own == tag);
        if let Some(element) = document.elements.iter().find(|it| is_foreign(&it.tag)) {
            return Err(format!("it should have made text of `<{}>`", element.tag));
        }
        let live =
            document.elements.iter().filter_map(|it| it.attribute("href").or(it.attribute("src")));
        let mut live = live.peekable();
        for (target, stays) in &self.targets {
            let is_next =
                *stays != Certainty::No && live.next_if(|it| is_same(it, target)).is_some();
            if *stays == Certainty::Yes && !is_next {
                return Err(format!("it should have kept the link to {target:.100}: {html:.200}"));
            }
        }
        if let Some(target) = live.next() {
            return Err(format!("it should have made text of the link to {target:.100}"));
        }
        let shown = String::from_iter(document.texts.iter().map(|(_, text)| letters(text)));
        let after = |rest: &'_ str, text: &String| rest.find(text).map(|at| at + text.len());
        let mut at = 0;
        for text in &self.texts {
            at += after(&shown[at..], text)
                .ok_or(format!("it should show `{text:.100}`: {html:.200}"))?;
        }
        Ok(())
    }
}

/// HTML writes some characters of a URL as escapes.
fn is_same(written: &str, target: &str) -> bool {
    let plain = |url: &str| {
        let url = Url::parse(url).map_or(url.to_owned(), String::from);
        Vec::from_iter(percent_encoding::percent_decode_str(&url))
    };
    plain(written) == plain(target)
}
