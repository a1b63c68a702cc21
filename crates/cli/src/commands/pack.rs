//! `pack`: a workflow and the files that it names, as one file.

use std::path::PathBuf;

use clap::Args;
use lanework_agents::secrets_in;
use lanework_bundles::{Contents, FORMAT_RELEASE, Version};
use lanework_runtime::{Error, Surroundings};
use lanework_workflow::{Overrides, Requirements};

use super::source::{self, refusal};
use crate::{Exit, show};

#[derive(Args)]
pub struct PackArgs {
    /// A workflow or a hank, or a folder that holds workflow.yaml or hank.json
    #[arg(default_value = ".")]
    workflow: PathBuf,
    /// Where to write the bundle [default: NAME-VERSION.hank]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Only check that it can be packed, and list its files
    #[arg(long)]
    check: bool,
    /// The oldest release of Hankweave that may run it
    #[arg(long, value_name = "SEMVER", default_value_t = FORMAT_RELEASE)]
    min_runtime: Version,
    /// Do not write hank.lock beside the workflow. The bundle still has it
    #[arg(long)]
    no_lock: bool,
}

pub async fn pack(around: &Surroundings, args: PackArgs) -> Result<Exit, Error> {
    if source::url(&args.workflow).is_some() {
        return Err(Error::refused("only a local workflow can be packed", "clone it first"));
    }
    if lanework_bundles::is_bundle(&args.workflow) && around.cwd.join(&args.workflow).is_file() {
        let problem = format!("{} is a bundle already", args.workflow.display());
        return Err(Error::refused(problem, "name the workflow, and the bundle with --output"));
    }
    let env = around.environment(&around.cwd);
    let loaded =
        lanework_workflow::load(&args.workflow, &Overrides::default(), &env, Requirements::Warn)
            .map_err(Error::Invalid)?;
    show::diagnostics(&loaded.warnings);
    let contents = Contents::of(&loaded, &args.min_runtime).map_err(refusal)?;
    if !contents.left_out.is_empty() {
        show::note(&format!(
            "ignored or empty, so left out: {}",
            show::some_of(&contents.left_out)
        ));
    }
    let own = loaded.workflow.agent_steps().flat_map(|(_, agent)| &agent.env);
    let secrets = env.vars.iter().chain(own).flat_map(|(name, value)| secrets_in(name, value));
    for name in contents.revealing(&Vec::from_iter(secrets)) {
        show::note(&format!(
            "{name} goes in the bundle, and seems to hold a secret; take that out, or name the file in .gitignore"
        ));
    }
    if let Err(error) = contents.lock.check_runtime() {
        show::note(&format!("it will not run here: {error}"));
    }
    let lock = &contents.lock;
    let files = show::plural(lock.paths().count(), "file");
    let about =
        format!("{files}, {} bytes\nbundleHash: {}", show::count(contents.bytes), lock.bundle_hash);
    if args.check {
        if args.output.is_some() {
            show::note("--output has no effect: --check writes nothing");
        }
        let listed: String = lock.paths().map(|path| format!("  {}\n", show::safe(path))).collect();
        show::out(&format!("{listed}Ready to pack: {about}\n"));
        return Ok(Exit::Done);
    }
    let mut output = args.output.unwrap_or_default();
    if around.cwd.join(&output).is_dir() || output.to_string_lossy().ends_with('/') {
        output.push(contents.file_name());
    }
    contents.write(&around.cwd.join(&output)).map_err(refusal)?;
    show::out(&format!("Packed {}: {about}\n", show::path(&output)));
    if !lanework_bundles::is_bundle(&output) {
        show::note("to be run, a bundle's name must end in .hank or .tar.zst");
    }
    if !args.no_lock {
        show::out(&format!("Wrote {}\n", show::path(&contents.write_lock().map_err(refusal)?)));
    }
    Ok(Exit::Done)
}
