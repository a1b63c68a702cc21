//! What is said as a session opens: which run this is, who pays, and what limits it.

use console::style;
use lanework_engine::State;
use lanework_runtime::{Briefing, Flags, Launch, Sandbox};
use lanework_types::text;

use super::{duration, path, preview, safe};

pub struct Opening {
    briefing: Briefing,
    run: String,
    flags: Flags,
}

impl Opening {
    pub fn new(briefing: Briefing, launch: &Launch) -> Opening {
        Opening { briefing, run: launch.run.clone(), flags: launch.flags.clone() }
    }

    pub fn is_rehearsal(&self) -> bool {
        self.flags.is_rehearsal()
    }

    pub fn shows_costs(&self) -> bool {
        self.briefing.settings.show_costs
    }

    /// `state` is that of the session's start, with any crashed call's spend recovered.
    pub fn render(&self, state: &State) -> String {
        let Briefing { resumed, agent, notes, shifts, .. } = &self.briefing;
        let verb = match (resumed, self.is_rehearsal()) {
            _ if self.flags.is_replay() => "Replaying",
            (false, false) => "Running",
            (false, true) => "Rehearsing",
            (true, false) => "Resuming",
            (true, true) => "Resuming the rehearsal of",
        };
        let title = style(format!("{verb} {}", safe(&state.workflow().name))).bold();
        let mut lines = vec![
            format!("{title} (run {})", self.run),
            format!("  agent:  {}", safe(&agent.summary)),
        ];
        lines.push(format!("  budget: {}", budget(state, *resumed)));
        let flags = as_typed(&self.flags);
        if *resumed && !flags.is_empty() {
            lines.push(format!("  flags:  {}", safe(&flags.join(" "))));
        }
        // The user may be on another branch by now.
        let under_way = state.shifts().filter(|(_, shift)| !shift.begun.is_empty()).last();
        lines.extend(under_way.map(|(_, it)| format!("  target: {}", safe(&it.terms.target))));
        lines.extend(
            agent
                .warnings
                .iter()
                .chain(notes)
                .map(|note| format!("  {}   {}", style("note:").yellow(), safe(note))),
        );
        let shifts: String = shifts.iter().map(|shift| preview::shift(shift, false)).collect();
        lines.join("\n") + "\n" + &shifts
    }
}

fn budget(state: &State, resumed: bool) -> String {
    let (budget, left) = (&state.workflow().budget, state.left(state.root()));
    let of = |left: String, whole: String| {
        if resumed { format!("{left} left of {whole}") } else { whole }
    };
    let dollars = match left.usd.zip(budget.max_usd) {
        Some((left, whole)) => of(left.to_string(), whole.to_string()),
        None if resumed => {
            format!("{} spent, with no cap (--max-cost sets one)", state.spend(state.root()))
        }
        None => "no cap on spend (--max-cost sets one)".to_owned(),
    };
    let time = left
        .time_ms
        .zip(budget.max_time_ms)
        .map(|(left, whole)| of(duration(left), duration(whole)));
    [dollars].into_iter().chain(time).collect::<Vec<_>>().join("; ")
}

fn as_typed(flags: &Flags) -> Vec<String> {
    let overrides = &flags.overrides;
    let switch = |on: bool, name: &str| on.then(|| name.to_owned());
    let typed = [
        flags.agent.as_ref().map(|agent| match agent {
            lanework_agents::Choice::Rehearse(script) => format!("--rehearse {}", path(script)),
            _ => format!("--agent {agent}"),
        }),
        overrides.model.as_ref().map(|model| format!("--model {model}")),
        overrides.max_agents.map(|most| format!("--max-agents {most}")),
        overrides.max_usd.map(|usd| format!("--max-cost {}", usd.dollars())),
        overrides.max_time_ms.map(|ms| format!("--max-time {}", ms as f64 / 1e3)),
        overrides.idle_timeout_seconds.map(|seconds| format!("--shim-idle-timeout {seconds}")),
        overrides.output_dir.as_ref().map(|dir| format!("--output {}", path(dir))),
        // It may hold a password.
        flags.anthropic_base_url.as_ref().map(|_| "--anthropic-base-url …".to_owned()),
        switch(flags.sandbox == Some(Sandbox::Off), "--sandbox off"),
        switch(flags.sandbox == Some(Sandbox::Require), "--sandbox require"),
        switch(flags.overwrite_output, "--overwrite-output"),
        switch(overrides.ignore_rig_failures, "--ignore-rig-failures"),
        overrides.tasks.lanes.map(|lanes| format!("--lanes {lanes}")),
        overrides.tasks.gate.as_ref().map(|gate| format!("--gate '{}'", text::one_line(gate, 100))),
        overrides.tasks.into.as_ref().map(|branch| format!("--into {branch}")),
        switch(overrides.tasks.push, "--push"),
        switch(overrides.tasks.pr, "--pr"),
        switch(flags.copy_data, "--copy"),
        switch(flags.unattended, "--unattended"),
    ];
    let inputs = overrides.inputs.iter().map(|(name, value)| match text::one_line(value, 60) {
        words if words.contains(' ') => format!("--set {name}='{words}'"),
        word => format!("--set {name}={word}"),
    });
    let roles = overrides.role_models.iter().map(|(role, model)| format!("--{role} {model}"));
    typed.into_iter().flatten().chain(roles).chain(inputs).collect()
}
