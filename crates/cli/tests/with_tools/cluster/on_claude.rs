//! The real Claude Code on a worker, for a coordinator that has neither it nor a key.

use lanework_testkit::{DUMMY_KEY, ScriptedModel, World, assert_has};

use super::{assert_each_landed_once, board, ready};

tests! { a_worker_pays_with_its_own_key_and_resumes_its_conversation }

fn a_worker_pays_with_its_own_key_and_resumes_its_conversation(w: &mut World) {
    let temporal = board(w, 2, "");
    let run = w.lanework("work --max-cost 10").words(&temporal.flags());
    let model = ScriptedModel::serve(w, crate::work::on_claude::rules());
    let _worker = ready(temporal.worker(w, "one", 2));
    run.exits(0).says("claude on workers").says("It is a draft");
    assert_each_landed_once(w, 2);
    assert_eq!(w.git("show HEAD:TASK-1.txt HEAD:TASK-2.txt"), "draft\nmended\nsound\n");
    let repair =
        model.bodies().into_iter().find(|body| body.contains("Go on with TASK-1")).unwrap();
    assert_has(&repair, &["echo draft >> TASK-1.txt", "A reader is misled"]);
    let status = w.status();
    assert!(status.cost_usd > 0.0);
    assert!(!status.directory.sub(".lanework/calls").files_with("PRIVATE musing").is_empty());
    assert_eq!(w.state.files_with(DUMMY_KEY), [""; 0]);
}
