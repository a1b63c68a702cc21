use lanework_models::{Catalog, Declared, Model, Price};
use lanework_types::{Tokens, Usd};

fn resolve(written: &str) -> Model {
    Catalog::default().resolve(written).unwrap()
}

fn declare(id: &str, input: Option<f64>, output: Option<f64>) -> Declared {
    Declared { id: id.into(), based_on: None, input, output, cache_read: None, cache_write: None }
}

fn rates(catalog: &Catalog, written: &str) -> Option<[f64; 4]> {
    let Price { input, output, cache_read, cache_write, .. } =
        catalog.resolve(written).unwrap().price?;
    Some([input, output, cache_read, cache_write])
}

#[test]
fn both_styles_of_name_resolve() {
    for (written, expected) in [
        ("haiku", "anthropic claude-haiku-5-5"),
        ("Sonnet", "anthropic claude-sonnet-5-6"),
        ("anthropic/opus", "anthropic claude-opus-5-6"),
        ("fable", "anthropic claude-fable-5-2"),
        ("claude-haiku", "anthropic claude-haiku-5-5"),
        ("gemini-flash", "google gemini-3.8-flash"),
        ("gemini-flash-lite", "google gemini-3.5-flash-lite"),
        ("gemini-pro", "google gemini-3.1-pro-preview"),
        ("gpt-5.6", "openai gpt-5.6-sol"),
        ("gpt-6.3-astra", "openai gpt-6.3-astra"),
        ("claude-sonnet-5", "anthropic claude-sonnet-5"),
        ("claude-haiku-4.5", "anthropic claude-haiku-4-5"),
        ("ANTHROPIC/Claude-Haiku-4-5", "anthropic claude-haiku-4-5"),
        ("claude-haiku-4-5-20251001", "anthropic claude-haiku-4-5-20251001"),
        ("openai/gpt-5.5-2026-04-23", "openai gpt-5.5-2026-04-23"),
        ("google/gemini-2.5-pro", "google gemini-2.5-pro"),
        ("gemini-3-pro-preview", "google gemini-3-pro-preview"),
        ("zhipuai/GLM-5.1", "zai glm-5.1"),
        ("moonshot/kimi-k3", "moonshotai kimi-k3"),
        ("deepseek-v4-pro", "deepseek deepseek-v4-pro"),
        ("groq/openai/gpt-oss-120b", "groq openai/gpt-oss-120b"),
        ("opencode/haiku", "anthropic claude-haiku-5-5"),
        ("pi/gpt-5.5", "openai gpt-5.5"),
        ("openrouter/openai/o3-mini-high", "openrouter openai/o3-mini-high"),
        ("pi/openai/gpt-5.5-xhigh", "openai gpt-5.5 xhigh"),
        ("gpt-5.6-high", "openai gpt-5.6-sol high"),
        ("opus-xhigh", "anthropic claude-opus-5-6 xhigh"),
        ("o3-mini-high", "openai o3-mini-high"),
        (
            "amazon-bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0",
            "amazon-bedrock us.anthropic.claude-haiku-4-5-20251001-v1:0",
        ),
        ("eu.anthropic.claude-opus-4-6-v1", "amazon-bedrock eu.anthropic.claude-opus-4-6-v1"),
    ] {
        let model = resolve(written);
        let found = [model.provider, model.id, model.effort.unwrap_or_default()].join(" ");
        assert_eq!(found.trim_end(), expected, "{written}");
        assert_eq!(model.written, written);
        assert!(model.price.is_some(), "{written}");
    }
}

#[test]
fn a_trusted_name_is_kept_as_written_and_has_no_price() {
    for (written, provider, id) in [
        ("pi/ollama/Team/Model-high", "ollama", "Team/Model-high"),
        ("pi/anthropic/haiku", "anthropic", "haiku"),
        ("openrouter/new/model", "openrouter", "new/model"),
        ("pi/gemini-99", "google", "gemini-99"),
        ("pi/o3-next", "openai", "o3-next"),
    ] {
        let model = resolve(written);
        assert_eq!((&*model.provider, &*model.id, model.price), (provider, id, None));
    }
}

