//! Seeded messy files, each built together with the bytes that finishing it must give.

use std::path::Path;
use std::sync::LazyLock;

use fastrand::Rng;
use lanework_boards::{Charter, LoopFile, PathSet, Task, gate, lint};
use regex::Regex;

use crate::project::{NOW, Project};

trials! {
    finishing_changes_only_what_it_must,
    mangled_tasks_are_finished_or_refused,
    mangled_settings_are_read_or_refused,
}

pub const SUMMARY: &str = "Built it.";

/// In these, `{old|new}` is a part that finishing changes.
const FRONT_MATTER: &[&[&str]] = &[
    &[
        "title: Plain",
        "title: 'status: To Do'",
        "title: >-\n  Folded é\n  status: To Do",
        "title: \"\\U0001F680\"",
    ],
    &[
        "status: {To Do|Done}",
        "status:   '{In Progress|Done}'  # why",
        "status: \"{To do|Done}\" ",
        "status: {Won't Do|Done}\t# why",
        "status:\n  {To Do|Done}",
        "status: {>-\n  To Do|Done}",
        "status:{| Done}",
    ],
    &[
        "created_date: '2026-03-01'{|\nupdated_date: 'NOW'}",
        "updated_date: {2026-03-01|'NOW'} # why",
        "updated_date: \"{01/03/26|NOW}\"\ncreated_date: 2026-03-01",
    ],
    &["", "labels: [a,b , 'c']", "labels:\n- a\n\n- b", "# status: To Do", "assignee: @bob"],
    &[
        "",
        "estimate: 3 # days",
        "history:\n  status: To Do",
        "notes: |\n  - [ ] x\n  status: To Do",
    ],
];

const SECTIONS: &[&[&str]] = &[
    &[
        "",
        "## Description\n\nLegacy\n- [ ] not one\n\n\n## Custom\nstatus: To Do\n---",
        "## Description\n\n<!-- SECTION:DESCRIPTION:BEGIN -->\n## Acceptance Criteria\n- [ ] quoted\n## Final Summary\n<!-- SECTION:DESCRIPTION:END -->",
    ],
    &[
        "",
        "## Acceptance Criteria\n\n- [{ |x}] Legacy 日本\n- [x] Ticked\n\n## Other\n- [ ] not one",
        "## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [{ |x}] #1 One  \n  - [ ] nested\n* [ ] star\n- [{ |x}] #9 Two [ ]\n<!-- AC:END -->",
    ],
    &["", "## Definition of Done\n<!-- DOD:BEGIN -->\n- [ ] #1 Reviewed\n<!-- DOD:END -->"],
    &[
        "",
        "## Comments\n\n<!-- COMMENTS:BEGIN -->\nauthor: me\n---\nBuilt it.\n---\n<!-- COMMENTS:END -->",
    ],
];

const ENDINGS: &[&str] = &[
    "{|\n\n## Final Summary\n\n<!-- SECTION:FINAL_SUMMARY:BEGIN -->\nBuilt it.\n<!-- SECTION:FINAL_SUMMARY:END -->}",
    "\n\n## Final Summary\n<!-- SECTION:FINAL_SUMMARY:BEGIN -->{|\nBuilt it.}\n<!-- SECTION:FINAL_SUMMARY:END -->",
    "\n## final summary\n\n<!-- SECTION:FINAL_SUMMARY:BEGIN -->\nBuilt it. Once.{|\n\nBuilt it.}\n\n<!-- SECTION:FINAL_SUMMARY:END -->",
    "\n\n## Final Summary\n\nLegacy{|\n\nBuilt it.}",
];

