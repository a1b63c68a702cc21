//! `check` and `run` speak up about what would otherwise fail late, leak or do nothing.

use lanework_testkit::{Output, World};

use crate::world;

fn check(w: &mut World, steps: &str) -> Output {
    w.set("OPENAI_API_KEY", "dummy");
    w.workflow(&format!("roles: {{ r: {{ model: gpt-5.5 }} }}\nsteps: [{steps}]"));
    w.lanework("check .").exits(0)
}

#[test]
fn a_conversation_that_another_agent_would_hold_is_named() {
    let mut w = world();
    let mut after = |first: &str| {
        let second = "{ id: b, agent: More., role: r, continue: a }";
        check(&mut w, &format!("{{ id: a, agent: Go., role: r, {first} }}, {second}"))
    };
    after("harness: 'exec:true'").says("step `b`: it will fail, since api cannot continue");
    after("fallback: [{ model: gpt-luna, harness: 'exec:true' }]")
        .says("step `b`: it will fail if `a` falls back to exec");
    after("fallback: [gpt-luna]").says("built-in api agent").never_says("will fail");
}

#[test]
fn keys_in_the_file_and_servers_that_do_nothing_are_named() {
    let step = "{ id: a, agent: Go., role: r, harness: 'exec:true', env: { A_KEY: abc-12345, MODE: abc-12345 }, \
                mcp: { m: { command: x, args: ['{{ run.id }}'], env: { B_KEY: abc-12345, C_KEY: '${SOME_KEY}' } } } }";
    check(&mut world(), step)
        .says("A_KEY looks like a key")
        .says("B_KEY looks like a key")
        .says("`m` needs SOME_KEY")
        .says("`m` takes no templates")
        .says("`mcp` has no effect")
        .never_says("C_KEY looks")
        .never_says("MODE")
        .never_says("abc-12345");
}

#[test]
fn a_run_names_the_flags_that_its_workflow_has_no_use_for() {
    let w = crate::world_of(&["a"], "");
    w.lanework("check hank.json --set a=b").exits(0).says("--set has no effect");
    w.lanework("run hank.json data --agent exec:stub --copy --set a=b")
        .words("-o out --overwrite-output --ignore-rig-failures")
        .exits(0)
        .says("--set has no effect: a hank has no inputs")
        .says("--output has no effect")
        .says("--overwrite-output has no effect")
        .says("--ignore-rig-failures has no effect")
        .never_says("--copy has no effect");
    w.workflow("steps: [{ id: a, value: '1' }]");
    w.start("--copy").exits(0).says("--copy has no effect");
    w.start("--input text").exits(0).never_says("--copy has no effect");
}
