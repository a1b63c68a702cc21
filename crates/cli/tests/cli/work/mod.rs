//! `lanework work`, and the `tasks` step under it.

mod board;
mod budgets;
mod charter;
mod checkout;
mod commands;
mod crashes;
mod example;
mod gates;
mod lanes;
mod leftovers;
mod lists;
mod preview;
mod proof;
mod remote;
mod review;
mod rounds;

use lanework_testkit::World;

const NONE: [&str; 0] = [];

/// A committed board of `count` tasks, whose crew has `roles` in place of the usual ones.
fn project(count: u32, roles: &str) -> World {
    project_with(count, roles, |_| {})
}

/// The same, with `prepare` called before the commit.
fn project_with(count: u32, roles: &str, prepare: impl FnOnce(&World)) -> World {
    let w = crate::world();
    w.board(count);
    w.crew(roles);
    prepare(&w);
    w.commit_all();
    w
}

fn gated(count: u32, roles: &str, gate: &str) -> World {
    project_with(count, roles, |w| w.gate(gate))
}

fn sorted(mut ids: Vec<String>) -> Vec<String> {
    ids.sort();
    ids
}

#[track_caller]
fn assert_clean(w: &World) {
    assert_eq!(w.git("status --porcelain"), "");
}

fn refs(w: &World) -> String {
    w.git("for-each-ref --format=%(refname) refs/lanework refs/heads/lanework")
}

/// Installs an executable script, from another process for the reason that `World::stub` gives.
fn install(w: &World, path: &str, body: &str) {
    w.root.write("script", format!("#!/bin/sh\n{body}\n"));
    w.program("install").arg("../script").arg(path).exits(0);
}
