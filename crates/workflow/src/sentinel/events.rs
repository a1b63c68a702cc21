//! The events that a trigger may name, and the paths inside their data.

use crate::document::Field;
use crate::wording::{nearest, quote};

pub(super) const ANY: &str = "*";

/// Each type with its paths. `a.b,c` stands for `a.b` and `a.c`, and a final `*` for any path
/// below. Maps with free keys, such as `toolInput`, list nothing below them.
const OFFERED: &[(&str, &str)] = &[
    (
        "codon.started",
        "codonId codonName codonDescription sessionId previousSessionId startTime \
         promptMetadata.name,description,version,author,tags",
    ),
    (
        "codon.completed",
        "codonId success cost duration exitStatus.type,code,signal failureIgnored \
         failureReason.type,retriable,message,sentinelRefs,retryAfterMs \
         budgetExceeded.currency,limit,used",
    ),
    (
        "codon.extended",
        "codonId codonName extensionNumber exhaustWithPrompt cumulativeCost \
         cumulativeTokens.inputTokens,outputTokens,cacheCreationTokens,cacheReadTokens",
    ),
    ("assistant.action", "codonId action content toolName toolInput toolUseId"),
    (
        "tool.result",
        "codonId toolUseId toolName result truncated originalLength executionTimeMs isError",
    ),
    (
        "token.usage",
        "codonId inputTokens outputTokens cacheCreationTokens cacheReadTokens totalCost modelId \
         modelUsage",
    ),
    ("file.updated", "path filename action content sha256 bytes source.kind,toolUseId"),
    ("filetree.updated", "tree.*"),
    ("rig.output", "codonId stream line commandIndex"),
    ("rig.setup.completed", "codonId rigType commandCount durationMs createdCheckpoint"),
    ("rig.setup.failed", "codonId failureType exitCode commandIndex ignored"),
    (
        "loop.iteration.completed",
        "loopId iteration durationMs costUsd tokensUsed isFinal terminationReason",
    ),
    ("archive.completed", "codonId archivedPaths.*"),
    ("archive.partial", "codonId archivedPaths.* failedPaths.*"),
    (
        "budget.summary",
        "ceiling.maxDollars,maxTimeSeconds allocation rows.* \
         totals.budgetDollars,actualDollars,actualTimeSeconds",
    ),
    (
        "state.snapshot",
        "currentCodon.* completedCodons.* fileTree.* totalCost totalTime \
         recentFileAccess.path,timestamp,content isRollingBack",
    ),
    (
        "state.transition",
        "transitionType runId codonId transition.type transition.data.* \
         resultingState.currentRunId,runCount,totalCost,currentRunCost",
    ),
    ("server.idle", "reason message"),
    ("info", "message"),
    ("error", "message fatal codon severity context code"),
    ("checkpoint.list", "runId currentBranch checkpoints.*"),
    ("rollback.started", "fromRun fromCodon toCodon toCheckpoint checkpointType codonsToProcess.*"),
    ("rollback.progress", "currentStep totalSteps message"),
    ("rollback.codonCheckpoint", "codonId codonName checkpoint checkpointType message"),
    (
        "rollback.rigCleanup",
        "codonId codonName directories.* status successfulCleanups.* failedCleanups.* error",
    ),
    ("rollback.archiveRestore", "codonId restoredPaths.* failedPaths.* status"),
    ("rollback.completed", "fromRun toRun checkpoint codonId codonName checkpointType autoRestart"),
];

const NEVER_OFFERED: &[&str] = &[
    "sentinel.loaded",
    "sentinel.triggered",
    "sentinel.output",
    "sentinel.error",
    "sentinel.unloaded",
    "server.ready",
    "pong",
    "history.batch",
    "incomplete.codon",
];

/// An event type that can reach a sentinel, or `*`.
pub(super) fn event_type(field: Field<'_>) -> Option<&str> {
    let written = field.text()?;
    let offered = OFFERED.iter().map(|(name, _)| *name);
    if written == ANY || offered.clone().any(|name| name == written) {
        return Some(written);
    }
    if NEVER_OFFERED.contains(&written) {
        field.warn(format!("sentinels never see `{written}` events"), "watch another event type");
        return None;
    }
    let fix = match nearest(written, offered) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "use a type such as `assistant.action` or `tool.result`, or `*` for all".to_owned(),
    };
    field.reject(format!("unknown event type {}", quote(written)), fix)
}

/// Checks that events of at least one of `types` have the path written in `field`.
pub(super) fn check_path(field: Field, types: &[&str]) {
    let Some(path) = field.non_empty_text() else { return };
    if types.contains(&ANY) {
        return;
    }
    let listed = OFFERED.iter().filter(|(name, _)| types.contains(name));
    let known: Vec<String> =
        listed.flat_map(|(_, paths)| paths.split(' ')).flat_map(expand).collect();
    let is_below = |inner: &str, outer: &str| {
        inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('.'))
    };
    let exists = |known: &String| {
        known == path
            || is_below(known, path)
            || known.strip_suffix(".*").is_some_and(|open| is_below(path, open))
    };
    if known.iter().any(exists) {
        return;
    }
    let names = known.iter().map(|known| known.trim_end_matches(".*"));
    let fix = match nearest(path.strip_prefix("data.").unwrap_or(path), names) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "use a path inside the event's `data`; one into a free-form map such as \
                 `toolInput` needs the event type `*`"
            .to_owned(),
    };
    field.error(format!("no event that this condition tests has {}", quote(path)), fix);
}

fn expand(paths: &str) -> Vec<String> {
    match paths.rsplit_once('.') {
        Some((parent, leaves)) => {
            leaves.split(',').map(|leaf| format!("{parent}.{leaf}")).collect()
        }
        None => vec![paths.to_owned()],
    }
}
