//! What a start that fails says of the real daemon and of the key API.

use std::fs;

use crate::in_each_world;
use crate::sealed::{self, CLIENT, KEY_API};
use crate::user::{User, said};

#[test]
#[ignore = "needs tailscaled"]
fn tailnet_with_flow_logs_is_named_as_the_cause_and_not_retried() {
    in_each_world(&["oauth", "sign_in"], |kind| {
        let user = User::with(&[]);
        user.add_route(kind);
        sealed::curl(&["-XPOST", "http://52.20.0.1:9000/flow-logs"]);
        let text = said(&user.run("true"));
        assert!(text.starts_with("error: misconfigured: ") && text.contains("flow logs"), "{text}");
        assert!(text.contains("tailscaled reports: \""), "{text}");
        assert_eq!(user.last_record()["failures"].as_array().map(Vec::len), Some(1));
    });
}

#[test]
#[ignore = "needs tailscaled"]
fn key_api_that_refuses_is_quoted() {
    in_each_world(&["direct"], |_| {
        let user = User::with(&[]);
        fs::write(user.file("secret"), CLIENT.1).unwrap();
        let mut add = user.command("route", &["add", "home", "--exit-node", "mac-mini"]);
        add.args(["--login-server", sealed::LOGIN_SERVER, "--api", KEY_API, "--tag", "tag:other"]);
        add.args(["--oauth-client", CLIENT.0, "--secret-file", "secret"]);
        assert!(add.output().unwrap().status.success());
        let text = said(&user.run("true"));
        let quote = r#"The API says: "requested tags [tag:other] are invalid or not permitted""#;
        assert!(text.starts_with("error: tag_not_permitted: ") && text.contains(quote), "{text}");
    });
}
