//! What an action takes from its step.

use std::collections::BTreeMap;
use std::path::Path;

use lanework_engine::{Node, State};
use lanework_workflow::template::Template;
use lanework_workflow::{AgentStep, Step};

use super::misfit;
use crate::Error;

/// The step that an action belongs to, as the action starts.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub(super) state: &'a State,
    pub(super) node: &'a Node,
    /// `None` if an edit removed it, which leaves only its copy to put away.
    pub(super) step: Option<&'a Step>,
    /// The workspace, or the private copy that the node is in.
    pub(super) work_dir: &'a Path,
    /// The top of its private copy or lane, if it is in one.
    pub(super) apart: Option<&'a Path>,
    /// What programs must be told about that place.
    pub(super) place_env: &'a BTreeMap<String, String>,
}

impl<'a> Subject<'a> {
    pub(super) fn step(self) -> Result<&'a Step, Error> {
        self.step.ok_or_else(|| misfit(self.node))
    }

    pub(super) fn agent(self) -> Result<&'a AgentStep, Error> {
        self.step()?.agent().ok_or_else(|| misfit(self.node))
    }

    /// `part` names the template in an error.
    pub(super) fn render(self, part: &str, template: &Template) -> Result<String, Error> {
        let rendered = self.state.render(self.node, template);
        rendered.map_err(|error| {
            Error::refused(
                format!("its {part} cannot be evaluated: {error}"),
                "correct it and resume",
            )
        })
    }

    /// A step's own environment: its place's, and `templates` as a program can take them.
    pub(super) fn render_env(
        self,
        templates: &BTreeMap<String, Template>,
    ) -> Result<BTreeMap<String, String>, Error> {
        const MAX_BYTES: usize = 127 * 1024;
        let render = |(name, template): (&String, &Template)| match self
            .render(&format!("`env.{name}`"), template)?
        {
            value if value.len() > MAX_BYTES || value.contains('\0') => Err(Error::refused(
                format!("{name} is over 127 KiB or holds a NUL, which no environment variable can"),
                "pass it through `stdin`, or a file made by a `write` step",
            )),
            value => Ok((name.clone(), value)),
        };
        self.place_env.clone().into_iter().map(Ok).chain(templates.iter().map(render)).collect()
    }

    /// An agent step's whole `env`.
    pub(super) fn agent_env(self) -> Result<BTreeMap<String, String>, Error> {
        let agent = self.agent()?;
        let task =
            self.state.task(self.node).map(|(_, task)| ("LANEWORK_TASK".into(), task.id.clone()));
        Ok(agent
            .env
            .clone()
            .into_iter()
            .chain(self.render_env(&agent.extras.env)?)
            .chain(task)
            .collect())
    }
}
