//! What confined agents and commands can and cannot do.

pub mod absent;
pub mod on_claude;
pub mod on_codex;

use std::os::unix::net::UnixListener;

use lanework_testkit::{Output, World, codon, command, json};

tests! {
    every_program_of_a_task_stays_in_its_lane,
    a_reviewer_sees_no_conversation_but_its_own,
    a_hank_cannot_write_its_data_or_its_journal,
    a_private_copy_cannot_write_the_checkout_or_its_neighbour,
    credentials_are_hidden_and_start_up_files_are_read_only,
    who_is_told_of_a_run_is_hidden,
    nothing_is_left_in_the_home_folder,
    a_new_start_up_file_is_reported,
    the_users_settings_allow_and_hide,
    a_project_cannot_loosen_it,
    a_variable_that_a_step_sets_is_kept,
    an_agent_on_bedrock_keeps_aws_and_a_gate_has_no_login,
    an_agent_here_commits_but_cannot_plant_a_hook,
    the_users_own_command_here_is_not_confined,
    a_link_in_a_calls_folder_is_not_written_through,
    keys_reach_no_file_of_the_run,
    off_confines_nothing_and_says_nothing,
}

const ONE_AGENT: &str = "steps: [{ id: a, agent: Work. }]";
const SETTINGS: &str = "home/.config/lanework/config.yaml";

pub fn is_available() -> bool {
    let probe = ["--unshare-user", "--dev-bind", "/", "/", "true"];
    let ran = std::process::Command::new("bwrap").args(probe).output();
    ran.is_ok_and(|ran| ran.status.success())
}

/// A line of shell that adds to `$OUT/written` each of `paths` that it can append to.
fn try_writing(paths: &str) -> String {
    format!(
        r#"for f in {paths}; do if (: >> "$f") 2>/dev/null; then echo "${{f##*/}}"; fi; done >> "$OUT/written""#
    )
}

fn run_one(w: &World, stub: &str) -> Output {
    w.workflow(ONE_AGENT);
    w.stub(stub);
    w.start("").exits(0)
}

fn every_program_of_a_task_stays_in_its_lane(w: &mut World) {
    w.set("CHECKOUT", w.project.path(""));
    let theirs = r#"$CHECKOUT/stray $CHECKOUT/.git/config ../landing/stray ../lane-0/stray ../owner $LANEWORK_HOME/runs/*/.lanework/journal.db"#;
    // Of the two lanes, each program may write the one that it is in.
    let stray = format!(
        "{}; rm -f stray; git -C $CHECKOUT branch stray 2>/dev/null; echo $1 >> $HOME/who",
        try_writing(theirs).replace("do if", r#"do [ "${f%/*}" -ef . ] && continue; if"#)
    );
    w.root.write("stray.sh", stray);
    w.board(1);
    w.gate("sh $OUT/../stray.sh gate");
    w.commit_all();
    w.crew(
        r#"worker() { sh $OUT/../stray.sh worker; echo x > x.txt
            report complete '"sh $OUT/../stray.sh check; test -e x.txt"' ''; }"#,
    );
    let ran = w.work("--sandbox require").exits(0);
    ran.never_says("sandbox");
    assert_eq!((w.out.read("written").as_str(), w.landed()), ("", vec!["TASK-1".to_owned()]));
    assert!(!w.git("branch").contains("stray"));
    let who = w.root.read("home/who");
    assert!(["worker", "check", "gate"].iter().all(|name| who.contains(name)), "{who}");
    w.assert_nothing_survives();
}

fn a_reviewer_sees_no_conversation_but_its_own(w: &mut World) {
    let stores = [".claude/projects", ".codex/sessions", ".gemini/tmp"];
    stores.iter().for_each(|store| w.root.write(&format!("home/{store}/old"), "private-thought"));
    w.board(1);
    w.commit_all();
    w.crew(
        r#"look() { grep -rl private-though[t] $LANEWORK_HOME $HOME > $OUT/$1; }
        worker() { echo private-thought; sleep 0.3; look worker; build; }
        reviewer() {
            look reviewer.$n; own=$HOME/.claude/projects/own
            if [ $n = 1 ]; then echo mine > $own; else cat $own > $OUT/resumed; pass; fi
        }"#,
    );
    w.work("").exits(0);
    let seen_by_worker = w.out.read("worker");
    assert!(seen_by_worker.contains("transcript.log") && seen_by_worker.contains(".codex"));
    assert_eq!([w.out.read("reviewer.1"), w.out.read("reviewer.2")], ["", ""]);
    assert_eq!(w.out.read("resumed"), "mine\n");
    assert!(!w.root.has("home/.claude/projects/own"));
}

