//! The HTTP API, the dashboard that is built on it, and that dashboard as one page.

mod assets;
mod endpoint;
mod events;
mod guard;
mod json;
mod openapi;
mod problem;
mod report;
mod routes;
mod shelf;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::get;
use lanework_runtime::{Error, Surroundings};
use tokio::net::TcpListener;

use crate::assets::Assets;
use crate::guard::Keys;
use crate::problem::Problem;
pub use crate::report::{Report, report};
use crate::shelf::Shelf;

/// The OpenAPI document of every route.
pub fn openapi() -> serde_json::Value {
    routes::all().into_parts().1
}

pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    keys: Arc<Keys>,
    router: Router,
}

impl Server {
    /// Listens on 127.0.0.1. Port 0 is any that is free.
    pub async fn bind(around: &Surroundings, port: u16) -> Result<Server, Error> {
        let refuse = |cause| {
            Error::refused(
                format!("cannot listen on 127.0.0.1:{port}: {cause}"),
                "give another --port, or none to take one that is free",
            )
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(refuse)?;
        let address = listener.local_addr().map_err(refuse)?;
        let keys = Arc::new(Keys::new()?);
        let router = router(around, &keys)?;
        Ok(Server { listener, address, keys, router })
    }

    /// The dashboard's address, which opens on `run`.
    pub fn url(&self, run: Option<&str>) -> String {
        format!("http://{}{}", self.address, self.page(run))
    }

    /// An address that leads to `url` once. It is for a command line, which other users can read.
    pub fn one_time_url(&self, run: Option<&str>) -> Result<String, Error> {
        Ok(format!("http://{}/open/{}", self.address, self.keys.issue_ticket(self.page(run))?))
    }

    pub async fn serve(self) -> Result<(), Error> {
        axum::serve(self.listener, self.router).await.map_err(|cause| {
            Error::refused(format!("cannot go on serving: {cause}"), "start it again")
        })
    }

    /// The token is in the fragment, which a browser sends to nobody.
    fn page(&self, run: Option<&str>) -> String {
        let run = run.map(|id| format!("&run={id}")).unwrap_or_default();
        format!("/#token={}{run}", self.keys.token())
    }
}

fn router(around: &Surroundings, keys: &Arc<Keys>) -> Result<Router, Error> {
    let (api, document) = routes::all().into_parts();
    let document = Arc::new(document);
    let no_route = |status| {
        move |method: Method, uri: Uri| async move {
            Problem::new(
                status,
                format!("there is no {method} {}", uri.path()),
                "/api/openapi.json lists every route",
            )
        }
    };
    let api = api
        .route("/api/openapi.json", get(async move || json::response(&document)))
        .method_not_allowed_fallback(no_route(StatusCode::METHOD_NOT_ALLOWED))
        .fallback(no_route(StatusCode::NOT_FOUND))
        .with_state(Arc::new(Shelf::new(around)?))
        .layer(from_fn_with_state(keys.clone(), guard::only_with_token));
    Ok(Assets::of(around)
        .router()
        .route("/open/{ticket}", get(guard::redeem).with_state(keys.clone()))
        .merge(api)
        .layer(from_fn(guard::only_from_here)))
}
