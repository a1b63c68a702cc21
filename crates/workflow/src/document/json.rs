//! JSON with comments and trailing commas, and no other liberties.

use jsonc_parser::common::Ranged;
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, Scanner, ScannerOptions, ast, parse_to_ast};

use super::{Entry, Node, SyntaxError, Value};
use crate::limits::{MAX_NESTING, MAX_VALUES};

const OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) fn parse(text: &str) -> Result<Node, SyntaxError> {
    screen(text)?;
    match parse_to_ast(text, &CollectOptions::default(), &OPTIONS).map_err(explain)?.value {
        Some(value) => Ok(node(value)),
        None => Ok(Node { span: 0..0, value: Value::Null }),
    }
}

/// Enforces the limits before a tree is built. Scanning errors are left for the parser to meet.
fn screen(text: &str) -> Result<(), SyntaxError> {
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let (mut depth, mut values) = (0_usize, 0_usize);
    while let Ok(Some(token)) = scanner.scan() {
        let span = scanner.token_start()..scanner.token_end();
        match token {
            Token::OpenBrace | Token::OpenBracket => (depth, values) = (depth + 1, values + 1),
            Token::CloseBrace | Token::CloseBracket => depth = depth.saturating_sub(1),
            // The string before a colon was a key.
            Token::Colon => values = values.saturating_sub(1),
            // The parser lets these through, and a lost quote would then be blamed on a later line.
            Token::String(_) if text.get(span.clone()).is_some_and(|raw| raw.contains('\n')) => {
                let message = "this string is not closed on its line".to_owned();
                let fix = "add the closing `\"`, and write a line break as `\\n`";
                return Err(SyntaxError { span, message, fix });
            }
            Token::Comma | Token::CommentLine(_) | Token::CommentBlock(_) => {}
            _ => values += 1,
        }
        if depth > MAX_NESTING {
            return Err(SyntaxError::too_deep(span));
        }
        if values > MAX_VALUES {
            return Err(SyntaxError::too_many_values(span));
        }
    }
    Ok(())
}

fn explain(error: ParseError) -> SyntaxError {
    use ParseErrorKind as Kind;
    let fix = match error.kind() {
        Kind::ExpectedComma => "add a `,` here",
        Kind::UnexpectedComma => "remove the `,`, or put a value before it",
        Kind::ExpectedColonAfterObjectKey | Kind::ExpectedObjectValue => "write `\"key\": value`",
        Kind::ExpectedStringObjectProperty
        | Kind::SingleQuotedStringsNotAllowed
        | Kind::UnexpectedWord => "put keys and text in straight double quotes",
        Kind::String(_) => "close the string with `\"`, and write a backslash as `\\\\`",
        Kind::UnterminatedArray => "add the closing `]`",
        Kind::UnterminatedObject => "add the closing `}`",
        Kind::UnterminatedCommentBlock => "add the closing `*/`",
        Kind::MultipleRootJsonValues => "remove this, or the bracket that closed too early",
        Kind::BareDecimalPointNumbersNotAllowed
        | Kind::ExpectedDigit
        | Kind::ExpectedDigitFollowingNegativeSign
        | Kind::ExpectedPlusMinusOrDigitInNumberLiteral
        | Kind::HexadecimalNumbersNotAllowed
        | Kind::NonFiniteNumbersNotAllowed
        | Kind::UnaryPlusNumbersNotAllowed => "write a plain decimal number, such as `0.5`",
        _ => "check the quotes, commas and brackets just before this",
    };
    let message = format!("not valid JSON: {}", error.kind().to_string().to_lowercase());
    SyntaxError { span: error.range().start..error.range().end, message, fix }
}

fn node(value: ast::Value) -> Node {
    let span = value.start()..value.end();
    let value = match value {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::BooleanLit(flag) => Value::Bool(flag.value),
        ast::Value::NumberLit(number) => Value::Number(number.value.parse().unwrap_or(f64::NAN)),
        ast::Value::StringLit(text) => Value::Text(text.value.into_owned()),
        ast::Value::Array(array) => Value::Array(array.elements.into_iter().map(node).collect()),
        ast::Value::Object(object) => {
            let entry = |property: ast::ObjectProp| Entry {
                key_span: property.name.start()..property.name.end(),
                key: property.name.into_string(),
                node: node(property.value),
            };
            Value::Object(object.properties.into_iter().map(entry).collect())
        }
    };
    Node { span, value }
}
