//! The loop around [`decide`] that every dispatcher needs, real or simulated.

use crate::{Effect, Event, State, decide};

/// Steps that need no action can follow each other without end, and must not shut out an interrupt.
const MAX_MOVES: usize = 2_000;

/// Where decisions go.
pub trait Journal {
    type Error;

    fn state(&self) -> &State;

    /// Queues `event` for writing, and applies it to the state.
    fn record_event(&mut self, event: Event) -> Result<(), Self::Error>;
}

pub struct Settled {
    /// To be carried out in order, once their events are synced.
    pub effects: Vec<Effect>,
    /// The clock reading at which to send [`Event::Tick`], unless something happens first.
    pub wake_ms: Option<u64>,
}

/// Records the engine's moves until it has none left.
pub fn settle<J: Journal>(journal: &mut J) -> Result<Settled, J::Error> {
    let mut effects = Vec::new();
    let wake_ms = loop {
        let moves = decide(journal.state());
        match moves[..] {
            [] => break None,
            [Effect::WakeAt { clock_ms }] => break Some(clock_ms),
            _ if effects.len() >= MAX_MOVES => break Some(journal.state().now().clock_ms),
            _ => {}
        }
        for effect in moves {
            effect.event().into_iter().try_for_each(|event| journal.record_event(event))?;
            effects.push(effect);
        }
    };
    Ok(Settled { effects, wake_ms })
}
