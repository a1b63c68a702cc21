use crate::project::{Project, sketch};

#[test]
fn loops_and_ids() {
    Project::new().check_table(include_str!("tables/loops.txt"), sketch);
}

#[test]
fn conversations() {
    Project::new().check_table(include_str!("tables/conversations.txt"), sketch);
}

#[test]
fn budgets() {
    Project::new().check_table(include_str!("tables/budgets.txt"), sketch);
}
