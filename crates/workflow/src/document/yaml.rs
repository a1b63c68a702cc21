//! One YAML document, with the core schema's scalars and with aliases expanded.

use std::collections::HashMap;
use std::ops::Range;

use lanework_types::lookalike::{NO_BREAK_SPACE, misplaced_space};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, ScanError, StrInput};

use super::{Entry, Node, SyntaxError, Value};
use crate::limits::{MAX_FILE_BYTES, MAX_NESTING, MAX_VALUES};

pub(super) fn parse(text: &str) -> Result<Node, SyntaxError> {
    let mut builder = Builder {
        text,
        parser: Parser::new_from_str(text),
        anchors: HashMap::new(),
        size: Size::default(),
    };
    let root = builder.node(0)?;
    match builder.next()? {
        Some((_, span)) => Err(SyntaxError {
            span,
            message: "the file holds a second YAML document".to_owned(),
            fix: "remove the `---` before this",
        }),
        None => Ok(root.unwrap_or(Node { span: 0..0, value: Value::Null })),
    }
}

struct Builder<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    /// Everything built so far, every copy included.
    size: Size,
}

#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    bytes: usize,
}

impl<'a> Builder<'a> {
    /// The next event that starts or ends a value.
    fn next(&mut self) -> Result<Option<(Event<'a>, Range<usize>)>, SyntaxError> {
        let explain = |error| explain(&error, self.text);
        while let Some((event, span)) = self.parser.next().transpose().map_err(explain)? {
            if matches!(
                event,
                Event::Scalar { .. }
                    | Event::Alias { .. }
                    | Event::SequenceStart { .. }
                    | Event::SequenceEnd { .. }
                    | Event::MappingStart { .. }
                    | Event::MappingEnd { .. }
            ) {
                return Ok(Some((event, span.byte_range().unwrap_or_default())));
            }
        }
        Ok(None)
    }

    /// The next value, or `None` at the end of its collection.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, SyntaxError> {
        let Some((event, span)) = self.next()? else { return Ok(None) };
        let fail = |message: &str, fix| {
            Err(SyntaxError { span: span.clone(), message: message.to_owned(), fix })
        };
        let (value, anchor) = match event {
            Event::Scalar { tag: Some(_), .. }
            | Event::SequenceStart { tag: Some(_), .. }
            | Event::MappingStart { tag: Some(_), .. } => {
                return fail("YAML tags are not supported", "remove the tag, or quote the text");
            }
            Event::Alias { anchor_id, .. } => {
                let Some(node) = self.anchors.get(&anchor_id) else {
                    return fail("this alias is inside its own anchor", "write the value out");
                };
                self.size.add_copy(node, depth, &span)?;
                return Ok(Some(Node { span, value: node.value.clone() }));
            }
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, anchor_id, .. } => {
                (plain_scalar(&value), anchor_id)
            }
            Event::Scalar { value, anchor_id, .. } => (Value::Text(value.into_owned()), anchor_id),
            Event::SequenceStart { .. } | Event::MappingStart { .. } if depth == MAX_NESTING => {
                return Err(SyntaxError::too_deep(span));
            }
            Event::SequenceStart { anchor_id, .. } => (self.array(depth + 1)?, anchor_id),
            Event::MappingStart { anchor_id, .. } => (self.object(depth + 1)?, anchor_id),
            _ => return Ok(None),
        };
        self.size.add(0, &span)?;
        let node = Node { span, value };
        if anchor != 0 {
            self.size.add_copy(&node, depth, &node.span)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(Some(node))
    }

    fn array(&mut self, depth: usize) -> Result<Value, SyntaxError> {
        let items = std::iter::from_fn(|| self.node(depth).transpose());
        items.collect::<Result<_, _>>().map(Value::Array)
    }

    fn object(&mut self, depth: usize) -> Result<Value, SyntaxError> {
        let mut entries = Vec::new();
        while let Some(Node { span: key_span, value: key }) = self.node(depth)? {
            if let Value::Object(_) = key {
                let message = "YAML reads `{{` at the start of a value as two objects".to_owned();
                return Err(SyntaxError {
                    span: key_span,
                    message,
                    fix: "put the value in quotes",
                });
            }
            let Value::Text(key) = key else {
                let message = "a key must be text".to_owned();
                return Err(SyntaxError { span: key_span, message, fix: "put the key in quotes" });
            };
            // YAML takes a non-breaking space for a letter, so one that indents joins the key.
            let written = self.text.get(key_span.clone()).unwrap_or_default();
            if let Some(at) = misplaced_space(written) {
                return Err(non_breaking_space(key_span.start + at));
            }
            let Some(node) = self.node(depth)? else { break };
            entries.push(Entry { key, key_span, node });
        }
        Ok(Value::Object(entries))
    }
}

