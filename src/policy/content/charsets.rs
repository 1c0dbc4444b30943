//! A value beyond ASCII as other charsets write it. A browser sends a form in its page's charset.

use encoding_rs::*;

/// Windows-1252 is not among them, because a text's own stray bytes are read that way.
const LEGACY: [&Encoding; 32] = [
    BIG5,
    EUC_JP,
    EUC_KR,
    GB18030,
    GBK,
    IBM866,
    ISO_2022_JP,
    ISO_8859_2,
    ISO_8859_3,
    ISO_8859_4,
    ISO_8859_5,
    ISO_8859_6,
    ISO_8859_7,
    ISO_8859_8,
    ISO_8859_10,
    ISO_8859_13,
    ISO_8859_14,
    ISO_8859_15,
    ISO_8859_16,
    KOI8_R,
    KOI8_U,
    MACINTOSH,
    SHIFT_JIS,
    WINDOWS_874,
    WINDOWS_1250,
    WINDOWS_1251,
    WINDOWS_1253,
    WINDOWS_1254,
    WINDOWS_1255,
    WINDOWS_1256,
    WINDOWS_1257,
    WINDOWS_1258,
];

/// Each once. There is none for a value in ASCII.
pub(super) fn spellings(value: &str) -> Vec<Vec<u8>> {
    if value.is_ascii() {
        return Vec::new();
    }
    let bytes = value.as_bytes();
    let mut spellings = vec![
        // Its UTF-8, taken for an older charset and written as UTF-8 again.
        mem::decode_latin1(bytes).as_bytes().to_vec(),
        WINDOWS_1252.decode_without_bom_handling(bytes).0.as_bytes().to_vec(),
    ];
    if !mem::is_str_latin1(value) {
        spellings.push(value.encode_utf16().flat_map(u16::to_le_bytes).collect());
        spellings.push(value.encode_utf16().flat_map(u16::to_be_bytes).collect());
    }
    let western = WINDOWS_1252.encode(value).0;
    for encoding in LEGACY {
        // What a charset lacks becomes an HTML reference, and those are undone in the text.
        let (spelling, _, lacks_some) = encoding.encode(value);
        if spelling != western && !(lacks_some && spelling.is_ascii()) {
            spellings.push(spelling.into_owned());
        }
    }
    spellings.sort_unstable();
    spellings.dedup();
    spellings
}
