//! Tests with real processes. This executable is also their keeper, and the runtime that they kill.

/// Lists a module's tests, each an `async fn(&World)`.
macro_rules! trials {
    ($($name:ident),* $(,)?) => {
        pub fn trials() -> Vec<libtest_mimic::Trial> {
            vec![$(crate::world::trial(concat!(module_path!(), "::", stringify!($name)), $name)),*]
        }
    };
}

#[cfg(target_os = "linux")]
mod crashes;
#[cfg(target_os = "linux")]
mod sandbox;
mod spawning;
mod streams;
#[cfg(target_os = "linux")]
mod trees;
mod world;

fn main() {
    lanework_process::run_as_keeper_if_asked();
    #[cfg(target_os = "linux")]
    crashes::run_as_runtime_if_asked();
    let modules = [
        spawning::trials(),
        streams::trials(),
        #[cfg(target_os = "linux")]
        trees::trials(),
        #[cfg(target_os = "linux")]
        crashes::trials(),
        #[cfg(target_os = "linux")]
        sandbox::where_possible(),
    ];
    let trials = modules.into_iter().flatten().collect();
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit();
}
