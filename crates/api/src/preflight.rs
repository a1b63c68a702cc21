//! What can be known before a run, with no network.

use std::collections::BTreeSet;

use lanework_agents::environment::{self, Env};
use lanework_agents::{Host, Need, NotReady, Readiness};

use crate::provider::{Route, text};

pub const TURNS_VARIABLE: &str = "LANEWORK_API_MAX_TURNS";
const DEFAULT_TURNS: u32 = 300;

pub fn check(host: &Host, needs: &[Need<'_>]) -> Result<Readiness, NotReady> {
    let (mut servers, mut warnings) = (BTreeSet::new(), BTreeSet::new());
    for need in needs {
        let env = environment::layered(host, need.env, |_| true);
        turn_cap(&env)?;
        let route = Route::of(need.model, &env).map_err(|NotReady { problem, fix }| {
            let problem = match need.step {
                "" => problem,
                step => format!("step `{step}` uses `{}`, but {problem}", need.model.written),
            };
            NotReady::new(problem, fix)
        })?;
        let origin = route.origin();
        servers.insert(match &route.key {
            Some(key) => format!("{origin}, paid for with {}", key.variable),
            None => format!("{origin}, with no key"),
        });
        if let Some(key) = &route.key
            && route.url.scheme() == "http"
            && !route.is_local()
        {
            warnings.insert(format!("{} is sent to {origin} unencrypted", key.variable));
        }
    }
    let summary = match Vec::from_iter(servers).join("; ") {
        servers if servers.is_empty() => "the built-in api agent".to_owned(),
        servers => format!("the built-in api agent: {servers}"),
    };
    Ok(Readiness { summary, warnings: warnings.into_iter().collect() })
}

/// The most replies that a model may give to one prompt.
pub fn turn_cap(env: &Env) -> Result<u32, NotReady> {
    let Some(written) = text(env, TURNS_VARIABLE) else { return Ok(DEFAULT_TURNS) };
    written.parse().ok().filter(|turns| *turns > 0).ok_or_else(|| {
        NotReady::new(
            format!("{TURNS_VARIABLE} is `{written}`"),
            "set it to a whole number above 0",
        )
    })
}
