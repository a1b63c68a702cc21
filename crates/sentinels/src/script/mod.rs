//! JavaScript that a workflow's author wrote, run in QuickJS.
//!
//! Each run gets an engine of its own, with the language's built-ins and nothing else: no files,
//! network, timers or modules.

mod eta;

use std::time::{Duration, Instant};

use lanework_types::text;
use rquickjs::{CatchResultExt, CaughtError, Context, Function, Runtime};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

pub(crate) use eta::Template;

const TIME_LIMIT: Duration = Duration::from_secs(if cfg!(test) { 1 } else { 5 });
const MEMORY_LIMIT: usize = 256 << 20;
/// Well within the 2 MiB of the thread that it runs on.
const STACK_LIMIT: usize = 1 << 20;
const OUTPUT_LIMIT: usize = 8 << 20;

/// The JSON Schema that a Zod expression stands for.
pub(crate) async fn zod(expression: &str) -> Result<Value, String> {
    let schema = call(include_str!("zod.js"), expression.to_owned(), String::new()).await?;
    serde_json::from_str(&schema).map_err(|error| error.to_string())
}

/// Whether the regular expression is found in `text`. An invalid one is found nowhere.
pub(crate) async fn matches(pattern: &str, text: &str) -> Result<bool, String> {
    const TEST: &str = "(pattern, text) => {
        let regex;
        try { regex = new RegExp(pattern); } catch { return ''; }
        return regex.test(text) ? 'yes' : '';
    }";
    Ok(!call(TEST, pattern.to_owned(), text.to_owned()).await?.is_empty())
}

/// Calls a function from two strings to one, off the async thread. Dropping this interrupts it.
async fn call(function: &'static str, first: String, second: String) -> Result<String, String> {
    let dropped = CancellationToken::new();
    let _guard = dropped.clone().drop_guard();
    let run = move || call_here(function, (first, second), dropped);
    tokio::task::spawn_blocking(run).await.map_err(|error| error.to_string())?
}

fn call_here(
    function: &str,
    arguments: (String, String),
    dropped: CancellationToken,
) -> Result<String, String> {
    let runtime = Runtime::new().map_err(|error| error.to_string())?;
    let context = Context::full(&runtime).map_err(|error| error.to_string())?;
    let deadline = Instant::now() + TIME_LIMIT;
    runtime.set_memory_limit(MEMORY_LIMIT);
    runtime.set_max_stack_size(STACK_LIMIT);
    runtime.set_interrupt_handler(Some(Box::new(move || {
        dropped.is_cancelled() || Instant::now() >= deadline
    })));
    let result = context.with(|js| {
        let function = js.eval::<Function, _>(function);
        function.and_then(|function| function.call::<_, String>(arguments)).catch(&js).map_err(why)
    });
    match result {
        Err(_) if Instant::now() >= deadline => {
            Err(format!("it ran for more than {} s", TIME_LIMIT.as_secs()))
        }
        Ok(output) if output.len() > OUTPUT_LIMIT => {
            Err(format!("it gave more than {} MiB of text", OUTPUT_LIMIT >> 20))
        }
        result => result,
    }
}

fn why(error: CaughtError) -> String {
    let said = match &error {
        CaughtError::Exception(exception) => exception.message(),
        // What QuickJS throws when it has no room even for an error.
        CaughtError::Value(value) if value.is_null() => Some("out of memory".into()),
        CaughtError::Value(value) => value.as_string().and_then(|text| text.to_string().ok()),
        CaughtError::Error(_) => None,
    };
    text::one_line(&said.unwrap_or_else(|| error.to_string()), 400)
}

#[cfg(test)]
mod tests;
