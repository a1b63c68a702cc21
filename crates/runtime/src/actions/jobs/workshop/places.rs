//! A lane and a run's logs are in other folders on each machine, and prompts and results name them.

use std::path::Path;

use lanework_engine::ActionOutcome;
use serde_json::Value;

/// The way from one machine's folders to another's.
pub(super) struct Places {
    lane: [String; 2],
    logs: [String; 2],
}

impl Places {
    pub(super) fn new(lane: [&Path; 2], logs: [&Path; 2]) -> Places {
        let [lane, logs] =
            [lane, logs].map(|pair| pair.map(|path| path.to_string_lossy().into_owned()));
        Places { lane, logs }
    }

    pub(super) fn reversed(mut self) -> Places {
        self.lane.reverse();
        self.logs.reverse();
        self
    }

    pub(super) fn text(&self, text: &str) -> String {
        text.replace(&self.lane[0], &self.lane[1]).replace(&self.logs[0], &self.logs[1])
    }

    /// A path may be unquoted in it. So one that would need quotes becomes `.`, which is where it runs.
    pub(super) fn command(&self, command: &str) -> String {
        let [from, to] = &self.lane;
        let is_plain = to.chars().all(|c| c.is_alphanumeric() || "/._-%+".contains(c));
        command.replace(from, if is_plain { to } else { "." })
    }

    pub(super) fn outcome(&self, mut outcome: ActionOutcome) -> ActionOutcome {
        // Only its own machine reads a conversation's memo.
        let conversation = match &mut outcome {
            ActionOutcome::Called(call) => call.conversation.take(),
            _ => None,
        };
        let translated = serde_json::to_value(&outcome).and_then(|mut value| {
            self.translate("", &mut value);
            serde_json::from_value(value)
        });
        let mut outcome = translated.unwrap_or(outcome);
        if let ActionOutcome::Called(call) = &mut outcome {
            call.conversation = conversation;
        }
        outcome
    }

    fn translate(&self, key: &str, value: &mut Value) {
        match value {
            Value::String(text) if matches!(key, "check" | "command") => *text = self.command(text),
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.translate(key, item)),
            Value::Object(fields) => {
                fields.iter_mut().for_each(|(key, field)| self.translate(key, field))
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_is_never_given_a_path_that_needs_quotes() {
        let places = Places::new(
            ["/w/lane-0", "/my app/lane-1"].map(Path::new),
            ["/w/logs", "/c/logs"].map(Path::new),
        );
        assert_eq!(places.command("sh /w/lane-0/t.sh"), "sh ./t.sh");
        assert_eq!(
            places.text("/w/lane-0/t.sh, /w/logs/1.log"),
            "/my app/lane-1/t.sh, /c/logs/1.log"
        );
        assert_eq!(places.reversed().command("sh '/my app/lane-1/t.sh'"), "sh '/w/lane-0/t.sh'");
    }
}
