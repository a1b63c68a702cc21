//! Which of a state file's tasks each step of a spec is, and so which id it has.

use std::collections::HashSet;

use super::document::Step;
use super::earlier::Entry;
use super::{Kind, key};

/// The Sørensen–Dice score from which one title is taken for a respelling of another.
const ALIKE: f64 = 0.9;

pub struct Identity<'a> {
    pub id: String,
    pub entry: Option<&'a Entry>,
}

/// One for each step. `has_gated` says that `entries` may hold remediation tasks.
pub fn identify<'a>(
    steps: &[Step],
    entries: &'a [Entry],
    slug: &str,
    has_gated: bool,
) -> Vec<Identity<'a>> {
    let mut fresh = Numbers::new(slug, &[]);
    let own: Vec<_> =
        steps.iter().map(|s| Marks::new(&fresh.next(s.kind), &s.title, &s.brief)).collect();
    let theirs: Vec<_> =
        entries.iter().map(|e| Marks::new(e.id(), e.text("title"), e.brief())).collect();

    // An id is only a position, which a new step may have taken. Alone, it is trusted only where a
    // mistake neither passes a step off as done nor overwrites a remediation task.
    let rules: [fn(&Marks, &Marks, bool) -> bool; 6] = [
        |a, b, _| a.title == b.title && a.has_brief_of(b) && a.id == b.id,
        |a, b, _| a.title == b.title && a.has_brief_of(b),
        |a, b, _| a.title == b.title && a.id == b.id,
        |a, b, _| a.title == b.title,
        |a, b, _| a.id == b.id && (a.has_brief_of(b) || a.has_title_like(b)),
        |a, b, is_harmless| a.id == b.id && is_harmless,
    ];
    let mut matches: Vec<Option<&Entry>> = vec![None; steps.len()];
    let mut free: Vec<_> = entries.iter().zip(&theirs).collect();
    for rule in rules {
        for ((step, own), found) in steps.iter().zip(&own).zip(&mut matches) {
            let is_it = |&(entry, marks): &(&Entry, &Marks)| {
                rule(own, marks, !has_gated && !entry.is_done()) && entry.kind() == step.kind
            };
            if found.is_none() {
                *found = free.iter().position(is_it).map(|at| free.remove(at).0);
            }
        }
    }

    let mut unused = Numbers::new(slug, entries);
    let identity = |(step, entry): (&Step, Option<&'a Entry>)| Identity {
        id: entry.map_or_else(|| unused.next(step.kind), |entry| entry.id().to_owned()),
        entry,
    };
    steps.iter().zip(matches).map(identity).collect()
}

struct Marks {
    id: String,
    title: String,
    brief: String,
}

impl Marks {
    fn new(id: &str, title: &str, brief: &str) -> Marks {
        Marks { id: key(id), title: key(&title.replace(['`', '*'], "")), brief: key(brief) }
    }

    fn has_brief_of(&self, other: &Marks) -> bool {
        !self.brief.is_empty() && self.brief == other.brief
    }

    fn has_title_like(&self, other: &Marks) -> bool {
        let (own, other) = (&self.title, &other.title);
        // "Part 2" is no respelling of "Part 1".
        let has_same_digits = own.matches(char::is_numeric).eq(other.matches(char::is_numeric));
        other.is_empty() || has_same_digits && strsim::sorensen_dice(own, other) >= ALIKE
    }
}

/// Hands out ids, with a counter for each kind.
struct Numbers<'a> {
    slug: &'a str,
    taken: HashSet<String>,
    counters: [usize; 3],
}

impl<'a> Numbers<'a> {
    fn new(slug: &'a str, entries: &[Entry]) -> Numbers<'a> {
        Numbers { slug, taken: entries.iter().map(|e| key(e.id())).collect(), counters: [0; 3] }
    }

    fn next(&mut self, kind: Kind) -> String {
        loop {
            self.counters[kind as usize] += 1;
            let id = format!("{}-{}-{:02}", kind.name(), self.slug, self.counters[kind as usize]);
            if !self.taken.contains(&key(&id)) {
                return id;
            }
        }
    }
}
