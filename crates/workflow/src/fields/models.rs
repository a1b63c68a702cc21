//! Model names, and the `models` lists that add to the catalog.

use std::cell::RefCell;
use std::collections::HashMap;

use lanework_models::{Catalog, Declared, Model, UnknownModel};

use crate::Severity;
use crate::document::{Field, Object, Shape};
use crate::limits::{MAX_DECLARED_MODELS, MAX_MODEL_NAME_BYTES};
use crate::report::{Report, Site};
use crate::wording::quote;

/// A model name that has not been resolved yet.
#[derive(Clone)]
pub(crate) struct Named {
    pub(crate) name: String,
    pub(crate) site: Site,
}

pub(crate) struct Declaration {
    pub(crate) declared: Declared,
    site: Site,
    based_on: Option<Named>,
}

pub(crate) struct Models {
    catalog: Catalog,
    resolved: RefCell<HashMap<String, Result<Model, UnknownModel>>>,
    /// The model that replaces every step's own. The inner `None` is a name already reported.
    forced: Option<Option<Model>>,
}

pub(crate) fn name(field: Field) -> Option<Named> {
    let name = field.non_empty_text()?;
    if name.len() > MAX_MODEL_NAME_BYTES || super::has_control(name) {
        let message = format!("{} cannot be the name of a model", quote(name));
        return field.reject(message, "write a name such as `anthropic/claude-haiku-4-5`");
    }
    Some(Named { name: name.to_owned(), site: field.site })
}

/// Adds the items of a `models` list to `all`. `shape` says what becomes of unknown keys.
pub(crate) fn declare(
    field: Field,
    shape: fn(&'static [&'static str]) -> Shape<'static>,
    all: &mut Vec<Declaration>,
) {
    const COST: &[&str] =
        &["input", "output", "cache_read", "cacheRead", "cache_write", "cacheWrite"];
    for item in field.items() {
        if all.len() == MAX_DECLARED_MODELS {
            let message = format!("more than {MAX_DECLARED_MODELS} models are declared");
            return item.error(message, "declare only the models that you use");
        }
        let errors_before = field.report.error_count();
        let Some(model) = item.object(shape(&["id", "basedOn", "cost"])) else { continue };
        let id = model.require("id", "\"provider/model\"").and_then(name);
        let based_on = model.read("basedOn", name);
        let cost = model.read("cost", |cost| cost.object(shape(COST)));
        let rate = |keys: &[&str]| rate(cost.as_ref()?, keys);
        let mut declared = Declared {
            id: String::new(),
            based_on: based_on.as_ref().map(|base| base.name.clone()),
            input: rate(&["input"]),
            output: rate(&["output"]),
            cache_read: rate(&["cache_read", "cacheRead"]),
            cache_write: rate(&["cache_write", "cacheWrite"]),
        };
        if field.report.error_count() > errors_before {
            // A whole price keeps the one mistake from drawing more reports.
            (declared.input, declared.output) = (Some(0.0), Some(0.0));
        }
        all.extend(id.map(|Named { name: id, site }| Declaration {
            declared: Declared { id, ..declared },
            site,
            based_on,
        }));
    }
}

fn rate(cost: &Object, spellings: &[&str]) -> Option<f64> {
    let mut fields = spellings.iter().filter_map(|key| cost.get(key));
    let first = fields.next()?;
    if let Some(second) = fields.next() {
        let message = format!("{} is another spelling of {}", second.subject(), first.subject());
        second.error(message, "remove one of them");
    }
    first.number("a price of 0 or more, in dollars per million tokens", |rate| rate >= 0.0)
}

/// For a model under a dollar limit.
pub(crate) fn report_unpriced(report: &Report, severity: Severity, site: Site, model: &Model) {
    let message = format!(
        "{} has no known price, so a dollar limit holds only if its agent reports costs",
        quote(&model.written)
    );
    report.add(severity, site, &message, "give its price under `models`");
}

impl Models {
    pub(crate) fn new(report: &Report, all: &[Declaration], forced: Option<&Named>) -> Models {
        let catalog = Catalog::new(all.iter().map(|each| each.declared.clone()).collect());
        let mut models = Models { catalog, resolved: RefCell::default(), forced: None };
        for Declaration { declared, site, based_on } in all {
            if based_on.as_ref().is_some_and(|base| models.resolve(report, base).is_none()) {
                continue;
            }
            let rates =
                [declared.input, declared.output, declared.cache_read, declared.cache_write];
            let unpriced = || models.catalog.resolve(&declared.id).is_ok_and(|m| m.price.is_none());
            if (based_on.is_some() || rates != [None; 4]) && unpriced() {
                let message = format!("{} is left without a whole price", quote(&declared.id));
                let fix = "give `cost.input` and `cost.output`, or base it on a priced model \
                           that is bundled or declared above it";
                report.error(*site, message, fix);
            }
        }
        models.forced = forced.map(|named| models.resolve(report, named));
        models
    }

    pub(crate) fn resolve(&self, report: &Report, named: &Named) -> Option<Model> {
        // Finding a suggestion is slow, and past this point nobody would see it.
        if report.is_full() {
            return None;
        }
        let mut resolved = self.resolved.borrow_mut();
        let name = &named.name;
        match resolved.entry(name.clone()).or_insert_with(|| self.catalog.resolve(name)) {
            Ok(model) => Some(model.clone()),
            Err(unknown) => {
                let fix = match &unknown.suggestion {
                    Some(near) => format!("did you mean {}?", quote(near)),
                    None if name.contains('/') && !name.starts_with("pi/") => {
                        "declare it under `models`, or put `pi/` before it for a provider of your own".into()
                    }
                    None => {
                        "write it as `provider/model`, and declare a new one under `models`".into()
                    }
                };
                report.error(named.site, format!("unknown model {}", quote(name)), fix);
                None
            }
        }
    }

    /// The model that replaces every step's own, or if there is none, the one that is `named`.
    pub(crate) fn resolve_unless_forced(&self, report: &Report, named: &Named) -> Option<Model> {
        self.forced.clone().unwrap_or_else(|| self.resolve(report, named))
    }

    /// The model that `step` runs on. Under an override its own may be missing or unknown.
    pub(crate) fn of_step(&self, step: &Object) -> Option<Model> {
        match &self.forced {
            Some(forced) => forced.clone(),
            None => self.resolve(step.field.report, &name(step.require("model", "\"haiku\"")?)?),
        }
    }
}
