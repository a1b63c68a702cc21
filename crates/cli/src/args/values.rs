//! Reading the values of flags.

use clap::ValueEnum;
use lanework_runtime::Sandbox;
use lanework_types::Usd;

#[derive(Clone, Copy, ValueEnum)]
pub enum SandboxArg {
    Auto,
    Off,
    Require,
}

impl From<SandboxArg> for Sandbox {
    fn from(written: SandboxArg) -> Sandbox {
        match written {
            SandboxArg::Auto => Sandbox::Auto,
            SandboxArg::Off => Sandbox::Off,
            SandboxArg::Require => Sandbox::Require,
        }
    }
}

pub(super) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.trim().into(), value.into()))
        .ok_or("write it as NAME=VALUE")
}

pub(super) fn web_address(text: &str) -> Result<String, &'static str> {
    lanework_workflow::is_web_address(text)
        .then(|| text.into())
        .ok_or("write it as https://host/path")
}

pub fn dollars(text: &str) -> Result<Usd, &'static str> {
    let amount = positive(text.trim_start_matches('$')).map(Usd::new);
    amount
        .filter(|amount| !amount.is_zero())
        .ok_or("give a number of dollars above zero, such as 2.50")
}

pub(super) fn milliseconds(text: &str) -> Result<u64, &'static str> {
    positive(text)
        .map(|seconds| (seconds * 1e3).ceil() as u64)
        .ok_or("give a number of seconds above zero, such as 3600")
}

fn positive(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0)
}
