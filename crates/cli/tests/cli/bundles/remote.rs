//! Workflows from git URLs. Every repository is a local one, and git may use no other transport.

use lanework_testkit::{Invocation, World, codon, command, json};

use crate::{run_count, world};

const URL: &str = "https://github.com/acme/flows";
const ALIASES: [&str; 6] = [
    "https://github.com/acme/",
    "https://gitlab.com/acme/",
    "https://bitbucket.org/acme/",
    "git@github.com:acme/",
    "ssh://git@forge.example/acme/",
    "https://someone:hunter2@github.com/acme/",
];

/// A world with the repository `flows`, whose hank says `one`.
fn with_a_forge() -> World {
    let mut w = world();
    w.set("GIT_ALLOW_PROTOCOL", "file");
    let aliases = ALIASES.map(|alias| format!("insteadOf = {alias}\n")).concat();
    let config = w.root.read("home/.gitconfig");
    w.root
        .write("home/.gitconfig", format!("{config}[url \"file://{}/forge/\"]\n{aliases}", w.root));
    w.shell("git init -qb main ../forge/flows").exits(0);
    w.stub("[ ! -e $OUT/fail ]");
    publish(&w, "hank.json", "one");
    w
}

fn in_forge(w: &World, script: &str) -> String {
    w.shell(script).cwd(w.root.path("forge/flows")).exits(0).stdout.trim().to_owned()
}

/// Commits a hank whose rig adds `word` to `$OUT/said`, and gives the commit.
fn publish(w: &World, path: &str, word: &str) -> String {
    let rig = [command(&format!("echo {word} >> $OUT/said"))];
    let hank = json!({"overrides": {"budget": {"maxDollars": 3}},
        "hank": [codon("a", json!({"rigSetup": rig, "env": {"MODE": "fast"}}))]});
    w.root.write(&format!("forge/flows/{path}"), hank.to_string());
    in_forge(w, "git add -A && git commit -qm change && git rev-parse HEAD")
}

fn run(w: &World, url: &str, flags: &str) -> Invocation {
    w.lanework("").arg(url).words("data --agent exec:stub").words(flags)
}

fn last_said(w: &World) -> String {
    w.out.read("said").lines().last().unwrap().to_owned()
}

#[test]
fn each_commit_is_shown_and_confirmed_before_its_first_run() {
    let w = with_a_forge();
    let refused = run(&w, URL, "").exits(1);
    refused.says(URL).says(&in_forge(&w, "git rev-parse HEAD")).says("pass --yes");
    refused.says("a, rig: echo one >> $OUT/said").says("a, sets: MODE=fast");
    refused.says("Models: haiku").says("Run budget: $3.00");
    assert!(!w.out.has("said") && run_count(&w) == 0);

    run(&w, URL, "-y").exits(0).says("a, rig: echo one").says("Running flows");
    run(&w, URL, "-n").exits(0).never_says("has not run here");
    let second = publish(&w, "hank.json", "two");
    run(&w, URL, "").exits(1).says(&second).says("has not been confirmed");
    w.lanework(&format!("run {URL} data --agent exec:stub --yes")).exits(0);
    assert_eq!(w.out.read("said"), "one\none\ntwo\n");
}

#[test]
fn every_form_of_url_finds_its_hank() {
    let w = with_a_forge();
    let first = in_forge(&w, "git tag -am release v1.0 && git rev-parse HEAD");
    publish(&w, "hank.json", "two");
    publish(&w, "sub dir/hank.json", "folder");
    publish(&w, "sub dir/other.json", "other");
    in_forge(&w, "git tag feature && git checkout -qb feature/x");
    publish(&w, "hank.json", "branch");
    for (url, word) in [
        (URL.to_owned(), "two"),
        (format!("{URL}#v1.0"), "one"),
        (format!("{URL}#{first}"), "one"),
        (format!("{URL}#{first:.7}/hank.json"), "one"),
        (format!("{URL}#feature/x"), "branch"),
        (format!("{URL}#feature/sub dir"), "folder"),
        (format!("{URL}#feature/x/sub dir/other.json"), "other"),
        (format!("{URL}/tree/main/sub%20dir"), "folder"),
        (format!("{URL}/blob/feature/x/hank.json?plain=1"), "branch"),
        ("https://gitlab.com/acme/flows/-/tree/v1.0".into(), "one"),
        ("https://bitbucket.org/acme/flows/src/main/sub%20dir/".into(), "folder"),
        ("git@github.com:acme/flows".into(), "two"),
        ("ssh://git@forge.example/acme/flows#feature/x".into(), "branch"),
        (format!("file://{}/forge/flows", w.root), "two"),
    ] {
        run(&w, &url, "-y").exits(0);
        assert_eq!(last_said(&w), word, "{url}");
    }
    in_forge(&w, "git branch -m main master");
    w.lanework("--agent exec:stub -n").arg(URL).exits(0);
    assert_eq!(last_said(&w), "two");
    in_forge(&w, "git branch -m master trunk");
    w.lanework("--agent exec:stub -y --config").arg(URL).exits(0);
    assert_eq!(last_said(&w), "branch");
}

