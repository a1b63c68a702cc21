//! One sentinel at work, from its loading to its unloading.

use lanework_types::{SentinelNews, Unloading};
use lanework_workflow::Sentinel;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::config::{Strategy, Trigger};
use crate::gather::Gatherer;
use crate::load::load;
use crate::queue::{MAX_EVENTS, Queue};
use crate::trigger::Matcher;
use crate::worker::Worker;
use crate::{Event, NotLoaded, Post};

enum Message {
    Event(Event),
    /// The sender is dropped once all that came before has been dealt with.
    Drain(oneshot::Sender<()>),
}

/// Dropping it ends the sentinel at once, with no word to its host.
pub struct Watcher {
    trigger: Trigger,
    inbox: mpsc::Sender<Message>,
    task: JoinSet<()>,
}

impl Watcher {
    /// `stop` abandons its call and its queue, and unloads it.
    pub async fn start(
        sentinel: &Sentinel,
        post: Post,
        stop: CancellationToken,
    ) -> Result<Watcher, NotLoaded> {
        let loaded = load(sentinel, &post).await?;
        let (trigger, strategy) =
            (loaded.design.config.trigger.clone(), loaded.design.config.execution);
        let worker = Worker::new(loaded, post);
        worker.tell(SentinelNews::Loaded).await;
        let (inbox, messages) = mpsc::channel(MAX_EVENTS);
        let mut task = JoinSet::new();
        task.spawn(watch(worker, Matcher::new(trigger.clone()), strategy, messages, stop));
        Ok(Watcher { trigger, inbox, task })
    }

    /// Never waits, so that no sentinel can slow its run.
    pub fn offer(&self, event: &Event) {
        if self.trigger.is_of_interest(event) {
            // It is unloaded, or so far behind that its queue would drop events too.
            let _ = self.inbox.try_send(Message::Event(event.clone()));
        }
    }

    /// Has a partial batch go out now, and waits until no work is left.
    pub fn drain(&self) -> impl Future<Output = ()> + use<> {
        let inbox = self.inbox.clone();
        async move {
            let (onlooker, idle) = oneshot::channel();
            let _ = inbox.send(Message::Drain(onlooker)).await;
            drop(inbox);
            let _ = idle.await;
        }
    }

    /// Drains it for the last time.
    pub async fn unload(self) {
        let Watcher { inbox, task, .. } = self;
        drop(inbox);
        task.join_all().await;
    }
}

async fn watch(
    mut worker: Worker,
    matcher: Matcher,
    strategy: Strategy,
    mut messages: mpsc::Receiver<Message>,
    stop: CancellationToken,
) {
    let queue = Queue::default();
    let ended = tokio::select! {
        biased;
        () = stop.cancelled() => Ok(Unloading::Shutdown),
        reason = worker.serve(&queue) => Ok(reason),
        fed = feed(matcher, strategy, &mut messages, &queue) => fed.map(|()| Unloading::CodonComplete),
    };
    let reason = match ended {
        Ok(reason) => reason,
        Err(why) => worker.lose_trigger(why).await,
    };
    // Only now do `queue` and `messages` let go of whoever waits for a drain.
    worker.unload(reason).await;
}

/// Fills the queue until the inbox is closed, and then waits for it to empty.
async fn feed(
    mut matcher: Matcher,
    strategy: Strategy,
    messages: &mut mpsc::Receiver<Message>,
    queue: &Queue,
) -> Result<(), String> {
    let mut gatherer = Gatherer::new(strategy);
    let flush = |gatherer: &mut Gatherer| gatherer.take().into_iter().for_each(|it| queue.push(it));
    loop {
        let message = tokio::select! {
            biased;
            () = gatherer.is_due() => {
                flush(&mut gatherer);
                continue;
            }
            message = messages.recv() => message,
        };
        match message {
            Some(Message::Event(event)) => {
                let batches = gatherer.add(matcher.offer(event).await?);
                batches.into_iter().for_each(|batch| queue.push(batch));
            }
            Some(Message::Drain(onlooker)) => {
                flush(&mut gatherer);
                queue.tell_when_idle(onlooker);
            }
            None => break,
        }
    }
    flush(&mut gatherer);
    let (onlooker, idle) = oneshot::channel();
    queue.tell_when_idle(onlooker);
    let _ = idle.await;
    Ok(())
}
