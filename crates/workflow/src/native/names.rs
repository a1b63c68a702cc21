//! Checks the names in a file's templates, once all of its steps are known.

use std::ops::Range;

use serde_json::Value;

use super::keys::{EVERY_STEP_GIVES, Kind};
use super::outline::{At, Node, Problem, access};
use super::texts::Scanned;
use super::{File, TASK_FIELDS};
use crate::Severity;
use crate::template::scan::{Mention, Part};
use crate::wording::{nearest, quote, suggest};

const RUN_FIELDS: [&str; 4] = ["attended", "id", "data", "cost_usd"];
/// Beyond this many, a list of what could be written is no help.
const MAX_LISTED: usize = 12;

pub(super) const BUILT_IN: [&str; 8] =
    ["inputs", "steps", "run", "iteration", "previous", "item", "index", "result"];

pub(super) fn check(file: &File, text: &Scanned) {
    let mut checker = Checker { file, text, hyphenated: 0..0 };
    for mention in &text.mentions {
        // What follows the `-` in `steps.a-b` is no name of its own.
        if !checker.hyphenated.contains(&mention.span.start) && !file.loader.report.is_full() {
            checker.mention(mention);
        }
    }
}

/// The nearest of `known`, or else all of them if they are few.
pub(super) fn choose(written: &str, known: &[&str], otherwise: &str) -> String {
    if (1..=MAX_LISTED).contains(&known.len()) {
        return suggest(written, known.iter().copied());
    }
    nearest(written, known.iter().copied())
        .map_or(otherwise.to_owned(), |near| format!("did you mean {}?", quote(near)))
}

struct Checker<'k, 'l, 'c> {
    file: &'k File<'l, 'c>,
    text: &'k Scanned,
    hyphenated: Range<usize>,
}

impl<'k> Checker<'k, '_, '_> {
    fn error(&self, span: &Range<usize>, (message, fix): Problem) {
        let report = self.file.loader.report;
        report.error(self.text.origin.site(report, span), message, fix);
    }

    fn mention(&mut self, mention: &'k Mention) {
        let (outline, at) = (&self.file.outline, self.text.at);
        let name = mention.name.as_str();
        let in_scope = self.names();
        if !in_scope.contains(&name) {
            return self.error(&mention.span, self.unknown_name(name, &in_scope));
        }
        match (name, at) {
            ("inputs", _) => self.input(&mention.path),
            ("run", _) => _ = self.field("`run`", &RUN_FIELDS, &mention.path),
            ("steps", _) => self.step(mention, |target| outline.hides(target, at)),
            ("previous", _) if mention.path.is_empty() && mention.is_tested => {}
            ("previous", _) => self.step(mention, |target| {
                outline.hides_previous(target, outline.nearest(at, Kind::Loop)?)
            }),
            ("result", At::Result(step)) => self.result(&outline.nodes[step], &mention.path),
            ("task", At::Task(_)) => _ = self.field("`task`", &TASK_FIELDS, &mention.path),
            _ => {}
        }
    }

