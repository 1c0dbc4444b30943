//! A message's fields, in the order and letter case in which they came.

#[derive(Debug, Default)]
pub(crate) struct Fields {
    /// Names and values, back to back.
    text: Vec<u8>,
    /// The length of each name and value.
    lengths: Vec<(usize, usize)>,
}

impl Fields {
    pub(crate) fn new(parsed: &[httparse::Header<'_>]) -> Self {
        let lengths: Vec<_> =
            parsed.iter().map(|field| (field.name.len(), field.value.len())).collect();
        let mut text = Vec::with_capacity(lengths.iter().map(|(name, value)| name + value).sum());
        for field in parsed {
            text.extend_from_slice(field.name.as_bytes());
            text.extend_from_slice(field.value);
        }
        Self { text, lengths }
    }

    /// Removes each line with this name, and adds one at the end if there is a value.
    pub(crate) fn replace(&mut self, name: &str, value: Option<&[u8]>) {
        let others = self.iter().filter(|(other, _)| !other.eq_ignore_ascii_case(name.as_bytes()));
        let mut fields = Self::default();
        for (name, value) in others.chain(value.map(|value| (name.as_bytes(), value))) {
            fields.text.extend_from_slice(name);
            fields.text.extend_from_slice(value);
            fields.lengths.push((name.len(), value.len()));
        }
        *self = fields;
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        let mut rest = self.text.as_slice();
        self.lengths.iter().map(move |&(name, value)| {
            let field;
            (field, rest) = rest.split_at(name + value);
            field.split_at(name)
        })
    }

    /// The value of each line with this name.
    pub(crate) fn values(&self, wanted: &str) -> impl Iterator<Item = &[u8]> {
        self.iter()
            .filter(|(name, _)| name.eq_ignore_ascii_case(wanted.as_bytes()))
            .map(|(_, value)| value)
    }

    /// The members of a comma-separated field, over all its lines.
    pub(crate) fn members(&self, name: &str) -> impl Iterator<Item = &[u8]> {
        self.values(name).flat_map(members_of)
    }

    pub(crate) fn has_member(&self, name: &str, member: &str) -> bool {
        self.members(name).any(|found| found.eq_ignore_ascii_case(member.as_bytes()))
    }
}

fn members_of(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    value.split(|&byte| byte == b',').map(<[u8]>::trim_ascii)
}

pub(crate) fn write_field(out: &mut Vec<u8>, name: &[u8], value: &[u8]) {
    for part in [name, b": ", value, b"\r\n"] {
        out.extend_from_slice(part);
    }
}

/// Whether text can be a method or a field's name.
pub(crate) fn is_token(text: &str) -> bool {
    !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
}
