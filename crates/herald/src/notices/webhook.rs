//! The user's webhook.

use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, Response, StatusCode, Url};
use serde_json::Value;

use super::{Recipient, Refusal};
use crate::http;

/// The longest that a server can have a notice wait for its next try.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(30);

pub(super) struct Webhook {
    url: Url,
    /// Made for the first notice, since that reads the machine's certificates.
    client: Option<Client>,
}

impl Webhook {
    pub(super) fn new(url: Url) -> Webhook {
        Webhook { url, client: None }
    }
}

impl Recipient for Webhook {
    fn name(&self) -> String {
        format!("the webhook at {}", http::host(&self.url))
    }

    async fn send(&mut self, notice: &Value, timeout: Duration) -> Result<(), Refusal> {
        let client = match &mut self.client {
            Some(client) => client,
            none => none.insert(http::client(&self.url, timeout).map_err(Refusal::for_good)?),
        };
        let request = client.post(self.url.clone()).header(CONTENT_TYPE, "application/json");
        match request.body(notice.to_string()).send().await {
            Ok(response) => judge(&response),
            Err(error) if error.is_timeout() => Err(Refusal::timeout(timeout)),
            Err(error) => Err(Refusal::for_now(http::cause(error))),
        }
    }
}

fn judge(response: &Response) -> Result<(), Refusal> {
    let status = response.status();
    let why = format!("it answered {status}");
    let is_busy = matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
    if status.is_success() {
        Ok(())
    } else if status.is_redirection() {
        Err(Refusal::for_good(why + ", and no redirect is followed"))
    } else if is_busy || status.is_server_error() {
        let seconds = response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok());
        let asked = Duration::from_secs(seconds.and_then(|it| it.parse().ok()).unwrap_or(0));
        Err(Refusal { why, retry_after: Some(asked.min(MAX_RETRY_AFTER)) })
    } else {
        Err(Refusal::for_good(why))
    }
}
