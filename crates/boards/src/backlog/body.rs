//! The sections below a task's front matter.

use std::ops::Range;

use lanework_types::text;

use super::lines::Line;
use crate::error::Fault;

/// Markers nested deeper are not followed, so that unclosed ones cannot each cost the whole file.
const MAX_NESTING: usize = 16;

/// In the order that the CLI writes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Description,
    Criteria,
    DefinitionOfDone,
    Plan,
    Notes,
    Comments,
    Summary,
}

const KINDS: [(Kind, &str, &str); 7] = [
    (Kind::Description, "Description", "SECTION:DESCRIPTION"),
    (Kind::Criteria, "Acceptance Criteria", "AC"),
    (Kind::DefinitionOfDone, "Definition of Done", "DOD"),
    (Kind::Plan, "Implementation Plan", "SECTION:PLAN"),
    (Kind::Notes, "Implementation Notes", "SECTION:NOTES"),
    (Kind::Comments, "Comments", "COMMENTS"),
    (Kind::Summary, "Final Summary", "SECTION:FINAL_SUMMARY"),
];

/// Headings that end a section without markers, but start none.
const RETIRED_HEADINGS: [&str; 5] = [
    "Acceptance Criteria (Optional)",
    "Implementation Plan (Optional)",
    "Implementation Notes (Optional)",
    "Notes",
    "Notes & Comments (Optional)",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Edge {
    Begin,
    End,
}

impl Kind {
    fn is_checklist(self) -> bool {
        matches!(self, Kind::Criteria | Kind::DefinitionOfDone)
    }

    /// A whole section, as the CLI writes it.
    pub fn section(self, content: &str) -> String {
        let (_, heading, name) = KINDS[self as usize];
        let gap = if self.is_checklist() { "" } else { "\n" };
        format!("## {heading}\n{gap}<!-- {name}:BEGIN -->\n{content}\n<!-- {name}:END -->")
    }
}

pub struct Section {
    pub kind: Kind,
    pub is_marked: bool,
    /// Indexes of the lines between the markers, or else below the heading.
    pub content: Range<usize>,
}

pub struct Item<'a> {
    pub text: &'a str,
    /// Where the space in an unticked box is in the file.
    pub empty_box: Option<usize>,
}

pub struct Body<'a> {
    lines: &'a [Line<'a>],
    pub sections: Vec<Section>,
}

impl<'a> Body<'a> {
    /// The body is `lines[from..]`.
    pub fn new(lines: &'a [Line<'a>], from: usize) -> Body<'a> {
        let mut sections = Vec::new();
        let mut at = from;
        while let Some(line) = lines.get(at) {
            at += 1;
            let Some(kind) = heading(line.text).and_then(kind_headed) else { continue };
            let marked = marked(lines, at, kind);
            let is_marked = marked.is_some();
            let content = marked.unwrap_or_else(|| unmarked(lines, at, kind));
            at = content.end;
            sections.push(Section { kind, is_marked, content });
        }
        Body { lines, sections }
    }

    /// Sections with markers hide those without.
    pub fn of(&self, kind: Kind) -> impl Iterator<Item = &Section> {
        let any_marked = self.sections.iter().any(|s| s.kind == kind && s.is_marked);
        self.sections.iter().filter(move |s| s.kind == kind && s.is_marked == any_marked)
    }

    pub fn criteria(&self) -> impl Iterator<Item = Item<'a>> {
        self.of(Kind::Criteria).flat_map(|s| &self.lines[s.content.clone()]).filter_map(item)
    }

    /// The first marker that lacks its other half. Those quoted in another section do not count.
    pub fn unbalanced(&self) -> Option<Fault> {
        let mut open: Vec<(Kind, usize)> = Vec::new();
        for (at, line) in self.lines.iter().enumerate() {
            let Some((kind, edge)) = marker(line.text) else { continue };
            let quotes = |s: &Section| s.is_marked && s.kind != kind && s.content.contains(&at);
            let holder = self.sections.partition_point(|s| s.content.end <= at);
            if self.sections.get(holder).is_some_and(quotes) {
                continue;
            }
            match (edge, open.iter().rposition(|&(other, _)| other == kind)) {
                (Edge::Begin, Some(begun)) if kind.is_checklist() => {
                    return Some(lone(kind, open[begun].1, "BEGIN", "END"));
                }
                (Edge::Begin, _) => open.push((kind, line.number)),
                (Edge::End, Some(begun)) => drop(open.remove(begun)),
                (Edge::End, None) => return Some(lone(kind, line.number, "END", "BEGIN")),
            }
        }
        open.first().map(|&(kind, line)| lone(kind, line, "BEGIN", "END"))
    }
}

