import type { ComponentChild } from "preact";
import type { Excerpt } from "../api/types";

export const Cut = () => <p class="small muted">This is only a part: the whole was too long.</p>;

/** Text exactly as it was written. It takes focus so that the keyboard can scroll it. */
export function Output({ text, cut }: { text: string; cut?: boolean }) {
  return (
    <>
      <pre class="output" tabIndex={0}>
        {text.trimEnd()}
      </pre>
      {cut && <Cut />}
    </>
  );
}

function drawValue(value: unknown): ComponentChild {
  if (typeof value === "string") return <span class="lines">{value}</span>;
  if (typeof value !== "object" || value === null || Object.keys(value).length === 0) {
    return <code>{JSON.stringify(value)}</code>;
  }
  if (Array.isArray(value))
    return (
      <ul class="value-list">
        {value.map((item) => (
          <li>{drawValue(item)}</li>
        ))}
      </ul>
    );
  return (
    <dl class="value-fields">
      {Object.entries(value).map(([name, field]) => (
        <>
          <dt>{name}</dt>
          <dd>{drawValue(field)}</dd>
        </>
      ))}
    </dl>
  );
}

function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** JSON laid out for reading, or as it is if it was cut short. */
export function JsonValue({ of: json }: { of: Excerpt }) {
  const value = json.cut ? undefined : parsed(json.text);
  return value === undefined ? <Output {...json} /> : <div>{drawValue(value)}</div>;
}
