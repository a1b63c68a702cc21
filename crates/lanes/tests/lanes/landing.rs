use lanework_lanes::{Direct, Error, Landing, Obstacle};

use crate::world::World;

tests![
    other_edits_survive,
    an_edit_that_only_its_date_gives_away_stays_visible,
    the_swap_is_conditional,
    edits_and_collisions_block,
    operations_in_progress_block,
    a_foreign_lock_blocks_and_stays,
    the_branch_may_be_in_another_worktree_or_none,
    a_failing_filter_changes_nothing,
];

fn other_edits_survive(w: &World) {
    let (repo, base, work) = w.candidate("echo new > new; rm README; mkdir README; touch README/x");
    w.sh("echo staged > src/a; git add src/a; echo unstaged > src/b; touch own later; git add -N later
        git update-index --split-index --index-version 4; git pack-refs --all");
    let before = w.sh("git status --porcelain; git diff; git diff --cached");
    assert_eq!(w.land(&repo, &base, &work), Landing::Landed);
    assert_eq!(w.sh("git status --porcelain; git diff; git diff --cached"), before);
    assert_eq!([w.id("main@{1}"), w.id("HEAD@{1}"), w.id("main")], [base.clone(), base, work]);
    w.assert_tidy();
}

fn an_edit_that_only_its_date_gives_away_stays_visible(w: &World) {
    let (repo, base, work) = w.candidate("touch new");
    w.sh("git config core.trustCtime false; touch -d 2001-01-01 README; git add README
        echo READ > README; touch -d 2001-01-01 README .git/index");
    assert_eq!(w.land(&repo, &base, &work), Landing::Landed);
    assert_eq!(w.status(), " M README");
}

fn the_swap_is_conditional(w: &World) {
    let (repo, base, work) = w.candidate("touch new");
    let foreign = w.commit("touch foreign");
    assert_eq!(w.land(&repo, &base, &work), Landing::Moved);
    let outcome = repo.land("main", &foreign, &work, &w.intent, &Direct);
    assert!(matches!(outcome, Err(Error::NotADescendant { .. })));
    let work = repo.transplant(&base, &work, &foreign).unwrap().tip.commit;
    assert_eq!(w.land(&repo, &foreign, &work), Landing::Landed);
    let later = w.commit("touch later");
    assert_eq!(w.land(&repo, &foreign, &work), Landing::Landed);
    assert_eq!(w.id("main"), later);
}

fn edits_and_collisions_block(w: &World) {
    let (repo, base, work) = w.candidate(
        "echo x > README; rm src/b; mkdir deep; touch new deep/x x.log; git add -f x.log",
    );
    for (script, path) in [
        ("echo mine > README", "README"),
        ("echo mine > README; git add README; echo read > README", "README"),
        ("rm README", "README"),
        ("chmod +x README", "README"),
        ("git update-index --assume-unchanged src/b; echo mine > src/b", "src/b"),
        ("touch new", "new"),
        ("echo mine > x.log", "x.log"),
        ("mkdir new; touch new/own.log", "new/own.log"),
        ("touch deep", "deep"),
        ("ln -s src deep", "deep"),
        ("touch deep; git add deep; rm deep", "deep"),
    ] {
        let look = "git status --porcelain --ignored; git diff HEAD; git rev-parse HEAD";
        let (before, foreseen) =
            (w.sh(&format!("{script}; {look}")), repo.obstacle("main", &base, &work).unwrap());
        assert_eq!(
            foreseen.as_ref().map(|it| it.paths.join(" ")).as_deref(),
            Some(path),
            "{script}"
        );
        assert_eq!(Some(w.land(&repo, &base, &work)), foreseen.map(Landing::Blocked));
        assert_eq!(w.sh(look), before);
        w.assert_tidy();
        w.sh("rm .git/index; git reset -q --hard; git clean -qfdx");
    }
    w.sh("mkdir -p new/empty");
    assert_eq!(w.land(&repo, &base, &work), Landing::Landed);
    assert_eq!(w.status(), "");
}

fn operations_in_progress_block(w: &World) {
    w.sh("git switch -qc other; echo other > src/b; git commit -qam Other; git switch -q main");
    w.commit("echo main > src/b");
    w.commit("");
    let (repo, base, work) = w.candidate("touch new");
    for (start, operation, end) in [
        ("! git rebase other", "a rebase", "git rebase --abort"),
        ("! git rebase --apply other", "a rebase", "git rebase --abort"),
        ("! git merge other", "a merge", "git merge --abort"),
        ("! git cherry-pick other", "a cherry-pick", "git cherry-pick --abort"),
        ("git bisect start HEAD HEAD~2", "a bisect", "git bisect reset"),
    ] {
        w.sh(start);
        let outcome = w.land(&repo, &base, &work);
        assert!(
            matches!(&outcome, Landing::Blocked(it) if it.reason.starts_with(operation)),
            "{outcome:?}"
        );
        w.sh(end);
    }
    assert_eq!(w.land(&repo, &base, &work), Landing::Landed);
}

fn a_foreign_lock_blocks_and_stays(w: &World) {
    let (repo, base, work) = w.candidate("touch new");
    for lock in ["index.lock", "refs/heads/main.lock"] {
        w.sh(&format!("touch .git/{lock}"));
        let Landing::Blocked(Obstacle { reason, .. }) = w.land(&repo, &base, &work) else {
            panic!("not blocked")
        };
        assert!(reason.contains(lock));
        assert_eq!(repo.obstacle("main", &base, &work).unwrap().unwrap().reason, reason);
        w.sh(&format!("test ! -e new; rm .git/{lock}"));
        w.assert_tidy();
    }
}

fn the_branch_may_be_in_another_worktree_or_none(w: &World) {
    let (repo, base, work) = w.candidate("touch new");
    w.sh("git worktree add -q -b linked ../linked; git branch bare");
    for branch in ["linked", "bare"] {
        assert_eq!(repo.land(branch, &base, &work, &w.intent, &Direct).unwrap(), Landing::Landed);
        assert_eq!(w.id(branch), work);
    }
    assert_eq!(w.sh("test ! -e new; cd ../linked; ls new; git status --porcelain"), "new");
    let env = crate::world::environment(w.root.path());
    let linked = lanework_lanes::Repo::open(&w.root.path().join("linked/src"), &env).unwrap();
    assert_eq!(
        (linked.common_dir(), linked.current_branch().unwrap()),
        (repo.common_dir(), Some("linked".into()))
    );
    assert_eq!(w.land(&linked, &base, &work), Landing::Landed);
    assert_eq!(w.sh("ls new; git status --porcelain"), "new");
    w.assert_tidy();
}

fn a_failing_filter_changes_nothing(w: &World) {
    let (repo, base, work) =
        w.candidate("echo x > README; echo x > z.f; echo '*.f filter=f' > .gitattributes");
    w.sh("git config filter.f.smudge false; git config filter.f.required true");
    assert!(matches!(repo.land("main", &base, &work, &w.intent, &Direct), Err(Error::Git { .. })));
    assert_eq!((w.status(), w.id("main")), (String::new(), base));
    w.assert_tidy();
}
