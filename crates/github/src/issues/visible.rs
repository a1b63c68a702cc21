//! What a person reading an issue on GitHub can see of its Markdown.

use std::mem;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};
use regex::Captures;

const SYNTAX: Options = Options::ENABLE_TABLES.union(Options::ENABLE_FOOTNOTES);

/// A part of the source, and what takes its place.
type Cut = (Range<usize>, String);

/// `text` without the characters that take no room.
pub fn characters(text: &str) -> String {
    let unseen = pattern!(r"[\p{Default_Ignorable_Code_Point}\p{Cf}\p{Cc}--\n\t]");
    unseen.replace_all(text, "").into_owned()
}

/// `source` without comments, tags, link titles and definitions, the alternative text of images,
/// uncited footnotes, surplus table cells and invisible characters. Code and addresses stay.
pub fn markdown(source: &str) -> String {
    let source = source.replace("\r\n", "\n").replace('\r', "\n");
    let mut cuts = cuts(&source);
    cuts.sort_by_key(|(range, _)| (range.start, usize::MAX - range.end));
    let (mut shown, mut at) = (String::new(), 0);
    for (range, instead) in cuts {
        if range.start >= at {
            shown += &source[at..range.start];
            shown += &instead;
        }
        at = at.max(range.end);
    }
    // These go last, since the source would parse differently without them.
    characters(&(shown + &source[at..])).trim_start_matches('\n').trim_end().to_owned()
}

fn cuts(source: &str) -> Vec<Cut> {
    let mut cuts = Vec::new();
    let mut is_drawn = vec![false; source.len()];
    let (mut links, mut cited, mut notes) = (Vec::new(), Vec::new(), Vec::new());
    let mut block = String::new();
    let mut previous_end = 0;
    for (event, range) in Parser::new_ext(source, SYNTAX).into_offset_iter() {
        let is_container =
            matches!(event, Event::Start(Tag::BlockQuote(_) | Tag::List(_) | Tag::Item));
        if !is_container && !matches!(event, Event::End(_)) {
            is_drawn[range.clone()].fill(true);
        }
        let end = if matches!(event, Event::Start(_)) { range.start + 1 } else { range.end };
        match event {
            // The events lack the `>` that starts each line of a quotation, which would end a tag.
            Event::InlineHtml(markup) => cuts.push(html(&markup, range, source.len())),
            Event::Html(line) => block += &line,
            Event::End(TagEnd::HtmlBlock) => {
                cuts.push(html(&mem::take(&mut block), range, source.len()));
            }
            Event::FootnoteReference(name) => cited.push(name.to_lowercase()),
            Event::Start(Tag::FootnoteDefinition(name)) => notes.push((name.to_lowercase(), range)),
            Event::Start(Tag::Image { dest_url, .. }) => {
                cuts.push((range, format!("![]({})", address(&dest_url))));
            }
            Event::Start(Tag::Link { link_type, dest_url, .. }) => {
                links.push((link_type, dest_url))
            }
            Event::End(TagEnd::Link) => match links.pop() {
                None | Some((LinkType::Autolink | LinkType::Email, _)) => {}
                // With no text, there is nothing to see or to click.
                Some(_) if previous_end == range.start + 1 => cuts.push((range, String::new())),
                Some((_, url)) => {
                    let collapsed = if source[range.end..].starts_with("[]") { 2 } else { 0 };
                    cuts.push((
                        previous_end..range.end + collapsed,
                        format!("]({})", address(&url)),
                    ));
                }
            },
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                let opening =
                    pattern!(r"^\s*(?:`+|~+) *[\w+#-]{0,20}(.*)").captures(&source[range.clone()]);
                if let Some(rest) = opening.and_then(|opening| opening.get(1)) {
                    cuts.push((
                        range.start + rest.start()..range.start + rest.end(),
                        String::new(),
                    ));
                }
            }
            Event::End(TagEnd::TableRow) => {
                let surplus = source.get(previous_end..range.end).unwrap_or_default().trim_end();
                if surplus.len() > 1 {
                    cuts.push((previous_end..previous_end + surplus.len(), "|".to_owned()));
                }
            }
            // An invisible character may be written as an entity.
            Event::Text(text) if characters(&text).is_empty() => cuts.push((range, String::new())),
            _ => {}
        }
        previous_end = end;
    }
    let uncited = notes.into_iter().filter(|(name, _)| !cited.contains(name));
    cuts.extend(uncited.map(|(_, range)| (range, String::new())));
    cuts.extend(definitions(source, &is_drawn));
    cuts
}