/// `TASK-n` before and after it is finished.
pub fn task(n: u64) -> (String, String) {
    let rng = &mut Rng::with_seed(n);
    let pick = |rng: &mut Rng, choices: &[&'static str]| choices[rng.usize(..choices.len())];
    let some = |rng: &mut Rng, parts: &[&[&'static str]]| -> Vec<&str> {
        parts.iter().map(|part| pick(rng, part)).filter(|part| !part.is_empty()).collect()
    };
    let mut fields = some(rng, FRONT_MATTER);
    rng.shuffle(&mut fields);
    let front =
        format!("{}---\nid: task-{n}\n{}\n", pick(rng, &["", "\u{feff}"]), fields.join("\n"));
    let sections: String =
        some(rng, SECTIONS).iter().map(|section| format!("\n\n{section}")).collect();
    let body = format!("{sections}{}{}", pick(rng, ENDINGS), pick(rng, &["", "\n", "\n\n\n"]));
    let (above, below) = [("\n", "\n"), ("\r\n", "\r\n"), ("\n", "\r\n")][rng.usize(..3)];
    let below = if sections.is_empty() { above } else { below };
    let both = format!("{}---{}", front.replace('\n', above), body.replace('\n', below));
    static CHANGE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{([^|]*)\|([^}]*)\}").unwrap());
    (CHANGE.replace_all(&both, "$1").into(), CHANGE.replace_all(&both, "$2").replace("NOW", NOW))
}

fn finishing_changes_only_what_it_must(p: &Project) {
    let board = p.board();
    for seed in 0..1000 {
        let (before, after) = task(seed);
        for (content, now) in [(&before, NOW), (&after, "2031-01-01 00:00")] {
            let edited =
                board.finished(Path::new("t.md"), content.as_bytes(), SUMMARY, now).unwrap();
            assert_eq!(String::from_utf8(edited).unwrap(), after, "seed {seed}");
        }
        p.write(&format!("backlog/tasks/task-{seed}.md"), before);
    }
    let listing = p.load();
    let unexpected =
        listing.problems.iter().find(|problem| !problem.text.contains("has no status"));
    assert_eq!((listing.tasks.len(), unexpected), (1000, None));
}

fn mangle(text: &str, rng: &mut Rng) -> String {
    const NOISE: [&str; 18] = [
        "\n", "\r", " ", "\t", "\u{a0}", "é", "'", "\"", "\\", "#", ":", "- ", "[", "{", "(", "|",
        "---\n", "```\n",
    ];
    let mut text = text.to_owned();
    for _ in 0..rng.usize(1..5) {
        let [at, from] = [(); 2].map(|()| text.floor_char_boundary(rng.usize(..=text.len())));
        let line_start = text[..at].rfind('\n').map_or(0, |end| end + 1);
        match rng.u8(..4) {
            0 => text.replace_range(at..text.floor_char_boundary(at + rng.usize(..30)), ""),
            1 => text.insert_str(at, NOISE[rng.usize(..NOISE.len())]),
            2 => text.insert_str(line_start, NOISE[rng.usize(..NOISE.len())]),
            _ => {
                let copied: String = text[from..].split_inclusive('\n').skip(1).take(2).collect();
                text.insert_str(line_start, &copied);
            }
        }
    }
    text
}

fn mangled_tasks_are_finished_or_refused(p: &Project) {
    let board = p.board();
    let mut finished = 0;
    for seed in 0..5000 {
        let rng = &mut Rng::with_seed(seed);
        let content = mangle(&task(seed % 200).0, rng);
        let summary = mangle(&task(rng.u64(..200)).1, rng);
        let path = p.write("backlog/tasks/task-1.md", &content);
        let before = board.load().unwrap();
        assert!(before.tasks.len() + before.problems.len() > 0, "seed {seed}");
        let Some(task) = before.tasks.first() else { continue };
        let edited = board.finished(&path, content.as_bytes(), &summary, NOW).unwrap();
        let again = board.finished(&path, &edited, &summary, "2031-01-01 00:00").unwrap();
        assert!(again == edited, "seed {seed}: {content:?} with {summary:?}");
        p.write("backlog/tasks/task-1.md", edited);
        let after =
            board.load().unwrap().tasks.pop().unwrap_or_else(|| panic!("seed {seed}: {content:?}"));
        assert!(after.is_done, "seed {seed}: {content:?}");
        let kept = |t: &Task| (t.id.clone(), t.title.clone(), t.labels.clone(), t.criteria.clone());
        assert_eq!(kept(&after), kept(task), "seed {seed}: {content:?}");
        finished += 1;
    }
    assert!(finished > 2500, "only {finished} were tasks");
}

fn mangled_settings_are_read_or_refused(p: &Project) {
    let charter = crate::settings::charter(p);
    let is_clean =
        |findings: Vec<lint::Finding>| findings.iter().all(|f| f.level < lint::Level::Error);
    for seed in 0..500 {
        let rng = &mut Rng::with_seed(seed);
        let path = p.write("LOOP.md", mangle(crate::settings::LOOP, rng));
        let (is_clean_loop, file) = (is_clean(lint::loopmd(&path)), LoopFile::read(&path));
        assert!(!is_clean_loop || file.is_ok(), "seed {seed}: the lint passed {file:?}");
        let path = p.write("charter.md", mangle(&charter, rng));
        let (is_clean_charter, read) = (is_clean(lint::charter(&path)), Charter::read(&path));
        assert!(!is_clean_charter || read.is_ok(), "seed {seed}: the lint passed {read:?}");
        let command = mangle("(cd a && sh -c 'make -C b') > log; ./gate.sh", rng);
        assert!(gate::files(&command, &PathSet::default(), &["src/main.rs".into()]).is_empty());
    }
}
