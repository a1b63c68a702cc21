//! A run as one page: the dashboard, with the API's responses inside it.

mod responses;

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use lanework_runtime::{Error, RunDir, Surroundings};
use lanework_views::RunView;
use serde::Serialize;
use sha2::{Digest, Sha256};

use self::responses::Responses;
use crate::assets::{Assets, PAGE, SCRIPT, STYLE};
use crate::json;

const STYLE_TAG: &str = r#"<link rel="stylesheet" href="app.css">"#;
const SCRIPT_TAG: &str = r#"<script src="app.js" defer></script>"#;

pub struct Report {
    pub html: String,
    /// How many steps, tasks and logs have no details in it, so that it stays small enough to send.
    pub left_out: usize,
}

#[derive(Serialize)]
struct Contents<'a> {
    run: &'a str,
    made_ms: i64,
    responses: &'a Responses,
}

pub fn report(around: &Surroundings, run: &str, dir: &RunDir) -> Result<Report, Error> {
    let (responses, left_out) = responses::gather(around, run, &RunView::open(dir)?)?;
    let contents =
        Contents { run, made_ms: jiff::Timestamp::now().as_millisecond(), responses: &responses };
    let contents = json::text(&contents)
        .map_err(|cause| Error::io("write", Path::new("the report"))(cause.into()))?;
    let assets = Assets::of(around);
    let html = inline(&assets.text(PAGE), &assets.text(STYLE), &assets.text(SCRIPT), &contents);
    Ok(Report { html, left_out })
}

/// The page's policy lets only this style and this script apply, and lets nothing be fetched.
fn inline(page: &str, style: &str, script: &str, contents: &str) -> String {
    let digest = |text: &str| format!("'sha256-{}'", STANDARD.encode(Sha256::digest(text)));
    let policy = format!(
        "default-src 'none'; script-src {}; style-src {}; img-src data:; base-uri 'none'; form-action 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
        digest(script),
        digest(style)
    );
    let head = format!(
        r#"<meta http-equiv="Content-Security-Policy" content="{policy}"><meta name="referrer" content="no-referrer"><style>{style}</style>"#
    );
    // With no `<` in it, nothing that an agent wrote can end the element.
    let contents = contents.replace('<', "\\u003c");
    let body = format!(
        r#"<script type="application/json" id="report">{contents}</script><script>{script}</script>"#
    );
    page.replacen(STYLE_TAG, &head, 1).replacen(SCRIPT_TAG, &body, 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bundle_can_be_inlined() {
        let assets = Assets::embedded();
        let (page, style, script) = (assets.text(PAGE), assets.text(STYLE), assets.text(SCRIPT));
        assert_eq!([STYLE_TAG, SCRIPT_TAG].map(|tag| page.matches(tag).count()), [1, 1]);
        // A browser would end the element early, or hash other text than we do.
        for (text, never) in [
            (&script, "</script"),
            (&script, "<!--"),
            (&script, "\r"),
            (&style, "</style"),
            (&style, "\r"),
        ] {
            assert!(!text.to_ascii_lowercase().contains(never), "the bundle holds {never:?}");
        }
    }
}
