//! A sentinel that can act owns up to every event that it has not judged.

use serde_json::json;

use crate::world::{World, numbered};

#[tokio::test]
async fn a_batch_too_large_to_show_is_a_miss() {
    for (events, misses) in [(1000, 0), (1001, 1)] {
        let mut w = World::new();
        w.settings = json!({ "act": { "if": "output == 'bad'", "then": "stop" } });
        w.books().answers.push_back(Ok(json!("fine")));
        let config = json!({
            "execution": { "strategy": "debounce", "milliseconds": 300_000 },
            "structuredOutput": { "output": "enum", "enumValues": ["fine", "bad"] },
        });
        assert_eq!(w.watch(config, numbered(events)).await.len(), 1);
        assert_eq!(w.books().misses, misses);
    }
}
