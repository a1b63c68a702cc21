//! `watch`: a run on the whole terminal. It only reads the run, unless a key says otherwise.
//!
//! A thread ([`feed`]) reads the views, [`pages`] turns them into rows, [`screen`] draws those, and
//! [`app`] takes the keys. Nothing slow happens on the thread that draws.

mod app;
mod deed;
mod dialog;
mod editor;
mod feed;
mod pages;
mod place;
mod popup;
mod screen;
mod scroll;
mod sheet;
mod terminal;
mod text;
mod theme;

use std::time::Duration;

use lanework_runtime::{Error, Surroundings};
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::MissedTickBehavior;

use self::app::{App, Wish};
use self::feed::Feed;
use self::terminal::Terminal;
use crate::Exit;
use crate::args::RunArg;

pub async fn watch(around: &Surroundings, which: &RunArg) -> Result<Exit, Error> {
    Terminal::require(around)?;
    let (card, _) = around.home()?.find(which.run.as_deref(), &around.cwd)?;
    let mut signals = signals()?;
    let mut terminal = Terminal::take(around)?;
    let (mut events, mut feed) = (terminal.events(), Feed::start(around.clone()));
    let (mut app, mut deeds) = (App::new(card.id), JoinSet::new());
    let mut seconds = tokio::time::interval(Duration::from_secs(1));
    seconds.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let closed = Exit::Signal(Signal::HUP.as_raw());
    let mut is_stale = true;
    loop {
        feed.want(app.want());
        if is_stale && terminal.draw(|frame| screen::draw(frame, &mut app)).is_err() {
            return Ok(closed);
        }
        is_stale = true;
        tokio::select! {
            Some(signal) = signals.recv() => return Ok(Exit::Signal(signal)),
            event = events.recv() => match event.map(|event| app.take(event)) {
                Some(Some(Wish::Leave(exit))) => return Ok(exit),
                Some(Some(Wish::Do(deed))) => {
                    deeds.spawn(deed.carry_out(around.clone(), app.run.clone()));
                    // It begins before the next key, which may be `q`.
                    tokio::task::yield_now().await;
                }
                Some(None) => {}
                None => return Ok(closed),
            },
            Some(news) = feed.next() => app.learn(news),
            Some(Ok(outcome)) = deeds.join_next() => app.conclude(outcome),
            _ = seconds.tick() => {
                if terminal.is_closed() {
                    return Ok(closed);
                }
                is_stale = app.tick();
            }
        }
    }
}

/// Those that end the screen, and would otherwise leave the terminal raw.
fn signals() -> Result<mpsc::UnboundedReceiver<i32>, Error> {
    let (sender, signals) = mpsc::unbounded_channel();
    for number in [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT].map(Signal::as_raw) {
        let mut caught = signal(SignalKind::from_raw(number)).map_err(|cause| {
            Error::refused(format!("cannot catch signals: {cause}"), "try again")
        })?;
        let sender = sender.clone();
        tokio::spawn(async move { caught.recv().await.map(|()| sender.send(number)) });
    }
    Ok(signals)
}
