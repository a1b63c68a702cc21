//! The command line that a case stands for.

use std::ffi::OsString;
use std::path::Path;

use lanework_agents::NotReady;
use lanework_agents::rehearsal::Source;
use serde_saphyr::Spanned;

use super::BUNDLED;
use super::case::beside;
use super::written::WrittenCase;

/// None of these can choose an agent, or reach a remote or the user's files.
#[rustfmt::skip]
const FLAGS: [&str; 22] = [
    "--arbiter", "--charter", "--copy", "--draft", "--gate", "--ignore-rig-failures", "--implement",
    "--infer", "--input", "--into", "--lanes", "--max-agents", "--max-cost", "--max-time", "--model",
    "--name", "--notes", "--output", "--rounds", "--sandbox", "--set", "--unattended",
];

pub fn of(source: &Source, case: &WrittenCase) -> Result<Vec<OsString>, NotReady> {
    let (mut args, mut operands) = (Vec::<OsString>::new(), Vec::<OsString>::new());
    match (&case.workflow, &case.command) {
        (Some(workflow), None) => {
            args.push("run".into());
            args.extend(case.inputs.iter().map(|(name, it)| format!("--set={name}={it}").into()));
            operands.push(beside(source, workflow, "workflow", Path::exists)?.into());
            let data = case.data.as_ref().filter(|data| data.value != ".");
            let data = data.map(|data| source.target(&data.value, data.referenced)).transpose()?;
            operands.extend(data.map(Into::into));
        }
        (None, Some(command)) if BUNDLED.contains(&&*command.value) && case.data.is_none() => {
            args.push(command.value.clone().into());
            for (name, value) in &case.inputs {
                match (name.as_str(), value.as_str()) {
                    ("task" | "spec", _) => operands.push(value.into()),
                    ("tasks", _) => operands.extend(value.split_whitespace().map(Into::into)),
                    ("idea", _) => args.push(format!("--draft={value}").into()),
                    ("notes" | "implement" | "infer", "true") => {
                        args.push(format!("--{name}").into())
                    }
                    ("notes" | "implement" | "infer", "false") => {}
                    ("name" | "rounds" | "charter", _) => {
                        args.push(format!("--{name}={value}").into())
                    }
                    _ => {
                        let problem = format!("`{}` cannot take {name}={value}", command.value);
                        let fix = "under `inputs`, give those of its workflow";
                        return Err(source.problem(Some(command.referenced), &problem, fix));
                    }
                }
            }
        }
        (_, command) => {
            let at = command.as_ref().map(|it| it.referenced);
            let fix = format!(
                "give either `workflow: PATH` and any `data`, or `command:` and one of {}",
                BUNDLED.join(", ")
            );
            return Err(source.problem(at, "this case names no one workflow to run", &fix));
        }
    }
    for (index, arg) in case.args.iter().enumerate() {
        check_flag(source, arg, case.args.get(index + 1))?;
        args.push(arg.value.clone().into());
    }
    Ok([args, vec!["--".into()], operands].concat())
}

fn check_flag(
    source: &Source,
    arg: &Spanned<String>,
    next: Option<&Spanned<String>>,
) -> Result<(), NotReady> {
    let (flag, value) = match arg.value.split_once('=') {
        Some((flag, value)) => (flag, Some(value)),
        None => (&*arg.value, next.map(|it| &*it.value)),
    };
    if flag.starts_with('-') && !FLAGS.contains(&flag) {
        let distance = |known: &&str| strsim::osa_distance(known, flag);
        let fix = match FLAGS.into_iter().min_by_key(distance).filter(|it| distance(it) <= 2) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("it can give these, each as an item of its own: {}", FLAGS.join(", ")),
        };
        return Err(source.problem(
            Some(arg.referenced),
            &format!("a case cannot give `{flag}`"),
            &fix,
        ));
    }
    match value.filter(|_| flag == "--output") {
        Some(folder) => source.target(folder, arg.referenced).map(drop),
        None => Ok(()),
    }
}
