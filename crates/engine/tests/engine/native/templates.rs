//! What templates see. A program's reply is what it was told.

use lanework_engine::Ending;
use serde_json::json;

use super::world;

fn seen(files: &[&str]) -> Vec<String> {
    let mut world = world(files);
    assert_eq!(world.run(), Ending::Done);
    world.seen.iter().map(|(label, text)| format!("{label}: {text}")).collect()
}

#[test]
fn a_loop_shows_its_latest_and_previous_runs_and_may_fall_short() {
    let steps = "steps:
      - { id: l, loop: 2, until: steps.b.text == 'never', steps: [
          { id: a, agent: '{{ steps.b.skipped | int }} {{ previous.b.text if previous else 0 }}' },
          { id: g, steps: [{ id: b, agent: 'b{{ iteration }}' }] } ] }
      - { id: z, agent: '{{ steps.b.text }} {{ steps.l.iterations }} {{ steps.l.ok | int }}' }";
    assert_eq!(seen(&[steps]), ["a#0: 1 0", "a#1: 0 b0", "b#0: b0", "b#1: b1", "z: b1 2 0"]);
}

#[test]
fn the_latest_run_is_found_however_many_rounds_ago_it_was() {
    let steps = "steps:
      - { id: l, loop: 4, steps: [{ id: g, if: iteration == 0, steps: [{ id: a, agent: first }] }] }
      - { id: z, agent: '{{ steps.a.text }}' }";
    assert_eq!(seen(&[steps]), ["a#0: first", "z: first"]);
}

#[test]
fn each_is_in_item_order_whichever_ends_first() {
    let steps = r#"steps:
      - { id: f, forEach: [x, y], as: outer, steps: [
          { id: slow, if: index == 0, agent: wait },
          { id: g, forEach: [1], steps: [{ id: a, agent: '{{ outer }}{{ item }}{{ index }}' }] },
          { id: p, parallel: [{ id: b, agent: '{{ steps.g.each[0].a.text }}' }, { id: v, value: index }] } ] }
      - id: z
        agent: "{% for e in steps.f.each %}{{ e.item }} {{ e.b.text }} {{ e.v.value }} {{ e.slow.skipped | int }};{% endfor %}""#;
    assert_eq!(seen(&[steps]).last().unwrap(), "z: x x10 0 0;y y10 1 1;");
}

#[test]
fn a_skipped_step_has_all_its_fields() {
    let steps = "steps:
      - { id: a, if: 1 > 2, run: make }
      - { id: z, if: steps.a.skipped and not steps.a.ok and steps.a.exit is none, agent: sure }";
    assert_eq!(seen(&[steps]), ["z: sure"]);
}

#[test]
fn a_used_workflow_takes_inputs_gives_outputs_and_forgets_its_last_use() {
    let caller = "steps:
      - { id: l, loop: 2, steps: [{ id: u, use: 1.yaml, with: { n: '{{ iteration }}' } }] }
      - { id: z, agent: '{{ steps.u.said }}/{{ steps.u.outputs.said }}' }";
    let used = "{ inputs: { n: 0, next: '{{ inputs.n + 1 }}' }, outputs: { said: '{{ steps.a.text }}' }, steps: [
      { id: m, loop: 1, steps: [{ id: a, agent: '{{ inputs.next }} {{ steps.a.skipped | int }}' }] } ] }";
    assert_eq!(seen(&[caller, used]), ["u/a#0#0: 1 1", "u/a#1#0: 2 1", "z: 2 1/2 1"]);
}

#[test]
fn an_output_that_a_stop_left_unmade_is_none() {
    let mut world = world(&["{ outputs: { a: '{{ steps.a.text }}', b: '{{ steps.b.result.text }}' }, steps: [
      { id: a, agent: said }, { id: s, stop: done }, { id: b, agent: b, result: { type: object } } ] }"]);
    assert_eq!(world.run(), Ending::Done);
    assert_eq!(world.state.outputs(), Some(&json!({ "a": "said", "b": null })));
}
