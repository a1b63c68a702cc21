//! A session from the outside: before it begins, and once it has ended.

use std::collections::HashMap;
use std::path::PathBuf;

use lanework_engine::{Ending, Halt, Session, State};
use lanework_workflow::Workflow;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::clock::Clock;
use super::steering::Given;
use super::{BACKLOG, Dispatcher, Observer};
use crate::actions::Executor;
use crate::opening::Owned;
use crate::tasks::Pool;
use crate::{Error, Launch, Ownership, RunDir, files};

/// A run that is ready to go.
pub struct Runner {
    pub(super) executor: Executor,
    pub(super) session: Session,
    pub(super) run: Owned,
    pub(super) orders: (mpsc::UnboundedSender<Given>, mpsc::UnboundedReceiver<Given>),
}

impl Runner {
    pub(crate) fn new(run: Owned, executor: Executor, output_dir: Option<PathBuf>) -> Runner {
        let suffix: String = (0..5).map(|_| fastrand::digit(36)).collect();
        let new_id = format!("{}-{suffix}", jiff::Timestamp::now().as_millisecond());
        let session = Session {
            id: run.state.next_session().map_or(new_id, str::to_owned),
            pid: std::process::id(),
            output_dir,
            run: run.launch.run.clone(),
            data: run.launch.data_for_steps(&run.dir),
            attended: !run.launch.flags.unattended,
            waits: false,
            cluster: executor.cluster(),
        };
        Runner { executor, session, run, orders: mpsc::unbounded_channel() }
    }

    /// Has the run wait for answers when nothing else is left to do, instead of ending its session.
    pub fn wait_for_answers(&mut self) {
        self.session.waits = true;
    }

    pub fn workflow(&self) -> &Workflow {
        self.run.state.workflow()
    }

    pub fn dir(&self) -> &RunDir {
        &self.run.dir
    }

    pub fn launch(&self) -> &Launch {
        &self.run.launch
    }

    /// Runs until the session ends, which the returned state describes. A second halt does not wait
    /// for agents to wind down. Whatever the result, every process that the run started is gone.
    pub async fn run(
        self,
        observers: &mut [&mut dyn Observer],
        halts: mpsc::UnboundedReceiver<Halt>,
    ) -> (Result<State, Error>, Ownership) {
        let Runner { executor, session, run, orders: (_, orders) } = self;
        let (sender, reports) = mpsc::channel(BACKLOG);
        let clock = Clock::from(run.state.now().clock_ms, false);
        let mut dispatcher = Dispatcher {
            run,
            executor,
            observers,
            clock,
            sender,
            reports,
            halts,
            orders,
            tasks: JoinSet::new(),
            flights: HashMap::new(),
            grants: Vec::new(),
            has_team_news: false,
        };
        let result = dispatcher.serve(session).await;
        dispatcher.wind_down(result.is_ok()).await;
        if result.is_ok() && dispatcher.run.state.ending() == Some(&Ending::Done) {
            // All that was in them is saved, so one that will not go costs only space.
            let _ = files::remove(&dispatcher.run.dir.private_copies());
            let _ = files::remove(&dispatcher.run.dir.private_conversations());
            for (_, shift) in dispatcher.run.state.shifts() {
                let _ = Pool(shift.terms.pool.clone()).release(&dispatcher.run.launch.run);
            }
        }
        let Owned { dir, state, owner, .. } = dispatcher.run;
        (result.map(|()| state), Ownership { dir, _lock: owner })
    }
}
