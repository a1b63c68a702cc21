//! Tests that need more than any `git`.

use lanework_lanes::{Committed, Direct, Error, Kit, Landing, Pushed};

use crate::commits::commit;
use crate::world::World;

/// `lock_key` leaves the key needing a passphrase.
fn signs_or_fails_without_a_prompt(w: &World, lock_key: &str) {
    let (repo, base, work) = w.candidate("touch new");
    let stored = w.sh("git count-objects");
    repo.preflight("main", false, &Direct).unwrap();
    assert_eq!(w.sh("git count-objects"), stored);
    for script in [
        "true",
        "echo 'echo x > hooked; git add hooked' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
    ] {
        w.sh(script);
        let Committed::Made(made) = commit(w, &repo, &base, &work) else { panic!("refused") };
        w.sh(&format!("git verify-commit {}", made.commit));
    }
    w.sh(lock_key);
    let repo = w.open();
    assert!(matches!(repo.preflight("main", false, &Direct), Err(Error::Signing { .. })));
    let outcome = repo.commit(&base, &work, "Do", &w.lane, &Kit::default(), &Direct);
    assert!(matches!(outcome, Err(Error::Signing { .. })));
}

pub mod ssh {
    use super::*;

    tests![signing];

    fn signing(w: &World) {
        w.sh("ssh-keygen -q -t ed25519 -N '' -f ~/key; echo \"user@example.com $(cat ~/key.pub)\" > ~/signers
            git config gpg.format ssh; git config user.signingKey ~/key; git config --global commit.gpgSign true
            git config gpg.ssh.allowedSignersFile ~/signers");
        signs_or_fails_without_a_prompt(w, "ssh-keygen -q -p -P '' -N passphrase -f ~/key");
    }
}

pub mod gpg {
    use super::*;

    tests![signing];

    struct Agent<'a>(&'a World);

    impl Drop for Agent<'_> {
        fn drop(&mut self) {
            self.0.shell(&self.0.top, "gpgconf --kill gpg-agent");
        }
    }

    fn signing(w: &World) {
        let _agent = Agent(w);
        w.sh("mkdir -m 700 ~/.gnupg; printf '#!/bin/sh\ntouch ~/asked\n' > ~/ask; chmod +x ~/ask
            echo \"pinentry-program $HOME/ask\ns2k-count 65536\" > ~/.gnupg/gpg-agent.conf
            gpg -q --batch --passphrase '' --quick-generate-key 'User <user@example.com>' ed25519
            git config commit.gpgSign true");
        signs_or_fails_without_a_prompt(
            w,
            "gpg -q --batch --pinentry-mode loopback --passphrase words --quick-generate-key locked@example.com ed25519
            gpgconf --reload gpg-agent; git config user.signingKey locked@example.com",
        );
        w.sh("test ! -e ~/asked");
    }
}

pub mod lfs {
    use super::*;

    tests![large_files_come_and_go_through_the_users_repository];

    fn large_files_come_and_go_through_the_users_repository(w: &World) {
        w.commit("git lfs install --local; git lfs track '*.bin'; echo old > a.bin");
        w.sh("git init -q --bare ~/remote; git remote add origin file://$HOME/remote; git push -qu origin main
            rm -r .git/lfs/objects");
        let (repo, base, work) = w.candidate(
            "test $(cat a.bin) = old; echo new > b.bin; git add -A; git commit -qm Mine",
        );
        assert!(
            repo.read(&work, "b.bin").unwrap().unwrap().starts_with(b"version https://git-lfs")
        );
        w.agent("echo red > c.bin; git add -A; git commit -qm Red");
        let red = repo.import(&w.lane, "HEAD").unwrap().unwrap();
        w.sh("rm -rf ../lane");
        w.check_out(&repo, &base, &red);
        assert_eq!(w.agent("cat a.bin b.bin c.bin"), "old\nnew\nred");
        let Committed::Made(made) = commit(w, &repo, &base, &work) else { panic!("refused") };
        assert_eq!(w.land(&repo, &base, &made.commit), Landing::Landed);
        assert_eq!(w.sh("cat b.bin; git status --porcelain"), "new");
        assert_eq!(repo.push("main", &made.commit, &Direct).unwrap(), Pushed::Done);
        assert_eq!(w.sh("find ~/remote/lfs/objects -type f | wc -l").trim(), "2");
    }
}

pub mod reftable {
    use super::*;

    tests![refs_in_a_table];

    fn refs_in_a_table(w: &World) {
        w.init("--ref-format=reftable");
        crate::clones::works_a_task(w);
        let (repo, tip) = (w.open(), w.id("HEAD"));
        repo.pin("refs/lanework/x", &tip).unwrap();
        assert_eq!(w.id("refs/lanework/x"), tip);
        repo.unpin("refs/lanework/x").unwrap();
        assert!(repo.pins("refs/lanework/").unwrap().is_empty());
    }
}
