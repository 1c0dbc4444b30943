//! Request and response heads, and what they say about their bodies (RFC 9112, section 6).

use std::mem::MaybeUninit;

use data_encoding::BASE64;
use httparse::{ParserConfig, Status};

use super::body::Framing;
use super::fields::Fields;
use crate::policy::Refusal;

pub(crate) const MAX_HEAD_SIZE: usize = 64 * 1024;
const MAX_FIELDS: usize = 256;

/// A head and its length in bytes, or `None` if more bytes are needed.
pub(crate) type Parsed<T> = Result<Option<(T, usize)>, HeadError>;

#[derive(Debug, PartialEq)]
pub(crate) enum HeadError {
    TooLarge,
    Invalid(&'static str),
}

pub(crate) struct Request {
    pub(crate) method: String,
    pub(crate) target: String,
    pub(crate) is_http_11: bool,
    pub(crate) fields: Fields,
    pub(crate) framing: Framing,
}

pub(crate) struct Response {
    pub(crate) status: u16,
    pub(crate) reason: String,
    pub(crate) fields: Fields,
    pub(crate) framing: Framing,
    is_http_11: bool,
}

impl Request {
    pub(crate) fn parse(bytes: &[u8]) -> Parsed<Self> {
        let mut slots = [MaybeUninit::uninit(); MAX_FIELDS];
        let mut head = httparse::Request::new(&mut []);
        let Status::Complete(length) = head.parse_with_uninit_headers(bytes, &mut slots)? else {
            return Ok(None);
        };
        let fields = Fields::new(head.headers);
        let is_http_11 = head.version == Some(1);
        let request = Self {
            method: head.method.unwrap_or_default().to_owned(),
            target: head.path.unwrap_or_default().to_owned(),
            framing: declared_framing(&fields, is_http_11)?.unwrap_or(Framing::None),
            is_http_11,
            fields,
        };
        let host_fields = request.fields.values("host").count();
        if host_fields > 1 || (host_fields == 0 && is_http_11 && !request.is_connect()) {
            return Err(HeadError::Invalid("Send exactly one Host field."));
        }
        Ok(Some((request, length)))
    }

    pub(crate) fn is_connect(&self) -> bool {
        self.method == "CONNECT"
    }

    pub(crate) fn is_head(&self) -> bool {
        self.method == "HEAD"
    }

    /// The user and password in `Proxy-Authorization`. `Some(None)` if the field holds none.
    pub(crate) fn proxy_login(&self) -> Option<Option<(String, String)>> {
        self.fields.values("proxy-authorization").next().map(basic_login)
    }

    pub(crate) fn wants_websocket(&self) -> bool {
        self.fields.has_member("upgrade", "websocket")
    }

    pub(crate) fn keeps_alive(&self) -> bool {
        self.is_http_11 && !self.fields.has_member("connection", "close")
    }

    pub(crate) fn is_replayable(&self) -> bool {
        matches!(&*self.method, "GET" | "HEAD" | "OPTIONS") && !self.has_body()
    }

    /// What follows a body, a `CONNECT` or an upgrade was not meant as a request to the gateway.
    pub(crate) fn may_be_followed_if_refused(&self) -> bool {
        self.keeps_alive() && !self.has_body() && !self.is_connect() && !self.wants_websocket()
    }

    fn has_body(&self) -> bool {
        !matches!(self.framing, Framing::None | Framing::Length(0))
    }
}

impl Response {
    pub(crate) fn parse(bytes: &[u8], answers_head: bool) -> Parsed<Self> {
        let mut slots = [MaybeUninit::uninit(); MAX_FIELDS];
        let mut head = httparse::Response::new(&mut []);
        let parsed =
            response_parser().parse_response_with_uninit_headers(&mut head, bytes, &mut slots)?;
        let Status::Complete(length) = parsed else {
            return Ok(None);
        };
        let fields = Fields::new(head.headers);
        let is_http_11 = head.version == Some(1);
        let status = head.code.unwrap_or_default();
        // Where there can be no body, the framing fields are ignored, whatever they say.
        let framing = match status {
            ..100 | 101 => {
                return Err(HeadError::Invalid("The status answers nothing that was asked."));
            }
            100..200 | 204 | 304 => Framing::None,
            _ if answers_head => Framing::None,
            _ => declared_framing(&fields, is_http_11)?.unwrap_or(Framing::UntilClose),
        };
        let reason = head.reason.unwrap_or_default().to_owned();
        Ok(Some((Self { status, reason, fields, framing, is_http_11 }, length)))
    }

