//! The rest of the repository, in a copy of one of its subfolders.

use lanework_git::Place;

use crate::ignored::seal_after;
use crate::project::{Project, request};
use crate::world::ALL;

const MONOREPO: &str = "git init -q; mkdir -p apps/web common state; printf 'target\n*.log\n' > .gitignore
    for f in apps/web/w apps/peer common/lib common/gone common/kept.log state/s; do echo 1 > $f; done
    git add -f .; git commit -qm one; echo 2 > common/lib; rm common/gone
    touch common/staged common/x.log secret; git add common/staged";
const TRACKED: &str = ".gitignore apps apps/peer apps/web apps/web/w common common/kept.log \
                       common/lib common/staged";

fn monorepo() -> Project {
    let mut project = Project::at("top/apps/web", MONOREPO);
    project.store.withhold(&project.root.path().join("top/state"));
    project
}

#[test]
fn its_tracked_files_are_there_as_in_the_checkout() {
    let mut project = monorepo();
    let sealed = seal_after(&mut project, "", &[]);
    assert_eq!((project.names(&sealed.tip), sealed.outside), ("w".into(), None));
    assert_eq!(project.listing(&project.copy), TRACKED);
    let view = "git status --porcelain -uno; git diff; cat ../../common/lib";
    assert_eq!(project.sh_in(&project.copy.join("apps/web"), view), project.sh(view));
}

#[test]
fn edits_there_are_saved_apart_and_undone_but_its_caches_stay() {
    let mut project = monorepo();
    let script = "echo 2 > w; cd ../..; echo 3 > common/lib; rm apps/peer; mkdir target
        touch new new.log target/t; touch -t 200001010000 common/staged ../old";
    let sealed = seal_after(&mut project, script, &[]);
    assert_eq!(project.names(&sealed.tip), "w");
    let outside = sealed.outside.unwrap();
    assert_eq!(outside.paths, ["apps/peer", "common/lib", "new"]);
    assert_eq!(project.in_store(&format!("git show {}:common/lib", outside.commit)), "3");
    assert_eq!(sealed.ignored.saved.unwrap().paths, ["new.log"]);
    assert_eq!(seal_after(&mut project, "", &[]).outside, None);
    assert_eq!(project.listing(&project.copy), format!("{TRACKED} target target/t"));
    assert_eq!(
        project.sh_in(&project.copy, "cat common/lib; find common/staged -newer ../old"),
        "2"
    );
}

#[test]
fn a_link_on_the_way_down_is_not_followed() {
    let mut project = monorepo();
    let base = project.snapshot();
    for folder in ["apps", "apps/web"] {
        project.fill(&base);
        project.sh_in(
            &project.copy,
            &format!("mkdir -p ~/safe; rm -r {folder}; ln -s ~/safe {folder}"),
        );
        project.fill(&base);
        assert_eq!(project.listing(&project.copy), TRACKED);
        assert_eq!(project.sh("ls -A ~/safe"), "");
    }
}

#[test]
fn a_revision_has_all_of_it_and_a_blind_copy_none() {
    let mut project = monorepo();
    let (work, _) = project.store.fill_copy_at(&project.copy, "HEAD", &request()).unwrap();
    let seen =
        "git status --porcelain; cat ../../common/lib ../../common/gone; test ! -e ../../state";
    assert_eq!(project.sh_in(&work, seen), "1\n1");
    assert_eq!(project.store.seal(&project.copy, &ALL, None, &request()).unwrap().outside, None);
    project.store.fill_copy_with(&project.copy, Place::Workspace, &ALL, &request()).unwrap();
    assert_eq!(project.listing(&project.copy), "apps apps/web apps/web/w");
}

#[test]
fn a_workspace_in_the_withheld_folder_gets_only_the_rules() {
    let mut project = monorepo();
    project.store.withhold(&project.root.path().join("top/apps"));
    assert_eq!(seal_after(&mut project, "", &[]).outside, None);
    assert_eq!(project.listing(&project.copy), ".gitignore apps apps/web apps/web/w");
    assert_eq!(project.sh_in(&project.copy, "git diff --name-only"), "");
}
