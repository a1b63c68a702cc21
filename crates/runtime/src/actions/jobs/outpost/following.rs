//! Follows one order from the queue to its result, and tells the journal what its workers do.

use std::sync::Arc;
use std::time::Duration;

use lanework_engine::{ActionOutcome, CallEnding, Delay, Event, Post};
use lanework_lanes::Oid;
use lanework_types::{Activity, Spend, text};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::Posting;
use crate::actions::jobs::parcels::{self, Returned, TRANSCRIPT_FILE};
use crate::actions::jobs::{Bench, Yard};
use crate::fleet::{News, Pulse, Word};
use crate::{Error, files};

const RETRY_WAIT: Duration = Duration::from_secs(2);
/// How often missed words are looked for on the exchange.
const CATCH_UP_INTERVAL: Duration = Duration::from_secs(5);
/// For how long a cancelled order may still use the exchange, to bring its edits home.
const LAST_ERRAND: Duration = Duration::from_secs(20);

type Errand<T> = Arc<dyn Fn(&Bench) -> Result<T, Error> + Send + Sync>;

pub(super) struct Following {
    posting: Posting,
    caught_up: Option<Instant>,
}

impl Following {
    pub(super) fn new(posting: Posting) -> Following {
        Following { posting, caught_up: None }
    }

    pub(super) async fn see_through(mut self, send: Errand<()>) -> Result<ActionOutcome, Error> {
        let cancel = self.posting.yard.link.cancel.clone();
        if self.posting.post.is_none() {
            self.post(Post::Queued(None)).await;
        }
        // It is sent again after a restart, which harms nobody who has it already.
        match self.patiently(self.posting.yard.clone(), send).await {
            Err(error) if !cancel.is_cancelled() => return Err(error),
            _ => {}
        }
        let (outpost, docket) = (self.posting.outpost.clone(), self.posting.docket.clone());
        let (sender, mut news) = mpsc::channel(4);
        let contact = &outpost.contact;
        let (finished, ()) = tokio::join!(
            contact.fleet.see_through(&docket, contact.lease, sender, &cancel),
            async {
                while let Some(news) = news.recv().await {
                    self.hear(news).await;
                }
            }
        );
        let collected = self.collect(finished.as_ref().ok().cloned().flatten()).await;
        outpost.note_end(self.posting.flight, &docket.id);
        match finished.and(collected) {
            Err(_) if cancel.is_cancelled() => Ok(ActionOutcome::Cancelled),
            outcome => outcome,
        }
    }

    async fn hear(&mut self, news: News) {
        match news {
            News::Notice(text) => self.posting.yard.link.show(Activity::Notice { text }).await,
            News::Waiting(None) if matches!(self.posting.post, Some(Post::Queued(_))) => {}
            News::Waiting(delay) => self.post(Post::Queued(delay)).await,
            News::Pulse(Pulse { worker, lease, afresh, spend, earlier, words }) => {
                self.note_taken(worker, lease.clone(), afresh).await;
                if earlier > self.posting.relayed {
                    self.catch_up(&lease).await;
                }
                self.relay(earlier, words).await;
                self.note_spend(spend).await;
            }
        }
    }

    async fn post(&mut self, post: Post) {
        let Posting { post: known, yard, relayed, spend, .. } = &mut self.posting;
        if known.as_ref() == Some(&post) {
            return;
        }
        if let Some(Post::Taken { worker, .. }) = known.replace(post.clone()) {
            (*relayed, *spend) = (0, Spend::default());
            let text = format!("{worker} no longer has this, so it goes to another worker");
            yard.link.show(Activity::Notice { text }).await;
        }
        yard.link.report(Event::Posted { node: yard.link.node, post }).await;
    }

    async fn note_taken(&mut self, worker: String, lease: String, afresh: bool) {
        if self.posting.post.as_ref().and_then(Post::lease) == Some(&lease) {
            return;
        }
        self.post(Post::Taken { worker: worker.clone(), lease }).await;
        let Posting { yard, prompted, .. } = &self.posting;
        if afresh {
            let text = format!("{worker} does not hold its conversation, so it begins a new one");
            yard.link.show(Activity::Notice { text }).await;
        }
        if let Some(prompted) = prompted.get(usize::from(afresh)) {
            yard.link.show(prompted.clone()).await;
        }
    }

    async fn note_spend(&mut self, total: Spend) {
        let link = &self.posting.yard.link;
        if std::mem::replace(&mut self.posting.spend, total) != total {
            link.report(Event::Spent { node: link.node, total }).await;
        }
    }

    /// `earlier` words came before these. Nothing is told out of order, or twice.
    async fn relay(&mut self, earlier: u64, words: Vec<Word>) {
        let Posting { yard: Yard { link, .. }, relayed, .. } = &mut self.posting;
        let (node, count) = (link.node, earlier + words.len() as u64);
        let Some(known) = relayed.checked_sub(earlier).filter(|_| count > *relayed) else { return };
        for word in words.into_iter().skip(known as usize) {
            match word {
                Word::Did(activity) => link.show(activity).await,
                Word::Opened(conversation) => {
                    link.report(Event::ConversationOpened { node, conversation, pid: None }).await
                }
            }
        }
        *relayed = count;
        link.report(Event::Relayed { node, count }).await;
    }

