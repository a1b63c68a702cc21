//! A run's events as a server-sent stream. Each one's id is a place in the journal, so a client can
//! go on from it after any break, even with another server.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use lanework_views::narration::Weight;
use lanework_views::{EventQuery, Narrated};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::endpoint::Subject;
use crate::json;
use crate::problem::Problem;
use crate::shelf::{Run, blocking};

const POLL_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Wanted {
    /// A cursor, such as an overview's. By default the stream starts with the run.
    after: u64,
    /// Only lines of this weight or more.
    weight: Option<Weight>,
    /// Only lines of this step or task, and of the steps in it.
    step: Option<String>,
}

/// One event of the stream. The stream stays open when the run ends, since it may be resumed.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "event", content = "data", rename_all = "snake_case")]
#[schemars(rename = "StreamEvent")]
pub(crate) enum Sent {
    Line(Narrated),
    /// Every line up to `cursor` has been sent. It comes once at the start, and whenever the run has changed.
    Change {
        cursor: u64,
        live: bool,
    },
    /// The run cannot be read, and the stream ends.
    Problem(Problem),
}

struct Follower {
    run: Arc<Run>,
    query: EventQuery,
    /// Of the last `change` that was sent.
    revision: Option<u64>,
    is_behind: bool,
}

pub(crate) async fn stream(
    subject: Subject,
    headers: &HeaderMap,
    wanted: Wanted,
) -> Result<Response, Problem> {
    let last_seen = headers.get("last-event-id").filter(|id| !id.is_empty()).map(|id| {
        let cursor = id.to_str().ok().and_then(|id| id.parse().ok());
        cursor.ok_or_else(|| Problem::malformed("Last-Event-ID is not the id of an event"))
    });
    let Wanted { after, weight, step } = wanted;
    let query = EventQuery {
        after: last_seen.transpose()?.unwrap_or(after),
        weight,
        step,
        ..EventQuery::default()
    };
    let run = blocking(move || subject.run()).await?;
    // The next page is read only once the client has taken the last, so a slow one costs no memory.
    let pages = stream::unfold(
        Some(Follower { run, query, revision: None, is_behind: true }),
        async |follower| {
            let mut follower = follower?;
            if !follower.is_behind {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            Some(match blocking(move || Ok((follower.read()?, Some(follower)))).await {
                Ok(page) => page,
                Err(problem) => (vec![Sent::Problem(problem)], None),
            })
        },
    );
    let events = pages.flat_map(stream::iter).map(|sent| Ok::<_, Infallible>(sent.into_event()));
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}

impl Follower {
    fn read(&mut self) -> Result<Vec<Sent>, Problem> {
        let ((page, live), revision) = self.run.look_with_revision(|view| {
            self.query.after = self.query.after.min(view.cursor());
            Ok((view.events(&self.query)?, view.is_live()))
        })?;
        (self.query.after, self.is_behind) = (page.cursor, page.more);
        let has_changed = !page.more && self.revision.replace(revision) != Some(revision);
        let change = has_changed.then_some(Sent::Change { cursor: page.cursor, live });
        Ok(page.events.into_iter().map(Sent::Line).chain(change).collect())
    }
}

impl Sent {
    fn into_event(self) -> Event {
        let event = match &self {
            Sent::Line(Narrated { seq: cursor, .. }) | Sent::Change { cursor, .. } => {
                Event::default().id(cursor.to_string())
            }
            Sent::Problem(_) => Event::default(),
        };
        let tagged = serde_json::json!(self);
        let name = tagged["event"].as_str().unwrap_or_default();
        event.event(name).data(json::text(&tagged["data"]).unwrap_or_default())
    }
}
