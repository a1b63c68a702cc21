//! The steps that hold others: `loop`, `parallel` and `forEach`.

use super::keys::Kind;
use super::outline::At;
use super::{File, Within, names};
use crate::document::{Field, Object, Value};
use crate::limits::MAX_ITERATIONS;
use crate::template::scan::Form;
use crate::wording::quote;
use crate::{ForEachStep, LoopStep, ParallelStep, StepKind, Until, fields};

const DEFAULT_LIMIT: u32 = 4;
/// Words that MiniJinja reads as something other than a name.
const KEYWORDS: &str = "true false none True False None loop self and or not in is if else";

impl File<'_, '_> {
    pub(super) fn repeat(
        &mut self,
        step: &Object,
        index: usize,
        inner: Within,
    ) -> Option<StepKind> {
        let limit = step.read("loop", |field| {
            if field.as_text().is_none() {
                field.whole(1..=MAX_ITERATIONS)?;
            }
            self.expression(field, At::Start(index), Form::Expression)
        });
        let condition = step.read("until", |field| self.condition(field, At::Until(index)));
        let steps = self.steps(step.require("steps", "[ … ]"), inner);
        Some(StepKind::Loop(LoopStep { until: Until::Holds { limit: limit?, condition }, steps }))
    }

    pub(super) fn parallel(&mut self, step: &Object, inner: Within) -> Option<StepKind> {
        let inner = Within { at_once: Some(Kind::Parallel), ..inner };
        let steps = self.steps(step.get("parallel"), inner);
        self.loader.widest = self.loader.widest.max(u32::try_from(steps.len()).ok()?);
        Some(StepKind::Parallel(ParallelStep { steps, shared: is_shared(step) }))
    }

    pub(super) fn for_each(&mut self, step: &Object, at: At, inner: Within) -> Option<StepKind> {
        let items = step.read("forEach", |field| match field.value() {
            Value::Text(_) | Value::Array(_) => self.expression(field, at, Form::Expression),
            _ => field.mismatch("an expression or a list", "write one such as `[a, b]`"),
        });
        let limit = step.read("limit", fields::agent_count).unwrap_or(DEFAULT_LIMIT);
        self.loader.widest = self.loader.widest.max(limit);
        let (name, shared) = (step.read("as", alias), is_shared(step));
        let at_once = (limit > 1).then_some(Kind::ForEach).or(inner.at_once);
        let steps = self.steps(step.require("steps", "[ … ]"), Within { at_once, ..inner });
        Some(StepKind::ForEach(ForEachStep { items: items?, name, limit, steps, shared }))
    }
}

fn is_shared(step: &Object) -> bool {
    step.read("isolate", Field::flag) == Some(false)
}

fn alias(field: Field) -> Option<String> {
    let name = field.text()?;
    let fix = if !super::is_name(name) || name.contains('-') {
        "use letters, digits and `_`, starting with a letter"
    } else if name != "item" && KEYWORDS.split(' ').chain(names::BUILT_IN).any(|it| it == name) {
        "choose a name that templates do not already use"
    } else {
        return Some(name.to_owned());
    };
    field.reject(format!("{} cannot be the name of an item", quote(name)), fix)
}
