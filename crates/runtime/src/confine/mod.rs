//! What each agent and command may write and read. `docs/sandbox.md` is the policy in words.

mod blind;
mod checkout;
mod guards;
mod means;
mod places;
mod stray;
mod survey;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanework_agents::{Call, Continue};
use lanework_engine::NodeId;
use lanework_process::{Access, Sandbox};
use lanework_workflow::{Loaded, SandboxSettings, StepKind};

pub(crate) use self::blind::Blindness;
use self::checkout::Checkout;
use self::guards::Needs;
pub(crate) use self::means::Means;
pub use self::means::probe_sandbox;
use self::places::Places;
use self::stray::Watches;
use crate::execution::resolve;
use crate::{Error, Home, Launch, RunDir, Surroundings, files, review};

/// Whose words a command is.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Duty {
    /// A `run` step, a rig or an output's command.
    Workflow,
    /// A gate, a check or a set-up command, which run a builder's code.
    #[default]
    Trial,
    Review,
    /// The question to hosted CI, which is asked from the user's checkout and with their login.
    Errand,
}

/// One session's policy.
pub(crate) struct Confinement {
    means: Means,
    settings: SandboxSettings,
    places: Places,
    /// The variables that the workflow asks for by name, and those that the overlay sets.
    wanted: BTreeSet<String>,
    dir: RunDir,
    state_folder: PathBuf,
    workspace: PathBuf,
    here: bool,
    checkout: Checkout,
    data: PathBuf,
    /// The run moves a branch only by landings, so no agent may.
    lands: bool,
    watches: Arc<Watches>,
}

impl Confinement {
    pub(crate) fn new(
        means: Means,
        around: &Surroundings,
        dir: &RunDir,
        launch: &Launch,
        loaded: &Loaded,
    ) -> Result<Confinement, Error> {
        let lands = loaded.workflow.all_steps().any(|step| matches!(step.kind, StepKind::Tasks(_)));
        let (settings, required) = (&loaded.settings.sandbox, &loaded.required_env);
        Confinement::with(means, around, dir, launch, settings, required, lands)
    }

    /// For a machine that has no workflow to ask.
    pub(crate) fn with(
        means: Means,
        around: &Surroundings,
        dir: &RunDir,
        launch: &Launch,
        settings: &SandboxSettings,
        required_env: &[String],
        lands: bool,
    ) -> Result<Confinement, Error> {
        let overlay = lanework_workflow::overlay(&around.environment(&launch.cwd).vars);
        let overlay = overlay.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let overlay: BTreeMap<String, String> = overlay.collect();
        let places = Places::new(around).with(&overlay);
        let state_folder = resolve(review::users_state(around.home()?.root()));
        let checkout = Checkout::around(&launch.cwd);
        let watches = Watches::new(
            &means,
            &places,
            &settings.lifted,
            &checkout,
            &launch.data,
            [&state_folder, dir.root()],
        );
        if matches!(means, Means::Sandbox(_)) && !dir.blank_file().is_file() {
            files::write_atomically(&dir.blank_file(), b"")?;
        }
        Ok(Confinement {
            means,
            settings: settings.clone(),
            wanted: overlay.into_keys().chain(required_env.iter().cloned()).collect(),
            dir: dir.clone(),
            state_folder,
            workspace: launch.workspace(dir),
            here: launch.here,
            data: launch.data.clone(),
            lands,
            watches: Arc::new(watches),
            checkout,
            places,
        })
    }

    /// What the user should know of it. Nothing, when all is as the documentation says.
    pub(crate) fn notes(&self) -> Vec<String> {
        let listed =
            |paths: &[PathBuf]| Vec::from_iter(paths.iter().map(|it| it.display().to_string()));
        let SandboxSettings { lifted, writable, hidden } = &self.settings;
        match &self.means {
            Means::Off => Vec::new(),
            Means::Missing(why) => vec![format!(
                "there is no sandbox, because {why}. Agents can do all that you can; a stray write to your checkout is reported (--sandbox off silences this)"
            )],
            Means::Sandbox(_) => {
                let allowed =
                    lifted.iter().map(|guard| guard.name().to_owned()).chain(listed(writable));
                let open = [&self.checkout.top, &self.data]
                    .into_iter()
                    .filter(|it| !self.here && self.places.must_stay_open(it));
                let open = Vec::from_iter(BTreeSet::from_iter(open.cloned()));
                [
                    ("your settings let the sandbox reach", allowed.collect()),
                    ("the settings also hide", listed(hidden)),
                    (
                        "the sandbox leaves writable what holds your home or temporary folder:",
                        listed(&open),
                    ),
                ]
                .into_iter()
                .filter(|(_, names)| !names.is_empty())
                .map(|(words, names)| format!("{words} {}", names.join(", ")))
                .collect()
            }
        }
    }

