//! Taking a written name apart: prefixes, provider aliases and suffixes.

use crate::table::BEDROCK;

pub struct Spelling<'a> {
    /// Lower case, with aliases resolved.
    pub provider: Option<String>,
    pub name: &'a str,
    /// Whether to accept the name even if no table has it.
    pub trusted: bool,
}

impl<'a> Spelling<'a> {
    pub fn of(written: &'a str) -> Spelling<'a> {
        let written = written.trim();
        let (forced, rest) = match written.split_once('/') {
            Some((prefix, rest)) if is_any(prefix, &["pi", "opencode"]) => (true, rest),
            _ => (false, written),
        };
        let (provider, name) = match rest.split_once('/') {
            Some((provider, name)) => (Some(canonical_provider(provider)), name),
            None => (None, rest),
        };
        let trusted = forced
            || matches!(provider.as_deref(), Some("openrouter" | "ollama"))
            || (provider.as_deref() == Some(BEDROCK) && name.starts_with("arn:"));
        Spelling { provider, name, trusted }
    }

    /// The provider to assume for a name that no table has.
    pub fn provider_or_guess(&self) -> &str {
        let name = self.name.to_ascii_lowercase();
        match &self.provider {
            Some(provider) => provider,
            None if name.starts_with("gemini-") => "google",
            None if ["gpt-", "o1", "o3"].iter().any(|start| name.starts_with(start)) => "openai",
            None => "anthropic",
        }
    }
}

fn is_any(word: &str, choices: &[&str]) -> bool {
    choices.iter().any(|choice| word.eq_ignore_ascii_case(choice))
}

fn canonical_provider(written: &str) -> String {
    match written.to_ascii_lowercase().as_str() {
        "zhipuai" | "z-ai" => "zai",
        "moonshot" | "moonshot-ai" => "moonshotai",
        other => other,
    }
    .to_owned()
}

/// `gpt-5.5-high` as `gpt-5.5` and `high`.
pub fn split_effort(name: &str) -> Option<(&str, &'static str)> {
    let (base, suffix) = name.rsplit_once('-')?;
    let effort =
        ["high", "xhigh"].into_iter().find(|effort| suffix.eq_ignore_ascii_case(effort))?;
    Some((base, effort))
}

/// `id` without its release date, if it ends in `-20251001`, `@20251001` or `-2025-10-01`.
pub fn undated(id: &str) -> Option<&str> {
    ["-20yymmdd", "@20yymmdd", "-20yy-mm-dd"].into_iter().find_map(|shape| {
        let (base, date) = id.split_at_checked(id.len().checked_sub(shape.len())?)?;
        let fits = shape.bytes().zip(date.bytes()).all(|(wanted, found)| {
            if wanted.is_ascii_alphabetic() { found.is_ascii_digit() } else { found == wanted }
        });
        let field = |name| date.get(shape.find(name)?..)?.get(..2)?.parse::<u8>().ok();
        (fits && matches!((field("mm")?, field("dd")?), (1..=12, 1..=31))).then_some(base)
    })
}

/// What decides a Bedrock id's price: whether it is routed globally, and the model without its
/// geography, date or revision.
pub fn bedrock_key(id: &str) -> (bool, &str) {
    const GEOGRAPHIES: [&str; 9] = ["global", "us", "us-gov", "eu", "apac", "au", "ca", "in", "jp"];
    let (geography, model) =
        id.split_once('.').filter(|(prefix, _)| GEOGRAPHIES.contains(prefix)).unwrap_or(("", id));
    let is_revision =
        |text: &str| matches!(text.as_bytes(), [b'1'..=b'9'] | [b'1'..=b'9', b':', b'0'..=b'9']);
    let model = model.rsplit_once("-v").filter(|(_, n)| is_revision(n)).map_or(model, |cut| cut.0);
    (geography == "global", undated(model).unwrap_or(model))
}
