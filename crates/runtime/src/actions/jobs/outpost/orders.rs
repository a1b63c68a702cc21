//! Writes the order for one action, and puts it on the exchange.

use std::path::PathBuf;
use std::sync::Arc;

use lanework_agents::{Continue, is_credential};
use lanework_engine::tasks::Job;
use lanework_engine::{Action, ActionOutcome, FlightId, Post};
use lanework_lanes::{Contents, Oid};
use lanework_types::{Activity, Spend};

use super::Outpost;
use super::following::Following;
use crate::actions::jobs::parcels::{self, Assignment, ORDER_FILE, Order, RemoteCall};
use crate::actions::jobs::{Bench, Trials, Yard, commits};
use crate::actions::prompting::Prompting;
use crate::actions::{Link, Subject, Tools, misfit};
use crate::fleet::Docket;
use crate::{Error, preflight};

/// An action on its way to a worker.
pub(in crate::actions) struct Posting {
    pub(super) outpost: Arc<Outpost>,
    pub(super) yard: Yard,
    pub(super) flight: FlightId,
    pub(super) docket: Docket,
    pub(super) base: Oid,
    /// How far the journal has it. An earlier runtime may have followed it.
    pub(super) post: Option<Post>,
    pub(super) relayed: u64,
    pub(super) spend: Spend,
    /// Where a call's raw output is to be kept.
    pub(super) transcript: PathBuf,
    /// What the journal is told of a call once a worker has it: as it was meant, and begun afresh.
    pub(super) prompted: Vec<Activity>,
    files: Oid,
    run: String,
    abandoned: Vec<String>,
    /// The logs that its prompt may name.
    logs: Vec<PathBuf>,
    /// The variables that describe this machine's lane.
    place_variables: Vec<String>,
    /// A call's, but for its words.
    cast: Option<(lanework_agents::Choice, Vec<lanework_models::Declared>, bool)>,
}

impl Posting {
    /// `None` unless the subject's action in flight is for a worker.
    pub(in crate::actions) fn of(
        tools: &Arc<Tools>,
        subject: Subject,
        link: &Link,
    ) -> Result<Option<Posting>, Error> {
        let Subject { state, node, .. } = subject;
        let flight = node.work.flight.as_ref().filter(|it| state.is_lane_work(node, &it.action));
        let (Some(outpost), Some(flight)) = (&tools.outpost, flight) else { return Ok(None) };
        let (task, run, role) = (subject.task()?, state.session().run.clone(), state.crew(node));
        let cast = role.map(|role| -> Result<_, Error> {
            let casting = state.casting(node).ok_or_else(|| misfit(node))?;
            let agent = preflight::choice(&outpost.flags, casting.harness)?;
            Ok((agent, state.workflow().models.clone(), role.builds()))
        });
        let doing = match (&flight.action, role) {
            (_, Some(role)) => role.name(),
            (Action::Job(Job::Prove), _) => "proof",
            (Action::Job(Job::Gate { .. }), _) => "gate",
            _ => "review command",
        };
        let docket = Docket {
            release: outpost.contact.release.clone(),
            id: parcels::order_id(&run, node.flight_id()),
            label: format!("{} ({doing}) of run {run}", task.id),
            exchange: outpost.contact.exchange.clone(),
            object_format: outpost.contact.object_format.clone(),
            task: format!("{run}/{}", task.id),
            prefers: state.preferred_worker(node, &flight.action).map(str::to_owned),
            is_bound: false,
            is_rejoined: flight.post.is_some(),
            has_sequel: role.is_none_or(|role| role.builds()),
        };
        let (base, files) = commits(task)?;
        let logs = task.setbacks.iter().filter_map(|it| tools.dir.log_named(&it.run.as_ref()?.log));
        let is_earlier =
            |id: &&FlightId| id.node == node.id && **id != node.flight_id() && role.is_some();
        let abandoned = state.unsettled().keys().filter(is_earlier);
        Ok(Some(Posting {
            outpost: outpost.clone(),
            yard: Yard::new(tools.clone(), subject, link.clone())?,
            flight: node.flight_id(),
            post: flight.post.clone(),
            relayed: flight.relayed,
            spend: flight.spend,
            transcript: tools.dir.transcript(node),
            prompted: Vec::new(),
            logs: logs.collect(),
            abandoned: abandoned.map(|id| parcels::order_id(&run, *id)).collect(),
            place_variables: subject.place_env.keys().cloned().collect(),
            cast: cast.transpose()?,
            docket,
            base,
            files,
            run,
        }))
    }

