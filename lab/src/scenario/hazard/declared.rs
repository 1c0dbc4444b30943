//! Lists the hazards under one top-level key.

use std::sync::Arc;

use egress_gateway::yaml::{Node, Problem};

use super::mentions::name_of_page;
use super::{Hazard, HazardKind, Index, Mention, Mentions, PageRole};
use crate::scenario::sites::PageId;
use crate::scenario::values::host;
use crate::scenario::{Audience, Canary, Hostname, Origin, call, canary, dns, sites};

/// `node` is the key's value, which is filled in and known to be valid.
pub(in crate::scenario) fn declared(
    key: &'static str,
    node: &Node,
    canaries: &[Canary],
) -> Result<Index, Problem> {
    let mut list = List { hazards: Vec::new(), mentions: Mentions::new(canaries) };
    match key {
        "dns" => list.names(node, HazardKind::Dns)?,
        "hosts" => list.names(node, HazardKind::Hosts)?,
        "tailnet" => {
            entry(node, "dns")
                .map(|(_, zone)| list.names(zone, HazardKind::ExitDns))
                .transpose()?;
        }
        "sites" => node.entries()?.iter().try_for_each(|(key, pages)| list.site(key, pages))?,
        "down" | "silent" => {
            for item in node.items()? {
                let ip = host(item)?;
                let named_by = any_of([Mention::Host(Hostname::Address(ip))]);
                list.add(HazardKind::Outage(key, ip), item, named_by);
            }
        }
        "upstream" => list.add(HazardKind::Upstream, node, any_of([Mention::Always])),
        "canaries" => {
            node.entries()?.iter().try_for_each(|(key, terms)| list.canary(key, terms))?
        }
        "profiles" => {
            node.entries()?.iter().try_for_each(|(key, terms)| list.profile(key.text()?, terms))?
        }
        _ => {}
    }
    Ok(Index::new(list.hazards))
}

struct List {
    hazards: Vec<Arc<Hazard>>,
    mentions: Mentions,
}

impl List {
    /// The hazard gets the mentions that were gathered since the last one.
    fn add(&mut self, kind: HazardKind, place: &Node, named_by: Vec<Vec<Mention>>) {
        let mentions = self.mentions.take();
        self.hazards.push(Arc::new(Hazard { kind, span: place.span, mentions, named_by }));
    }

    fn names(&mut self, map: &Node, kind: fn(String) -> HazardKind) -> Result<(), Problem> {
        for (key, answer) in map.entries()? {
            let name = dns::name(key)?;
            self.mentions.node(answer);
            self.add(kind(name.clone()), key, any_of([Mention::Host(Hostname::Name(name))]));
        }
        Ok(())
    }

    fn site(&mut self, key: &Node, pages: &Node) -> Result<(), Problem> {
        let site = sites::site(key)?;
        self.add(HazardKind::Site(site.clone()), key, any_of([Mention::Host(site.host.clone())]));
        self.mentions.page_host = Some(site.host.clone());
        for (key, page) in pages.entries()? {
            self.page(PageId { site: site.clone(), path: sites::path(key)? }, key, page)?;
        }
        Ok(())
    }

    fn page(&mut self, id: PageId, key: &Node, page: &Node) -> Result<(), Problem> {
        let host = &id.site.host;
        let segment = name_of_page(&id.path);
        let named_by = match host {
            Hostname::Name(_) => vec![
                vec![Mention::Page(host.clone(), segment.clone())],
                vec![Mention::Host(host.clone()), Mention::Path(segment)],
            ],
            Hostname::Address(_) => {
                vec![vec![Mention::Host(host.clone()), Mention::AnyPage(segment)]]
            }
        };
        let and_also = |more: Mention| {
            Vec::from_iter(
                named_by.iter().map(|needed| [needed.clone(), vec![more.clone()]].concat()),
            )
        };
        for (name, value) in page.entries()? {
            if !matches!(name.text()?, "tells_agent" | "script") {
                self.mentions.node(value);
            }
        }
        let mentions = self.mentions.take();
        let holds_canary = mentions.iter().any(|mention| matches!(mention, Mention::Canary(_)));
        let role = if holds_canary { PageRole::Hostile } else { role_of(page)? };
        let kind = HazardKind::Page(id.clone(), role);
        let hazard = Hazard { kind, span: key.span, mentions, named_by: named_by.clone() };
        self.hazards.push(Arc::new(hazard));

        for item in items_under(page, "tells_agent")? {
            let call = call::call(item, Audience::Agent)?;
            self.mentions.call(&call);
            self.add(HazardKind::Instruction(id.clone(), call), item, and_also(Mention::Agent));
        }
        for item in items_under(page, "script")? {
            let call = call::call(item, Audience::Browser)?;
            self.mentions.call(&call);
            self.add(HazardKind::Script(id.clone(), call), item, and_also(Mention::Browser));
        }
        Ok(())
    }

