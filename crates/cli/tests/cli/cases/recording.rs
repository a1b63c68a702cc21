//! Hanks and native workflows, recorded and played again.

use lanework_testkit::{World, assert_has, assert_lacks, codon, command, json, repeat};

use super::record_and_test;
use crate::{retried, world, world_of};

/// Every file's kind and content, and each link's target.
fn listing(w: &World) -> String {
    let script = r#"find . ! -type d ! -name read_only_data_source | sort | while read -r file; do
        ls -ld "$file" | cut -c1-4; readlink "$file" || cksum "$file"; done"#;
    w.shell(script).cwd(&w.workspace().0).exits(0).stdout
}

#[test]
fn a_hank_replays_with_its_retries_extensions_and_every_kind_of_file() {
    let w = world();
    let all = || json!({"checkpointedFiles": ["**"]});
    w.hank([
        codon(
            "make",
            json!({"checkpointedFiles": ["**"], "rigSetup": [command("seq 20 > rigged")]}),
        ),
        retried("change", all()),
        repeat("again", 2, [codon("add", all())], json!({})),
        codon("more", json!({"exhaustWithPrompt": "Go on", "maxExtensions": 2})),
    ]);
    w.stub(
        r#"spend 0.125; echo "no: $step"; case $step$n in
        make1) printf '\0\377' > blob; echo x > gone; echo true > tool; ln -s blob link; ln -s blob was-link
               mkdir was-dir; echo a > was-dir/a; printf 'a\r\nb' > crlf; : > empty; seq 500 > long ;;
        change1) echo half > tried; echo '529 overloaded' >&2; exit 1 ;;
        change2) rm -r gone was-dir was-link; echo file > was-dir; echo file > was-link; chmod +x tool
               printf '\1\0' >> blob; ln -sf tool link; printf 'a\r\nc' > crlf; sed -i 's/^9$/nine/' rigged ;;
        add*) echo "$step" >> long ;;
        esac"#,
    );
    w.run("").exits(0);
    let (real, files) = (w.status(), listing(&w));
    record_and_test(&w);
    assert_has(&w.root.read("recording/script.yaml"), &["overloaded", "no: add#1", "rigged.patch"]);
    assert_has(&w.root.read("recording/case.yaml"), &["change: 2", "more: 3", "cost_usd: 1.0"]);

    w.lanework("hank.json data --rehearse ../recording").exits(0);
    assert_ne!(w.status().run, real.run);
    assert_eq!((w.status().outline(), w.status().cost_usd), (real.outline(), 1.0));
    assert_eq!(listing(&w), files);
    assert_eq!(w.calls().len(), 8);
}

#[test]
fn files_outside_checkpoints_go_to_the_call_that_made_them_or_are_reported() {
    let w = world();
    w.hank([
        codon("draft", json!({"archiveOnSuccess": ["old.md"]})),
        codon(
            "use",
            json!({"rigSetup": [command("sleep 0.05; cat draft.md >> copy.md; sleep 0.05")]}),
        ),
    ]);
    w.stub("sleep 0.05; echo $step > $step.md; [ $step = use ] || echo old > old.md");
    w.run("").exits(0);
    w.shell("sleep 0.05; echo mine > later.md").cwd(&w.workspace().0).exits(0);
    let said = record_and_test(&w);
    assert_has(
        &said,
        &["touched it: draft.md, old.md, use.md", "is kept: copy.md", "left out: later.md"],
    );
    assert_has(&w.root.read("recording/script.yaml"), &["old.md"]);
    w.lanework("hank.json data --rehearse ../recording").exits(0);
    assert_eq!(w.workspace().read("copy.md"), "draft\n");
}

#[test]
fn a_file_that_is_checkpointed_only_later_still_replays() {
    let w = world();
    w.hank([codon("a", json!({})), codon("b", json!({"checkpointedFiles": ["*.md"]}))]);
    w.stub("sleep 0.05; echo $step >> both.md; echo $step > $step.md");
    w.run("").exits(0);
    record_and_test(&w);
    w.lanework("hank.json data --rehearse ../recording").exits(0);
    assert_eq!(["a.md", "both.md"].map(|it| w.workspace().read(it)), ["a\n", "a\nb\n"]);
}

#[test]
fn an_edit_tool_tells_what_a_file_held_between_two_steps() {
    let w = world();
    w.hank([codon("a", json!({})), codon("b", json!({"rigSetup": [command("grep first notes")]}))]);
    let script =
        "replies: [{step: a, write: {notes: first}}, {delay: 0.05, write: {notes: second}}]";
    w.project.write("script.yaml", script);
    w.lanework("hank.json data --rehearse script.yaml").exits(0);
    record_and_test(&w);
    assert_has(&w.root.read("recording/case.yaml"), &["notes: second"]);
}

