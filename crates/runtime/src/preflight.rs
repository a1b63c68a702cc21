//! Finds out, without spending anything, whether a workflow could run here.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use lanework_agents::{Asks, Choice, Harness, Host, Need, Readiness};
use lanework_engine::{Node, Session, State};
use lanework_models::{Catalog, Model};
use lanework_process::{Command, Event, Supervisor};
use lanework_types::Spend;
use lanework_workflow::{Access, AgentStep, Casting, Loaded, Requirements, Step, Workflow};

use crate::confine::Means;
use crate::fleet::Contact;
use crate::{
    Data, Error, Flags, Launch, Request, RunDir, Surroundings, cautions, data, files, home,
    staffing,
};

/// A workflow that loads, and whether its agent could run it here.
pub struct Checked {
    pub loaded: Loaded,
    pub agent: Option<Result<Readiness, Error>>,
}

/// Checks a workflow and starts no run. With `to_run`, what it lacks on this machine is an error.
pub async fn check(
    around: &Surroundings,
    request: &Request,
    to_run: bool,
) -> Result<Checked, Error> {
    let requirements = if to_run { Requirements::Enforce } else { Requirements::Warn };
    let environment = around.environment(&around.cwd);
    let loaded = lanework_workflow::load(
        &request.workflow,
        &request.flags.overrides,
        &environment,
        requirements,
    );
    let mut loaded = loaded.map_err(Error::Invalid)?;
    let swaps = staffing::staff(&mut loaded.workflow, request.flags.agent.as_ref(), around)?;
    if let Some(Data::Path(path)) = &request.data {
        data::existing(&around.cwd, path)?;
    }
    if request.placement.unvetted {
        let summary = "not checked, since the workflow has not been confirmed".into();
        return Ok(Checked { loaded, agent: Some(Ok(Readiness { summary, warnings: swaps })) });
    }
    let supervisor = Supervisor::new(&home::new_run_id());
    let ready = match Means::find(request.flags.sandbox, around, &around.cwd, &supervisor).await {
        Ok(_) => match Contact::make(around, &around.cwd, &request.flags, &loaded.workflow).await {
            Ok(_) => {
                ready_harnesses(around, &around.cwd, &request.flags, &loaded, &supervisor).await
            }
            Err(error) => Err(error),
        },
        Err(error) => Err(error),
    };
    supervisor.shutdown().await;
    let ready =
        ready.map(|(_, ready)| Readiness { warnings: [swaps, ready.warnings].concat(), ..ready });
    let agent = match ready {
        // The file may be fine, and meant for another machine.
        Err(error) if !to_run && !request.flags.is_rehearsal() => Ok(Readiness {
            summary: "not ready on this machine".into(),
            warnings: vec![error.in_full()],
        }),
        ready => ready,
    };
    Ok(Checked { loaded, agent: Some(agent) })
}

/// The harness of each step, by what the step's own `harness` says.
pub(crate) type Harnesses = BTreeMap<Option<String>, Arc<dyn Harness>>;

/// Checks what the run needs from this machine, and returns the harnesses that said they are ready.
pub(crate) async fn ready_harnesses(
    around: &Surroundings,
    cwd: &Path,
    flags: &Flags,
    loaded: &Loaded,
    supervisor: &Supervisor,
) -> Result<(Harnesses, Readiness), Error> {
    if let Some(folder) = &loaded.settings.output_dir {
        files::check_fillable(folder).map_err(|cause| {
            Error::refused(
                format!("outputs cannot go to {}: {cause}", folder.display()),
                "give --output another folder",
            )
        })?;
    }
    let workflow = &loaded.workflow;
    let mut host = host(around, cwd, Catalog::new(workflow.models.clone()), supervisor);
    if let Some(url) =
        flags.anthropic_base_url.as_ref().or(loaded.settings.anthropic_base_url.as_ref())
    {
        host.env.insert("ANTHROPIC_BASE_URL".into(), url.into());
    }
    let mut needs = BTreeMap::<_, Vec<Need>>::new();
    let state = unstarted(workflow, flags);
    let mut budgets = workflow.all_steps().map(|step| &step.budget).chain([&workflow.budget]);
    let has_cap = budgets.any(|budget| budget.max_usd.is_some());
    let shifts = workflow.all_steps().filter(|it| it.tasks().is_some() && !flags.cluster.is_off());
    let crews: BTreeSet<&str> = shifts.flat_map(Step::children).map(|it| it.id.as_str()).collect();
    for (step, agent) in foreseen(&state).filter_map(|step| Some((step, step.agent()?))) {
        for Casting { model, harness } in agent.castings() {
            let (role, asks) = (workflow.role(step), asks(workflow, agent, model, has_cap));
            let need = Need { step: &step.id, role, model, env: &agent.env, asks };
            // A task's agents run on workers, each of which checks its own.
            let is_here = !crews.contains(step.id.as_str());
            needs.entry(harness.clone()).or_default().extend(is_here.then_some(need));
        }
    }
    let (mut harnesses, mut summaries, mut warnings) =
        (Harnesses::new(), BTreeSet::new(), BTreeSet::new());
    for (named, needs) in needs {
        let harness = staffing::harness(&choice(flags, &named)?, host.clone())?;
        let readiness = match needs.is_empty() {
            true => Readiness {
                summary: format!("{} on workers", harness.name()),
                warnings: Vec::new(),
            },
            false => harness.preflight(&needs).await?,
        };
        summaries.insert(readiness.summary);
        warnings.extend(readiness.warnings);
        harnesses.insert(named, harness);
    }
    warnings.extend(cautions::of(workflow, &harnesses, &host));
    warnings.extend(crate::actions::sentinels::warnings(around, flags, loaded).await);
    let summary = if summaries.is_empty() {
        "none is needed".into()
    } else {
        Vec::from_iter(summaries).join("; ")
    };
    Ok((harnesses, Readiness { summary, warnings: warnings.into_iter().collect() }))
}

