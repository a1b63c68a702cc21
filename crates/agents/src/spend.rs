//! Spend as an adapter reports it, and estimates for what an agent never reported.

use lanework_types::{Spend, Tokens, Usd};

use crate::Call;

/// The reply assumed for a cut-off model call when no earlier one shows what is usual.
pub const TYPICAL_OUTPUT_TOKENS: u64 = 500;
/// The field of a conversation's memo that holds its size.
pub const CONTEXT_TOKENS: &str = "context_tokens";
const BYTES_PER_TOKEN: usize = 4;

/// About the size of a call's first request, when the agent's own prompt has `base` tokens.
pub fn opening_tokens(call: &Call, base: u64) -> u64 {
    let history = call.conversation.earlier().and_then(|it| it.memo[CONTEXT_TOKENS].as_u64());
    let bytes = call.prompt.len() + call.system_prompt.as_ref().map_or(0, String::len);
    history.unwrap_or(base).saturating_add((bytes / BYTES_PER_TOKEN) as u64)
}

/// A cost that nobody reported, marked as an estimate.
pub fn estimate(cost: Option<Usd>) -> Spend {
    Spend { estimated: cost.unwrap_or_default(), ..model_call(cost, Tokens::default()) }
}

/// The spend of one model call, whose cost is `None` if its price is unknown.
pub fn model_call(cost: Option<Usd>, tokens: Tokens) -> Spend {
    Spend {
        unknown: cost.is_none(),
        tokens,
        peak_context: tokens.total(),
        ..Spend::reported(cost.unwrap_or_default())
    }
}
