//! What decides, beside the `.gitignore` files inside a place, whether one of its files counts.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use gix::bstr::ByteSlice;
use gix::index::State;

use crate::apply::UNFINISHED;
use crate::capture::Stamp;
use crate::path;
use crate::rules::{IGNORE_FILE, Rules, Scope};
use crate::tree::{Files, has_any_under};
use crate::work_tree::lstat;

#[derive(Clone, Default)]
pub(crate) struct Ignoring {
    /// The path from the top of the repository down to the place.
    pub prefix: Vec<u8>,
    /// The user's global excludes, and then the repository's.
    pub excludes: Vec<u8>,
    /// The `.gitignore` of each directory above the place, outermost first, by path from the top.
    pub above: Vec<(Vec<u8>, Vec<u8>)>,
    pub index: Option<Arc<State>>,
    /// What a copy was given. These files count whatever becomes of the rules.
    pub given: Arc<Files>,
    /// These count too, whatever the rules say.
    pub forced: BTreeSet<Vec<u8>>,
    pub leftovers: Option<Leftovers>,
}

/// The caches that a copy kept from earlier uses.
#[derive(Clone)]
pub(crate) struct Leftovers {
    /// None is inside another.
    pub paths: BTreeSet<Vec<u8>>,
    pub filled: Stamp,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Counts,
    /// An ignored directory with tracked files under it.
    HoldsTracked,
    Ignored,
}

impl Ignoring {
    /// The rules that are in force on entering the place.
    pub(crate) fn outer_rules(&self) -> (Rules, Scope) {
        let mut rules = Rules::default();
        let mut scope = rules.add_above(Scope::default(), &self.prefix, &self.excludes);
        for (directory, text) in &self.above {
            let lead = self.prefix.strip_prefix(&directory[..]).unwrap_or_default();
            scope = rules.add_above(scope, lead, text);
        }
        (rules, scope)
    }

    /// The same rules, for the top of the repository.
    pub(crate) fn at_top(self) -> Ignoring {
        let above = self.above.iter().map(|(directory, _)| [directory, IGNORE_FILE].concat());
        let (excludes, index) = (self.excludes, self.index);
        Ignoring { excludes, index, forced: above.collect(), ..Ignoring::default() }
    }

    /// Whether the repository disowns the whole place: it is ignored, and nothing in it is tracked.
    pub(crate) fn is_disowned(&self) -> bool {
        let mut rules = Rules::default();
        let mut scope = rules.add(Scope::default(), b"", &self.excludes);
        let is_ignored = path::ancestors(&self.prefix).any(|directory| {
            let is_matched =
                directory.strip_suffix(b"/").is_some_and(|path| rules.ignores(scope, path, true));
            if let Some((_, text)) = self.above.iter().find(|(above, _)| above == directory) {
                scope = rules.add(scope, directory, text);
            }
            is_matched
        });
        is_ignored && !self.tracks_under(&self.prefix)
    }

    /// `is_matched` says whether the rules ignore `path`, or a directory above it.
    pub(crate) fn verdict(&self, path: &[u8], is_directory: bool, is_matched: bool) -> Verdict {
        if !is_matched {
            return Verdict::Counts;
        }
        let whole = [&self.prefix, path].concat();
        let entries = self.entries_from(&whole);
        let is_tracked = entries
            .take(1)
            .any(|(path, is_submodule)| path == whole && is_submodule == is_directory);
        if is_tracked || !is_directory && self.must_count(path) {
            Verdict::Counts
        } else if is_directory
            && (self.tracks_under(&[&whole[..], b"/"].concat())
                || self.must_count_under(&[path, b"/"].concat()))
        {
            Verdict::HoldsTracked
        } else {
            Verdict::Ignored
        }
    }

    /// Whether `file`, which is in `directory`, is nobody's work: it is half written, or it is an
    /// untouched leftover that a change of rules has exposed.
    pub(crate) fn is_debris(&self, directory: &OwnedFd, file: &[u8]) -> bool {
        let name = path::split(file).1;
        let is_untouched_leftover = |Leftovers { paths, filled }: &Leftovers| {
            let nearest =
                paths.range::<[u8], _>((Bound::Unbounded, Bound::Included(file))).next_back();
            nearest
                .is_some_and(|kept| kept == file || kept.ends_with(b"/") && file.starts_with(kept))
                && !self.must_count(file)
                && matches!(lstat(directory, name), Ok(Some(stat)) if Stamp::of(&stat).is_settled(filled))
        };
        name == UNFINISHED || self.leftovers.as_ref().is_some_and(is_untouched_leftover)
    }

    fn must_count(&self, file: &[u8]) -> bool {
        self.given.contains_key(file) || self.forced.contains(file)
    }

    fn must_count_under(&self, directory: &[u8]) -> bool {
        let mut after =
            self.forced.range::<[u8], _>((Bound::Included(directory), Bound::Unbounded));
        has_any_under(&self.given, directory)
            || after.next().is_some_and(|file| file.starts_with(directory))
    }

    fn tracks_under(&self, directory: &[u8]) -> bool {
        self.entries_from(directory).next().is_some_and(|(path, _)| path.starts_with(directory))
    }

    /// The index's paths from `start` on, and whether each is a submodule.
    fn entries_from<'a>(&'a self, start: &'a [u8]) -> impl Iterator<Item = (&'a [u8], bool)> {
        self.index.iter().flat_map(move |index| {
            let first =
                index.entries().partition_point(|entry| entry.path(index).as_bytes() < start);
            let entries = index.entries()[first..].iter();
            entries.map(move |entry| (entry.path(index).as_bytes(), entry.mode.is_submodule()))
        })
    }
}
