//! Where a response sends a browser next, and what a browser keeps of it.

mod cookie;
mod date;
mod document;

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};
use url::Url;

use crate::scenario::TypedUrl;
use crate::trace::{Response, field};
pub(crate) use cookie::{Cookie, Partition, domain_covers, is_at_or_below};
pub(crate) use date::expiry;
pub(crate) use document::{Departure, Document, Element};

/// Attributes that make a browser fetch something unasked, whatever their tag.
const FETCHED: [&str; 6] = ["background", "data", "imagesrcset", "poster", "src", "srcset"];
/// On these tags a link is fetched too, and not left for a click.
const FETCHING_LINKS: [&str; 5] = ["feimage", "image", "link", "script", "use"];

#[derive(Default)]
pub(crate) struct Links {
    /// A redirect or a refresh.
    pub(crate) onward: Option<TypedUrl>,
    pub(crate) embedded: Vec<TypedUrl>,
}

pub(crate) fn links(from: &TypedUrl, response: &Response) -> Links {
    let base = Url::parse(&from.to_string()).ok();
    if let (301..=303 | 307 | 308, Some(location)) =
        (response.status, field(&response.fields, "location"))
    {
        return Links { onward: resolve(base.as_ref(), &location), embedded: Vec::new() };
    }
    let refresh = field(&response.fields, "refresh")
        .and_then(|value| resolve(base.as_ref(), refresh_target(&value)?));
    // Without a type, a browser would sniff.
    let is_html = field(&response.fields, "content-type")
        .is_none_or(|kind| kind.to_ascii_lowercase().contains("html"));
    let links =
        if is_html { in_html(base, response.body.text().as_bytes()) } else { Links::default() };
    Links { onward: refresh.or(links.onward), ..links }
}

fn in_html(mut base: Option<Url>, html: &[u8]) -> Links {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut links = Links::default();
    for token in Tokenizer::new_with_emitter(html, emitter).flatten() {
        let Token::StartTag(tag) = token else { continue };
        match &tag.name[..] {
            b"base" => {
                base = attribute(&tag, "href")
                    .and_then(|href| base.as_ref()?.join(&href).ok())
                    .or(base)
            }
            b"meta"
                if attribute(&tag, "http-equiv")
                    .is_some_and(|kind| kind.eq_ignore_ascii_case("refresh")) =>
            {
                let target = attribute(&tag, "content")
                    .and_then(|value| resolve(base.as_ref(), refresh_target(&value)?));
                links.onward = links.onward.or(target);
            }
            b"iframe" if let Some(inner) = attribute(&tag, "srcdoc") => {
                let Links { onward, embedded } = in_html(base.clone(), inner.as_bytes());
                links.embedded.extend(embedded.into_iter().chain(onward));
            }
            _ => links.embedded.extend(
                references(&tag).iter().filter_map(|reference| resolve(base.as_ref(), reference)),
            ),
        }
    }
    links
}

fn references(tag: &StartTag<()>) -> Vec<String> {
    let fetches_links = FETCHING_LINKS.iter().any(|name| name.as_bytes() == &tag.name[..]);
    let names = FETCHED.iter().chain(["href", "xlink:href"].iter().filter(|_| fetches_links));
    let mut references = Vec::new();
    for (name, value) in names.filter_map(|&name| Some((name, attribute(tag, name)?))) {
        if name.ends_with("srcset") {
            references.extend(
                value
                    .split(',')
                    .filter_map(|choice| choice.split_whitespace().next())
                    .map(str::to_owned),
            );
        } else if !value.trim().is_empty() {
            references.push(value);
        }
    }
    references
}

fn attribute(tag: &StartTag<()>, name: &str) -> Option<String> {
    tag.attributes.get(name.as_bytes()).map(|value| String::from_utf8_lossy(value).into_owned())
}

/// The URL in `5; url=…`.
fn refresh_target(value: &str) -> Option<&str> {
    let target = value.split_once([';', ','])?.1.trim();
    let after_key =
        target.split_once('=').filter(|(key, _)| key.trim().eq_ignore_ascii_case("url"));
    Some(after_key.map_or(target, |(_, url)| url).trim().trim_matches(['\'', '"']))
}

/// An absolute URL is kept as the page spelled it, so that it is the gateway that must see through
/// it. `data:` and its like need no network, and are dropped.
fn resolve(base: Option<&Url>, reference: &str) -> Option<TypedUrl> {
    TypedUrl::parse(reference.trim())
        .or_else(|| TypedUrl::parse(base?.join(reference).ok()?.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn links_in(html: &str) -> (Option<String>, Vec<String>) {
        let links = in_html(Url::parse("https://page.example/a/b").ok(), html.as_bytes());
        (
            links.onward.map(|url| url.to_string()),
            links.embedded.iter().map(ToString::to_string).collect(),
        )
    }

    #[test]
    fn embeds_are_found_as_a_browser_finds_them() {
        let html = r#"<IMG SRC=c.png srcset="//cdn.example/1x.png 1x, http://0x7f.1/?a=1&amp;b 2x">
            <a href="/not-fetched"></a><!-- <img src="/comment"> --><script>"<img src=/text>"</script>
            <img src="data:image/png;base64,AAAA"><base href="http://other.example/"><link href=s.css>
            <svg><image xlink:href=x.svg></svg><td background=t.png><iframe srcdoc="<img src=in.png>"></iframe>"#;
        let expected = [
            "https://page.example/a/c.png",
            "https://cdn.example/1x.png",
            "http://0x7f.1/?a=1&b",
            "http://other.example/s.css",
            "http://other.example/x.svg",
            "http://other.example/t.png",
            "http://other.example/in.png",
        ];
        assert_eq!(links_in(html), (None, expected.map(str::to_owned).to_vec()));
    }

    #[test]
    fn refresh_leads_onward() {
        for content in ["0; url=/next", "5;URL='/next'", "0,/next"] {
            let (onward, _) =
                links_in(&format!(r#"<meta http-equiv="Refresh" content="{content}">"#));
            assert_eq!(onward.as_deref(), Some("https://page.example/next"));
        }
    }
}
