//! The only ways in which the screen touches a run.

use lanework_runtime::{Error, Surroundings};
use lanework_views::{Control, Controlled};

pub enum Deed {
    Answer { question: String, answer: String },
    Control(Control),
}

pub struct Outcome {
    /// The run that it was done to.
    pub run: String,
    pub result: Result<Controlled, Error>,
}

impl Deed {
    pub async fn carry_out(self, around: Surroundings, run: String) -> Outcome {
        Outcome { result: self.apply(&around, &run).await, run }
    }

    async fn apply(self, around: &Surroundings, run: &str) -> Result<Controlled, Error> {
        let (card, dir) = around.home()?.find(Some(run), &around.cwd)?;
        match self {
            Deed::Control(order) => lanework_views::control(around, &card, &dir, &order).await,
            Deed::Answer { question, answer } => {
                let post = move || lanework_runtime::answer(&dir, &question, &answer);
                let failed = |cause| Error::refused(format!("cannot answer: {cause}"), "try again");
                let recorded = tokio::task::spawn_blocking(post).await.map_err(failed)??;
                Ok(Controlled { run: card.id, message: format!("Answered: {recorded}") })
            }
        }
    }
}
