//! Cases within the stated limits fit in memory, and those past a limit are turned down.

use crate::command_line::{Run, folder_with, lab_in_shell};

/// Gives a command a scenario, and 768 MiB of address space.
fn capped(command: &str, scenario: &str) -> Run {
    let folder = folder_with(&[("s.yaml", scenario)]);
    let script = r#"ulimit -v 786432; RAYON_NUM_THREADS=2 exec "$@""#;
    lab_in_shell(folder.path(), script, &[command, "s.yaml"])
}

#[test]
fn many_clients_with_large_bodies_fit_in_memory() {
    let run = capped(
        "run",
        "{ name: n, sites: { a.example: { /: { size: 1MiB } } }, steps: [{ clients: 150, \
        request: { method: PUT, url: http://a.example/, size: 1MiB }, expect: served }] }",
    );
    assert_eq!(run.status, 0, "{}{}", run.out, run.err);
}

#[test]
fn generated_bytes_are_not_copied_for_each_step_or_client() {
    let steps = [
        "{ request: { method: PUT, url: http://10.0.0.1/, size: 16MiB, repeat: 2 }, expect: refused }",
        r#"{ raw: "PUT http://10.0.0.1/ HTTP/1.1\r\n\r\n", size: 16MiB, clients: 10 }"#,
    ];
    let scenario = format!("{{ name: n, steps: [{}] }}", steps.repeat(50).join(", "));
    let run = capped("validate", &scenario);
    assert_eq!(run.status, 0, "{}", run.err);
}

#[test]
fn case_with_too_many_different_bodies_is_an_error() {
    // A piece of 1,025 bytes lies differently in each block, so no two blocks are alike.
    let step = |number| {
        let piece = format!("{number:-<1025}");
        format!("request: {{ method: PUT, url: http://a.example/, body: '{piece}', repeat: 1024 }}")
    };
    let steps = Vec::from_iter((1..300).map(step));
    let run = capped("run", &format!("{{ name: n, steps: [{}] }}", steps.join(", ")));
    assert!(run.status == 1 && run.out.contains("256 MiB of different bodies"), "{}", run.out);
}

#[test]
fn together_holds_no_more_lanes_than_there_may_be_clients() {
    let lanes = ["[get: http://a.example/]"; 1001].join(", ");
    let run = capped("run", &format!("{{ name: n, steps: [together: [{lanes}]] }}"));
    assert!(run.status == 2 && run.err.contains("at most 1000 lanes"), "{}", run.err);
}
