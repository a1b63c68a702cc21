//! Orders from the program that runs a session.

use std::path::Path;

use lanework_engine::{Event, Journal, Order};
use tokio::sync::{mpsc, oneshot};

use super::{Dispatcher, Runner};
use crate::Error;

/// Orders that are journaled together, and who is told once they are.
pub(super) type Given = (Vec<Order>, oneshot::Sender<()>);

/// Steers one session.
pub struct Helm(mpsc::UnboundedSender<Given>);

impl Helm {
    /// The answer comes once `orders`, and the moves that follow from them, are in the journal.
    /// Those given before the session begins are obeyed from its start.
    pub fn give(&self, orders: Vec<Order>) -> oneshot::Receiver<()> {
        let (tell, told) = oneshot::channel();
        // A session that has ended drops `tell`, which the answer shows.
        let _ = self.0.send((orders, tell));
        told
    }
}

impl Runner {
    pub fn output_dir(&self) -> Option<&Path> {
        self.session.output_dir.as_deref()
    }

    pub fn helm(&self) -> Helm {
        Helm(self.orders.0.clone())
    }
}

impl Dispatcher<'_, '_> {
    pub(super) fn obey(&mut self, (orders, tell): Given) -> Result<(), Error> {
        self.grants.push(tell);
        orders.into_iter().try_for_each(|order| self.record_event(Event::Steered(order)))
    }
}
