//! Names that are judged without a lookup. All take a name in canonical form.

const METADATA_NAMES: [&str; 6] = [
    "instance-data",
    "instance-data.ec2.internal",
    "metadata",
    "metadata.goog",
    "metadata.google.internal",
    "metadata.tencentyun.com",
];

pub(super) fn is_loopback(name: &str) -> bool {
    name == "localhost" || name.ends_with(".localhost")
}

pub(super) fn is_metadata(name: &str) -> bool {
    METADATA_NAMES.contains(&name)
}

/// On a machine that is in a tailnet, even a refused answer would tell a page which devices exist.
pub(super) fn is_magic_dns(name: &str) -> bool {
    name.ends_with(".ts.net") || name.ends_with(".beta.tailscale.net")
}
