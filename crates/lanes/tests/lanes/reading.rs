use lanework_lanes::{Error, Oid, Repo};

use crate::world::{World, environment};

tests![opening, branches, pins, landed_tasks, ancestry, diffs, pristine_files, exclusions];

fn opening(w: &World) {
    let mut env = environment(w.root.path());
    assert!(matches!(Repo::open(w.root.path(), &env), Err(Error::NoRepository { .. })));
    env.insert("GIT_DIR".into(), "/absent".into());
    let repo = Repo::open(&w.top.join("src"), &env).unwrap();
    assert_eq!(repo.top(), w.top.canonicalize().unwrap());
    let head = repo.resolve("HEAD").unwrap();
    assert_eq!((head.commit.clone(), head.tree), (w.id("HEAD"), w.id("HEAD:")));
    let read = ["src/b", "src", "absent", "README/x", ""]
        .map(|path| repo.read(&head.commit, path).unwrap());
    assert_eq!(read, [Some(b"b\n".to_vec()), None, None, None, None]);
    assert!(matches!(repo.resolve("absent"), Err(Error::UnknownRevision { .. })));
    w.sh("git tag -am note tagged");
    for name in ["HEAD", "tagged"] {
        assert_eq!(repo.resolve(&w.id(name).to_string()).unwrap().commit, head.commit);
    }
    assert!(repo.resolve(&w.id("HEAD:").to_string()).is_err());
    assert!("abc".parse::<Oid>().is_err());
}

fn branches(w: &World) {
    let (repo, first, second) = (w.open(), w.id("HEAD"), w.commit(""));
    repo.create_branch("a/b", &first).unwrap();
    repo.create_branch("a/b", &second).unwrap();
    w.sh("git gc -q");
    assert_eq!(repo.tip("a/b").unwrap().unwrap().commit, first);
    assert_eq!(["a", "b", "main/x"].map(|name| repo.tip(name).unwrap()), [None, None, None]);
    assert!(repo.create_branch("a", &first).is_err());
    for name in ["", "a..b", "../config", "-x", "a b", "HEAD"] {
        assert!(matches!(repo.tip(name), Err(Error::InvalidBranch { .. })), "{name}");
    }
    assert_eq!(repo.current_branch().unwrap().unwrap(), "main");
    w.sh("git checkout -q --detach");
    assert_eq!(repo.current_branch().unwrap(), None);
}

fn pins(w: &World) {
    let (repo, base, work) = w.candidate("touch new");
    w.sh("mkdir -p .git/refs/lanework/r/b; touch .git/refs/lanework/r/a.lock");
    for name in
        ["refs/lanework/r/a", "refs/lanework/r/b", "refs/lanework/s", "refs/heads/lanework/r"]
    {
        repo.pin(name, &work).unwrap();
    }
    w.sh("git gc -q --prune=now");
    assert_eq!(w.open().changed(&base, &work).unwrap(), ["new"]);
    repo.pin("refs/lanework/r/a", &base).unwrap();
    let pinned =
        [("refs/lanework/r/a".to_owned(), base.clone()), ("refs/lanework/r/b".to_owned(), work)];
    assert_eq!(repo.pins("refs/lanework/r").unwrap(), pinned);
    (0..2).for_each(|_| repo.unpin("refs/lanework/r/a").unwrap());
    assert_eq!(repo.pins("refs/lanework/r/").unwrap(), pinned[1..]);
    assert!(matches!(repo.pin("refs/heads/main", &base), Err(Error::InvalidPin { .. })));
    w.sh("git switch -q lanework/r");
    assert!(matches!(repo.pin("refs/heads/lanework/r", &base), Err(Error::CheckedOut { .. })));
    w.assert_tidy();
}

fn landed_tasks(w: &World) {
    let repo = w.open();
    let task = |id| format!("touch {id}; git add -A; git commit -qm Do -m 'Task: {id}'");
    for (script, expected) in [
        (task("A"), "A"),
        ("git commit -q --allow-empty -m 'Task: X' -m 'Task: Y' -m Prose".to_owned(), "A"),
        (task("B"), "A B"),
        ("git revert --no-edit HEAD".to_owned(), "A"),
        ("git revert --no-edit HEAD".to_owned(), "A B"),
        (
            format!(
                "git switch -qc side HEAD~; {}; git switch -q main; git merge -q side",
                task("C")
            ),
            "A B C",
        ),
        ("git revert --no-edit side".to_owned(), "A B"),
        (task("C"), "A B C"),
    ] {
        w.sh(&script);
        for repo in [&repo, &w.open()] {
            let landed = repo.landed(&w.id("HEAD")).unwrap();
            assert_eq!(landed.keys().cloned().collect::<Vec<_>>().join(" "), expected, "{script}");
        }
    }
    assert_eq!(repo.landed(&w.id("HEAD")).unwrap()["C"], w.id("HEAD"));
}

fn ancestry(w: &World) {
    let (repo, base, work) = w.candidate("touch new");
    let other = w.commit("touch other");
    w.sh(&format!("git merge -q {work}"));
    let (merge, unknown) = (w.id("HEAD"), "1".repeat(40).parse().unwrap());
    let pairs = [
        (&base, &base),
        (&work, &base),
        (&merge, &work),
        (&base, &work),
        (&other, &work),
        (&merge, &unknown),
    ];
    assert_eq!(
        pairs.map(|(tip, commit)| repo.contains(tip, commit).unwrap()),
        [true, true, true, false, false, false]
    );
}

fn diffs(w: &World) {
    let (repo, base) = (w.open(), w.id("HEAD"));
    let plain = w.commit("sed -i '2d;9s/$/é/;17d' src/a; rm README; printf x > new; chmod +x src/b; head -c 9 /dev/zero > image");
    let whole = repo.diff(&base, &plain, usize::MAX).unwrap();
    assert_eq!(whole.text.trim_end(), w.sh(&format!("git diff {base} {plain} | grep -v ^index")));
    for limit in 0..=whole.text.len() {
        let part = repo.diff(&base, &plain, limit).unwrap();
        assert!(part.text.len() <= limit && whole.text.starts_with(&part.text));
        assert_eq!(part.cut, limit < whole.text.len());
    }
    let hidden = w.commit(
        "echo '* binary' > .gitattributes; printf '# \\0\\nsecret\\n' >> src/b; touch 'a\n+b'",
    );
    let text = repo.diff(&plain, &hidden, usize::MAX).unwrap().text;
    assert!(text.contains("+secret\n") && text.contains(r#""b/a\012+b""#), "{text}");
}

fn pristine_files(w: &World) {
    let (repo, base) = (w.open(), w.id("HEAD"));
    for script in [
        "echo READ > README",
        "echo x > README; git add README; echo read > README",
        "rm README",
        "git rm -q --cached README",
    ] {
        assert!(repo.is_pristine(&base, "README").unwrap());
        w.sh(script);
        assert!(!repo.is_pristine(&base, "README").unwrap(), "{script}");
        w.sh("git reset -q --hard; touch README");
    }
    assert!(!repo.is_pristine(&base, "absent").unwrap());
}

fn exclusions(w: &World) {
    w.sh("printf own > .git/info/exclude");
    (0..2).for_each(|_| w.open().exclude("/codex/").unwrap());
    assert_eq!(w.sh("cat .git/info/exclude"), "own\n/codex/");
}
