use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use lanework_boards::Board;

use crate::project::{CONFIG, NOW, Project, assert_say};

trials! {
    missing_keys_and_sections_are_added_in_their_place,
    damaged_markers_do_not_stop_the_status,
    a_comment_against_the_colon_stays_a_comment,
    a_status_that_cannot_be_set_is_an_error,
    finishing_keeps_the_mode_and_follows_a_link,
    finishing_finds_a_moved_task_again,
    a_live_lock_is_waited_out,
    a_stale_lock_is_broken_and_a_held_one_kept_fresh,
    a_follow_up_gets_an_id_that_nothing_has_used,
    follow_ups_filed_at_once_get_one_id_each,
}

fn finished(p: &Project, content: &str, summary: &str) -> String {
    let edit =
        |content: &[u8]| p.board().finished(Path::new("t.md"), content, summary, NOW).unwrap();
    let edited = edit(content.as_bytes());
    assert_eq!(edit(&edited), edited);
    String::from_utf8(edited).unwrap()
}

fn missing_keys_and_sections_are_added_in_their_place(p: &Project) {
    assert_eq!(
        finished(
            p,
            "---\nid: task-1\nlabels:\n- a\n---",
            "Built.\r\n<!-- SECTION:FINAL_SUMMARY:END -->\x1b\n<!-- AC:END -->\n"
        ),
        format!(
            "---\nid: task-1\nstatus: Done\nlabels:\n- a\nupdated_date: '{NOW}'\n---\n\n## Final Summary\n\n\
             <!-- SECTION:FINAL_SUMMARY:BEGIN -->\nBuilt.\n<!-- SECTION:FINAL_SUMMARY:END -->␛\n <!-- AC:END -->\n\
             <!-- SECTION:FINAL_SUMMARY:END -->"
        )
    );
    assert_eq!(
        finished(p, "---\n id: task-1\nstatus: To Do\ntitle: >-\n  Folded\n---\n", ""),
        format!(
            "---\n id: task-1\nstatus: Done\ntitle: >-\n  Folded\nupdated_date: '{NOW}'\n---\n"
        )
    );
    let done = "---\nid: task-1\nstatus: done\n---\n";
    assert_eq!(finished(p, done, " \n"), done);
}

fn damaged_markers_do_not_stop_the_status(p: &Project) {
    let body = "## Acceptance Criteria\n<!-- AC:END -->\n- [ ] #1 A\n## Final Summary\n<!-- SECTION:FINAL_SUMMARY:BEGIN -->\nOld\n";
    let edited = finished(p, &format!("---\nstatus: To Do\n---\n{body}"), "New\n## Notes");
    let body = body.replace("[ ]", "[x]");
    assert_eq!(
        edited,
        format!("---\nstatus: Done\nupdated_date: '{NOW}'\n---\n{body}\nNew\n ## Notes\n")
    );
}

fn a_comment_against_the_colon_stays_a_comment(p: &Project) {
    assert_eq!(
        finished(p, "---\nstatus:# why\n---\n", ""),
        format!("---\nstatus: Done # why\nupdated_date: '{NOW}'\n---\n")
    );
}

fn a_status_that_cannot_be_set_is_an_error(p: &Project) {
    let error =
        |content: &[u8]| p.board().finished(Path::new("t.md"), content, "x", NOW).unwrap_err();
    assert_say(
        &[
            error(b"Text"),
            error(b"---\nstatus: A\nstatus: B\n---\n"),
            error(b"---\n\xff"),
            error(b"---\nstatus:\rdate: 1 # why\n---\n"),
        ],
        &[
            "t.md:1: there is no front matter",
            "t.md:3: `status` has another value",
            "t.md:2: this is not UTF-8",
            "t.md:2: `status` cannot be read as one value",
        ],
    );
}

fn finishing_keeps_the_mode_and_follows_a_link(p: &Project) {
    let (link, real) = (p.task(1, ""), p.path("elsewhere.md"));
    fs::rename(&link, &real).unwrap();
    symlink(&real, &link).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o440)).unwrap();
    p.board().finish("TASK-1", &link, "Built.", NOW).unwrap();
    assert!(link.is_symlink() && p.read(&real).contains("status: Done"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o440);
    assert_eq!(fs::read_dir(p.top()).unwrap().count(), 2);
    assert!(!p.path("backlog/.locks").exists());
}

