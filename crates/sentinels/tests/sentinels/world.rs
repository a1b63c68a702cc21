use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use async_trait::async_trait;
use lanework_api::{Answer, Question, Said};
use lanework_models::Model;
use lanework_sentinels::{Host, NotLoaded, Objection, Places, Post, Watcher};
use lanework_types::{Activity, Failure, SentinelNews, Spend, Unloading, Usd};
use lanework_workflow::Sentinel;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub struct Books {
    /// Once these run out, the model repeats its prompt.
    pub answers: VecDeque<Result<Value, Failure>>,
    pub hangs: bool,
    pub refuses: bool,
    pub asked: Vec<Question>,
    pub paid: Vec<Spend>,
    pub shown: Vec<Activity>,
    pub objections: Vec<Objection>,
    pub misses: usize,
}

#[derive(Default)]
struct Fake {
    books: Mutex<Books>,
    called: Notify,
}

#[async_trait]
impl Host for Fake {
    fn has_key(&self, model: &Model) -> bool {
        model.provider == "anthropic"
    }

    async fn permit(&self, _: &str, _: &Model, _: Spend) -> bool {
        !self.books.lock().unwrap().refuses
    }

    async fn ask(&self, question: Question) -> Answer {
        let echo = json!(question.messages.last().unwrap().1);
        let (answer, hangs) = {
            let mut books = self.books.lock().unwrap();
            books.asked.push(question);
            (books.answers.pop_front().unwrap_or(Ok(echo)), books.hangs)
        };
        self.called.notify_one();
        if hangs {
            std::future::pending::<()>().await;
        }
        let said = |it: Value| Said { text: it.as_str().unwrap_or("").into(), json: Some(it) };
        Answer { spend: Spend::reported(Usd::new(0.01)), outcome: answer.map(said) }
    }

    async fn paid(&self, _: &str, spend: Spend) {
        self.books.lock().unwrap().paid.push(spend);
    }

    async fn show(&self, activity: Activity) {
        self.books.lock().unwrap().shown.push(activity);
    }

    async fn missed(&self, _: &str) {
        self.books.lock().unwrap().misses += 1;
    }

    async fn object(&self, _: &str, objection: Objection) {
        self.books.lock().unwrap().objections.push(objection);
    }
}

pub struct World {
    root: TempDir,
    host: Arc<Fake>,
    pub stop: CancellationToken,
    pub settings: Value,
}

pub fn event(kind: &str, data: Value) -> Value {
    json!({ "type": kind, "data": data })
}

/// `info` events, numbered from 1.
pub fn numbered(count: usize) -> Vec<Value> {
    (1..=count).map(|n| event("info", json!({ "n": n }))).collect()
}

impl World {
    pub fn new() -> World {
        let root = TempDir::new().unwrap();
        std::fs::create_dir_all(root.path().join("run/agentRoot")).unwrap();
        World { root, host: Arc::default(), stop: CancellationToken::new(), settings: json!({}) }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    pub fn read(&self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn books(&self) -> MutexGuard<'_, Books> {
        self.host.books.lock().unwrap()
    }

    pub async fn is_called(&self) {
        self.host.called.notified().await;
    }

    /// A sentinel whose prompt lists the `n` of each event, with `changes` over that.
    pub async fn start(&self, changes: Value) -> Result<Watcher, NotLoaded> {
        let mut config = json!({
            "id": "s", "name": "S", "model": "anthropic/claude-haiku-4-5",
            "trigger": { "type": "event", "on": ["*"] }, "execution": { "strategy": "immediate" },
            "userPromptText": "<%= it.events.map(e => e.data.n).join() %>",
        });
        config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let (folder, settings) = (self.path(""), self.settings.clone());
        let sentinel = Sentinel { id: "s".into(), file: None, folder, config, settings };
        let post = Post {
            id: "a#1".into(),
            file_name: "a-1".into(),
            name: "Step A".into(),
            description: None,
            started: jiff::Timestamp::now(),
            places: Places { execution: self.path("run"), workspace: self.path("run/agentRoot") },
            catalog: Arc::default(),
            host: self.host.clone(),
        };
        Watcher::start(&sentinel, post, self.stop.clone()).await
    }

    /// Shows a new sentinel `events` and unloads it. Gives the prompts that it sent.
    pub async fn watch(&self, changes: Value, events: Vec<Value>) -> Vec<String> {
        self.books().asked.clear();
        let watcher = self.start(changes).await.unwrap();
        events.into_iter().for_each(|event| watcher.offer(&Arc::new(event)));
        watcher.unload().await;
        self.prompts()
    }

    pub fn prompts(&self) -> Vec<String> {
        self.books().asked.iter().map(|it| it.messages.last().unwrap().1.clone()).collect()
    }

    pub fn errors(&self) -> Vec<String> {
        let message = |activity: &Activity| match activity {
            Activity::Sentinel { news: SentinelNews::Error { message, .. }, .. } => {
                Some(message.clone())
            }
            _ => None,
        };
        self.books().shown.iter().filter_map(message).collect()
    }

    pub fn unloading(&self) -> Unloading {
        match self.books().shown.last() {
            Some(Activity::Sentinel { news: SentinelNews::Unloaded { reason, .. }, .. }) => *reason,
            other => panic!("its last word was {other:?}"),
        }
    }
}
