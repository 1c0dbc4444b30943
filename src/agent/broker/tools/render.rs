//! Turns an agent's Markdown into HTML that sends nothing when it is shown (DAT-5).

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::Tools;
use crate::agent::broker::action::Action;
use crate::agent::broker::answer::{Answer, Details};
use crate::agent::broker::call::{Tool, ValueArg};
use crate::agent::broker::error::ToolError;
use crate::agent::broker::memory::{Claim, cost};
use crate::agent::broker::sources::Content;
use crate::host::Host;
use crate::policy::Sources;

/// Not SVG, which can name other files.
const INLINE_IMAGES: [&str; 4] =
    ["data:image/png;", "data:image/jpeg;", "data:image/gif;", "data:image/webp;"];

impl<H: Host> Tools<H> {
    pub(super) async fn render(
        &self,
        markdown: ValueArg,
        claim: &Claim<H>,
    ) -> Result<Answer, ToolError> {
        let Content { bytes: markdown, sources, .. } = self.resolve(markdown)?;
        claim.resize(cost::of_markdown(&markdown)).await?;
        // A viewer may unfurl a link, so one stays only if the agent could have fetched it unasked.
        let may_link = |url: &str| self.is_harmless(url, &sources);
        let html = inert_html(&String::from_utf8_lossy(&markdown), may_link);
        self.hand_over(Content {
            bytes: html.into_bytes(),
            sources,
            details: Details::Rendered { content_type: "text/html" },
        })
    }

    fn is_harmless(&self, url: &str, sources: &Sources) -> bool {
        Action::get(Tool::Render, url, sources.clone())
            .is_ok_and(|visit| self.judge.would_allow_unasked(&visit))
    }
}

fn inert_html(markdown: &str, may_link: impl Fn(&str) -> bool) -> String {
    // For each open link or image, its target if it is being turned into text.
    let mut open = Vec::new();
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
        .filter_map(|event| {
            let (is_kept, target) = match &event {
                Event::Start(Tag::Image { dest_url, .. }) => {
                    (INLINE_IMAGES.iter().any(|kind| dest_url.starts_with(kind)), dest_url)
                }
                Event::Start(Tag::Link { dest_url, .. }) => (may_link(dest_url), dest_url),
                Event::End(TagEnd::Image | TagEnd::Link) => {
                    return Some(open.pop().flatten().map_or(event, Event::Code));
                }
                Event::Html(text) | Event::InlineHtml(text) => {
                    return Some(Event::Text(text.clone()));
                }
                _ => return Some(event),
            };
            open.push((!is_kept).then(|| target.clone()));
            is_kept.then_some(event)
        });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_inline_images_and_harmless_links_stay_live() {
        for (markdown, html) in [
            ("![x](https://b.example/p.png)", "x<code>https://b.example/p.png</code>"),
            ("![x][r]\n\n[r]: //b.example/p", "x<code>//b.example/p</code>"),
            ("![x](data:image/png;base64,AA)", r#"<img src="data:image/png;base64,AA" alt="x" />"#),
            ("![x](data:image/svg+xml;base64,AA)", "x<code>data:image/svg+xml;base64,AA</code>"),
            ("a <img src=//b.example>", "a &lt;img src=//b.example&gt;"),
            (
                "[![x](//b.example)](https://a.example/)",
                r#"<a href="https://a.example/">x<code>//b.example</code></a>"#,
            ),
            ("[x](javascript:alert(1))", "x<code>javascript:alert(1)</code>"),
        ] {
            assert_eq!(
                inert_html(markdown, |url| url == "https://a.example/"),
                format!("<p>{html}</p>\n")
            );
        }
    }
}
