//! Runs workflows: the journal, the dispatcher that acts on the engine's decisions, and the views
//! that every face shares. Nothing here prints.
//!
//! A program that embeds this must call [`run_as_keeper_if_asked`] first thing in `main`, because
//! agents are supervised by further copies of the running executable.

mod actions;
mod cautions;
mod confine;
mod data;
mod detached;
mod dispatch;
mod earlier;
mod error;
mod execution;
mod files;
pub mod fleet;
mod history;
mod home;
mod journal;
mod launch;
mod lock;
mod losses;
mod open;
mod opening;
mod preflight;
mod replay;
mod review;
mod run_dir;
mod staffing;
mod status;
mod steer;
mod surroundings;
mod tasks;
mod variables;

pub use actions::sentinels::Translate;
pub use actions::{Line, Receipt, Workshop};
pub use confine::probe_sandbox;
pub use data::Data;
pub use detached::{Detached, detach, this_program};
pub use dispatch::{Helm, Observer, Runner};
pub use earlier::earlier_runs;
pub use error::Error;
pub use execution::Placement;
pub use files::{file_name_for, write_atomically};
pub use history::{
    OnStale, Patch, Point, Reason, Rollback, RolledBack, Snapshots, Stale, StaleStep,
    changes_between, changes_by, changes_of, fork, rollback,
};
pub use home::Home;
pub use journal::{Entry, Reader, Record};
pub use lanework_git::{File, FileChange, FileKind};
pub use lanework_process::{Heap, run_as_keeper_if_asked};
pub use launch::{Flags, FromBundle, Launch, Origin, Sandbox};
pub use open::{Briefing, Opened, Ownership, Request, resume, resume_with, start};
pub use preflight::{Checked, check, default_agent, probe, probe_supervision};
pub use replay::{Replaying, replay};
pub use review::{
    MAX_DIFF_CHARS, PanelFinding, Panelist, ReviewRequest, Reviewed, Subject, Verdict, review,
    review_through,
};
pub use run_dir::{Card, RunDir};
pub use status::{Cost, OpenQuestion, RunState, Status, StepState, StepStatus};
pub use steer::{answer, request_halt};
pub use surroundings::{NOTIFY_VARIABLE, Surroundings, WEBHOOK_VARIABLE};
pub use tasks::{
    Garbage, Kept, Preview, PreviewedShift, PreviewedTask, Sweep, TaskState, TaskStatus,
    collect_garbage, exclude_codex, lint_online, preview,
};
