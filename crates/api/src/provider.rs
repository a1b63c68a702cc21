//! Where a provider's models are served, and the key that opens them.

use std::net::IpAddr;

use genai::adapter::AdapterKind;
use lanework_agents::NotReady;
use lanework_agents::environment::{Env, value};
use lanework_models::Model;
use reqwest::Url;

/// A provider that needs no setting but its key.
struct Known {
    name: &'static str,
    wire: AdapterKind,
    /// The first of these that is set is used.
    keys: &'static [&'static str],
    url_variable: &'static str,
    url: &'static str,
    /// What the provider's own clients add to the base URL.
    version: &'static str,
}

#[rustfmt::skip]
const KNOWN: [Known; 9] = {
    use AdapterKind::*;
    [
        Known { name: "anthropic", wire: Anthropic, keys: &["ANTHROPIC_API_KEY"], url_variable: "ANTHROPIC_BASE_URL", url: "https://api.anthropic.com", version: "/v1" },
        Known { name: "openai", wire: OpenAIResp, keys: &["OPENAI_API_KEY"], url_variable: "OPENAI_BASE_URL", url: "https://api.openai.com/v1", version: "" },
        Known { name: "google", wire: Gemini, keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"], url_variable: "GOOGLE_GEMINI_BASE_URL", url: "https://generativelanguage.googleapis.com", version: "/v1beta" },
        Known { name: "deepseek", wire: DeepSeek, keys: &["DEEPSEEK_API_KEY"], url_variable: "DEEPSEEK_BASE_URL", url: "https://api.deepseek.com/v1", version: "" },
        Known { name: "openrouter", wire: OpenRouter, keys: &["OPENROUTER_API_KEY"], url_variable: "OPENROUTER_BASE_URL", url: "https://openrouter.ai/api/v1", version: "" },
        Known { name: "groq", wire: Groq, keys: &["GROQ_API_KEY"], url_variable: "GROQ_BASE_URL", url: "https://api.groq.com", version: "/openai/v1" },
        Known { name: "zai", wire: DeepSeek, keys: &["ZAI_API_KEY"], url_variable: "ZAI_BASE_URL", url: "https://api.z.ai/api/paas/v4", version: "" },
        Known { name: MOONSHOT, wire: DeepSeek, keys: &["MOONSHOT_API_KEY"], url_variable: "MOONSHOT_BASE_URL", url: "https://api.moonshot.ai/v1", version: "" },
        Known { name: "ollama", wire: OpenAI, keys: &["OLLAMA_API_KEY"], url_variable: "OLLAMA_BASE_URL", url: "http://localhost:11434", version: "/v1" },
    ]
};

const MOONSHOT: &str = "moonshotai";

/// What other agents sign in with.
const OTHER_KEYS: [&str; 4] = [
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
];

/// One model at one server. It has no `Debug`, because it holds a key.
pub struct Route {
    pub wire: AdapterKind,
    /// The model's id at that server.
    pub id: String,
    /// Ends in a slash.
    pub url: Url,
    pub key: Option<Key>,
}

pub struct Key {
    pub variable: String,
    pub secret: String,
}

/// Whether `env` has all that the `api` agent needs to call `provider`: its key, or a server that
/// takes none.
pub fn has_key(provider: &str, env: &Env) -> bool {
    Route::find(provider, "", env).is_ok()
}

impl Route {
    pub fn of(model: &Model, env: &Env) -> Result<Route, NotReady> {
        Route::find(&model.provider, &model.id, env)
    }

    fn find(provider: &str, id: &str, env: &Env) -> Result<Route, NotReady> {
        match KNOWN.iter().find(|known| known.name == provider) {
            Some(known) if provider == MOONSHOT => known.route(id, env).or_else(|problem| {
                Route::find("openrouter", &format!("{MOONSHOT}/{id}"), env).map_err(|_| NotReady {
                    fix: format!("{}, or set OPENROUTER_API_KEY", problem.fix),
                    ..problem
                })
            }),
            Some(known) => known.route(id, env),
            None => compatible(provider, id, env),
        }
    }

    /// The server, without any password or token that its URL holds.
    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    /// Whether the server is on this machine or its private network.
    pub fn is_local(&self) -> bool {
        let host = self.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        match host.parse() {
            Ok(IpAddr::V4(ip)) => ip.is_loopback() || ip.is_private() || ip.is_unspecified(),
            Ok(IpAddr::V6(ip)) => ip.is_loopback() || ip.is_unique_local(),
            Err(_) => {
                let private = [".localhost", ".local", ".internal"];
                !host.contains('.') || private.iter().any(|suffix| host.ends_with(suffix))
            }
        }
    }

    /// Takes this route's key, and every known provider's, out of `env`.
    pub fn withhold_keys(&self, env: &mut Env) {
        let known = KNOWN.iter().flat_map(|known| known.keys).chain(&OTHER_KEYS).copied();
        let own = self.key.as_ref().map(|key| key.variable.as_str());
        let keys: Vec<&str> = known.chain(own).collect();
        // By suffix, since a key may be set again under a prefix, as it is for sentinels.
        env.retain(|name, _| !keys.iter().any(|key| name.to_string_lossy().ends_with(key)));
    }
}

impl Known {
    fn route(&self, id: &str, env: &Env) -> Result<Route, NotReady> {
        let url = text(env, self.url_variable);
        // Other makers' models behind OpenAI's variables are on a server that imitates the older API.
        let is_imitation = self.wire == AdapterKind::OpenAIResp && url.is_some() && !is_openai(id);
        let route = Route {
            wire: if is_imitation { AdapterKind::OpenAI } else { self.wire },
            id: id.to_owned(),
            url: base_url(self.url_variable, url.as_deref().unwrap_or(self.url), self.version)?,
            key: self.keys.iter().find_map(|variable| key(env, variable)).transpose()?,
        };
        if route.key.is_none() && !route.is_local() {
            return Err(NotReady::new(
                format!("there is no key for `{}`", self.name),
                format!("set {}", self.keys[0]),
            ));
        }
        Ok(route)
    }
}

/// Any other name is an OpenAI-compatible server, at `NAME_BASE_URL`.
fn compatible(provider: &str, id: &str, env: &Env) -> Result<Route, NotReady> {
    let prefix = provider.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let variable = format!("{prefix}_BASE_URL");
    let Some(url) = text(env, &variable) else {
        return Err(NotReady::new(
            format!("the `api` agent does not know where `{provider}` is served"),
            format!(
                "set {variable} to an OpenAI-compatible endpoint, such as http://localhost:8080/v1, \
                 and {prefix}_API_KEY if it takes a key"
            ),
        ));
    };
    Ok(Route {
        wire: AdapterKind::OpenAI,
        id: id.to_owned(),
        url: base_url(&variable, &url, "")?,
        key: key(env, &format!("{prefix}_API_KEY")).transpose()?,
    })
}

fn is_openai(id: &str) -> bool {
    let families = ["gpt-", "o1", "o3", "o4", "codex-"];
    families.iter().any(|family| id.starts_with(family)) && !id.starts_with("gpt-oss")
}

/// The value of `name` without the space around it, unless that leaves nothing.
pub fn text(env: &Env, name: &str) -> Option<String> {
    Some(value(env, name)?.to_string_lossy().trim().to_owned()).filter(|text| !text.is_empty())
}

fn key(env: &Env, variable: &str) -> Option<Result<Key, NotReady>> {
    let secret = text(env, variable)?;
    Some(if secret.bytes().all(|byte| byte.is_ascii_graphic()) {
        Ok(Key { variable: variable.to_owned(), secret })
    } else {
        let problem = format!("{variable} holds a space or another character that no key has");
        Err(NotReady::new(problem, "set it to the key alone"))
    })
}

fn base_url(variable: &str, written: &str, version: &str) -> Result<Url, NotReady> {
    let url = Url::parse(written).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or_else(|| {
        NotReady::new(format!("{variable} is not a URL"), "start it with https:// or http://")
    })?;
    let path = url.path().trim_end_matches('/');
    let path = format!("{}{version}/", path.strip_suffix(version).unwrap_or(path));
    url.set_path(&path);
    Ok(url)
}

#[cfg(test)]
mod tests {
    use AdapterKind::*;

    use super::*;

    fn env(variables: &str) -> Env {
        let pairs = variables.split(',').filter_map(|pair| pair.split_once('='));
        pairs.map(|(name, value)| (name.into(), value.into())).collect()
    }

    #[test]
    fn each_provider_is_found_by_its_usual_variables() {
        #[rustfmt::skip]
        let cases = [
            ("anthropic", "m", "ANTHROPIC_API_KEY=k", Anthropic, "https://api.anthropic.com/v1/"),
            ("anthropic", "m", "ANTHROPIC_BASE_URL=http://[::1]:9/a/v1/", Anthropic, "http://[::1]:9/a/v1/"),
            ("google", "m", "GOOGLE_API_KEY=k", Gemini, "https://generativelanguage.googleapis.com/v1beta/"),
            ("groq", "m", "GROQ_API_KEY=k\n", Groq, "https://api.groq.com/openai/v1/"),
            ("openai", "gpt-5.5", "OPENAI_BASE_URL=http://gateway/v1", OpenAIResp, "http://gateway/v1/"),
            ("openai", "gpt-oss:20b", "OPENAI_BASE_URL=http://10.0.0.2/v1", OpenAI, "http://10.0.0.2/v1/"),
            ("ollama", "m", "", OpenAI, "http://localhost:11434/v1/"),
            ("llama.cpp", "m", "LLAMA_CPP_BASE_URL=https://example.com/v1", OpenAI, "https://example.com/v1/"),
            ("moonshotai", "m", "OPENROUTER_API_KEY=k", OpenRouter, "https://openrouter.ai/api/v1/"),
        ];
        for (provider, id, variables, wire, url) in cases {
            let route = Route::find(provider, id, &env(variables)).unwrap();
            assert_eq!((route.wire, route.url.as_str()), (wire, url));
            assert!(has_key(provider, &env(variables)));
        }
    }

    #[test]
    fn what_is_missing_or_wrong_is_named() {
        for (provider, variables, named) in [
            ("deepseek", "DEEPSEEK_API_KEY= ,OPENAI_API_KEY=k", "set DEEPSEEK_API_KEY"),
            ("openai", "OPENAI_BASE_URL=https://example.com/v1", "set OPENAI_API_KEY"),
            ("openai", "OPENAI_BASE_URL=localhost:8080", "OPENAI_BASE_URL is not a URL"),
            ("openai", "OPENAI_API_KEY=Bearer k", "OPENAI_API_KEY holds a space"),
            ("moonshotai", "", "MOONSHOT_API_KEY, or set OPENROUTER_API_KEY"),
            ("my-box", "MY_BOX_API_KEY=k", "set MY_BOX_BASE_URL"),
        ] {
            let problem = Route::find(provider, "m", &env(variables)).err().unwrap().to_string();
            assert!(problem.contains(named), "{problem}");
            assert!(!has_key(provider, &env(variables)));
        }
    }
}
