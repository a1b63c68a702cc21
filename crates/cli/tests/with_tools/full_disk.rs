//! The state folder or the repository is a small tmpfs, in a mount namespace that ends with the script.

use lanework_testkit::{Invocation, World, codon, command, json};

tests! {
    full_from_the_start,
    filled_by_a_rig,
    filled_by_an_agent,
    filled_by_an_agent_that_then_speaks,
    filled_before_outputs_are_copied,
    a_full_repository_stops_a_landing_and_costs_no_call,
}

/// The filler goes in the state folder, which a sandbox would guard.
const RUN: &str = "lanework hank.json data --agent exec:stub -o results --sandbox off";
/// Fills the disk if the moment, `$1`, is the one that the test chose, and only once.
const FILL: &str = r#"[ "$1" = "$MOMENT" ] && mkdir "$OUT/filled" 2>/dev/null || exit 0
# A write that was still due would find the disk full first, and rightly cut the agent off.
state=../.hankweave/state.json
[ "$1" != agent ] || until grep finalCost $state | grep -q '"currentCost":0.25'; do sleep 0.01; done
cat /dev/zero > "$LANEWORK_HOME/filler" 2>/dev/null
[ "$1" != speaking ] || echo reply"#;

pub fn can_mount() -> bool {
    on_a_small_disk(&crate::world(), "true").output().code == 0
}

fn full_from_the_start(w: &mut World) {
    assert_eq!(fill_then_make_room(w, "start"), ["a", "b", "c"]);
}

fn filled_by_a_rig(w: &mut World) {
    assert_eq!(fill_then_make_room(w, "rig"), ["a", "b", "c"]);
}

fn filled_by_an_agent(w: &mut World) {
    assert_eq!(fill_then_make_room(w, "agent"), ["a", "b", "c"]);
}

/// A call whose transcript cannot be kept may be stopped, and so be made again.
fn filled_by_an_agent_that_then_speaks(w: &mut World) {
    let called = fill_then_make_room(w, "speaking").concat();
    assert!(["abc", "abbc"].contains(&&*called), "{called}");
}

fn filled_before_outputs_are_copied(w: &mut World) {
    assert_eq!(fill_then_make_room(w, "outputs"), ["a", "b", "c"]);
}

fn a_full_repository_stops_a_landing_and_costs_no_call(w: &mut World) {
    w.board(1);
    w.crew(r#"reviewer() { pass; cat /dev/zero > "$OUT/../project/filler" 2>/dev/null; true; }"#);
    w.commit_all();
    let script = r#"cp -a . ../whole && mount -t tmpfs -o size=8m none "$PWD" && cd "$PWD" &&
        cp -a ../whole/. . || exit
        lanework work --agent exec:stub --sandbox off; echo "exit $?"
        rm filler && lanework resume && git fsck --strict && test -z "$(git status --porcelain)""#;
    let ran = w.shell(r#"exec unshare -rm sh -c "$0""#).arg(script).exits(0);
    ran.says(".git/objects: No space left").says("free some disk space").says("exit 1\n");
    ran.says("1 task landed");
    assert_eq!(w.roles("TASK-1"), ["worker", "reviewer"]);
}

fn on_a_small_disk(w: &World, script: &str) -> Invocation {
    std::fs::create_dir(&w.state.0).unwrap();
    let mount = r#"mount -t tmpfs -o size=8m none "$LANEWORK_HOME" || exit"#;
    w.shell(r#"exec unshare -rm sh -c "$0""#).arg(format!("{mount}\n{script}"))
}

/// Checks that the run stops with the cause named and resumes to the right result. Returns the
/// steps that were paid for.
fn fill_then_make_room(w: &mut World, moment: &str) -> Vec<String> {
    w.set("MOMENT", moment);
    w.out.write("fill", FILL);
    let fill = |moment| format!(r#"sh "$OUT/fill" {moment}"#);
    let outputs = json!([{"beforeCopy": [command(&fill("outputs"))], "copy": ["log"]}]);
    w.hank([
        codon("a", json!({"checkpointedFiles": ["log"]})),
        codon("b", json!({"rigSetup": [command(&fill("rig"))], "outputFiles": outputs})),
        codon("c", json!({})),
    ]);
    let (agent, speaking) = (fill("agent"), fill("speaking"));
    w.stub(&format!("echo $step >> log; spend 0.25; [ $step = b ] || exit 0; {agent}; {speaking}"));
    // The disk ends with the script, so the finished run is copied off it.
    let script = format!(
        r#"{}
        {RUN} > "$OUT/stopped" 2>&1; echo "exit $?" >> "$OUT/stopped"
        rm "$LANEWORK_HOME/filler"
        {RUN} && cp -a "$LANEWORK_HOME" "$OUT/state""#,
        fill("start")
    );
    on_a_small_disk(w, &script).exits(0);
    w.set("LANEWORK_HOME", w.out.path("state"));

    let (stopped, status) = (w.out.read("stopped"), w.status());
    let is_named = stopped.contains("disk is full") || stopped.contains("No space left");
    assert!(is_named && stopped.ends_with("exit 1\n"), "{stopped}");
    assert_eq!(status.workspace.read("log"), "a\nb\nc\n");
    assert_eq!(json!(w.project.sub("results").files()), json!({"log": "a\nb\n"}));
    assert_eq!(status.events().completed(), ["a", "b", "c"]);
    assert_eq!(status.cost_usd, 0.25 * w.calls().len() as f64);
    w.checkpoints("fsck --strict");
    w.called()
}
