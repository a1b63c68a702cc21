use lanework_lanes::{Direct, Error, Pushed};

use crate::world::World;

tests![
    a_moved_remote_is_caught_up_with,
    a_conflict_names_its_files,
    a_refusal_is_an_error,
    preflight_changes_nothing_and_never_prompts,
    a_branch_is_not_pushed_to_another_name,
];

fn add_remote(w: &World) {
    w.sh("git init -q --bare ~/remote; git remote add origin ~/remote");
}

fn someone_pushes(w: &World, script: &str) {
    w.sh(&format!(
        "rm -rf ~/other; git clone -q ~/remote ~/other; cd ~/other; {script}; git add -A
        git -c user.name=Other -c user.email=other@example.com commit -qm Other; git push -q"
    ));
}

fn a_moved_remote_is_caught_up_with(w: &World) {
    add_remote(w);
    let (repo, base, work) = w.candidate("touch new");
    assert_eq!(repo.catch_up("main", &base, &Direct).unwrap().commit, base);
    assert_eq!(repo.push("main", &base, &Direct).unwrap(), Pushed::Done);
    assert_eq!(repo.catch_up("main", &work, &Direct).unwrap().commit, work);
    someone_pushes(w, "touch theirs");
    assert_eq!(repo.push("main", &work, &Direct).unwrap(), Pushed::RemoteMoved);
    assert_eq!(repo.push("main", &base, &Direct).unwrap(), Pushed::Done);
    let theirs = repo.catch_up("main", &base, &Direct).unwrap().commit;
    assert_eq!(theirs, w.id("origin/main"));
    let merge = repo.catch_up("main", &work, &Direct).unwrap().commit;
    assert_eq!(
        w.sh(&format!("git log -1 --format='%an %P' {merge}")),
        format!("User {work} {theirs}")
    );
    assert_eq!(repo.changed(&base, &merge).unwrap(), ["new", "theirs"]);
    assert_eq!(repo.push("main", &merge, &Direct).unwrap(), Pushed::Done);
    assert_eq!(w.sh("git -C ~/remote rev-parse main"), merge.to_string());
}

fn a_conflict_names_its_files(w: &World) {
    add_remote(w);
    w.sh("git push -qu origin main; git remote rename origin hub");
    someone_pushes(w, "echo theirs > README");
    let local = w.commit("echo mine > README");
    let error = w.open().catch_up("main", &local, &Direct).unwrap_err().to_string();
    assert_eq!(
        error,
        "main conflicts with its copy on hub in README; run `git pull` and resolve that"
    );
}

fn a_refusal_is_an_error(w: &World) {
    add_remote(w);
    w.sh("git push -q origin main; cd ~/remote/hooks; echo 'echo Protected; exit 1' > pre-receive; chmod +x pre-receive");
    let error = w.open().push("main", &w.commit(""), &Direct).unwrap_err();
    assert!(error.to_string().contains("Protected"));
}

fn preflight_changes_nothing_and_never_prompts(w: &World) {
    assert!(matches!(w.open().preflight("main", true, &Direct), Err(Error::Remote { .. })));
    add_remote(w);
    for branch in ["main", "yet-to-come"] {
        w.open().preflight(branch, true, &Direct).unwrap();
    }
    assert_eq!(w.sh("git ls-remote origin; git push -q origin main"), "");
    someone_pushes(w, "touch theirs");
    w.open().preflight("main", true, &Direct).unwrap();

    // In place of ssh, a program that wants a password and connects to nothing.
    w.sh(
        "printf '#!/bin/sh\ntouch ~/asked\n' > ~/ask; chmod +x ~/ask; git config core.askPass ~/ask
        git remote set-url origin host.invalid:repo; git config ssh.variant simple
        git config core.sshCommand 'echo url=https://host.invalid | git credential fill; false'",
    );
    let error = w.open().preflight("main", true, &Direct).unwrap_err().to_string();
    assert!(error.contains("terminal prompts disabled"), "{error}");
    w.sh("test ! -e ~/asked");
}

fn a_branch_is_not_pushed_to_another_name(w: &World) {
    add_remote(w);
    w.sh("git push -q origin main; git switch -qc topic origin/main");
    let outcome = w.open().push("topic", &w.commit(""), &Direct);
    assert!(matches!(outcome, Err(Error::UpstreamDiffers { .. })));
}
