import type { ComponentChild } from "preact";
import type { Markdown, MarkdownElement } from "../api/types";
import { Icon } from "./Icon";
import { Cut, Output } from "./Output";

const SAFE_LINK = /^(https?:\/\/|mailto:)/i;
const TAGS = {
  paragraph: "p",
  quote: "blockquote",
  item: "li",
  emphasis: "em",
  strong: "strong",
  strikethrough: "s",
  cell: "td",
} as const;

export function OutsideLink({ href, children }: { href: string; children: ComponentChild }) {
  if (!SAFE_LINK.test(href)) return <>{children}</>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

function draw(element: MarkdownElement): ComponentChild {
  switch (element.type) {
    case "text":
      return element.text;
    case "code":
      return <code>{element.text}</code>;
    case "code_block":
      return <Output text={element.text} />;
    case "break":
      return <br />;
    case "rule":
      return <hr />;
    case "checkbox":
      return element.checked ? (
        <Icon name="check" tone="green" label="Ticked" />
      ) : (
        <Icon name="ring" tone="grey" label="Not ticked" />
      );
    case "heading":
      // Whatever its level in the text, it is under the heading of the card that holds it.
      return (
        <div role="heading" aria-level={3} data-level={element.level}>
          {element.children.map(draw)}
        </div>
      );
    case "list":
      return element.start === null ? (
        <ul>{element.children.map(draw)}</ul>
      ) : (
        <ol start={element.start}>{element.children.map(draw)}</ol>
      );
    case "table":
      return (
        <div class="scroller" tabIndex={0}>
          <table>
            <tbody>{element.children.map(draw)}</tbody>
          </table>
        </div>
      );
    case "row":
      return (
        <tr>
          {element.children.map((cell) =>
            element.header && cell.type === "cell" ? <th>{cell.children.map(draw)}</th> : draw(cell),
          )}
        </tr>
      );
    case "link":
      return <OutsideLink href={element.href}>{element.children.map(draw)}</OutsideLink>;
    default: {
      const Tag = TAGS[element.type];
      return <Tag>{element.children.map(draw)}</Tag>;
    }
  }
}

/** With `keepLines`, for text that was written for a terminal, each line feed stays one. */
export function Prose({ of: markdown, keepLines }: { of: Markdown; keepLines?: boolean }) {
  return (
    <div class={keepLines ? "prose lines" : "prose"}>
      {markdown.elements.map(draw)}
      {markdown.cut && <Cut />}
    </div>
  );
}
