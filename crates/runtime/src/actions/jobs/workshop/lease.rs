//! One order on one worker, from fetching it to leaving its account.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use lanework_agents::{Continue, Harness, Need};
use lanework_engine::{ActionOutcome, CallEnding, Event};
use lanework_lanes::Oid;
use lanework_types::{Conversation, Failure, FailureKind, Usd};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::courier::Courier;
use super::mirror::Folder;
use super::places::Places;
use super::{Line, Receipt, Workshop, random};
use crate::actions::Link;
use crate::actions::copies::Site;
use crate::actions::jobs::parcels::{self, Assignment, ORDER_FILE, Order, RemoteCall};
use crate::actions::jobs::trial::stopped;
use crate::actions::jobs::{Bench, Yard};
use crate::actions::prompting::Seat;
use crate::confine::Means;
use crate::fleet::{Docket, Pulse, Word};
use crate::{Entry, Error, RunDir, files, preflight};

/// How often a call's edits, words and spend go to the exchange, in case this machine dies.
const SAVE_INTERVAL: Duration = Duration::from_secs(30);
const SAVE_VARIABLE: &str = "LANEWORK_SAVE_SECONDS";
/// The order itself may be what kills them, and each may have been paid.
const MAX_LOST_WORKERS: usize = 5;
const CUT_OFF: &str = "An earlier try at this was cut off. Its edits are in your working tree: look at them first, keep what is sound, and finish the task.\n\n";

pub(super) struct Lease<'a> {
    workshop: &'a Workshop,
    docket: &'a Docket,
    line: &'a Line,
    yard: Yard,
    order: Order,
    base: Oid,
    files: Oid,
}

/// What the order's other leases came to.
struct Earlier {
    /// Above all of theirs.
    generation: u32,
    lost: usize,
}

