//! The keys of the language, for both the loader and the editor's schema.

use crate::document::Hints;

pub(super) struct Key {
    pub(super) name: &'static str,
    /// The definition, in the editor's schema, that its value must meet.
    pub(super) form: &'static str,
    pub(super) about: &'static str,
}

macro_rules! keys {
    ($($name:literal $form:ident $about:literal,)*) => {
        &[$(Key { name: $name, form: stringify!($form), about: $about }),*]
    };
}

pub(super) fn names<'k>(keys: impl IntoIterator<Item = &'k Key>) -> Vec<&'static str> {
    keys.into_iter().map(|key| key.name).collect()
}

pub(super) const ROOT: &[Key] = keys![
    "$schema" text "The JSON Schema for editors. Lanework ignores it.",
    "name" text "By default the file's name, or its folder's if that is `workflow`.",
    "description" text "What the workflow does.",
    "inputs" inputs "Values that `--set` or a calling workflow gives.",
    "outputs" arguments "Values that a calling workflow gets back.",
    "pullRequest" pullRequest "What `--pr` says: its `title`, its `goal` and the issues that it `closes`.",
    "roles" roles "The model, effort and harness that steps share by name.",
    "workspace" workspace "`here` is the current directory; `fresh` is a folder of the run's own.",
    "budget" containerBudget "Limits for the whole run.",
    "maxAgents" count "The most agents that may be live at once.",
    "requirements" requirements "Variables and programs that a run needs.",
    "globalSystemPromptFile" paths "Goes before every agent step's system prompt.",
    "globalSystemPromptText" text "Goes before every agent step's system prompt.",
    "models" objects "Adds or reprices models.",
    "steps" steps "What to do, in order.",
];

pub(super) const ROOT_HINTS: Hints = &[
    ("steps", &["jobs", "tasks", "codons"]),
    ("inputs", &["params", "parameters", "args", "vars"]),
    ("maxAgents", &["concurrency"]),
    ("budget.maxDollars", &["maxDollars", "maxCost"]),
];

pub(super) const INPUT: &[Key] = keys![
    "default" any "Without one the input is required. Text may be a template over earlier inputs.",
    "type" inputType "By default the type of `default`, or else `string`.",
    "description" text "What the input is for.",
    "choices" list "The only values allowed.",
    "min" number "The least that a number may be.",
    "max" number "The most that a number may be.",
];

pub(super) const STEP: &[Key] = keys![
    "id" id "How templates and commands name the step. Unique in its file.",
    "name" text "For display. By default the id.",
    "description" text "What the step is for.",
    "if" condition "The step is skipped unless this holds.",
    "timeout" positive "Seconds for each attempt of an agent or command, or for any other step.",
    "onFailure" onFailure "What a failure of this step does to the run.",
    "retryConfig" retryConfig "How often and how soon `onFailure: retry` tries again.",
    "archiveOnSuccess" texts "Globs of the files to move out of the workspace afterwards.",
];

pub(super) const STEP_HINTS: Hints = &[
    ("agent", &["prompt"]),
    ("run", &["command", "cmd", "shell", "script"]),
    ("if", &["when", "condition"]),
    ("use", &["uses", "include"]),
    ("forEach", &["for", "each"]),
    ("loop", &["repeat"]),
    ("limit", &["concurrency"]),
    ("choices", &["options"]),
    ("result", &["schema", "output"]),
    ("with", &["inputs"]),
    ("timeout", &["timeoutSeconds"]),
    ("retryConfig.maxAttempts", &["retries", "retry", "attempts"]),
    ("appendSystemPromptText", &["systemPrompt"]),
    ("budget.maxDollars", &["maxDollars", "maxCost"]),
];

pub(super) const EXPECTATION: &[Key] = keys![
    "that" condition "An expression over `result` that must hold.",
    "otherwise" scalar "What the agent is told when it does not. A template.",
];

pub(super) const REQUIREMENTS: &[Key] = keys![
    "env" texts "Environment variables that must be set.",
    "tools" texts "Programs that must be on `PATH`.",
];

