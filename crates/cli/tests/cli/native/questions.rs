//! Questions with no terminal to ask on.

use lanework_testkit::json;

use super::flow;

const SHIP: &str = r#"
    outputs: { answer: "{{ steps.ship.answer }}" }
    steps:
      - { id: before, agent: Go. }
      - { id: ship, ask: Land it?, choices: [land, hold], default: hold }"#;

#[test]
fn an_answer_closes_its_question_at_once_and_only_once() {
    let w = flow(SHIP, "");
    w.start("").exits(3).says("Land it?").says("lanework answer");
    w.start("").exits(3).says("Land it?");
    let status = w.status();
    assert_eq!((status.state.as_str(), status.asking()), ("waiting", vec!["ship"]));
    assert_eq!(status.questions[0].choices, ["land", "hold"]);

    w.lanework("answer ship maybe").exits(1).says("land, hold");
    w.lanework("answer shop land").exits(1).says("ship");
    w.lanework("answer ship LAND").exits(0).says("lanework resume");
    assert!(w.status().questions.is_empty());
    w.lanework("answer ship hold").exits(1).says("no open question");
    w.start("").exits(0);
    assert_eq!((&w.status().outputs["answer"], w.calls().len()), (&json!("land"), 1));
}

#[test]
fn of_answers_given_at_once_exactly_one_is_taken() {
    let w = flow(SHIP, "");
    w.start("").exits(3);
    let choices = ["land", "hold", "land", "hold"];
    let racing = choices.map(|choice| w.lanework("answer ship").arg(choice).spawn());
    let codes = racing.map(|running| running.output().code);
    assert_eq!(codes.iter().sum::<i32>(), 3, "{codes:?}");
    w.lanework("resume").exits(0);
    assert_eq!(
        w.status().outputs["answer"],
        choices[codes.iter().position(|&code| code == 0).unwrap()]
    );
}

const BESIDE: &str = r#"
    steps:
      - id: both
        parallel:
          - id: asking
            steps:
              - { id: name, ask: What name? }
              - { id: keep, run: printf %s "$NAME" > "$OUT/name", env: { NAME: "{{ steps.name.answer }}" } }
          - { id: work, agent: Go. }"#;

#[test]
fn a_live_run_takes_an_answer_while_another_branch_works() {
    let w = flow(BESIDE, "await name");
    let running = w.start("").spawn();
    w.wait_for_status("the question", |status| status.asking() == ["name"]);
    w.wait_for_calls(1);
    w.lanework("answer name").arg("").exits(1).says("empty");
    w.lanework("answer name").arg("--$(x) {{ y }}").exits(0).never_says("resume");
    assert!(w.status().questions.is_empty());
    running.exits(0);
    assert_eq!(w.out.read("name"), "--$(x) {{ y }}");
}

#[test]
fn unattended_takes_a_default_or_parks_only_that_branch() {
    let w = flow(SHIP, "");
    w.start("--unattended").exits(0).says("took its default: hold");

    let w = flow(BESIDE, "touch worked");
    w.start("--unattended").exits(3);
    assert_eq!(
        (w.status().asking(), w.status().step("work").state.as_str()),
        (vec!["name"], "done")
    );
    w.lanework("answer name late").exits(0);
    w.lanework("resume").exits(0);
    assert_eq!((w.out.read("name").as_str(), w.calls().len()), ("late", 1));
    assert!(w.project.has("worked"));
}

#[test]
fn a_question_that_times_out_takes_its_default_or_fails() {
    let w = flow(
        r#"
        steps:
          - { id: soft, ask: Well?, default: fine, timeout: 0.2 }
          - { id: hard, ask: Well?, timeout: 0.2 }"#,
        "",
    );
    w.start("").exits(1).says("took its default: fine").says("nobody answered in time");
    assert!(w.status().questions.is_empty());
    w.lanework("answer hard late").exits(1);
    w.project.edit("workflow.yaml", "Well?, timeout: 0.2", "Well?");
    w.lanework("resume").exits(3);
    assert_eq!(w.status().asking(), ["hard"]);
}

#[test]
fn each_item_and_each_round_has_a_question_of_its_own() {
    let w = flow(
        r#"
        outputs: { all: "{{ steps.all.each | map(attribute='q.answer') | join }}" }
        steps:
          - { id: all, forEach: [a, b, c], steps: [{ id: q, ask: "And {{ item }}?" }] }
          - { id: twice, loop: 2, steps: [{ id: more, ask: More? }] }"#,
        "",
    );
    w.start("").exits(3).says("And a?").says("And c?");
    w.lanework("answer q x").exits(1).says("q[0], q[1], q[2]");
    w.lanework("answer q[2] z").exits(0).says("2 questions left");
    w.lanework("resume").exits(3);
    assert_eq!(w.status().asking(), ["q[0]", "q[1]"]);
    w.lanework("answer q[0] x").exits(0);
    w.lanework("answer q y").exits(0);
    for round in ["more#0", "more#1"] {
        w.lanework("resume").exits(3);
        assert_eq!(w.status().asking(), [round]);
        w.lanework("answer more yes").exits(0);
    }
    w.lanework("resume").exits(0);
    assert_eq!(w.status().outputs["all"], "xyz");
}

#[test]
fn an_item_that_waits_for_an_answer_does_not_hold_up_the_others() {
    let w = flow(
        r#"
        steps:
          - id: all
            forEach: range(4) | list
            limit: 2
            steps:
              - { id: q, ask: Well?, if: item < 2 }
              - { id: work, agent: Go., access: read }"#,
        "",
    );
    w.start("--unattended").exits(3);
    assert_eq!(super::sorted_calls(&w), ["work[2]", "work[3]"]);
}
