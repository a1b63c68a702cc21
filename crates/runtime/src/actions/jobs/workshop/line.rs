//! What an order has said and spent so far, for whoever sends its heartbeats.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use lanework_types::{Activity, Spend};
use tokio::sync::Notify;

use crate::actions::lock;
use crate::fleet::{Pulse, Word};

/// A coordinator that misses all the pulses of this long reads the words from the exchange.
const REPEATED_FOR: Duration = Duration::from_secs(4);
/// Well under Temporal's limit for one payload.
const MAX_REPEATED_BYTES: usize = 256 << 10;
const MAX_KEPT_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct Line {
    said: Mutex<Said>,
    changed: Notify,
}

#[derive(Default)]
struct Said {
    /// With no words. `None` until the order has begun.
    pulse: Option<Pulse>,
    /// When each was said, and its size.
    recent: VecDeque<(Instant, usize, Word)>,
    recent_bytes: usize,
    count: u64,
    /// Every word, a line each.
    all: Vec<u8>,
}

impl Line {
    /// `None` until the order has begun.
    pub fn pulse(&self) -> Option<Pulse> {
        let mut said = lock(&self.said);
        said.forget();
        let words: Vec<Word> = said.recent.iter().map(|(.., word)| word.clone()).collect();
        Some(Pulse { earlier: said.count - words.len() as u64, words, ..said.pulse.clone()? })
    }

    /// Returns once there is something new since it last did.
    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    pub(super) fn begin(&self, pulse: Pulse) {
        lock(&self.said).pulse = Some(pulse);
        self.changed.notify_one();
    }

    pub(super) fn spend(&self, total: Spend) {
        lock(&self.said).pulse.iter_mut().for_each(|pulse| pulse.spend = total);
        self.changed.notify_one();
    }

    pub(super) fn spent(&self) -> Spend {
        lock(&self.said).pulse.as_ref().map(|pulse| pulse.spend).unwrap_or_default()
    }

    pub(super) fn say(&self, word: Word) {
        let mut said = lock(&self.said);
        if said.all.len() <= MAX_KEPT_BYTES {
            said.add(word);
            if said.all.len() > MAX_KEPT_BYTES {
                let text = "the rest of this call is only in its raw transcript".into();
                said.add(Word::Did(Activity::Notice { text }));
            }
            self.changed.notify_one();
        }
    }

    pub(super) fn all_words(&self) -> Vec<u8> {
        lock(&self.said).all.clone()
    }
}

impl Said {
    fn add(&mut self, word: Word) {
        let Ok(line) = serde_json::to_vec(&word) else { return };
        self.all.extend(line.iter().chain(b"\n"));
        (self.count, self.recent_bytes) = (self.count + 1, self.recent_bytes + line.len());
        self.recent.push_back((Instant::now(), line.len(), word));
        self.forget();
    }

    fn forget(&mut self) {
        while let Some((at, bytes, _)) = self.recent.front()
            && (self.recent_bytes > MAX_REPEATED_BYTES || at.elapsed() > REPEATED_FOR)
        {
            self.recent_bytes -= bytes;
            self.recent.pop_front();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pulse_stays_small_and_says_how_much_it_leaves_out() {
        let line = Line::default();
        line.begin(Pulse::default());
        let word = |n: u64| Word::Did(Activity::Notice { text: format!("{n:060000}") });
        (0..20).for_each(|n| line.say(word(n)));
        let pulse = line.pulse().unwrap();
        assert_eq!((pulse.earlier, pulse.words), (16, (16..20).map(word).collect()));
        assert_eq!(line.all_words().split(|&byte| byte == b'\n').count(), 21);
    }
}
