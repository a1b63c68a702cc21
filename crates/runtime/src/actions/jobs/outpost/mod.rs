//! The coordinator's side of a cluster: a lane's work becomes an order, and its result comes back.
//!
//! The coordinator still keeps a checkout for each lane, and puts each worker's files there. So
//! capturing, pinning, rollback and `gc` are the same with a cluster as without.

mod following;
mod orders;
mod tidying;

use std::sync::{Arc, Mutex};

use lanework_engine::{Action, Node, State};
use lanework_lanes::{Exchange, Oid, Programs};

pub(in crate::actions) use self::orders::Posting;
use self::tidying::Books;
use super::parcels::BASE_REF;
use crate::fleet::Contact;
use crate::tasks::Project;
use crate::{Error, Flags, Sandbox};

pub(crate) struct Outpost {
    contact: Contact,
    flags: Flags,
    required_env: Vec<String>,
    books: Mutex<Books>,
}

impl Outpost {
    pub(crate) fn new(contact: Contact, flags: &Flags, required_env: Vec<String>) -> Arc<Outpost> {
        Arc::new(Outpost { contact, flags: flags.clone(), required_env, books: Mutex::default() })
    }

    pub(in crate::actions) fn mark(&self) -> String {
        format!("{} {}", self.contact.fleet.place(), self.contact.exchange)
    }

    /// Whether an action that the last runtime left in flight can be followed from where it is.
    /// Sentinels died with that runtime, and must not miss what their agent did.
    pub(in crate::actions) fn can_rejoin(
        &self,
        state: &State,
        node: &Node,
        action: &Action,
    ) -> bool {
        let agent = state.step(node).and_then(|step| step.agent());
        state.session().cluster == Some(self.mark())
            && state.is_lane_work(node, action)
            && agent.is_none_or(|agent| agent.sentinels.is_empty())
    }

    /// Sends the history once, where each of the first orders would send it again.
    pub(super) fn seed(
        &self,
        project: &Project,
        tip: &Oid,
        programs: &dyn Programs,
    ) -> Result<(), Error> {
        let exchange = self.exchange(project, programs)?;
        let send = || exchange.send(&[(BASE_REF.into(), Some(tip.clone()))]);
        // Another run may be moving it at the same moment.
        Ok(send().or_else(|_| send())?)
    }

    fn exchange<'a>(
        &'a self,
        project: &'a Project,
        programs: &'a dyn Programs,
    ) -> Result<Exchange<'a>, Error> {
        Ok(project.repo.exchange(&self.contact.exchange, programs)?)
    }

    fn requires_sandbox(&self) -> bool {
        self.flags.sandbox == Some(Sandbox::Require)
    }
}
