//! Chooses each step's agent from its model and from what is installed, and a vendor's own models
//! for the tiers that a workflow names.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::sync::Arc;

use lanework_agents::{Choice, Harness, Host, NotReady, environment};
use lanework_models::{Catalog, Model};
use lanework_workflow::Workflow;

use crate::{Error, Surroundings};

/// For each vendor, in order of preference, what stands in for haiku, sonnet, opus and fable.
const TIERS: [(&str, [&str; 4]); 5] = [
    ("openai", ["gpt-luna", "gpt-sol", "gpt-astra", "gpt-astra"]),
    ("google", ["gemini-flash-lite", "gemini-flash", "gemini-pro", "gemini-pro"]),
    (
        "openrouter",
        [
            "anthropic/claude-haiku-5.5",
            "anthropic/claude-sonnet-5.5",
            "anthropic/claude-opus-5.5",
            "anthropic/claude-opus-5.5",
        ],
    ),
    ("deepseek", ["deepseek-v4-flash", "deepseek-v4-flash", "deepseek-v4-pro", "deepseek-v4-pro"]),
    (
        "groq",
        ["openai/gpt-oss-20b", "openai/gpt-oss-120b", "openai/gpt-oss-120b", "openai/gpt-oss-120b"],
    ),
];
const TIER_FAMILIES: [&str; 4] = ["claude-haiku", "claude-sonnet", "claude-opus", "claude-fable"];

/// The signs that a CLI has a login or a key.
struct SetUp {
    variables: &'static [&'static str],
    /// Each after the variable that names its folder.
    files: &'static [(&'static str, &'static str)],
}

const CODEX: SetUp = SetUp {
    variables: &["CODEX_API_KEY", "CODEX_HOME"],
    files: &[("HOME", ".codex/auth.json"), ("HOME", ".codex/config.toml")],
};
const GEMINI: SetUp = SetUp {
    variables: &[
        "GEMINI_API_KEY",
        "GEMINI_CLI_HOME",
        "GOOGLE_GENAI_USE_GCA",
        "GOOGLE_GENAI_USE_VERTEXAI",
    ],
    files: &[("HOME", ".gemini/settings.json"), ("HOME", ".gemini/.env")],
};

/// The adapter for `choice`, whichever crate it is in.
pub(crate) fn harness(choice: &Choice, host: Host) -> Result<Arc<dyn Harness>, NotReady> {
    match choice {
        Choice::Api => Ok(lanework_api::harness(host)),
        Choice::Acp(command) => lanework_acp::harness(command, host),
        Choice::Replay(execution) => Ok(Arc::new(crate::replay::Replay::new(execution, host)?)),
        _ => lanework_agents::harness(choice, host),
    }
}

/// Names the harness of every agent step and of its fallbacks. Gives a note for each model that is replaced.
pub(crate) fn staff(
    workflow: &mut Workflow,
    forced: Option<&Choice>,
    around: &Surroundings,
) -> Result<Vec<String>, Error> {
    if matches!(forced, Some(Choice::Rehearse(_) | Choice::Replay(_))) {
        return Ok(Vec::new());
    }
    let mut machine = Machine::of(around);
    let (catalog, mut swaps) = (Catalog::new(workflow.models.clone()), BTreeSet::new());
    let shared_env = machine.env.clone();
    for agent in workflow.agents_mut() {
        machine.env.clone_from(&shared_env);
        let templated = agent.extras.env.iter().map(|(name, value)| (name, &value.source));
        machine.env.extend(
            agent.env.iter().chain(templated).map(|(name, value)| (name.into(), value.into())),
        );
        let fallbacks = agent.extras.fallback.iter_mut().map(|it| (&mut it.model, &mut it.harness));
        for (model, harness) in
            std::iter::once((&mut agent.model, &mut agent.extras.harness)).chain(fallbacks)
        {
            let named = forced
                .cloned()
                .map(Ok)
                .or_else(|| harness.as_deref().map(str::parse))
                .transpose()?;
            let (choice, vendor) = machine.choose(model, named);
            if let Some(other) = vendor.and_then(|vendor| stand_in(model, vendor, &catalog)) {
                swaps.insert(format!("{} as {}", model.written, other.written));
                *model = other;
            }
            *harness = Some(choice.to_string());
        }
    }
    let swaps = Vec::from_iter(swaps).join(", ");
    Ok((!swaps.is_empty())
        .then(|| format!("Claude's tiers run on this agent's own models: {swaps}"))
        .into_iter()
        .collect())
}

