//! The state folder is mounted read-only, which binds root too, in a namespace that ends with the command.

use lanework_testkit::{Invocation, World};

tests! { a_read_only_state_folder_is_named_and_can_still_be_looked_at }

fn read_only(w: &World, arguments: &str) -> Invocation {
    let mount = r#"mount --bind "$LANEWORK_HOME" "$LANEWORK_HOME" &&
        mount -o remount,ro,bind "$LANEWORK_HOME" || exit 99"#;
    w.shell(r#"exec unshare -rm sh -c "$0""#).arg(format!("{mount}\nexec lanework {arguments}"))
}

fn a_read_only_state_folder_is_named_and_can_still_be_looked_at(w: &mut World) {
    w.workflow("steps: [{ id: a, agent: Go. }, { id: b, agent: Go. }]");
    w.stub("[ $step.$n != b.1 ]");
    w.board(1);
    w.commit_all();
    w.start("").exits(1);
    w.project.write("edit", "To review\n");
    for (arguments, code) in [
        ("resume", 1),
        ("run workflow.yaml --agent exec:stub --start-new", 1),
        ("work --agent exec:stub", 1),
        ("review --agent exec:stub", 2),
    ] {
        read_only(w, arguments).exits(code).says(&w.state.to_string()).says("LANEWORK_HOME can");
    }
    read_only(w, "status").exits(0).says("b failed");
    w.lanework("resume").exits(0);
    assert_eq!(w.called(), ["a", "b", "b"]);
}
