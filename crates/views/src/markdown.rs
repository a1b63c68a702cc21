//! Markdown as a tree that a face can draw without ever reading text as markup.

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag};

use crate::{Element, Excerpt, Markdown};

/// Deeper elements give their content to the one that holds them.
const MAX_DEPTH: usize = 12;
/// The text of any more goes in one plain block.
const MAX_ELEMENTS: usize = 20_000;
/// A reference can repeat an address any number of times.
const MAX_ADDRESS_BYTES: usize = 2_000;

impl Markdown {
    /// Parses the first `max_chars` characters of `text`.
    pub fn parse(text: &str, max_chars: usize) -> Markdown {
        Markdown::of(Excerpt::head(text, max_chars))
    }

    pub(crate) fn of(Excerpt { text, cut }: Excerpt) -> Markdown {
        Markdown { elements: elements(&text), source: text, cut }
    }
}

fn elements(source: &str) -> Vec<Element> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut tree = Tree::default();
    for (count, (event, range)) in Parser::new_ext(source, options).into_offset_iter().enumerate() {
        match event {
            Event::End(_) => tree.close(),
            _ if count >= MAX_ELEMENTS => {
                let rest =
                    Element::CodeBlock { language: None, text: source[range.start..].into() };
                return tree.finish().into_iter().chain([rest]).collect();
            }
            Event::Start(_) if tree.open.len() >= MAX_DEPTH => tree.too_deep += 1,
            Event::Start(tag) => tree.open.push((tag, Vec::new())),
            Event::Code(text) => tree.add(Element::Code { text: text.into_string() }),
            Event::SoftBreak => tree.add(Element::Text { text: "\n".into() }),
            Event::HardBreak => tree.add(Element::Break),
            Event::Rule => tree.add(Element::Rule),
            Event::TaskListMarker(checked) => tree.add(Element::Checkbox { checked }),
            Event::Text(text)
            | Event::Html(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => {
                tree.add(Element::Text { text: text.into_string() })
            }
        }
    }
    tree.finish()
}

#[derive(Default)]
struct Tree<'a> {
    top: Vec<Element>,
    open: Vec<(Tag<'a>, Vec<Element>)>,
    too_deep: usize,
}

impl Tree<'_> {
    fn add(&mut self, element: Element) {
        let siblings = self.open.last_mut().map_or(&mut self.top, |(_, children)| children);
        match (siblings.last_mut(), element) {
            (Some(Element::Text { text }), Element::Text { text: more }) => text.push_str(&more),
            (_, element) => siblings.push(element),
        }
    }

    fn close(&mut self) {
        if self.too_deep > 0 {
            self.too_deep -= 1;
            return;
        }
        let Some((tag, children)) = self.open.pop() else { return };
        let element = match tag {
            Tag::Paragraph | Tag::HtmlBlock => Element::Paragraph { children },
            Tag::Heading { level, .. } => Element::Heading { level: level as u8, children },
            Tag::BlockQuote(_) => Element::Quote { children },
            Tag::CodeBlock(kind) => code_block(&kind, children),
            Tag::List(start) => Element::List { start, children },
            Tag::Item => Element::Item { children },
            Tag::Table(_) => Element::Table { children },
            Tag::TableHead => Element::Row { header: true, children },
            Tag::TableRow => Element::Row { header: false, children },
            Tag::TableCell => Element::Cell { children },
            Tag::Emphasis => Element::Emphasis { children },
            Tag::Strong => Element::Strong { children },
            Tag::Strikethrough => Element::Strikethrough { children },
            Tag::Link { link_type: LinkType::Email, dest_url, .. } => {
                Element::Link { href: format!("mailto:{dest_url}"), children }
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } if is_safe(&dest_url) => {
                let href = dest_url.into_string();
                let bare = || vec![Element::Text { text: href.clone() }];
                Element::Link {
                    children: if children.is_empty() { bare() } else { children },
                    href,
                }
            }
            _ => return children.into_iter().for_each(|child| self.add(child)),
        };
        self.add(element);
    }

    fn finish(mut self) -> Vec<Element> {
        while !self.open.is_empty() {
            self.close();
        }
        self.top
    }
}

fn code_block(kind: &CodeBlockKind, children: Vec<Element>) -> Element {
    let language = match kind {
        CodeBlockKind::Fenced(info) => info.split_whitespace().next().map(str::to_owned),
        CodeBlockKind::Indented => None,
    };
    let text = |child| if let Element::Text { text } = child { Some(text) } else { None };
    Element::CodeBlock { language, text: children.into_iter().filter_map(text).collect() }
}

fn is_safe(address: &str) -> bool {
    ["http://", "https://", "mailto:"].iter().any(|scheme| address.starts_with(scheme))
        && address.len() <= MAX_ADDRESS_BYTES
        && !address.chars().any(char::is_control)
}

#[cfg(test)]
mod tests {
    use lanework_testkit::{PUNCTUATION, for_each_mutant};
    use serde_json::{Value, json};

    use super::*;

    fn tree(source: &str) -> Value {
        json!(Markdown::parse(source, 1_000_000).elements)
    }

    fn depth(value: &Value) -> usize {
        let inner = value.as_array().into_iter().flatten().map(|it| 1 + depth(&it["children"]));
        inner.max().unwrap_or(0)
    }

    #[test]
    fn html_is_text_and_only_plain_addresses_are_links() {
        let text = |text| json!({"type": "text", "text": text});
        let link = |href, words| json!({"type": "link", "href": href, "children": [text(words)]});
        assert_eq!(tree("<script>x</script>")[0]["children"], json!([text("<script>x</script>")]));
        assert_eq!(
            tree(
                "<b>a</b> [b](javascript:x) [c](//d) ![e](f.png)[g](https://h)![i](http://j)<k@l.m>"
            )[0]["children"],
            json!([
                text("<b>a</b> b c e"),
                link("https://h", "g"),
                link("http://j", "i"),
                link("mailto:k@l.m", "k@l.m")
            ])
        );
    }

    #[test]
    fn depth_and_size_are_bounded_and_no_words_are_lost() {
        let deep = tree(&format!("{}bottom", "> ".repeat(5_000)));
        assert_eq!(depth(&deep), MAX_DEPTH + 1);
        assert!(deep.to_string().contains("bottom"));
        let wide = tree(&format!("{}last", "a\n\n".repeat(50_000)));
        let wide = wide.as_array().unwrap();
        assert!(wide.len() < MAX_ELEMENTS);
        assert!(wide.last().unwrap()["text"].as_str().unwrap().ends_with("last"));
        assert!(Markdown::parse("é日本", 2).cut);
    }

    fn addresses(value: &Value) -> Vec<&str> {
        let elements = value.as_array().into_iter().flatten();
        elements
            .flat_map(|it| it["href"].as_str().into_iter().chain(addresses(&it["children"])))
            .collect()
    }

    #[test]
    fn mangled_text_gives_a_bounded_tree_with_only_plain_addresses() {
        const TEXT: &str = "# é\n\n> - [x] **a** [b](https://c) [d](javascript:e)\n\n\
                            | f |\n|---|\n| `g` |\n\n```sh\nh\n```\n";
        for_each_mutant(500, PUNCTUATION, |mutator| {
            let text = mutator.text(TEXT);
            let parsed = tree(&text);
            assert!(depth(&parsed) <= MAX_DEPTH + 2, "{text:?}");
            let links = addresses(&parsed);
            assert!(links.iter().all(|address| is_safe(address)), "{text:?}");
            !links.is_empty()
        });
    }
}
