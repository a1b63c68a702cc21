//! When a sentinel fires: its `trigger` and `execution`.

use std::collections::BTreeSet;

use super::events::{ANY, check_path, event_type};
use crate::document::{Field, Object, Shape, Value};

pub(super) fn trigger(field: Field) -> Option<()> {
    let variants: &[(_, &[_])] = &[
        ("event", &["on", "conditions"]),
        ("sequence", &["interestFilter", "pattern", "options"]),
    ];
    match field.variant("type", variants)? {
        ("event", trigger) => conditions(&trigger, &watched(&trigger)),
        (_, trigger) => sequence(&trigger),
    }
    Some(())
}

/// The types under `on`. If any is unusable this is `*`, which nothing else can contradict.
fn watched<'a>(object: &Object<'a>) -> Vec<&'a str> {
    let items =
        object.require("on", "[\"tool.result\"]").map(Field::some_items).unwrap_or_default();
    let types: BTreeSet<&str> = items.into_iter().map(|i| event_type(i).unwrap_or(ANY)).collect();
    if types.is_empty() { vec![ANY] } else { types.into_iter().collect() }
}

fn sequence(trigger: &Object) {
    let filter = trigger.require("interestFilter", "{ \"on\": [\"tool.result\"] }");
    let filter = filter.and_then(|filter| filter.object(Shape::loose(&["on"])));
    let of_interest = filter.as_ref().map_or(vec![ANY], watched);
    let steps = trigger.require("pattern", "[{ \"type\": \"tool.result\" }]");
    for step in steps.map(Field::some_items).unwrap_or_default() {
        let Some(step) = step.object(Shape::loose(&["type", "conditions"])) else { continue };
        let kind = step.require("type", "\"tool.result\"").and_then(event_type).unwrap_or(ANY);
        if kind != ANY && !of_interest.iter().any(|watched| [ANY, kind].contains(watched)) {
            let message = format!("`{kind}` is not of interest, so this pattern never matches");
            step.field.warn(message, "add it to `interestFilter.on`");
        }
        conditions(&step, &[kind]);
    }
    if let Some(options) = trigger.read("options", |o| o.object(Shape::loose(&["consecutive"]))) {
        options.read("consecutive", Field::flag);
    }
}

fn conditions(owner: &Object, types: &[&str]) {
    for field in owner.items("conditions") {
        condition(field, types);
    }
}

fn condition(field: Field, types: &[&str]) -> Option<()> {
    const OPERATORS: &[&str] =
        &["equals", "notEquals", "in", "notIn", "contains", "matches", "greaterThan", "lessThan"];
    let condition = field.object(Shape::loose(&["operator", "path", "value"]))?;
    let operator = condition.require("operator", "\"equals\"").and_then(|o| o.word(OPERATORS));
    if let Some(path) = condition.require("path", "\"toolName\"") {
        check_path(path, types);
    }
    let value = condition.require("value", "\"Bash\"")?;
    match (operator?, value.value()) {
        ("equals" | "notEquals", Value::Array(_) | Value::Object(_)) => {
            value.mismatch("one plain value", "use `in` or `notIn` to test against a list")
        }
        ("equals" | "notEquals", _) => Some(()),
        ("in" | "notIn", _) => {
            for item in value.some_items() {
                if !matches!(item.value(), Value::Text(_) | Value::Number(_)) {
                    item.mismatch::<()>("text or a number", "remove it, or use `equals`");
                }
            }
            Some(())
        }
        ("contains" | "matches", _) => value.text().map(drop),
        _ => value.number("a number", |_| true).map(drop),
    }
}

pub(super) fn execution(field: Field) -> Option<()> {
    let variants: &[(_, &[_])] = &[
        ("immediate", &[]),
        ("debounce", &["milliseconds"]),
        ("count", &["threshold"]),
        ("timeWindow", &["milliseconds"]),
    ];
    let (strategy, execution) = field.variant("strategy", variants)?;
    let (key, example, most) = match strategy {
        "debounce" => ("milliseconds", "5000", 300_000),
        "count" => ("threshold", "10", 1000),
        "timeWindow" => ("milliseconds", "60000", 3_600_000),
        _ => return Some(()),
    };
    execution.require(key, example)?.whole(1..=most).map(drop)
}
