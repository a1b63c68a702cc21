//! Which events a sentinel is about.

use std::collections::VecDeque;

use serde_json::Value;

use crate::config::{Condition, Operator, PatternStep, Trigger};
use crate::{Batch, Event, script};

/// How far back a sequence looks.
const MAX_HISTORY: usize = 1000;

impl Trigger {
    pub fn is_of_interest(&self, event: &Value) -> bool {
        let types = match self {
            Trigger::Event { on, .. } => on,
            Trigger::Sequence { interest_filter, .. } => &interest_filter.on,
        };
        types.iter().any(|kind| is_of_type(event, kind))
    }
}

pub(crate) struct Matcher {
    trigger: Trigger,
    /// The events since a sequence last matched, each with the steps of the pattern that it fits.
    history: VecDeque<(Event, Vec<bool>)>,
}

impl Matcher {
    pub fn new(trigger: Trigger) -> Matcher {
        Matcher { trigger, history: VecDeque::new() }
    }

    /// The events of the match that this event of interest completes, if any.
    pub async fn offer(&mut self, event: Event) -> Result<Batch, String> {
        let (pattern, options) = match &self.trigger {
            Trigger::Event { conditions, .. } => {
                return Ok(Vec::from_iter(all_hold(conditions, &event).await?.then_some(event)));
            }
            Trigger::Sequence { pattern, options, .. } => (pattern, options),
        };
        let mut fits = Vec::new();
        for PatternStep { kind, conditions } in pattern {
            fits.push(is_of_type(&event, kind) && all_hold(conditions, &event).await?);
        }
        if self.history.len() == MAX_HISTORY {
            self.history.pop_front();
        }
        self.history.push_back((event, fits));
        let from = match options.consecutive {
            Some(false) => 0,
            _ => self.history.len().saturating_sub(pattern.len()),
        };
        let mut rest = self.history.range(from..);
        let found: Option<Batch> = (0..pattern.len())
            .map(|step| rest.find(|(_, fits)| fits[step]).map(|(event, _)| event.clone()))
            .collect();
        if found.is_some() {
            self.history.clear();
        }
        Ok(found.unwrap_or_default())
    }
}

fn is_of_type(event: &Value, kind: &str) -> bool {
    kind == "*" || event["type"] == kind
}

async fn all_hold(conditions: &[Condition], event: &Value) -> Result<bool, String> {
    for condition in conditions {
        if !holds(condition, &event["data"]).await? {
            return Ok(false);
        }
    }
    Ok(true)
}

async fn holds(condition: &Condition, data: &Value) -> Result<bool, String> {
    let Condition { operator, path, value: wanted } = condition;
    let Some(found) = look_up(data, path) else { return Ok(false) };
    let has = |list: &Value, item| list.as_array().into_iter().flatten().any(|it| same(it, item));
    let (texts, numbers) =
        (found.as_str().zip(wanted.as_str()), found.as_f64().zip(wanted.as_f64()));
    Ok(match operator {
        Operator::Equals => same(found, wanted),
        Operator::NotEquals => !same(found, wanted),
        Operator::In => has(wanted, found),
        Operator::NotIn => !has(wanted, found),
        Operator::Contains => {
            texts.is_some_and(|(all, part)| all.contains(part)) || has(found, wanted)
        }
        Operator::GreaterThan => numbers.is_some_and(|(found, wanted)| found > wanted),
        Operator::LessThan => numbers.is_some_and(|(found, wanted)| found < wanted),
        Operator::Matches => match texts {
            Some((text, pattern)) => script::matches(pattern, text)
                .await
                .map_err(|why| format!("its `matches` on `{path}` failed: {why}"))?,
            None => false,
        },
    })
}

fn look_up<'a>(data: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(data, |value, key| match value {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        _ => value.get(key),
    })
}

/// JavaScript has one kind of number.
fn same(one: &Value, other: &Value) -> bool {
    one.as_f64().zip(other.as_f64()).map_or_else(|| one == other, |(one, other)| one == other)
}
