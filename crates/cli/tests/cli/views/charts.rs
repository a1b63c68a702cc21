//! The graph, the timeline and the spend.

use lanework_runtime::Cost;
use lanework_testkit::{KILLED, Signal, World, json};
use lanework_types::Usd;
use lanework_views::{GraphNode, GraphQuery, NodeState, Spending, TimelineQuery};

use super::{each, flow, node, tree, view};

fn outline(node: &GraphNode) -> String {
    let own = format!("{} {:?}", node.name, node.state);
    let inner: Vec<String> = node.children.items.iter().map(outline).collect();
    if inner.is_empty() { own } else { format!("{own} ({})", inner.join(", ")) }
}

fn size(node: &GraphNode) -> usize {
    1 + node.children.items.iter().map(size).sum::<usize>()
}

#[test]
fn the_graph_has_what_has_run_and_what_is_to_come() {
    let w = flow(
        "name: all
steps:
  - { id: twice, loop: 2, steps: [{ id: a, agent: Do a }] }
  - id: both
    parallel:
      - { id: b, run: 'true' }
      - { id: files, forEach: \"['x', 'y']\", limit: 1, steps: [{ id: q, ask: Why }, { id: c, value: '1' }] }
  - { id: later, loop: 3, steps: [{ id: d, agent: Do d, model: opus }] }",
        "spend 0.25",
    );
    w.start("").exits(3);
    let root = tree(&view(&w));
    assert_eq!(
        outline(&root),
        "all Unfinished (twice Done (round 1 Done (a Done), round 2 Done (a Done)), \
         both Unfinished (b Done, files Unfinished (x Unfinished (q Waiting, c Pending), y Pending)), \
         later Pending (d Pending))"
    );
    let [twice, both, later] = &root.children.items[..] else { panic!() };
    assert_eq!((twice.planned, twice.ended, twice.cost.0.usd), (Some(2), 2, Usd::new(0.5)));
    assert_eq!((both.concurrent, twice.concurrent, later.node), (true, false, None));
    assert_eq!(later.children.items[0].model.as_deref(), Some("opus"));
}

#[test]
fn a_long_list_is_paged_and_its_failed_and_open_items_are_always_drawn() {
    let w = flow(
        "steps:
          - id: all
            forEach: range(1500) | list
            limit: 4
            steps:
              - { id: v, value: item }
              - { id: bad, if: item == 700, run: 'false', access: read, onFailure: ignore }
              - { id: q, if: item == 9, ask: Why }",
        "",
    );
    w.start("").exits(3);
    let view = view(&w);
    let root = tree(&view);
    let all = &root.children.items[0];
    assert_eq!((all.children.left_out, all.planned, all.ended), (1470, Some(1500), 1499));
    assert_eq!(each(&all.children.items[..3], "index"), json!([9, 700, 1472]));
    assert_eq!(all.children.items[0].children.items[2].state, NodeState::Waiting);
    assert!(size(&root) < 200);

    let query = GraphQuery { node: node(&view, "all"), offset: Some(1498), limit: Some(5) };
    assert_eq!(
        each(view.graph(&query).unwrap().root.children.items, "name"),
        json!(["1498", "1499"])
    );
    assert!(view.graph(&GraphQuery { node: u32::MAX, ..query }).is_none());
}

#[test]
fn steps_that_overlap_get_rows_of_their_own_and_a_crash_ends_its_session() {
    let w = flow(
        "steps:
          - { id: both, parallel: [{ id: a, agent: Do a }, { id: b, agent: Do b }] }
          - { id: c, agent: Do c }",
        r#"touch "$OUT/$step"; await a; await b; [ $step.$n != c.1 ] || hang"#,
    );
    let running = w.start("").spawn();
    w.wait_for_hang();
    let live = view(&w).timeline(&TimelineQuery::default());
    assert_eq!(each(&live.rows.items[0].spans, "outcome"), json!(["passed", "running"]));
    assert_eq!(each(&live.rows.items[1].spans, "outcome"), json!(["passed"]));
    running.signal(Signal::KILL);
    running.exits(KILLED);
    w.assert_nothing_survives();
    let crashed = view(&w).timeline(&TimelineQuery::default()).sessions.items[0];
    assert!(!crashed.live);

    w.lanework("resume").exits(0);
    let view = view(&w);
    let whole = view.timeline(&TimelineQuery::default());
    let (spans, sessions) = (&whole.rows.items[0].spans, &whole.sessions.items);
    assert_eq!(each(spans, "outcome"), json!(["passed", "interrupted", "passed"]));
    assert_eq!((sessions.len(), sessions[0].end, spans[1].end), (2, crashed.end, crashed.end));
    let later = view.timeline(&TimelineQuery { from: Some(sessions[1].start), to: None });
    assert_eq!((later.rows.total(), each(&later.rows.items[0].spans, "label")), (1, json!(["c"])));
}

#[track_caller]
fn spending(w: &World) -> Spending {
    let (spent, cost) = (view(w).spend(), Usd::new(w.status().cost_usd));
    let sum = |costs: Vec<Cost>| costs.iter().map(|cost| cost.0.usd).sum::<Usd>();
    assert_eq!(sum(spent.parts.iter().map(|it| it.cost).collect()), cost);
    assert_eq!(sum(spent.models.iter().map(|it| it.cost).collect()), cost);
    assert_eq!((spent.cost.0.usd, spent.series.last().unwrap().cost_usd), (cost, cost));
    spent
}

#[test]
fn spend_adds_up_after_a_rollback_and_in_a_fork() {
    let w = flow(
        "steps:
          - { id: a, agent: Do a, model: opus }
          - { id: twice, loop: 2, steps: [{ id: b, agent: Do b, model: haiku }] }",
        "if [ $step = a ]; then spend 0.7; else spend 0.1; fi",
    );
    w.start("").exits(0);
    let spent = spending(&w);
    assert_eq!(
        (each(&spent.parts, "id"), each(&spent.parts, "count")),
        (json!(["a", "b"]), json!([1, 2]))
    );
    assert_eq!(each(&spent.models, "model"), json!(["opus", "haiku"]));

    w.lanework("rollback --to b#0").exits(0);
    w.lanework("resume").exits(0);
    assert_eq!(each(spending(&w).parts, "kind"), json!(["step", "step", "undone"]));
    w.lanework("fork --at a").exits(0);
    let fork = spending(&w);
    assert_eq!(
        (each(fork.parts, "id"), fork.inherited_cost_usd),
        (json!(["b"]), Some(Usd::new(1.0)))
    );
}

#[test]
fn the_cheapest_parts_are_added_together() {
    let steps: String = (0..55).map(|n| format!("\n  - {{ id: s{n}, agent: Do it }}")).collect();
    let w = flow(&format!("steps:{steps}"), "spend 0.01");
    w.start("--sandbox off").exits(0);
    let parts = spending(&w).parts;
    assert_eq!((parts.len(), &*parts[49].label), (50, "6 others"));
}
