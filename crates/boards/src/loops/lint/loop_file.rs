//! Rules L1 to L4.

use std::path::Path;

use super::{Finding, Report};
use crate::error::Fault;
use crate::files;
use crate::loops::keys::Keys;
use crate::loops::loop_file::{GRAMMAR, NamedGate, TIERS, named_gates};
use crate::loops::markdown::{self, Line};
use crate::loops::{pattern, values};

const MAX_BYTES: usize = 6144;
const REQUIRED: [&str; 4] = ["tier", "gate", "ci-required", "grafana-stack"];

pub fn loopmd(path: &Path) -> Vec<Finding> {
    Report::of(path, |report, source| {
        report.size("L1", source, MAX_BYTES);
        let lines = markdown::lines(&source.text);
        if !lines.first().is_some_and(|line| pattern!(r"^# Loop: +\S").is_match(line.text)) {
            report.error(
                "L2",
                Fault::new(1, "the first line must be `# Loop: ` and the repository's name"),
            );
        }
        check_keys(report, &Keys::new(&lines, &GRAMMAR));
        check_named_gates(report, &lines);
        for line in &lines {
            if let Some(found) = moment_in(line.text) {
                let text = format!("`{found}` belongs to one run; move it to a charter or a task");
                report.error("L3", Fault::new(line.number, text));
            }
            if let Some(found) = reference_in(line.text) {
                let text = format!("`{found}` points into another document; state the rule itself");
                report.error("L4", Fault::new(line.number, text));
            }
        }
    })
}

/// What LOOP.md says of CI, for the rules that need the network.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CiClaims {
    /// The checks in `ci-required`, unless it is missing or malformed.
    pub required: Option<Vec<String>>,
    pub required_line: usize,
    pub baseline_red_line: Option<usize>,
    /// Whether `ci-status` is given.
    pub has_status: bool,
}

impl CiClaims {
    /// `None` if the file is unreadable, which [`loopmd`] reports.
    pub fn read(path: &Path) -> Option<CiClaims> {
        let text = files::read_text(path).ok()?;
        let keys = Keys::new(&markdown::lines(&text), &GRAMMAR);
        let required = keys.get("ci-required");
        Some(CiClaims {
            required: required.and_then(|key| values::checks(&key.value).ok()),
            required_line: required.map_or(1, |key| key.line),
            baseline_red_line: keys.given("baseline-red").map(|key| key.line),
            has_status: keys.given("ci-status").is_some(),
        })
    }
}

/// Whether LOOP.md may hold `text`.
pub fn is_timeless(text: &str) -> bool {
    moment_in(text).or(reference_in(text)).is_none()
}

fn moment_in(text: &str) -> Option<&str> {
    let moment = pattern!(r"[0-9]{4}-[0-9]{2}-[0-9]{2}|\b(?i:loop)[0-9]+\b|\b[0-9a-f]{40}\b");
    moment.find(text).map(|found| found.as_str())
}

fn reference_in(text: &str) -> Option<&str> {
    pattern!(r"§\s*[0-9]|\bAppendix [ABC]\b|contract\.md#").find(text).map(|found| found.as_str())
}

fn check_keys(report: &mut Report, keys: &Keys) {
    report.required("L2", keys, &REQUIRED);
    keys.placeholders().for_each(|fault| report.error("L2", fault));
    let required = |name| keys.get(name).filter(|key| !key.value.is_empty());
    report.value("L2", required("tier"), |tier| values::one_of(tier, TIERS));
    report.value("L2", required("gate"), |gate| {
        let is_none = values::command(gate).eq_ignore_ascii_case("none");
        ensure(!is_none, "cannot be `none`; give the command that must pass")
    });
    report.value("L2", required("ci-required"), values::checks);
    report.value("L2", required("grafana-stack"), |stack| {
        let fix = "must be `none`, or a name of lower-case letters, digits and dashes";
        ensure(pattern!(r"^[a-z0-9][a-z0-9-]*$").is_match(stack), fix)
    });
    for name in ["release-on-push", "deploy-on-push"] {
        report.value("L2", keys.get(name), |answer| values::one_of(answer, &["yes", "no"]));
    }
    for name in ["guarded-paths", "gate-files", "copy-files"] {
        report.value("L2", keys.get(name), values::globs);
    }
    report.value("L2", keys.get("ci-status"), values::ci_status);
    report.value("L2", keys.get("ci-max-minutes"), values::positive);
    report.value("L2", keys.get("baseline-red"), values::baseline_red);
    report.value("L2", keys.given("tracker"), values::is_github);
}

fn ensure(holds: bool, fix: &str) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| fix.to_owned())
}

fn check_named_gates(report: &mut Report, lines: &[Line]) {
    let mut earlier: Vec<NamedGate> = Vec::new();
    for gate in named_gates(lines) {
        match gate {
            Err(fault) => report.error("L2", fault),
            Ok(gate) => {
                if let Some(twin) =
                    earlier.iter().find(|e| e.name == gate.name || e.command == gate.command)
                {
                    let part = if twin.name == gate.name { "name" } else { "command" };
                    let text =
                        format!("this gate repeats the {part} on line {}; keep one", twin.line);
                    report.error("L2", Fault::new(gate.line, text));
                }
                earlier.push(gate);
            }
        }
    }
}