    /// The run's data, for an agent whose `work_dir` offers it.
    pub(crate) fn linked_data(&self, work_dir: &Path) -> Option<PathBuf> {
        let is_offered = !self.here && work_dir.join(lanework_workflow::DATA_FOLDER).exists();
        is_offered.then(|| self.data.clone())
    }

    /// Sets what the agent of `node`, which `harness` runs, is confined by.
    pub(crate) fn apply(
        &self,
        call: &mut Call,
        harness: &str,
        apart: Option<&Path>,
        node: NodeId,
        blindness: Blindness,
    ) -> Result<(), Error> {
        let Means::Sandbox(bare) = &self.means else { return Ok(()) };
        let places = self.places.with(&call.env);
        let mut sandbox = self.around(bare, apart, blindness != Blindness::None);
        sandbox.rule(&call.dir, Access::Writable);
        if blindness == Blindness::Full {
            let is_resumed = matches!(call.conversation, Continue::Resume(_));
            let own = self.dir.private_conversations().join(node.to_string());
            blind::divert_conversations(&mut sandbox, &places, harness, &own, is_resumed)?;
        }
        let needs = Needs::of_agent(harness, &call.model.provider, &places);
        call.sandbox = Some(self.guarded(sandbox, &places, &needs, &call.env));
        Ok(())
    }

    /// What a command is confined by. `env` is its own variables.
    pub(crate) fn command(
        &self,
        duty: Duty,
        apart: Option<&Path>,
        env: &BTreeMap<String, String>,
    ) -> Option<Arc<Sandbox>> {
        let Means::Sandbox(bare) = &self.means else { return None };
        if duty == Duty::Errand || self.is_users_own(apart) {
            return None;
        }
        let mut sandbox = self.around(bare, apart, duty == Duty::Review);
        if duty == Duty::Review {
            blind::hide_conversations(&mut sandbox, &self.places);
        }
        Some(self.guarded(sandbox, &self.places, &Needs::of_command(duty), env))
    }

    /// The user's own commands, in their own checkout, may push and deploy as they would by hand.
    fn is_users_own(&self, apart: Option<&Path>) -> bool {
        self.here && apart.is_none()
    }

    /// Shuts a program out of all the work but the lane or copy that it has `apart`, or else the workspace.
    fn around(&self, bare: &Sandbox, apart: Option<&Path>, is_blind: bool) -> Sandbox {
        let mut sandbox = bare.clone();
        let theirs = self.checkout.work_trees().chain([&*self.data]);
        for path in theirs.filter(|path| !self.places.must_stay_open(path)) {
            sandbox.rule(path, Access::ReadOnly);
        }
        self.checkout.git_paths().for_each(|path| sandbox.rule(path, Access::ReadOnly));
        for folder in [&self.state_folder, self.dir.root()] {
            if !self.places.must_stay_open(folder) {
                sandbox.rule(folder, if is_blind { Access::Hidden } else { Access::ReadOnly });
            }
        }
        let recipients = Home::at(self.state_folder.clone()).recipients();
        if recipients.is_dir() {
            sandbox.rule(recipients, Access::Hidden);
        }
        if !self.here {
            sandbox.rule(&self.workspace, Access::ReadOnly);
        }
        sandbox.rule(self.dir.logs(), Access::ReadOnly);
        sandbox.rule(self.dir.archives(), Access::ReadOnly);
        self.places.open_folders().for_each(|folder| sandbox.rule(folder, Access::Writable));
        match apart {
            Some(top) => sandbox.rule(top, Access::Writable),
            None if self.here => self.checkout.open(&mut sandbox, &self.workspace, !self.lands),
            None => sandbox.rule(&self.workspace, Access::Writable),
        }
        sandbox
    }

    /// Shuts it out of the user's credentials, and then does as the settings say.
    fn guarded(
        &self,
        mut sandbox: Sandbox,
        places: &Places,
        needs: &Needs,
        own_env: &BTreeMap<String, String>,
    ) -> Arc<Sandbox> {
        let SandboxSettings { lifted, writable, hidden } = &self.settings;
        let hide = |path: &Path| match path.is_file() {
            // Tools that put up with an empty file often fail on one that they may not open.
            true => Access::Masked(self.dir.blank_file()),
            false => Access::Hidden,
        };
        let guards = guards::in_force(places, lifted, needs);
        for path in
            guards.read_only.iter().filter(|path| !hidden.iter().any(|it| path.starts_with(it)))
        {
            sandbox.rule(path, Access::ReadOnly);
        }
        guards.hidden.iter().for_each(|path| sandbox.rule(path, hide(path)));
        writable.iter().for_each(|path| sandbox.rule(path, Access::Writable));
        hidden.iter().for_each(|path| sandbox.rule(path, hide(path)));
        for name in guards.variables {
            if !own_env.contains_key(name) && !self.wanted.contains(name) {
                sandbox.variable(name, None);
            }
        }
        Arc::new(sandbox)
    }
}
