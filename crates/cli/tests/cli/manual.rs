//! The README and `docs/` point only at what exists.

use lanework_testkit::{Folder, in_repository};

struct Link {
    page: String,
    text: String,
    /// From the root of the repository.
    file: String,
    anchor: Option<String>,
}

fn repository() -> Folder {
    Folder(in_repository(""))
}

/// The lines that are outside fenced code.
fn prose(page: &str) -> Vec<&str> {
    let mut is_code = false;
    let is_prose = |line: &&str| {
        let is_fence = line.trim_start().starts_with("```");
        is_code ^= is_fence;
        !is_code && !is_fence
    };
    page.lines().filter(is_prose).collect()
}

fn relative_links() -> Vec<Link> {
    let docs = repository().sub("docs").names().into_iter().filter(|name| name.ends_with(".md"));
    let mut links = Vec::new();
    for (folder, name) in docs.map(|name| ("docs/", name)).chain([("", "README.md".to_owned())]) {
        let page = format!("{folder}{name}");
        let text = prose(&repository().read(&page)).join("\n");
        for (at, _) in text.match_indices("](") {
            let Some((target, _)) = text[at + 2..].split_once(')') else { continue };
            if target.contains("://") {
                continue;
            }
            let mut parts = target.split('#');
            let path = parts.next().filter(|path| !path.is_empty()).unwrap_or(name.as_str());
            links.push(Link {
                page: page.clone(),
                text: text[..at].rsplit('[').next().unwrap_or_default().to_owned(),
                file: format!("{folder}{path}"),
                anchor: parts.next().map(String::from),
            });
        }
    }
    links
}

/// As GitHub makes one of a heading.
fn anchor_of(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|c| c.is_alphanumeric() || matches!(c, '-' | '_')).collect()
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let (root, links) = (repository(), relative_links());
    assert!(links.iter().any(|link| link.anchor.is_some()));
    for Link { page, file, anchor, .. } in links {
        assert!(root.has(&file), "{page} links to {file}, which does not exist");
        let Some(anchor) = anchor else { continue };
        let text = root.read(&file);
        let is_there =
            prose(&text).iter().any(|line| line.starts_with('#') && anchor_of(line) == anchor);
        assert!(is_there, "{page} links to #{anchor} in {file}, which has no such heading");
    }
}

#[test]
fn every_test_that_a_guarantee_cites_exists() {
    let mut cited = relative_links();
    cited.retain(|link| link.page == "docs/guarantees.md" && link.file.ends_with(".rs"));
    assert!(!cited.is_empty());
    for Link { text, file, .. } in cited {
        let signature = format!("fn {}(", text.trim_matches('`'));
        assert!(repository().read(&file).contains(&signature), "{file} has no test {text}");
    }
}
