use lanework_testkit::{ScriptedModel, Terminal, World, codon, json};

tests! { progress_shows_the_step_its_tool_time_and_spend }

fn progress_shows_the_step_its_tool_time_and_spend(w: &mut World) {
    let waits = "until [ -e go ]; do sleep 0.05; done";
    let turns =
        json!([{"shell": waits, "usage": {"input": 95_000, "output": 1000}}, {"text": "Done."}]);
    let _model = ScriptedModel::serve(w, json!([{ "turns": turns }]));
    w.hank([codon("plan", json!({"model": "claude-haiku-4-5"}))]);
    let terminal = Terminal::open(w, "lanework hank.json data");
    terminal.wait_for_line(&["plan · ", "s · $0.10 · ", &format!("Bash {waits}")]);
    w.workspace().write("go", "");
    terminal.wait_for_line(&["[exit 0]"]);
    terminal.wait_for_line(&["Workspace: ", "agentRoot"]);
}