    async fn catch_up(&mut self, lease: &str) {
        if self.caught_up.is_some_and(|last| last.elapsed() < CATCH_UP_INTERVAL) {
            return;
        }
        let Posting { outpost, yard, docket, .. } = &self.posting;
        let (outpost, name) = (outpost.clone(), parcels::account_ref(&docket.id, lease));
        let words = yard.git(move |bench| {
            let returned =
                parcels::accounts(&outpost.exchange(bench.project, bench.programs)?, &[name])?;
            Ok(returned.iter().flat_map(Returned::words).collect())
        });
        // Its worker may not have sent any yet. They all come with its result.
        let words = tokio::time::timeout(CATCH_UP_INTERVAL, words).await;
        self.relay(0, words.ok().and_then(Result::ok).unwrap_or_default()).await;
        self.caught_up = Some(Instant::now());
    }

    /// Charges every lease, and takes the result of the one that `finished` and of no other.
    async fn collect(&mut self, finished: Option<String>) -> Result<ActionOutcome, Error> {
        let Posting { outpost, yard, docket, base, transcript, flight, .. } = &self.posting;
        let (outpost, id, flight) = (outpost.clone(), docket.id.clone(), *flight);
        let (base, transcript, winner) = (base.clone(), transcript.clone(), finished.clone());
        let bring_home = move |bench: &Bench| {
            let exchange = outpost.exchange(bench.project, bench.programs)?;
            let returned = parcels::accounts_of(&exchange, &id)?;
            let own = returned.iter().find(|it| Some(&it.account.lease) == winner.as_ref());
            // Without a result, the edits so far are still worth keeping.
            if let Some(account) =
                own.map(|it| &it.account).or_else(|| parcels::latest_work(&returned))
            {
                for commit in account.work.iter().chain(&account.red_commit) {
                    exchange.admit(&commit.parse()?)?;
                }
                let work = account.work.as_deref().map(str::parse::<Oid>).transpose()?;
                work.iter().try_for_each(|work| bench.check_out(&base, work))?;
            }
            if let Some(Returned { files: sent, .. }) = own {
                parcels::unpack_logs(sent, &bench.yard.tools.dir.logs())?;
                if let Some((content, folder)) = sent.get(TRANSCRIPT_FILE).zip(transcript.parent())
                {
                    files::create_dir(folder)?;
                    files::write_atomically(&transcript, content)?;
                }
            }
            Ok(returned)
        };
        let (mut yard, asked) = (yard.clone(), yard.link.cancel.clone());
        yard.link.cancel = CancellationToken::new();
        let too_late = yard.link.cancel.clone();
        let returned = tokio::select! {
            returned = self.patiently(yard, Arc::new(bring_home)) => returned?,
            () = async { asked.cancelled().await; sleep(LAST_ERRAND).await } => {
                too_late.cancel();
                return Ok(ActionOutcome::Cancelled);
            }
        };

        let (mut own, others): (Vec<_>, Vec<_>) =
            returned.into_iter().partition(|it| Some(&it.account.lease) == finished.as_ref());
        if let Some(Returned { account, .. }) = own.first() {
            self.note_taken(account.worker.clone(), account.lease.clone(), account.afresh).await;
        }
        for Returned { account, .. } in
            others.into_iter().filter(|it| it.account.spend != Spend::default())
        {
            if self.posting.post.as_ref().and_then(Post::lease) != Some(&account.lease) {
                let (lease, total) = (account.lease, account.spend);
                self.posting.yard.link.report(Event::SpentLate { flight, lease, total }).await;
            } else if account.spend.usd > self.posting.spend.usd {
                self.note_spend(account.spend).await;
            }
        }
        let Some(own) = own.pop() else {
            return finished.map_or(Ok(ActionOutcome::Cancelled), |_| {
                Err(Error::refused(
                    "its result is no longer on the exchange",
                    "resume, and it is done again",
                ))
            });
        };
        self.relay(0, own.words().collect()).await;
        let mut outcome = own.account.outcome.unwrap_or(ActionOutcome::Cancelled);
        let failure = match &mut outcome {
            ActionOutcome::Failed(failure) => Some(failure),
            ActionOutcome::Called(call) => match &mut call.ending {
                CallEnding::Failed(failure) => Some(failure),
                _ => None,
            },
            _ => None,
        };
        failure.into_iter().for_each(|it| it.message += &format!(" (on {})", own.account.worker));
        Ok(outcome)
    }

    /// Waits out a remote that cannot be reached, since giving up could lose paid work.
    async fn patiently<T: Send + 'static>(
        &mut self,
        yard: Yard,
        errand: Errand<T>,
    ) -> Result<T, Error> {
        for failures in 0u32.. {
            let errand = errand.clone();
            let why = match yard.git(move |bench| errand(bench)).await {
                Err(Error::Lanes(error @ lanework_lanes::Error::Remote { .. })) => {
                    text::one_line(&error.to_string(), 600)
                }
                result => return result,
            };
            // The first may only have met another push.
            if failures == 1 {
                let is_taken = self.posting.post.as_ref().and_then(Post::lease).is_some();
                let delay = |why| News::Waiting(Some(Delay { why, needs_person: true }));
                self.hear(if is_taken { News::Notice(why) } else { delay(why) }).await;
            }
            let wait = sleep(RETRY_WAIT * failures.min(10));
            if yard.link.cancel.run_until_cancelled(wait).await.is_none()
                || yard.link.cancel.is_cancelled()
            {
                break;
            }
        }
        Err(super::super::trial::stopped())
    }
}
