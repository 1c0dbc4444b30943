//! A tunnel that carries plain HTTP, as Node's `fetch` sends it through a proxy (HTTP-7).
//!
//! It is not relayed. Each request in it is rewritten as a request to a proxy, and judged as one.

use crate::net::http::Request;
use crate::policy::Origin;

const LOGIN_FIELD: &str = "proxy-authorization";

pub(super) struct PlainTunnel {
    /// The only origin that its requests may name.
    pub(super) origin: Origin,
    /// The client sends its login once, with the `CONNECT`.
    login: Option<Vec<u8>>,
}

impl PlainTunnel {
    pub(super) fn new(origin: Origin, connect: &Request) -> Self {
        Self { origin, login: connect.fields.values(LOGIN_FIELD).next().map(<[u8]>::to_vec) }
    }

    /// Gives a request the tunnel's login and an absolute target. With an invalid `Host` the target
    /// stays relative, and so is refused.
    pub(super) fn rewrite(&self, request: &mut Request) {
        request.fields.replace(LOGIN_FIELD, self.login.as_deref());
        if request.target.starts_with('/')
            && let Some(origin) = self.origin_named_by(request)
        {
            request.target = format!("{origin}{}", request.target);
        }
    }

    fn origin_named_by(&self, request: &Request) -> Option<Origin> {
        match request.fields.values("host").next() {
            Some(host) => Origin::exactly(&format!("http://{}", str::from_utf8(host).ok()?)),
            // HTTP/1.0 needs no `Host`.
            None => Some(self.origin.clone()),
        }
    }
}

/// A method starts with a letter, and a TLS record does not.
pub(super) fn starts_request(first_byte: u8) -> bool {
    first_byte.is_ascii_alphabetic()
}
