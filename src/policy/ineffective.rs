//! Finds `allow` rules that can open nothing, because a rule never opens a private host.

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::{Origin, Policy, Site, address, name};

impl Policy {
    /// One message for each such rule, with what to write instead.
    pub(crate) fn ineffective_rules(&self) -> BTreeSet<String> {
        let mut messages = BTreeSet::new();
        for origins in self.allow.iter().flat_map(|allow| allow.origins_by_rule()) {
            if let Some(origin) = origins.first()
                && let Some(advice) = self.advice_for(origin)
                && !origins.iter().any(|origin| self.local.iter().any(|it| it.origin() == origin))
            {
                messages.insert(format!("allowing {origin} has no effect, because {advice}"));
            }
        }
        messages
    }

    /// Why the origin stays closed, if it does.
    fn advice_for(&self, origin: &Origin) -> Option<String> {
        match &origin.site {
            Site::Name(host) if name::is_loopback(host) => Some(loopback_advice(origin)),
            Site::Name(host) if name::is_metadata(host) || name::is_magic_dns(host) => Some(
                "that name is never looked up\n  \
                 hint: allow the host by its address, and add that to `allow_ranges`"
                    .to_owned(),
            ),
            Site::Name(_) => None,
            Site::Address(ip) if ip.is_loopback() => Some(loopback_advice(origin)),
            Site::Address(ip) => self.advice_for_address(*ip),
        }
    }

    fn advice_for_address(&self, ip: IpAddr) -> Option<String> {
        if self.ranges.permit(ip) {
            None
        } else if self.ranges.deny.contains(ip) {
            Some("`deny_ranges` holds its address\n  hint: remove one of the two".to_owned())
        } else if address::can_be_opened(ip) {
            Some(format!(
                "its address is private\n  \
                 hint: in the file for `--config`, also write `allow_ranges: ['{ip}']`"
            ))
        } else {
            Some("that address is never served\n  hint: use the host's own address".to_owned())
        }
    }
}

fn loopback_advice(origin: &Origin) -> String {
    // An exception is for one name, so a wildcard's is shown for an example.
    let origin = origin.to_string().replace('*', "app");
    format!(
        "only a `local` exception opens loopback\n  \
         hint: in the file for `--config`, write this, with a date of your own:\n  \
         local: [{{ origin: '{origin}', owner: anonymous, expires: 2030-01-31T18:00:00Z }}]"
    )
}

#[cfg(test)]
mod tests {
    use crate::config::Config;
    use crate::yaml::Source;

    fn messages(settings: &str) -> Vec<String> {
        let documents = Source::new("config", settings).documents().unwrap();
        Config::from_yaml(&documents[0]).unwrap().policy.ineffective_rules().into_iter().collect()
    }

    #[test]
    fn each_kind_of_closed_host_is_reported_with_its_remedy() {
        for (rule, remedy) in [
            ("localhost:8000", "origin: 'http://localhost:8000'"),
            ("https://*.localhost", "origin: 'https://app.localhost'"),
            ("http://[::1]:8000", "origin: 'http://[::1]:8000'"),
            ("http://10.0.0.5", "allow_ranges: ['10.0.0.5']"),
            ("http://0.0.0.0:8000", "never served"),
            ("*.ts.net", "never looked up"),
        ] {
            let found = messages(&format!("allow: ['{rule}']"));
            assert!(found.len() == 1 && found[0].contains(remedy), "{rule}: {found:?}");
        }
    }

    #[test]
    fn settings_that_follow_the_advice_get_none() {
        let settings = "allow: [shop.example, 'http://localhost:8000', 'http://10.0.0.5']\n\
            allow_ranges: ['10.0.0.5']\n\
            local: [{ origin: 'http://localhost:8000', owner: anonymous, expires: 2030-01-31T18:00:00Z }]";
        assert_eq!(messages(settings), [""; 0]);
    }
}
