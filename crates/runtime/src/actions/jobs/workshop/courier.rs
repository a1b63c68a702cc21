//! Leaves a lease's account on the exchange: as it goes, at its end, and after a crash.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use lanework_engine::ActionOutcome;
use lanework_lanes::{Contents, Oid};
use lanework_types::{Activity, Spend, text};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::{Line, Workshop};
use crate::actions::Link;
use crate::actions::jobs::parcels::{
    self, ACCOUNT_FILE, Account, Assignment, LOGS_FOLDER, Order, TRANSCRIPT_FILE, WORDS_FILE,
};
use crate::actions::jobs::{Bench, Yard};
use crate::fleet::{Docket, Word};
use crate::{Error, RunDir, files};

/// For how long a lease that has been stopped still tries to send its account.
const LAST_ERRAND: Duration = Duration::from_secs(15);
const RETRY_WAIT: Duration = Duration::from_secs(2);

/// It is kept on disk while a call runs.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Courier {
    pub(super) lease: String,
    pub(super) slot: u32,
    worker: String,
    docket: Docket,
    order: Order,
    afresh: bool,
}

impl Courier {
    pub(super) fn new(
        workshop: &Workshop,
        docket: &Docket,
        order: &Order,
        lease: String,
        slot: u32,
        afresh: bool,
    ) -> Courier {
        Courier {
            lease,
            slot,
            worker: workshop.name.clone(),
            docket: docket.clone(),
            order: order.clone(),
            afresh,
        }
    }

    pub(super) fn call_dir(&self, dir: &RunDir) -> PathBuf {
        dir.calls().join(format!("{}-{}", self.order.node, self.lease))
    }

    pub(super) fn note_start(&self, workshop: &Workshop) -> Result<(), Error> {
        if let Assignment::Trials(_) = self.order.job {
            return Ok(());
        }
        files::create_dir(&workshop.unfinished())?;
        files::write_atomically(&workshop.unfinished().join(&self.lease), &parcels::encode(self)?)
    }

    pub(super) fn note_end(&self, workshop: &Workshop) -> Result<(), Error> {
        files::remove(&workshop.unfinished().join(&self.lease))
    }

    /// One that fails is made up for by the next.
    pub(super) async fn save(&self, yard: &Yard, line: &Line) {
        let _ = self.send(yard, line.spent(), line.all_words(), None, false).await;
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
        let delivery = async {
            let mut failures = 0;
            loop {
                let (outcome, may_be_over) = (Some(outcome.clone()), stop.is_cancelled());
                match self.send(&yard, line.spent(), line.all_words(), outcome, may_be_over).await {
                    Err(Error::Lanes(error @ lanework_lanes::Error::Remote { .. }))
                        if !too_late.is_cancelled() =>
                    {
                        failures += 1;
                        if failures == 2 {
                            let text = format!(
                                "{} has the result, and keeps trying: {error}",
                                self.worker
                            );
                            line.say(Word::Did(Activity::Notice {
                                text: text::one_line(&text, 800),
                            }));
                        }
                        tokio::time::sleep(RETRY_WAIT).await
                    }
                    sent => return sent,
                }
            }
        };
        let mut delivery = std::pin::pin!(delivery);
        tokio::select! {
            sent = &mut delivery => return sent,
            () = async { stop.cancelled().await; tokio::time::sleep(LAST_ERRAND).await } => too_late.cancel(),
        }
        delivery.await
    }

    /// If the run `may_be_over`, nothing is left where nobody would remove it.
    async fn send(
        &self,
        yard: &Yard,
        spend: Spend,
        words: Vec<u8>,
        outcome: Option<ActionOutcome>,
        may_be_over: bool,
    ) -> Result<(), Error> {
        let courier = self.clone();
        let (worker, lease, afresh) = (self.worker.clone(), self.lease.clone(), self.afresh);
        let wall_ms = jiff::Timestamp::now().as_millisecond();
        let account =
            Account { worker, lease, wall_ms, afresh, spend, outcome, ..Account::default() };
        yard.git(move |bench| courier.send_from(bench, account, words, may_be_over)).await
    }

