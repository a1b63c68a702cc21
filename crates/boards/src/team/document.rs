//! A spec's Markdown: its title, sections, source issues and steps.

use std::collections::{HashMap, HashSet};

use super::markdown::{self, Line};
use super::{Kind, key, one_line, pattern};
use crate::error::Fault;

const FORM: &str = "this spec has no task headings; give it one for each step, like this:

### FEAT-csv-01: Write the rows

What to build.

**Acceptance Criteria:**

- [ ] Fields that hold commas are quoted

A heading starts with `### FEAT-`, `### STEP-` or, for documentation, `### DOC-`";

pub struct Document {
    pub title: Option<String>,
    pub goal: String,
    pub metrics: String,
    pub issues: Vec<String>,
    pub steps: Vec<Step>,
    pub notes: Vec<String>,
}

pub struct Step {
    pub line: usize,
    pub heading_id: String,
    pub kind: Kind,
    pub title: String,
    pub brief: String,
    pub after: Option<After>,
    pub skills: Option<Vec<String>>,
}

/// The ids of a step's `> after:` lines, each with its line.
pub type After = Vec<(usize, String)>;

impl Document {
    pub fn parse(text: &str) -> Result<Document, Fault> {
        // The added line is fenced only if a fence or a comment is left open.
        let text = format!("{text}\n\n");
        let mut lines = markdown::lines(&text);
        hide_comments(&mut lines);
        refuse_swallowed_steps(&lines)?;

        let mut notes = Vec::new();
        let steps = steps(&lines, &mut notes)?;
        let h1 = lines.iter().position(|line| matches!(line.heading(), Some((1, _))));
        let title = h1.and_then(|at| lines[at].heading()).map(|(_, title)| plain(title));
        let issues = source_issues(&lines[h1.unwrap_or(0)..], &mut notes);
        notes.extend(open_questions(section(&lines, &["open questions"])));

        let text_of = |names: &[&str]| markdown::join(section(&lines, names).iter());
        let mut goal = text_of(&["goal"]);
        if goal.is_empty() {
            let parts = [text_of(&["introduction", "overview"]), text_of(&["goals"])];
            goal = parts.join("\n\n").trim().to_owned();
        }
        let title = title.filter(|title| !title.is_empty());
        Ok(Document { title, goal, metrics: text_of(&["success metrics"]), issues, steps, notes })
    }
}

/// Treats front matter and HTML comments as fences, so that a step that is commented out is none.
fn hide_comments(lines: &mut [Line]) {
    let is_rule = |line: &Line| line.text.trim_end() == "---";
    if let [first, second, rest @ ..] = &*lines
        && is_rule(first)
        && pattern!(r"^[\w-]+:").is_match(second.text)
        && let Some(end) = rest.iter().position(is_rule)
    {
        lines[..end + 3].iter_mut().for_each(|line| line.is_fenced = true);
    }
    let mut is_open = false;
    for line in lines {
        is_open |= !line.is_fenced && line.text.trim_start().starts_with("<!--");
        line.is_fenced |= is_open;
        is_open &= !line.text.contains("-->");
    }
}

fn refuse_swallowed_steps(lines: &[Line]) -> Result<(), Fault> {
    let open = &lines[lines.iter().rposition(|line| !line.is_fenced).map_or(0, |at| at + 1)..];
    let Some(hidden) = open.iter().find(|line| looks_like_step(line.text)) else { return Ok(()) };
    let text = format!(
        "this code fence or comment is never closed, which hides the task on line {}; close it",
        hidden.number
    );
    Err(Fault::new(open[0].number, text))
}

fn looks_like_step(text: &str) -> bool {
    pattern!(r"^\s*#+\s*[*_`\[]*(?:(?:FEAT|DOC|STEP)-|(?i:feat|doc|step)[-_]\S*[0-9])")
        .is_match(text)
}

