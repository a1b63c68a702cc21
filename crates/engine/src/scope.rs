//! What templates see. A *scope* is the node whose inside a template is read from: for a step's own
//! templates, the step's parent.

use lanework_workflow::template::{Template, TemplateError, Value};
use lanework_workflow::{Argument, SpecStep, Step, StepKind, Until};

use crate::{LoopEnd, Node, NodeKind, Outcome, State};

pub(crate) type Names = Vec<(String, Value)>;

impl State {
    /// Renders one of the templates of `node`'s step.
    pub fn render(&self, node: &Node, template: &Template) -> Result<String, TemplateError> {
        template.render(self.names(node, &template.uses))
    }

    /// What one of the templates or expressions of `node`'s step sees, if it names the steps in `uses`.
    pub fn names(&self, node: &Node, uses: &[String]) -> Value {
        self.context(self.scope(node), uses, Names::new())
    }

    pub(crate) fn scope<'a>(&'a self, node: &'a Node) -> &'a Node {
        self.parent(node).unwrap_or(node)
    }

    pub(crate) fn evaluate(
        &self,
        scope: &Node,
        argument: &Argument,
        more: Names,
    ) -> Result<serde_json::Value, TemplateError> {
        argument.evaluate(|uses| self.context(scope, uses, more))
    }

    /// Only the steps in `uses` are looked up, so this costs the same however long the run is.
    pub(crate) fn context(&self, scope: &Node, uses: &[String], more: Names) -> Value {
        let run = [
            ("attended", Value::from(self.session.attended)),
            ("id", Value::from(self.session.run.as_str())),
            ("data", Value::from(self.session.data.to_string_lossy())),
            ("cost_usd", Value::from(self.root().usd().dollars())),
        ];
        let steps = self.look_up(uses, |path| self.latest_at(scope, path));
        let mut names: Names = vec![
            ("run".into(), Value::from_pairs(run)),
            ("steps".into(), Value::from_pairs(steps)),
        ];

        let is_workflow = |node: &Node| {
            matches!(self.step(node).map(|step| &step.kind), Some(StepKind::Use(_)))
                || node.parent.is_none()
        };
        let rounds: Vec<&Node> =
            self.lineage(scope).take_while(|node| !is_workflow(node)).collect();
        let inputs =
            self.lineage(scope).find(|node| is_workflow(node)).and_then(|node| node.bound.clone());
        names.extend(inputs.map(|inputs| ("inputs".into(), inputs)));
        // Outermost first, so that the names of inner rounds win.
        rounds
            .into_iter()
            .rev()
            .for_each(|round| names.extend(self.round_names(round, uses, scope)));
        names.extend(more);
        Value::from_pairs(names)
    }

    /// The latest finished run of the step `id`, as `scope` sees it.
    pub(crate) fn latest<'a>(&'a self, scope: &'a Node, id: &str) -> Option<&'a Node> {
        self.latest_at(scope, self.step_paths.get(id)?)
    }

    /// A used workflow sees nothing of the earlier times that it was used.
    fn latest_at<'a>(&'a self, scope: &'a Node, path: &[usize]) -> Option<&'a Node> {
        let used = self.lineage(scope).find_map(|node| match self.step(node)? {
            step @ Step { kind: StepKind::Use(_), .. } => Some((node, step)),
            _ => None,
        });
        let Some((node, step)) = used else {
            return self.descend(self.root(), &self.workflow.steps, path, scope);
        };
        self.descend(
            node,
            step.children(),
            path.strip_prefix(&self.step_paths.get(&step.id)?[..])?,
            scope,
        )
    }

    /// What a `forEach` gives: for each item, the steps that ran for it.
    pub(crate) fn gather_items(&self, node: &Node) -> Option<Value> {
        let step = self.step(node).filter(|step| matches!(step.kind, StepKind::ForEach(_)))?;
        let (depth, items) = (self.step_paths.get(&step.id)?.len(), node.bound.as_ref()?);
        let mut inside = Vec::new();
        visible_ids(step.children(), &mut inside);
        let each = node.children.iter().enumerate().map(|(index, &round)| {
            let round = self.node(round);
            let steps = self.look_up(&inside, |path| {
                self.descend(round, step.children(), path.get(depth..)?, round)
            });
            Value::from_pairs(
                [("item".to_owned(), items.get_item_by_index(index).unwrap_or_default())]
                    .into_iter()
                    .chain(steps),
            )
        });
        Some(Value::from_pairs([("each", Value::from(each.collect::<Vec<_>>()))]))
    }

    fn round_names(&self, round: &Node, uses: &[String], scope: &Node) -> Names {
        let (NodeKind::Round(index), Some(owner)) = (&round.kind, self.parent(round)) else {
            return Names::new();
        };
        let Some(step) = self.step(owner) else { return Names::new() };
        if let StepKind::ForEach(each) = &step.kind {
            let item = owner
                .bound
                .as_ref()
                .and_then(|items| items.get_item_by_index(*index).ok())
                .unwrap_or_default();
            let aliases = ["item".to_owned()].into_iter().chain(each.name.clone());
            return aliases
                .map(|name| (name, item.clone()))
                .chain([("index".into(), Value::from(*index))])
                .collect();
        }
        let previous = index.checked_sub(1).map_or(Value::from(()), |before| {
            let (round, outer) = (self.node(owner.children[before]), self.step_paths.get(&step.id));
            let steps = self.look_up(uses, |path| {
                self.descend(round, step.children(), path.strip_prefix(&outer?[..])?, scope)
            });
            // With this in it, `if previous` holds even where no step is named.
            Value::from_pairs(
                [("iteration".to_owned(), Value::from(before))].into_iter().chain(steps),
            )
        });
        vec![("iteration".into(), Value::from(*index)), ("previous".into(), previous)]
    }

