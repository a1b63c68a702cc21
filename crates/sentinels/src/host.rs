use async_trait::async_trait;
use lanework_api::{Answer, Question};
use lanework_models::Model;
use lanework_types::{Activity, Spend};

/// What the sentinels of one step need from the run.
#[async_trait]
pub trait Host: Send + Sync {
    fn has_key(&self, model: &Model) -> bool;

    /// Whether a call may start. If so, `estimate` is owed until the call is [`paid`](Self::paid).
    async fn permit(&self, sentinel: &str, model: &Model, estimate: Spend) -> bool;

    async fn ask(&self, question: Question) -> Answer;

    async fn paid(&self, sentinel: &str, spend: Spend);

    async fn show(&self, activity: Activity);

    /// A sentinel that can act has let some events go unjudged.
    async fn missed(&self, sentinel: &str);

    async fn object(&self, sentinel: &str, objection: Objection);
}

/// A sentinel will not have its step go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Objection {
    pub words: String,
    /// A person may overrule it.
    pub asks: bool,
}
