//! Configuration layers and the environment.

use lanework_testkit::{codon, command, json};

use crate::{plain, run_count, world, world_of};

#[test]
fn each_layer_overrides_the_one_below() {
    let mut w = world_of(&["a"], "");
    w.run("").exits(0);
    w.project.write("hankweave.json", r#"{"model": "sonnet"}"#);
    w.run("-n").exits(0);
    w.hank_with(json!({"overrides": {"model": "opus"}}), [plain("a")]);
    w.run("-n").exits(0);
    w.set("HANKWEAVE_RUNTIME_MODEL", "fable");
    w.run("-n").exits(0);
    w.run("-n -m anthropic/claude-haiku-4-5").exits(0);
    let models = w.calls().into_iter().map(|call| call.model);
    assert_eq!(
        Vec::from_iter(models),
        ["haiku", "sonnet", "opus", "fable", "anthropic/claude-haiku-4-5"]
    );
}

#[test]
fn the_lower_cap_applies_unless_a_flag_replaces_it() {
    for (file, hank, flags, cap) in [(1, 2, "", 1.0), (3, 2, "", 2.0), (1, 2, "--max-cost 9", 9.0)]
    {
        let w = world_of(&["a"], "");
        w.project.write("hankweave.json", json!({"budget": {"maxDollars": file}}).to_string());
        w.hank_with(json!({"overrides": {"budget": {"maxDollars": hank}}}), [plain("a")]);
        w.run(flags).exits(0);
        assert_eq!(w.lanework("status --json").exits(0).json()["max_cost_usd"], cap);
    }
}

#[test]
fn settings_place_the_run_and_its_outputs() {
    let mut w = world();
    w.hank([codon(
        "a",
        json!({"rigSetup": [command("false")], "outputFiles": [{"copy": ["made"]}]}),
    )]);
    w.stub("touch made");
    w.project
        .write("hankweave.json", r#"{"outputDirectory": "results", "ignoreRigFailures": true}"#);
    w.set("HANKWEAVE_RUNTIME_EXECUTION_BASE_DIR", w.root.path("elsewhere"));
    w.run("").exits(0);
    assert!(w.project.has("results/made"));
    assert!(w.status().directory.0.starts_with(w.root.path("elsewhere")));
}

#[test]
fn a_bad_layer_is_an_error() {
    let w = world_of(&["a"], "");
    w.run("").env("HANKWEAVE_RUNTIME_MODLE", "opus").exits(1).says("HANKWEAVE_RUNTIME_MODEL");
    w.project.write("hankweave.json", "{\n  \"shimIdleTimeout\": 0\n}");
    w.run("").exits(1).says("hankweave.json:2:22");
    assert_eq!(run_count(&w), 0);
}

#[test]
fn the_overlay_is_for_agents_and_a_codons_env_is_for_all_of_it() {
    let mut w = world();
    let show = r#"echo "$PLAIN,$ADDED,${GONE-gone},$BOTH" >> log"#;
    let first = codon("a", json!({"env": {"BOTH": "codon"}, "rigSetup": [command(show)]}));
    w.hank_with(json!({"requirements": {"env": ["ADDED"]}}), [first, plain("b")]);
    w.stub(show);
    w.run("").exits(1).says("ADDED");
    for (name, value) in [
        ("PLAIN", "plain"),
        ("GONE", "here"),
        ("HANKWEAVE_GONE", "unset"),
        ("HANKWEAVE_ADDED", "added"),
        ("HANKWEAVE_BOTH", "overlay"),
    ] {
        w.set(name, value);
    }
    w.run("").exits(0);
    assert_eq!(
        w.workspace().read("log"),
        "plain,,gone,codon\nplain,added,gone,codon\nplain,added,gone,overlay\n"
    );
}
