/** What `lanework report` puts in the page, in place of a server. */
export interface Report {
  run: string;
  made_ms: number;
  responses: Record<string, unknown>;
}

const text = document.getElementById("report")?.textContent;

export const report = text ? (JSON.parse(text) as Report) : undefined;

// Keys are compared decoded, since a step's id can be escaped in more than one way.
const decoded = (path: string) => path.replace(/(%[\da-f]{2})+/gi, decodeURIComponent);
const responses = new Map(Object.entries(report?.responses ?? {}).map(([path, body]) => [decoded(path), body]));

export const reported = (path: string): unknown => responses.get(decoded(path));
