use lanework_types::{Spend, Tokens, Usd};

/// The spend of one model call, whose cost is `None` if its price is unknown.
pub fn model_call(cost: Option<Usd>, tokens: Tokens) -> Spend {
    Spend {
        unknown: cost.is_none(),
        tokens,
        peak_context: tokens.total(),
        ..Spend::reported(cost.unwrap_or_default())
    }
}
