//! The thread that reads the run, and says when what is on the screen has changed.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use lanework_runtime::{Error, Surroundings};
use lanework_views::narration::Weight;
use lanework_views::{
    Asked, Board, BoardQuery, Diff, EventPage, EventQuery, Graph, GraphQuery, LogPage, LogQuery,
    Overview, RunList, RunQuery, RunView, StepDetail, TaskDetail, Transcript, TranscriptQuery,
};
use tokio::sync::mpsc;

use super::place::{Part, Place};

const WHILE_LIVE: Duration = Duration::from_millis(200);
const AT_REST: Duration = Duration::from_secs(1);
/// Of tasks in one state, of lines of the log, or of entries of a transcript.
pub const PAGE: usize = 500;

#[derive(Clone, PartialEq, Eq)]
pub struct Want {
    pub run: String,
    pub place: Place,
    pub in_detail: bool,
}

pub enum News {
    Overview(Box<Overview>),
    Content(Want, Box<Content>),
}

pub enum Content {
    Board(Board),
    Graph(Box<Graph>),
    Log(EventPage),
    Runs(RunList),
    Task(Box<TaskDetail>),
    Step(Box<StepDetail>, StepPart),
    Output(LogPage),
    /// Why there is none.
    Trouble(String),
}

/// What a step's page needs beyond its detail.
pub enum StepPart {
    Result,
    Prompt,
    Transcript(Transcript),
    Diff(Diff),
}

pub struct Feed {
    wanted: Option<Want>,
    wants: Sender<Want>,
    news: mpsc::UnboundedReceiver<News>,
}

impl Feed {
    /// Nothing waits for the thread, so a long fold never delays the exit.
    pub fn start(around: Surroundings) -> Feed {
        let ((wants, asked), (tell, news)) =
            (std::sync::mpsc::channel(), mpsc::unbounded_channel());
        std::thread::spawn(move || Reader { around, tell, open: None }.serve(&asked));
        Feed { wanted: None, wants, news }
    }

    pub fn want(&mut self, want: Want) {
        if self.wanted.as_ref() != Some(&want) {
            let _ = self.wants.send(self.wanted.insert(want).clone());
        }
    }

    pub async fn next(&mut self) -> Option<News> {
        self.news.recv().await
    }
}

struct Reader {
    around: Surroundings,
    tell: mpsc::UnboundedSender<News>,
    /// A run's id, and its view.
    open: Option<(String, RunView)>,
}

impl Reader {
    fn serve(mut self, wants: &Receiver<Want>) {
        let Ok(mut want) = wants.recv() else { return };
        let mut is_new = true;
        loop {
            let (began, was_open) = (Instant::now(), self.open.is_some());
            let read = self.read(&want, is_new);
            // Other runs are listed even when this one cannot be read.
            let content = match &want.place {
                Place::Runs { before } => self.runs(before.clone()).map(Some),
                _ => read,
            };
            let content = content.unwrap_or_else(|error| Some(Content::Trouble(error.in_full())));
            if let Some(content) = content {
                let _ = self.tell.send(News::Content(want.clone(), Box::new(content)));
            }
            let is_live = self.open.as_ref().is_some_and(|(_, view)| view.is_live());
            // A page that is dear to make, such as a large diff, is made less often.
            let rest = if was_open || !is_live { began.elapsed() * 4 } else { Duration::ZERO };
            match wants.recv_timeout(rest.max(if is_live { WHILE_LIVE } else { AT_REST })) {
                Ok(next) => (want, is_new) = (wants.try_iter().last().unwrap_or(next), true),
                Err(RecvTimeoutError::Timeout) => is_new = false,
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    /// Sends the overview if it has changed. `None` if the page is as it was.
    fn read(&mut self, want: &Want, is_new: bool) -> Result<Option<Content>, Error> {
        let (has_changed, view) = match self.open.take().filter(|(run, _)| *run == want.run) {
            Some((_, mut view)) => (view.refresh()?, view),
            None => {
                let (_, dir) = self.around.home()?.find(Some(&want.run), &self.around.cwd)?;
                // The stored overview is drawn while the journal is folded. A retry leaves the trouble in sight.
                if is_new {
                    let _ = self.tell.send(News::Overview(Box::new(Overview::read(&dir)?)));
                }
                (true, RunView::open(&dir)?)
            }
        };
        let (_, view) = self.open.insert((want.run.clone(), view));
        if has_changed {
            let _ = self.tell.send(News::Overview(Box::new(view.overview())));
        }
        // A command's log grows without any record.
        let may_grow = view.is_live() && matches!(want.place, Place::Output { .. });
        if has_changed || is_new || may_grow { content(view, &self.around, want) } else { Ok(None) }
    }

    fn runs(&self, before: Option<String>) -> Result<Content, Error> {
        let query = RunQuery { before, ..RunQuery::default() };
        lanework_views::runs(&self.around.home()?, &self.around.cwd, &query).map(Content::Runs)
    }
}

fn content(view: &RunView, around: &Surroundings, want: &Want) -> Result<Option<Content>, Error> {
    let limit = Some(PAGE);
    let transcript = |node, after, newest| -> Result<_, Error> {
        let query = TranscriptQuery { after, limit, newest };
        Ok(view.transcript(node, &query)?.map(StepPart::Transcript))
    };
    let step = |node, part: Option<StepPart>| -> Result<_, Error> {
        Ok(view.step(node)?.zip(part).map(|(step, part)| Content::Step(Box::new(step), part)))
    };
    let found = match want.place {
        Place::Overview | Place::Runs { .. } => return Ok(None),
        Place::Tasks { offset } => {
            Some(Content::Board(view.board(&BoardQuery { state: None, offset, limit })))
        }
        Place::Steps { node, offset } => {
            view.graph(&GraphQuery { node, offset, limit: None }).map(Box::new).map(Content::Graph)
        }
        Place::Log { after } => {
            let weight = (!want.in_detail).then_some(Weight::Activity);
            let (after, newest) = (after.unwrap_or(0), after.is_none());
            let query = EventQuery { after, limit, weight, newest, ..EventQuery::default() };
            Some(Content::Log(view.events(&query)?))
        }
        Place::Task { ref id, .. } => view.task(around, id)?.map(Box::new).map(Content::Task),
        Place::Step { node, part: Part::Transcript } => step(node, transcript(node, 0, true)?)?,
        Place::Transcript { node, after } => step(node, transcript(node, after, false)?)?,
        Place::Step { node, part: Part::Diff } => {
            step(node, view.diff(around, node).map(StepPart::Diff))?
        }
        Place::Step { node, part: Part::Prompt } => step(node, Some(StepPart::Prompt))?,
        Place::Step { node, .. } => step(node, Some(StepPart::Result))?,
        Place::Output { ref log, offset } => {
            let query =
                LogQuery { offset: offset.unwrap_or(0), limit: None, newest: offset.is_none() };
            view.log(log, &query)?.map(Content::Output)
        }
    };
    Ok(found.or_else(|| Some(Content::Trouble("The run does not have this.".into()))))
}

impl Content {
    pub fn question(&self) -> Option<&Asked> {
        match self {
            Content::Task(task) => task.question.as_ref(),
            Content::Step(step, _) => step.question.as_ref(),
            _ => None,
        }
    }
}
