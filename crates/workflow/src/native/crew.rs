//! The agents of a `tasks` step: their settings, built-in prompts and results.

use serde_json::{Value as Json, json};

use super::outline::At;
use super::{File, Within, keys};
use crate::document::{Object, Shape, Value};
use crate::fields::{self, budget};
use crate::template::Template;
use crate::{Access, AgentExtras, AgentStep, Brief, Crew, OnFailure, Step, StepKind};

const DEFAULT_RETRIES: u32 = 2;

/// What a role's prompt can read of `task`.
pub const TASK_FIELDS: [&str; 27] = [
    "id",
    "title",
    "brief",
    "files",
    "role",
    "round",
    "rounds",
    "target",
    "base",
    "gate",
    "board",
    "replan",
    "continued",
    "has_edits",
    "setbacks",
    "conflicts",
    "answers",
    "guidance",
    "guarded_paths",
    "diff",
    "diff_cut",
    "changed",
    "changed_since_review",
    "proof",
    "unproven",
    "weakened",
    "guarded",
];

impl File<'_, '_> {
    /// The agent step for `role` in the `tasks` step at `index`, whose settings are `tasks`.
    pub(super) fn member(
        &mut self,
        role: Crew,
        tasks: &Object,
        index: usize,
        within: Within,
    ) -> Option<Step> {
        let name = role.name();
        let step = match tasks.get(name) {
            None => tasks.field.as_empty_object(),
            Some(field) if matches!(field.value(), Value::Object(_)) => {
                let names = keys::names(keys::member());
                field.object(Shape::strict(&names).with_hints(keys::STEP_HINTS))?
            }
            Some(field) => {
                return field.mismatch("an object", "write one such as `{ model: opus }`");
            }
        };
        let prompt = match step.get("agent") {
            Some(field) => self.prose(field, At::Task(index)),
            None => {
                let source = built_in_prompt(role);
                let counted = self.loader.files.inline(source.len(), tasks.field);
                counted.map(|()| Template { source: source.to_owned(), uses: Vec::new() })
            }
        };
        let budget = step.get("budget").map(budget::of_agent).unwrap_or_default().budget;
        let has_dollar_limit = within.has_dollar_limit || budget.max_usd.is_some();
        let (_, settings) = self.role(&step, name);
        let model = self.model(name, &settings, &step, Within { has_dollar_limit, ..within });
        let env = step.read("env", |field| self.env(field, At::Start(index))).unwrap_or_default();
        let retry = fields::retry(fields::retry_config(&step).as_ref(), DEFAULT_RETRIES);
        let timeout_ms = step.read("timeout", budget::milliseconds);
        let shared = fields::agent::read(&step, within.repeats, true, &self.loader.context);
        let agent = AgentStep {
            model: model?,
            prompt: Brief::Template(prompt?),
            system_prompt: self.under_global_prompt(shared.system_prompt, step.field),
            continues: false,
            rig: None,
            checkpointed: Vec::new(),
            env: Default::default(),
            outputs: Vec::new(),
            sentinels: Vec::new(),
            exhaust: None,
            auto_compact: true,
            idle_timeout_seconds: shared.idle_timeout_seconds,
            extras: AgentExtras {
                role: Some(name.to_owned()),
                fallback: self.fallback(&settings),
                mcp: step.read("mcp", fields::mcp::servers).unwrap_or_default(),
                harness: settings.harness,
                effort: settings.effort.map(str::to_owned),
                access: if role.builds() { Access::Write } else { Access::Read },
                result: result(role),
                env,
                ..AgentExtras::default()
            },
        };
        Some(Step {
            id: format!("{}/{name}", self.full_id(&self.outline.nodes[index].id)),
            name: name.to_owned(),
            description: None,
            budget,
            on_failure: OnFailure::Retry(retry),
            archive: Vec::new(),
            kind: StepKind::Agent(Box::new(agent)),
            condition: None,
            timeout_ms,
        })
    }
}

fn built_in_prompt(role: Crew) -> &'static str {
    match role {
        Crew::Worker | Crew::Senior | Crew::Escalation => {
            include_str!("../../embedded/prompts/build.md")
        }
        Crew::Reviewer | Crew::Security => {
            include_str!("../../embedded/prompts/review.md")
        }
        Crew::Scout => include_str!("../../embedded/prompts/scout.md"),
    }
}

/// The runtime acts on these, so a workflow cannot change them.
fn result(role: Crew) -> Option<Json> {
    match role {
        Crew::Worker | Crew::Senior | Crew::Escalation => Some(build_result()),
        Crew::Reviewer | Crew::Security => Some(review_schema()),
        Crew::Scout => None,
    }
}

fn text(description: &str) -> Json {
    json!({ "type": "string", "description": description })
}

fn text_or_null(description: &str) -> Json {
    json!({ "type": ["string", "null"], "description": description })
}

fn build_result() -> Json {
    json!({
        "type": "object",
        "required": ["status", "summary", "check", "tests"],
        "properties": {
            "status": {
                "type": "string",
                "enum": ["complete", "partial", "blocked", "failed"],
                "description": "`complete` only if every criterion is met. `blocked` if a decision \
                                is needed that is not yours",
            },
            "summary": text("What changed and why, for the whole task. If unfinished, what remains"),
            "check": text_or_null(
                "One shell command that fails on the base plus `tests`, and passes on your work. \
                 Null needs a `no_check_reason`",
            ),
            "tests": {
                "type": "array",
                "items": { "type": "string" },
                "description": "The paths, from the top of the checkout, of the test files and \
                                fixtures that `check` needs. Never the code under test",
            },
            "red_commit": text_or_null(
                "Only if tests share a file with the code: your commit that holds just the tests",
            ),
            "subject": text_or_null("The commit's subject, only if the project has a convention that the title does not meet"),
            "no_check_reason": text_or_null("Why no command could tell before from after"),
            "question": text_or_null(
                "When blocked: the decision, its options and the one you recommend, for someone \
                 who has not seen your work",
            ),
            "replan": text_or_null(
                "Only if the task comes from a plan that does not hold: what the plan assumes, \
                 and the evidence against it",
            ),
            "follow_ups": follow_ups(),
        },
    })
}

/// The JSON Schema of a reviewer's result.
pub fn review_schema() -> Json {
    let finding = json!({
        "type": "object",
        "required": ["severity", "file", "line", "title", "scenario"],
        "properties": {
            "severity": {
                "type": "string",
                "enum": ["critical", "major", "minor"],
                "description": "A critical or major finding fails the review",
            },
            "file": text_or_null("Its path from the top of the checkout, or null"),
            "line": {
                "type": ["integer", "null"],
                "minimum": 0,
                "description": "Its line in the changed file, from 1, or null",
            },
            "title": text("The defect, in one line"),
            "scenario": text("The input or events that go wrong, and what happens then"),
            "quote": text_or_null("The code at that line, exactly as it is written"),
        },
    });
    json!({
        "type": "object",
        "required": ["verdict", "summary", "findings"],
        "properties": {
            "verdict": {
                "type": "string",
                "enum": ["PASS", "FAIL"],
                "description": "FAIL if any finding is critical or major",
            },
            "summary": text("What you checked, and anything that you could not"),
            "findings": { "type": "array", "items": finding },
            "follow_ups": follow_ups(),
        },
    })
}

fn follow_ups() -> Json {
    json!({
        "type": "array",
        "description": "Work outside this task that is worth a task of its own",
        "items": {
            "type": "object",
            "required": ["title", "description"],
            "properties": {
                "title": text("What to do, in one line"),
                "description": text("Where the problem is, and how to see it"),
            },
        },
    })
}
