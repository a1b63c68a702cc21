use std::thread;

use lanework_lanes::{Committed, Direct, Error, Kit, Landing};

use crate::world::{InProcess, World};

tests![
    an_ordinary_task_needs_no_other_program,
    a_lane_shares_only_objects,
    any_state_is_put_right,
    caches_stay_and_only_changed_files_are_touched,
    an_edit_that_keeps_size_and_date_is_seen,
    the_agents_settings_run_nothing_and_hide_nothing,
    what_cannot_land_is_dropped,
    a_forced_file_is_work_and_does_not_linger,
    an_ignored_file_in_a_tracked_folders_place_is_not_work,
    the_kit_is_copied_and_never_stored,
    sixteen_start_at_once,
    mending_keeps_edits,
    drift_stores_nothing,
    an_agents_commit_is_imported,
    filters_and_line_ends_are_the_users,
    the_repository_is_never_a_lane,
];

fn an_ordinary_task_needs_no_other_program(w: &World) {
    let base = w.commit("echo '* text=auto' > .gitattributes");
    let (repo, kit) = (w.open(), Kit::default());
    repo.check_out(&w.lane, &base, &base, &kit, &InProcess).unwrap();
    w.agent("echo new > new; echo more >> src/b; rm README; chmod +x src/a; ln -s src link");
    let work = repo.capture(&w.lane, &base, &[], &kit, "Work", &InProcess).unwrap();
    assert_eq!(work.changed, ["README", "link", "new", "src/a", "src/b"]);
    assert_eq!(w.agent("git add -A; git write-tree"), work.tip.tree.to_string());
    let made = repo.commit(&base, &work.tip.commit, "Do", "/absent".as_ref(), &kit, &InProcess);
    let Committed::Made(made) = made.unwrap() else { panic!("refused") };
    assert_eq!(
        repo.land("main", &base, &made.commit, &w.intent, &InProcess).unwrap(),
        Landing::Landed
    );
    assert_eq!((w.status(), w.sh("cat link/b")), ("".into(), "b\nmore".into()));
    w.assert_tidy();
}

fn a_lane_shares_only_objects(w: &World) {
    w.sh("git remote add origin /absent; git tag v1; echo mine >> .git/info/exclude");
    let (repo, base, work) = w.candidate("echo new > new; echo more >> README; touch mine");
    w.check_out(&repo, &base, &work);
    assert_eq!(
        w.agent("git status --porcelain; git diff HEAD --name-only"),
        "M  README\nA  new\nREADME\nnew"
    );
    assert_eq!(w.agent("git remote; git for-each-ref; git rev-parse HEAD"), base.to_string());
    w.agent(
        "git commit -qm Mine; git branch stray; echo x >> README; git stash -q; git fsck --strict",
    );
    assert_eq!(w.sh("git for-each-ref --format='%(refname)'"), "refs/heads/main\nrefs/tags/v1");
}

fn any_state_is_put_right(w: &World) {
    let (repo, base) = w.start();
    let look = "find . -path ./.git/index -o -type f -exec cksum {} + -o -print | sort; git status --porcelain";
    let fresh = w.agent(look);
    w.sh("mkdir ../outside; echo safe > ../outside/a");
    for script in [
        "touch .git/index.lock .git/HEAD.lock; echo x > README",
        "echo 1 > README; git commit -qam 1; git branch one; git checkout -q HEAD~; echo 2 > README
            git commit -qam 2; ! git rebase one",
        "echo x > README; git stash -q; git switch -qc topic; git pack-refs --all; git gc -q",
        "git config core.worktree /absent; mkdir .git/hooks; touch .git/hooks/pre-commit",
        "echo junk >> .git/info/exclude; echo x > junk",
        "echo '*' > .gitignore; echo '*' > src/.gitignore; touch junk src/junk",
        "git update-index --assume-unchanged README; echo x > README",
        "git init -q nested; git init -q src; mkdir -p empty/inner; mkfifo pipe",
        "rm -rf .git",
        "rm -rf .git; echo 'gitdir: ../repo/.git' > .git",
        "rm -rf .git; ln -s ../repo/.git .git",
        "echo junk > .git/index",
        "head -c 100 .git/index > cut; mv cut .git/index",
        "rm .git/index .git/config; mkdir .git/index; mkfifo .git/config",
        "rm -r src README; ln -s ../outside src; mkdir README; touch README/x.log",
        "rm .gitignore; mkfifo .gitignore .gitattributes; echo x > README",
        "mkdir shut; touch shut/x; chmod 0 shut src",
        "mkdir -p $(yes d | head -300 | tr '\\n' /)",
        "cd ..; rm -r lane; ln -s outside lane",
    ] {
        for repo in [&repo, &w.open()] {
            w.agent(script);
            w.check_out(repo, &base, &base);
            assert_eq!(w.agent(look), fresh, "after {script}");
        }
    }
    assert_eq!(w.sh("cat ../outside/*; git status --porcelain -b"), "safe\n## main");
}