    /// Each of `ids` by its local name, with the fields of the run that `find` gives for its path.
    fn look_up<'a>(&'a self, ids: &[String], find: impl Fn(&[usize]) -> Option<&'a Node>) -> Names {
        let entry = |id: &String| {
            let path = self.step_paths.get(id)?;
            let step = self.step_at(path)?;
            Some((step.local_id(&self.workflow).to_owned(), fields(step, find(path))))
        };
        ids.iter().filter_map(entry).collect()
    }

    /// Follows `path` through `steps`, whose nodes are the children of `holder`.
    fn descend<'a>(
        &'a self,
        holder: &'a Node,
        steps: &[Step],
        path: &[usize],
        scope: &Node,
    ) -> Option<&'a Node> {
        let (first, rest) = path.split_first()?;
        let step = steps.get(*first)?;
        let node = self.node(*holder.child_by_step.get(&step.id)?);
        let within = |inner: &'a Node| self.descend(inner, step.children(), rest, scope);
        match step.kind {
            _ if rest.is_empty() => node.outcome.is_some().then_some(node),
            StepKind::Loop(_) => {
                let sought =
                    rest.iter().try_fold(step, |outer, &index| outer.children().get(index))?;
                node.rounds_by_step
                    .get(&sought.id)?
                    .iter()
                    .find_map(|&round| within(self.node(round)))
            }
            StepKind::ForEach(_) => within(
                self.node(self.lineage(scope).find(|round| round.parent == Some(node.id))?.id),
            ),
            _ => within(node),
        }
    }
}

/// The ids that a template after `steps` may name.
fn visible_ids(steps: &[Step], ids: &mut Vec<String>) {
    for step in steps {
        ids.push(step.id.clone());
        if !matches!(step.kind, StepKind::ForEach(_) | StepKind::Use(_) | StepKind::Tasks(_)) {
            visible_ids(step.children(), ids);
        }
    }
}

/// A step that has not run has the same fields as one that has, so that conditions need no guards.
fn fields(step: &Step, node: Option<&Node>) -> Value {
    let none = || Value::from(());
    let gave = |name: &str| {
        node.and_then(|node| node.gave.as_ref()?.get_attr(name).ok())
            .filter(|value| !value.is_undefined())
    };
    let given = |names: &[&str]| -> Names {
        names.iter().map(|&name| (name.into(), gave(name).unwrap_or_else(none))).collect()
    };
    let mut fields = match &step.kind {
        StepKind::Agent(_) => given(&["text", "result"]),
        StepKind::Run(_) => given(&["exit", "stdout", "stderr", "log"]),
        StepKind::Write(_) => given(&["path"]),
        StepKind::Value(_) => given(&["value"]),
        StepKind::ForEach(_) => {
            vec![("each".into(), gave("each").unwrap_or_else(|| Value::from(Vec::<Value>::new())))]
        }
        StepKind::Ask(_) => {
            let answer = node.and_then(|node| node.work.asking.as_ref()?.answer.as_deref());
            vec![("answer".into(), answer.map_or_else(none, Value::from))]
        }
        StepKind::Loop(_) => {
            vec![("iterations".into(), Value::from(node.map_or(0, |node| node.children.len())))]
        }
        StepKind::Use(used) => {
            let mut outputs = given(&used.outputs.keys().map(String::as_str).collect::<Vec<_>>());
            outputs.push(("outputs".into(), Value::from_pairs(outputs.clone())));
            outputs
        }
        StepKind::Tasks(_) => {
            let list = |name: &str| {
                (name.into(), gave(name).unwrap_or_else(|| Value::from(Vec::<Value>::new())))
            };
            ["landed", "parked", "replan"]
                .map(list)
                .into_iter()
                .chain(given(&["branch", "tip", "final"]))
                .collect()
        }
        StepKind::Spec(_) => given(SpecStep::GIVES),
        StepKind::Stop(_) | StepKind::Group(_) | StepKind::Parallel(_) => Names::new(),
    };
    let outcome = node.and_then(|node| node.outcome.as_ref());
    let awaits_condition = matches!(&step.kind, StepKind::Loop(inner) if matches!(inner.until, Until::Holds { condition: Some(_), .. }));
    let fell_short =
        awaits_condition && node.is_none_or(|node| node.loop_end != Some(LoopEnd::ConditionHeld));
    let error = match outcome {
        Some(Outcome::Failed { failure, .. }) => Value::from(failure.message.as_str()),
        _ => none(),
    };
    fields.extend([
        ("ok".into(), Value::from(outcome == Some(&Outcome::Done) && !fell_short)),
        ("skipped".into(), Value::from(matches!(outcome, None | Some(Outcome::Skipped { .. })))),
        ("error".into(), error),
        ("cost_usd".into(), Value::from(node.map_or(0.0, |node| node.usd().dollars()))),
    ]);
    Value::from_pairs(fields)
}
