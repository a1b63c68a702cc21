//! `pack`.

use std::fs;

use lanework_testkit::{World, codon, copy, json, repeat};

use crate::{plain, world};

fn packed(w: &World, lock: &str) -> Vec<String> {
    w.project.json(lock)["files"].as_object().unwrap().keys().cloned().collect()
}

fn with_a_kit() -> World {
    let w = world();
    w.project.write("kit/a.txt", "a");
    w.hank([codon("a", json!({"rigSetup": [copy("kit", "kit")]}))]);
    w
}

#[test]
fn a_hank_takes_what_it_names_and_nothing_else() {
    let w = world();
    let sentinel = json!({"id": "s", "name": "S", "model": "anthropic/claude-haiku-4-5",
        "trigger": {"type": "event", "on": ["*"]}, "execution": {"strategy": "immediate"},
        "userPromptFile": "../prompts/watch.md"});
    w.project.write("watch/s.json", sentinel.to_string());
    for path in "all.md prompts/a.md prompts/watch.md prompts/unused.md .env kit/a kit/x.log kit/dist/b kit/.git/HEAD".split(' ') {
        w.project.write(path, "text");
    }
    let fields = json!({"promptText": null, "promptFile": "prompts/a.md", "onFailure": "retry",
        "rigSetup": [copy("kit", "kit")], "sentinels": [{"sentinelConfig": "watch/s.json"}]});
    let root = json!({"meta": {"name": "../My hank", "version": "1.2"}, "globalSystemPromptFile": "all.md"});
    w.hank_with(root, [plain("first"), repeat("twice", 2, [codon("a", fields)], json!({}))]);
    w.lanework("pack")
        .exits(0)
        .says("Packed My-hank-1.2.hank")
        .says("kit/.git/, kit/dist/, kit/x.log");
    let named =
        ["all.md", "hank.json", "kit/a", "prompts/a.md", "prompts/watch.md", "watch/s.json"];
    assert_eq!(packed(&w, "hank.lock"), named);

    let before = w.project.json("hank.lock")["codonInputs"].take();
    w.project.write(".gitignore", "\u{feff}/kit/a\r\ndist/\r\nprompts/\r\n");
    w.lanework("pack").exits(0);
    let named = ".gitignore all.md hank.json kit/x.log prompts/a.md prompts/watch.md watch/s.json";
    assert_eq!(packed(&w, "hank.lock").join(" "), named);
    let after = w.project.json("hank.lock")["codonInputs"].take();
    assert!(before["first"] == after["first"] && before["a"] != after["a"], "{before} {after}");
}

#[test]
fn the_same_files_give_the_same_bytes_wherever_they_are() {
    let w = with_a_kit();
    let elsewhere = "mkdir ../other && cp -R kit ../other && cp hank.json ../other/renamed.json";
    w.shell(&format!(
        "{elsewhere} && chmod 600 ../other/kit/a.txt && touch -t 200001010000 ../other/kit/*"
    ))
    .exits(0);
    w.lanework("pack -o one.hank").exits(0);
    w.lanework("pack ../other/renamed.json -o two.hank --no-lock").exits(0);
    w.project.write("kit/a.txt", "b");
    w.lanework("pack -o three.hank").exits(0);
    let [one, two, three] =
        ["one.hank", "two.hank", "three.hank"].map(|it| fs::read(w.project.path(it)).unwrap());
    assert!(one == two && one != three);
    assert!(!w.root.has("other/hank.lock"));
}

#[test]
fn a_gitignore_inside_a_copied_tree_is_obeyed() {
    let w = with_a_kit();
    w.project.write("kit/app/.gitignore", "/keys.json\n!kept.log\n");
    for path in ["keys.json", "app/keys.json", "app/kept.log", "app/other.log"] {
        w.project.write(&format!("kit/{path}"), "");
    }
    w.lanework("pack").exits(0).says("left out: kit/app/keys.json, kit/app/other.log");
    let named = "hank.json kit/a.txt kit/app/.gitignore kit/app/kept.log kit/keys.json";
    assert_eq!(packed(&w, "hank.lock").join(" "), named);
}

