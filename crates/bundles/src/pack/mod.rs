//! From a workflow that loads to a bundle.

mod codon_inputs;
mod secrets;
mod sources;

use std::fs::File;
use std::path::{Path, PathBuf};

use lanework_workflow::Loaded;
use semver::Version;

use self::sources::{IGNORED_BY_DEFAULT, Sources};
use crate::lock::{Files, LOCK_FILE, Lock, Member, Mode, hash};
use crate::names::Names;
use crate::staging::{Tally, replace_file, write_file};
use crate::{Error, archive, is_bundle};

const MAX_NAME_CHARS: usize = 50;

/// What a bundle is to hold, checked and hashed.
pub struct Contents {
    pub lock: Lock,
    /// The size of the files together.
    pub bytes: u64,
    /// What is ignored or empty in the trees that rigs copy.
    pub left_out: Vec<String>,
    sources: Sources,
}

impl Contents {
    /// Reads, and writes nothing.
    pub fn of(loaded: &Loaded, min_runtime: &Version) -> Result<Contents, Error> {
        let (sources, left_out) = Sources::of(loaded)?;
        let (mut names, mut tally) = (Names::default(), Tally::default());
        let (mut faults, mut bytes) = (Vec::from_iter(names.add(LOCK_FILE).err()), 0);
        for (name, path) in &sources.files {
            let size = path.metadata().map_err(Error::io("read", path))?.len();
            tally.add(name, size).map_err(|why| {
                let fix = "keep bulk content with the data, or name it in .gitignore";
                Error::new(format!("the workflow is too large to pack: {why}"), fix)
            })?;
            faults.extend(names.add(name).err());
            bytes += size;
        }
        if !faults.is_empty() {
            let problem = format!("a bundle's names must be portable:\n  {}", faults.join("\n  "));
            return Err(Error::new(problem, "rename each, or name it in .gitignore"));
        }
        let member = |(name, path): (&String, &PathBuf)| {
            Ok((name.clone(), Member::of_file(path).map_err(Error::io("read", path))?))
        };
        let files = sources.files.iter().map(member).collect::<Result<Files, Error>>()?;
        let mut lock = Lock::new(files, min_runtime);
        if let Some(other) = lock.entry().filter(|entry| *entry != sources.entry) {
            return Err(sources::name_taken(other));
        }

        let written = lanework_workflow::as_written(&loaded.workflow.file).unwrap_or_default();
        let about = written.get("meta").unwrap_or(&written);
        for (slot, key) in [(&mut lock.name, "name"), (&mut lock.version, "version")] {
            if let Some(text) = about[key].as_str() {
                *slot = text.to_owned();
            }
        }
        lock.codon_inputs = codon_inputs::of(&written, &lock.files);
        lock.ignore_defaults = Some(hash(&IGNORED_BY_DEFAULT.join("\n")));
        Ok(Contents { lock, bytes, left_out, sources })
    }

    /// `NAME-VERSION.hank`, with whatever the workflow calls itself made into one file name.
    pub fn file_name(&self) -> String {
        let plain = |text: &str| -> String {
            let is_plain = |c: char| c.is_alphanumeric() || "._-+".contains(c);
            text.chars().take(MAX_NAME_CHARS).map(|c| if is_plain(c) { c } else { '-' }).collect()
        };
        let name = format!("{}-{}.hank", plain(&self.lock.name), plain(&self.lock.version));
        name.trim_start_matches(['.', '-']).to_owned()
    }

    /// The bundle is read back and verified before it gets its name.
    pub fn write(&self, output: &Path) -> Result<(), Error> {
        let existing = output.canonicalize().ok();
        if self.sources.files.values().any(|source| Some(source) == existing.as_ref()) {
            let problem = format!("{} is one of the files to be packed", output.display());
            return Err(Error::new(problem, "give --output another place"));
        }
        let holds_other =
            || output.exists() && !(output.is_file() && archive::verify(output, None).is_ok());
        if !is_bundle(output) && (output.ends_with(LOCK_FILE) || holds_other()) {
            let problem =
                format!("{} is another file's name, so nothing was written", output.display());
            return Err(Error::new(problem, "give --output a name that ends in .hank"));
        }
        replace_file(output, |partial| {
            let unwritable = Error::io("write", output);
            let mut writer = archive::Writer::create(partial).map_err(&unwritable)?;
            let lock = self.lock.to_bytes();
            writer.add(LOCK_FILE, Mode::Plain, lock.len() as u64, &*lock).map_err(&unwritable)?;
            for ((name, path), member) in self.sources.files.iter().zip(self.lock.files.values()) {
                let (size, file) = File::open(path)
                    .and_then(|file| Ok((file.metadata()?.len(), file)))
                    .map_err(Error::io("read", path))?;
                writer.add(name, member.mode, size, file).map_err(&unwritable)?;
            }
            writer.finish().map_err(&unwritable)?;
            archive::verify(partial, None).map(drop).map_err(|_| {
                Error::new("a file changed while it was being packed", "pack it again")
            })
        })
    }

    /// Puts the lock beside the workflow, and returns its path.
    pub fn write_lock(&self) -> Result<PathBuf, Error> {
        let path = self.sources.root.join(LOCK_FILE);
        write_file(&path, &self.lock.to_bytes()).map(|()| path)
    }
}
