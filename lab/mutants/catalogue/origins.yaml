# Reading URLs, and matching them against rules.

- id: dotted-quad-only
  breaks: DST-1
  why: The standard library parses only the usual spelling, so the others pass as names.
  edits:
    - file: policy/origin.rs
      original: url.host()
      replacement: |
        let typed = text.split('/').nth(2).unwrap_or_default().split(':').next().unwrap_or_default();
        match url.host() {
            Some(url::Host::Ipv4(_)) if typed.parse::<std::net::Ipv4Addr>().is_err() => Some(url::Host::Domain(typed)),
            host => host,
        }

- id: userinfo-accepted
  breaks: DST-1
  why: The parser has split it off already, so it seems harmless.
  edits:
    - file: policy/origin.rs
      original: "!url.username().is_empty() || url.password().is_some()"
      replacement: "false"

- id: any-scheme
  breaks: DST-1
  why: Whatever is not https is taken for http.
  edits:
    - file: policy/origin.rs
      original: url.scheme()
      replacement: if url.scheme() == "https" { "https" } else { "http" }

- id: https-sent-in-plain
  breaks: DST-1
  why: Clients tunnel https, so nobody thinks of it arriving as a plain request.
  edits:
    - { file: proxy/admission.rs, original: origin.scheme() == Scheme::Https, replacement: "false" }

- id: connect-port-optional
  breaks: DST-1
  why: The URL parser fills in 443 by itself.
  edits:
    - { file: policy/origin.rs, original: "!has_port(authority)", replacement: "false" }

- id: trailing-dot-kept
  breaks: DST-2
  why: The URL parser lowers the case of a name, so it seems to be canonical already.
  edits:
    - { file: policy/origin.rs, original: name.to_owned(), replacement: host.to_owned() }

- id: suffix-matching
  breaks: DST-2
  why: "`ends_with` lets a site's subdomains in too, and every name that ends the same way."
  edits:
    - file: policy/rules.rs
      original: self.exact.get(site)
      replacement: |
        let mut suffixes = name.char_indices().map(|(at, _)| Site::Name(name[at..].to_owned()));
        self.exact.get(site).or_else(|| suffixes.find_map(|suffix| self.exact.get(&suffix)))

- id: wildcard-without-boundary
  breaks: DST-2
  why: The dot is stripped together with the star.
  edits:
    - file: policy/rules.rs
      original: self.exact.get(site)
      replacement: self.exact.get(site).or_else(|| name.char_indices().find_map(|(at, _)| self.below.get(&name[at..])))

- id: port-ignored
  breaks: DST-2
  why: People think of an allow list as a list of hosts.
  edits:
    - file: policy/rules.rs
      original: service.port.unwrap_or(origin.scheme.default_port()) == origin.port
      replacement: "true"

- id: scheme-ignored
  breaks: DST-2
  why: A host and a port name the socket, so the scheme seems to add nothing.
  edits:
    - file: policy/rules.rs
      original: service.scheme.is_none_or(|scheme| scheme == origin.scheme)
      replacement: "true"

- id: allow-beats-deny
  breaks: DST-2
  why: An explicit allow feels more specific than a deny.
  edits:
    - file: policy/mod.rs
      original: self.deny.denies(origin)
      replacement: self.deny.denies(origin) && !self.allow.as_ref().is_some_and(|allow| allow.allows(origin))

- id: deny-misses-tunnels
  breaks: DST-2
  why: Deny rules reuse the comparison of allow rules, and a tunnel to port 80 is an https origin.
  edits:
    - { file: policy/rules.rs, original: scheme == Scheme::Http, replacement: "false" }

- id: empty-allow-list-allows-all
  breaks: DST-2
  why: An empty list is the usual way to say that an option is not set.
  edits:
    - file: config/policy.rs
      original: fields.read("allow", |list| list.read_items(allow_rule))?
      replacement: fields.read("allow", |list| list.read_items(allow_rule))?.filter(|rules| !rules.is_empty())

- id: local-exception-any-port
  breaks: DST-11
  why: Development servers change their port all the time.
  edits:
    - { file: policy/local.rs, original: self.origin == *origin, replacement: self.origin.site == origin.site }

- id: local-exception-never-ends
  breaks: DST-11
  why: The expiry is checked when the file is read, and that seems enough.
  edits:
    - { file: config/policy.rs, original: "LocalException::new(origin, owner, date)", replacement: "LocalException::new(origin, owner, date + std::time::Duration::from_secs(1 << 32))" }

- id: local-exception-for-own-listener
  breaks: DST-11
  why: An operator who names a port is assumed to mean it.
  edits:
    - { file: policy/destination.rs, original: here.is_own_listener(address), replacement: "false" }

- id: local-exception-for-everyone
  breaks: DST-11
  why: The owner looks like a note for people.
  edits:
    - { file: policy/local.rs, original: self.owner == owner, replacement: "true" }

- id: local-exception-for-any-host
  breaks: DST-11
  why: "`local` is read as `on the local network`."
  edits:
    - { file: policy/local.rs, original: ip.is_loopback(), replacement: "true" }

- id: local-expiry-spares-open-connections
  breaks: DST-11
  why: The expiry is checked with each request, and a tunnel makes only one.
  edits:
    - { file: proxy/transfer.rs, original: self.destination.local_until(), replacement: "None::<SystemTime>" }

- id: hello-unchecked
  breaks: HTTP-7
  why: The CONNECT named an allowed host, and what follows is said to be opaque.
  edits:
    - { file: proxy/tunnel.rs, original: transfer.required_server_name(), replacement: "None::<&str>" }

- id: hello-unchecked-under-grant
  breaks: HTTP-7
  why: The check was written for the allow list, before there were grants.
  edits:
    - { file: policy/mod.rs, original: caller.granted.is_some(), replacement: "false" }

- id: nameless-hello-passes
  breaks: HTTP-7
  why: A hello with no name names no wrong one.
  edits:
    - { file: proxy/hello.rs, original: asked_for == Some(name), replacement: asked_for.is_none_or(|asked| asked == name) }

- id: hello-in-one-read
  breaks: HTTP-7
  why: A hello nearly always arrives at once, so one that is spread over records is let through.
  edits:
    - file: proxy/hello.rs
      original: acceptor.accept().map_err(|_| Failure::WrongHello)?
      replacement: |
        let is_split = client.buffer.get(3..5).zip(client.buffer.get(7..9)).is_some_and(|(record, hello)| record < hello);
        if is_split { return Ok(()); }
        acceptor.accept().map_err(|_| Failure::WrongHello)?

- id: raw-rule-ignored
  breaks: HTTP-7
  why: The key is parsed, and then forgotten.
  edits:
    - { file: policy/rules.rs, original: "self.allowing(origin).any(|service| service.raw)", replacement: "false" }