impl Size {
    fn add(&mut self, bytes: usize, span: &Range<usize>) -> Result<(), SyntaxError> {
        *self = Size { values: self.values + 1, bytes: self.bytes + bytes };
        if self.values > MAX_VALUES {
            return Err(SyntaxError::too_many_values(span.clone()));
        }
        if self.bytes as u64 > MAX_FILE_BYTES {
            let message = format!("aliases expand to more than {} MiB", MAX_FILE_BYTES >> 20);
            return Err(SyntaxError { span: span.clone(), message, fix: "use fewer aliases" });
        }
        Ok(())
    }

    /// Counts a copy of `node` at `depth` before it is made.
    fn add_copy(
        &mut self,
        node: &Node,
        depth: usize,
        at: &Range<usize>,
    ) -> Result<(), SyntaxError> {
        match &node.value {
            Value::Array(_) | Value::Object(_) if depth == MAX_NESTING => {
                Err(SyntaxError::too_deep(at.clone()))
            }
            Value::Array(items) => {
                self.add(0, at)?;
                items.iter().try_for_each(|item| self.add_copy(item, depth + 1, at))
            }
            Value::Object(entries) => {
                self.add(entries.iter().map(|entry| entry.key.len()).sum(), at)?;
                entries.iter().try_for_each(|entry| self.add_copy(&entry.node, depth + 1, at))
            }
            Value::Text(text) => self.add(text.len(), at),
            _ => self.add(0, at),
        }
    }
}

fn plain_scalar(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => Value::Bool(true),
        "false" | "False" | "FALSE" => Value::Bool(false),
        // Rust would also read `inf` and `nan` as numbers.
        _ => match text.parse() {
            Ok(number) if text.contains(|c: char| c.is_ascii_digit()) => Value::Number(number),
            _ => Value::Text(text.to_owned()),
        },
    }
}

fn explain(error: &ScanError, text: &str) -> SyntaxError {
    let at = error.marker().byte_offset().unwrap_or_default();
    // A tab after a plain value is reported where the value starts.
    let blames_tab = error.info().ends_with("found a tab");
    let tab = text.get(at..).filter(|_| blames_tab).and_then(|rest| {
        rest.match_indices('\n').find(|(end, _)| starts_with_tab(&rest[end + 1..]))
    });
    pasted_cause(text, tab.map_or(at, |(end, _)| at + end + 1)).unwrap_or_else(|| SyntaxError {
        span: at..at,
        message: format!("not valid YAML: {}", lanework_types::text::excerpt(&error.info(), 200)),
        fix: "check the indentation, quotes and brackets here",
    })
}

/// What pasting often brings along, if that explains why parsing failed at `at`.
fn pasted_cause(text: &str, at: usize) -> Option<SyntaxError> {
    let mut end = 0;
    let lines = text.split_inclusive('\n').map(|line| {
        end += line.len();
        (end - line.len(), line)
    });
    let (mut before, mut last) = ((0, ""), (0, ""));
    for (start, line) in lines.take_while(|(start, _)| *start <= at) {
        if line.starts_with("```") {
            let message = "not valid YAML: this is a Markdown code fence".to_owned();
            let fix = "keep only what is between the fences";
            return Some(SyntaxError { span: start..start + 3, message, fix });
        }
        if !line.trim().is_empty() {
            (before, last) = (last, (start, line));
        }
    }
    let (start, line) = last;
    if starts_with_tab(line) {
        let at = start + line.find('\t')?;
        let message = "not valid YAML: this line is indented with a tab".to_owned();
        return Some(SyntaxError { span: at..at + 1, message, fix: "indent with spaces" });
    }
    // The parser may only notice on the next line.
    let mut suspects = [before, last].into_iter();
    suspects.find_map(|(start, line)| Some(start + misplaced_space(line)?)).map(non_breaking_space)
}

fn starts_with_tab(line: &str) -> bool {
    line.trim_start_matches(' ').starts_with('\t')
}

fn non_breaking_space(at: usize) -> SyntaxError {
    SyntaxError {
        span: at..at + NO_BREAK_SPACE.len_utf8(),
        message: "not valid YAML: this is a non-breaking space (U+00A0)".to_owned(),
        fix: "replace each one with an ordinary space",
    }
}