    fn send_from(
        &self,
        bench: &Bench,
        mut account: Account,
        words: Vec<u8>,
        may_be_over: bool,
    ) -> Result<(), Error> {
        let (id, dir) = (&self.docket.id, &bench.yard.tools.dir);
        let exchange = bench.repo().exchange(&self.docket.exchange, bench.programs)?;
        if may_be_over && exchange.list(&parcels::order_ref(id))?.is_empty() {
            return Ok(());
        }
        let carried = match self.order.job {
            Assignment::Call(_) => self.gather_work(bench, &mut account)?,
            Assignment::Trials(_) => Vec::new(),
        };
        let mut sent = Contents::from([(WORDS_FILE.into(), words)]);
        let logs = if account.outcome.is_some() { own_logs(bench.yard) } else { Vec::new() };
        sent.extend(logs.iter().filter_map(|log| {
            Some((
                format!("{LOGS_FOLDER}{}", log.file_name()?.to_str()?),
                parcels::read_for_sending(log)?,
            ))
        }));
        let transcript = self.call_dir(dir).join(lanework_agents::TRANSCRIPT_FILE);
        let transcript =
            account.outcome.as_ref().and_then(|_| parcels::read_for_sending(&transcript));
        sent.extend(transcript.map(|content| (TRANSCRIPT_FILE.into(), content)));
        sent.insert(ACCOUNT_FILE.into(), parcels::encode(&account)?);
        exchange.send(&[(
            parcels::account_ref(id, &self.lease),
            Some(exchange.pack(&sent, &carried)?),
        )])?;
        logs.iter().try_for_each(|log| files::remove(log))
    }

    /// Gives the commits that `account` now names.
    fn gather_work(&self, bench: &Bench, account: &mut Account) -> Result<Vec<Oid>, Error> {
        let work = match bench.snapshot(&self.order.base.parse()?) {
            Ok(work) => Some(work),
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
        if let Some(named) = result.and_then(|it| it.get_mut("red_commit")) {
            let revision = named.as_str().map(str::trim).filter(|it| !it.is_empty());
            red =
                revision.map(|it| bench.repo().import(&bench.yard.lane, it)).transpose()?.flatten();
            *named = red.as_ref().map(Oid::to_string).into();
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

impl Workshop {
    /// Sends the edits and the spend of the calls that a crash cut off. Says what became of each.
    pub async fn make_amends(&self) -> Vec<String> {
        let mut told = Vec::new();
        for note in fs::read_dir(self.unfinished()).into_iter().flatten().flatten() {
            let read = fs::read(note.path())
                .ok()
                .and_then(|it| serde_json::from_slice::<Courier>(&it).ok());
            if let Some(courier) = read {
                let label = &courier.docket.label;
                told.push(match self.amend(&courier).await {
                    Ok(()) => format!(
                        "{label} was cut off by a crash, and its edits and spend are now reported"
                    ),
                    Err(error) => {
                        format!("{label} was cut off by a crash, and cannot be reported: {error}")
                    }
                });
            }
            // Its lane is about to be used again, so there can be no second try.
            let _ = files::remove(&note.path());
        }
        told
    }

    async fn amend(&self, courier: &Courier) -> Result<(), Error> {
        let Assignment::Call(call) = &courier.order.job else { return Ok(()) };
        let (sender, _) = tokio::sync::mpsc::channel(1);
        let link = Link { node: courier.order.node, sender, cancel: CancellationToken::new() };
        let yard =
            self.yard(&*self.mirror(&courier.docket).await?, &courier.order, courier.slot, link)?;
        let spend = self
            .harness(call)?
            .recover_spend(&courier.call_dir(&yard.tools.dir), &call.prompting.model);
        courier.send(&yard, spend.unwrap_or_default(), Vec::new(), None, true).await
    }

    fn unfinished(&self) -> PathBuf {
        self.root.join("unfinished")
    }
}
