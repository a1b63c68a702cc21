//! `report`.

use lanework_testkit::{Value, assert_lacks};

use super::client::Ui;
use super::waiting;
use crate::world;

fn contents(html: &str) -> Value {
    let (_, rest) = html.split_once(r#"<script type="application/json" id="report">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn it_holds_what_the_api_gives_of_every_task_agent_and_log() {
    let w = world();
    w.board(2);
    w.crew("");
    w.commit_all();
    w.work("").exits(0);
    let run = w.status().run;
    w.lanework("report")
        .exits(0)
        .says(&format!("Wrote lanework-{run}.html"))
        .never_says("did not fit");
    let report = contents(&w.project.read(&format!("lanework-{run}.html")));
    let responses = report["responses"].as_object().unwrap();

    let ui = Ui::start(&w);
    for (path, response) in responses {
        assert_eq!(*response, ui.get(path), "{path}");
    }
    for task in ["TASK-1", "TASK-2"] {
        let round = &responses[&format!("/api/runs/{run}/tasks/{task}")]["rounds"]["items"][0];
        let (node, log) = (&round["agents"][1]["node"], round["gates"][0]["log"].as_str().unwrap());
        for path in
            [format!("steps/{node}"), format!("steps/{node}/transcript"), format!("logs/{log}")]
        {
            assert!(responses.contains_key(&format!("/api/runs/{run}/{path}")), "{path}");
        }
    }
}

#[test]
fn what_an_agent_wrote_cannot_leave_its_element() {
    let w = world();
    w.workflow("steps: [{ id: speak, agent: Speak. }]");
    w.stub(r"printf '</script><img src=x onerror=alert(1)><!-- \033]0;title\007 \302\233'");
    w.start("").exits(0);
    let html = w.lanework("report -o -").exits(0).stdout;
    assert_lacks(&html, &["<img", "<!--", "\x1b", "\u{9b}", "app.js", "app.css"]);
    assert!(contents(&html).to_string().contains("</script><img src=x onerror=alert(1)>"));
}

#[test]
fn it_is_written_where_it_is_told() {
    let w = waiting();
    w.lanework("report -o data").exits(0);
    assert!(w.project.has(&format!("data/lanework-{}.html", w.status().run)));
    w.lanework("report --output night.html").exits(0);
    assert_eq!(contents(&w.project.read("night.html"))["run"], w.status().run);
    w.lanework("report -o workflow.yaml/night.html").exits(1).says("workflow.yaml");
}
