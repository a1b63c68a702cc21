//! What is sent. Its JSON is a promise to users' scripts: fields are added, never changed.

use jiff::Timestamp;
use lanework_engine::{Ending, Node, Overrun, State, tasks::Phase};
use lanework_runtime::{Cost, RunState, Status, TaskState};
use lanework_types::{FailureKind, Usd, text};
use lanework_views::words::plural;
use serde::Serialize;

/// The most of a question or a reason that its own field holds, and that the sentence quotes.
const FIELD_CHARS: usize = 4_000;
const QUOTED_CHARS: usize = 300;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Question,
    Parked,
    Budget,
    Done,
    Failed,
    Stopped,
    Paused,
    Waiting,
    Error,
}

/// Where in the journal a notice comes from.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub(super) seq: u64,
    pub(super) wall_ms: i64,
}

/// Every string in it is inert.
#[derive(Serialize)]
pub(super) struct Notice {
    #[serde(skip)]
    pub(super) seq: u64,
    id: String,
    pub(super) kind: Kind,
    time: Option<Timestamp>,
    text: String,
    /// What to type in order to go on.
    next: Option<String>,
    run: String,
    name: String,
    cwd: String,
    rehearsed: bool,
    state: RunState,
    reason: Option<String>,
    #[serde(flatten)]
    cost: Cost,
    max_cost_usd: Option<Usd>,
    question: Option<Question>,
    open_questions: usize,
    task: Option<Task>,
    /// The first part of `text`, which says what happened.
    #[serde(skip)]
    news: String,
}

#[derive(Serialize)]
struct Question {
    id: String,
    text: String,
    choices: Vec<String>,
    default: Option<String>,
}

#[derive(Serialize)]
struct Task {
    id: String,
    title: String,
}

impl Notice {
    /// Of the open question of `node`, and of as many `others` as it stands for.
    pub(super) fn question(
        source: Source,
        status: &Status,
        state: &State,
        node: &Node,
        others: usize,
    ) -> Option<Notice> {
        let asked = node.open_question()?;
        let task = state.task(node).map(|(_, task)| task);
        let is_parked = task.is_some_and(|task| task.phase == Phase::Parked);
        let (id, quoted) = (field(&node.label), sentence(&asked.text));
        let (kind, mut news) = match is_parked {
            true => (Kind::Parked, format!("needs you: {}", sentence(asked.text.lines().next()?))),
            false if quoted.starts_with(&format!("{id} (")) => {
                (Kind::Question, format!("has a question: {quoted}"))
            }
            false => (Kind::Question, format!("has a question, {id}: {quoted}")),
        };
        if !asked.choices.is_empty() {
            news += &format!(" Choices: {}", sentence(&asked.choices.join(", ")));
        }
        if others > 0 {
            news += &format!(" It has also asked {}.", plural(others, "other question"));
        }
        let word = if asked.choices.is_empty() { "TEXT" } else { "CHOICE" };
        let mut next = format!("lanework answer --run {} {} {word}", status.run, shell_word(&id));
        if status.state != RunState::Running {
            next += &format!("; {}", resume(status));
        }
        let question = Question {
            id,
            text: field(&asked.text),
            choices: asked.choices.iter().map(|it| field(it)).collect(),
            default: asked.default.as_deref().map(field),
        };
        let task = task.and_then(|task| status.tasks.iter().find(|it| it.id == task.id));
        let task = task.map(|it| Task { id: field(&it.id), title: field(&it.title) });
        let notice = Notice::new(source, kind, status, news, Some(next));
        Some(Notice { question: Some(question), task, ..notice })
    }

    pub(super) fn ending(source: Source, status: &Status, ending: &Ending) -> Notice {
        let reason = sentence(&text::gist(status.reason.as_deref().unwrap_or_default()));
        let raised = |flag| Some(format!("{} {flag}", resume(status)));
        let (spent, go_on) = (format!("has run out of budget: {reason}"), Some(resume(status)));
        let (kind, news, next) = match ending {
            Ending::Done => (Kind::Done, done(status), None),
            Ending::OutOfBudget(exceeded) if matches!(exceeded.overrun, Overrun::Time { .. }) => {
                (Kind::Budget, spent, raised("--max-time SECONDS"))
            }
            Ending::OutOfBudget(_) => (Kind::Budget, spent, raised("--max-cost USD")),
            Ending::NeedsPerson(_) if ending.is_short_of_money() => {
                (Kind::Budget, spent, raised("--max-cost USD"))
            }
            Ending::Failed { failure, .. } if failure.kind == FailureKind::Budget => {
                (Kind::Budget, spent, go_on)
            }
            Ending::Failed { .. } => (Kind::Failed, format!("has failed: {reason}"), go_on),
            Ending::Waiting => {
                let open = plural(status.questions.len(), "question");
                let news = format!("has done all that it can, and waits with {open} open.");
                (Kind::Waiting, news, Some(format!("lanework status --run {}", status.run)))
            }
            _ if status.state == RunState::Paused => {
                (Kind::Paused, format!("has paused: {reason}"), go_on)
            }
            _ => (Kind::Stopped, format!("has stopped: {reason}"), go_on),
        };
        Notice::new(source, kind, status, news + &tally(status), next)
    }

