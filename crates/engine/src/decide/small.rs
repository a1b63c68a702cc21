//! Steps that the engine carries out itself: `ask`, `value` and `stop`.

use lanework_types::{Failure, FailureKind};
use lanework_workflow::template::Expression;
use lanework_workflow::{AskStep, Step, StopAs, StopStep};
use serde_json::json;

use super::ending::retry_wait_ms;
use super::{Plan, STOPPED, broken};
use crate::scope::Names;
use crate::{Event, Node, Outcome, Question};

impl Plan<'_> {
    pub(super) fn advance_ask(&mut self, node: &Node, step: &Step, ask: &AskStep) {
        let state = self.state;
        let Some(asking) = &node.work.asking else {
            if !self.admits_work() || self.awaits_retry(node) {
                return;
            }
            return match state.render(node, &ask.text) {
                Ok(text) => {
                    let question = Question {
                        text,
                        choices: ask.choices.clone(),
                        default: ask.default.clone(),
                    };
                    self.record(Event::Asked { node: node.id, question });
                }
                Err(error) => self.fail(node, step, broken("question", &error), None),
            };
        };
        let due_ms = step.timeout_ms.map(|wait| asking.since.clock_ms.saturating_add(wait));
        let is_overdue = due_ms.is_some_and(|due| state.now.clock_ms >= due);
        let timeout = state.out_of_time(node).filter(|exceeded| exceeded.is_timeout());
        match &asking.question.default {
            _ if (asking.answer.is_some() || is_overdue) && !self.takes_a_turn(node) => {}
            _ if asking.answer.is_some() => self.succeed(node, step, None),
            _ if state.conclusion.is_some() => self.skip(node, STOPPED),
            Some(default) if is_overdue || !state.session.attended => {
                self.record(Event::Answered {
                    node: node.id,
                    answer: default.clone(),
                    by_default: true,
                });
            }
            _ if is_overdue => {
                let failure = Failure::retriable(FailureKind::Timeout, "nobody answered in time");
                match retry_wait_ms(node, step, &failure, None) {
                    Some(in_ms) => self.record(Event::RetryScheduled { node: node.id, in_ms }),
                    None => self.fail(node, step, failure, None),
                }
            }
            _ if let Some(timeout) = timeout => {
                self.fail(
                    node,
                    step,
                    Failure::retriable(FailureKind::Timeout, state.describe(&timeout)),
                    Some(timeout),
                );
            }
            // Its own timeout is worth staying up for.
            _ if self.admits_new_work() => {
                due_ms.into_iter().for_each(|due| self.wake_at(due));
                self.wake_for_outer_limits(node);
            }
            _ => {}
        }
    }

    /// The limits around an open question matter only if the session is staying up anyway.
    pub(super) fn wake_for_outer_limits(&mut self, node: &Node) {
        let state = self.state;
        if state.session.waits && self.admits_new_work() {
            let due_ms = state.deadline_ms(node).filter(|&due| due > state.now.clock_ms);
            due_ms.into_iter().for_each(|due| self.wake_at(due));
        }
    }

    pub(super) fn advance_value(&mut self, node: &Node, step: &Step, expression: &Expression) {
        let state = self.state;
        if node.gave.is_some() {
            return self.succeed(node, step, None);
        }
        match expression.evaluate(state.context(state.scope(node), &expression.uses, Names::new()))
        {
            Ok(value) => {
                self.record(Event::Gave { node: node.id, value: json!({ "value": value }) })
            }
            Err(error) => self.fail(node, step, broken("`value`", &error), None),
        }
    }

    pub(super) fn advance_stop(&mut self, node: &Node, step: &Step, stop: &StopStep) {
        match (self.state.render(node, &stop.message), stop.stop) {
            (Err(error), _) => self.fail(node, step, broken("message", &error), None),
            (Ok(message), StopAs::Failed) => self.fail(
                node,
                step,
                Failure::fatal(FailureKind::Workflow, message.trim_end()),
                None,
            ),
            (Ok(message), StopAs::Done | StopAs::Person) => {
                self.record(Event::Concluded {
                    node: node.id,
                    done: stop.stop == StopAs::Done,
                    message: message.trim_end().into(),
                });
                self.end(node, Outcome::Done, None);
            }
        }
    }
}