fn lone(kind: Kind, line: usize, found: &str, missing: &str) -> Fault {
    let name = KINDS[kind as usize].2;
    let text =
        format!("this {found} marker is unbalanced; add `<!-- {name}:{missing} -->` or remove it");
    Fault::new(line, text)
}

/// The lines between the markers of the section whose heading is above `from`.
fn marked(lines: &[Line], from: usize, kind: Kind) -> Option<Range<usize>> {
    let begin = (from..lines.len()).find(|&at| !lines[at].is_blank())?;
    if marker(lines[begin].text)? != (kind, Edge::Begin) {
        return None;
    }
    // Release 1.50 nested the markers of prose sections.
    let (mut depth, mut end) = (1, None);
    for (at, line) in lines.iter().enumerate().skip(begin + 1) {
        match marker(line.text).filter(|&(other, _)| other == kind) {
            Some((_, Edge::Begin)) if kind.is_checklist() => return None,
            Some((_, Edge::Begin)) => depth += 1,
            Some((_, Edge::End)) => (depth, end) = (depth - 1, Some(at)),
            None => {}
        }
        if depth == 0 || depth > MAX_NESTING {
            break;
        }
    }
    Some(begin + 1..end?)
}

fn unmarked(lines: &[Line], from: usize, kind: Kind) -> Range<usize> {
    let ends = |line: &Line| match kind.is_checklist() {
        true => heading(line.text).is_some(),
        false => is_known_heading(line.text),
    };
    from..lines[from..].iter().position(ends).map_or(lines.len(), |length| from + length)
}

fn heading(line: &str) -> Option<&str> {
    line.strip_prefix("## ").map(str::trim)
}

fn kind_headed(title: &str) -> Option<Kind> {
    KINDS.iter().find(|(_, heading, _)| heading.eq_ignore_ascii_case(title)).map(|&(kind, ..)| kind)
}

fn is_known_heading(line: &str) -> bool {
    heading(line).is_some_and(|title| {
        kind_headed(title).is_some()
            || RETIRED_HEADINGS.iter().any(|h| h.eq_ignore_ascii_case(title))
    })
}

fn marker(line: &str) -> Option<(Kind, Edge)> {
    let (name, edge) = any_marker(line)?;
    KINDS.iter().find(|&&(.., known)| known == name).map(|&(kind, ..)| (kind, edge))
}

fn any_marker(line: &str) -> Option<(&str, Edge)> {
    let (name, edge) =
        line.strip_prefix("<!--")?.trim_end().strip_suffix("-->")?.rsplit_once(':')?;
    match edge.trim_end() {
        "BEGIN" => Some((name.trim_start(), Edge::Begin)),
        "END" => Some((name.trim_start(), Edge::End)),
        _ => None,
    }
}

pub fn is_marker(line: &str) -> bool {
    any_marker(line).is_some()
}

fn item<'a>(line: &Line<'a>) -> Option<Item<'a>> {
    let (text, empty_box) = match line.text.split_at_checked("- [ ] ".len())? {
        ("- [ ] ", text) => (text, Some(line.start + "- [".len())),
        ("- [x] ", text) => (text, None),
        _ => return None,
    };
    let numbered = text.strip_prefix('#').and_then(|rest| rest.split_once(' '));
    let text = numbered.filter(|(n, _)| n.parse::<u64>().is_ok()).map_or(text, |(_, text)| text);
    Some(Item { text: text.trim(), empty_box }).filter(|item| !item.text.is_empty())
}

/// `text` made safe to put in a section: a line that would end or start one is indented.
pub fn quoted(text: &str, between_markers: bool) -> String {
    let text = text::inert(text).replace(['\u{2028}', '\u{2029}'], "\n");
    let quote = |line: &str| {
        let acts = is_marker(line) || (!between_markers && is_known_heading(line));
        format!("{}{line}", if acts { " " } else { "" })
    };
    text.trim().lines().map(quote).collect::<Vec<_>>().join("\n")
}
