use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The tests start the debug binary tens of thousands of times, and each start would relocate
    // some 400,000 addresses. A release build stays position-independent.
    let is = |name, value| var(name).is_ok_and(|it| it == value);
    if is("PROFILE", "debug")
        && is("CARGO_CFG_TARGET_OS", "linux")
        && is("CARGO_CFG_TARGET_ENV", "gnu")
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
