//! `lanework HANK.json [DATA] [flags]`: Hankweave's own arguments.

use std::path::{Path, PathBuf};

use clap::Parser;
use lanework_runtime::{Error, Surroundings};

use crate::args::StartArgs;
use crate::commands::run::GoAhead;
use crate::{Exit, commands, show};

/// Runs a hank, taking the arguments that Hankweave takes.
#[derive(Parser)]
#[command(name = "lanework", version, args_override_self = true)]
pub struct HankweaveForm {
    /// The hank and then the data. Alone, a .json file is the hank and anything else the data
    #[arg(value_name = "HANK] [DATA", num_args = 0..=2)]
    paths: Vec<PathBuf>,
    /// The hank, or a folder that holds hank.json
    #[arg(long, value_name = "PATH")]
    config: Option<PathBuf>,
    /// The file or folder that agents are given
    #[arg(long, value_name = "PATH")]
    data: Option<PathBuf>,
    /// Check the hank and its agent, and run nothing
    #[arg(short, long)]
    validate: bool,
    #[command(flatten)]
    start: StartArgs,

    #[arg(long, hide = true)]
    ignore_data_mismatch: bool,
    #[arg(short, long, hide = true)]
    port: Option<u16>,
    #[arg(long, hide = true)]
    idle_timeout: Option<u8>,
    #[arg(long, hide = true)]
    proxy: bool,
    #[arg(long, hide = true)]
    without_proxy: bool,
    #[arg(long, hide = true)]
    no_autostart: bool,
    #[arg(long, hide = true)]
    attach: bool,
    #[arg(long, hide = true)]
    init: bool,
    #[arg(long, hide = true)]
    cleanup: bool,
    #[arg(long, hide = true)]
    replay: Option<PathBuf>,
    #[arg(long, hide = true)]
    diet_journal: Option<PathBuf>,
    #[arg(long, hide = true)]
    restore_journal: Option<PathBuf>,
}

pub async fn carry_out(around: &Surroundings, mut form: HankweaveForm) -> Result<Exit, Error> {
    form.refuse_what_is_absent()?;
    let without_effect = [
        (form.port.is_some(), "--port has no effect: there is no socket"),
        (form.idle_timeout.is_some(), "--idle-timeout has no effect: there is no socket"),
        (form.proxy, "--proxy has no effect: agents talk to their provider directly"),
        (form.without_proxy, "--without-proxy has no effect: there is never a proxy"),
    ];
    without_effect.into_iter().filter(|(given, _)| *given).for_each(|(_, note)| show::note(note));
    form.start.force |= form.ignore_data_mismatch && !form.start.start_new;

    let (hank, data) = form.hank_and_data()?;
    let request = form.start.request(around, hank, data)?;
    match form.validate {
        true => commands::check::validate(around, &request).await,
        false => {
            commands::run::start(
                around,
                request,
                &form.start.steer,
                &Default::default(),
                GoAhead::Given,
            )
            .await
        }
    }
}

impl HankweaveForm {
    /// Flags that ask for something other than a run, so that running instead would be wrong.
    fn refuse_what_is_absent(&self) -> Result<(), Error> {
        const PLAIN_LOG: &str = "leave it out: events.jsonl is always kept as plain text";
        let absent = [
            (self.no_autostart, "--no-autostart", "leave it out to run at once"),
            (self.attach, "--attach", "use `lanework logs --follow`"),
            (self.init, "--init", "use `lanework init plan-review-update` for a hank to edit"),
            (self.cleanup, "--cleanup", "delete the folder that `lanework status` names"),
            (self.replay.is_some(), "--replay", "use `lanework logs`, or --rehearse with a script"),
            (self.diet_journal.is_some(), "--diet-journal", PLAIN_LOG),
            (self.restore_journal.is_some(), "--restore-journal", PLAIN_LOG),
        ];
        match absent.into_iter().find(|(given, ..)| *given) {
            Some((_, flag, fix)) => {
                Err(Error::refused(format!("{flag} is not in this release"), fix))
            }
            None => Ok(()),
        }
    }

    fn hank_and_data(&self) -> Result<(PathBuf, Option<PathBuf>), Error> {
        let (hank, data) = match &self.paths[..] {
            [] => (None, None),
            [hank] if names_a_hank(hank) => (Some(hank), None),
            [data] => (None, Some(data)),
            [hank, data] => (Some(hank), Some(data)),
            _ => {
                return Err(Error::refused(
                    "there are more than two paths",
                    "give the hank and then the data",
                ));
            }
        };
        let data = data.or(self.data.as_ref()).cloned();
        let beside_data =
            data.as_ref().map(|data| data.join("hank.json")).filter(|file| file.is_file());
        let hank = hank
            .or(self.config.as_ref())
            .cloned()
            .or(beside_data)
            .unwrap_or_else(|| "hank.json".into());
        if is_remote_or_packed(&hank) {
            let problem = format!(
                "{} is remote or packed, and this release runs only local hanks",
                hank.display()
            );
            return Err(Error::refused(problem, "clone or unpack it, and name its hank.json"));
        }
        Ok((hank, data))
    }
}

fn names_a_hank(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
        || is_remote_or_packed(path)
}

fn is_remote_or_packed(path: &Path) -> bool {
    let text = path.to_string_lossy();
    ["http://", "https://", "git@"].iter().any(|start| text.starts_with(start))
        || [".hank", ".tar.zst"].iter().any(|end| text.ends_with(end))
}
