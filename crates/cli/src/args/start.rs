//! The arguments of the commands that start or resume a run.

use std::io::Read;
use std::path::{Path, PathBuf};

use clap::{Arg, Args};
use lanework_runtime::{Data, Error, Flags, Placement, Request, Surroundings};

use super::values::assignment;
use super::{RunArg, SteerArgs};
use crate::commands::bundled::Bundle;
use crate::show;

#[derive(Args)]
pub struct RunArgs {
    /// A workflow or a hank, or a folder that holds workflow.yaml or hank.json
    pub workflow: PathBuf,
    /// The file or folder that agents are given; `-` is standard input [default: .]
    pub data: Option<PathBuf>,
    #[command(flatten)]
    pub inputs: SetArg,
    #[command(flatten)]
    pub start: StartArgs,
    #[command(flatten)]
    pub dry: DryRunArgs,
}

#[derive(Args)]
pub struct ResumeArgs {
    #[command(flatten)]
    pub which: RunArg,
    /// List the finished steps that edits have made stale, and start nothing
    #[arg(long, conflicts_with_all = ["detach", "rerun_stale", "keep_stale"])]
    pub dry_run: bool,
    #[command(flatten)]
    pub steer: SteerArgs,
}

#[derive(Args)]
pub struct SetArg {
    /// Give one of the workflow's inputs
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
}

#[derive(Args, Default)]
pub struct DryRunArgs {
    /// Show the tasks and the settings, and start nothing
    #[arg(long, help_heading = "Tasks", conflicts_with = "detach")]
    pub dry_run: bool,
    /// With --dry-run: print JSON
    #[arg(long, help_heading = "Tasks", requires = "dry_run")]
    pub json: bool,
}

/// The flags of a command that runs a bundled workflow.
#[derive(Args)]
pub struct BundledArgs {
    /// Begin a new run even if there is one to resume
    #[arg(short = 'n', long, visible_alias = "new")]
    start_new: bool,
    #[command(flatten)]
    pub steer: SteerArgs,
    #[command(flatten)]
    pub dry: DryRunArgs,
}

impl BundledArgs {
    pub fn request(
        &self,
        around: &Surroundings,
        bundle: &Bundle,
        inputs: impl IntoIterator<Item = (&'static str, Option<String>)>,
    ) -> Result<Request, Error> {
        let mut flags = self.steer.flags(&around.cwd);
        flags.overrides.inputs =
            inputs.into_iter().filter_map(|(input, value)| Some((input.into(), value?))).collect();
        let placement = Placement { start_new: self.start_new, ..Placement::default() };
        Ok(Request { workflow: bundle.unpack(&around.home()?)?, data: None, flags, placement })
    }
}

/// Hides the steering flags for fields that hanks commonly have, and no bundled workflow does.
pub fn hide_hank_flags(arg: Arg) -> Arg {
    let is_for_hanks =
        ["output", "overwrite_output", "ignore_rig_failures"].contains(&arg.get_id().as_str());
    if is_for_hanks { arg.hide(true) } else { arg }
}

#[derive(Args)]
pub struct StartArgs {
    #[command(flatten)]
    pub steer: SteerArgs,
    /// Begin a new run even if there is one to resume
    #[arg(short = 'n', long, visible_alias = "new")]
    pub start_new: bool,
    /// Give this text as the data
    #[arg(short, long, value_name = "TEXT")]
    input: Option<String>,
    /// Copy the data into the workspace instead of linking it
    #[arg(long)]
    copy: bool,
    /// Keep the run in this folder
    #[arg(short, long, value_name = "DIR")]
    pub execution: Option<PathBuf>,
    /// With --execution: go on although the data changed or, with --start-new, set the old run aside
    #[arg(short, long)]
    pub force: bool,
    /// With --start-new --force: leave the old workspace in place
    #[arg(long)]
    no_wipe: bool,
}

impl StartArgs {
    pub fn request(
        &self,
        around: &Surroundings,
        workflow: PathBuf,
        data: Option<PathBuf>,
    ) -> Result<Request, Error> {
        if self.input.is_some() && data.is_some() {
            show::note("the data has no effect: --input is given in its place");
        }
        if self.no_wipe && !(self.execution.is_some() && self.start_new && self.force) {
            show::note("--no-wipe has no effect without --execution, --start-new and --force");
        }
        let data = match (&self.input, data) {
            (Some(text), _) => Some(Data::Input(text.clone())),
            (None, Some(path)) if path == Path::new("-") => {
                if self.steer.detach {
                    let fix = "put the data in a file, or give it with --input";
                    return Err(Error::refused("a detached run has no standard input", fix));
                }
                let mut bytes = Vec::new();
                std::io::stdin()
                    .read_to_end(&mut bytes)
                    .map_err(Error::io("read", Path::new("standard input")))?;
                Some(Data::Stdin(bytes))
            }
            (None, path) => path.map(Data::Path),
        };
        let placement = Placement {
            execution: self.execution.clone(),
            start_new: self.start_new,
            force: self.force,
            keep_workspace: self.no_wipe,
            confirmed: self.steer.yes,
            ..Placement::default()
        };
        Ok(Request {
            workflow,
            data,
            flags: Flags { copy_data: self.copy, ..self.steer.flags(&around.cwd) },
            placement,
        })
    }
}
