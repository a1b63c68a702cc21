//! Runs with tasks, recorded and played again.

use lanework_testkit::{World, assert_has};

use super::record_and_test;
use crate::world;

/// Works a board of `count` tasks beside a file of 40 lines.
fn worked(count: u32, crew: &str, flags: &str) -> World {
    let w = world();
    w.board(count);
    w.project.write("gate.sh", "! grep -r '^<<<<<<<' shared");
    w.shell("seq 40 > shared").exits(0);
    w.commit_all();
    w.git("tag base");
    w.crew(crew);
    w.work(flags).output();
    w
}

fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

#[test]
fn a_board_replays_with_its_failed_round_on_whatever_base() {
    let crew = r#"worker() {
            spend 0.1; sed -i "s/^${task#TASK-}0$/$task/" shared; echo "try $try" >> $task.sh; chmod +x $task.sh
            echo $task > $task.txt; report complete "\"test -e $PWD/$task.txt\"" ''
        }
        reviewer() { spend 0.05; if [ $task$try = TASK-21 ]; then reject Wrong; else pass; fi; }"#;
    let w = worked(3, crew, "");
    let real = w.status();
    assert_eq!((real.task("TASK-2").failed_rounds, w.landed().len()), (1, 3));
    w.git("tag real");
    record_and_test(&w);
    assert_has(&w.root.read("recording/case.yaml"), &["command: work", "work/worker[TASK-2]#1"]);

    w.git("reset -q --hard base");
    w.shell("seq 5 | cat - shared > new; mv new shared; git commit -qam moved").exits(0);
    w.lanework("work --lanes 1 --rehearse ../recording").exits(0);
    assert_eq!(sorted(w.status().outline()), sorted(real.outline()));
    assert_eq!(w.status().cost_usd, 0.6);
    assert_eq!(w.git("diff --numstat real HEAD -- . :!backlog"), "5\t0\tshared\n");

    w.git("reset -q --hard base");
    w.shell("sed -i 's/^10$/ten/' shared; git commit -qam clashing").exits(0);
    let clash = w.lanework("work TASK-1 --rehearse ../recording").output();
    clash.says("cannot edit `shared`: its patch does not apply");
}

#[test]
fn a_conflict_falls_to_the_same_task_again() {
    // The first task would land first in a replay, if nothing held it back.
    let crew = r#"worker() {
            if [ $try = 1 ]; then echo $task >> shared; else sed -i '/^[<=>|]/d' shared; fi; build
        }
        reviewer() {
            [ $task = TASK-2 ] || until git -C "$OUT/../project" cat-file -e HEAD:TASK-2.txt; do sleep 0.02; done
            pass
        }"#;
    let w = worked(2, crew, "--sandbox off");
    assert_eq!(w.landed(), ["TASK-2", "TASK-1"]);
    assert_eq!(w.roles("TASK-1"), ["worker", "reviewer", "worker", "reviewer"]);
    record_and_test(&w);
    assert_has(&w.root.read("recording/script.yaml"), &["after:"]);
}

#[test]
fn a_parked_task_and_the_answer_about_it_are_replayed() {
    let w = worked(2, "reviewer() { if [ $task = TASK-1 ]; then reject No; else pass; fi; }", "");
    assert_eq!(w.status().board(), ["TASK-1 parked", "TASK-2 landed"]);
    record_and_test(&w);
    assert_has(&w.root.read("recording/case.yaml"), &["state: waiting", "parked:\n  - TASK-1"]);
    w.shell("lanework answer TASK-1 skip && lanework resume").exits(0);
    record_and_test(&w);
    assert_has(&w.root.read("recording/case.yaml"), &["TASK-1: skip"]);
}

#[test]
fn plan_and_team_are_recorded_as_the_commands_that_they_are() {
    let w = world();
    w.loop_file("");
    w.project.write("gate.sh", "");
    w.commit_all();
    w.stub(&format!("{}\n$role", include_str!("../../plan_crew.sh")));
    w.lanework("plan Cache --unattended --agent exec:stub").exits(0);
    record_and_test(&w);
    assert_has(&w.root.read("recording/case.yaml"), &["command: plan", "tasks/cache/plan.md"]);

    w.spec("plans/feat-csv-session-spec.md", &["FEAT-csv-01: Write it"]);
    w.crew("");
    w.lanework("team plans/feat-csv-session-spec.md --unattended --agent exec:stub").exits(0);
    record_and_test(&w);
    assert_has(&w.root.read("recording/case.yaml"), &["command: team", "FEAT-csv-01.txt"]);
}

#[test]
fn a_spec_that_was_named_from_another_folder_is_the_cases_own() {
    let w = world();
    w.loop_file("");
    w.project.write("gate.sh", "");
    w.project.write("sub/kept", "");
    w.commit_all();
    w.spec("plans/feat-csv-session-spec.md", &["FEAT-csv-01: Write it"]);
    w.crew("");
    let sub = w.project.path("sub");
    w.lanework("team ../plans/feat-csv-session-spec.md --unattended --agent exec:stub")
        .cwd(&sub)
        .exits(0);
    w.lanework("record -o ../../recording").cwd(&sub).exits(0);
    assert_has(&w.root.read("recording/case.yaml"), &["spec: plans/feat-csv-session-spec.md"]);
    w.lanework("test ../recording").exits(0);
}
