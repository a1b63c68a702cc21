//! Who may ask, and what a browser may do with the answer.
//!
//! Other users of the machine and the run's own agents can reach the port, so the API needs a token.
//! Any web page can make a browser reach it, under a name that the page's owner points here, so the
//! host and the origin are checked as well. There is no cookie, since cookies ignore the port.

use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::{Path, Request, State};
use axum::http::header::{self, HeaderName};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use lanework_runtime::Error;
use subtle::ConstantTimeEq;

use crate::problem::Problem;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(HeaderName, &str); 6] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

const USE_THE_ADDRESS: &str = "use the address that `lanework ui` printed";

pub(crate) struct Keys {
    token: String,
    /// A secret that is good for one visit, and the page that it leads to.
    ticket: Mutex<Option<(String, String)>>,
}

impl Keys {
    pub fn new() -> Result<Keys, Error> {
        Ok(Keys { token: secret()?, ticket: Mutex::default() })
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    /// Issues the ticket to `page`, in place of any earlier one.
    pub fn issue_ticket(&self, page: String) -> Result<String, Error> {
        let ticket = secret()?;
        *self.ticket.lock().unwrap_or_else(PoisonError::into_inner) = Some((ticket.clone(), page));
        Ok(ticket)
    }
}

fn secret() -> Result<String, Error> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Error::refused(format!("cannot make a token: {cause}"), "try again"))?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}

fn is_same(given: &str, secret: &str) -> bool {
    given.as_bytes().ct_eq(secret.as_bytes()).into()
}

pub(crate) async fn redeem(State(keys): State<Arc<Keys>>, Path(given): Path<String>) -> Redirect {
    let mut ticket = keys.ticket.lock().unwrap_or_else(PoisonError::into_inner);
    let redeemed = ticket.take_if(|(secret, _)| is_same(&given, secret));
    Redirect::to(redeemed.as_ref().map_or("/", |(_, page)| page))
}

/// Around everything.
pub(crate) async fn only_from_here(request: Request, next: Next) -> Response {
    let mut response = match check_place(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(problem) => problem.into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn check_place(headers: &HeaderMap) -> Result<(), Problem> {
    // Any port will do, so that a tunnel may have its own.
    let is_loopback = |host: &&str| {
        let name = |it: Authority| it.host().to_ascii_lowercase();
        !host.contains('@')
            && host
                .parse()
                .map(name)
                .is_ok_and(|it| ["127.0.0.1", "localhost", "[::1]"].contains(&&*it))
    };
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).filter(is_loopback);
    let Some(host) = host else {
        let error = "this server answers only as 127.0.0.1 or localhost";
        return Err(Problem::new(StatusCode::MISDIRECTED_REQUEST, error, USE_THE_ADDRESS));
    };
    let ours = format!("http://{host}");
    if headers.get_all(header::ORIGIN).iter().any(|origin| *origin != *ours) {
        let error = "this request comes from another site's page";
        return Err(Problem::new(StatusCode::FORBIDDEN, error, USE_THE_ADDRESS));
    }
    Ok(())
}

/// Around the API.
pub(crate) async fn only_with_token(
    State(keys): State<Arc<Keys>>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let given = request.headers().get(header::AUTHORIZATION).and_then(|value| {
        let (scheme, token) = value.to_str().ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
    });
    if !given.is_some_and(|given| is_same(given, &keys.token)) {
        return Err(Problem::new(
            StatusCode::UNAUTHORIZED,
            "the token is missing, or is not this server's",
            "send `Authorization: Bearer TOKEN`, with the token in the address that `lanework ui` printed",
        ));
    }
    Ok(next.run(request).await)
}
