//! Merges, checked by hand and against `git merge-tree`.

use lanework_git::{Branch, Conflict, is_resolved};

use crate::project::{Project, request};

fn sides(conflicts: &[Conflict]) -> Vec<String> {
    let show = |conflict: &Conflict| {
        format!("{} {}", conflict.path, conflict.beside.as_deref().unwrap_or("marked"))
    };
    conflicts.iter().map(show).collect()
}

#[test]
fn changes_that_do_not_clash_are_combined() {
    let mut project = Project::new("seq 9 > a; printf '\\0' > bin; mkdir d; touch d/x f gone");
    let merged = project.join(&[
        "{ echo 0; seq 9; } > a; printf '\\0new' > bin; echo same > same; rm gone",
        "echo 10 >> a; chmod +x bin; echo same > same; rm gone; rm -r d; echo file > d",
        "chmod +x a; rm f; mkdir f; touch f/inner",
    ]);
    assert_eq!(merged.conflicts, []);
    assert_eq!(project.listing(&project.workspace), "a bin d f f/inner same");
    assert_eq!(
        project.sh("test -x a; test -x bin; echo $(cat a) $(tail -c 3 bin)"),
        "0 1 2 3 4 5 6 7 8 9 10 new"
    );
}

#[test]
fn every_side_of_a_text_conflict_is_kept() {
    let mut project = Project::new("seq 9 > a");
    let first = |line| format!("{{ echo {line}; seq 2 9; }} > a");
    let merged =
        project.join(&[&first("x"), &first("y"), &first("y"), &first("z"), "echo 10 >> a"]);
    assert_eq!(sides(&merged.conflicts), ["a marked", "a a.conflict-b3"]);
    let expected = "<<<<<<< merged so far\nx\n=======\ny\n>>>>>>> b1\n10\nz";
    assert_eq!(project.sh("head -5 a; tail -1 a; head -1 a.conflict-b3"), expected);
    let mut resolved = Vec::new();
    for script in
        ["true", "tail -n +2 a > b; mv b a", "echo '<<<<<<< HEAD' > a", "rm a.conflict-b3"]
    {
        project.sh(script);
        resolved.push([0, 1].map(|at| is_resolved(&project.workspace, &merged.conflicts[at])));
    }
    assert_eq!(resolved, [[false, false], [false, false], [true, false], [true, true]]);
}

#[test]
fn other_conflicts_put_the_second_side_beside_the_first() {
    for (first, second, conflict, check) in [
        (
            "printf '\\0x' > a",
            "printf '\\0y' > a",
            "a a.conflict-b1",
            "grep -q x a; grep -q y a.conflict-b1",
        ),
        ("ln -sf x a", "echo y > a", "a a.conflict-b1", "test -L a; grep -q y a.conflict-b1"),
        ("rm a", "echo y > a", "a a.conflict-b1", "test ! -e a; grep -q y a.conflict-b1"),
        (
            "echo x > a",
            "rm a",
            "a a.conflict-b1",
            "grep -q x a; grep -q 'b1 deleted a' a.conflict-b1",
        ),
        (
            "touch n",
            "mkdir n; touch n/y",
            "n/y n.conflict-b1/y",
            "test -f n; test -f n.conflict-b1/y",
        ),
        (
            "mkdir n; touch n/x n.conflict-b1",
            "touch n",
            "n n.conflict-b1-2",
            "test -f n/x; test -f n.conflict-b1-2",
        ),
    ] {
        let mut project = Project::new("echo 1 > a");
        let conflicts = project.join(&[first, second]).conflicts;
        assert_eq!(sides(&conflicts), [conflict]);
        assert!(!is_resolved(&project.workspace, &conflicts[0]));
        project.sh(&format!("{check}; rm -r *.conflict-*"));
        assert!(is_resolved(&project.workspace, &conflicts[0]));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn any_name_can_be_in_conflict() {
    let mut project = Project::new("");
    let base = project.snapshot();
    let script = |target| format!("ln -s {target} $(printf 'a\\377%0250d' 0)");
    let name = format!("../use/{}", "é".repeat(200));
    let branches = ["x", "y"].map(|target| project.branch(&name, &base, &script(target)));
    let merged = project.store.merge(&base, &branches, &request()).unwrap();
    let work = project.fill(&merged.commit);
    assert_eq!(project.sh_in(&work, "readlink * | sort"), "x\ny");
    assert!(!is_resolved(&work, &merged.conflicts[0]));
    project.sh_in(&work, "rm *.conflict-*");
    assert!(is_resolved(&work, &merged.conflicts[0]));
}

/// Lines are unique, so that there is only one way to line the versions up.
fn random_edits(dice: &mut fastrand::Rng) -> String {
    let edit = |_| {
        let file = ["a", "b", "d/c", "d/e/f", "n", "d/n"][dice.usize(..6)];
        let (line, word) = (dice.u8(1..=12), dice.u8(..2));
        let rewrite = |program| format!("awk '{program}' {file} > t; cat t > {file}; rm t");
        let action = match dice.u8(..10) {
            0 => format!("rm {file}"),
            1 => format!("chmod +x {file}"),
            2 | 3 => rewrite(format!("NR != {line}")),
            4..=6 => {
                rewrite(format!("{{ print }} $0 == {line} {{ print \"after{line}-{word}\" }}"))
            }
            _ => rewrite(format!("$0 == {line} {{ $0 = \"new{line}-{word}\" }} {{ print }}")),
        };
        format!("if test -e {file}; then {action}; else echo made{word} > {file}; fi\n")
    };
    (0..4).map(edit).collect()
}

#[test]
fn random_merges_agree_with_git() {
    let mut project =
        Project::new("mkdir -p d/e; for f in a b d/c d/e/f; do { seq 12; echo $f; } > $f; done");
    let (base, mut dice, mut clean) = (project.snapshot(), fastrand::Rng::with_seed(7), 0);
    for _ in 0..100 {
        let scripts = [(); 2].map(|()| random_edits(&mut dice));
        let branches = scripts.each_ref().map(|script| project.branch("b", &base, script));
        let merged = project.store.merge(&base, &branches, &request()).unwrap();
        let [ours, theirs] = branches.map(|Branch { tip, .. }| {
            project.in_store(&format!("git commit-tree -p {base} -m tip {tip}^{{tree}}"))
        });
        let answer = project.in_store(&format!(
            "git -c merge.renames=false merge-tree --name-only --no-messages {ours} {theirs} || test $? = 1"
        ));
        let (tree, mut clashes) = (&answer[..40], answer.lines().skip(1).collect::<Vec<_>>());
        let mut found: Vec<_> =
            merged.conflicts.iter().map(|conflict| &conflict.path[..]).collect();
        found.sort_unstable();
        // To git, a new file with two modes is a conflict. Here it is executable.
        clashes.retain(|file| {
            found.contains(file)
                || !scripts.concat().contains(&format!("+x {file}"))
                || !file.ends_with('n')
        });
        assert_eq!(found, clashes, "{scripts:#?}");
        let differing = project.in_store(&format!("git diff --name-only {tree} {}", merged.commit));
        let is_explained =
            |file: &str| file.contains(".conflict-") || answer.lines().any(|clash| clash == file);
        assert!(differing.lines().all(is_explained), "{differing}: {scripts:#?}");
        clean += usize::from(found.is_empty());
    }
    assert!((20..80).contains(&clean), "{clean} clean merges leave one kind barely tested");
}
