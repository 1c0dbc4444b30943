//! The real build scripts, in a workspace that is small enough to build several times.
#![expect(clippy::disallowed_methods, reason = "it starts cargo")]

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::command_line::folder_with;

const GATEWAY_MANIFEST: &str = r#"
package = { name = "gateway", edition = "2024", links = "egress-gateway" }
workspace = { members = ["lab"] }
"#;
const LAB_MANIFEST: &str = r#"
package = { name = "lab", edition = "2024" }
dependencies = { gateway = { path = ".." } }
"#;
const GATEWAY: &str = r#"pub const FOLDER: &str = env!("CARGO_MANIFEST_DIR");"#;
const NO_KEYS: &str = "pub fn generate<E>() -> Result<(), E> { Ok(()) }";
const LAB: &str = r#"fn main() {
    println!("{}\n{}\n{}", env!("EGRESS_ROOT"), gateway::FOLDER, env!("CARGO_MANIFEST_DIR"));
}"#;

#[test]
fn lab_is_built_from_its_own_checkout_whichever_used_the_target_folder_last() {
    let build_script = |name| fs::read_to_string(Path::new(env!("EGRESS_ROOT")).join(name));
    let folder = folder_with(&[
        ("first/Cargo.toml", GATEWAY_MANIFEST),
        ("first/build.rs", &build_script("build.rs").unwrap()),
        ("first/src/lib.rs", GATEWAY),
        ("first/lab/Cargo.toml", LAB_MANIFEST),
        ("first/lab/build.rs", &build_script("lab/build.rs").unwrap()),
        ("first/lab/build/keys.rs", NO_KEYS),
        ("first/lab/src/main.rs", LAB),
    ]);
    let [first, copied, moved] =
        ["first", "copied", "moved"].map(|name| folder.path().canonicalize().unwrap().join(name));
    assert_built_from(&first, &first.join("target"));

    assert!(Command::new("cp").arg("-a").args([&first, &copied]).status().unwrap().success());
    assert_built_from(&copied, &copied.join("target"));

    // As `cargo package` does, a copy builds into the checkout's target folder.
    assert_built_from(&copied, &first.join("target"));
    assert_built_from(&first, &first.join("target"));

    fs::rename(&first, &moved).unwrap();
    assert_built_from(&moved, &moved.join("target"));
}

fn assert_built_from(checkout: &Path, target: &Path) {
    let output = Command::new(env!("CARGO"))
        .args(["run", "--offline", "--package", "lab", "--target-dir"])
        .arg(target)
        .current_dir(checkout)
        .output()
        .expect("cargo starts");
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        format!("{0}\n{0}\n{0}/lab\n", checkout.display()),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}
