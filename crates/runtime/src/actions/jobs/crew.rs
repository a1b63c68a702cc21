//! Readies a lane for one of its task's agents, and gives that agent's prompt its `task`.

use std::path::Path;
use std::sync::Arc;

use lanework_engine::Turn;
use lanework_engine::tasks::{Guidance, Hurdle, Setback, Task, Ticket};
use lanework_lanes::{Oid, weakened_tests};
use lanework_types::text;
use lanework_workflow::Crew;
use lanework_workflow::template::{Template, Value as Names, value_of};
use serde_json::{Value, json};

use super::build::in_lane;
use super::{Bench, Yard, commits};
use crate::Error;
use crate::actions::{Link, Subject, Tools, misfit};

/// More of a diff would crowd out the reviewer's own reading. The checkout has all of it.
const MAX_DIFF_BYTES: usize = 150_000;
const MAX_SCANNED_BYTES: usize = 32 << 20;
const MAX_LISTED_PATHS: usize = 500;

pub(in crate::actions) struct Briefing {
    yard: Yard,
    role: Crew,
    base: Oid,
    files: Oid,
    /// The base and the candidate that were last reviewed.
    reviewed: Option<(Oid, Oid)>,
    red_commit: Option<Oid>,
    /// A reader that is only correcting its result finds the lane as it left it.
    is_repair: bool,
    names: Names,
    template: Template,
    task: Value,
}

/// A prompt, and the same for an agent that knows nothing of the earlier rounds' conversation.
pub(in crate::actions) struct Brief {
    pub(in crate::actions) as_asked: String,
    pub(in crate::actions) afresh: String,
}

impl Briefing {
    /// `None` unless the subject is a task's agent.
    pub(in crate::actions) fn of(
        tools: &Arc<Tools>,
        subject: Subject,
        template: &Template,
        turn: &Turn,
        link: &Link,
    ) -> Result<Option<Briefing>, Error> {
        let Subject { state, node, .. } = subject;
        let Some(role) = state.crew(node) else { return Ok(None) };
        let (shift, task) = (subject.shift()?, subject.task()?);
        let (terms, ticket) = (&shift.terms, shift.ticket(&task.id).ok_or_else(|| misfit(node))?);
        let reviews = matches!(role, Crew::Reviewer | Crew::Security);
        let setbacks = task.setbacks.iter().filter(|setback| !reviews || setback.stage.is_review());
        let answers = task
            .answers
            .iter()
            .map(|(question, answer)| json!({ "question": question, "answer": answer }));
        let fields = json!({
            "id": task.id, "title": ticket.title, "brief": ticket.brief, "files": ticket.files,
            "role": role.name(), "round": task.round(), "rounds": terms.rounds,
            "target": terms.target, "base": task.base.as_ref().map(|base| &base.commit), "gate": terms.gate,
            "board": terms.board_paths.first(),
            "replan": state.tasks_step(node).is_some_and(|step| step.replan),
            "continued": matches!(turn, Turn::Continue(_)),
            "has_edits": task.has_unlanded_work() || task.unsaved,
            "setbacks": earlier_review(ticket).into_iter().chain(setbacks.map(setback)).collect::<Vec<_>>(),
            "conflicts": task.conflicts, "answers": answers.collect::<Vec<_>>(),
            "guidance": guidance(subject, &terms.guidance, ticket, role)?, "guarded_paths": terms.guarded_paths,
            "diff": null, "diff_cut": false, "changed": [], "changed_since_review": null, "weakened": [],
            "proof": proof(task).filter(|_| reviews),
            "unproven": task.report.as_ref().filter(|_| reviews).and_then(|report| report.unproven()),
            "guarded": task.candidate.as_ref().filter(|_| reviews).map_or(&[][..], |it| &it.guarded),
        });
        let (base, files) = commits(task)?;
        let reviewed = task
            .reviewed
            .as_ref()
            .and_then(|(base, files)| base.commit.parse().ok().zip(files.commit.parse().ok()));
        Ok(Some(Briefing {
            yard: Yard::new(tools.clone(), subject, link.clone())?,
            is_repair: matches!(turn, Turn::Repair { .. } | Turn::GoOn(_)),
            names: state.names(node, &template.uses),
            template: template.clone(),
            red_commit: task.candidate.as_ref().and_then(|it| it.red_commit.as_ref()?.parse().ok()),
            task: fields,
            role,
            base,
            files,
            reviewed,
        }))
    }

    /// Readies the lane, and gives the prompt.
    pub(in crate::actions) async fn give(self) -> Result<Brief, Error> {
        let yard = self.yard.clone();
        // A scout comes before its lane is prepared.
        if !matches!(self.role, Crew::Scout) {
            yard.note_if_lost().await?;
        }
        let brief = yard.git(move |bench| self.give_at(bench)).await?;
        yard.set_up_if_remade().await?;
        yard.set_up_if_bare().await.map(|()| brief)
    }

    fn give_at(mut self, bench: &Bench) -> Result<Brief, Error> {
        if self.role.builds() || self.is_repair {
            bench.keep_lane(&self.base, &self.files)?;
        } else {
            bench.check_out(&self.base, &self.files)?;
        }
        if matches!(self.role, Crew::Reviewer | Crew::Security) {
            self.add_change(bench)?;
        }
        let as_asked = self.render()?;
        let was_continued = std::mem::replace(&mut self.task["continued"], json!(false)) == true;
        Ok(Brief {
            afresh: if was_continued { self.render()? } else { as_asked.clone() },
            as_asked,
        })
    }

