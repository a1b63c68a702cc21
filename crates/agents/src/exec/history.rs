//! The program keeps no conversation, so a continued call is told what was said before.

use std::path::Path;

use lanework_types::text::{excerpt, tail};
use lanework_types::{Conversation, Failure};

use crate::{Call, files};

const HISTORY_FILE: &str = "history.txt";
const HISTORY_CHARS: usize = 200_000;

/// The most recent prompts and replies.
#[derive(Default)]
pub struct History(String);

/// Each call saves the history as it left it, so continuing never changes the original.
pub fn conversation(dir: &Path) -> Conversation {
    let id = format!("exec-{:016x}", fastrand::u64(..));
    Conversation {
        harness: super::NAME.into(),
        id,
        memo: dir.join(HISTORY_FILE).to_string_lossy().into(),
    }
}

impl History {
    pub fn load(earlier: Option<&Conversation>) -> Result<History, String> {
        let Some(earlier) = earlier else { return Ok(History::default()) };
        let path = Path::new(earlier.memo.as_str().unwrap_or(&earlier.id));
        match files::read_bounded(path, 4 * HISTORY_CHARS) {
            Ok(bytes) => Ok(History(String::from_utf8_lossy(&bytes).into_owned())),
            Err(cause) => Err(format!(
                "going on without the earlier conversation: cannot read {}: {cause}",
                path.display()
            )),
        }
    }

    /// The program's stdin.
    pub fn input(&self, call: &Call) -> String {
        let earlier = (!self.0.is_empty())
            .then(|| format!("<earlier-conversation>\n{}</earlier-conversation>", self.0));
        let parts = [call.system_prompt.as_deref(), earlier.as_deref(), Some(&call.prompt)];
        parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
    }

    pub fn save(self, dir: &Path, prompt: &str, reply: &str) -> Result<(), Failure> {
        // A huge reply must not push out the prompt that it answers.
        let [prompt, reply] =
            [prompt, reply].map(|text| excerpt(text.trim_end(), HISTORY_CHARS / 2 - 100));
        let all = format!("{}<prompt>\n{prompt}\n</prompt>\n<reply>\n{reply}\n</reply>\n", self.0);
        files::write(&dir.join(HISTORY_FILE), tail(&all, HISTORY_CHARS))
    }
}
