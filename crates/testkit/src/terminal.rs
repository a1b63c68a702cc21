//! A real terminal: tmux, on a socket of its own.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Invocation, PATIENCE, World, find_program, holds_within};

/// Closed when dropped.
pub struct Terminal<'a> {
    world: &'a World,
    socket: PathBuf,
}

impl<'a> Terminal<'a> {
    pub fn is_available() -> bool {
        find_program("tmux").is_some()
    }

    /// Runs `script` on a screen of 160 by 60, and then shows `[exit CODE]`.
    pub fn open(world: &'a World, script: &str) -> Terminal<'a> {
        Terminal::of_size(world, (160, 60), script)
    }

    pub fn of_size(world: &'a World, (columns, rows): (u16, u16), script: &str) -> Terminal<'a> {
        // A server that was told to end still accepts clients for a moment, so no socket is used twice.
        static OPENED: AtomicUsize = AtomicUsize::new(0);
        let socket = world.root.path(&format!("tmux-{}", OPENED.fetch_add(1, Ordering::Relaxed)));
        let terminal = Terminal { world, socket };
        // With a trap, the shell outlives a Ctrl-C and its children still get it.
        let script = format!("trap : INT; {script}; echo \"[exit $?]\"; read -r _");
        terminal.tmux(&format!("new-session -d -x {columns} -y {rows} sh -c")).arg(script).exits(0);
        terminal
    }

    /// The text of the screen, with what has scrolled off it.
    pub fn screen(&self) -> String {
        self.tmux("capture-pane -p -J -S -").exits(0).stdout
    }

    /// The screen, with the escapes that give its colours.
    pub fn styled_screen(&self) -> String {
        self.tmux("capture-pane -p -e").exits(0).stdout
    }

    pub fn title(&self) -> String {
        self.property("pane_title")
    }

    /// One of tmux's formats, such as `alternate_on`.
    pub fn property(&self, name: &str) -> String {
        self.tmux(&format!("display-message -p #{{{name}}}")).exits(0).stdout
    }

    pub fn resize(&self, (columns, rows): (u16, u16)) {
        self.tmux(&format!("resize-window -x {columns} -y {rows}")).exits(0);
    }

    /// Bracketed, if the program has asked for that.
    pub fn paste(&self, text: &str) {
        self.tmux("set-buffer --").arg(text).exits(0);
        self.tmux("paste-buffer -p").exits(0);
    }

    /// Keys as tmux names them, such as `y Enter` or `C-c`.
    pub fn press(&self, keys: &str) {
        self.tmux("send-keys").words(keys).exits(0);
    }

    /// Waits until one line has all of `parts`, and returns that line.
    #[track_caller]
    pub fn wait_for_line(&self, parts: &[&str]) -> String {
        let mut found = None;
        holds_within(PATIENCE, || {
            let fits = |line: &&str| parts.iter().all(|part| line.contains(part));
            found = self.screen().lines().find(fits).map(String::from);
            found.is_some()
        });
        assert!(found.is_some(), "no line has {parts:?} in:\n{}", self.screen());
        found.unwrap_or_default()
    }

    fn tmux(&self, arguments: &str) -> Invocation {
        let tmux = self.world.program(find_program("tmux").expect("tmux is not installed"));
        tmux.words("-f /dev/null -S").arg(&self.socket).words(arguments)
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux("kill-server").output();
    }
}
