//! A run as its user sees it: `status --json`, the event log and the checkpoints.

use serde::Deserialize;
use serde_json::Value;

use crate::{Folder, Output, World, json_lines, parse};

#[derive(Debug, Deserialize)]
pub struct Status {
    pub run: String,
    pub state: String,
    pub reason: Option<String>,
    pub rehearsed: bool,
    pub cost_usd: f64,
    pub cost_estimated_usd: f64,
    pub directory: Folder,
    pub workspace: Folder,
    pub message: Option<String>,
    pub outputs: Value,
    pub steps: Vec<Step>,
    #[serde(default)]
    pub tasks: Vec<Task>,
    pub questions: Vec<Question>,
}

#[derive(Debug, Deserialize)]
pub struct Task {
    pub id: String,
    pub state: String,
    pub commit: Option<String>,
    pub note: Option<String>,
    pub failed_rounds: u32,
    #[serde(rename = "ref")]
    pub reference: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Question {
    pub id: String,
    pub text: String,
    pub choices: Vec<String>,
}

#[derive(Debug, Deserialize)]
pub struct Step {
    pub id: String,
    pub state: String,
    pub attempts: u32,
    pub cost_usd: f64,
    pub note: Option<String>,
}

impl Status {
    /// Each step as `ID STATE`.
    pub fn outline(&self) -> Vec<String> {
        self.steps.iter().map(|step| format!("{} {}", step.id, step.state)).collect()
    }

    #[track_caller]
    pub fn step(&self, id: &str) -> &Step {
        match self.steps.iter().find(|step| step.id == id) {
            Some(step) => step,
            None => panic!("there is no step {id} in {:?}", self.outline()),
        }
    }

    /// Each task as `ID STATE`.
    pub fn board(&self) -> Vec<String> {
        self.tasks.iter().map(|task| format!("{} {}", task.id, task.state)).collect()
    }

    #[track_caller]
    pub fn task(&self, id: &str) -> &Task {
        match self.tasks.iter().find(|task| task.id == id) {
            Some(task) => task,
            None => panic!("there is no task {id} in {:?}", self.board()),
        }
    }

    /// The ids of the open questions.
    pub fn asking(&self) -> Vec<&str> {
        self.questions.iter().map(|question| question.id.as_str()).collect()
    }

    pub fn events(&self) -> Events {
        Events(json_lines(&self.directory.read(".hankweave/events/events.jsonl")))
    }
}

/// The lines of `events.jsonl`.
pub struct Events(pub Vec<Value>);

impl Events {
    /// One field of the data of each event of a type.
    pub fn field(&self, kind: &str, name: &str) -> Vec<Value> {
        self.data(kind).map(|data| data[name].clone()).collect()
    }

    /// The ids in the successful `codon.completed` events.
    pub fn completed(&self) -> Vec<String> {
        let successes = self.data("codon.completed").filter(|data| data["success"] == true);
        successes.map(|data| data["codonId"].as_str().unwrap().to_owned()).collect()
    }

    fn data(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(move |event| event["type"] == kind).map(|event| &event["data"])
    }
}

/// Each of these looks at the newest run that was started from the project.
impl World {
    #[track_caller]
    pub fn status(&self) -> Status {
        parse(&self.lanework("status --json").exits(0).stdout)
    }

    /// Waits until there is a run, and its status is as wanted.
    #[track_caller]
    pub fn wait_for_status(&self, what: &str, holds: impl Fn(&Status) -> bool) {
        crate::wait_for(what, || {
            let looked = self.lanework("status --json").output();
            looked.code == 0 && holds(&parse(&looked.stdout))
        });
    }

    #[track_caller]
    pub fn workspace(&self) -> Folder {
        self.status().workspace
    }

    #[track_caller]
    pub fn events(&self) -> Events {
        self.status().events()
    }

    /// Runs git on the checkpoints.
    #[track_caller]
    pub fn checkpoints(&self, arguments: &str) -> Output {
        let store = self.status().directory.path(".hankweave/checkpoints/.hankweavecheckpoints");
        self.program("git").arg("--git-dir").arg(store).words(arguments).exits(0)
    }
}
