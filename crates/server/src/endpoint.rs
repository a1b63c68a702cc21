//! Declares a route and its OpenAPI operation together, so that neither can drift from the other.

use std::sync::Arc;

use axum::extract::rejection::{JsonRejection, PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::openapi::{Document, Operation};
use crate::problem::Problem;
use crate::shelf::{Run, Shelf, blocking};
use crate::{events, json};

/// The parts of a path. Each route has those that its pattern names.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Parts {
    pub run: String,
    pub task: String,
    pub node: u32,
    pub log: String,
}

/// What a request is about.
pub(crate) struct Subject {
    pub shelf: Arc<Shelf>,
    pub parts: Parts,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct NoQuery {}

type Extracted<T, Rejection> = Result<T, Rejection>;

impl Subject {
    fn of(
        shelf: Arc<Shelf>,
        path: Extracted<Path<Parts>, PathRejection>,
    ) -> Result<Subject, Problem> {
        let Path(parts) = path.map_err(|rejection| Problem::malformed(rejection.body_text()))?;
        Ok(Subject { shelf, parts })
    }

    pub fn run(&self) -> Result<Arc<Run>, Problem> {
        self.shelf.run(&self.parts.run)
    }
}

fn query<Q>(query: Extracted<Query<Q>, QueryRejection>) -> Result<Q, Problem> {
    query.map(|Query(query)| query).map_err(|rejection| Problem::malformed(rejection.body_text()))
}

#[derive(Default)]
pub(crate) struct Api {
    router: Router<Arc<Shelf>>,
    document: Document,
}

impl Api {
    pub fn get<Q, R>(
        mut self,
        operation: Operation,
        read: fn(&Subject, Q) -> Result<R, Problem>,
    ) -> Api
    where
        Q: DeserializeOwned + JsonSchema + Send + 'static,
        R: Serialize + JsonSchema + 'static,
    {
        self.document.get::<Q, R>(&operation);
        let handler = move |State(shelf), path, given| async move {
            let (subject, given) = (Subject::of(shelf, path)?, query(given)?);
            blocking(move || read(&subject, given).map(|seen| json::response(&seen))).await
        };
        self.router = self.router.route(operation.path, get(handler));
        self
    }

    pub fn post<B, R, F>(mut self, operation: Operation, act: fn(Subject, B) -> F) -> Api
    where
        B: DeserializeOwned + JsonSchema + Send + 'static,
        R: Serialize + JsonSchema,
        F: Future<Output = Result<R, Problem>> + Send + 'static,
    {
        self.document.post::<B, R>(&operation);
        let handler = move |State(shelf), path, body: Extracted<Json<B>, JsonRejection>| async move {
            let Json(body) = body.map_err(|rejection| Problem::malformed(rejection.body_text()))?;
            act(Subject::of(shelf, path)?, body).await.map(|done| json::response(&done))
        };
        self.router = self.router.route(operation.path, post(handler));
        self
    }

    pub fn events(mut self, operation: Operation) -> Api {
        self.document.stream::<events::Wanted, events::Sent>(&operation);
        let handler = |State(shelf), path, headers, given| async move {
            events::stream(Subject::of(shelf, path)?, &headers, query(given)?).await
        };
        self.router = self.router.route(operation.path, get(handler));
        self
    }

    pub fn into_parts(self) -> (Router<Arc<Shelf>>, serde_json::Value) {
        (self.router, self.document.finish())
    }
}
