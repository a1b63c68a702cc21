//! A case file as it is written.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use lanework_agents::rehearsal::FaultKind;
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WrittenCase {
    pub workflow: Option<Spanned<String>>,
    pub command: Option<Spanned<String>>,
    pub inputs: BTreeMap<String, String>,
    pub args: Vec<Spanned<String>>,
    pub data: Option<Spanned<String>>,
    pub fixture: Option<Spanned<String>>,
    pub git: Option<Spanned<String>>,
    pub env: BTreeMap<String, Spanned<String>>,
    pub inherit_env: Vec<Spanned<String>>,
    pub script: Option<Spanned<String>>,
    pub answers: BTreeMap<String, Short<Vec<String>>>,
    pub inject: Vec<Spanned<Injection>>,
    pub resumes: u32,
    pub timeout: Option<Spanned<f64>>,
    pub expect: Option<Spanned<Expect>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Injection {
    pub fault: FaultKind,
    pub step: Option<String>,
    pub task: Option<String>,
    pub call: Option<Spanned<u32>>,
    pub point: Option<Spanned<u64>>,
    pub seconds: Option<Spanned<f64>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    pub exit: Option<u8>,
    pub state: Option<ExpectedState>,
    pub path: Option<Vec<String>>,
    pub calls: BTreeMap<String, u32>,
    pub landed: Option<Vec<String>>,
    pub parked: Option<Vec<String>>,
    pub branch: Option<String>,
    pub files: BTreeMap<String, Spanned<Short<ExpectedFile>>>,
    pub cost_usd: Option<Spanned<Short<Bounds>>>,
    pub says: Short<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ExpectedState {
    Done,
    Failed,
    Waiting,
    Paused,
    Stopped,
    Any,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExpectedFile {
    pub text: Option<String>,
    pub file: Option<String>,
    pub contains: Short<Vec<String>>,
    pub lacks: Short<Vec<String>>,
    pub link: Option<String>,
    pub executable: Option<bool>,
    pub absent: Option<bool>,
    /// What `text` or `file` gives.
    #[serde(skip)]
    pub bytes: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bounds {
    pub min: Option<f64>,
    pub max: Option<f64>,
}

/// A value that may be written as one word or number in place of its whole form.
#[derive(Default, PartialEq)]
pub struct Short<T>(pub T);

pub trait Shorthand: Sized {
    const FORMS: &str;

    fn of_text(_: &str) -> Option<Self> {
        None
    }

    fn of_number(_: f64) -> Option<Self> {
        None
    }
}

impl Shorthand for Vec<String> {
    const FORMS: &str = "text in quotes, or a list of texts";

    fn of_text(text: &str) -> Option<Self> {
        Some(vec![text.into()])
    }
}

impl Shorthand for ExpectedFile {
    const FORMS: &str = "text in quotes, or keys such as {contains: TEXT}";

    fn of_text(text: &str) -> Option<Self> {
        Some(ExpectedFile { text: Some(text.into()), ..ExpectedFile::default() })
    }
}

impl Shorthand for Bounds {
    const FORMS: &str = "a number such as 0.25, or {min: N, max: N}";

    fn of_number(number: f64) -> Option<Self> {
        Some(Bounds { min: Some(number), max: Some(number) })
    }
}

/// By hand, because an untagged enum would lose the place and the reason of a mistake.
impl<'de, T: Shorthand + Deserialize<'de>> Deserialize<'de> for Short<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<T>(PhantomData<T>);
        impl<'de, T: Shorthand + Deserialize<'de>> Visitor<'de> for Either<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(T::FORMS)
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
                T::of_text(text).ok_or_else(|| E::invalid_type(de::Unexpected::Str(text), &self))
            }

            fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
                T::of_number(number)
                    .ok_or_else(|| E::invalid_type(de::Unexpected::Other("number"), &self))
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
                self.visit_f64(number as f64)
            }

            fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
                self.visit_f64(number as f64)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<T, A::Error> {
                T::deserialize(SeqAccessDeserializer::new(items))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map))
            }
        }
        deserializer.deserialize_any(Either(PhantomData)).map(Short)
    }
}
