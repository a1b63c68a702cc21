//! The first screen, in a time that does not grow with the run.
//!
//! The runtime stores a [`Digest`] beside the journal as it goes. A reader checks it against the
//! journal's end, and adds what only it can know: whether the run is live, and what the inbox holds.
//! Without a digest that fits, it folds the journal instead.

mod digest;
mod headline;
mod keeper;
mod needs;
mod store;
mod tally;

use std::collections::BTreeMap;

use lanework_engine::NodeId;
use lanework_runtime::{Error, Reader, RunDir};

pub(crate) use self::digest::{Digest, Posed};
pub(crate) use self::headline::{by_model, count_tasks};
pub use self::keeper::OverviewKeeper;
pub(crate) use self::store::mend;
pub(crate) use self::tally::Tally;
use crate::Overview;

/// The answers in the inbox to questions that the journal still has open.
pub(crate) type Answers = BTreeMap<NodeId, String>;

impl Overview {
    pub fn read(dir: &RunDir) -> Result<Overview, Error> {
        // In this order, a run that ends in between is read as ended rather than as crashed.
        let live = dir.is_live();
        let mut reader = Reader::open(dir)?;
        if let Some((digest, behind)) = store::load(dir, &reader) {
            let answers = posted(&reader, digest.open_questions.iter().copied())?;
            if let Some(digest) = digest.with_answers(&answers) {
                return Ok(Overview { behind, ..digest.present(dir, live) });
            }
        }
        let tally = Tally::of(&mut reader)?;
        if !live {
            mend(dir, &reader, &tally);
        }
        let digest = Digest::of(reader.launch()?, reader.state(), &tally, &answers(&reader)?);
        Ok(digest.present(dir, live))
    }
}

pub(crate) fn answers(reader: &Reader) -> Result<Answers, Error> {
    let askers = reader.state().open_nodes().filter(|node| node.open_question().is_some());
    posted(reader, askers.map(|node| (node.id, node.question_number())))
}

fn posted(reader: &Reader, open: impl Iterator<Item = (NodeId, u32)>) -> Result<Answers, Error> {
    let mut answers = Answers::new();
    for (node, number) in open {
        answers.extend(reader.posted_answer(node, number)?.map(|answer| (node, answer)));
    }
    Ok(answers)
}
