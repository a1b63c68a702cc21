use lanework_boards::{Charter, Listing, Selection, Task, Wanted};

use crate::project::{Project, assert_say, strings};

trials! {
    the_default_status_is_taken_in_board_order,
    a_board_without_to_do_starts_from_its_first_status,
    naming_takes_any_status_but_overrides_no_exclusion,
    an_unknown_name_gets_the_nearest_or_the_cause,
    landed_tasks_count_as_done,
    what_waits_for_a_task_outside_the_run_is_left,
    faults_become_snags_and_after_has_no_cycle,
    the_charter_ranks_and_routes,
    a_chain_of_any_depth_is_followed,
}

fn select(p: &Project, wanted: Wanted) -> Selection {
    p.board().select(&p.load(), &wanted).unwrap()
}

fn charter(p: &Project, text: &str) -> Charter {
    Charter::read(&p.write("charter.md", format!("# Charter: demo loop1\n{text}\n"))).unwrap()
}

/// Each as its number, then the numbers that it waits for.
fn taken(selection: &Selection) -> Vec<String> {
    let ids = selection
        .taken
        .iter()
        .map(|t| [std::slice::from_ref(&t.task.id), &t.after[..]].concat().join("<"));
    ids.map(|ids| ids.replace("TASK-", "")).collect()
}

fn left(selection: &Selection) -> Vec<String> {
    selection.left.iter().map(|(id, why)| format!("{id}: {why}")).collect()
}

fn the_default_status_is_taken_in_board_order(p: &Project) {
    p.task(10, "dependencies: [2, task-02, 5]");
    p.task(2, "status: to do");
    p.task("2.1", "");
    p.task(3, "ordinal: 20.5");
    p.task(4, "status: In Progress");
    p.task(5, "status: Done");
    p.task(6, "labels: Needs-Owner");
    p.task(7, "ordinal: 3");
    let selection = select(p, Wanted::default());
    assert_eq!(taken(&selection), ["7", "3", "2", "2.1", "10<2"]);
    assert_eq!(left(&selection), ["TASK-6: it is labelled needs-owner"]);
    let also = strings(&["4", "TASK-99"]);
    assert_eq!(select(p, Wanted { also: &also, ..Wanted::default() }).taken.len(), 6);
}

fn a_board_without_to_do_starts_from_its_first_status(p: &Project) {
    p.task(1, "status: Open");
    p.task(2, "status: Ready");
    p.write("backlog/config.yml", "statuses: [Open, Ready, Closed]\n");
    assert_eq!(taken(&select(p, Wanted::default())), ["1"]);
    p.write("backlog/config.yml", "statuses: [Open, Ready, Closed]\ndefault_status: Ready\n");
    assert_eq!(taken(&select(p, Wanted::default())), ["2"]);
}

fn naming_takes_any_status_but_overrides_no_exclusion(p: &Project) {
    let fields =
        ["status: Parked", "", "labels: [Later]", "labels: [needs-owner]", "status: Done", "", ""];
    (1..).zip(fields).for_each(|(n, fields)| drop(p.task(n, fields)));
    let charter = charter(
        p,
        "exclude: `task-002` (not (yet) TASK-1), label:later; the follow-up\n  TASK-70, 7",
    );
    let named = strings(&["1", "2", "task-3", "TASK-04", "5", "7"]);
    let selection =
        select(p, Wanted { named: &named, charter: Some(&charter), ..Wanted::default() });
    assert_eq!(taken(&selection), ["1"]);
    assert_say(
        &left(&selection),
        &["2: the charter excludes it", "label later", "needs-owner", "is done", "7: the"],
    );
    assert_say(
        &selection.problems,
        &["charter.md: the charter names TASK-70, which is not on the board"],
    );
}

fn an_unknown_name_gets_the_nearest_or_the_cause(p: &Project) {
    p.task(12, "");
    p.task(7, "");
    p.write("backlog/tasks/task-3 - x.md", "No front matter\n");
    let error = |id| {
        p.board()
            .select(&p.load(), &Wanted { named: &strings(&[id]), ..Wanted::default() })
            .unwrap_err()
    };
    assert_say(
        &[error("TSK-12"), error("3")],
        &["did you mean TASK-12 (Part 12)?", "no front matter"],
    );
}

