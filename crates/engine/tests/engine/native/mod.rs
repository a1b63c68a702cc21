//! Native workflows, read by the real loader, in a world with private copies and a person.

mod books;
mod disk;
mod generate;
mod limits;
mod recovery;
mod seeded;
mod templates;
mod world;

use std::path::Path;

use lanework_workflow::{Environment, Overrides, Requirements, Workflow};

use self::world::{Play, World};

/// The workflow in the first of `files`, which may use the others as `1.yaml`, `2.yaml` and so on.
pub fn load(files: &[impl AsRef<str>]) -> Workflow {
    let folder = tempfile::tempdir().unwrap();
    for (number, text) in files.iter().enumerate() {
        std::fs::write(folder.path().join(format!("{number}.yaml")), text.as_ref()).unwrap();
    }
    let env = Environment { cwd: folder.path().into(), vars: Default::default() };
    lanework_workflow::load(Path::new("0.yaml"), &Overrides::default(), &env, Requirements::Warn)
        .unwrap_or_else(|problems| panic!("{problems:?}\nin {}", files[0].as_ref()))
        .workflow
}

/// A world whose programs go by their ids: `bad…` always fails, `flaky…` fails once, and `slow…`
/// takes ten seconds instead of one. An agent spends ten cents a second.
fn world(files: &[&str]) -> World {
    World::new(0, load(files), |cue| Play {
        reports: vec![0.1; if cue.label.starts_with("slow") { 10 } else { 1 }],
        pace_ms: 1000,
        fails: cue.label.starts_with("bad")
            || (cue.label.starts_with("flaky") && cue.failures == 0),
        misanswers: false,
    })
}
