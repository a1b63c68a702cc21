//! The flags that a run has no use for, so that none is ignored silently.

use lanework_runtime::{Launch, Runner};
use lanework_workflow::{Overrides, TaskFlags, Workflow};

/// A note for each flag that needs something which the run's workflow does not have.
pub(super) fn by_the_workflow(runner: &Runner) -> Vec<String> {
    let (workflow, Launch { flags, here, data, cwd, .. }) = (runner.workflow(), runner.launch());
    // Its arguments have had notes of their own.
    if flags.is_replay() {
        return Vec::new();
    }
    let agents = || workflow.agent_steps().map(|(_, agent)| agent);
    let has_outputs = agents().any(|agent| !agent.outputs.is_empty());
    // The commands before an output is copied are rig items too.
    let has_rigs = has_outputs || agents().any(|agent| agent.rig.is_some());
    let delivers = has_outputs && runner.output_dir().is_some();
    let given = &flags.overrides;
    let unused = [
        (
            "the data",
            *here && data != cwd && !workflow.names_data(),
            "the workflow works `here`, and does not name `run.data`",
        ),
        ("--output", given.output_dir.is_some() && !has_outputs, "no step has outputFiles"),
        ("--overwrite-output", flags.overwrite_output && !delivers, "no output is copied"),
        ("--ignore-rig-failures", given.ignore_rig_failures && !has_rigs, "no step has a rig"),
        // Text that is given as the data is a file, and counts as copied with no flag.
        ("--copy", flags.copy_data && *here && data.is_dir(), "the workflow works `here`"),
    ];
    let unused = unused.into_iter().filter(|(_, holds, _)| *holds);
    let notes = unused.map(|(flag, _, why)| format!("{flag} has no effect: {why}"));
    inputs(workflow, given).map(str::to_owned).into_iter().chain(notes).collect()
}

pub(super) fn inputs(workflow: &Workflow, given: &Overrides) -> Option<&'static str> {
    let is_unused = workflow.native.is_none() && !given.inputs.is_empty();
    is_unused.then_some("--set has no effect: a hank has no inputs")
}

/// For a plan that is not to be built. Its workflow has a `tasks` step, so loading it warns of none.
pub(super) fn by_a_plan_alone(tasks: &TaskFlags) -> Option<String> {
    let flags = [
        ("--lanes", tasks.lanes.is_some()),
        ("--gate", tasks.gate.is_some()),
        ("--into", tasks.into.is_some()),
        ("--push", tasks.push),
        ("--pr", tasks.pr),
    ];
    let given: Vec<&str> = flags.into_iter().filter(|(_, is)| *is).map(|(flag, _)| flag).collect();
    (!given.is_empty())
        .then(|| format!("without --implement, a plan has no use for {}", given.join(", ")))
}
