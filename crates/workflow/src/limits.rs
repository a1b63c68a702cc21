//! The sizes past which input is refused. Each is far above real use.

/// A workflow, configuration, sentinel or prompt file.
pub const MAX_FILE_BYTES: u64 = 16 << 20;
/// All the files that one prompt, or the global system prompt, is joined from.
pub const MAX_PROMPT_BYTES: usize = 16 << 20;
/// Arrays and objects inside each other.
pub const MAX_NESTING: usize = 64;
/// Values in one file, counting each use of a YAML alias in full.
pub const MAX_VALUES: usize = 1_000_000;
/// Steps as written, loops included.
pub const MAX_STEPS: usize = 10_000;
pub const MAX_ITERATIONS: u32 = 1_000_000;
pub const MAX_ID_BYTES: usize = 1024;
pub const MAX_DECLARED_MODELS: usize = 1000;
/// Entries under the source of one rig copy.
pub const MAX_COPY_ENTRIES: usize = 1_000_000;

pub const MAX_GLOB_BYTES: usize = 4096;
/// Braces or extglob groups inside each other.
pub const MAX_GLOB_NESTING: usize = 16;
/// Patterns that the braces of one glob expand to.
pub const MAX_BRACE_EXPANSIONS: usize = 1024;
/// All of a workflow's globs, with their braces expanded.
pub const MAX_EXPANDED_GLOB_BYTES: usize = 4 << 20;

/// Errors, and also warnings, that are kept. The rest are only counted.
pub const MAX_DIAGNOSTICS_KEPT: usize = 1000;
/// Diagnostics that are rendered. Errors come before warnings in the choice.
pub const MAX_DIAGNOSTICS_SHOWN: usize = 100;

/// What Linux allows for one argument, or one `NAME=value`, of a new process.
pub const MAX_PROCESS_STRING_BYTES: usize = (128 << 10) - 1;
pub const MAX_MODEL_NAME_BYTES: usize = 512;
/// Sentinel files, counted each time that a step uses one.
pub const MAX_SENTINEL_BYTES: usize = 64 << 20;

/// Native steps inside each other, through every `use`. With the next limit, this keeps a workflow
/// within the 128 levels that a journal can be read back with.
pub const MAX_STEP_NESTING: usize = 16;
/// Arrays and objects inside each other in a result's schema, an input or an output.
pub const MAX_DATA_NESTING: usize = 40;
/// Used workflows and their templates and schemas, counted at each use.
pub const MAX_INLINED_BYTES: usize = 64 << 20;
pub const MAX_AGENTS: u32 = 10_000;
pub const MAX_LANES: u32 = 256;
/// Attempts at one task.
pub const MAX_ROUNDS: u32 = 20;

pub const MAX_TEMPLATE_BYTES: usize = 1 << 20;
/// Blocks inside each other, counting each `elif` as one.
pub const MAX_TEMPLATE_BLOCKS: usize = 48;
pub const MAX_TEMPLATE_BRACKETS: usize = 16;
/// Operators, fields and filters that apply to one another's results.
pub const MAX_TEMPLATE_OPERATORS: usize = 200;
