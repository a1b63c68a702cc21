//! Borrowing the terminal, and giving it back however the program ends.

use std::io::{self, IsTerminal, Stdout};
use std::mem::ManuallyDrop;
use std::path::Path;

use lanework_runtime::{Error, Surroundings};
use ratatui::Frame;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};
use ratatui::style::Color;
use tokio::sync::mpsc;

pub struct Terminal {
    /// Its own `drop` prints, and so would panic, when the terminal has been closed.
    screen: ManuallyDrop<ratatui::Terminal<CrosstermBackend<Stdout>>>,
    has_colour: bool,
}

impl Terminal {
    pub fn require(around: &Surroundings) -> Result<(), Error> {
        let is_dumb = around.var("TERM").is_some_and(|term| term == "dumb");
        if io::stdin().is_terminal() && io::stdout().is_terminal() && !is_dumb {
            return Ok(());
        }
        Err(Error::refused(
            "`watch` needs a terminal to draw on and to read keys from",
            "use `lanework status` or `lanework logs --follow` instead",
        ))
    }

    pub fn take(around: &Surroundings) -> Result<Terminal, Error> {
        let report = std::panic::take_hook();
        // The message would vanish with the alternate screen, and any thread's panic leaves this one stuck.
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            std::process::exit(101);
        }));
        let failed = || Error::io("set up", Path::new("the terminal"));
        let screen =
            ratatui::Terminal::new(CrosstermBackend::new(io::stdout())).map_err(failed())?;
        let has_colour = around.var("NO_COLOR").is_none();
        let taken = Terminal { screen: ManuallyDrop::new(screen), has_colour };
        terminal::enable_raw_mode().map_err(failed())?;
        // Otherwise a paste would be taken for keys, and could steer the run.
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste).map_err(failed())?;
        Ok(taken)
    }

    /// Keys, pastes and resizes. They are read by a thread that nothing waits for, since the read
    /// never returns from a terminal that has been closed.
    pub fn events(&self) -> mpsc::UnboundedReceiver<Event> {
        let (sender, events) = mpsc::unbounded_channel();
        std::thread::spawn(move || while event::read().is_ok_and(|it| sender.send(it).is_ok()) {});
        events
    }

    /// Not every process on a closed terminal is sent SIGHUP.
    pub fn is_closed(&self) -> bool {
        rustix::termios::tcgetattr(io::stdin()).is_err()
    }

    pub fn draw(&mut self, paint: impl FnOnce(&mut Frame)) -> io::Result<()> {
        let drawn = self.screen.draw(|frame| {
            paint(frame);
            if !self.has_colour {
                for cell in &mut frame.buffer_mut().content {
                    cell.set_fg(Color::Reset).set_bg(Color::Reset);
                }
            }
        });
        drawn.map(drop)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

fn restore() {
    let _ = terminal::disable_raw_mode();
    let _ = execute!(io::stdout(), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
}