pub(super) const RETRY: &[Key] = keys![
    "maxAttempts" count "Attempts after the first: 1 to 10, and 3 by default.",
    "delayMs" milliseconds "The wait before the first retry.",
    "maxDelayMs" milliseconds "The longest wait before a retry.",
];

pub(super) const BUDGET: &[Key] = keys![
    "maxDollars" positive "The most that may be spent.",
    "maxTimeSeconds" positive "The most time that may pass.",
    "onExceeded" onExceeded "Whether a step that its budget cuts short completes or fails.",
];

pub(super) const AGENT_BUDGET: &[Key] = keys![
    "maxOutputTokens" count "The most output in one attempt.",
    "maxContextTokens" count "The most that any one model call may hold.",
];

pub(super) const CONTAINER_BUDGET: &[Key] = keys![
    "allocation" allocation "How the dollars are divided among the steps inside.",
    "shares" shares "The fraction of the dollars for each step directly inside, by its id.",
];

const AGENT: &[Key] = keys![
    "agent" textOrFile "One conversation with an agent. Its prompt is a template.",
    "promptFile" paths "In place of `agent`: a prompt in files, processed as a hank's is.",
    "promptText" text "In place of `agent`: a prompt, processed as a hank's is.",
    "role" text "Supplies the model, effort and harness. By default the step's id.",
    "model" text "Such as `sonnet`, or `provider/model`.",
    "effort" effort "How hard the model thinks.",
    "harness" harness "The agent program: `claude`, `codex`, `gemini`, `api`, `acp:COMMAND` or `exec:COMMAND`.",
    "fallback" fallback "The models to move down when this one is at a usage limit or out of service.",
    "mcp" mcp "MCP servers for the agent, by name: each a `command`, with `args` and `env`.",
    "access" access "A reader works in a private copy, and its edits are discarded.",
    "at" scalar "For a reader: the git revision that it sees. A template.",
    "sees" texts "For a reader: globs of the only files that it sees. Templates.",
    "result" object "The JSON Schema of the step's result, or `{file: PATH}`.",
    "expect" expectations "What must hold of the result beyond its schema.",
    "continue" id "The agent step whose latest conversation this goes on with.",
    "env" env "Environment variables. Templates.",
    "budget" agentBudget "Limits for this step.",
    "type" codon "Accepted so that a codon can be pasted in.",
    "continuationMode" continuationMode "Whether to go on with the agent step that ran last.",
    "appendSystemPromptFile" paths "Added to the agent's system prompt.",
    "appendSystemPromptText" text "Added to the agent's system prompt.",
    "rigSetup" objects "Copies and commands that prepare the workspace.",
    "checkpointedFiles" texts "In a fresh workspace: globs of the files that checkpoints hold.",
    "outputFiles" objects "Files to copy to the output directory.",
    "sentinels" objects "Models that watch the step's events.",
    "exhaustWithPrompt" text "Sent again after each success, until the context is full.",
    "maxExtensions" count "The most times that `exhaustWithPrompt` is sent.",
    "autoCompact" flag "Lets the agent compact a full context. True by default.",
    "shimIdleTimeout" count "The longest silence allowed, in seconds. 600 by default.",
];

const RUN: &[Key] = keys![
    "run" scalar "A shell command. Never a template: pass values through `env` or `stdin`.",
    "env" env "Environment variables. Templates.",
    "stdin" scalar "The command's input. A template.",
    "access" access "A reader works in a private copy, and its edits are discarded.",
    "once" flag "If the command is cut off, a person is asked before it runs again.",
    "budget" plainBudget "Limits for this step.",
];

const WRITE: &[Key] = keys![
    "write" write "The path of a file to write in the workspace. A template.",
    "text" textOrFile "What to write. A template.",
    "append" flag "Adds to the file instead of replacing it.",
    "budget" plainBudget "Limits for this step.",
];

const ASK: &[Key] = keys![
    "ask" textOrFile "A question for a person. A template.",
    "choices" scalars "The only answers allowed. Without them any text is.",
    "default" scalar "The answer when nobody is there, or when `timeout` passes.",
    "budget" plainBudget "Limits for this step.",
];

const VALUE: &[Key] = keys![
    "value" any "An expression, whose value later steps can use.",
    "budget" plainBudget "Limits for this step.",
];