/// A line of which nothing is drawn is a link's definition, often used as a comment.
fn definitions(source: &str, is_drawn: &[bool]) -> Vec<Cut> {
    let (mut cuts, mut start) = (Vec::new(), 0);
    for line in source.split_inclusive('\n') {
        let range = start..start + line.len();
        start = range.end;
        if !is_drawn[range.clone()].contains(&true) && line.contains(|c| !"> \t\n".contains(c)) {
            cuts.push((range, String::new()));
        }
    }
    cuts
}

/// Leaves the text between the tags, and the addresses of images.
fn html(text: &str, range: Range<usize>, page_end: usize) -> Cut {
    let markup = pattern!(
        r#"(?sx) <!--(?:-?>|.*?-->) | (?<open_comment><!--.*)
            | <[A-Za-z](?:[^>=]|=\s*(?:"[^"]*"|'[^']*'|[^\s"'>]))*> | <[!?/][^>]*>
            | (?<open_tag><[A-Za-z!?/].*)"#
    );
    let mut end = range.end;
    let shown = markup.replace_all(text, |found: &Captures| {
        // What is never closed swallows the rest of the page.
        if found.name("open_comment").or(found.name("open_tag")).is_some() {
            end = page_end;
        }
        let image = pattern!(r#"(?is)^<img\b.*?\ssrc\s*=\s*["']?([^\s"'>]+)"#).captures(&found[0]);
        image.map(|image| format!("![]({})", &image[1])).unwrap_or_default()
    });
    let shown =
        pattern!(r"&#(?:[xX]([0-9A-Fa-f]+)|([0-9]+));?").replace_all(&shown, |found: &Captures| {
            let (_, [digits]) = found.extract();
            let code = u32::from_str_radix(digits, if found.get(1).is_some() { 16 } else { 10 });
            code.ok().and_then(char::from_u32).map(String::from).unwrap_or_default()
        });
    (range.start..end, shown.into_owned())
}

/// An address with spaces is prose in hiding.
fn address(url: &str) -> &str {
    url.split_whitespace().next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PIECES: &[&str] = &[
        "\n", "\n\n", " ", "\t", "    ", "> ", "- ", "# ", "é", "*", "`", "```", "\\", "|",
        "\n-|-\n", "[", "]", "![", "](/u)", "](/u '", "')", "[]", "[é]", "[é]: /u", "[^é]",
        "[^é]: ", "<b>", "<b a='", "'>", "<div>", "<!--", "-->", "<a:b>", "&#8203;", "\u{200b}",
        "\r",
    ];

    #[test]
    fn a_word_survives_any_markup_only_if_it_is_drawn() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut pieces: Vec<_> =
                (0..random.usize(1..14)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
            pieces.insert(random.usize(..=pieces.len()), "1 word");
            let source = pieces.concat();
            let as_parsed = source.replace("\r\n", "\n").replace('\r', "\n");
            // Which text an HTML block draws is for the tests with examples.
            let is_drawn = Parser::new_ext(&as_parsed, SYNTAX).any(|event| match event {
                Event::Text(text) | Event::Code(text) | Event::Html(text) => text.contains("word"),
                Event::FootnoteReference(name) => name.contains("word"),
                _ => false,
            });
            let shown = markdown(&source);
            assert!(is_drawn || !shown.contains("word"), "{source:?} gave {shown:?}");
        }
    }
}
