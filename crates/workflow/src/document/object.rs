//! Reads an object whose keys are known.

use super::Field;
use super::field::Member;
use crate::Severity;
use crate::wording::{any_of, nearest, quote};

/// Keys that people write in place of the key that comes first, which may be a dotted path.
pub(crate) type Hints = &'static [(&'static str, &'static [&'static str])];

#[derive(Clone, Copy)]
pub(crate) struct Shape<'k> {
    keys: &'k [&'static str],
    hints: Hints,
    unknown_key: Severity,
}

impl<'k> Shape<'k> {
    /// An unknown key is an error.
    pub(crate) const fn strict(keys: &'k [&'static str]) -> Shape<'k> {
        Shape { keys, hints: &[], unknown_key: Severity::Error }
    }

    /// An unknown key is dropped with a warning.
    pub(crate) const fn loose(keys: &'k [&'static str]) -> Shape<'k> {
        Shape { keys, hints: &[], unknown_key: Severity::Warning }
    }

    pub(crate) const fn with_hints(self, hints: Hints) -> Shape<'k> {
        Shape { hints, ..self }
    }

    fn meant_by(self, written: &str) -> Option<&'static str> {
        let applies = |key: &str| key.contains('.') || self.keys.contains(&key);
        let hinted =
            self.hints.iter().find(|(key, others)| others.contains(&written) && applies(key));
        hinted.map(|(key, _)| *key).or_else(|| nearest(written, self.keys.iter().copied()))
    }
}

pub(crate) struct Object<'a> {
    pub(crate) field: Field<'a>,
    known: Vec<Member<'a>>,
    /// Keys that an error has already said were misspelt.
    misspelt: Vec<&'static str>,
}

impl<'a> Object<'a> {
    pub(super) fn new(field: Field<'a>, members: Vec<Member<'a>>, shape: Shape) -> Object<'a> {
        let (known, unknown): (Vec<_>, Vec<_>) =
            members.into_iter().partition(|member| shape.keys.contains(&member.key));
        let mut misspelt = Vec::new();
        for Member { key, key_site, .. } in unknown {
            let meant = shape.meant_by(key);
            let fix = match meant.map(|meant| (meant, meant.split_once('.'))) {
                Some((_, Some((outer, inner)))) => {
                    format!(
                        "did you mean `{outer}.{inner}`? Write `\"{outer}\": {{ \"{inner}\": … }}`"
                    )
                }
                Some((meant, None)) => format!("did you mean `{meant}`?"),
                None if shape.keys.len() > 8 => "remove it".to_owned(),
                None => format!("remove it, or use {}", any_of(shape.keys.iter().copied())),
            };
            let message = match shape.unknown_key {
                Severity::Error => {
                    misspelt.extend(meant);
                    format!("unknown key {}", quote(key))
                }
                Severity::Warning => format!("unknown key {} is ignored", quote(key)),
            };
            field.report.add(shape.unknown_key, key_site, &message, &fix);
        }
        Object { field, known, misspelt }
    }

    pub(crate) fn members(&self) -> &[Member<'a>] {
        &self.known
    }

    pub(crate) fn get(&self, key: &str) -> Option<Field<'a>> {
        self.known.iter().find(|member| member.key == key).map(|member| member.field)
    }

    /// Whether the author tried to write `key`, so that its absence is no further problem.
    pub(crate) fn mentions(&self, key: &str) -> bool {
        self.get(key).is_some() || self.misspelt.contains(&key)
    }

    /// The value of `key`. `example` shows one if it is missing.
    pub(crate) fn require(&self, key: &str, example: &str) -> Option<Field<'a>> {
        if !self.mentions(key) {
            self.field.error(format!("`{key}` is missing"), format!("add `\"{key}\": {example}`"));
        }
        self.get(key)
    }

    /// `None` if `key` is absent, or if `read` reported a problem.
    pub(crate) fn read<T>(
        &self,
        key: &str,
        read: impl FnOnce(Field<'a>) -> Option<T>,
    ) -> Option<T> {
        self.get(key).and_then(read)
    }

    /// The items of the array under `key`, which may be absent.
    pub(crate) fn items(&self, key: &str) -> Vec<Field<'a>> {
        self.get(key).map(Field::items).unwrap_or_default()
    }

    /// The value of `key`, unless it is blank text or an empty array, which count as absent.
    pub(crate) fn filled(&self, key: &str) -> Option<Field<'a>> {
        self.get(key).filter(|field| match field.value() {
            super::Value::Text(text) => !text.trim().is_empty(),
            super::Value::Array(items) => !items.is_empty(),
            _ => true,
        })
    }

    /// Whether none of `keys` is filled in or was misspelt.
    pub(crate) fn lacks_all(&self, keys: &[&str]) -> bool {
        keys.iter().all(|key| self.filled(key).is_none() && !self.misspelt.contains(key))
    }
}
