//! Leaves a lease's account on the exchange: at its start, as it goes, and at its end.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use lanework_engine::{ActionOutcome, CallEnding};
use lanework_lanes::{Contents, Oid};
use lanework_types::{Activity, Failure, FailureKind, Spend, text};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::Line;
use crate::actions::Link;
use crate::actions::jobs::parcels::{
    self, ACCOUNT_FILE, Account, Order, TRANSCRIPT_FILE, WORDS_FILE,
};
use crate::actions::jobs::{Bench, Yard};
use crate::fleet::{Docket, Word};
use crate::{Error, RunDir, files};

/// For how long a lease that has been stopped still tries to send its account.
const LAST_ERRAND: Duration = Duration::from_secs(15);
const RETRY_WAIT: Duration = Duration::from_secs(1);
/// Of a full account, by an exchange that takes a bare one, before it is believed.
const MAX_REJECTIONS: u32 = 3;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Courier {
    pub(super) lease: String,
    pub(super) slot: u32,
    pub(super) worker: String,
    pub(super) docket: Docket,
    pub(super) order: Order,
    pub(super) afresh: bool,
    pub(super) generation: u32,
}

/// What goes with an account.
#[derive(Clone)]
pub(super) enum Load {
    Nothing,
    /// The lane's files, and these words. At the end, its logs too.
    Work(Vec<u8>),
}

impl Courier {
    pub(super) fn call_dir(&self, dir: &RunDir) -> PathBuf {
        dir.calls().join(format!("{}-{}", self.order.node, self.lease))
    }

    /// Comes before any work, so that a worker that cannot push finds out while nothing is paid for.
    pub(super) async fn announce(&self, yard: &Yard) -> Result<(), Error> {
        self.send(yard, Spend::default(), None, Load::Nothing).await
    }

    /// Gives false if the order has been withdrawn. A save that fails is made up for by the next.
    pub(super) async fn save(&self, yard: &Yard, line: &Line) -> bool {
        let is_wanted = self.finds(yard, parcels::order_ref(&self.docket.id)).await.unwrap_or(true);
        if is_wanted {
            let _ = self.send(yard, line.spent(), None, Load::Work(line.all_words())).await;
        }
        is_wanted
    }

    /// Whether the run still reads this lease's account. Once it is done, it removes them all.
    pub(super) async fn is_awaited(&self, yard: &Yard) -> Result<bool, Error> {
        self.finds(yard, parcels::account_ref(&self.docket.id, &self.lease)).await
    }

    /// Waits out an exchange that cannot be reached, for as long as the lease lasts.
    pub(super) async fn deliver(
        &self,
        yard: &Yard,
        line: &Line,
        outcome: ActionOutcome,
        stop: &CancellationToken,
    ) -> Result<(), Error> {
        let too_late = CancellationToken::new();
        let yard =
            Yard { link: Link { cancel: too_late.clone(), ..yard.link.clone() }, ..yard.clone() };
        let mut delivery = std::pin::pin!(self.insist(&yard, line, outcome, stop));
        tokio::select! {
            sent = &mut delivery => return sent,
            () = async { stop.cancelled().await; tokio::time::sleep(LAST_ERRAND).await } => too_late.cancel(),
        }
        delivery.await
    }

    async fn insist(
        &self,
        yard: &Yard,
        line: &Line,
        outcome: ActionOutcome,
        stop: &CancellationToken,
    ) -> Result<(), Error> {
        let (mut failures, mut rejections) = (0, 0);
        loop {
            if stop.is_cancelled() && matches!(self.is_awaited(yard).await, Ok(false)) {
                return Ok(());
            }
            let load = Load::Work(line.all_words());
            let Err(error) = self.send(yard, line.spent(), Some(outcome.clone()), load).await
            else {
                return Ok(());
            };
            if yard.link.cancel.is_cancelled() {
                return Err(error);
            }
            let is_remote = matches!(error, Error::Lanes(lanework_lanes::Error::Remote { .. }));
            rejections += u32::from(is_remote && self.takes_a_push(yard).await);
            if !is_remote || rejections >= MAX_REJECTIONS {
                let failed = self.set_aside(yard, outcome, &error);
                return self.send(yard, line.spent(), Some(failed), Load::Nothing).await;
            }
            failures += 1;
            if failures == 2 {
                let text = format!("{} has the result, and keeps trying: {error}", self.worker);
                line.say(Word::Did(Activity::Notice { text: text::one_line(&text, 800) }));
            }
            yard.link
                .cancel
                .run_until_cancelled(tokio::time::sleep(RETRY_WAIT * failures.min(10)))
                .await;
        }
    }

    /// It uses a ref of its own, since the account's may hold the last save.
    async fn takes_a_push(&self, yard: &Yard) -> bool {
        let (url, name) =
            (self.docket.exchange.clone(), parcels::refs_of(&self.docket.id) + "probe");
        let push = yard.git(move |bench| {
            let exchange = bench.repo().exchange(&url, bench.programs)?;
            let files = Contents::from([("probe".into(), super::random(10).into_bytes())]);
            Ok(exchange.send(&[(name, Some(exchange.pack(&files, &[])?))])?)
        });
        push.await.is_ok()
    }

