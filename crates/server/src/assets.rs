//! The dashboard's three files, which are built from `web/`. They hold nothing of any run.

use std::borrow::Cow;
use std::fs;
use std::future::ready;
use std::path::PathBuf;

use axum::Router;
use axum::http::header;
use axum::routing::get;
use lanework_runtime::Surroundings;

#[derive(Clone, Copy)]
pub(crate) struct Asset {
    name: &'static str,
    media_type: &'static str,
    embedded: &'static str,
}

pub(crate) const PAGE: Asset = Asset {
    name: "index.html",
    media_type: "text/html; charset=utf-8",
    embedded: include_str!("../assets/index.html"),
};
pub(crate) const SCRIPT: Asset = Asset {
    name: "app.js",
    media_type: "text/javascript; charset=utf-8",
    embedded: include_str!("../assets/app.js"),
};
pub(crate) const STYLE: Asset = Asset {
    name: "app.css",
    media_type: "text/css; charset=utf-8",
    embedded: include_str!("../assets/app.css"),
};

#[derive(Clone)]
pub(crate) struct Assets {
    /// Lets a debug build show a new bundle without being built again.
    folder: Option<PathBuf>,
}

impl Assets {
    pub fn of(around: &Surroundings) -> Assets {
        let folder = around.var("LANEWORK_WEB_ASSETS").filter(|_| cfg!(debug_assertions));
        Assets { folder: folder.map(|folder| around.cwd.join(folder)) }
    }

    #[cfg(test)]
    pub fn embedded() -> Assets {
        Assets { folder: None }
    }

    pub fn text(&self, asset: Asset) -> Cow<'static, str> {
        let on_disk =
            self.folder.as_ref().and_then(|it| fs::read_to_string(it.join(asset.name)).ok());
        on_disk.map_or(Cow::Borrowed(asset.embedded), Cow::Owned)
    }

    pub fn router(&self) -> Router {
        let routes = [("/", PAGE), ("/app.js", SCRIPT), ("/app.css", STYLE)];
        routes.into_iter().fold(Router::new(), |router, (path, asset)| {
            let assets = self.clone();
            let serve =
                move || ready(([(header::CONTENT_TYPE, asset.media_type)], assets.text(asset)));
            router.route(path, get(serve))
        })
    }
}
