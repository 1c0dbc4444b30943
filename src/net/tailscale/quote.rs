//! Makes what Tailscale's daemon or API said fit for a message that is shown and stored.

const MAX_QUOTE_LEN: usize = 400;
const HIDDEN: &str = "[hidden]";
/// How Tailscale's own secrets begin.
const SECRET_PREFIXES: [&str; 2] = ["tskey-", "privkey:"];

/// One line in quotation marks, without the `secrets` or anything that looks like one.
pub(super) fn quote(text: &str, secrets: &[&str]) -> String {
    let mut text = text.to_owned();
    for secret in secrets.iter().filter(|secret| !secret.is_empty()) {
        let as_sent = String::from_iter(url::form_urlencoded::byte_serialize(secret.as_bytes()));
        text = text.replace(secret, HIDDEN).replace(&as_sent, HIDDEN);
    }
    let line = Vec::from_iter(text.split_whitespace().map(hide_if_secret)).join(" ");
    match line.char_indices().nth(MAX_QUOTE_LEN) {
        Some((end, _)) => format!("\"{}…\"", &line[..end]),
        None => format!("\"{line}\""),
    }
}

fn hide_if_secret(word: &str) -> &str {
    if SECRET_PREFIXES.iter().any(|prefix| word.contains(prefix)) { HIDDEN } else { word }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quote_is_one_short_line_with_no_secret() {
        let said = "bad\r\n secret a/b c, sent as a%2Fb+c, for key=tskey-auth-k1-x";
        assert_eq!(
            quote(said, &["a/b c", ""]),
            "\"bad secret [hidden], sent as [hidden], for [hidden]\""
        );
        assert_eq!(quote(&"é".repeat(401), &[]), format!("\"{}…\"", "é".repeat(400)));
    }
}
