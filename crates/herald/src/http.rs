//! The client that posts to a webhook or a collector.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, Url};

/// `text`, if it is the whole of an http or https URL.
pub(crate) fn web_address(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|_| lanework_workflow::is_web_address(text))
}

/// As much of `url` as may be shown. The rest is often a secret.
pub(crate) fn host(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}{port}", url.host_str().unwrap_or_default())
}

pub(crate) fn choose_cryptography() {
    // This fails only if the program has already chosen a provider.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds quickly")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub(crate) fn client(url: &Url, timeout: Duration) -> Result<Client, String> {
    choose_cryptography();
    let mut builder = Client::builder()
        .user_agent(concat!("lanework/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        .timeout(timeout);
    if is_on_this_machine(url) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        // A plain server must work on a machine that has no certificates.
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(cause)
}

/// What lies under `error`, whose own message would give the URL away.
pub(crate) fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

fn is_on_this_machine(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|it| it.is_loopback())
}
