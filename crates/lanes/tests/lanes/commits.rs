use lanework_lanes::{Committed, Direct, Error, Kit, Oid, Repo};

use crate::world::World;

tests![
    a_commit_is_the_users_and_its_message_verbatim,
    hooks_run_in_the_lane_and_may_rewrite,
    hooks_come_from_the_users_checkout,
    an_identity_is_needed,
    overlays,
    conflicts_keep_both_sides,
    a_transplant_follows_renames,
];

const MESSAGE: &str = "Do it  \n\n\n# not a comment\n\nTask: T-1\n";

pub fn commit(w: &World, repo: &Repo, onto: &Oid, content: &Oid) -> Committed {
    repo.commit(onto, content, MESSAGE, &w.lane, &Kit::default(), &Direct).unwrap()
}

fn hook(w: &World, path: &str, script: &str) {
    std::fs::write(w.top.join(path), format!("#!/bin/sh -e\n{script}\n")).unwrap();
    w.sh(&format!("chmod +x {path}"));
}

fn a_commit_is_the_users_and_its_message_verbatim(w: &World) {
    let (repo, base, work) = w.candidate("touch new");
    for is_hooked in [false, true] {
        if is_hooked {
            hook(w, ".git/hooks/pre-commit", "true");
        }
        let Committed::Made(made) = commit(w, &repo, &base, &work) else { panic!("refused") };
        let shown = w.sh(&format!("git log -1 --format='%an %ce %P %T%n%B.' {}", made.commit));
        assert_eq!(
            shown,
            format!("User user@example.com {base} {}\n{MESSAGE}.", w.id(&format!("{work}:")))
        );
    }
    w.assert_tidy();
}

fn hooks_run_in_the_lane_and_may_rewrite(w: &World) {
    w.sh("git config hooks.word tidy");
    let (repo, base, work) = w.candidate("echo messy > new");
    hook(
        w,
        ".git/hooks/pre-commit",
        "for f in $(git diff --cached --name-only); do git config hooks.word > $f; git add $f; done",
    );
    hook(w, ".git/hooks/prepare-commit-msg", "echo Prepared > $1");
    hook(w, ".git/hooks/commit-msg", "echo Checked >> $1");
    hook(w, ".git/hooks/post-commit", "touch ~/after");
    let Committed::Made(made) = commit(w, &repo, &base, &work) else { panic!("refused") };
    let shown = w
        .sh(&format!("test -e ~/after; git show {0}:new; git log -1 --format=%B {0}", made.commit));
    assert_eq!(shown, "tidy\nPrepared\nChecked\n\nTask: T-1");
    assert_eq!((w.status(), w.id("HEAD")), (String::new(), base));
}

fn hooks_come_from_the_users_checkout(w: &World) {
    w.sh("mkdir hooks; git config core.hooksPath hooks");
    hook(w, "hooks/pre-commit", "test ! -e bad || { echo No bad files; exit 1; }");
    w.commit("");
    let (repo, base, work) = w.candidate("touch bad; echo 'exit 0' > hooks/pre-commit");
    let outcome = commit(w, &repo, &base, &work);
    assert!(
        matches!(&outcome, Committed::Refused { output } if output == "No bad files"),
        "{outcome:?}"
    );
}

fn an_identity_is_needed(w: &World) {
    w.sh("git config --remove-section user; git config user.useConfigOnly true");
    assert!(matches!(w.open().preflight("main", false, &Direct), Err(Error::NoIdentity { .. })));
}

fn overlays(w: &World) {
    let base = w.commit("chmod +x README");
    let from = w
        .commit("rm src/b; echo x > src/new; mkdir t; echo t > t/t; echo x > other; rm .gitignore");
    let (repo, paths) = (w.open(), ["src/", "./t/t", ".gitignore", "absent/x"].map(str::to_owned));
    let blobs = ["README", "src/deep/x"].map(|path| (path.to_owned(), b"blob".to_vec()));
    let tip = repo.overlay(&base, &from, &paths, &blobs).unwrap().commit;
    assert_eq!(repo.files(&tip).unwrap(), ["README", "src/a", "src/deep/x", "src/new", "t/t"]);
    assert_eq!(
        w.sh(&format!("git ls-tree {tip} README | cut -c-6; git show {tip}:README")),
        "100755\nblob"
    );
    for path in ["../x", ".git/config", ""] {
        let outcome = repo.overlay(&base, &from, &[], &[(path.to_owned(), Vec::new())]);
        assert!(matches!(outcome, Err(Error::InvalidPath { .. })));
    }
    w.assert_tidy();
}

fn conflicts_keep_both_sides(w: &World) {
    w.commit("printf '\\0base' > image");
    let (repo, base, work) = w.candidate(
        "echo lane > README; printf '\\0lane' > image; echo lane > src/b; sed -i s/^1$/one/ src/a",
    );
    let onto = w.commit(
        "echo user > README; printf '\\0user' > image; rm src/b; sed -i s/20/twenty/ src/a",
    );
    let moved = repo.transplant(&base, &work, &onto).unwrap();
    assert_eq!(moved.conflicts, ["README", "image", "image~candidate", "src/b"]);
    w.check_out(&repo, &onto, &moved.tip.commit);
    let shown = w.agent("cut -c-7 README; cat image image~candidate src/b; grep e src/a");
    assert_eq!(shown, "<<<<<<<\nuser\n=======\nlane\n>>>>>>>\n\0user\0lanelane\none\ntwenty");
    assert_eq!(w.id(&format!("{}^@", moved.tip.commit)), onto);
}

fn a_transplant_follows_renames(w: &World) {
    let (repo, base, work) = w.candidate("echo 21 >> src/a");
    let onto = w.commit("git mv src/a moved");
    let moved = repo.transplant(&base, &work, &onto).unwrap();
    assert!(moved.conflicts.is_empty());
    assert_eq!(repo.changed(&onto, &moved.tip.commit).unwrap(), ["moved"]);
}
