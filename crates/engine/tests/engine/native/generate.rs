//! Random native workflows, as the files that a user would write, and random programs to run them.

use fastrand::Rng;
use lanework_workflow::Workflow;
use serde_json::{Value, json};

use super::world::{Cue, Play, hash};

pub struct Generator {
    dice: Rng,
    /// Whether to write what makes a result depend on timing: limits, and a `stop` that ends the run.
    racy: bool,
    ids: usize,
    files: Vec<String>,
}

/// The expressions that a template may print, and the conditions that it may test.
#[derive(Clone)]
struct Scope {
    values: Vec<String>,
    tests: Vec<String>,
}

impl Scope {
    fn new() -> Scope {
        Scope { values: vec!["inputs.topic".into()], tests: vec!["true".into()] }
    }
}

impl Generator {
    pub fn workflow(seed: u64, racy: bool) -> Workflow {
        let mut generator =
            Generator { dice: Rng::with_seed(seed), racy, ids: 0, files: vec![String::new()] };
        let mut root = generator.file(3);
        root["workspace"] = json!(if generator.dice.bool() { "here" } else { "fresh" });
        root["maxAgents"] = json!(generator.dice.u32(1..=4));
        if racy && generator.chance(0.4) {
            root["budget"] = generator.budget(3.0);
        }
        generator.files[0] = root.to_string();
        super::load(&generator.files)
    }

    fn file(&mut self, depth: u32) -> Value {
        let mut scope = Scope::new();
        let steps = self.sequence(depth, &mut scope);
        json!({ "inputs": { "topic": "t" }, "steps": steps, "outputs": { "out": self.text(&scope) } })
    }

    fn sequence(&mut self, depth: u32, scope: &mut Scope) -> Vec<Value> {
        let mut steps: Vec<Value> = Vec::new();
        for _ in 0..self.dice.usize(1..=3) {
            let mut step = self.step(depth, scope);
            let is_sure = |last: &&Value| {
                last["agent"].is_string() && last["if"].is_null() && last["onFailure"] != "ignore"
            };
            if let Some(last) = steps.last().filter(is_sure).filter(|_| step["agent"].is_string()) {
                step["continue"] = last["id"].clone();
            }
            steps.push(step);
        }
        steps
    }

    fn step(&mut self, depth: u32, scope: &mut Scope) -> Value {
        self.ids += 1;
        let id = format!("s{}", self.ids);
        let condition = self.chance(0.15).then(|| self.test(scope));
        let holds_others = self.chance(0.22 * f64::from(depth));
        let (mut step, field) =
            if holds_others { self.container(depth - 1, scope) } else { self.leaf(scope) };
        scope.values.push(format!("steps.{id}.{field}"));
        scope.tests.push(format!("steps.{id}.ok"));
        step["id"] = json!(id);
        if let Some(condition) = condition {
            step["if"] = json!(condition);
        }
        match self.dice.u32(0..10) {
            0 | 1 => step["onFailure"] = json!("ignore"),
            2..=4 => {
                (step["onFailure"], step["retryConfig"]) =
                    (json!("retry"), json!({ "maxAttempts": 2 }))
            }
            _ => {}
        }
        if self.racy && self.chance(0.2) {
            step["timeout"] = json!(self.dice.u32(1..8));
        }
        if self.racy && (holds_others || step["agent"].is_string()) && self.chance(0.3) {
            step["budget"] = self.budget(if holds_others { 1.0 } else { 0.3 });
        }
        step
    }

    fn leaf(&mut self, scope: &Scope) -> (Value, &'static str) {
        let (text, access) = (self.text(scope), if self.chance(0.3) { "read" } else { "write" });
        match self.dice.u32(0..20) {
            0..=5 => (json!({ "agent": text, "access": access }), "text"),
            6..=8 => (
                json!({ "agent": text, "access": access, "result": { "type": "object" } }),
                "result",
            ),
            9..=12 => (
                json!({ "run": "make", "stdin": text, "access": access, "once": self.dice.bool() }),
                "stdout",
            ),
            13 | 14 => (json!({ "write": "file", "text": text }), "path"),
            15 => (json!({ "ask": text }), "answer"),
            16 => (json!({ "ask": text, "choices": ["a", "b"], "default": "b" }), "answer"),
            17 | 18 => (json!({ "value": self.dice.choice(&scope.values) }), "value"),
            _ => {
                let ways =
                    if self.racy { &["person", "done", "done", "failed"][..] } else { &["person"] };
                (json!({ "stop": self.dice.choice(ways), "message": text }), "ok")
            }
        }
    }

