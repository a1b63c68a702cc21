//! `lanework plan`, with a stub in every role.

use lanework_testkit::{Invocation, KILLED, Signal, World, assert_has, json, wait_for};

use crate::{run_count, world};

const PLAN: &str = "tasks/cache/plan.md";
const RESEARCH: &str = "tasks/cache/research.md";
const REVIEW: &str = "tasks/cache/review.md";

const OBJECTS: &str = "arbiter() { objects; }";
const OBJECTS_ONCE: &str = "arbiter() { case $step in *0) objects;; *) clean;; esac; }";
const ONE_OF_EACH: &str = r#"planner() { case $step in
    planner*) asks '{"tag": "user", "text": "Which TTL?"}, {"tag": "research", "text": "Shared?"},
        {"tag": "judgment", "text": "LRU?"}';;
    *) asks '{"tag": "judgment", "text": "LRU?"}';; esac; }"#;

/// A folder that is no repository, where `roles` replace those of the usual crew.
fn crew(roles: &str) -> World {
    let w = world();
    w.stub(&format!("{}\n{roles}\n$role", include_str!("../plan_crew.sh")));
    w
}

fn plan(w: &World, flags: &str) -> Invocation {
    w.lanework("plan").arg("Add a cache").words("--name cache --agent exec:stub").words(flags)
}

fn prompts(w: &World, step: &str) -> Vec<String> {
    let calls = w.calls().into_iter().filter(|call| call.step.starts_with(step));
    calls.map(|call| call.prompt).collect()
}

/// Answers the one open question, which has each of `parts`, and resumes.
#[track_caller]
fn answer(w: &World, parts: &[&str], text: &str) -> Invocation {
    let status = w.lanework("status --json").exits(0).json();
    let [question] = &status["questions"].as_array().unwrap()[..] else { panic!("{status:#}") };
    assert_has(question["text"].as_str().unwrap(), parts);
    w.lanework("answer").arg(question["id"].as_str().unwrap()).arg(text).exits(0);
    w.lanework("resume")
}

fn rounds(w: &World) -> Vec<String> {
    let review = w.project.read(REVIEW);
    review.lines().filter_map(|line| line.strip_prefix("## Round ")).map(String::from).collect()
}

#[test]
fn a_clean_round_ends_it_and_the_record_is_whole() {
    let w = crew(OBJECTS_ONCE);
    let ran = plan(&w, "--unattended").exits(0);
    ran.says("The plan is clean: round 2").says(PLAN).says("outcome = clean").says("By model:");
    let models: Vec<_> = w.calls().into_iter().map(|call| call.role + " " + &call.model).collect();
    assert_eq!(
        models.join(", "),
        "scope opus, researcher sonnet, researcher sonnet, planner opus, arbiter fable, \
         reviser opus, arbiter fable"
    );
    assert_eq!(
        w.project.read(RESEARCH),
        "# Research\n\n> Add a cache\n\n## Where?\n\nFinding of researcher[0]\n\n\
         ## How?\n\nFinding of researcher[1]\n"
    );
    assert_eq!(w.project.read(PLAN), "By planner#0\nBy reviser#0\n");
    assert_eq!(
        w.project.read(REVIEW),
        "## Round 1\n\nVerdict: SUBSTANTIVE ISSUES REMAIN\n\n\
         ### Open questions\n\n- **LRU?** Yes, as planned.\n\n\
         ### Points\n\n1. **major, substantive.** No rollback path\n\
         2. **minor, cosmetic.** A typo\n    ## Round 90\n3. **minor, substantive.** Keys collide\n\n\
         ### Rulings\n\n1. **Accepted.** Added one\n2. **Accepted.** Respelt\n\
         3. **Rejected.** They are hashed\n\n\
         ## Round 2\n\nVerdict: NO SUBSTANTIVE ISSUES\n\n"
    );
    assert!(w.calls().iter().all(|call| call.prompt.contains("Add a cache")));
}

#[test]
fn a_clean_round_asks_nothing_and_edits_nothing_even_with_cosmetic_points() {
    let w = crew(
        r#"arbiter() { result '{"verdict": "NO SUBSTANTIVE ISSUES",
            "issues": [{"severity": "minor", "substantive": false, "text": "A typo"}]}'; }"#,
    );
    plan(&w, "--rounds 1 --gate true --pr")
        .exits(0)
        .says("The plan is clean: round 1")
        .says("without --implement, a plan has no use for --gate, --pr");
    assert_eq!(w.project.read(PLAN), "By planner#0\n");
    assert_has(&w.project.read(REVIEW), &["A typo"]);
    w.lanework("runs").exits(0).says("  plan").never_says("workflow.yaml");
}

