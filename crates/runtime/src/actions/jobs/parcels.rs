//! What a coordinator and its workers leave for each other on the exchange.
//!
//! ```text
//! refs/lanework-exchange/base                     the target's tip, so that history is sent once
//! refs/lanework-exchange/RUN/NODE-N/order         an order, carrying the commits that it names
//! refs/lanework-exchange/RUN/NODE-N/from-LEASE    a worker's account of it, carrying its lane's files
//! ```
//!
//! Each lease writes only its own ref, which is what fences a superseded worker off.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use lanework_agents::Choice;
use lanework_engine::tasks::Terms;
use lanework_engine::{ActionOutcome, FlightId, NodeId};
use lanework_lanes::{Contents, Exchange};
use lanework_models::Declared;
use lanework_types::Spend;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Trials;
use crate::Error;
use crate::actions::prompting::Prompting;
use crate::fleet::Word;

const ROOT: &str = "refs/lanework-exchange/";
pub(super) const BASE_REF: &str = "refs/lanework-exchange/base";

pub(super) const ORDER_FILE: &str = "order.json";
pub(super) const ACCOUNT_FILE: &str = "account.json";
pub(super) const WORDS_FILE: &str = "words.jsonl";
pub(super) const TRANSCRIPT_FILE: &str = "transcript";
const LOGS_FOLDER: &str = "logs/";
/// Of each log. Hosts refuse files of 100 MB.
const MAX_FILE_BYTES: u64 = 32 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Order {
    pub(super) run: String,
    pub(super) node: NodeId,
    pub(super) task: String,
    pub(super) terms: Terms,
    /// The lane is to have `files`, on `base`.
    pub(super) base: String,
    pub(super) files: String,
    /// For a call: the tree of `files`, and the step's earlier orders that were left before they ended.
    pub(super) tree: String,
    pub(super) abandoned: Vec<String>,
    /// These two are the coordinator's, which its texts name.
    pub(super) lane: PathBuf,
    pub(super) logs: PathBuf,
    pub(super) log_name: String,
    pub(super) timeout_ms: u64,
    pub(super) requires_sandbox: bool,
    /// Variables that the workflow asks for by name.
    pub(super) required_env: Vec<String>,
    pub(super) job: Assignment,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Assignment {
    Call(Box<RemoteCall>),
    Trials(Trials),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct RemoteCall {
    pub(super) prompting: Prompting,
    /// What to say in a new conversation, if the one that was to go on is elsewhere.
    pub(super) prompt_afresh: Option<String>,
    pub(super) agent: Choice,
    pub(super) models: Vec<Declared>,
    pub(super) builds: bool,
}

/// What one lease has come to so far.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Account {
    pub(super) worker: String,
    pub(super) lease: String,
    /// Each lease has a higher one than those whose work it could have gone on from.
    pub(super) generation: u32,
    /// The tree of the order's files.
    pub(super) given: String,
    pub(super) afresh: bool,
    pub(super) spend: Spend,
    /// The lane's files after a call, and the builder's red commit.
    pub(super) work: Option<String>,
    pub(super) red_commit: Option<String>,
    /// `None` until it has ended.
    pub(super) outcome: Option<ActionOutcome>,
}

/// An account, and the files that came with it.
pub(super) struct Returned {
    pub(super) account: Account,
    pub(super) files: Contents,
}

impl Order {
    pub(super) fn call(&self) -> Option<&RemoteCall> {
        match &self.job {
            Assignment::Call(call) => Some(call),
            Assignment::Trials(_) => None,
        }
    }
}

pub(super) fn order_id(run: &str, flight: FlightId) -> String {
    format!("{run}/{}-{}", flight.node, flight.number)
}

/// What the names of all the refs of an order, or of a run, start with.
pub(super) fn refs_of(id: &str) -> String {
    format!("{ROOT}{id}/")
}

pub(super) fn order_ref(id: &str) -> String {
    refs_of(id) + "order"
}

pub(super) fn account_ref(id: &str, lease: &str) -> String {
    format!("{}from-{lease}", refs_of(id))
}

/// Every lease's account of the order `id`.
pub(super) fn accounts_of(exchange: &Exchange, id: &str) -> Result<Vec<Returned>, Error> {
    let names = exchange.list(&account_ref(id, ""))?.into_iter().map(|(name, _)| name);
    accounts(exchange, &names.collect::<Vec<_>>())
}

pub(super) fn accounts(exchange: &Exchange, names: &[String]) -> Result<Vec<Returned>, Error> {
    let open = |files| Ok(Returned { account: decode(&files, ACCOUNT_FILE)?, files });
    exchange.receive(names)?.into_iter().map(open).collect()
}

/// The newest files that any of these leases left.
pub(super) fn latest_work(returned: &[Returned]) -> Option<&Account> {
    let accounts = returned.iter().map(|it| &it.account);
    accounts.filter(|it| it.work.is_some()).max_by_key(|it| it.generation)
}

impl Returned {
    pub(super) fn words(&self) -> impl Iterator<Item = Word> {
        let lines = self.files.get(WORDS_FILE).into_iter().flat_map(|it| it.split(|&b| b == b'\n'));
        lines.map_while(|line| serde_json::from_slice(line).ok())
    }
}

pub(super) fn encode(value: &impl Serialize) -> Result<Vec<u8>, Error> {
    serde_json::to_vec(value).map_err(|cause| {
        Error::refused(format!("cannot write a parcel: {cause}"), "use only UTF-8 in paths")
    })
}

pub(super) fn decode<T: DeserializeOwned>(files: &Contents, name: &str) -> Result<T, Error> {
    serde_json::from_slice(files.get(name).map_or(&[], Vec::as_slice)).map_err(|cause| {
        let fix = "run the same build of lanework on every machine";
        Error::refused(format!("the {name} on the exchange cannot be read: {cause}"), fix)
    })
}

/// The start and the end of a file that is too large to send whole. `None` if it cannot be read.
pub(super) fn read_for_sending(path: &Path) -> Option<Vec<u8>> {
    // An agent can put a link or a pipe in its own folder.
    let length = path.symlink_metadata().ok().filter(|it| it.is_file())?.len();
    let (mut file, mut content) = (File::open(path).ok()?, Vec::new());
    if length > MAX_FILE_BYTES {
        (&mut file).take(MAX_FILE_BYTES / 2).read_to_end(&mut content).ok()?;
        content.extend(format!("\n[{} bytes were not sent]\n", length - MAX_FILE_BYTES).bytes());
        file.seek(SeekFrom::Start(length - MAX_FILE_BYTES / 2)).ok()?;
    }
    file.take(MAX_FILE_BYTES).read_to_end(&mut content).ok()?;
    Some(content)
}

pub(super) fn pack_logs(files: &mut Contents, logs: &[PathBuf]) {
    files.extend(logs.iter().filter_map(|log| {
        Some((format!("{LOGS_FOLDER}{}", log.file_name()?.to_str()?), read_for_sending(log)?))
    }));
}

/// Writes the logs among `files` into `folder`, and nowhere else whatever their names.
pub(super) fn unpack_logs(files: &Contents, folder: &Path) -> Result<(), Error> {
    for (name, content) in files {
        if let Some(name) = name.strip_prefix(LOGS_FOLDER).and_then(|it| Path::new(it).file_name())
        {
            crate::files::create_dir(folder)?;
            crate::files::write_atomically(&folder.join(name), content)?;
        }
    }
    Ok(())
}
