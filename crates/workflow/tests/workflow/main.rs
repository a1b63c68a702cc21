//! A workflow goes in; a checked model or diagnostics come out.

mod across_items;
mod advice;
mod codons;
mod editor;
mod globs;
mod layers;
mod limits;
mod mutation;
mod native;
mod native_errors;
mod project;
mod prompts;
mod rendering;
mod sentinels;
mod syntax;
