//! Refuses what would nest too deeply, before MiniJinja recurses into it.
//!
//! Its parser limits brackets and blocks loosely, and chains of operators or `elif` not at all.

use std::ops::Range;

use minijinja::machinery::{Token, tokenize};

use crate::limits::{MAX_TEMPLATE_BLOCKS, MAX_TEMPLATE_BRACKETS, MAX_TEMPLATE_OPERATORS};

/// What lies between one pair of brackets.
#[derive(Clone, Copy, Default)]
struct Level {
    /// Since the last comma, as is `inner`.
    operators: usize,
    inner: usize,
    deepest: usize,
}

/// Where `source` first goes too deep. Other faults are left for the parser to meet.
pub(super) fn excess(source: &str, is_expression: bool) -> Option<Range<usize>> {
    let tokens = tokenize(source, is_expression, super::ENVIRONMENT.syntax().clone());
    let (mut level, mut outer) = (Level::default(), Vec::<Level>::new());
    // The depth of blocks outside each open one.
    let (mut blocks, mut opened_at) = (0, Vec::new());
    let (mut starts_tag, mut in_set) = (false, false);
    for (token, span) in tokens.map_while(Result::ok) {
        match token {
            Token::Ident(word) if starts_tag => match word {
                "elif" => blocks += 1,
                "else" | "do" | "break" | "continue" => {}
                _ if word.starts_with("end") => blocks = opened_at.pop().unwrap_or(0),
                _ => {
                    opened_at.push(blocks);
                    (blocks, in_set) = (blocks + 1, word == "set");
                }
            },
            Token::Assign if in_set && outer.is_empty() => {
                (blocks, in_set) = (opened_at.pop().unwrap_or(0), false);
            }
            Token::VariableEnd | Token::BlockEnd => (level, in_set) = (Level::default(), false),
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => {
                outer.push(std::mem::take(&mut level));
            }
            Token::ParenClose | Token::BracketClose | Token::BraceClose => {
                let inner = level.deepest;
                level = outer.pop().unwrap_or_default();
                (level.operators, level.inner) = (level.operators + 1, level.inner.max(inner));
            }
            Token::Comma => (level.operators, level.inner) = (0, 0),
            Token::Ident("not" | "and" | "or" | "if" | "is" | "in") => level.operators += 1,
            Token::Ident(_) | Token::TemplateData(_) | Token::Str(_) | Token::String(_) => {}
            _ => level.operators += 1,
        }
        starts_tag = matches!(token, Token::BlockStart);
        level.deepest = level.deepest.max(level.operators + level.inner);
        let pending: usize = outer.iter().map(|level| level.operators).sum();
        if blocks > MAX_TEMPLATE_BLOCKS
            || outer.len() > MAX_TEMPLATE_BRACKETS
            || pending + level.deepest > MAX_TEMPLATE_OPERATORS
        {
            return Some(super::scan::range(span));
        }
    }
    None
}
