//! The binary with the real Claude Code and `gh`, a terminal and a small disk. A test whose tool is
//! missing is ignored, which `tools/test` reports.

/// The module's tests, each a `fn(&mut World)`.
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: &[crate::Test] = &[$((stringify!($test), $test)),*];
    };
}

mod bundles;
mod claude_on_a_terminal;
mod cluster;
mod full_disk;
mod github;
mod history;
mod native_claude;
mod one_vendor;
mod own_tools;
mod plan;
mod plugin;
mod questions;
mod read_only;
mod real_claude;
mod sandbox;
mod sentinels;
mod terminal;
mod watch;
mod work;

use std::process::ExitCode;

use lanework_testkit::{ScriptedModel, Terminal, World, find_program};
use libtest_mimic::{Arguments, Trial};

type Test = (&'static str, fn(&mut World));

fn world() -> World {
    World::new(env!("CARGO_BIN_EXE_lanework"))
}

fn main() -> ExitCode {
    let (claude, tmux) = (ScriptedModel::is_available(), Terminal::is_available());
    let bubblewrap = sandbox::is_available();
    let (temporal, for_cluster) = (cluster::is_available(), "temporal, and `--features cluster`");
    let (can_mount, for_mounts) = (full_disk::can_mount(), "`unshare -rm` to be able to mount");
    let modules = [
        ("cluster::faults", cluster::faults::TESTS, temporal, for_cluster),
        ("cluster::refusals", cluster::refusals::TESTS, temporal, for_cluster),
        ("cluster::working", cluster::working::TESTS, temporal, for_cluster),
        (
            "cluster::on_claude",
            cluster::on_claude::TESTS,
            temporal && claude,
            "the same, and Claude Code",
        ),
        ("sandbox", sandbox::TESTS, bubblewrap, "bubblewrap, and namespaces"),
        (
            "sandbox::on_claude",
            sandbox::on_claude::TESTS,
            bubblewrap && claude,
            "bubblewrap and Claude Code",
        ),
        (
            "sandbox::on_codex",
            sandbox::on_codex::TESTS,
            bubblewrap && one_vendor::is_available(),
            "bubblewrap and Codex",
        ),
        ("sandbox::absent", sandbox::absent::TESTS, cfg!(target_os = "linux"), "Linux"),
        ("real_claude", real_claude::TESTS, claude, "python3 and Claude Code in target/agents"),
        ("native_claude", native_claude::TESTS, claude, "python3 and Claude Code in target/agents"),
        (
            "one_vendor",
            one_vendor::TESTS,
            one_vendor::is_available(),
            "python3, node, and the agents in target/agents but not in /usr/bin",
        ),
        (
            "own_tools",
            own_tools::TESTS,
            bubblewrap && one_vendor::is_available(),
            "bubblewrap, Codex and Gemini CLI",
        ),
        ("sentinels", sentinels::TESTS, claude, "python3 and Claude Code in target/agents"),
        ("history::on_claude", history::on_claude::TESTS, claude, "python3 and Claude Code"),
        ("history::at_a_terminal", history::at_a_terminal::TESTS, tmux, "tmux"),
        ("plugin", plugin::TESTS, claude, "python3 and Claude Code in target/agents"),
        ("questions", questions::TESTS, tmux, "tmux"),
        ("plan::on_claude", plan::on_claude::TESTS, claude, "python3 and Claude Code"),
        ("plan::at_a_terminal", plan::at_a_terminal::TESTS, tmux, "tmux"),
        ("work::on_claude", work::on_claude::TESTS, claude, "python3 and Claude Code"),
        ("work::at_a_terminal", work::at_a_terminal::TESTS, tmux, "tmux"),
        ("work::signed", work::signed::TESTS, find_program("ssh-keygen").is_some(), "ssh-keygen"),
        ("work::with_lfs", work::with_lfs::TESTS, find_program("git-lfs").is_some(), "git-lfs"),
        ("bundles", bundles::TESTS, find_program("python3").is_some(), "python3"),
        ("github", github::TESTS, github::is_available(), "gh and python3"),
        ("watch", watch::TESTS, tmux, "tmux"),
        ("watch::on_the_terminal", watch::on_the_terminal::TESTS, tmux, "tmux"),
        ("terminal", terminal::TESTS, tmux, "tmux"),
        (
            "claude_on_a_terminal",
            claude_on_a_terminal::TESTS,
            claude && tmux,
            "python3, Claude Code and tmux",
        ),
        ("full_disk", full_disk::TESTS, can_mount, for_mounts),
        ("read_only", read_only::TESTS, can_mount, for_mounts),
    ];
    let mut trials = Vec::new();
    for (module, tests, available, need) in modules {
        if !available {
            eprintln!("The {module} tests are ignored: they need {need}.");
        }
        trials.extend(tests.iter().map(|&(name, test)| {
            let run = move || {
                test(&mut world());
                Ok(())
            };
            Trial::test(format!("{module}::{name}"), run).with_ignored_flag(!available)
        }));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
