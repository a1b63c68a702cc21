//! Every route of the API.

use axum::http::StatusCode;
use lanework_runtime::Error;
use lanework_views::{Control, Controlled, RunView};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::endpoint::{Api, NoQuery, Subject};
use crate::openapi::Operation;
use crate::problem::Problem;
use crate::shelf::blocking;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Answer {
    /// The `id` of an open question.
    question: String,
    /// One of its choices, or any text if it has none. No text means its default.
    answer: String,
    /// The question's, from an overview. With it, an answer never closes a later question of the same id.
    asked_at: Option<i64>,
}

#[derive(Serialize, JsonSchema)]
struct Answered {
    /// As it was recorded.
    answer: String,
    /// A runtime will act on it. Otherwise the run goes on when it is resumed.
    live: bool,
}

fn at(path: &'static str, id: &'static str, summary: &'static str) -> Operation {
    Operation { path, id, summary }
}

pub(crate) fn all() -> Api {
    Api::default()
        .get(at("/api/runs", "listRuns", "The runs on this machine, newest first"), |it, query| {
            lanework_views::runs(&it.shelf.home, &it.shelf.around.cwd, &query)
                .map_err(Problem::unreadable)
        })
        .get(at("/api/runs/{run}", "getStatus", "What `status --json` prints"), |it, NoQuery {}| {
            it.run()?.look(|view| Ok(view.status()))
        })
        .get(
            at(
                "/api/runs/{run}/overview",
                "getOverview",
                "What landed, what needs a person and what it cost",
            ),
            |it, NoQuery {}| it.run()?.overview(),
        )
        .get(
            at("/api/runs/{run}/graph", "getGraph", "The workflow, and how each step stands"),
            |it, query| find(it, "node", |view| Ok(view.graph(&query))),
        )
        .get(at("/api/runs/{run}/tasks", "getBoard", "The tasks"), |it, query| {
            it.run()?.look(|view| Ok(view.board(&query)))
        })
        .get(
            at(
                "/api/runs/{run}/tasks/{task}",
                "getTask",
                "A task's rounds, proofs, findings, gates and diff",
            ),
            |it, NoQuery {}| find(it, "task", |view| view.task(&it.shelf.around, &it.parts.task)),
        )
        .get(
            at("/api/runs/{run}/timeline", "getTimeline", "Lanes, gates and landings over time"),
            |it, query| it.run()?.look(|view| Ok(view.timeline(&query))),
        )
        .get(
            at("/api/runs/{run}/spend", "getSpend", "Spend over time, by model and by part"),
            |it, NoQuery {}| it.run()?.look(|view| Ok(view.spend())),
        )
        .get(
            at("/api/runs/{run}/plans", "getPlans", "Plans, with each round's change"),
            |it, NoQuery {}| it.run()?.look(RunView::plans),
        )
        .get(
            at("/api/runs/{run}/steps/{node}", "getStep", "A step's prompts and results"),
            |it, NoQuery {}| find(it, "step", |view| view.step(it.parts.node)),
        )
        .get(
            at(
                "/api/runs/{run}/steps/{node}/transcript",
                "getTranscript",
                "What a step said and did",
            ),
            |it, query| find(it, "step", |view| view.transcript(it.parts.node, &query)),
        )
        .get(
            at("/api/runs/{run}/steps/{node}/diff", "getDiff", "What a step changed"),
            |it, NoQuery {}| {
                find(it, "step", |view| Ok(view.diff(&it.shelf.around, it.parts.node)))
            },
        )
        .get(
            at("/api/runs/{run}/logs/{log}", "getLog", "What a command or a gate printed"),
            |it, query| find(it, "log", |view| view.log(&it.parts.log, &query)),
        )
        .get(
            at("/api/runs/{run}/log", "listEvents", "A page of the run's events, in words"),
            |it, query| it.run()?.look(|view| view.events(&query)),
        )
        .events(at(
            "/api/runs/{run}/events",
            "followEvents",
            "Those events as a stream, from a cursor",
        ))
        .post(
            at(
                "/api/runs/{run}/answers",
                "answer",
                "Close a question, whether or not the run is live",
            ),
            answer,
        )
        .post(
            at("/api/runs/{run}/control", "control", "Pause, drain, stop, resume or fork"),
            control,
        )
}

fn find<T>(
    subject: &Subject,
    noun: &str,
    look: impl FnOnce(&RunView) -> Result<Option<T>, Error>,
) -> Result<T, Problem> {
    subject.run()?.look(look)?.ok_or_else(|| {
        let fix = "name one from this run's graph, tasks or steps";
        Problem::new(StatusCode::NOT_FOUND, format!("this run has no such {noun}"), fix)
    })
}

async fn answer(
    subject: Subject,
    Answer { question, answer, asked_at }: Answer,
) -> Result<Answered, Problem> {
    blocking(move || {
        let run = subject.run()?;
        let dir = &run.dir;
        if let Some(at) = asked_at {
            let checked = run.look(|view| Ok(view.check_not_asked_anew(&question, at)))?;
            checked.map_err(Problem::conflict)?;
        }
        let answer =
            lanework_runtime::answer(dir, &question, &answer).map_err(Problem::conflict)?;
        Ok(Answered { answer, live: dir.is_live() })
    })
    .await
}

async fn control(subject: Subject, order: Control) -> Result<Controlled, Problem> {
    let run = subject.run()?;
    lanework_views::control(&subject.shelf.around, &run.card, &run.dir, &order)
        .await
        .map_err(Problem::conflict)
}