fn landed_tasks_count_as_done(p: &Project) {
    p.task(1, "dependencies: [2]");
    p.task(2, "dependencies: [1, 9]");
    let landed = strings(&["task-01", "TASK-9"]);
    let selection = select(p, Wanted { landed: &landed, ..Wanted::default() });
    assert_eq!((taken(&selection), &selection.taken[0].snag), (strings(&["2"]), &None));
    assert_say(&left(&selection), &["TASK-1: it has already landed"]);
}

fn what_waits_for_a_task_outside_the_run_is_left(p: &Project) {
    p.task(1, "dependencies: [2]");
    p.task(2, "dependencies: [3]");
    p.task(3, "status: In Progress");
    let selection = select(p, Wanted::default());
    assert_say(
        &left(&selection),
        &["TASK-1: it depends on TASK-2", "TASK-2: it depends on TASK-3"],
    );

    let selection = select(p, Wanted { named: &strings(&["1", "2"]), ..Wanted::default() });
    assert_eq!((taken(&selection), &selection.taken[0].snag), (strings(&["1<2", "2"]), &None));
    assert_say(selection.taken[1].snag.as_slice(), &["depends on TASK-3, which is not done"]);
}

fn faults_become_snags_and_after_has_no_cycle(p: &Project) {
    for (n, after) in [(1, "2"), (2, "1, 6"), (3, "9"), (4, ""), (5, "4"), (6, ""), (7, "1")] {
        p.task(n, &format!("dependencies: [{after}]"));
    }
    p.task("04", "");
    let selection = select(p, Wanted::default());
    assert_eq!(taken(&selection), ["1", "2<6", "3", "04", "5", "6", "7<1"]);
    let snags: Vec<_> =
        selection.taken.iter().map(|t| t.snag.as_deref().unwrap_or("free")).collect();
    assert_say(&snags, &["cycle", "cycle", "missing", "duplicate", "ambiguous", "free", "free"]);
}

fn the_charter_ranks_and_routes(p: &Project) {
    p.write("backlog/milestones/m-0 - x.md", "---\nid: m-0\ntitle: First Release\n---\n");
    let fields = [
        "",
        "priority: low",
        "priority: High\nlabels: [route:senior]",
        "type: bug",
        "",
        "milestone: m-0",
        "labels: [urgent]",
        "labels: [urgent]\npriority: low",
        "status: In Progress",
    ];
    (1..).zip(fields).for_each(|(n, fields)| drop(p.task(n, fields)));
    let charter = charter(
        p,
        "priorities: label:Urgent (a > b) > milestone:First Release > type:bug, TASK-5\n  > status:\"In Progress\" > whimsy\n\
         ## First wave\n| Task | Route | Scope | Note |\n|-|:-:|-|-|\n\
         | **TASK-1** (a \\| b) | senior: unknown cause | `src/a` | Mind b |\n| TASK-2 (x) | worker | - |",
    );
    assert_say(&charter.notes, &["charter.md:2: `whimsy` in `priorities` selects no task"]);
    let also = strings(&["9"]);
    let mut all = select(p, Wanted { also: &also, charter: Some(&charter), ..Wanted::default() });
    let routes: Vec<_> = all.taken[..3].iter().map(|t| (t.senior, t.scope.as_deref())).collect();
    assert_eq!(routes, [(true, Some("`src/a`\nMind b")), (false, None), (true, None)]);
    assert_eq!(all.taken[3].rank, all.taken[4].rank);
    all.taken.sort_by_key(|taken| taken.rank);
    assert_eq!(taken(&all), ["8", "7", "6", "4", "5", "9", "3", "2", "1"]);
}

fn a_chain_of_any_depth_is_followed(p: &Project) {
    const DEPTH: usize = 20_000;
    let task = |n: usize| Task {
        id: format!("TASK-{n}"),
        status: "To Do".into(),
        dependencies: vec![((n + 1) % DEPTH).to_string()],
        ..Task::default()
    };
    let mut listing = Listing { tasks: (0..DEPTH).map(task).collect(), problems: Vec::new() };
    let select = |listing: &Listing| p.board().select(listing, &Wanted::default()).unwrap();
    assert_say(select(&listing).taken[0].snag.as_slice(), &["and 19992 more depend on each other"]);
    listing.tasks[DEPTH - 1].dependencies.clear();
    assert_eq!(select(&listing).taken.iter().map(|t| t.after.len()).sum::<usize>(), DEPTH - 1);
    listing.tasks[DEPTH - 1].status = "Parked".into();
    assert_eq!(select(&listing).left.len(), DEPTH - 1);
}