impl Lease<'_> {
    pub(super) async fn carry_out(
        workshop: &Workshop,
        docket: &Docket,
        line: &Line,
        stop: &CancellationToken,
    ) -> Result<Option<Receipt>, Error> {
        let mirror = workshop.mirror(docket).await?;
        let Some(sent) = mirror.take_order(workshop, docket, stop).await? else { return Ok(None) };
        let mut order: Order = parcels::decode(&sent, ORDER_FILE)?;
        let harness = workshop.make_ready(&order).await?;
        let dir = workshop.run_dir(&order.run);
        let call = match &mut order.job {
            Assignment::Call(call) => Some(call),
            Assignment::Trials(_) => None,
        };
        let earlier = call.as_ref().and_then(|call| call.prompting.conversation.earlier());
        let bound = earlier.map(|it| holder_of(&dir, it).filter(|slot| *slot < 2 * workshop.lanes));
        let afresh = bound == Some(None);
        if let Some(call) = call.filter(|_| afresh) {
            call.prompting.prompt = call.prompt_afresh.take().unwrap_or_default();
            call.prompting.conversation = Continue::Fresh;
        }
        let folder = stop.run_until_cancelled(mirror.folder(&docket.task, bound.flatten())).await;
        let mut folder = folder.ok_or_else(stopped)?;

        let (sender, reports) = mpsc::channel(64);
        let link = Link { node: order.node, sender, cancel: stop.child_token() };
        let yard = workshop.yard(&mirror, &order, folder.slot, link)?;
        parcels::unpack_logs(&sent, &dir.logs())?;
        let (base, files) = (order.base.parse()?, order.files.parse()?);
        let mut lease = Lease { workshop, docket, line, yard, order, base, files };
        let Earlier { generation, lost } = lease.inherit().await?;
        let is_fresh = lease.check_out(&mut folder).await?;
        let (worker, id) = (workshop.name.clone(), random(10));
        let (docket, order, slot) = (docket.clone(), lease.order.clone(), folder.slot);
        let courier = Courier {
            lease: id.clone(),
            worker: worker.clone(),
            slot,
            docket,
            order,
            afresh,
            generation,
        };
        courier.announce(&lease.yard).await?;
        workshop.note_start(&courier, true)?;
        line.begin(Pulse { worker, lease: id, afresh, ..Pulse::default() });

        let outcome = match lease.order.call().and_then(|call| call.prompting.usd_left) {
            _ if lost >= MAX_LOST_WORKERS => Err(Error::refused(
                format!("{lost} workers were lost while they had this"),
                "see whether it runs their machines out of memory or disk, then resume",
            )),
            Some(Usd::ZERO) => Ok(ActionOutcome::Cancelled),
            _ => {
                lease
                    .watch(lease.work(&mut folder, is_fresh, harness, &courier), reports, &courier)
                    .await
            }
        };
        let outcome = outcome.unwrap_or_else(|error| match lease.yard.link.cancel.is_cancelled() {
            true => ActionOutcome::Cancelled,
            false => ActionOutcome::Failed(Failure::fatal(FailureKind::Runtime, error.in_full())),
        });
        folder.used = Some(std::time::Instant::now());
        let was_cut_off = match &outcome {
            ActionOutcome::Called(call) => {
                line.spend(call.spend);
                call.conversation.iter().for_each(|it| note_holder(&dir, it, folder.slot));
                call.ending == CallEnding::Cancelled
            }
            outcome => *outcome == ActionOutcome::Cancelled,
        };
        let outcome = lease.places().reversed().outcome(outcome);
        let delivered = courier.deliver(&lease.yard, line, outcome, stop).await;
        workshop.note_end(&courier, delivered.is_ok());
        if !lease.yard.lane.is_dir() {
            folder.set_up_for = None;
        }
        delivered.map(|()| Some(Receipt { lease: courier.lease, was_cut_off }))
    }

    /// A builder goes on from what a lost worker left, and with what that has not spent.
    async fn inherit(&mut self) -> Result<Earlier, Error> {
        let (url, id, order) =
            (self.docket.exchange.clone(), self.docket.id.clone(), self.order.clone());
        let files = self.files.clone();
        let left = self.yard.git(move |bench| {
            let exchange = bench.repo().exchange(&url, bench.programs)?;
            let mut all = parcels::accounts_of(&exchange, &id)?;
            let spent = all.iter().fold(Usd::ZERO, |sum, it| sum + it.account.spend.usd);
            let lost = all.iter().filter(|it| it.account.outcome.is_none()).count();
            for id in &order.abandoned {
                all.extend(parcels::accounts_of(&exchange, id)?);
            }
            let generation = all.iter().map(|it| it.account.generation + 1).max().unwrap_or(0);
            // Otherwise the coordinator's lane has moved on from where they began.
            all.retain(|it| {
                it.account.given == order.tree && order.call().is_some_and(|it| it.builds)
            });
            let work = parcels::latest_work(&all).and_then(|it| it.work.as_ref());
            let mut work = work.map(|it| it.parse::<Oid>()).transpose()?;
            if let Some(commit) = work.take() {
                exchange.admit(&commit)?;
                work = (!bench.repo().changed(&files, &commit)?.is_empty()).then_some(commit);
            }
            Ok((Earlier { generation, lost }, spent, work))
        });
        let (earlier, spent, work) = left.await?;
        if let Assignment::Call(call) = &mut self.order.job {
            call.prompting.usd_left = call.prompting.usd_left.map(|left| left - spent);
            if let Some(work) = work {
                self.files = work;
                call.prompting.prompt.insert_str(0, CUT_OFF);
            }
        }
        Ok(earlier)
    }

    /// Gives whether the lane is due to be set up, as it is for each round on a single machine.
    async fn check_out(&self, folder: &mut Folder) -> Result<bool, Error> {
        let wanted = Some((self.docket.task.clone(), self.order.base.clone()));
        let call = self.order.call();
        let opens_round = call.is_some_and(|it| it.builds && it.prompting.opens_attempt);
        let is_fresh = folder.set_up_for != wanted || opens_round;
        if is_fresh {
            folder.set_up_for = None;
        }
        // An agent that only corrects its result may name a commit that it made here.
        let goes_on = !is_fresh && call.is_some_and(|it| !it.prompting.opens_attempt);
        let (base, files) = (self.base.clone(), self.files.clone());
        let check_out = self.yard.git(move |bench: &Bench| {
            let (repo, lane) = (bench.repo(), &bench.yard.lane);
            let is_as_left = goes_on
                && repo.mend(lane)?
                && repo.drift(lane, &files).is_ok_and(|it| it.is_empty());
            if is_as_left { Ok(()) } else { bench.check_out(&base, &files) }
        });
        check_out.await.map(|()| is_fresh)
    }

    async fn work(
        &self,
        folder: &mut Folder,
        is_fresh: bool,
        harness: Option<Arc<dyn Harness>>,
        courier: &Courier,
    ) -> Result<ActionOutcome, Error> {
        let (yard, base, files) = (&self.yard, self.base.clone(), self.files.clone());
        if is_fresh {
            let (from, to) = (base.clone(), files.clone());
            let has_work = yard.git(move |bench| Ok(!bench.repo().changed(&from, &to)?.is_empty()));
            yard.set_up_for_task(has_work.await?, files.clone()).await?;
            folder.set_up_for = Some((self.docket.task.clone(), self.order.base.clone()));
        }
        match (&self.order.job, harness) {
            (Assignment::Call(call), Some(harness)) => {
                let mut prompting = call.prompting.clone();
                prompting.prompt = self.places().text(&prompting.prompt);
                prompting.system_prompt = prompting.system_prompt.map(|it| self.places().text(&it));
                prompting
                    .env
                    .extend(Site(Some(yard.lane.clone())).env(&yard.lane, &yard.tools.env));
                let (work_dir, apart) = (yard.lane.clone(), Some(yard.lane.clone()));
                let seat = Seat { work_dir, apart, dir: courier.call_dir(&yard.tools.dir) };
                prompting.put(&yard.tools, &*harness, seat, &yard.link).await
            }
            (Assignment::Trials(trials), _) => {
                let trials = trials.clone().with_check(|check| self.places().command(check));
                Ok(ActionOutcome::Job(Box::new(trials.run(yard.clone(), base, files)?.await?)))
            }
            (Assignment::Call(_), None) => Err(stopped()),
        }
    }

    /// Passes on what `work` reports, and saves it from time to time.
    async fn watch<T>(
        &self,
        work: impl Future<Output = T>,
        mut reports: mpsc::Receiver<Entry>,
        courier: &Courier,
    ) -> T {
        let call = self.order.call();
        let hear = |entry| match entry {
            Entry::Activity { activity, .. } => self.line.say(Word::Did(activity)),
            Entry::Event(Event::ConversationOpened { conversation, .. }) => {
                note_holder(&self.yard.tools.dir, &conversation, courier.slot);
                self.line.say(Word::Opened(conversation));
            }
            Entry::Event(Event::Spent { total, .. }) => {
                self.line.spend(total);
                // The coordinator would stop it too, but may be down.
                if call.and_then(|it| it.prompting.usd_left).is_some_and(|left| total.usd >= left) {
                    self.yard.link.cancel.cancel();
                }
            }
            _ => {}
        };
        let seconds =
            self.workshop.around.var(SAVE_VARIABLE).and_then(|it| it.to_str()?.trim().parse().ok());
        let interval = seconds.filter(|it| *it > 0).map_or(SAVE_INTERVAL, Duration::from_secs);
        let ended = CancellationToken::new();
        // A save that is under way must end before the last one begins, or it could overwrite that.
        let saving = async {
            while call.is_some()
                && ended.run_until_cancelled(tokio::time::sleep(interval)).await.is_some()
            {
                // This is how a stop gets here when Temporal cannot bring it.
                if !courier.save(&self.yard, self.line).await {
                    self.yard.link.cancel.cancel();
                }
            }
        };
        let working = async {
            let mut work = std::pin::pin!(work);
            let outcome = loop {
                tokio::select! {
                    outcome = &mut work => break outcome,
                    Some(entry) = reports.recv() => hear(entry),
                }
            };
            std::iter::from_fn(|| reports.try_recv().ok()).for_each(hear);
            ended.cancel();
            outcome
        };
        tokio::join!(working, saving).0
    }

    /// From the coordinator's folders to ours.
    fn places(&self) -> Places {
        Places::new(
            [&self.order.lane, &self.yard.lane],
            [&self.order.logs, &self.yard.tools.dir.logs()],
        )
    }
}

