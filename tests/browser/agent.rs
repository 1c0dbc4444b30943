//! A user who has a browser, and an agent of theirs whose calls the test makes.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::sealed;
use crate::user::{User, eventually, said};

pub(crate) const SHOP: &str = "https://shop.example";
pub(crate) const SESSION: &str = "0123456789abcdef-alice";

pub(crate) struct Agent<'a> {
    pub(crate) user: &'a User,
    pub(crate) gateway: Child,
    socket: String,
    token: String,
}

impl User {
    pub(crate) fn with_browser() -> Self {
        // Chromium does not read the variable that names the world's authority.
        let user = Self::with(&["chromium: [chromium, --ignore-certificate-errors]"]);
        user.add_route("oauth");
        user
    }

    /// The browser is started by this Bash script, which gets the gateway's flags.
    pub(crate) fn with_browser_script(script: &str) -> Self {
        let user = Self::with(&["chromium: [bash, browser, --ignore-certificate-errors]"]);
        fs::write(user.file("browser"), script).expect("it can be written");
        user.add_route("oauth");
        user
    }

    /// What `profile` prints. It must succeed.
    pub(crate) fn profile(&self, arguments: &[&str], input: &str) -> String {
        let mut child = self.command("profile", arguments).spawn().expect("it is built");
        child.stdin.take().expect("it is piped").write_all(input.as_bytes()).expect("it reads");
        let output = child.wait_with_output().expect("it was started");
        assert!(output.status.success(), "{arguments:?}");
        said(&output)
    }

    /// An agent for the shop, whose profile has Alice's session.
    pub(crate) fn signed_in_agent(&self, options: &[&str]) -> Agent<'_> {
        let cookie = format!("#HttpOnly_shop.example\tFALSE\t/\tTRUE\t0\tsession\t{SESSION}\n");
        fs::write(self.file("cookies.txt"), cookie).expect("it can be written");
        self.profile(&["cookies", "alice", "cookies.txt", "--site", SHOP], "");
        self.agent(&[&["--profile", "alice"], options].concat())
    }

    /// An agent for the shop, with a new audit log.
    pub(crate) fn agent(&self, options: &[&str]) -> Agent<'_> {
        fs::write(self.file("audit"), "").expect("it can be written");
        let mut run = self.command("run", &["--agent", "--site", SHOP, "--audit-log", "audit"]);
        run.args(options).args(["--", "sh", "-c"]);
        run.arg("echo $EGRESS_BROKER $EGRESS_BROKER_TOKEN; exec cat");
        let mut gateway = run.spawn().expect("it is built");
        let mut line = String::new();
        BufReader::new(gateway.stdout.as_mut().expect("it is piped"))
            .read_line(&mut line)
            .expect("it is text");
        let (socket, token) = line.trim().split_once(' ').expect("the run starts");
        Agent { user: self, gateway, socket: socket.to_owned(), token: token.to_owned() }
    }

    /// An `approve` that reads these answers, and ends with the run.
    pub(crate) fn answering(&self, answers: &str) -> Child {
        let mut approve = self.approve(&[]);
        approve.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = approve.spawn().expect("it is built");
        child.stdin.take().expect("it is piped").write_all(answers.as_bytes()).expect("it reads");
        child
    }

    /// Unlike the other commands, it takes no settings.
    fn approve(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_egress-gateway"));
        command.arg("approve").args(arguments);
        command.env("HOME", self.file("")).env_remove("XDG_DATA_HOME");
        command
    }
}

impl Agent<'_> {
    pub(crate) fn call(&self, tool: &str, arguments: Value) -> Value {
        let output = Command::new("curl")
            .args(["-sS", "-m", "60", "--unix-socket", &self.socket, "--oauth2-bearer"])
            .args([&self.token, "-d", &arguments.to_string(), &format!("http://broker/{tool}")])
            .output()
            .expect("curl is there");
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", said(&output)))
    }

    /// Makes a call that needs an approval, answers that, and returns the question and the result.
    pub(crate) fn call_answering(
        &self,
        flag: &str,
        tool: &str,
        arguments: Value,
    ) -> (String, Value) {
        std::thread::scope(|scope| {
            let call = scope.spawn(|| self.call(tool, arguments));
            let mut question = String::new();
            eventually(|| {
                question = self.questions();
                !question.is_empty() || call.is_finished()
            });
            let Some((_, id)) = question.rsplit_once("Id:      ") else {
                panic!("nobody was asked: {:?}", call.join());
            };
            let id = id.split(',').next().unwrap_or_default();
            assert!(self.user.approve(&[flag, id]).output().is_ok_and(|it| it.status.success()));
            (question, call.join().expect("the call is answered"))
        })
    }

    pub(crate) fn questions(&self) -> String {
        said(&self.user.approve(&["--list"]).output().expect("it is built"))
    }

    /// Goes to a path of the shop, and returns its text.
    #[track_caller]
    pub(crate) fn visit(&self, path: &str) -> String {
        let answer = self.call("navigate", json!({ "url": format!("{SHOP}{path}") }));
        assert_eq!(answer, json!({ "origin": SHOP }), "{path}");
        self.text()
    }

    #[track_caller]
    pub(crate) fn text(&self) -> String {
        let page = self.call("read", json!({}));
        page["text"].as_str().unwrap_or_else(|| panic!("{page}")).to_owned()
    }

    /// The whole lines of the audit log so far.
    pub(crate) fn audit(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.user.file("audit")).expect("it was made");
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    #[track_caller]
    pub(crate) fn finish(mut self) {
        assert_eq!(self.gateway.wait().expect("it was started").code(), Some(0));
    }
}

/// How many requests that end with this text the world's sites have had.
pub(crate) fn requests(ending: &str) -> usize {
    sealed::read("requests").lines().filter(|line| line.ends_with(ending)).count()
}
