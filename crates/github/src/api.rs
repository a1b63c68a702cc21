//! GitHub's REST and GraphQL APIs, through `gh api`. Each `action` ends "GitHub refused to".

use jiff::Timestamp;
use lanework_types::text;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::gh::{self, Gh, MAX_MESSAGE_CHARS};

const PER_PAGE: usize = 100;

#[derive(Clone, Copy)]
pub struct Api<'a> {
    pub gh: &'a dyn Gh,
    pub host: &'a str,
}

impl Api<'_> {
    pub fn get<T: DeserializeOwned>(self, action: &'static str, path: &str) -> Result<T> {
        read(action, self.send(path, None)?.accepted(action)?)
    }

    /// Every page of a list.
    pub fn list<T: DeserializeOwned>(self, action: &'static str, path: &str) -> Result<Vec<T>> {
        let joint = if path.contains('?') { '&' } else { '?' };
        let mut all = Vec::new();
        for page in 1.. {
            let reply =
                self.send(&format!("{path}{joint}per_page={PER_PAGE}&page={page}"), None)?;
            let has_next = reply.header("link").is_some_and(|link| link.contains("rel=\"next\""));
            all.extend(read::<Vec<T>>(action, reply.accepted(action)?)?);
            if !has_next {
                break;
            }
        }
        Ok(all)
    }

    pub fn post<T: DeserializeOwned>(
        self,
        action: &'static str,
        path: &str,
        body: &Value,
    ) -> Result<T> {
        read(action, self.send(path, Some(body))?.accepted(action)?)
    }

    /// A part that does not exist or may not be seen is null in the answer. Any other fault fails it.
    pub fn query<T: DeserializeOwned>(
        self,
        action: &'static str,
        query: &str,
        variables: Value,
    ) -> Result<T> {
        let reply = self.send("graphql", Some(&json!({"query": query, "variables": variables})))?;
        let is_hole = |error: &Value| {
            matches!(error["type"].as_str(), Some("NOT_FOUND" | "FORBIDDEN"))
                && error["path"].is_array()
        };
        if reply.status == 200 && !(reply.body["data"].is_object() && reply.errors().all(is_hole)) {
            return Err(reply.refusal(action));
        }
        read(action, reply.accepted(action)?["data"].take())
    }

    fn send(self, path: &str, body: Option<&Value>) -> Result<Reply> {
        let mut args = vec!["api", "--hostname", self.host, "--include", path];
        if body.is_some() {
            args.extend(["--method", "POST", "--input", "-"]);
            args.extend(["--header", "Content-Type: application/json"]);
        }
        let output =
            gh::run(self.gh, &args, body.map(Value::to_string).unwrap_or_default().as_bytes())?;
        let reply = Reply::parse(&String::from_utf8_lossy(&output.stdout));
        // A connection that breaks after the headers leaves a good status and half a body.
        let is_whole =
            |reply: &Reply| output.success || reply.status >= 300 || !reply.body.is_null();
        reply.filter(is_whole).ok_or_else(|| gh::failure(&output))
    }
}

/// `text` as one part of a path or a query. This also keeps `gh` from filling in `{branch}`.
pub fn encode(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

fn read<T: DeserializeOwned>(action: &'static str, body: Value) -> Result<T> {
    serde_json::from_value(body).map_err(|error| Error::Unreadable {
        action,
        cause: text::one_line(&error.to_string(), MAX_MESSAGE_CHARS),
    })
}

struct Reply {
    status: u16,
    headers: String,
    /// Null unless it is JSON.
    body: Value,
}

impl Reply {
    fn parse(printed: &str) -> Option<Reply> {
        let head = pattern!(r"(?s)^HTTP/\S+ ([0-9]{3})(.*?)\r?\n\r?\n").captures(printed)?;
        Some(Reply {
            status: head[1].parse().ok()?,
            headers: head[2].to_owned(),
            body: serde_json::from_str(&printed[head[0].len()..]).unwrap_or_default(),
        })
    }

    fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.lines().filter_map(|line| line.split_once(':'));
        headers.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }

    fn errors(&self) -> impl Iterator<Item = &Value> {
        self.body["errors"].as_array().into_iter().flatten()
    }

    fn accepted(self, action: &'static str) -> Result<Value> {
        if (200..300).contains(&self.status) { Ok(self.body) } else { Err(self.refusal(action)) }
    }

    fn refusal(&self, action: &'static str) -> Error {
        let describe = |part: &Value| match part["message"].as_str().or(part.as_str()) {
            Some(message) => Some(message.to_owned()),
            None => Some(format!("{} is {}", part["field"].as_str()?, part["code"].as_str()?)),
        };
        let parts: Vec<_> =
            [&self.body].into_iter().chain(self.errors()).filter_map(describe).collect();
        let message = text::one_line(&parts.join(": "), MAX_MESSAGE_CHARS);
        match self.status {
            401 => Error::NotLoggedIn,
            status if status == 429 || message.contains("rate limit") => {
                Error::RateLimited { until: self.limit_ends() }
            }
            status @ 500.. => Error::Unreachable(format!("HTTP {status}")),
            // This is how GraphQL reports a query that timed out.
            200 if message.starts_with("Something went wrong") => Error::Unreachable(message),
            status => Error::Refused { action, status, message },
        }
    }

    /// The hourly limit's end is on every reply, even when a shorter limit is the one that was met.
    fn limit_ends(&self) -> Option<Timestamp> {
        self.header("x-ratelimit-remaining").filter(|&remaining| remaining == "0")?;
        Timestamp::from_second(self.header("x-ratelimit-reset")?.parse().ok()?).ok()
    }
}
