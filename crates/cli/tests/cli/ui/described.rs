//! The OpenAPI document, against what is served.

use std::path::Path;

use lanework_testkit::{Value, json};

use super::client::Ui;
use crate::world;

#[test]
fn the_stored_document_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../schemas/openapi.json");
    let printed = world().lanework("ui --openapi").exits(0).stdout;
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(&path, &printed).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == printed,
        "run this test with UPDATE_SCHEMA=1"
    );
}

#[test]
fn every_response_about_a_board_fits_its_schema() {
    let w = world();
    w.board(2);
    w.gate("echo gated");
    w.crew("");
    w.commit_all();
    w.work("--max-cost 50").exits(0);
    let ui = Ui::start(&w);
    let (document, run) = (ui.get("/api/openapi.json"), w.status().run);
    let round = &ui.get(&format!("/api/runs/{run}/tasks/TASK-1"))["rounds"]["items"][0];
    let (node, log) =
        (round["agents"][0]["node"].to_string(), round["gates"][0]["log"].as_str().unwrap());

    let mut checked = 0;
    for (pattern, methods) in document["paths"].as_object().unwrap() {
        let mut schema =
            methods["get"]["responses"]["200"]["content"]["application/json"]["schema"].clone();
        if schema.is_null() {
            continue;
        }
        schema["components"] = document["components"].clone();
        let validator = jsonschema::draft202012::new(&schema).unwrap();
        let path =
            pattern.replace("{run}", &run).replace("{task}", "TASK-1").replace("{node}", &node);
        let response = ui.get(&path.replace("{log}", log));
        let faults: Vec<String> = validator
            .iter_errors(&response)
            .map(|it| format!("{}: {it}", it.instance_path()))
            .collect();
        assert!(faults.is_empty(), "{pattern}: {faults:#?}");
        assert!(!validator.is_valid(&json!({})), "{pattern} promises nothing");
        checked += 1;
    }
    assert_eq!(checked, 14);
    assert_eq!(ui.get(&format!("/api/runs/{run}/logs/{log}"))["text"], Value::from("gated\n"));
}
