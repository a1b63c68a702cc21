//! Running a bundle, and refusing one that is not what its lock says.

use std::fs;
use std::io::Read;

use lanework_testkit::{World, codon, command, copy, json};
use tar::EntryType;

use crate::{run_count, world};

const RUN: &str = "x.hank data --agent exec:stub";

/// A world with only `x.hank` left of its hank.
fn with_a_bundle() -> World {
    let w = world();
    w.project.write("kit/say.sh", "#!/bin/sh\necho packed\n");
    w.project.write("a.md", "Do it.");
    let rig = [copy("kit", "kit"), command("kit/say.sh > said")];
    w.hank([codon("a", json!({"promptText": null, "promptFile": "a.md", "rigSetup": rig}))]);
    w.shell("chmod +x kit/say.sh && lanework pack -o x.hank && rm -r kit a.md hank.json").exits(0);
    w.stub("");
    w
}

#[derive(Clone)]
struct Member {
    name: String,
    kind: EntryType,
    mode: u32,
    content: Vec<u8>,
}

fn file(name: &str) -> Member {
    Member { name: name.into(), kind: EntryType::Regular, mode: 0o644, content: b"x".into() }
}

/// `hank.lock`, `a.md`, `hank.json` and `kit/say.sh`.
fn members(w: &World) -> Vec<Member> {
    let tar = zstd::decode_all(&*fs::read(w.project.path("x.hank")).unwrap()).unwrap();
    let member = |entry: std::io::Result<tar::Entry<_>>| {
        let (mut entry, mut content) = (entry.unwrap(), Vec::new());
        entry.read_to_end(&mut content).unwrap();
        let mode = entry.header().mode().unwrap();
        Member { mode, content, ..file(entry.path().unwrap().to_str().unwrap()) }
    };
    tar::Archive::new(&*tar).entries().unwrap().map(member).collect()
}

fn tar(members: &[Member]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for Member { name, kind, mode, content } in members {
        builder.append_pax_extensions([("path", name.as_bytes())]).unwrap();
        let mut header = tar::Header::new_ustar();
        header.set_entry_type(*kind);
        header.set_mode(*mode);
        header.set_size(content.len() as u64);
        header.set_cksum();
        builder.append(&header, &**content).unwrap();
    }
    builder.into_inner().unwrap()
}

fn edit_lock(members: &mut [Member], old: &str, new: &str) {
    let text = String::from_utf8_lossy(&members[0].content);
    assert!(text.contains(old), "{text}");
    members[0].content = text.replacen(old, new, 1).into();
}

#[track_caller]
fn assert_refused(w: &World, bundle: &[u8], message: &str) {
    w.project.write("bad.hank", bundle);
    w.lanework("bad.hank data --agent exec:stub").exits(1).says(message).says("fix:");
    assert_eq!((w.state.names(), w.out.names()), (vec![], vec![]), "{message}");
}

#[test]
fn it_runs_in_every_form_and_the_execution_records_it() {
    let w = with_a_bundle();
    w.lanework("check x.hank").exits(0).says("GOOD TO RUN!");
    w.lanework(RUN).words("-v").exits(0).says("GOOD TO RUN!");
    w.lanework(RUN).exits(0);
    assert_eq!((w.workspace().read("said"), w.calls().len()), ("packed\n".into(), 1));
    let meta = w.status().directory.json(".hankweave/execution-meta.json");
    assert_eq!(meta["version"], "1.2.0");
    assert_eq!(meta["bundleHash"], w.project.json("hank.lock")["bundleHash"]);
    assert_eq!(meta["bundlePath"], w.project.path("x.hank").to_str().unwrap());
    w.shell("cp x.hank y.tar.zst && lanework run y.tar.zst data --agent exec:stub").exits(0);
    assert_eq!((run_count(&w), w.calls().len()), (1, 1));
}

#[test]
fn an_extraction_that_has_changed_is_replaced() {
    let w = with_a_bundle();
    w.lanework("check x.hank").exits(0).never_says("unpacked again");
    let cached = w.state.sub("bundles").files();
    for change in [
        "echo Other. > a.md",
        "chmod -x kit/say.sh",
        "rm a.md",
        "touch kit/extra",
        "mv a.md $OUT && ln -s $OUT/a.md .",
    ] {
        w.shell(&format!("cd $LANEWORK_HOME/bundles/*/hank-* && {change}")).exits(0);
        w.lanework("check x.hank").exits(0).says("unpacked again");
        assert_eq!(w.state.sub("bundles").files(), cached, "{change}");
    }
    w.lanework(RUN).exits(0).never_says("unpacked again");
    assert_eq!(w.workspace().read("said"), "packed\n");
}

