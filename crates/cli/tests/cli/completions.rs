//! What shells and `man` are given.

use lanework_testkit::assert_has;

use crate::world;

#[test]
fn bash_completes_commands_flags_and_their_values() {
    let w = world();
    w.project.write("completions", w.lanework("completions bash").exits(0).stdout);
    let complete = |line: &str| {
        let script = format!(
            r#". ./completions; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _lanework lanework "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}""#
        );
        w.program("bash").arg("-c").arg(script).exits(0).stdout
    };
    assert_eq!(complete("lanework wor"), "work worker\n");
    assert_eq!(complete("lanework work --max-c"), "--max-cost\n");
    assert_eq!(complete("lanework run --sandbox r"), "require\n");
    w.lanework("completions tcsh").exits(2).says("bash, elvish, fish, powershell, zsh");
}

#[test]
fn each_command_has_a_man_page() {
    let w = world();
    w.lanework("completions --man pages/man1").exits(0).says("pages/man1");
    let pages = w.project.sub("pages/man1");
    assert_has(&pages.read("lanework.1"), &["lanework\\-work(1)", "Exit codes"]);
    assert_has(
        &pages.read("lanework-work.1"),
        &["\\-\\-lanes", "How many tasks are built at once"],
    );
    w.lanework("completions --man data/brief.md").exits(1).says("cannot write the man pages in");
}
