//! A lane's `.git`: what belongs in it, and putting that back.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use gix::objs::tree::EntryKind;

use super::Kit;
use crate::error::Result;
use crate::index::Index;
use crate::oid::Oid;
use crate::patterns::Sparse;
use crate::repo::Repo;
use crate::{disk, path};

/// There from before a check-out changes anything until it is done.
pub(super) const UNFINISHED: &str = "lanework-unfinished";
const FOLDERS: [&str; 4] = ["info", "objects", "objects/info", "refs"];

/// The settings that say how files are read and written, and by whom.
const INHERITED: [&str; 13] = [
    "author.",
    "committer.",
    "core.autocrlf",
    "core.checkroundtripencoding",
    "core.eol",
    "core.filemode",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.sparsecheckout",
    "filter.",
    "user.email",
    "user.name",
    "core.whitespace",
];

/// Whatever the user's own settings say, an agent's git signs nothing and leaves nothing running.
const FIXED: &str = "\
[core]
	bare = false
	fsmonitor = false
	hooksPath = .git/hooks
	splitIndex = false
[index]
	sparse = false
[commit]
	gpgSign = false
[tag]
	gpgSign = false
[gc]
	auto = 0
[maintenance]
	auto = false
";

pub(crate) fn setting(key: &str, value: &str) -> String {
    let escape = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    let (section, name) = key.rsplit_once('.').unwrap_or_default();
    let header = match section.split_once('.') {
        Some((section, inner)) => format!("{section} \"{}\"", escape(inner)),
        None => section.to_owned(),
    };
    format!("[{header}]\n\t{name} = \"{}\"\n", escape(value))
}

impl Repo {
    fn lane_config(&self) -> String {
        let mut text = setting("core.repositoryformatversion", "1");
        if let Some(format) = self.config.get("extensions.objectformat") {
            text += &setting("extensions.objectformat", format);
        }
        if self.objects.is_partial() {
            // Lets git commit while blobs outside a sparse checkout are missing.
            text += &setting("extensions.partialclone", "no-remote-in-a-lane");
        }
        for it in &self.config.0 {
            if INHERITED.iter().any(|start| it.key.starts_with(start)) {
                text += &setting(&it.key, &it.value);
            }
        }
        for key in ["core.excludesfile", "core.attributesfile"] {
            text.extend(
                self.config.path(key, &self.git).map(|it| setting(key, &it.to_string_lossy())),
            );
        }
        text + FIXED
    }

    /// Leaves `git_dir` with nothing but its index and what a new lane has.
    pub(super) fn reset_git_dir(&self, git_dir: &Path, head: &Oid, kit: &Kit) -> Result<()> {
        let mut excluded = disk::read(&self.common_dir.join("info/exclude"))?.unwrap_or_default();
        excluded.extend(kit.exclusions());
        let mut files = BTreeMap::from([
            ("HEAD", format!("{head}\n").into_bytes()),
            ("config", self.lane_config().into_bytes()),
            ("info/exclude", excluded),
            (
                "objects/info/alternates",
                [self.objects.folder.as_os_str().as_bytes(), b"\n"].concat(),
            ),
        ]);
        let (common, own) = (&self.common_dir, &self.git_dir);
        for (from, name) in [(common, "info/attributes"), (common, "shallow"), (own, Sparse::FILE)]
        {
            files.extend(disk::read(&from.join(name))?.map(|content| (name, content)));
        }
        let mut absent = FOLDERS.to_vec();
        for folder in [""].into_iter().chain(FOLDERS) {
            if absent.contains(&folder) {
                disk::force_folder(&git_dir.join(folder))?;
            }
            for (name, stamp) in disk::list(&git_dir.join(folder))? {
                let inner = path::join(folder.as_bytes(), &name);
                let (name, place) = (path::text(&inner), path::under(git_dir, &inner));
                if stamp.is_folder() && FOLDERS.contains(&&*name) {
                    disk::open_up(&place, &stamp)?;
                    absent.retain(|folder| *folder != name);
                } else if stamp.is_file() && (name == "index" || name == UNFINISHED) {
                    continue;
                } else if stamp.is_file()
                    && let Some(wanted) = files.get(&*name)
                    && disk::read(&place).is_ok_and(|found| found.as_ref() == Some(wanted))
                {
                    files.remove(&*name);
                } else {
                    disk::remove(&place)?;
                }
            }
        }
        files.iter().try_for_each(|(name, content)| {
            disk::create(&git_dir.join(name), EntryKind::Blob, content)
        })
    }

    /// Whether `lane` is still a whole checkout. If so its dead locks are cleared, and its edits stay.
    /// Nothing may be running in it.
    pub fn mend(&self, lane: &Path) -> Result<bool> {
        let git_dir = lane.join(".git");
        let is_whole = disk::is_folder(lane)?
            && disk::is_folder(&git_dir)?
            && disk::stamp(&git_dir.join("HEAD"))?.is_some()
            && disk::stamp(&git_dir.join(UNFINISHED))?.is_none();
        if !is_whole {
            return Ok(false);
        }
        for file in disk::leaves(&git_dir, b"")?.iter().filter(|file| file.ends_with(b".lock")) {
            disk::remove(&path::under(&git_dir, file))?;
        }
        for path in Index::submodules(&git_dir.join("index"), &self.objects).unwrap_or_default() {
            if path::validate(&path).is_ok()
                && let Some(submodule) = self.submodule(&path)?
            {
                submodule.mend(&path::under(lane, &path))?;
            }
        }
        Ok(true)
    }
}
