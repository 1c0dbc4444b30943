//! A body: short and literal, or large, or sent piece by piece.

use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use egress_gateway::yaml::{Fields, Node, Problem};

use super::keys::ResponseKey;
use super::values::pause;

const MAX_MIB: u64 = 1024;
const MAX_PIECE_MIB: u64 = 16;
const MAX_PIECES: u64 = 100_000;

/// Its period divides no buffer size, so bytes that are out of order change the checksum.
static FILLER: LazyLock<Bytes> =
    LazyLock::new(|| (b'!'..b'!' + 89).collect::<Vec<_>>().repeat(700).into());

/// The same bytes, as long as the largest piece. Every large piece is a slice of it.
static LONG_FILLER: LazyLock<Bytes> =
    LazyLock::new(|| FILLER.repeat(((MAX_PIECE_MIB << 20) as usize).div_ceil(FILLER.len())).into());

/// One piece, over and over, up to a length.
#[derive(Clone, Debug, Default)]
pub struct Payload {
    piece: Bytes,
    /// The whole length.
    pub length: u64,
    /// The pause between pieces.
    pub every: Duration,
    /// Whether it is sent in chunks, with no length ahead of it.
    pub is_chunked: bool,
}

impl Payload {
    /// The pieces, none of them empty.
    pub fn pieces(&self) -> impl Iterator<Item = Bytes> + Send + use<> {
        let piece = self.piece.clone();
        let length = self.length;
        (0..length)
            .step_by(piece.len().max(1))
            .map(move |at| piece.slice(..piece.len().min((length - at) as usize)))
    }
}

impl From<Bytes> for Payload {
    fn from(piece: Bytes) -> Self {
        Self { length: piece.len() as u64, piece, ..Self::default() }
    }
}

/// Reads one of `body`, `html` and `size`, with any `repeat` and `every`. A request spells them as a
/// response does.
pub(super) fn payload(fields: &Fields<'_>) -> Result<Payload, Problem> {
    let mut given = [ResponseKey::Body, ResponseKey::Html, ResponseKey::Size]
        .into_iter()
        .filter_map(|name| Some((name, fields.entry(name)?)));
    let first = given.next();
    if let (Some((one, _)), Some((other, (key, _)))) = (first, given.next()) {
        return Err(key.problem(format!("`{other}` cannot stand beside `{one}`")));
    }
    let repeat = fields.entry(ResponseKey::Repeat);
    let once = match first {
        Some((ResponseKey::Size, (_, size))) if repeat.is_some() => filler(size)?.into(),
        Some((ResponseKey::Size, (_, size))) => {
            Payload { piece: FILLER.clone(), length: within(size, MAX_MIB)?, ..Payload::default() }
        }
        Some((_, (_, text))) => Bytes::copy_from_slice(text.text()?.as_bytes()).into(),
        None => Payload::default(),
    };
    let Some((_, count)) = repeat else {
        return fields
            .entry(ResponseKey::Every)
            .map_or(Ok(once), |(key, _)| Err(key.problem("`every` needs `repeat`")));
    };
    let times: u64 = count.parse("a number")?;
    if times > MAX_PIECES || !(1..=MAX_MIB << 20).contains(&(once.length * times)) {
        return Err(count.problem(format!(
            "`repeat` needs a body, and gives at most {MAX_PIECES} pieces and {MAX_MIB} MiB"
        )));
    }
    let every = fields.read(ResponseKey::Every, pause)?.unwrap_or_default();
    Ok(Payload { length: once.length * times, every, is_chunked: true, ..once })
}

/// As many bytes as the node says, in one piece.
pub(super) fn filler(size: &Node) -> Result<Bytes, Problem> {
    let length = within(size, MAX_PIECE_MIB)? as usize;
    Ok(if length <= FILLER.len() { FILLER.slice(..length) } else { LONG_FILLER.slice(..length) })
}

fn within(size: &Node, mebibytes: u64) -> Result<u64, Problem> {
    Some(size.size()?)
        .filter(|&bytes| bytes <= mebibytes << 20)
        .ok_or_else(|| size.is_not(&format!("within the limit of {mebibytes} MiB")))
}
