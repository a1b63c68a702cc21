//! The process that owns a served hank, in its sessions and between them.

use std::cell::RefCell;
use std::ops::ControlFlow::{self, Break, Continue};
use std::pin::pin;
use std::time::Duration;

use lanework_engine::{Ending, Halt, Order, State};
use lanework_hankweave::{Intent, Job, Mirror, Request, Socket};
use lanework_runtime::{
    Briefing, Error, Flags, Observer, Opened, Ownership, Reader, Record, RunDir, Runner,
    Surroundings,
};
use lanework_views::OverviewKeeper;
use tokio::sync::mpsc;

use crate::args::SteerArgs;
use crate::commands::drive::{attend, exit_after, report_ending, report_finished};
use crate::{Exit, show};

/// How often `lanework stop` is looked for between sessions.
const BEAT: Duration = Duration::from_millis(200);

pub(super) struct Host<'a> {
    around: &'a Surroundings,
    steer: &'a SteerArgs,
    socket: Socket,
    /// A session writes to it, and requests are answered from it whenever that session waits.
    mirror: RefCell<Mirror>,
    signals: mpsc::UnboundedReceiver<Halt>,
    herald: &'a mut dyn Observer,
    journal: Journal,
    /// Held between sessions.
    ownership: Option<Ownership>,
    /// What a session has been asked to give way to.
    put_off: Option<(Job, Request)>,
    /// How the process is to end, once it has been told to.
    leaving: Option<Exit>,
}

impl<'a> Host<'a> {
    pub(super) fn new(
        around: &'a Surroundings,
        steer: &'a SteerArgs,
        dir: RunDir,
        socket: Socket,
        mirror: Mirror,
        signals: mpsc::UnboundedReceiver<Halt>,
        herald: &'a mut dyn Observer,
    ) -> Host<'a> {
        let (mirror, journal) = (RefCell::new(mirror), Journal { dir, reader: None });
        let (ownership, put_off, leaving) = (None, None, None);
        Host {
            around,
            steer,
            socket,
            mirror,
            signals,
            herald,
            journal,
            ownership,
            put_off,
            leaving,
        }
    }

    pub(super) async fn run(mut self, opened: Opened) -> Result<Exit, Error> {
        let result = self.serve(opened).await;
        // If another process has taken the run, the files are its own.
        let closed = self.ownership.take().map_or(Ok(()), |_held| self.mirror.into_inner().close());
        self.socket.close().await;
        result.and_then(|exit| closed.map(|()| exit))
    }

    async fn serve(&mut self, mut opened: Opened) -> Result<Exit, Error> {
        let stepwise = self.steer.serve.unwrap_or_default().is_stepwise();
        if stepwise {
            self.journal.reader()?;
        }
        let mut orders = Vec::from_iter(stepwise.then_some(Order::Wait { stepwise }));
        loop {
            match opened {
                Opened::Ready(runner, briefing) => {
                    if let Break(exit) = self.sit(*runner, briefing, orders).await? {
                        return Ok(exit);
                    }
                }
                Opened::Finished { ownership, notes, .. } => {
                    self.ownership = Some(ownership);
                    report_finished(&self.journal.dir, &notes)?;
                }
            }
            (opened, orders) = match self.stand_by().await? {
                Continue(next) => next,
                Break(exit) => return Ok(exit),
            };
            orders.insert(0, Order::Wait { stepwise });
        }
    }

    /// One session.
    async fn sit(
        &mut self,
        mut runner: Runner,
        briefing: Briefing,
        orders: Vec<Order>,
    ) -> Result<ControlFlow<Exit>, Error> {
        let (helm, launch) = (runner.helm(), runner.launch().clone());
        let is_steered = !orders.is_empty();
        let mut overview = OverviewKeeper::open(runner.dir(), &launch);
        let mut progress = attend(self.around, self.steer, &mut runner, briefing);
        let (halt, halts) = mpsc::unbounded_channel();
        // One command is in the journal before the next is looked at.
        let (mut obeyed, mut is_ready) = (helm.give(orders), false);
        let (result, ownership) = {
            let mut observers: [&mut dyn Observer; 4] =
                [&mut progress, &mut overview, &mut *self.herald, &mut Lent(&self.mirror)];
            let mut session = pin!(runner.run(&mut observers, halts));
            loop {
                let request = tokio::select! {
                    biased;
                    ended = &mut session => break ended,
                    Some(signal) = self.signals.recv() => {
                        self.leaving = Some(exit_after(Some(&Ending::Halted(signal))));
                        let _ = halt.send(signal);
                        continue;
                    }
                    _ = &mut obeyed, if !is_ready => {
                        is_ready = true;
                        continue;
                    }
                    Some(request) = self.socket.request(), if is_ready && self.put_off.is_none() => request,
                };
                // Only a session that waits has anything to add, so watching costs no fold.
                if request.is_greeting() && !is_steered {
                    continue;
                }
                let orders = match self.journal.interpret(&self.mirror, &request) {
                    None => continue,
                    Some(Intent::Job(Job { rollback: None, orders })) => orders,
                    Some(Intent::Job(job)) => {
                        self.put_off = Some((job, request));
                        vec![Order::GiveWay]
                    }
                    Some(Intent::Shutdown { at_once, reason }) => {
                        self.leaving = Some(exit_on_request(at_once, reason));
                        // A second halt does not wait for agents to wind down.
                        (0..=u8::from(at_once)).for_each(|_| halt.send(Halt::Stop).unwrap_or(()));
                        continue;
                    }
                };
                (obeyed, is_ready) = (helm.give(orders), false);
            }
        };
        self.ownership = Some(ownership);
        progress.finish();
        let state = result?;
        if state.gave_way() {
            return Ok(self.leaving.map_or(Continue(()), Break));
        }
        let exit = report_ending(&self.journal.dir, &launch, &state);
        Ok(match self.leaving {
            Some(asked) if state.stays_up() || state.halt().is_some_and(Halt::is_hard) => {
                Break(asked)
            }
            _ if state.stays_up() => Continue(()),
            _ => Break(exit),
        })
    }

    /// Answers clients until one has another session begun, or the process is to end.
    async fn stand_by(&mut self) -> Result<ControlFlow<Exit, (Opened, Vec<Order>)>, Error> {
        if self.put_off.is_none() {
            show::out("Waiting for a command; Ctrl-C or server.shutdown ends this.\n");
        }
        let mut beat = tokio::time::interval(BEAT);
        loop {
            if let Some((job, request)) = self.put_off.take() {
                match self.carry_out(&job).await {
                    Ok(Continue(opened)) => return Ok(Continue((opened, job.orders))),
                    Ok(Break(exit)) => return Ok(Break(exit)),
                    Err(error) => self.recover(&error, &request).await?,
                }
            }
            if let Some(exit) = self.leaving {
                return Ok(Break(exit));
            }
            tokio::select! {
                Some(signal) = self.signals.recv() => {
                    self.leaving = Some(exit_after(Some(&Ending::Halted(signal))));
                }
                Some(request) = self.socket.request() => self.answer(request),
                _ = beat.tick() => {
                    self.mirror.get_mut().keep_alive()?;
                    let reader = self.journal.reader()?;
                    self.leaving = reader.new_halt()?.map(|_| exit_after(reader.state().ending()));
                }
            }
        }
    }

    fn answer(&mut self, request: Request) {
        match self.journal.interpret(&self.mirror, &request) {
            Some(Intent::Job(job)) => self.put_off = Some((job, request)),
            Some(Intent::Shutdown { at_once, reason }) => {
                self.leaving = Some(exit_on_request(at_once, reason));
            }
            None => {}
        }
    }

    async fn carry_out(&mut self, job: &Job) -> Result<ControlFlow<Exit, Opened>, Error> {
        if let (Some(rollback), Some(ownership)) = (&job.rollback, &self.ownership) {
            let done = ownership.rollback(self.around, rollback).await?;
            show::out(&format!("Went back to {}.\n", show::safe(&done.point)));
            // These were sent before their clients could know where the run now stands.
            let early = std::iter::from_fn(|| self.socket.waiting_request());
            let allowed: Vec<_> = early.filter(|it| !it.is_refused_during_rollback()).collect();
            self.mirror.get_mut().catch_up()?;
            // The session that follows tells new clients that it waits.
            allowed.into_iter().filter(|it| !it.is_greeting()).for_each(|it| self.answer(it));
        }
        if let Some(exit) = self.leaving {
            return Ok(Break(exit));
        }
        let dir = self.journal.dir.clone();
        let card = dir.card().ok_or_else(|| {
            Error::refused(format!("the run in {} is gone", dir.root().display()), "put it back")
        })?;
        self.ownership = None;
        let flags = Flags::default();
        lanework_runtime::resume(self.around, &card, dir, flags, self.steer.yes).await.map(Continue)
    }

    /// A command that fails leaves the process up, so that the cause can be mended.
    async fn recover(&mut self, error: &Error, request: &Request) -> Result<(), Error> {
        show::failure(error);
        if self.ownership.is_none() {
            self.ownership = Some(Ownership::take(&self.journal.dir).await?);
        }
        self.mirror.get_mut().catch_up()?;
        request.refuse(&error.in_full());
        Ok(())
    }
}

