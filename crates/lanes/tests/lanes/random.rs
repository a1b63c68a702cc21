//! Seeded edits, with the `git` program as the reference. `LANEWORK_SEEDS=N` runs more.

use fastrand::Rng;
use lanework_lanes::Landing;

use crate::world::World;

tests![agrees_with_git];

fn edits(dice: &mut Rng) -> String {
    let path = |dice: &mut Rng| {
        let names = ["a", "a.b", "a-", "a0", "é x", "src", "cache", "x.log"];
        let names: Vec<_> =
            (0..dice.usize(1..4)).map(|_| names[dice.usize(..names.len())]).collect();
        names.join("/")
    };
    let mut script = "clear() { p=$1; rm -rf \"$p\"; while p=$(dirname \"$p\"); [ \"$p\" != . ]; do
        [ -d \"$p\" ] || rm -f \"$p\"; done; mkdir -p \"$(dirname \"$1\")\"; }\n"
        .to_owned();
    for _ in 0..dice.usize(1..6) {
        let (path, number) = (path(dice), dice.usize(1..30));
        let some = format!(
            "git ls-files -z | tr '\\0' '\\n' | grep -v attributes | sed -n {}p",
            dice.usize(1..10)
        );
        script += &match dice.usize(..10) {
            0 => format!("clear '{path}'; ln -s nowhere{number} '{path}'"),
            1 => format!(
                "clear '{path}'; printf 'no end\\r\\n{number}' > '{path}'; chmod +x '{path}'"
            ),
            2 => format!("rm -rf '{}'", path.split('/').next().unwrap()),
            3 | 4 => {
                format!("f=$({some}); [ ! -f \"$f\" ] || sed -i '{number}s/^/x/;$s/$/y/;2d' \"$f\"")
            }
            5 => format!("clear '{path}/.gitignore'; echo 'a*\n!a0\n!*.log' > '{path}/.gitignore'"),
            _ => format!("clear '{path}'; seq {number} 40 > '{path}'"),
        };
        script += "\n";
    }
    script
}

fn agrees_with_git(_: &World) {
    let seeds = std::env::var("LANEWORK_SEEDS").map_or(4, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let (w, dice) = (World::new(), &mut Rng::with_seed(seed));
        // These stay fixed: after a change, what git makes of an untouched file depends on timing.
        if seed % 2 == 1 {
            w.commit("echo '* text=auto\na0 eol=crlf' > .gitattributes");
        }
        let repo = w.open();
        for round in 0..8 {
            let (base, mut sides) = (w.id("main"), Vec::new());
            for _ in 0..2 {
                w.check_out(&repo, &base, &base);
                assert_eq!(w.agent("git status --porcelain"), "", "seed {seed}, round {round}");
                let script = edits(dice);
                w.agent(&script);
                let work = w.capture(&repo, &base);
                let tree = w.agent("git add -A; git write-tree");
                let gap = w.agent(&format!("git diff {} {tree}", work.tip.tree));
                assert_eq!(work.tip.tree.to_string(), tree, "seed {seed}, round {round}: {gap:?}");
                let names = w.sh(&format!("git diff --no-renames --name-only -z {base} {tree}"));
                assert_eq!(work.changed, names.split_terminator('\0').collect::<Vec<_>>());
                let patch = repo.diff(&base, &work.tip.commit, usize::MAX).unwrap().text;
                std::fs::write(w.root.path().join("patch"), patch).unwrap();
                let apply =
                    "git apply --cached --allow-empty --whitespace=nowarn ~/patch; git write-tree";
                assert_eq!(
                    w.sh(&format!("export GIT_INDEX_FILE=~/index; git read-tree {base}; {apply}")),
                    tree
                );
                sides.push(work.tip.commit);
            }
            let moved = repo.transplant(&base, &sides[1], &sides[0]).unwrap();
            let merged =
                w.shell(&w.top, &format!("git merge-tree --write-tree {} {}", sides[0], sides[1]));
            assert_eq!(
                moved.conflicts.is_empty(),
                merged.status.success(),
                "seed {seed}, round {round}"
            );
            if merged.status.success() {
                assert_eq!(merged.stdout, format!("{}\n", moved.tip.tree).as_bytes());
            }
            assert_eq!(
                w.land(&repo, &base, &moved.tip.commit),
                Landing::Landed,
                "seed {seed}, round {round}"
            );
            assert_eq!(w.sh("git status --porcelain --ignored"), "", "seed {seed}, round {round}");
        }
        w.assert_tidy();
    }
}