/// The agent and the model that a step which names only `tier` would get here.
pub(crate) fn default_for(
    tier: &Model,
    named: Option<Choice>,
    around: &Surroundings,
) -> (Choice, Model) {
    let (choice, vendor) = Machine::of(around).choose(tier, named);
    let other = vendor.and_then(|vendor| stand_in(tier, vendor, &Catalog::default()));
    (choice, other.unwrap_or_else(|| tier.clone()))
}

fn tier(model: &Model) -> Option<usize> {
    // With a provider in its name, that very vendor was asked for.
    let family = model.family().filter(|_| !model.written.contains('/'))?;
    TIER_FAMILIES.iter().position(|it| *it == family)
}

fn stand_in(model: &Model, vendor: &str, catalog: &Catalog) -> Option<Model> {
    let (_, names) = TIERS.iter().find(|(known, _)| *known == vendor)?;
    let other = catalog.resolve(&format!("{vendor}/{}", names[tier(model)?])).ok()?;
    Some(Model { written: format!("{vendor}/{}", other.id), effort: model.effort.clone(), ..other })
}

struct Machine {
    env: BTreeMap<OsString, OsString>,
    has_claude: bool,
    has_codex: bool,
    has_gemini: bool,
}

impl Machine {
    fn of(around: &Surroundings) -> Machine {
        let mut env = around.env.clone();
        for (name, value) in lanework_workflow::overlay(&around.environment(&around.cwd).vars) {
            match value {
                Some(value) => env.insert(name.into(), value.into()),
                None => env.remove(OsStr::new(&name)),
            };
        }
        let has = |name: &str| {
            lanework_process::find_program(OsStr::new(name), around.var("PATH")).is_some()
        };
        let has_claude = has("claude") || around.var("CLAUDE_PATH_TO_CLAUDE_EXECUTABLE").is_some();
        Machine { has_claude, has_codex: has("codex"), has_gemini: has("gemini"), env }
    }

    fn is_set_up(&self, SetUp { variables, files }: &SetUp) -> bool {
        let value = |name| environment::value(&self.env, name);
        let exists = |(folder, file): &(&'static str, &str)| {
            value(folder).is_some_and(|folder| Path::new(folder).join(file).exists())
        };
        variables.iter().any(|name| value(name).is_some()) || files.iter().any(exists)
    }

