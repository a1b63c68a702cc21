//! One task, with the evidence of each of its rounds.

use lanework_engine::tasks::{self, Evidence, JobEnd, TaskMove};
use lanework_engine::{ActionOutcome, Event, Node, NodeId};
use lanework_runtime::{Cost, Entry, Error, Record, Surroundings, changes_by};
use lanework_types::text;

use super::index::rounds::Round;
use super::{RunView, logs};
use crate::{
    CommandRun, Diff, Excerpt, Finding, GateRun, Listing, Markdown, Proof, Review, RoundAgent,
    Setback, TaskDetail, TaskRound,
};

const MAX_ROUNDS: usize = 12;
/// Of each kind of thing in one round, the latest.
const MAX_IN_A_ROUND: usize = 20;
const MAX_FINDINGS: usize = 50;
const MAX_BRIEF_CHARS: usize = 50_000;
const MAX_TEXT_CHARS: usize = 8_000;

impl RunView {
    /// Where several `tasks` steps have had the id, this is the last to begin it.
    pub fn task(&self, around: &Surroundings, id: &str) -> Result<Option<TaskDetail>, Error> {
        let named = self.listed().into_iter().filter(|task| task.ticket.id == id);
        let Some(listed) = named.max_by_key(|task| task.shift.begun.get(id)) else {
            return Ok(None);
        };
        let (node, task) = self.state().task_for(listed.shift, id).unzip();
        let report = task.and_then(|task| task.report.as_ref());
        let all = node.map_or(&[][..], |node| self.index.rounds.of(node.id));
        let left_out = all.len().saturating_sub(MAX_ROUNDS);
        let rounds = all.iter().zip(1..).skip(left_out).map(|(it, number)| self.round(it, number));
        let diff = |node| Diff::of(changes_by(around, &self.dir, self.state(), node));
        Ok(Some(TaskDetail {
            cursor: self.cursor(),
            card: self.card(&listed),
            brief: Markdown::parse(&listed.ticket.brief, MAX_BRIEF_CHARS),
            question: node.filter(|it| self.is_asking(it)).and_then(|it| self.question(it)),
            summary: report.map(|report| Markdown::parse(&report.summary, MAX_TEXT_CHARS)),
            unproven_reason: report
                .filter(|it| it.status != lanework_engine::tasks::Progress::Blocked)
                .and_then(|report| report.unproven())
                .map(short),
            reference: listed.status.reference,
            notes: Listing::first(MAX_IN_A_ROUND, task.iter().flat_map(|it| &it.notes), |it| {
                short(it)
            }),
            rounds: Listing { items: rounds.collect::<Result<_, _>>()?, left_out },
            diff: node.map(diff).unwrap_or_default(),
        }))
    }

    fn round(&self, round: &Round, number: usize) -> Result<TaskRound, Error> {
        let mut shown = TaskRound {
            number,
            agents: self.nodes(latest(&round.agents)).map(|node| self.agent(node)).collect(),
            reviews: latest(&round.reviews)
                .iter()
                .map(|(node, it)| self.review(*node, it))
                .collect(),
            ..TaskRound::default()
        };
        let gates = latest(&round.gates);
        let jobs = gates.iter().map(|(seq, _)| seq).chain(latest(&round.review_commands));
        for &seq in jobs.chain(&round.proof).chain(&round.setback) {
            let Some(Record { at, entry: Entry::Event(event), .. }) = self.reader.record(seq)?
            else {
                continue;
            };
            let run = |index, run: &Evidence| CommandRun {
                command: short(&run.command),
                exit: run.exit,
                passed: run.passed(),
                output: ending_of(&run.output).or_cut(run.cut),
                log: logs::handle(seq, index),
                ended_at: at.wall_ms,
            };
            match event {
                Event::TaskMoved { moved: TaskMove::SetBack(setback), .. } => {
                    shown.setback = Some(Setback {
                        stage: format!("{:?}", setback.stage).to_lowercase(),
                        summary: short(&setback.summary),
                        output: setback.output.as_ref().map(|it| Excerpt::head(it, MAX_TEXT_CHARS)),
                        run: setback.run.as_ref().map(|it| run(0, it)),
                    })
                }
                Event::ActionEnded { outcome: ActionOutcome::Job(end), .. } => match *end {
                    JobEnd::Proved(proof) => {
                        let (red, green) =
                            (run(0, &proof.red), proof.green.as_ref().map(|it| run(1, it)));
                        shown.proof = Some(Proof { holds: proof.holds(), red, green });
                    }
                    JobEnd::Consulted(evidence) => shown.review_commands.push(run(0, &evidence)),
                    JobEnd::Gated { at, run: evidence } => {
                        let own = gates.iter().find(|(gate, _)| *gate == seq);
                        shown.gates.extend(own.map(|(_, stage)| GateRun {
                            stage: stage.name().into(),
                            commit: at.commit,
                            with_base_gate: evidence.with_base_gate,
                            run: run(0, &evidence),
                        }));
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        Ok(shown)
    }

    fn agent(&self, node: &Node) -> RoundAgent {
        RoundAgent {
            node: node.id.0,
            role: self.name(node),
            model: self.remarks(node, 0).1,
            state: self.standing(node),
            cost: Cost(self.state().spend(node)),
            elapsed_ms: self.state().elapsed_ms(node),
        }
    }

    fn review(&self, node: NodeId, review: &tasks::Review) -> Review {
        Review {
            node: node.0,
            role: self.name(self.state().node(node)),
            passed: review.passes(),
            summary: Markdown::parse(&review.summary, MAX_TEXT_CHARS),
            findings: Listing::first(MAX_FINDINGS, &review.findings, |finding| Finding {
                severity: short(&finding.severity),
                title: short(&finding.title),
                scenario: short(&finding.scenario),
                file: finding.file.as_deref().filter(|file| !file.trim().is_empty()).map(short),
                line: finding.line.as_ref().and_then(serde_json::Number::as_u64),
                quote: finding.quote.as_deref().map(short),
                missing: finding.missing,
            }),
        }
    }
}

fn latest<T>(all: &[T]) -> &[T] {
    &all[all.len().saturating_sub(MAX_IN_A_ROUND)..]
}

fn short(words: &str) -> String {
    text::excerpt(words, 2_000).into_owned()
}

/// A command says what went wrong last.
fn ending_of(output: &str) -> Excerpt {
    let part = text::tail(output, MAX_TEXT_CHARS);
    Excerpt { text: part.to_owned(), cut: part.len() < output.len() }
}
