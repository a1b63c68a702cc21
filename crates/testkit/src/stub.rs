//! An `exec:` agent made from a few lines of shell.

use std::fs;

use crate::{World, json_lines};

const PRELUDE: &str = r#"#!/bin/sh
calls=${OUT%/*}/calls step=$LANEWORK_STEP role=$LANEWORK_ROLE n=1
case $step in */*) mkdir -p "$calls/${step%/*}" ;; esac
while [ -e "$calls/$step.$n" ]; do n=$((n + 1)); done
prompt=$calls/$step.$n
cat > "$prompt"
note() {
    printf '%s\t%s\t%s\t%s\t%s\t%s\n' "$1" "$(date +%s.%N)" "$step" $n "$role" "$LANEWORK_MODEL" >> "$calls/log"
}
spend() {
    # One write serves both ledgers, so that no kill can come between them.
    [ -e "$prompt.usage" ] || { : >> "$LANEWORK_USAGE"; ln -s "$LANEWORK_USAGE" "$prompt.usage" 2>/dev/null; }
    echo "{\"cost_usd\": $1}" >> "$LANEWORK_USAGE"
}
result() { printf %s "$1" > "$LANEWORK_RESULT"; }
await() { until [ -e "$OUT/$1" ]; do sleep 0.01; done; }
hang() { touch "$OUT/hanging"; sleep 300; }
note start
trap 'note end' EXIT
"#;

/// One call of the stub. Times are seconds since the Unix epoch.
#[derive(Clone, Debug)]
pub struct Call {
    pub step: String,
    pub role: String,
    pub model: String,
    /// All of its standard input.
    pub prompt: String,
    pub started: f64,
    /// `None` if it is running, or was killed.
    pub ended: Option<f64>,
    pub spent: f64,
}

impl World {
    /// Installs the agent `exec:stub`, which logs its call and then runs `body` under `sh` with:
    ///
    /// | Name | Meaning |
    /// |---|---|
    /// | `$step`, `$role` | The step's runtime id and its role |
    /// | `$n` | Which call of that step this is, from 1 |
    /// | `$prompt` | A file that holds the prompt |
    /// | `spend USD` | Reports a cost |
    /// | `result JSON` | Gives the step's result |
    /// | `await NAME` | Waits until `$OUT/NAME` exists |
    /// | `hang` | Falls silent; see [`World::wait_for_hang`] |
    pub fn stub(&self, body: &str) {
        self.root.write("stub.sh", format!("{PRELUDE}{body}\n"));
        // Another process makes the file: one that we had open while another test forked could not be run.
        self.program("install").words("../stub.sh ../bin/stub").exits(0);
    }

    /// Waits until a stub reaches `hang`, once for each time that one does.
    #[track_caller]
    pub fn wait_for_hang(&self) {
        crate::wait_for("the stub to hang", || fs::remove_file(self.out.path("hanging")).is_ok());
    }

    /// In the order that they started.
    pub fn calls(&self) -> Vec<Call> {
        let folder = self.root.sub("calls");
        let read = |name: &str| fs::read_to_string(folder.path(name)).unwrap_or_default();
        let log = read("log");
        let rows: Vec<Vec<&str>> = log.lines().map(|line| line.split('\t').collect()).collect();
        let call = |row: &Vec<&str>| {
            let ["start", started, step, n, role, model] = row[..] else { return None };
            let end = rows.iter().find(|other| other[0] == "end" && other[2..] == row[2..]);
            let usage = json_lines(&read(&format!("{step}.{n}.usage")));
            Some(Call {
                step: step.into(),
                role: role.into(),
                model: model.into(),
                prompt: read(&format!("{step}.{n}")),
                // A signal can end `date` before it has answered.
                started: started.parse().unwrap_or(f64::NAN),
                ended: end.and_then(|end| end[1].parse().ok()),
                spent: usage.iter().map(|line| line["cost_usd"].as_f64().unwrap()).sum(),
            })
        };
        rows.iter().filter_map(call).collect()
    }

    /// Waits until the stub has been called `count` times in all.
    #[track_caller]
    pub fn wait_for_calls(&self, count: usize) {
        crate::wait_for("the stub to be called", || self.calls().len() >= count);
    }

    /// The prompt of each call of one step.
    pub fn prompts(&self, step: &str) -> Vec<String> {
        self.calls().into_iter().filter(|call| call.step == step).map(|call| call.prompt).collect()
    }

    /// What the stub has reported over all its calls, to the cent.
    pub fn spent(&self) -> f64 {
        (self.calls().iter().map(|call| call.spent).sum::<f64>() * 100.0).round() / 100.0
    }

    /// The step of each call.
    pub fn called(&self) -> Vec<String> {
        self.calls().into_iter().map(|call| call.step).collect()
    }
}
