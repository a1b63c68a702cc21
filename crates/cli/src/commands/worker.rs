//! `worker`, and the flags that send a run's lanes to workers.

use clap::Args;
use lanework_runtime::fleet::Cluster;
use lanework_runtime::{Error, Surroundings};
use lanework_workflow::limits::MAX_LANES;

use crate::Exit;
use crate::args::SandboxArg;

/// How to reach Temporal. TLS and keys come from its own variables and `temporal.toml`.
#[derive(Args, Clone)]
pub struct TemporalArgs {
    /// The Temporal server through which lanes go to workers; `off` brings a run back to this machine [default: TEMPORAL_ADDRESS]
    #[arg(long, value_name = "HOST:PORT", help_heading = "Cluster", value_parser = plain)]
    temporal: Option<String>,
    /// Temporal's namespace [default: TEMPORAL_NAMESPACE, or `default`]
    #[arg(long, value_name = "NAME", help_heading = "Cluster", value_parser = plain)]
    namespace: Option<String>,
    /// Temporal's task queue [default: TEMPORAL_TASK_QUEUE, or `lanework`]
    #[arg(long, value_name = "NAME", help_heading = "Cluster", value_parser = plain)]
    task_queue: Option<String>,
}

#[derive(Args)]
#[command(mut_arg("temporal", |arg| arg.help("The Temporal server to take work from [default: TEMPORAL_ADDRESS]")))]
#[cfg_attr(not(feature = "cluster"), allow(dead_code))]
pub struct WorkerArgs {
    /// How many agents, proofs and gates run here at once
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_LANES)))]
    lanes: u32,
    /// What runs call this worker [default: its host's name, and four letters]
    #[arg(long, value_parser = plain)]
    name: Option<String>,
    /// Confine agents, checks and gates with bubblewrap: where it can be had (auto, the default), never, or else refuse to start
    #[arg(long, value_enum)]
    sandbox: Option<SandboxArg>,
    #[command(flatten)]
    temporal: TemporalArgs,
}

impl TemporalArgs {
    pub fn cluster(&self, exchange: Option<String>) -> Cluster {
        let TemporalArgs { temporal, namespace, task_queue } = self.clone();
        Cluster { temporal, namespace, task_queue, exchange }
    }
}

fn plain(text: &str) -> Result<String, &'static str> {
    let is_plain = (1..=200).contains(&text.len())
        && !text.contains(|c: char| c.is_whitespace() || c.is_control() || c == '@');
    is_plain.then(|| text.to_owned()).ok_or("write up to 200 characters, with no space or `@`")
}

#[cfg(not(feature = "cluster"))]
pub async fn worker(_: &Surroundings, _: WorkerArgs) -> Result<Exit, Error> {
    Err(lanework_runtime::fleet::not_built())
}

#[cfg(feature = "cluster")]
pub async fn worker(around: &Surroundings, args: WorkerArgs) -> Result<Exit, Error> {
    use tokio::signal::unix::{SignalKind, signal};

    use crate::show;

    let listen = |kind| signal(kind).map_err(Error::io("listen for signals in", &around.cwd));
    let (mut interrupts, mut terminations) =
        (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    let mut next_signal = async || {
        tokio::select! {
            _ = interrupts.recv() => SignalKind::interrupt(),
            _ = terminations.recv() => SignalKind::terminate(),
        }
    };
    let workshop = lanework_runtime::Workshop::open(
        around,
        args.name,
        args.lanes,
        args.sandbox.map(Into::into),
    )
    .await?;
    if let Some(why) = workshop.lack_of_sandbox() {
        show::note(&format!(
            "there is no sandbox, because {why}. Agents can do all that you can (--sandbox off silences this)"
        ));
    }
    let tell = |line: &str| {
        show::out(&format!(
            "{} {}\n",
            lanework_views::words::local_time(jiff::Timestamp::now(), "%H:%M:%S"),
            show::safe(line)
        ))
    };
    let worker =
        lanework_cluster::Worker::connect(around, &args.temporal.cluster(None), workshop, tell)
            .await?;
    let leave = lanework_cluster::CancellationToken::new();
    tokio::select! {
        () = worker.serve(&leave) => Ok(Exit::Done),
        second = async {
            next_signal().await;
            tell("handing back its orders; a second signal does not wait for that");
            leave.cancel();
            next_signal().await
        } => Ok(Exit::Signal(second.as_raw_value())),
    }
}
