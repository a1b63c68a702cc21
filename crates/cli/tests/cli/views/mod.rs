//! What the screens are given, read from runs that the binary made.

mod charts;
mod overview;
mod plans;
mod steps;
mod tasks;

use lanework_runtime::{RunDir, Surroundings};
use lanework_testkit::{Value, World, json};
use lanework_views::{GraphNode, GraphQuery, RunView};

fn flow(yaml: &str, stub: &str) -> World {
    let w = crate::world();
    w.workflow(yaml);
    w.stub(stub);
    w
}

fn board(count: u32, roles: &str, prepare: impl FnOnce(&World)) -> World {
    let w = crate::world();
    w.board(count);
    w.crew(roles);
    prepare(&w);
    w.commit_all();
    w
}

fn dir(w: &World) -> RunDir {
    RunDir::at(w.status().directory.0)
}

fn view(w: &World) -> RunView {
    RunView::open(&dir(w)).unwrap()
}

fn around(w: &World) -> Surroundings {
    let env = [("PATH", w.root.path("bin")), ("HOME", w.root.path("home"))];
    let env = env.map(|(name, value)| (name.into(), value.into())).into();
    Surroundings { cwd: w.project.0.clone(), env }
}

/// The node of the step or the task with this runtime id.
#[track_caller]
fn node(view: &RunView, id: &str) -> u32 {
    view.state().nodes().iter().rfind(|node| node.label == id).unwrap().id.0
}

fn tree(view: &RunView) -> GraphNode {
    view.graph(&GraphQuery::default()).unwrap().root
}

/// One field of each of `items`.
fn each(items: impl serde::Serialize, field: &str) -> Value {
    json!(items).as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}
