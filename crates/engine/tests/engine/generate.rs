//! Random workflows, and random agents to run them.

use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;
use lanework_workflow::*;

use crate::build::{Tune, agent, dollars, repeat, workflow};
use crate::world::{Cue, Play};

pub struct Generator {
    dice: Rng,
    with_budgets: bool,
    ids: usize,
}

impl Generator {
    pub fn workflow(seed: u64, with_budgets: bool) -> Workflow {
        let mut generator = Generator { dice: Rng::with_seed(seed), with_budgets, ids: 0 };
        let steps = generator.steps(true);
        workflow(generator.pool(&steps, 6.0), steps)
    }

    fn steps(&mut self, may_nest: bool) -> Vec<Step> {
        (0..self.dice.usize(1..=4))
            .map(|_| if may_nest && self.chance(0.4) { self.repeat() } else { self.agent() })
            .collect()
    }

    fn repeat(&mut self) -> Step {
        let until = if self.chance(0.2) {
            Until::ContextExceeded
        } else {
            Until::Iterations(self.dice.u32(1..=4))
        };
        let steps = self.steps(false);
        let budget = self.pool(&steps, 3.0);
        let step = repeat(&self.id(), until, steps).within(budget);
        self.maybe(step, 0.3, |step| step.with(|step| step.archive = vec!["*".into()]))
    }

    fn agent(&mut self) -> Step {
        let (id, retries) = (self.id(), self.dice.u32(1..=3));
        let mut step = agent(&id);
        step = self.maybe(step, 0.6, |step| step.retried(retries));
        step = self.maybe(step, 0.25, Tune::ignored);
        step = self.maybe(step, 0.2, Tune::continuing);
        step = self.maybe(step, 0.4, Tune::rigged);
        step = self.maybe(step, 0.2, |step| step.exhausting(retries));
        step = self.maybe(step, 0.3, Tune::delivering);
        step = self.maybe(step, 0.3, |step| step.with(|step| step.archive = vec!["*".into()]));
        step = self.maybe(step, 0.2, |step| step.with_agent(|agent| agent.checkpointed = vec![id]));
        step.budget = self.budget(0.8);
        step.budget.max_output_tokens = (self.with_budgets && self.chance(0.1)).then_some(200);
        step
    }

    fn pool(&mut self, steps: &[Step], most: f64) -> Budget {
        let mut budget = self.budget(most);
        if budget.max_usd.is_some() && self.chance(0.5) {
            budget.allocation = if self.chance(0.5) {
                Allocation::Proportional
            } else {
                Allocation::ProportionalStrict
            };
            let sharers: Vec<&Step> = steps.iter().filter(|_| self.chance(0.6)).collect();
            budget.shares = sharers
                .into_iter()
                .map(|step| (step.id.clone(), 1.0 / steps.len() as f64))
                .collect();
        }
        budget
    }

    fn budget(&mut self, most: f64) -> Budget {
        if !self.with_budgets {
            return Budget::default();
        }
        let budget = if self.chance(0.5) {
            dollars(0.05 + self.dice.f64() * most)
        } else {
            Budget::default()
        };
        Budget {
            max_time_ms: self.chance(0.2).then(|| self.dice.u64(500..(most * 8000.0) as u64)),
            on_exceeded: self.chance(0.15).then_some(OnExceeded::Fail),
            ..budget
        }
    }

    fn maybe(&mut self, step: Step, chance: f64, change: impl FnOnce(Step) -> Step) -> Step {
        if self.chance(chance) { change(step) } else { step }
    }

    fn chance(&mut self, chance: f64) -> bool {
        self.dice.f64() < chance
    }

    fn id(&mut self) -> String {
        self.ids += 1;
        format!("s{}", self.ids)
    }
}

/// The same cue always gets the same play, so that a run with faults can be compared to one without.
pub fn script(seed: u64, with_background: bool) -> impl Fn(&Cue) -> Play {
    move |cue| {
        let mut hasher = DefaultHasher::new();
        (seed, cue.label, cue.is_rig, cue.failures, cue.extension).hash(&mut hasher);
        let mut dice = Rng::with_seed(hasher.finish());
        let play =
            if dice.f64() < 0.15 { Play::failing(dice.f64() < 0.9) } else { Play::spending(&[]) };
        Play {
            reports: (0..dice.usize(0..4)).map(|_| f64::from(dice.u32(1..20)) / 100.0).collect(),
            fills_context: dice.f64() < 0.2,
            leaves_background: with_background && dice.f64() < 0.3,
            ..play
        }
    }
}
