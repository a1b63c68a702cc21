use serde::{Deserialize, Serialize};

use crate::spelling::{self, Spelling, split_effort};
use crate::table::{self, BEDROCK};
use crate::{Model, Price, family, suggest};

/// The models that Lanework knows, and those that the user declared.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    declared: Vec<Entry>,
}

/// A model that the user added or repriced. Stored in journals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    /// `provider/model`, or any name that the bundled table resolves.
    pub id: String,
    /// The model whose prices fill in those not given.
    pub based_on: Option<String>,
    pub input: Option<f64>,
    pub output: Option<f64>,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown model `{written}`")]
pub struct UnknownModel {
    pub written: String,
    /// The nearest known name, if any is near.
    pub suggestion: Option<String>,
}

#[derive(Clone, Debug)]
struct Entry {
    provider: String,
    id: String,
    price: Option<Price>,
}

impl Entry {
    fn unpriced(provider: &str, id: &str) -> Entry {
        Entry { provider: provider.to_owned(), id: id.to_owned(), price: None }
    }
}

impl Catalog {
    /// The bundled table under `declared`, of which later entries win.
    pub fn new(declared: Vec<Declared>) -> Catalog {
        let mut catalog = Catalog::default();
        for model in declared {
            let spelling = Spelling::of(&model.id);
            let mut entry = catalog
                .find(&spelling, spelling.name)
                .unwrap_or_else(|| Entry::unpriced(spelling.provider_or_guess(), spelling.name));
            let base = model.based_on.as_ref().and_then(|base| catalog.resolve(base).ok()?.price);
            entry.price = model.price_over(base.or(entry.price));
            catalog.declared.push(entry);
        }
        catalog
    }

    /// The model that `written` names. Case is ignored, and nothing else is forgiven.
    pub fn resolve(&self, written: &str) -> Result<Model, UnknownModel> {
        let spelling = Spelling::of(written);
        let with_effort = || {
            let (name, effort) = split_effort(spelling.name)?;
            Some((self.find(&spelling, name)?, Some(effort.to_owned())))
        };
        let as_written = || {
            let is_whole = !spelling.name.is_empty() && spelling.provider.as_deref() != Some("");
            (spelling.trusted && is_whole)
                .then(|| (Entry::unpriced(spelling.provider_or_guess(), spelling.name), None))
        };
        let whole = self.find(&spelling, spelling.name).map(|entry| (entry, None));
        match whole.or_else(with_effort).or_else(as_written) {
            Some((Entry { provider, id, price }, effort)) => {
                Ok(Model { written: written.to_owned(), provider, id, effort, price })
            }
            None => {
                let declared = self.declared.iter().map(|e| (e.provider.as_str(), e.id.as_str()));
                let suggestion = suggest::nearest(&spelling, declared);
                Err(UnknownModel { written: written.to_owned(), suggestion })
            }
        }
    }

    /// Whether the user added or repriced `model`.
    pub fn is_declared(&self, model: &Model) -> bool {
        self.declaration(Some(&model.provider), &model.id).is_some()
    }

    fn find(&self, spelling: &Spelling, name: &str) -> Option<Entry> {
        let provider = spelling.provider.as_deref();
        let takes_shortcuts = !(spelling.trusted && provider.is_some());
        let name = if takes_shortcuts { family::expand(provider, name) } else { name };
        let bundled = bundled(provider, name);
        let declared = match &bundled {
            Some(entry) => self.declaration(Some(&entry.provider), &entry.id),
            None => self.declaration(provider, name),
        };
        match (bundled, declared) {
            (Some(entry), Some(declared)) => Some(Entry { price: declared.price.clone(), ..entry }),
            (None, Some(declared)) if declared.id.eq_ignore_ascii_case(name) => {
                Some(declared.clone())
            }
            (None, Some(declared)) => Some(Entry { id: name.to_owned(), ..declared.clone() }),
            (bundled, None) => bundled,
        }
    }

    /// The last declaration of `id`, or of the model that `id` is a dated release of.
    fn declaration(&self, provider: Option<&str>, id: &str) -> Option<&Entry> {
        let undated = spelling::undated(id).unwrap_or(id);
        self.declared.iter().rfind(|entry| {
            provider.is_none_or(|provider| provider == entry.provider)
                && [id, undated].iter().any(|id| entry.id.eq_ignore_ascii_case(id))
        })
    }
}

fn bundled(provider: Option<&str>, name: &str) -> Option<Entry> {
    let name = name.to_ascii_lowercase();
    let row_named = |name: &str| table::rows(provider).find(|row| row.name == name);
    let (row, id) = match row_named(&name) {
        Some(row) => (row, row.id),
        None => {
            let on_bedrock = || {
                let key = spelling::bedrock_key(&name);
                table::rows(provider)
                    .find(|row| row.provider == BEDROCK && spelling::bedrock_key(row.name) == key)
            };
            (spelling::undated(&name).and_then(row_named).or_else(on_bedrock)?, name.as_str())
        }
    };
    Some(Entry { provider: row.provider.to_owned(), id: id.to_owned(), price: row.price() })
}

impl Declared {
    fn price_over(&self, base: Option<Price>) -> Option<Price> {
        if [self.input, self.output, self.cache_read, self.cache_write] == [None; 4] {
            return base;
        }
        let base = base.as_ref();
        let input = self.input.or(base.map(|base| base.input))?;
        let price = Price {
            input,
            output: self.output.or(base.map(|base| base.output))?,
            cache_read: self.cache_read.or(base.map(|base| base.cache_read)).unwrap_or(input),
            cache_write: self.cache_write.or(base.map(|base| base.cache_write)).unwrap_or(input),
            tiers: Vec::new(),
        };
        let rates = [price.input, price.output, price.cache_read, price.cache_write];
        rates.iter().all(|rate| rate.is_finite() && *rate >= 0.0).then_some(price)
    }
}
