import { report, reported } from "./report";
import type { paths } from "./schema.gen";
import { token } from "./token";

interface Json<Body> {
  content: { "application/json": Body };
}
type Reply<Operation> = Operation extends { responses: { 200: Json<infer Body> } } ? Body : never;

export type GetRoute = { [R in keyof paths]: [Got<R>] extends [never] ? never : R }[keyof paths];
export type Got<R extends keyof paths> = Reply<paths[R]["get"]>;
export type Query<R extends keyof paths> = paths[R]["get"] extends { parameters: { query?: infer Q } } ? Q : never;

type PostRoute = { [R in keyof paths]: paths[R] extends { post: object } ? R : never }[keyof paths];
type Posted<R extends PostRoute> = paths[R]["post"] extends { requestBody: Json<infer Body> } ? Body : never;

export class Problem extends Error {
  constructor(
    readonly kind: "refused" | "unauthorised" | "unreachable" | "unreported",
    message: string,
    readonly fix?: string,
  ) {
    super(message);
  }

  static unreported(): Problem {
    return new Problem("unreported", "This is not in this report");
  }

  static from(error: unknown): Problem {
    return error instanceof Problem
      ? error
      : new Problem("unreachable", "The server does not answer", "check that `lanework ui` is still running");
  }
}

/** A route with its `{holes}` filled in order. */
export function address(route: keyof paths, ids: (string | number)[], query: object = {}): string {
  const rest = [...ids];
  const path = route.replace(/\{\w+\}/g, () => encodeURIComponent(rest.shift() ?? ""));
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return given.length && !report ? `${path}?${new URLSearchParams(given).toString()}` : path;
}

export async function request(url: string, init: RequestInit): Promise<Response> {
  const headers = new Headers(init.headers);
  headers.set("Authorization", `Bearer ${encodeURIComponent(token.get() ?? "")}`);
  const response = await fetch(url, { ...init, headers });
  if (response.ok) return response;
  const body = (await response.json().catch(() => ({}))) as { error?: string; fix?: string };
  const kind = response.status === 401 ? "unauthorised" : "refused";
  throw new Problem(kind, body.error ?? `The server answered ${response.status}`, body.fix);
}

export async function get(url: string, signal: AbortSignal): Promise<unknown> {
  if (!report) return (await request(url, { signal })).json();
  const body = reported(url);
  if (body === undefined) throw Problem.unreported();
  return body;
}

export async function post<R extends PostRoute>(route: R, run: string, body: Posted<R>) {
  const headers = { "Content-Type": "application/json" };
  const response = await request(address(route, [run]), { method: "POST", headers, body: JSON.stringify(body) });
  return (await response.json()) as Reply<paths[R]["post"]>;
}
