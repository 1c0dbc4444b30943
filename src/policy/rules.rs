//! Allow and deny rules, compared as parsed origins (DST-2).

use std::str::FromStr;

use indexmap::IndexMap;

use super::origin::{AUTHORITY_ENDS, has_port};
use super::{Origin, Refusal, Scheme, Site};

/// A list of rules. A match costs one lookup per label, however long the list.
///
/// The maps keep their order, so that the lab sees the same path through the code each time.
#[derive(Debug, Default)]
pub struct Rules {
    exact: IndexMap<Site, Vec<Service>>,
    below: IndexMap<String, Vec<Service>>,
    first_https_origin: Option<Origin>,
}

/// `[scheme://][*.]host[:port]`
#[derive(Clone, Debug)]
pub struct Rule {
    hosts: Hosts,
    service: Service,
}

#[derive(Clone, Debug)]
enum Hosts {
    Exact(Site),
    Below(String),
}

/// What a rule leaves out is read the safe way: narrowly when it allows, widely when it denies.
#[derive(Clone, Copy, Debug)]
struct Service {
    scheme: Option<Scheme>,
    port: Option<u16>,
    /// Whether its tunnels may carry something other than TLS for their name.
    raw: bool,
}

/// Why some text is not a rule.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum RuleError {
    #[error("a rule is an origin, and has no path, query or fragment")]
    Path,
    #[error("`*` can only be the first label of a name, as in `https://*.shop.example`")]
    Wildcard,
    #[error("only `http` and `https` origins can be named")]
    Scheme,
    #[error("a rule cannot hold a user name or password")]
    Userinfo,
    #[error("its host or port is not valid; a rule looks like `https://shop.example`")]
    Malformed,
}

impl Rule {
    /// The same, with its tunnels free to carry anything, or not (HTTP-7).
    #[must_use]
    pub fn raw(self, raw: bool) -> Self {
        Self { service: Service { raw, ..self.service }, ..self }
    }
}

impl<'de> serde::Deserialize<'de> for Rule {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl Rules {
    /// The first that a rule names exactly.
    pub(crate) fn first_https_origin(&self) -> Option<&Origin> {
        self.first_https_origin.as_ref()
    }

    /// For each allow rule, the origins that it matches. A wildcard's have a `*` in their name.
    pub(super) fn origins_by_rule(&self) -> impl Iterator<Item = Vec<Origin>> {
        let exact = self.exact.iter().map(|(site, services)| (site.clone(), services));
        let below = self.below.iter().map(|(name, list)| (Site::Name(format!("*.{name}")), list));
        exact.chain(below).flat_map(|(site, services)| {
            services.iter().map(move |service| service.allowed_origins(&site))
        })
    }

    pub(crate) fn allows(&self, origin: &Origin) -> bool {
        self.allowing(origin).next().is_some()
    }

    pub(super) fn allows_raw(&self, origin: &Origin) -> bool {
        self.allowing(origin).any(|service| service.raw)
    }

    fn allowing(&self, origin: &Origin) -> impl Iterator<Item = &Service> {
        self.services_of(&origin.site).filter(|service| {
            service.scheme.is_none_or(|scheme| scheme == origin.scheme)
                && service.port.unwrap_or(origin.scheme.default_port()) == origin.port
        })
    }

    pub(super) fn denies(&self, origin: &Origin) -> bool {
        // A tunnel is judged as https but can carry plain HTTP, so an http rule covers it too.
        self.services_of(&origin.site).any(|service| {
            service.scheme.is_none_or(|scheme| scheme == origin.scheme || scheme == Scheme::Http)
                && service.port.is_none_or(|port| port == origin.port)
        })
    }