    /// The agent for `model`, and the vendor to take a stand-in from if the model is only a tier.
    fn choose(&self, model: &Model, named: Option<Choice>) -> (Choice, Option<&'static str>) {
        let has_key = |provider: &str| lanework_api::has_key(provider, &self.env);
        let keyed = || TIERS.iter().map(|(vendor, _)| *vendor).find(|vendor| has_key(vendor));
        // A CLI that was never set up gives way to a key.
        let has_rival = has_key(&model.provider) || (tier(model).is_some() && keyed().is_some());
        let has_codex = self.has_codex && (!has_rival || self.is_set_up(&CODEX));
        let has_gemini = self.has_gemini && (!has_rival || self.is_set_up(&GEMINI));
        let is_direct =
            ["pi/", "opencode/"].iter().any(|it| model.written.to_lowercase().starts_with(it));
        let choice = named.unwrap_or_else(|| match model.provider.as_str() {
            "amazon-bedrock" => Choice::Claude,
            // Claude Code ran these before there was another agent, and a login is enough for it.
            "anthropic" if self.has_claude && !(is_direct && has_key("anthropic")) => {
                Choice::Claude
            }
            _ if is_direct => Choice::Api,
            "anthropic" if has_key("anthropic") => Choice::Api,
            "anthropic" if tier(model).is_none() => Choice::Claude,
            "anthropic" | "openai" if has_codex => Choice::Codex,
            "anthropic" | "google" if has_gemini => Choice::Gemini,
            "anthropic" if keyed().is_none() => Choice::Claude,
            _ => Choice::Api,
        });
        let vendor = match choice {
            Choice::Codex => Some("openai"),
            Choice::Gemini => Some("google"),
            Choice::Api if !has_key("anthropic") => keyed(),
            _ => None,
        };
        (choice, vendor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `has` lists programs and key variables.
    fn cast(model: &str, named: Option<Choice>, has: &str) -> String {
        let env = has
            .split(' ')
            .filter(|it| it.ends_with("_KEY"))
            .map(|name| (name.into(), "dummy".into()));
        let [has_claude, has_codex, has_gemini] =
            ["claude", "codex", "gemini"].map(|it| has.contains(it));
        let machine = Machine { env: env.collect(), has_claude, has_codex, has_gemini };
        let (catalog, model) = (Catalog::default(), Catalog::default().resolve(model).unwrap());
        let (choice, vendor) = machine.choose(&model, named);
        let model = vendor.and_then(|vendor| stand_in(&model, vendor, &catalog)).unwrap_or(model);
        format!("{choice} {}", model.provider)
    }

    #[test]
    fn the_model_and_what_is_installed_choose_the_agent() {
        for (model, has, expected) in [
            ("opus", "claude codex ANTHROPIC_API_KEY", "claude anthropic"),
            ("opus", "codex ANTHROPIC_API_KEY", "api anthropic"),
            ("opus", "codex gemini", "codex openai"),
            ("opus", "gemini GEMINI_API_KEY OPENAI_API_KEY", "gemini google"),
            ("opus", "gemini OPENAI_API_KEY", "api openai"),
            ("opus", "codex gemini GEMINI_API_KEY", "gemini google"),
            ("gpt-5.5", "codex OPENAI_API_KEY", "api openai"),
            ("gpt-5.5", "codex CODEX_API_KEY OPENAI_API_KEY", "codex openai"),
            ("gpt-5.5", "codex DEEPSEEK_API_KEY", "codex openai"),
            ("opus", "DEEPSEEK_API_KEY", "api deepseek"),
            ("opus", "", "claude anthropic"),
            ("anthropic/opus", "codex", "claude anthropic"),
            ("claude-haiku-4-5", "codex", "claude anthropic"),
            ("gpt-5.5", "claude codex", "codex openai"),
            ("gpt-5.5", "claude gemini", "api openai"),
            ("gemini-pro", "codex gemini", "gemini google"),
            ("pi/openai/gpt-5.5", "codex", "api openai"),
            ("pi/anthropic/claude-haiku-4-5", "claude ANTHROPIC_API_KEY", "api anthropic"),
            ("pi/anthropic/claude-haiku-4-5", "claude", "claude anthropic"),
        ] {
            assert_eq!(cast(model, None, has), expected, "{model} with {has}");
        }
        assert_eq!(cast("sonnet", Some(Choice::Codex), "claude"), "codex openai");
        assert_eq!(cast("sonnet", Some(Choice::Exec("x".into())), "codex"), "exec:x anthropic");
    }

    #[test]
    fn every_stand_in_has_a_price() {
        let catalog = Catalog::default();
        for (vendor, _) in TIERS {
            for tier in ["haiku", "sonnet", "opus", "fable"] {
                let other = stand_in(&catalog.resolve(tier).unwrap(), vendor, &catalog).unwrap();
                assert!(other.provider == vendor && other.price.is_some(), "{vendor} {tier}");
            }
        }
    }
}