/// The id and the title of a task's heading.
fn step_heading(line: &Line) -> Option<(String, String)> {
    let (3, heading) = line.heading()? else { return None };
    let form = pattern!(
        r"(?i)^([*_]*)[`\[]?((?:feat|doc|step)-[^\s:*`\]—–]+)[*`\]]*\s*(:|[-—–]*)(?:\*+\s)?(.*?)(?:\s+#+)?$"
    );
    let (_, [emphasis, id, separator, title]) = form.captures(heading)?.extract();
    // "Step-by-step guide" is prose.
    let is_id =
        id.contains(|c: char| c.is_ascii_digit()) || separator == ":" && looks_like_step(line.text);
    let title = one_line(title.strip_suffix(emphasis).unwrap_or(title));
    let id = id.trim_end_matches(['.', '_']).to_owned();
    is_id.then(|| (id.clone(), if title.is_empty() { id } else { title }))
}

fn steps(lines: &[Line], notes: &mut Vec<String>) -> Result<Vec<Step>, Fault> {
    let mut steps = Vec::new();
    let mut seen = HashMap::new();
    let mut near_miss = None;
    for (at, line) in lines.iter().enumerate() {
        let Some((heading_id, title)) = step_heading(line) else {
            if !line.is_fenced && looks_like_step(line.text) {
                near_miss.get_or_insert(line.number);
                notes.push(format!(
                    "line {} is not a task, since a task's heading has the form `### ID: Title`",
                    line.number
                ));
            } else if !line.is_fenced && pattern!(r"^###\s+[A-Z]+-\S*[0-9]:").is_match(line.text) {
                let is_a_requirement =
                    pattern!(r"^###\s+(?:US|N?FR|OQ|AC|REQ)-").is_match(line.text);
                notes.extend((!is_a_requirement).then(|| {
                    format!(
                        "line {} is not a task, since a task's id begins with FEAT-, DOC- or STEP-",
                        line.number
                    )
                }));
            }
            continue;
        };
        if let Some(first) = seen.insert(key(&heading_id), line.number) {
            let text = format!("{heading_id} also heads line {first}; give each task its own id");
            return Err(Fault::new(line.number, text));
        }
        let mut step = Step {
            line: line.number,
            kind: Kind::of(&heading_id),
            heading_id,
            title,
            brief: String::new(),
            after: None,
            skills: None,
        };
        if !step.read_body(until_heading(&lines[at + 1..], 3))? {
            notes.push(format!(
                "{} (line {}) has no acceptance criteria; list them as `- [ ]` items under \
                 `**Acceptance Criteria:**`",
                step.heading_id, step.line
            ));
        }
        steps.push(step);
    }
    if steps.is_empty() { Err(Fault::new(near_miss.unwrap_or(1), FORM)) } else { Ok(steps) }
}

impl Step {
    /// Says whether there are criteria.
    fn read_body(&mut self, body: &[Line]) -> Result<bool, Fault> {
        let setting = pattern!(r"(?i)^\s*>\s*[*_]*(after|skills)[*_]*\s*:[*_]*(.*)$");
        let checkbox = pattern!(r"^(\s*)[-*+]\s+\[[ xX]?\]\s+");
        let (mut has_label, mut has_criteria) = (false, false);
        let mut brief: Vec<String> = Vec::new();
        for line in body {
            let text = line.text.trim_end();
            if line.is_fenced {
                brief.push(text.to_owned());
            } else if let Some(found) = setting.captures(text) {
                self.set(line.number, &found[1], &found[2])?;
            } else if !matches!(text.trim(), "" | ">") {
                has_criteria |= has_label && line.item().is_some();
                has_label |= pattern!(r"(?i)^[\s#*_]*acceptance\s+criteria").is_match(text);
                // A tick in the spec is no evidence, so agents are not shown one.
                brief.push(checkbox.replace(text, "$1- [ ] ").into_owned());
            } else if brief.last().is_some_and(|last| !last.is_empty()) {
                brief.push(text.trim().to_owned());
            }
        }
        while brief.pop_if(|last| matches!(last.as_str(), "" | "---")).is_some() {}
        self.brief = brief.join("\n").trim().to_owned();
        Ok(has_criteria)
    }

