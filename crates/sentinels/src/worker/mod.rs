//! What a sentinel does with each batch, and when it gives up.

mod act;
mod call;

use lanework_types::{Activity, SentinelFault, SentinelNews, Spend, Unloading, text};
use serde_json::{Value, json};

use crate::Post;
use crate::load::Loaded;
use crate::queue::{Queue, Queued};

/// How many of a batch's events a template sees.
const MAX_SHOWN_EVENTS: usize = 1000;
/// How much of an output the journal keeps. The files have all of it.
const MAX_SHOWN_CHARS: usize = 16_000;

pub(crate) struct Worker {
    sentinel: Loaded,
    post: Post,
    batches: u64,
    calls: u64,
    spend: Spend,
    /// The estimate for a call that is under way.
    owed: Option<Spend>,
    /// Batches in a row that failed.
    failures: u32,
}

/// Why a batch came to nothing.
enum Trouble {
    Template(String),
    Call {
        message: String,
        retriable: bool,
    },
    /// The run allows no more calls.
    Refused,
}

impl Worker {
    pub fn new(sentinel: Loaded, post: Post) -> Worker {
        Worker {
            sentinel,
            post,
            batches: 0,
            calls: 0,
            spend: Spend::default(),
            owed: None,
            failures: 0,
        }
    }

    /// Works through the queue until it must give up.
    pub async fn serve(&mut self, queue: &Queue) -> Unloading {
        let mut is_behind = false;
        loop {
            let (batch, queued) = queue.next().await;
            if !is_behind && queue.has_dropped() {
                is_behind = true;
                self.notice("is falling behind, so it skips its oldest events").await;
                self.own_up().await;
            }
            self.batches += 1;
            let (number, events) = (self.batches, batch.events.len());
            self.tell(SentinelNews::Triggered { number, events, queued }).await;
            if events > MAX_SHOWN_EVENTS {
                self.own_up().await;
            }
            match self.examine(&batch).await {
                Ok(()) => self.failures = 0,
                Err(trouble) => {
                    if let Some(reason) = self.suffer(trouble).await {
                        return reason;
                    }
                }
            }
        }
    }

    /// Its conditions can no longer be tested.
    pub async fn lose_trigger(&mut self, why: String) -> Unloading {
        self.complain(SentinelFault::TemplateRenderFailed, &why, false).await;
        self.object_to_giving_up(&why).await;
        Unloading::FatalError
    }

    pub async fn unload(mut self, reason: Unloading) {
        if let Some(estimate) = self.owed {
            self.pay(estimate).await;
        }
        self.tell(SentinelNews::Unloaded { reason, spend: self.spend, calls: self.calls }).await;
    }

    pub async fn tell(&self, news: SentinelNews) {
        self.post.host.show(Activity::Sentinel { id: self.id().to_owned(), news }).await;
    }

    async fn examine(&mut self, batch: &Queued) -> Result<(), Trouble> {
        let (system, user) = self.prompts(batch).await.map_err(Trouble::Template)?;
        let (output, spend) = self.consult(system, user.clone()).await?;
        let words = output.as_str().map_or_else(|| output.to_string(), str::to_owned);
        let content = match text::excerpt(&words, MAX_SHOWN_CHARS) {
            shown if shown == words => output.clone(),
            shown => Value::from(shown),
        };
        let structured = self.sentinel.design.shape.is_some();
        let (number, events) = (self.batches, batch.events.len());
        let written = self.sentinel.outputs.write(&output);
        // Providers refuse a conversation that has an empty turn.
        let history = self.sentinel.history.as_mut().filter(|_| !words.trim().is_empty());
        let remembered = history.map(|history| history.add(user, words));
        self.tell(SentinelNews::Output { number, events, structured, content, spend }).await;
        if let Err(error) = written.and(remembered.transpose()) {
            self.complain(SentinelFault::FileWriteFailed, &error.to_string(), true).await;
        }
        self.act_on(&output).await.map_err(Trouble::Template)
    }

    async fn prompts(&self, batch: &Queued) -> Result<(Option<String>, String), String> {
        let (design, post) = (&self.sentinel.design, &self.post);
        let it = json!({
            "events": &batch.events[..batch.events.len().min(MAX_SHOWN_EVENTS)],
            "codon": {
                "id": post.id,
                "name": post.name,
                "description": post.description.as_deref().unwrap_or_default(),
                "startTime": post.started.as_millisecond(),
            },
            "world": { "currentTime": batch.at.as_millisecond() },
        });
        let it = it.to_string();
        let failed = |which, why| format!("its {which} prompt cannot be rendered: {why}");
        let system = match &design.system {
            Some(system) => Some(system.render(&it).await.map_err(|why| failed("system", why))?),
            None => None,
        };
        match design.user.render(&it).await {
            Ok(user) if user.trim().is_empty() => Err("its user prompt came out empty".into()),
            user => Ok((system, user.map_err(|why| failed("user", why))?)),
        }
    }

    /// Reports `trouble`, and says why it is the sentinel's end, if it is.
    async fn suffer(&mut self, trouble: Trouble) -> Option<Unloading> {
        let design = &self.sentinel.design;
        let (config, acts) = (&design.config, design.settings.act.is_some());
        let (fault, message, retriable) = match trouble {
            Trouble::Refused => return Some(Unloading::Shutdown),
            Trouble::Template(message) => (SentinelFault::TemplateRenderFailed, message, true),
            Trouble::Call { message, retriable } => {
                (SentinelFault::LlmCallFailed, message, retriable)
            }
        };
        // One that guards its step must not go on failing unheeded.
        self.failures += u32::from(acts || fault == SentinelFault::LlmCallFailed);
        self.complain(fault, &message, retriable).await;
        self.own_up().await;
        let bears_it = !config.error_handling.unload_on_fatal_error
            || config.conversational.is_some_and(|it| it.continue_on_error);
        let is_counted = acts || config.conversational.is_none();
        let reason = if !retriable && !bears_it {
            Unloading::FatalError
        } else if is_counted
            && u64::from(self.failures) >= config.error_handling.max_consecutive_failures
        {
            Unloading::ConsecutiveFailures
        } else {
            return None;
        };
        self.object_to_giving_up(&message).await;
        Some(reason)
    }

    async fn complain(&self, fault: SentinelFault, message: &str, retriable: bool) {
        let message = text::excerpt(message, 2000).into_owned();
        self.tell(SentinelNews::Error { fault, message, retriable, failures: self.failures }).await;
    }

    async fn notice(&self, what: &str) {
        let text = format!("sentinel {} {what}", self.id());
        self.post.host.show(Activity::Notice { text }).await;
    }

    fn id(&self) -> &str {
        &self.sentinel.design.config.id
    }
}
