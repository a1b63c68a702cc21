//! Sees a hank through as many sessions as the clients of its socket ask for.

mod host;

use std::time::Duration;

use lanework_hankweave::{Listener, Mirror, Socket};
use lanework_runtime::{Error, Opened, Reader, Surroundings};

use self::host::Host;
use super::drive::{drive, halts, settle_in};
use crate::args::SteerArgs;
use crate::{Exit, show};

/// How the socket is served. `None` is the default.
#[derive(Clone, Copy, Debug, Default)]
pub struct Serve {
    pub port: Option<u16>,
    pub autostart: Option<bool>,
    /// Seconds of silence after which a client is dropped.
    pub idle_timeout: Option<u8>,
}

impl Serve {
    fn is_stepwise(self) -> bool {
        self.autostart == Some(false)
    }

    /// Whether somebody means to connect.
    fn is_wanted(self) -> bool {
        self.port.is_some() || self.is_stepwise()
    }
}

/// Takes the port, if there is to be a socket, before any run is made or changed.
pub(super) async fn listen(steer: &SteerArgs) -> Result<Option<Listener>, Error> {
    let Some(how) = steer.serve else { return Ok(None) };
    match Listener::bind(how.port.unwrap_or(0)).await {
        Err(error) if !how.is_wanted() => {
            show::note(&format!("there is no socket: {error}"));
            Ok(None)
        }
        bound => bound.map(Some),
    }
}

pub(super) async fn serve(
    around: &Surroundings,
    mut opened: Opened,
    steer: &SteerArgs,
    listener: Listener,
) -> Result<Exit, Error> {
    let how = steer.serve.unwrap_or_default();
    let (dir, launch, output_dir) = match &opened {
        Opened::Ready(runner, briefing) if runner.workflow().native.is_none() => {
            show::diagnostics(&briefing.warnings);
            (runner.dir().clone(), runner.launch().clone(), runner.output_dir().map(Into::into))
        }
        Opened::Finished { ownership, is_hank: true, .. } if how.is_stepwise() => {
            let reader = Reader::folded(ownership.dir())?;
            let output_dir = reader.state().session().output_dir.clone();
            (ownership.dir().clone(), reader.launch()?.clone(), output_dir)
        }
        Opened::Ready(..) if how.is_stepwise() => {
            let problem = "only a hank can wait for commands, and this workflow is not one";
            return Err(Error::refused(problem, "leave out --no-autostart"));
        }
        _ => {
            if matches!(opened, Opened::Ready(..))
                && (how.is_wanted() || how.idle_timeout.is_some())
            {
                show::note("there is no socket: only a hank has one, and this workflow is not one");
            }
            drop(listener);
            return drive(around, opened, steer).await;
        }
    };
    let signals = halts()?;
    let _awake = settle_in(steer, &launch, false)?;
    let patience = how.idle_timeout.filter(|&it| it > 0).map(|it| Duration::from_secs(it.into()));
    let socket = Socket::serve(listener, &dir, &launch, output_dir.as_deref(), patience);
    let mirror = Mirror::open_for(&dir, &socket)?;
    if how.is_wanted() {
        show::out(&format!("Listening on ws://localhost:{}\n", socket.port()));
    }
    let mut herald = steer.notices.herald(around, &mut opened)?;
    let host = Host::new(around, steer, dir, socket, mirror, signals, &mut herald);
    let result = host.run(opened).await;
    herald.finish(result.as_ref().err()).await;
    result
}
