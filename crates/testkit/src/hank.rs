//! Hanks, with only what a test cares about spelt out.

use serde_json::{Value, json};

use crate::World;

/// A fresh codon on `haiku` whose prompt is `Do ID.`, with `fields` over that.
pub fn codon(id: &str, fields: Value) -> Value {
    let usual = json!({"id": id, "name": id, "model": "haiku", "continuationMode": "fresh",
        "promptText": format!("Do {id}.")});
    overlaid(usual, fields)
}

/// A loop of `limit` iterations, with `fields` over that.
pub fn repeat(id: &str, limit: u32, codons: impl Into<Vec<Value>>, fields: Value) -> Value {
    let usual = json!({"type": "loop", "id": id, "name": id, "codons": codons.into(),
        "terminateOn": {"type": "iterationLimit", "limit": limit}});
    overlaid(usual, fields)
}

/// An item of `rigSetup` or `beforeCopy`.
pub fn command(run: &str) -> Value {
    json!({"type": "command", "command": {"run": run}})
}

/// An item of `rigSetup`.
pub fn copy(from: &str, to: &str) -> Value {
    json!({"type": "copy", "copy": {"from": from, "to": to}})
}

/// A null removes its key.
fn overlaid(mut base: Value, fields: Value) -> Value {
    let object = base.as_object_mut().unwrap();
    object.extend(fields.as_object().unwrap().clone());
    object.retain(|_, value| !value.is_null());
    base
}

impl World {
    /// Writes the project's `hank.json`.
    pub fn hank(&self, items: impl Into<Vec<Value>>) {
        self.hank_with(json!({}), items);
    }

    /// The same, with more fields at the root.
    pub fn hank_with(&self, root: Value, items: impl Into<Vec<Value>>) {
        let hank = overlaid(root, json!({"hank": items.into()}));
        self.project.write("hank.json", format!("{hank:#}\n"));
    }

    /// Copies a folder of the repository's `examples/` into the project.
    pub fn example(&self, name: &str) {
        let example = crate::Folder(crate::in_repository("examples")).sub(name);
        example.files().iter().for_each(|(path, text)| self.project.write(path, text));
    }
}