#[test]
fn unattended_it_stops_at_the_cap_and_a_second_run_goes_on_numbering() {
    let w = crew(OBJECTS);
    let ran = plan(&w, "--unattended").exits(0);
    ran.says("stopped with 2 points open").says("open_points = 2").never_says("] A typo");
    ran.says("[major, accepted] No rollback path").says("[minor, rejected] Keys collide");
    let first = w.project.read(REVIEW);
    plan(&w, "--unattended --rounds 1 --arbiter haiku").exits(0);
    assert!(w.project.read(REVIEW).starts_with(&first));
    assert_eq!(rounds(&w), ["1", "2", "3", "4"]);
    let arbiters = w.calls().into_iter().filter(|call| call.role == "arbiter");
    assert_eq!(
        arbiters.map(|call| call.model).collect::<Vec<_>>().join(" "),
        "fable fable fable haiku"
    );
}

#[test]
fn only_the_planners_edits_count_and_the_arbiter_sees_two_files() {
    let roles = r#"
        researcher() { cat data/brief.md > "$OUT/read"; touch stray; result '{"findings": "x"}'; }
        arbiter() {
            find . -name .git -prune -o -type f -print | sort | tee -a "$OUT/seen" | xargs cat >> "$OUT/text"
            git log --all -p >> "$OUT/text" 2>&1
            echo Rewritten > $plan; objects
        }"#;
    for setup in
        ["true", "git init -q; git add .; git commit -qm a", "git init -q; echo tasks > .gitignore"]
    {
        let w = crew(roles);
        w.shell(setup).exits(0);
        plan(&w, "--unattended --rounds 2").exits(0);
        assert_eq!(w.out.read("seen"), format!("./{PLAN}\n./{RESEARCH}\n").repeat(2), "{setup}");
        let known = w.out.read("text") + &prompts(&w, "arbiter").concat();
        assert!(known.contains("By reviser#0"), "{setup}: {known}");
        assert!(
            !known.contains("No rollback") && !known.contains("small library"),
            "{setup}: {known}"
        );
        assert_eq!(w.project.read(PLAN), "By planner#0\nBy reviser#0\nBy reviser#1\n");
        assert!(w.out.read("read").contains("small library") && !w.project.has("stray"));
    }
}

#[test]
fn contradictions_and_missed_or_invented_points_go_back_for_repair() {
    let w = crew(
        r#"says() { result "{\"verdict\": \"$1\", \"issues\": [{\"severity\": \"$2\", \"substantive\": $3, \"text\": \"x\"}]}"; }
        on() { result "{\"dispositions\": [$(printf '{"issue": %s, "accepted": true, "reason": "x"}\n' "$@" | paste -sd, -)]}"; }
        arbiter() { case $step.$n in
            *0.1) says 'NO SUBSTANTIVE ISSUES' major true;;
            *0.2) says 'SUBSTANTIVE ISSUES REMAIN' minor false;;
            *0.3) objects;;
            *1.1) says 'NO SUBSTANTIVE ISSUES' critical false;;
            *) clean;; esac; }
        reviser() { case $n in 1) on 0 1 1;; 2) on 0 1 2 3;; *) rules;; esac; }"#,
    );
    plan(&w, "--unattended").exits(0).says("clean: round 2");
    let (arbiter, reviser) = (prompts(&w, "arbiter"), prompts(&w, "reviser"));
    assert_eq!((arbiter.len(), reviser.len()), (5, 3));
    assert_has(&arbiter[1], &["contradicts the issues"]);
    assert_has(&arbiter[4], &["A critical issue is substantive"]);
    assert_has(&reviser[1], &["numbered 0, 1, 2."]);
}

#[test]
fn a_plan_that_was_never_written_is_not_reviewed() {
    let blank = r#"blank() { echo > $plan; result '{"open_questions": []}'; }"#;
    let w = crew(&format!("{blank}\nplanner() {{ blank; }}"));
    plan(&w, "").exits(1).says("missing or empty");
    plan(&w, "").exits(1).says("missing or empty");
    assert_eq!((prompts(&w, "planner").len(), prompts(&w, "arbiter").len()), (2, 0));

    let w = crew(&format!("{blank}\nplanner() {{ case $step in *0) blank;; *) asks '';; esac; }}"));
    plan(&w, "").exits(0).says("is clean");
    assert_has(&prompts(&w, "planner")[1], &["An earlier attempt"]);
}

