//! JSON that is safe to print, since `curl` puts it on a terminal.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use lanework_types::text;
use serde::Serialize;

pub(crate) fn text(value: &impl Serialize) -> serde_json::Result<String> {
    serde_json::to_string(value).map(|json| text::inert_json(&json))
}

pub(crate) fn response(value: &impl Serialize) -> Response {
    match text(value) {
        Ok(json) => ([(header::CONTENT_TYPE, "application/json")], json).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}
