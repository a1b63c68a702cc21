//! `lanework HANK.json [DATA] [flags]`: Hankweave's own arguments.

mod cleanup;
mod event_log;
mod replay;
mod scaffold;
mod unused;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use clap::parser::ValueSource::CommandLine;
use clap::{Arg, ArgGroup, CommandFactory, FromArgMatches, Parser};
use lanework_runtime::{Card, Error, Request, Surroundings};
use lanework_workflow::Settings;

use crate::args::{StartArgs, SteerArgs};
use crate::commands::run::GoAhead;
use crate::commands::serve::Serve;
use crate::commands::source;
use crate::{Exit, commands, show};

const SOCKET: &str = "Socket";
const INSTEAD: &str = "Instead of a run";

/// Runs a hank, taking the arguments that Hankweave takes.
#[derive(Parser)]
#[command(name = "lanework", version, args_override_self = true, group = ArgGroup::new("instead"))]
pub struct HankweaveForm {
    /// The hank and then the data. Alone, a .json file, a bundle or a git URL is the hank, and anything else the data
    #[arg(value_name = "HANK] [DATA", num_args = 0..=2)]
    paths: Vec<PathBuf>,
    /// The hank, or a folder that holds hank.json
    #[arg(long, value_name = "PATH")]
    config: Option<PathBuf>,
    /// The file or folder that agents are given
    #[arg(long, value_name = "PATH")]
    data: Option<PathBuf>,
    #[command(flatten)]
    start: StartArgs,

    /// The socket's port on this machine [default: any that is free]
    #[arg(short, long, value_name = "N", help_heading = SOCKET)]
    port: Option<u16>,
    /// Wait for commands on the socket, and stay up at the end
    #[arg(long, help_heading = SOCKET)]
    no_autostart: bool,
    /// Drop a client that is silent for this long [default: 0, for never]
    #[arg(long, value_name = "SECONDS", help_heading = SOCKET)]
    idle_timeout: Option<u8>,

    /// Check the hank and its agent
    #[arg(short, long, group = "instead", help_heading = INSTEAD)]
    validate: bool,
    /// Write a small hank to begin from, in the current directory
    #[arg(long, group = "instead", help_heading = INSTEAD)]
    init: bool,
    /// Delete the latest execution on this data
    #[arg(long, group = "instead", help_heading = INSTEAD)]
    cleanup: bool,
    /// Watch a live run through its socket
    #[arg(long, group = "instead", help_heading = INSTEAD)]
    attach: bool,
    /// Play an execution again, calling no model
    #[arg(long, value_name = "DIR", group = "instead", help_heading = INSTEAD)]
    #[arg(conflicts_with_all = ["execution", "agent", "rehearse", "detach"])]
    replay: Option<PathBuf>,
    /// Compress an execution's event log
    #[arg(long, value_name = "DIR", group = "instead", help_heading = INSTEAD)]
    diet_journal: Option<PathBuf>,
    /// Make its event log plain text again
    #[arg(long, value_name = "DIR", group = "instead", help_heading = INSTEAD)]
    restore_journal: Option<PathBuf>,

    #[arg(long, hide = true)]
    ignore_data_mismatch: bool,
    #[arg(long, hide = true)]
    proxy: bool,
    #[arg(long, hide = true)]
    without_proxy: bool,
    /// The long name of each argument on the command line.
    #[arg(skip)]
    given: Vec<String>,
}

pub async fn carry_out(around: &Surroundings, mut form: HankweaveForm) -> Result<Exit, Error> {
    form.notes().iter().for_each(|note| show::note(note));
    form.start.force |= form.ignore_data_mismatch && !form.start.start_new;
    if form.init {
        return scaffold::write(around);
    } else if let Some(execution) = &form.diet_journal {
        return event_log::compress(around, execution).await;
    } else if let Some(execution) = &form.restore_journal {
        return event_log::restore(around, execution).await;
    } else if form.attach {
        return commands::attach::attach(around, form.port, form.start.execution.as_deref()).await;
    }

    let (hank, data) = form.hank_and_data()?;
    let is_named = hank.is_some();
    let beside_data = data.as_ref().map(|data| data.join("hank.json")).filter(|it| it.is_file());
    let hank = hank.or(beside_data).unwrap_or_else(|| "hank.json".into());
    if !is_named && !form.cleanup && form.replay.is_none() && !around.cwd.join(&hank).exists() {
        refuse_native(around, data.as_deref().unwrap_or(Path::new(".")))?;
    }
    let mut request = form.start.request(around, hank, data)?;
    let settings = lanework_workflow::hank_settings(&around.environment(&around.cwd));
    form.start.steer.serve = Some(Serve {
        port: form.port.or(settings.port),
        autostart: if form.no_autostart { Some(false) } else { settings.autostart },
        idle_timeout: form.idle_timeout.or(settings.socket_idle_seconds),
    });
    let steer = &form.start.steer;
    if form.cleanup {
        cleanup::remove_latest(around, request, is_named, steer).await
    } else if let Some(execution) = &form.replay {
        replay::play(around, execution, request, is_named, steer).await
    } else if form.validate {
        source::to_inspect(around, &mut request)?;
        commands::check::validate(around, &request).await
    } else if source::to_run(around, &mut request, steer)? {
        let exit = run(around, request.clone(), steer).await?;
        if settings.diet_on_finalize && !steer.detach {
            // The run's own outcome is what the exit code tells.
            let compressed = event_log::compress_after(around, &request).await;
            compressed.err().iter().for_each(|error| show::note(&error.in_full()));
        }
        Ok(exit)
    } else {
        Ok(Exit::NeedsAPerson)
    }
}

