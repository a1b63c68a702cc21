//! Learning that a file has grown.

use std::path::Path;
use std::time::Duration;

use tokio::time::{Interval, MissedTickBehavior, interval};

const POLL_PERIOD: Duration = Duration::from_millis(100);

/// One for all calls: closing an inotify instance takes milliseconds, as long as a whole step.
#[derive(Default)]
pub struct Watcher {
    #[cfg(target_os = "linux")]
    inotify: std::sync::OnceLock<Option<inotify::Instance>>,
}

pub enum Watch {
    #[cfg(target_os = "linux")]
    Notified(inotify::Subscription),
    /// Not Linux, or the user's inotify limits are used up.
    Polled(Interval),
}

impl Watcher {
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn watch(&self, file: &Path) -> Watch {
        #[cfg(target_os = "linux")]
        if let Some(instance) = self.inotify.get_or_init(|| inotify::Instance::start().ok())
            && let Ok(subscription) = instance.subscribe(file)
        {
            return Watch::Notified(subscription);
        }
        let mut timer = interval(POLL_PERIOD);
        timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Watch::Polled(timer)
    }
}

impl Watch {
    /// Returns when the file may have changed. Cancel-safe.
    pub async fn changed(&mut self) {
        match self {
            #[cfg(target_os = "linux")]
            Watch::Notified(subscription) => subscription.changed.notified().await,
            Watch::Polled(timer) => _ = timer.tick().await,
        }
    }
}

#[cfg(target_os = "linux")]
mod inotify {
    use std::collections::HashMap;
    use std::io;
    use std::mem::MaybeUninit;
    use std::path::Path;
    use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
    use tokio::net::unix::pipe;
    use tokio::sync::Notify;
    use tokio::task::JoinSet;

    pub struct Instance {
        shared: Arc<Shared>,
        /// Ends when this is dropped.
        _dispatcher: JoinSet<()>,
    }

    pub struct Subscription {
        pub changed: Arc<Notify>,
        shared: Arc<Shared>,
        id: i32,
    }

    struct Shared {
        /// Not a pipe, but this is tokio's safe way to wait until a descriptor is readable.
        fd: pipe::Receiver,
        subscribers: Mutex<HashMap<i32, Arc<Notify>>>,
    }

    impl Instance {
        pub fn start() -> io::Result<Instance> {
            let fd = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
            let fd = pipe::Receiver::from_owned_fd_unchecked(fd)?;
            let shared = Arc::new(Shared { fd, subscribers: Mutex::default() });
            let mut dispatcher = JoinSet::new();
            dispatcher.spawn(Arc::clone(&shared).dispatch());
            Ok(Instance { shared, _dispatcher: dispatcher })
        }

        pub fn subscribe(&self, file: &Path) -> io::Result<Subscription> {
            let id = inotify::add_watch(&self.shared.fd, file, WatchFlags::MODIFY)?;
            let changed = Arc::new(Notify::new());
            self.shared.subscribers().insert(id, Arc::clone(&changed));
            Ok(Subscription { changed, shared: Arc::clone(&self.shared), id })
        }
    }

    impl Shared {
        fn subscribers(&self) -> MutexGuard<'_, HashMap<i32, Arc<Notify>>> {
            self.subscribers.lock().unwrap_or_else(PoisonError::into_inner)
        }

        async fn dispatch(self: Arc<Shared>) {
            while self.fd.readable().await.is_ok() {
                let read = self.fd.try_io(|| self.wake_subscribers());
                if read.is_err_and(|error| error.kind() != io::ErrorKind::WouldBlock) {
                    return;
                }
                tokio::task::yield_now().await;
            }
        }

        /// Handles one read's worth of events.
        fn wake_subscribers(&self) -> io::Result<()> {
            let mut buffer = [MaybeUninit::uninit(); 4096];
            let mut events = Reader::new(&self.fd, &mut buffer);
            let subscribers = self.subscribers();
            loop {
                let event = events.next()?;
                if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                    subscribers.values().for_each(|changed| changed.notify_one());
                } else if let Some(changed) = subscribers.get(&event.wd()) {
                    changed.notify_one();
                }
                if events.is_buffer_empty() {
                    return Ok(());
                }
            }
        }
    }

    impl Drop for Subscription {
        fn drop(&mut self) {
            self.shared.subscribers().remove(&self.id);
            // If the file was deleted, the kernel has removed the watch already.
            let _ = inotify::remove_watch(&self.shared.fd, self.id);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_file_that_cannot_be_watched_is_polled() {
        let mut watch = Watcher::default().watch(Path::new("/no/such/file"));
        assert!(matches!(watch, Watch::Polled(_)));
        for _ in 0..2 {
            tokio::time::timeout(Duration::from_secs(60), watch.changed()).await.unwrap();
        }
    }
}
