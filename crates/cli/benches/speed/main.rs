//! Every figure in docs/performance.md: `cargo bench [-- GROUP…]`.

mod board;
mod cluster;
mod files;
mod journal;
mod launch;
mod measure;
mod steps;
mod tasks;

use std::process::ExitCode;

const GROUPS: [(&str, fn()); 8] = [
    ("launch", launch::measure),
    ("steps", steps::measure),
    ("tasks", tasks::measure),
    ("board", board::measure),
    ("journal", journal::measure),
    ("lanes", tasks::measure_many_lanes),
    ("cluster", cluster::measure),
    // Last, because making files is slow on some disks for a while after many have been deleted.
    ("files", files::measure),
];

fn main() -> ExitCode {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|it| !it.starts_with('-')).collect();
    let names = GROUPS.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("There is no group `{unknown}`. Name any of: {}", names.join(", "));
        return ExitCode::from(2);
    }
    for (name, measure) in GROUPS {
        if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            println!("{name}");
            measure();
        }
    }
    ExitCode::SUCCESS
}