fn caches_stay_and_only_changed_files_are_touched(w: &World) {
    let (repo, base, work) = w.candidate("echo more >> README");
    w.agent(
        "mkdir cache .venv new; echo '*' > .venv/.gitignore; touch cache/x .venv/x new/x.log new/x
        touch -d 2001-01-01 README src/a",
    );
    for repo in [&w.open(), &repo] {
        w.check_out(repo, &work, &base);
        assert_eq!(w.agent("ls cache/* .venv/* new/*"), ".venv/x\ncache/x\nnew/x.log");
        assert_eq!(w.agent("find README src/a ! -newermt 2002-01-01; cat README"), "src/a\nread");
    }
}

fn an_edit_that_keeps_size_and_date_is_seen(w: &World) {
    let (repo, base) = w.start();
    let file = w.lane.join("README");
    for _ in 0..200 {
        let date = file.metadata().unwrap().modified().unwrap();
        std::fs::write(&file, "READ\n").unwrap();
        std::fs::File::open(&file).unwrap().set_modified(date).unwrap();
        assert_eq!(repo.drift(&w.lane, &base).unwrap(), ["README"]);
        w.check_out(&repo, &base, &base);
    }
}

fn the_agents_settings_run_nothing_and_hide_nothing(w: &World) {
    let (repo, base) = w.start();
    w.agent("echo x > README; echo x > hidden; git update-index --skip-worktree README
        echo hidden >> .git/info/exclude; echo '* filter=own' > .gitattributes
        printf '#!/bin/sh\ntouch ~/ran\n' > ~/trap; chmod +x ~/trap
        mkdir .git/hooks; cp ~/trap .git/hooks/post-index-change
        for key in filter.own.clean filter.own.smudge core.fsmonitor; do git config $key ~/trap; done");
    let work = w.capture(&repo, &base);
    assert_eq!(work.changed, [".gitattributes", "README", "hidden"]);
    w.check_out(&repo, &base, &work.tip.commit);
    w.sh("test ! -e ~/ran");
}

fn what_cannot_land_is_dropped(w: &World) {
    w.commit(
        "mkdir -p board docs/tasks; echo 1 > board/1; echo 2 > board/2; echo 3 > docs/tasks/3",
    );
    let (repo, base) = w.start();
    w.agent(
        "echo x > board/1; rm -r board/2 docs; touch board/new boardroom docs git~1
        git init -q nested; touch nested/x; ln -s README .gitmodules",
    );
    let frozen = ["./board/".to_owned(), "docs/tasks".to_owned()];
    let work = repo.capture(&w.lane, &base, &frozen, &Kit::default(), "Work", &Direct).unwrap();
    assert_eq!(work.changed, ["boardroom"]);
    assert_eq!(
        work.dropped.join(" "),
        ".gitmodules board/1 board/2 board/new docs docs/tasks/3 git~1 nested"
    );
    w.assert_tidy();
}

fn a_forced_file_is_work_and_does_not_linger(w: &World) {
    let (repo, base, work) =
        w.candidate("mkdir cache; touch cache/kept cache/other; git add -f cache/kept");
    assert_eq!(repo.changed(&base, &work).unwrap(), ["cache/kept"]);
    w.check_out(&repo, &base, &work);
    assert_eq!(w.capture(&repo, &base).changed, ["cache/kept"]);
    assert_eq!(w.capture(&w.open(), &base).changed, ["cache/kept"]);
    w.check_out(&repo, &base, &base);
    assert_eq!(w.agent("ls cache"), "other");
}

fn an_ignored_file_in_a_tracked_folders_place_is_not_work(w: &World) {
    w.commit("mkdir x.log; touch x.log/a; git add -f x.log");
    let (repo, base, work) = w.candidate("rm -r x.log; touch x.log .git/index");
    assert_eq!(repo.changed(&base, &work).unwrap(), ["x.log/a"]);
}

fn the_kit_is_copied_and_never_stored(w: &World) {
    w.sh("echo one > .env; mkdir -p certs/deep; echo key > certs/deep/key; echo own > src/x.local");
    let kit = Kit { copy: [".env", "certs/", "**/*.local", "absent"].map(str::to_owned).into() };
    let (repo, base) = (w.open(), w.id("HEAD"));
    repo.check_out(&w.lane, &base, &base, &kit, &Direct).unwrap();
    assert_eq!(
        w.agent("cat .env certs/deep/key src/x.local; git status --porcelain"),
        "one\nkey\nown"
    );
    assert!(repo.drift(&w.lane, &base).unwrap().is_empty());
    w.agent("echo edited > .env; git add -f .env certs");
    assert!(repo.capture(&w.lane, &base, &[], &kit, "Work", &Direct).unwrap().changed.is_empty());
    w.sh("! git cat-file -e $(git hash-object certs/deep/key)");
    w.sh("echo two > .env");
    repo.check_out(&w.lane, &base, &base, &kit, &Direct).unwrap();
    assert_eq!(w.agent("cat .env"), "two");
    let outside = Kit { copy: vec!["../.gitconfig".into()] };
    assert!(matches!(
        repo.check_out(&w.lane, &base, &base, &outside, &Direct),
        Err(Error::InvalidPath { .. })
    ));
}

fn sixteen_start_at_once(w: &World) {
    w.sh("touch .git/config.lock .git/index.lock");
    let (repo, base, kit) = (&w.open(), &w.id("HEAD"), &Kit::default());
    thread::scope(|scope| {
        for number in 0..16 {
            scope.spawn(move || {
                let lane = w.lane.join(number.to_string());
                repo.check_out(&lane, base, base, kit, &Direct).unwrap();
                w.at(&lane, &format!("echo same > {number}"));
                let work = repo.capture(&lane, base, &[], kit, "Work", &Direct).unwrap();
                assert_eq!(work.changed, [number.to_string()]);
                repo.pin(&format!("refs/lanework/run/{number}"), &work.tip.commit).unwrap();
            });
        }
    });
    assert_eq!(repo.pins("refs/lanework/run/").unwrap().len(), 16);
    assert_eq!(w.sh("git fsck --strict; git branch"), "* main");
}

fn mending_keeps_edits(w: &World) {
    assert!(!w.open().mend(&w.lane).unwrap());
    let (_, base) = w.start();
    w.agent("echo x > README; touch new .git/index.lock .git/refs/x.lock");
    let repo = w.open();
    assert!(repo.mend(&w.lane).unwrap());
    assert_eq!(w.agent("git add -A; git branch x; git status --porcelain"), "M  README\nA  new");
    w.agent("rm -rf .git");
    assert!(!repo.mend(&w.lane).unwrap());
    assert_eq!(w.capture(&repo, &base).changed, ["README", "new"]);
}

fn drift_stores_nothing(w: &World) {
    let (repo, base) = w.start();
    w.agent("echo x > README; echo y > new; rm src/b; touch x.log src/a");
    let stored = w.sh("git count-objects");
    assert_eq!(repo.drift(&w.lane, &base).unwrap(), ["README", "new", "src/b"]);
    assert_eq!(w.sh("git count-objects"), stored);
    w.capture(&repo, &base);
    w.assert_tidy();
}

fn an_agents_commit_is_imported(w: &World) {
    let (repo, base) = w.start();
    w.agent("for n in 1 2 3; do echo $n > src/$n; git add -A; git commit -qm red$n; done");
    let red = repo.import(&w.lane, "HEAD~").unwrap().unwrap();
    assert_eq!(repo.import(&w.lane, ":/red2").unwrap().as_ref(), Some(&red));
    for wrong in ["absent", "HEAD^{tree}", "--all", "", "^HEAD", "a\0b", &"1".repeat(40)] {
        assert_eq!(repo.import(&w.lane, wrong).unwrap(), None, "{wrong}");
    }
    w.check_out(&repo, &base, &red);
    assert_eq!(w.agent("git status --porcelain"), "A  src/1\nA  src/2");
    w.assert_tidy();
}

fn filters_and_line_ends_are_the_users(w: &World) {
    w.commit("printf 'old\\r\\n' | tee legacy > legacy.bat");
    w.sh("git config filter.up.smudge 'tr a-z A-Z'; git config filter.up.clean 'tr A-Z a-z'
        echo '*.up filter=up' > .git/info/attributes; echo '* text=auto\n*.bat text eol=crlf' > .gitattributes
        echo LOUD > x.up; printf 'one\\r\\n' > x.bat; git add .gitattributes x.up x.bat; git commit -qm Convert");
    let (repo, base) = w.start();
    assert_eq!(w.agent("cat x.bat x.up"), "one\r\nLOUD");
    assert!(w.capture(&w.open(), &base).changed.is_empty());
    w.agent("echo MORE >> x.up; printf 'two\\r\\n' | tee -a x.bat legacy > new");
    let work = w.capture(&repo, &base).tip.commit;
    let stored =
        ["x.up", "x.bat", "legacy", "new"].map(|file| repo.read(&work, file).unwrap().unwrap());
    assert_eq!(stored, ["loud\nmore\n", "one\ntwo\n", "old\r\ntwo\r\n", "two\n"].map(Vec::from));
    w.check_out(&repo, &base, &work);
    assert_eq!(w.agent("cat new x.up"), "two\nLOUD\nMORE");
    assert!(repo.is_pristine(&base, "x.up").unwrap());
    assert_eq!(w.land(&repo, &base, &work), Landing::Landed);
    assert_eq!(w.sh("cat x.bat x.up; git status --porcelain x.*"), "one\r\ntwo\r\nLOUD\nMORE");
}

fn the_repository_is_never_a_lane(w: &World) {
    let (repo, base) = (w.open(), w.id("HEAD"));
    for lane in [&w.top, w.root.path()] {
        let outcome = repo.check_out(lane, &base, &base, &Kit::default(), &Direct);
        assert!(matches!(outcome, Err(Error::LaneHoldsRepository { .. })));
    }
}