#[test]
fn each_file_that_seems_to_hold_a_secret_is_named() {
    let w = world();
    let fields = json!({"rigSetup": [copy("kit", "kit")], "env": {"DB_PASSWORD": "hunter2-own"}});
    w.hank([codon("a", fields)]);
    w.project.write("kit/.env", "");
    w.project.write("kit/deep/.env.local", "");
    w.project.write("kit/.env.example", "");
    w.project.write("kit/deploy", "-----BEGIN OPENSSH PRIVATE KEY-----");
    w.project.write("kit/notes.md", "Use hunter2-exported.");
    w.project.write("kit/plain.md", "Use your own token.");
    let ran = w.lanework("pack --check").env("SOME_TOKEN", "hunter2-exported").exits(0);
    let named = ran.stderr.lines().filter_map(|line| line.split_once(" goes in the bundle"));
    let named = Vec::from_iter(named.map(|(start, _)| start.trim_start_matches("note: ")));
    assert_eq!(
        named,
        ["hank.json", "kit/.env", "kit/deep/.env.local", "kit/deploy", "kit/notes.md"]
    );
    assert!(!ran.stderr.contains("hunter2"));
}

#[test]
fn an_output_that_ends_in_a_slash_is_a_folder() {
    let w = with_a_kit();
    w.lanework("pack -o release/").exits(0).says("Packed release/hank-");
    assert_eq!(w.project.sub("release").names().len(), 1);
}

#[test]
fn a_check_lists_the_files_and_writes_none() {
    let w = with_a_kit();
    let before = w.project.files();
    w.lanework("pack --check -o kit.hank")
        .exits(0)
        .says("  hank.json\n  kit/a.txt\nReady to pack: 2 files")
        .says("--output has no effect");
    assert_eq!(w.project.files(), before);
}

#[test]
fn a_native_workflow_takes_the_workflows_that_it_uses() {
    let w = world();
    w.project.write("flow/main.yml", "name: greet\ninputs:\n  who: {}\nsteps:\n  - id: inner\n    use: part\n    with: {who: '{{ inputs.who }}'}\n");
    w.project.write("flow/part/workflow.yaml", "inputs:\n  who: {}\nsteps:\n  - id: say\n    write: said\n    text: 'Hello, {{ inputs.who }}'\n");
    w.project.write("flow/part/private.txt", "");
    w.lanework("pack flow/main.yml").exits(0);
    assert_eq!(packed(&w, "flow/hank.lock"), ["part/workflow.yaml", "workflow.yaml"]);
    w.shell("rm -r flow").exits(0);
    w.lanework("check greet-0.0.0.hank").exits(0).says("GOOD TO RUN!");
    w.lanework("run greet-0.0.0.hank --set who=you").exits(0);
    assert_eq!(w.project.read("said").trim_end(), "Hello, you");
}

#[test]
fn what_cannot_be_packed_is_named_and_nothing_is_written() {
    for (change, flags, code, message) in [
        ("touch kit/nul.txt 'kit/b.'", "", 1, "`kit/nul.txt` has a name that Windows keeps"),
        ("ln -s /etc/passwd kit/link", "", 1, "is a symbolic link"),
        ("mv kit/a.txt kit/a.log", "", 1, "which has no file to pack"),
        (
            "dd if=/dev/null of=kit/big bs=1 seek=1073741825",
            "",
            1,
            "`kit/big` is larger than 1 GiB",
        ),
        ("echo '{' > hank.json", "", 1, "hank.json:"),
        ("sed s/kit/hank.json/ hank.json > b.json", "b.json", 1, "a name that its bundle needs"),
        ("", "-o hank.json", 1, "is one of the files to be packed"),
        ("", "https://me:secret@github.com/o/r", 1, "clone it first"),
        ("touch notes.md", "-o notes.md", 1, "is another file's name"),
        ("", "-o hank.lock", 1, "is another file's name"),
        ("touch x.hank", "x.hank", 1, "is a bundle already"),
        ("", "--min-runtime 1.x", 2, "--min-runtime"),
        ("", "--lock", 2, "unexpected argument"),
    ] {
        let w = with_a_kit();
        w.shell(change).exits(0);
        let list = || w.shell("ls -A . kit; cat hank.json").exits(0).stdout;
        let before = list();
        w.lanework("pack").words(flags).exits(code).says(message).never_says("secret");
        assert_eq!(list(), before, "{message}");
    }
}
