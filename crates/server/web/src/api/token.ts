import { stored } from "../storage";

export const token = stored("sessionStorage", "token");

/** Takes the token out of an address that `lanework ui` printed, and leaves a route in its place. */
export function adoptToken(): void {
  const given = new URLSearchParams(location.hash.slice(1));
  const secret = given.get("token");
  if (secret === null) return;
  token.set(secret);
  const run = given.get("run");
  history.replaceState(null, "", run ? `#/runs/${encodeURIComponent(run)}` : "#/");
}