    /// For an answer after which the connection is no longer HTTP.
    pub(crate) fn status_only(bytes: &[u8]) -> Parsed<u16> {
        let mut slots = [httparse::EMPTY_HEADER; MAX_FIELDS];
        let mut head = httparse::Response::new(&mut slots);
        let parsed = response_parser().parse_response(&mut head, bytes)?;
        let Status::Complete(length) = parsed else { return Ok(None) };
        Ok(head.code.map(|status| (status, length)))
    }

    /// Whether it has no body, and a sound `Content-Length` that describes the resource instead.
    pub(crate) fn has_length_of_resource(&self) -> bool {
        self.framing == Framing::None
            && self.status != 204
            && matches!(
                declared_framing(&self.fields, self.is_http_11),
                Ok(Some(Framing::Length(_)))
            )
    }

    pub(crate) fn is_interim(&self) -> bool {
        self.status < 200
    }

    pub(crate) fn keeps_alive(&self) -> bool {
        self.is_http_11
            && self.framing != Framing::UntilClose
            && !self.fields.has_member("connection", "close")
    }
}

fn response_parser() -> ParserConfig {
    let mut parser = ParserConfig::default();
    parser.allow_spaces_after_header_name_in_responses(true);
    parser
}

/// Anything that two parsers could read differently is an error.
fn declared_framing(fields: &Fields, is_http_11: bool) -> Result<Option<Framing>, HeadError> {
    let mut codings = fields.members("transfer-encoding");
    let mut lengths = fields.members("content-length").map(decimal);
    match (codings.next(), lengths.next()) {
        (None, None) => Ok(None),
        (Some(_), Some(_)) => {
            Err(HeadError::Invalid("Send Content-Length or Transfer-Encoding, not both."))
        }
        (Some(coding), None)
            if is_http_11
                && coding.eq_ignore_ascii_case(b"chunked")
                && codings.next().is_none() =>
        {
            Ok(Some(Framing::Chunked))
        }
        (Some(_), None) => {
            Err(HeadError::Invalid("The only transfer coding is chunked, in HTTP/1.1."))
        }
        (None, Some(Some(length))) if lengths.all(|other| other == Some(length)) => {
            Ok(Some(Framing::Length(length)))
        }
        (None, Some(_)) => Err(HeadError::Invalid("Content-Length must be one decimal number.")),
    }
}

fn basic_login(authorization: &[u8]) -> Option<(String, String)> {
    let (scheme, encoded) = str::from_utf8(authorization).ok()?.split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("basic") {
        return None;
    }
    let login = BASE64.decode(encoded.trim().as_bytes()).ok()?;
    let (user, password) = str::from_utf8(&login).ok()?.split_once(':')?;
    Some((user.to_owned(), password.to_owned()))
}

fn decimal(digits: &[u8]) -> Option<u64> {
    // Rust's own parser would take a leading plus sign.
    str::from_utf8(digits).ok().filter(|text| !text.starts_with('+'))?.parse().ok()
}

impl From<httparse::Error> for HeadError {
    fn from(error: httparse::Error) -> Self {
        match error {
            httparse::Error::TooManyHeaders => Self::TooLarge,
            _ => Self::Invalid("This is not a valid HTTP/1.1 request."),
        }
    }
}

impl From<HeadError> for Refusal {
    fn from(error: HeadError) -> Self {
        match error {
            HeadError::TooLarge => Self::HeadTooLarge,
            HeadError::Invalid(advice) => Self::BadRequest(advice),
        }
    }
}
