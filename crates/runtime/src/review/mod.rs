//! The blind reviewer on its own. It is an ordinary run of readers, kept apart from the user's runs so
//! that a hook's review never becomes the run that `status` shows.

mod change;
mod verdict;

use std::path::{Path, PathBuf};

use lanework_engine::{Ending, Halt, State};
use lanework_lanes::Repo;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use self::change::Change;
pub use self::change::{MAX_DIFF_CHARS, Subject};
pub use self::verdict::{PanelFinding, Panelist, Reviewed, Verdict};
use crate::{Error, Flags, Opened, Placement, Request, Runner, Surroundings, files, home};

const PROMPT: &str = include_str!("../../embedded/review.md");
const FOLDER: &str = "reviews";
const WORKFLOW: &str = "panel.json";

/// The user's state directory, which is `own` unless that is a review's.
pub(crate) fn users_state(own: &Path) -> &Path {
    let reviews = own.parent().filter(|it| it.ends_with(FOLDER) && own.join(WORKFLOW).exists());
    reviews.and_then(Path::parent).unwrap_or(own)
}

pub struct ReviewRequest {
    /// By default HEAD, or the parent of a commit that is the subject.
    pub base: Option<String>,
    pub subject: Subject,
    /// What the change is meant to do.
    pub brief: String,
    /// One reviewer for each, or with none the `reviewer` role's.
    pub models: Vec<String>,
    pub flags: Flags,
}

/// An error means that no reviewer was started.
pub async fn review(
    around: &Surroundings,
    request: ReviewRequest,
    halts: mpsc::UnboundedReceiver<Halt>,
) -> Result<Reviewed, Error> {
    review_through(around, request, async |runner| runner.run(&mut [], halts).await.0).await
}

/// The same, with its one session left to `drive`. The run's folder may be gone once that returns.
pub async fn review_through(
    around: &Surroundings,
    request: ReviewRequest,
    drive: impl AsyncFnOnce(Runner) -> Result<State, Error>,
) -> Result<Reviewed, Error> {
    let repo = Repo::open(&around.cwd, &around.env)?;
    let change = Change::of(&repo, request.base.as_deref(), &request.subject)?;
    let home = around.home()?;
    home.create()?;
    let folder = home.root().join(FOLDER).join(home::new_run_id());
    let mut apart = Surroundings { cwd: repo.top().to_owned(), env: around.env.clone() };
    apart.env.insert("LANEWORK_HOME".into(), folder.clone().into());

    let run = async {
        let workflow = write_workflow(&folder, &request.models)?;
        let mut flags = Flags { unattended: true, ..request.flags };
        flags.overrides.inputs = change.inputs(&request.brief);
        let request = Request { workflow, data: None, flags, placement: Placement::default() };
        let Opened::Ready(runner, _) = crate::start(&apart, request).await? else {
            return Err(Error::refused("this review has been made already", "try again"));
        };
        let transcripts = runner.dir().own().join("calls");
        drive(*runner).await.map(|state| (state, transcripts))
    };
    let reviewed = run.await.map(|(state, transcripts)| {
        let mut reviewed = Reviewed::of(&state, &repo, &change);
        reviewed.transcripts =
            reviewed.error.is_some().then_some(transcripts).filter(|it| it.exists());
        if let Some(&Ending::Halted(Halt::Signal(signal))) = state.ending() {
            reviewed.signal = Some(signal);
        }
        reviewed
    });
    if !reviewed.as_ref().is_ok_and(|reviewed| reviewed.transcripts.is_some()) {
        // One that will not go costs only space.
        let _ = files::remove(&folder);
    }
    reviewed
}

/// A reviewer that fails is retried once, and then leaves the others to finish.
fn write_workflow(folder: &Path, models: &[String]) -> Result<PathBuf, Error> {
    let seats = models.iter().map(Some).chain(models.is_empty().then_some(None));
    let seat = |(index, model): (usize, Option<&String>)| {
        let mut reviewer = json!({
            "id": format!("reviewer_{index}"), "role": "reviewer", "agent": { "file": "review.md" },
            "access": "read", "at": "{{ inputs.head }}", "result": lanework_workflow::review_schema(),
            "onFailure": "retry", "retryConfig": { "maxAttempts": 1 },
        });
        model.into_iter().for_each(|model| reviewer["model"] = json!(model));
        json!({ "id": format!("seat_{index}"), "onFailure": "ignore", "steps": [reviewer] })
    };
    let inputs: Value =
        Change::INPUTS.into_iter().map(|name| (name, json!({ "default": "" }))).collect();
    let workflow = json!({
        "name": "review",
        "inputs": inputs,
        "steps": [{ "id": "panel", "parallel": seats.enumerate().map(seat).collect::<Value>() }],
    });
    files::create_dir(folder)?;
    files::write_atomically(&folder.join("review.md"), PROMPT.as_bytes())?;
    let path = folder.join(WORKFLOW);
    files::write_atomically(&path, format!("{workflow:#}\n").as_bytes())?;
    Ok(path)
}
