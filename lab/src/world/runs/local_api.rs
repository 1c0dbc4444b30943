//! The stand-in daemon's local API. It is as strict and as lax as the real one.

use std::io;
use std::sync::Arc;

use serde_json::Value;

use super::daemon::Daemon;
use super::{CLIENTS, World, dial};
use crate::net::Io;
use crate::net::sim::SimStream;
use crate::trace::{RunEvent, field};
use crate::world::request::{self, reply};

pub(super) async fn serve(
    daemon: Arc<Daemon>,
    world: Arc<World>,
    stream: SimStream,
) -> io::Result<()> {
    let socket = stream.socket();
    let mut io = Io::new(stream);
    let request = request::read(&mut io).await?;
    if field(&request.fields, "host").as_deref() != Some("local-tailscaled.sock") {
        return reply(&mut io, 403, "", b"invalid localapi request").await;
    }
    let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    match (request.method.as_str(), request.target.trim_start_matches("/localapi/v0/")) {
        ("GET", "status") => {
            return reply(&mut io, 200, "", &daemon.status(&world)).await;
        }
        ("POST", "dial") => return dial::serve(&daemon, &world, &request.fields, socket, io).await,
        ("POST", "start") => {
            // An auth key is the one secret that it may be given.
            let given = body["AuthKey"]
                .as_str()
                .filter(|key| !CLIENTS.iter().any(|client| key.starts_with(client.key_prefix)));
            given.inspect(|text| {
                daemon.process.note(RunEvent::Exposed {
                    place: "what a daemon is given",
                    text: (*text).to_owned(),
                })
            });
            daemon.restart(&world, &body);
        }
        ("POST", "login-interactive") => daemon.log_in(&world),
        ("POST", "logout") => {
            daemon.process.note(RunEvent::LogoutAsked(daemon.number));
            daemon.log_out(&world).await;
        }
        ("PATCH", "prefs") => {
            for (name, value) in body.as_object().into_iter().flatten() {
                if name != "ExitNodeID" && body[format!("{name}Set")] == true {
                    daemon.node().preferences.insert(name.clone(), value.clone());
                }
            }
            // Any id is accepted, but only with its mask.
            if body["ExitNodeIDSet"] == true {
                daemon.choose_exit(&body["ExitNodeID"], &world);
                daemon.save();
                daemon.note_preferences();
                daemon.process.note(RunEvent::ExitChosen(daemon.number));
            }
            return reply(&mut io, 200, "", b"{}").await;
        }
        _ => return reply(&mut io, 404, "", b"").await,
    }
    reply(&mut io, 204, "", b"").await
}
