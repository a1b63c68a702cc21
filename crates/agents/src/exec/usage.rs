//! The file that a program appends its spend to, one JSON increment a line.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::mem;
use std::path::PathBuf;

use lanework_models::Price;
use lanework_types::{Spend, Tokens, Usd};
use serde_json::{Map, Value};

use crate::spend::model_call;
use crate::{Report, bounds, files};

const LINE_BYTES: usize = 64 * 1024;
const NOTICES: usize = 10;

pub struct Usage {
    path: PathBuf,
    price: Option<Price>,
    offset: u64,
    /// A line whose end has not been written yet.
    unfinished: Vec<u8>,
    lines: usize,
    notices: usize,
    total: Option<Spend>,
}

impl Usage {
    pub fn new(path: PathBuf, price: Option<Price>) -> Usage {
        Usage { path, price, offset: 0, unfinished: Vec::new(), lines: 0, notices: 0, total: None }
    }

    /// A program that reported nothing has not shown that it was free.
    pub fn spend(&self) -> Spend {
        self.total.unwrap_or(Spend { unknown: true, ..Spend::default() })
    }

    /// Takes in the lines finished since the last read, and returns whether there were any.
    pub fn read(&mut self, reports: &mut Vec<Report>) -> bool {
        let (lines, total) = (self.lines, self.total);
        if let Err(cause) = self.read_lines(reports) {
            self.complain(&format!("cannot read $LANEWORK_USAGE: {cause}"), reports);
        }
        reports.extend(self.total.filter(|_| self.total != total).map(Report::Spent));
        self.lines > lines
    }

    /// Once the program is gone, a last line needs no newline.
    pub fn finish(&mut self, reports: &mut Vec<Report>) {
        self.read(reports);
        let total = self.total;
        self.end_line(reports);
        reports.extend(self.total.filter(|_| self.total != total).map(Report::Spent));
    }

    fn read_lines(&mut self, reports: &mut Vec<Report>) -> io::Result<()> {
        let mut file = files::open_regular(&self.path)?;
        let length = file.metadata()?.len();
        if length < self.offset {
            self.complain("$LANEWORK_USAGE was overwritten; append to it, with `>>`", reports);
            (self.offset, self.unfinished) = (0, Vec::new());
        }
        file.seek(SeekFrom::Start(self.offset))?;
        let mut reader = BufReader::new(file.take(length - self.offset));
        loop {
            let buffer = reader.fill_buf()?;
            let Some(piece) = buffer.split_inclusive(|&byte| byte == b'\n').next() else {
                return Ok(());
            };
            if self.unfinished.len() <= LINE_BYTES {
                self.unfinished.extend_from_slice(piece);
            }
            let (count, is_whole) = (piece.len(), piece.ends_with(b"\n"));
            reader.consume(count);
            self.offset += count as u64;
            if is_whole {
                self.end_line(reports);
            }
        }
    }

    fn end_line(&mut self, reports: &mut Vec<Report>) {
        let line = mem::take(&mut self.unfinished);
        self.lines += 1;
        if line.trim_ascii().is_empty() {
            return;
        }
        match increment(&line, self.price.as_ref()) {
            Ok(spend) => *self.total.get_or_insert_default() += spend,
            Err(problem) => {
                let text = format!(
                    "line {} of $LANEWORK_USAGE was not counted: {problem}; write lines such as \
                     {{\"cost_usd\": 0.05}}",
                    self.lines
                );
                self.complain(&text, reports);
            }
        }
    }

    fn complain(&mut self, text: &str, reports: &mut Vec<Report>) {
        if self.notices < NOTICES {
            self.notices += 1;
            reports.push(bounds::notice(text));
        }
    }
}

fn increment(line: &[u8], price: Option<&Price>) -> Result<Spend, String> {
    if line.contains(&0) {
        return Err("it holds a NUL, as UTF-16 does, and must be UTF-8".into());
    }
    // Only numbers are read, so a bad byte in some other field must not cost the line.
    let line = String::from_utf8_lossy(line);
    let fields: Map<String, Value> = serde_json::from_str(line.trim_start_matches('\u{feff}'))
        .map_err(|_| "it is not a JSON object")?;
    let field = |name| fields.get(name).filter(|value| !value.is_null());
    let mut has_counts = false;
    let mut count = |name| {
        let Some(value) = field(name) else { return Ok(0) };
        has_counts = true;
        value.as_u64().ok_or(format!("`{name}` is not a whole number of 0 or more"))
    };
    let tokens = Tokens {
        input: count("input_tokens")?,
        output: count("output_tokens")?,
        cache_read: count("cache_read_tokens")?,
        cache_write: count("cache_write_tokens")?,
    };
    let usd = match field("cost_usd").map(Value::as_f64) {
        Some(Some(cost)) if cost >= 0.0 => Some(Usd::new(cost)),
        Some(_) => return Err("`cost_usd` is not a number of 0 or more".into()),
        None if has_counts => price.map(|price| price.of(tokens)),
        None => return Err("it has neither `cost_usd` nor a token count".into()),
    };
    Ok(model_call(usd, tokens))
}

#[cfg(test)]
mod tests {
    use lanework_testkit::{PUNCTUATION, for_each_mutant};

    use super::*;

    #[test]
    fn a_line_counts_with_a_mark_or_a_stray_byte_and_utf16_is_named() {
        let saved = b"\xef\xbb\xbf{\"cost_usd\": 0.25, \"note\": \"caf\xe9\"}\r\n";
        assert_eq!(increment(saved, None).unwrap().usd, Usd::new(0.25));
        assert!(increment(b"\xff\xfe{\0}\0\n", None).unwrap_err().contains("UTF-16"));
    }

    #[test]
    fn a_mangled_line_is_counted_or_noticed() {
        const LINE: &str = r#"{"cost_usd": 0.25, "input_tokens": 30, "output_tokens": 4, "é": 1}"#;
        for_each_mutant(1000, PUNCTUATION, |mutator| {
            let (mut usage, mut reports) = (Usage::new(PathBuf::new(), None), Vec::new());
            usage.unfinished = mutator.bytes(LINE);
            let is_blank = usage.unfinished.trim_ascii().is_empty();
            usage.end_line(&mut reports);
            assert_eq!(usize::from(usage.total.is_some()) + reports.len(), usize::from(!is_blank));
            usage.total.is_some()
        });
    }
}
