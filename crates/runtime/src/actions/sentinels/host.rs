//! The run, as a step's sentinels see it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;

use async_trait::async_trait;
use lanework_api::{Answer, Question};
use lanework_engine::{Event, NodeId, SentinelFact};
use lanework_models::Model;
use lanework_sentinels::{Host, Objection};
use lanework_types::{Activity, Spend};
use tokio::sync::{mpsc, oneshot};

use crate::actions::Link;

/// A sentinel's wish to call its model. To drop it is to refuse.
pub(crate) struct Permit {
    pub(crate) node: NodeId,
    pub(crate) sentinel: String,
    pub(crate) call: SentinelFact,
    pub(crate) grant: oneshot::Sender<()>,
}

pub(super) struct RunHost {
    pub(super) env: Arc<BTreeMap<OsString, OsString>>,
    pub(super) link: Link,
    pub(super) permits: mpsc::UnboundedSender<Permit>,
}

#[async_trait]
impl Host for RunHost {
    fn has_key(&self, model: &Model) -> bool {
        lanework_api::has_key(&model.provider, &self.env)
    }

    async fn permit(&self, sentinel: &str, model: &Model, estimate: Spend) -> bool {
        let (grant, granted) = oneshot::channel();
        let call = SentinelFact::Calling { model: model.written.clone(), estimate };
        let permit = Permit { node: self.link.node, sentinel: sentinel.to_owned(), call, grant };
        self.permits.send(permit).is_ok() && granted.await.is_ok()
    }

    async fn ask(&self, question: Question) -> Answer {
        lanework_api::ask(&self.env, question).await
    }

    async fn paid(&self, sentinel: &str, spend: Spend) {
        self.report(sentinel, SentinelFact::Paid(spend)).await;
    }

    async fn show(&self, activity: Activity) {
        self.link.show(activity).await;
    }

    async fn missed(&self, sentinel: &str) {
        self.report(sentinel, SentinelFact::Missed).await;
    }

    async fn object(&self, sentinel: &str, Objection { words, asks }: Objection) {
        self.report(sentinel, SentinelFact::Objected { words, asks }).await;
    }
}

impl RunHost {
    async fn report(&self, sentinel: &str, fact: SentinelFact) {
        let event = Event::Sentinel { node: self.link.node, id: sentinel.to_owned(), fact };
        self.link.report(event).await;
    }
}