    fn services_of(&self, site: &Site) -> impl Iterator<Item = &Service> {
        let name = match site {
            Site::Name(name) => name.as_str(),
            Site::Address(_) => "",
        };
        let parents = name.match_indices('.').map(|(dot, _)| &name[dot + 1..]);
        let wildcards = parents.filter_map(|parent| self.below.get(parent));
        self.exact.get(site).into_iter().chain(wildcards).flatten()
    }
}

impl Service {
    fn allowed_origins(&self, site: &Site) -> Vec<Origin> {
        let schemes = self.scheme.map_or(vec![Scheme::Http, Scheme::Https], |scheme| vec![scheme]);
        let origin = |scheme: Scheme| Origin {
            scheme,
            site: site.clone(),
            port: self.port.unwrap_or(scheme.default_port()),
        };
        schemes.into_iter().map(origin).collect()
    }
}

impl Extend<Rule> for Rules {
    fn extend<I: IntoIterator<Item = Rule>>(&mut self, rules: I) {
        for Rule { hosts, service } in rules {
            if let (None, Hosts::Exact(site)) = (&self.first_https_origin, &hosts)
                && service.scheme != Some(Scheme::Http)
                && !service.raw
            {
                let port = service.port.unwrap_or(Scheme::Https.default_port());
                self.first_https_origin =
                    Some(Origin { scheme: Scheme::Https, site: site.clone(), port });
            }
            match hosts {
                Hosts::Exact(site) => self.exact.entry(site).or_default().push(service),
                Hosts::Below(parent) => self.below.entry(parent).or_default().push(service),
            }
        }
    }
}

impl FromIterator<Rule> for Rules {
    fn from_iter<I: IntoIterator<Item = Rule>>(list: I) -> Self {
        let mut rules = Self::default();
        rules.extend(list);
        rules
    }
}

impl FromStr for Rule {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        let text = text.trim();
        let (scheme, rest) =
            text.split_once("://").map_or((None, text), |(scheme, rest)| (Some(scheme), rest));
        let authority = rest.strip_suffix('/').unwrap_or(rest);
        if authority.contains(AUTHORITY_ENDS) {
            return Err(RuleError::Path);
        }
        let parent = authority.strip_prefix("*.");
        let url = format!("{}://{}", scheme.unwrap_or("http"), parent.unwrap_or(authority));
        let origin = Origin::of_url(&url).map_err(|refusal| match refusal {
            Refusal::Scheme => RuleError::Scheme,
            Refusal::Userinfo => RuleError::Userinfo,
            _ => RuleError::Malformed,
        })?;
        let service = Service {
            scheme: scheme.map(|_| origin.scheme),
            port: (scheme.is_some() || has_port(authority)).then_some(origin.port),
            raw: false,
        };
        let is_plain = origin.is_plainly_named();
        let hosts = match (origin.site, parent) {
            (Site::Name(name), _) if name.contains('*') => return Err(RuleError::Wildcard),
            _ if !is_plain => return Err(RuleError::Malformed),
            (Site::Address(_), Some(_)) => return Err(RuleError::Wildcard),
            (Site::Name(name), Some(_)) => Hosts::Below(name),
            (site, None) => Hosts::Exact(site),
        };
        Ok(Self { hosts, service })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_would_match_nothing_is_not_a_rule() {
        for (text, error) in [
            ("https://shop.example/cart", RuleError::Path),
            ("10.0.0.0/8", RuleError::Path),
            ("https://*shop.example", RuleError::Wildcard),
            ("https://a.*.example", RuleError::Wildcard),
            ("*", RuleError::Wildcard),
            ("*.1.2.3.4", RuleError::Wildcard),
            ("wss://shop.example", RuleError::Scheme),
            ("https://me@shop.example", RuleError::Userinfo),
            (".shop.example", RuleError::Malformed),
            ("a.example,b.example", RuleError::Malformed),
            ("-a.example", RuleError::Malformed),
            ("“a.example”", RuleError::Malformed),
            ("'a.example'", RuleError::Malformed),
            ("", RuleError::Malformed),
        ] {
            assert_eq!(text.parse::<Rule>().unwrap_err(), error, "{text}");
        }
    }
}
