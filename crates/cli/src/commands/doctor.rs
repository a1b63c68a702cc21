//! `doctor`.

use console::style;
use lanework_agents::Choice;
use lanework_runtime::{Error, Surroundings};
use serde::Serialize;

use crate::args::JsonArg;
use crate::{Exit, show};

#[derive(Serialize)]
struct Finding {
    name: &'static str,
    ok: bool,
    /// Whether nothing at all can run without it.
    required: bool,
    detail: String,
    fix: Option<String>,
}

impl Finding {
    fn new(name: &'static str, required: bool, found: Result<String, Error>) -> Finding {
        let fix = found.as_ref().err().and_then(Error::fix).map(String::from);
        Finding {
            name,
            ok: found.is_ok(),
            required,
            detail: found.unwrap_or_else(|error| error.to_string()),
            fix,
        }
    }
}

pub async fn doctor(around: &Surroundings, args: &JsonArg) -> Exit {
    let home = around
        .home()
        .and_then(|home| home.check_writable().map(|()| home.root().display().to_string()));
    let claude = lanework_runtime::probe(around, &Choice::Claude, "sonnet").await;
    let findings = [
        Finding::new("state", true, home),
        Finding::new("processes", true, lanework_runtime::probe_supervision(around).await),
        Finding::new(
            "claude",
            false,
            claude.map(|ready| [vec![ready.summary], ready.warnings].concat().join("; ")),
        ),
    ];
    if args.json {
        show::json(&findings);
    } else {
        show::out(&format!("lanework {}\n", env!("CARGO_PKG_VERSION")));
        for Finding { name, ok, detail, fix, .. } in &findings {
            let mark = if *ok { style("ok     ").green() } else { style("problem").red() };
            show::out(&format!("{mark} {name:<10} {}\n", show::safe(detail)));
            fix.iter().for_each(|fix| show::out(&format!("{:<18} fix: {}\n", "", show::safe(fix))));
        }
    }
    if findings.iter().any(|finding| finding.required && !finding.ok) {
        Exit::Failed
    } else {
        Exit::Done
    }
}