#[test]
fn research_goes_on_while_a_question_waits() {
    let w = crew(ONE_OF_EACH);
    plan(&w, "").exits(3);
    assert!(w.project.read(RESEARCH).ends_with("[1]\n\n## Shared?\n\nFinding of follow_up#0[0]\n"));
    answer(&w, &["Which TTL?"], "Ninety seconds").exits(0);
    let folds = prompts(&w, "fold");
    assert_eq!(folds.len(), 1);
    assert_has(&folds[0], &["Which TTL?", "Ninety seconds", "Shared?"]);
}

#[test]
fn every_question_for_the_user_is_open_at_once() {
    let w = crew(
        r#"planner() { asks '{"tag": "user", "text": "A?"}, {"tag": "user", "text": "B?"}'; }"#,
    );
    plan(&w, "").exits(3);
    let status = w.lanework("status --json").exits(0).json();
    let texts = status["questions"].as_array().unwrap().iter().map(|open| &open["text"]);
    assert_eq!(json!(texts.collect::<Vec<_>>()), json!(["A?", "B?"]));
}

#[test]
fn unattended_the_planner_decides() {
    let w = crew(ONE_OF_EACH);
    plan(&w, "--unattended").exits(0);
    assert_has(&prompts(&w, "planner")[0], &["Nobody can be asked"]);
    assert_has(&prompts(&w, "fold")[0], &["Nobody can be asked", "Which TTL?"]);
}

