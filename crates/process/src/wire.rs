//! What a runtime and a keeper say to each other.
//!
//! Every message is one fixed-size frame: a tag and a number. Only `Run` has more, a body of that
//! many bytes and three file descriptors. Both ends are the same executable, so there is no version.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use lanework_types::Exit;

use crate::Stop;

pub(crate) const FRAME_BYTES: usize = 9;
pub(crate) type Frame = [u8; FRAME_BYTES];

/// From the runtime. An idle keeper ignores all but `Run`, so a late one harms no later job.
#[derive(Clone, Copy)]
pub(crate) enum Request {
    Run { body_bytes: usize },
    Stop { how: Stop, grace: Duration },
    Kill,
}

/// From the keeper, for each job: `Accepted`, then `Refused` or `Started`, `Exited` and `Empty`.
#[derive(Clone, Copy)]
pub(crate) enum Report {
    /// Sent before the spawn: if a keeper dies without saying this, nothing ran.
    Accepted,
    Refused {
        errno: i32,
    },
    Started {
        pid: i32,
    },
    Exited(Exit),
    /// Nothing of the job is left. If that is so when it exits, both come in one write.
    Empty,
}

impl Request {
    pub(crate) fn encode(self) -> Frame {
        let millis = |grace: Duration| i64::try_from(grace.as_millis()).unwrap_or(i64::MAX);
        match self {
            Request::Run { body_bytes } => frame(b'r', body_bytes as i64),
            Request::Stop { how: Stop::Interrupt, grace } => frame(b'i', millis(grace)),
            Request::Stop { how: Stop::Terminate, grace } => frame(b't', millis(grace)),
            Request::Kill => frame(b'k', 0),
        }
    }

    pub(crate) fn decode([tag, number @ ..]: Frame) -> Option<Request> {
        let number = u64::from_le_bytes(number);
        let grace = Duration::from_millis(number);
        match tag {
            b'r' => Some(Request::Run { body_bytes: number.try_into().ok()? }),
            b'i' => Some(Request::Stop { how: Stop::Interrupt, grace }),
            b't' => Some(Request::Stop { how: Stop::Terminate, grace }),
            b'k' => Some(Request::Kill),
            _ => None,
        }
    }
}

impl Report {
    pub(crate) fn encode(self) -> Frame {
        match self {
            Report::Accepted => frame(b'a', 0),
            Report::Refused { errno } => frame(b'r', errno.into()),
            Report::Started { pid } => frame(b'p', pid.into()),
            Report::Exited(Exit::Code(code)) => frame(b'c', code.into()),
            Report::Exited(Exit::Signal(signal)) => frame(b's', signal.into()),
            Report::Empty => frame(b'e', 0),
        }
    }

    pub(crate) fn decode([tag, number @ ..]: Frame) -> Option<Report> {
        let number = i32::try_from(i64::from_le_bytes(number)).ok()?;
        match tag {
            b'a' => Some(Report::Accepted),
            b'r' => Some(Report::Refused { errno: number }),
            b'p' => Some(Report::Started { pid: number }),
            b'c' => Some(Report::Exited(Exit::Code(number))),
            b's' => Some(Report::Exited(Exit::Signal(number))),
            b'e' => Some(Report::Empty),
            _ => None,
        }
    }
}

fn frame(tag: u8, number: i64) -> Frame {
    let mut frame = [tag; FRAME_BYTES];
    frame[1..].copy_from_slice(&number.to_le_bytes());
    frame
}

/// The body of `Run`. No field holds a NUL, so NULs separate them.
pub(crate) struct Launch {
    pub file: PathBuf,
    /// The name that the program sees as its own.
    pub program: OsString,
    pub cwd: PathBuf,
    pub args: Vec<OsString>,
    pub env: BTreeMap<OsString, OsString>,
}

impl Launch {
    /// The whole message: the frame, and then the body.
    pub(crate) fn encode(&self) -> Vec<u8> {
        let count = OsString::from(self.args.len().to_string());
        let fields = [self.file.as_os_str(), &self.program, self.cwd.as_os_str(), &count]
            .into_iter()
            .chain(self.args.iter().map(OsString::as_os_str))
            .chain(self.env.iter().flat_map(|(name, value)| [name.as_os_str(), value]));
        let body = fields.map(OsStr::as_bytes).collect::<Vec<_>>().join(&0);
        [&Request::Run { body_bytes: body.len() }.encode(), body.as_slice()].concat()
    }

    pub(crate) fn decode(body: &[u8]) -> Option<Launch> {
        let mut fields =
            body.split(|&byte| byte == 0).map(|field| OsStr::from_bytes(field).to_owned());
        let (file, program, cwd) = (fields.next()?.into(), fields.next()?, fields.next()?.into());
        let count = fields.next()?.to_str()?.parse().ok()?;
        let args = fields.by_ref().take(count).collect();
        let env = std::iter::from_fn(|| fields.next().zip(fields.next())).collect();
        Some(Launch { file, program, cwd, args, env })
    }
}