    /// Of a session that could not go on, or even record why. `seq` is its last record.
    pub(super) fn error(seq: u64, status: &Status, error: &str) -> Notice {
        let source = Source { seq, wall_ms: Timestamp::now().as_millisecond() };
        let news = format!("has stopped on an error: {}", sentence(error));
        let notice = Notice::new(source, Kind::Error, status, news, Some(resume(status)));
        Notice { id: format!("{}-error", notice.id), reason: Some(field(error)), ..notice }
    }

    /// For an ending that is told only by a later session.
    pub(super) fn overtake(&mut self) {
        if self.next.take().is_some() {
            self.news += " It has been resumed since.";
            self.word();
        }
    }

    pub(super) fn json(&self) -> serde_json::Value {
        serde_json::to_value(self).unwrap_or_default()
    }

    fn new(
        source: Source,
        kind: Kind,
        status: &Status,
        news: String,
        next: Option<String>,
    ) -> Notice {
        let mut notice = Notice {
            seq: source.seq,
            id: format!("{}-{}", status.run, source.seq),
            kind,
            time: Timestamp::from_millisecond(source.wall_ms).ok(),
            text: String::new(),
            next,
            run: status.run.clone(),
            name: field(&status.name),
            cwd: field(&status.cwd.to_string_lossy()),
            rehearsed: status.rehearsed,
            state: status.state,
            reason: status.reason.as_deref().or(status.message.as_deref()).map(field),
            cost: status.cost,
            max_cost_usd: status.max_cost_usd,
            question: None,
            open_questions: status.questions.len(),
            task: None,
            news,
        };
        notice.word();
        notice
    }

    fn word(&mut self) {
        let (what, cost) =
            if self.rehearsed { ("Rehearsal", "Rehearsed cost") } else { ("Run", "Cost") };
        let (name, spend) = (text::one_line(&self.name, 80), self.cost.0);
        let next = self.next.as_ref().map(|it| format!(" To go on: {it}")).unwrap_or_default();
        let whole = format!("{what} \"{name}\" {} {cost}: {spend}.{next}", self.news);
        self.text = defuse(&whole);
    }
}

fn done(status: &Status) -> String {
    let message = status.message.as_deref().map(|it| format!(" {}", sentence(it)));
    let cut_short = match status.steps.iter().filter(|step| step.cut_short).count() {
        0 => String::new(),
        count => format!(", with {} cut short by a limit", plural(count, "step")),
    };
    format!("is done{cut_short}.{}", message.unwrap_or_default())
}

fn tally(status: &Status) -> String {
    let count = |state| status.tasks.iter().filter(|task| task.state == state).count();
    match (status.tasks.len(), count(TaskState::Landed), count(TaskState::Parked)) {
        (0, ..) => String::new(),
        (all, landed, 0) => format!(" Landed {landed} of {}.", plural(all, "task")),
        (all, landed, parked) => {
            format!(" Landed {landed} of {}, and parked {parked}.", plural(all, "task"))
        }
    }
}

fn resume(status: &Status) -> String {
    format!("lanework resume --run {}", status.run)
}

fn field(untrusted: &str) -> String {
    text::inert(&text::excerpt(untrusted, FIELD_CHARS)).into_owned()
}

fn sentence(untrusted: &str) -> String {
    let line = text::one_line(untrusted, QUOTED_CHARS);
    if line.ends_with(['.', '?', '!', '…']) { line } else { line + "." }
}

fn shell_word(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Chat services act on `<!channel>`, `<URL|label>`, `[label](URL)` and `@name`, and desktop
/// notifications on tags. Entities would stop some of that, but would show everywhere else.
fn defuse(line: &str) -> String {
    line.replace('<', "‹").replace('>', "›").replace('@', "@\u{200b}").replace("](", "]\u{200b}(")
}