const FAN_OUT: &str = "
name: fan
inputs: { topic: { description: What about } }
roles: { split: haiku }
steps:
  - id: split
    agent: Split {{ inputs.topic }}
    access: read
    result: { type: object, required: [parts], properties: { parts: { type: array } } }
  - id: each
    forEach: steps.split.result.parts
    steps:
      - { id: part, agent: 'Do {{ item }}', model: haiku }
  - { id: never, if: 'false', agent: Never, model: haiku }
  - { id: go_on, ask: Go on?, choices: ['yes', 'no'] }
  - { id: last, role: split, agent: Finish }
  - { id: sum, write: sum.md, text: '{{ inputs.topic }} {{ steps.last.text | length }} {{ steps.split.result.parts }}' }
";

#[test]
fn a_fan_out_replays_with_its_repair_its_answer_and_its_inputs() {
    let w = world();
    w.workflow(FAN_OUT);
    w.shell("seq 30 > shared").exits(0);
    w.commit_all();
    w.stub(
        r#"spend 0.01; case $step$n in
        split1) result '{"wrong": 1}' ;;
        split2) result '{"parts": ["no", "1e3", "a: b\n"]}' ;;
        part*) i=$(echo "$step" | tr -cd 0-9); sed -i "s/^${i}5$/part/" shared; echo $i > part-$i ;;
        last1) seq 1000; rm data/brief.md ;;
        esac"#,
    );
    w.start("--set topic=cats").exits(3);
    w.shell("lanework answer go_on yes && lanework resume").exits(0);
    let (real, changes) = (w.status(), w.shell("git add -A; git diff HEAD").exits(0).stdout);
    record_and_test(&w);
    assert_has(
        &w.root.read("recording/case.yaml"),
        &["topic: cats", "go_on:", "split: 2", "part[2]"],
    );

    w.git("reset -q --hard");
    w.lanework("run workflow.yaml --set topic=cats --rehearse ../recording").exits(3);
    w.shell("lanework answer go_on yes && lanework resume").exits(0);
    assert_eq!((w.status().outline(), w.status().cost_usd), (real.outline(), 0.06));
    assert_eq!(w.shell("git add -A; git diff HEAD").exits(0).stdout, changes);
}

#[test]
fn a_run_that_failed_was_resumed_or_is_live_can_be_recorded() {
    let stub = "spend 0.5; case $step$n in b1) echo '401 no' >&2; exit 1;; c1) hang;; esac";
    let w = world_of(&["a", "b", "c"], stub);
    w.run("").exits(1);
    record_and_test(&w);
    assert_has(&w.root.read("recording/case.yaml"), &["state: failed", "b (failed)"]);

    let live = w.lanework("resume").spawn();
    w.wait_for_hang();
    assert_has(&record_and_test(&w), &["the run is unfinished"]);
    live.signal(lanework_testkit::Signal::KILL);
    live.output();

    w.lanework("resume").exits(0);
    record_and_test(&w);
    assert_has(
        &w.root.read("recording/case.yaml"),
        &["resumes: 1", "state: done", "cost_usd: 2.5"],
    );
}

#[test]
fn a_call_that_a_budget_cut_off_is_cut_off_again() {
    let w = world();
    w.hank([codon("dear", json!({"budget": {"maxDollars": 1}})), codon("next", json!({}))]);
    w.stub("[ $step = next ] || { spend 2; hang; }");
    w.run("").output();
    record_and_test(&w);
    assert_has(&w.root.read("recording/script.yaml"), &["hang: true"]);
}

#[test]
fn what_a_rollback_or_a_fork_undid_is_left_out() {
    let w = world();
    w.hank(["a", "b"].map(|id| codon(id, json!({"checkpointedFiles": ["log"]}))));
    w.stub("spend 0.25; echo $step-$n | tee -a log");
    w.run("").exits(0);
    w.shell("lanework rollback --to a && lanework resume").exits(0);
    assert_has(&record_and_test(&w), &["2 calls", "$0.50"]);
    assert_eq!(w.root.sub("recording").files_with("b-1"), [""; 0]);
    assert_has(&w.root.read("recording/case.yaml"), &["b-2"]);

    w.lanework("fork --at a").exits(0);
    assert_has(&record_and_test(&w), &["2 calls", "$0.50"]);
    assert_has(&w.root.read("recording/case.yaml"), &["a-1", "b-3"]);
}

