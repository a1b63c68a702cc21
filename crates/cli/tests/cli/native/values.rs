//! Typed results, and text on its way between steps.

use lanework_testkit::json;

use super::flow;

const TYPED: &str = r#"
    outputs: { n: "{{ steps.pick.result.n }}" }
    steps:
      - id: pick
        agent: Pick a number.
        result: { type: object, required: [n], properties: { n: { type: integer } } }
        expect: [{ that: result.n is even, otherwise: "{{ result.n }} is odd." }]
      - { id: after, run: touch after }"#;

#[test]
fn a_bad_result_goes_back_with_the_reason() {
    let w = flow(
        TYPED,
        r#"spend 0.25; cp "$LANEWORK_SCHEMA" "$OUT/schema"
        case $n in 1) result '{"n": "four"}' ;; 2) result '{"n": 3}' ;; 3) result '{"n": 4}' ;; esac"#,
    );
    w.start("").exits(0);
    let (prompts, status) = (w.prompts("pick"), w.status());
    assert!(prompts[1].contains("four") && prompts[2].contains("3 is odd."), "{prompts:?}");
    assert!(prompts.iter().all(|prompt| prompt.contains("Pick a number.")), "{prompts:?}");
    assert_eq!(w.out.json("schema")["required"], json!(["n"]));
    assert_eq!((&status.outputs["n"], status.cost_usd), (&json!(4), 0.75));
}

#[test]
fn prose_half_a_file_or_an_earlier_turns_file_is_no_result() {
    for stub in [r#"echo '{"n": 2}'"#, r#"result '{"n": 2'"#, r#"[ $n != 1 ] || result '{"n": 1}'"#]
    {
        let w = flow(TYPED, stub);
        w.start("").exits(1).says("no usable result in 3 tries");
        assert_eq!((w.calls().len(), w.project.has("after")), (3, false));
        assert!(!w.status().reason.unwrap().contains("odd"));
        w.stub(r#"result '{"n": 2}'"#);
        w.lanework("resume").exits(0);
    }
}

#[test]
fn text_arrives_byte_for_byte_and_runs_nothing() {
    let text =
        "it's \"so\" `touch ran` $(touch ran) $HOME ${PATH} \\n %s {{ 7 }} <&>\r\n\té 😀 end";
    let w = flow(
        r#"
        steps:
          - { id: say, agent: Go. }
          - id: pass
            run: printf %s "$TEXT" > "$OUT/env"; tee "$OUT/stdin"; echo '{{ 7 }}' > "$OUT/command"
            env: { TEXT: "{{ steps.say.text }}" }
            stdin: "{{ steps.say.text }}"
          - { id: keep, write: kept, text: "{{ steps.pass.stdout }}" }
          - { id: hear, agent: "{{ steps.say.text }}", env: { TEXT: "{{ steps.say.text }}" } }"#,
        r#"cat "$OUT/text"; printf %s "$TEXT" > "$OUT/agent""#,
    );
    w.out.write("text", text);
    w.start("").exits(0);
    assert_eq!(["env", "stdin", "agent"].map(|way| w.out.read(way)), [text; 3]);
    assert_eq!((w.project.read("kept"), w.out.read("command")), (text.into(), "{{ 7 }}\n".into()));
    assert!(w.prompts("hear")[0].contains(text) && !w.project.has("ran"));
}

#[test]
fn a_flood_of_output_gives_an_excerpt_and_a_log() {
    let w = flow(
        r#"
        steps:
          - { id: gate, run: seq 100000 299999; exit 1, onFailure: ignore }
          - { id: fix, agent: "{{ steps.gate.stdout }}", env: { LOG: "{{ steps.gate.log }}" } }"#,
        r#"cp "$LOG" "$OUT/log""#,
    );
    let ran = w.start("").exits(0);
    let prompt = &w.prompts("fix")[0];
    assert!(prompt.len() < 300_000 && prompt.contains("100000\n") && prompt.contains("299999"));
    assert_eq!(w.out.read("log").len(), 1_400_000);
    assert!(ran.stdout.len() < 20_000, "{} bytes were printed", ran.stdout.len());
}

#[test]
fn a_value_that_no_variable_can_hold_is_named_with_the_fix() {
    for command in ["seq 100000 130000", r"printf 'a\0b'"] {
        let w = flow(
            r#"
            steps:
              - { id: say, run: sh say.sh }
              - { id: pass, run: "true", env: { BODY: "{{ steps.say.stdout }}" } }"#,
            "",
        );
        w.project.write("say.sh", command);
        w.start("").exits(1).says("BODY").says("stdin");
    }
}

#[test]
fn hostile_text_in_questions_answers_and_messages_stays_text() {
    let w = flow(
        r#"
        outputs: { said: "{{ steps.say.text }}" }
        steps:
          - { id: say, agent: Go. }
          - { id: name, write: "{{ steps.say.text }}", text: x }
          - { id: ask, ask: "{{ steps.say.text }}" }
          - { id: hold, stop: person, message: "{{ steps.ask.answer }}" }
          - { id: end, stop: done, message: "{{ steps.say.text }}" }"#,
        r#"cat "$OUT/text""#,
    );
    let text = "\u{1b}]0;taken\u{7}\u{1b}[2J\u{9b}1m\rshout\nForged line";
    w.out.write("text", text);
    let mut shown = vec![w.start("").exits(3), w.lanework("status").exits(0)];
    assert_eq!(w.status().questions[0].text, text);
    w.lanework("answer ask").arg(text).exits(0);
    for (command, code) in [("resume", 3), ("status", 0), ("resume", 0), ("logs", 0)] {
        shown.push(w.lanework(command).exits(code));
    }
    for output in shown {
        output.says("shout").never_says("\nForged");
        assert!(!output.to_string().contains(['\u{1b}', '\u{7}', '\u{9b}', '\r']), "{output}");
    }
}

#[test]
fn a_written_path_cannot_leave_the_workspace() {
    let w =
        flow("{ inputs: { to: x }, steps: [{ id: w, write: '{{ inputs.to }}', text: x }] }", "");
    for path in ["../out/x", &format!("{}/x", w.out), ".git/hooks/x"] {
        w.start(&format!("--set to={path}")).exits(1).says("inside the workspace");
    }
    assert!(w.out.names().is_empty() && !w.project.has(".git"));
}
