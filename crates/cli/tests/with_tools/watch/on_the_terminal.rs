//! What `watch` does to the terminal, and what it never lets a run do to it.

use lanework_testkit::{Terminal, World, assert_has, assert_lacks, wait_for};

use super::{SMALLEST, see, watch};

tests! {
    every_way_out_restores_the_terminal_and_leaves_the_run_alone,
    a_closed_terminal_ends_it_with_or_without_a_hangup,
    an_agents_escapes_stay_text_and_wide_text_keeps_to_its_column,
    it_follows_the_terminals_size_and_acts_on_no_key_while_too_small,
    no_color_is_respected,
    without_a_terminal_or_a_run_it_says_what_to_do,
    the_first_screen_needs_no_fold_of_the_journal,
}

fn live_run(w: &World) {
    w.workflow("steps: [{ id: slow, agent: Go. }]");
    w.stub("hang");
    w.start("--detach").exits(0);
    w.wait_for_hang();
}

fn every_way_out_restores_the_terminal_and_leaves_the_run_alone(w: &mut World) {
    live_run(w);
    let script = r#"echo earlier; stty -g > "$OUT/before"
        sh -c 'echo $$ > "$OUT/pid"; exec lanework watch'; code=$?
        stty -g > "$OUT/after"; (exit $code)"#;
    for (way, code) in [("q", 0), ("C-c", 130), ("-TERM", 143), ("-HUP", 129)] {
        let terminal = Terminal::of_size(w, SMALLEST, script);
        terminal.wait_for_line(&["● slow"]);
        match way.starts_with('-') {
            true => _ = w.shell(&format!(r#"kill {way} "$(cat "$OUT/pid")""#)).exits(0),
            false => terminal.press(way),
        }
        terminal.wait_for_line(&[&format!("[exit {code}]")]);
        assert!(terminal.screen().starts_with("earlier"), "{}", terminal.screen());
        assert_eq!(["alternate_on", "cursor_flag"].map(|it| terminal.property(it)), ["0\n", "1\n"]);
        assert_eq!(w.out.read("before"), w.out.read("after"));
    }
    assert_eq!(w.status().outline(), ["slow running"]);
}

fn a_closed_terminal_ends_it_with_or_without_a_hangup(w: &mut World) {
    live_run(w);
    // A shell that catches the hangup passes none on.
    for shell in ["", "trap : HUP;"] {
        w.out.write("ended", "");
        let script =
            format!(r#"{shell} sh -c 'trap : HUP; lanework watch; echo $? > "$OUT/ended"'"#);
        let terminal = Terminal::of_size(w, SMALLEST, &script);
        see(&terminal, "5", &["▌ ● running"]);
        drop(terminal);
        wait_for("it to exit", || w.out.read("ended").ends_with('\n'));
        assert_eq!(w.out.read("ended"), "129\n");
    }
    assert_eq!(w.status().outline(), ["slow running"]);
}

fn an_agents_escapes_stay_text_and_wide_text_keeps_to_its_column(w: &mut World) {
    w.workflow(
        "
        workspace: fresh
        steps:
          - { id: loud, name: 日本語日本語日本語日本語日本語日本語日本語日本語日本語日本語日本語, agent: Go. }
          - { id: ship, ask: '{{ steps.loud.text }}', choices: [land] }",
    );
    w.stub(r"spend 1; printf '\033]0;taken\007\033[?1049l\033[41mshout\n' | tee file");
    w.start("").exits(3);
    let terminal = watch(w, SMALLEST);
    let inert = "␛]0;taken␇␛[?1049l␛[41mshout";
    terminal.wait_for_line(&["? ship", inert]);
    see(&terminal, "a", &["│  ", inert]);
    see(&terminal, "Escape", &["enter answer", "q quit"]);
    let row = see(&terminal, "3", &["日本語", "…", "$1.00"]);
    let wide = row.chars().filter(|c| "日本語".contains(*c)).count();
    assert_eq!(row.trim_end().chars().count() + wide, 78, "{row}");
    see(&terminal, "Enter", &[inert]);
    see(&terminal, "Left", &["1 + ", inert]);
    see(&terminal, "Left", &[":", inert]);
    see(&terminal, "4", &["ship", inert]);
    assert_lacks(&terminal.title(), &["taken"]);
    assert_lacks(&terminal.styled_screen(), &["\x1b[41m"]);
    assert_eq!(terminal.property("alternate_on"), "1\n");
}

fn it_follows_the_terminals_size_and_acts_on_no_key_while_too_small(w: &mut World) {
    live_run(w);
    let terminal = Terminal::of_size(w, (79, 24), "lanework watch");
    terminal.wait_for_line(&["it is 79x24, and needs 80x24"]);
    terminal.resize((200, 50));
    terminal.wait_for_line(&["Nothing needs you", "Cost"]);
    see(&terminal, "?", &["Keys"]);
    terminal.resize((12, 3));
    terminal.wait_for_line(&["Enlarge"]);
    terminal.resize(SMALLEST);
    terminal.wait_for_line(&["The run is not touched"]);
    terminal.resize((60, 20));
    terminal.wait_for_line(&["it is 60x20"]);
    see(&terminal, "x s y p q", &["[exit 0]"]);
    w.lanework("logs").exits(0).never_says("stop").never_says("paus");
}

fn no_color_is_respected(w: &mut World) {
    live_run(w);
    let cyan = ["\x1b[36m", "\x1b[38;5;6m"];
    for (setting, has_colour) in [("NO_COLOR=", true), ("NO_COLOR=1", false)] {
        let terminal = Terminal::of_size(w, SMALLEST, &format!("{setting} lanework watch"));
        terminal.wait_for_line(&["▌ ● slow"]);
        let screen = terminal.styled_screen();
        assert_eq!(cyan.iter().any(|it| screen.contains(it)), has_colour, "{screen}");
        assert_has(&screen, &["\x1b[1m"]);
    }
}

fn without_a_terminal_or_a_run_it_says_what_to_do(w: &mut World) {
    w.lanework("watch").exits(1).says("needs a terminal").says("lanework logs --follow");
    let terminal = Terminal::open(w, "lanework watch");
    terminal.wait_for_line(&["[exit 1]"]);
    assert_has(&terminal.screen(), &["no run was started from"]);
}

/// A journal that is damaged near its start cannot be folded at all.
fn the_first_screen_needs_no_fold_of_the_journal(w: &mut World) {
    w.workflow("steps: [{ id: a, agent: Go. }]");
    w.stub("spend 0.75");
    w.start("").exits(0);
    let journal = rusqlite::Connection::open(w.status().directory.path(".lanework/journal.db"));
    journal.unwrap().execute("UPDATE facts SET checksum = 0 WHERE seq = 3", []).unwrap();
    let terminal = watch(w, SMALLEST);
    terminal.wait_for_line(&["✓ done", "$0.75"]);
    terminal.wait_for_line(&["The journal"]);
    see(&terminal, "5", &["▌", "$0.75"]);
}
