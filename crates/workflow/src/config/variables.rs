//! `HANKWEAVE_RUNTIME_*`: the keys of `hankweave.json` as environment variables.

use std::collections::BTreeMap;

use super::Config;
use super::keys::{Effect, HANKWEAVE_FILE, IGNORED_FIX, Key, Kind, NO_TELEMETRY, SENTINEL};
use crate::document::{Document, Value};
use crate::report::Report;
use crate::wording::nearest;

const PREFIX: &str = "HANKWEAVE_RUNTIME_";

pub(super) fn apply(config: &mut Config, report: &Report, vars: &BTreeMap<String, String>) {
    let top = HANKWEAVE_FILE.iter().copied().flatten().map(|key| (upper_snake(key.name), key));
    let inner = SENTINEL.iter().map(|key| (format!("SENTINEL_{}", upper_snake(key.name)), key));
    let known: Vec<(String, &Key)> =
        top.chain(inner).filter(|(_, key)| key.kind != Kind::FileOnly).collect();

    for (name, text) in vars.iter().filter(|(_, text)| !text.is_empty()) {
        let ignore =
            |site, why| report.warn(site, format!("Lanework ignores `{name}`: {why}"), IGNORED_FIX);
        if let Some(why) = asks_for_reports(name, text) {
            ignore(report.named(name), why);
            continue;
        }
        let Some(suffix) = name.strip_prefix(PREFIX) else { continue };
        let site = report.named(name);
        let Some((_, key)) = known.iter().find(|(known, _)| known == suffix) else {
            let fix = match nearest(suffix, known.iter().map(|(known, _)| known.as_str())) {
                Some(near) => format!("did you mean `{PREFIX}{near}`?"),
                None => "unset it".to_owned(),
            };
            report.error(site, "this environment variable names no setting", fix);
            continue;
        };
        let document = Document::single(site, value(key.kind, text));
        if let Some(Effect::None(why)) = (key.apply)(config, document.root(report).named(name)) {
            ignore(site, why);
        }
    }
}

/// Why a variable about what Hankweave sends elsewhere means nothing here.
fn asks_for_reports(name: &str, text: &str) -> Option<&'static str> {
    match name.strip_prefix("HANKWEAVE_")? {
        // It asks for what is so already.
        "TELEMETRY" if matches!(text, "0" | "false") => None,
        "TELEMETRY" | "RUNTIME_TELEMETRY" | "RUNTIME_TELEMETRY_ENABLED" => Some(NO_TELEMETRY),
        rest => rest.starts_with("TRACE_").then_some("no trace is uploaded"),
    }
}

/// Text that is not of the `kind` stays text, for the key's reader to refuse.
fn value(kind: Kind, text: &str) -> Value {
    match (kind, text, text.trim().parse()) {
        (Kind::Flag, "true" | "1", _) => Value::Bool(true),
        (Kind::Flag, "false" | "0", _) => Value::Bool(false),
        (Kind::Number, _, Ok(number)) => Value::Number(number),
        _ => Value::Text(text.to_owned()),
    }
}

fn upper_snake(camel: &str) -> String {
    let with_break = |c: char| c.is_ascii_uppercase().then_some('_').into_iter().chain([c]);
    camel.chars().flat_map(with_break).collect::<String>().to_ascii_uppercase()
}
