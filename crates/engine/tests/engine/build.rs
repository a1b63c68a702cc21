//! Short ways to write a workflow.

use lanework_models::Model;
use lanework_types::Usd;
use lanework_workflow::*;

pub fn workflow(budget: Budget, steps: Vec<Step>) -> Workflow {
    Workflow { budget, steps, ..Workflow::default() }
}

pub fn agent(id: &str) -> Step {
    let model = Model {
        written: "m".into(),
        provider: "p".into(),
        id: "m".into(),
        effort: None,
        price: None,
    };
    let agent = AgentStep {
        model,
        prompt: Brief::Prompt(Prompt::Text("Work.".into())),
        system_prompt: None,
        continues: false,
        rig: None,
        checkpointed: vec!["**".into()],
        env: Default::default(),
        outputs: Vec::new(),
        sentinels: Vec::new(),
        exhaust: None,
        auto_compact: false,
        idle_timeout_seconds: 180,
        extras: Default::default(),
    };
    step(id, StepKind::Agent(Box::new(agent)))
}

pub fn repeat(id: &str, until: Until, steps: Vec<Step>) -> Step {
    step(id, StepKind::Loop(LoopStep { until, steps }))
}

fn step(id: &str, kind: StepKind) -> Step {
    let (budget, on_failure) = Default::default();
    Step {
        id: id.into(),
        name: id.into(),
        description: None,
        budget,
        on_failure,
        archive: Vec::new(),
        kind,
        condition: None,
        timeout_ms: None,
    }
}

pub fn dollars(max: f64) -> Budget {
    Budget { max_usd: Some(Usd::new(max)), ..Budget::default() }
}

pub fn shared_out(max: f64, allocation: Allocation, shares: &[(&str, f64)]) -> Budget {
    Budget {
        allocation,
        shares: shares.iter().map(|&(id, share)| (id.into(), share)).collect(),
        ..dollars(max)
    }
}

pub trait Tune: Sized {
    fn with(self, change: impl FnOnce(&mut Step)) -> Step;

    fn with_agent(self, change: impl FnOnce(&mut AgentStep)) -> Step {
        self.with(|step| match &mut step.kind {
            StepKind::Agent(agent) => change(agent),
            _ => panic!("{} is not an agent step", step.id),
        })
    }

    fn within(self, budget: Budget) -> Step {
        self.with(|step| step.budget = budget)
    }

    fn retried(self, max_retries: u32) -> Step {
        self.with(|step| {
            step.on_failure =
                OnFailure::Retry(Retry { max_retries, delay_ms: 1000, max_delay_ms: 3000 })
        })
    }

    fn ignored(self) -> Step {
        self.with(|step| step.on_failure = OnFailure::Ignore)
    }

    fn continuing(self) -> Step {
        self.with_agent(|agent| agent.continues = true)
    }

    fn rigged(self) -> Step {
        self.with_agent(|agent| agent.rig = Some(Vec::new()))
    }

    fn exhausting(self, max_extensions: u32) -> Step {
        self.with_agent(|agent| {
            agent.exhaust = Some(Exhaust { prompt: "More.".into(), max_extensions })
        })
    }

    fn delivering(self) -> Step {
        self.with_agent(|agent| {
            agent.outputs = vec![Output { copy: vec!["*".into()], before: vec!["make".into()] }]
        })
    }
}

impl Tune for Step {
    fn with(mut self, change: impl FnOnce(&mut Step)) -> Step {
        change(&mut self);
        self
    }
}