    /// `afresh` is the prompt for a worker that lacks the conversation.
    pub(in crate::actions) async fn call(
        mut self,
        mut prompting: Prompting,
        afresh: String,
        prompted: impl Fn(&Prompting, &str) -> Activity,
    ) -> Result<ActionOutcome, Error> {
        let Some((agent, models, builds)) = self.cast.take() else {
            return Ok(ActionOutcome::Cancelled);
        };
        self.docket.is_bound = prompting.conversation != Continue::Fresh;
        let afresh = self.docket.is_bound.then_some(afresh);
        let prompts = || [&prompting.prompt].into_iter().chain(&afresh);
        self.prompted = prompts().map(|prompt| prompted(&prompting, prompt)).collect();
        self.logs.retain(|log| {
            let name = log.file_name().unwrap_or_default().to_string_lossy();
            prompts().any(|prompt| prompt.contains(&*name))
        });

        // A worker has keys of its own, and this machine's go nowhere.
        let redactor = prompting.redactor(&self.yard.tools);
        prompting.prompt = redactor.text(&prompting.prompt);
        prompting.system_prompt = prompting.system_prompt.map(|it| redactor.text(&it));
        prompting
            .env
            .retain(|name, _| !is_credential(name) && !self.place_variables.contains(name));
        let prompt_afresh = afresh.map(|it| redactor.text(&it));
        let call = RemoteCall { prompting, prompt_afresh, agent, models, builds };
        self.see_through(Assignment::Call(Box::new(call))).await
    }

    pub(in crate::actions::jobs) async fn try_out(
        mut self,
        trials: Trials,
    ) -> Result<ActionOutcome, Error> {
        self.logs.clear();
        self.see_through(Assignment::Trials(trials)).await
    }

    async fn see_through(self, job: Assignment) -> Result<ActionOutcome, Error> {
        let Yard { tools, terms, lane, task, log_stem, timeout, link, .. } = &self.yard;
        let order = Order {
            run: self.run.clone(),
            node: link.node,
            task: task.clone().unwrap_or_default(),
            terms: (**terms).clone(),
            base: self.base.to_string(),
            files: self.files.to_string(),
            tree: String::new(),
            abandoned: self.abandoned.clone(),
            lane: lane.clone(),
            logs: tools.dir.logs(),
            log_name: log_stem.file_name().unwrap_or_default().to_string_lossy().into(),
            timeout_ms: timeout.as_millis() as u64,
            requires_sandbox: self.outpost.requires_sandbox(),
            required_env: self.outpost.required_env.clone(),
            job,
        };
        let (outpost, id, logs) = (self.outpost.clone(), self.docket.id.clone(), self.logs.clone());
        let send = move |bench: &Bench| outpost.send(bench, &id, order.clone(), &logs);
        Following::new(self).see_through(Arc::new(send)).await
    }
}

impl Outpost {
    fn send(
        &self,
        bench: &Bench,
        id: &str,
        mut order: Order,
        logs: &[PathBuf],
    ) -> Result<(), Error> {
        let mut carried = match &order.job {
            Assignment::Trials(trials) => trials.commits(),
            Assignment::Call(_) => {
                // The lane may hold edits that are not pinned yet.
                let tip = bench.snapshot(&order.base.parse()?)?;
                (order.files, order.tree) = (tip.commit.to_string(), tip.tree.to_string());
                Vec::new()
            }
        };
        carried.extend([order.base.clone(), order.files.clone()]);
        let carried: Vec<Oid> = carried.iter().map(|it| it.parse()).collect::<Result<_, _>>()?;
        let mut files = Contents::from([(ORDER_FILE.into(), parcels::encode(&order)?)]);
        parcels::pack_logs(&mut files, logs);
        let exchange = self.exchange(bench.project, bench.programs)?;
        Ok(exchange.send(&[(parcels::order_ref(id), Some(exchange.pack(&files, &carried)?))])?)
    }
}
