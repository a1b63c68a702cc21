//! The list of runs.

use std::path::Path;

use lanework_runtime::{Card, Cost, Error, Home, RunDir};

use crate::{Overview, RunList, RunQuery, RunRow, StepCounts, TaskCounts};

/// One page of the runs in `home`. A run that cannot be read is a row with its problem.
pub fn runs(home: &Home, cwd: &Path, query: &RunQuery) -> Result<RunList, Error> {
    let mut fitting = home.runs()?.filter(|(card, _)| {
        query.before.as_ref().is_none_or(|id| card.id < *id) && (!query.here || card.cwd == cwd)
    });
    let page = fitting.by_ref().take(query.limit.unwrap_or(50).clamp(1, 200));
    let runs: Vec<RunRow> = page.map(|(card, dir)| row(card, &dir, cwd)).collect();
    let next = fitting.next().and(runs.last()).map(|last| last.run.clone());
    Ok(RunList { runs, next })
}

fn row(card: Card, dir: &RunDir, cwd: &Path) -> RunRow {
    let known = RunRow {
        name: card.workflow.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        here: card.cwd == cwd,
        run: card.id,
        cwd: card.cwd,
        rehearsed: card.rehearsed,
        forked_from: card.forked_from,
        state: None,
        problem: None,
        reason: None,
        started_at: None,
        updated_at: None,
        elapsed_ms: 0,
        cost: Cost(lanework_types::Spend { unknown: true, ..Default::default() }),
        max_cost_usd: None,
        steps: StepCounts::default(),
        tasks: TaskCounts::default(),
        open_questions: 0,
        behind: 0,
    };
    match Overview::read(dir) {
        Ok(Overview { headline, state, reason, steps, questions, behind, .. }) => RunRow {
            name: headline.name,
            state: Some(state),
            reason,
            started_at: headline.started_at,
            updated_at: headline.updated_at,
            elapsed_ms: headline.elapsed_ms,
            cost: headline.cost,
            max_cost_usd: headline.max_cost_usd,
            steps,
            tasks: headline.tasks,
            open_questions: questions.total(),
            behind,
            ..known
        },
        Err(error) => RunRow { problem: Some(error.to_string()), ..known },
    }
}