#[test]
fn an_unfinished_run_keeps_its_commit_when_the_branch_moves() {
    for place in ["", "-e run"] {
        let w = with_a_forge();
        w.out.write("fail", "");
        run(&w, URL, "-y").words(place).exits(1);
        publish(&w, "hank.json", "two");
        w.shell("rm $OUT/fail").exits(0);
        run(&w, URL, place).exits(0).says("keeps commit").says("Resuming");
        assert_eq!((last_said(&w), run_count(&w)), ("one".into(), 1));
        run(&w, URL, "").exits(1).says("has not been confirmed");
    }
}

#[test]
fn offline_the_cache_is_used_and_a_release_is_never_looked_up_again() {
    let w = with_a_forge();
    let (commit, release) =
        (in_forge(&w, "git tag v1.0 && git rev-parse HEAD"), format!("{URL}#v1.0"));
    run(&w, URL, "-y").exits(0);
    run(&w, &release, "").exits(0);
    w.shell("mv ../forge ../gone").exits(0);
    run(&w, URL, "-n").exits(0).says(&format!("using the cached commit {commit:.12}"));
    run(&w, &release, "-n").exits(0).never_says("cached");
    run(&w, &format!("{URL}#other"), "-y").exits(1).says("cannot fetch");
    assert_eq!(w.calls().len(), 4);
}

#[test]
fn an_edited_copy_never_passes_for_its_commit() {
    let w = with_a_forge();
    w.out.write("fail", "");
    run(&w, URL, "-y").exits(1).never_says("no longer");
    let copy = w.status().directory.json(".hankweave/execution-meta.json")["hankPath"].take();
    let copy = std::path::Path::new(copy.as_str().unwrap());
    let edited = std::fs::read_to_string(copy).unwrap().replace("echo one", "echo edited");
    std::fs::write(copy, edited).unwrap();

    run(&w, URL, "-n").exits(1).says("is no longer what commit").says("fetched again");
    run(&w, URL, "").exits(1).says("is run as it is now");
    w.lanework("resume").exits(1).says("is run as it is now");
    std::fs::remove_dir_all(copy.parent().unwrap()).unwrap();
    w.shell("rm $OUT/fail").exits(0);
    run(&w, URL, "-n").exits(0).never_says("no longer");
    assert_eq!(last_said(&w), "one");
}

#[test]
fn a_flag_does_not_hide_the_gate_that_later_runs_would_use() {
    let w = with_a_forge();
    let text = "steps:\n  - id: go\n    tasks:\n      from: board\n      gate: echo theirs\n";
    w.root.write("forge/flows/n/workflow.yaml", text);
    in_forge(&w, "git add -A && git commit -qm native");
    w.lanework(&format!("run {URL}#main/n --gate true")).exits(1).says("go, gate: echo theirs");
}

#[test]
fn a_branch_cannot_pass_for_a_commit() {
    let w = with_a_forge();
    let first = in_forge(&w, "git rev-parse HEAD");
    publish(&w, "hank.json", "two");
    in_forge(&w, &format!("git branch {first}"));
    run(&w, &format!("{URL}#{first}"), "-y").exits(0);
    assert_eq!(last_said(&w), "one");
}

#[test]
fn credentials_are_never_printed_or_stored() {
    let w = with_a_forge();
    let private = "https://someone:hunter2@github.com/acme";
    for (rest, flags, code) in [
        ("flows", "", 1),
        ("flows", "-y", 0),
        ("flows#absent", "-y", 1),
        ("absent", "-y", 1),
        ("hunter2", "-v", 1),
    ] {
        let ran = run(&w, &format!("{private}/{rest}"), flags).exits(code);
        ran.says("https://github.com/acme/").never_says("someone").never_says(":hunter2");
        // The last is a repository's name, which git repeats as it might a password.
        assert_eq!(
            ran.to_string().matches("hunter2").count(),
            if rest == "hunter2" { 3 } else { 1 }
        );
    }
    w.lanework("hank.json").arg(format!("{private}/flows")).exits(1).never_says("hunter2");
    assert_eq!(w.state.files_with("hunter2"), [""; 0]);
    assert!(!w.state.names().concat().contains("hunter2"));
}