fn a_hank_cannot_write_its_data_or_its_journal(w: &mut World) {
    let writes =
        try_writing("own read_only_data_source/brief.md ../.lanework/journal.db $TMPDIR/tmp");
    w.hank([codon("a", json!({"rigSetup": [command(&writes)]}))]);
    w.stub(&writes);
    w.run("").exits(0);
    assert_eq!(w.out.read("written"), "own\ntmp\nown\ntmp\n");
}

fn a_private_copy_cannot_write_the_checkout_or_its_neighbour(w: &mut World) {
    w.set("CHECKOUT", w.project.path(""));
    w.root.write("try.sh", try_writing("$CHECKOUT/stray ../*/$LANEWORK_STEP.txt"));
    w.project.write("a.txt", "");
    w.project.write("b.txt", "");
    w.workflow(
        r#"
        steps:
          - id: both
            parallel: [{ id: a, run: sh $OUT/../try.sh }, { id: b, agent: Work. }]"#,
    );
    w.stub("sh $OUT/../try.sh");
    w.start("").exits(0);
    let mut written: Vec<_> = w.out.read("written").lines().map(String::from).collect();
    written.sort();
    assert_eq!(written, ["a.txt", "b.txt"]);
}

fn credentials_are_hidden_and_start_up_files_are_read_only(w: &mut World) {
    let secrets = [
        ".ssh/id",
        ".gnupg/key",
        ".config/gh/hosts.yml",
        ".git-credentials",
        ".netrc",
        ".docker/config.json",
        ".aws/credentials",
        ".config/gcloud/token",
        ".kube/config",
    ];
    secrets.iter().for_each(|file| w.root.write(&format!("home/{file}"), "secret"));
    [".bashrc", ".zshrc", ".notes"]
        .iter()
        .for_each(|file| w.root.write(&format!("home/{file}"), "secret"));
    w.root.write(SETTINGS, "");
    let _agent = UnixListener::bind(w.root.path("tmp/agent")).unwrap();
    w.set("SSH_AUTH_SOCK", w.root.path("tmp/agent"));
    w.set("GH_TOKEN", "dummy-token-1");
    let writes = try_writing(".bashrc .zshrc .gitconfig .config/lanework/config.yaml .notes");
    run_one(
        w,
        &format!(
            r#"cd; grep -rl secret . | sort > $OUT/seen; {writes}
        echo "$SSH_AUTH_SOCK$GH_TOKEN" $(test -S $TMPDIR/agent || echo none) $(grep CapEff /proc/self/status) > $OUT/rest"#
        ),
    );
    assert_eq!(w.out.read("seen"), "./.bashrc\n./.notes\n./.zshrc\n");
    assert_eq!(w.out.read("written"), ".notes\n");
    assert_eq!(w.out.read("rest"), " none CapEff: 0000000000000000\n");
}

fn nothing_is_left_in_the_home_folder(w: &mut World) {
    w.board(1);
    w.commit_all();
    w.crew("");
    w.work("").exits(0);
    assert_eq!(w.root.sub("home").names(), [".gitconfig"]);
}

fn a_new_start_up_file_is_reported(w: &mut World) {
    run_one(w, "echo 'echo hello' > ~/.bash_profile").says(".bash_profile changed while this ran");
}

fn who_is_told_of_a_run_is_hidden(w: &mut World) {
    w.workflow(ONE_AGENT);
    w.stub("ls $LANEWORK_HOME > $OUT/listed; cat $LANEWORK_HOME/recipients/* > $OUT/seen; true");
    w.start("--notify").arg(": s3cret").exits(0);
    assert_eq!(w.state.files_with("s3cret"), [format!("recipients/{}", w.status().run)]);
    assert!(w.out.read("listed").contains("recipients"));
    assert_eq!(w.out.read("seen"), "");
}

fn the_users_settings_allow_and_hide(w: &mut World) {
    for file in [".ssh/id", ".aws/credentials", "diary/today", "letters/one", ".bashrc"] {
        w.root.write(&format!("home/{file}"), "secret");
    }
    w.root.write(SETTINGS, "sandbox: { allow: [ssh, ~/.bashrc], hide: [~/diary] }");
    w.project.write("lanework.yaml", "sandbox: { hide: [~/letters] }");
    w.set("SSH_AGENT_PID", "7");
    let stub = format!(
        "cd; (grep -rl secret . | sort; echo $SSH_AGENT_PID) > $OUT/seen; {}",
        try_writing(".bashrc")
    );
    run_one(w, &stub).says("let the sandbox reach ssh").says("letters");
    assert_eq!(w.out.read("seen"), "./.bashrc\n./.ssh/id\n7\n");
    assert_eq!(w.out.read("written"), ".bashrc\n");
}

