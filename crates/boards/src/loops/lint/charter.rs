//! Rules C1 to C5.

use std::path::Path;

use super::{Finding, Level, Report};
use crate::error::Fault;
use crate::files;
use crate::loops::charter::{FIRST_WAVE, GRAMMAR};
use crate::loops::keys::{self, Keys};
use crate::loops::markdown::{self, Line, Section};
use crate::loops::{codex, pattern, values};

const MAX_BYTES: usize = 8192;
const MAX_WAVE_ROWS: usize = 20;
const HARNESSES: &[&str] = &["claude", "codex", "pi", "claude-openai"];
const REQUIRED: [&str; 10] = [
    "harness",
    "root",
    "aim",
    "overnight",
    "priorities",
    "exclude",
    "lanes",
    "gate",
    "gate-route",
    "standing",
];

pub fn charter(path: &Path) -> Vec<Finding> {
    Report::of(path, |report, source| {
        report.size("C1", source, MAX_BYTES);
        let lines = markdown::lines(&source.text);
        check_title(report, lines.first().map_or("", |line| line.text));

        let keys = Keys::new(&lines, &GRAMMAR);
        report.required("C3", &keys, &REQUIRED);
        let unfenced = lines.iter().filter(|line| !line.is_fenced);
        for fault in unfenced.filter_map(|line| keys::unfilled(line.number, line.text)) {
            report.error("C3", fault);
        }
        let required = |name| keys.get(name).filter(|key| !key.value.is_empty());
        report.value("C3", required("harness"), |harness| values::one_of(harness, HARNESSES));
        report.value("C3", required("lanes"), values::positive);
        report.value("C3", keys.get("budget").filter(|key| key.value != "none"), values::deadline);
        report.value("C3", keys.given("guarded-paths"), values::globs);
        check_first_wave(report, &lines);
        report.value("C5", required("standing"), values::standing);
    })
}

fn check_title(report: &mut Report, title: &str) {
    let number = pattern!(r"^# Charter: \S+ loop([0-9]+)\s*$").captures(title);
    let text = match (number, codex::number_in(&files::name(report.path))) {
        (None, _) => "the first line must have the form `# Charter: NAME loop1`".to_owned(),
        (Some(own), Some(named)) if own[1].parse() != Ok(named) => {
            format!(
                "the title says loop{} but the file's name says loop{named}; make them agree",
                &own[1]
            )
        }
        _ => return,
    };
    report.error("C2", Fault::new(1, text));
}

fn check_first_wave(report: &mut Report, lines: &[Line]) {
    let fix = "add a table with the columns Task, Scope, Route and Note";
    let Some(section) = Section::find(lines, FIRST_WAVE) else {
        let text = format!("`## {FIRST_WAVE}` is missing; under that heading, {fix}");
        return report.error("C4", Fault::new(1, text));
    };
    let fault = |text| Fault::new(section.heading_line, text);
    match section.table().map(|(_, rows)| rows.len()) {
        None => report.error("C4", fault(format!("the first wave has no table; {fix}"))),
        Some(rows) if rows > MAX_WAVE_ROWS => {
            let text = format!("the first wave has {rows} rows; keep it to {MAX_WAVE_ROWS}");
            report.add("C4", Level::Warning, fault(text));
        }
        Some(_) => {}
    }
}
