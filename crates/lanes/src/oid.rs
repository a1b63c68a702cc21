use std::fmt;
use std::str::FromStr;

use gix::ObjectId;

use crate::error::{Error, Result};

/// An object's id, SHA-1 or SHA-256. It is shown and parsed in full, as hexadecimal digits.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Oid(pub(crate) ObjectId);

/// A commit and its tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tip {
    pub commit: Oid,
    pub tree: Oid,
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Oid {
    type Err = Error;

    fn from_str(text: &str) -> Result<Oid> {
        parse(text.as_bytes()).map(Oid)
    }
}

pub(crate) fn parse(hex: &[u8]) -> Result<ObjectId> {
    ObjectId::from_hex(hex).map_err(|_| Error::InvalidId { text: crate::path::text(hex) })
}
