//! Notices: a question, a parked task, a spent budget and the end.

mod command;
mod news;
mod notice;
mod recipients;
mod webhook;

use std::ops::ControlFlow::Continue;
use std::time::Duration;

use lanework_engine::State;
use lanework_runtime::{Launch, Surroundings};
use serde_json::Value;

use self::command::NotifyCommand;
use self::news::News;
pub use self::recipients::Recipients;
use self::webhook::Webhook;
use crate::outlet::{Deadline, Planned, Tail, brief};

/// Questions that come within this of each other can share a notice.
const GATHERING: Duration = Duration::from_secs(1);
/// The waits between the tries of one notice.
const RETRIES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];

trait Recipient {
    /// As a warning calls it.
    fn name(&self) -> String;

    async fn send(&mut self, notice: &Value, timeout: Duration) -> Result<(), Refusal>;

    /// Returns once nothing of it is left running.
    async fn close(&self) {}
}

struct Refusal {
    why: String,
    /// The least wait before another try, if one could succeed.
    retry_after: Option<Duration>,
}

impl Refusal {
    fn for_now(why: String) -> Refusal {
        Refusal { why, retry_after: Some(Duration::ZERO) }
    }

    fn for_good(why: String) -> Refusal {
        Refusal { why, retry_after: None }
    }

    /// Not tried again, since the notice may well have arrived.
    fn timeout(after: Duration) -> Refusal {
        Refusal::for_good(format!("it took more than {} s", after.as_secs()))
    }
}

pub(crate) fn plan(around: &Surroundings, launch: &Launch, to: &Recipients) -> Vec<Planned> {
    let command = to.script().map(|script| NotifyCommand::new(script, around, launch));
    let command = command.map(|it| planned("command", it, around, launch));
    let webhook = to.url().map(|url| planned("webhook", Webhook::new(url), around, launch));
    command.into_iter().chain(webhook).collect()
}

fn planned(
    name: &'static str,
    to: impl Recipient + Send + 'static,
    around: &Surroundings,
    launch: &Launch,
) -> Planned {
    let (launch, patience) = (launch.clone(), recipients::patience(around));
    let work = Box::new(move |tail, deadline| -> crate::outlet::Work {
        Box::pin(serve(to, tail, deadline, launch, patience))
    });
    Planned { name, backfills: false, work }
}

async fn serve(
    mut to: impl Recipient,
    mut tail: Tail,
    deadline: Deadline,
    launch: Launch,
    patience: Duration,
) {
    let news = News::new(tail.dir.clone(), launch);
    // Longer than one try, so that a last notice that times out is not left to be sent again.
    let at_the_end = patience + Duration::from_secs(1);
    if deadline.bound(at_the_end, follow(&mut to, &mut tail, news, patience)).await.is_none() {
        (tail.warn)(format!("{} was not told all in time; resuming tells it the rest", to.name()));
    }
    to.close().await;
}

async fn follow(to: &mut impl Recipient, tail: &mut Tail, mut news: News, patience: Duration) {
    tail.cursor.take_over().await;
    let (mut is_readable, mut has_warned, nothing) = (true, false, State::default());
    loop {
        let closing = tail.pause(GATHERING).await;
        let sent = tail.cursor.sent();
        if is_readable {
            let read = tail.read(|record, state| {
                news.note(record, state, record.seq <= sent);
                Continue(())
            });
            if let Err(error) = read.await {
                (tail.warn)(format!("{} will be told no more: {}", to.name(), brief(error)));
                is_readable = false;
            }
        }
        let state = tail.state().unwrap_or(&nothing);
        let mut due = news.due(state, closing.is_some());
        let error = closing.as_ref().and_then(|closing| closing.error.as_ref());
        due.extend(error.map(|error| news.error(tail.position(), state, error)));
        for notice in due {
            let refusal = deliver(to, &notice.json(), patience).await.err();
            if let Some(Refusal { why, .. }) = refusal.as_ref().filter(|_| !has_warned) {
                let words = format!("a notice did not reach {}: {}", to.name(), brief(why));
                // Nobody reads the warnings of a run that is detached.
                let _ =
                    lanework_runtime::write_atomically(&tail.dir.undelivered(), words.as_bytes());
                (tail.warn)(words);
            }
            has_warned = refusal.is_some();
            tail.cursor.advance(notice.seq);
        }
        if !news.holds_back() {
            tail.cursor.advance(tail.position());
        }
        if closing.is_some() {
            return;
        }
    }
}

async fn deliver(
    to: &mut impl Recipient,
    notice: &Value,
    timeout: Duration,
) -> Result<(), Refusal> {
    for wait in RETRIES {
        match to.send(notice, timeout).await {
            Err(Refusal { retry_after: Some(asked), .. }) => {
                tokio::time::sleep(wait.max(asked)).await
            }
            settled => return settled,
        }
    }
    to.send(notice, timeout).await
}
