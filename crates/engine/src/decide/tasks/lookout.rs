//! Keeps an eye on the source of the tasks, and on hosted CI.

use crate::decide::Plan;
use crate::tasks::{CiVerdict, Health, Job, Phase, Shift, ShiftMove};
use crate::{Halt, Node};

/// While there is other work, the source is read this often.
const SURVEY_MS: u64 = 15_000;
const REMOTE_SURVEY_MS: u64 = 120_000;
/// CI is asked at once, and then after as long again as it has had so far, within these bounds.
const POLL_MS: (u64, u64) = (2_000, 60_000);

impl Plan<'_> {
    pub(super) fn advance_lookout(&mut self, node: &Node, shift: &Shift) {
        let state = self.state;
        let now_ms = state.now.clock_ms;
        if state.halt > Some(Halt::Drain) {
            return;
        }
        let is_late = state.out_of_time(node).is_some();
        let patience_ms = shift.terms.ci.as_ref().map_or(0, |ci| ci.patience_ms);
        for pushed in shift.open_pushes() {
            let commit = || pushed.commit.clone();
            if is_late && shift.closing.is_some() && pushed.verdict == CiVerdict::Pending {
                return self.move_shift(node, ShiftMove::GaveUpOn(commit()));
            } else if is_late {
                continue;
            }
            let Some(polled_ms) = pushed.polled_ms else {
                return self.start_job(node, Job::Poll { commit: commit() });
            };
            let waited_ms = polled_ms.saturating_sub(pushed.since_ms);
            let due_ms = polled_ms + waited_ms.clamp(POLL_MS.0, POLL_MS.1);
            match pushed.verdict {
                CiVerdict::Green | CiVerdict::Red => {}
                _ if waited_ms >= patience_ms => {
                    return self.move_shift(node, ShiftMove::GaveUpOn(commit()));
                }
                _ if now_ms >= due_ms => {
                    return self.start_job(node, Job::Poll { commit: commit() });
                }
                _ if state.halt.is_none() => self.wake_at(due_ms),
                _ => {}
            }
        }

        let owner = state.scope(node);
        let composes = shift.batch.is_none() && shift.health == Health::Green;
        let is_moving = |member: &Node| {
            member.task.as_deref().is_some_and(|task| {
                task.phase.is_under_way() || (task.phase == Phase::Queued && composes)
            })
        };
        let is_running = state.flights().next().is_some();
        let stays_up = is_running
            || (state.session.waits && state.members(owner).any(|it| it.open_question().is_some()));
        let due_ms = shift.surveyed_ms.unwrap_or_default()
            + if shift.terms.github_label.is_some() { REMOTE_SURVEY_MS } else { SURVEY_MS };
        // The last look before the shift ends or stops.
        let is_last = shift.stale
            && !is_running
            && self.effects.is_empty()
            && !state.members(owner).any(is_moving);
        if is_last || (stays_up && now_ms >= due_ms) {
            self.start_job(node, Job::Survey);
        } else if stays_up {
            self.soft_wake_ms = Some(due_ms);
        }
    }
}
