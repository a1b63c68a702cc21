//! The `spec` step, and what a workflow says of its pull request.

use super::outline::At;
use super::{File, keys, names};
use crate::document::{Object, Shape};
use crate::{PullRequest, SpecStep, StepKind};

impl File<'_, '_> {
    pub(super) fn spec(&mut self, step: &Object, at: At) -> Option<StepKind> {
        let path = step.read("spec", |field| self.words(field, at));
        let checks = step.read("checks", |field| Some((field.site, field.non_empty_text()?)));
        self.named_checks.extend(checks.map(|(site, id)| (site, id.to_owned())));
        Some(StepKind::Spec(SpecStep {
            path: path?,
            checks: checks.map(|(_, id)| self.full_id(id)),
            into: self.loader.flags.tasks.into.clone(),
        }))
    }

    /// Once all the file's steps are known.
    pub(super) fn check_named_checks(&self) {
        let values = self.outline.nodes.iter().filter(|node| node.kind == Some(keys::Kind::Value));
        let values: Vec<&str> = values.map(|node| node.id.as_str()).collect();
        for (site, id) in &self.named_checks {
            if !values.contains(&id.as_str()) && !self.outline.is_partial {
                let fix = names::choose(id, &values, "add one that lists each gate's checks");
                self.loader.report.error(*site, "`checks` names no `value` step of this file", fix);
            }
        }
    }

    pub(super) fn pull_request(&mut self, root: &Object) -> PullRequest {
        let shape = Shape::strict(&["title", "goal", "closes"]);
        let Some(written) = root.read("pullRequest", |field| field.object(shape)) else {
            return PullRequest::default();
        };
        PullRequest {
            title: written.read("title", |field| self.words(field, At::End)),
            goal: written.read("goal", |field| self.words(field, At::End)),
            closes: written.read("closes", |field| self.argument(field, At::End)),
        }
    }
}