const STOP: &[Key] = keys![
    "stop" stop "Ends the run as done, failed or needing a person.",
    "message" scalar "Why the run ends. A template.",
    "budget" plainBudget "Limits for this step.",
];

const LOOP: &[Key] = keys![
    "loop" iterations "Repeats `steps` at most this often. A number or an expression.",
    "until" condition "Ends the loop. Tested after each iteration.",
    "steps" steps "One iteration, in order.",
    "budget" containerBudget "Limits for all iterations together.",
];

const PARALLEL: &[Key] = keys![
    "parallel" steps "Steps to run at once.",
    "isolate" flag "With `false`, writers share one workspace instead of merging copies.",
    "budget" containerBudget "Limits for all branches together.",
];

const FOR_EACH: &[Key] = keys![
    "forEach" items "Runs `steps` for each `item` of this expression or list.",
    "limit" count "How many items are worked on at once. 4 by default.",
    "as" text "Another name for `item`, which nested steps still see.",
    "isolate" flag "With `false`, writers share one workspace instead of merging copies.",
    "steps" steps "The work for one item, in order.",
    "budget" containerBudget "Limits for all items together.",
];

const USE: &[Key] = keys![
    "use" text "The path of another workflow, whose steps run here.",
    "with" arguments "Its inputs.",
    "budget" containerBudget "Limits for it. The lower of these and its own apply.",
];

const TASKS: &[Key] = keys![
    "tasks" tasks "Works tasks in parallel lanes: each is proved, reviewed and landed.",
    "budget" plainBudget "Limits for all tasks together.",
];

const SPEC: &[Key] = keys![
    "spec" scalar "The path of a spec, whose tasks and sections later steps can use. A template.",
    "checks" id "The `value` step that gives each gate's checks, for the spec's state file and progress log.",
    "budget" plainBudget "Limits for this step.",
];

pub(super) const SKILL: &[Key] = keys![
    "prompt" textOrFile "Guidance for the builder of a task that has this skill. A template.",
    "senior" flag "Routes such a task to the `senior`.",
];

pub(super) const TASKS_SETTINGS: &[Key] = keys![
    "from" taskSource "`board`, or an expression or a list that gives the tasks.",
    "only" taskIds "The ids of the board's tasks to work, in a list or between spaces. A template.",
    "charter" scalar "The path of a charter. A template.",
    "into" scalar "The branch to land on. By default the current one. A template.",
    "lanes" lanes "How many tasks are built at once. 3 by default.",
    "rounds" rounds "Attempts at a task, the last by `escalation`. 3 by default.",
    "gate" scalar "The command that must pass before anything lands. By default LOOP.md's.",
    "setup" scalar "A command that readies a checkout.",
    "reviewers" texts "Commands that review each candidate before any agent does.",
    "copy" texts "Globs of the ignored files that each checkout is given.",
    "context" texts "Paths of files that every agent is shown, committed or not. Templates.",
    "push" flag "Pushes each green tip, never by force.",
    "replan" flag "Lets a builder end the step by reporting that the plan does not hold.",
    "gateBase" flag "Runs the gate on the base even if there is no task, to find a red one before other steps spend.",
    "final" flag "Once all has landed, runs the gate on the tip and gives the outcome as `final`.",
    "skills" skills "What a task's `skills` and `role_hint` mean, by name.",
    "commandTimeout" positive "Seconds for one gate, check or other command. 3600 by default.",
    "escalateAfter" positive "Seconds of work after which a task escalates. 14400 by default.",
    "worker" member "Builds a task.",
    "senior" member "Builds a task that is routed to it.",
    "escalation" member "Builds a task in its last round.",
    "reviewer" member "Reviews each candidate, blind to its builder's words.",
    "security" member "Also reviews a candidate that is guarded.",
    "scout" member "Reduces a long log for the next attempt.",
];

pub(super) const TASKS_HINTS: Hints =
    &[("lanes", &["limit", "concurrency"]), ("into", &["branch", "target"]), ("from", &["source"])];