    /// Moves a lane whose work cannot be sent out of the next order's way, and gives the failure that says so.
    fn set_aside(&self, yard: &Yard, outcome: ActionOutcome, error: &Error) -> ActionOutcome {
        let kept = yard.lane.with_file_name(format!("unsent-{}", self.lease));
        let is_moved = self.order.call().is_some() && fs::rename(&yard.lane, &kept).is_ok();
        let place = if is_moved { &kept } else { &yard.lane };
        let why = text::excerpt(&error.to_string(), 2_000).into_owned();
        let message = format!("its work cannot be sent, and is in {}: {why}", place.display());
        let failure = Failure::fatal(FailureKind::Runtime, message);
        match outcome {
            ActionOutcome::Called(mut call) => {
                (call.ending, call.result) = (CallEnding::Failed(failure), None);
                call.text.clear();
                ActionOutcome::Called(call)
            }
            _ => ActionOutcome::Failed(failure),
        }
    }

    async fn finds(&self, yard: &Yard, name: String) -> Result<bool, Error> {
        let url = self.docket.exchange.clone();
        yard.git(move |bench| {
            Ok(!bench.repo().exchange(&url, bench.programs)?.list(&name)?.is_empty())
        })
        .await
    }

    pub(super) async fn send(
        &self,
        yard: &Yard,
        spend: Spend,
        outcome: Option<ActionOutcome>,
        load: Load,
    ) -> Result<(), Error> {
        let Courier { worker, lease, afresh, generation, .. } = self.clone();
        let (courier, given) = (self.clone(), self.order.tree.clone());
        let account = Account {
            worker,
            lease,
            generation,
            given,
            afresh,
            spend,
            outcome,
            ..Account::default()
        };
        yard.git(move |bench| courier.send_from(bench, account, load)).await
    }

    fn send_from(&self, bench: &Bench, mut account: Account, load: Load) -> Result<(), Error> {
        let (mut sent, mut carried, mut logs) = (Contents::new(), Vec::new(), Vec::new());
        if let Load::Work(words) = load {
            sent.insert(WORDS_FILE.into(), words);
            if self.order.call().is_some() {
                carried = self.gather_work(bench, &mut account)?;
            }
            if account.outcome.is_some() {
                logs = own_logs(bench.yard);
                parcels::pack_logs(&mut sent, &logs);
                let transcript =
                    self.call_dir(&bench.yard.tools.dir).join(lanework_agents::TRANSCRIPT_FILE);
                sent.extend(
                    parcels::read_for_sending(&transcript).map(|it| (TRANSCRIPT_FILE.into(), it)),
                );
            }
        }
        sent.insert(ACCOUNT_FILE.into(), parcels::encode(&account)?);
        let exchange = bench.repo().exchange(&self.docket.exchange, bench.programs)?;
        let name = parcels::account_ref(&self.docket.id, &self.lease);
        exchange.send(&[(name, Some(exchange.pack(&sent, &carried)?))])?;
        // One that stays goes with the rest of its run's files.
        logs.iter().for_each(|log| files::remove(log).unwrap_or_default());
        Ok(())
    }

    /// Gives the commits that `account` now names.
    fn gather_work(&self, bench: &Bench, account: &mut Account) -> Result<Vec<Oid>, Error> {
        let work = match bench.snapshot(&self.order.base.parse()?) {
            Ok(work) => Some(work.commit),
            // An agent may have removed its whole lane, which leaves the files that it was given.
            Err(Error::Lanes(lanework_lanes::Error::NotALane { .. })) => None,
            Err(error) => return Err(error),
        };
        let result = match &mut account.outcome {
            Some(ActionOutcome::Called(call)) => {
                call.result.as_mut().and_then(|it| it.as_mut().ok())
            }
            _ => None,
        };
        let mut red = None;
        // A name such as `HEAD~1` means that commit only in this lane.
        if let Some(named) = result.and_then(|it| it.get_mut("red_commit"))
            && let Some(revision) = named.as_str().map(str::trim).filter(|it| !it.is_empty())
        {
            red = bench.repo().import(&bench.yard.lane, revision)?;
            red.iter().for_each(|commit| *named = commit.to_string().into());
        }
        (account.work, account.red_commit) =
            (work.as_ref().map(Oid::to_string), red.as_ref().map(Oid::to_string));
        Ok(work.into_iter().chain(red).collect())
    }
}

fn own_logs(yard: &Yard) -> Vec<PathBuf> {
    let start = format!("{}.", yard.log_stem.file_stem().unwrap_or_default().to_string_lossy());
    let all = fs::read_dir(yard.tools.dir.logs()).into_iter().flatten().flatten();
    all.filter(|log| log.file_name().to_string_lossy().starts_with(&start))
        .map(|log| log.path())
        .collect()
}