/// What the call that `node` had in flight at a crash cost. Its agent need not be ready to run.
pub(crate) fn recover_spend(
    around: &Surroundings,
    dir: &RunDir,
    launch: &Launch,
    state: &State,
    node: &Node,
) -> Option<Spend> {
    let Casting { model, harness } = state.casting(node)?;
    let catalog = Catalog::new(state.workflow().models.clone());
    let host = host(around, &launch.cwd, catalog, &Supervisor::new(&launch.run));
    let harness = staffing::harness(&choice(&launch.flags, harness).ok()?, host).ok()?;
    harness.recover_spend(&dir.call(node), model)
}

pub(crate) fn choice(flags: &Flags, named: &Option<String>) -> Result<Choice, Error> {
    Ok(match (&flags.agent, named) {
        (Some(choice), _) => choice.clone(),
        (None, Some(named)) => named.parse()?,
        (None, None) => Choice::Claude,
    })
}

fn asks(workflow: &Workflow, agent: &AgentStep, model: &Model, live_cost: bool) -> Asks {
    Asks {
        effort: agent.extras.effort.is_some() || model.effort.is_some(),
        system_prompt: agent.system_prompt.is_some() || workflow.system_prompt.is_some(),
        continues: agent.continues || agent.extras.continues.is_some(),
        read_only: agent.extras.access == Access::Read,
        result: agent.extras.result.is_some(),
        mcp: !agent.extras.mcp.is_empty(),
        no_compaction: !agent.auto_compact,
        live_cost,
    }
}

pub(crate) fn unstarted(workflow: &Workflow, flags: &Flags) -> State {
    let session = Session { attended: !flags.unattended, ..Session::default() };
    State::unstarted(Arc::new(workflow.clone()), session)
}

/// Every step but those that an `if` of just one input, such as `inputs.implement`, rules out.
pub(crate) fn foreseen(state: &State) -> impl Iterator<Item = &Step> {
    let is_ruled_out = |step: &Step| {
        step.condition.as_ref().filter(|_| !step.id.contains('/')).is_some_and(|test| {
            let input = test.source.trim().strip_prefix("inputs.");
            input.is_some_and(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'))
                && test.holds(state.names(state.root(), &[])) == Ok(false)
        })
    };
    let mut pending: Vec<&Step> = state.workflow().steps.iter().rev().collect();
    std::iter::from_fn(move || {
        let step = std::iter::from_fn(|| pending.pop()).find(|step| !is_ruled_out(step))?;
        pending.extend(step.children().iter().rev());
        Some(step)
    })
}

/// Whether `agent` could run a step on `model` here. Nothing is billed.
pub async fn probe(around: &Surroundings, agent: &Choice, model: &str) -> Result<Readiness, Error> {
    let catalog = Catalog::default();
    let model = catalog
        .resolve(model)
        .map_err(|error| Error::refused(error.to_string(), "name another model"))?;
    let (_, model) = staffing::default_for(&model, Some(agent.clone()), around);
    let supervisor = Supervisor::new(&home::new_run_id());
    let harness = staffing::harness(agent, host(around, &around.cwd, catalog, &supervisor))?;
    let need = Need {
        step: "",
        role: "any",
        model: &model,
        env: &Default::default(),
        asks: Default::default(),
    };
    let readiness = harness.preflight(&[need]).await;
    supervisor.shutdown().await;
    Ok(readiness?)
}

/// What would run a step that names neither an agent nor a model, such as "codex, on openai/gpt-6.2-sol".
pub fn default_agent(around: &Surroundings) -> Option<String> {
    let (choice, model) =
        staffing::default_for(&Catalog::default().resolve("sonnet").ok()?, None, around);
    Some(format!("{choice}, on {}", model.written))
}

/// Runs a command as a step would, and says how much of its tree this system lets us end.
pub async fn probe_supervision(around: &Surroundings) -> Result<String, Error> {
    let supervisor = Supervisor::new(&home::new_run_id());
    let mut child =
        supervisor.spawn(Command::shell("exit 0", &around.cwd, around.env.clone())).await?;
    while !matches!(child.next().await?, Event::Exited(_)) {}
    child.finish().await?;
    supervisor.shutdown().await;
    let reach =
        if cfg!(target_os = "linux") { "all their descendants" } else { "their process group" };
    Ok(format!("steps end with {reach}"))
}

pub(crate) fn host(
    around: &Surroundings,
    cwd: &Path,
    catalog: Catalog,
    supervisor: &Supervisor,
) -> Host {
    Host {
        supervisor: supervisor.clone(),
        catalog: Arc::new(catalog),
        env: around.env_for_programs(),
        overlay: lanework_workflow::overlay(&around.environment(cwd).vars),
        cwd: cwd.to_owned(),
    }
}
