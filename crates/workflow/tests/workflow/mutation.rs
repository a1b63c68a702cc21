//! Damages good input at random. Whatever comes of it must load or be refused, and never panic.

use fastrand::Rng;
use lanework_types::text::is_active;
use lanework_workflow::glob::Globs;
use serde_json::{Value, json};

use crate::project::{Project, diagnostics};

const HANK: &str = include_str!("every_field.json");
const YAML: &str = "# é\nmodels:\n  - &m { id: acme/a, cost: { input: 1, output: 2.5 } }\n  - *m\n  \
                    - id: 'acme/b'\n    basedOn: >-\n      haiku\n";
const PIECES: &[&str] = &[
    "{", "}", "[", "]", "(", ")", "\"", "'", ",", ":", "\\", "/", "*", "!", "|", "@(", "..", "-",
    "\n", "\r", "\t", " ", "/*", "//", "#", "&a", "?", "\0", "\x1b", "é", "🙂", "\u{200d}",
    "\u{301}", "\\u", "\\ud800", "1e999", "0", "9", "a", "---",
];

fn project() -> Project {
    let project = Project::new();
    for file in ["p.md", "s.md", "g.md", "seed/x"] {
        project.write(file, "Text.");
    }
    project
}

fn noise(rng: &mut Rng, most: usize) -> String {
    (0..rng.usize(..=most)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect()
}

fn damage_text(rng: &mut Rng, text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..rng.usize(1..4) {
        let start = rng.usize(..=bytes.len());
        let end = if rng.u8(..20) == 0 { usize::MAX } else { start + rng.usize(..4) };
        bytes.splice(start..end.min(bytes.len()), noise(rng, 2).into_bytes());
    }
    bytes
}

fn damage_value(rng: &mut Rng, value: &mut Value) {
    let children: Vec<&mut Value> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(entries) => entries.values_mut().collect(),
        _ => Vec::new(),
    };
    if !children.is_empty() && rng.u8(..8) > 0 {
        let chosen = rng.choice(children).unwrap();
        return damage_value(rng, chosen);
    }
    match (rng.u8(..4), &mut *value) {
        (0, Value::Object(entries)) => entries.retain(|_, _| rng.u8(..4) > 0),
        (0, Value::Array(items)) => items.extend(items.clone()),
        (1, _) => *value = noise(rng, 6).into(),
        _ => {
            let odd = json!([null, true, -1, 0, 1e-300, 1e300, u64::MAX, "", "loop", [], [[]], {}]);
            *value = rng.choice(odd.as_array().unwrap()).unwrap().clone();
        }
    }
}

/// Returns whether the hank loaded.
fn survives(project: &Project, hank: &[u8], seed: u64) -> bool {
    let found = diagnostics(project.load_text(hank));
    assert!(!found.to_string().chars().any(is_active), "seed {seed}");
    assert!(found.iter().all(|each| each.line.is_some() && !each.fix.is_empty()), "seed {seed}");
    found.error_count() == 0
}

#[test]
fn damaged_text() {
    let project = project();
    let loads = |seed| survives(&project, &damage_text(&mut Rng::with_seed(seed), HANK), seed);
    let loaded = (0..1500).filter(|&seed| loads(seed)).count();
    assert!((1..1500).contains(&loaded));
}

#[test]
fn damaged_values() {
    let project = project();
    let loads = |seed| {
        let (mut rng, mut hank) = (Rng::with_seed(seed), serde_json::from_str(HANK).unwrap());
        (0..rng.usize(1..5)).for_each(|_| damage_value(&mut rng, &mut hank));
        survives(&project, hank.to_string().as_bytes(), seed)
    };
    assert!((1..1500).contains(&(0..1500).filter(|&seed| loads(seed)).count()));
}

#[test]
fn damaged_yaml_and_frontmatter() {
    let project = project();
    let loads = |seed| {
        let mut rng = Rng::with_seed(seed);
        project.write("lanework.yaml", damage_text(&mut rng, YAML));
        project.write("p.md", damage_text(&mut rng, "---\nname: é\ntags: [a]\n---\nPlan."));
        survives(&project, HANK.as_bytes(), seed)
    };
    assert!((1..1000).contains(&(0..1000).filter(|&seed| loads(seed)).count()));
}

#[test]
fn random_globs_never_prune_their_own_matches() {
    let mut rng = Rng::with_seed(1);
    let mut matched = 0;
    for _ in 0..20_000 {
        let patterns = ["**".to_owned(), format!("!{}", noise(&mut rng, 8))];
        let Ok(globs) = Globs::new(&patterns) else { continue };
        if globs.matches("a/é/9") {
            matched += 1;
            assert!(globs.may_match_under("a") && globs.may_match_under("a/é"), "{patterns:?}");
        }
    }
    assert!(matched > 0);
}

#[test]
fn damaged_native_workflows() {
    const NATIVE: &str = include_str!("every_kind.json");
    let project = project();
    project.write("lib/check.yaml", crate::native::CHECK);
    let loads = |seed| {
        let (mut rng, mut flow) = (Rng::with_seed(seed), serde_json::from_str(NATIVE).unwrap());
        damage_value(&mut rng, &mut flow);
        let text = if rng.bool() { flow.to_string().into() } else { damage_text(&mut rng, NATIVE) };
        survives(&project, &text, seed)
    };
    assert!((1..2000).contains(&(0..2000).filter(|&seed| loads(seed)).count()));
}

#[test]
fn random_templates() {
    let pieces: Vec<&str> =
        "{{ }} {% %} {# #} - steps previous inputs . a a-b [ ] ' \" ( ) | is not if endif for in \
         raw set = , é 1 \\ \n result ~ {{- -}}"
            .split(' ')
            .chain([" "; 8])
            .collect();
    let project = project();
    let loads = |seed| {
        let mut rng = Rng::with_seed(seed);
        let text: String =
            (0..rng.usize(..12)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        let step = match rng.u8(..3) {
            0 => json!({ "id": "a", "value": text }),
            1 => json!({ "id": "a", "agent": text }),
            _ => {
                json!({ "id": "a", "run": format!("{{{{ steps{text}"), "if": format!("{{{{{text}}}}}") })
            }
        };
        let flow = json!({ "steps": [{ "id": "l", "loop": 2, "steps": [step] }] });
        survives(&project, flow.to_string().as_bytes(), seed)
    };
    assert!((1..4000).contains(&(0..4000).filter(|&seed| loads(seed)).count()));
}
