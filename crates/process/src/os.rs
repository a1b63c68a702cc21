//! The few calls that have no safe wrapper or differ between systems.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::os::fd::RawFd;
use std::path::PathBuf;
use std::{fs, io, mem, ptr};

/// What `ps` calls a keeper. It avoids the runtime's name, so that `pkill -9 lanework` leaves the
/// keepers alive to clean up.
pub(crate) const KEEPER_NAME: &CStr = c"lane-keeper";

/// The running executable, even if its file has since been replaced.
pub(crate) fn own_executable() -> io::Result<PathBuf> {
    let link = PathBuf::from("/proc/self/exe");
    if link.exists() { Ok(link) } else { std::env::current_exe() }
}

/// The session begins before `exec`, so no marked process is ever in the user's own.
pub(crate) fn start_in_new_session(command: &mut tokio::process::Command) {
    // SAFETY: `setsid` is async-signal-safe, and the closure touches no memory.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

/// Closes what the runtime inherited without close-on-exec. Call it before opening anything.
pub(crate) fn close_inherited_files() {
    let Ok(listing) = fs::read_dir("/proc/self/fd").or_else(|_| fs::read_dir("/dev/fd")) else {
        return;
    };
    let open: Vec<RawFd> =
        listing.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > 2) {
        // SAFETY: nothing in this process owns these, and it has no other thread. The listing's own
        // descriptor is closed already, which is a harmless EBADF.
        unsafe { libc::close(descriptor) };
    }
}

/// Ignored and blocked signals survive `exec`: under `nohup` or `&`, a job would be deaf to them.
pub(crate) fn reset_signals() {
    const LAST_SIGNAL: libc::c_int = 64;
    // SIGPIPE stays ignored here, and the standard library restores it in each child.
    for signal in (1..=LAST_SIGNAL).filter(|&signal| signal != libc::SIGPIPE) {
        // SAFETY: no handler is installed; numbers that cannot be reset are refused.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    // SAFETY: `sigemptyset` initialises the set before it is read.
    unsafe {
        let mut none = mem::zeroed();
        libc::sigemptyset(&mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &none, ptr::null_mut());
    }
}

#[cfg(target_os = "linux")]
pub(crate) fn become_keeper() -> io::Result<()> {
    use rustix::process::{self, Signal};

    // SAFETY: the name is a NUL-terminated string that the kernel only reads.
    unsafe { libc::prctl(libc::PR_SET_NAME, KEEPER_NAME.as_ptr()) };
    // A keeper that was stopped must still notice the runtime's death.
    process::set_parent_process_death_signal(Some(Signal::CONT))?;
    Ok(process::set_child_subreaper(Some(process::getpid()))?)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn become_keeper() -> io::Result<()> {
    Ok(())
}

/// Whether orphans become the keeper's children, and so can be found wherever they have gone.
pub(crate) const ADOPTS_ORPHANS: bool = cfg!(target_os = "linux");