fn finishing_finds_a_moved_task_again(p: &Project) {
    let (old, new) = (p.task(1, ""), p.write("backlog/completed/task-1 - Renamed.md", ""));
    fs::rename(&old, &new).unwrap();
    fs::rename(p.task(2, ""), &old).unwrap();
    p.board().finish("TASK-1", &old, "Built.", NOW).unwrap();
    assert!(p.read(&new).contains("Built.") && p.read(&old).contains("To Do"));
    fs::remove_file(new).unwrap();
    assert_say(
        &[p.board().finish("TASK-1", &old, "", NOW).unwrap_err()],
        &["TASK-1 is not on the board"],
    );
}

fn a_live_lock_is_waited_out(p: &Project) {
    let (path, board, lock) = (p.task(1, ""), p.board(), p.path("backlog/.locks/task-task-1"));
    fs::create_dir_all(&lock).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| board.finish("TASK-1", &path, "Built.", NOW).unwrap());
        thread::sleep(Duration::from_millis(200));
        p.task(1, "labels: [edited-under-the-lock]");
        fs::remove_dir(&lock).unwrap();
    });
    assert!(p.load().tasks[0].is_done && p.load().tasks[0].has_label("edited-under-the-lock"));
}

fn a_stale_lock_is_broken_and_a_held_one_kept_fresh(p: &Project) {
    let lock = p.path("backlog/.locks/task-task-1");
    let long_ago = SystemTime::now() - Duration::from_secs(60);
    let age = || File::open(&lock).unwrap().set_modified(long_ago).unwrap();
    fs::create_dir_all(&lock).unwrap();
    age();
    let held = p.board().lock("TASK-1").unwrap();
    age();
    let deadline = Instant::now() + Duration::from_secs(60);
    while lock.metadata().unwrap().modified().unwrap() <= long_ago {
        assert!(Instant::now() < deadline, "the lock was never refreshed");
        thread::sleep(Duration::from_millis(50));
    }
    drop(held);
    assert!(!p.path("backlog/.locks").exists());
}

fn a_follow_up_gets_an_id_that_nothing_has_used(p: &Project) {
    p.write("backlog/config.yml", format!("{CONFIG}zero_padded_ids: 3\n"));
    let file = |title: &str| p.board().file_follow_up(title, "", NOW).unwrap();
    p.task("2.1", "");
    assert_eq!(file("../a/b\n c?"), "TASK-003");
    assert!(!p.read("backlog/tasks/task-003 - ..-a-b-c.md").contains("ordinal"));
    p.write("backlog/archive/tasks/task-1.md", "---\nid: task-7\n---\n");
    assert_eq!(file(&"日本語 ".repeat(300)), "TASK-008");
    p.write("backlog/completed/task-20 - Unreadable.md", "");
    assert_eq!(file(""), "TASK-021");
    let again = [file("../a/b c?"), file(&"日本語 ".repeat(300)), file(" ")];
    assert_eq!(again, ["TASK-003", "TASK-008", "TASK-021"]);
}

fn follow_ups_filed_at_once_get_one_id_each(p: &Project) {
    p.board();
    let board = &Board::find(p.top(), Some(&p.path(".git"))).unwrap().unwrap();
    thread::scope(|scope| {
        for n in 0..8 {
            scope
                .spawn(move || board.file_follow_up(&format!("Idea {}", n % 4), "x", NOW).unwrap());
        }
    });
    let filed: Vec<_> =
        p.load().tasks.iter().map(|t| format!("{} {:?}", t.id, t.ordinal)).collect();
    assert_eq!(filed, [1, 2, 3, 4].map(|n| format!("TASK-{n} Some({n}000.0)")));
    assert_eq!(fs::read_dir(p.path(".git/backlog.md/locks")).unwrap().count(), 0);
}
