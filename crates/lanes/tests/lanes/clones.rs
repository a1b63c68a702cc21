//! Repositories that are not plain.

use lanework_lanes::{Direct, Error, Kit, Landing};

use crate::world::World;

tests![shallow, blobless, treeless, blobless_and_sparse, submodules, sha256];

/// Swaps the repository for a clone of it.
fn clone(w: &World, flags: &str) {
    w.sh(&format!(
        "git config uploadpack.allowFilter true; cd ..; mv repo origin; git clone -q {flags} file://$PWD/origin repo
        cd repo; git config user.name User; git config user.email user@example.com"
    ));
}

pub fn works_a_task(w: &World) {
    let (repo, base, work) =
        w.candidate("echo new > src/new; git add -A; git commit -qm Mine; git log > x.log");
    assert_eq!(repo.changed(&base, &work).unwrap(), ["src/new"]);
    assert!(repo.import(&w.lane, "HEAD").unwrap().is_some());
    assert!(repo.landed(&work).unwrap().is_empty());
    assert_eq!(w.land(&repo, &base, &work), Landing::Landed);
    assert_eq!(w.sh("cat src/new; git status --porcelain"), "new");
    assert_eq!(repo.tip("main").unwrap().unwrap().commit, work);
    w.assert_tidy();
}

fn shallow(w: &World) {
    w.commit("echo second > README");
    clone(w, "--depth 1");
    works_a_task(w);
}

fn partial(w: &World, filter: &str) {
    let old = w.id("HEAD");
    w.commit("echo second > README; echo second > src/b");
    clone(w, filter);
    let repo = w.open();
    w.check_out(&repo, &old, &old);
    assert_eq!(w.agent("cat README src/b; git status --porcelain; git remote"), "read\nb");
    works_a_task(w);
}

fn blobless(w: &World) {
    partial(w, "--filter=blob:none");
}

fn treeless(w: &World) {
    partial(w, "--filter=tree:0");
}

fn blobless_and_sparse(w: &World) {
    w.commit("mkdir -p far/away; echo far > far/away/x");
    clone(w, "--filter=blob:none --sparse");
    w.sh("git sparse-checkout set --sparse-index src");
    works_a_task(w);
    let (repo, base, work) =
        w.candidate("test ! -e far; mkdir far; echo y > far/y; rm .git/index; git add README");
    assert_eq!(repo.changed(&base, &work).unwrap(), ["far/y"]);
    w.check_out(&repo, &base, &work);
    assert_eq!(w.agent("git status --porcelain; ls far"), "A  far/y\ny");
    assert_eq!(w.land(&repo, &base, &work), Landing::Landed);
    assert_eq!(
        w.sh("test ! -e far; git status --porcelain; git ls-files -t far"),
        "S far/away/x\nS far/y"
    );

    w.sh("rm -rf ../origin");
    w.sh("git config core.sparseCheckout false; git config --worktree core.sparseCheckout false");
    let repo = w.open();
    assert!(repo.check_out(&w.lane, &work, &work, &Kit::default(), &Direct).is_err());
    assert!(!repo.mend(&w.lane).unwrap());
    assert!(matches!(repo.drift(&w.lane, &work), Err(Error::NotALane { .. })));
}

fn submodules(w: &World) {
    w.commit("git config --global user.name User; git config --global user.email user@example.com
        for name in inner outer; do git init -q ~/$name; (cd ~/$name; echo $name > file; git add -A; git commit -qm 1); done
        (cd ~/outer; git submodule -q add ~/inner inner; git commit -qm 2; echo later > file; git commit -qam 3)
        git submodule -q add ~/outer lib; git submodule -q add ~/inner unused; git -C lib checkout -q HEAD~
        git add -A; git submodule -q update --init --recursive");
    w.sh("git submodule -q deinit -f unused; rm -rf ~/inner ~/outer");
    let (repo, base) = w.start();
    assert_eq!(
        w.agent("cat lib/file lib/inner/file; ls unused; git status --porcelain"),
        "outer\ninner"
    );
    for (script, dropped) in [
        ("echo x > lib/inner/file", "lib"),
        ("cd lib; git commit -qm Mine --allow-empty", "lib"),
        ("touch unused/x", "unused"),
    ] {
        w.agent(script);
        let work = w.capture(&repo, &base);
        assert_eq!((work.changed, work.dropped), (vec![], vec![dropped.to_owned()]), "{script}");
        w.check_out(&repo, &base, &base);
        assert!(repo.drift(&w.lane, &base).unwrap().is_empty());
    }
    w.agent("git -C lib checkout -q $(git -C ../repo/lib rev-parse main); git rm -q unused");
    let work = w.capture(&repo, &base);
    assert_eq!(work.changed, [".gitmodules", "lib", "unused"]);
    assert_eq!(w.land(&repo, &base, &work.tip.commit), Landing::Landed);
    assert_eq!(w.sh("git submodule -q update; cat lib/file; git status --porcelain"), "later");
    w.assert_tidy();
}

fn sha256(w: &World) {
    w.init("--object-format=sha256");
    assert_eq!(w.id("HEAD").to_string().len(), 64);
    works_a_task(w);
}