pub(super) const LISTED_TASK: &[Key] = keys![
    "id" text "Names the task, in its commit too.",
    "title" text "What to do, in one line.",
    "brief" text "What to do, and how to tell that it is done.",
    "files" texts "The files that it will change. Tasks that share one never run together.",
    "after" texts "The ids of the tasks that must land first.",
    "kind" taskKind "A `DOC` task is gated, but neither proved nor reviewed.",
    "skills" texts "Names from the step's `skills`.",
    "senior" flag "Routes it to the `senior`.",
];

const MEMBER: &[Key] = keys![
    "agent" textOrFile "Replaces the role's built-in prompt. A template, which also sees `task`.",
    "timeout" positive "Seconds for each attempt.",
    "retryConfig" retryConfig "How often and how soon a failed call is tried again. Twice by default.",
];

/// The keys of a role in a `tasks` step.
pub(super) fn member() -> impl Iterator<Item = &'static Key> {
    const SHARED: &str = "model effort harness fallback mcp env budget appendSystemPromptFile appendSystemPromptText shimIdleTimeout";
    MEMBER.iter().chain(AGENT.iter().filter(|key| SHARED.split(' ').any(|name| name == key.name)))
}

const GROUP: &[Key] = keys![
    "steps" steps "Steps in order, as one step.",
    "budget" containerBudget "Limits for these steps together.",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Agent,
    Run,
    Write,
    Ask,
    Value,
    Stop,
    Loop,
    Parallel,
    ForEach,
    Use,
    Tasks,
    Spec,
    Group,
}

/// The keys that give a step its kind. A step with none of them, but with `steps`, is a group.
pub(super) const MARKERS: &[(&str, Kind)] = &[
    ("agent", Kind::Agent),
    ("run", Kind::Run),
    ("write", Kind::Write),
    ("ask", Kind::Ask),
    ("value", Kind::Value),
    ("stop", Kind::Stop),
    ("loop", Kind::Loop),
    ("parallel", Kind::Parallel),
    ("forEach", Kind::ForEach),
    ("use", Kind::Use),
    ("tasks", Kind::Tasks),
    ("spec", Kind::Spec),
    ("promptFile", Kind::Agent),
    ("promptText", Kind::Agent),
];

impl Kind {
    pub(super) const ALL: [Kind; 13] = {
        use Kind::*;
        [Agent, Run, Write, Ask, Value, Stop, Loop, Parallel, ForEach, Use, Tasks, Spec, Group]
    };

    /// Beside those of every step. The first names the kind.
    pub(super) fn keys(self) -> &'static [Key] {
        match self {
            Kind::Agent => AGENT,
            Kind::Run => RUN,
            Kind::Write => WRITE,
            Kind::Ask => ASK,
            Kind::Value => VALUE,
            Kind::Stop => STOP,
            Kind::Loop => LOOP,
            Kind::Parallel => PARALLEL,
            Kind::ForEach => FOR_EACH,
            Kind::Use => USE,
            Kind::Tasks => TASKS,
            Kind::Spec => SPEC,
            Kind::Group => GROUP,
        }
    }

    pub(super) fn word(self) -> &'static str {
        self.keys().first().map_or("", |key| key.name)
    }

    pub(super) fn has(self, name: &str) -> bool {
        STEP.iter().chain(self.keys()).any(|key| key.name == name)
    }

    /// What templates can read of such a step, beside [`EVERY_STEP_GIVES`].
    pub(super) fn gives(self) -> &'static [&'static str] {
        match self {
            Kind::Agent => &["text", "result"],
            Kind::Run => &["exit", "stdout", "stderr", "log"],
            Kind::Write => &["path"],
            Kind::Ask => &["answer"],
            Kind::Value => &["value"],
            Kind::Loop => &["iterations"],
            Kind::ForEach => &["each"],
            Kind::Use => &["outputs"],
            Kind::Tasks => &["landed", "parked", "replan", "branch", "tip", "final"],
            Kind::Spec => crate::SpecStep::GIVES,
            Kind::Stop | Kind::Parallel | Kind::Group => &[],
        }
    }
}

pub(super) const EVERY_STEP_GIVES: &[&str] = &["ok", "skipped", "error", "cost_usd"];