#[test]
fn triage_is_bounded_and_leaves_judgment_to_the_arbiter() {
    let w = crew(r#"planner() { asks '{"tag": "research", "text": "And?"}'; }"#);
    plan(&w, "").exits(0);
    let last = prompts(&w, "fold").into_iter().map(|fold| fold.contains("No more will be asked"));
    assert_eq!(last.collect::<Vec<_>>(), [false, false, true]);
    assert_eq!(w.project.read(RESEARCH).matches("## And?").count(), 3);

    let w = crew(r#"planner() { asks '{"tag": "judgment", "text": "LRU?"}'; }"#);
    plan(&w, "").exits(0);
    assert_eq!(w.called()[3..], ["planner#0", "arbiter#0"]);

    let w = crew(r#"scope() { result "{\"questions\": [$(seq -f '"%g"' -s, 9)]}"; }"#);
    plan(&w, "").exits(1);
    assert_eq!(w.called(), ["scope"; 3]);
}

#[test]
fn a_person_agrees_and_then_accepts_early() {
    let w = crew(OBJECTS);
    plan(&w, "").exits(3).never_says("A typo");
    let shown = [
        "1. [major] No rollback path\n   Accepted: Added one",
        "3. [minor] Keys collide\n   Rejected: They",
    ];
    answer(&w, &shown, "agree").exits(3);
    answer(&w, &["Round 2"], "accept").exits(0).says("accepted early").says("open_points = 0");
    assert!(w.project.read(REVIEW).ends_with("The owner accepted the plan as revised.\n\n"));
    assert_eq!(rounds(&w), ["1", "2"]);
}

#[test]
fn a_person_overrules_and_buys_one_round_at_a_time() {
    let w = crew(OBJECTS);
    plan(&w, "--rounds 1").exits(3);
    answer(&w, &["Round 1"], "agree").exits(3);
    answer(&w, &["one more round", "$0.50"], "yes").exits(3);
    answer(&w, &["Round 2"], "overrule").exits(3);
    answer(&w, &["No rollback path"], "keep").exits(3);
    answer(&w, &["Keys collide"], "Prefix them anyway").exits(3);
    let ended = answer(&w, &["one more round"], "no").exits(0);
    ended.says("2 points open").says("[major, accepted] No").says("[minor, overruled] Keys");
    let [amend] = &prompts(&w, "amend")[..] else { panic!("{:?}", w.called()) };
    assert!(amend.contains("Prefix them anyway") && !amend.contains("No rollback"), "{amend}");
    let recorded = "- **Point 3.** Prefix them anyway\n    - Applied: Step 2 does\n\n";
    assert!(w.project.read(REVIEW).ends_with(recorded));
    assert!(w.project.read(PLAN).ends_with("By amend#1\n"));
    assert_eq!(rounds(&w), ["1", "2"]);
}

#[test]
fn a_person_who_leaves_buys_nothing() {
    let w = crew(OBJECTS);
    plan(&w, "--rounds 2").exits(3);
    w.lanework("resume --unattended").exits(0).says("2 points open");
    assert_eq!(rounds(&w), ["1", "2"]);
}

#[test]
fn notes_are_answered_or_raised_until_the_person_approves() {
    let w = crew(
        r#"reviser() { grep -v -e Redis -e instead $plan > new; mv new $plan
            result '{"dispositions": [{"issue": 1, "accepted": false, "reason": "Faster at what?"},
                {"issue": 0, "accepted": true, "reason": "Switched"}]}'; }"#,
    );
    plan(&w, "--notes").exits(3);
    answer(&w, &[PLAN], "revise").exits(3);
    w.project.write(
        PLAN,
        "# Plan\n> note: Use Redis:\r\n> v7 instead\nText\n> A quote\n  >NOTE: Faster\n",
    );
    answer(&w, &["has no notes"], "approve").exits(3);
    let notes = ["1. (line 2) Use Redis: v7 instead\n", "2. (line 6) Faster\n"];
    w.project.edit(PLAN, "  >NOTE: Faster\n", "");
    let shown =
        ["answered first", notes[0], notes[1], "Done: Switched", "Needs you: Faster at what?"];
    answer(&w, &shown, "approve").exits(0).says("You approved the plan").says("outcome = approved");
    let recorded =
        [notes[0], notes[1], "1. **Done.** Switched", "2. **Raised with the owner.** Faster at"];
    assert_has(&w.project.read(REVIEW), &recorded);
    assert_eq!(rounds(&w), ["1"]);
    assert_eq!(w.called()[3..], ["planner#0", "answer_notes#1"]);
}

#[test]
fn repeating_a_killed_command_pays_for_nothing_twice() {
    let w = crew(&format!("{OBJECTS_ONCE}\nreviser() {{ [ $n = 2 ] || hang; rules; }}"));
    let running = plan(&w, "--unattended").spawn();
    w.wait_for_hang();
    running.signal(Signal::KILL);
    running.exits(KILLED);
    w.state.write("workflows/plan/prompts/revise.md", "Left by another release.");
    plan(&w, "--unattended").exits(0).says("Resuming").says("clean: round 2");
    assert_eq!(w.called()[3..], ["planner#0", "arbiter#0", "reviser#0", "reviser#0", "arbiter#1"]);
    assert_has(&prompts(&w, "reviser")[1], &["No rollback path"]);
    assert_eq!((rounds(&w).len(), run_count(&w)), (2, 1));
}

#[test]
fn two_plans_run_at_once_and_start_new_leaves_an_unfinished_one() {
    let w = crew("scope() { await go; exit 1; }");
    let mut both =
        ["One", "Two"].map(|task| w.lanework("plan --agent exec:stub").arg(task).spawn());
    wait_for("both scopes", || run_count(&w) == 2 || both.iter_mut().any(|one| one.has_ended()));
    w.out.write("go", "");
    for one in both {
        one.exits(1).says("scope failed");
    }
    w.lanework("plan One --agent exec:stub --start-new").exits(1);
    assert_eq!(run_count(&w), 3);
}

#[test]
fn the_name_comes_from_the_task_which_stays_text() {
    let w = crew("plan=tasks/dont-cache-7-7-touch-x/plan.md");
    let task = "Don't cache {{ 7 * 7 }} $(touch x)";
    w.lanework("plan --agent exec:stub")
        .arg(task)
        .exits(0)
        .says("tasks/dont-cache-7-7-touch-x/plan.md");
    assert!(w.calls().iter().all(|call| call.prompt.contains(task)) && !w.project.has("x"));
}

#[test]
fn bad_usage_starts_nothing() {
    let w = crew("");
    for name in ["", "..", "../up", "a/b", "/tmp", ".git", "a*", "a b", &"x".repeat(61)] {
        w.lanework("plan Task --name").arg(name).exits(2).says("such as lookup-cache");
    }
    w.lanework("plan").arg(" \n").exits(2).says("say what you want");
    for flags in ["--rounds 0", "--notes --unattended", "--notes --arbiter opus", "--copy"] {
        plan(&w, flags).exits(2);
    }
    plan(&w, "--arbiter no-such-model").exits(1).says("no-such-model");
    assert_eq!(run_count(&w), 0);
}

#[test]
fn another_workflow_can_use_it_and_go_on_even_where_tasks_is_a_link() {
    let w = crew("");
    w.shell("mkdir -p docs/t && ln -s docs/t tasks").exits(0);
    w.lanework("init plan p").exits(0);
    w.workflow(
        r#"steps:
          - { id: u, use: p, with: { task: Add a cache, name: cache } }
          - { id: next, write: next.txt, text: "{{ steps.u.outcome }} {{ steps.u.plan }}" }"#,
    );
    w.start("--unattended").exits(0).never_says("warning");
    assert_eq!(w.project.read("next.txt"), "clean docs/t/cache/plan.md");
}
