//! Going back to any step of a random workflow, and resuming, gives the files of a straight run.
//! `LANEWORK_SEEDS=N` tries more workflows, and every step of each.

use std::collections::BTreeMap;

use fastrand::Rng;
use lanework_testkit::{Value, World, codon, command, copy, json, repeat};

/// What a step writes depends on every file that it can see, so any wrong file shows in the end.
const WORK: &str = r#"seen=$(find . -name .git -prune -o -type f -print | sort | xargs cksum | cksum)
echo "$NAME $seen" >> "$FILE"
case $SEED in
0) mkdir -p "$FILE.d"; echo "$seen" > "$FILE.d/inner" ;;
1) rm -rf "$FILE.d" ;;
2) chmod +x "$FILE" ;;
esac"#;

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("LANEWORK_SEEDS").map_or(3, |count| count.parse().unwrap())
}

struct Author {
    rng: Rng,
    ids: u32,
}

impl Author {
    fn id(&mut self) -> String {
        self.ids += 1;
        format!("s{}", self.ids)
    }

    /// Steps that write to `file`, which no branch beside theirs does.
    fn steps(&mut self, file: &str, depth: u32) -> Vec<Value> {
        let count = if depth == 0 { 4 } else { self.rng.usize(1..=2) };
        (0..count).map(|_| self.step(file, depth)).collect()
    }

    fn step(&mut self, file: &str, depth: u32) -> Value {
        let id = self.id();
        let env = json!({"NAME": id, "FILE": file, "SEED": self.rng.u8(..4).to_string()});
        match self.rng.u8(if depth == 0 { 2..9 } else { 0..9 - 2 * depth as u8 }) {
            3 if depth < 2 => json!({"id": id, "loop": 2, "steps": self.steps(file, depth + 1)}),
            4 | 7 if depth < 2 => {
                let branch = |author: &mut Author| {
                    let id = author.id();
                    json!({"steps": author.steps(&format!("{file}-{id}"), depth + 1), "id": id})
                };
                json!({"id": id, "parallel": [branch(self), branch(self)]})
            }
            5 | 6 | 8 if depth < 2 => {
                let steps = self.steps(&format!("{file}-{id}{{{{ of_{id} }}}}"), depth + 1);
                let limit = self.rng.u8(1..=2);
                json!({"id": id, "forEach": "[1, 2]", "as": format!("of_{id}"), "limit": limit, "steps": steps})
            }
            0 => json!({"id": id, "run": WORK, "env": env}),
            1 => json!({"id": id, "write": file, "text": format!("{id}\n"), "append": true}),
            _ => json!({"id": id, "agent": "Work.", "env": env}),
        }
    }

    fn codon(&mut self) -> Value {
        let id = self.id();
        let env = json!({"NAME": id, "FILE": "out", "SEED": self.rng.u8(..4).to_string()});
        let mut fields = json!({"env": env, "checkpointedFiles": ["**/*"]});
        match self.rng.u8(..4) {
            0 => fields["archiveOnSuccess"] = json!(["out"]),
            1 => fields["rigSetup"] = json!([copy("kit", "kit"), command("echo rig >> kit/used")]),
            _ => {}
        }
        codon(&id, fields)
    }
}

/// Each file, and which are executable.
fn files(w: &World) -> (BTreeMap<String, String>, String) {
    let status = w.status();
    let mut files = w.workspace().files();
    files.retain(|name, _| !name.starts_with(".git/") && !name.starts_with("read_only"));
    let archives = status.directory.sub("rigArchive");
    if archives.has(".") {
        files.extend(
            archives.files().into_iter().map(|(name, it)| (format!("archived {name}"), it)),
        );
    }
    let find = w.shell("find . -name .git -prune -o -type f -perm -100 -print | sort");
    (files, find.cwd(status.workspace.path(".")).exits(0).stdout)
}

fn check_steps(w: &World, seed: u64) {
    let straight = files(w);
    let mut ids: Vec<String> = w.status().steps.into_iter().map(|step| step.id).collect();
    let (outline, mut rng) = (w.status().outline(), Rng::with_seed(seed));
    rng.shuffle(&mut ids);
    if std::env::var_os("LANEWORK_SEEDS").is_none() {
        // Each one runs the rest of the workflow again, so the cost is the square of its size.
        ids.truncate(12);
    }
    let mut differed = false;
    for id in ids {
        let side = if rng.bool() { "--to" } else { "--before" };
        w.lanework("rollback").arg(side).arg(&id).exits(0);
        differed |= files(w) != straight;
        w.lanework("resume").exits(0);
        assert_eq!(files(w), straight, "seed {seed}, {side} {id}");
        assert_eq!(w.status().outline(), outline, "seed {seed}, {side} {id}");
    }
    assert!(differed, "seed {seed}: no rollback changed a file");
}

fn check_native(workspace: &str, seed: u64) {
    let steps = Author { rng: Rng::with_seed(seed), ids: 0 }.steps("out", 0);
    let w = super::flow(&json!({"workspace": workspace, "steps": steps}).to_string(), WORK);
    w.commit_all();
    w.start("--sandbox off").exits(0);
    check_steps(&w, seed);
}

#[test]
fn in_the_users_folder() {
    seeds().for_each(|seed| check_native("here", seed));
}

#[test]
fn in_a_fresh_workspace() {
    seeds().for_each(|seed| check_native("fresh", seed + 1000));
}

#[test]
fn in_a_hank() {
    for seed in seeds() {
        let mut author = Author { rng: Rng::with_seed(seed), ids: 0 };
        let rounds = [author.codon(), author.codon()];
        let inner = repeat("rounds", 2, rounds, json!({"archiveOnSuccess": ["out.d/**"]}));
        let w = crate::world();
        w.project.write("kit/tool", "tool\n");
        w.hank([author.codon(), inner, author.codon()]);
        w.stub(WORK);
        w.run("--sandbox off").exits(0);
        check_steps(&w, seed);
    }
}
