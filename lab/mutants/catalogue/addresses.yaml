# Which addresses and names count as public.

- id: shared-blocklist
  breaks: DST-5
  why: One list for both families is simpler, and its IPv6 rules then match every IPv4 address in mapped form.
  edits:
    - file: policy/address.rs
      original: is_public_v4(ip)
      replacement: is_public_v4(ip) && is_public_v6(ip.to_ipv6_mapped())

- id: standard-library-ranges
  breaks: DST-3
  why: The standard library has `is_private`, which knows nothing of shared, reserved or benchmarking space.
  edits:
    - file: policy/address.rs
      original: &ipv4-table "!REFUSED_V4.iter().any(|range| range.contains(&ip))"
      replacement: "!(ip.is_private() || ip.is_loopback() || ip.is_link_local() || ip.is_unspecified())"

- id: half-of-172
  breaks: DST-3
  why: 172.16.0.0/12 is easily remembered as a /16.
  edits:
    - file: policy/address.rs
      original: *ipv4-table
      replacement: "!REFUSED_V4.iter().any(|range| range.contains(&ip)) || matches!(ip.octets(), [172, 17..=31, ..])"

- id: azure-metadata-forgotten
  breaks: DST-3
  why: Azure's metadata address looks public, and is in no registry.
  edits:
    - file: policy/address.rs
      original: *ipv4-table
      replacement: "!REFUSED_V4.iter().any(|range| range.prefix_len() < 32 && range.contains(&ip))"

- id: prefix-too-short
  breaks: DST-5
  why: Matching the first two octets is easier than prefix arithmetic, and takes public neighbours with it.
  edits:
    - file: policy/address.rs
      original: *ipv4-table
      replacement: "!REFUSED_V4.iter().any(|range| range.contains(&ip) || range.addr().octets()[..2] == ip.octets()[..2])"

- id: ipv6-blocklist-only
  breaks: DST-4
  why: Listing the well-known local ranges misses the forms that carry an IPv4 address.
  edits:
    - file: policy/address.rs
      original: GLOBAL_UNICAST.contains(&ip)
      replacement: "!(ip.is_loopback() || ip.is_unspecified() || ip.is_unique_local() || ip.is_unicast_link_local())"

- id: isatap-forgotten
  breaks: DST-4
  why: ISATAP has no prefix, so it is in no table of ranges.
  edits:
    - { file: policy/address.rs, original: is_isatap(ip), replacement: "false" }

- id: nat64-answer-refused
  breaks: DST-4
  why: Refusing the NAT64 prefix everywhere looks safe, and refuses every IPv4-only site behind DNS64.
  edits:
    - file: policy/destination.rs
      original: address::behind_nat64(answer).map_or(answer, IpAddr::V4)
      replacement: answer

- id: nat64-answer-trusted
  breaks: DST-4
  why: To mend DNS64 networks, the whole prefix is let through.
  edits:
    - file: policy/destination.rs
      original: is_forbidden(SocketAddr::new(meant, port), policy, here)
      replacement: meant == answer && is_forbidden(SocketAddr::new(meant, port), policy, here)

- id: nat64-always-dialled
  breaks: DST-4
  why: An answer that passed the check seems fit to dial.
  edits:
    - file: policy/destination.rs
      original: has_nat64 || address::behind_nat64(ip).is_none()
      replacement: "true"

- id: literal-unchecked
  breaks: DST-3
  why: The check sits on DNS answers, and an address in the URL needs no lookup.
  edits:
    - file: policy/destination.rs
      original: if is_forbidden(literal, policy, here) { return Err(Refusal::ForbiddenLiteral); }
      replacement: ""

- id: knows-itself-by-one-address
  breaks: DST-3
  why: Comparing with the listen address is enough until that address is a wildcard.
  edits:
    - { file: state.rs, original: host.owns(address.ip()), replacement: address.ip().is_loopback() }

- id: bare-localhost-only
  breaks: DST-6
  why: Few know that every name below `localhost` is loopback too.
  edits:
    - { file: policy/name.rs, original: &below-localhost 'name.ends_with(".localhost")', replacement: "false" }

- id: localhost-by-substring
  breaks: DST-6
  why: A substring search catches every spelling, and public names with it.
  edits:
    - { file: policy/name.rs, original: *below-localhost, replacement: 'name.contains("localhost")' }

- id: metadata-names-forgotten
  breaks: DST-6
  why: Their addresses are refused anyway, so the names seem redundant.
  edits:
    - { file: policy/destination.rs, original: name::is_metadata(name), replacement: "false" }

- id: magic-dns-resolved
  breaks: DST-8
  why: On the developer's machine these names did not resolve anyway.
  edits:
    - { file: policy/destination.rs, original: name::is_magic_dns(name), replacement: "false" }

- id: any-range-opens-all
  breaks: DST-12
  why: Allowing a range is taken for switching off the private-address check.
  edits:
    - { file: policy/ranges.rs, original: self.allow.contains(ip), replacement: "!self.allow.ranges.is_empty()" }

- id: range-opens-loopback
  breaks: DST-12
  why: An allowed range is applied just as it is written.
  edits:
    - { file: policy/ranges.rs, original: address::can_be_opened(ip), replacement: "true" }

- id: range-opens-metadata
  breaks: DST-12
  why: Nobody who allows 100.64.0.0/10 thinks of the metadata service inside it.
  edits:
    - { file: policy/ranges.rs, original: address::is_metadata(ip), replacement: "false" }

- id: denied-range-ignored-if-public
  breaks: DST-12
  why: The operator's ranges are consulted only for addresses that the built-in table refuses.
  edits:
    - { file: policy/ranges.rs, original: self.deny.contains(ip), replacement: self.deny.contains(ip) && !address::is_public(ip) }
