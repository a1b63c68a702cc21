//! Eta templates: `<%= value %>` and `<%~ value %>` print, and `<% code %>` runs.

use serde_json::Value;

use super::call;

const RENDER: &str = "(body, json) => {
    const it = JSON.parse(json);
    it.codon.startTime = new Date(it.codon.startTime);
    it.world.currentTime = new Date(it.world.currentTime);
    return String(new Function('it', body)(it)).toWellFormed();
}";

/// The body of a function of `it`.
pub(crate) struct Template(String);

impl Template {
    pub async fn compile(source: &str) -> Result<Template, String> {
        let body = translate(source)?;
        call("body => (new Function('it', body), '')", body.clone(), String::new()).await?;
        Ok(Template(body))
    }

    /// `it` is JSON, with its times in milliseconds.
    pub async fn render(&self, it: &str) -> Result<String, String> {
        call(RENDER, self.0.clone(), it.to_owned()).await
    }
}

fn translate(source: &str) -> Result<String, String> {
    let mut body = String::from("let __text = '';\n");
    let mut rest = source;
    while let Some((before, opened)) = rest.split_once("<%") {
        let end = tag_end(opened).ok_or_else(|| {
            let line = 1 + source[..source.len() - opened.len()].matches('\n').count();
            format!("the `<%` on line {line} has no `%>`")
        })?;
        let (mut code, after) = (&opened[..end], &opened[end + 2..]);
        let before = match code.as_bytes().first() {
            Some(b'_') => before.trim_end(),
            Some(b'-') => {
                before.strip_suffix("\r\n").or(before.strip_suffix('\n')).unwrap_or(before)
            }
            _ => before,
        };
        print_text(before, &mut body);
        code = code.strip_prefix(['-', '_']).unwrap_or(code);
        rest = match code.ends_with('_') {
            true => after.trim_start(),
            false => after.strip_prefix("\r\n").or(after.strip_prefix('\n')).unwrap_or(after),
        };
        code = code.strip_suffix(['-', '_']).unwrap_or(code).trim();
        body += &match code.strip_prefix(['=', '~']) {
            Some(value) => format!("__text += ({}\n);\n", value.trim_end_matches(';')),
            None => format!("{code}\n"),
        };
    }
    print_text(rest, &mut body);
    Ok(body + "return __text;")
}

/// Nothing is added for no text, so that `<% } %><% else { %>` stays one statement.
fn print_text(text: &str, body: &mut String) {
    if !text.is_empty() {
        *body += &format!("__text += {};\n", Value::from(text));
    }
}

/// Where the `%>` is that is in no string and no block comment.
fn tag_end(code: &str) -> Option<usize> {
    let (bytes, mut at) = (code.as_bytes(), 0);
    loop {
        at += match &bytes[at..] {
            [] => return None,
            [b'%', b'>', ..] => return Some(at),
            [b'/', b'*', ..] => code[at + 2..].find("*/").map_or(1, |end| end + 4),
            [quote @ (b'"' | b'\'' | b'`'), inside @ ..] => 1 + string_length(*quote, inside),
            _ => 1,
        };
    }
}

/// With the closing quote. Zero if there is none, as for a quote in a regular expression.
fn string_length(quote: u8, inside: &[u8]) -> usize {
    let mut at = 0;
    loop {
        at += match inside.get(at) {
            Some(&byte) if byte == quote => return at + 1,
            Some(b'\n') if quote != b'`' => return 0,
            None => return 0,
            Some(b'\\') => 2,
            Some(_) => 1,
        };
    }
}
