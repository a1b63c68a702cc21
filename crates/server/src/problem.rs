//! What the API says when it cannot do as it was asked.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use lanework_runtime::Error;
use schemars::JsonSchema;
use serde::Serialize;

use crate::json;

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Problem {
    #[serde(skip)]
    status: StatusCode,
    error: String,
    /// What to do about it, where the error does not say.
    fix: Option<String>,
}

impl Problem {
    pub fn new(status: StatusCode, error: impl Into<String>, fix: &str) -> Problem {
        Problem { status, error: error.into(), fix: Some(fix.into()) }
    }

    pub fn malformed(error: impl Into<String>) -> Problem {
        Problem::new(StatusCode::BAD_REQUEST, error, "/api/openapi.json describes every request")
    }

    /// For `map_err`, where a refusal means that there is no such thing.
    pub fn missing(error: Error) -> Problem {
        Problem::of(error, StatusCode::NOT_FOUND)
    }

    /// For `map_err`, where a refusal means that the run does not stand as the client thought.
    pub fn conflict(error: Error) -> Problem {
        Problem::of(error, StatusCode::CONFLICT)
    }

    pub fn unreadable(error: Error) -> Problem {
        Problem::of(error, StatusCode::INTERNAL_SERVER_ERROR)
    }

    pub fn fault(error: impl ToString) -> Problem {
        Problem { status: StatusCode::INTERNAL_SERVER_ERROR, error: error.to_string(), fix: None }
    }

    fn of(error: Error, refusal: StatusCode) -> Problem {
        let is_refusal = matches!(error, Error::Refused { .. });
        let status = if is_refusal { refusal } else { StatusCode::INTERNAL_SERVER_ERROR };
        Problem { status, error: error.to_string(), fix: error.fix().map(str::to_owned) }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = (self.status, json::response(&self)).into_response();
        if self.status == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
