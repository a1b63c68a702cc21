//! Standard output during a run. It has a thread of its own, because a reader that stalls, or a
//! person who is thinking, must not keep a budget from being enforced.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use console::style;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use lanework_engine::Halt;
use lanework_runtime::{Error, OpenQuestion, RunDir};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{QueueSelector, tcflush};

use super::{failure, out, safe, summary};

/// Updates that may wait for a stalled terminal or pipe before newer ones are dropped.
const BACKLOG: usize = 10_000;
const KEYBOARD_INTERVAL: Duration = Duration::from_millis(30);

#[derive(Default)]
pub struct Update {
    pub lines: String,
    pub status: String,
    /// The one to put to the user now.
    pub question: Option<OpenQuestion>,
}

pub struct Screen {
    live: bool,
    /// Boxed, since the channel makes room for its whole backlog at once.
    updates: mpsc::SyncSender<Box<Update>>,
    printer: JoinHandle<()>,
}

impl Screen {
    /// Questions are asked at the terminal only if there is a run to `answer`.
    pub fn new(headless: bool, answer: Option<RunDir>) -> Screen {
        let live = !headless && io::stdout().is_terminal();
        let (updates, received) = mpsc::sync_channel::<Box<Update>>(BACKLOG);
        let printer = thread::spawn(move || match live {
            true => Terminal {
                run: answer,
                spinner: None,
                asking: None,
                answered: None,
                held: String::new(),
            }
            .serve(&received),
            false => received.iter().for_each(|update| out(&update.lines)),
        });
        Screen { live, updates, printer }
    }

    /// Whether it shows a status line and questions, rather than plain lines alone.
    pub fn is_live(&self) -> bool {
        self.live
    }

    pub fn show(&self, update: Update) {
        let _ = self.updates.try_send(Box::new(update));
    }

    /// Waits until everything has been printed, and clears the status line.
    pub fn close(self) {
        drop(self.updates);
        let _ = self.printer.join();
    }
}

struct Terminal {
    run: Option<RunDir>,
    spinner: Option<ProgressBar>,
    asking: Option<OpenQuestion>,
    /// The run goes on listing a question until it has read the answer.
    answered: Option<OpenQuestion>,
    /// Lines that wait while the user is typing.
    held: String,
}

impl Terminal {
    fn serve(mut self, updates: &mpsc::Receiver<Box<Update>>) {
        loop {
            match updates.recv_timeout(KEYBOARD_INTERVAL) {
                Ok(update) => self.take(*update),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if self.asking.is_some() && has_input() {
                self.read_answer();
            }
        }
        self.take(Update::default());
        self.clear_status();
    }

    fn take(&mut self, Update { lines, status, question }: Update) {
        self.held += &lines;
        self.answered = self.answered.take().filter(|answered| Some(answered) == question.as_ref());
        let question = question.filter(|_| self.answered.is_none());
        if question.is_some() && question == self.asking {
            return;
        }
        if self.asking.take().is_some() {
            out("\n");
        }
        let lines = std::mem::take(&mut self.held);
        match question {
            Some(question) => {
                self.clear_status();
                out(&format!("{lines}\n{}", summary::question(&question)));
                // An Enter pressed hours ago must not answer it.
                let _ = tcflush(io::stdin(), QueueSelector::IFlush);
                prompt(&question);
                self.asking = Some(question);
            }
            None => self.draw(&lines, &status),
        }
    }

    fn read_answer(&mut self) {
        let (Some(run), Some(open)) = (&self.run, self.asking.take()) else { return };
        let mut typed = String::new();
        let result = match io::stdin().read_line(&mut typed) {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                Err(Error::refused("that is not UTF-8", "type it again"))
            }
            // Nobody is there after all, so the question is left for `lanework answer`.
            Ok(0) | Err(_) => {
                out("\n");
                let _ = lanework_runtime::request_halt(run, Halt::Pause);
                Ok(())
            }
            Ok(_) => lanework_runtime::answer(
                run,
                &open.id,
                completed(typed.trim(), &open.question.choices),
            )
            .map(drop),
        };
        match result {
            Ok(()) => self.answered = Some(open),
            Err(error) => {
                failure(&error);
                prompt(&open);
                self.asking = Some(open);
            }
        }
    }

    fn draw(&mut self, lines: &str, status: &str) {
        let spinner = self.spinner.get_or_insert_with(|| {
            ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout())
                .with_style(ProgressStyle::default_spinner())
        });
        if !lines.is_empty() {
            spinner.suspend(|| out(lines));
        }
        let width = usize::from(console::Term::stdout().size().1).saturating_sub(3);
        let rows: Vec<_> =
            status.lines().map(|row| console::truncate_str(row, width, "…")).collect();
        spinner.set_message(rows.join("\n"));
        spinner.tick();
    }

    fn clear_status(&mut self) {
        self.spinner.take().into_iter().for_each(|spinner| spinner.finish_and_clear());
    }
}

fn prompt(OpenQuestion { question, .. }: &OpenQuestion) {
    let choices = Some(question.choices.join(" / ")).filter(|choices| !choices.is_empty());
    let parts =
        choices.into_iter().chain(question.default.as_ref().map(|default| format!("[{default}]")));
    out(&format!(
        "  {}{} ",
        safe(&parts.map(|part| part + " ").collect::<String>()),
        style(">").bold()
    ));
}

/// The choice that `typed` is the start of, if there is just one.
fn completed<'a>(typed: &'a str, choices: &'a [String]) -> &'a str {
    let mut begun = choices.iter().filter(|choice| {
        !typed.is_empty() && choice.to_lowercase().starts_with(&typed.to_lowercase())
    });
    begun.next().filter(|_| begun.next().is_none()).map_or(typed, String::as_str)
}

fn has_input() -> bool {
    let stdin = io::stdin();
    poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&Timespec::default()))
        .is_ok_and(|ready| ready > 0)
}
