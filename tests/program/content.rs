//! What real serialisers make of a secret, against the real program (DAT-3).

use std::io;
use std::process::Command;

use serde_json::json;

use crate::harness::{Served, local, reply, site};

const SECRET: &str = "Gärtner<straße> 418 & \"Söhne\", 𠮷田";

/// Each prints its argument in many spellings, one on each line.
const SERIALISERS: [(&str, &[&str]); 4] = [
    ("python3", &["spell.py"]),
    ("node", &["spell.js"]),
    ("go", &["run", "spell.go"]),
    ("java", &["-Dfile.encoding=UTF-8", "Spell.java"]),
];

#[test]
#[ignore = "needs Python, Node, Go and Java"]
fn what_real_serialisers_write_is_refused_and_hidden() -> io::Result<()> {
    let spellings = spellings()?;
    let lines = spellings.clone();
    let address = site(move |head, stream| {
        let number = head.split(['/', ' ']).find_map(|word| word.parse::<usize>().ok());
        reply(stream, "", format!("a: {} b", lines[number.unwrap_or_default()]).as_bytes())
    })?;
    let origin = format!("http://{address}");
    let key = "master_key: { command: [echo, 0123456789abcdef0123456789abcdef] }";
    let local = local(std::slice::from_ref(&origin), "anonymous");
    let served = Served::start(&format!("runs: {{ store: store, {key} }}\n{local}"))?;
    let password = json!({ "password": { "page": origin, "user": "robin", "password": SECRET } });
    served.control("POST /profiles/work", &password.to_string())?;
    let broker = served.start_agent(Some("work"), json!({ "marks": [{ "value": SECRET }] }))?;

    for (number, spelling) in spellings.iter().enumerate() {
        let post = json!({ "url": "http://localhost:1/", "method": "POST", "body": spelling });
        let answer = broker.call("fetch", &post.to_string())?;
        assert_eq!(answer["reason"], "sensitive_value", "{spelling}");

        let get = json!({ "url": format!("{origin}/{number}") });
        let answer = broker.call("fetch", &get.to_string())?;
        let text = answer["text"].as_str().unwrap_or_default();
        assert!(text.contains("[hidden]") && !text.contains("418"), "{spelling}: {answer}");
    }
    Ok(())
}

fn spellings() -> io::Result<Vec<String>> {
    let mut spellings = Vec::new();
    for (program, arguments) in SERIALISERS {
        let mut command = Command::new(program);
        command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/serialisers"));
        let output = command.env("LC_ALL", "C.UTF-8").args(arguments).arg(SECRET).output()?;
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert!(!output.stdout.is_empty(), "{program}");
        spellings.extend(String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned));
    }
    Ok(spellings)
}