    fn render(&self) -> Result<String, Error> {
        let keys = self.names.try_iter().into_iter().flatten();
        let names = keys
            .filter_map(|key| Some((key.as_str()?.to_owned(), self.names.get_item(&key).ok()?)));
        let names = Names::from_pairs(names.chain([("task".to_owned(), value_of(&self.task))]));
        self.template.render(names).map_err(|error| {
            Error::refused(
                format!("its prompt cannot be evaluated: {error}"),
                "correct it and resume",
            )
        })
    }

    fn add_change(&mut self, bench: &Bench) -> Result<(), Error> {
        let (repo, base, files) = (bench.repo(), &self.base, &self.files);
        let whole = repo.diff(base, files, MAX_SCANNED_BYTES)?;
        let shown = text::head(&whole.text, MAX_DIFF_BYTES);
        let mut changed = repo.changed(base, files)?;
        changed.truncate(MAX_LISTED_PATHS);
        // Across a move to another base, that diff would be mostly other tasks' work.
        let earlier =
            self.reviewed.as_ref().filter(|(then, earlier)| then == base && earlier != files);
        let since =
            earlier.and_then(|(_, earlier)| repo.diff(earlier, files, MAX_DIFF_BYTES / 2).ok());
        if let Some(proof) = self.task["proof"].as_object_mut() {
            // The list is the builder's, and so no place for words.
            let tests = proof["tests"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let tests: Vec<String> = tests.filter_map(|path| in_lane(bench.yard, path)).collect();
            let is_among =
                |path: &&String| tests.iter().any(|test| Path::new(path).starts_with(test));
            proof["tests"] = json!(changed.iter().filter(is_among).collect::<Vec<_>>());
            let red = self.red_commit.as_ref().map(|red| repo.diff(base, red, MAX_DIFF_BYTES / 2));
            proof["red_diff"] = json!(red.transpose()?.map(|diff| diff.text));
        }
        self.task["diff"] = json!(shown);
        self.task["diff_cut"] = json!(whole.cut || shown.len() < whole.text.len());
        self.task["changed"] = json!(changed);
        self.task["changed_since_review"] =
            json!(since.filter(|it| !it.cut && !it.text.is_empty()).map(|it| it.text));
        self.task["weakened"] = json!(weakened_tests(&whole.text));
        Ok(())
    }
}

/// What the run was given for every agent, and for a builder what its ticket's skills mean.
fn guidance(
    subject: Subject,
    shared: &[Guidance],
    ticket: &Ticket,
    role: Crew,
) -> Result<Vec<Guidance>, Error> {
    const GATED_ONLY: &str = "This task is documentation. It must pass the gate, but no check is run and no reviewer reads it. Give `check: null`, and take the more care that every statement is true.";
    let (mut all, mut unknown) = (shared.to_vec(), Vec::new());
    let known = subject.state.tasks_step(subject.node).map(|step| &step.skills);
    for name in ticket.skills.iter().filter(|_| role.builds()) {
        match known.and_then(|skills| skills.get(name)).map(|skill| &skill.prompt) {
            Some(Some(prompt)) => {
                all.push(Guidance { name: name.clone(), text: subject.render("skill", prompt)? })
            }
            Some(None) => {}
            None => unknown.push(name.as_str()),
        }
    }
    if !unknown.is_empty() {
        let text = format!(
            "The task names these skills or roles. Use any that you have: {}.",
            unknown.join(", ")
        );
        all.push(Guidance { name: "Skills".into(), text });
    }
    if ticket.gated_only && role.builds() {
        all.push(Guidance { name: "Documentation".into(), text: GATED_ONLY.into() });
    }
    Ok(all)
}

/// What reviewers found before this run took the task over.
fn earlier_review(ticket: &Ticket) -> Option<Value> {
    let notes: Vec<String> = ticket.findings.iter().map(|note| format!("- {note}")).collect();
    let summary = format!("Before this run, reviews found:\n\n{}", notes.join("\n"));
    let earlier = Setback {
        round: 0,
        stage: Hurdle::Review,
        summary,
        output: None,
        run: None,
        findings: Vec::new(),
        digest: None,
    };
    (!notes.is_empty()).then(|| setback(&earlier))
}

fn setback(setback: &Setback) -> Value {
    let run = setback.run.as_ref();
    json!({
        "round": setback.round, "stage": setback.stage, "summary": setback.summary,
        "output": setback.output.as_ref().or(run.map(|run| &run.output)).filter(|it| !it.is_empty()),
        "log": run.map(|run| run.log.to_string_lossy()),
        "digest": setback.digest.as_ref().filter(|digest| !digest.trim().is_empty()),
        "findings": setback.findings,
    })
}

fn proof(task: &Task) -> Option<Value> {
    let (proof, report) = task.proof.as_ref().zip(task.report.as_ref())?;
    Some(json!({
        "check": proof.red.command, "tests": report.tests,
        "red_diff": null, "red_exit": proof.red.exit, "red_output": proof.red.output,
        "green_output": proof.green.as_ref()?.output,
    }))
}