#[test]
fn keys_are_removed_from_replies_results_and_files() {
    let mut w = world();
    let token = format!("ghp_{}", "Ab1".repeat(12));
    w.set("SERVICE_PASSWORD", "hunter-2-hunter");
    w.project.write("old.env", "PASSWORD=hunter-2-hunter\n");
    w.workflow("name: x\nsteps: [{id: a, agent: Do, model: haiku, result: {type: object}}]");
    w.stub(&format!(
        r#"echo {token}; result '{{"seen": "{token}"}}'; echo $SERVICE_PASSWORD > new.env; echo B=1 >> old.env"#
    ));
    w.start("").exits(0);
    let said = record_and_test(&w);
    assert_has(&said, &["a GitHub token from the reply of a, the result of a"]);
    assert_has(&said, &["the value of SERVICE_PASSWORD from fixture/old.env, new.env, old.env"]);
    for secret in [&token, "hunter-2"] {
        assert_eq!(w.root.sub("recording").files_with(secret), [""; 0]);
        assert_lacks(&said, &[secret]);
    }
}

#[test]
fn only_a_recording_is_replaced_and_what_a_person_added_to_it_stays() {
    let w = world_of(&["a"], "seq -f 'A line that is long enough: %g' 99");
    w.lanework("record -o new").exits(1).says("no run was started");
    w.run("").exits(0);
    let before = w.project.files();
    for taken in ["data", "hank.json", "."] {
        w.lanework("record -o").arg(taken).exits(1).says("is not a recording");
    }
    assert_eq!(w.project.files(), before);

    assert_eq!(w.lanework("record -o tests/a --json").exits(0).json()["calls"], 1);
    assert!(w.project.has("tests/a/replies"));
    w.project.write("tests/a/mine.md", "Mine");
    w.stub("echo brief");
    w.run("--start-new").exits(0);
    w.lanework("record -o tests/a").exits(0);
    assert!(w.project.has("tests/a/mine.md") && !w.project.has("tests/a/replies"));
    assert_eq!(std::fs::read_dir(w.project.path("tests")).unwrap().count(), 1);
}

#[test]
fn a_fork_of_a_fork_replays_with_all_that_it_inherited_and_a_budget_for_that() {
    let w = world_of(&["a", "b", "c", "d"], "case $step in a) spend 1;; *) spend 0.25;; esac");
    w.run("").exits(0);
    w.lanework("fork --at a").exits(0);
    w.lanework("fork --at b --max-cost 0.75").exits(0);
    assert_eq!(w.status().cost_usd, 0.5);
    assert_has(&record_and_test(&w), &["4 calls", "Cost: $1.75"]);
    assert_has(&w.root.read("recording/case.yaml"), &["cost_usd: 1.75"]);
    assert_eq!(w.root.read("recording/script.yaml").matches("cost_usd: 0.25").count(), 3);
}

#[test]
fn a_run_that_a_person_edited_around_still_replays() {
    let w = world();
    w.workflow("steps: [{id: a, agent: A.}, {id: q, ask: 'On?'}, {id: b, agent: B.}]");
    w.project.write("both", "old\n");
    w.stub("echo $step >> both; echo $step > $step");
    w.start("").exits(3);
    w.lanework("rollback --before a").exits(0);
    w.project.write("both", "new\n");
    w.lanework("resume").exits(3);
    w.shell("echo mine | tee -a both >> a; lanework answer q yes && lanework resume").exits(0);
    assert_has(&record_and_test(&w), &["changed between steps", "whole: a, both\n"]);
    assert_eq!(w.root.read("recording/fixture/both"), "new\n");
    assert_has(&w.root.read("recording/case.yaml"), &["mine"]);
}

#[test]
fn required_variables_get_stand_ins_and_a_recording_does_not_hold_itself() {
    let mut w = world();
    w.set("REGION", "north-7");
    w.workflow("{requirements: {env: [REGION, HOME]}, steps: [{id: a, agent: A.}]}");
    w.stub("");
    for _ in 0..2 {
        w.start("--start-new").exits(0);
        w.lanework("record -o tests/a").exits(0).says("stand-ins under `env` for REGION\n");
    }
    w.lanework("test tests").exits(0).says("1 passed");
    assert!(
        w.project.has("tests/a/fixture/workflow.yaml") && !w.project.has("tests/a/fixture/tests")
    );
}

#[test]
fn keys_go_from_urls_commands_inputs_and_dotenv_files() {
    let mut w = world();
    w.set("DATABASE_URL", "postgres://app:Secret-1@db");
    w.project
        .write(".env", "PORT=8080\nexport DB_PASSWORD='Secret-2 too'\nA_KEY=Secret-3 # Mine\n");
    w.workflow(
        "inputs: {token: Secret-4}\n\
         steps: [{id: r, run: 'true', env: {DEPLOY_TOKEN: Secret-5}}, {id: a, agent: A.}]",
    );
    w.stub("echo $DATABASE_URL > url; echo MORE=1 >> .env");
    w.start("").exits(0);
    record_and_test(&w);
    assert_eq!(w.root.sub("recording").files_with("Secret-"), [""; 0]);
    assert_eq!(
        w.root.read("recording/fixture/.env"),
        "PORT=8080\nexport DB_PASSWORD='[redacted]'\nA_KEY=[redacted] # Mine\n"
    );
}
