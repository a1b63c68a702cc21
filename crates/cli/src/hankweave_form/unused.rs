//! The arguments that were given and change nothing, so that none is ignored silently.

use super::HankweaveForm;

/// What is done instead of a run, and which arguments that has a use for.
const MODES: [(&str, Uses); 7] = [
    ("--init", Uses::Only("")),
    ("--diet-journal", Uses::Only("")),
    ("--restore-journal", Uses::Only("")),
    ("--attach", Uses::Only("--port --execution")),
    ("--cleanup", Uses::Only("PATH --config --data --input --execution --rehearse")),
    (
        "--validate",
        Uses::AllBut(
            "--execution --start-new --force --no-wipe --copy --overwrite-output --rerun-stale \
             --keep-stale --port --no-autostart --idle-timeout --detach",
        ),
    ),
    (
        "--replay",
        Uses::AllBut(
            "--start-new --force --no-wipe --copy --overwrite-output --rerun-stale --keep-stale \
             --ignore-rig-failures --anthropic-base-url",
        ),
    ),
];
/// These are obeyed by asking nothing, or have a note of their own.
const ALWAYS_HEEDED: &str =
    "--headless --unattended --yes --proxy --without-proxy --ignore-data-mismatch";
/// Stands for the positionals among the flags.
pub(super) const PATH: &str = "PATH";

enum Uses {
    Only(&'static str),
    AllBut(&'static str),
}

impl HankweaveForm {
    pub(super) fn notes(&self) -> Vec<String> {
        let (hank, data) = self.positionals().unwrap_or_default();
        let notes = [
            (self.proxy, "--proxy has no effect: agents talk to their provider directly"),
            (self.without_proxy, "--without-proxy has no effect: there is never a proxy"),
            (self.ignore_data_mismatch, "--ignore-data-mismatch is an old name for --force"),
            (hank.and(self.config.as_ref()).is_some(), "--config has no effect: a hank is named"),
            (data.and(self.data.as_ref()).is_some(), "--data has no effect: other data is named"),
        ];
        let notes = notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.to_owned());
        notes.chain(self.unused_by_its_mode()).collect()
    }

    fn unused_by_its_mode(&self) -> Option<String> {
        let (mode, uses) = MODES.iter().find(|(mode, _)| self.given.iter().any(|it| it == mode))?;
        let has = |list: &str, name: &str| list.split(' ').any(|it| it == name);
        let is_used = |name: &str| match uses {
            _ if name == *mode || has(ALWAYS_HEEDED, name) => true,
            Uses::Only(list) => has(list, name),
            Uses::AllBut(list) => !has(list, name),
        };
        let unused = self.given.iter().map(String::as_str).filter(|name| !is_used(name));
        // A path may be a URL with a password in it, so it is not repeated.
        let unused = Vec::from_iter(unused.map(|name| if name == PATH { "a path" } else { name }));
        (!unused.is_empty()).then(|| format!("{mode} has no use for {}", unused.join(", ")))
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_listed_flag_exists() {
        let form = HankweaveForm::command();
        let lists = MODES.iter().flat_map(|(mode, Uses::Only(it) | Uses::AllBut(it))| [mode, it]);
        let names = lists.chain([&ALWAYS_HEEDED]).flat_map(|list| list.split_whitespace());
        for name in names.filter(|name| *name != PATH) {
            let long = name.strip_prefix("--").unwrap();
            assert!(form.get_arguments().any(|arg| arg.get_long() == Some(long)), "{name}");
        }
    }
}
