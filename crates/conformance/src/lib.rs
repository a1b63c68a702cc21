//! A scratch world in which to call any harness. The suite itself is in `tests/conformance`.

mod world;

use std::time::Duration;

use libtest_mimic::Trial;
pub use world::{DUMMY_KEY, HAIKU, Played, STRAY, World, is_spend};

/// Only a hang takes this long.
const DEADLINE: Duration = Duration::from_secs(300);

/// A test that gets a [`World`] of its own, or what its suite makes from one. Its binary's `main`
/// must be able to run as a keeper.
pub fn trial<W: From<World> + 'static>(
    name: String,
    test: impl AsyncFnOnce(&mut W) + Send + 'static,
) -> Trial {
    Trial::test(name, move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let world = World::new();
            let supervisor = world.host.supervisor.clone();
            let mut world = W::from(world);
            tokio::time::timeout(DEADLINE, test(&mut world)).await?;
            supervisor.shutdown().await;
            Ok(())
        })
    })
}

/// Defines `trials()`, for the module's tests, each an `async fn(&mut World)`.
#[macro_export]
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        pub fn trials() -> Vec<libtest_mimic::Trial> {
            let module = module_path!().rsplit("::").next().unwrap();
            vec![$($crate::trial(format!("{module}::{}", stringify!($test)), $test)),*]
        }
    };
}
