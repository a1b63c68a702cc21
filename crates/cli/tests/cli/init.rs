//! `lanework init` and `lanework schema`.

use lanework_testkit::{Folder, Output, in_repository};

use crate::world;

/// The command that `init` says will run the copy.
fn advised(init: &Output) -> &str {
    init.stdout.lines().skip_while(|line| *line != "To run it:").nth(1).unwrap()
}

#[test]
fn every_workflow_and_example_is_copied_whole_and_checks() {
    let w = world();
    let schema = w.lanework("schema").exits(0);
    assert_eq!(schema.json(), Folder(in_repository("schemas")).json("workflow.schema.json"));
    let listing = w.lanework("init").exits(0);
    for source in ["workflows", "examples"].map(in_repository) {
        for entry in std::fs::read_dir(source).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            // `lanework review` makes its workflow from its flags, so this folder has only a prompt.
            if name == "review" {
                continue;
            }
            listing.says(&name);
            w.lanework("init").arg(&name).exits(0);
            let mut expected = Folder(entry.path()).files();
            if let Some(workflow) = expected.get_mut("workflow.yaml") {
                workflow.insert_str(0, "# yaml-language-server: $schema=workflow.schema.json\n");
                expected.insert("workflow.schema.json".into(), schema.stdout.clone());
            }
            assert_eq!(w.project.sub(&name).files(), expected);
            if !expected.contains_key("LOOP.md") {
                w.lanework("check").arg(&name).exits(0).never_says("warning");
            }
        }
    }
}

#[test]
fn nothing_is_overwritten_and_a_partial_copy_is_finished() {
    let w = world();
    w.project.write("mine/prompts/plan.md", "Mine");
    w.lanework("init plan mine").exits(1).says("prompts/plan.md already exists");
    assert_eq!(w.project.sub("mine").files(), [("prompts/plan.md".into(), "Mine".into())].into());
    w.shell("ln -s elsewhere workflow.yaml; lanework init").exits(1).says("already exists");
    assert!(!w.project.has("elsewhere"));
    w.shell("lanework init plan; rm plan/workflow.yaml; lanework init plan")
        .exits(0)
        .says("Wrote 1 file ");
    w.lanework("init nonesuch").exits(2).says("audit-and-fix");
}

#[test]
fn the_starter_ends_on_its_check() {
    let w = world();
    let init = w.lanework("init").exits(0);
    let command = advised(&init).replace("make test", "cat made") + " --agent exec:stub";
    w.stub("");
    w.shell(&command).exits(1).says("still fails after 3 attempts");
    w.stub("if grep -q 'No such file' $prompt; then touch made; fi");
    w.shell(&format!("{command} --start-new")).exits(0);
    assert_eq!(w.called()[3..], ["change#0", "change#1"]);
}

#[test]
fn the_copy_of_plan_runs_with_its_edits() {
    let w = world();
    let init = w.lanework("init plan").arg("it's mine").exits(0);
    w.project.edit("it's mine/prompts/scope.md", "Decide what", "Work out what");
    w.stub(&format!("{}\n$role", include_str!("../plan_crew.sh")));
    let command = advised(&init).replace("WHAT TO PLAN", "Cache") + " --agent exec:stub";
    w.shell(&format!("{command} --set notes=true --unattended")).exits(1).says("need a person");
    w.shell(&command).exits(0).says("The plan is clean");
    assert!(w.calls()[0].prompt.contains("Work out what"));
}

#[test]
fn the_examples_rehearse_with_no_agent() {
    let w = world();
    let init = w.lanework("init plan-review-update").exits(0);
    w.shell(advised(&init)).exits(0).says("Rehearsal done.");

    let init = w.lanework("init audit-and-fix").exits(0);
    let example = w.project.sub("audit-and-fix");
    w.shell("sh test.sh").cwd(&example.0).exits(1);
    w.shell(advised(&init)).exits(3).says("fix#1").never_says("fix#2").says("Add this to");
    w.shell("lanework answer log_it yes && lanework resume && sh test.sh").cwd(&example.0).exits(0);
    assert!(example.read("CHANGELOG.md").starts_with("- greet.sh greets the world"));
}
