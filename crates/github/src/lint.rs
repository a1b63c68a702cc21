//! The part of rule L2 that compares LOOP.md with GitHub.

use std::collections::BTreeSet;
use std::path::Path;

use lanework_boards::lint::{CiClaims, Finding, Level};
use lanework_types::text;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::encode;
use crate::error::{Error, Result};
use crate::remote::{Remote, owner_and_repo};
use crate::{Gh, Repository};

const STATE: &str = "query BranchState($owner: String!, $repo: String!) {
  repository(owner: $owner, name: $repo) { defaultBranchRef { target { ... on Commit {
    statusCheckRollup { state contexts(first: 100) { nodes {
      ... on CheckRun { name conclusion }
      ... on StatusContext { context state }
    } } }
  } } } }
}";

type Checks = BTreeSet<String>;

/// The findings that `lanework_boards::lint::loopmd` cannot make offline, and none that it does make.
/// `origin` is the remote's URL. Unless that is on GitHub, `gh` is not run.
pub fn lint_loopmd(gh: &dyn Gh, path: &Path, origin: Option<&str>) -> Vec<Finding> {
    let Some(claims) = CiClaims::read(path) else { return Vec::new() };
    let mut findings = Vec::new();
    let mut add = |level, line, text: String| {
        let text = text::inert(&text).replace('\n', " ");
        findings.push(Finding { rule: "L2", path: path.to_owned(), line, level, text });
    };
    let line = claims.required_line;
    let claimed: Option<Checks> = claims.required.map(|names| names.into_iter().collect());
    let Some(remote) = origin.and_then(Remote::parse).filter(Remote::is_github) else {
        if origin.is_some() && claimed.is_some_and(|names| !names.is_empty()) && !claims.has_status
        {
            let text = "`ci-required` names checks, but the origin is not on GitHub; add `ci-status` with a command that reads them";
            add(Level::Warning, line, text.to_owned());
        }
        return findings;
    };
    let read = Repository::at(gh, remote).and_then(|home| Ok((required_checks(gh, &home)?, home)));
    let (required, home) = match read {
        Ok(read) => read,
        Err(error) => {
            add(Level::Error, line, format!("GitHub's required checks are unreadable: {error}"));
            return findings;
        }
    };
    let branch = &home.default_branch;
    if claimed.is_some_and(|claimed| claimed != required) {
        let text = format!(
            "`ci-required` differs from the checks that GitHub requires on {branch}; change those, or write `ci-required: {}`",
            row(&required)
        );
        add(Level::Error, line, text);
    }
    match (is_green(gh, &home, &required), claims.baseline_red_line) {
        (Ok(Some(true)), Some(line)) => {
            add(Level::Warning, line, format!("{branch} is green; remove `baseline-red`"));
        }
        (Ok(Some(false)), None) => {
            let text =
                format!("{branch} is red; mend it, or add `baseline-red: TASK-1 - the reason`");
            add(Level::Warning, 1, text);
        }
        (Err(error), line) => {
            let text = format!("cannot tell whether {branch} is green: {error}");
            add(Level::Warning, line.unwrap_or(1), text);
        }
        (Ok(_), _) => {}
    }
    findings.sort_by_key(|finding| finding.line);
    findings
}

/// Those of the rulesets and of branch protection. The branch shows its protection to any reader,
/// where the protection's own endpoint needs an administrator.
fn required_checks(gh: &dyn Gh, home: &Repository) -> Result<Checks> {
    let (api, name, branch) = (home.api(gh), &home.name, encode(&home.default_branch));
    let rules = api.list("list the rules", &format!("repos/{name}/rules/branches/{branch}"));
    let rules: Vec<Value> = match rules {
        // Neither older servers nor private repositories on the free plan have rulesets.
        Err(Error::Refused { status: 404, .. }) => Vec::new(),
        Err(Error::Refused { status: 403, message, .. }) if message.contains("Upgrade to") => {
            Vec::new()
        }
        rules => rules?,
    };
    let branch: Value = api.get("show the branch", &format!("repos/{name}/branches/{branch}"))?;
    let protection = &branch["protection"]["required_status_checks"];
    let ruled = rules.iter().flat_map(|rule| items(&rule["parameters"]["required_status_checks"]));
    let mut names: Vec<&Value> = ruled.map(|check| &check["context"]).collect();
    if protection["enforcement_level"] != "off" {
        names.extend(items(&protection["contexts"]));
        names.extend(items(&protection["checks"]).map(|check| &check["context"]));
    }
    Ok(names.into_iter().filter_map(Value::as_str).map(str::to_owned).collect())
}

/// By the required checks, or by all if none is required. `None` until there is a result.
fn is_green(gh: &dyn Gh, home: &Repository, required: &Checks) -> Result<Option<bool>> {
    #[derive(Deserialize)]
    struct Data {
        repository: Option<Value>,
    }
    let (owner, repo) = owner_and_repo(&home.name);
    let variables = json!({"owner": owner, "repo": repo});
    let data: Data = home.api(gh).query("show the checks", STATE, variables)?;
    let repository = data.repository.ok_or_else(|| home.missing())?;
    let rollup = &repository["defaultBranchRef"]["target"]["statusCheckRollup"];
    let passed = |check: &Value| match check["conclusion"].as_str().or(check["state"].as_str())? {
        "SUCCESS" | "NEUTRAL" | "SKIPPED" => Some(true),
        "FAILURE" | "ERROR" | "TIMED_OUT" | "STARTUP_FAILURE" => Some(false),
        _ => None,
    };
    if required.is_empty() {
        return Ok(passed(rollup));
    }
    let result_of = |name: &String| {
        let checks = items(&rollup["contexts"]["nodes"]);
        checks.filter(|c| c["name"] == *name || c["context"] == *name).filter_map(passed).min()
    };
    let results: Vec<_> = required.iter().map(result_of).collect();
    Ok(if results.contains(&Some(false)) {
        Some(false)
    } else {
        results.into_iter().min().flatten()
    })
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The checks as `ci-required` takes them.
fn row(checks: &Checks) -> String {
    let cell = |name: &String| match name.contains([',', '"']) || name == "none" {
        true => format!("\"{}\"", name.replace('"', "\"\"")),
        false => name.clone(),
    };
    if checks.is_empty() {
        "none".into()
    } else {
        checks.iter().map(cell).collect::<Vec<_>>().join(", ")
    }
}
