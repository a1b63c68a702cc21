//! What a person at a terminal sees.

use lanework_testkit::{Terminal, World, codon, json, wait_for};

tests! {
    progress_is_live_and_ctrl_c_stops_it,
    an_agent_cannot_drive_the_terminal,
    a_confirmation_is_asked_for,
    a_strangers_workflow_and_a_cleanup_wait_for_a_yes,
}

const RUN: &str = "lanework hank.json data --agent exec:stub";

fn progress_is_live_and_ctrl_c_stops_it(w: &mut World) {
    w.hank([codon("first", json!({})), codon("second", json!({}))]);
    w.stub("spend 0.25; [ $step = first ] || hang");
    let terminal = Terminal::open(w, &format!("{RUN} --max-cost 2"));
    terminal.wait_for_line(&["$0.50 of $2.00"]);
    let row = || terminal.wait_for_line(&["second · ", "s · $0.25"]);
    let earlier = row();
    wait_for("the time to move on", || row() != earlier);
    terminal.press("C-c");
    terminal.wait_for_line(&["[exit 130]"]);
    let screen = terminal.screen();
    assert!(screen.contains("Interrupted.") && !screen.contains("second · "), "{screen}");
    drop(terminal);
    w.assert_nothing_survives();
}

fn an_agent_cannot_drive_the_terminal(w: &mut World) {
    w.hank([codon("a", json!({}))]);
    w.stub(r"printf '\033]0;taken\007\033[2J\033[3Jshout' | tee /dev/stderr; exit 1");
    let terminal =
        Terminal::open(w, &format!("echo earlier; {RUN}; lanework status; lanework logs"));
    terminal.wait_for_line(&["[exit 0]"]);
    let screen = terminal.screen();
    assert!(screen.starts_with("earlier") && screen.matches("shout").count() >= 3, "{screen}");
    assert!(!terminal.title().contains("taken"));
}

fn a_confirmation_is_asked_for(w: &mut World) {
    w.hank([codon("a", json!({}))]);
    w.stub("");
    w.project.write("run/mine.txt", "");
    let terminal = Terminal::open(w, &format!("{RUN} -n -e run --headless; {RUN} -n -e run"));
    terminal.wait_for_line(&["pass --yes"]);
    terminal.wait_for_line(&["is not empty", "[y/N]"]);
    assert!(w.calls().is_empty());
    terminal.press("y Enter");
    terminal.wait_for_line(&["[exit 0]"]);
    assert_eq!(w.called(), ["a"]);
}

fn a_strangers_workflow_and_a_cleanup_wait_for_a_yes(w: &mut World) {
    w.hank([codon("a", json!({}))]);
    w.stub("");
    w.commit_all();
    let run = "lanework file://$PWD data --agent exec:stub; echo \"ran $?\"";
    let clean = "lanework --cleanup data; echo \"cleaned $?\"";
    for (line, question, key, ending, calls, runs) in [
        (run, "Run it, with your permissions?", "n", "ran 3", 0, 0),
        (run, "Run it, with your permissions?", "y", "ran 0", 1, 1),
        (clean, "Delete its workspace", "n", "cleaned 3", 1, 1),
        (clean, "Delete its workspace", "y", "cleaned 0", 1, 0),
    ] {
        let terminal = Terminal::open(w, line);
        terminal.wait_for_line(&[question, "[y/N]"]);
        terminal.press(&format!("{key} Enter"));
        terminal.wait_for_line(&[ending]);
        let listed = w.lanework("runs --json").exits(0).json();
        assert_eq!((w.calls().len(), listed.as_array().unwrap().len()), (calls, runs));
    }
}
