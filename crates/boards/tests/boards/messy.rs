//! Seeded messy files, each built together with the bytes that finishing it must give.

use std::path::Path;
use std::sync::LazyLock;

use fastrand::Rng;
use lanework_boards::team::{Record, Spec, verification_command};
use lanework_boards::{Board, Charter, LoopFile, PathSet, Task, gate, lint};
use lanework_testkit::{PUNCTUATION, for_each_mutant};
use regex::Regex;

use crate::project::{CONFIG, NOW, Project};
use crate::team_specs::{PATH, PRD, SPEC};
use crate::team_takeover::STATE;

trials! {
    finishing_changes_only_what_it_must,
    mangled_tasks_are_finished_or_refused,
    mangled_settings_are_read_or_refused,
    a_mangled_configuration_is_read_or_refused,
    a_mangled_spec_is_refused_or_can_be_taken_over,
    mangled_instructions_give_no_invented_command,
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

const NOISE: &[&str] = &[
    "\n", "\r", " ", "\t", "\u{a0}", "é", "'", "\"", "\\", "#", ":", "- ", "[", "{", "(", "|",
    "---\n", "```\n",
];

fn mangled_tasks_are_finished_or_refused(p: &Project) {
    let board = p.board();
    let (mut played, mut finished) = (0_u64, 0_u64);
    for_each_mutant(5000, NOISE, |mutator| {
        played += 1;
        let (own, other) = (mutator.below(200) as u64, mutator.below(200) as u64);
        let (content, summary) = (mutator.text(&task(own).0), mutator.text(&task(other).1));
        let path = p.write("backlog/tasks/task-1.md", &content);
        let before = board.load().unwrap();
        assert!(before.tasks.len() + before.problems.len() > 0, "{content:?}");
        let Some(task) = before.tasks.first() else { return false };
        let finish = |bytes: &[u8], now| {
            let edited = board.finished(&path, bytes, &summary, now);
            edited.unwrap_or_else(|error| panic!("{error}: {content:?}"))
        };
        let edited = finish(content.as_bytes(), NOW);
        let again = finish(&edited, "2031-01-01 00:00");
        assert!(again == edited, "{content:?} with {summary:?}");
        p.write("backlog/tasks/task-1.md", edited);
        let after = board.load().unwrap().tasks.pop().unwrap_or_else(|| panic!("{content:?}"));
        assert!(after.is_done, "{content:?}");
        let kept = |t: &Task| (t.id.clone(), t.title.clone(), t.labels.clone(), t.criteria.clone());
        assert_eq!(kept(&after), kept(task), "{content:?}");
        finished += 1;
        true
    });
    assert!(played < 5000 || 2 * finished > played, "only {finished} were tasks");
}

fn mangled_settings_are_read_or_refused(p: &Project) {
    let charter = crate::settings::charter(p);
    let is_clean =
        |findings: Vec<lint::Finding>| findings.iter().all(|f| f.level < lint::Level::Error);
    for_each_mutant(500, NOISE, |mutator| {
        let path = p.write("LOOP.md", mutator.text(crate::settings::LOOP));
        let (is_clean_loop, file) = (is_clean(lint::loopmd(&path)), LoopFile::read(&path));
        assert!(!is_clean_loop || file.is_ok(), "the lint passed {file:?}");
        let path = p.write("charter.md", mutator.text(&charter));
        let (is_clean_charter, read) = (is_clean(lint::charter(&path)), Charter::read(&path));
        assert!(!is_clean_charter || read.is_ok(), "the lint passed {read:?}");
        let command = mutator.text("(cd a && sh -c 'make -C b') > log; ./gate.sh");
        assert!(gate::files(&command, &PathSet::default(), &["src/main.rs".into()]).is_empty());
        is_clean_loop
    });
}

fn a_mangled_configuration_is_read_or_refused(p: &Project) {
    let config =
        format!("{CONFIG}task_prefix: 'task'\nzero_padded_ids: 3\npriorities:\n  - High\n");
    p.task(1, "");
    for_each_mutant(400, PUNCTUATION, |mutator| {
        p.write("backlog/config.yml", mutator.bytes(&config));
        match Board::find(p.top(), None) {
            Ok(board) => {
                let listing = board.unwrap().load().unwrap();
                assert!(listing.tasks.len() + listing.problems.len() > 0);
                true
            }
            Err(error) => {
                assert!(error.to_string().contains("config.yml:"), "{error}");
                false
            }
        }
    });
}

fn a_mangled_spec_is_refused_or_can_be_taken_over(p: &Project) {
    const MARKDOWN: &[&str] = &[
        "\n",
        "\r",
        " ",
        "\u{a0}",
        "é",
        "İ",
        "#",
        "### ",
        "*",
        "`",
        ":",
        "|",
        "- [x] ",
        "---\n",
        "```\n",
        "<!--",
        "-->",
        "> after: ",
        "FEAT-1",
        "### DOC-1: é\n",
    ];
    let edges = |spec: &Spec| {
        Vec::from_iter(spec.tasks.iter().map(|task| (task.id.clone(), task.after.clone())))
    };
    for_each_mutant(100, MARKDOWN, |mutator| {
        let clean = mutator.pick(&[SPEC, PRD]);
        let path = p.write(PATH, mutator.text(clean));
        let spec = match Spec::read(p.top(), &path) {
            Ok(spec) => spec,
            Err(error) => {
                assert!(error.to_string().contains("-spec.md:"), "{error}");
                return false;
            }
        };
        for (id, after) in edges(&spec) {
            assert_eq!(spec.tasks.iter().filter(|task| task.id == id).count(), 1, "{id}");
            assert!(after.iter().all(|it| *it != id && spec.tasks.iter().any(|t| t.id == *it)));
        }
        let state = p.write(STATE, spec.state_file(&Record::default()));
        let again = Spec::read(p.top(), &path).unwrap();
        assert_eq!(edges(&again), edges(&spec), "{:?}", spec.text);
        std::fs::remove_file(state).unwrap();
        true
    });
}

fn mangled_instructions_give_no_invented_command(p: &Project) {
    const FILES: &[&str] = &[
        "# Café\n\nThe verification command is `make check`. Never run `make deploy`.\n",
        "## Verification\n\n```sh\n$ cargo test \\\n  --all # é\n$ make lint\n```\n",
    ];
    for_each_mutant(200, PUNCTUATION, |mutator| {
        let clean = mutator.pick(FILES);
        let text = mutator.text(clean);
        p.write("CLAUDE.md", &text);
        let Some(command) = verification_command(p.top()) else { return false };
        let is_written = |word: &str| word == "&&" || text.contains(word);
        assert!(command.split_whitespace().all(is_written), "{command:?} from {text:?}");
        true
    });
}