/// As Hankweave's.
fn exit_on_request(at_once: bool, reason: Option<String>) -> Exit {
    reason.iter().for_each(|reason| show::note(&format!("a client ends the process: {reason}")));
    if at_once || reason.is_some() { Exit::Failed } else { Exit::Done }
}

/// The run as it is journaled, which is not read until a client asks for something.
struct Journal {
    dir: RunDir,
    reader: Option<Reader>,
}

impl Journal {
    fn reader(&mut self) -> Result<&mut Reader, Error> {
        let open = || {
            let mut reader = Reader::folded(&self.dir)?;
            // Those so far were for a session.
            reader.new_halt().map(|_| reader)
        };
        let mut reader = self.reader.take().map_or_else(open, Ok)?;
        reader.catch_up(|_, _| Ok(()))?;
        Ok(self.reader.insert(reader))
    }

    fn interpret(&mut self, mirror: &RefCell<Mirror>, request: &Request) -> Option<Intent> {
        let reader = self.reader().inspect_err(|error| request.refuse(&error.in_full())).ok()?;
        mirror.borrow().interpret(request, reader.state())
    }
}

struct Lent<'a>(&'a RefCell<Mirror>);

impl Observer for Lent<'_> {
    fn observe(&mut self, record: &Record, state: &State) {
        self.0.borrow_mut().observe(record, state);
    }

    fn publish(&mut self, state: &State) -> Result<(), Error> {
        self.0.borrow_mut().publish(state)
    }
}
