//! What outlasts an order: spend that a superseded worker reports late, and refs on the exchange.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use lanework_engine::{Ending, Event, FlightId, State};
use lanework_lanes::Oid;
use lanework_types::Spend;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Outpost;
use crate::actions::jobs::parcels;
use crate::actions::jobs::programs::Supervised;
use crate::actions::{Tools, blocking, lock};
use crate::{Entry, Error};

/// For how long the end of a session waits for the exchange. What is left there costs only space.
const LAST_ROUND: Duration = Duration::from_secs(15);

#[derive(Default)]
pub(super) struct Books {
    /// The orders that this session has followed to their end, and whose refs are still there.
    ended: BTreeMap<FlightId, String>,
    called_off: BTreeSet<String>,
    /// The accounts that have been read, as they were then.
    read: BTreeMap<String, Oid>,
    last_round: Option<(Instant, JoinHandle<()>)>,
}

/// One visit to the exchange.
struct Round {
    run: String,
    /// Orders that are over, but that a worker may yet report on; and what each lease has been charged.
    unsettled: Vec<(FlightId, String, BTreeMap<String, Spend>)>,
    /// The starts of the names of refs that nobody needs.
    spent: Vec<String>,
}

impl Round {
    fn ids(&self) -> Vec<String> {
        self.unsettled.iter().map(|(_, id, _)| id.clone()).collect()
    }
}

impl Outpost {
    pub(super) fn note_end(&self, flight: FlightId, id: &str) {
        lock(&self.books).ended.insert(flight, id.to_owned());
    }

    /// Goes to the exchange in the background, if that is due. All of `state` must be in the journal.
    pub(in crate::actions) fn tidy(
        self: &Arc<Self>,
        tools: &Arc<Tools>,
        state: &State,
        sender: &mpsc::Sender<Entry>,
    ) {
        let is_due = |(at, visit): &(Instant, JoinHandle<()>)| {
            visit.is_finished() && at.elapsed() >= self.contact.lease / 3
        };
        if !lock(&self.books).last_round.as_ref().is_none_or(is_due) {
            return;
        }
        let (round, outpost, tools, sender) =
            (self.round(state), self.clone(), tools.clone(), sender.clone());
        let visit = tokio::spawn(async move {
            let (_, news) =
                tokio::join!(outpost.call_off(round.ids()), outpost.visit(tools, round));
            for event in news {
                let _ = sender.send(Entry::Event(event)).await;
            }
        });
        lock(&self.books).last_round = Some((Instant::now(), visit));
    }

    /// The last visit of a session, after which no order of it begins. A run that is done leaves
    /// nothing of its own on the exchange.
    pub(in crate::actions) async fn close(
        self: &Arc<Self>,
        tools: &Arc<Tools>,
        state: Option<&State>,
    ) {
        lock(&self.books).last_round.take().inspect(|(_, visit)| visit.abort());
        let Some(state) = state else { return };
        let mut round = self.round(state);
        let ids = round.ids();
        round.unsettled.clear();
        if state.ending() == Some(&Ending::Done) {
            round.spent = vec![parcels::refs_of(&round.run)];
        }
        let _ = tokio::time::timeout(LAST_ROUND, async {
            tokio::join!(self.call_off(ids), self.visit(tools.clone(), round))
        })
        .await;
    }

    async fn call_off(&self, ids: Vec<String>) {
        for id in ids {
            if !lock(&self.books).called_off.contains(&id) {
                if !self.contact.fleet.call_off(&id).await {
                    return;
                }
                lock(&self.books).called_off.insert(id);
            }
        }
    }

    fn round(&self, state: &State) -> Round {
        let run = state.session().run.clone();
        let is_over = |id: &FlightId| {
            let node = state.node(id.node);
            node.work.flight.is_none() || node.flight_id() != *id
        };
        let mut books = lock(&self.books);
        let over = books.ended.extract_if(.., |id, _| is_over(id));
        let spent = over.filter(|(id, _)| !state.unsettled().contains_key(id));
        let unsettled = state.unsettled().iter().filter(|(id, _)| is_over(id));
        // With its order gone, no worker begins it, and one that has it stops at its next save.
        let withdrawn =
            unsettled.clone().map(|(id, _)| parcels::order_ref(&parcels::order_id(&run, *id)));
        Round {
            spent: spent.map(|(_, id)| parcels::refs_of(&id)).chain(withdrawn).collect(),
            unsettled: unsettled
                .map(|(id, leases)| (*id, parcels::order_id(&run, *id), leases.clone()))
                .collect(),
            run,
        }
    }

    /// Gives the spend that is news. After a failure, the next visit finds the same.
    async fn visit(self: &Arc<Self>, tools: Arc<Tools>, round: Round) -> Vec<Event> {
        if round.unsettled.is_empty() && round.spent.is_empty() {
            return Vec::new();
        }
        let (outpost, cancel) = (self.clone(), CancellationToken::new());
        let programs = Supervised::by(tools.supervisor.clone(), cancel.clone());
        let _ends_git_when_dropped = cancel.drop_guard();
        let visit = blocking(move || -> Result<_, Error> {
            let project = tools.project()?;
            let exchange = outpost.exchange(&project, &programs)?;
            let (listed, mut news) = (exchange.list(&parcels::refs_of(&round.run))?, Vec::new());
            let spent =
                listed.iter().filter(|(name, _)| round.spent.iter().any(|it| name.starts_with(it)));
            // One that stays goes when the run is done.
            let _ = exchange.send(&spent.map(|(name, _)| (name.clone(), None)).collect::<Vec<_>>());
            let mut read = lock(&outpost.books).read.clone();
            for (flight, id, charged) in round.unsettled {
                let accounts = listed
                    .iter()
                    .filter(|(name, _)| name.starts_with(&parcels::account_ref(&id, "")));
                let changed = accounts.filter(|(name, at)| {
                    read.insert(name.clone(), at.clone()).as_ref() != Some(at)
                });
                let names: Vec<String> = changed.map(|(name, _)| name.clone()).collect();
                for parcels::Returned { account, .. } in parcels::accounts(&exchange, &names)? {
                    let known = charged.get(&account.lease).copied().unwrap_or_default();
                    if known + account.spend.beyond(known) != known {
                        news.push(Event::SpentLate {
                            flight,
                            lease: account.lease,
                            total: account.spend,
                        });
                    }
                }
            }
            lock(&outpost.books).read = read;
            Ok(news)
        });
        visit.await.unwrap_or_default()
    }
}