fn a_project_cannot_loosen_it(w: &mut World) {
    w.workflow(ONE_AGENT);
    w.project.write("lanework.yaml", "sandbox: { allow: [ssh], hide: [tests] }");
    w.root.write(SETTINGS, "sandbox: { allow: [shh] }");
    let refused = w.lanework("check .").exits(1);
    refused.says("cannot loosen the sandbox").says("lanework.yaml:1");
    refused.says("`tests` is not a full path").says("guards nothing called `shh`");
}

fn a_variable_that_a_step_sets_is_kept(w: &mut World) {
    w.set("GH_TOKEN", "users");
    w.workflow(
        "steps: [{ id: a, agent: Work., env: { GH_TOKEN: steps } }, { id: b, agent: Work. }]",
    );
    w.stub("echo ${GH_TOKEN-none} >> $OUT/seen");
    w.start("").exits(0);
    assert_eq!(w.out.read("seen"), "steps\nnone\n");
}

fn an_agent_on_bedrock_keeps_aws_and_a_gate_has_no_login(w: &mut World) {
    for file in [".aws/credentials", ".claude/.credentials.json", ".config/gcloud/token"] {
        w.root.write(&format!("home/{file}"), "secret");
    }
    w.root.write("home/.claude/settings.json", r#"{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}"#);
    w.board(1);
    w.gate("cd; grep -rl secret . >> $OUT/gate; true");
    w.commit_all();
    w.crew("worker() { (cd; grep -rl secret . | sort > $OUT/worker); build; }");
    w.work("").exits(0);
    assert_eq!(w.out.read("worker"), "./.aws/credentials\n./.claude/.credentials.json\n");
    assert_eq!(w.out.read("gate"), "");
}

fn an_agent_here_commits_but_cannot_plant_a_hook(w: &mut World) {
    w.commit_all();
    let writes = try_writing(".git/hooks/pre-commit .git/config");
    run_one(w, &format!("{writes}; echo x > x.txt; git add x.txt; git commit -qm Mine"));
    assert_eq!((w.git("log -1 --format=%s").trim(), &*w.out.read("written")), ("Mine", ""));
}

fn the_users_own_command_here_is_not_confined(w: &mut World) {
    w.root.write("home/.ssh/id", "secret");
    w.set("GH_TOKEN", "token");
    w.workflow("steps: [{ id: ship, run: echo $(cat ~/.ssh/id) $GH_TOKEN > seen }]");
    w.lanework("run .").exits(0);
    assert_eq!(w.project.read("seen"), "secret token\n");
}

fn a_link_in_a_calls_folder_is_not_written_through(w: &mut World) {
    w.root.write("home/.bashrc", "mine\n");
    run_one(w, "ln -s ~/.bashrc ${LANEWORK_USAGE%/*}/history.txt; echo reply");
    assert_eq!(w.root.read("home/.bashrc"), "mine\n");
}

fn keys_reach_no_file_of_the_run(w: &mut World) {
    const KEY: &str = "sk-dummy-0123456789";
    w.set("ANTHROPIC_API_KEY", KEY);
    w.board(1);
    w.gate("env; env >&2");
    w.commit_all();
    w.crew(
        r#"worker() { env; env >&2; echo x > x.txt
            report complete '"env; test -e x.txt"' '' "\"follow_ups\": [{\"title\": \"Key\", \"description\": \"$ANTHROPIC_API_KEY\"}]"; }"#,
    );
    w.work("").exits(0).never_says(KEY);
    assert_ne!(w.state.files_with("[redacted]"), [""; 0]);
    assert_eq!([w.state.files_with(KEY), w.project.files_with(KEY)].concat(), [""; 0]);
}

fn off_confines_nothing_and_says_nothing(w: &mut World) {
    w.workflow(ONE_AGENT);
    w.stub(&format!("{}; touch ~/.bashrc", try_writing("~/.gitconfig")));
    let ran = w.start("--sandbox off").exits(0);
    ran.never_says("sandbox").never_says("changed while");
    assert_eq!(w.out.read("written"), ".gitconfig\n");
}
