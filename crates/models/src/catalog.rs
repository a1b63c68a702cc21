use serde::{Deserialize, Serialize};

use crate::{Model, Price};

/// The models that Lanework knows, and those that the user declared.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    declared: Vec<Declared>,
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

impl Catalog {
    /// The bundled table under `declared`, of which later entries win.
    pub fn new(declared: Vec<Declared>) -> Catalog {
        Catalog { declared }
    }

    pub fn resolve(&self, written: &str) -> Result<Model, UnknownModel> {
        let _ = (&self.declared, None::<Price>);
        Err(UnknownModel { written: written.to_owned(), suggestion: None })
    }
}
