//! `hank.lock`: what a bundle holds, and the hash that names it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use lanework_types::text::{decode, one_line};
use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::Error;
use crate::names::quote;

pub const LOCK_FILE: &str = "hank.lock";
/// The release of Hankweave that brought bundles in. `runtime.min` counts in its versions.
pub const FORMAT_RELEASE: Version = Version::new(0, 12, 0);
/// Its newest release whose hanks Lanework reads.
const NEWEST_RELEASE: Version = Version::new(0, 13, 1);
const LOCK_VERSION: u32 = 1;
/// A bundle's workflow is the first of these that it has.
const ENTRIES: [&str; 3] = ["hank.json", "workflow.yaml", "workflow.json"];

pub(crate) type Files = BTreeMap<String, Member>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Lock {
    v: u32,
    pub name: String,
    pub version: String,
    pub(crate) files: Files,
    runtime: Runtime,
    pub bundle_hash: String,
    #[serde(default)]
    pub(crate) codon_inputs: BTreeMap<String, Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ignore_defaults: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Runtime {
    min: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Member {
    pub(crate) mode: Mode,
    pub(crate) sha256: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Mode {
    #[serde(rename = "644")]
    Plain,
    #[serde(rename = "755")]
    Executable,
}

impl Mode {
    pub(crate) fn bits(self) -> u32 {
        if self == Mode::Plain { 0o644 } else { 0o755 }
    }

    pub(crate) fn nearest(bits: u32) -> Mode {
        if bits & 0o100 == 0 { Mode::Plain } else { Mode::Executable }
    }
}

impl Member {
    pub(crate) fn of_file(path: &Path) -> io::Result<Member> {
        let mut file = File::open(path)?;
        let mode = Mode::nearest(file.metadata()?.permissions().mode());
        Ok(Member { mode, sha256: hash_while_copying(&mut file, &mut io::sink())? })
    }
}

impl Lock {
    /// With the name and version of a workflow that gives none.
    pub(crate) fn new(files: Files, min_runtime: &Version) -> Lock {
        let runtime = Runtime { min: min_runtime.to_string() };
        let bundle_hash = bundle_hash(&files, &runtime);
        Lock {
            v: LOCK_VERSION,
            name: default_name(&bundle_hash),
            version: "0.0.0".into(),
            files,
            runtime,
            bundle_hash,
            codon_inputs: BTreeMap::new(),
            ignore_defaults: None,
        }
    }

    /// An `Err` is a sentence.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Lock, String> {
        let invalid =
            |why: String| format!("its {LOCK_FILE} is not valid: {}", one_line(&why, 300));
        let text = decode(bytes).map_err(|_| invalid("it is not text".into()))?;
        let value: Value = serde_json::from_str(&text).map_err(|why| invalid(why.to_string()))?;
        if let Some(other) = value["v"].as_u64().filter(|v| *v != u64::from(LOCK_VERSION)) {
            return Err(format!("its {LOCK_FILE} has version {other}, and only 1 is known"));
        }
        // From the text, for the line and column.
        serde_json::from_str(&text).map_err(|why| invalid(why.to_string()))
    }

    /// Holds the lock to itself and to the files `found` with it. An `Err` is a sentence.
    pub(crate) fn verify(&self, found: &Files) -> Result<(), String> {
        if self.bundle_hash != bundle_hash(&self.files, &self.runtime) {
            return Err(format!("the bundleHash is not that of what its {LOCK_FILE} lists"));
        }
        for path in self.files.keys().chain(found.keys()) {
            let fault = match (self.files.get(path), found.get(path)) {
                (Some(listed), Some(is)) if listed == is => continue,
                (Some(listed), Some(is)) if listed.mode != is.mode => "does not have the mode in",
                (Some(_), Some(_)) => "does not have the hash in",
                (Some(_), None) => "is missing, but is listed in",
                (None, _) => "is not listed in",
            };
            return Err(format!("{} {fault} {LOCK_FILE}", quote(path)));
        }
        Ok(())
    }

    /// Refuses a bundle that asks for more than this release can do.
    pub fn check_runtime(&self) -> Result<(), Error> {
        let min = quote(&self.runtime.min);
        match Version::parse(&self.runtime.min) {
            Ok(version) if version.cmp_precedence(&NEWEST_RELEASE).is_le() => Ok(()),
            Ok(_) => Err(Error::new(
                format!(
                    "the bundle needs Hankweave {min}, and this Lanework reads up to {NEWEST_RELEASE}"
                ),
                "use a later release, or have it packed with a lower --min-runtime",
            )),
            Err(_) => Err(Error::new(
                format!("the bundle's runtime.min {min} is not a version"),
                "have it packed again",
            )),
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// The workflow's file.
    pub(crate) fn entry(&self) -> Option<&'static str> {
        ENTRIES.into_iter().find(|name| self.files.contains_key(*name))
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        (canonical(json!(self)) + "\n").into_bytes()
    }
}

pub(crate) fn default_name(bundle_hash: &str) -> String {
    format!("hank-{bundle_hash:.12}")
}

fn bundle_hash(files: &Files, runtime: &Runtime) -> String {
    tagged_hash(
        "hankweave-bundle-v1",
        json!({"v": LOCK_VERSION, "files": files, "runtime": runtime}),
    )
}

pub(crate) fn tagged_hash(tag: &str, value: Value) -> String {
    hash(&format!("{tag}\0{}", canonical(value)))
}

pub(crate) fn hash(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}

fn canonical(mut value: Value) -> String {
    value.sort_all_objects();
    value.to_string()
}

pub(crate) fn hash_while_copying(from: &mut dyn Read, to: &mut dyn Write) -> io::Result<String> {
    struct Tee<'a>(Sha256, &'a mut dyn Write);
    impl Write for Tee<'_> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.update(bytes);
            self.1.write_all(bytes).map(|()| bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            self.1.flush()
        }
    }
    let mut tee = Tee(Sha256::new(), to);
    io::copy(from, &mut tee)?;
    Ok(format!("{:x}", tee.0.finalize()))
}