#[test]
fn a_typo_is_an_error_with_a_suggestion() {
    for (written, suggestion) in [
        ("hiaku", Some("haiku")),
        ("sonet-high", Some("sonnet-high")),
        ("anthropic/claude-haiku-4-55", Some("anthropic/claude-haiku-4-5")),
        ("claude-sonet-5", Some("claude-sonnet-5")),
        ("antropic/claude-haiku-4-5", Some("anthropic/claude-haiku-4-5")),
        ("openai/claude-haiku-4-5", Some("anthropic/claude-haiku-4-5")),
        ("claude-haiku-4-5-20259901", None),
        ("nothing-like-any-model-there-is", None),
        ("", None),
        ("pi/", None),
        ("pi//x", None),
        ("é日本🙂é日本🙂", None),
        (&"x".repeat(1_000_000), None),
    ] {
        let error = Catalog::default().resolve(written).unwrap_err();
        assert_eq!(error.suggestion.as_deref(), suggestion, "{written}");
    }
}

#[test]
fn only_a_family_name_has_a_family() {
    assert_eq!(resolve("anthropic/Haiku-high").family(), Some("claude-haiku"));
    assert_eq!(resolve("claude-haiku-5-5").family(), None);
}

#[test]
fn all_four_kinds_of_token_are_priced() {
    let price = resolve("claude-haiku-4-5").price.unwrap();
    let tokens = Tokens { input: 3, output: 10, cache_read: 1000, cache_write: 109_075 };
    assert_eq!(price.of(tokens), Usd::new(0.136_496_75));
}

#[test]
fn a_long_prompt_pays_its_tier_on_every_token() {
    let price = resolve("claude-sonnet-4-5").price.unwrap();
    let cost = |input| price.of(Tokens { input, cache_read: 100_000, ..Tokens::default() });
    assert_eq!((cost(100_000), cost(200_000)), (Usd::new(0.33), Usd::new(1.26)));
}

#[test]
fn bedrock_charges_more_for_a_region_than_for_global_routing() {
    let input = |geography: &str| {
        let id = format!("amazon-bedrock/{geography}anthropic.claude-haiku-4-5-20251001-v1:0");
        resolve(&id).price.unwrap().input
    };
    assert_eq!([input("global."), input("us."), input("")], [1.0, 1.1, 1.1]);
}

#[test]
fn repricing_one_name_reprices_every_name_of_that_model() {
    let catalog = Catalog::new(vec![
        declare("haiku", Some(9.0), None),
        declare("anthropic/claude-haiku-5-5", None, Some(7.0)),
    ]);
    for written in ["haiku", "pi/claude-haiku-5.5", "anthropic/claude-haiku-5-5-20261001"] {
        assert_eq!(rates(&catalog, written), Some([9.0, 7.0, 0.01, 0.125]), "{written}");
        assert!(catalog.is_declared(&catalog.resolve(written).unwrap()));
    }
    assert!(!catalog.is_declared(&resolve("claude-haiku-4-5")));
}

#[test]
fn declaring_adds_a_model() {
    let catalog = Catalog::new(vec![
        declare("local/Coder", Some(1.0), Some(2.0)),
        declare("local/half", Some(1.0), None),
        declare("local/refund", Some(-1.0), Some(2.0)),
        Declared {
            based_on: Some("claude-haiku-4-5".into()),
            ..declare("my/tuned", Some(3.0), None)
        },
    ]);
    assert_eq!(catalog.resolve("coder-high").unwrap().id, "Coder");
    assert_eq!(rates(&catalog, "pi/local/coder"), Some([1.0, 2.0, 1.0, 1.0]));
    assert_eq!(rates(&catalog, "my/tuned"), Some([3.0, 5.0, 0.1, 1.25]));
    assert_eq!(rates(&catalog, "local/half"), None);
    assert_eq!(rates(&catalog, "local/refund"), None);
    assert_eq!(catalog.resolve("my/tunde").unwrap_err().suggestion.as_deref(), Some("my/tuned"));
}