    fn container(&mut self, depth: u32, scope: &mut Scope) -> (Value, &'static str) {
        let (mut inner, isolate) = (scope.clone(), self.chance(0.8));
        match self.dice.u32(0..8) {
            0 => (json!({ "steps": self.sequence(depth, scope) }), "skipped"),
            1 => {
                let file = self.file(depth);
                self.files.push(file.to_string());
                let path = format!("{}.yaml", self.files.len() - 1);
                (json!({ "use": path, "with": { "topic": self.text(scope) } }), "out")
            }
            2 | 3 => {
                let steps = self.sequence(depth, scope);
                let until = format!("iteration > 0 and {}", self.test(scope));
                (
                    json!({ "loop": self.dice.u32(1..=3), "until": until, "steps": steps }),
                    "iterations",
                )
            }
            4 | 5 => {
                let mut branches = Vec::new();
                for _ in 0..self.dice.usize(2..=3) {
                    let mut own = inner.clone();
                    branches.push(self.step(depth, &mut own));
                    scope.values.extend(own.values.drain(inner.values.len()..));
                }
                (json!({ "parallel": branches, "isolate": isolate }), "ok")
            }
            _ => {
                inner.values.push("item".into());
                inner.tests.push("index != 1".into());
                let (items, limit) =
                    (&["x", "y", "z"][..self.dice.usize(1..=3)], self.dice.u32(1..=3));
                let steps = self.sequence(depth, &mut inner);
                (
                    json!({ "forEach": items, "limit": limit, "isolate": isolate, "steps": steps }),
                    "each | map(attribute='item') | list",
                )
            }
        }
    }

    fn text(&mut self, scope: &Scope) -> String {
        let (any, last) = (self.dice.choice(&scope.values).unwrap(), scope.values.last().unwrap());
        format!("{{{{ {any} }}}} {{{{ {last} }}}}.")
    }

    fn test(&mut self, scope: &Scope) -> String {
        let not = if self.chance(0.3) { "not " } else { "" };
        format!("{not}{}", self.dice.choice(&scope.tests).unwrap())
    }

    fn budget(&mut self, most: f64) -> Value {
        let mut budget = match self.chance(0.7) {
            true => json!({ "maxDollars": (5.0 + self.dice.f64() * most * 100.0).round() / 100.0 }),
            false => json!({ "maxTimeSeconds": self.dice.u32(1..(most * 10.0) as u32) }),
        };
        if most < 3.0 && self.chance(0.5) {
            budget["onExceeded"] = json!(if self.chance(0.7) { "complete" } else { "fail" });
        }
        budget
    }

    fn chance(&mut self, chance: f64) -> bool {
        self.dice.f64() < chance
    }
}

/// A step whose failure could be ignored fails always or never, and any other only at first. So the
/// extra goes that resuming gives do not change what a run comes to. `tempo` changes only durations.
pub fn script(seed: u64, tempo: u64) -> impl Fn(&Cue) -> Play {
    move |cue| {
        let mut dice = Rng::with_seed(hash((seed, cue.label)));
        let may_fail = cue.is_optional || cue.failures < dice.clone().usize(1..=2);
        let misanswers = if dice.f64() < 0.1 && may_fail { 3 } else { dice.u32(0..3) };
        Play {
            fails: dice.f64() < 0.15 && may_fail,
            misanswers: cue.repairs < misanswers,
            reports: (0..dice.usize(0..4)).map(|_| f64::from(dice.u32(1..20)) / 100.0).collect(),
            pace_ms: 100 * (1 + hash((tempo, cue.label, cue.failures)) % 15),
        }
    }
}
