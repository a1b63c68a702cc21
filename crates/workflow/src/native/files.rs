//! The other files that a workflow is made of. Each is read, and its problems reported, once.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use super::Loader;
use crate::document::{Document, Field, Syntax};
use crate::fields::Tally;
use crate::fields::refs::Ref;
use crate::files::{read_bytes, read_text};
use crate::limits::MAX_INLINED_BYTES;
use crate::report::Site;

#[derive(Default)]
pub(super) struct Seen {
    texts: HashMap<PathBuf, (Rc<str>, Site)>,
    /// With the size of each. `None` has been reported as not valid.
    documents: HashMap<PathBuf, (usize, Option<Rc<Document>>)>,
    inlined: Tally<MAX_INLINED_BYTES>,
}

impl Seen {
    /// Counts `bytes` that `field` brings into the workflow. `None` once there are too many.
    pub(super) fn inline(&self, bytes: usize, field: Field) -> Option<()> {
        self.inlined.add(bytes, field, "files, counted at each use,");
        (!self.inlined.is_over()).then_some(())
    }
}

impl Loader<'_> {
    /// The text of the file that `path` names, and the place where it starts.
    pub(super) fn text_file(&mut self, path: Field) -> Option<(Rc<str>, Site)> {
        self.files.inline(0, path)?;
        let file = self.context.folder.resolve(path)?;
        if !self.files.texts.contains_key(&file.path) {
            let text = read_text(&file.path).map_err(|e| file.report("template file", &e)).ok()?;
            let site = self.report.file(&file.shown, &text);
            self.files.texts.insert(file.path.clone(), (text.into(), site));
        }
        let (text, site) = self.files.texts.get(&file.path)?;
        self.files.inline(text.len(), path).map(|()| (Rc::clone(text), *site))
    }

    pub(super) fn document(&mut self, file: &Ref, what: &str) -> Option<Rc<Document>> {
        self.files.inline(0, file.field)?;
        if !self.files.documents.contains_key(&file.path) {
            let bytes = read_bytes(&file.path).map_err(|error| file.report(what, &error)).ok()?;
            let parsed = Document::parse(self.report, &file.shown, &bytes, Syntax::of(&file.path));
            let size = parsed.as_ref().map_or(bytes.len(), Document::expanded_bytes);
            self.files.documents.insert(file.path.clone(), (size, parsed.map(Rc::new)));
        }
        let (size, document) = self.files.documents.get(&file.path)?;
        self.files.inline(*size, file.field).and(document.clone())
    }
}