#[test]
fn a_resume_refuses_an_extraction_that_has_changed() {
    let w = with_a_bundle();
    w.stub("[ $n != 1 ]");
    w.lanework(RUN).exits(1);
    w.shell("cd $LANEWORK_HOME/bundles/*/hank-* && echo Other. > a.md").exits(0);
    w.lanework("resume").exits(1).says("lanework check BUNDLE");
    w.lanework("fork --before a").exits(1).says("lanework check BUNDLE");
    w.shell("lanework check x.hank && rm x.hank && lanework resume").exits(0);
    assert!(w.prompts("a")[1].contains("Do it."));
    assert_eq!(w.status().directory.json(".hankweave/execution-meta.json")["version"], "1.2.0");
}

#[test]
fn a_bundle_that_is_not_what_its_lock_says_leaves_nothing_behind() {
    let w = with_a_bundle();
    let good = members(&w);
    let refused = |message: &str, change: &dyn Fn(&mut Vec<Member>)| {
        let mut members = good.clone();
        change(&mut members);
        assert_refused(&w, &zstd::encode_all(&*tar(&members), 1).unwrap(), message);
    };
    refused("`a.md` does not have the hash", &|it| it[1].content.push(b'!'));
    refused("`a.md` does not have the mode", &|it| it[1].mode = 0o755);
    refused("has the mode 4755", &|it| it[3].mode = 0o4755);
    refused("`a.md` is missing", &|it| drop(it.remove(1)));
    refused("it has no hank.lock", &|it| drop(it.remove(0)));
    refused("`hank.lock` is there twice", &|it| it.push(it[0].clone()));
    refused("the bundleHash is not", &|it| edit_lock(it, "0.12.0", "0.1.0"));
    refused("the bundleHash is not", &|it| edit_lock(it, "\"644\"", "\"755\""));
    refused("unknown field `nom`", &|it| edit_lock(it, "\"name\"", "\"nom\""));
    refused("has version 2", &|it| edit_lock(it, "\"v\":1", "\"v\":2,\"new\":0"));
    for (name, message) in [
        ("extra", "`extra` is not listed"),
        ("./a.md", "is there twice"),
        ("A.md", "differs only in case"),
        ("a.md/b", "a file and a folder"),
        ("../../../../out/escaped", "is not a plain relative path"),
        (&format!("{}/escaped", w.out), "is not a plain relative path"),
        ("kit/.git/config", "names `.git`"),
        (&"n".repeat(1 << 20), "too much lies between its files"),
    ] {
        refused(message, &|it| it.push(file(name)));
    }
    for kind in [EntryType::Symlink, EntryType::Link, EntryType::Fifo, EntryType::Char] {
        refused("is a link or a special file", &|it| it.insert(0, Member { kind, ..file("kit") }));
    }
}

#[test]
fn what_is_not_a_whole_and_bounded_archive_is_refused() {
    let w = with_a_bundle();
    let (whole, plain) = (fs::read(w.project.path("x.hank")).unwrap(), tar(&members(&w)));
    let compress = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
    let not_whole = "is not a whole tar file";
    for bad in [&b""[..], &plain, &whole[..whole.len() / 2], &whole[..whole.len() - 1]] {
        assert_refused(&w, bad, not_whole);
    }
    assert_refused(&w, &[whole.clone(), whole].concat(), "there is more after the end");
    assert_refused(&w, &compress(&[plain, vec![0; 8 << 20]].concat()), not_whole);
    let mut huge = tar::Header::new_ustar();
    huge.set_path("huge").unwrap();
    huge.set_size(1 << 40);
    huge.set_cksum();
    assert_refused(&w, &compress(huge.as_bytes()), "`huge` is larger than 1 GiB");
    w.lanework("absent.hank").exits(1).says("does not exist");
    w.shell("mkfifo pipe.hank && lanework pipe.hank").exits(1).says("is not a regular file");
}

#[test]
fn a_bundle_for_a_later_release_is_refused() {
    let w = crate::world_of(&["a"], "");
    w.lanework("pack -o x.hank --min-runtime 0.14.0").exits(0).says("it will not run here");
    w.lanework(RUN).exits(1).says("needs Hankweave `0.14.0`");
    w.lanework("pack -o x.hank --min-runtime 0.13.1").exits(0).never_says("will not run");
    w.lanework(RUN).exits(0);
}