    fn names(&self) -> Vec<&'k str> {
        let (outline, at) = (&self.file.outline, self.text.at);
        let mut names = vec!["inputs", "run"];
        if !matches!(at, At::Input(_)) {
            names.push("steps");
        }
        if outline.nearest(at, Kind::Loop).is_some() {
            names.extend(["iteration", "previous"]);
        }
        if outline.nearest(at, Kind::ForEach).is_some() {
            names.extend(["item", "index"]);
        }
        if matches!(at, At::Result(_)) {
            names.push("result");
        }
        if matches!(at, At::Task(_)) {
            names.push("task");
        }
        let around = outline.around(at).into_iter();
        names.extend(around.filter_map(|outer| outline.nodes[outer].alias.as_deref()));
        names
    }

    fn unknown_name(&self, name: &str, in_scope: &[&str]) -> Problem {
        let meant = |root| format!("did you mean {}?", quote(&access(root, name)));
        let fix = match name {
            "steps" => "an input's default sees only earlier `inputs`".to_owned(),
            "iteration" | "previous" => "use it only inside a `loop` of this file".to_owned(),
            "item" | "index" => "use it only inside a `forEach` of this file".to_owned(),
            "result" => "outside `expect`, write `steps.ID.result`".to_owned(),
            "null" => "write `none`".to_owned(),
            _ if self.file.inputs.position(name).is_some() => meant("inputs"),
            _ if self.file.outline.has(name) => meant("steps"),
            "task" => "use it only in the prompt of a role in a `tasks` step".to_owned(),
            _ => choose(name, in_scope, "use `inputs`, `steps` or `run`"),
        };
        (format!("unknown name {}", quote(name)), fix)
    }

    /// The key of `part`, taking in any `-` after it that MiniJinja would read as a subtraction.
    /// Gives `None` once that mistake is reported.
    fn key(
        &mut self,
        root: &str,
        part: &'k Part,
        is_known: impl Fn(&str) -> bool,
    ) -> Option<&'k str> {
        let key = part.key.as_deref()?;
        let rest = self.text.origin.source().get(part.span.start..)?;
        let whole = rest.split(|c| !super::is_name_char(c)).next()?.trim_end_matches('-');
        if whole.len() <= key.len() || (is_known(key) && !is_known(whole)) {
            return Some(key);
        }
        self.hyphenated = part.span.start..part.span.start + whole.len();
        if !is_known(whole) {
            return Some(whole);
        }
        let message = format!("the `-` in {} is read as a subtraction", quote(whole));
        self.error(&self.hyphenated, (message, format!("write {}", quote(&access(root, whole)))));
        None
    }

    fn input(&mut self, path: &'k [Part]) {
        let inputs = &self.file.inputs;
        let Some(part) = path.first() else { return };
        let Some(name) = self.key("inputs", part, |it| inputs.position(it).is_some()) else {
            return;
        };
        match (inputs.position(name), self.text.at) {
            (None, _) if !inputs.is_partial => self.error(&part.span, inputs.unknown(name)),
            (Some(position), At::Input(own)) if position >= own => {
                let message = format!("the input {} has no value yet", quote(name));
                self.error(&part.span, (message, "use only inputs declared above".to_owned()));
            }
            _ => {}
        }
    }

    fn step(&mut self, mention: &'k Mention, hides: impl Fn(usize) -> Option<Problem>) {
        let (outline, root) = (&self.file.outline, &mention.name);
        let Some((part, rest)) = mention.path.split_first().filter(|(it, _)| it.key.is_some())
        else {
            let message = format!("`{root}` must be followed by the id of a step");
            let fix = format!("write `{root}.ID` or `{root}['ID']`");
            return self.error(&mention.span, (message, fix));
        };
        let Some(id) = self.key(root, part, |id| outline.has(id)) else { return };
        match outline.find(id).map(|target| (target, hides(target))) {
            Err(Some(problem)) | Ok((_, Some(problem))) => self.error(&part.span, problem),
            Ok((target, None)) => self.step_field(&outline.nodes[target], rest),
            Err(None) => {}
        }
    }

    fn step_field(&mut self, node: &Node, path: &'k [Part]) {
        let Some(kind) = node.kind.filter(|&kind| kind != Kind::Use || node.outputs.is_some())
        else {
            return;
        };
        let outputs: Vec<&str> = node.outputs.iter().flatten().map(String::as_str).collect();
        let fields = [kind.gives(), &outputs, EVERY_STEP_GIVES].concat();
        let owner = format!("the `{}` step {}", kind.word(), quote(&node.id));
        match (kind, self.field(&owner, &fields, path), path) {
            (Kind::Agent, Some("result"), [part, ..]) if node.result.is_none() => {
                let message = format!("{} has no `result` schema", quote(&node.id));
                self.error(&part.span, (message, "give it one, or read its `text`".to_owned()));
            }
            (Kind::Agent, Some("result"), [_, rest @ ..]) => self.result(node, rest),
            (Kind::Use, Some("outputs"), [_, rest @ ..]) => {
                self.field(&format!("`outputs` of {}", quote(&node.id)), &outputs, rest);
            }
            _ => {}
        }
    }

    /// The first key of `path`, if it is among `known`.
    fn field(&mut self, owner: &str, known: &[&str], path: &'k [Part]) -> Option<&'k str> {
        let part = path.first()?;
        let key = self.key("…", part, |key| known.contains(&key))?;
        if known.contains(&key) {
            return Some(key);
        }
        let message = format!("{owner} has no field {}", quote(key));
        self.error(&part.span, (message, choose(key, known, "name a field that it has")));
        None
    }

    fn result(&mut self, node: &Node, path: &'k [Part]) {
        let Some(mut schema) = node.result.as_ref() else { return };
        for part in path {
            let properties = schema.get("properties").and_then(Value::as_object);
            let inner = match (properties, &part.key) {
                (_, None) => schema.get("items").filter(|_| schema.get("prefixItems").is_none()),
                (None, _) => None,
                (Some(properties), _) => {
                    let key = self.key("…", part, |key| properties.contains_key(key));
                    let Some(key) = key else { return };
                    let report = self.file.loader.report;
                    if let Some(severity) = lacks(schema, key).filter(|&it| report.keeps(it)) {
                        let known: Vec<&str> = properties.keys().map(String::as_str).collect();
                        let (id, name) = (quote(&node.id), quote(key));
                        let message = format!("the result of {id} declares no field {name} here");
                        let fix = choose(key, &known, "add it to the schema's `properties`");
                        let site = self.text.origin.site(report, &part.span);
                        report.add(severity, site, &message, &fix);
                    }
                    properties.get(key)
                }
            };
            let Some(inner) = inner else { return };
            schema = inner;
        }
    }
}

/// How wrong it is to read `key`, if `schema` plainly does not declare it.
fn lacks(schema: &Value, key: &str) -> Option<Severity> {
    const MAY_DECLARE_MORE: [&str; 7] =
        ["$ref", "allOf", "anyOf", "oneOf", "if", "patternProperties", "dependentSchemas"];
    let required = schema.get("required").and_then(Value::as_array);
    if schema.get("properties")?.get(key).is_some()
        || required.is_some_and(|names| names.iter().any(|name| name == key))
        || MAY_DECLARE_MORE.iter().any(|keyword| schema.get(keyword).is_some())
    {
        return None;
    }
    let is_closed = schema.get("additionalProperties") == Some(&Value::Bool(false));
    Some(if is_closed { Severity::Error } else { Severity::Warning })
}