    fn set(&mut self, line: usize, setting: &str, value: &str) -> Result<(), Fault> {
        let words = value.split(|c: char| c.is_whitespace() || ",;`[]*".contains(c));
        let words = words.map(|word| word.trim_end_matches('.'));
        let mut words: Vec<_> = words.filter(|word| !matches!(*word, "" | "and")).collect();
        let is_after = setting.eq_ignore_ascii_case("after");
        if is_after && words.is_empty() {
            return Err(Fault::new(line, "`> after:` names no task; give their ids, or `none`"));
        }
        if matches!(words[..], [only] if only.eq_ignore_ascii_case("none")) {
            words.clear();
        }
        if is_after {
            self.after.get_or_insert_default().extend(words.iter().map(|&id| (line, id.into())));
        } else {
            self.skills.get_or_insert_default().extend(words.iter().map(|skill| key(skill)));
        }
        Ok(())
    }
}

/// The lines before the first heading of `level` or above.
fn until_heading<'a>(lines: &'a [Line<'a>], level: usize) -> &'a [Line<'a>] {
    let end = lines.iter().position(|line| line.heading().is_some_and(|(own, _)| own <= level));
    &lines[..end.unwrap_or(lines.len())]
}

/// What is under the first `##` that starts with one of `names`, numbered or not, up to any step.
fn section<'a>(lines: &'a [Line<'a>], names: &[&str]) -> &'a [Line<'a>] {
    let is_it = |line: &Line| {
        let Some((2, title)) = line.heading() else { return false };
        let title = key(title.trim_start_matches(|c: char| !c.is_alphabetic()));
        let mut rests = names.iter().filter_map(|name| title.strip_prefix(name));
        rests.any(|rest| !rest.starts_with(char::is_alphanumeric))
    };
    let Some(at) = lines.iter().position(is_it) else { return &[] };
    let below = until_heading(&lines[at + 1..], 2);
    &below[..below.iter().position(|line| step_heading(line).is_some()).unwrap_or(below.len())]
}

/// A heading without its links, code marks and emphasis.
fn plain(heading: &str) -> String {
    let heading = pattern!(r"\s+#+$").replace(heading, "");
    let heading = pattern!(r"!?\[([^\]]*)\]\([^)]*\)").replace_all(&heading, "$1");
    let marks = pattern!(r"`+([^`]+)`+|\\([[:punct:]])|\*+(\S|\S.*?\S)\*+|\b_+(\S|\S.*?\S)_+\b");
    one_line(&marks.replace_all(&heading, "$1$2$3$4").replace('`', ""))
}

/// Each `owner/repo#N` or issue address in `text`, in the first form and once.
pub fn issues_in(text: &str) -> Vec<String> {
    let (mut issues, mut seen) = (Vec::new(), HashSet::new());
    for found in pattern!(r"([\w.-]+/[\w.-]+)(?:#|/issues/)([0-9]+)").captures_iter(text) {
        let issue = format!("{}#{}", &found[1], &found[2]);
        if seen.insert(issue.clone()) {
            issues.push(issue);
        }
    }
    issues
}

fn source_issues(lines: &[Line], notes: &mut Vec<String>) -> Vec<String> {
    let row = pattern!(r"(?i)^\s*\|?[\s*_]*source\s+issues?[\s*_:]*\|([^|]*)");
    let head = lines.iter().take_while(|line| !matches!(line.heading(), Some((2, _))));
    let mut cells = Vec::new();
    for line in head.filter(|line| !line.is_fenced) {
        let Some((_, [cell])) = row.captures(line.text).map(|row| row.extract()) else { continue };
        if issues_in(cell).is_empty() && cell.contains(|c: char| c.is_ascii_digit()) {
            notes.push(format!(
                "the source issue on line {} is left out; write it as `owner/repo#N`",
                line.number
            ));
        }
        cells.push(cell);
    }
    issues_in(&cells.join(" "))
}

/// A note for each item that neither it nor the lines under it settle.
fn open_questions(lines: &[Line]) -> Vec<String> {
    let settles = pattern!(
        r"(?im)\b(?:deferred|answered|resolved|decided)\b|\b(?:answer|decision|resolution|A)\**:|\[x\]|~~|^\W*(?:none|n/a)\b"
    );
    let starts_item = |line: &Line| line.item().is_some() && !line.text.starts_with("  ");
    let items = lines.chunk_by(|_, next| !starts_item(next));
    let open = items.filter(|item| !settles.is_match(&markdown::join(item.iter())));
    open.filter_map(|item| {
        let (line, question) = (item[0].number, one_line(item[0].item()?));
        Some(format!("the open question on line {line} has no answer: {question}"))
    })
    .collect()
}
