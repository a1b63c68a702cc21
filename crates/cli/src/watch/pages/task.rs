//! One task: its rounds with their evidence, its brief and its diff.

use lanework_views::{CommandRun, Finding, NodeState, Review, TaskDetail, TaskRound};
use ratatui::text::Span;

use super::{cell, diff, question, time_and_cost};
use crate::watch::place::{Link, Part, Place};
use crate::watch::sheet::Sheet;
use crate::watch::text;
use crate::watch::theme::{self, BAD, FAINT, PLAIN, STRONG, WARN};

const LABEL: usize = 13;
const OUTPUT_ROWS: usize = 6;

pub fn task(sheet: &mut Sheet, task: &TaskDetail, place: &Place) {
    let card = &task.card;
    let mut right = vec!["  ".into(), theme::task(card.state).badge()];
    right.extend(time_and_cost(card.elapsed_ms, card.cost));
    sheet.columns(vec![], &format!("{}: {}", card.id, card.title), STRONG, right);
    sheet.gap();
    match place.parts() {
        Some((_, Part::Brief)) => sheet.markdown(0, &task.brief),
        Some((_, Part::Diff)) => diff::diff(sheet, &task.diff),
        _ => rounds(sheet, task),
    }
}

fn rounds(sheet: &mut Sheet, task: &TaskDetail) {
    task.question.iter().for_each(|asked| question(sheet, asked));
    sheet.gap();
    let after = Some(task.card.after.join(", ")).filter(|ids| !ids.is_empty());
    let facts = [
        ("Now", task.card.note.as_ref().filter(|_| task.question.is_none())),
        ("After", after.as_ref()),
        ("Commit", task.card.commit.as_ref()),
        ("Kept on", task.reference.as_ref()),
        ("Summary", task.summary.as_ref().map(|summary| &summary.source)),
        ("Unproven", task.unproven_reason.as_ref().filter(|_| task.question.is_none())),
    ];
    let notes = task.notes.items.iter().map(|note| ("Note", Some(note)));
    for (name, fact) in facts.into_iter().chain(notes) {
        if let Some(fact) = fact {
            sheet.hanging(vec![cell(name, 8).style(FAINT)], fact, PLAIN);
        }
    }
    // The latest says how the task stands, so it comes first.
    task.rounds.items.iter().rev().for_each(|it| round(sheet, it));
    sheet.left_out(0, task.rounds.left_out);
}

fn round(sheet: &mut Sheet, round: &TaskRound) {
    let (style, note) = match &round.setback {
        Some(setback) => (BAD, format!("failed at the {}", setback.stage)),
        None => (PLAIN, String::new()),
    };
    sheet.heading(&format!("Round {}", round.number), style, &note);
    let review_by = |node| round.reviews.iter().find(|review| review.node == node);
    let agent_rows = |sheet: &mut Sheet, are_reviews| {
        for agent in round.agents.iter().filter(|it| review_by(it.node).is_some() == are_reviews) {
            let review = review_by(agent.node);
            let look = review.map_or(theme::node(agent.state), |it| theme::verdict(it.passed));
            let (lead, model) =
                (vec![look.mark(), cell(&agent.role, LABEL)], agent.model.as_deref());
            sheet.columns(
                lead,
                model.unwrap_or(""),
                FAINT,
                time_and_cost(agent.elapsed_ms, agent.cost),
            );
            sheet.link(Link::step(agent.node, agent.state == NodeState::Running));
            review.into_iter().for_each(|review| findings(sheet, review));
        }
    };
    agent_rows(sheet, false);
    if let Some(proof) = &round.proof {
        // The check is run with the change only once it has rightly failed without.
        command(sheet, "red before", &proof.red, proof.green.is_some());
        proof.green.iter().for_each(|green| command(sheet, "green after", green, green.passed));
    }
    let gates = |sheet: &mut Sheet, of_the_lane| {
        for gate in round.gates.iter().filter(|gate| (gate.stage == "lane") == of_the_lane) {
            let stage = if gate.with_base_gate { "base's" } else { &gate.stage };
            command(sheet, &format!("{stage} gate"), &gate.run, gate.run.passed);
        }
    };
    gates(sheet, true);
    round.review_commands.iter().for_each(|run| command(sheet, "command", run, run.passed));
    agent_rows(sheet, true);
    gates(sheet, false);
    let is_told =
        |stage: &str| ["review", "security"].contains(&stage) && !round.reviews.is_empty();
    if let Some(setback) = round.setback.as_ref().filter(|setback| !is_told(&setback.stage)) {
        sheet.prose(2, &setback.summary, BAD);
        let output = setback.output.as_ref().filter(|_| setback.run.is_none());
        output.into_iter().for_each(|output| sheet.quote(2, output, FAINT, OUTPUT_ROWS));
    }
}

fn command(sheet: &mut Sheet, label: &str, run: &CommandRun, is_as_wanted: bool) {
    let exit = run.exit.map_or(" timed out".into(), |code| format!(" exit {code}"));
    let lead = vec![theme::verdict(is_as_wanted).mark(), cell(label, LABEL)];
    sheet.columns(lead, &run.command, PLAIN, vec![Span::styled(exit, FAINT)]);
    sheet.link(Link::output(&run.log));
    if !is_as_wanted && !run.output.text.trim().is_empty() {
        let rows = text::folded(run.output.text.trim_end(), sheet.width.saturating_sub(4));
        for row in &rows[rows.len().saturating_sub(OUTPUT_ROWS)..] {
            sheet.push(Span::styled(format!("  │ {row}"), FAINT));
        }
    }
}

fn findings(sheet: &mut Sheet, review: &Review) {
    sheet.markdown(2, &review.summary);
    for Finding { severity, title, scenario, file, line, missing, .. } in &review.findings.items {
        let style = if severity == "minor" { WARN } else { BAD };
        sheet.hanging(vec!["  ".into(), cell(severity, 8).style(style)], title, PLAIN);
        if let Some(file) = file {
            let line = line.map(|line| format!(":{line}")).unwrap_or_default();
            let doubt = if *missing { ", which does not exist" } else { "" };
            sheet.prose(12, &format!("{file}{line}{doubt}"), FAINT);
        }
        sheet.prose(12, scenario, FAINT);
    }
    sheet.left_out(2, review.findings.left_out);
}
