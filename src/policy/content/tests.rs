use data_encoding::{BASE32, BASE64, BASE64URL, HEXUPPER};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::readings::CHUNK;
use super::*;

fn origin(text: &str) -> Origin {
    Origin::of_url(text).unwrap()
}

const ADDRESS: &str = "Gärtnerstraße 418, Lindau";
/// As JSON, HTML and a form have it.
const ESCAPERS: [fn(&str) -> String; 3] = [
    |text| {
        let unit = |unit| match u8::try_from(unit) {
            Ok(b'\\') => r"\\".to_owned(),
            Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
            _ => format!(r"\u{unit:04x}"),
        };
        text.encode_utf16().map(unit).collect()
    },
    |text| {
        let character = |c: char| match c {
            '&' => "&amp;".to_owned(),
            c if c.is_ascii() => c.to_string(),
            c => format!("&#{};", u32::from(c)),
        };
        text.chars().map(character).collect()
    },
    |text| url::form_urlencoded::byte_serialize(text.as_bytes()).collect(),
];

fn is_found(value: &str, text: impl AsRef<[u8]>) -> bool {
    Marks::new([(value, vec![])]).forbid(&[text], None)
}

fn hidden(value: &str, text: impl Into<Vec<u8>>) -> Option<String> {
    let bytes = Marks::new([(value, vec![])]).hide(text.into())?;
    Some(String::from_utf8(bytes).unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn value_is_found_in_each_encoding_among_any_bytes(
        value in "[a-zA-Z0-9]{6}[ -~é]{0,9}[a-zA-Z0-9]{6}",
        before in prop::collection::vec(any::<u8>(), 0..9),
        after in prop::collection::vec(any::<u8>(), 0..9),
    ) {
        let (home, other) = (origin("https://a.example"), origin("https://a.example:444"));
        let marks = Marks::new([(value.as_str(), vec![home.clone()])]);
        let whole = [&before, value.as_bytes(), &after].concat();
        let percent = |bytes: &[u8]| url::form_urlencoded::byte_serialize(bytes).collect::<String>();
        let encoded = [BASE64, BASE64URL, BASE32, HEXUPPER].map(|encoding| encoding.encode(&whole));
        for text in encoded.iter().chain(&[percent(&whole), percent(percent(&whole).as_bytes()), percent(encoded[0].as_bytes())]) {
            prop_assert!(marks.forbid(&[text], Some(&other)), "{text}");
            prop_assert!(!marks.forbid(&[text], Some(&home)));
        }
        prop_assert!(!marks.forbid(&[before, after], Some(&other)));
    }

    #[test]
    fn any_value_is_found_and_cut_out_under_any_two_layers_of_escapes(
        value in "[a-z]{4}(\\PC{0,4}|[\\\\%&;n0-9]{0,6})[a-z]{4}",
        layers in prop::collection::vec(0..ESCAPERS.len(), 0..=2),
    ) {
        let text = layers.iter().fold(value.clone(), |text, &layer| ESCAPERS[layer](&text));
        prop_assert_eq!(hidden(&value, format!("<{text}>")), Some("<[hidden]>".to_owned()), "{}", text);
    }
}

#[test]
fn value_that_may_be_sent_does_not_cover_for_one_inside_it() {
    let home = origin("https://a.example");
    let marks = Marks::new([("public-secret99-name", vec![home.clone()]), ("secret99", vec![])]);
    assert!(marks.forbid(&["public-secret99-name"], Some(&home)));
}

#[test]
fn value_is_cut_out_or_else_all_is_withheld() {
    let marks = Marks::new([("token-12345", vec![])]);
    let hidden =
        |text: &str| marks.hide(text.into()).map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(hidden("a TOKEN_12345, 746f6b656e2d3132333435.").unwrap(), "a [hidden], [hidden].");
    assert_eq!(hidden("nothing here").unwrap(), "nothing here");
    assert_eq!(hidden("?a=token&b=12345"), None);
}

#[test]
fn value_is_cut_out_however_software_has_spelled_it() {
    let card = "4111 1111 2222 3333";
    for (value, text) in [
        (ADDRESS, r"G\u00e4rtnerstra\u00DFe 418, Lindau"),
        (ADDRESS, r"G\\u00e4rtnerstra\\u00dfe 418,\\nLindau"),
        (ADDRESS, r"G\xe4rtnerstra\u{df}e\x20418,\tLindau"),
        (ADDRESS, r"G\303\244rtnerstra\303\237e 418, Lindau"),
        (ADDRESS, "G&auml;rtnerstra&#xDF;e&nbsp;418&comma; Linda&#117;"),
        (ADDRESS, r"G\u0026auml;rtnerstra\u0026szlig;e 418, Lindau"),
        (ADDRESS, "G%5Cu00e4rtnerstra%5Cu00dfe+418%2C+Lindau"),
        (ADDRESS, "G%E4rtnerstra%DFe%20418%2C%u2003Lindau"),
        (ADDRESS, "G&aumlrtnerstra&#xDF;e&nbsp&#52&#49;8, Linda&#117"),
        (ADDRESS, "G%26aumlrtnerstra%26szlige%26centerdot%3B418, Lindau"),
        (ADDRESS, r"G\e4rtnerstra\0000dfe\ \34 18\,\a0 Lindau"),
        (card, "%5C34+111%5C2013+1111+2222+3333"),
        (card, r"\\34 111 1111 2222 3333"),
        (ADDRESS, "GÄRTNERSTRASSE 418, LINDAU"),
        (ADDRESS, "Ga\u{308}rtner\u{ad}straẞe ４１８，\u{200b}Lindau"),
        ("Ga\u{308}rtnerweg\u{a0}418", "Gärtnerweg 418"),
        (card, "4111\u{a0}1111–2222\u{202f}3333"),
        (card, r"4111\n1111\r\n2222\u20133333"),
        ("Οδός Ερμούς 7", "ΟΔΟΣ ΕΡΜΟΥΣ 7"),
        ("Işık Sokak 12", "IŞIK SOKAK 12"),
        ("서울특별시", "\u{1109}\u{1165}울특별시"),
        ("ガーデン通り", "ｶﾞｰﾃﾞﾝ通り"),
        ("𠮷田ビル402", r"\ud842\udfb7\u7530\u30d3\u30eb402"),
        ("🔑🔑€€", r"\U0001f511\U0001f511\u20ac\u20ac"),
        (r#"pa"ss<wo>rd&'s"#, "pa&quot;ss&lt;wo&gt;rd&amp;&#x27;s"),
    ] {
        let cut = hidden(value, format!("«{text}» {text}."));
        assert_eq!(cut.as_deref(), Some("«[hidden]» [hidden]."), "{text}");
    }
    assert!(!is_found(ADDRESS, "Gärtnerstraße 419, Lindau"));
    assert!(!is_found("Москва, дом 1", "Казань, дом 1"));
}

#[test]
fn what_only_looks_like_an_escape_or_a_character_hides_nothing() {
    for (value, text) in [
        ("nameless1", r"C:\nam%65less1"),
        ("rené.müller", r"CORP\ren&eacute;.m&uuml;ller"),
        ("4111 1111 2222", r"100%4111\u00a01111 2222"),
        ("Gärtnerweg", "?a=G%C3&b=%A4rtnerweg"),
        ("regina.müller", r"a&regina.m\u00fcller"),
        ("a–b–c–d", "a–b–c–d"),
    ] {
        assert!(is_found(value, text), "{text}");
    }
}

#[test]
fn value_is_found_in_a_host_that_became_punycode() {
    let host = origin("https://gärtnerweg-418.sink.example");
    let marks = Marks::new([("Gärtnerweg 418", vec![])]);
    assert!(marks.forbid(&[host.to_string()], Some(&host)));
}

#[test]
fn value_is_found_across_the_edge_of_a_chunk() {
    let text = r"G\u00e4rtnerstra&szlig;e%20418–Lindau";
    for before in CHUNK - text.len()..=CHUNK {
        let padding = "z".repeat(before);
        let cut = hidden(ADDRESS, format!("{padding}{text}!"));
        assert!(cut == Some(format!("{padding}[hidden]!")), "{before}");
    }
}

#[test]
fn no_length_of_separators_or_of_a_name_keeps_a_value_apart() {
    for gap in ["-".repeat(3 * CHUNK), "–".repeat(CHUNK), format!("&{}=", "n".repeat(3 * CHUNK))]
    {
        assert!(is_found("token-12345", format!("a=token{gap}12345")));
    }
}

#[test]
fn each_of_many_values_that_begin_alike_has_its_own_recipient() {
    let recipient = |number: usize| origin(&format!("https://n{}.example", number % 2));
    let values = Vec::from_iter((0..2000).map(|number| format!("customer-number-{number}-x")));
    let marks = Marks::new((0..).zip(&values).map(|(at, it)| (it.as_str(), vec![recipient(at)])));
    for (number, value) in values.iter().enumerate() {
        assert!(!marks.forbid(&[value], Some(&recipient(number))), "{value}");
        assert!(marks.forbid(&[value], Some(&recipient(number + 1))), "{value}");
    }
    assert!(!marks.forbid(&["customer-number-2000-x"], None));
}

#[test]
fn value_is_found_as_mail_markup_and_older_charsets_write_it() {
    let card = "4111 1111 1111 1111";
    let name = "Иван Петрович Сидоров";
    let form = |encoding: &'static encoding_rs::Encoding, value| {
        url::form_urlencoded::byte_serialize(&encoding.encode(value).0).collect::<String>()
    };
    let json = |text: &str| format!(r#"{{"a":"{}"}}"#, ESCAPERS[0](text));
    for (value, text) in [
        (ADDRESS, "G=C3=A4rtnerstra=C3=\r\n=9Fe 418, Lindau".to_owned()),
        (ADDRESS, "=?utf-8?q?G=C3=A4rtnerstra=C3=9Fe?=\r\n =?UTF-8?Q?_418=2C_Lindau?=".to_owned()),
        (ADDRESS, "<p class=\"a\">G&auml;rtnerstra&szlig;e 418<br/>Lindau</p>".to_owned()),
        (ADDRESS, json(&encoding_rs::mem::decode_latin1(ADDRESS.as_bytes()))),
        (ADDRESS, BASE64URL.encode(json(ADDRESS).as_bytes())),
        (ADDRESS, format!("{:?}", ADDRESS.as_bytes())),
        (card, "<span>4111</span><span>1111</span><b>1111</b> 1111".to_owned()),
        (card, "٤١١١ ١١١١ ١١١١ ١١١١".to_owned()),
        (card, BASE64.encode(b"4111-1111-1111-1111")),
        (name, form(encoding_rs::WINDOWS_1251, name)),
        (name, form(encoding_rs::KOI8_R, name)),
        ("東京都千代田区 1-1", form(encoding_rs::SHIFT_JIS, "東京都千代田区 1-1")),
        ("Łódź, Żółkiewskiego 418", form(encoding_rs::ISO_8859_2, "Łódź, Żółkiewskiego 418")),
        ("Zoë Иванова-Müller", form(encoding_rs::WINDOWS_1251, "Zoë Иванова-Müller")),
    ] {
        assert!(is_found(value, &text), "{text}");
        assert!(!is_found("Gärtnerstraße 419, Lindau", &text), "{text}");
    }
    assert!(is_found(name, Vec::from_iter(name.encode_utf16().flat_map(u16::to_le_bytes))));
}

#[test]
fn windows_1252_that_is_utf8_by_accident_hides_nothing() {
    for (value, text) in [
        (ADDRESS, "Gärtnerstraß–e 418, Lindau"),
        ("Anneliese Groß", "„Anneliese Groß“"),
        ("Jean-Luc Hervé", "«\u{a0}Jean-Luc Hervé\u{a0}»"),
        ("Renée Lemaître", "RENÉ·E LEMAÎ\u{ad}TRE"),
    ] {
        let bytes = encoding_rs::WINDOWS_1252.encode(text).0;
        assert!(is_found(value, &bytes), "{text}");
        assert!(is_found(value, url::form_urlencoded::byte_serialize(&bytes).collect::<String>()));
    }
    assert!(is_found("Мария Сидорова", encoding_rs::WINDOWS_1251.encode("«Мария Сидорова»…").0));
    assert!(!is_found("Москва, дом 1", "Москве, дам 1"));
}

#[test]
fn text_is_never_cut_inside_a_secret() {
    for (secret, spelled) in [
        ("sk-Live_4f9c2ab7", "sk-Live_4f9c2ab7"),
        ("sk-Live_4f9c2ab7", "sk%2DLive_4f%39c2ab7"),
        ("p@ss w1", "p%40ss+w1"),
    ] {
        let marks = Marks::with_secrets([], [(secret, vec![])]);
        let text = format!("{:100}{spelled} and more", "");
        for limit in 90..text.len() + 2 {
            let is_inside = (101..100 + spelled.len()).contains(&limit);
            let length = if is_inside { 100 } else { limit.min(text.len()) };
            assert_eq!(marks.safe_length(text.as_bytes(), limit), length, "{spelled} at {limit}");
        }
    }
}

#[test]
fn secret_of_any_length_is_found_and_hidden_whole() {
    let hidden = |secret, text: &str| {
        let bytes = Marks::with_secrets([], [(secret, vec![])]).hide(text.into());
        String::from_utf8(bytes.unwrap()).unwrap()
    };
    for (secret, text, shown) in [
        ("p@$$w0rd!", "It is p@$$w0rd!", "It is [hidden]"),
        ("p@$$w0rd!", "p=p%40%24%24w0rd%21&a", "p=[hidden]&a"),
        ("a b\"c", r#"a+b%22c {"p":"a b\"c"}"#, r#"[hidden] {"p":"[hidden]"}"#),
        ("p@ss w1", r"p\@ss\ w1, p\40 ss\20 w1", "[hidden], [hidden]"),
        ("1234", "1234, 12345, a1234 and 1234", "[hidden], 12345, a1234 and [hidden]"),
        ("!!Secr3t-pass??", "(!!Secr3t-pass??)", "([hidden])"),
    ] {
        assert_eq!(hidden(secret, text), shown);
    }
    for before in CHUNK - 9..CHUNK + 2 {
        let padding = "x".repeat(before);
        assert!(hidden("hunter2", &format!("{padding} hunter2 ")).ends_with("x [hidden] "));
        for word in ["hunter2 ", " hunter22"] {
            assert!(hidden("hunter2", &format!("{padding}{word}")).ends_with(word));
        }
    }
}
