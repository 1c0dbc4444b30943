//! The resolver's search list, which completes the name of a service that the operator chose.
//!
//! A request's name never comes here: the name that was judged is the name that is looked up.

/// The C library's own bound.
const MAX_NDOTS: u32 = 15;

#[derive(Debug)]
pub(super) struct SearchList {
    domains: Vec<String>,
    /// A name with fewer dots than this is tried in the domains first.
    ndots: usize,
    /// `no-tld-query`: a name with no dot is tried only in the domains.
    skips_bare_label: bool,
}

impl SearchList {
    /// Without a `search` or `domain` line, the list is the domain of the machine's own name.
    pub(super) fn new(config: &resolv_conf::Config, machine_name: &str) -> Self {
        let mut domains = Vec::from_iter(config.get_last_search_or_domain().map(String::as_str));
        if domains.is_empty() {
            domains.extend(machine_name.trim().split_once('.').map(|(_, domain)| domain));
        }
        let canonical = |domain: &str| domain.trim_matches('.').to_ascii_lowercase();
        Self {
            domains: domains.into_iter().map(canonical).collect(),
            ndots: config.ndots.min(MAX_NDOTS) as usize,
            skips_bare_label: config.no_tld_query,
        }
    }

    /// The whole names that `name` may stand for, in the order in which glibc tries them.
    pub(super) fn candidates(&self, name: &str) -> Vec<String> {
        let dots = name.matches('.').count();
        let mut candidates = Vec::new();
        let mut add = |candidate: String| {
            if !candidates.contains(&candidate) {
                candidates.push(candidate);
            }
        };
        if dots >= self.ndots {
            add(name.to_owned());
        }
        for domain in &self.domains {
            add(if domain.is_empty() { name.to_owned() } else { format!("{name}.{domain}") });
        }
        if dots > 0 || self.domains.is_empty() || !self.skips_bare_label {
            add(name.to_owned());
        }
        candidates
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn candidates_come_in_the_order_of_resolv_conf() {
        for (text, machine, name, candidates) in [
            ("search a.test B.test.", "", "proxy", "proxy.a.test proxy.b.test proxy"),
            ("search a.test", "", "proxy.ns", "proxy.ns proxy.ns.a.test"),
            ("search a.test\noptions ndots:5", "", "proxy.ns", "proxy.ns.a.test proxy.ns"),
            ("search a.test\ndomain b.test", "", "proxy", "proxy.b.test proxy"),
            ("search a.test\noptions no-tld-query", "", "proxy", "proxy.a.test"),
            ("search . a.test", "box.c.test", "proxy", "proxy proxy.a.test"),
            ("", "box.c.test\n", "proxy", "proxy.c.test proxy"),
            ("options no-tld-query", "box\n", "proxy", "proxy"),
        ] {
            let list = SearchList::new(&resolv_conf::Config::parse(text).unwrap(), machine);
            assert_eq!(list.candidates(name).join(" "), candidates, "{text}");
        }
    }
}
