//! A workflow goes in; a checked model or diagnostics come out.

mod across_items;
mod advice;
mod codons;
mod crew;
mod editor;
mod globs;
mod implement;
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
mod tasks;
mod team;
