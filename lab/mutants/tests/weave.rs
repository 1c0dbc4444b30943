//! The weaving of one file.

#[path = "../build/weave.rs"]
mod weave;

use quote::ToTokens;
use weave::SourceFile;

const SOURCE: &str = "
    const LIMIT: u32 = 1 + 2;
    fn f(a: u32) -> u32 {
        let b = g(a, /* twice */ 2,) * 3;
        if a > 9 { return 0; }
        log(a);
        log(b);
        b
    }
    mod tests { fn t() { g(a, 2); } }";

fn body_with(rows: &[(&str, &str)]) -> Result<String, String> {
    let mut source = SourceFile::parse(SOURCE.to_owned()).expect("the sample parses");
    for (index, (original, replacement)) in rows.iter().enumerate() {
        source.apply(source.replacement(index, original, replacement)?);
    }
    let file = syn::parse_file(&source.woven()).expect("the woven text parses");
    let syn::Item::Fn(function) = &file.items[1] else { panic!("the function moved") };
    Ok(function
        .block
        .to_token_stream()
        .to_string()
        .replace(' ', "")
        .replace("crate::switch::active", "on"))
}

#[test]
fn expression_is_matched_whatever_its_layout() {
    let body = body_with(&[("g(a,\n2)", "7")]).unwrap();
    assert!(body.contains("letb=(ifon(0){7}else{g(a,2,)})*3;"), "{body}");
}

#[test]
fn statements_are_switched_as_a_run() {
    let body = body_with(&[("log(a); log(b);", ""), ("if a > 9 { return 0; }", "")]).unwrap();
    assert!(
        body.ends_with("ifon(1){}else{ifa>9{return0;}}ifon(0){}else{log(a);log(b);}b}"),
        "{body}"
    );
}

#[test]
fn rows_may_share_and_nest_originals() {
    let body = body_with(&[("a > 9", "true"), ("if a > 9 { return 0; }", ""), ("a > 9", "false")])
        .unwrap();
    assert!(
        body.contains("ifon(1){}else{if(ifon(0){true}else{(ifon(2){false}else{a>9})}){return0;}}"),
        "{body}"
    );
}

#[test]
fn shared_item_is_appended_once() {
    let mut source = SourceFile::parse(SOURCE.to_owned()).unwrap();
    source.apply(SourceFile::appendix("fn forge() {}").unwrap());
    source.apply(SourceFile::appendix("fn forge() {}\n").unwrap());
    assert_eq!(source.woven().matches("fn forge").count(), 1);
}

#[test]
fn row_that_cannot_be_woven_says_why() {
    for (rows, why) in [
        (&[("a > 10", "true")][..], "matches 0 times"),
        (&[("1 + 2", "4")], "matches 0 times"),
        (&[("log", "print")], "matches 2 times"),
        (&[("a > 9", "a >")], "replacement is not valid Rust"),
        (&[("let b = g(a, 2) * 3;", "let b = 0;")], "holds a `let`"),
        (&[("log(a); log(b);", ""), ("log(b); b", "0")], "partly overlaps"),
    ] {
        let problem = body_with(rows).unwrap_err();
        assert!(problem.contains(why), "{problem}");
    }
}
