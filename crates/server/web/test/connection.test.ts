import assert from "node:assert/strict";
import { test } from "node:test";
import { rehearseSteps } from "./support/scenarios";
import { tunnelTo } from "./support/tunnel";
import { openTab, projectFor, sees, seesState, visit } from "./support/visit";

test("the token leaves the address and outlives a reload, and a page without it says so", async (t) => {
  const project = await projectFor(t);
  const server = await project.serve();
  const { page, assertWellBehaved } = await visit(t, server.url);
  await sees(page, "No runs yet");
  assert.equal(page.url(), `${server.origin}/#/`);

  const run = await rehearseSteps(project, [{ id: "greet", agent: "Greet." }], [{ say: "Hello." }]);
  await page.getByRole("link", { name: "trial" }).click();
  await openTab(page, "Graph");
  await page.reload();
  await page.getByRole("link", { name: /greet/ }).waitFor();
  assert.equal(page.url(), `${server.origin}/#/runs/${run}/graph`);
  assertWellBehaved();

  for (const address of [server.origin, `${server.origin}/#token=wrong&run=${run}`]) {
    await sees((await visit(t, address)).page, "This page needs the dashboard's token");
  }
});

test("the first screen is drawn from one request", async (t) => {
  const project = await projectFor(t);
  const steps = [
    { id: "greet", agent: "Greet." },
    { id: "ship", ask: "Ship it?" },
  ];
  const run = await rehearseSteps(project, steps, [{ cost_usd: 0.25 }]);
  const { page } = await visit(t, "about:blank");
  await page.route(
    ({ pathname }) => pathname.startsWith("/api/") && !pathname.endsWith("/overview"),
    (route) => route.abort(),
  );
  await page.goto((await project.serve(`--run=${run}`)).url);
  await sees(page, "Ship it?");
  await sees(page.getByRole("region", { name: "Cost" }), "$0.25");
  await sees(page.getByRole("region", { name: "Steps done" }), "1");
});

test("a lost connection is shown, and then caught up on", async (t) => {
  const project = await projectFor(t);
  const run = await rehearseSteps(project, [{ id: "held", run: project.hold("go") }], [{ say: "Unused." }], "--detach");
  const server = await project.serve(`--run=${run}`);
  const tunnel = await tunnelTo(t, server.url);
  const { page, requests, assertWellBehaved } = await visit(t, tunnel.url);
  await page.getByRole("link", { name: "held" }).waitFor();

  tunnel.cut();
  await sees(page, "Disconnected");
  await seesState(page, "Running");
  await project.release("go");

  tunnel.mend();
  await seesState(page, "Done");
  await page.getByText("Disconnected").waitFor({ state: "detached" });
  const streams = requests.map((address) => new URL(address)).filter(({ pathname }) => pathname.endsWith("/events"));
  assert.ok(Number(streams.at(-1)?.searchParams.get("after")) > 0);
  assertWellBehaved(/net::ERR_/);

  // A new server has a new token.
  await server.stop();
  await project.serve(`--port=${new URL(server.url).port}`);
  await sees(page, "This page needs the dashboard's token");
});