#[test]
fn nothing_of_the_repository_runs_before_it_is_confirmed() {
    let w = with_a_forge();
    w.root.write("spy", format!("#!/bin/sh\necho \"$0\" >> {}/spied\n", w.out));
    let spies = "mkdir ../hooks && for name in bin/claude bin/filter hooks/post-checkout hooks/reference-transaction; do install ../spy ../$name; done";
    w.shell(spies).exits(0);
    w.root.write("forge/flows/.gitattributes", "* filter=spy export-ignore eol=crlf\n");
    w.root.write("forge/flows/a.md", "Line.\n");
    in_forge(
        &w,
        "ln -s /etc link && git add -A && git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module && git commit -qm more",
    );
    w.shell("git config --global filter.spy.smudge filter && git config --global core.hooksPath ${OUT%/*}/hooks").exits(0);

    for line in ["check", "run --dry-run", "-v"] {
        w.lanework(line)
            .arg(URL)
            .env("ANTHROPIC_API_KEY", "dummy")
            .exits(0)
            .says("not been confirmed");
    }
    run(&w, URL, "").exits(1).says("without its links and submodules: link, module");
    assert_eq!(w.out.names(), [""; 0]);
    let cached = w.state.files();
    let fetched =
        cached.iter().filter_map(|(path, text)| Some((path.split_once("/flows/")?.1, text)));
    let (names, texts): (Vec<_>, Vec<_>) = fetched.unzip();
    assert_eq!((names, &**texts[1]), (vec![".gitattributes", "a.md", "hank.json"], "Line.\n"));

    run(&w, URL, "-y").exits(0);
    w.lanework("check").arg(URL).env("ANTHROPIC_API_KEY", "dummy").exits(0);
    assert!(w.out.read("spied").lines().all(|line| line.ends_with("claude")));
}

#[test]
fn a_tree_with_a_name_that_leads_out_is_refused() {
    let w = with_a_forge();
    let nest = r#"inner=$(git ls-tree HEAD | git mktree)
        outer=$( (git ls-tree HEAD; printf '040000 tree %s\t..\n' $inner) | git mktree)
        git update-ref HEAD $(git commit-tree -m odd $outer)"#;
    in_forge(&w, nest);
    run(&w, URL, "-y").exits(1).says("`../hank.json` is not a plain relative path");
    assert_eq!(w.state.names(), [""; 0]);
}

#[test]
fn a_native_workflow_shows_its_commands_whole() {
    let w = with_a_forge();
    let long = format!(": {}; touch made", "x".repeat(300));
    w.root.write(
        "forge/flows/n/workflow.yaml",
        format!("steps:\n  - id: go\n    run: \"{long}\\n: \\e[2K\"\n"),
    );
    in_forge(&w, "git add -A && git commit -qm native");
    let refused = w.lanework(&format!("run {URL}#main/n")).exits(1);
    refused
        .says(&format!("go, runs: {long}\n    | : "))
        .never_says("\x1b")
        .says("current directory");
    w.lanework(&format!("run {URL}#main/n -y")).exits(0);
    assert!(w.project.has("made"));
}

#[test]
fn what_is_not_there_is_named() {
    let w = with_a_forge();
    for (rest, message) in [
        ("#mian", "has no branch or tag `mian`"),
        ("#--upload-pack=false", "its branches include `main`"),
        ("#0123456", "has no one commit `0123456`"),
        ("#main/absent", "has no file `absent/hank.json` or workflow.yaml"),
        ("#main/b.json", "has no file `b.json`"),
        ("#main/../x", "leads out of the repository"),
        ("/x.hank", "download it"),
    ] {
        run(&w, &format!("{URL}{rest}"), "-y").exits(1).says(message);
    }
    w.shell("git init -q ../forge/empty").exits(0);
    run(&w, "https://github.com/acme/empty", "-y").exits(1).says("has no default branch");
    run(&w, URL, "-y").env("PATH", "/absent").exits(1).says("install git");
}
