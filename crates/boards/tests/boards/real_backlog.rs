//! What the real CLI writes, we read alike, and what we write, it reads.

use std::fs;
use std::process::Command;

use lanework_boards::Wanted;
use serde_json::{Value, json};

use crate::project::{NOW, Project};
use crate::{cli, messy};

trials! {
    its_tasks_read_as_it_shows_them,
    it_reads_the_messy_tasks_that_we_finish,
    our_edits_are_the_bytes_that_it_writes,
    it_reads_any_follow_up,
    it_honours_our_edit_lock,
}

fn backlog(p: &Project, arguments: &[&str]) -> String {
    cli::run(p.top(), arguments).unwrap_or_else(|error| panic!("{arguments:?}: {error}"))
}

fn list(p: &Project) -> Vec<Value> {
    let listed: Value =
        serde_json::from_str(&backlog(p, &["task", "list", "--json", "--sort", "id"])).unwrap();
    listed["tasks"].as_array().unwrap().clone()
}

fn view(p: &Project, id: &str) -> Value {
    serde_json::from_str::<Value>(&backlog(p, &["task", "view", id, "--json"])).unwrap()["task"]
        .take()
}

fn init(p: &Project) {
    let git = Command::new("git")
        .args(["init", "-q"])
        .current_dir(p.top())
        .env_remove("GIT_DIR")
        .status();
    assert!(git.unwrap().success());
    let options = "init Demo --defaults --integration-mode none --task-prefix abc --zero-padded-ids 4 \
                   --check-branches false --include-remote false";
    backlog(p, &options.split(' ').collect::<Vec<_>>());
    p.write(
        "backlog/config.yml",
        p.read("backlog/config.yml") + "definition_of_done: [\"Tests pass\"]\n",
    );
}

fn its_tasks_read_as_it_shows_them(p: &Project) {
    init(p);
    let long = "A title: so long that it's folded, ".repeat(3) + "#12";
    backlog(
        p,
        &[
            "task",
            "create",
            &long,
            "--ac",
            "one",
            "--ac",
            "two",
            "-l",
            "a,b c",
            "--priority",
            "high",
        ],
    );
    backlog(
        p,
        &["task", "create", "🚀 \"Go\"", "--dep", "1", "-d", "## Acceptance Criteria\n- [ ] no"],
    );
    backlog(p, &["task", "create", "1.10", "-p", "1", "--dep", "2", "-s", "Done"]);
    let listing = p.load();
    let ready = p.board().select(&listing, &Wanted::default()).unwrap().taken;
    assert_eq!((listing.tasks.len(), &listing.problems), (3, &vec![]));
    for task in &listing.tasks {
        let shown = view(p, &task.id);
        let criteria: Vec<_> =
            shown["acceptanceCriteria"].as_array().unwrap().iter().map(|c| &c["text"]).collect();
        let is_ready = ready.iter().any(|taken| taken.task == *task && taken.after.is_empty());
        assert_eq!(
            json!([
                task.id,
                task.title,
                task.status,
                task.labels,
                task.dependencies,
                task.priority,
                is_ready
            ]),
            json!(
                ["id", "title", "status", "labels", "dependencies", "priority", "isReady"]
                    .map(|key| &shown[key])
            )
        );
        assert_eq!(
            (task.ordinal, json!(task.criteria)),
            (shown["ordinal"].as_f64(), json!(criteria))
        );
        assert_eq!(task.path, p.path(shown["path"].as_str().unwrap()));
    }
}

fn it_reads_the_messy_tasks_that_we_finish(p: &Project) {
    for n in 1..=200 {
        let path = p.write(&format!("backlog/tasks/task-{n}.md"), messy::task(n).0);
        p.board().finish(&n.to_string(), &path, messy::SUMMARY, NOW).unwrap();
    }
    let (shown, tasks) = (list(p), p.load().tasks);
    assert_eq!(shown.len(), 200);
    for (shown, task) in shown.iter().zip(&tasks) {
        let keys = [
            "id",
            "title",
            "labels",
            "status",
            "updatedAt",
            "acceptanceCriteriaCount",
            "acceptanceCriteriaCompleted",
        ];
        let count = task.criteria.len();
        let ours =
            json!([task.id, task.title, task.labels, "Done", "2030-01-02T03:04:00Z", count, count]);
        assert_eq!(json!(keys.map(|key| &shown[key])), ours, "{:?}", p.read(&task.path));
    }
    for task in &tasks[..6] {
        let summary = &view(p, &task.id)["finalSummary"];
        assert!(
            summary.as_str().is_some_and(|s| s.ends_with(messy::SUMMARY)),
            "{:?}",
            p.read(&task.path)
        );
    }
}

fn our_edits_are_the_bytes_that_it_writes(p: &Project) {
    let date = |text: &str, key| text.split_once(key).unwrap().1[3..][..NOW.len()].to_owned();
    init(p);
    backlog(
        p,
        &[
            "task", "create", "First", "--ac", "one", "--ac", "two", "-d", "Text", "--notes",
            "Noted",
        ],
    );
    let path = p.load().tasks.remove(0).path;
    let before = p.read(&path);
    backlog(
        p,
        &[
            "task",
            "edit",
            "1",
            "-s",
            "Done",
            "--check-ac",
            "1",
            "--check-ac",
            "2",
            "--final-summary",
            "Built.",
        ],
    );
    let theirs = p.read(&path);
    let ours =
        p.board().finished(&path, before.as_bytes(), "Built.", &date(&theirs, "updated_date"));
    assert_eq!(String::from_utf8(ours.unwrap()).unwrap(), theirs);

    let title = "Cache: honour the user's (TTL) / é";
    backlog(p, &["task", "create", title, "-d", "Why\n\nAnd how", "-l", "needs-owner"]);
    let path = p.load().tasks.remove(1).path;
    let theirs = p.read(&path);
    fs::remove_file(&path).unwrap();
    p.board().file_follow_up(title, "Why\n\nAnd how", &date(&theirs, "created_date")).unwrap();
    assert_eq!(p.read(&path), theirs);
}

fn it_reads_any_follow_up(p: &Project) {
    init(p);
    let long = "long ".repeat(80) + "end";
    let titles =
        ["null", "1.10", "- a: 'b' #c", "@x [y] {z}", "🚀 \"\\", "2026-01-01", "*", "True", &long];
    let description = "a\n<!-- SECTION:DESCRIPTION:END -->\n---\n## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [ ] b";
    let ids = titles.map(|title| p.board().file_follow_up(title, description, NOW).unwrap());
    let shown: Vec<_> = list(p).iter().map(|task| json!([task["id"], task["title"]])).collect();
    assert_eq!(json!(shown), json!(ids.iter().zip(titles).collect::<Vec<_>>()));
    assert_eq!(p.load().tasks.iter().map(|task| &task.title).collect::<Vec<_>>(), titles);
    assert_eq!(view(p, "1")["description"], description.replace("<!--", " <!--"));
    backlog(p, &["task", "edit", "1", "-s", "Done"]);
    assert!(backlog(p, &["task", "create", "Next"]).contains("ABC-0010"));
}

fn it_honours_our_edit_lock(p: &Project) {
    init(p);
    backlog(p, &["task", "create", "First"]);
    let edit = ["task", "edit", "1", "-s", "Done"];
    let lock = p.board().lock(&p.load().tasks[0].id).unwrap();
    assert!(cli::run(p.top(), &edit).is_err() && !p.load().tasks[0].is_done);
    drop(lock);
    backlog(p, &edit);
    assert!(p.load().tasks[0].is_done);
}