/// A lone path is data here, though its author may have meant a workflow and left out `run`.
fn refuse_native(around: &Surroundings, path: &Path) -> Result<(), Error> {
    let file = lanework_workflow::locate(&around.cwd, path);
    let is_yaml = |it: &OsStr| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml");
    if file.extension().is_some_and(is_yaml) && around.cwd.join(&file).is_file() {
        let fix = format!("to run {}, use `lanework run`", show::path(&file));
        return Err(Error::refused("no command is named, and there is no hank.json", fix));
    }
    Ok(())
}

/// Names the settings that only this form acts on, for a hank that another command runs.
pub fn note_unused(settings: &Settings) {
    let set = [
        ("`port`", settings.port.is_some()),
        ("`autostart`", settings.autostart == Some(false)),
        ("`idleTimeout`", settings.socket_idle_seconds.is_some()),
        ("`dietOnFinalize`", settings.diet_on_finalize),
    ];
    for (key, _) in set.iter().filter(|(_, is_set)| *is_set) {
        show::note(&format!("{key} has no effect on this command, only on `lanework HANK.json`"));
    }
}

async fn run(around: &Surroundings, request: Request, steer: &SteerArgs) -> Result<Exit, Error> {
    commands::run::start(around, request, steer, &Default::default(), GoAhead::Given).await
}

impl HankweaveForm {
    pub fn read(args: Vec<OsString>) -> Result<HankweaveForm, clap::Error> {
        let matches = HankweaveForm::command().try_get_matches_from(args)?;
        let is_given =
            |arg: &&Arg| matches.value_source(arg.get_id().as_str()) == Some(CommandLine);
        let name = |arg: &Arg| arg.get_long().map_or(unused::PATH.into(), |it| format!("--{it}"));
        let given = HankweaveForm::command().get_arguments().filter(is_given).map(name).collect();
        Ok(HankweaveForm { given, ..HankweaveForm::from_arg_matches(&matches)? })
    }

    fn hank_and_data(&self) -> Result<(Option<PathBuf>, Option<PathBuf>), Error> {
        let (hank, data) = self.positionals().ok_or_else(|| {
            Error::refused("there are more than two paths", "give the hank and then the data")
        })?;
        let data = data.or(self.data.as_ref());
        if data.is_some_and(|data| source::url(data).is_some()) {
            return Err(Error::refused("the data is a URL", "give the hank and then the data"));
        }
        Ok((hank.or(self.config.as_ref()).cloned(), data.cloned()))
    }

    fn positionals(&self) -> Option<(Option<&PathBuf>, Option<&PathBuf>)> {
        match &self.paths[..] {
            [] => Some((None, None)),
            [hank] if names_a_hank(hank) => Some((Some(hank), None)),
            [data] => Some((None, Some(data))),
            [hank, data] => Some((Some(hank), Some(data))),
            _ => None,
        }
    }
}

/// Whether the run on `card` is of the workflow that `request` names, which may be gone by now.
fn is_run_of(card: &Card, around: &Surroundings, request: &Request) -> bool {
    let file = around.cwd.join(lanework_workflow::locate(&around.cwd, &request.workflow));
    let folder = file.parent().and_then(|folder| folder.canonicalize().ok());
    card.workflow.file_name() == file.file_name() && card.workflow.parent() == folder.as_deref()
}

fn names_a_hank(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
        || lanework_bundles::is_bundle(path)
        || source::url(path).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::pack::PackArgs;

    #[test]
    fn the_page_for_hankweaves_users_has_every_flag() {
        let page = include_str!("../../../../docs/hankweave.md");
        let mut form = HankweaveForm::command();
        form.build();
        let pack = <PackArgs as clap::Args>::augment_args(clap::Command::new("pack"));
        for arg in form.get_arguments().chain(pack.get_arguments()) {
            let longs =
                arg.get_long().into_iter().chain(arg.get_all_aliases().into_iter().flatten());
            let short = arg.get_short().map(|short| format!("`-{short}`"));
            // Lanework gives `--detached` to itself.
            let longs = longs.filter(|long| *long != "detached").map(|long| format!("`--{long}`"));
            for flag in longs.chain(short) {
                assert!(page.contains(&flag), "docs/hankweave.md lacks {flag}");
            }
        }
    }
}
