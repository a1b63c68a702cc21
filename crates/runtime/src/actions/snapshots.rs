//! The files on either side of an action, wherever no checkpoint is kept. They are what `rollback`,
//! `diff` and `record` work from, so a step never fails for want of one.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use lanework_engine::{Action, Event, Node, Side, State};
use lanework_git::NewCommit;
use lanework_types::Activity;
use lanework_workflow::StepKind;

use super::copies::Site;
use super::{Link, Tools, blocking, lock, write};
use crate::{Error, Surroundings};

const LIMIT_VARIABLE: &str = "LANEWORK_HISTORY_MB";
const DEFAULT_LIMIT_MB: u64 = 512;

/// The new bytes that one snapshot may store. At zero, none is taken.
pub(super) struct Allowance(AtomicU64);

impl Allowance {
    pub(super) fn new(around: &Surroundings) -> Result<Allowance, Error> {
        let megabytes = around
            .var(LIMIT_VARIABLE)
            .map_or(Some(DEFAULT_LIMIT_MB), |text| text.to_str()?.trim().parse().ok());
        let megabytes = megabytes.ok_or_else(|| {
            Error::refused(
                format!("{LIMIT_VARIABLE} is not a whole number"),
                "give it megabytes, or 0 to keep no history",
            )
        })?;
        Ok(Allowance(AtomicU64::new(megabytes.saturating_mul(1 << 20))))
    }
}

#[derive(Clone)]
pub(super) struct Camera {
    tools: Arc<Tools>,
    site: Arc<Site>,
    forced: Arc<[String]>,
    commit: NewCommit,
}

impl Camera {
    pub(super) fn of(
        tools: &Arc<Tools>,
        state: &State,
        node: &Node,
        action: &Action,
    ) -> Option<Camera> {
        if !state.wants_snapshots(node, action) {
            return None;
        }
        let own = match state.step(node).map(|step| &step.kind) {
            Some(StepKind::Write(step)) => state.render(node, &step.path).ok(),
            _ => None,
        };
        let own = own.and_then(|path| write::confine(&tools.work_dir(state, node), &path).ok());
        Some(Camera {
            tools: tools.clone(),
            site: Arc::new(Site::of(tools, state, node)),
            forced: state.written().iter().cloned().chain(own).collect(),
            commit: NewCommit {
                reference: format!("refs/lanework/edits/{}", node.id),
                parent: None,
                message: format!("The files around {}\n", node.label),
            },
        })
    }

    pub(super) async fn take(&self, side: Side, link: &Link) {
        let (camera, allowance) = (self.clone(), &self.tools.snapshot_allowance.0);
        let bytes = allowance.load(Ordering::Relaxed);
        if bytes == 0 {
            return;
        }
        let taken = blocking(move || {
            let Camera { tools, site, forced, commit } = camera;
            let take = |store: &mut lanework_git::Store| {
                store.snapshot_with(site.place(), &tools.not_work, &forced, &commit)
            };
            Ok(lock(&tools.store).within(bytes, take)?)
        });
        let why = match taken.await {
            Ok(commit) => {
                let commit = commit.to_string();
                return link.report(Event::Snapshot { node: link.node, side, commit }).await;
            }
            Err(Error::Git(lanework_git::Error::TooMuch)) => {
                format!("they are over {} MB, which {LIMIT_VARIABLE} raises", bytes >> 20)
            }
            // The step says so itself, and the other places still have their history.
            Err(Error::Git(lanework_git::Error::NotACopy { .. })) => return,
            Err(error) => error.to_string(),
        };
        if allowance.swap(0, Ordering::Relaxed) > 0 {
            let text = format!(
                "no history of the files is kept, so a rollback cannot restore them: {why}"
            );
            link.show(Activity::Notice { text }).await;
        }
    }
}
