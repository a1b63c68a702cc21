//! What the model is told of its job and its tools.

use genai::chat::Tool;
use lanework_agents::Call;
use serde_json::{Map, Value, json};

use super::result;

struct Spec {
    name: &'static str,
    /// Claude Code's name for the like tool, which watchers and sentinels know it by.
    shown: &'static str,
    writes: bool,
    about: &'static str,
    /// Name, JSON type and meaning.
    required: &'static [[&'static str; 3]],
    optional: &'static [[&'static str; 3]],
}

const FILE: [&str; 3] = ["file_path", "string", "Relative to the workspace."];
const UNDER: [&str; 3] = ["path", "string", "Where to look; the whole workspace by default."];
const GLOB: [&str; 3] = ["glob", "string", "Only files that match, such as `*.rs` or `src/**`."];

const SPECS: [Spec; 6] = [
    Spec {
        name: "read",
        shown: "Read",
        writes: false,
        about: "Shows a text file. Each line starts with its number and a tab, which are not in the file.",
        required: &[FILE],
        optional: &[
            ["offset", "integer", "The first line to show, from 1."],
            ["limit", "integer", "The most lines to show."],
        ],
    },
    Spec {
        name: "list",
        shown: "LS",
        writes: false,
        about: "Lists files and folders, leaving out those that git ignores.",
        required: &[],
        optional: &[
            UNDER,
            GLOB,
            ["depth", "integer", "How many levels to go down: 2 by default, or all with a glob."],
        ],
    },
    Spec {
        name: "search",
        shown: "Grep",
        writes: false,
        about: "Finds lines in text files, leaving out files that git ignores.",
        required: &[["pattern", "string", "A regular expression. Start with (?i) to ignore case."]],
        optional: &[UNDER, GLOB],
    },
    Spec {
        name: "edit",
        shown: "Edit",
        writes: true,
        about: "Replaces exact text in a file.",
        required: &[
            FILE,
            ["old_string", "string", "The text to replace, with enough around it to be unique."],
            ["new_string", "string", "What to put in its place."],
        ],
        optional: &[["replace_all", "boolean", "Replace every occurrence."]],
    },
    Spec {
        name: "write",
        shown: "Write",
        writes: true,
        about: "Creates or replaces a file, and any folders above it.",
        required: &[FILE, ["content", "string", "The whole file."]],
        optional: &[],
    },
    Spec {
        name: "bash",
        shown: "Bash",
        writes: true,
        about: "Runs a command in a new shell in the workspace, with no input. Whatever it leaves \
                running is stopped when it ends. Long output is cut in the middle.",
        required: &[["command", "string", "The command."]],
        optional: &[["timeout_seconds", "integer", "600 by default, and at most 3600."]],
    },
];

impl Spec {
    fn tool(&self) -> Tool {
        let property = |[name, kind, about]: &[&str; 3]| {
            ((*name).to_owned(), json!({ "type": kind, "description": about }))
        };
        let properties: Map<String, Value> =
            self.required.iter().chain(self.optional).map(property).collect();
        let required: Vec<&str> = self.required.iter().map(|[name, ..]| *name).collect();
        Tool::new(self.name)
            .with_description(self.about)
            .with_schema(
                json!({ "type": "object", "properties": properties, "required": required }),
            )
            .with_strict(false)
    }
}

pub fn built_in(call: &Call) -> impl Iterator<Item = Tool> {
    let allowed = SPECS.iter().filter(|spec| !(spec.writes && call.read_only));
    allowed.map(Spec::tool).chain(call.result_schema.as_ref().map(result::tool))
}

/// The name by which activities call a tool.
pub fn shown_name(name: &str) -> &str {
    SPECS.iter().find(|spec| spec.name == name).map_or(name, |spec| spec.shown)
}

/// The system prompt, which includes the step's own.
pub fn briefing(call: &Call) -> String {
    let job = "You are a software engineer, doing one step of an automated workflow. Nobody can \
               answer questions, so use your judgment and finish the task. Look at the code before \
               you rely on it, and follow AGENTS.md if the workspace has one. A message that calls \
               no tool ends your work: in it, say what you did or found, and what you could not do.";
    let access = if call.read_only {
        "You can read the workspace, but cannot change it or run commands."
    } else {
        "Change only what the task needs, and run the checks that show your change works."
    };
    let place = format!("The workspace is {}.", call.workspace.display());
    let instruction = call.result_schema.as_ref().map(|_| result::INSTRUCTION);
    let parts = [Some(job), Some(access), instruction, call.system_prompt.as_deref(), Some(&place)];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}
