//! SIGKILL just before and just after every journal write of a native run, then resume.

use std::collections::BTreeMap;

use lanework_testkit::World;

use crate::kills::{at_every_point, is_killed};
use crate::{run_count, world};

/// An agent that is cut off goes on over its own edits, so it makes only those that can be repeated.
fn set_up(w: &World) {
    w.workflow(
        r#"
        steps:
          - id: all
            forEach: [1, 5]
            steps: [{ id: edit, agent: Go., env: { LINE: "{{ item }}" } }]
          - { id: look, agent: Look., access: read }
          - { id: ship, ask: Land it?, default: land }
          - { id: note, write: log, append: true, text: "{{ steps.ship.answer }} {{ steps.look.text }}" }"#,
    );
    w.stub(
        r#"spend 0.25
        case $role in
            edit) echo $LINE > new-$LINE; rm -f old-$LINE; printf e | dd of=lines bs=1 seek=$((LINE * 2 - 2)) conv=notrunc ;;
            look) cat new-* lines | tr -d '\n'; touch spoilt ;;
        esac"#,
    );
    for (name, text) in
        [("lines", "1\n2\n3\n4\n5\n"), ("log", "log: "), ("old-1", ""), ("old-5", "")]
    {
        w.project.write(name, text);
    }
}

fn resumes_to(w: &World, expected: &BTreeMap<String, String>, point: u32) {
    // The first points come before the run exists, and the last after it is done.
    let cut = (run_count(w) > 0).then(|| w.status());
    let calls_before = w.calls().len();
    let resumed =
        if cut.is_some() { w.lanework("resume") } else { w.start("--unattended") }.output();
    assert!(resumed.code == 0, "point {point}: {resumed}");
    assert_eq!(&w.project.files(), expected, "point {point}");
    let again = &w.called()[calls_before..];
    for step in cut.iter().flat_map(|cut| &cut.steps).filter(|step| step.state == "done") {
        assert!(!again.contains(&step.id), "point {point}: {} ran again", step.id);
    }
    assert!(w.calls().len() <= 5, "point {point}: {:?}", w.called());
    assert_eq!(w.status().cost_usd, w.spent(), "point {point}");
}

#[test]
fn writers_a_reader_a_question_and_an_append() {
    let straight = world();
    set_up(&straight);
    straight.start("--unattended").exits(0);
    let expected = straight.project.files();
    assert_eq!(expected["log"], "log: land 15e234e");
    assert!(!expected.contains_key("old-1") && !expected.contains_key("spoilt"));
    let kills = at_every_point(|w, point| {
        set_up(w);
        let killed = is_killed(w.start("--unattended"), point);
        if killed {
            resumes_to(w, &expected, point);
        }
        killed
    });
    assert!(kills >= 4 * straight.calls().len());
}

#[test]
fn an_answer_is_kept_through_a_kill_as_it_is_taken() {
    let kills = at_every_point(|w, point| {
        w.workflow("steps: [{ id: q, ask: Well? }, { id: note, write: log, append: true, text: '{{ steps.q.answer }}' }]");
        w.lanework("run .").exits(3);
        w.lanework("answer q yes").exits(0);
        let killed = is_killed(w.lanework("resume"), point);
        assert!(w.status().questions.is_empty(), "point {point}");
        w.lanework("resume").exits(0);
        assert_eq!(w.project.read("log"), "yes", "point {point}");
        killed
    });
    assert!(kills >= 4);
}
