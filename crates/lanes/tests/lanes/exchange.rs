use lanework_lanes::{Contents, Direct, Kit, Repo};

use crate::world::{World, environment};

tests![work_goes_to_a_mirror_and_back_and_only_what_is_admitted_stays];

fn work_goes_to_a_mirror_and_back_and_only_what_is_admitted_stays(w: &World) {
    w.sh("git init -q --bare ~/exchange; mkdir -p ~/mirror ~/kit .git/hooks; echo secret > ~/kit/.env
        git config url.$HOME/.insteadOf short:; printf '#!/bin/sh\\nexit 1\\n' > .git/hooks/pre-push; chmod +x .git/hooks/pre-push");
    let home = std::path::PathBuf::from(w.sh("echo $HOME"));
    let (repo, base, work) = w.candidate("echo ours > new");
    let parcel = |name: &str| Contents::from([(format!("logs/{name}"), name.into())]);
    // The repository's own settings say how to reach it, and its hooks have no say.
    let near = repo.exchange("short:exchange", &Direct).unwrap();
    let order = near.pack(&parcel("order"), &[base.clone(), work.clone()]).unwrap();
    near.send(&[("refs/x/order".into(), Some(order))]).unwrap();

    let (url, lane) = (home.join("exchange").display().to_string(), home.join("far-lane"));
    let mirror =
        Repo::mirror(&home.join("mirror"), "sha1", &home.join("kit"), &environment(&home)).unwrap();
    assert_eq!(mirror.take_parcel(&url, "refs/x/order", &Direct).unwrap(), parcel("order"));
    let kit = Kit { copy: vec![".env".into()] };
    mirror.check_out(&lane, &base, &work, &kit, &Direct).unwrap();
    w.at(&lane, "cat .env >> new");
    let theirs = mirror.capture(&lane, &base, &[], &kit, "Work\n", &Direct).unwrap().tip.commit;
    let far = mirror.exchange(&url, &Direct).unwrap();
    let account = far.pack(&parcel("account"), std::slice::from_ref(&theirs)).unwrap();
    far.send(&[("refs/x/account".into(), Some(account.clone())), ("refs/x/order".into(), None)])
        .unwrap();

    assert_eq!(near.list("refs/x/").unwrap(), [("refs/x/account".into(), account.clone())]);
    assert_eq!(near.receive(&["refs/x/account".into()]).unwrap(), [parcel("account")]);
    let has = |id| w.sh(&format!("git cat-file -e {id} && echo yes || echo no")) == "yes";
    assert!(!has(&theirs));
    near.admit(&theirs).unwrap();
    assert_eq!(w.sh(&format!("git show {theirs}:new")), "ours\nsecret");
    assert!(!has(&account));
}
