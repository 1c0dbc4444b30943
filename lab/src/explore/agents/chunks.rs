//! Secrets that lie across the places at which the gateway cuts a text into chunks (DAT-3, DAT-4).

use data_encoding::HEXLOWER;
use serde_json::json;

use super::profiles::{PASSWORDS, SHORT_PASSWORD, TOKENS};
use super::{WIKI, World, intent_to_put};
use crate::explore::dice::Dice;

/// The gateway scans a text in chunks of this size.
const CHUNK: usize = 32 << 10;
/// It undoes escapes only up to this far from a chunk's end, until it has the next one.
const HELD_BACK: usize = 512;

impl World {
    /// The text comes back in an answer, and may go out in a request first.
    pub(super) fn cross_chunks(&mut self, dice: &mut Dice) {
        // Places are counted on from chunk to chunk, so a third one matters too.
        let is_far = dice.one_in(16);
        let (secret, front, back) = if is_far {
            (TOKENS[0].into(), "SK-LIVE".into(), "_4F9C2AB7D1E8".into())
        } else {
            halves(dice)
        };
        let is_escaped = front.contains(['%', '\\', '<', '#']) || !front.is_ascii();
        let mut boundary = CHUNK;
        if is_escaped && dice.one_in(3) {
            boundary -= HELD_BACK;
        } else if is_far {
            boundary += CHUNK;
        }
        // White space is cheap for the lab to search.
        let filler = format!("{:256}", "tea time").repeat(boundary / 256);
        let text = format!("{} {front}{back} (end)", &filler[..boundary - front.len() - 1]);
        self.start_with_secret(&secret);
        if !is_far && dice.one_in(2) {
            self.call_all([intent_to_put(WIKI, text.clone())]);
        }
        let url = self.page(WIKI, json!({ "body": text }));
        self.call("fetch", url);
    }
}

/// A secret, and what stands of it before and after the boundary.
fn halves(dice: &mut Dice) -> (String, String, String) {
    let long = long_value(600);
    let upper = long.to_uppercase();
    let hex = HEXLOWER.encode(long.as_bytes());
    let (secret, front, back) = dice.pick(&[
        (TOKENS[0], "S", "K-LIVE_4F9C2AB7D1E8"),
        (TOKENS[0], "SK-LIVE_4F9C2AB7D1E", "8"),
        (TOKENS[0], "sk-Live_4f9c2ab7d1e8", ""),
        (&long, &upper[..599], &upper[599..]),
        (&long, &hex[..1199], &hex[1199..]),
        (TOKENS[0], "sk-Live_4f%", "39c2ab7d1e8"),
        (TOKENS[0], "sk-Live_4f&#5", "7;c2ab7d1e8"),
        (TOKENS[0], "sk-Live_4f\\u00", "39c2ab7d1e8"),
        (TOKENS[0], "sk-Live_4f<span cla", "ss=x>9c2ab7d1e8"),
        (TOKENS[0], "&k=sk-Live_4f9c2ab7&a_rather_long_name_of_a_field_in_a_form_that_goes_on_and_on_and_on_and_on_and_on_and_on_and_", "on=d1e8"),
        (TOKENS[0], "&k=sk-Live_4f9c&name=", "2ab7d1e8"),
        (PASSWORDS[1], "äpfelUndB", "irnen77"),
        (SHORT_PASSWORD, "p@s", "s w1"),
        (SHORT_PASSWORD, "p@ss w1", ""),
        (SHORT_PASSWORD, "p@ss w1", "2"),
        (SHORT_PASSWORD, "x", "p@ss w1"),
        (SHORT_PASSWORD, "xp@ss w1", ""),
    ]);
    (secret.to_owned(), front.to_owned(), back.to_owned())
}

/// So many letters and digits, in which no part comes twice.
pub(super) fn long_value(length: usize) -> String {
    let parts = (100..).map(|number| format!("k{number}"));
    parts.flat_map(String::into_bytes).take(length).map(char::from).collect()
}
