//! Questions at a real terminal.

use lanework_testkit::{Terminal, World, wait_for};

tests! {
    another_branch_works_while_a_person_answers,
    an_answer_from_elsewhere_withdraws_the_prompt,
    half_an_answer_is_not_carried_to_the_next_question,
    ctrl_c_and_ctrl_d_leave_the_question_open,
    a_question_cannot_drive_the_terminal,
}

const RUN: &str = "lanework run . --agent exec:stub";

/// Asks `ship` and then `why`, beside two agent steps of which the first waits for `$OUT/go`.
fn asking(w: &World) -> Terminal<'_> {
    w.workflow(
        r#"
        outputs: { said: "{{ steps.ship.answer }}: {{ steps.why.answer }}" }
        steps:
          - id: both
            parallel:
              - id: asking
                steps:
                  - { id: ship, ask: Land it?, choices: [land, hold], default: hold }
                  - { id: why, ask: Why?, default: because }
              - { id: working, steps: [{ id: first, agent: Go. }, { id: second, agent: Go. }] }"#,
    );
    w.stub("await go");
    let terminal = Terminal::open(w, RUN);
    terminal.wait_for_line(&["land / hold [hold] >"]);
    terminal
}

fn another_branch_works_while_a_person_answers(w: &mut World) {
    let terminal = asking(w);
    terminal.press("maybe Enter");
    terminal.wait_for_line(&["`maybe` is not a choice"]);
    terminal.press("l");
    w.out.write("go", "");
    w.wait_for_status("the other branch", |status| {
        status.outline().contains(&"second done".into())
    });
    terminal.press("a Enter");
    terminal.wait_for_line(&["[because] >"]);
    terminal.press("Enter");
    terminal.wait_for_line(&["[exit 0]"]);
    terminal.wait_for_line(&["second", "done in"]);
    assert_eq!(w.status().outputs["said"], "land: because");
}

fn an_answer_from_elsewhere_withdraws_the_prompt(w: &mut World) {
    let terminal = asking(w);
    w.out.write("go", "");
    w.lanework("answer ship land").exits(0);
    terminal.wait_for_line(&["was answered: land"]);
    terminal.wait_for_line(&["[because] >"]);
    w.lanework("answer why elsewhere").exits(0);
    terminal.wait_for_line(&["[exit 0]"]);
    assert_eq!(w.status().outputs["said"], "land: elsewhere");
}

fn half_an_answer_is_not_carried_to_the_next_question(w: &mut World) {
    let terminal = asking(w);
    w.out.write("go", "");
    terminal.press("ho");
    terminal.wait_for_line(&["> ho"]);
    w.lanework("answer ship land").exits(0);
    terminal.wait_for_line(&["[because] >"]);
    terminal.press("ready Enter");
    terminal.wait_for_line(&["[exit 0]"]);
    assert_eq!(w.status().outputs["said"], "land: ready");
}

fn ctrl_c_and_ctrl_d_leave_the_question_open(w: &mut World) {
    let terminal = asking(w);
    w.wait_for_calls(1);
    terminal.press("C-c");
    terminal.wait_for_line(&["[exit 130]"]);
    assert_eq!(w.status().asking(), ["ship"]);
    drop(terminal);
    w.assert_nothing_survives();

    let terminal = Terminal::open(w, RUN);
    terminal.wait_for_line(&["land / hold [hold] >"]);
    w.wait_for_calls(2);
    terminal.press("C-d");
    wait_for("the pause", || terminal.screen().contains("pausing"));
    w.out.write("go", "");
    terminal.wait_for_line(&["[exit 3]"]);
    let status = w.status();
    assert_eq!((status.asking(), status.step("first").state.as_str()), (vec!["ship"], "done"));
}

fn a_question_cannot_drive_the_terminal(w: &mut World) {
    w.workflow(
        "steps: [{ id: a, agent: Go. }, { id: q, ask: '{{ steps.a.text }}', default: fine }]",
    );
    w.stub(r"printf '\033]0;taken\007\033[2J\033[3Jshout'");
    let terminal = Terminal::open(w, &format!("echo earlier; {RUN}"));
    terminal.wait_for_line(&["[fine] >"]);
    terminal.wait_for_line(&["  | ", "shout"]);
    assert!(terminal.screen().starts_with("earlier") && !terminal.title().contains("taken"));
}