impl Workshop {
    /// Refuses an order that this machine cannot carry out. Gives a call's harness.
    async fn make_ready(&self, order: &Order) -> Result<Option<Arc<dyn Harness>>, Error> {
        if order.requires_sandbox && !matches!(self.means, Means::Sandbox(_)) {
            let fix = "install bubblewrap there, and start it without --sandbox off";
            return Err(Error::refused("the run requires a sandbox, and it has none", fix));
        }
        let Assignment::Call(call) = &order.job else { return Ok(None) };
        let (harness, prompting) = (self.harness(call)?, &call.prompting);
        let (step, role, model, env) =
            (&*prompting.step, &*prompting.role, &prompting.model, &prompting.env);
        harness.preflight(&[Need { step, role, model, env, asks: Default::default() }]).await?;
        Ok(Some(harness))
    }

    pub(super) fn harness(&self, call: &RemoteCall) -> Result<Arc<dyn Harness>, Error> {
        let catalog = lanework_models::Catalog::new(call.models.clone());
        let host = preflight::host(&self.around, &self.around.cwd, catalog, &self.supervisor);
        Ok(crate::staffing::harness(&call.agent, host)?)
    }
}

fn holder_file(dir: &RunDir, conversation: &Conversation) -> PathBuf {
    dir.own().join("held").join(&blake3::hash(conversation.id.as_bytes()).to_hex()[..32])
}

/// The folder that a conversation was held in, which is the only one where every agent can resume it.
fn holder_of(dir: &RunDir, conversation: &Conversation) -> Option<u32> {
    fs::read_to_string(holder_file(dir, conversation)).ok()?.parse().ok()
}

/// If this fails, the conversation is begun afresh.
fn note_holder(dir: &RunDir, conversation: &Conversation, slot: u32) {
    let file = holder_file(dir, conversation);
    let _ = files::create_dir(file.parent().unwrap_or(Path::new("")))
        .and_then(|()| files::write_atomically(&file, slot.to_string().as_bytes()));
}
