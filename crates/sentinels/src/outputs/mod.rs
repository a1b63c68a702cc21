//! A sentinel's log, and the file that holds its last value.

mod target;

use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};

use jiff::Timestamp;
use serde_json::{Value, json};
pub(crate) use target::Target;

use crate::config::{Config, Format, OutputPaths};

/// Where a step's sentinels may write.
#[derive(Clone, Debug)]
pub struct Places {
    /// The run's folder.
    pub execution: PathBuf,
    /// The step's. Only if it is directly in the execution may a path lead out of it.
    pub workspace: PathBuf,
}

impl Places {
    /// A file in one of the folders that are kept for sentinels.
    pub(crate) fn own(&self, folders: &[&str], name: &str) -> Target {
        let folders = [".hankweave", "sentinels"].iter().chain(folders).map(OsString::from);
        Target { base: self.execution.clone(), folders: folders.collect(), name: name.into() }
    }

    fn named(&self, sentinel: &str, written: &str) -> Result<Target, String> {
        if !written.contains('/') {
            return Ok(self.own(&["outputs", sentinel], written));
        }
        let (base, mut names): (_, Vec<OsString>) = match self.workspace.file_name() {
            Some(name) if self.workspace.parent() == Some(&self.execution) => {
                (self.execution.clone(), vec![name.into()])
            }
            _ => (self.workspace.clone(), Vec::new()),
        };
        let outside = || format!("its output file `{written}` is outside the workspace");
        for part in Path::new(written).components() {
            match part {
                Component::CurDir => {}
                Component::Normal(name) => names.push(name.into()),
                Component::ParentDir => drop(names.pop().ok_or_else(outside)?),
                Component::RootDir | Component::Prefix(_) => return Err(outside()),
            }
        }
        if names.first().is_some_and(|name| name.eq_ignore_ascii_case(".lanework")) {
            return Err(format!("its output file `{written}` is among Lanework's own files"));
        }
        let name = names.pop().ok_or_else(outside)?;
        Ok(Target { base, folders: names, name })
    }
}

enum Mode {
    Text { joiner: String },
    Jsonl { sentinel: String },
    Structured,
}

pub(crate) struct Outputs {
    mode: Mode,
    log: Target,
    last_value: Option<Target>,
}

impl Outputs {
    /// Makes the files that are not there. `step` is fit for a file's name.
    pub fn open(
        config: &Config,
        paths: &OutputPaths,
        places: &Places,
        step: &str,
    ) -> Result<Outputs, String> {
        let id = &config.id;
        let (mode, ending) = match config.output.format {
            _ if config.structured_output.is_some() => (Mode::Structured, "ndjson"),
            Some(Format::Jsonl) => (Mode::Jsonl { sentinel: id.clone() }, "jsonl"),
            _ => {
                let joiner = config.join_string.as_deref().map_or("\n---\n".into(), unescape);
                (Mode::Text { joiner }, "md")
            }
        };
        let usual = format!("{id}-{step}-{}.{ending}", Timestamp::now().as_millisecond());
        let log = paths.log_file.as_ref().or(config.output.file.as_ref()).unwrap_or(&usual);
        let last_value = paths.last_value_file.as_ref().or(config.output.last_value_file.as_ref());
        let make = |name: &String| {
            let target = places.named(id, name)?;
            target.append("").map_err(|error| error.to_string())?;
            Ok::<_, String>(target)
        };
        Ok(Outputs { mode, log: make(log)?, last_value: last_value.map(make).transpose()? })
    }

    /// `output` is a string unless it is structured.
    pub fn write(&self, output: &Value) -> io::Result<()> {
        let text = output.as_str().unwrap_or_default();
        let as_json = |value: &Value| (format!("{value}\n"), format!("{value:#}"));
        let (entry, last) = match &self.mode {
            Mode::Text { joiner } => (format!("{joiner}{text}\n"), text.to_owned()),
            Mode::Jsonl { sentinel } => {
                let now = format!("{:.3}", Timestamp::now());
                as_json(&json!({ "text": text, "timestamp": now, "sentinelId": sentinel }))
            }
            Mode::Structured => as_json(output),
        };
        let logged = self.log.append(&entry);
        self.last_value.iter().try_for_each(|file| file.replace(&last)).and(logged)
    }
}

fn unescape(written: &str) -> String {
    let decode = |part: &str| part.replace("\\n", "\n").replace("\\t", "\t").replace("\\r", "\r");
    written.split("\\\\").map(decode).collect::<Vec<_>>().join("\\")
}
