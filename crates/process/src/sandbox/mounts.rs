//! From rules to bubblewrap's mounts.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use super::Access;

/// Owning these is enough to change the kernel, even with no capabilities.
const KERNEL_CONTROLS: [&str; 3] = ["/proc/sys", "/proc/sysrq-trigger", "/sys"];
/// How the names begin of the devices that builds use, beyond those that every program has.
const BUILD_DEVICES: [&str; 6] = ["dri", "fuse", "kfd", "kvm", "nvidia", "shm"];

/// By real path, so that a folder comes before what is in it.
type Mounts<'a> = BTreeMap<PathBuf, &'a Access>;

pub(super) fn arguments(rules: &[(PathBuf, Access)]) -> Vec<OsString> {
    let mounts = needed(rules);
    let mut arguments = Vec::new();
    let mut add = |words: &[&dyn AsRef<OsStr>]| {
        arguments.extend(words.iter().map(|word| word.as_ref().to_owned()));
    };
    // A mount point cannot be renamed, even once it is covered. Each of these covers those before
    // it, so hard links and renames do not meet a boundary at every level.
    for folder in movable_ancestors(&mounts).iter().rev() {
        add(&[&"--dev-bind", folder, folder]);
    }
    for (path, access) in &mounts {
        match access {
            Access::Writable => add(&[&"--bind-try", path, path]),
            Access::ReadOnly => add(&[&"--ro-bind-try", path, path]),
            Access::Hidden if path.is_dir() => add(&[&"--tmpfs", path]),
            Access::Hidden => add(&[&"--ro-bind", &"/dev/null", path]),
            Access::Masked(by) => add(&[&"--ro-bind", by, path]),
            Access::Diverted(to) => add(&[&"--bind", to, path]),
            Access::Without(part) => {
                add(&[&"--tmpfs", path]);
                let entries = fs::read_dir(path).into_iter().flatten().flatten();
                let kept = entries.filter(|it| !it.file_name().to_string_lossy().contains(part));
                for entry in kept.map(|entry| entry.path()) {
                    match fs::read_link(&entry) {
                        Ok(target) => add(&[&"--symlink", &target, &entry]),
                        Err(_) => add(&[&"--bind-try", &entry, &entry]),
                    }
                }
            }
        }
    }
    arguments
}

/// Root owns the disks' devices and the kernel's controls.
pub(super) fn against_root() -> Vec<OsString> {
    let mut arguments = vec!["--dev".into(), "/dev".into()];
    for device in fs::read_dir("/dev").into_iter().flatten().flatten() {
        let name = device.file_name();
        if BUILD_DEVICES.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes())) {
            arguments.extend(["--dev-bind-try".into(), device.path().into(), device.path().into()]);
        }
    }
    for path in KERNEL_CONTROLS {
        arguments.extend(["--ro-bind-try", path, path].map(OsString::from));
    }
    arguments
}

/// The rules for paths that exist, less those that only repeat what holds around them.
pub(super) fn needed(rules: &[(PathBuf, Access)]) -> Mounts<'_> {
    let real: Mounts =
        rules.iter().filter_map(|(path, it)| Some((path.canonicalize().ok()?, it))).collect();
    let mut mounts = Mounts::new();
    for (path, access) in real {
        let around = access_at(&mounts, &path);
        let would_widen = matches!(access, Access::Without(_)) && *around != Access::Writable;
        if around != access && !would_widen {
            mounts.insert(path, access);
        }
    }
    mounts
}

fn access_at<'a>(mounts: &Mounts<'a>, path: &Path) -> &'a Access {
    path.ancestors().find_map(|outer| mounts.get(outer).copied()).unwrap_or(&Access::Writable)
}

/// Renaming one of these would carry a guarded path away, and free its name for another file.
fn movable_ancestors<'a>(mounts: &'a Mounts) -> BTreeSet<&'a Path> {
    let is_movable = |folder: &&Path| {
        !mounts.contains_key(*folder)
            && !["/dev", "/proc", "/sys"].iter().any(|kernels| folder.starts_with(kernels))
            && folder.parent().is_some_and(|parent| *access_at(mounts, parent) == Access::Writable)
    };
    mounts.keys().flat_map(|path| path.ancestors()).filter(is_movable).collect()
}
