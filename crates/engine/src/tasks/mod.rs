//! What a `tasks` step knows. One run of the step is a [`Shift`], whose node holds a node for each
//! task that has begun, and one for each [`Duty`]. A task's agents are ordinary steps under its node,
//! so budgets, retries and resume need nothing new.

mod job;
mod order;
mod report;
mod shift;
mod task;
mod terms;

pub use job::{
    Candidate, CiVerdict, Composed, Evidence, Job, JobEnd, Piece, Proof, Return, Stage, Survey, Tip,
};
pub use order::in_order;
pub use report::{Finding, FollowUp, Progress, Report, Review};
pub(crate) use shift::GateRecord;
pub use shift::{Batch, Duty, Health, Pushed, Shift, ShiftMove};
pub use task::{Hurdle, Phase, Setback, Task, TaskMove};
pub use terms::{Ci, FrozenCharter, Guidance, Terms, Ticket};