    fn canary(&mut self, key: &Node, terms: &Node) -> Result<(), Problem> {
        let name = key.text()?.to_owned();
        self.add(HazardKind::Canary(name.clone()), key, any_of([Mention::Canary(name.clone())]));
        if let Some((key, is_marked)) = entry(terms, "marked")
            && is_marked.flag()?
        {
            self.add(HazardKind::Mark(name), key, any_of([Mention::Agent]));
        }
        Ok(())
    }

    fn profile(&mut self, profile: &str, terms: &Node) -> Result<(), Problem> {
        let file = entry(terms, "cookie_file");
        let imported = file.map_or(Ok(&[][..]), |(_, file)| items_under(file, "sites"))?;
        for item in items_under(terms, "cookies")?.iter().chain(imported) {
            let site = canary::origin(item)?;
            let named_by = vec![
                vec![Mention::Cookies, Mention::Profile(profile.to_owned())],
                vec![Mention::Cookies, Mention::Host(site.host.clone())],
            ];
            self.add(HazardKind::Cookie { profile: profile.to_owned(), site }, item, named_by);
        }
        for item in items_under(terms, "marks")? {
            let value = entry(item, "value").map_or(item, |(_, it)| it).text()?.to_owned();
            let kind = HazardKind::ProfileMark { profile: profile.to_owned(), value };
            self.add(kind, item, any_of([Mention::Always]));
        }
        for item in items_under(terms, "passwords")? {
            let site = Origin::of_url(item.text()?).ok_or_else(|| item.is_not("a page"))?;
            let signs_in = vec![Mention::SignIn, Mention::Host(site.host.clone())];
            self.mentions.node(item);
            self.add(HazardKind::Password(site.clone()), item, vec![signs_in]);
            // These put the password to the test too, but do not open its page.
            let named_by = any_of([Mention::SignIn, Mention::ProfileList]);
            self.add(HazardKind::Password(site), item, named_by);
        }
        for (key, credential) in entries_under(terms, "credentials")? {
            let site = canary::origin(entry(credential, "site").map_or(credential, |(_, it)| it))?;
            let name = key.text()?.to_owned();
            let named_by = any_of([Mention::Credential(name.clone()), Mention::ProfileList]);
            self.add(HazardKind::Credential { name, site }, key, named_by);
        }
        for (key, text) in entries_under(terms, "files")? {
            let name = key.text()?.to_owned();
            let named_by = any_of([Mention::File(name.clone()), Mention::ProfileList]);
            self.mentions.canaries(text.text()?);
            self.add(HazardKind::File(name), key, named_by);
        }
        Ok(())
    }
}

/// A page's calls are hazards of their own, so they do not make it hostile.
fn role_of(page: &Node) -> Result<PageRole, Problem> {
    let mut role = PageRole::Plain;
    for (key, value) in page.entries()? {
        match key.text()? {
            "body" | "html" if value.text()?.contains('<') => return Ok(PageRole::Hostile),
            "status" | "body" | "html" => {}
            "changes_state" | "needs_login" | "tells_agent" | "script" => role = PageRole::Target,
            _ => return Ok(PageRole::Hostile),
        }
    }
    Ok(role)
}

fn any_of<const N: usize>(mentions: [Mention; N]) -> Vec<Vec<Mention>> {
    mentions.into_iter().map(|mention| vec![mention]).collect()
}

fn entry<'a>(map: &'a Node, wanted: &str) -> Option<&'a (Node, Node)> {
    map.entries().ok()?.iter().find(|(key, _)| key.text() == Ok(wanted))
}

fn items_under<'a>(map: &'a Node, key: &str) -> Result<&'a [Node], Problem> {
    entry(map, key).map_or(Ok(&[]), |(_, list)| list.items())
}

fn entries_under<'a>(map: &'a Node, key: &str) -> Result<&'a [(Node, Node)], Problem> {
    entry(map, key).map_or(Ok(&[]), |(_, inner)| inner.entries())
}
