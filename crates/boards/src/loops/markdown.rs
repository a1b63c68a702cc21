//! Markdown line by line, which is how the Loop protocol defines its files.

use super::pattern;

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// From 1.
    pub number: usize,
    pub text: &'a str,
    /// In a code fence, or one of its two ends.
    pub is_fenced: bool,
}

impl<'a> Line<'a> {
    /// The level and the title.
    pub fn heading(&self) -> Option<(usize, &'a str)> {
        let found = pattern!(r"^ {0,3}(#{1,6})\s+(.*?)\s*$").captures(self.text)?;
        let (_, [hashes, title]) = found.extract();
        (!self.is_fenced).then_some((hashes.len(), title))
    }

    /// A list item, without its bullet or number.
    pub fn item(&self) -> Option<&'a str> {
        let bullet = pattern!(r"^\s*(?:[-*+]|[0-9]+[.)])\s+").find(self.text)?;
        (!self.is_fenced).then(|| self.text[bullet.end()..].trim_end())
    }

    fn cells(&self) -> Option<Vec<String>> {
        let row = self.text.trim();
        if self.is_fenced || !row.contains('|') {
            return None;
        }
        let row = row.replace("\\|", "\0");
        let row = row.strip_prefix('|').unwrap_or(&row);
        let cells = row.strip_suffix('|').unwrap_or(row).split('|');
        Some(cells.map(|cell| cell.trim().replace('\0', "|")).collect())
    }
}

pub fn lines(text: &str) -> Vec<Line<'_>> {
    let mut open: Option<&str> = None;
    let mut lines = Vec::new();
    for (text, number) in text.lines().zip(1..) {
        let was_fenced = open.is_some();
        let fence = pattern!(r"^\s*(`{3,}|~{3,})([^`]*)$").captures(text).map(|c| c.extract().1);
        match (open, fence) {
            (None, Some([fence, _])) => open = Some(fence),
            (Some(opening), Some([fence, rest]))
                if fence.starts_with(opening) && rest.trim().is_empty() =>
            {
                open = None;
            }
            _ => {}
        }
        lines.push(Line { number, text, is_fenced: was_fenced || open.is_some() });
    }
    lines
}

pub struct Section<'a> {
    pub heading_line: usize,
    pub lines: &'a [Line<'a>],
}

impl<'a> Section<'a> {
    /// What is under the first `## title`, in any case and with any words after it.
    pub fn find(lines: &'a [Line<'a>], title: &str) -> Option<Section<'a>> {
        let is_it = |(level, own): (usize, &str)| {
            let own = own.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
            let rest = own.strip_prefix(&title.to_lowercase());
            level == 2 && rest.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
        };
        let at = lines.iter().position(|line| line.heading().is_some_and(is_it))?;
        let below = &lines[at + 1..];
        let end = below.iter().position(|line| line.heading().is_some_and(|(level, _)| level <= 2));
        Some(Section {
            heading_line: lines[at].number,
            lines: &below[..end.unwrap_or(below.len())],
        })
    }

    pub fn text(&self) -> String {
        join(self.lines.iter())
    }

    /// The header's cells and the rows of the section's tables.
    pub fn table(&self) -> Option<(Vec<String>, Vec<Vec<String>>)> {
        let is_rule = |row: &[String]| row.iter().all(|cell| pattern!(r"^:?-+:?$").is_match(cell));
        let all: Vec<_> = self.lines.iter().map(Line::cells).collect();
        let tables = all.split(Option::is_none).filter_map(|rows| match rows {
            [Some(header), Some(rule), rows @ ..] if is_rule(rule) => Some((header, rows)),
            _ => None,
        });
        let tables: Vec<_> = tables.collect();
        let rows = tables.iter().flat_map(|(_, rows)| rows.iter().flatten().cloned());
        Some((tables.first()?.0.clone(), rows.collect()))
    }
}

pub fn join<'a>(lines: impl Iterator<Item = &'a Line<'a>>) -> String {
    lines.map(|line| line.text.trim_end()).collect::<Vec<_>>().join("\n").trim().to_owned()
}

/// A `<placeholder>` that stands as a word of its own. Comments, links and redirections are not one.
pub fn placeholder(text: &str) -> Option<&str> {
    let candidates =
        pattern!(r"(?:^|\s)(<[^<>\s!/](?:[^<>\n]*[^<>\s])?>)(?:\s|$)").captures_iter(text);
    candidates.map(|found| found.extract::<1>().1[0]).find(|found| !found.contains("://"))
}
